//! What the HIR knows of a declaration, by the spans of its text. For a generic one, that of its first instance.
//!
//! Text that the HIR lacks has no facts.

use std::cell::OnceCell;
use std::sync::Arc;

use cerune_base::{FuncId, Id, Map, NodeId, Set, Span};
use cerune_hir::{Access, Body, Instance, Moves, Node, Program, TypeId};

use crate::Linter;

#[derive(Default)]
pub struct Facts {
    bodies: Vec<(FuncId, Arc<Body>)>,
    /// Of each expression, and of each local by its name.
    types: Map<Span, TypeId>,
    calls: Map<Span, Call>,
    /// Where each place ends that is passed as `inout`.
    lent: Set<u32>,
    moved: OnceCell<Moved>,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub callee: FuncId,
    pub inout_count: usize,
}

/// Where a value moves, and so gets no second holder.
#[derive(Default)]
pub struct Moved {
    /// The names of the variables that take their first value out of a place, and leave nothing there.
    pub variables: Set<Span>,
    /// Each call, and the position of an argument that is taken out of a place, and leaves nothing there.
    pub arguments: Set<(Span, usize)>,
}

impl Facts {
    /// `functions` are all that are made from the declaration.
    pub fn of(linter: &Linter, functions: &[FuncId]) -> Self {
        let pool = linter.unit.pool();
        let holder = |func| match pool.instance(func) {
            Instance::Closure(closure) => Some(closure.parent),
            Instance::Declared { .. } => Some(func),
            _ => None,
        };
        let (first, mut facts) = (functions.iter().find_map(|&func| holder(func)), Self::default());
        for &func in functions.iter().filter(|&&func| first.is_some() && holder(func) == first) {
            if let Ok(body) = linter.unit.check(func) {
                facts.take_in(&body);
                facts.bodies.push((func, body));
            }
        }
        facts
    }

    fn take_in(&mut self, body: &Body) {
        // A parent comes last, and so wins a span that it shares with what it is made of.
        for (id, node) in body.nodes.iter().filter(|&(id, _)| body.types[id] != TypeId::VOID || is_call(body, id)) {
            self.types.insert(body.spans[id], body.types[id]);
            match *node {
                Node::Call { func, args } => {
                    let lent = body.lists[args].iter().filter(|&&arg| matches!(body.nodes[arg], Node::Inout { .. }));
                    self.calls.insert(body.spans[id], Call { callee: func, inout_count: lent.count() });
                }
                Node::Inout { .. } => _ = self.lent.insert(body.spans[id].end),
                _ => {}
            }
        }
        self.types.extend(body.locals.rows.iter().filter(|it| it.name.is_some()).map(|local| (local.span, local.ty)));
    }

    pub fn ty(&self, span: Span) -> Option<TypeId> {
        self.types.get(&span).copied()
    }

    pub fn call(&self, span: Span) -> Option<Call> {
        self.calls.get(&span).copied()
    }

    pub fn is_lent(&self, place: Span) -> bool {
        self.lent.contains(&place.end)
    }

    /// Only for a program with no errors, since it looks into every callee.
    pub fn moved(&self, linter: &Linter) -> &Moved {
        self.moved.get_or_init(|| {
            let (mut moved, mut moves) = (Moved::default(), Moves::default());
            for (func, body) in &self.bodies {
                moves.analyze(linter.unit, *func, body, &linter.modes);
                moved.take_in(body, &moves);
            }
            moved
        })
    }
}

impl Moved {
    fn take_in(&mut self, body: &Body, moves: &Moves) {
        let is_taken = |node| matches!(moves.access(node), Access::Move | Access::Vacate);
        let mut stand_ins = vec![None; body.nodes.len()];
        for (id, node) in body.nodes.iter().rev() {
            match *node {
                Node::Let { local, value } if is_taken(value) => _ = self.variables.insert(body.locals[local].span),
                Node::Assign { place, value } if let Node::Call { args, .. } = body.nodes[value] => {
                    stand_ins[value.index()] = moves.stand_in(body, place, &body.lists[args]);
                }
                Node::Call { args, .. } => {
                    for (position, &arg) in body.lists[args].iter().enumerate() {
                        if is_taken(arg) || stand_ins[id.index()] == Some(position) {
                            self.arguments.insert((body.spans[id], position));
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

fn is_call(body: &Body, node: NodeId) -> bool {
    matches!(body.nodes[node], Node::Call { .. })
}
