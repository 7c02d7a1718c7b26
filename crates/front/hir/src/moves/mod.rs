//! Where each value is moved, copied or released: the cost model, decided once for MIR and the HIR executor.
//!
//! Invariant: a counted local, and each counted field of it, holds a value exactly while some later use may read it.
//! Its last use moves it if it can; in every other case a [`Release`] says where it dies. So a dead holder never
//! causes a duplication, an assignment finds its local or field empty, and the end of a scope has nothing to do.
//! There are two exceptions, which no duplication can show: a path that is bound to stop releases less, and a branch
//! that writes to no buffer may hold what is dead until it ends, where it can share the code that releases it.
//!
//! An array always holds all its elements. One that is copied out, and then assigned before anything reads it, is
//! *vacated*: if nothing shares its array, a [`blank`] takes its place, which leaves the copy the only holder.
//!
//! - `scan` looks at the nodes in a row, and notes what each does and which `places` they name.
//! - `stability` decides, from that, what can be read where it lies.
//! - `liveness` walks backward, through those nodes alone that touch a holder or jump.
//!
//! Cost: a glance at each node of a body that has nothing to track. Otherwise the scan, and the walk once more for
//! each enclosing loop. A fork copies one word for every 64 cells that are live.

mod blank;
mod demand;
mod liveness;
mod modes;
mod places;
mod scan;
mod set;
mod stability;

use cerune_base::{FuncId, NodeId, Table};

pub use blank::{blank, blank_constant};
pub use modes::{Modes, ParamModes};
pub use set::CellSet;

use self::places::{PlaceId, Places};
use self::scan::Facts;
use crate::{Body, InternPool, LocalId, Node, Program};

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
    /// Copy it now, and vacate the place, which lies in an element. Its indices are constants or plain variables.
    Vacate,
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
    /// For a `Return`, `Break`, `Continue`, `Fail` or `Try`, as it jumps.
    Leaving,
    /// For the body of a branch or arm, after `After`, on the way to where the branches meet.
    Joining,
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
    /// Both are empty for a body that has nothing to track.
    facts: Table<NodeId, Facts>,
    notes: Table<NodeId, Note>,
    roles: Table<LocalId, Role>,
    places: Places,
    /// Those of each callee that is given a counted value.
    call_modes: Vec<ParamModes>,
    /// Each `Match` and `Loop` whose subject is no scalar, and each `Let` of a part; whatever lies in its scope first.
    subjects: Vec<NodeId>,
    has_parts: bool,
    /// One row for each point, in their order.
    releases: Vec<(Point, CellSet)>,
    stacks: liveness::Stacks,
    /// A bit for each parameter that is taken to be borrowed, whatever its mode.
    borrowed: u64,
}

type Point = (NodeId, Moment);

#[derive(Clone, Copy, Default)]
struct Note {
    access: Access,
    /// A bit for each [`Moment`] with releases.
    moments: u8,
    flags: u8,
}

const TAKES_SUBJECT: u8 = 1;
const VACATES_SUBJECT: u8 = 1 << 1;
const LATE_BASE: u8 = 1 << 2;
const FINDS_EMPTY: u8 = 1 << 3;

#[derive(Clone, Copy)]
struct Role {
    /// `NONE` unless it is counted, and may hold a value that dies in this body.
    place: PlaceId,
    is_view: bool,
    is_exposed: bool,
    /// It is bound by a pattern or loop and is no scalar, and so may turn out to be a view.
    is_binding: bool,
    /// Something keeps its value, or a part of that.
    is_kept: bool,
}

impl Moves {
    /// For asking what a function would do if it borrowed these parameters, which are given as bits.
    pub fn borrowing(borrowed: u64) -> Self {
        Self { borrowed, ..Self::default() }
    }

