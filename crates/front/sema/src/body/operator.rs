//! Unary operators, and chains of arithmetic and logical ones.
//!
//! A chain may have any length, so it is walked with a stack of its operators and not by recursion, and its HIR is
//! cut into pieces of bounded depth.

use cerune_base::NodeId;
use cerune_hir::{self as hir, Bits, MAX_CHAIN, Node, TypeId};
use cerune_uir::{self as uir, BinaryOp, UnaryOp};

use super::{ANY, Because, Typed};
use crate::checker::Checker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Arithmetic,
    Comparison,
    Logical,
}

#[inline]
pub(super) fn family(op: BinaryOp) -> Family {
    match op {
        BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => Family::Comparison,
        BinaryOp::And | BinaryOp::Or => Family::Logical,
        _ => Family::Arithmetic,
    }
}

#[inline]
pub(super) fn arithmetic_op(op: BinaryOp) -> hir::BinaryOp {
    match op {
        BinaryOp::Add => hir::BinaryOp::Add,
        BinaryOp::Sub => hir::BinaryOp::Sub,
        BinaryOp::Mul => hir::BinaryOp::Mul,
        BinaryOp::Div => hir::BinaryOp::Div,
        BinaryOp::Rem => hir::BinaryOp::Rem,
        BinaryOp::BitAnd => hir::BinaryOp::And,
        BinaryOp::BitOr => hir::BinaryOp::Or,
        BinaryOp::BitXor => hir::BinaryOp::Xor,
        BinaryOp::Shl => hir::BinaryOp::Shl,
        BinaryOp::Shr => hir::BinaryOp::Shr,
        BinaryOp::WrappingAdd => hir::BinaryOp::WrappingAdd,
        BinaryOp::WrappingSub => hir::BinaryOp::WrappingSub,
        BinaryOp::WrappingMul => hir::BinaryOp::WrappingMul,
        BinaryOp::WrappingShl => hir::BinaryOp::WrappingShl,
        _ => unreachable!("`{op}` is not arithmetic"),
    }
}

/// Whether the arithmetic operator `op` works on numbers of type `ty`.
#[inline]
pub(super) fn applies_to(op: BinaryOp, ty: TypeId) -> bool {
    ty.is_integer() || (ty.is_float() && matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div))
}

/// One operator of a chain. Its left operand is all that comes before.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub node: uir::NodeId,
    pub op: BinaryOp,
    pub lhs: uir::NodeId,
    pub rhs: uir::NodeId,
}

/// The operators of one family along the left edge of an expression.
pub(super) struct Chain {
    whole: uir::NodeId,
    /// The leftmost operand.
    pub first: uir::NodeId,
    spine_start: usize,
    pending_start: usize,
    /// How many operators lie over the last cut.
    depth: usize,
}

