//! Declared functions as values, and calls of function values.

use cerune_base::{FuncId, Span};
use cerune_hir::{DeclId, GenericArg, Instance, Node, TypeId};
use cerune_uir::{self as uir, DeclKind, Linkage, Name};

use super::call::Call;
use super::closure::ExpectedFunction;
use super::{Because, Typed};
use crate::checker::Checker;
use crate::names::Lookup;
use crate::report::Item;
use crate::wording;

impl<'a> Checker<'a> {
    /// The declared function that a path means as a value. It notes and reports nothing.
    pub(super) fn peek_function(&self, lookup: Lookup<'a>) -> Option<DeclId> {
        let [name] = lookup.names else { return self.peek_member(lookup) };
        let entry = lookup.file.scope().get(name.symbol);
        entry.function.get().filter(|_| entry.constant.get().is_none())
    }

    /// `path` names a declared function. `is_excused` says that an earlier error may be why nothing is expected.
    pub(super) fn function_value(
        &mut self,
        node: uir::NodeId,
        path: uir::PathId,
        expected: Option<ExpectedFunction>,
        is_excused: bool,
    ) -> Typed {
        let Some(super::Callee::Declared(decl)) = self.callee(path) else {
            self.poison();
            return self.failed();
        };
        let span = self.span(node);
        self.extension(span, "a function as a value");
        if matches!(self.unit.syntax(decl).kind, DeclKind::Function { linkage: Linkage::Extern, .. }) {
            let error = self.diagnostic(span, "an `extern` function is not a value");
            return self.fail(error.note("write a closure that calls it"));
        }
        let Some(args) = self.value_arguments(decl, path, expected, is_excused) else { return self.failed() };
        let func = self.unit.instantiate(decl, &args);
        let signature = self.use_function(func, !args.is_empty(), span);
        let params = signature.params.iter().map(|param| (param.ty, param.is_inout)).collect();
        let ty = self.unit.function_type(params, signature.result);
        if self.report.has_failed() {
            return self.failed_as(ty);
        }
        self.complete(ty, span);
        let adapter = self.unit.pool.intern_instance(Instance::Adapter(func));
        self.hold_function(adapter, span);
        self.emit(node, Node::Const(self.unit.pool.bare_function(ty, adapter)), ty)
    }

    /// The generic arguments of `decl` as a value: those that `path` writes, and the rest from what is expected.
    fn value_arguments(
        &mut self,
        decl: DeclId,
        path: uir::PathId,
        expected: Option<ExpectedFunction>,
        is_excused: bool,
    ) -> Option<Vec<GenericArg>> {
        let is_excused = is_excused
            || expected.iter().flat_map(|it| it.params.iter().chain([&it.result])).any(|&ty| self.has_open_part(ty));
        let syntax = self.unit.syntax(decl);
        let is_written = !self.path_args(path).is_empty();
        if !self.unit.decls[decl].is_generic || is_written && syntax.owner.get().is_none() {
            return self.generic_arguments(decl, path, Self::written_type);
        }
        let mut bindings = self.given_arguments(decl, path, Self::written_type)?;
        if let Some(expected) = expected {
            let scheme = self.scheme(decl);
            let parts = scheme.operands[0].iter().zip(expected.params).chain([(&scheme.result, expected.result)]);
            // Where they do not agree, the type of the instance will show it.
            for (form, ty) in parts.filter(|&(_, ty)| ty.get().is_some() && ty != TypeId::VOID) {
                form.unify(self.unit, GenericArg::Type(ty), &mut bindings);
            }
        }
        for (parameter, binding) in bindings.iter_mut().enumerate() {
            *binding = binding.or_else(|| self.unit.default_argument(decl, parameter).map(GenericArg::Type));
        }
        let Some(unknown) = bindings.iter().position(Option::is_none) else { return bindings.into_iter().collect() };
        let (name, parameter) = (syntax.name.symbol, syntax.code[syntax.generics][unknown].name.symbol);
        let error =
            self.diagnostic(self.path_span(path), format!("cannot infer the parameter `{parameter}` of `{name}`"));
        let error = error.note(format!("write it out, as in `{name}::<…>`, or give the value a function type"));
        if is_excused {
            self.poison()
        } else {
            self.error(error)
        }
        None
    }

