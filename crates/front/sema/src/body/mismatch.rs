//! Says why two types do not agree, and what would mend it.

use cerune_base::{Diagnostic, NodeId, Span, Symbol};
use cerune_hir::{DeclId, Type, TypeId};
use cerune_uir::{self as uir, BinaryOp, DeclKind};

use super::Typed;
use super::operator::{Family, Link, family};
use crate::checker::Checker;

/// Where a required type comes from.
#[derive(Clone, Copy)]
pub(super) enum Because {
    Context,
    Condition,
    Index,
    /// A type written in this declaration, or `NONE`.
    Annotation(uir::NodeId),
    /// A type written in another.
    Declared(DeclId, uir::NodeId),
    Parameter(DeclId, u32),
    /// The first element or arm.
    Earlier(uir::NodeId),
    Result,
}

impl Checker<'_> {
    #[inline]
    pub(super) fn require(&mut self, node: uir::NodeId, found: Typed, wanted: TypeId, because: Because) -> NodeId {
        if found.ty != wanted {
            self.mismatch(node, found.ty, wanted, because);
        }
        found.node
    }

    #[cold]
    pub(super) fn mismatch(&mut self, node: uir::NodeId, found: TypeId, wanted: TypeId, because: Because) {
        if found == TypeId::ERROR || wanted == TypeId::ERROR || self.may_agree(found, wanted) {
            return;
        }
        let (found_name, wanted_name) = (self.type_name(found), self.type_name(wanted));
        let error = self
            .diagnostic(self.span(node), format!("expected `{wanted_name}`, found `{found_name}`"))
            .label(format!("this is `{found_name}`"));
        let error = self.explain(error, because);
        let error = match self.code.nodes[node] {
            _ if found_name == wanted_name => error.note("these are two types of one name, from different files"),
            uir::Node::Inout { .. } => error.note("an `inout` argument must have exactly the parameter's type"),
            _ => self.offer_conversion(error, node, found, wanted),
        };
        self.error(error);
    }

    fn explain(&self, error: Diagnostic, because: Because) -> Diagnostic {
        const DECLARED: &str = "expected because of this";
        let (written, text) = match (because, self.decl.kind) {
            (Because::Annotation(node), _) => (node, DECLARED),
            (Because::Earlier(node), _) => (node, "expected because this comes first"),
            (Because::Result, _) if self.draft.closure.is_some() => return error,
            (Because::Result, DeclKind::Function { result, .. }) => (result, "expected because of this result type"),
            (Because::Declared(decl, node), _) if !self.unit.file_of(decl).source.kind.is_bundled() => {
                return error.related(self.unit.locate(decl, self.unit.syntax(decl).code.spans[node]), DECLARED);
            }
            (Because::Parameter(decl, position), _) => {
                let callee = self.unit.syntax(decl);
                let written = callee.code[callee.locals][position as usize].annotation;
                return self.explain(error, Because::Declared(decl, written));
            }
            (Because::Index, _) => return error.note("indices, bounds and counts are `i64`"),
            _ => return error,
        };
        match written.get() {
            Some(written) => error.related(self.at(self.span(written)), text),
            None => error,
        }
    }

    fn offer_conversion(&self, error: Diagnostic, node: uir::NodeId, found: TypeId, wanted: TypeId) -> Diagnostic {
        let (span, name) = (self.span(node), self.type_name(wanted));
        let wrap = |error: Diagnostic, title: &str, before: &str, after: &str| {
            error.fix(title, [self.insertion(span.start, before), self.insertion(span.end, after)])
        };
        let is_compound = matches!(self.code.nodes[node], uir::Node::Binary { .. });
        let element = self.unit.array_element(found);
        if wanted.is_float() && self.text(span).trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
            error.fix("write it as a float", [self.insertion(span.end, ".0")])
        } else if wanted == TypeId::U8
            && let Some(byte) = self.as_byte(node)
        {
            error.fix("write it as a byte", [(self.absolute(span), byte)])
        } else if wanted == TypeId::BOOL
            && self.draft.closure.is_some()
            && let uir::Node::Binary { op: BinaryOp::Sub, lhs, rhs } = self.code.nodes[node]
        {
            let between = self.absolute(Span::new(self.span(lhs).end, self.span(rhs).start));
            error.fix("to sort, say whether the first comes before the second", [(between, " < ")])
        } else if found.is_float() && wanted.is_integer() {
            wrap(error, "drop the fraction", &format!("trunc<{name}>("), ")")
        } else if wanted == TypeId::F32 && found.is_number() && found.bits() > f32::MANTISSA_DIGITS {
            wrap(error, "round it to the nearest `f32`", "nearest<f32>(", ")")
        } else if found.is_number() && wanted.is_number() {
            wrap(error, &format!("convert it to `{name}`"), &format!("{name}("), ")")
        } else if found.is_integer() && wanted == TypeId::BOOL {
            match is_compound {
                true => wrap(error, "compare it with zero", "(", ") != 0"),
                false => error.fix("compare it with zero", [self.insertion(span.end, " != 0")]),
            }
        } else if found.is_scalar() && wanted == TypeId::STRING && !self.text(span).contains('\n') {
            wrap(error, "turn it into text", "f\"{", "}\"")
        } else if element.is_some_and(|element| *self.unit.pool.ty(wanted) == Type::Dynamic { element }) {
            wrap(error, "copy it into a dynamic array", "array_copy(", ")")
        } else if self.payload(wanted, Symbol::OPTION) == Some(found) {
            wrap(error, "wrap it in `Some`", "Some(", ")")
        } else if self.payload(wanted, Symbol::RESULT) == Some(found) {
            wrap(error, "wrap it in `Ok`", "Ok(", ")")
        } else if self.wrapped(found) == Some(wanted) {
            self.offer_unwrapping(error)
        } else if wanted == TypeId::BOOL && self.payload(found, Symbol::OPTION).is_some() {
            error.note("test for a value with `is`, as in `if option is Some(value)`")
        } else if let uir::Node::Closure(id) = self.code.nodes[node] {
            self.offer_inout(error, self.code.closures[id], wanted)
        } else {
            error
        }
    }

    /// `b'a'`, if `node` is `"a"`.
    fn as_byte(&self, node: uir::NodeId) -> Option<String> {
        let byte = format!("b'{}'", self.text(self.span(node)).strip_prefix('"')?.strip_suffix('"')?);
        uir::decode_byte(&byte).map(|_| byte)
    }

    /// The type of the value within an `Option` or a `Result`.
    pub(super) fn wrapped(&self, ty: TypeId) -> Option<TypeId> {
        self.payload(ty, Symbol::OPTION).or_else(|| self.payload(ty, Symbol::RESULT))
    }

    pub(super) fn is_unit(&self, ty: TypeId) -> bool {
        self.unit.tuple_parts(ty).is_some_and(<[_]>::is_empty)
    }

    pub(super) fn offer_unwrapping(&self, error: Diagnostic) -> Diagnostic {
        error.note("take the value out first: with `?`, `.or(default)`, `.unwrap()`, `is` or `match`")
    }

    /// Offers the `inout` that the function type `wanted` has, and the parameters of `closure` lack.
    fn offer_inout(&self, error: Diagnostic, closure: uir::Closure, wanted: TypeId) -> Diagnostic {
        let Some(function) = self.unit.pool.function_type(wanted) else { return error };
        let pairs = self.parameters_of(closure).iter().zip(&function.params);
        let lacking = pairs.filter(|(written, (_, is_inout))| *is_inout && !written.is_writable);
        let edits: Vec<_> = lacking.map(|(written, _)| self.insertion(written.name.span.start, "inout ")).collect();
        if edits.is_empty() { error } else { error.fix("write `inout`, and change the parameter in a block", edits) }
    }

    /// Reports a binary operator that cannot take operands of these types.
    #[cold]
    pub(super) fn bad_operands(&mut self, link: Link, left: TypeId, right: TypeId) {
        let is_unknown = [left, right].iter().any(|&ty| self.unless_open(ty) == TypeId::ERROR);
        if is_unknown || left != right && self.may_agree(left, right) {
            return;
        }
        let (op, span) = (link.op, self.span(link.node));
        let (left_name, right_name) = (self.type_name(left), self.type_name(right));
        if left == right {
            let error = self.diagnostic(span, format!("`{op}` does not apply to `{left_name}`"));
            return self.error(self.explain_operator(error, link, left));
        }
        let error = self
            .diagnostic(span, format!("`{op}` needs two operands of one type, not `{left_name}` and `{right_name}`"))
            .related(self.at(self.span(link.lhs)), format!("this is `{left_name}`"))
            .related(self.at(self.span(link.rhs)), format!("this is `{right_name}`"));
        let error = if let Some(meant) = self.misgrouped(link) {
            let edits = [self.insertion(meant.start, "("), self.insertion(meant.end, ")")];
            error.note(format!("comparisons bind tighter than `{op}`")).fix(format!("apply `{op}` first"), edits)
        } else if family(op) == Family::Comparison && self.ungrouped_comparison(link.lhs).is_some() {
            error.note("comparisons do not chain; join two with `&&`")
        } else if self.wrapped(left) == Some(right) || self.wrapped(right) == Some(left) {
            self.offer_unwrapping(error)
        } else if matches!(self.code.nodes[link.node], uir::Node::Update { .. })
            || absorbs(left, right, op)
            || left == TypeId::U8 && self.as_byte(link.rhs).is_some()
        {
            self.offer_conversion(error, link.rhs, right, left)
        } else if absorbs(right, left, op) {
            self.offer_conversion(error, link.lhs, left, right)
        } else {
            error
        };
        self.error(error);
    }

    fn explain_operator(&self, error: Diagnostic, link: Link, ty: TypeId) -> Diagnostic {
        let between = Span::new(self.span(link.lhs).end, self.span(link.rhs).start);
        match link.op {
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor if ty == TypeId::BOOL => {
                let meant = if link.op == BinaryOp::BitXor { "!=".to_owned() } else { link.op.name().repeat(2) };
                match self.text(between).trim() == link.op.name() {
                    true => error.fix(format!("use `{meant}`"), [(self.absolute(between), format!(" {meant} "))]),
                    false => error.label("it takes integers"),
                }
            }
            BinaryOp::Add if self.unit.array_element(ty).is_some() => {
                error.note("`a.extend(b);` appends one array to another")
            }
            BinaryOp::Add => error.label("it takes numbers or strings"),
            op if family(op) == Family::Comparison => {
                error.label("only numbers and strings have an order, and tuples and arrays of them")
            }
            BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => error.label("it takes numbers"),
            _ => error.label("it takes integers"),
        }
    }

    /// The operands of `node`, if it is a comparison with no parentheses around it.
    fn ungrouped_comparison(&self, node: uir::NodeId) -> Option<(uir::NodeId, uir::NodeId)> {
        let uir::Node::Binary { op, lhs, rhs } = self.code.nodes[node] else { return None };
        (family(op) == Family::Comparison && self.span(node).start == self.span(lhs).start).then_some((lhs, rhs))
    }

    /// The `a & 1` of `a & 1 == 0` or of `0 == a & 1`.
    fn misgrouped(&self, link: Link) -> Option<Span> {
        let is_bitwise = matches!(link.op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
        if !is_bitwise || matches!(self.code.nodes[link.node], uir::Node::Update { .. }) {
            return None;
        }
        let first = self.ungrouped_comparison(link.lhs).map_or(link.lhs, |(_, inner)| inner);
        let last = self.ungrouped_comparison(link.rhs).map_or(link.rhs, |(inner, _)| inner);
        (first != link.lhs || last != link.rhs).then(|| self.span(first).to(self.span(last)))
    }
}

/// Whether an operand of type `other` is best converted to `ty`.
fn absorbs(ty: TypeId, other: TypeId, op: BinaryOp) -> bool {
    let rank = |ty: TypeId| (ty.is_float(), ty.bits());
    match ty {
        TypeId::STRING => op == BinaryOp::Add,
        _ => ty.is_number() && other.is_number() && rank(ty) >= rank(other),
    }
}
