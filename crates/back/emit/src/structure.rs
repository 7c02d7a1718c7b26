//! The loops and forward jumps of a function, by the positions of its blocks, for targets with nested control flow.
//!
//! PIR's invariants do the work: a jump goes backward only to the head of a loop, and nothing from outside jumps into
//! the blocks between a head and the last jump back to it. So loops are nested ranges, and no block need move.

use std::ops::Range;

use cerune_base::Table;
use cerune_pir::{BlockId, Function, Inst};

pub struct Block {
    /// Its instructions, without the label and the terminator, which lies at the end of this range.
    pub body: Range<usize>,
    pub terminator: Inst,
    /// If it heads a loop, the position after the loop's last block.
    pub loop_end: Option<usize>,
    /// How many jumps come from earlier blocks, and the first such block.
    pub entries: u32,
    pub first_source: usize,
}

pub struct Structure {
    pub blocks: Vec<Block>,
    positions: Table<BlockId, usize>,
}

impl Structure {
    pub fn of(function: &Function) -> Self {
        let mut positions = Table::filled(function.block_count as usize, 0);
        let mut blocks = Vec::new();
        for (id, range) in function.blocks() {
            positions[id] = blocks.len();
            let (body, terminator) = (range.start + 1..range.end - 1, function.insts[range.end - 1]);
            blocks.push(Block { body, terminator, loop_end: None, entries: 0, first_source: blocks.len() });
        }
        for source in 0..blocks.len() {
            function.each_successor(blocks[source].terminator, |target| {
                let (is_backward, target) = (positions[target] <= source, &mut blocks[positions[target]]);
                if is_backward {
                    target.loop_end = Some(source + 1);
                } else {
                    target.entries += 1;
                    target.first_source = target.first_source.min(source);
                }
            });
        }
        // A loop may go round from within an inner one, and must still hold all of that.
        let mut later: Vec<Range<usize>> = Vec::new();
        for (head, block) in blocks.iter_mut().enumerate().rev() {
            let Some(end) = &mut block.loop_end else { continue };
            while let Some(inner) = later.pop_if(|inner| inner.start < *end) {
                *end = inner.end.max(*end);
            }
            later.push(head..*end);
        }
        Self { blocks, positions }
    }

    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block]
    }
}
