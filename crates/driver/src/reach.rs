//! Carries each function that the entry points reach from HIR, or from its text, to the portable IR and on, in parallel.
//!
//! A worker takes a few functions all the way while they are in its cache, in buffers that it reuses, and queues the
//! functions that they mention. It does each stage for all of them before the next, since the code of all stages does
//! not fit the instruction cache at once. The order of the result comes from the mentions, never from the threads.

use std::sync::{Arc, Mutex, MutexGuard};

use cerune_base::crash::Blame;
use cerune_base::{FuncId, Id, Numbering, prefetch, prefetch_ahead};
use cerune_hir::{Body, Instance, Program};
use cerune_lower::{Lowering, Scratch, Summary};
use cerune_pir::Function;
use cerune_sema::{NoBody, Unit};

use crate::per_worker::PerWorker;
use crate::reuse::{Basis, Reuse};
use crate::timing::Timer;
use crate::worklist::Worklist;

/// How many functions a worker takes at once: enough to pay for loading each stage's code, and few enough that their
/// IR stays in the cache.
const BATCH: usize = 8;

pub struct Reached<T> {
    pub func: FuncId,
    pub summary: Summary,
    pub result: T,
    /// Only where the result is kept for another version of the program.
    pub basis: Option<Box<Basis>>,
}

/// Boxed, since each is large and is moved several times.
pub type InOrder<T> = Vec<Box<Reached<T>>>;

/// At most one result for each function, found by its id.
pub struct Results<T> {
    by_id: Vec<Option<Box<Reached<T>>>>,
    /// Mentioned, but left for a search that knows the whole program.
    put_off: Vec<FuncId>,
}

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self { by_id: Vec::new(), put_off: Vec::new() }
    }
}

impl<T> Results<T> {
    /// `func` is that of `reached`, which a caller can often tell without a miss of the cache.
    pub fn insert(&mut self, func: FuncId, reached: Box<Reached<T>>) {
        let index = func.index();
        self.by_id.resize_with(self.by_id.len().max(index + 1), || None);
        self.by_id[index] = Some(reached);
    }

    pub fn remove(&mut self, func: FuncId) -> Option<Box<Reached<T>>> {
        self.by_id.get_mut(func.index())?.take()
    }

    /// For a walk of the calls after a long rest, in which each step would otherwise wait for memory.
    pub fn prefetch(&self) {
        let all = || self.by_id.iter().flatten();
        all().for_each(|reached| prefetch(std::slice::from_ref(&**reached)));
        for reached in all() {
            prefetch(&reached.summary.functions);
            prefetch(reached.basis.as_deref().map_or(&[], std::slice::from_ref));
        }
    }

    /// The user's functions come first, and then the bundled ones. Of each, those of `numbering` lead in its order, and the
    /// rest follow as they are first mentioned.
    pub fn in_order(mut self, roots: &[FuncId], numbering: &Numbering) -> InOrder<T> {
        let mut ordered: Vec<_> = roots.iter().filter_map(|&root| self.remove(root)).collect();
        let mut next = 0;
        while next < ordered.len() {
            prefetch_ahead(&ordered, next, |reached| &reached.summary.functions);
            for mention in 0..ordered[next].summary.functions.len() {
                ordered.extend(self.remove(ordered[next].summary.functions[mention]));
            }
            next += 1;
        }
        ordered.sort_by_cached_key(|reached| {
            let number = if numbering.contains(reached.func) { numbering.first_node(reached.func) } else { u32::MAX };
            (reached.summary.is_bundled, number)
        });
        ordered
    }
}

/// What to make of each function.
pub trait Consumer: Sync {
    /// What `--time-report` calls it.
    const STAGE: &'static str;

    type Worker: Send;
    type Result: Send;

    fn worker(&self) -> Self::Worker;

    fn consume(&self, worker: &mut Self::Worker, function: &Function) -> Self::Result;

    /// The results of an earlier build, if this consumer keeps them.
    fn reuse(&self) -> Option<&Reuse<'_, Self::Result>> {
        None
    }
}

/// Adds to `done`, which holds or has put off all that its own functions mention.
/// It stops at the first function with no body.
pub fn reach<C: Consumer>(
    unit: &Unit,
    lowering: &Lowering,
    roots: &[FuncId],
    mut done: Results<C::Result>,
    consumer: &C,
    timer: &Timer,
) -> Result<Results<C::Result>, NoBody> {
    let put_off = std::mem::take(&mut done.put_off);
    let waiting = Worklist::new(done.by_id.iter().map(Option::is_some).collect());
    let state = Mutex::new(State { waiting, busy_workers: 0, done, failure: None });
    let search = Search { unit, lowering, consumer, timer, workers: PerWorker::new(), state };
    rayon::scope(|scope| search.queue(roots.iter().copied().chain(put_off), scope));
    let State { done, failure, .. } = search.state.into_inner().expect("the lock guards no panic");
    failure.map_or(Ok(done), Err)
}

struct State<T> {
    waiting: Worklist,
    busy_workers: usize,
    done: Results<T>,
    failure: Option<NoBody>,
}

/// The place of one function in a batch.
struct Lane {
    func: FuncId,
    /// Glue has none.
    body: Option<Arc<Body>>,
    mir: cerune_mir::Builder,
    function: Function,
    summary: Summary,
    /// Only a dispatcher mentions these, and that comes last. By then their bodies would have to be checked again.
    closures: Vec<FuncId>,
}

