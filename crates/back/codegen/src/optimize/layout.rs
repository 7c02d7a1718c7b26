//! Orders the blocks, and writes them out with the jumps that the order leaves.
//!
//! Blocks keep the order of the graph, in which loops lie together, but cold ones go to the end. A jump to a short
//! block becomes a copy of it. So each arm of an interpreter's loop ends in its own dispatch, which predicts better.

use cerune_base::Table;
use cerune_pir::BlockId;

use super::graph::{Exit, Graph};
use super::wrap::needs_frame;
use crate::RegSet;
use crate::isa::{Condition, Emit, Instruction, Kind};

/// The most instructions in a block that is copied in place of a jump to it, and in one that leads to a jump table.
const COPIED_ITEMS: usize = 4;
const COPIED_DISPATCH_ITEMS: usize = 16;
const COPIED_DISPATCH_ARMS: usize = 256;
/// A share of the ways into a block.
const SELDOM: f32 = 0.3;
/// How many jumps in a row are followed, through empty blocks or by copying.
const MOST_HOPS: u32 = 4;

#[derive(Default)]
pub struct Layout {
    order: Vec<(usize, BlockId)>,
    is_reached: Table<BlockId, bool>,
    pending: Vec<BlockId>,
}

impl Layout {
    pub fn emit<'a, I: Instruction>(
        &mut self,
        graph: &mut Graph<I>,
        emitter: &mut impl Emit<'a, Inst = I>,
        frame_size: u64,
        saved: RegSet,
    ) {
        let is_leaf = frame_size == 0 && !needs_frame(&graph.items);
        let touches_saved = |inst: I| I::REGISTERS.callee_saved.iter().any(|reg| inst.mentions(reg));
        let mut early_items =
            graph.blocks.rows.iter().filter(|block| block.is_early).map(|block| &graph.items[block.items.clone()]);
        if emitter.prologue_spoils(frame_size)
            || early_items.any(|items| needs_frame(items) || items.iter().any(|item| touches_saved(item.inst)))
        {
            graph.blocks.rows.iter_mut().for_each(|block| block.is_early = false);
        }
        self.skip_empty_blocks(graph);
        self.choose_order(graph);
        let pool = &mut emitter.draft().listing.pool;
        pool.targets.iter_mut().zip(&graph.targets).for_each(|(label, &block)| *label = block.into());

        let (mut has_frame, mut loop_end) = (false, None);
        for (row, &(_, block)) in self.order.iter().enumerate() {
            let mut is_labelled = false;
            if !has_frame && !is_leaf && !graph.blocks[block].is_early {
                emitter.emit_any(I::label(block.into()));
                emitter.prologue(frame_size, saved);
                (has_frame, is_labelled) = (true, true);
            }
            if let Some(last) = self.hot_loop_from(graph, row).filter(|_| loop_end.is_none()) {
                let label = emitter.draft().new_label();
                emitter.align_loop(label);
                loop_end = Some((last, label));
            }
            if !is_labelled {
                emitter.emit_any(I::label(block.into()));
            }
            let next = self.order.get(row + 1).map_or(BlockId::NONE, |next| next.1);
            emit_block(graph, emitter, block, next, has_frame);
            if let Some((_, label)) = loop_end.take_if(|(last, _)| *last == row) {
                emitter.emit_any(I::label(label));
            }
        }
    }

    /// Leads jumps past empty blocks, and finds the blocks that are still reached.
    fn skip_empty_blocks<I: Instruction>(&mut self, graph: &mut Graph<I>) {
        self.is_reached.reset(graph.blocks.len(), false);
        self.is_reached[graph.entry()] = true;
        self.pending.push(graph.entry());
        while let Some(block) = self.pending.pop() {
            let (mut exit, hops) =
                (graph.blocks[block].exit.clone(), if graph.blocks[block].is_early { 0 } else { MOST_HOPS });
            exit.retarget(&mut graph.targets, |first| {
                let target = (0..hops).fold(first, |target, _| match graph.blocks[target].exit {
                    Exit::Jump(next) if graph.blocks[target].items.is_empty() => next,
                    _ => target,
                });
                if !std::mem::replace(&mut self.is_reached[target], true) {
                    self.pending.push(target);
                }
                target
            });
            graph.blocks[block].exit = exit;
        }
    }

    fn choose_order<I: Instruction>(&mut self, graph: &Graph<I>) {
        // Each block's rank leaves room for one before it and one after it, and the sections follow each other.
        let (cfg, section) = (&graph.cfg, 3 * graph.blocks.len());
        let rank = |block: BlockId| {
            let own = &graph.blocks[block];
            3 * cfg.position(block) + 1 + section * if own.is_early { 0 } else { 2 + usize::from(own.is_cold) }
        };
        self.order.clear();
        self.order.extend(cfg.order().iter().map(|&block| (rank(block), block)));
        for &[block, from, to] in &graph.edge_blocks {
            let (own, is_backward) = (&graph.blocks[block], cfg.position(to) <= cfg.position(from));
            let rank = if matches!(graph.blocks[from].exit, Exit::Jump(_)) {
                rank(from) + 1
            } else if cfg.predecessors(to).len() == 1 || (is_backward && !own.is_cold) {
                rank(to) - 1
            } else if cfg.position(to) == cfg.position(from) + 1 && !own.is_cold {
                rank(from) + 1
            } else {
                4 * section
            };
            self.order.push((rank, block));
        }
        // The block at which the frame is set up comes first among those that have one.
        let mut first_framed = BlockId::NONE;
        for early in graph.blocks.rows.iter().filter(|block| block.is_early) {
            early.exit.each_target(&graph.targets, |next| {
                first_framed = if graph.blocks[next].is_early { first_framed } else { next }
            });
        }
        self.order.iter_mut().filter(|(_, block)| *block == first_framed).for_each(|(rank, _)| *rank = section);
        self.order.retain(|&(_, block)| self.is_reached[block]);
        self.order.sort_unstable();

        // A seldom way into a block moves out of line, if the way before it then falls through.
        for row in 2..self.order.len() {
            let [before, seldom, join] = [row - 2, row - 1, row].map(|row| self.order[row].1);
            let (mut joins, mut falls) = (false, false);
            graph.blocks[before]
                .exit
                .each_target(&graph.targets, |next| (joins, falls) = (joins || next == join, falls || next == seldom));
            let own = &graph.blocks[seldom];
            if joins
                && !falls
                && own.exit == Exit::Jump(join)
                && !own.is_early
                && seldom != first_framed
                && own.frequency < SELDOM * graph.blocks[join].frequency
            {
                self.order[row - 1].0 = 4 * section;
            }
        }
        self.order.sort_unstable();
    }

    /// If an innermost loop starts at this row of the order, the row of the last jump back to it.
    fn hot_loop_from<I: Instruction>(&self, graph: &Graph<I>, row: usize) -> Option<usize> {
        let (cfg, block) = (&graph.cfg, self.order[row].1);
        let found = cfg.is_reachable(block).then(|| cfg.innermost_loop(block)).flatten()?;
        let is_within = |block| !cfg.is_reachable(block) || cfg.loop_contains(found, block);
        // A header that is copied to the loop's end is run only once where it stands.
        let is_copied = |block| {
            block == cfg.loops()[found].header
                && cfg.loop_blocks(found).len() > 1
                && is_worth_copying(graph, block)
                && cfg
                    .predecessors(block)
                    .last()
                    .is_some_and(|&latch| matches!(graph.blocks[latch].exit, Exit::Jump(_)))
        };
        let before = self.order[..row].iter().rev().find(|before| cfg.is_reachable(before.1));
        let is_first = !is_copied(block) && before.is_none_or(|before| !is_within(before.1) || is_copied(before.1));
        let is_hot = cfg.loops()[found].is_innermost && !graph.blocks[block].is_cold;
        (is_first && is_hot).then(|| row + self.order[row..].iter().take_while(|next| is_within(next.1)).count() - 1)
    }
}

