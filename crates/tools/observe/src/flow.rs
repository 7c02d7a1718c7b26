//! The blocks of a function and the jumps between them, as its IR has them.

use cerune_base::Map;
use serde::Serialize;

/// The blocks of one function, in the order in which it is printed.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Flow(Vec<Block>);

#[derive(Clone, Serialize)]
struct Block {
    /// Of its label, from the function's heading.
    row: usize,
    /// Positions of blocks: the true and the false side of a branch, or else each target once.
    exits: Vec<usize>,
    branches: bool,
}

/// A block's id, the ids that its terminator names, and whether that is a branch.
type Exits = (u32, Vec<u32>, bool);

impl Flow {
    pub fn of_mir(function: &cerune_mir::Function) -> Self {
        use cerune_mir::Inst;
        let exits = |insts: &[Inst]| {
            let &[Inst::Label(block), .., last] = insts else { unreachable!("a block has a label and a terminator") };
            let mut targets = Vec::new();
            function.each_successor(last, |target| targets.push(target.0));
            (block.0, targets, matches!(last, Inst::Branch { .. }))
        };
        Self::new(function.insts.split_inclusive(Inst::is_terminator).map(exits).collect())
    }

    pub fn of_portable(function: &cerune_pir::Function) -> Self {
        let exits = function.blocks().map(|(block, range)| {
            let (last, mut targets) = (function.insts[range.end - 1], Vec::new());
            function.each_successor(last, |target| targets.push(target.0));
            (block.0, targets, matches!(last, cerune_pir::Inst::Branch { .. }))
        });
        Self::new(exits.collect())
    }

    fn new(blocks: Vec<Exits>) -> Self {
        let positions: Map<u32, usize> = blocks.iter().map(|block| block.0).zip(0..).collect();
        let block = |(_, targets, branches): Exits| {
            let mut exits: Vec<_> = targets.iter().map(|target| positions[target]).collect();
            if !branches {
                exits.sort_unstable();
                exits.dedup();
            }
            Block { row: 0, exits, branches }
        };
        Self(blocks.into_iter().map(block).collect())
    }

    /// Finds each block among the function's `rows`. Below the heading, only a label starts with a letter.
    pub fn placed_in<'a>(mut self, rows: impl Iterator<Item = &'a str>) -> Self {
        let mut labels = rows.enumerate().skip(1).filter(|(_, text)| text.starts_with(char::is_alphabetic));
        for block in &mut self.0 {
            (block.row, _) = labels.next().expect("each block is printed with a label");
        }
        self
    }
}
