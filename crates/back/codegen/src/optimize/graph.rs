//! A function's instructions as blocks, with the jumps between them kept apart as exits.
//!
//! A block has the number of its label. Its first item is never a real instruction, so that no block is empty.
//! The flags are live from a block's end to its exit, and never into another block.

use std::ops::Range;

use cerune_base::Table;
use cerune_pir::{BlockId, Cfg, Origin, Synthetic};

use crate::isa::{Instruction, Kind};
use crate::{Draft, Label, Reg, RegSet};

#[derive(Clone, Copy)]
pub struct Item<I> {
    pub inst: I,
    pub origin: Origin,
    /// For a `Release` or an `Unshare`, once registers are settled: those that are live across it.
    pub live: RegSet,
}

impl<I: Instruction> Item<I> {
    #[inline]
    pub fn new(inst: I, origin: Origin) -> Self {
        Self { inst, origin, live: RegSet::EMPTY }
    }

    #[inline]
    pub fn delete(&mut self) {
        self.inst = I::nothing();
    }

    #[inline]
    pub fn is_real(&self) -> bool {
        self.inst.kind() != Kind::Label
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit<C> {
    /// The last instruction returns or stops.
    Leave,
    Jump(BlockId),
    Branch(C, BlockId, BlockId),
    /// The last instruction goes to one of these rows of [`Graph::targets`].
    Table(Range<usize>),
}

#[derive(Clone)]
pub struct Block<C> {
    pub items: Range<usize>,
    pub exit: Exit<C>,
    pub exit_origin: Origin,
    /// An estimate of how often it runs for each call.
    pub frequency: f32,
    /// Its branch seldom goes to the first target.
    pub branches_rarely: bool,
    /// It belongs out of line.
    pub is_cold: bool,
    /// It runs before the frame is set up, if it turns out to need none.
    pub is_early: bool,
}

impl<C> Block<C> {
    pub fn new(items: Range<usize>, exit: Exit<C>, exit_origin: Origin) -> Self {
        Self { items, exit, exit_origin, frequency: 0.0, branches_rarely: false, is_cold: false, is_early: false }
    }
}

impl<C> Default for Block<C> {
    fn default() -> Self {
        Self::new(0..0, Exit::Leave, Origin::synthetic(Synthetic::Merge))
    }
}

pub struct Graph<I: Instruction> {
    pub items: Vec<Item<I>>,
    pub blocks: Table<BlockId, Block<I::Condition>>,
    /// The entries of all jump tables, as in [`crate::Pool::targets`].
    pub targets: Vec<BlockId>,
    /// The blocks that were made for the moves of an edge: each with the edge's start and end.
    pub edge_blocks: Vec<[BlockId; 3]>,
    /// As [`cerune_pir::Function::cold`].
    pub rare: Vec<BlockId>,
    pub cfg: Cfg,
    pub register_count: usize,
    entry: u32,
    /// Storage for the next version of `items`.
    pub spare: Vec<Item<I>>,
}

impl<I: Instruction> Default for Graph<I> {
    fn default() -> Self {
        let (items, blocks, targets, edge_blocks, rare, cfg, spare) = Default::default();
        Self { items, blocks, targets, edge_blocks, rare, cfg, register_count: 0, entry: 0, spare }
    }
}

impl<I: Instruction> Graph<I> {
    pub fn start(&mut self, register_count: usize) {
        self.items.clear();
        self.items.push(Item::new(I::nothing(), Origin::synthetic(Synthetic::Frame)));
        self.blocks.clear();
        self.edge_blocks.clear();
        self.register_count = register_count;
    }

    pub fn entry(&self) -> BlockId {
        BlockId(self.entry)
    }

    #[inline]
    pub fn new_register(&mut self, is_float: bool) -> Reg {
        self.register_count += 1;
        Reg::numbered(self.register_count - 1, is_float)
    }

    pub fn set_block(&mut self, label: Label, block: Block<I::Condition>) -> BlockId {
        if self.blocks.len() <= label.0 as usize {
            self.blocks.rows.resize(label.0 as usize + 1, Block::default());
        }
        self.blocks[BlockId(label.0)] = block;
        BlockId(label.0)
    }

    pub fn items_of(&self, block: BlockId) -> &[Item<I>] {
        &self.items[self.blocks[block].items.clone()]
    }

    /// Cuts the selector's instructions into blocks. Those that take the parameters join the first.
    pub fn cut_blocks(&mut self, draft: &mut Draft<I>) {
        let label_of = |item: &Item<I>| item.inst.target();
        let (first, mut label) = (self.items.iter().enumerate())
            .find_map(|(position, item)| Some((position, label_of(item)?)))
            .expect("a function starts with a label");
        self.entry = label.0;
        self.targets.clear();
        self.targets.extend(draft.listing.pool.targets.iter().map(|label| BlockId(label.0)));

        let (mut start, mut position) = (0, first + 1);
        while let Some(&item) = self.items.get(position) {
            let (next, target) = (self.items.get(position + 1), label_of(&item).map(|label| BlockId(label.0)));
            let next_label =
                next.filter(|next| matches!(next.inst.kind(), Kind::Label | Kind::Jump)).and_then(label_of);
            let (end, exit) = match (item.inst.kind(), target) {
                (Kind::Label | Kind::Jump, Some(target)) => (position, Exit::Jump(target)),
                (Kind::Branch, Some(target)) => {
                    let other = next_label.unwrap_or_else(|| draft.new_label());
                    if next_label.is_none() {
                        // It becomes the label of a new block.
                        self.items[position].inst = I::label(other);
                    }
                    (position, Exit::Branch(item.inst.branch().0, target, BlockId(other.0)))
                }
                (Kind::Table, _) => {
                    (position + 1, Exit::Table(draft.listing.pool.tables[item.inst.table()].targets.clone()))
                }
                (Kind::Return | Kind::Fail | Kind::Trap, _) => (position + 1, Exit::Leave),
                _ => {
                    position += 1;
                    continue;
                }
            };
            let branches_rarely = item.inst.kind() == Kind::Branch && item.inst.branch().1;
            self.set_block(label, Block { branches_rarely, ..Block::new(start..end, exit, item.origin) });
            let Some(skipped) = self.items[position..].iter().position(|item| !item.is_real()) else { break };
            start = position + skipped;
            (label, position) = (label_of(&self.items[start]).expect("a block starts with a label"), start + 1);
        }
    }

    /// Finds the loops, and puts the items in the order of the blocks, without those that were deleted.
    pub fn arrange(&mut self) {
        let (blocks, targets) = (&self.blocks, &self.targets);
        self.cfg.compute_graph(blocks.len(), BlockId(self.entry), |block, out| {
            blocks[block].exit.each_target(targets, |target| out.push(target));
            // Among a branch's two, keep the order that the portable IR had.
            if let (Exit::Branch(..), [.., first, second]) = (&blocks[block].exit, &mut out[..])
                && blocks[*first].items.start > blocks[*second].items.start
            {
                std::mem::swap(first, second);
            }
        });
        self.compact();
    }

    pub fn compact(&mut self) {
        self.spare.clear();
        for &block in self.cfg.order() {
            let (items, start) = (&mut self.blocks[block].items, self.spare.len());
            self.spare.push(self.items[items.start]);
            self.spare.extend(self.items[items.clone()].iter().filter(|item| item.is_real()));
            *items = start..self.spare.len();
        }
        std::mem::swap(&mut self.items, &mut self.spare);
    }
}

impl<C> Exit<C> {
    /// With repeats.
    #[inline]
    pub fn each_target(&self, targets: &[BlockId], mut visit: impl FnMut(BlockId)) {
        match *self {
            Self::Leave => {}
            Self::Jump(target) => visit(target),
            Self::Branch(_, then, otherwise) => [then, otherwise].into_iter().for_each(visit),
            Self::Table(ref rows) => targets[rows.clone()].iter().copied().for_each(visit),
        }
    }

    pub fn retarget(&mut self, targets: &mut [BlockId], mut new: impl FnMut(BlockId) -> BlockId) {
        match self {
            Self::Leave => {}
            Self::Jump(target) => *target = new(*target),
            Self::Branch(_, then, otherwise) => (*then, *otherwise) = (new(*then), new(*otherwise)),
            Self::Table(rows) => targets[rows.clone()].iter_mut().for_each(|target| *target = new(*target)),
        }
    }
}
