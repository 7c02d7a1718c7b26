//! Decides which places can be read where they lie, because nothing writes to them while their value is in use.
//!
//! An operand that a later `&` may change is marked [`Access::Copy`], as is the subject of a loop that writes to it and
//! may then go on. The bindings of a subject that stays put become views.

use cerune_base::NodeId;

use super::places::PlaceId;
use super::scan::{BREAKS, CONTINUES, FAILS, JUMPS_FAR, bit_of};
use super::{Access, Moves};
use crate::{Arm, Body, InternPool, LocalId, Loop, Node};

/// Beyond this many operands with an `&` in them, the others are copied on mere suspicion, to keep the work linear.
const MOST_WRITERS: usize = 16;

/// A place, up to its first index. A write below an index may move the whole array.
#[derive(Clone, Copy)]
struct Stem {
    local: LocalId,
    /// The local under `depth` fields.
    node: NodeId,
    depth: u32,
}

impl Stem {
    fn of(body: &Body, place: NodeId) -> Option<Self> {
        let (mut stem, mut depth, mut node) = (place, 0, place);
        loop {
            match body.nodes[node] {
                Node::Local(local) => return Some(Self { local, node: stem, depth }),
                Node::Field { base, .. } => (node, depth) = (base, depth + 1),
                Node::Index { base, .. } => (node, stem, depth) = (base, base, 0),
                _ => return None,
            }
        }
    }

    /// Where `node` lies, if it is no scalar and something could write there.
    fn if_writable(body: &Body, node: NodeId) -> Option<Self> {
        if body.types[node].is_scalar() {
            return None;
        }
        Self::of(body, node).filter(|stem| body.locals[stem.local].is_writable)
    }

    fn overlaps(self, body: &Body, place: NodeId) -> bool {
        let Some(other) = Self::of(body, place).filter(|other| other.local == self.local) else { return false };
        let common = self.depth.min(other.depth);
        self.outer_fields(body, common).eq(other.outer_fields(body, common))
    }

    /// The `count` fields nearest to the local, from the inside out.
    fn outer_fields(self, body: &Body, count: u32) -> impl Iterator<Item = u32> {
        let mut node = self.node;
        let fields = std::iter::from_fn(move || {
            let Node::Field { base, field } = body.nodes[node] else { return None };
            node = base;
            Some(field)
        });
        fields.skip((self.depth - count) as usize)
    }
}

/// Marks each operand that a later one may change, or that the operation itself may, through an `&`.
/// `written` has the bits of the locals that any of them may write.
pub(super) fn protect(moves: &mut Moves, body: &Body, operands: &[NodeId], written: u64) {
    let suspect = |operand| Stem::if_writable(body, operand).filter(|stem| written & bit_of(stem.local) != 0);
    if operands.iter().all(|&operand| suspect(operand).is_none()) {
        return;
    }
    let is_inout = |node: NodeId| matches!(body.nodes[node], Node::Inout { .. });
    let mut writers: Vec<NodeId> = operands.iter().copied().filter(|&node| is_inout(node)).collect();
    for &operand in operands.iter().rev().filter(|&&node| !is_inout(node)) {
        if let Some(stem) = suspect(operand)
            && (writers.len() > MOST_WRITERS || writers.iter().any(|&writer| writes(moves, body, writer, stem)))
        {
            moves.notes[operand].access = Access::Copy;
        }
        if moves.facts[operand].writes != 0 {
            writers.push(operand);
        }
    }
}

/// Undoes [`protect`] along a place that turns out to be written, since that path is followed again.
pub(super) fn unprotect_target(moves: &mut Moves, body: &Body, mut place: NodeId) {
    while let Node::Field { base, .. } | Node::Index { base, .. } = body.nodes[place] {
        moves.notes[base].access = Access::Read;
        place = base;
    }
}

pub(super) fn settle_subjects(moves: &mut Moves, pool: &InternPool, body: &Body) {
    // Parents come first, since a subject may be a binding of an outer one.
    while let Some(node) = moves.subjects.pop() {
        match body.nodes[node] {
            Node::Match { subject, arms } => settle_match(moves, pool, body, subject, &body.matches[arms]),
            Node::Loop { head, body: inside } if let Loop::Each { element, subject, .. } = body.loops[head] => {
                settle_each(moves, body, element, subject, inside);
            }
            // Nothing can be moved out of a view, so a part of one loses nothing by being another.
            Node::Let { local, value } => {
                moves.roles[local].is_view = home(moves, body, value).is_some_and(|home| moves.roles[home].is_view);
            }
            _ => unreachable!("nothing else has a subject"),
        }
    }
}

fn settle_match(moves: &mut Moves, pool: &InternPool, body: &Body, subject: NodeId, arms: &[Arm]) {
    let mut stem = Stem::if_writable(body, subject);
    let mut guards = arms.iter().filter_map(|arm| arm.guard.get());
    if stem.is_some_and(|stem| guards.any(|guard| writes(moves, body, guard, stem))) {
        moves.notes[subject].access = Access::Copy;
        stem = None;
    }
    let home = home(moves, body, subject);
    let is_counted = pool.is_counted(body.types[subject]);
    for arm in arms {
        let aggregates =
            arm.bindings.iter().map(|&(_, local)| local).filter(|&local| !body.locals[local].ty.is_scalar());
        if aggregates.clone().next().is_none() || stem.is_some_and(|stem| writes(moves, body, arm.body, stem)) {
            continue;
        }
        let has_views = match home.map(|local| moves.roles[local]) {
            // One view would keep the whole subject alive, so an arm that keeps any binding holds them all.
            Some(role) if is_counted && role.place != PlaceId::NONE && !role.is_view => {
                aggregates.clone().all(|local| !moves.roles[local].is_kept)
            }
            Some(_) => true,
            None => !is_counted,
        };
        aggregates.for_each(|local| moves.roles[local].is_view = has_views);
    }
}

