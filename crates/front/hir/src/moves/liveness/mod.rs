//! Walks a body backward, keeping the cells that some later use may read.
//!
//! A use that finds its cells dead is the last: it moves them, or they are released after it. Where paths part, each
//! releases what only the others need. This file has the expressions, `uses` what each needs of a place, and `control`
//! the forks and loops.
//!
//! Why this is safe: a cell leaves the live set only where all of it is given a new value, and every read, through a
//! view too, adds the cells that it may lie in for as long as its operation is under way. A subtree is passed over
//! only if it names no holder and has no jump, so that it leaves the set as it is. An index is checked before the
//! operands after it, which may jump, stop or assign to its array: so the array is *held* through them.

mod control;
mod uses;

use cerune_base::{Id, NodeId, Table};

use self::uses::Use;
use super::places::PlaceId;
use super::scan::{BREAKS, CONTINUES, ENDS, FAILS, JUMPS_FAR, TOUCHES_HOLDER, bit_of};
use super::{Access, CellSet, FINDS_EMPTY, LATE_BASE, Moment, Moves, Point};
use crate::{Body, Build, InternPool, LocalId, Node, Param, Raw, TypeId};

pub(super) fn walk(moves: &mut Moves, pool: &InternPool, body: &Body, params: &[Param]) {
    let mut stacks = std::mem::take(&mut moves.stacks);
    stacks.owners.reset(body.locals.len(), Use::NOTHING);
    stacks.exits.clear();
    stacks.replaced.clear();
    stacks.held.clear();
    let keys = moves.places.keys().fold(0, |keys, key| keys | bit_of(key));
    let (live, at_return, is_rehearsal, is_in_guard) = Default::default();
    let spared = NodeId::NONE;
    let mut walk = Walk { moves, pool, body, stacks, live, at_return, keys, spared, is_rehearsal, is_in_guard };
    for (index, _) in params.iter().enumerate().filter(|(_, param)| param.is_inout) {
        walk.revive(LocalId::new(index));
    }
    walk.at_return = walk.live.clone();
    walk.value(body.root);
    for index in 0..params.len() {
        walk.define(LocalId::new(index), (body.root, Moment::Before));
    }
    walk.moves.stacks = walk.stacks;
}

/// What is live at one point.
#[derive(Clone, Default)]
struct Live {
    cells: CellSet,
    /// Every path from here stops, so nothing needs releasing on the way here.
    is_doomed: bool,
}

impl Live {
    fn join(&mut self, other: &Self) {
        self.is_doomed &= other.is_doomed;
        self.cells.add(&other.cells);
    }
}

/// The storage that one walk leaves to the next.
#[derive(Default)]
pub(super) struct Stacks {
    /// For each view, what holds its value.
    owners: Table<LocalId, Use>,
    /// The operands of the operations under way, and whether each is read in place.
    pending: Vec<(NodeId, bool)>,
    loops: Vec<control::Jumps>,
    /// What is live where a `Fail` goes, innermost last.
    fallbacks: Vec<Live>,
    arms: Vec<control::Branch>,
    /// The jumps that the walk has passed, but for those within loops that it is done with.
    exits: Vec<(NodeId, control::Target)>,
    /// The elements whose assignments it has passed, likewise.
    replaced: Vec<PlaceId>,
    /// What the operations under way have read. No jump, stop or assignment within them takes it out of the live set.
    held: Vec<CellSet>,
}

struct Walk<'a> {
    moves: &'a mut Moves,
    pool: &'a InternPool,
    body: &'a Body,
    stacks: Stacks,
    live: Live,
    at_return: Live,
    /// The bit of each variable that names an element.
    keys: u64,
    /// A place that is not worth vacating, since it is stored elsewhere as it is, or dropped in time anyway.
    spared: NodeId,
    /// Only the live set is wanted, to be fed back into a loop. Nothing is noted.
    is_rehearsal: bool,
    /// A guard has no point at which to release what it will assign to, so its assignments find their targets full.
    is_in_guard: bool,
}

