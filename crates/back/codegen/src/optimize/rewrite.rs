//! Puts the allocation into the code: physical registers, loads and stores of the frame, and moves along edges.
//!
//! A value that needs the frame has one word there. It is kept up to date in the cheaper of two ways: by a store
//! after each assignment, or by a store wherever the value leaves a register for an edge or a call.

use cerune_pir::{BlockId, Origin, Synthetic};

use super::graph::{Block, Exit, Graph, Item};
use super::liveness::{Access, LiveRange, Liveness};
use crate::isa::{Instruction, Kind};
use crate::{Draft, Move, Reg, parallel_move};

/// What one instruction needs done for one value. They are done in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    LoadBefore,
    StoreBefore,
    Fold,
    StoreAfter,
    LoadAfter,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fix {
    item: u32,
    step: Step,
    reg: Reg,
    offset: i32,
}

/// A value changes place between two blocks. `NONE` is its word of the frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EdgeMove {
    edge: (BlockId, BlockId),
    from: Reg,
    to: Reg,
    offset: i32,
}

#[derive(Default)]
pub struct Rewriter {
    fixes: Vec<Fix>,
    edge_moves: Vec<EdgeMove>,
    /// The positions of the calls, and of the instructions that may call.
    calls: Vec<u32>,
    slow_paths: Vec<u32>,
    frame_size: u64,
}

/// Those of the rising `positions` across which `range` is live.
#[inline]
fn crossed<'a>(positions: &'a [u32], range: &LiveRange) -> &'a [u32] {
    let from = &positions[positions.partition_point(|&position| 2 * position < range.start)..];
    &from[..from.partition_point(|&position| 2 * position + 1 < range.end)]
}

impl Rewriter {
    /// Spills lie below the first `taken` bytes of the frame. Returns the size of the frame.
    pub fn run<I: Instruction>(
        &mut self,
        graph: &mut Graph<I>,
        liveness: &Liveness,
        draft: &mut Draft<I>,
        taken: u64,
    ) -> u64 {
        self.frame_size = taken;
        self.fixes.clear();
        self.edge_moves.clear();
        self.calls.clear();
        self.slow_paths.clear();
        for (item, position) in graph.items.iter().zip(0..).filter(|(item, _)| item.inst.may_call()) {
            if item.inst.kind() == Kind::Call { &mut self.calls } else { &mut self.slow_paths }.push(position);
        }
        for index in (0..graph.register_count).filter(|&index| !liveness.rows(index).is_empty()) {
            self.plan_value(graph, liveness, index);
            self.rename(graph, liveness, index);
        }
        self.fixes.sort_unstable();
        self.apply_fixes(graph);
        self.edge_moves.sort_unstable();
        self.add_edge_blocks(graph, draft);
        self.frame_size
    }

    /// The calls that change the register of `range` while it is live.
    fn spoiling_calls<I: Instruction>(&self, range: &LiveRange) -> &[u32] {
        if range.place != Reg::NONE && I::REGISTERS.caller_saved.contains(range.place) {
            crossed(&self.calls, range)
        } else {
            &[]
        }
    }

    /// The assignments within `range` whose value may be wanted from the frame: the last, and the last before each call.
    fn lasting_writes<I: Instruction>(&self, liveness: &Liveness, range: &LiveRange) -> impl Iterator<Item = u32> {
        let (calls, mut next) = (self.spoiling_calls::<I>(range), None);
        let writes = liveness.mentions[range.mention_rows()].iter().rev().filter(|mention| mention.writes);
        writes.map(|mention| mention.item).filter(move |&write| {
            let call = calls.get(calls.partition_point(|&call| call < write));
            next.replace(write).is_none_or(|next| call.is_some_and(|&call| call < next))
        })
    }

