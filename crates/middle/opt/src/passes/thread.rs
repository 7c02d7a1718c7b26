//! Jump threading: a predecessor that passes a constant to a small block, which then branches on it, goes straight
//! to the outcome. That is what `&&`, `||` and an inlined function that returns an `Option` leave behind.
//!
//! Invariant: no loop header is threaded through, so control flow stays reducible.

use cerune_base::Map;
use cerune_pir::{BlockId, Inst, Operand};

use super::fold::decided_exit;
use super::{Context, flow, fold};
use crate::body::Body;

const MAX_COPIED_NODES: usize = 6;
const MAX_ROUNDS: usize = 3;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    let mut rounds = 0;
    while rounds < MAX_ROUNDS && flow::change_each_block(body, thread) {
        body.repair();
        flow::tidy(body);
        fold::run(body, context);
        rounds += 1;
    }
    rounds > 0
}

fn thread(body: &mut Body, join: BlockId) -> bool {
    let block = &body.blocks[join];
    if block.params.is_empty()
        || block.size() > MAX_COPIED_NODES
        || !matches!(block.exit.inst, Inst::Branch { .. } | Inst::Switch { .. })
        || body.cfg.loop_headed_by(join).is_some()
    {
        return false;
    }
    let mut shortcuts = Map::default();
    for from in body.cfg.predecessors(join).to_vec() {
        let (params, mut exit) = (&body.blocks[join].params, body.blocks[join].exit.inst);
        exit.each_inline_operand(|operand: &mut Operand| {
            if let Some(index) = params.iter().position(|&param| *operand == param.into())
                && body.bits(body.blocks[from].args[index]).is_some()
            {
                *operand = body.blocks[from].args[index];
            }
        });
        let Some(outcome) = decided_exit(body, exit) else { continue };
        let shortcut = *shortcuts.entry(outcome).or_insert_with(|| {
            let original = std::mem::replace(&mut body.blocks[join].exit.inst, Inst::Jump(outcome));
            let copy = body.copy_blocks(&[join])[0];
            body.blocks[join].exit.inst = original;
            copy
        });
        body.blocks[from].exit.inst = Inst::Jump(shortcut);
    }
    !shortcuts.is_empty()
}