    pub fn analyze(&mut self, program: &dyn Program, func: FuncId, body: &Body, modes: &Modes) {
        self.facts.clear();
        self.notes.clear();
        self.places.clear();
        self.call_modes.clear();
        self.subjects.clear();
        self.has_parts = false;
        self.releases.clear();

        let params = &program.signature(func).params;
        if !scan::scan(self, program, func, body, modes) {
            return;
        }
        stability::settle_subjects(self, program.pool(), body);
        if self.roles.rows.iter().any(|role| role.place != PlaceId::NONE && !role.is_view) {
            self.places.number();
            liveness::walk(self, program.pool(), body, params);
            self.merge_releases();
        }
    }

    fn merge_releases(&mut self) {
        self.releases.sort_unstable_by_key(|&(point, _)| point);
        self.releases.dedup_by(|(point, cells), (kept_point, kept)| {
            let is_same = point == kept_point;
            if is_same {
                kept.add(cells);
            }
            is_same
        });
    }

    #[inline]
    pub fn access(&self, node: NodeId) -> Access {
        self.notes.get(node).map_or(Access::Read, |note| note.access)
    }

    #[inline]
    pub fn has_releases(&self, node: NodeId, moment: Moment) -> bool {
        self.notes.get(node).is_some_and(|note| note.moments >> moment as u8 & 1 != 0)
    }

    /// Whether evaluating `node` itself, apart from its children, ends a holder.
    pub fn ends_a_holder(&self, node: NodeId) -> bool {
        self.notes.get(node).is_some_and(|note| {
            note.moments != 0
                || matches!(note.access, Access::Move | Access::Vacate)
                || note.flags & VACATES_SUBJECT != 0
        })
    }

    /// What dies at this moment. Any part of the set may be released apart from the rest.
    #[inline]
    pub fn dying(&self, node: NodeId, moment: Moment) -> Option<&CellSet> {
        if !self.has_releases(node, moment) {
            return None;
        }
        Some(&self.releases[self.releases.partition_point(|&(point, _)| point < (node, moment))].1)
    }

    /// Visits the places that `cells` stand for.
    pub fn each_release(&self, pool: &InternPool, cells: &CellSet, mut visit: impl FnMut(Release)) {
        self.places.each_release(pool, cells, &mut visit);
    }

    /// All cells have lower numbers than this.
    pub fn cell_count(&self) -> u32 {
        self.places.cell_count()
    }

    /// Whether the arm with this body takes the subject, a place, apart: it moves what it binds, and releases the rest.
    pub fn takes_subject(&self, arm_body: NodeId) -> bool {
        self.has_flag(arm_body, TAKES_SUBJECT)
    }

    /// Whether the arm with this body vacates the subject, as [`Access::Vacate`] does, once its guard has passed.
    pub fn vacates_subject(&self, arm_body: NodeId) -> bool {
        self.has_flag(arm_body, VACATES_SUBJECT)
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

    /// Whether an expression may change this local, by an `&` or a statement within it. If it is a scalar, its value
    /// is to be taken as soon as it is evaluated.
    #[inline]
    pub fn is_exposed(&self, local: LocalId) -> bool {
        self.roles[local].is_exposed
    }

    /// False only if evaluating `expression` cannot change `local`.
    #[inline]
    pub fn may_change(&self, expression: NodeId, local: LocalId) -> bool {
        self.facts.get(expression).is_some_and(|facts| facts.writes & scan::bit_of(local) != 0)
    }

    /// The modes of the callee of this `Call`, if they are at hand.
    #[inline]
    pub fn modes_of_call(&self, call: NodeId) -> Option<ParamModes> {
        let row = self.facts.get(call)?.row;
        Some(self.call_modes.get(row as usize).copied().unwrap_or_default())
    }

    #[inline]
    fn has_flag(&self, node: NodeId, flag: u8) -> bool {
        self.notes.get(node).is_some_and(|note| note.flags & flag != 0)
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
    #[inline]
    pub fn is_read_in_place(&self, body: &Body, node: NodeId) -> bool {
        body.nodes[node].is_path() && !body.types[node].is_scalar() && self.access(node) == Access::Read
    }
}