    fn plan_value<I: Instruction>(&mut self, graph: &Graph<I>, liveness: &Liveness, index: usize) {
        let ranges = &liveness.ranges[liveness.rows(index)];
        let offset = -(self.frame_size as i32) - 8;
        let first_move = self.edge_moves.len();
        if ranges.iter().any(|range| range.place != ranges[0].place) {
            for range in ranges.iter().filter(|range| range.start as usize == 2 * graph.blocks[range.block].items.start)
            {
                for &before in graph.cfg.predecessors(range.block) {
                    let leaving = liveness.row_at(liveness.rows(index), 2 * graph.blocks[before].items.end - 1);
                    let (from, to) =
                        (liveness.ranges[leaving.expect("what enters a block left the one before")].place, range.place);
                    self.edge_moves.extend((from != to).then_some(EdgeMove {
                        edge: (before, range.block),
                        from,
                        to,
                        offset,
                    }));
                }
            }
        }
        if ranges.iter().all(|range| range.place != Reg::NONE && self.spoiling_calls::<I>(range).is_empty()) {
            return;
        }
        self.frame_size += 8;

        let frequency = |block| graph.blocks[block].frequency;
        let in_registers = || ranges.iter().filter(|range| range.place != Reg::NONE);
        let edge_stores = self.edge_moves[first_move..].iter().filter(|edge_move| edge_move.to == Reg::NONE);
        let when_leaving =
            edge_stores.map(|edge_move| frequency(edge_move.edge.0).min(frequency(edge_move.edge.1))).sum::<f32>()
                + in_registers()
                    .map(|range| frequency(range.block) * self.spoiling_calls::<I>(range).len() as f32)
                    .sum::<f32>();
        let when_assigned: f32 = in_registers()
            .map(|range| frequency(range.block) * self.lasting_writes::<I>(liveness, range).count() as f32)
            .sum();
        let is_assigned_early = in_registers().any(|range| {
            graph.blocks[range.block].is_early && self.lasting_writes::<I>(liveness, range).next().is_some()
        });
        let stores_when_assigned = when_assigned < when_leaving && !is_assigned_early;
        if stores_when_assigned {
            let mut kept = self.edge_moves.split_off(first_move);
            kept.retain(|edge_move| edge_move.to != Reg::NONE);
            self.edge_moves.append(&mut kept);
        }

        let mut fixes = std::mem::take(&mut self.fixes);
        for range in ranges {
            let mut add = |item, step, reg| fixes.push(Fix { item, step, reg, offset });
            if range.place == Reg::NONE {
                for mention in &liveness.mentions[range.mention_rows()] {
                    let Access::Through(row) = mention.access else {
                        add(mention.item, Step::Fold, range.value);
                        continue;
                    };
                    let steps = [(mention.reads, Step::LoadBefore), (mention.writes, Step::StoreAfter)];
                    for (_, step) in steps.into_iter().filter(|&(is_needed, _)| is_needed) {
                        add(mention.item, step, liveness.ranges[row as usize].place);
                    }
                }
                continue;
            }
            if stores_when_assigned {
                self.lasting_writes::<I>(liveness, range).for_each(|write| add(write, Step::StoreAfter, range.place));
            }
            for &call in self.spoiling_calls::<I>(range) {
                if !stores_when_assigned {
                    add(call, Step::StoreBefore, range.place);
                }
                add(call, Step::LoadAfter, range.place);
            }
        }
        self.fixes = fixes;
    }

    /// Replaces a virtual register, but for where it is folded.
    fn rename<I: Instruction>(&self, graph: &mut Graph<I>, liveness: &Liveness, index: usize) {
        for range in &liveness.ranges[liveness.rows(index)] {
            for mention in &liveness.mentions[range.mention_rows()] {
                let place = match mention.access {
                    _ if range.place != Reg::NONE => range.place,
                    Access::Through(row) => liveness.ranges[row as usize].place,
                    Access::Folded => continue,
                };
                let inst = &mut graph.items[mention.item as usize].inst;
                inst.each_register_mut(|reg, _| *reg = if *reg == range.value { place } else { *reg });
            }
            if range.place != Reg::NONE {
                for &position in crossed(&self.slow_paths, range) {
                    let live = &mut graph.items[position as usize].live;
                    *live = live.with(range.place);
                }
            }
        }
    }

