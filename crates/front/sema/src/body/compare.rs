//! Comparisons, whose sides are typed alone and then, if need be, once more toward each other.
//!
//! A comparison ignores its own expectation, so the way to type its sides is found once and remembered. Without that,
//! nested comparisons would take time exponential in their depth.

use cerune_hir::{CompareOp, Node, TypeId};
use cerune_uir::{self as uir, BinaryOp};

use super::operator::{Family, Link};
use super::{ANY, Mark, Typed};
use crate::checker::Checker;

/// What each side expects.
#[derive(Clone, Copy)]
pub(super) struct TypingOrder {
    left: TypeId,
    right: TypeId,
    /// Whether a side had errors when it was typed alone.
    is_rescue: bool,
}

/// A point to which the draft and the report can both be wound back.
struct Attempt {
    mark: Mark,
    errors: usize,
    extensions: usize,
    needs: usize,
    is_poisoned: bool,
}

impl Checker<'_> {
    pub(super) fn comparisons(&mut self, node: uir::NodeId) -> Typed {
        let mut chain = self.open_chain(node, Family::Comparison);
        let mut value: Option<Typed> = None;
        while let Some(link) = self.next_link(&chain) {
            let (lhs, rhs) = match value {
                None => self.sides(link.lhs, link.rhs),
                Some(value) => (self.extend_chain(&mut chain, value), self.expression(link.rhs, ANY)),
            };
            value = Some(self.compare(link, lhs, rhs));
        }
        self.close_chain(&chain, value.expect("a chain has an operator"))
    }

    fn compare(&mut self, link: Link, lhs: Typed, rhs: Typed) -> Typed {
        let op = match link.op {
            BinaryOp::Eq => CompareOp::Eq,
            BinaryOp::Ne => CompareOp::Ne,
            BinaryOp::Lt => CompareOp::Lt,
            BinaryOp::Le => CompareOp::Le,
            BinaryOp::Gt => CompareOp::Gt,
            _ => CompareOp::Ge,
        };
        let is_equality = matches!(op, CompareOp::Eq | CompareOp::Ne);
        if lhs.ty != rhs.ty
            || !(is_equality || lhs.ty.is_number() || lhs.ty == TypeId::STRING || self.is_ordered_by_parts(lhs.ty))
        {
            self.bad_operands(link, lhs.ty, rhs.ty);
        } else if is_equality {
            self.check_transparent(lhs.ty, self.span(link.node), "compare");
        } else if lhs.ty == TypeId::STRING {
            self.extension(self.span(link.node), "the ordering of strings");
        } else if !lhs.ty.is_number() {
            self.extension(self.span(link.node), "the ordering of arrays and tuples");
        }
        self.emit(link.node, Node::Compare { op, lhs: lhs.node, rhs: rhs.node }, TypeId::BOOL)
    }

    /// The library compares values where they lie, as numbers or strings, and relies on `<` to refuse all others.
    fn is_ordered_by_parts(&mut self, ty: TypeId) -> bool {
        !self.contents(ty).has_unordered
    }

    /// Types two operands so that they agree, if they can.
    pub(super) fn sides(&mut self, lhs: uir::NodeId, rhs: uir::NodeId) -> (Typed, Typed) {
        if !self.draft.plans.is_empty()
            && let Some(&plan) = self.draft.plans.get(&lhs)
        {
            return self.follow(plan, lhs, rhs);
        }
        let attempt = self.attempt();
        let left = self.expression(lhs, ANY);
        let errors = self.report.errors.len();
        let left_fails = errors > attempt.errors;
        let is_literal =
            matches!(self.code.nodes[rhs], uir::Node::Int { .. } | uir::Node::Float { .. } | uir::Node::Error);
        if is_literal && !left_fails && !self.rejects_extensions() && !self.is_flexible(lhs) {
            return (left, self.expression(rhs, left.ty));
        }
        let right = self.expression(rhs, ANY);
        let right_fails = self.report.errors.len() > errors;
        if !left_fails && !right_fails && left.ty == right.ty {
            return (left, right);
        }

        self.rewind(&attempt);
        let is_rescue = left_fails || right_fails;
        let (left, right) = match (left_fails, right_fails) {
            (false, false) if self.left_can_follow(&attempt, lhs, rhs, right.ty) => (right.ty, ANY),
            (false, _) => (ANY, left.ty),
            (true, false) => (right.ty, ANY),
            (true, true) if self.comes_last(rhs) => (ANY, TypeId::ERROR),
            (true, true) if self.comes_last(lhs) => (TypeId::ERROR, ANY),
            (true, true) => (ANY, ANY),
        };
        let plan = TypingOrder { left, right, is_rescue };
        self.draft.plans.insert(lhs, plan);
        self.follow(plan, lhs, rhs)
    }

    /// Whether `lhs` should expect `ty`: it then agrees, or else nothing can and its errors tell most.
    fn left_can_follow(&mut self, attempt: &Attempt, lhs: uir::NodeId, rhs: uir::NodeId, ty: TypeId) -> bool {
        if ty == TypeId::ERROR || !self.is_flexible(lhs) {
            return ty == TypeId::ERROR;
        }
        let agrees = self.expression(lhs, ty).ty == ty;
        let has_errors = self.report.errors.len() > attempt.errors;
        self.rewind(attempt);
        agrees && (!has_errors || !self.is_flexible(rhs))
    }

    fn follow(&mut self, plan: TypingOrder, lhs: uir::NodeId, rhs: uir::NodeId) -> (Typed, Typed) {
        let errors = self.report.errors.len();
        // The side that expects `ERROR` goes second, after the fault that excuses it.
        let sides = if plan.left == TypeId::ERROR {
            let right = self.expression(rhs, plan.right);
            (self.expression(lhs, plan.left), right)
        } else {
            (self.expression(lhs, plan.left), self.expression(rhs, plan.right))
        };
        if plan.is_rescue && self.report.errors.len() == errors {
            self.extension(self.span(lhs).to(self.span(rhs)), "a comparison with a side that cannot be typed alone");
        }
        sides
    }

    /// Whether an expectation might change the type of `node`.
    #[inline]
    fn is_flexible(&self, node: uir::NodeId) -> bool {
        !self.any_operand(node, has_own_type)
    }

    #[inline]
    fn attempt(&self) -> Attempt {
        let report = &self.report;
        Attempt {
            mark: self.draft.mark(),
            errors: report.errors.len(),
            extensions: report.extensions.len(),
            needs: report.needs.len(),
            is_poisoned: report.is_poisoned,
        }
    }

    fn rewind(&mut self, attempt: &Attempt) {
        self.draft.truncate(&attempt.mark);
        self.report.errors.truncate(attempt.errors);
        self.report.extensions.truncate(attempt.extensions);
        self.report.needs.truncate(attempt.needs);
        self.report.is_poisoned = attempt.is_poisoned;
    }
}

fn has_own_type(operand: uir::Node) -> bool {
    use uir::Node::{Binary, Bool, Convert, Field, Float, Format, Index, Int, Local, String, Try};
    match operand {
        Int { suffix, .. } | Float { suffix, .. } => suffix.is_some(),
        Local(_) | Index { .. } | Field { .. } | Convert { .. } | Try { .. } => true,
        _ => matches!(operand, Binary { .. } | Bool(_) | String(_) | Format { .. } | uir::Node::Slice { .. }),
    }
}
