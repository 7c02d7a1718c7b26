//! Turns the known functions of one body into their captures, and redirects the calls that take them.

use std::sync::Arc;

use cerune_base::{FuncId, Id, List, Map, NodeId, Set};
use cerune_hir::{Bits, Body, Constant, Instance, InternPool, LocalId, Node, Program, Raw, TypeId, Value};

use super::Specialized;

pub(super) struct Rewritten {
    pub body: Arc<Body>,
    /// The closures and adapters of which it no longer makes a function value.
    pub only_called: Vec<FuncId>,
}

struct Rewriter<'a> {
    pool: &'a InternPool,
    body: Body,
    /// The locals that hold bare captures, and of which function.
    known: Map<LocalId, FuncId>,
    unboxed: Vec<FuncId>,
}

impl Specialized<'_> {
    pub(super) fn rewrite(&self, func: FuncId, lendings: &Map<NodeId, u64>) -> Rewritten {
        let (pool, source) = (self.pool(), self.source(func));
        let original = self.original.body(source);
        let mut rewriter = Rewriter { pool, body: original.clone(), known: Map::default(), unboxed: Vec::new() };
        for &(position, known) in self.given(func) {
            rewriter.retype(LocalId::new(position), known);
        }
        for &node in &original.nodes.rows {
            if let Node::Let { local, value } = node
                && let Some(known) = rewriter.made_by(value)
                && self.is_only_called(source, local)
            {
                rewriter.unbox(value, known);
                rewriter.retype(local, known);
            }
        }
        for (id, &node) in original.nodes.iter() {
            if let Node::Call { func, args } = node {
                let target = self.target(&mut rewriter, func, args, lendings.get(&id).copied().unwrap_or(0));
                rewriter.body.nodes[id] = Node::Call { func: target, args };
                rewriter.body.callees.extend((target != func).then_some(target));
            }
        }
        rewriter.finish()
    }

    /// What to call in place of `func`. It unboxes the arguments which that takes as captures.
    fn target(&self, rewriter: &mut Rewriter, func: FuncId, args: List, borrowed: u64) -> FuncId {
        let is_indirect = matches!(self.pool().instance(func), Instance::Invoke(_));
        let mut given = Vec::new();
        for position in 0..rewriter.body.lists[args].len() {
            let arg = rewriter.body.lists[args][position];
            if let Some(known) = rewriter.function_in(arg)
                && if is_indirect { position == 0 } else { self.is_open(func, position) }
            {
                rewriter.unbox(arg, known);
                given.push((position, known));
            }
        }
        match given[..] {
            [] if borrowed == 0 => func,
            [(_, known)] if is_indirect => known,
            _ => self.pool().intern_instance(Instance::Specialized { func, given: given.into(), borrowed }),
        }
    }
}

impl Rewriter<'_> {
    fn retype(&mut self, local: LocalId, known: FuncId) {
        self.body.locals[local].ty = self.pool.captures_type(known);
        self.known.insert(local, known);
    }

    fn function_in(&self, node: NodeId) -> Option<FuncId> {
        match self.body.nodes[node] {
            Node::Local(local) => self.known.get(&local).copied(),
            _ => self.made_by(node),
        }
    }

    /// The function of which `node` makes a value.
    fn made_by(&self, node: NodeId) -> Option<FuncId> {
        let environment = match self.body.nodes[node] {
            Node::Raw { op: Raw::Close, args } => self.body.types[self.body.lists[args][0]],
            Node::Const(value) if let Value::Function { environment, .. } = *self.pool.value(value) => {
                self.pool.value(environment).ty()
            }
            _ => return None,
        };
        self.pool.function_of_environment(environment)
    }

    /// Has `node` give the captures of `known`, where it gave a function value.
    fn unbox(&mut self, node: NodeId, known: FuncId) {
        self.body.types[node] = self.pool.captures_type(known);
        self.body.nodes[node] = match self.body.nodes[node] {
            Node::Local(_) => return,
            Node::Raw { args, .. } => {
                let Node::Array { elements } = self.take(self.body.lists[args][0]) else {
                    unreachable!("a closure is made of an array of its captures")
                };
                self.take(self.body.lists[elements][0])
            }
            Node::Const(value)
                if let Value::Function { environment, .. } = *self.pool.value(value)
                    && let Some(Constant::Pooled(captures)) = self.pool.value(environment).parts().next() =>
            {
                Node::Const(captures)
            }
            other => unreachable!("{other:?} is no known function"),
        };
        self.unboxed.push(known);
    }

    /// Takes a node out of the tree.
    fn take(&mut self, node: NodeId) -> Node {
        self.body.types[node] = TypeId::I64;
        std::mem::replace(&mut self.body.nodes[node], Node::Scalar(Bits::new(0)))
    }

    fn finish(mut self) -> Rewritten {
        let (mut still_made, mut constants) = (Set::default(), Set::default());
        for (id, &node) in self.body.nodes.iter() {
            match node {
                Node::Const(value) if constants.insert(value) => still_made.extend(self.pool.functions_in(value)),
                _ => still_made.extend(self.made_by(id)),
            }
        }
        self.unboxed.retain(|known| !still_made.contains(known));
        Rewritten { body: Arc::new(self.body), only_called: self.unboxed }
    }
}
