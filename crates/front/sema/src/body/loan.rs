//! `&place` as the subject of `match`, `is` or `for`, whose bindings are the parts themselves.
//!
//! A binding is an *alias*: it holds nothing, and each mention of it stands for the whole path to its part. So a write
//! unshares what lies on the way, as any other does, and no later stage knows of aliases.
//!
//! Why the path stays good: while an alias is in scope, nothing else can name the place, or anything that holds it. So
//! no variant on the way is replaced, no array shrinks and no key is removed.

use cerune_base::{NodeId, Set, Span};
use cerune_hir::{LocalId, Node, TypeId};
use cerune_uir as uir;

use super::path::{Atom, Path, Step, WrittenStep};
use super::pattern::PartId;
use super::{ANY, Typed};
use crate::checker::Checker;

/// A place whose pattern has been checked, and whose guard or body has not.
pub(super) struct Loan {
    place: uir::NodeId,
    path: Path,
    /// The nodes after this one lie in its scope.
    start: uir::NodeId,
    has_bindings: bool,
}

impl Checker<'_> {
    /// Checks what patterns are matched against, and gives the part that it is. After `&`, the statements that settle
    /// the place go on the pending list, and the value has only a type and a span.
    pub(super) fn subject(&mut self, node: uir::NodeId) -> (Typed, PartId) {
        let uir::Node::Inout { place } = self.code.nodes[node] else {
            let value = self.expression(node, ANY);
            return (value, self.draft.parts.root(value.ty));
        };
        let (value, path) = self.lend(place);
        let root = self.draft.parts.root(value.ty);
        self.draft.parts.lent.insert(root, path);
        (value, root)
    }

    /// In a body that has failed, the path is one that nothing else names.
    pub(super) fn lend(&mut self, place: uir::NodeId) -> (Typed, Path) {
        let errors = self.report.errors.len();
        let mut value = self.place(place);
        let root = self.written_steps(value.node).0;
        if self.report.errors.len() > errors
            || !matches!(self.draft.body.nodes[root], Node::Local(local) if local != LocalId::NONE)
        {
            let stand_in = self.nameless_local(value.ty, self.span(place));
            value = self.emit(place, Node::Local(stand_in), value.ty);
        }
        (value, self.settle(value.node, false))
    }

    /// The path of `part`, if that lies in a `&place`.
    pub(super) fn path_of_part(&self, part: PartId, span: Span) -> Option<Path> {
        let parts = &self.draft.parts;
        if parts.lent.is_empty() {
            return None;
        }
        let mut inward: Vec<_> = parts.outward(part).collect();
        let mut path = parts.lent.get(&inward.pop()?)?.clone();
        for part in inward.into_iter().rev().map(|id| parts[id]) {
            let definition = self.unit.pool.definition(parts[part.parent].ty);
            let field = definition.map_or(0, |definition| definition.field_key(part.variant, part.field));
            if let Some(boxed) = part.box_type.get() {
                path.push(Step::Field(field), boxed, span);
                path.push(Step::Element(Atom::ZERO), part.ty, span);
            } else {
                path.push(Step::Field(field), part.ty, span);
            }
        }
        Some(path)
    }

    /// Makes an alias of each binding that is for a part of a `&place`.
    pub(super) fn alias_bindings(&mut self, bindings: &[(PartId, LocalId)]) {
        for &(part, local) in bindings {
            if let Some(path) = self.path_of_part(part, self.draft.body.locals[local].span) {
                self.alias(local, path);
            }
        }
    }

    pub(super) fn alias(&mut self, local: LocalId, path: Path) {
        let unused = &mut self.draft.body.locals[local];
        (unused.name, unused.ty) = (None, TypeId::BOOL);
        self.draft.aliases.push((local, path));
    }

    /// Opens the loan of `subject`, if that is a `&place`.
    pub(super) fn open_loan(&mut self, subject: uir::NodeId, path: Path, start: uir::NodeId, has_bindings: bool) {
        if let uir::Node::Inout { place } = self.code.nodes[subject] {
            self.draft.loans.push(Loan { place, path, start, has_bindings });
        }
    }

    /// Reports a write by `node`, which is part of a guard or head, to a place of the loans from the `first` on.
    pub(super) fn check_unwritten(&mut self, first: usize, node: NodeId) {
        for loan in first..self.draft.loans.len() {
            let overlaps = |place| {
                let (root, steps) = self.written_steps(place);
                let Node::Local(local) = self.draft.body.nodes[root] else { return false };
                let steps = steps.into_iter().map(|(_, step)| match step {
                    WrittenStep::Field(field) => Step::Field(field),
                    WrittenStep::Index(_) | WrittenStep::Key(_) => Step::Element(Atom::ZERO),
                });
                self.draft.loans[loan].path.may_overlap(std::iter::once(Step::Root(local)).chain(steps))
            };
            if let Some(place) = self.find_write(node, &overlaps) {
                let span = self.draft.body.spans[self.written_steps(place).0].to(self.draft.body.spans[place]);
                return self.written_too_early(loan, span);
            }
        }
    }

    /// The same for a `&place` that stands at `span` in a guard or head.
    pub(super) fn check_unlent(&mut self, first: usize, path: &Path, span: Span) {
        if let Some(loan) =
            (first..self.draft.loans.len()).find(|&loan| self.draft.loans[loan].path.may_overlap(path.steps()))
        {
            self.written_too_early(loan, span);
        }
    }

    #[cold]
    fn written_too_early(&mut self, loan: usize, span: Span) {
        let place = self.place_span(self.draft.loans[loan].place);
        let error = self
            .diagnostic(span, format!("cannot change a part of `{}` while it is being matched", self.text(place)))
            .related(self.at(place), "it is matched here");
        self.error(error.note("a guard, and the rest of a head, may only read it; change it in the body"));
    }

    /// Closes the loans from the `first` on, whose scopes end with `body`.
    #[inline]
    pub(super) fn close_loans(&mut self, first: usize, body: uir::NodeId) {
        while self.draft.loans.len() > first
            && let Some(loan) = self.draft.loans.pop()
        {
            if loan.has_bindings {
                self.check_mentions(&loan, body);
            }
        }
    }

    fn check_mentions(&mut self, loan: &Loan, last: uir::NodeId) {
        let lent = self.steps(loan.place);
        let uir::Node::Local(variable) = self.code.nodes[lent[0]] else { return };
        // Going backward, the first of the nodes of a place is its outermost.
        let (mut inner_steps, mut closure_start, mut clash) =
            (Set::<uir::NodeId>::default(), uir::NodeId(u32::MAX), None);
        for node in (loan.start.0 + 1..=last.0).rev().map(uir::NodeId) {
            let is_in_closure = node >= closure_start;
            match self.code.nodes[node] {
                uir::Node::Closure(id) => closure_start = closure_start.min(self.code.closures[id].first_node),
                uir::Node::Call { .. }
                    if self.code.called_local(node) == Some(variable) && self.is_callable(variable) =>
                {
                    clash = Some((self.span(node), is_in_closure));
                }
                uir::Node::Local(_) | uir::Node::Field { .. } | uir::Node::Index { .. }
                    if !inner_steps.remove(&node) =>
                {
                    let steps = self.steps(node);
                    let is_of_variable =
                        matches!(self.code.nodes[steps[0]], uir::Node::Local(root) if root == variable);
                    if is_of_variable && (is_in_closure || self.may_overlap(&steps, &lent)) {
                        clash = Some((self.place_span(node), is_in_closure));
                    }
                    inner_steps.extend(&steps[..steps.len() - 1]);
                }
                _ => {}
            }
        }
        let Some((span, is_in_closure)) = clash else { return };
        let place = self.place_span(loan.place);
        let message =
            format!("cannot use `{}` here, where the parts of `&{}` are bound", self.text(span), self.text(place));
        let error = self.diagnostic(span, message).related(self.at(place), "its parts are bound here");
        self.error(error.note(if is_in_closure {
            "a closure copies the whole of each variable that it mentions; copy what it needs beforehand"
        } else {
            "use the bindings, or copy what you need beforehand; only the variable's other fields may be named"
        }));
    }
}
