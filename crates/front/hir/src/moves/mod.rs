//! Where each value is moved, copied or released: the cost model, decided once for MIR and the HIR executor.
//!
//! Invariant: a counted local, and each counted field of it, holds a value exactly while some later use may read it.
//! Its last use moves it if it can; in every other case a [`Release`] says where it dies. So a dead holder never
//! causes a duplication, an assignment finds its local or field empty, and the end of a scope has nothing to do.
//! Only a path that is bound to stop releases less.
//!
//! Cost: one look at each node of a body that has nothing to track. Otherwise one walk for each enclosing loop, and
//! a copy of the live set at each fork.

mod cells;
mod demand;
mod liveness;
mod modes;
mod stability;

use cerune_base::{FuncId, Id, NodeId, Table};

pub use modes::{Modes, ParamModes};

use crate::{Body, LocalId, Node, Program};

/// How a `Local`, `Field` or `Index` node that is no scalar gets its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// The place stays as it is until the parent is done, which may read it where it lies, or copy it to keep it.
    #[default]
    Read,
    /// It must be copied now, even if the parent only reads it.
    Copy,
    /// This is the last use of a local, or of a field of one: take it now.
    Move,
}

/// When, relative to a node, something dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// On the way into it: for the root, the body of a branch, loop or arm (once its bindings are made and its guard
    /// has passed), and the right side of `&&` and `||`.
    Before,
    /// Once it is done and has its value: for any node.
    After,
    /// On the way past it: for the body of an `if` or loop whose test fails, that of an arm whose guard fails, and
    /// the right side of `&&` and `||`.
    Skipped,
    /// For a `Try`, as it returns. It may itself be a body or a right side that is skipped.
    Returning,
}

/// A local, or a field of a field of it, that has died.
#[derive(Clone, Copy, Debug)]
pub struct Release<'a> {
    pub local: LocalId,
    pub fields: &'a [u32],
}

/// The analysis of one body. It can be reused for the next.
#[derive(Default)]
pub struct Moves {
    /// Empty until a node has something to note.
    notes: Table<NodeId, Note>,
    node_count: usize,
    roles: Table<LocalId, Role>,
    /// By node and moment.
    releases: Vec<ReleaseRow>,
    release_fields: Vec<u32>,
    /// For each node, a bit for each local, modulo 64, that it passes with `&`. Empty if the body passes none.
    exposures: Table<NodeId, u64>,
}

#[derive(Clone, Copy, Default)]
struct Note {
    access: Access,
    /// A bit for each [`Moment`] with releases, and the three below.
    flags: u8,
}

const TAKES_SUBJECT: u8 = 1 << 4;
const LATE_BASE: u8 = 1 << 5;
const FINDS_EMPTY: u8 = 1 << 6;

#[derive(Clone, Copy, Default)]
struct Role {
    is_view: bool,
    is_exposed: bool,
}

struct ReleaseRow {
    at: (NodeId, Moment),
    local: LocalId,
    fields: std::ops::Range<usize>,
}

impl Moves {
    pub fn analyze(&mut self, program: &dyn Program, func: FuncId, body: &Body, modes: &Modes) {
        let pool = program.pool();
        self.notes.clear();
        self.node_count = body.nodes.len();
        self.roles.reset(body.locals.len(), Role::default());
        self.releases.clear();
        self.release_fields.clear();
        self.exposures.clear();

        let params = &program.signature(func).params;
        if params.iter().any(|param| !param.ty.is_scalar()) {
            let owned = modes.of(program, func);
            for (index, param) in params.iter().enumerate().filter(|(_, param)| !param.is_inout) {
                let holds = param.ty.is_scalar() || (owned.is_owned(index) && pool.is_counted(param.ty));
                self.roles[LocalId::new(index)].is_view = !holds;
            }
        }
        stability::settle(self, program, body, modes);
        if body.locals.iter().any(|(id, local)| pool.is_counted(local.ty) && !self.is_view(id)) {
            liveness::walk(self, program, func, body, modes);
            self.releases.sort_by_key(|row| row.at);
        }
    }

    #[inline]
    pub fn access(&self, node: NodeId) -> Access {
        self.notes.get(node).map_or(Access::Read, |note| note.access)
    }

    #[inline]
    pub fn has_releases(&self, node: NodeId, moment: Moment) -> bool {
        self.has_flag(node, 1 << moment as u8)
    }

