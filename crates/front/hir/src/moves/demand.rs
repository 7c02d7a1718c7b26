//! What a body wants of the counted value in each local: to read it, to keep it, or to write to it.
//!
//! The walk goes backward and hands each expression the demand on its result, so a `Let` passes on what the uses of
//! its local have asked for.

use cerune_base::{FuncId, NodeId, Table};

use crate::{Body, InternPool, LocalId, Node, ParamModes, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    Read,
    /// A part of it may end up in the result. A copy serves, since the caller lets go before it can write to that.
    Lent,
    /// All of it is kept, so that a move saves a copy.
    Kept,
    /// It, or a part of it, may be written to, so that another holder would cause a duplication.
    Written,
}

impl Demand {
    /// The demand on a value, given this one on a part of it.
    fn on_whole(self) -> Self {
        if self == Self::Kept { Self::Lent } else { self }
    }
}

pub(super) fn demands(
    body: &Body,
    pool: &InternPool,
    modes_of: &mut dyn FnMut(FuncId) -> ParamModes,
) -> Table<LocalId, Demand> {
    let start = |local: &crate::Local| if local.is_writable { Demand::Written } else { Demand::Read };
    let mut walk = Walk { body, pool, modes_of, locals: body.locals.rows.iter().map(start).collect() };
    walk.visit(body.root, Demand::Read);
    walk.locals
}

struct Walk<'a> {
    body: &'a Body,
    pool: &'a InternPool,
    modes_of: &'a mut dyn FnMut(FuncId) -> ParamModes,
    locals: Table<LocalId, Demand>,
}

impl Walk<'_> {
    fn visit(&mut self, node: NodeId, demand: Demand) {
        let Some(node) = node.get() else { return };
        let body = self.body;
        let demand = if self.pool.is_counted(body.types[node]) { demand } else { Demand::Read };
        let kept = demand.max(Demand::Kept);
        match body.nodes[node] {
            Node::Local(local) => self.locals[local] = self.locals[local].max(demand),
            Node::Field { base, .. } => self.visit(base, demand.on_whole()),
            Node::Index { base, index } => {
                self.visit(index, Demand::Read);
                self.visit(base, demand.on_whole());
            }
            Node::Concat { parts } => {
                for (position, &part) in body.lists[parts].iter().enumerate() {
                    let is_extended = position == 0 && body.types[part] == TypeId::STRING && demand != Demand::Read;
                    self.visit(part, if is_extended { Demand::Written } else { Demand::Read });
                }
            }
            Node::Array { .. } | Node::Build(_) | Node::Try { .. } | Node::Return { .. } => {
                body.each_child(node, |child| self.visit(child, kept));
            }
            Node::Repeat { .. } | Node::Builtin { .. } => {
                body.each_child(node, |child| self.visit(child, demand.min(Demand::Lent)));
            }
            Node::Call { func, args } => {
                let mut modes = None;
                for (position, &arg) in body.lists[args].iter().enumerate() {
                    let inside = match self.pool.is_counted(body.types[arg]) {
                        true => modes.get_or_insert_with(|| (self.modes_of)(func)).demand(position),
                        false => Demand::Read,
                    };
                    let passed = match inside {
                        Demand::Lent => demand.on_whole(),
                        Demand::Kept => kept,
                        Demand::Read | Demand::Written => inside,
                    };
                    self.visit(arg, passed);
                }
            }
            Node::Raw { op, args } => {
                for (position, &arg) in body.lists[args].iter().enumerate() {
                    self.visit(arg, if op.keeps(position) { Demand::Written } else { Demand::Read });
                }
            }
            Node::Block { statements, value } => {
                self.visit(value, demand);
                body.lists[statements].iter().rev().for_each(|&statement| self.visit(statement, Demand::Read));
            }
            Node::If { .. } | Node::First { .. } => body.each_child(node, |child| self.visit(child, demand)),
            Node::Match { subject, arms } => {
                let mut wanted = Demand::Read;
                for arm in &body.matches[arms] {
                    self.visit(arm.body, demand);
                    self.visit(arm.guard, Demand::Read);
                    wanted = arm.bindings.iter().fold(wanted, |wanted, &(_, local)| wanted.max(self.locals[local]));
                }
                self.visit(subject, wanted.on_whole());
            }
            Node::Let { local, value } => self.visit(value, self.locals[local]),
            Node::Assign { place, value } => {
                self.visit(value, Demand::Written);
                self.visit(place, Demand::Read);
            }
            _ => body.each_child(node, |child| self.visit(child, Demand::Read)),
        }
    }
}
