//! Puts values into the boxes of recursive types, and takes them out. [`cerune_hir::Field::is_boxed`] says what one is.

use cerune_base::{NodeId, Span};
use cerune_hir::{Build, LocalId, Node, TypeId};
use cerune_uir as uir;

use super::Typed;
use super::path::{Atom, Step};
use crate::checker::Checker;

impl Checker<'_> {
    /// The type of the box in which this field lies, if it has one.
    #[inline]
    pub(super) fn box_type(&self, ty: TypeId, variant: u32, field: u32) -> Option<TypeId> {
        let field = self.unit.pool.definition(ty)?.variants.get(variant as usize)?.fields.get(field as usize)?;
        field.is_boxed.then_some(field.ty)
    }

    /// Makes a struct or variant of `ty`.
    pub(super) fn build(&mut self, mut build: Build, ty: TypeId, span: Span) -> Typed {
        // Its parts may not have been checked.
        if ty == TypeId::ERROR {
            (build.base, build.fields) = (NodeId::NONE, Box::default());
        }
        for (field, value) in &mut build.fields {
            if let Some(boxed) = self.box_type(ty, build.variant, *field) {
                let elements = self.draft.body.lists.push(&[*value]);
                *value = self.draft.push(Node::Array { elements }, boxed, span);
            }
        }
        let build = self.draft.body.builds.push(build);
        Typed { node: self.draft.push(Node::Build(build), ty, span), ty }
    }

    /// A local for an arm to bind to the one field of `variant`, whose type is `ty`; and the node that then reads that.
    pub(super) fn payload_holder(&mut self, whole: TypeId, variant: u32, ty: TypeId, span: Span) -> (LocalId, NodeId) {
        let boxed = self.box_type(whole, variant, 0);
        let holder = self.nameless_local(boxed.unwrap_or(ty), span);
        (holder, self.read_holder(holder, ty, span))
    }

    /// The value of type `ty` that `holder` is, or is the box of.
    pub(super) fn read_holder(&mut self, holder: LocalId, ty: TypeId, span: Span) -> NodeId {
        let held = self.draft.body.locals[holder].ty;
        let value = self.draft.push(Node::Local(holder), held, span);
        self.draft.body.locals[holder].is_box = held != ty;
        if held == ty { value } else { self.take_step(value, Step::Element(Atom::ZERO), ty, span).node }
    }

    /// `operand?`, which gives a `payload` or returns any `error`. `Try` knows nothing of boxes.
    pub(super) fn propagate(
        &mut self,
        node: uir::NodeId,
        operand: Typed,
        payload: TypeId,
        error: Option<TypeId>,
    ) -> Typed {
        let (result, span) = (self.draft.result, self.span(node));
        let fields = [(operand.ty, 0), (operand.ty, 1), (result, 1)];
        if self.report.has_failed() || fields.iter().all(|&(ty, variant)| self.box_type(ty, variant, 0).is_none()) {
            return self.emit(node, Node::Try { operand: operand.node }, payload);
        }
        let success = self.payload_holder(operand.ty, 0, payload, span);
        let error = error.map(|ty| self.payload_holder(operand.ty, 1, ty, span));
        let fields = error.map(|(_, value)| (0, value)).into_iter().collect();
        let value = self.build(Build { variant: 1, base: NodeId::NONE, fields }, result, span).node;
        let leave = self.draft.push(Node::Return { value }, TypeId::VOID, span);
        let (statements, value) = (self.draft.body.lists.push(&[leave]), self.dead_end(node));
        self.draft.body.types[value] = payload;
        let failure = self.draft.push(Node::Block { statements, value }, payload, span);
        let arms = [success, (error.map_or(LocalId::NONE, |(holder, _)| holder), failure)];
        Typed { node: self.two_way_match(operand.node, arms, payload, span), ty: payload }
    }
}
