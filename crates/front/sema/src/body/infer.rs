//! Infers the generic arguments of a call or construction from the expected type and the operands.

use cerune_base::{NodeId, Span};
use cerune_hir::{DeclId, GenericArg, Type, TypeId};
use cerune_uir::{self as uir, DeclKind};

use super::closure::ExpectedFunction;
use super::{ANY, Because, Typed};
use crate::checker::Checker;
use crate::report::Report;
use crate::unit::{Unit, publish};

/// The types of a generic declaration, with holes for its parameters.
pub(crate) struct Scheme {
    /// The fields of each variant; a function's parameters are those of one.
    pub(super) operands: Box<[Box<[Form]>]>,
    pub(super) result: Form,
    report: Report,
}

/// A type or length with holes.
#[derive(Clone)]
pub(super) enum Form {
    Known(GenericArg),
    Parameter(usize),
    /// The element and the length.
    Fixed(Box<[Form; 2]>),
    Dynamic(Box<Form>),
    Tuple(Box<[Form]>),
    Declared(DeclId, Box<[Form]>),
    /// The parameters, each with whether it is `inout`, and the result.
    Function(Box<[(Form, bool)]>, Box<Form>),
}

pub(super) struct Operand<'a> {
    pub node: uir::NodeId,
    pub form: &'a Form,
    pub is_inout: bool,
}

/// Operands are typed in this order, each in the first round that takes it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    Typed,
    /// Those that come last, as [`Checker::comes_last`] says.
    Flexible,
    /// Closures with a parameter that has no annotation, and generic functions without their arguments.
    Functions,
}

/// What is settled before inference starts.
#[derive(Default)]
pub(super) struct Known {
    /// One for each generic parameter, or none at all.
    pub arguments: Vec<Option<GenericArg>>,
    /// The first operand, if it is the receiver of a method call.
    pub receiver: Option<Typed>,
}

type Bindings = [Option<GenericArg>];

impl Form {
    const ERROR: Self = Self::Known(GenericArg::Type(TypeId::ERROR));

    fn parts(&self) -> impl Iterator<Item = &Self> {
        let (params, rest): (&[_], &[Self]) = match self {
            Self::Known(_) | Self::Parameter(_) => (&[], &[]),
            Self::Fixed(parts) => (&[], &**parts),
            Self::Dynamic(element) => (&[], std::slice::from_ref(element)),
            Self::Tuple(parts) | Self::Declared(_, parts) => (&[], parts),
            Self::Function(params, result) => (params, std::slice::from_ref(result)),
        };
        params.iter().map(|(form, _)| form).chain(rest)
    }

    /// This form with `args` in its holes.
    pub(super) fn applied(&self, args: &[Self]) -> Self {
        let all = |forms: &[Self]| forms.iter().map(|form| form.applied(args)).collect();
        match self {
            Self::Known(known) => Self::Known(*known),
            Self::Parameter(index) => args[*index].clone(),
            Self::Fixed(parts) => Self::Fixed(Box::new(parts.each_ref().map(|part| part.applied(args)))),
            Self::Dynamic(element) => Self::Dynamic(Box::new(element.applied(args))),
            Self::Tuple(parts) => Self::Tuple(all(parts)),
            Self::Declared(decl, forms) => Self::Declared(*decl, all(forms)),
            Self::Function(params, result) => {
                let params = params.iter().map(|(form, is_inout)| (form.applied(args), *is_inout));
                Self::Function(params.collect(), Box::new(result.applied(args)))
            }
        }
    }

    /// How many parts this has at any depth, where each hole stands for as many as `holes` says.
    fn size(&self, holes: &dyn Fn(usize) -> usize) -> usize {
        match self {
            Self::Parameter(index) => holes(*index),
            _ => 1 + self.parts().map(|part| part.size(holes)).sum::<usize>(),
        }
    }

    /// Of the struct or enum that this is.
    pub(super) fn arguments(&self, unit: &Unit) -> Vec<Self> {
        match *self {
            Self::Known(GenericArg::Type(ty)) if let Some((_, args)) = unit.declaration(ty) => {
                args.iter().copied().map(Self::Known).collect()
            }
            _ => self.parts().cloned().collect(),
        }
    }

