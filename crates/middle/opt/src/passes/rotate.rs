//! Moves the test of a loop from its top to its bottom, behind one copy of the test before it. Each iteration then takes
//! one jump and not two.
//!
//! Invariant: every path runs the same instructions as before.

use cerune_pir::Inst;

use super::dead::calls_out;
use super::{Context, flow};
use crate::analysis::loops::{self, LoopForm};
use crate::body::Body;

const MAX_COPIED_NODES: usize = 8;

pub(super) fn run(body: &mut Body, _: &Context) -> bool {
    loops::normalize(body);
    let mut is_changed = false;
    for form in LoopForm::all(body) {
        let (header, latch) = (&body.blocks[form.header], &body.blocks[form.latch]);
        let leaves = |block| body.cfg.successors(block).iter().any(|&to| !body.cfg.loop_contains(form.id, to));
        let ends_with_test =
            latch.nodes.is_empty() && matches!(body.cfg.predecessors(form.latch), &[last] if leaves(last));
        if matches!(header.exit.inst, Inst::Branch { .. })
            && leaves(form.header)
            && !ends_with_test
            && !header.is_cold
            && header.size() <= MAX_COPIED_NODES
            && !header.nodes.iter().any(|node| calls_out(node.inst))
        {
            let first_test = body.copy_blocks(&[form.header])[0];
            body.blocks[form.preheader].exit.inst = Inst::Jump(first_test);
            is_changed = true;
        }
    }
    if is_changed {
        body.repair();
        flow::tidy(body);
    }
    is_changed
}
