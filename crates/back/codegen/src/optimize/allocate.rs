//! The register allocator: greedy, with eviction and splitting.
//!
//! A *piece* is some of one value's live ranges, which will share a place. The longest pieces choose first. One that
//! finds no register free takes one from pieces that use theirs less densely, and those try again. One that cannot
//! is split: by loops, then into the blocks that call and the rest, then by blocks. What is left lives in the frame,
//! and each instruction that cannot take it from there borrows a register for a moment.
//!
//! A call takes no register away. A value may stay in one that calls change, and is saved and restored around each:
//! that is a cost to weigh, and a small one for the rare calls in a hot loop.
//!
//! Invariant: no two ranges that share a point share a register, nor does one take a register at a point where an
//! instruction names it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use cerune_pir::{BlockId, LoopId};

use super::graph::Graph;
use super::liveness::{Access, LiveRange, Liveness};
use crate::isa::{Instruction, Kind, Registers};
use crate::{Reg, RegSet};

/// Added to a piece's length, so that how often short pieces are used counts for more than how short they are.
const LENGTH_BIAS: f32 = 50.0;
/// A piece that was evicted this often evicts nothing more.
const MOST_EVICTIONS: u8 = 3;
/// In ranges: a longer piece is not searched for its uses.
const LONGEST_SEARCHED: usize = 200;
const DEEPEST_PEELED_LOOP: u32 = 6;

#[derive(Clone)]
struct Piece {
    value: Reg,
    /// Rows of [`Allocator::members`].
    members: Range<usize>,
    length: u32,
    /// How often it is named, and how often calls are made while it is live, for each call of the function.
    uses: f32,
    calls: f32,
    density: f32,
    evictions: u8,
}

/// Registers that would spare a value a move.
#[derive(Clone, Copy)]
struct Hints {
    latest: Reg,
    /// What its hottest copies are to or from, and how hot they are: a physical register, and a virtual one.
    partners: [(Reg, f32); 2],
}

#[derive(Default)]
pub struct Allocator {
    pub used: RegSet,
    pieces: Vec<Piece>,
    /// Rows of [`Liveness::ranges`].
    members: Vec<u32>,
    queue: BinaryHeap<(u32, Reverse<u32>)>,
    hints: Vec<Hints>,
    /// For each point, the registers that instructions name, and those together with the ones that pieces hold.
    fixed: Vec<u64>,
    taken: Vec<u64>,
    /// For each register and point, the piece that holds it, where one does.
    holders: Vec<Vec<u32>>,
    /// For each instruction, how many calls come before it.
    calls_before: Vec<u32>,
    /// For each instruction, whether it already takes a value from the frame.
    has_folded: Vec<bool>,
    keyed: Vec<(u32, u32)>,
}

struct Run<'a, I: Instruction> {
    graph: &'a Graph<I>,
    liveness: &'a mut Liveness,
    state: &'a mut Allocator,
    /// How often the frame is set up.
    framed: f32,
    reserved: RegSet,
}

impl Allocator {
    /// Fills in the place of each range.
    pub fn run<I: Instruction>(&mut self, graph: &Graph<I>, liveness: &mut Liveness, reserved: RegSet) {
        self.survey(graph);
        let framed = graph.cfg.order().iter().map(|&block| &graph.blocks[block]).find(|block| !block.is_early);
        let mut run =
            Run { graph, liveness, state: self, framed: framed.map_or(1.0, |block| block.frequency), reserved };
        for index in 0..graph.register_count {
            let (rows, start) = (run.liveness.rows(index), run.state.members.len());
            run.state.members.extend(rows.start as u32..rows.end as u32);
            let members = start..run.state.members.len();
            if !members.is_empty() && !run.split(members.clone(), |_, range| graph.blocks[range.block].is_early.into())
            {
                run.add_piece(members);
            }
        }
        // Pieces within one block come last, and in order, which packs them best.
        let is_local =
            |run: &Run<'_, I>, piece: usize| run.state.pieces[piece].length < 64 && run.is_in_one_block(piece);
        let (mut local, global): (Vec<_>, Vec<_>) =
            (0..run.state.pieces.len()).partition(|&piece| is_local(&run, piece));
        local.sort_by_key(|&piece| run.ranges(piece).next().map(|range| range.start));
        global.into_iter().for_each(|piece| run.enqueue(piece));
        run.drain();
        for piece in local {
            run.place(piece);
            run.drain();
        }
    }

