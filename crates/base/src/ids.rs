//! The ids that cross stages.
//!
//! Invariant: `FileId`, `FuncId` and `ValueId` are handed out by racing threads and outlive rebuilds, so their
//! numbers never order anything and never reach any output. [`Numbering`] holds the numbers that do.

use crate::{Id, Location, Span, Table, id};

id! {
    /// A source file. Records show [`crate::SourceFile::number`] instead.
    pub FileId
}
id! {
    /// A function with all its generic arguments, or a helper made for a type.
    pub FuncId
}
id! {
    /// A constant string or aggregate in the intern pool.
    pub ValueId
}
id! {
    /// A statement or expression within one HIR body.
    pub NodeId
}

/// A statement or expression anywhere in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeRef {
    pub func: FuncId,
    pub node: NodeId,
}

/// Gives each HIR node its number in the whole compilation, and each function its place in the source.
/// Bodies and code know neither, which is why an edit above a function leaves them valid.
#[derive(Clone, Debug, Default)]
pub struct Numbering {
    entries: Table<FuncId, Option<Entry>>,
    order: Vec<FuncId>,
    nodes: u32,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    first_node: u32,
    file: FileId,
    start: u32,
}

impl Numbering {
    /// Numbers the nodes of `func` after all earlier ones. Its spans count from byte `start` of `file`.
    pub fn push(&mut self, func: FuncId, nodes: usize, file: FileId, start: u32) {
        if self.entries.len() <= func.index() {
            self.entries.rows.resize(func.index() + 1, None);
        }
        self.entries[func] = Some(Entry { first_node: self.nodes, file, start });
        self.order.push(func);
        self.nodes += nodes as u32;
    }

    pub fn contains(&self, func: FuncId) -> bool {
        self.entries.get(func).is_some_and(Option::is_some)
    }

    /// Every numbered function, by rising node number.
    pub fn functions(&self) -> &[FuncId] {
        &self.order
    }

    /// The `N` of `#N` and `node=N`.
    #[inline]
    pub fn number(&self, at: NodeRef) -> u32 {
        self.first_node(at.func) + at.node.0
    }

    #[inline]
    pub fn first_node(&self, func: FuncId) -> u32 {
        self.entry(func).first_node
    }

    /// The node that has this number.
    pub fn node(&self, number: u32) -> Option<NodeRef> {
        let after = self.order.partition_point(|&func| self.first_node(func) <= number);
        let func = *self.order.get(after.checked_sub(1)?).filter(|_| number < self.nodes)?;
        Some(NodeRef { func, node: NodeId(number - self.first_node(func)) })
    }

    /// Where a span of `func`'s body lies in its file.
    #[inline]
    pub fn locate(&self, func: FuncId, span: Span) -> Location {
        let entry = self.entry(func);
        Location { file: entry.file, span: span.shifted(entry.start) }
    }

    #[inline]
    fn entry(&self, func: FuncId) -> Entry {
        self.entries[func].expect("a function is numbered before it is shown or linked")
    }
}
