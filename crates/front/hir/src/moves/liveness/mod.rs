//! Walks a body backward, keeping the cells that some later use may read.
//!
//! A use that finds its cells dead is the last: it moves them, or they are released after it. Where paths part, each
//! releases what only the others need. This file has the expressions, and `control` the forks and loops.

mod control;
mod live;

use cerune_base::{FuncId, Id, NodeId, Table};

use self::live::{Live, State};
use super::cells::{Cells, Extent};
use super::{Access, FINDS_EMPTY, LATE_BASE, Modes, Moment, Moves, ReleaseRow};
use crate::{Body, Build, LocalId, Node, Program, TypeId};

pub(super) fn walk(moves: &mut Moves, program: &dyn Program, func: FuncId, body: &Body, modes: &Modes) {
    let mut walk = Walk {
        moves,
        program,
        body,
        modes,
        cells: Cells::new(program.pool()),
        live: Live::new(body.locals.len()),
        owners: Table::filled(body.locals.len(), Use::NOTHING),
        at_return: State::default(),
        loops: Vec::new(),
        pending: Vec::new(),
        is_rehearsal: false,
    };
    let params =
        || program.signature(func).params.iter().enumerate().map(|(index, param)| (LocalId::new(index), param));
    for (local, _) in params().filter(|(_, param)| param.is_inout) {
        walk.revive(local);
    }
    walk.at_return = walk.live.save();
    walk.value(body.root);
    params().for_each(|(local, _)| walk.define(local, (body.root, Moment::Before)));
}

struct Walk<'a> {
    moves: &'a mut Moves,
    program: &'a dyn Program,
    body: &'a Body,
    modes: &'a Modes,
    cells: Cells<'a>,
    live: Live,
    /// For each view, what holds its value.
    owners: Table<LocalId, Use>,
    at_return: State,
    loops: Vec<control::Jumps>,
    /// The operands of the operations under way, and whether each is read in place.
    pending: Vec<(NodeId, bool)>,
    /// Only the live set is wanted, to be fed back into a loop. Nothing is noted.
    is_rehearsal: bool,
}

/// What reading a place needs.
#[derive(Clone, Copy)]
struct Use {
    local: LocalId,
    /// The shells on the way to it, and all the cells that it lies in.
    needs: u64,
    /// The cells that are this place and no more, if it can be moved.
    own: Option<Extent>,
}

impl Use {
    const NOTHING: Self = Self { local: LocalId(0), needs: 0, own: None };

    fn own_mask(self) -> u64 {
        self.own.map_or(0, Extent::mask)
    }
}

type Point = (NodeId, Moment);

