//! Gives the two sides of a copy one register where they are never live at once, the hottest copies first.

use std::ops::Range;

use super::graph::Graph;
use super::liveness::Liveness;
use crate::Reg;
use crate::isa::Instruction;

/// The intervals that may be looked at, for each instruction. It bounds the cost of a great web of copies.
const WORK_PER_ITEM: usize = 200;

#[derive(Default)]
pub struct Coalescer {
    /// For each register, one that it was merged into, or `NONE`.
    merged: Vec<Reg>,
    /// For each register that stands for a group, its rows of `intervals`; empty until they are needed.
    rows: Vec<Range<usize>>,
    intervals: Vec<(u32, u32)>,
    copies: Vec<(f32, Reg, Reg)>,
}

impl Coalescer {
    pub fn run<I: Instruction>(&mut self, graph: &mut Graph<I>, liveness: &Liveness) {
        self.merged.clear();
        self.merged.resize(graph.register_count, Reg::NONE);
        self.rows.clear();
        self.rows.resize(graph.register_count, 0..0);
        self.intervals.clear();
        self.copies.clear();
        for &block in graph.cfg.order() {
            let copies = graph.items_of(block).iter().filter_map(|item| item.inst.as_copy());
            let copies = copies.filter(|(to, from)| to.is_virtual() && from.is_virtual());
            self.copies.extend(copies.map(|(to, from)| (graph.blocks[block].frequency, to, from)));
        }
        self.copies.sort_by(|first, second| second.0.total_cmp(&first.0));

        let mut work_left = WORK_PER_ITEM * graph.items.len();
        for row in 0..self.copies.len() {
            let (to, from) = (self.find(self.copies[row].1), self.find(self.copies[row].2));
            let (first, second) = (self.intervals_of(to, liveness), self.intervals_of(from, liveness));
            let work = first.len() + second.len();
            if to != from && (work < 8 || work < work_left) {
                work_left = work_left.saturating_sub(work);
                if let Some(union) = self.disjoint_union(first, second) {
                    (self.rows[from.index()], self.merged[to.index()]) = (union, from);
                }
            }
        }

        for item in &mut graph.items {
            item.inst.each_register_mut(|reg, _| *reg = if reg.is_virtual() { self.find(*reg) } else { *reg });
            if item.inst.as_copy().is_some_and(|(to, from)| to == from) {
                item.delete();
            }
        }
        graph.compact();
    }

    #[inline]
    fn find(&mut self, reg: Reg) -> Reg {
        let mut root = reg;
        while self.merged[root.index()] != Reg::NONE {
            root = self.merged[root.index()];
        }
        let mut step = reg;
        while step != root {
            step = std::mem::replace(&mut self.merged[step.index()], root);
        }
        root
    }

    fn intervals_of(&mut self, reg: Reg, liveness: &Liveness) -> Range<usize> {
        if self.rows[reg.index()].is_empty() {
            let first = self.intervals.len();
            liveness.ranges[liveness.rows(reg.index())]
                .iter()
                .for_each(|range| self.append(first, (range.start, range.end)));
            self.rows[reg.index()] = first..self.intervals.len();
        }
        self.rows[reg.index()].clone()
    }

    /// Adds to the list that starts at row `first`, joining intervals that touch.
    #[inline]
    fn append(&mut self, first: usize, (start, end): (u32, u32)) {
        match self.intervals[first..].last_mut() {
            Some(last) if last.1 == start => last.1 = end,
            _ => self.intervals.push((start, end)),
        }
    }

    fn disjoint_union(&mut self, mut first: Range<usize>, mut second: Range<usize>) -> Option<Range<usize>> {
        let (start, mut reached) = (self.intervals.len(), 0);
        loop {
            let takes_first =
                second.is_empty() || (!first.is_empty() && self.intervals[first.start] < self.intervals[second.start]);
            let Some(row) = (if takes_first { &mut first } else { &mut second }).next() else {
                return Some(start..self.intervals.len());
            };
            let interval = self.intervals[row];
            if interval.0 < std::mem::replace(&mut reached, interval.1) {
                self.intervals.truncate(start);
                return None;
            }
            self.append(start, interval);
        }
    }
}
