//! Rewrites a copy that is changed and stored back, so that its source is changed in place.

use cerune_base::Span;
use cerune_uir::{LocalId, Node, NodeId};

use super::source::{Manner, Origin};
use super::{Copy, Finder};
use crate::flow::Action;

/// More nodes than this between the copy and its store are left to the user.
const MOST_NODES: usize = 4096;

impl Finder<'_> {
    /// `None` unless the result is sure to mean the same. Nothing before `put_back` mentions the source.
    pub(super) fn in_place(&self, copy: &Copy, put_back: NodeId) -> Option<Vec<(Span, String)>> {
        let (declaration, origin) = (self.declaration, copy.source.origin);
        let (key, default) = match origin {
            Origin::Place(_) => (NodeId::NONE, NodeId::NONE),
            Origin::Entry { key, default, .. } => (key, default),
        };
        let mut between = (copy.start.0..put_back.0).map(NodeId);
        if !matches!(copy.source.manner, Manner::Plain | Manner::Sliced)
            || between.len() > MOST_NODES
            || between.any(|node| self.is_detour(node))
            || !self.is_steady([origin.holder(), key], copy, put_back)
        {
            return None;
        }
        let [taken, returned] =
            [copy.start, put_back].map(|statement| declaration.absolute(declaration.span(statement)));
        let mut edits = vec![declaration.module.removal(taken), declaration.module.removal(returned)];
        if default != NodeId::NONE {
            let [map, key, default] = [origin.holder(), key, default].map(|node| declaration.spelling(node));
            edits[0] = (taken, format!("{map}.ensure({key}, {default});"));
        }
        for step in &copy.mentions[..copy.mentions.len() - 1] {
            let root = declaration.steps(step.place).last()?;
            // The name alone may be the short form of a field.
            if root == step.place && !matches!(step.action, Action::Lend { .. }) {
                return None;
            }
            edits.push((declaration.absolute(declaration.span(root)), self.spelling(origin)));
        }
        edits.sort();
        Some(edits)
    }

    /// Whether `node` may leave before the store, or give another meaning to a name in the source.
    fn is_detour(&self, node: NodeId) -> bool {
        let declaration = self.declaration;
        let hides = |local| declaration.local(local).hides != LocalId::NONE;
        match declaration.code.nodes[node] {
            Node::Break { .. } | Node::Continue { .. } | Node::Return { .. } | Node::Try { .. } => true,
            Node::Closure(_) => true,
            Node::Let { local, .. } => hides(local),
            other => declaration.bindings(other).into_iter().any(|(local, _)| hides(local)),
        }
    }

    /// Whether the `operands`, which may be `NONE`, have no effect and mean the same until `put_back`.
    fn is_steady(&self, operands: [NodeId; 2], copy: &Copy, put_back: NodeId) -> bool {
        let (declaration, mut pending) =
            (self.declaration, Vec::from_iter(operands.into_iter().filter_map(NodeId::get)));
        let source = declaration.steps(copy.source.origin.holder()).last();
        let is_unwritten = |local| {
            let mentions = self.mentions_between(local, copy.start, put_back);
            mentions.is_some_and(|steps| !steps.iter().any(|step| self.is_write(step)))
        };
        while let Some(node) = pending.pop() {
            match declaration.code.nodes[node] {
                Node::Int { .. } | Node::String(_) | Node::Bool(_) | Node::Path(_) => {}
                Node::Local(local) if Some(node) == source || is_unwritten(local) => {}
                Node::Field { base: only, .. }
                | Node::Convert { operand: only, .. }
                | Node::Unary { operand: only, .. } => pending.push(only),
                Node::Index { base: lhs, index: rhs } | Node::Binary { lhs, rhs, .. } => pending.extend([lhs, rhs]),
                _ => return false,
            }
        }
        true
    }
}
