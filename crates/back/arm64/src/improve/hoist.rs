//! Moves constants, and sums of a constant and something fixed, to before the loops that they do not depend on.
//!
//! Why it is safe: such an instruction cannot fail, and leaves the flags alone. Its result is written once, and every
//! way from the new place to a use goes by the old one, within the loop, where the source does not change.

use std::ops::Range;

use cerune_base::Table;
use cerune_codegen::isa::Kind;
use cerune_codegen::optimize::{Exit, Graph};
use cerune_pir::{BlockId, LoopId};

use super::{Registers, is_same_work, is_steady};
use crate::assembler::constant_length;
use crate::lir::*;

/// For each loop and class: each takes a register throughout.
const MOST_HOISTED: usize = 12;
/// Only the registers that calls keep are of use in a loop that calls, and they are few.
const MOST_HOISTED_OVER_CALLS: usize = 3;
/// An instruction is moved only to where it runs at most this share as often.
const LEAST_GAIN: f32 = 0.6;
const MOST_LOOPS_LEFT: usize = 4;

#[derive(Default)]
pub(super) struct Hoister {
    loops: Table<LoopId, Loop>,
    /// The register and the position of each write within a loop, sorted.
    writes: Vec<(Reg, usize)>,
    candidates: Vec<(BlockId, usize)>,
    /// By the position of the instruction that they go before.
    moved: Vec<(usize, BlockId, Item)>,
}

#[derive(Clone, Default)]
struct Loop {
    items: Range<usize>,
    /// The one block that leads into it, unless instructions cannot go there.
    before: Option<BlockId>,
    /// How often it makes calls.
    calls: f32,
    hoisted: Vec<Inst>,
}

impl Hoister {
    pub fn run(&mut self, graph: &mut Graph<Inst>, registers: &mut Registers) {
        self.survey(graph, registers);
        // The hottest come first, since there is room for only a few.
        self.candidates
            .sort_by(|first, second| graph.blocks[second.0].frequency.total_cmp(&graph.blocks[first.0].frequency));
        self.moved.clear();
        for row in 0..self.candidates.len() {
            let (block, position) = self.candidates[row];
            let item = graph.items[position];
            let Some((id, before)) = self.destination(graph, block, &item.inst) else { continue };
            if let Some(earlier) = self.loops[id].hoisted.iter().find(|earlier| is_same_work(earlier, &item.inst)) {
                registers.replace(item.inst.d, earlier.d);
            } else {
                self.loops[id].hoisted.push(item.inst);
                self.moved.push((end_of(graph, before), before, item));
            }
            graph.items[position].delete();
        }
        if !self.moved.is_empty() {
            self.insert(graph);
            registers.replace_all(graph);
        }
    }

    fn survey(&mut self, graph: &Graph<Inst>, registers: &Registers) {
        let cfg = &graph.cfg;
        self.loops.clear();
        for (id, found) in cfg.loops().iter() {
            let blocks = cfg.loop_blocks(id);
            let items = graph.blocks[found.header].items.start..graph.blocks[blocks[blocks.len() - 1]].items.end;
            let mut entries = cfg.predecessors(found.header).iter().filter(|&&block| !cfg.loop_contains(id, block));
            let before = entries.next().copied().filter(|&block| {
                let own = &graph.blocks[block];
                entries.next().is_none() && !own.is_early && !matches!(own.exit, Exit::Table(_))
            });
            self.loops.push(Loop { items, before, ..Loop::default() });
        }
        self.writes.clear();
        self.candidates.clear();
        for &block in cfg.order().iter().filter(|&&block| cfg.loop_depth(block) > 0) {
            let own = &graph.blocks[block];
            for (position, Item { inst, .. }) in own.items.clone().zip(graph.items_of(block)) {
                inst.each_register(|reg, role| self.writes.extend(role.writes().then_some((reg, position))));
                let is_cheap = matches!(inst.op, Op::Constant | Op::FloatConstant | Op::Address)
                    || ((inst.op, inst.size) == (Op::AddImmediate, Size::Double) && is_steady(inst.n));
                if is_cheap && !own.is_cold && registers.is_written_once(inst.d) {
                    self.candidates.push((block, position));
                } else if inst.kind() == Kind::Call {
                    loops_around(graph, block).for_each(|id| self.loops[id].calls += own.frequency);
                }
            }
        }
        self.writes.sort_unstable();
    }

    /// The outermost loop that `inst` is to leave, and the block before it.
    fn destination(&self, graph: &Graph<Inst>, block: BlockId, inst: &Inst) -> Option<(LoopId, BlockId)> {
        let (mut found, mut frequency) = (None, graph.blocks[block].frequency);
        for id in loops_around(graph, block) {
            let Loop { ref items, before, calls, ref hoisted } = self.loops[id];
            let next_write = self.writes.get(self.writes.partition_point(|&write| write < (inst.n, items.start)));
            if next_write.is_some_and(|&(reg, position)| reg == inst.n && position < items.end) {
                break;
            }
            let room = match calls < frequency / 4.0 {
                true => MOST_HOISTED,
                false if is_long(inst) => MOST_HOISTED_OVER_CALLS,
                false => break,
            };
            let rivals = hoisted.iter().filter(|other| other.d.is_float() == inst.d.is_float());
            if rivals.count() >= room && !hoisted.iter().any(|other| is_same_work(other, inst)) {
                break;
            }
            if let Some(before) = before.filter(|&before| graph.blocks[before].frequency < LEAST_GAIN * frequency) {
                (found, frequency) = (Some((id, before)), graph.blocks[before].frequency);
            }
        }
        found
    }

    fn insert(&mut self, graph: &mut Graph<Inst>) {
        self.moved.sort_by_key(|&(position, ..)| position);
        let mut moved = self.moved.iter().peekable();
        graph.spare.clear();
        for &block in graph.cfg.order() {
            let (Range { mut start, end }, new_start) = (graph.blocks[block].items.clone(), graph.spare.len());
            while let Some(&(position, _, item)) = moved.next_if(|&&(_, before, _)| before == block) {
                graph.spare.extend_from_slice(&graph.items[start..position]);
                graph.spare.push(item);
                start = position;
            }
            graph.spare.extend_from_slice(&graph.items[start..end]);
            graph.blocks[block].items = new_start..graph.spare.len();
        }
        std::mem::swap(&mut graph.items, &mut graph.spare);
        graph.compact();
    }
}

fn loops_around(graph: &Graph<Inst>, block: BlockId) -> impl Iterator<Item = LoopId> {
    let cfg = &graph.cfg;
    std::iter::successors(cfg.innermost_loop(block), |&id| cfg.loops()[id].parent.get()).take(MOST_LOOPS_LEFT)
}

/// Where to add to `block`: at its end, but not between a comparison and its branch.
fn end_of(graph: &Graph<Inst>, block: BlockId) -> usize {
    let end = graph.blocks[block].items.end;
    end - usize::from(matches!(graph.items[end - 1].inst.op, Op::CompareImmediate | Op::TestImmediate | Op::Compare))
}

/// Whether it is more than one instruction of the machine, and has a register that a call can keep.
fn is_long(inst: &Inst) -> bool {
    inst.op == Op::Address || (inst.op == Op::Constant && constant_length(inst.immediate) > 1)
}
