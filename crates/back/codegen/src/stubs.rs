//! The cold code that a function owes after its body: a stub for each check that can fail, and one for the slow side
//! of each `Release` and `Unshare`.
//!
//! A failing check loads its node and stop code and goes on to a tail, which all the checks of one source function
//! share. So a check costs no relocation.

use cerune_base::{FuncId, NodeRef, StopCode, Symbol};
use cerune_pir::Origin;

use crate::{Draft, Label, RegSet};

/// A failing check passes its node within its function, shifted left by this, and its stop code.
pub const STOP_CODE_BITS: u32 = 5;
const _: () = assert!(StopCode::ALL.len() <= 1 << STOP_CODE_BITS);
/// So many tails are searched before a new one is written.
const RECENT_TAILS: usize = 8;

/// The node's part of what a failing check passes.
#[inline]
pub fn node_bits(site: Option<NodeRef>) -> i64 {
    site.map_or(0, |site| i64::from(site.node.0) << STOP_CODE_BITS)
}

/// A worker reuses the storage.
pub struct Stubs<I> {
    pub failures: Vec<Failure>,
    pub slow_paths: Vec<SlowPath<I>>,
    /// For conversions whose result leaves a doubt.
    pub truncations: Vec<SlowPath<I>>,
    pub tails: Vec<Tail>,
    pub overflow: Option<Overflow>,
}

/// Code that stubs share: it stores the first node of `func`, if there is one to blame, and goes to `routine`.
#[derive(Clone, Copy)]
pub struct Tail {
    pub func: Option<FuncId>,
    pub routine: Symbol,
    pub label: Label,
}

#[derive(Clone, Copy)]
pub struct Failure {
    pub label: Label,
    pub origin: Origin,
    pub code: u8,
}

#[derive(Clone, Copy)]
pub struct SlowPath<I> {
    pub label: Label,
    pub resume: Label,
    pub origin: Origin,
    pub inst: I,
    pub live: RegSet,
}

/// The stub for a frame that passes the stack's limit.
#[derive(Clone, Copy)]
pub struct Overflow {
    pub label: Label,
    pub origin: Origin,
    /// Where to go on if the frame turns out to lie on another stack.
    pub resume: Option<Label>,
}

impl<I> Default for Stubs<I> {
    fn default() -> Self {
        Self { failures: vec![], slow_paths: vec![], truncations: vec![], tails: vec![], overflow: None }
    }
}

impl<I> Stubs<I> {
    #[inline]
    pub fn clear(&mut self) {
        self.failures.clear();
        self.slow_paths.clear();
        self.truncations.clear();
        self.tails.clear();
        self.overflow = None;
    }

    /// The label of a stub that stops with `code` at the draft's origin.
    #[inline]
    pub fn failure(&mut self, draft: &mut Draft<I>, code: u8) -> Label {
        let origin = draft.origin;
        match self.failures.last() {
            Some(last) if (last.origin, last.code) == (origin, code) => last.label,
            _ => {
                let label = draft.new_label();
                self.failures.push(Failure { label, origin, code });
                label
            }
        }
    }

    /// A row of [`Self::tails`].
    #[inline]
    pub fn find_tail(&self, func: Option<FuncId>, routine: Symbol) -> Option<usize> {
        let mut recent = self.tails.iter().enumerate().rev().take(RECENT_TAILS);
        recent.find(|(_, tail)| (tail.func, tail.routine) == (func, routine)).map(|(row, _)| row)
    }
}
