//! Shares the drops on the way into the arms of a `match`, where those cannot wait for the arms' ends.
//!
//! It is the tree of `cleanup` the other way up. Each such arm notes its number, and control flows from the root down
//! to it by that number. Each block drops what all the arms below it have no use for.

use cerune_base::NodeId;
use cerune_hir::{Arm, CellSet, CompareOp, Moment, TypeId};

use super::Emitter;
use crate::{BlockId, Inst, Local};

/// The tree costs a branch for each level at run time, so it takes only the arms with this many drops, and only if
/// there are this many of them.
const FEWEST_DROPS: usize = 16;
const FEWEST_ARMS: usize = 8;

/// Where an arm starts, and which of the cells that die before it have been dropped by then.
pub(super) struct Entrance {
    pub block: BlockId,
    pub dropped: CellSet,
}

/// The position of an arm, and what dies before it.
type Leaf<'a> = (usize, &'a CellSet);

impl Emitter<'_> {
    /// Leads from the blocks that a switch has chosen, numbered from `first`, to those in which the arms start.
    /// It is empty if they are the same.
    pub(super) fn dispatch(&mut self, node: NodeId, arms: &[Arm], first: u32) -> Vec<Entrance> {
        if arms.len() < FEWEST_ARMS {
            return Vec::new();
        }
        // What dies before any other arm may include the subject, which its bindings or its guard still read.
        let bare = arms.iter().enumerate().filter(|(_, arm)| arm.bindings.is_empty() && arm.guard == NodeId::NONE);
        let dying = bare.filter_map(|(position, arm)| Some((position, self.moves.dying(arm.body, Moment::Before)?)));
        let leaves: Vec<Leaf> = dying.filter(|(_, cells)| cells.len() >= FEWEST_DROPS).collect();
        if leaves.len() < FEWEST_ARMS {
            return Vec::new();
        }
        let entrance = |block| Entrance { block: BlockId(block), dropped: CellSet::default() };
        let mut entrances: Vec<Entrance> = (first..).take(arms.len()).map(entrance).collect();
        let (chosen, root) = (self.temporary(TypeId::I64), self.new_block());
        for &(position, _) in &leaves {
            self.start(entrances[position].block, node);
            let src = self.constant(TypeId::I64, position as u64);
            self.emit(Inst::Copy { dst: chosen.into(), src }, node);
            self.jump(root, node);
        }
        self.descend(node, chosen, Entrance { block: root, dropped: CellSet::default() }, &leaves, &mut entrances);
        entrances
    }

    fn descend(&mut self, node: NodeId, chosen: Local, from: Entrance, leaves: &[Leaf], entrances: &mut [Entrance]) {
        if let [(position, _)] = *leaves {
            entrances[position] = from;
            return;
        }
        self.start(from.block, node);
        let common = leaves.iter().fold(leaves[0].1.clone(), |common, (_, cells)| common.within(cells));
        self.drop_cells(&common.without(&from.dropped), node.into());
        let (lower, upper) = leaves.split_at(leaves.len() / 2);
        let (then, otherwise, rhs) =
            (self.new_block(), self.new_block(), self.constant(TypeId::I64, upper[0].0 as u64));
        self.terminate(
            Inst::Branch { op: CompareOp::Lt, ty: TypeId::I64, lhs: chosen.into(), rhs, then, otherwise },
            node,
        );
        for (block, half) in [(then, lower), (otherwise, upper)] {
            self.descend(node, chosen, Entrance { block, dropped: common.clone() }, half, entrances);
        }
    }
}
