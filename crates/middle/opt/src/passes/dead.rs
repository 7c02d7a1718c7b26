//! Deletes what has no effect and is not used, and stores to slots that nothing reads.
//!
//! Invariant: a check is an effect, so an unused overflow or index still stops; and no loop is deleted, so one that
//! never ends still never does.

use std::mem::replace;

use cerune_base::Table;
use cerune_pir::abi::UNCHECKED_FRAME;
use cerune_pir::{BlockId, Inst, Operand, OperandKind, SlotId, Var};

use super::Context;
use crate::body::Body;

/// Whether all that `inst` does is to give a value.
pub(crate) fn has_no_effect(inst: Inst) -> bool {
    inst.dst().is_some() && !calls_out(inst) && !matches!(inst, Inst::Checked { .. } | Inst::Unshare { .. })
}

/// Whether `inst` is a call on every path, unlike the slow paths of `Release` and `Unshare`.
pub(crate) fn calls_out(inst: Inst) -> bool {
    matches!(inst, Inst::Call { .. } | Inst::CallExtern { .. })
}

pub(super) fn run(body: &mut Body, _: &Context) -> bool {
    let mut is_changed = remove_unread_stores(body);
    let is_used = used_vars(body, has_no_effect);
    for block in body.blocks.ids() {
        let nodes = &mut body.blocks[block].nodes;
        let before = nodes.len();
        nodes.retain(|node| !has_no_effect(node.inst) || node.inst.dst().is_some_and(|dst| is_used[dst]));
        is_changed |= nodes.len() < before;
        is_changed |= body.retain_params(block, |param| is_used[param]);
    }
    if body.frame_size() <= UNCHECKED_FRAME.into() && !body.nodes().any(|node| calls_out(node.inst)) {
        body.function.stack_check = None;
    }
    is_changed
}

pub(crate) fn remove_unused_params(body: &mut Body) {
    let is_used = used_vars(body, |_| false);
    for block in body.blocks.ids() {
        body.retain_params(block, |param| is_used[param]);
    }
}

fn used_vars(body: &Body, is_removable: impl Fn(Inst) -> bool) -> Table<Var, bool> {
    #[derive(Clone, Copy)]
    enum Source {
        Kept,
        Node(BlockId, u32),
        Param(BlockId, u32),
    }
    let mut sources = Table::filled(body.function.vars.len(), Source::Kept);
    let mut is_used = Table::filled(body.function.vars.len(), false);
    let mut pending = Vec::new();
    let mut read = |pending: &mut Vec<Var>, operand: Operand| {
        pending.extend(operand.var().filter(|&var| !replace(&mut is_used[var], true)));
    };
    for &id in body.cfg.order() {
        let block = &body.blocks[id];
        block.params.iter().zip(0..).for_each(|(&param, index)| sources[param] = Source::Param(id, index));
        for (node, index) in block.nodes.iter().chain([&block.exit]).zip(0..) {
            match node.inst.dst().filter(|_| is_removable(node.inst)) {
                Some(dst) => sources[dst] = Source::Node(id, index),
                None => body.function.each_operand(node.inst, |operand| read(&mut pending, operand)),
            }
        }
    }
    while let Some(var) = pending.pop() {
        match sources[var] {
            Source::Kept => {}
            Source::Node(block, index) => {
                let inst = body.blocks[block].nodes[index as usize].inst;
                body.function.each_operand(inst, |operand| read(&mut pending, operand));
            }
            Source::Param(block, index) => {
                for &from in body.cfg.predecessors(block) {
                    read(&mut pending, body.blocks[from].args[index as usize]);
                }
            }
        }
    }
    is_used
}

fn remove_unread_stores(body: &mut Body) -> bool {
    if body.function.slots.is_empty() {
        return false;
    }
    let slot = |operand: Operand| if let OperandKind::Slot(slot) = operand.kind() { Some(slot) } else { None };
    let written = |inst| match inst {
        Inst::Store { address, .. } => slot(address.base),
        Inst::MoveBytes { to, .. } | Inst::FillBytes { to, .. } => slot(to),
        _ => None,
    };
    let mut reads = Table::<SlotId, u32>::filled(body.function.slots.len(), 0);
    for &block in body.cfg.order() {
        body.each_use(block, |operand| slot(operand).into_iter().for_each(|slot| reads[slot] += 1));
    }
    body.nodes().filter_map(|node| written(node.inst)).for_each(|slot| reads[slot] -= 1);
    let mut is_changed = false;
    for block in &mut body.blocks.rows {
        let before = block.nodes.len();
        block.nodes.retain(|node| written(node.inst).is_none_or(|slot| reads[slot] > 0));
        is_changed |= block.nodes.len() < before;
    }
    is_changed
}