/// The local in which `node` is read, unless it is no place, or is copied, or lies in a copy made on the way to it.
fn home(moves: &Moves, body: &Body, mut node: NodeId) -> Option<LocalId> {
    while moves.access(node) == Access::Read {
        match body.nodes[node] {
            Node::Local(local) => return Some(local),
            Node::Field { base, .. } | Node::Index { base, .. } => node = base,
            _ => break,
        }
    }
    None
}

/// A loop that writes to its subject only on its way out never looks at the subject again, so it needs no copy of it.
/// Only the element at hand could see that write, and so it holds its own value.
fn settle_each(moves: &mut Moves, body: &Body, element: LocalId, subject: NodeId, inside: NodeId) {
    let local = body.locals[element];
    let mut is_view = !local.is_writable && !local.ty.is_scalar();
    if let Some(stem) = Stem::if_writable(body, subject)
        && writes(moves, body, inside, stem)
    {
        if writes_and_goes_on(moves, body, inside, stem, true) {
            moves.notes[subject].access = Access::Copy;
        } else {
            is_view = false;
        }
    }
    moves.roles[element].is_view = is_view;
}

fn writes(moves: &Moves, body: &Body, node: NodeId, stem: Stem) -> bool {
    if !moves.may_change(node, stem.local) {
        return false;
    }
    if let Node::Assign { place, .. } | Node::Update { place, .. } | Node::Inout { place } = body.nodes[node]
        && stem.overlaps(body, place)
    {
        return true;
    }
    let mut is_written = false;
    body.each_child(node, |child| is_written = is_written || writes(moves, body, child, stem));
    is_written
}

/// Whether `node`, in the body of a loop, may write to `stem` on a path that leads to another iteration.
/// `goes_on` says whether one may follow once `node` is done.
fn writes_and_goes_on(moves: &Moves, body: &Body, node: NodeId, stem: Stem, goes_on: bool) -> bool {
    let continues = |node: NodeId| moves.facts[node].effects & (CONTINUES | FAILS | JUMPS_FAR) != 0;
    if !moves.may_change(node, stem.local) || !(goes_on || continues(node)) {
        return false;
    }
    let in_head = |head: NodeId| head.get().is_some_and(|head| writes(moves, body, head, stem));
    let in_branch =
        |branch: NodeId| branch.get().is_some_and(|branch| writes_and_goes_on(moves, body, branch, stem, goes_on));
    match body.nodes[node] {
        Node::Block { statements, value: NodeId::NONE } => {
            let mut goes_on = goes_on;
            body.lists[statements].iter().rev().any(|&statement| {
                let is_found = writes_and_goes_on(moves, body, statement, stem, goes_on);
                goes_on = continues(statement) || goes_on && can_complete(body, statement);
                is_found
            })
        }
        Node::If { branches, otherwise } => {
            let mut branches = body.lists[branches].as_chunks().0.iter();
            in_branch(otherwise) || branches.any(|&[condition, branch]| in_head(condition) || in_branch(branch))
        }
        Node::Match { subject, arms } => {
            in_head(subject) || body.matches[arms].iter().any(|arm| in_head(arm.guard) || in_branch(arm.body))
        }
        Node::First { alternatives } => body.lists[alternatives].iter().any(|&alternative| in_branch(alternative)),
        Node::Return { .. } | Node::Panic { .. } if !continues(node) => false,
        // The jumps of an inner loop stay within this one, so only a `return` is sure to leave.
        Node::Loop { head, body: inside } if moves.facts[inside].effects & (BREAKS | JUMPS_FAR) == 0 => {
            let heads = match body.loops[head] {
                Loop::While { condition, update } => [condition, update],
                Loop::Range { low, high, .. } => [low, high],
                Loop::Each { subject, .. } => [subject, NodeId::NONE],
            };
            heads.into_iter().any(in_head) || writes_and_goes_on(moves, body, inside, stem, true)
        }
        _ => writes(moves, body, node, stem),
    }
}

/// False only if every path through `node` jumps or stops.
pub(super) fn can_complete(body: &Body, node: NodeId) -> bool {
    match body.nodes[node] {
        Node::Return { .. } | Node::Break { .. } | Node::Continue { .. } | Node::Fail | Node::Panic { .. } => false,
        Node::Block { statements, .. } => body.lists[statements].last().is_none_or(|&last| can_complete(body, last)),
        Node::If { branches, otherwise } if otherwise != NodeId::NONE => {
            let mut branches = body.lists[branches].as_chunks().0.iter();
            can_complete(body, otherwise) || branches.any(|&[_, branch]| can_complete(body, branch))
        }
        Node::Match { arms, .. } => body.matches[arms].iter().any(|arm| can_complete(body, arm.body)),
        _ => true,
    }
}
