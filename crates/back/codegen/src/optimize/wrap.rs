//! Shrink-wrapping: a function that starts with tests and early returns takes those ways without a frame.
//!
//! Here the blocks are marked. The allocator keeps their values apart from the rest, and if they then touch neither
//! the stack nor a saved register, the prologue comes after them.

use cerune_pir::BlockId;

use super::graph::{Block, Exit, Graph, Item};
use crate::Draft;
use crate::isa::{Condition, Instruction, Kind};

const MOST_GUARDS: usize = 4;
/// In a way out, which is copied so that it shares nothing with the rest of the function.
const MOST_ITEMS: usize = 20;

pub fn needs_frame<I: Instruction>(items: &[Item<I>]) -> bool {
    items.iter().map(|item| item.inst).any(|inst| {
        inst.may_call()
            || matches!(inst.kind(), Kind::Check | Kind::Fail)
            || inst.mentions(I::REGISTERS.frame_pointer)
            || inst.mentions(I::REGISTERS.stack_pointer)
    })
}

pub fn find_guards<I: Instruction>(graph: &mut Graph<I>, draft: &mut Draft<I>) {
    if !graph.items.iter().any(|item| item.inst.may_call()) {
        return;
    }
    let mut guard = graph.entry();
    for _ in 0..MOST_GUARDS {
        let Exit::Branch(condition, then, otherwise) = graph.blocks[guard].exit else { return };
        let ways = [(condition, then, otherwise), (condition.negated(), otherwise, then)];
        let found = ways.into_iter().find_map(|(condition, out, on)| Some((condition, way_out(graph, out)?, on)));
        let Some((condition, way, on)) = found.filter(|_| !needs_frame(graph.items_of(guard))) else { return };
        if incoming_count(graph, on) > 1 {
            return;
        }
        let start = graph.items.len();
        for block in way {
            graph.items.extend_from_within(graph.blocks[block].items.clone());
        }
        let copy = Block::new(start..graph.items.len(), Exit::Leave, graph.blocks[guard].exit_origin);
        let copy = graph.set_block(draft.new_label(), Block { is_early: true, ..copy });
        (graph.blocks[guard].exit, graph.blocks[guard].is_early) = (Exit::Branch(condition, copy, on), true);
        guard = on;
    }
}

/// The blocks from `block` straight to a return, if they are short and need no frame.
fn way_out<I: Instruction>(graph: &Graph<I>, mut block: BlockId) -> Option<Vec<BlockId>> {
    let (mut way, mut length) = (Vec::new(), 0);
    loop {
        length += graph.items_of(block).len();
        if length > MOST_ITEMS || needs_frame(graph.items_of(block)) {
            return None;
        }
        way.push(block);
        match graph.blocks[block].exit {
            Exit::Leave => return Some(way),
            Exit::Jump(next) => block = next,
            _ => return None,
        }
    }
}

fn incoming_count<I: Instruction>(graph: &Graph<I>, block: BlockId) -> usize {
    let mut count = 0;
    for other in &graph.blocks.rows {
        other.exit.each_target(&graph.targets, |target| count += usize::from(target == block));
    }
    count
}