    /// Notes that a value made at `span` holds the closure or adapter `func`, which anything may then call.
    pub(super) fn hold_function(&mut self, func: FuncId, span: Span) {
        self.need(Item::Function(func), span);
        self.draft.body.callees.push(func);
        if let Instance::Adapter(target) = *self.unit.pool.instance(func) {
            self.need(Item::Function(target), span);
            self.draft.body.callees.push(target);
        }
    }

    /// Whether a call of its name means `local`. One with an error may have been meant to.
    pub(super) fn is_callable(&self, local: uir::LocalId) -> bool {
        let (ty, name) = (self.draft.locals[local.0 as usize].1, self.locals[local.0 as usize].name.symbol);
        let is_unrivalled = || !name.is_builtin() && self.file.scope().get(name).function.get().is_none();
        self.unit.pool.function_type(ty).is_some() || self.is_open(ty) || ty == TypeId::ERROR && is_unrivalled()
    }

    pub(super) fn call_local(&mut self, local: uir::LocalId, call: Call<'a>) -> Typed {
        self.refuse_arguments(call.path);
        self.mention_local(self.path_span(call.path), local, self.draft.locals[local.0 as usize].1);
        let callee = self.read_local(call.node, local);
        self.draft.body.spans[callee.node] = self.path_span(call.path);
        self.call_value(call.node, callee, call.args)
    }

    /// `receiver.name(…)`, if `name` is a field that holds a function. The receiver is not among the arguments of `call`.
    pub(super) fn call_field(&mut self, receiver: Typed, name: Name, call: Call<'a>) -> Option<Typed> {
        let (decl, _) = self.unit.declaration(receiver.ty).filter(|&(decl, _)| !self.unit.is_enum(decl))?;
        let field = self.unit.field_named(decl, 0, name.symbol)?;
        let ty = self.unit.shape(self.worker, receiver.ty).variants[0].fields[field as usize].ty;
        if self.unit.pool.function_type(ty).is_none() && !self.is_open(ty) {
            return None;
        }
        self.may_open(decl, name.span, "use this field");
        self.resolve_field_name(decl, 0, name);
        self.note_field_type(ty);
        self.refuse_arguments(call.path);
        let span = Span::new(self.span(call.node).start, name.span.end);
        let callee = Typed { node: self.draft.push(Node::Field { base: receiver.node, field }, ty, span), ty };
        Some(self.call_value(call.node, callee, call.args))
    }

    /// The call `node` of the value `callee`. Its type is `VOID` if that gives no value.
    pub(super) fn call_value(&mut self, node: uir::NodeId, callee: Typed, args: &[uir::NodeId]) -> Typed {
        let error = match self.unit.pool.function_type(callee.ty) {
            Some(function) if function.params.len() == args.len() => {
                self.check_overlap(args);
                let start = self.draft.pending.len();
                self.draft.pending.push(callee.node);
                for (&arg, &(ty, is_inout)) in args.iter().zip(&function.params) {
                    let value = self.argument(arg, is_inout, ty);
                    let value = self.require(arg, value, ty, Because::Context);
                    self.draft.pending.push(value);
                }
                let args = self.draft.close_list(start);
                let func = self.unit.pool.intern_instance(Instance::Invoke(callee.ty));
                return self.call_of(func, args, function.result, self.span(node));
            }
            Some(function) => {
                let wanted = wording::count(function.params.len(), "argument");
                format!("a `{}` takes {wanted}, but is given {}", self.type_name(callee.ty), args.len())
            }
            None => format!("cannot call a value of type `{}`", self.type_name(callee.ty)),
        };
        if self.unless_open(callee.ty) == TypeId::ERROR {
            self.poison()
        } else {
            self.error_unless_broken(self.decl, self.diagnostic(self.span(node), error))
        }
        self.check_orphans(args.iter().copied())
    }
}
