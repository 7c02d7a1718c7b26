//! Takes the store that follows an `Unshare` off the usual path: if the buffer was not shared, it is already there.
//!
//! Invariant: value numbering has shown that the place holds the buffer that is unshared. Later passes cannot see
//! through the result, so this one comes late.

use std::mem::take;

use cerune_pir::abi::buffer;
use cerune_pir::{Address, BlockId, Cond, Inst, Region, Test, Ty};

use super::{Context, fold};
use crate::body::{Block, Body, Node};

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !body.nodes().any(|node| matches!(node.inst, Inst::Unshare { .. })) {
        return false;
    }
    let (mut is_changed, stored_back) = fold::find_stores_back(body, context);
    let hot: Vec<_> = body.cfg.order().iter().copied().filter(|&block| !body.blocks[block].is_cold).collect();
    for block in hot {
        for index in (0..body.blocks[block].nodes.len()).rev() {
            if let [Node { inst: Inst::Unshare { dst, .. }, .. }, Node { inst: store, .. }, ..] =
                body.blocks[block].nodes[index..]
                && stored_back.contains(&store)
                && matches!(store, Inst::Store { value, .. } if value == dst.into())
            {
                expand(body, block, index);
                is_changed = true;
            }
        }
    }
    body.refresh();
    is_changed
}

fn expand(body: &mut Body, block: BlockId, index: usize) {
    let Node { inst: Inst::Unshare { dst, buffer, duplicate }, origin } = body.blocks[block].nodes[index] else {
        return;
    };
    let (copy, count, one) = (body.twin(dst), body.function.new_var(Ty::I64), body.constant(1));
    let before = &mut body.blocks[block];
    let after = Block {
        params: vec![dst],
        nodes: before.nodes.split_off(index + 2),
        exit: before.exit,
        args: take(&mut before.args),
        ..Block::new(origin, Inst::Unreachable)
    };
    let mut nodes = before.nodes.split_off(index);
    nodes[0].inst = Inst::Unshare { dst: copy, buffer, duplicate };
    if let Inst::Store { value, .. } = &mut nodes[1].inst {
        *value = copy.into();
    }
    let join = Inst::Jump(body.blocks.push(after));
    let then = body.blocks.push(Block { args: vec![buffer], ..Block::new(origin, join) });
    let otherwise =
        body.blocks.push(Block { nodes, args: vec![copy.into()], is_cold: true, ..Block::new(origin, join) });
    let load = Inst::Load { dst: count, region: Region::Any, address: Address::at(buffer, buffer::COUNT).pinned() };
    let test = Test { cond: Cond::Eq, ty: Ty::I64, lhs: count.into(), rhs: one };
    body.blocks[block].nodes.push(Node { inst: load, origin });
    body.blocks[block].exit = Node { inst: Inst::Branch { test, then, otherwise }, origin };
}