    fn survey<I: Instruction>(&mut self, graph: &Graph<I>) {
        self.used = RegSet::EMPTY;
        self.holders.resize(Reg::PHYSICAL_COUNT, Vec::new());
        self.pieces.clear();
        self.members.clear();
        self.hints.clear();
        self.hints.resize(graph.register_count, Hints { latest: Reg::NONE, partners: [(Reg::NONE, 0.0); 2] });
        self.has_folded.clear();
        self.has_folded.resize(graph.items.len(), false);
        self.calls_before.clear();
        self.calls_before.push(0);
        self.calls_before.extend(graph.items.iter().scan(0, |count, item| {
            *count += u32::from(item.inst.kind() == Kind::Call);
            Some(*count)
        }));
        find_fixed(graph, &mut self.fixed);
        self.taken.clone_from(&self.fixed);
        for &block in graph.cfg.order() {
            let frequency = graph.blocks[block].frequency;
            for (to, from) in graph.items_of(block).iter().filter_map(|item| item.inst.as_copy()) {
                for (reg, other) in [(to, from), (from, to)].into_iter().filter(|(reg, _)| reg.is_virtual()) {
                    let partner = &mut self.hints[reg.index()].partners[usize::from(other.is_virtual())];
                    *partner = if partner.1 < frequency { (other, frequency) } else { *partner };
                }
            }
        }
    }
}

/// For each point, the physical registers that hold something because instructions name them.
fn find_fixed<I: Instruction>(graph: &Graph<I>, fixed: &mut Vec<u64>) {
    fixed.resize(2 * graph.items.len(), 0);
    let mut live = RegSet::EMPTY;
    for (position, item) in graph.items.iter().enumerate().rev() {
        let (mut reads, mut writes) = item.inst.implied();
        item.inst.each_register(|reg, role| {
            if !reg.is_virtual() && (I::REGISTERS.caller_saved | I::REGISTERS.callee_saved).contains(reg) {
                reads = if role.reads() { reads.with(reg) } else { reads };
                writes = if role.writes() { writes.with(reg) } else { writes };
            }
        });
        fixed[2 * position + 1] = (live | writes).0;
        live = if item.inst.kind() == Kind::Call { reads } else { (live - writes) | reads };
        fixed[2 * position] = live.0;
    }
}

