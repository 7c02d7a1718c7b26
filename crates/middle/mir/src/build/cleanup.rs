//! Shares the drops of the many ways to one place: out of the function, out of a loop or round it, or to where
//! branches meet.
//!
//! The ways are the leaves of a balanced tree, in source order, and control flows to its root. Each block of the tree
//! drops what all the ways through it hold, less what its parent drops. So what is owned is the same on all paths into
//! a block, and a value that lives across a run of ways is dropped in about log n blocks, not n.

use cerune_base::NodeId;
use cerune_hir::{CellSet, Moment};

use super::Emitter;
use crate::{BlockId, Inst, Local, Origin};

/// Fewer drops than this stay where they are, which keeps the lives of variables short and costs no jump.
const FEWEST_SHARED: usize = 3;

/// The ways to one place so far. Cells from [`cerune_hir::Moves::cell_count`] on stand for temporaries.
#[derive(Default)]
pub(super) struct Cleanup {
    /// Those that have no parent yet, by falling height.
    trees: Vec<Tree>,
    /// Children first.
    steps: Vec<Step>,
}

/// The root of a tree: a block, and all that is held on the way into it.
struct Tree {
    entry: BlockId,
    held: CellSet,
    height: u32,
}

struct Step {
    entry: BlockId,
    dropped: CellSet,
    next: BlockId,
}

impl Emitter<'_> {
    /// What dies at this moment, and the temporaries above `mark`, if they are enough to be worth sharing.
    /// Otherwise it drops them here.
    #[inline]
    pub(super) fn drop_few(&mut self, node: NodeId, moment: Moment, mark: usize) -> Option<CellSet> {
        let (dying, temporaries) = (self.moves.dying(node, moment), &self.stacks.held[mark..]);
        if !self.is_open || dying.map_or(0, CellSet::len) + temporaries.len() < FEWEST_SHARED {
            self.abandon_temporaries(mark, node);
            self.release(node, moment);
            return None;
        }
        let mut held = dying.cloned().unwrap_or_default();
        for temporary in temporaries {
            let cell = self.moves.cell_count() + temporary.local().expect("temporaries are locals").0;
            held.insert(cell..cell + 1);
        }
        Some(held)
    }

    /// Ends the block by a way to `target` on which what dies at this moment, and the temporaries above `mark`, are
    /// dropped.
    pub(super) fn go_to(&mut self, target: BlockId, cleanup: &mut Cleanup, node: NodeId, moment: Moment, mark: usize) {
        match self.drop_few(node, moment, mark) {
            Some(held) => self.enter_cleanup(cleanup, held, node),
            None => self.jump(target, node),
        }
    }

    pub(super) fn enter_cleanup(&mut self, cleanup: &mut Cleanup, held: CellSet, origin: NodeId) {
        if let Some(last) = cleanup.trees.last().filter(|last| last.held == held) {
            return self.jump(last.entry, origin);
        }
        let mut tree = Tree { entry: self.new_block(), held, height: 0 };
        self.jump(tree.entry, origin);
        while let Some(earlier) = cleanup.trees.pop_if(|earlier| earlier.height == tree.height) {
            tree = self.merge(cleanup, earlier, tree);
        }
        cleanup.trees.push(tree);
    }

    fn merge(&mut self, cleanup: &mut Cleanup, first: Tree, second: Tree) -> Tree {
        let (held, height) = (first.held.within(&second.held), first.height.max(second.height) + 1);
        let with_no_more = [&first, &second].into_iter().find(|child| child.held == held);
        let entry = with_no_more.map_or_else(|| self.new_block(), |child| child.entry);
        for child in [first, second].into_iter().filter(|child| child.entry != entry) {
            cleanup.steps.push(Step { entry: child.entry, dropped: child.held.without(&held), next: entry });
        }
        Tree { entry, held, height }
    }

    /// Emits the blocks of `cleanup`, if it has any, between the present block and `target`.
    #[inline]
    pub(super) fn finish_cleanup(&mut self, cleanup: Cleanup, target: BlockId, origin: NodeId) {
        if !cleanup.trees.is_empty() {
            self.jump(target, origin);
            self.emit_cleanup(cleanup, origin.into());
            self.jump(target, origin);
        }
    }

    /// Emits the blocks of `cleanup` after a terminator, and leaves the last one open.
    pub(super) fn emit_cleanup(&mut self, mut cleanup: Cleanup, origin: Origin) {
        let Some(mut root) = cleanup.trees.pop() else { return };
        while let Some(earlier) = cleanup.trees.pop() {
            root = self.merge(&mut cleanup, earlier, root);
        }
        for step in &cleanup.steps {
            self.start(step.entry, origin);
            self.drop_held(&step.dropped, origin);
            self.terminate(Inst::Jump(step.next), origin);
        }
        self.start(root.entry, origin);
        self.drop_held(&root.held, origin);
    }

    fn drop_held(&mut self, held: &CellSet, origin: Origin) {
        let first_temporary = self.moves.cell_count();
        let of_locals = held.within(&CellSet::of(0..first_temporary));
        for cell in held.without(&of_locals).iter() {
            self.emit(Inst::Drop { place: Local(cell - first_temporary).into() }, origin);
        }
        self.drop_cells(&of_locals, origin);
    }
}
