//! Runs a list of passes over a whole program.
//!
//! We go up the call graph a round at a time, so that a function is simplified before its callers inline it. The
//! functions of a round are worked on in parallel, each carried through all passes while it is in the cache. Only one
//! that may be inlined waits for its late passes, since about half of those are then called from nowhere.
//!
//! Invariant: the result depends only on the program and the list.

use std::mem::take;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cerune_base::crash::Blame;
use cerune_base::{FuncId, Set};
use cerune_pir::{DataId, Function, Image, OperandKind, Program};
use rayon::prelude::*;

use crate::analysis::calls::{CallGraph, callee};
use crate::body::Body;
use crate::context::Context;
use crate::guards::{self, Depths};
use crate::passes::Pass;
use crate::passes::inline::Template;
use crate::{blame, ssa};

/// Is shown a function in SSA form, and how many passes of the list have run on it: first with 0, and then after
/// each pass that changed it. Calls come from any thread, but those for one function come in order.
pub type Trace<'a> = &'a (dyn Fn(usize, &Function) + Sync);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub passes: &'a [&'static Pass],
    pub trace: Option<Trace<'a>>,
    /// Verifies each function after each step, as a debug build always does.
    pub verifies: bool,
    /// Leaves the program in SSA form, which only the verifier and the printer take.
    pub keeps_ssa: bool,
    /// What takes the program has no vectors, so `vectorize` does nothing.
    pub keeps_scalars: bool,
    /// Says by name which functions no pass may inline.
    pub stays_a_call: Option<fn(&str) -> bool>,
    /// Without one, every time is zero.
    pub clock: Option<cerune_base::Clock>,
}

/// The time that all threads spent in each pass.
pub type Timings = Vec<(&'static str, Duration)>;

/// Also drops the functions and data that are no longer reached.
///
/// The program comes from lowering, or is in SSA form. What has left SSA form has lost guards that the passes need.
pub fn optimize(program: &mut Program, options: Options) -> Timings {
    program.functions.par_iter_mut().for_each(blame::strip);
    let graph = CallGraph::of(program);
    let Program { functions, image } = program;
    let templates: Vec<_> = functions.iter().map(|_| OnceLock::new()).collect();
    let context = Context { image, graph: &graph, has_vectors: !options.keeps_scalars, templates: &templates };
    let nanoseconds = (0..options.passes.len() + 2).map(|_| AtomicU64::new(0)).collect();
    let runner = Runner { options, context, nanoseconds };

    let mut waiting = take(functions);
    waiting.sort_by_key(|function| graph.summary(function.id).round);
    let mut states: Vec<Option<State>> = waiting.iter().map(|_| None).collect();
    let mut waiting = waiting.into_iter().peekable();
    while let Some(round) = waiting.peek().map(|next| graph.summary(next.id).round) {
        let batch: Vec<_> =
            std::iter::from_fn(|| waiting.next_if(|next| graph.summary(next.id).round == round)).collect();
        let batch: Vec<_> = batch.into_par_iter().map(|function| (function.id, runner.begin(function))).collect();
        for (id, state) in batch {
            states[graph.position(id)] = Some(state);
        }
    }
    let states: Vec<State> = states.into_iter().flatten().collect();
    let reached = reach(image, |position| states[position].callees());
    let finish = |state| match state {
        State::Done(function) => Some(*function),
        State::Simplified(job) => reached.contains(&job.body.function.id).then(|| runner.finish(*job)),
    };
    *functions = states.into_par_iter().filter_map(finish).collect();
    let timings = runner.timings();
    image.retain(|func| reached.contains(&func), |_| true);
    functions.retain(|function| reached.contains(&function.id));
    prune(program);
    debug_assert_eq!(cerune_pir::verify_program(program), Ok(()));
    timings
}

enum State {
    /// It has been through the early passes.
    Simplified(Box<Job>),
    Done(Box<Function>),
}

impl State {
    fn callees(&self) -> Vec<FuncId> {
        match self {
            Self::Simplified(job) => job.body.nodes().filter_map(|node| callee(node.inst)).collect(),
            Self::Done(function) => function.insts.iter().copied().filter_map(callee).collect(),
        }
    }
}

struct Job {
    body: Body,
    /// The passes that have nothing left to do, until something changes.
    idle: Vec<&'static str>,
}

struct Runner<'a> {
    options: Options<'a>,
    context: Context<'a>,
    /// For going into SSA form, for each pass of the list, and for leaving it.
    nanoseconds: Vec<AtomicU64>,
}

