//! Carries each function that the entry points reach from HIR to the portable IR and on, in parallel.
//!
//! A worker takes one function all the way while it is in cache, in buffers that it reuses, and then queues the
//! functions that this one mentions. The order of the result comes from those mentions, never from the threads.

use std::sync::Mutex;

use cerune_base::{FuncId, Id, Numbering};
use cerune_lower::{Lowering, Scratch, Summary};
use cerune_pir::Function;

use crate::reuse::{Basis, Reuse};
use crate::timing::Timer;
use crate::workers::PerWorker;

pub struct Reached<T> {
    pub func: FuncId,
    pub summary: Summary,
    pub result: T,
    /// Only where the result is kept for another build.
    pub basis: Option<Basis>,
}

/// Boxed, since each is large and is moved several times.
pub type InOrder<T> = Vec<Box<Reached<T>>>;

/// At most one result for each function, found by its id.
pub struct Results<T>(Vec<Option<Box<Reached<T>>>>);

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Results<T> {
    pub fn insert(&mut self, reached: Box<Reached<T>>) {
        let index = reached.func.index();
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(reached);
    }

    pub fn remove(&mut self, func: FuncId) -> Option<Box<Reached<T>>> {
        self.0.get_mut(func.index())?.take()
    }
}

/// What to make of each function.
pub trait Consumer: Sync {
    type Worker: Send;
    type Result: Send;

    fn worker(&self) -> Self::Worker;

    fn consume(&self, worker: &mut Self::Worker, function: &Function) -> Self::Result;

    /// The results of an earlier build, if this consumer keeps them.
    fn reuse(&self) -> Option<&Reuse<'_, Self::Result>> {
        None
    }
}

/// Numbered functions come first, as `numbering` has them; then the runtime and glue, as they are first mentioned.
pub fn reach<C: Consumer>(
    lowering: &Lowering,
    roots: &[FuncId],
    numbering: &Numbering,
    consumer: &C,
    timer: &Timer,
) -> InOrder<C::Result> {
    let search = Search { lowering, consumer, timer, workers: PerWorker::new(), state: Mutex::default() };
    rayon::scope(|scope| search.queue(roots, scope));
    let (_, mut done) = search.state.into_inner().expect("the lock guards no panic");

    let mut ordered: Vec<_> = roots.iter().filter_map(|&root| done.remove(root)).collect();
    let mut next = 0;
    while next < ordered.len() {
        for mention in 0..ordered[next].summary.functions.len() {
            ordered.extend(done.remove(ordered[next].summary.functions[mention]));
        }
        next += 1;
    }
    ordered.sort_by_cached_key(|reached| {
        if numbering.contains(reached.func) { numbering.first_node(reached.func) } else { u32::MAX }
    });
    ordered
}

/// Which functions have been queued, and those that are done.
type State<T> = (Vec<bool>, Results<T>);

struct Search<'a, C: Consumer> {
    lowering: &'a Lowering<'a>,
    consumer: &'a C,
    timer: &'a Timer,
    workers: PerWorker<(Scratch, C::Worker)>,
    state: Mutex<State<C::Result>>,
}

impl<C: Consumer> Search<'_, C> {
    fn queue<'scope>(&'scope self, functions: &[FuncId], scope: &rayon::Scope<'scope>) {
        let (is_queued, done) = &mut *self.state.lock().expect("the lock guards no panic");
        let (mut functions, mut mentioned_by_reused) = (functions.iter().copied(), Vec::new());
        while let Some(func) = functions.next().or_else(|| mentioned_by_reused.pop()) {
            is_queued.resize(is_queued.len().max(func.index() + 1), false);
            if std::mem::replace(&mut is_queued[func.index()], true) {
                continue;
            }
            match self.consumer.reuse().and_then(|reuse| reuse.take(self.lowering, func)) {
                Some(reached) => {
                    mentioned_by_reused.extend(&reached.summary.functions);
                    done.insert(reached);
                }
                None => scope.spawn(move |scope| self.carry(func, scope)),
            }
        }
    }

    fn carry<'scope>(&'scope self, func: FuncId, scope: &rayon::Scope<'scope>) {
        let _blame = cerune_base::crash::Blame(|| self.lowering.name(func));
        let reached = self.workers.with(
            || (Scratch::default(), self.consumer.worker()),
            |(scratch, worker)| {
                let (function, summary) = self.timer.part("MIR and PIR", || self.lowering.function(func, scratch));
                self.queue(&summary.functions, scope);
                let basis = self.consumer.reuse().map(|reuse| reuse.basis(self.lowering, func, &summary));
                Box::new(Reached { func, summary, result: self.consumer.consume(worker, function), basis })
            },
        );
        self.state.lock().expect("the lock guards no panic").1.insert(reached);
    }
}