    fn apply_fixes<I: Instruction>(&self, graph: &mut Graph<I>) {
        let (out, mut fixes) = (&mut graph.spare, self.fixes.iter().peekable());
        out.clear();
        for &block in graph.cfg.order() {
            let (items, start) = (graph.blocks[block].items.clone(), out.len());
            for position in items.clone() {
                let mut item = graph.items[position];
                let access = |fix: &Fix| {
                    let loads = matches!(fix.step, Step::LoadBefore | Step::LoadAfter);
                    Item::new(
                        if loads { I::load_frame(fix.reg, fix.offset) } else { I::store_frame(fix.offset, fix.reg) },
                        item.origin,
                    )
                };
                let mut next_fix = |last| fixes.next_if(|fix| fix.item as usize == position && fix.step <= last);
                while let Some(fix) = next_fix(Step::StoreBefore) {
                    I::append(out, start, access(fix), true);
                }
                let folded = next_fix(Step::Fold).map(|fix| item.inst.with_frame_for(fix.reg, fix.offset));
                let after: Vec<_> = std::iter::from_fn(|| next_fix(Step::LoadAfter)).map(access).collect();
                item.inst = folded.map_or(item.inst, |folded| folded.expect("the allocator found that it folds"));
                let is_checked = match graph.items[..items.end].get(position + 1) {
                    Some(next) => next.inst.kind() == Kind::Check,
                    None => matches!(graph.blocks[block].exit, Exit::Branch(..)),
                };
                if item.is_real() && item.inst.as_copy().is_none_or(|(to, from)| to != from) {
                    I::append(out, start, item, is_checked);
                }
                out.extend(after);
            }
            if let Exit::Branch(condition, ..) = graph.blocks[block].exit {
                I::before_branch(out, start, condition);
            }
            graph.blocks[block].items = start..out.len();
        }
        std::mem::swap(&mut graph.items, &mut graph.spare);
    }

    fn add_edge_blocks<I: Instruction>(&self, graph: &mut Graph<I>, draft: &mut Draft<I>) {
        let origin = Origin::synthetic(Synthetic::Merge);
        for moves in self.edge_moves.chunk_by(|first, second| first.edge == second.edge) {
            let ((from, to), start) = (moves[0].edge, graph.items.len());
            let mut emit = |inst| graph.items.push(Item::new(inst, origin));
            for store in moves.iter().filter(|edge_move| edge_move.to == Reg::NONE) {
                emit(I::store_frame(store.offset, store.from));
            }
            let copies = moves.iter().filter(|edge_move| edge_move.to != Reg::NONE && edge_move.from != Reg::NONE);
            parallel_move(&mut Vec::from_iter(copies.map(|copy| (copy.to, copy.from))), |step| match step {
                Move::Copy { to, from } => emit(I::copy(to, from)),
                Move::Swap(first, second) => I::swap(first, second).into_iter().for_each(&mut emit),
            });
            for load in moves.iter().filter(|edge_move| edge_move.from == Reg::NONE) {
                emit(I::load_frame(load.to, load.offset));
            }

            let [before, after] = [from, to].map(|block| &graph.blocks[block]);
            let block = Block {
                frequency: before.frequency.min(after.frequency),
                is_cold: before.is_cold || after.is_cold,
                is_early: after.is_early,
                ..Block::new(start..graph.items.len(), Exit::Jump(to), origin)
            };
            let block = graph.set_block(draft.new_label(), block);
            graph.edge_blocks.push([block, from, to]);
        }
        for edges in graph.edge_blocks.chunk_by(|first, second| first[1] == second[1]) {
            let via = |to| edges.binary_search_by_key(&to, |edge| edge[2]).map_or(to, |row| edges[row][0]);
            graph.blocks[edges[0][1]].exit.retarget(&mut graph.targets, via);
        }
    }
}