    pub fn releases(&self, node: NodeId, moment: Moment) -> impl Iterator<Item = Release<'_>> {
        let rows = if self.has_releases(node, moment) { &self.releases[..] } else { &[] };
        rows[rows.partition_point(|row| row.at < (node, moment))..]
            .iter()
            .take_while(move |row| row.at == (node, moment))
            .map(|row| Release { local: row.local, fields: &self.release_fields[row.fields.clone()] })
    }

    /// Whether the arm with this body takes the subject, a place, apart: it moves what it binds, and releases the rest.
    pub fn takes_subject(&self, arm_body: NodeId) -> bool {
        self.has_flag(arm_body, TAKES_SUBJECT)
    }

    /// Whether this `..base`, a place, is read only after the listed fields are evaluated. Then only the other fields
    /// are there to copy, or to move if that is its [`Access`].
    pub fn is_late_base(&self, base: NodeId) -> bool {
        self.has_flag(base, LATE_BASE)
    }

    /// Whether the old value of the place that this `Assign` writes has been moved or released already.
    pub fn finds_empty(&self, assign: NodeId) -> bool {
        self.has_flag(assign, FINDS_EMPTY)
    }

    /// Whether this parameter or binding stands for a value that something else holds.
    #[inline]
    pub fn is_view(&self, local: LocalId) -> bool {
        self.roles[local].is_view
    }

    /// Whether the body passes this local, or a part of it, with `&`. If it is a scalar, its value is to be taken as
    /// soon as it is evaluated.
    #[inline]
    pub fn is_exposed(&self, local: LocalId) -> bool {
        self.roles[local].is_exposed
    }

    /// False only if evaluating `expression` cannot change `local`.
    #[inline]
    pub fn may_change(&self, expression: NodeId, local: LocalId) -> bool {
        self.exposures.get(expression).is_some_and(|bits| bits >> (local.0 % 64) & 1 != 0)
    }

    #[inline]
    fn has_flag(&self, node: NodeId, flag: u8) -> bool {
        self.notes.get(node).is_some_and(|note| note.flags & flag != 0)
    }

    fn note(&mut self, node: NodeId) -> &mut Note {
        self.notes.rows.resize(self.node_count, Note::default());
        &mut self.notes[node]
    }

    /// The local in which `node` is read, unless it is no place, or lies in a copy made on the way to it.
    fn home(&self, body: &Body, mut node: NodeId) -> Option<LocalId> {
        loop {
            match body.nodes[node] {
                Node::Local(local) => return Some(local),
                Node::Field { base, .. } | Node::Index { base, .. } if self.access(base) == Access::Read => node = base,
                _ => return None,
            }
        }
    }

    /// Whether two places are the same, judging by indices that are constants or variables that cannot change.
    pub fn is_same_place(&self, body: &Body, first: NodeId, second: NodeId) -> bool {
        match (body.nodes[first], body.nodes[second]) {
            (Node::Local(a), Node::Local(b)) => a == b && !(body.types[first].is_scalar() && self.is_exposed(a)),
            (Node::Scalar(a), Node::Scalar(b)) => a == b,
            (Node::Field { base: a, field: f }, Node::Field { base: b, field: g }) => {
                f == g && self.is_same_place(body, a, b)
            }
            (Node::Index { base: a, index: i }, Node::Index { base: b, index: j }) => {
                self.is_same_place(body, a, b) && self.is_same_place(body, i, j)
            }
            _ => false,
        }
    }

    /// The argument in `a[i] = step(a[i], …)` that names the target, if no other argument looks into its local.
    pub fn stand_in(&self, body: &Body, place: NodeId, args: &[NodeId]) -> Option<usize> {
        let root = body.root_local(place)?;
        let position = args.iter().position(|&arg| self.is_same_place(body, place, arg))?;
        let is_apart = |(other, &arg): (usize, &NodeId)| {
            let is_lent = matches!(body.nodes[arg], Node::Inout { .. })
                || self.is_read_in_place(body, arg) && body.root_local(arg) == Some(root);
            other == position || !(is_lent || self.may_change(arg, root))
        };
        args.iter().enumerate().all(is_apart).then_some(position)
    }

    /// Whether the parent of `node` reads it where it lies.
    pub fn is_read_in_place(&self, body: &Body, node: NodeId) -> bool {
        body.nodes[node].is_path() && !body.types[node].is_scalar() && self.access(node) == Access::Read
    }
}