    /// Fills the holes so that this is `actual`, if it can be. Some may be filled even if not.
    pub(super) fn unify(&self, unit: &Unit, actual: GenericArg, bindings: &mut Bindings) -> bool {
        let ty = match (self, actual) {
            (Self::Known(known), _) => return *known == actual,
            (Self::Parameter(_), GenericArg::Type(TypeId::VOID)) => return false,
            (Self::Parameter(index), _) => return *bindings[*index].get_or_insert(actual) == actual,
            (_, GenericArg::Length(_)) => return false,
            (_, GenericArg::Type(ty)) => ty,
        };
        match (self, unit.pool.ty(ty)) {
            (Self::Fixed(parts), &Type::Fixed { element, length }) => {
                parts[0].unify(unit, GenericArg::Type(element), bindings)
                    && parts[1].unify(unit, GenericArg::Length(length), bindings)
            }
            (Self::Dynamic(form), &Type::Dynamic { element }) => form.unify(unit, GenericArg::Type(element), bindings),
            (Self::Function(params, result), Type::Function(function)) => {
                let mut pairs = params.iter().zip(&function.params);
                params.len() == function.params.len()
                    && pairs.all(|((form, wanted), &(ty, is_inout))| {
                        *wanted == is_inout && form.unify(unit, GenericArg::Type(ty), bindings)
                    })
                    && result.unify(unit, GenericArg::Type(function.result), bindings)
            }
            (Self::Tuple(forms), Type::Tuple { parts }) => {
                forms.len() == parts.len()
                    && forms.iter().zip(parts).all(|(form, &part)| form.unify(unit, GenericArg::Type(part), bindings))
            }
            (Self::Declared(wanted, forms), Type::Declared { decl, args }) => {
                wanted == decl && forms.iter().zip(args).all(|(form, &arg)| form.unify(unit, arg, bindings))
            }
            _ => false,
        }
    }

    /// What this is once all its holes are filled.
    pub(super) fn filled(&self, unit: &Unit, bindings: &Bindings) -> Option<GenericArg> {
        let ty = match self {
            Self::Known(known) => return Some(*known),
            Self::Parameter(index) => return bindings[*index],
            Self::Fixed(parts) => {
                let GenericArg::Length(length) = parts[1].filled(unit, bindings)? else { return None };
                unit.fixed_type(parts[0].filled_type(unit, bindings)?, length)
            }
            Self::Dynamic(element) => unit.dynamic_type(element.filled_type(unit, bindings)?),
            Self::Function(params, result) => {
                let params = params.iter().map(|(form, is_inout)| Some((form.filled_type(unit, bindings)?, *is_inout)));
                unit.function_type(params.collect::<Option<_>>()?, result.filled_type(unit, bindings)?)
            }
            Self::Tuple(forms) => {
                unit.tuple_type(forms.iter().map(|form| form.filled_type(unit, bindings)).collect::<Option<_>>()?)
            }
            Self::Declared(decl, forms) => {
                let args: Option<Vec<_>> = forms.iter().map(|form| form.filled(unit, bindings)).collect();
                unit.declared_type(*decl, &args?)
            }
        };
        Some(GenericArg::Type(ty))
    }

    fn filled_type(&self, unit: &Unit, bindings: &Bindings) -> Option<TypeId> {
        if let GenericArg::Type(ty) = self.filled(unit, bindings)? { Some(ty) } else { None }
    }

    /// What is known of a function of this form; `None` for any other form.
    fn expected_function(&self, unit: &Unit, bindings: &Bindings) -> Option<ExpectedFunction> {
        let Self::Function(params, result) = self else { return None };
        let known = |form: &Self| form.filled_type(unit, bindings).unwrap_or(ANY);
        let hint = |form: &Self| form.filled(unit, bindings).unwrap_or(GenericArg::Type(TypeId::VOID));
        let result_hint = match &**result {
            Self::Declared(decl, forms) => unit.declared_type(*decl, &forms.iter().map(hint).collect::<Vec<_>>()),
            Self::Dynamic(_) => unit.dynamic_type(TypeId::VOID),
            _ => ANY,
        };
        Some(ExpectedFunction {
            params: params.iter().map(|(form, _)| known(form)).collect(),
            result: known(result),
            result_hint,
        })
    }

    /// As [`Self::unify`], with an expected type whose generic arguments may be `void`, for unknown.
    fn unify_known(&self, unit: &Unit, expected: TypeId, bindings: &mut Bindings) -> bool {
        let (Self::Declared(wanted, forms), Some((decl, args))) = (self, unit.declaration(expected)) else {
            let is_partial =
                unit.declaration(expected).is_some_and(|(_, args)| args.contains(&GenericArg::Type(TypeId::VOID)));
            return is_partial || self.unify(unit, GenericArg::Type(expected), bindings);
        };
        let mut known = forms.iter().zip(args).filter(|&(_, &arg)| arg != GenericArg::Type(TypeId::VOID));
        *wanted == decl && known.all(|(form, &arg)| form.unify(unit, arg, bindings))
    }

