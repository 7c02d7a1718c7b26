//! Chooses how to check each kind of expression, and checks names, conversions and `?`.

use cerune_base::{NodeId, Symbol};
use cerune_hir::{Constant, Conversion, FunctionKind, GenericArg, Node, Rounding, TypeId};
use cerune_uir::{self as uir, Cast};

use super::call::Call;
use super::pattern::UNBOUND;
use super::{ANY, Because, Typed};
use crate::checker::Checker;
use crate::files::Namespace;

impl Checker<'_> {
    /// Checks an expression that must have the type `ty`.
    #[inline]
    pub(super) fn check(&mut self, node: uir::NodeId, ty: TypeId, because: Because) -> NodeId {
        let found = self.expression(node, ty);
        self.require(node, found, ty, because)
    }

    /// Types an expression. `expected` only steers what has no type of its own.
    #[inline]
    pub fn expression(&mut self, node: uir::NodeId, expected: TypeId) -> Typed {
        let expected = self.unless_open(expected);
        match self.code.nodes[node] {
            uir::Node::Local(local) if self.draft.locals[local.0 as usize] == UNBOUND => {
                self.unbound_name(node, local, expected)
            }
            uir::Node::Local(local) => self.local(node, local),
            uir::Node::Int { .. } => self.integer_literal(node, node, expected),
            _ => self.compound(node, expected),
        }
    }

    fn compound(&mut self, node: uir::NodeId, expected: TypeId) -> Typed {
        match self.code.nodes[node] {
            uir::Node::Binary { op, .. } => self.binary(node, op, expected),
            uir::Node::Unary { op, operand } => self.unary(node, op, operand, expected),
            uir::Node::Float { digits, suffix } => self.float_literal(node, digits, suffix, expected),
            uir::Node::Bool(value) => self.scalar(node, value.into(), TypeId::BOOL),
            uir::Node::String(range) => self.string(node, &self.code.strings[range.range()]),
            uir::Node::Format { parts } => self.format(node, &self.code.lists[parts]),
            uir::Node::Formatted { parts, fill, style } => self.formatted(node, self.three(parts), fill, style),
            uir::Node::Slice { parts } => self.slice(node, self.three(parts)),
            uir::Node::Array { elements } => self.array_literal(node, &self.code.lists[elements], expected),
            uir::Node::Tuple { parts } => self.tuple(node, &self.code.lists[parts], expected),
            uir::Node::Is { subject, pattern } => self.is_value(node, subject, pattern),
            uir::Node::Repeat { value, length } => self.repetition(node, value, length, expected),
            uir::Node::Path(path) => self.path_value(node, path, expected),
            uir::Node::Field { base, name } => {
                let value = self.expression(base, ANY);
                self.field(node, base, value, name)
            }
            uir::Node::Index { base, index } => {
                let value = self.expression(base, ANY);
                self.index(node, base, value, index)
            }
            uir::Node::Convert { cast, target, operand } => self.conversion(node, cast, target, operand),
            uir::Node::Build { path, parts } => self.construction(node, path, self.code.builds[parts], expected),
            uir::Node::Call { callee, args } => self.call_for_value(node, callee, &self.code.lists[args], expected),
            uir::Node::MethodCall { .. } | uir::Node::Apply { .. } => {
                let value = self.any_call(node, expected).expect("it is a call");
                self.needed_value(node, value)
            }
            uir::Node::Closure(id) => self.closure_expecting(node, self.code.closures[id], expected),
            uir::Node::Try { operand } => self.question(node, operand),
            uir::Node::If { .. } | uir::Node::Match { .. } => self.branching_value(node, expected),
            uir::Node::Inout { place } => self.needless_ampersand(node, place),
            _ => {
                debug_assert!(matches!(self.code.nodes[node], uir::Node::Error));
                self.poison();
                self.unparsed(node, expected)
            }
        }
    }

    /// Stands for text with a syntax error. Only types tell that `'a'` was meant as a byte, and not as a string.
    #[cold]
    fn unparsed(&mut self, node: uir::NodeId, expected: TypeId) -> Typed {
        let span = self.span(node);
        let literal = format!("b{}", self.text(span));
        if expected != TypeId::U8 || uir::decode_byte(&literal).is_none() {
            return self.failed();
        }
        let error = self.diagnostic(span, format!("a byte is written `{literal}`"));
        self.error(error.fix("add `b`", [self.insertion(span.start, "b")]));
        self.failed_as(TypeId::U8)
    }

    fn three(&self, parts: cerune_base::List) -> [uir::NodeId; 3] {
        self.code.lists[parts].try_into().expect("the parser lists three parts")
    }

    #[inline]
    pub(super) fn local(&mut self, node: uir::NodeId, local: uir::LocalId) -> Typed {
        self.mention_local(self.span(node), local, self.draft.locals[local.0 as usize].1);
        self.read_local(node, local)
    }

    /// As [`Self::local`], where `node` is not its name.
    #[inline]
    pub(super) fn read_local(&mut self, node: uir::NodeId, local: uir::LocalId) -> Typed {
        if local.0 < self.draft.first_own_local {
            return self.captured(node, local);
        }
        let (id, ty) = self.draft.locals[local.0 as usize];
        if !self.draft.aliases.is_empty()
            && let Some(path) = self.draft.alias(id).cloned()
        {
            return self.follow_path(&path, Some(self.span(node)));
        }
        self.emit(node, Node::Local(id), ty)
    }

    pub(super) fn constant(&mut self, node: uir::NodeId, value: Constant, ty: TypeId) -> Typed {
        match value {
            Constant::Scalar(bits) => self.emit(node, Node::Scalar(bits), ty),
            Constant::Pooled(value) => self.emit(node, Node::Const(value), ty),
        }
    }

    /// A length parameter, a constant, a function, or a variant without braces.
    fn path_value(&mut self, node: uir::NodeId, path: uir::PathId, expected: TypeId) -> Typed {
        if let Some(index) = self.parameter(path, true) {
            return match self.argument_for(index) {
                Some(GenericArg::Length(length)) if !self.has_open_parameters => self.scalar(node, length, TypeId::I64),
                _ => self.failed_as(TypeId::I64),
            };
        }
        let Some(lookup) = self.lookup(path) else { return self.failed() };
        if self.peek_function(lookup).is_some() {
            return self.function_value(node, path, self.expected_function(expected), expected == TypeId::ERROR);
        }
        if lookup.names.len() > 1 {
            self.extension(self.span(node), "a variant without braces");
            let parts = uir::Build { base: uir::NodeId::NONE, fields: uir::Run::EMPTY };
            return self.construction(node, path, parts, expected);
        }
        let Some(decl) = self.find(lookup, Namespace::Constant) else {
            if let Some(constructor) = self.predeclared_variant(path)
                && lookup.names[0].symbol == Symbol::NONE
            {
                return self.positional(constructor, Call { node, path, args: &[], expected });
            }
            if lookup.is_qualified {
                self.unknown(lookup, Namespace::Constant)
            } else {
                self.unknown_value(lookup)
            }
            return self.failed();
        };
        self.named_constant(node, path, decl)
    }

    pub(super) fn named_constant(&mut self, node: uir::NodeId, path: uir::PathId, decl: cerune_hir::DeclId) -> Typed {
        self.refuse_arguments(path);
        match self.use_constant(decl, self.path_span(path)) {
            (ty, Some(value)) => {
                for &func in &self.unit.constant(self.worker, decl).functions {
                    self.hold_function(func, self.span(node));
                }
                self.constant(node, value, ty)
            }
            (ty, None) => self.failed_as(ty),
        }
    }

    fn conversion(&mut self, node: uir::NodeId, cast: Cast, target: uir::NodeId, operand: uir::NodeId) -> Typed {
        let to = self.written_type(target);
        let value = self.expression(operand, ANY);
        let how = conversion_of(cast);
        let (source, goal) = match how {
            Conversion::Exact => (Class::Number, Class::Number),
            Conversion::Rounded(_) | Conversion::Saturating(_) => (Class::Float, Class::Integer),
            Conversion::Wrap => (Class::Integer, Class::Integer),
            Conversion::Nearest => (Class::Number, Class::Float),
        };
        if !goal.admits(self.unless_open(to)) {
            let message = format!("`{cast}` gives {}, not `{}`", goal.noun(), self.type_name(to));
            let error = self.diagnostic(self.span(target), message);
            return self.fail(match to {
                TypeId::STRING => error.note("an f-string turns any value into text: `f\"{value}\"`"),
                TypeId::BOOL => error.note("compare instead: `value != 0`"),
                _ => error,
            });
        }
        if !source.admits(self.unless_open(value.ty)) {
            let (from, to) = (self.type_name(value.ty), self.type_name(to));
            let message = match how {
                Conversion::Exact => format!("cannot convert `{from}` to `{to}`"),
                _ => format!("`{cast}` takes {}, not `{from}`", source.noun()),
            };
            let error = self.diagnostic(self.span(operand), message).label(format!("this is not {}", source.noun()));
            self.error(match value.ty {
                TypeId::STRING => error.note("`text.to_i64()` and `text.to_f64()` read a number, and give an `Option`"),
                TypeId::BOOL => error.note("choose instead: `if value { 1 } else { 0 }`"),
                _ => error,
            });
        }
        self.emit(node, Node::Convert { how, operand: value.node }, to)
    }

    /// `operand?`.
    pub(super) fn question(&mut self, node: uir::NodeId, operand: uir::NodeId) -> Typed {
        let value = self.expression(operand, ANY);
        if self.unless_open(value.ty) == TypeId::ERROR {
            return self.failed();
        }
        let predeclared = [Symbol::OPTION, Symbol::RESULT].map(|name| self.prelude_type(name));
        let declaration = self.unit.declaration(value.ty).filter(|(decl, _)| predeclared.contains(&Some(*decl)));
        let Some((decl, &[GenericArg::Type(payload), ref error @ ..])) = declaration else {
            let message = format!("`?` needs the predeclared `Option` or `Result`, not `{}`", self.type_name(value.ty));
            return self.fail_at(node, message);
        };
        if self.draft.closure.as_ref().is_some_and(|closure| closure.is_result_inferred) {
            let error = self.diagnostic(self.span(node), "this `?` needs to know the result type of its closure");
            self.error(error.note("write it after the parameters, as in `fn(x) -> Option<i64> { … }`"));
            return self.failed_as(payload);
        }
        let result = self.unless_open(self.draft.result);
        let is_function = matches!(self.draft.kind, FunctionKind::Plain | FunctionKind::Export | FunctionKind::Closure);
        let fits =
            self.unit.declaration(result).is_some_and(|(outer, args)| match (&args[args.len().min(1)..], error) {
                (&[GenericArg::Type(wanted)], &[GenericArg::Type(found)]) => {
                    outer == decl && (wanted == found || self.may_agree(wanted, found))
                }
                _ => outer == decl,
            });
        if !(is_function && (fits || result == TypeId::ERROR)) {
            let wanted = match error {
                [GenericArg::Type(error)] => format!("`Result<_, {}>`", self.type_name(*error)),
                _ => "an `Option`".to_owned(),
            };
            let error = self.diagnostic(self.span(node), format!("this `?` needs a function that returns {wanted}"));
            let error = match is_function {
                true => error.label(format!("but {} returns `{}`", self.function_title(), self.type_name(result))),
                false => error.label("there is none here to return from"),
            };
            let gives = |name| is_function && self.payload(result, name).is_some();
            self.error(error.note(match (Some(decl) == predeclared[0], gives(Symbol::RESULT)) {
                (true, true) => "`.ok_or(error)` before the `?` makes an `Err` of `None`",
                (false, true) => "`.map_err(fn(error) => …)` before the `?` gives the error another type",
                (false, false) if gives(Symbol::OPTION) => "`.ok()` before the `?` makes `None` of an `Err`",
                _ => "or take the value apart with `match`",
            }));
        }
        let error = if let [GenericArg::Type(error)] = *error { Some(error) } else { None };
        self.propagate(node, value, payload, error)
    }
}