impl Walk<'_> {
    /// Walks a statement, or an expression whose parent gets a value of its own. `node` may be `NONE`.
    #[inline(always)]
    fn value(&mut self, node: NodeId) {
        if self.matters(node) {
            self.visit(node);
        }
    }

    #[inline(always)]
    fn matters(&self, node: NodeId) -> bool {
        self.moves.facts.get(node).is_some_and(|facts| {
            facts.effects & (TOUCHES_HOLDER | ENDS | BREAKS | CONTINUES | FAILS | JUMPS_FAR) != 0
                || facts.writes & self.keys != 0
        })
    }

    fn visit(&mut self, node: NodeId) {
        let (body, held) = (self.body, self.stacks.held.len());
        match body.nodes[node] {
            Node::Scalar(_) | Node::Const(_) | Node::SizeOf(_) | Node::Flush => {}
            Node::Local(_) | Node::Field { .. } | Node::Index { .. } => self.take(node),
            Node::Unary { operand, .. } | Node::Convert { operand, .. } | Node::Discard { value: operand } => {
                self.value(operand);
            }
            Node::Binary { lhs, rhs, .. } => {
                self.value(rhs);
                self.value(lhs);
            }
            Node::Compare { lhs, rhs, .. } => self.operation(node, &[lhs, rhs], |_, _| false),
            Node::Repeat { value } | Node::Print { value } => self.operation(node, &[value], |_, _| false),
            Node::Builtin { args, .. } => self.operation(node, &body.lists[args], |_, _| false),
            Node::Array { elements } => body.lists[elements].iter().rev().for_each(|&element| self.value(element)),
            Node::Concat { parts } => self.concat(node, &body.lists[parts], None),
            Node::Build(build) => self.build(node, &body.builds[build]),
            Node::Call { args, .. } => self.call(node, &body.lists[args]),
            Node::Raw { op, args } => {
                if op == Raw::Stop {
                    self.stop();
                }
                self.operation(node, &body.lists[args], |_, position| op.keeps(position));
            }
            Node::Inout { .. } => unreachable!("`&` stands only before an argument"),
            Node::Block { statements, value } => {
                if self.moves.has_parts {
                    body.lists[statements].iter().for_each(|&statement| self.find_owner(statement));
                }
                self.value(value);
                body.lists[statements].iter().rev().for_each(|&statement| self.value(statement));
            }
            Node::Let { local, value } if self.moves.is_view(local) => {
                self.need_place(value, node);
                self.steps(value);
            }
            Node::Let { local, value } => {
                self.define(local, (node, Moment::After));
                self.value(value);
            }
            Node::Assign { place, value } => self.assign(node, place, value),
            Node::Update { place, value, .. } => {
                self.change_key(place);
                self.need_place(place, node);
                // The old value is read first.
                if self.may_lose(value) {
                    self.stacks.held.push(self.needs(self.resolve(place)));
                }
                self.operation(node, &[value], |_, _| false);
                self.steps(place);
            }
            Node::Panic { message } => {
                self.stop();
                self.operation(node, &[message], |_, _| false);
            }
            Node::And { lhs, rhs } | Node::Or { lhs, rhs } => self.short_circuit(lhs, rhs),
            Node::If { branches, otherwise } => self.branches(&body.lists[branches], otherwise),
            Node::Match { subject, arms } => self.arms(subject, &body.matches[arms]),
            Node::Try { operand } => self.propagate(node, operand),
            Node::Assert { condition, message } => self.assert(node, condition, message),
            Node::Loop { head, body: inside } => self.repeat(body.loops[head], inside),
            Node::Return { value } => {
                self.jump(node);
                self.value(value);
            }
            Node::Break { .. } | Node::Continue { .. } | Node::Fail => self.jump(node),
            Node::First { alternatives } => self.alternatives(&body.lists[alternatives]),
        }
        self.stacks.held.truncate(held);
    }

    /// Holds the arrays that `place` indexes until the node that is being visited is done, if `later` could lose them.
    #[inline]
    fn hold(&mut self, place: NodeId, later: NodeId) {
        if self.may_lose(later) {
            self.stacks.held.push(self.indexed_by(place));
        }
    }

    /// Whether `node` may take cells out of the live set.
    #[inline]
    fn may_lose(&self, node: NodeId) -> bool {
        let facts = self.moves.facts[node];
        facts.effects & (ENDS | BREAKS | CONTINUES | FAILS | JUMPS_FAR) != 0 || facts.writes != 0
    }

    fn held(&self) -> CellSet {
        let mut all = CellSet::default();
        self.stacks.held.iter().for_each(|cells| all.add(cells));
        all
    }

    fn is_held(&self, used: Use) -> bool {
        let overlaps = |place| !self.held().within(&self.moves.places.cells(place)).is_empty();
        !self.stacks.held.is_empty() && used.place.get().is_some_and(overlaps)
    }

    /// If `statement` declares a view, notes what holds its value, before any of its uses is walked.
    fn find_owner(&mut self, statement: NodeId) {
        if let Node::Let { local, value } = self.body.nodes[statement]
            && self.moves.is_view(local)
        {
            self.stacks.owners[local] = self.resolve(value).part();
        }
    }

    /// Moves or copies out of a place.
    fn take(&mut self, node: NodeId) {
        let place = self.resolve(node);
        if place.is_tracked() {
            // What is moved may lie in its variable until the parent is done, so no later operand may assign to that.
            if self.is_movable(place) && self.moves.access(node) != Access::Copy {
                self.set_access(node, Access::Move);
                self.live.cells.insert(self.moves.places[place.place].cells.clone());
            } else {
                if !self.body.types[node].is_scalar() {
                    let vacates = node != self.spared && self.can_vacate(node, place);
                    self.set_access(node, if vacates { Access::Vacate } else { Access::Copy });
                }
                self.need(self.needs(place), (node, Moment::After));
            }
        }
        self.steps(node);
    }

    /// Walks what is evaluated on the way to a place: its indices, and its base if that is a temporary.
    fn steps(&mut self, node: NodeId) {
        let base = match self.body.nodes[node] {
            Node::Field { base, .. } => base,
            Node::Index { base, index } => {
                let held = self.stacks.held.len();
                self.hold(base, index);
                self.value(index);
                self.stacks.held.truncate(held);
                base
            }
            _ => return,
        };
        if self.moves.is_read_in_place(self.body, base) { self.steps(base) } else { self.value(base) }
    }

    /// Walks operands that `node` reads where they lie, which keeps them alive until it is done, or that it `keeps`.
    #[inline]
    fn operation(&mut self, node: NodeId, operands: &[NodeId], keeps: impl Fn(&Self, usize) -> bool) {
        let start = self.stacks.pending.len();
        for (position, &operand) in operands.iter().enumerate() {
            if !self.matters(operand) {
                continue;
            }
            let pending = match self.body.nodes[operand] {
                Node::Inout { place } => (place, true),
                _ => (operand, self.moves.is_read_in_place(self.body, operand) && !keeps(self, position)),
            };
            self.stacks.pending.push(pending);
        }
        self.finish_operation(node, start);
    }

    fn finish_operation(&mut self, node: NodeId, start: usize) {
        let end = self.stacks.pending.len();
        for at in start..end {
            if let (operand, true) = self.stacks.pending[at] {
                self.need_place(operand, node);
                if at + 1 < end {
                    self.hold(operand, node);
                }
            }
        }
        for at in (start..end).rev() {
            let (operand, is_in_place) = self.stacks.pending[at];
            if is_in_place { self.steps(operand) } else { self.visit(operand) }
        }
        self.stacks.pending.truncate(start);
    }

    fn call(&mut self, node: NodeId, args: &[NodeId]) {
        let (body, pool) = (self.body, self.pool);
        let modes = self.moves.modes_of_call(node).unwrap_or_default();
        let is_counted = |position: usize| pool.is_counted(body.types[args[position]]);
        let is_inout = |position: usize| matches!(body.nodes[args[position]], Node::Inout { .. });
        let may_write =
            (0..args.len()).any(|position| (modes.is_owned(position) || is_inout(position)) && is_counted(position));
        self.operation(node, args, |walk, position| {
            // A borrowed part must not keep its dying holder alive, which may share with what the callee writes to.
            may_write && (modes.is_owned(position) && is_counted(position) || walk.outlasts_holder(args[position]))
        });
    }

    /// Whether `node` is a part of a holder that nothing else needs.
    fn outlasts_holder(&self, node: NodeId) -> bool {
        let is_whole = matches!(self.body.nodes[node], Node::Local(local) if !self.moves.is_view(local));
        !is_whole && !self.dead(&self.needs(self.resolve(node))).is_empty()
    }

    /// The first part is taken over if that may let the others be appended to it: if it dies here, or lies in the
    /// local that the result `replaces` a part of.
    fn concat(&mut self, node: NodeId, parts: &[NodeId], replaces: Option<LocalId>) {
        let body = self.body;
        let is_extended = parts.first().is_some_and(|&first| {
            body.types[first] == TypeId::STRING
                && (self.is_movable(self.resolve(first)) || replaces.is_some() && body.root_local(first) == replaces)
        });
        self.operation(node, parts, |_, position| position == 0 && is_extended);
    }

    fn build(&mut self, node: NodeId, build: &Build) {
        let is_late = build.base.get().is_some_and(|base| self.read_base_late(node, base, build));
        build.fields.iter().rev().for_each(|&(_, value)| self.value(value));
        if !is_late {
            self.spared = build.base;
            self.value(build.base);
        }
    }

    /// Has a base that is a holder or a field of one read after the listed fields, and says whether it is one.
    fn read_base_late(&mut self, node: NodeId, base: NodeId, build: &Build) -> bool {
        if !self.moves.is_read_in_place(self.body, base) {
            return false;
        }
        let whole = self.resolve(base);
        let Some(place) = self.owner(whole) else { return false };
        let places = &self.moves.places;
        let mut unlisted = places.cells(place);
        for listed in build.fields.iter().filter_map(|&(field, _)| places.field(place, field)) {
            unlisted.remove(&places.cells(listed));
        }
        if self.is_movable(whole) {
            self.live.cells.add(&unlisted);
            self.set_access(base, Access::Move);
        } else {
            self.need(unlisted, (node, Moment::After));
        }
        self.set_flag(base, LATE_BASE);
        true
    }

    fn assign(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        let body = self.body;
        self.change_key(place);
        let target = self.resolve(place);
        let is_held = self.is_in_guard || self.is_held(target);
        let owner = self.owner(target).filter(|_| !is_held);
        if let Some(owner) = owner {
            let cells = self.moves.places.cells(owner);
            self.release(self.dead(&cells), (node, Moment::After));
            self.replace(owner, node);
            self.set_flag(node, FINDS_EMPTY);
        } else if target.is_exact() && self.is_steady(place) && !is_held {
            self.replace(target.place, node);
            self.stacks.replaced.push(target.place);
            self.spared = match body.nodes[value] {
                Node::Concat { parts } => body.lists[parts].first().copied().unwrap_or(value),
                Node::Call { args, .. } if let Some(at) = self.moves.stand_in(body, place, &body.lists[args]) => {
                    body.lists[args][at]
                }
                _ => value,
            };
        } else {
            self.need(self.needs(target), (node, Moment::After));
        }
        self.hold(place, value);
        match body.nodes[value] {
            Node::Concat { parts } if owner.is_none() => self.concat(value, &body.lists[parts], body.root_local(place)),
            _ => self.value(value),
        }
        self.steps(place);
    }

    /// Passes the point at which all of `place` gets a new value. That needs only the way to it.
    fn replace(&mut self, place: PlaceId, assign: NodeId) {
        let places = &self.moves.places;
        self.live.cells.remove(&places.cells(place));
        if let Some(parent) = places[place].parent.get() {
            self.need(self.needs(Use::shell_of(parent)), (assign, Moment::After));
        }
    }

    /// Passes a write to `place`. If that is a variable, the elements that it names later are not those it named before.
    fn change_key(&mut self, place: NodeId) {
        if let Node::Local(local) = self.body.nodes[place]
            && self.keys & bit_of(local) != 0
        {
            for element in self.moves.places.keyed_by(local) {
                self.live.cells.insert(self.moves.places[element].cells.clone());
            }
        }
    }

    /// Makes all of a local live, if it holds its value.
    fn revive(&mut self, local: LocalId) {
        if let Some(place) = self.held_place(local) {
            self.live.cells.insert(self.moves.places[place].cells.clone());
        }
    }

    /// Passes the point at which a local gets its value. What nothing reads dies there.
    fn define(&mut self, local: LocalId, at: Point) {
        if let Some(place) = self.held_place(local) {
            let cells = self.moves.places.cells(place);
            self.release(self.dead(&cells), at);
            self.live.cells.remove(&cells);
        }
    }

    fn held_place(&self, local: LocalId) -> Option<PlaceId> {
        let role = self.moves.roles[local];
        role.place.get().filter(|_| !role.is_view)
    }

    fn need_place(&mut self, place: NodeId, until_after: NodeId) {
        let place = self.resolve(place);
        if place.is_tracked() {
            self.need(self.needs(place), (until_after, Moment::After));
        }
    }

    #[inline]
    fn need(&mut self, cells: CellSet, until: Point) {
        self.release(self.dead(&cells), until);
        self.live.cells.add(&cells);
    }

    /// Those of `cells` that own something and are not live.
    #[inline]
    fn dead(&self, cells: &CellSet) -> CellSet {
        cells.without(&self.live.cells).within(&self.moves.places.owning)
    }

    #[inline]
    fn release(&mut self, dying: CellSet, at: Point) {
        if !dying.is_empty() && !self.is_rehearsal && !self.live.is_doomed {
            self.moves.notes[at.0].moments |= 1 << at.1 as u8;
            self.moves.releases.push((at, dying));
        }
    }

    fn set_access(&mut self, node: NodeId, access: Access) {
        if !self.is_rehearsal {
            self.moves.notes[node].access = access;
        }
    }

    fn set_flag(&mut self, node: NodeId, flag: u8) {
        if !self.is_rehearsal {
            self.moves.notes[node].flags |= flag;
        }
    }
}
