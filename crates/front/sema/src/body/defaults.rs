//! The fields that the construction of a wide struct leaves out.
//!
//! Storing each default would make the code as long as the constructions times the fields. So the literal ones are
//! gathered in one constant, from which each construction starts.

use std::sync::Arc;

use cerune_base::ValueId;
use cerune_hir::{Constant, DeclId, Instance, Node, TypeId, Value, blank_constant};
use cerune_uir as uir;

use super::returned_value;
use crate::checker::Checker;
use crate::report::Item;

/// Up to so many stores, which passes can see through, are better than the copy of a constant.
pub(super) const MOST_STORED_DEFAULTS: usize = 32;

pub(super) struct LiteralDefaults {
    /// The struct with each literal default in its place, and a blank in each other field.
    pub value: ValueId,
    /// For each field, whether `value` has its default.
    pub is_given: Box<[bool]>,
}

pub(super) fn is_literal(node: uir::Node) -> bool {
    matches!(node, uir::Node::Int { .. } | uir::Node::Float { .. } | uir::Node::Bool(_) | uir::Node::String(_))
}

impl Checker<'_> {
    /// `None` if `owner` has an error, or a field that is too large for a blank.
    pub(super) fn literal_defaults(
        &mut self,
        node: uir::NodeId,
        owner: TypeId,
        decl: DeclId,
    ) -> Option<Arc<LiteralDefaults>> {
        if let Some(known) = self.draft.literal_defaults.get(&owner) {
            return known.clone();
        }
        let gathered = self.gather_defaults(node, owner, decl).map(Arc::new);
        self.draft.literal_defaults.insert(owner, gathered.clone());
        gathered
    }

    fn gather_defaults(&mut self, node: uir::NodeId, owner: TypeId, decl: DeclId) -> Option<LiteralDefaults> {
        let pool = &self.unit.pool;
        let (mut parts, mut is_given) = (Vec::new(), Vec::new());
        for (number, field) in (0..).zip(&pool.definition(owner)?.variants[0].fields) {
            let literal = self.literal_default(node, owner, decl, number);
            is_given.push(literal.is_some());
            parts.push(literal.or_else(|| blank_constant(pool, field.ty))?);
        }
        let value = pool.intern_value(Value::Aggregate { ty: owner, variant: 0, parts: parts.into() });
        Some(LiteralDefaults { value, is_given: is_given.into() })
    }

    /// One with an error is left to the constructions that use it.
    fn literal_default(&mut self, node: uir::NodeId, owner: TypeId, decl: DeclId, field: u32) -> Option<Constant> {
        let unit = self.unit;
        let written = unit.fields(decl, 0)[field as usize].default.get()?;
        if !is_literal(unit.syntax(decl).code.nodes[written]) {
            return None;
        }
        let func = unit.pool.intern_instance(Instance::Default { owner, field });
        let body = unit.kept_body(self.worker, func);
        if unit.checked(self.worker, func).report.has_failed() {
            return None;
        }
        self.need(Item::Function(func), self.span(node));
        match body.nodes[returned_value(body)] {
            Node::Scalar(bits) => Some(Constant::Scalar(bits)),
            Node::Const(value) => Some(Constant::Pooled(value)),
            _ => None,
        }
    }
}