impl Walk<'_> {
    /// Walks a statement, or an expression whose parent gets a value of its own.
    fn value(&mut self, node: NodeId) {
        let Some(node) = node.get() else { return };
        let body = self.body;
        match body.nodes[node] {
            Node::Scalar(_) | Node::Const(_) | Node::SizeOf(_) | Node::Flush => {}
            Node::Local(_) if body.types[node].is_scalar() => {}
            Node::Local(_) | Node::Field { .. } | Node::Index { .. } => self.take(node),
            Node::Unary { operand, .. } | Node::Convert { operand, .. } | Node::Discard { value: operand } => {
                self.value(operand);
            }
            Node::Binary { lhs, rhs, .. } => {
                self.value(rhs);
                self.value(lhs);
            }
            Node::Compare { lhs, rhs, .. } => self.operation(node, &[lhs, rhs], |_| false),
            Node::Repeat { value } | Node::Print { value } => self.operation(node, &[value], |_| false),
            Node::Builtin { args, .. } => self.operation(node, &body.lists[args], |_| false),
            Node::Array { elements } => body.lists[elements].iter().rev().for_each(|&element| self.value(element)),
            Node::Concat { parts } => self.concat(node, &body.lists[parts], None),
            Node::Build(build) => self.build(node, &body.builds[build]),
            Node::Call { func, args } => self.call(node, func, &body.lists[args]),
            Node::Raw { op, args } => {
                if op == crate::Raw::Stop {
                    self.stop();
                }
                self.operation(node, &body.lists[args], |position| op.keeps(position));
            }
            Node::Inout { .. } => unreachable!("`&` stands only before an argument"),
            Node::Block { statements, value } => {
                self.value(value);
                body.lists[statements].iter().rev().for_each(|&statement| self.value(statement));
            }
            Node::Let { local, value } => {
                self.define(local, (node, Moment::After));
                self.value(value);
            }
            Node::Assign { place, value } => self.assign(node, place, value),
            Node::Update { place, value, .. } => {
                self.need_place(place, node);
                self.operation(node, &[value], |_| false);
                self.steps(place);
            }
            Node::Panic { message } => {
                self.stop();
                self.operation(node, &[message], |_| false);
            }
            Node::And { lhs, rhs } | Node::Or { lhs, rhs } => self.branches(&[lhs, rhs], NodeId::NONE),
            Node::If { branches, otherwise } => self.branches(&body.lists[branches], otherwise),
            Node::Match { subject, arms } => self.arms(subject, &body.matches[arms]),
            Node::Try { operand } => self.propagate(node, operand),
            Node::Assert { condition, message } => self.assert(node, condition, message),
            Node::Loop { head, body: inside } => self.repeat(body.loops[head], inside),
            Node::Return { value } => {
                self.live.restore(&self.at_return);
                self.value(value);
            }
            Node::Break | Node::Continue => self.jump(matches!(body.nodes[node], Node::Break)),
        }
    }

    /// Moves or copies out of a place.
    fn take(&mut self, node: NodeId) {
        let place = self.resolve(node);
        if place.needs != 0 {
            let is_last = self.is_movable(place);
            if !self.body.types[node].is_scalar() {
                self.set_access(node, if is_last { Access::Move } else { Access::Copy });
            }
            if is_last {
                self.live.add(place.local, place.own_mask());
            }
            self.need(place, (node, Moment::After));
        }
        self.steps(node);
    }

    fn is_movable(&self, place: Use) -> bool {
        place.own.is_some_and(|own| self.live.get(place.local) & own.mask() == 0)
    }

    fn resolve(&mut self, node: NodeId) -> Use {
        let body = self.body;
        match body.nodes[node] {
            Node::Local(local) if self.moves.is_view(local) => self.owners[local],
            Node::Local(local) => {
                let whole = self.cells.whole(body.locals[local].ty);
                Use { local, needs: whole.mask(), own: Some(whole).filter(|whole| whole.mask() != 0) }
            }
            Node::Field { base, .. } | Node::Index { base, .. } if self.moves.is_read_in_place(body, base) => {
                let outer = self.resolve(base);
                match (body.nodes[node], outer.own) {
                    (Node::Field { field, .. }, Some(own)) if own.is_split() => {
                        let inner = self.cells.field(own, body.types[base], field);
                        let needs = outer.needs & !own.mask() | own.shell() | inner.mask();
                        Use { local: outer.local, needs, own: Some(inner).filter(|inner| inner.mask() != 0) }
                    }
                    _ => Use { own: None, ..outer },
                }
            }
            _ => Use::NOTHING,
        }
    }

    /// Walks what is evaluated on the way to a place: its indices, and its base if that is a temporary.
    fn steps(&mut self, node: NodeId) {
        let base = match self.body.nodes[node] {
            Node::Field { base, .. } => base,
            Node::Index { base, index } => {
                self.value(index);
                base
            }
            _ => return,
        };
        if self.moves.is_read_in_place(self.body, base) { self.steps(base) } else { self.value(base) }
    }

    /// Walks operands that `node` reads where they lie, which keeps them alive until it is done, or that it `keeps`.
    fn operation(&mut self, node: NodeId, operands: &[NodeId], keeps: impl Fn(usize) -> bool) {
        let start = self.pending.len();
        for (position, &operand) in operands.iter().enumerate() {
            self.pending.push(match self.body.nodes[operand] {
                Node::Inout { place } => (place, true),
                _ => (operand, !keeps(position) && self.moves.is_read_in_place(self.body, operand)),
            });
        }
        self.finish_operation(node, start);
    }

    fn finish_operation(&mut self, node: NodeId, start: usize) {
        for at in start..self.pending.len() {
            if let (operand, true) = self.pending[at] {
                self.need_place(operand, node);
            }
        }
        while let Some((operand, is_in_place)) = (self.pending.len() > start).then(|| self.pending.pop()).flatten() {
            if is_in_place { self.steps(operand) } else { self.value(operand) }
        }
    }

    fn call(&mut self, node: NodeId, func: FuncId, args: &[NodeId]) {
        let (body, pool) = (self.body, self.program.pool());
        let is_counted = |position: usize| pool.is_counted(body.types[args[position]]);
        let is_inout = |position: usize| matches!(body.nodes[args[position]], Node::Inout { .. });
        if !(0..args.len()).any(is_counted) {
            return self.operation(node, args, |_| false);
        }
        let modes = self.modes.of(self.program, func);
        let is_owned = |position: usize| modes.is_owned(position) && is_counted(position);
        let mut kept: Vec<bool> = (0..args.len()).map(is_owned).collect();
        // A borrowed part must not keep its dying holder alive, which may share with what the callee writes to.
        if (0..args.len()).any(|position| kept[position] || (is_inout(position) && is_counted(position))) {
            for (kept, &arg) in kept.iter_mut().zip(args) {
                let place = self.resolve(arg);
                let is_whole = matches!(body.nodes[arg], Node::Local(local) if !self.moves.is_view(local));
                *kept |= !is_whole && place.needs & !self.live.get(place.local) != 0;
            }
        }
        self.operation(node, args, |position| kept[position]);
    }

    /// The first part is taken over if that may let the others be appended to it: if it dies here, or lies in the
    /// local that the result `replaces` a part of.
    fn concat(&mut self, node: NodeId, parts: &[NodeId], replaces: Option<LocalId>) {
        let is_extended = parts.first().is_some_and(|&first| {
            let place = self.resolve(first);
            self.body.types[first] == TypeId::STRING
                && (self.is_movable(place) || replaces.is_some_and(|local| self.body.root_local(first) == Some(local)))
        });
        self.operation(node, parts, |position| position == 0 && is_extended);
    }

    fn build(&mut self, node: NodeId, build: &Build) {
        let mut early_base = build.base;
        if build.base.get().is_some_and(|base| self.moves.is_read_in_place(self.body, base))
            && let mut base = self.resolve(build.base)
            && let Some(own) = base.own.filter(|own| own.is_split())
        {
            let is_last = self.is_movable(base);
            for &(field, _) in &build.fields {
                base.needs &= !self.cells.field(own, self.body.types[node], field).mask();
            }
            if is_last {
                self.live.add(base.local, base.needs & own.mask());
            }
            self.need(base, (node, Moment::After));
            self.set_access(build.base, if is_last { Access::Move } else { Access::Read });
            self.set_flag(build.base, LATE_BASE);
            early_base = NodeId::NONE;
        }
        build.fields.iter().rev().for_each(|&(_, value)| self.value(value));
        self.value(early_base);
    }

    fn assign(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        let target = self.resolve(place);
        self.need(target, (node, Moment::After));
        if let Some(own) = target.own {
            self.live.remove(target.local, own.mask());
            self.set_flag(node, FINDS_EMPTY);
        }
        match self.body.nodes[value] {
            Node::Concat { parts } if target.own.is_none() => {
                self.concat(value, &self.body.lists[parts], self.body.root_local(place));
            }
            _ => self.value(value),
        }
        self.steps(place);
    }

    /// Makes all of a local live, if it holds its value.
    fn revive(&mut self, local: LocalId) {
        let mask = self.held_cells(local);
        self.live.add(local, mask);
    }

    /// Passes the point at which a local gets its value. What nothing reads dies there.
    fn define(&mut self, local: LocalId, at: Point) {
        let mask = self.held_cells(local);
        if mask != 0 {
            self.release(local, mask & !self.live.get(local), at);
            self.live.remove(local, mask);
        }
    }

    fn held_cells(&mut self, local: LocalId) -> u64 {
        if self.moves.is_view(local) { 0 } else { self.cells.whole(self.body.locals[local].ty).mask() }
    }

    fn need_place(&mut self, place: NodeId, until_after: NodeId) {
        let place = self.resolve(place);
        self.need(place, (until_after, Moment::After));
    }

    fn need(&mut self, place: Use, until: Point) {
        if place.needs != 0 {
            self.release(place.local, place.needs & !self.live.get(place.local), until);
            self.live.add(place.local, place.needs);
        }
    }

    fn release(&mut self, local: LocalId, dying: u64, at: Point) {
        if dying != 0 && !self.is_rehearsal && !self.live.is_doomed() {
            let ty = self.body.locals[local].ty;
            let whole = self.cells.whole(ty);
            self.release_within(local, dying, at, (whole, ty), &mut Vec::new());
        }
    }

    /// Notes the largest places that `dying` covers, within the one at `path`.
    fn release_within(
        &mut self,
        local: LocalId,
        dying: u64,
        at: Point,
        (extent, ty): (Extent, TypeId),
        path: &mut Vec<u32>,
    ) {
        if dying & extent.mask() == 0 {
            return;
        }
        if dying & extent.mask() == extent.mask() {
            let start = self.moves.release_fields.len();
            self.moves.release_fields.extend_from_slice(path);
            self.moves.releases.push(ReleaseRow { at, local, fields: start..start + path.len() });
            return self.set_flag(at.0, 1 << at.1 as u8);
        }
        let definition = self.program.pool().definition(ty).expect("only a struct has several cells");
        for (number, field) in (0..).zip(&definition.variants[0].fields) {
            let inner = self.cells.field(extent, ty, number);
            path.push(number);
            self.release_within(local, dying, at, (inner, field.ty), path);
            path.pop();
        }
    }

    fn set_access(&mut self, node: NodeId, access: Access) {
        if !self.is_rehearsal {
            self.moves.note(node).access = access;
        }
    }

    fn set_flag(&mut self, node: NodeId, flag: u8) {
        if !self.is_rehearsal {
            self.moves.note(node).flags |= flag;
        }
    }
}
