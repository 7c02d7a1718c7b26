//! Which counted parameters a function owns.
//!
//! A parameter is owned if the body keeps all of it, or may write to any part of it, by itself or through the
//! functions that it calls. That is a least fixpoint over the call graph, so the answer does not depend on who asks
//! first.
//!
//! Cost: callees are settled before their callers, so each body is walked once, unless it is part of a recursion.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cerune_base::{FuncId, Map, Slots};

use super::demand::{Demand, Demands};
use crate::{Body, FunctionKind, Program};

/// The parameters of one function that are owned: the callee drops them. The others it borrows.
///
/// It holds a [`Demand`] for each, as a high and a low bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamModes {
    high: u64,
    low: u64,
}

impl ParamModes {
    const LAST: usize = 63;
    /// Of a call of a function value: the first parameter is only read, and the others may be written to.
    const INDIRECT: Self = Self { high: !1, low: !1 };

    /// For a counted parameter that is not `inout`. Those from the 64th on share one mode.
    #[inline]
    pub fn is_owned(self, param: usize) -> bool {
        self.high >> param.min(Self::LAST) & 1 != 0
    }

    /// Whether the callee may write to it, and so duplicates what the caller still holds.
    pub fn is_written(self, param: usize) -> bool {
        self.demand(param) == Demand::Written
    }

    pub(super) fn demand(self, param: usize) -> Demand {
        match (self.is_owned(param), self.low >> param.min(Self::LAST) & 1 != 0) {
            (false, false) => Demand::Read,
            (false, true) => Demand::Lent,
            (true, false) => Demand::Kept,
            (true, true) => Demand::Written,
        }
    }

    fn raise(&mut self, param: usize, demand: Demand) {
        let (level, bit) = (self.demand(param).max(demand) as u64, param.min(Self::LAST));
        self.high |= level >> 1 << bit;
        self.low = self.low & !(1 << bit) | (level & 1) << bit;
    }
}

pub(super) fn has_bit(params: u64, param: usize) -> bool {
    param < ParamModes::LAST && params >> param & 1 != 0
}

/// The modes of all functions of one version of a program, worked out on demand from any thread.
#[derive(Default)]
pub struct Modes {
    settled: Slots<FuncId, OnceLock<ParamModes>>,
    lacked_a_body: AtomicBool,
    infers_closures: bool,
}

/// A function whose modes may still rise.
#[derive(Default)]
struct Open {
    modes: ParamModes,
    callers: Vec<FuncId>,
    is_queued: bool,
    /// Whether its callees have been queued.
    is_expanded: bool,
}

impl Modes {
    /// For a program that calls closures directly. They borrow as other functions do, but never own their captures.
    pub fn inferring_closures() -> Self {
        Self { infers_closures: true, ..Self::default() }
    }

    /// For any function but glue.
    #[inline]
    pub fn of(&self, program: &dyn Program, func: FuncId) -> ParamModes {
        self.known(program, func).unwrap_or_else(|| self.solve(program, func))
    }

    /// Whether code that was built on these modes, for an earlier version of the program, is still right.
    pub fn still_hold(&self, program: &dyn Program, assumed: &[(FuncId, ParamModes)]) -> bool {
        assumed.iter().all(|&(func, modes)| self.of(program, func) == modes)
    }

    /// False if the program had no body to show for some function, so that code built on these modes is of no use.
    pub fn are_sound(&self) -> bool {
        !self.lacked_a_body.load(Relaxed)
    }

    #[inline]
    fn known(&self, program: &dyn Program, func: FuncId) -> Option<ParamModes> {
        let settled = &self.settled[func];
        settled.get().copied().or_else(|| {
            let signature = program.signature(func);
            if signature.kind == FunctionKind::Invoke
                || signature.kind == FunctionKind::Closure && !self.infers_closures
            {
                return Some(*settled.get_or_init(|| ParamModes::INDIRECT));
            }
            let is_trivial = !signature.has_modes(program.pool()) || signature.kind == FunctionKind::Extern;
            is_trivial.then(|| *settled.get_or_init(ParamModes::default))
        })
    }

    /// Settles `root` and all that it depends on. No lock is held meanwhile, so two threads may do the same work.
    #[inline(never)]
    fn solve(&self, program: &dyn Program, root: FuncId) -> ParamModes {
        let mut solver = Solver { modes: self, program, open: Map::default(), stack: Vec::new() };
        let mut demands = Demands::default();
        solver.queue(root);
        while let Some(func) = solver.stack.pop() {
            let mut has_body = false;
            program.with_body(func, &mut |body| {
                has_body = true;
                solver.visit(func, body, &mut demands);
            });
            if !has_body {
                self.lacked_a_body.store(true, Relaxed);
                break;
            }
        }
        for (&func, entry) in &solver.open {
            self.settled[func].get_or_init(|| entry.modes);
        }
        solver.open[&root].modes
    }
}

struct Solver<'a> {
    modes: &'a Modes,
    program: &'a dyn Program,
    open: Map<FuncId, Open>,
    stack: Vec<FuncId>,
}

impl Solver<'_> {
    fn queue(&mut self, func: FuncId) {
        if !std::mem::replace(&mut self.open.entry(func).or_default().is_queued, true) {
            self.stack.push(func);
        }
    }

    fn discover(&mut self, func: FuncId) {
        if !self.open.contains_key(&func) {
            self.queue(func);
        }
    }

    fn entry(&mut self, func: FuncId) -> &mut Open {
        self.open.get_mut(&func).expect("a function is opened before it is asked about")
    }

    fn visit(&mut self, func: FuncId, body: &Body, demands: &mut Demands) {
        if !std::mem::replace(&mut self.entry(func).is_expanded, true) {
            let height = self.stack.len();
            for &callee in &body.callees {
                if self.modes.known(self.program, callee).is_none() {
                    self.discover(callee);
                }
            }
            if self.stack.len() > height {
                return self.stack.insert(height, func);
            }
        }
        let program = self.program;
        demands.find(body, program.pool(), &mut |callee| self.so_far(callee, func));
        let entry = self.entry(func);
        let before = entry.modes;
        entry.is_queued = false;
        let signature = program.signature(func);
        let borrowed = program.pool().borrowed_by_copy(func);
        for (index, param) in signature.params.iter().enumerate() {
            let is_captures = index == 0 && signature.kind == FunctionKind::Closure;
            if !param.is_inout && !is_captures {
                let most = if has_bit(borrowed, index) { Demand::Lent } else { Demand::Written };
                entry.modes.raise(index, demands.of_locals.rows[index].min(most));
            }
        }
        if entry.modes != before {
            std::mem::take(&mut entry.callers).into_iter().for_each(|caller| self.queue(caller));
        }
    }

    /// The modes of `callee` as they stand. If they rise, `caller` is visited again.
    fn so_far(&mut self, callee: FuncId, caller: FuncId) -> ParamModes {
        self.modes.known(self.program, callee).unwrap_or_else(|| {
            self.discover(callee);
            let entry = self.entry(callee);
            if entry.callers.last() != Some(&caller) {
                entry.callers.push(caller);
            }
            entry.modes
        })
    }
}