/// The types that one side of a conversion may have.
#[derive(Clone, Copy)]
enum Class {
    Number,
    Integer,
    Float,
}

impl Class {
    fn admits(self, ty: TypeId) -> bool {
        ty == TypeId::ERROR
            || match self {
                Self::Number => ty.is_number(),
                Self::Integer => ty.is_integer(),
                Self::Float => ty.is_float(),
            }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Integer => "an integer",
            Self::Float => "a float",
        }
    }
}

fn conversion_of(cast: Cast) -> Conversion {
    match cast {
        Cast::Convert => Conversion::Exact,
        Cast::Trunc => Conversion::Rounded(Rounding::Trunc),
        Cast::Floor => Conversion::Rounded(Rounding::Floor),
        Cast::Ceil => Conversion::Rounded(Rounding::Ceil),
        Cast::Round => Conversion::Rounded(Rounding::Round),
        Cast::RoundTiesEven => Conversion::Rounded(Rounding::RoundTiesEven),
        Cast::SaturatingTrunc => Conversion::Saturating(Rounding::Trunc),
        Cast::SaturatingFloor => Conversion::Saturating(Rounding::Floor),
        Cast::SaturatingCeil => Conversion::Saturating(Rounding::Ceil),
        Cast::SaturatingRound => Conversion::Saturating(Rounding::Round),
        Cast::SaturatingRoundTiesEven => Conversion::Saturating(Rounding::RoundTiesEven),
        Cast::Wrap => Conversion::Wrap,
        Cast::Nearest => Conversion::Nearest,
    }
}
