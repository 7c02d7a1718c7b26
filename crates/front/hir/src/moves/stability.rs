//! Decides which places can be read where they lie, because nothing writes to them while their value is in use.
//!
//! An operand that a later `&` may change is marked [`Access::Copy`], as is the subject of a loop that writes to it.
//! The bindings of a subject that stays put become views.

use cerune_base::{NodeId, Table};

use super::demand::{Demand, demands};
use super::{Access, Modes, Moves};
use crate::{Arm, Body, LocalId, Loop, Node, Program};

/// Beyond this many operands with an `&` in them, the others are copied on mere suspicion.
const MAX_WRITERS: usize = 16;

pub(super) fn settle(moves: &mut Moves, program: &dyn Program, body: &Body, modes: &Modes) {
    let mut stability = Stability { moves, program, body, modes, demands: None };
    if body.nodes.rows.iter().any(|node| matches!(node, Node::Inout { .. })) {
        stability.find_exposures();
        stability.protect_operands();
    }
    if body.matches.is_empty() && !body.loops.rows.iter().any(|head| matches!(head, Loop::Each { .. })) {
        return;
    }
    // Parents come first, since a subject may be a binding of an outer one.
    for node in body.nodes.rows.iter().rev() {
        match *node {
            Node::Match { subject, arms } if !body.types[subject].is_scalar() => {
                stability.settle_match(subject, &body.matches[arms]);
            }
            Node::Loop { head, body: inside } => {
                if let Loop::Each { element, subject, .. } = body.loops[head] {
                    stability.settle_each(element, subject, inside);
                }
            }
            _ => {}
        }
    }
}

struct Stability<'a> {
    moves: &'a mut Moves,
    program: &'a dyn Program,
    body: &'a Body,
    modes: &'a Modes,
    demands: Option<Table<LocalId, Demand>>,
}

/// A place, up to its first index. A write below an index may move the whole array.
struct Path {
    local: LocalId,
    fields: Vec<u32>,
}

impl Path {
    fn of(body: &Body, mut node: NodeId) -> Option<Self> {
        let mut fields = Vec::new();
        loop {
            node = match body.nodes[node] {
                Node::Local(local) => {
                    fields.reverse();
                    return Some(Self { local, fields });
                }
                Node::Field { base, field } => {
                    fields.push(field);
                    base
                }
                Node::Index { base, .. } => {
                    fields.clear();
                    base
                }
                _ => return None,
            }
        }
    }

    fn overlaps(&self, body: &Body, place: NodeId) -> bool {
        body.root_local(place) == Some(self.local)
            && Self::of(body, place).is_some_and(|other| self.fields.iter().zip(&other.fields).all(|(a, b)| a == b))
    }
}

