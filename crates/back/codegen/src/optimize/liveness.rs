//! Where each virtual register holds a value, as ranges of points that each lie within one block.
//!
//! Instruction `n` reads at point `2n` and writes at point `2n + 1`. From each use we walk back to the assignments,
//! so the work is that of the answer.

use std::ops::Range;

use cerune_base::Table;
use cerune_pir::BlockId;

use super::TooLarge;
use super::graph::Graph;
use crate::Reg;
use crate::isa::Instruction;

/// The points that all ranges together may cover: so many for each instruction, and so many more.
const POINT_BUDGET: (usize, usize) = (400, 1 << 22);

/// An instruction names a register, once or more.
#[derive(Clone, Copy, Default)]
pub struct Mention {
    pub item: u32,
    pub reads: bool,
    pub writes: bool,
    /// What becomes of it if its range is left in the frame.
    pub access: Access,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    /// The instruction takes the memory as its operand.
    #[default]
    Folded,
    /// It goes through the register of this row of [`Liveness::ranges`], which spans only the instruction.
    Through(u32),
}

#[derive(Clone)]
pub struct LiveRange {
    pub start: u32,
    pub end: u32,
    pub block: BlockId,
    pub value: Reg,
    /// Rows of [`Liveness::mentions`].
    pub mentions: Range<u32>,
    /// The physical register that holds it; `NONE` for the frame.
    pub place: Reg,
}

impl LiveRange {
    #[inline]
    pub fn points(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn mention_rows(&self) -> Range<usize> {
        self.mentions.start as usize..self.mentions.end as usize
    }
}

/// Which registers a block was last found to concern, by their index plus one.
#[derive(Clone, Copy, Default)]
struct Marks {
    listed: u32,
    assigns: u32,
    live_in: u32,
    live_out: u32,
}

#[derive(Default)]
pub struct Liveness {
    /// By register and then by point. The allocator adds more after them.
    pub ranges: Vec<LiveRange>,
    /// By register and then by instruction.
    pub mentions: Vec<Mention>,
    range_starts: Vec<u32>,
    mention_ends: Vec<u32>,
    unsorted: Vec<(Reg, Mention)>,
    registers: Vec<Reg>,
    block_of: Vec<BlockId>,
    marks: Table<BlockId, Marks>,
    listed: Vec<BlockId>,
    pending: Vec<BlockId>,
}

impl Liveness {
    /// The rows of [`Self::ranges`] of the register with this index.
    #[inline]
    pub fn rows(&self, index: usize) -> Range<usize> {
        self.range_starts[index] as usize..self.range_starts[index + 1] as usize
    }

    pub fn compute<I: Instruction>(&mut self, graph: &Graph<I>) -> Result<(), TooLarge> {
        self.gather_mentions(graph);
        self.marks.reset(graph.blocks.len(), Marks::default());
        self.ranges.clear();
        self.range_starts.clear();
        let (mut budget, mut start) = (POINT_BUDGET.0 * graph.items.len() + POINT_BUDGET.1, 0);
        for index in 0..graph.register_count {
            let (first_range, end) = (self.ranges.len(), self.mention_ends[index]);
            self.range_starts.push(first_range as u32);
            if start < end {
                self.add_ranges(graph, self.registers[index], start..end);
                let length = self.ranges[first_range..].iter().map(|range| range.points().len() + 16).sum();
                budget = budget.checked_sub(length).ok_or(TooLarge)?;
            }
            start = end;
        }
        self.range_starts.push(self.ranges.len() as u32);
        Ok(())
    }

