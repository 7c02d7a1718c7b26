//! Which counted parameters a function owns.
//!
//! A parameter is owned if the body keeps all of it, or may write to any part of it, by itself or through the
//! functions that it calls. That is a least fixpoint over the call graph, so the answer does not depend on who asks
//! first.

use std::collections::VecDeque;
use std::sync::RwLock;

use cerune_base::{FuncId, Map};

use super::demand::{Demand, demands};
use crate::{FunctionKind, Program};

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

    /// For a counted parameter that is not `inout`. Those from the 64th on share one mode.
    #[inline]
    pub fn is_owned(self, param: usize) -> bool {
        self.high >> param.min(Self::LAST) & 1 != 0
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

/// The modes of all functions of one version of a program, worked out on demand from any thread.
#[derive(Default)]
pub struct Modes {
    settled: RwLock<Map<FuncId, ParamModes>>,
}

/// A function whose modes may still rise.
#[derive(Default)]
struct Open {
    modes: ParamModes,
    callers: Vec<FuncId>,
    is_queued: bool,
}

impl Modes {
    /// For any function but glue.
    pub fn of(&self, program: &dyn Program, func: FuncId) -> ParamModes {
        self.known(program, func).unwrap_or_else(|| self.solve(program, func))
    }

    /// Whether code that was built on these modes, for an earlier version of the program, is still right.
    pub fn still_hold(&self, program: &dyn Program, assumed: &[(FuncId, ParamModes)]) -> bool {
        assumed.iter().all(|&(func, modes)| self.of(program, func) == modes)
    }

    fn known(&self, program: &dyn Program, func: FuncId) -> Option<ParamModes> {
        let (signature, pool) = (program.signature(func), program.pool());
        if !signature.has_modes(pool) || signature.kind == FunctionKind::Extern {
            return Some(ParamModes::default());
        }
        self.settled.read().expect("settling never panics").get(&func).copied()
    }

    /// Settles `root` and all that it depends on. No lock is held meanwhile, so two threads may do the same work.
    fn solve(&self, program: &dyn Program, root: FuncId) -> ParamModes {
        let mut open = Map::from_iter([(root, Open::default())]);
        let mut queue = VecDeque::from([root]);
        while let Some(func) = queue.pop_front() {
            let mut modes_of = |callee| {
                self.known(program, callee).unwrap_or_else(|| {
                    let entry = open.entry(callee).or_insert_with(|| {
                        queue.push_back(callee);
                        Open { is_queued: true, ..Open::default() }
                    });
                    if entry.callers.last() != Some(&func) {
                        entry.callers.push(func);
                    }
                    entry.modes
                })
            };
            let wanted = demands(program.body(func), program.pool(), &mut modes_of);
            let entry = open.entry(func).or_default();
            let before = entry.modes;
            entry.is_queued = false;
            for (index, param) in program.signature(func).params.iter().enumerate() {
                if !param.is_inout {
                    entry.modes.raise(index, wanted.rows[index]);
                }
            }
            if entry.modes != before {
                for caller in std::mem::take(&mut entry.callers) {
                    if !std::mem::replace(&mut open.entry(caller).or_default().is_queued, true) {
                        queue.push_back(caller);
                    }
                }
            }
        }
        let mut settled = self.settled.write().expect("settling never panics");
        settled.extend(open.iter().map(|(&func, entry)| (func, entry.modes)));
        open[&root].modes
    }
}
