//! Checks a function in passing, for a build that wants its syntax and HIR only while they are in the cache.
//!
//! Invariant: nothing is lost by this. Whoever asks later for a body that has passed gets it checked again, with the
//! same result.
//!
//! The driver lowers bodies *early*, before the survey knows the program to be free of errors. That is sound for a body
//! that has not failed, since a failure in any type or signature that it uses poisons it. Asking for one that has
//! failed ends the early work, by unwinding, and the survey then finds the errors as usual.

use std::cell::RefCell;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cerune_base::{FuncId, Id};
use cerune_hir::{Body, DeclId, GenericArg, Program};
use cerune_uir as uir;

use crate::body::Draft;
use crate::checker::Worker;
use crate::report::Report;
use crate::unit::{Unit, origin};

/// Only the survey finds instantiation without end, so early work stops at instances that are this deep or many.
const DEEPEST_EARLY_ARGUMENT: u32 = 8;
const MOST_EARLY_INSTANCES: usize = 20_000;

thread_local! {
    static SPARE_SYNTAX: RefCell<Vec<uir::Decl>> = const { RefCell::new(Vec::new()) };
}

/// What stays of a body that was checked in passing.
pub(crate) struct Passed {
    pub report: Report,
    pub node_count: usize,
    pub callees: Box<[FuncId]>,
}

#[derive(Default)]
pub(crate) struct Progress {
    is_early: AtomicBool,
    has_given_up: AtomicBool,
    has_bad_outline: AtomicBool,
}

/// The payload with which early work unwinds.
struct GivenUp;

/// The whole of a function that its file only outlines, in buffers that go back to this thread.
pub struct WholeSyntax(Option<uir::Decl>);

impl WholeSyntax {
    /// `None` if the outline was wrong.
    pub(crate) fn get(&self) -> Option<&uir::Decl> {
        self.0.as_ref()
    }
}

impl Drop for WholeSyntax {
    fn drop(&mut self) {
        SPARE_SYNTAX.with_borrow_mut(|spare| spare.extend(self.0.take()));
    }
}

/// A body in buffers that go back to this thread.
pub struct PassingBody(Option<Draft>);

impl Deref for PassingBody {
    type Target = Body;

    fn deref(&self) -> &Body {
        &self.0.as_ref().expect("only dropping takes it").body
    }
}

impl Drop for PassingBody {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Draft::put_away);
    }
}

impl Unit {
    /// Whether a body did not parse as its outline had it. The diagnostics then mean nothing, and the program is to be
    /// loaded again without outlines.
    pub fn has_bad_outline(&self) -> bool {
        self.progress.has_bad_outline.load(Relaxed)
    }

    pub(crate) fn whole_syntax(&self, decl: DeclId) -> WholeSyntax {
        if self.has_bad_outline() {
            return WholeSyntax(None);
        }
        let (file, spare) = (self.file_of(decl), SPARE_SYNTAX.with_borrow_mut(Vec::pop));
        let whole = uir::complete(file.id, file.source.text.as_str(), self.syntax(decl), spare);
        if whole.is_none() {
            self.progress.has_bad_outline.store(true, Relaxed);
        }
        WholeSyntax(whole)
    }

    /// The syntax of `func`, if it is still to be checked and no other function's code depends on its body.
    pub fn read_in_passing(&self, func: FuncId) -> Option<WholeSyntax> {
        let (decl, _) = origin(&self.pool, func).filter(|_| self.options.forgets_bodies)?;
        let is_own_outline = self.syntax(decl).is_outline && !self.file_of(decl).source.kind.is_bundled();
        let can_pass = is_own_outline && self.report(func).is_none() && !self.signature(func).has_modes(&self.pool);
        can_pass.then(|| self.whole_syntax(decl))
    }

    /// The body of `func`, for early work.
    pub fn check_in_passing(&self, func: FuncId, syntax: WholeSyntax) -> PassingBody {
        let body = self.pass(&mut Worker::default(), func, syntax);
        self.give_up_if(self.report(func).is_none_or(Report::has_failed));
        body
    }

    pub(crate) fn pass(&self, worker: &mut Worker, func: FuncId, syntax: WholeSyntax) -> PassingBody {
        let (draft, report) = self.draft(worker, func, Some(syntax));
        let (node_count, callees) = (draft.body.nodes.len(), draft.body.callees.as_slice().into());
        _ = self.functions[func].passed.set(Box::new(Passed { report, node_count, callees }));
        PassingBody(Some(draft))
    }

    /// Of a body that has been checked in either way.
    pub(crate) fn report(&self, func: FuncId) -> Option<&Report> {
        let state = &self.functions[func];
        state.passed.get().map(|passed| &passed.report).or(state.checked.get().map(|checked| &checked.report))
    }

    pub fn is_early(&self) -> bool {
        self.progress.is_early.load(Relaxed)
    }

    /// Runs `work`, which may ask for the bodies of a program that has not been surveyed.
    pub(crate) fn work_early(&self, work: impl FnOnce()) {
        self.progress.is_early.store(true, Relaxed);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        self.progress.is_early.store(false, Relaxed);
        match outcome {
            Err(payload) if !payload.is::<GivenUp>() => resume_unwind(payload),
            _ => {}
        }
    }

    /// Ends early work before it checks an instance that may be one of endlessly many.
    pub(crate) fn limit_early_instances(&self, func: FuncId) {
        let is_deep =
            |arg: &GenericArg| matches!(*arg, GenericArg::Type(ty) if self.depth(ty) > DEEPEST_EARLY_ARGUMENT);
        let is_one_of_many = func.index() > self.decls.len() + MOST_EARLY_INSTANCES;
        self.give_up_if(is_one_of_many || self.origin(func).1.iter().any(is_deep));
    }

    /// Ends early work, if that is under way, on every thread that comes here.
    pub(crate) fn give_up_if(&self, is_hopeless: bool) {
        let has_given_up = &self.progress.has_given_up;
        if (is_hopeless || has_given_up.load(Relaxed)) && self.is_early() {
            has_given_up.store(true, Relaxed);
            resume_unwind(Box::new(GivenUp));
        }
    }
}