impl Default for Lane {
    fn default() -> Self {
        let (body, mir, summary, closures) = Default::default();
        Self { func: FuncId::NONE, body, mir, function: Function::new(FuncId::NONE), summary, closures }
    }
}

struct Search<'a, C: Consumer> {
    unit: &'a Unit,
    lowering: &'a Lowering<'a>,
    consumer: &'a C,
    timer: &'a Timer,
    workers: PerWorker<(Vec<Lane>, Scratch, C::Worker)>,
    state: Mutex<State<C::Result>>,
}

impl<C: Consumer> Search<'_, C> {
    fn state(&self) -> MutexGuard<'_, State<C::Result>> {
        self.state.lock().expect("the lock guards no panic")
    }

    fn queue<'scope>(&'scope self, mut functions: impl Iterator<Item = FuncId>, scope: &rayon::Scope<'scope>) {
        let State { waiting, busy_workers, done, .. } = &mut *self.state();
        let mut mentioned_by_reused = Vec::new();
        while let Some(func) = functions.next().or_else(|| mentioned_by_reused.pop()) {
            if !waiting.is_new(func) {
                continue;
            }
            match self.consumer.reuse().and_then(|reuse| reuse.take(self.lowering, func)) {
                Some(reached) => {
                    mentioned_by_reused.extend(&reached.summary.functions);
                    done.insert(func, reached);
                }
                None if self.lowering.must_put_off(func) => done.put_off.push(func),
                None => waiting.push(func),
            }
        }
        while *busy_workers < rayon::current_num_threads().min(waiting.len()) {
            *busy_workers += 1;
            scope.spawn(|scope| self.work(scope));
        }
    }

    fn work<'scope>(&'scope self, scope: &rayon::Scope<'scope>) {
        let make = || (Vec::new(), Scratch::default(), self.consumer.worker());
        self.workers.with(make, |(lanes, scratch, worker)| {
            let mut finished = Vec::new();
            while let count @ 1.. = self.exchange(&mut finished, lanes) {
                let lanes = &mut lanes[..count];
                if let Err(missing) = self.lower(lanes, scratch) {
                    self.state().failure = Some(missing);
                    continue;
                }
                self.queue(lanes.iter().flat_map(|lane| lane.summary.functions.iter().copied()), scope);
                if self.lowering.is_early() {
                    self.queue(lanes.iter_mut().flat_map(|lane| lane.closures.drain(..)), scope);
                }
                self.stage(C::STAGE, lanes, |Lane { func, function, summary, .. }| {
                    let basis = self.consumer.reuse().map(|reuse| Box::new(reuse.basis(self.lowering, *func, summary)));
                    let result = self.consumer.consume(worker, function);
                    finished.push(Box::new(Reached { func: *func, summary: std::mem::take(summary), result, basis }));
                });
            }
        });
    }

    /// Hands in what is `finished`, and fills lanes with a fair share of what waits. Without any, the worker is done.
    fn exchange(&self, finished: &mut InOrder<C::Result>, lanes: &mut Vec<Lane>) -> usize {
        let State { waiting, busy_workers, done, failure, .. } = &mut *self.state();
        if failure.is_some() {
            waiting.clear();
        }
        finished.drain(..).for_each(|reached| done.insert(reached.func, reached));
        let batch = waiting.take(waiting.len().div_ceil(*busy_workers).min(BATCH));
        let count = batch.len();
        lanes.resize_with(lanes.len().max(count), Lane::default);
        lanes.iter_mut().zip(batch).for_each(|(lane, func)| lane.func = func);
        *busy_workers -= usize::from(count == 0);
        count
    }

    fn lower(&self, lanes: &mut [Lane], scratch: &mut Scratch) -> Result<(), NoBody> {
        let Self { unit, lowering, .. } = *self;
        self.timer.part("text to HIR", || {
            for lane in &mut *lanes {
                let is_glue = matches!(unit.pool().instance(lane.func), Instance::Glue { .. });
                let body = || lowering.rewritten_body(lane.func).map_or_else(|| unit.check(lane.func), Ok);
                lane.body = if is_glue { None } else { Some(body()?) };
            }
            Ok(())
        })?;
        self.stage("parameter modes and MIR", lanes, |Lane { func, body, mir, .. }| {
            if let Some(body) = body {
                mir.build(lowering.program(), lowering.modes(), *func, body.prefetched());
            }
        });
        self.stage("PIR", lanes, |Lane { func, body, mir, function, summary, closures }| {
            let body = body.take();
            if body.is_some() && lowering.is_early() {
                let is_closure = |&callee: &FuncId| {
                    matches!(unit.pool().instance(callee), Instance::Closure(_) | Instance::Adapter(_))
                };
                closures.extend(unit.callees(*func).iter().copied().filter(is_closure));
            }
            *summary = lowering.function(*func, body.as_deref().map(|body| (body, mir.function())), function, scratch);
            unit.release(*func);
        });
        Ok(())
    }

    fn stage(&self, name: &str, lanes: &mut [Lane], mut work: impl FnMut(&mut Lane)) {
        self.timer.part(name, || {
            for lane in lanes {
                let func = lane.func;
                let _blame = Blame(|| self.lowering.name(func));
                work(lane);
            }
        });
    }
}
