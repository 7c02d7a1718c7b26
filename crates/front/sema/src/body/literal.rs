//! Numbers, strings and array literals.

use cerune_base::Span;
use cerune_hir::{Bits, Node, Type, TypeId, Value};
use cerune_uir::{self as uir, Primitive};

use super::{ANY, Because, Typed};
use crate::checker::Checker;
use crate::fold::fit;
use crate::types::primitive_type;
use crate::wording;

impl Checker<'_> {
    #[inline]
    pub(super) fn scalar(&mut self, node: uir::NodeId, bits: u64, ty: TypeId) -> Typed {
        self.emit(node, Node::Scalar(Bits::new(bits)), ty)
    }

    pub(super) fn string(&mut self, node: uir::NodeId, text: &str) -> Typed {
        self.emit(node, Node::Const(self.unit.pool.intern_value(Value::String(text.into()))), TypeId::STRING)
    }

    /// `whole` is `literal` itself, or the `-` that applies directly to it.
    #[inline]
    pub(super) fn integer_literal(&mut self, whole: uir::NodeId, literal: uir::NodeId, expected: TypeId) -> Typed {
        let uir::Node::Int { value: [low, high], suffix, is_huge } = self.code.nodes[literal] else { unreachable!() };
        let ty = match suffix {
            Some(suffix) => primitive_type(suffix),
            None if expected.is_integer() || expected == TypeId::ERROR => expected,
            None => TypeId::I64,
        };
        let is_negated = whole != literal;
        if ty.is_integer() && high == 0 && !is_huge && !is_negated && u64::from(low) >> (ty.bits() - 1) == 0 {
            return self.scalar(whole, low.into(), ty);
        }
        self.wide_integer(whole, literal, ty, expected)
    }

    /// A literal that is negated, or that takes all the bits of its type or more than 32.
    #[inline(never)]
    fn wide_integer(&mut self, whole: uir::NodeId, literal: uir::NodeId, ty: TypeId, expected: TypeId) -> Typed {
        let uir::Node::Int { value: [low, high], suffix, is_huge } = self.code.nodes[literal] else { unreachable!() };
        let magnitude = i128::from(high) << 32 | i128::from(low);
        let is_negated = whole != literal;
        if ty.is_integer()
            && !is_huge
            && (!is_negated || ty.is_signed())
            && let Some(bits) = fit(ty, if is_negated { -magnitude } else { magnitude })
        {
            return self.emit(whole, Node::Scalar(bits), ty);
        }
        let may_be_u64 = suffix.is_none() && !is_huge && !is_negated && !expected.is_integer();
        self.bad_integer(whole, ty, is_negated, may_be_u64)
    }

    #[cold]
    fn bad_integer(&mut self, node: uir::NodeId, ty: TypeId, is_negated: bool, may_be_u64: bool) -> Typed {
        if !ty.is_integer() {
            return self.failed();
        }
        let (span, name, (least, greatest)) = (self.span(node), self.type_name(ty), ty.bounds());
        let problem = if is_negated && !ty.is_signed() { "cannot be negative, as it is a" } else { "does not fit in" };
        let error = self.diagnostic(span, format!("this literal {problem} `{name}`"));
        let error = error.label(format!("`{name}` holds {least} to {greatest}"));
        if may_be_u64 && !self.text(span).ends_with(')') {
            return self.fail(error.fix("make it a `u64`", [self.insertion(span.end, "u64")]));
        }
        self.error(error);
        self.failed_as(ty)
    }

    pub(super) fn float_literal(
        &mut self,
        node: uir::NodeId,
        digits: Span,
        suffix: Option<Primitive>,
        expected: TypeId,
    ) -> Typed {
        let text = &self.code.strings[digits.range()];
        let (bits, ty) = match suffix.map_or(expected, primitive_type) {
            TypeId::ERROR => return self.failed(),
            TypeId::F32 => (text.parse().map(|value: f32| value.to_bits().into()), TypeId::F32),
            _ => (text.parse().map(f64::to_bits), TypeId::F64),
        };
        // Digits that do not parse are a syntax error.
        self.report.is_poisoned |= bits.is_err();
        self.scalar(node, bits.unwrap_or(0), ty)
    }

    pub(super) fn format(&mut self, node: uir::NodeId, parts: &[uir::NodeId]) -> Typed {
        if parts.is_empty() {
            return self.string(node, "");
        }
        let start = self.draft.pending.len();
        for &part in parts {
            let value = self.expression(part, ANY);
            self.check_transparent(value.ty, self.span(part), "print");
            self.draft.pending.push(value.node);
        }
        let parts = self.draft.close_list(start);
        self.emit(node, Node::Concat { parts }, TypeId::STRING)
    }

    pub(super) fn array_literal(&mut self, node: uir::NodeId, elements: &[uir::NodeId], expected: TypeId) -> Typed {
        match expected.get().map(|expected| self.unit.pool.ty(expected)) {
            Some(&Type::Dynamic { element }) => {
                self.extension(self.span(node), "a literal of a dynamic array");
                self.array_of(node, None, elements, element, expected)
            }
            Some(&Type::Fixed { element, length }) => {
                if length != elements.len() as u64 && cerune_hir::length_parameter(length).is_none() {
                    let (name, wanted) = (self.type_name(expected), wording::count(length as usize, "element"));
                    let message = format!("`{name}` has {wanted}, but this has {}", elements.len());
                    self.error_at(self.span(node), message);
                }
                self.array_of(node, None, elements, element, expected)
            }
            _ if expected == TypeId::ERROR => self.check_orphans(elements.iter().copied()),
            _ if elements.is_empty() && expected != ANY => {
                self.fail_at(node, format!("expected `{}`, found an array", self.type_name(expected)))
            }
            _ if elements.is_empty() => self.untyped_empty_array(node),
            _ => {
                let first = self.expression(elements[0], ANY);
                self.array_led_by(node, first, elements, self.unit.fixed_type(first.ty, elements.len() as u64))
            }
        }
    }

    #[cold]
    pub(super) fn untyped_empty_array(&mut self, node: uir::NodeId) -> Typed {
        let error = self.diagnostic(self.span(node), "cannot infer the element type of `[]`");
        self.fail(error.note("give it a type, as in `values: [i64] = [];`"))
    }

    /// An array of the new type `ty`, whose first element has been typed.
    pub(super) fn array_led_by(
        &mut self,
        node: uir::NodeId,
        first: Typed,
        elements: &[uir::NodeId],
        ty: TypeId,
    ) -> Typed {
        self.complete(ty, self.span(node));
        self.array_of(node, Some(first), elements, first.ty, ty)
    }

    fn array_of(
        &mut self,
        node: uir::NodeId,
        first: Option<Typed>,
        elements: &[uir::NodeId],
        element_type: TypeId,
        ty: TypeId,
    ) -> Typed {
        let start = self.draft.pending.len();
        self.draft.pending.extend(first.map(|first| first.node));
        let because = if first.is_some() { Because::Earlier(elements[0]) } else { Because::Context };
        for &element in &elements[usize::from(first.is_some())..] {
            let element = self.check(element, element_type, because);
            self.draft.pending.push(element);
        }
        let elements = self.draft.close_list(start);
        self.emit(node, Node::Array { elements }, ty)
    }

    /// `[value; length]`.
    pub(super) fn repetition(
        &mut self,
        node: uir::NodeId,
        value: uir::NodeId,
        length: uir::NodeId,
        expected: TypeId,
    ) -> Typed {
        let element = expected.get().and_then(|expected| self.unit.array_element(expected));
        let value = self.expression(value, element.unwrap_or(if expected == TypeId::ERROR { expected } else { ANY }));
        let Some(length) = self.length(length) else { return self.failed() };
        let ty = self.unit.fixed_type(value.ty, length);
        self.complete(ty, self.span(node));
        self.emit(node, Node::Repeat { value: value.node }, ty)
    }
}
