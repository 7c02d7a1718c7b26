//! State that holds within a subtree of the dominator tree.

use cerune_base::{Id, Table};

/// The marks to go back to as a walk in [`cerune_pir::Cfg::dominator_order`] leaves subtrees.
pub(crate) struct Scopes<Mark>(Vec<Mark>);

impl<Mark: Copy> Scopes<Mark> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Enters a block at `depth` with the state at `now`. Gives the mark at which its dominator left the state.
    pub fn enter(&mut self, depth: u32, now: Mark) -> Mark {
        self.0.push(now);
        self.0.truncate(depth as usize + 1);
        self.0[depth as usize]
    }
}

/// A table whose changes can be undone.
pub(crate) struct ScopedTable<I, T> {
    rows: Table<I, T>,
    undo: Vec<(I, T)>,
    scopes: Scopes<usize>,
}

impl<I: Id, T: Copy> ScopedTable<I, T> {
    pub fn new(rows: Table<I, T>) -> Self {
        Self { rows, undo: Vec::new(), scopes: Scopes::new() }
    }

    pub fn extend(&mut self, rows: impl Iterator<Item = T>) {
        self.rows.rows.extend(rows);
    }

    /// Undoes what was set in blocks that do not dominate this one.
    pub fn enter(&mut self, depth: u32) {
        let mark = self.scopes.enter(depth, self.undo.len());
        for (id, old) in self.undo.drain(mark..).rev() {
            self.rows[id] = old;
        }
    }

    /// Sets a row for good, which suits one that only this block's subtree looks at.
    #[inline]
    pub fn initialize(&mut self, id: I, value: T) {
        self.rows[id] = value;
    }

    #[inline]
    pub fn set(&mut self, id: I, value: T) {
        self.undo.push((id, std::mem::replace(&mut self.rows[id], value)));
    }
}

impl<I: Id, T> std::ops::Index<I> for ScopedTable<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.rows[id]
    }
}