fn leads_to_table<I: Instruction>(graph: &Graph<I>, block: BlockId) -> bool {
    let is_table =
        |block: BlockId| matches!(&graph.blocks[block].exit, Exit::Table(rows) if rows.len() <= COPIED_DISPATCH_ARMS);
    let own = &graph.blocks[block];
    own.items.len() <= COPIED_DISPATCH_ITEMS
        && (is_table(block)
            || matches!(own.exit, Exit::Branch(_, then, otherwise) if is_table(then) || is_table(otherwise)))
}

fn is_worth_copying<I: Instruction>(graph: &Graph<I>, block: BlockId) -> bool {
    let is_in_loop = graph.cfg.is_reachable(block) && graph.cfg.loop_depth(block) > 0;
    let is_short =
        graph.items_of(block).len() <= COPIED_ITEMS && !graph.items_of(block).iter().any(|item| item.inst.may_call());
    is_short || (is_in_loop && leads_to_table(graph, block))
}

fn emit_block<'a, I: Instruction>(
    graph: &Graph<I>,
    emitter: &mut impl Emit<'a, Inst = I>,
    mut block: BlockId,
    next: BlockId,
    has_frame: bool,
) {
    let is_cold = graph.blocks[block].is_cold;
    for hop in 0.. {
        for item in graph.items_of(block) {
            emitter.draft().origin = item.origin;
            match item.inst.kind() {
                Kind::Counted => emitter.counted(item.inst, item.live),
                Kind::Return if !has_frame => emitter.emit_any(I::bare_return()),
                _ => emitter.emit_any(item.inst),
            }
        }
        emitter.draft().origin = graph.blocks[block].exit_origin;
        let (target, may_copy) = match graph.blocks[block].exit {
            Exit::Leave | Exit::Table(_) => return,
            Exit::Jump(target) => (target, true),
            Exit::Branch(condition, then, otherwise) => {
                let is_table = |block: BlockId| matches!(graph.blocks[block].exit, Exit::Table(_));
                let rank = |block| (block == next, is_table(block), -graph.blocks[block].frequency);
                let (condition, taken, other) = if rank(then) > rank(otherwise) {
                    (condition.negated(), otherwise, then)
                } else {
                    (condition, then, otherwise)
                };
                emitter.emit_any(I::jump_if(condition, taken.into()));
                (other, is_table(other))
            }
        };
        if target == next {
            return;
        }
        if !may_copy || hop == MOST_HOPS || is_cold || graph.blocks[block].is_early || !is_worth_copying(graph, target)
        {
            return emitter.emit_any(I::jump(target.into()));
        }
        block = target;
    }
}