impl Checker<'_> {
    #[inline]
    pub(super) fn binary(&mut self, node: uir::NodeId, op: BinaryOp, expected: TypeId) -> Typed {
        match family(op) {
            Family::Arithmetic => self.arithmetic(node, expected),
            Family::Comparison => self.comparisons(node),
            Family::Logical => self.logical(node),
        }
    }

    #[inline]
    pub(super) fn open_chain(&mut self, whole: uir::NodeId, kind: Family) -> Chain {
        let (spine_start, mut first) = (self.draft.spine.len(), whole);
        while let uir::Node::Binary { op, lhs, .. } = self.code.nodes[first]
            && family(op) == kind
        {
            self.draft.spine.push(first);
            first = lhs;
        }
        Chain { whole, first, spine_start, pending_start: self.draft.pending.len(), depth: 0 }
    }

    #[inline]
    fn link(&self, node: uir::NodeId) -> Link {
        let uir::Node::Binary { op, lhs, rhs } = self.code.nodes[node] else { unreachable!() };
        Link { node, op, lhs, rhs }
    }

    #[inline]
    pub(super) fn next_link(&mut self, chain: &Chain) -> Option<Link> {
        let node = if self.draft.spine.len() > chain.spine_start { self.draft.spine.pop() } else { None }?;
        Some(self.link(node))
    }

    /// Readies `value` to be the next left operand. Now and then that means keeping it in a new local.
    #[inline]
    pub(super) fn extend_chain(&mut self, chain: &mut Chain, value: Typed) -> Typed {
        chain.depth += 1;
        if chain.depth <= MAX_CHAIN {
            return value;
        }
        chain.depth = 1;
        self.cut_chain(value)
    }

    #[cold]
    fn cut_chain(&mut self, Typed { node: value, ty }: Typed) -> Typed {
        let span = self.draft.body.spans[value];
        let local = self.nameless_local(ty, span);
        let statement = self.draft.push(Node::Let { local, value }, TypeId::VOID, span);
        self.draft.pending.push(statement);
        Typed { node: self.draft.push(Node::Local(local), ty, span), ty }
    }

    #[inline]
    pub(super) fn close_chain(&mut self, chain: &Chain, value: Typed) -> Typed {
        if self.draft.pending.len() == chain.pending_start { value } else { self.enclose_cuts(chain, value) }
    }

    #[cold]
    fn enclose_cuts(&mut self, chain: &Chain, value: Typed) -> Typed {
        let statements = self.draft.close_list(chain.pending_start);
        self.emit(chain.whole, Node::Block { statements, value: value.node }, value.ty)
    }

    fn logical(&mut self, node: uir::NodeId) -> Typed {
        let mut chain = self.open_chain(node, Family::Logical);
        let mut value = Typed { node: self.check(chain.first, TypeId::BOOL, Because::Condition), ty: TypeId::BOOL };
        while let Some(link) = self.next_link(&chain) {
            let lhs = self.extend_chain(&mut chain, value).node;
            let rhs = self.check(link.rhs, TypeId::BOOL, Because::Condition);
            let joined = if link.op == BinaryOp::And { Node::And { lhs, rhs } } else { Node::Or { lhs, rhs } };
            value = self.emit(link.node, joined, TypeId::BOOL);
        }
        self.close_chain(&chain, value)
    }

    /// With no expectation, the first operand that gives a hint is typed first, and its type is expected of the rest.
    /// Once there is an expectation, each operand expects the type on its left: where that differs, the chain has an
    /// error anyway, and this reports it in the right place.
    fn arithmetic(&mut self, node: uir::NodeId, mut expected: TypeId) -> Typed {
        let mut chain = self.open_chain(node, Family::Arithmetic);
        let is_hinted = expected == ANY;
        let mut is_steered = !is_hinted || self.gives_hint(chain.first);
        let mut hint: Option<(uir::NodeId, Typed)> = None;
        if !is_steered {
            let mut operands = self.draft.spine[chain.spine_start..].iter().rev().map(|&node| self.link(node).rhs);
            if let Some(operand) = operands.find(|&operand| self.gives_hint(operand)) {
                let value = self.expression(operand, ANY);
                (hint, expected, is_steered) = (Some((operand, value)), value.ty, true);
            }
        }
        let mut value = self.expression(chain.first, expected);
        let is_text = value.ty == TypeId::STRING;
        if is_text {
            self.extension(self.span(node), "`+` on strings");
            self.draft.pending.push(value.node);
        }
        while let Some(link) = self.next_link(&chain) {
            let rhs = match hint {
                Some((operand, value)) if operand == link.rhs => value,
                _ => self.expression(link.rhs, if is_steered { value.ty } else { ANY }),
            };
            if value.ty == rhs.ty && applies_to(link.op, rhs.ty) {
                let lhs = self.extend_chain(&mut chain, value).node;
                value = self.emit(link.node, Node::Binary { op: arithmetic_op(link.op), lhs, rhs: rhs.node }, rhs.ty);
            } else if value.ty == TypeId::STRING && rhs.ty == TypeId::STRING && link.op == BinaryOp::Add {
                self.draft.pending.push(rhs.node);
            } else {
                self.bad_operands(link, value.ty, rhs.ty);
                let open = [value.ty, rhs.ty].into_iter().find(|&ty| self.is_open(ty));
                value = self.failed_as(open.unwrap_or(TypeId::ERROR));
            }
        }
        if is_text {
            let parts = self.draft.close_list(chain.pending_start);
            return self.emit(node, Node::Concat { parts }, value.ty);
        }
        if value.ty == TypeId::F32 && is_hinted && self.rejects_extensions() && self.any_operand(node, takes_float_hint)
        {
            self.extension(self.span(node), "an `f32` operand as a hint for literals");
        }
        self.close_chain(&chain, value)
    }

    #[inline]
    fn gives_hint(&self, node: uir::NodeId) -> bool {
        matches!(self.code.nodes[node], uir::Node::Local(_)) || self.any_operand(node, is_hint)
    }

    /// Whether any operand under the arithmetic and unary operators of `node` passes `test`.
    pub(super) fn any_operand(&self, mut node: uir::NodeId, test: fn(uir::Node) -> bool) -> bool {
        loop {
            match self.code.nodes[node] {
                uir::Node::Unary { operand, .. } => node = operand,
                uir::Node::Binary { op, lhs, rhs } if family(op) == Family::Arithmetic => {
                    if self.any_operand(rhs, test) {
                        return true;
                    }
                    node = lhs;
                }
                leaf => return test(leaf),
            }
        }
    }

    pub(super) fn unary(&mut self, node: uir::NodeId, op: UnaryOp, operand: uir::NodeId, expected: TypeId) -> Typed {
        if op == UnaryOp::Not {
            let operand = self.check(operand, TypeId::BOOL, Because::Condition);
            return self.emit(node, Node::Unary { op: hir::UnaryOp::Not, operand }, TypeId::BOOL);
        }
        let is_negation = op == UnaryOp::Negate;
        if is_negation && matches!(self.code.nodes[operand], uir::Node::Int { .. }) {
            return self.integer_literal(node, operand, expected);
        }
        let Typed { node: value, ty } = self.expression(operand, expected);
        if is_negation && ty.is_float() && matches!(self.code.nodes[operand], uir::Node::Float { .. }) {
            return self.negate_float_literal(node, value, ty);
        }
        match (is_negation, ty) {
            _ if self.unless_open(ty) == TypeId::ERROR => self.failed_as(ty),
            (true, _) if ty.is_signed() || ty.is_float() => {
                self.emit(node, Node::Unary { op: hir::UnaryOp::Negate, operand: value }, ty)
            }
            (false, _) if ty.is_integer() => {
                self.emit(node, Node::Unary { op: hir::UnaryOp::Complement, operand: value }, ty)
            }
            _ => {
                let wanted = if is_negation { "a signed integer or a float" } else { "an integer" };
                let error =
                    self.diagnostic(self.span(node), format!("`{op}` does not apply to `{}`", self.type_name(ty)));
                let error = error.label(format!("it takes {wanted}"));
                self.fail(if ty == TypeId::BOOL { error.note("`!` negates a `bool`") } else { error })
            }
        }
    }

    fn negate_float_literal(&mut self, node: uir::NodeId, literal: NodeId, ty: TypeId) -> Typed {
        if let Node::Scalar(bits) = &mut self.draft.body.nodes[literal] {
            *bits = Bits::new(bits.get() ^ 1 << (ty.bits() - 1));
        }
        self.draft.body.spans[literal] = self.span(node);
        Typed { node: literal, ty }
    }
}

fn is_hint(operand: uir::Node) -> bool {
    use uir::Node::{Call, Convert, Field, Float, Index, Int, Local, Path, Try};
    match operand {
        Int { suffix, .. } | Float { suffix, .. } => suffix.is_some(),
        _ => matches!(
            operand,
            Local(_)
                | Path(_)
                | Call { .. }
                | uir::Node::MethodCall { .. }
                | uir::Node::Apply { .. }
                | Index { .. }
                | Field { .. }
                | Convert { .. }
                | Try { .. }
        ),
    }
}

fn takes_float_hint(operand: uir::Node) -> bool {
    matches!(operand, uir::Node::Float { suffix: None, .. })
}
