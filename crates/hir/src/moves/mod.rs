//! Where each value is moved, copied or released: the cost model, decided once for MIR and the HIR executor.
//!
//! Invariant: a tracked local, and each tracked field of it, holds a value exactly while some later use may read it.
//! Its last use moves it if it can; in every other case a [`Release`] says where it dies. So a dead holder never
//! causes a duplication, an assignment finds its local or field empty, and the end of a scope has nothing to do.

mod modes;

use cerune_base::{FuncId, NodeId};

pub use modes::{Modes, ParamModes};

use crate::{LocalId, Program};

/// Which values the consumer of the analysis counts.
#[derive(Clone, Copy)]
pub enum Policy<'a> {
    /// Counted values are tracked. Parameters are borrowed as these modes say, and bindings may be views.
    Borrowing(&'a Modes),
    /// Every parameter and binding holds its value. With `all_aggregates`, those that are not counted are tracked too.
    /// A released or moved place must be left harmless to release again, since a struct is released whole at the end.
    Owning { all_aggregates: bool },
}

/// How a `Local`, `Field` or `Index` node that is no scalar gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The place stays as it is until the parent is done, which may read it where it lies, or copy it to keep it.
    Read,
    /// It must be copied now, even if the parent only reads it.
    Copy,
    /// This is the last use of a local, or of a field of one: take it now.
    Move,
}

/// When, relative to a node, something dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// On the way into it: for the root, the body of a branch, loop or arm (once its bindings are made), a guard, the
    /// right side of `&&` and `||`, and the message of an `assert`.
    Before,
    /// Once it is done and has its value: for any node.
    After,
    /// On the way past it: for the body of an `if` or loop whose test fails, that of an arm whose guard fails, the
    /// right side of `&&` and `||`, and the message of an `assert` that holds. For a `Try`, as it returns.
    Skipped,
}

/// A local, or a field of a field of it, that has died.
#[derive(Clone, Copy, Debug)]
pub struct Release<'a> {
    pub local: LocalId,
    pub fields: &'a [u32],
}

/// The analysis of one body. It can be reused for the next.
#[derive(Default)]
pub struct Moves {}

impl Moves {
    pub fn analyze(&mut self, _program: &dyn Program, _func: FuncId, _policy: Policy) {}

    pub fn access(&self, _node: NodeId) -> Access {
        Access::Read
    }

    pub fn releases(&self, _node: NodeId, _moment: Moment) -> impl Iterator<Item = Release<'_>> {
        std::iter::empty()
    }

    /// Whether the arm with this body takes the subject, a place, apart: it moves what it binds, and releases the rest.
    pub fn takes_subject(&self, _arm_body: NodeId) -> bool {
        false
    }

    /// Whether this `..base`, a place, is read only after the listed fields are evaluated. Then only the other fields
    /// are there to copy, or to move if that is its [`Access`].
    pub fn is_late_base(&self, _base: NodeId) -> bool {
        false
    }
}