impl<I: Instruction> Run<'_, I> {
    fn ranges(&self, piece: usize) -> impl DoubleEndedIterator<Item = &LiveRange> {
        self.ranges_among(self.state.pieces[piece].members.clone())
    }

    fn ranges_among(&self, members: Range<usize>) -> impl DoubleEndedIterator<Item = &LiveRange> {
        self.state.members[members].iter().map(|&row| &self.liveness.ranges[row as usize])
    }

    fn is_in_one_block(&self, piece: usize) -> bool {
        let [first, last] =
            [self.ranges(piece).next(), self.ranges(piece).next_back()].map(|range| range.map(|range| range.block));
        first == last
    }

    fn calls_within(&self, range: &LiveRange) -> u32 {
        let (first, end) = (range.start.div_ceil(2) as usize, range.end as usize / 2);
        self.state.calls_before[end].saturating_sub(self.state.calls_before[first])
    }

    fn is_vector(&self, range: &LiveRange) -> bool {
        let last = self.liveness.mentions[range.mention_rows()].last();
        last.is_some_and(|mention| self.graph.items[mention.item as usize].inst.stores_vector())
    }

    fn add_piece(&mut self, members: Range<usize>) -> usize {
        let (mut value, mut length, mut uses, mut calls) = (Reg::NONE, 0, 0.0, 0.0);
        for range in self.ranges_among(members.clone()) {
            let frequency = self.graph.blocks[range.block].frequency;
            let mentions = &self.liveness.mentions[range.mention_rows()];
            let accesses: u32 =
                mentions.iter().map(|mention| u32::from(mention.reads) + u32::from(mention.writes)).sum();
            uses += frequency * accesses as f32;
            calls += frequency * self.calls_within(range) as f32;
            (value, length) = (range.value, length + range.end - range.start);
        }
        // A word of the frame would lose half of a vector. One lives only while a run of bytes is moved or filled.
        let is_vector = value.is_float() && self.ranges_among(members.clone()).any(|range| self.is_vector(range));
        let density = if is_vector { f32::INFINITY } else { uses / (length as f32 + LENGTH_BIAS) };
        self.state.pieces.push(Piece { value, members, length, uses, calls, density, evictions: 0 });
        self.state.pieces.len() - 1
    }

    /// Pieces that are never named wait until the end.
    fn enqueue(&mut self, piece: usize) {
        let Piece { length, uses, .. } = self.state.pieces[piece];
        self.state.queue.push((if uses > 0.0 { length } else { 0 }, Reverse(piece as u32)));
    }

    fn drain(&mut self) {
        while let Some((_, Reverse(piece))) = self.state.queue.pop() {
            self.place(piece as usize);
        }
    }

    /// The registers that `masks` has at any point of the piece.
    fn during(&self, piece: usize, masks: &[u64]) -> RegSet {
        RegSet(self.ranges(piece).fold(0, |all, range| masks[range.points()].iter().fold(all, |all, mask| all | mask)))
    }

    /// The registers that are worth having for a piece, the better ones first.
    fn choices(&self, piece: usize) -> [RegSet; 2] {
        let Piece { value, uses, calls, .. } = self.state.pieces[piece];
        let Registers { caller_saved, callee_saved, .. } = I::REGISTERS;
        let callee_saved = callee_saved - self.reserved;
        let class = if value.is_float() { RegSet::FLOATS } else { (caller_saved | callee_saved) - RegSet::FLOATS };
        let is_early = self.ranges(piece).next().is_some_and(|range| self.graph.blocks[range.block].is_early);
        // One more saved register costs a push and a pop for each call of the function.
        let is_worth_saving = uses >= 2.0 * self.framed;
        let saved = if is_worth_saving { callee_saved } else { callee_saved & self.state.used };
        let saved = if is_early { RegSet::EMPTY } else { saved & class };
        if calls == 0.0 || (calls < 0.5 * self.framed && 4.0 * calls < uses) {
            let cheap = if calls == 0.0 { caller_saved } else { caller_saved | (saved & self.state.used) };
            [cheap & class, saved]
        } else {
            [saved, if 2.5 * calls < uses { caller_saved & class } else { RegSet::EMPTY }]
        }
    }

    fn place(&mut self, piece: usize) {
        let Piece { value, uses, calls, length, evictions, .. } = self.state.pieces[piece];
        let (taken, [better, worse]) = (self.during(piece, &self.state.taken), self.choices(piece));
        let Hints { latest, partners: [physical, other] } = self.state.hints[value.index()];
        let Registers { callee_saved, unnamed, .. } = I::REGISTERS;
        if uses == 0.0 {
            // Staying in its neighbours' register saves moves. Any other would only add some.
            if latest != Reg::NONE
                && !taken.contains(latest)
                && (calls == 0.0 || callee_saved.contains(latest))
                && self.moves_saved(piece, latest) > 0.0
            {
                self.assign(piece, latest);
            }
            return;
        }
        let other = (if other.0 == Reg::NONE { Reg::NONE } else { self.state.hints[other.0.index()].latest }, other.1);
        let [first, second] = if other.1 > physical.1 { [other.0, physical.0] } else { [physical.0, other.0] };
        let hinted = (if calls == 0.0 { better | (worse & self.state.used) } else { better }) - taken;
        let preferred = if calls > 0.0 { callee_saved & self.state.used } else { RegSet::EMPTY };
        let unnamed = if length > 32 { unnamed } else { RegSet::EMPTY };
        let free =
            [latest, first, second].into_iter().find(|&reg| reg != Reg::NONE && hinted.contains(reg)).or_else(|| {
                let sets = [better & preferred, better & unnamed, better, worse & self.state.used, worse];
                sets.into_iter().find_map(|set| (set - taken).iter().next())
            });
        let may_evict = evictions < MOST_EVICTIONS;
        match free.or_else(|| may_evict.then(|| self.evict_for(piece, better | worse)).flatten()) {
            Some(reg) => self.assign(piece, reg),
            None => self.break_up(piece),
        }
    }

    /// How many fewer moves run on the edges around a piece if it is in `reg` than if it is in the frame.
    fn moves_saved(&self, piece: usize, reg: Reg) -> f32 {
        let (graph, Piece { value, members, .. }) = (self.graph, &self.state.pieces[piece]);
        let (members, rows, mut saved) = (&self.state.members[members.clone()], self.liveness.rows(value.index()), 0.0);
        for range in self.ranges(piece) {
            let before = graph.cfg.predecessors(range.block).iter().map(|&block| 2 * graph.blocks[block].items.end - 1);
            let after = graph.cfg.successors(range.block).iter().map(|&block| 2 * graph.blocks[block].items.start);
            let neighbours = before.chain(after).filter_map(|point| self.liveness.row_at(rows.clone(), point));
            for other in neighbours
                .filter(|&row| members.binary_search(&(row as u32)).is_err())
                .map(|row| &self.liveness.ranges[row])
            {
                let frequency = graph.blocks[range.block].frequency.min(graph.blocks[other.block].frequency);
                saved += frequency * (f32::from(other.place != Reg::NONE) - f32::from(other.place != reg));
            }
        }
        saved
    }

    fn assign(&mut self, piece: usize, reg: Reg) {
        let state = &mut *self.state;
        let holders = &mut state.holders[reg.0 as usize];
        holders.resize(holders.len().max(state.taken.len()), 0);
        for &row in &state.members[state.pieces[piece].members.clone()] {
            let range = &mut self.liveness.ranges[row as usize];
            range.place = reg;
            state.taken[range.points()].iter_mut().for_each(|mask| *mask |= 1 << reg.0);
            holders[range.points()].fill(piece as u32);
        }
        state.hints[state.pieces[piece].value.index()].latest = reg;
        state.used = I::saved_with(state.used.with(reg));
    }

    /// The pieces that hold `reg` during `piece`, with some repeats.
    fn rivals(&self, piece: usize, reg: Reg) -> impl Iterator<Item = usize> {
        let (points, mut previous) = (self.ranges(piece).flat_map(LiveRange::points), None);
        let held = points.filter(move |&point| RegSet(self.state.taken[point]).contains(reg));
        held.map(move |point| self.state.holders[reg.0 as usize][point] as usize)
            .filter(move |&rival| previous.replace(rival) != Some(rival))
    }

    /// The innermost loop that holds all of a piece.
    fn loop_around(&self, piece: usize) -> Option<LoopId> {
        let (first, last) = (self.ranges(piece).next()?.block, self.ranges(piece).next_back()?.block);
        self.loops_around(first).find(|&id| self.graph.cfg.loop_contains(id, last))
    }

    /// Whether a piece is only carried through a loop, so that it can wait in the frame at little cost.
    fn passes_through(&self, piece: usize, through: LoopId) -> bool {
        let Piece { members, density, .. } = &self.state.pieces[piece];
        let is_used =
            |range: &LiveRange| !range.mentions.is_empty() && self.graph.cfg.loop_contains(through, range.block);
        density.is_finite() && members.len() <= LONGEST_SEARCHED && !self.ranges(piece).any(is_used)
    }

    /// Frees the register whose densest holder is the least dense, if that is less dense than the piece.
    fn evict_for(&mut self, piece: usize, choices: RegSet) -> Option<Reg> {
        let Piece { uses, density, .. } = self.state.pieces[piece];
        let turns = |id: &LoopId| self.graph.blocks[self.graph.cfg.loops()[*id].header].frequency;
        let hot_loop = self.loop_around(piece).filter(|id| uses >= turns(id) / 2.0);
        let is_idle = |run: &Self, rival| hot_loop.is_some_and(|id| run.passes_through(rival, id));
        let (mut best, mut bound) = (None, density);
        for reg in (choices - self.during(piece, &self.state.fixed)).iter() {
            let mut densities = self.rivals(piece, reg).map(|rival| {
                let own = self.state.pieces[rival].density;
                // An idle rival counts as less dense than the piece, and keeps its order among others.
                if is_idle(self, rival) && density.is_finite() { own * density / (own + density) / 2.0 } else { own }
            });
            if let Some(densest) =
                densities.try_fold(0.0, |densest, density| (density < bound).then(|| density.max(densest)))
            {
                (best, bound) = (Some(reg), densest);
            }
        }
        let reg = best?;
        let mut rivals: Vec<_> = self.rivals(piece, reg).collect();
        rivals.sort_unstable();
        rivals.dedup();
        for rival in rivals {
            let state = &mut *self.state;
            for &row in &state.members[state.pieces[rival].members.clone()] {
                let range = &mut self.liveness.ranges[row as usize];
                range.place = Reg::NONE;
                state.taken[range.points()].iter_mut().for_each(|mask| *mask &= !(1 << reg.0));
            }
            let rival_piece = &mut state.pieces[rival];
            // A denser rival would only take the register back.
            rival_piece.evictions =
                if rival_piece.density < density { rival_piece.evictions.saturating_add(1) } else { MOST_EVICTIONS };
            self.enqueue(rival);
        }
        Some(reg)
    }

    /// Makes a piece of each group of `members` with one key, unless all have the same.
    fn split(&mut self, members: Range<usize>, key: impl Fn(&Self, &LiveRange) -> u32) -> bool {
        let mut keys = self.ranges_among(members.clone()).map(|range| key(self, range));
        if keys.next().is_none_or(|first| keys.all(|key| key == first)) {
            return false;
        }
        drop(keys);
        let mut keyed = std::mem::take(&mut self.state.keyed);
        keyed.clear();
        keyed.extend(
            self.state.members[members.clone()]
                .iter()
                .map(|&row| (key(self, &self.liveness.ranges[row as usize]), row)),
        );
        keyed.sort_unstable();
        self.state.members[members.clone()].iter_mut().zip(&keyed).for_each(|(member, &(_, row))| *member = row);
        let mut start = members.start;
        for group in keyed.chunk_by(|first, second| first.0 == second.0) {
            self.add_piece(start..start + group.len());
            start += group.len();
        }
        self.state.keyed = keyed;
        true
    }

    /// The loop around `block` whose parent is `outer`.
    fn loop_within(&self, outer: Option<LoopId>, block: BlockId) -> Option<LoopId> {
        self.loops_around(block).take_while(|&id| Some(id) != outer).last()
    }

    fn loops_around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        let cfg = &self.graph.cfg;
        std::iter::successors(cfg.innermost_loop(block), |&id| cfg.loops()[id].parent.get())
    }

    fn break_up(&mut self, piece: usize) {
        let (members, first_new) = (self.state.pieces[piece].members.clone(), self.state.pieces.len());
        assert!(self.state.pieces[piece].density.is_finite(), "an instruction needs more registers than there are");
        let outer = self.loop_around(piece);
        let is_rough =
            |run: &Self, range: &LiveRange| run.graph.blocks[range.block].is_cold || run.block_calls(range.block);
        // In a very deep nest, peeling one loop at a time would take too long.
        let cfg = &self.graph.cfg;
        let is_deep = outer.is_some_and(|outer| cfg.loops()[outer].depth >= DEEPEST_PEELED_LOOP);
        let by_loop = |run: &Self, range: &LiveRange| {
            if is_deep { cfg.innermost_loop(range.block) } else { run.loop_within(outer, range.block) }
                .unwrap_or(LoopId::NONE)
                .0
        };
        let was_split = self.split(members.clone(), by_loop)
            || self.split(members.clone(), |run, range| is_rough(run, range).into())
            || self.split(
                members.clone(),
                |_, range| if range.mentions.is_empty() { BlockId::NONE } else { range.block }.0,
            )
            || self.split(members, |_, range| range.start);
        if !was_split {
            return self.spill(piece);
        }
        for piece in first_new..self.state.pieces.len() {
            // Loading a value for one use gains nothing over using it from the frame.
            if self.is_in_one_block(piece) && self.ranges(piece).map(|range| range.mentions.len()).sum::<usize>() == 1 {
                self.spill(piece);
            } else {
                self.enqueue(piece);
            }
        }
    }

    fn block_calls(&self, block: BlockId) -> bool {
        let items = &self.graph.blocks[block].items;
        self.state.calls_before[items.end] > self.state.calls_before[items.start]
    }

    fn spill(&mut self, piece: usize) {
        for member in self.state.pieces[piece].members.clone() {
            let range = self.liveness.ranges[self.state.members[member] as usize].clone();
            for row in range.mention_rows() {
                let mention = self.liveness.mentions[row];
                let (inst, has_folded) =
                    (self.graph.items[mention.item as usize].inst, &mut self.state.has_folded[mention.item as usize]);
                if !*has_folded && inst.with_frame_for(range.value, 0).is_some() {
                    *has_folded = true;
                    continue;
                }
                let (start, end) =
                    (2 * mention.item + u32::from(!mention.reads), 2 * mention.item + 1 + u32::from(mention.writes));
                let (moment, member) = (self.liveness.ranges.len() as u32, self.state.members.len());
                self.liveness.mentions[row].access = Access::Through(moment);
                self.liveness.ranges.push(LiveRange { start, end, mentions: 0..0, ..range.clone() });
                self.state.members.push(moment);
                let moment = self.add_piece(member..member + 1);
                (self.state.pieces[moment].uses, self.state.pieces[moment].density) = (f32::INFINITY, f32::INFINITY);
                self.enqueue(moment);
            }
        }
    }
}
