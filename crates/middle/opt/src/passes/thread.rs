//! Jump threading: a predecessor that passes a constant to a small block, which then branches on it, goes straight
//! to the outcome. That is what `&&`, `||` and an inlined function that returns an `Option` leave behind.
//! So does a predecessor that was itself chosen by the same test.
//!
//! Invariant: no loop header is threaded through, so control flow stays reducible. A copy does all that the block did.

use cerune_base::Map;
use cerune_pir::{BlockId, Inst, Operand};

use super::fold::{converted, decided_exit};
use super::{Context, flow, fold};
use crate::body::{Body, Node};

const MAX_COPIED_NODES: usize = 6;
/// Counts mostly cancel once the variant is known, and so are copied more freely.
const MAX_COPIED_COUNTS: usize = 16;
/// Each settles one link of a chain such as `map.get(key).ok_or(error)?`.
const MAX_ROUNDS: usize = 6;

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

fn is_small(nodes: &[Node]) -> bool {
    let (mut counts, mut others) = (0, 0);
    for node in nodes {
        match node.inst {
            Inst::Guard { .. } => {}
            Inst::Retain { .. } | Inst::Release { .. } | Inst::Convert { .. } => counts += 1,
            _ => others += 1,
        }
    }
    counts <= MAX_COPIED_COUNTS && others <= MAX_COPIED_NODES
}

/// The number that `operand` is at the end of `join`, for whoever comes by way of `from`. An enum's tag is converted
/// on the way, from the word that holds it.
fn number_from(body: &Body, from: BlockId, join: BlockId, operand: Operand) -> Option<i64> {
    let block = &body.blocks[join];
    if let Some(index) = block.params.iter().position(|&param| operand == param.into()) {
        return body.bits(body.blocks[from].args[index]);
    }
    block.nodes.iter().find_map(|node| match node.inst {
        Inst::Convert { dst, from: ty, src } if operand == dst.into() => {
            converted(ty, body.ty(dst), number_from(body, from, join, src)?)
        }
        _ => None,
    })
}

/// Where `join` goes, if the way by `from` has just been chosen by the same test.
fn taken_before(body: &Body, from: BlockId, join: BlockId) -> Option<BlockId> {
    let Inst::Branch { test, then, otherwise } = body.blocks[join].exit.inst else { return None };
    let &[above] = body.cfg.predecessors(from) else { return None };
    let Inst::Branch { test: earlier, then: passed, otherwise: failed } = body.blocks[above].exit.inst else {
        return None;
    };
    // Its operands are then older than `join`, which is no loop's head, and so have not changed.
    (earlier == test && (passed == from) != (failed == from)).then_some(if passed == from { then } else { otherwise })
}

fn thread(body: &mut Body, join: BlockId) -> bool {
    let block = &body.blocks[join];
    if body.cfg.predecessors(join).len() < 2
        || !matches!(block.exit.inst, Inst::Branch { .. } | Inst::Switch { .. })
        || !is_small(&block.nodes)
        || body.cfg.loop_headed_by(join).is_some()
    {
        return false;
    }
    let mut shortcuts = Map::default();
    for from in body.cfg.predecessors(join).to_vec() {
        let mut exit = body.blocks[join].exit.inst;
        exit.each_inline_operand(|operand: &mut Operand| {
            if let Some(bits) = number_from(body, from, join, *operand) {
                *operand = body.constant(bits);
            }
        });
        let Some(outcome) = decided_exit(body, exit).or_else(|| taken_before(body, from, join)) else { continue };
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