impl Stability<'_> {
    fn find_exposures(&mut self) {
        let body = self.body;
        for (id, node) in body.nodes.iter() {
            let mut bits = 0;
            body.each_child(id, |child| bits |= self.moves.exposures[child]);
            if let Node::Inout { place } = *node
                && let Some(local) = body.root_local(place)
            {
                bits |= 1 << (local.0 % 64);
                self.moves.roles[local].is_exposed = true;
            }
            self.moves.exposures.push(bits);
        }
    }

    fn protect_operands(&mut self) {
        let body = self.body;
        let mut is_target = Table::filled(body.nodes.len(), false);
        let mut operands = Vec::new();
        for (id, node) in body.nodes.iter().rev() {
            if self.moves.exposures[id] == 0 {
                continue;
            }
            operands.clear();
            match *node {
                Node::Assign { place, .. } | Node::Update { place, .. } | Node::Inout { place } => {
                    is_target[place] = true;
                }
                Node::Field { base, .. } | Node::Index { base, .. } if is_target[id] => is_target[base] = true,
                Node::Index { .. }
                | Node::Compare { .. }
                | Node::Concat { .. }
                | Node::Array { .. }
                | Node::Build(_)
                | Node::Call { .. }
                | Node::Builtin { .. }
                | Node::Raw { .. } => body.each_child(id, |child| operands.push(child)),
                Node::Assert { condition, message } => {
                    if let Some(sides) = body.asserted_sides(condition) {
                        operands.extend(sides.into_iter().chain(message.get()));
                    }
                }
                _ => {}
            }
            self.protect(&operands);
        }
    }

    /// Marks each operand that a later one may change, or that the operation itself may, through an `&`.
    fn protect(&mut self, operands: &[NodeId]) {
        let body = self.body;
        let is_inout = |node: NodeId| matches!(body.nodes[node], Node::Inout { .. });
        let mut writers: Vec<NodeId> = operands.iter().copied().filter(|&node| is_inout(node)).collect();
        for &operand in operands.iter().rev().filter(|&&node| !is_inout(node)) {
            if let Some(path) = self.writable_path(operand)
                && (writers.len() > MAX_WRITERS || writers.iter().any(|&writer| self.writes(writer, &path)))
            {
                self.moves.note(operand).access = Access::Copy;
            }
            if self.moves.exposures[operand] != 0 {
                writers.push(operand);
            }
        }
    }

    fn settle_match(&mut self, subject: NodeId, arms: &[Arm]) {
        let (body, pool) = (self.body, self.program.pool());
        let mut path = self.writable_path(subject);
        if path
            .as_ref()
            .is_some_and(|path| arms.iter().any(|arm| arm.guard.get().is_some_and(|guard| self.writes(guard, path))))
        {
            self.moves.note(subject).access = Access::Copy;
            path = None;
        }
        let home = self.moves.home(body, subject).filter(|_| self.moves.access(subject) == Access::Read);
        let is_counted = pool.is_counted(body.types[subject]);
        for arm in arms {
            let aggregates =
                || arm.bindings.iter().map(|&(_, local)| local).filter(|&local| !body.locals[local].ty.is_scalar());
            if aggregates().next().is_none() || path.as_ref().is_some_and(|path| self.writes(arm.body, path)) {
                continue;
            }
            // One view would keep the whole subject alive, so an arm that keeps any binding holds them all.
            let has_views = match home {
                Some(local) if is_counted && !self.moves.is_view(local) => {
                    let wanted = self
                        .demands
                        .get_or_insert_with(|| demands(body, pool, &mut |callee| self.modes.of(self.program, callee)));
                    aggregates().all(|local| wanted[local] < Demand::Kept)
                }
                Some(_) => true,
                None => !is_counted,
            };
            aggregates().for_each(|local| self.moves.roles[local].is_view = has_views);
        }
    }

    fn settle_each(&mut self, element: LocalId, subject: NodeId, inside: NodeId) {
        if self.writable_path(subject).is_some_and(|path| self.writes(inside, &path)) {
            self.moves.note(subject).access = Access::Copy;
        }
        let local = self.body.locals[element];
        self.moves.roles[element].is_view = !local.is_writable && !local.ty.is_scalar();
    }

    /// Where `node` lies, if it is no scalar and something could write there.
    fn writable_path(&self, node: NodeId) -> Option<Path> {
        let body = self.body;
        let is_writable = !body.types[node].is_scalar() && body.locals[body.root_local(node)?].is_writable;
        Path::of(body, node.get().filter(|_| is_writable)?)
    }

    fn writes(&self, node: NodeId, path: &Path) -> bool {
        let body = self.body;
        match body.nodes[node] {
            Node::Assign { place, .. } | Node::Update { place, .. } | Node::Inout { place }
                if path.overlaps(body, place) =>
            {
                true
            }
            _ if body.types[node] != crate::TypeId::VOID && !self.moves.may_change(node, path.local) => false,
            _ => {
                let mut is_written = false;
                body.each_child(node, |child| is_written = is_written || self.writes(child, path));
                is_written
            }
        }
    }
}