    fn gather_mentions<I: Instruction>(&mut self, graph: &Graph<I>) {
        self.unsorted.clear();
        self.block_of.clear();
        self.mention_ends.clear();
        self.mention_ends.resize(graph.register_count, 0);
        self.registers.resize(graph.register_count, Reg::NONE);
        for &block in graph.cfg.order() {
            self.block_of.resize(graph.blocks[block].items.end, block);
        }
        for (item, position) in graph.items.iter().zip(0..) {
            let first = self.unsorted.len();
            item.inst.each_register(|reg, role| {
                let (reads, writes) = (role.reads(), role.writes());
                if let Some((_, known)) = self.unsorted[first..].iter_mut().find(|(known, _)| *known == reg) {
                    (known.reads, known.writes) = (known.reads | reads, known.writes | writes);
                } else if reg.is_virtual() {
                    self.unsorted.push((reg, Mention { item: position, reads, writes, access: Access::Folded }));
                    self.mention_ends[reg.index()] += 1;
                    self.registers[reg.index()] = reg;
                }
            });
        }
        // A counting sort: each count becomes a start, and then an end.
        let mut total = 0;
        self.mention_ends.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        self.mentions.resize(self.unsorted.len(), Mention::default());
        for &(reg, mention) in &self.unsorted {
            let row = &mut self.mention_ends[reg.index()];
            self.mentions[*row as usize] = mention;
            *row += 1;
        }
    }

    fn add_ranges<I: Instruction>(&mut self, graph: &Graph<I>, value: Reg, rows: Range<u32>) {
        let (first, last) = (self.mentions[rows.start as usize], self.mentions[rows.end as usize - 1]);
        let block = self.block_of[first.item as usize];
        if !first.reads && block == self.block_of[last.item as usize] {
            self.add_block_ranges(graph, value, block, rows, false);
            return;
        }
        let mark = value.index() as u32 + 1;
        self.find_live_blocks(graph, mark, rows.clone());
        self.listed.sort_unstable_by_key(|&block| graph.blocks[block].items.start);
        let mut next = rows.start;
        for row in 0..self.listed.len() {
            let block = self.listed[row];
            next = self.add_block_ranges(graph, value, block, next..rows.end, self.marks[block].live_out == mark);
        }
    }

    /// Lists the blocks in which the register is live or named.
    fn find_live_blocks<I: Instruction>(&mut self, graph: &Graph<I>, mark: u32, rows: Range<u32>) {
        self.listed.clear();
        for mention in &self.mentions[rows.start as usize..rows.end as usize] {
            let block = self.block_of[mention.item as usize];
            let marks = &mut self.marks[block];
            if std::mem::replace(&mut marks.listed, mark) != mark {
                self.listed.push(block);
                if mention.reads {
                    marks.live_in = mark;
                    self.pending.push(block);
                } else {
                    marks.assigns = mark;
                }
            }
        }
        while let Some(block) = self.pending.pop() {
            for &before in graph.cfg.predecessors(block) {
                let marks = &mut self.marks[before];
                marks.live_out = mark;
                if marks.assigns != mark && std::mem::replace(&mut marks.live_in, mark) != mark {
                    self.listed.push(before);
                    self.pending.push(before);
                }
            }
        }
    }

    /// Takes the block's mentions from the start of `rows`, and returns the first that is left.
    fn add_block_ranges<I: Instruction>(
        &mut self,
        graph: &Graph<I>,
        value: Reg,
        block: BlockId,
        rows: Range<u32>,
        is_live_out: bool,
    ) -> u32 {
        let items = &graph.blocks[block].items;
        let start = 2 * items.start as u32;
        let mut open =
            LiveRange { start, end: start, block, value, mentions: rows.start..rows.start, place: Reg::NONE };
        for row in rows {
            let Mention { item, reads, writes, .. } = self.mentions[row as usize];
            if item as usize >= items.end {
                break;
            }
            if !reads {
                if open.end > open.start {
                    self.ranges.push(open.clone());
                }
                (open.start, open.mentions.start) = (2 * item + 1, row);
            }
            (open.end, open.mentions.end) = (2 * item + 1 + u32::from(writes), row + 1);
        }
        if is_live_out {
            open.end = 2 * items.end as u32;
        }
        let next = open.mentions.end;
        self.ranges.push(open);
        next
    }

    /// Which of one register's `rows` covers `point`.
    #[inline]
    pub fn row_at(&self, rows: Range<usize>, point: usize) -> Option<usize> {
        let row = rows.start + self.ranges[rows.clone()].partition_point(|range| range.end as usize <= point);
        (row < rows.end && self.ranges[row].start as usize <= point).then_some(row)
    }
}
