//! Hands out checked bodies, and holds each only for as long as it is wanted.
//!
//! A unit either keeps every body, or *parks* each from when it is checked until it is released. A caller's code
//! depends on how its callees take their parameters, so a body may be checked a while before its turn comes.
//!
//! Invariant: nothing is lost by releasing a body. Whoever asks later gets it checked again, with the same result.
//!
//! A body that has not failed may be lowered before the survey, since a failure in any type or signature that it uses
//! poisons it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use cerune_base::{FuncId, Id};
use cerune_hir::{Body, GenericArg, Instance};

use crate::body::Analyzed;
use crate::checker::Worker;
use crate::report::PackedReport;
use crate::unit::{Unit, publish};

/// Only the survey finds instantiation without end. Until then, an instance with arguments nested more deeply than
/// people write them is left for it.
const DEEPEST_UNSURVEYED_ARGUMENT: u32 = 8;

/// A function has no body to give: it has an error, which the survey reports, or must wait for the survey.
#[derive(Clone, Copy, Debug)]
pub struct NoBody(pub FuncId);

#[derive(Default)]
pub(crate) struct BodyState {
    pub checked: OnceLock<Checked>,
    kept: OnceLock<Arc<Body>>,
    parked: Mutex<Option<Arc<Body>>>,
}

/// What stays of a body even once it is released.
pub(crate) struct Checked {
    pub report: PackedReport,
    pub node_count: usize,
    pub callees: Box<[FuncId]>,
    /// The update in which it was checked.
    pub round: u64,
}

impl BodyState {
    fn parked(&self) -> MutexGuard<'_, Option<Arc<Body>>> {
        self.parked.lock().expect("the lock guards one move")
    }

    fn held(&self) -> Option<Arc<Body>> {
        self.kept.get().cloned().or_else(|| self.parked().clone())
    }
}

impl Unit {
    /// The HIR of any function but glue, from any thread, as soon as [`Self::declare`] is done.
    pub fn check(&self, func: FuncId) -> Result<Arc<Body>, NoBody> {
        let state = &self.functions[func].body;
        let body = match state.held() {
            Some(body) => body,
            None if !self.is_surveyed && self.may_be_one_of_endlessly_many(func) => return Err(NoBody(func)),
            None if self.options.keeps_bodies => Arc::clone(self.kept_body(&mut Worker::default(), func)),
            None => {
                let body = self.check_anew(&mut Worker::default(), func);
                *state.parked() = Some(Arc::clone(&body));
                body
            }
        };
        let is_sound = state.checked.get().is_some_and(|checked| !checked.report.has_failed());
        if is_sound { Ok(body) } else { Err(NoBody(func)) }
    }

    /// Says that the body of `func` will hardly be asked for again.
    pub fn release(&self, func: FuncId) {
        self.functions[func].body.parked().take();
    }

    /// The body of `func`, failed or not, for as long as the unit has it.
    #[inline]
    pub(crate) fn kept_body(&self, worker: &mut Worker, func: FuncId) -> &Arc<Body> {
        let state = &self.functions[func].body;
        publish(&state.kept, || state.held().unwrap_or_else(|| self.check_anew(worker, func)))
    }

    /// Checks `func`, unless that has been done.
    #[inline]
    pub(crate) fn checked(&self, worker: &mut Worker, func: FuncId) -> &Checked {
        let checked = &self.functions[func].body.checked;
        if checked.get().is_none() {
            if self.options.keeps_bodies {
                self.kept_body(worker, func);
            } else {
                self.check_anew(worker, func);
            }
        }
        checked.get().expect("checking records its findings")
    }

    #[inline(never)]
    fn check_anew(&self, worker: &mut Worker, func: FuncId) -> Arc<Body> {
        // A closure is checked with the function that holds it, and waits for its turn.
        let parent = match self.pool.instance(func) {
            Instance::Closure(closure) => closure.parent,
            _ => func,
        };
        let (own, closures) = self.analyze(worker, parent);
        let mut wanted = None;
        for Analyzed { func: found, body, report } in closures.into_iter().chain([own]) {
            let (node_count, callees) = (body.nodes.len(), body.callees.as_slice().into());
            let state = &self.functions[found].body;
            if found == func {
                wanted = Some(Arc::new(body));
            } else if found != parent {
                *state.parked() = Some(Arc::new(body));
            }
            _ = state.checked.set(Checked { report: report.into(), node_count, callees, round: self.round });
        }
        wanted.expect("checking a function again finds the same closures")
    }

    pub(crate) fn may_be_one_of_endlessly_many(&self, func: FuncId) -> bool {
        let is_deep =
            |arg: &GenericArg| matches!(*arg, GenericArg::Type(ty) if self.depth(ty) > DEEPEST_UNSURVEYED_ARGUMENT);
        func.index() > self.decls.len() + self.instance_limit || self.origin(func).1.iter().any(is_deep)
    }
}
