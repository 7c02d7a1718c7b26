//! The shape of a function's control flow: edges, dominators and loops.
//!
//! Invariant: only blocks that the entry reaches are described; the others have no edges, dominator or loop.
//!
//! In a reducible graph the edges that close loops change no dominator, so one pass in reverse postorder finds them
//! all. Cost: O(edges × log blocks), with no recursion. A `Cfg` keeps its storage from one graph to the next.

use std::ops::Range;

use cerune_base::{Id, Table, id};

use crate::{BlockId, Function, Inst};

id! {
    /// A natural loop. An inner loop has a lower id than the loops around it.
    pub LoopId
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: BlockId,
    /// `NONE` for an outermost loop.
    pub parent: LoopId,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
    /// Where its blocks lie in [`Cfg::order`].
    first: u32,
    size: u32,
}

#[derive(Clone, Default, Debug)]
pub struct Cfg {
    nodes: Table<BlockId, Node>,
    successors: Vec<BlockId>,
    predecessors: Vec<BlockId>,
    /// Reverse postorder.
    forward: Vec<BlockId>,
    order: Vec<BlockId>,
    dominator_order: Vec<BlockId>,
    loops: Table<LoopId, Loop>,
    is_reducible: bool,
    stack: Vec<(BlockId, u32)>,
    /// For each loop: first the outermost loop found so far around it, then its next free place in `order`.
    loop_scratch: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    successors: (u32, u32),
    predecessors: (u32, u32),
    /// The place in `forward` until loops are laid out, and then in `order`.
    position: u32,
    dominator: BlockId,
    /// An ancestor in the dominator tree, spaced so that any other is O(log depth) steps away.
    skip: BlockId,
    depth: u32,
    /// Its subtree is `dominator_order[preorder..preorder + subtree]`.
    preorder: u32,
    subtree: u32,
    next_child: u32,
    innermost: LoopId,
}

const UNREACHED: u32 = u32::MAX;

impl Node {
    const UNREACHED: Self = Self {
        successors: (0, 0),
        predecessors: (0, 0),
        position: UNREACHED,
        dominator: BlockId::NONE,
        skip: BlockId::NONE,
        depth: 0,
        preorder: UNREACHED,
        subtree: 0,
        next_child: 0,
        innermost: LoopId::NONE,
    };
}

impl Function {
    /// Each block, in the order of `insts`, with its place there: from its label through its terminator.
    pub fn blocks(&self) -> impl Iterator<Item = (BlockId, Range<usize>)> {
        let mut start = 0;
        self.insts.split_inclusive(Inst::is_terminator).map(move |insts| {
            let Inst::Label(block) = insts[0] else { unreachable!("a block starts with its label") };
            start += insts.len();
            (block, start - insts.len()..start)
        })
    }

    /// The place of each block in `insts`; empty for an id that is not in use.
    pub fn block_ranges(&self) -> Table<BlockId, Range<usize>> {
        let mut ranges = Table::filled(self.block_count as usize, 0..0);
        for (block, range) in self.blocks() {
            ranges[block] = range;
        }
        ranges
    }

    pub fn entry(&self) -> BlockId {
        let Inst::Label(entry) = self.insts[0] else { unreachable!("a function starts with a label") };
        entry
    }
}

impl Cfg {
    pub fn of(function: &Function) -> Self {
        let mut cfg = Self::default();
        cfg.compute(function);
        cfg
    }

    pub fn compute(&mut self, function: &Function) {
        let ranges = function.block_ranges();
        self.compute_graph(ranges.len(), function.entry(), |block, targets| {
            function.each_successor(function.insts[ranges[block].end - 1], |target| targets.push(target));
        });
    }

    /// Describes any graph. `push_successors` appends a block's targets, in the order that they should be laid out.
    pub fn compute_graph(
        &mut self,
        block_count: usize,
        entry: BlockId,
        push_successors: impl FnMut(BlockId, &mut Vec<BlockId>),
    ) {
        self.nodes.reset(block_count, Node::UNREACHED);
        self.find_successors(entry, push_successors);
        self.find_predecessors();
        self.find_dominators();
        self.find_loops();
        self.lay_out();
    }

    /// The blocks that can be reached. Only the edges that close loops go backward, and the blocks of a loop lie
    /// together after its header.
    #[inline]
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// The place of `block` in [`Self::order`].
    #[inline]
    pub fn position(&self, block: BlockId) -> usize {
        self.nodes[block].position as usize
    }

