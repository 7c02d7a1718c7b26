//! Where each local gets its first value.

use cerune_base::Map;
use cerune_uir::{LocalId, Loop, Node, NodeId};

use crate::declaration::Declaration;

/// The statement or expression that declares each local but a parameter or a counter.
pub struct Binders(Map<LocalId, NodeId>);

impl Binders {
    pub fn of(declaration: &Declaration) -> Self {
        let mut binders = Map::default();
        for (id, node) in declaration.nodes() {
            match node {
                Node::Let { local, .. } => _ = binders.insert(local, id),
                Node::Loop { head, .. } if let Loop::Each { element, .. } = declaration.code.loops[head] => {
                    binders.insert(element, id);
                }
                _ => binders.extend(declaration.bindings(node).into_iter().map(|(local, _)| (local, id))),
            }
        }
        Self(binders)
    }

    pub fn binder(&self, local: LocalId) -> Option<NodeId> {
        self.0.get(&local).copied()
    }

    /// The expression whose value, or a part of whose value, `local` starts with.
    pub fn source(&self, declaration: &Declaration, local: LocalId) -> Option<NodeId> {
        match declaration.code.nodes[self.binder(local)?] {
            Node::Let { value: source, .. }
            | Node::Match { subject: source, .. }
            | Node::Is { subject: source, .. } => Some(source),
            Node::Loop { head, .. } if let Loop::Each { subject, .. } = declaration.code.loops[head] => Some(subject),
            Node::Unpack { whole, .. } => self.source(declaration, whole),
            _ => None,
        }
    }

    /// Whether `local` is a part of a `&place`, and no copy.
    pub fn is_lent(&self, declaration: &Declaration, local: LocalId) -> bool {
        self.source(declaration, local).is_some_and(|source| declaration.unlent(source) != source)
    }
}