    fn spelled(&self, unit: &Unit, generics: &[uir::Generic], bindings: &Bindings) -> String {
        let spell = |form: &Self| form.spelled(unit, generics, bindings);
        match (self, self.filled(unit, bindings)) {
            (_, Some(GenericArg::Type(ty))) => unit.type_name(ty),
            (_, Some(GenericArg::Length(length))) => match cerune_hir::length_parameter(length) {
                Some(parameter) => unit.type_name(parameter),
                None => length.to_string(),
            },
            (Self::Parameter(index), None) => generics[*index].name.symbol.to_string(),
            (Self::Fixed(parts), None) => format!("[{}; {}]", spell(&parts[0]), spell(&parts[1])),
            (Self::Dynamic(element), None) => format!("[{}]", spell(element)),
            (Self::Tuple(forms), None) => format!("({})", forms.iter().map(spell).collect::<Vec<_>>().join(", ")),
            (Self::Declared(decl, forms), None) => {
                format!(
                    "{}<{}>",
                    unit.syntax(*decl).name.symbol,
                    forms.iter().map(spell).collect::<Vec<_>>().join(", ")
                )
            }
            (Self::Function(params, result), None) => {
                let params = params
                    .iter()
                    .map(|(form, is_inout)| format!("{}{}", if *is_inout { "inout " } else { "" }, spell(form)));
                format!("fn({}) -> {}", params.collect::<Vec<_>>().join(", "), spell(result))
            }
            (Self::Known(_), None) => unreachable!("a known form has no holes"),
        }
    }
}

impl Unit {
    /// Whether a value of type `ty` suits the first parameter of the function `decl`. A fixed array counts as dynamic.
    pub(crate) fn takes_first(&self, decl: DeclId, ty: TypeId) -> bool {
        let ty = self.array_element(ty).map_or(ty, |element| self.dynamic_type(element));
        let mut worker = crate::checker::Worker::default();
        let scheme = Checker::new(self, &mut worker, decl, &[]).scheme(decl);
        let mut bindings = vec![None; self.syntax(decl).generics.len as usize];
        scheme.operands[0].first().is_some_and(|form| form.unify(self, GenericArg::Type(ty), &mut bindings))
    }
}