impl Runner<'_> {
    fn timed<T>(&self, step: usize, work: impl FnOnce() -> T) -> T {
        let Some(now) = self.options.clock else { return work() };
        let start = now();
        let result = work();
        self.nanoseconds[step].fetch_add((now() - start).as_nanos() as u64, Ordering::Relaxed);
        result
    }

    fn timings(&self) -> Timings {
        let names = ["ssa"].into_iter().chain(self.options.passes.iter().map(|pass| pass.name)).chain(["ssa"]);
        let mut timings = Timings::new();
        for (name, nanoseconds) in names.zip(&self.nanoseconds) {
            let time = Duration::from_nanos(nanoseconds.load(Ordering::Relaxed));
            match timings.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += time,
                None => timings.push((name, time)),
            }
        }
        timings
    }

    fn name(&self, func: FuncId) -> String {
        self.context.image.functions[self.context.graph.position(func)].name.clone()
    }

    fn first_late(&self) -> usize {
        self.options.passes.iter().position(|pass| pass.is_late).unwrap_or(self.options.passes.len())
    }

    /// Runs the early passes, and the rest too unless callers may inline the function.
    fn begin(&self, function: Function) -> State {
        let id = function.id;
        let _blame = Blame(|| self.name(id));
        let body = self.timed(0, || Body::new(function));
        self.show(0, &body);
        let mut job = Job { body, idle: Vec::new() };
        self.run(&mut job, 0..self.first_late());

        let inlines = self.options.passes.iter().any(|pass| pass.name == "inline");
        let stays_a_call = self.options.stays_a_call.is_some_and(|stays| stays(&self.name(id)));
        let template = if inlines && !stays_a_call { Template::of(&job.body, &self.context) } else { None };
        let Some(template) = template else { return State::Done(Box::new(self.finish(job))) };
        self.context.templates[self.context.graph.position(id)].get_or_init(|| template);
        State::Simplified(Box::new(job))
    }

    fn finish(&self, mut job: Job) -> Function {
        let pass_count = self.options.passes.len();
        self.run(&mut job, self.first_late()..pass_count);
        self.timed(pass_count + 1, || {
            if self.options.keeps_ssa {
                return blame::restore(ssa::with_phis(&job.body), &self.context);
            }
            guards::strip(&mut job.body);
            blame::restore(ssa::leave_ssa(&job.body), &self.context)
        })
    }

    fn run(&self, job: &mut Job, steps: std::ops::Range<usize>) {
        let id = job.body.function.id;
        let _blame = Blame(|| self.name(id));
        for step in steps {
            let pass = self.options.passes[step];
            if job.idle.contains(&pass.name) {
                continue;
            }
            let depths = self.verifies().then(|| Depths::of(&job.body));
            if self.timed(step + 1, || (pass.run)(&mut job.body, &self.context)) {
                if let Some(var) = depths.and_then(|depths| depths.find_risen(&job.body)) {
                    panic!("`{}` moved %{} above a test that guards it", pass.name, var.0);
                }
                job.idle.retain(|name| !pass.may_help(name));
                job.idle.extend(pass.settles(&job.body));
                self.show(step + 1, &job.body);
            } else {
                job.idle.push(pass.name);
            }
        }
    }

    fn verifies(&self) -> bool {
        self.options.verifies || cfg!(debug_assertions)
    }

    fn show(&self, passes_run: usize, body: &Body) {
        let verifies = self.verifies();
        if !verifies && self.options.trace.is_none() {
            return;
        }
        let function = blame::restore(ssa::with_phis(body), &self.context);
        if verifies && let Err(fault) = cerune_pir::verify(&function) {
            panic!("invalid SSA form after {:?}, {fault}", &self.options.passes[..passes_run]);
        }
        self.options.trace.inspect(|trace| trace(passes_run, &function));
    }
}

fn reach(image: &Image, callees: impl Fn(usize) -> Vec<FuncId>) -> Set<FuncId> {
    let exports = image.functions.iter().filter(|function| function.export.is_some()).map(|function| function.id);
    let mut pending: Vec<_> = exports.chain(image.entry).chain([image.stop]).chain(image.send_early).collect();
    let mut reached = Set::default();
    while let Some(func) = pending.pop() {
        if reached.insert(func) {
            pending.extend(callees(image.function_position(func)));
        }
    }
    reached
}

fn prune(Program { functions, image }: &mut Program) {
    let reached = reach(image, |position| functions[position].insts.iter().copied().filter_map(callee).collect());
    functions.retain(|function| reached.contains(&function.id));
    let named = |function: &Function| {
        let mut named = Vec::new();
        for &inst in &function.insts {
            function.each_operand(inst, |operand| {
                if let OperandKind::Data(data) = operand.kind() {
                    named.push(data);
                }
            });
        }
        named
    };
    let mut pending: Vec<_> = functions.par_iter().flat_map_iter(named).collect();
    pending.extend([DataId::STATE, DataId::SITE_TABLE]);
    let mut data = Set::default();
    while let Some(id) = pending.pop() {
        if image.has_data(id) && data.insert(id) {
            pending.extend(image.data[image.data_position(id)].pointers.iter().map(|&(_, target)| target));
        }
    }
    image.retain(|func| reached.contains(&func), |id| data.contains(&id));
}
