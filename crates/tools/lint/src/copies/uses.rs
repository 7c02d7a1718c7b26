//! What each mention of a variable does to it.

use cerune_base::Span;
use cerune_hir::{Program, Type};
use cerune_uir::{LocalId, Node, NodeId};

use super::Finder;
use crate::flow::{Action, Step};

/// A fixed array with fewer elements is copied in a few instructions.
const LEAST_FIXED_LENGTH: u64 = 64;

/// A copy is judged only if it and its source are each mentioned no more often than this while it lives.
const MOST_MENTIONS: usize = 64;

impl Finder<'_> {
    /// Those of `local` after the node `after`, through the node `last`.
    pub(super) fn mentions_between(&self, local: LocalId, after: NodeId, last: NodeId) -> Option<&[Step]> {
        let all = &self.mentions[local.0 as usize];
        let [start, end] = [after, last].map(|node| all.partition_point(|step| step.place <= node));
        all.get(start..end).filter(|steps| steps.len() <= MOST_MENTIONS)
    }

    /// Whether the variable at the root of `place` is declared outside the loop `repeater`.
    pub(super) fn outlives(&self, place: NodeId, repeater: NodeId) -> bool {
        let start = self.declaration.span(repeater).start;
        self.declaration.root(place).is_some_and(|root| self.declaration.local(root).name.span.start < start)
    }

    pub(super) fn is_element(&self, place: NodeId) -> bool {
        self.declaration.steps(place).any(|step| matches!(self.declaration.code.nodes[step], Node::Index { .. }))
    }

    /// Whether a value here has elements, which a write to one of two holders duplicates.
    pub(super) fn is_buffer(&self, span: Span) -> bool {
        let pool = self.declaration.module.linter.unit.pool();
        let is_collection = |ty| pool.definition(ty).is_some_and(|definition| definition.collection.is_some());
        self.declaration
            .facts()
            .ty(span)
            .is_some_and(|ty| matches!(pool.ty(ty), Type::Dynamic { .. }) || is_collection(ty))
    }

    pub(super) fn is_long_fixed_array(&self, span: Span) -> bool {
        let pool = self.declaration.module.linter.unit.pool();
        matches!(
            self.declaration.facts().ty(span).map(|ty| pool.ty(ty)),
            Some(Type::Fixed { length: LEAST_FIXED_LENGTH.., .. })
        )
    }

    /// Whether `local` takes its first value out of a place, and leaves nothing there.
    pub(super) fn is_moved(&self, local: LocalId) -> bool {
        let moved = self.declaration.facts().moved(self.declaration.module.linter);
        moved.variables.contains(&self.declaration.local(local).name.span)
    }

    pub(super) fn is_write(&self, step: &Step) -> bool {
        match step.action {
            Action::Replace | Action::Change => true,
            Action::Lend { .. } => self.declaration.facts().is_lent(self.declaration.span(step.place)),
            Action::Pass | Action::Read | Action::ReadWhole => false,
        }
    }

    pub(super) fn writes_elements(&self, step: &Step) -> bool {
        let declaration = self.declaration;
        let indexed = declaration.steps(step.place).filter_map(|node| match declaration.code.nodes[node] {
            Node::Index { base, .. } => Some(base),
            _ => None,
        });
        let lent = matches!(step.action, Action::Lend { .. }).then_some(step.place);
        self.is_write(step) && indexed.chain(lent).any(|node| self.is_buffer(declaration.span(node)))
    }
}