    /// False also for a block that is newer than this description.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes.get(block).is_some_and(|node| node.position != UNREACHED)
    }

    /// If not, dominators and loops mean nothing.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// Without repeats.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        let (start, end) = self.nodes[block].successors;
        &self.successors[start as usize..end as usize]
    }

    /// Without repeats; those that close a loop come last.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let (start, end) = self.nodes[block].predecessors;
        &self.predecessors[start as usize..end as usize]
    }

    /// `None` for the entry.
    #[inline]
    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].dominator.get()
    }

    /// Whether every path to `block` passes through `dominator`, which may be `block` itself.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let dominator = &self.nodes[dominator];
        self.nodes[block].preorder.wrapping_sub(dominator.preorder) < dominator.subtree
    }

    /// The dominator tree in preorder. Each block also comes after its predecessors, but for those that close a loop.
    #[inline]
    pub fn dominator_order(&self) -> &[BlockId] {
        &self.dominator_order
    }

    /// 0 for the entry.
    #[inline]
    pub fn dominator_depth(&self, block: BlockId) -> u32 {
        self.nodes[block].depth
    }

    /// The last block that dominates both.
    pub fn common_dominator(&self, mut first: BlockId, mut second: BlockId) -> BlockId {
        let nodes = &self.nodes;
        if nodes[first].depth < nodes[second].depth {
            (first, second) = (second, first);
        }
        while nodes[first].depth > nodes[second].depth {
            let Node { skip, dominator, .. } = nodes[first];
            first = if nodes[skip].depth >= nodes[second].depth { skip } else { dominator };
        }
        while first != second {
            let (left, right) = (&nodes[first], &nodes[second]);
            (first, second) =
                if left.skip == right.skip { (left.dominator, right.dominator) } else { (left.skip, right.skip) };
        }
        first
    }

    #[inline]
    pub fn loops(&self) -> &Table<LoopId, Loop> {
        &self.loops
    }

    #[inline]
    pub fn innermost_loop(&self, block: BlockId) -> Option<LoopId> {
        self.nodes[block].innermost.get()
    }

    /// The loop whose header is `block`.
    #[inline]
    pub fn loop_headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost_loop(block).filter(|&id| self.loops[id].header == block)
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn loop_depth(&self, block: BlockId) -> u32 {
        self.innermost_loop(block).map_or(0, |id| self.loops[id].depth)
    }

    /// The header first, and those of inner loops included.
    #[inline]
    pub fn loop_blocks(&self, id: LoopId) -> &[BlockId] {
        &self.order[self.loops[id].first as usize..][..self.loops[id].size as usize]
    }

    /// False also for a block that is newer than this description.
    #[inline]
    pub fn loop_contains(&self, id: LoopId, block: BlockId) -> bool {
        let Loop { first, size, .. } = self.loops[id];
        self.nodes.get(block).is_some_and(|node| node.position.wrapping_sub(first) < size)
    }

    /// A depth-first search that takes the last successor first, so that the first comes first in `forward`.
    fn find_successors(&mut self, entry: BlockId, mut push_successors: impl FnMut(BlockId, &mut Vec<BlockId>)) {
        self.successors.clear();
        self.forward.clear();
        let mut discovered = Some(entry);
        loop {
            if let Some(block) = discovered.take() {
                let start = self.successors.len();
                push_successors(block, &mut self.successors);
                let mut end = start;
                for index in start..self.successors.len() {
                    let target = self.successors[index];
                    // Until dominators are sought, `skip` is the last block seen to go here.
                    if std::mem::replace(&mut self.nodes[target].skip, block) != block {
                        self.nodes[target].predecessors.1 += 1;
                        self.successors[end] = target;
                        end += 1;
                    }
                }
                self.successors.truncate(end);
                self.nodes[block].successors = (start as u32, end as u32);
                self.nodes[block].position = 0;
                self.stack.push((block, end as u32));
            }
            let Some((block, next)) = self.stack.last_mut() else { break };
            if *next == self.nodes[*block].successors.0 {
                self.forward.push(*block);
                self.stack.pop();
            } else {
                *next -= 1;
                discovered = Some(self.successors[*next as usize]).filter(|&to| self.nodes[to].position == UNREACHED);
            }
        }
        self.forward.reverse();
    }

    fn find_predecessors(&mut self) {
        let mut start = 0;
        for (&block, position) in self.forward.iter().zip(0..) {
            let node = &mut self.nodes[block];
            let count = node.predecessors.1;
            (node.position, node.predecessors) = (position, (start, start));
            start += count;
        }
        self.predecessors.resize(start as usize, BlockId::NONE);
        for &block in &self.forward {
            let (start, end) = self.nodes[block].successors;
            for &target in &self.successors[start as usize..end as usize] {
                let end = &mut self.nodes[target].predecessors.1;
                self.predecessors[*end as usize] = block;
                *end += 1;
            }
        }
    }

    fn find_dominators(&mut self) {
        let entry = self.forward[0];
        self.nodes[entry].skip = entry;
        for position in 1..self.forward.len() {
            let block = self.forward[position];
            let earlier = self.predecessors(block).iter().copied().take_while(|&from| self.position(from) < position);
            let dominator = earlier.reduce(|first, second| self.common_dominator(first, second));
            let dominator = dominator.expect("the search came from an earlier block");
            let Node { depth, skip, .. } = self.nodes[dominator];
            let Node { depth: skip_depth, skip: farther, .. } = self.nodes[skip];
            let is_even = depth - skip_depth == skip_depth - self.nodes[farther].depth;
            let node = &mut self.nodes[block];
            (node.dominator, node.depth, node.skip) = (dominator, depth + 1, if is_even { farther } else { dominator });
        }
        for &block in self.forward.iter().rev() {
            self.nodes[block].subtree += 1;
            let Node { dominator, subtree, .. } = self.nodes[block];
            if let Some(dominator) = dominator.get() {
                self.nodes[dominator].subtree += subtree;
            }
        }
        self.dominator_order.resize(self.forward.len(), entry);
        for &block in &self.forward {
            let Node { dominator, subtree, .. } = self.nodes[block];
            let preorder = dominator.get().map_or(0, |dominator| {
                self.nodes[dominator].next_child += subtree;
                self.nodes[dominator].next_child - subtree
            });
            (self.nodes[block].preorder, self.nodes[block].next_child) = (preorder, preorder + 1);
            self.dominator_order[preorder as usize] = block;
        }
    }

    /// Inner loops first, each by a backward search from its closing edges that steps over the loops already found.
    fn find_loops(&mut self) {
        self.loops.clear();
        self.loop_scratch.clear();
        self.is_reducible = true;
        let mut pending = Vec::new();
        for position in (0..self.forward.len()).rev() {
            let header = self.forward[position];
            pending.extend(self.predecessors(header).iter().rev().take_while(|&&from| self.position(from) >= position));
            if pending.is_empty() {
                continue;
            }
            if pending.iter().any(|&latch| !self.dominates(header, latch)) {
                self.is_reducible = false;
                pending.clear();
                continue;
            }
            let id =
                self.loops.push(Loop { header, parent: LoopId::NONE, depth: 1, is_innermost: true, first: 0, size: 1 });
            self.loop_scratch.push(id.0);
            self.nodes[header].innermost = id;
            while let Some(block) = pending.pop() {
                let (entered_at, size) = match self.innermost_loop(block).map(|inner| self.outermost_so_far(inner)) {
                    Some(found) if found == id => continue,
                    Some(inner) => {
                        self.loop_scratch[inner.index()] = id.0;
                        self.loops[inner].parent = id;
                        self.loops[id].is_innermost = false;
                        (self.loops[inner].header, self.loops[inner].size)
                    }
                    None => {
                        self.nodes[block].innermost = id;
                        (block, 1)
                    }
                };
                self.loops[id].size += size;
                pending.extend(self.predecessors(entered_at).iter().filter(|&&from| self.dominates(header, from)));
            }
        }
    }

    fn outermost_so_far(&mut self, inner: LoopId) -> LoopId {
        let outer = &mut self.loop_scratch;
        let mut at = inner.index();
        while outer[at] as usize != at {
            outer[at] = outer[outer[at] as usize];
            at = outer[at] as usize;
        }
        LoopId::new(at)
    }

    /// Reverse postorder, but each loop takes room for all its blocks where its header comes.
    fn lay_out(&mut self) {
        self.order.resize(self.forward.len(), BlockId::NONE);
        let mut next_outside = 0;
        let mut take = |cursors: &mut [u32], within: LoopId, size: u32| {
            let next = within.get().map_or(&mut next_outside, |id| &mut cursors[id.index()]);
            *next += size;
            *next - size
        };
        for index in 0..self.forward.len() {
            let block = self.forward[index];
            if let Some(id) = self.loop_headed_by(block) {
                let Loop { parent, size, .. } = self.loops[id];
                self.loops[id].first = take(&mut self.loop_scratch, parent, size);
                self.loops[id].depth = parent.get().map_or(1, |parent| self.loops[parent].depth + 1);
                self.loop_scratch[id.index()] = self.loops[id].first;
            }
            let position = take(&mut self.loop_scratch, self.nodes[block].innermost, 1);
            self.nodes[block].position = position;
            self.order[position as usize] = block;
        }
    }
}