impl<'a> Checker<'a> {
    pub(super) fn scheme(&mut self, decl: DeclId) -> &'a Scheme {
        let unit = self.unit;
        publish::<Box<_>>(&unit.decls[decl].scheme, || {
            Box::new(Checker::new(unit, self.worker, decl, &[]).own_scheme())
        })
    }

    fn own_scheme(&mut self) -> Scheme {
        let (operands, result) = if let DeclKind::Function { params, result, .. } = self.decl.kind {
            let params = self.locals[..params as usize].iter();
            let params = params.map(|param| param.annotation.get().map_or(Form::ERROR, |written| self.form(written)));
            let operands = Box::from([params.collect()]);
            (operands, result.get().map_or(Form::Known(GenericArg::Type(TypeId::VOID)), |result| self.form(result)))
        } else if self.unit.decls[self.id].is_alias {
            (Box::default(), self.form(self.unit.fields(self.id, 0)[0].ty))
        } else {
            let parameters = (0..self.decl.generics.len as usize).map(Form::Parameter);
            let variants = self.unit.variants(self.id).iter();
            let operands =
                variants.map(|variant| self.code[variant.fields].iter().map(|it| self.form(it.ty)).collect());
            (operands.collect(), Form::Declared(self.id, parameters.collect()))
        };
        Scheme { operands, result, report: self.take_report() }
    }

    fn form(&mut self, node: uir::NodeId) -> Form {
        match self.code.nodes[node] {
            uir::Node::FixedType { element, length } => {
                Form::Fixed(Box::new([self.form(element), self.length_form(length)]))
            }
            uir::Node::DynamicType { element } => Form::Dynamic(Box::new(self.form(element))),
            uir::Node::FunctionType { params, result } => {
                let params = self.code.lists[params].iter().map(|&param| {
                    let (written, is_inout) = self.parameter_type(param);
                    (self.form(written), is_inout)
                });
                let params = params.collect();
                let result =
                    result.get().map_or(Form::Known(GenericArg::Type(TypeId::VOID)), |result| self.form(result));
                Form::Function(params, Box::new(result))
            }
            uir::Node::TupleType { parts } => {
                Form::Tuple(self.code.lists[parts].iter().map(|&part| self.form(part)).collect())
            }
            uir::Node::Path(path) if let Some(index) = self.parameter(path, false) => Form::Parameter(index),
            uir::Node::Path(path) if !self.path_args(path).is_empty() => {
                let Some(decl) = self.type_declaration(path).filter(|&decl| self.check_argument_count(decl, path))
                else {
                    return Form::ERROR;
                };
                let syntax = self.unit.syntax(decl);
                let args = syntax.code[syntax.generics].iter().zip(self.path_args(path));
                let forms =
                    args.map(|(generic, &arg)| if generic.is_length { self.length_form(arg) } else { self.form(arg) });
                let forms: Box<[_]> = forms.collect();
                if self.unit.decls[decl].is_alias {
                    self.aliased_form(decl, &forms, self.span(node))
                } else {
                    Form::Declared(decl, forms)
                }
            }
            _ => Form::Known(GenericArg::Type(self.named_type(node))),
        }
    }

    fn aliased_form(&mut self, alias: DeclId, args: &[Form], span: Span) -> Form {
        // Each of a chain of aliases can double it.
        const MOST_PARTS: usize = 1000;
        let Some(scheme) = self.within_alias(alias, span, |this| this.scheme(alias)) else { return Form::ERROR };
        if scheme.report.has_failed() {
            self.poison();
            self.report.errors.extend(scheme.report.errors.first().cloned());
            return Form::ERROR;
        }
        if scheme.result.size(&|hole| args[hole].size(&|_| 1)) > MOST_PARTS {
            self.error_at(span, format!("this alias stands for a generic type of more than {MOST_PARTS} parts"));
            return Form::ERROR;
        }
        scheme.result.applied(args)
    }

    fn length_form(&mut self, node: uir::NodeId) -> Form {
        match self.code.nodes[node] {
            uir::Node::Path(path) if let Some(index) = self.parameter(path, true) => Form::Parameter(index),
            _ => self.length(node).map_or(Form::ERROR, |length| Form::Known(GenericArg::Length(length))),
        }
    }

    /// The generic arguments of `decl` at `node`, and the operands checked against them. `None` after an error.
    pub(super) fn infer(
        &mut self,
        node: uir::NodeId,
        decl: DeclId,
        operands: &[Operand<'_>],
        expected: TypeId,
    ) -> Option<(Vec<GenericArg>, Vec<NodeId>)> {
        self.infer_rest(node, decl, operands, expected, Known::default())
    }

    pub(super) fn infer_rest(
        &mut self,
        node: uir::NodeId,
        decl: DeclId,
        operands: &[Operand<'_>],
        expected: TypeId,
        known: Known,
    ) -> Option<(Vec<GenericArg>, Vec<NodeId>)> {
        let (unit, scheme) = (self.unit, self.scheme(decl));
        self.extension(self.span(node), "an inferred type argument");
        if scheme.report.has_failed() {
            self.poison();
            self.report.errors.extend_from_slice(&scheme.report.errors);
            self.check_orphans(operands.iter().map(|operand| operand.node));
            return None;
        }
        let syntax = unit.syntax(decl);
        let generics = &syntax.code[syntax.generics];
        let mut bindings = known.arguments;
        bindings.resize(generics.len(), None);
        let mut values = vec![NodeId::NONE; operands.len()];
        let mut has_failed = false;
        if let Some(receiver) = known.receiver {
            has_failed = self.learn_from(&operands[0], receiver, generics, &mut bindings).ty == TypeId::ERROR;
            values[0] = receiver.node;
        }
        if expected != ANY && expected != TypeId::ERROR {
            let before = if bindings.iter().any(Option::is_some) { bindings.clone() } else { Vec::new() };
            if !scheme.result.unify_known(unit, expected, &mut bindings) {
                bindings.clear();
                bindings.extend(before);
                bindings.resize(generics.len(), None);
            }
        }
        for round in [Round::Typed, Round::Flexible, Round::Functions] {
            for (operand, value) in operands.iter().zip(&mut values) {
                if *value == NodeId::NONE && self.is_due(operand.node, round) {
                    let is_excused = has_failed || (expected == TypeId::ERROR && round != Round::Typed);
                    let typed = match self.default_for(decl, operand, &bindings) {
                        Some(default) => {
                            let value = self.expression(operand.node, default);
                            self.learn_from(operand, value, generics, &mut bindings)
                        }
                        None => self.infer_from(operand, generics, &mut bindings, is_excused),
                    };
                    has_failed |= typed.ty == TypeId::ERROR;
                    *value = typed.node;
                }
            }
        }
        if let Some(unknown) = bindings.iter().position(Option::is_none) {
            if !has_failed && expected != TypeId::ERROR && !self.has_open_part(expected) {
                self.cannot_infer(node, decl, generics[unknown].name, expected);
            }
            return None;
        }
        if let Some(&Operand { node, form: &Form::Parameter(index), .. }) = operands.first()
            && let Some(GenericArg::Type(found)) = bindings[index].filter(|_| !has_failed)
            && unit.default_argument(decl, index).is_some_and(|default| default.is_float() && !found.is_float())
        {
            self.mismatch(node, found, TypeId::F64, Because::Context);
            return None;
        }
        Some((bindings.into_iter().flatten().collect(), values))
    }

    /// What an operand expects while its type is open. A float needs no such help to be an `f64`.
    fn default_for(&self, decl: DeclId, operand: &Operand<'_>, bindings: &Bindings) -> Option<TypeId> {
        let Form::Parameter(index) = *operand.form else { return None };
        let default = self.unit.default_argument(decl, index).filter(|default| default.is_integer());
        default.filter(|_| bindings[index].is_none())
    }

    #[inline]
    fn is_due(&self, node: uir::NodeId, round: Round) -> bool {
        let needs_parameters = || match self.code.nodes[node] {
            uir::Node::Closure(id) => {
                self.parameters_of(self.code.closures[id]).iter().any(|param| param.annotation.get().is_none())
            }
            uir::Node::Path(path) => self
                .named_function(path)
                .is_some_and(|decl| self.unit.decls[decl].is_generic && self.path_args(path).is_empty()),
            _ => false,
        };
        round == Round::Functions || !needs_parameters() && (round == Round::Flexible || !self.comes_last(node))
    }

    fn named_function(&self, path: uir::PathId) -> Option<DeclId> {
        self.peek_function(self.peek_lookup(path)?)
    }

    /// Types one operand, and learns from it. Its type is `ERROR` if it does not fit.
    fn infer_from(
        &mut self,
        operand: &Operand<'_>,
        generics: &[uir::Generic],
        bindings: &mut Bindings,
        is_excused: bool,
    ) -> Typed {
        let &Operand { node, form, is_inout } = operand;
        if let Some(ty) = form.filled_type(self.unit, bindings) {
            self.complete(ty, self.span(node));
            let value = self.argument(node, is_inout, ty);
            return Typed { node: self.require(node, value, ty, Because::Context), ty };
        }
        if let (uir::Node::Tuple { parts }, Form::Tuple(forms)) = (self.code.nodes[node], form)
            && self.code.lists[parts].len() == forms.len()
            && !is_inout
        {
            let parts = self.code.lists[parts].iter().zip(forms).map(|(&node, form)| {
                self.infer_from(&Operand { node, form, is_inout }, generics, bindings, is_excused)
            });
            let parts = parts.collect();
            return self.tuple_of(node, parts);
        }
        let value = match (is_excused, is_inout) {
            (_, false) if let uir::Node::Closure(id) = self.code.nodes[node] => {
                self.closure(node, self.code.closures[id], form.expected_function(self.unit, bindings), is_excused)
            }
            (_, false)
                if let uir::Node::Path(path) = self.code.nodes[node]
                    && self.named_function(path).is_some() =>
            {
                self.function_value(node, path, form.expected_function(self.unit, bindings), is_excused)
            }
            (true, _) => self.argument(node, is_inout, TypeId::ERROR),
            (false, true) => self.argument(node, true, ANY),
            (false, false) => self.shaped_like(node, form),
        };
        self.learn_from(operand, value, generics, bindings)
    }

    /// Fills holes from the `value` of an operand. Its type is `ERROR` if it does not fit.
    fn learn_from(
        &mut self,
        operand: &Operand<'_>,
        value: Typed,
        generics: &[uir::Generic],
        bindings: &mut Bindings,
    ) -> Typed {
        let &Operand { node, form, .. } = operand;
        if value.ty == TypeId::ERROR {
            return value;
        }
        let before = bindings.to_vec();
        if form.unify(self.unit, GenericArg::Type(value.ty), bindings) {
            return value;
        }
        if self.has_open_parameters {
            let any = |(known, generic): (&Option<_>, _)| known.or_else(|| Some(self.unit.own_argument(generic)));
            let wanted = form.filled_type(self.unit, &before.iter().zip(generics).map(any).collect::<Vec<_>>());
            if wanted.is_none_or(|wanted| self.may_agree(wanted, value.ty)) {
                return self.failed();
            }
        }
        let (wanted, found) = (form.spelled(self.unit, generics, &before), self.type_name(value.ty));
        let error = self.diagnostic(self.span(node), format!("expected `{wanted}`, found `{found}`"));
        let is_fixed = matches!((form, self.unit.pool.ty(value.ty)), (Form::Dynamic(_), Type::Fixed { .. }));
        let note = "this array has a fixed length; declare it as `[T]` to make it dynamic";
        self.fail(if is_fixed { error.note(note) } else { error })
    }

    /// Types `node` alone, except that an array literal is dynamic where `form` is.
    pub(super) fn shaped_like(&mut self, node: uir::NodeId, form: &Form) -> Typed {
        if let (uir::Node::Tuple { parts }, Form::Tuple(forms)) = (self.code.nodes[node], form)
            && self.code.lists[parts].len() == forms.len()
        {
            let parts = self.code.lists[parts]
                .iter()
                .zip(forms)
                .map(|(&part, form)| match *form {
                    Form::Known(GenericArg::Type(ty)) => self.expression(part, ty),
                    _ => self.shaped_like(part, form),
                })
                .collect();
            return self.tuple_of(node, parts);
        }
        let (uir::Node::Array { elements }, Form::Dynamic(element)) = (self.code.nodes[node], form) else {
            return self.expression(node, ANY);
        };
        let elements = &self.code.lists[elements];
        let Some(&first) = elements.first() else { return self.untyped_empty_array(node) };
        let first = self.shaped_like(first, element);
        self.array_led_by(node, first, elements, self.unit.dynamic_type(first.ty))
    }

    /// Whether `node` is built only from unsuffixed numbers, `[]` and variants without fields.
    pub(super) fn comes_last(&self, mut node: uir::NodeId) -> bool {
        let is_variant = |path| {
            self.peek_lookup(path).is_some_and(|lookup| lookup.names.len() > 1 && self.peek_member(lookup).is_none())
        };
        loop {
            node = match self.code.nodes[node] {
                uir::Node::Int { suffix, .. } | uir::Node::Float { suffix, .. } => return suffix.is_none(),
                uir::Node::Array { elements } => {
                    return self.code.lists[elements].iter().all(|&it| self.comes_last(it));
                }
                uir::Node::Tuple { parts } => return self.code.lists[parts].iter().any(|&it| self.comes_last(it)),
                uir::Node::Local(_) => return self.is_none(node),
                uir::Node::Path(path) => return is_variant(path) || self.is_none(node),
                uir::Node::Build { path, parts } => {
                    return self.code.builds[parts].fields.is_empty() && is_variant(path);
                }
                uir::Node::Unary { operand: inner, .. } | uir::Node::Repeat { value: inner, .. } => inner,
                uir::Node::Binary { lhs, rhs, .. } if self.comes_last(rhs) => lhs,
                _ => return false,
            };
        }
    }

    #[cold]
    fn cannot_infer(&mut self, node: uir::NodeId, decl: DeclId, parameter: uir::Name, expected: TypeId) {
        let name = self.unit.syntax(decl).name.symbol;
        let is_type = matches!(self.unit.syntax(decl).kind, DeclKind::Type { .. });
        let args =
            expected.get().and_then(|expected| self.unit.declaration(expected)).map_or(&[][..], |(_, args)| args);
        let message = format!("cannot infer the parameter `{}` of `{name}`", parameter.symbol);
        // Only the result of a closure is expected in part, with `void` for what is unknown.
        let error = if args.contains(&GenericArg::Type(TypeId::VOID)) {
            self.diagnostic(self.span(node), message)
                .note("write the closure's result type, as in `fn(x) -> Option<i64> { … }`")
        } else if is_type && expected != ANY {
            self.diagnostic(self.span(node), format!("expected `{}`, found `{name}`", self.type_name(expected)))
        } else {
            self.diagnostic(self.span(node), message)
                .note(format!("write it out, as in `{name}::<…>`, or give the result a type"))
        };
        self.error(error);
    }
}
