//! Calls of declared functions, and what all calls share.

use cerune_base::{FuncId, NodeId, Span, Symbol};
use cerune_hir::{DeclId, Node, Signature, TypeId};
use cerune_uir::{self as uir, DeclKind};

use super::infer::{Known, Operand};
use super::variant::Constructor;
use super::{ANY, Because, Flow, Typed};
use crate::checker::Checker;
use crate::files::{Namespace, is_added_function};
use crate::report::Item;
use crate::wording;

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Declared(DeclId),
    Builtin(Symbol),
    /// A variable that holds a function.
    Local(uir::LocalId),
    /// A constant, which had better hold one.
    Constant(DeclId),
    Variant(Constructor),
    /// `raw::NAME`, in bundled code.
    Raw(Symbol),
}

/// A call as it is written.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub node: uir::NodeId,
    pub path: uir::PathId,
    pub args: &'a [uir::NodeId],
    pub expected: TypeId,
}

impl<'a> Checker<'a> {
    pub(crate) fn callee(&mut self, path: uir::PathId) -> Option<Callee> {
        let lookup = self.lookup(path)?;
        let name = lookup.names[0];
        match lookup.names {
            [_] if name.symbol.is_builtin() && !lookup.is_qualified => return Some(Callee::Builtin(name.symbol)),
            [_] => {}
            [_, op] if name.symbol == Symbol::RAW && self.file.source.kind.is_bundled() => {
                return Some(Callee::Raw(op.symbol));
            }
            _ if let Some(decl) = self.find_member(lookup) => return Some(Callee::Declared(decl)),
            _ if self.unknown_member_function(lookup) => return None,
            [_, _] if self.names_variant(lookup) => return self.constructor(path).map(Callee::Variant),
            _ => return self.resolve_whole(lookup, Namespace::Function).map(Callee::Declared),
        }
        if let Some(decl) = self.find(lookup, Namespace::Function) {
            if self.rejects_extensions() && is_added_function(&lookup.file.source.name, name.symbol.as_str()) {
                self.extension(name.span, &format!("`{}` of `{}`", name.symbol, lookup.file.source.name));
            }
            return Some(Callee::Declared(decl));
        }
        if !lookup.is_qualified && matches!(name.symbol, Symbol::PANIC | Symbol::ASSERT | Symbol::BUILD_OPTION) {
            self.extension(name.span, &format!("`{}`", name.symbol));
            return Some(Callee::Builtin(name.symbol));
        }
        if let Some(constructor) = self.predeclared_variant(path) {
            return Some(Callee::Variant(constructor));
        }
        if let Some(decl) = self.find(lookup, Namespace::Constant) {
            return Some(Callee::Constant(decl));
        }
        self.unknown(lookup, Namespace::Function);
        None
    }

    /// As [`Self::callee`], for the call `node`, where a variable that holds a function wins.
    #[inline]
    pub(super) fn callee_at(&mut self, node: uir::NodeId, path: uir::PathId) -> Option<Callee> {
        match self.code.called_local(node) {
            Some(local) if self.is_callable(local) => Some(Callee::Local(local)),
            _ => self.callee(path),
        }
    }

    /// Checks `node` if it is a call of any kind. Its type is `VOID` if the callee gives no value.
    pub(super) fn any_call(&mut self, node: uir::NodeId, expected: TypeId) -> Option<Typed> {
        let call = |path, args| Call { node, path, args: &self.code.lists[args], expected };
        Some(match self.code.nodes[node] {
            uir::Node::Call { callee: path, args } => {
                let call = call(path, args);
                let callee = self.callee_at(node, path);
                self.call(callee, call)
            }
            uir::Node::MethodCall { callee, args } => self.method_call(call(callee, args)),
            uir::Node::Apply { callee, args } => {
                let callee = self.expression(callee, ANY);
                self.call_value(node, callee, &self.code.lists[args])
            }
            _ => return None,
        })
    }

    /// Its type is `VOID` if the callee gives no value.
    fn call(&mut self, callee: Option<Callee>, call: Call<'a>) -> Typed {
        match callee {
            Some(Callee::Declared(decl)) => self.call_declared(decl, call),
            Some(Callee::Builtin(name)) => self.call_builtin(name, call),
            Some(Callee::Raw(name)) => self.call_raw(name, call),
            Some(Callee::Local(local)) => self.call_local(local, call),
            Some(Callee::Constant(decl)) => {
                let callee = self.named_constant(call.node, call.path, decl);
                self.call_value(call.node, callee, call.args)
            }
            Some(Callee::Variant(constructor)) => self.positional(constructor, call),
            None => self.check_orphans(call.args.iter().copied()),
        }
    }

    pub(super) fn call_for_value(
        &mut self,
        node: uir::NodeId,
        path: uir::PathId,
        args: &'a [uir::NodeId],
        expected: TypeId,
    ) -> Typed {
        let callee = self.callee_at(node, path);
        let value = self.call(callee, Call { node, path, args, expected });
        if value.ty == TypeId::VOID && matches!(callee, Some(Callee::Builtin(Symbol::PANIC))) {
            let error = self.diagnostic(self.span(node), "`panic` gives no value");
            return self.fail(error.label("it may be a statement, or a whole arm of `if` or `match`"));
        }
        self.needed_value(node, value)
    }

    /// The statement `call;`.
    pub(super) fn perform(&mut self, statement: uir::NodeId, node: uir::NodeId) -> (NodeId, Flow) {
        let uir::Node::Call { callee: path, args } = self.code.nodes[node] else {
            let value = match self.any_call(node, ANY) {
                Some(value) => {
                    self.refuse_result(node, value);
                    value.node
                }
                None => self.expression(node, ANY).node,
            };
            return (self.emit(statement, Node::Discard { value }, TypeId::VOID).node, Flow::Continues);
        };
        let callee = self.callee_at(node, path);
        let value = self.call(callee, Call { node, path, args: &self.code.lists[args], expected: ANY });
        self.refuse_result(node, value);
        let ends_path = match callee {
            Some(Callee::Declared(decl)) => self.is_exit(decl),
            Some(Callee::Builtin(name)) => name == Symbol::PANIC,
            Some(Callee::Raw(name)) => name.as_str() == cerune_hir::Raw::Stop.name(),
            Some(Callee::Local(_) | Callee::Constant(_)) => value.ty == TypeId::ERROR,
            Some(Callee::Variant(_)) => false,
            None => true,
        };
        let flow = if ends_path { Flow::Ends } else { Flow::Continues };
        match callee {
            Some(Callee::Builtin(_)) => (value.node, flow),
            Some(Callee::Raw(_)) if matches!(self.draft.body.nodes[value.node], Node::Block { .. }) => {
                (value.node, flow)
            }
            _ => (self.emit(statement, Node::Discard { value: value.node }, TypeId::VOID).node, flow),
        }
    }

    /// Reports the call `node`, which is a statement, if it gives a value.
    #[inline]
    fn refuse_result(&mut self, node: uir::NodeId, value: Typed) {
        let is_nothing = matches!(self.unless_open(value.ty), TypeId::VOID | TypeId::ERROR) || self.is_unit(value.ty);
        if !is_nothing && !self.only_reports(value.node) {
            let span = self.span(node);
            let error = self
                .diagnostic(span, format!("the result of `{}` is not used", self.callee_text(node)))
                .label(format!("this gives `{}`", self.type_name(value.ty)))
                .fix("discard it", [self.insertion(span.start, "_ = ")]);
            let error = match self.payload(value.ty, Symbol::RESULT) {
                Some(_) => {
                    error.note("it may be an `Err`: `?` after the call returns that, and `.unwrap()` stops at it")
                }
                None => error,
            };
            self.error_unless_broken(self.decl, error);
        }
    }

    /// Whether `call` is of a library function whose result only reports on what it did.
    fn only_reports(&self, call: NodeId) -> bool {
        let Node::Call { func, .. } = self.draft.body.nodes[call] else { return false };
        let cerune_hir::Instance::Declared { decl, .. } = *self.unit.pool.instance(func) else { return false };
        self.unit.is_in_module(decl, "std:set")
            && matches!(self.unit.syntax(decl).name.symbol.as_str(), "insert" | "remove")
    }

    /// Reports the call `node`, which is an operand, if it gives no value.
    pub(super) fn needed_value(&mut self, node: uir::NodeId, value: Typed) -> Typed {
        if value.ty != TypeId::VOID {
            return value;
        }
        let error = self.diagnostic(self.span(node), format!("`{}` gives no value", self.callee_text(node)));
        self.fail(error.label("call it as a statement"))
    }

    /// What a message calls the function of the call `node`.
    pub(super) fn callee_text(&self, node: uir::NodeId) -> &'a str {
        match self.code.nodes[node] {
            uir::Node::Call { callee, .. } | uir::Node::MethodCall { callee, .. } => self.text(self.path_span(callee)),
            uir::Node::Apply { callee, .. } => self.text(self.span(callee)),
            _ => self.text(self.span(node)),
        }
    }

    pub(super) fn is_exit(&self, decl: DeclId) -> bool {
        self.unit.is_in_module(decl, "std:process") && self.unit.syntax(decl).name.symbol.as_str() == "exit"
    }

    /// Whether `call` has from `least` to `most` arguments; if not, an error, and they are checked as they are.
    #[inline]
    pub(super) fn check_arity(&mut self, call: Call<'a>, least: usize, most: usize, decl: Option<DeclId>) -> bool {
        let fits = (least..=most).contains(&call.args.len());
        if !fits {
            self.wrong_arity(call, least, most, decl);
        }
        fits
    }

    #[cold]
    fn wrong_arity(&mut self, call: Call<'a>, least: usize, most: usize, decl: Option<DeclId>) {
        let given = call.args.len();
        let wanted = match most {
            usize::MAX => format!("at least {}", wording::count(least, "argument")),
            _ if least == most => wording::count(most, "argument"),
            _ => format!("{least} or {}", wording::count(most, "argument")),
        };
        let name = self.text(self.path_span(call.path));
        let error = self.diagnostic(self.span(call.node), format!("`{name}` takes {wanted}, but is given {given}"));
        let error = match decl {
            Some(decl) if self.unit.file_of(decl).source.kind.is_bundled() => error.note(self.usage(decl, most)),
            Some(decl) => error.related(self.unit.name_location(decl), "declared here"),
            None => error,
        };
        let is_callee_broken = decl.is_some_and(|decl| self.unit.has_syntax_errors(decl));
        if is_callee_broken {
            self.poison()
        } else {
            self.error_unless_broken(self.decl, error)
        }
        self.check_orphans(call.args.iter().copied());
    }

    /// Names the last `count` parameters of the function `decl`, whose source the user does not have at hand.
    fn usage(&self, decl: DeclId, count: usize) -> String {
        let syntax = self.unit.syntax(decl);
        let DeclKind::Function { params, .. } = syntax.kind else { unreachable!("a callee is a function") };
        let params = syntax.code[syntax.locals][..params as usize].iter().skip((params as usize).saturating_sub(count));
        let names: Vec<_> = params.map(|param| param.name.symbol.as_str()).collect();
        let name = syntax.owner.get().map_or(syntax.name.symbol, |owner| owner.member);
        let relative = match name.as_str() {
            "sort" => "; `sort_by(less)` and `sort_by_key(key)` take a function",
            "split" => "; `words()` splits at white space",
            _ => "",
        };
        format!("it is called as `{name}({})`{relative}", names.join(", "))
    }

    fn call_declared(&mut self, decl: DeclId, call: Call<'a>) -> Typed {
        self.check_overlap(call.args);
        if self.unit.decls[decl].is_generic
            && let Some(alias) = self.leading_alias(call.path)
        {
            return self.call_by_alias(alias, decl, call);
        }
        let is_written_out = !self.path_args(call.path).is_empty();
        if is_written_out && self.unit.syntax(decl).owner.get().is_some() {
            return self.call_member(decl, call);
        }
        let func = if is_written_out {
            let Some(args) = self.generic_arguments(decl, call.path, Self::written_type) else {
                return self.check_orphans(call.args.iter().copied());
            };
            self.unit.instantiate(decl, &args)
        } else if self.unit.decls[decl].is_generic {
            return self.call_inferred(decl, call, Known::default());
        } else {
            self.unit.instantiate(decl, &[])
        };
        let signature = self.use_function(func, is_written_out, self.span(call.node));
        if signature.fixed_params.is_some()
            && matches!(self.unit.syntax(decl).kind, DeclKind::Function { is_variadic: true, .. })
        {
            return self.call_variadic(decl, signature, call);
        }
        if !self.check_arity(call, signature.params.len(), signature.params.len(), Some(decl)) {
            return self.failed();
        }
        let start = self.draft.pending.len();
        self.push_arguments(decl, signature, call, 0);
        let args = self.draft.close_list(start);
        self.call_of(func, args, signature.result, self.span(call.node))
    }

    /// Checks the argument for each parameter of `signature` from the `first` on, and adds it to the pending list.
    #[inline]
    pub(super) fn push_arguments(&mut self, decl: DeclId, signature: &Signature, call: Call<'a>, first: usize) {
        for ((&arg, param), position) in call.args.iter().zip(&signature.params).zip(0..).skip(first) {
            let mut is_inout = matches!(self.code.nodes[arg], uir::Node::Inout { .. });
            // A syntax error in the callee, such as `mut x` or `x: &T`, may be why the two differ.
            if is_inout != param.is_inout && !self.unit.has_syntax_errors(decl) {
                is_inout = param.is_inout;
            }
            self.report.is_poisoned |= is_inout != param.is_inout;
            let value = self.argument(arg, is_inout, param.ty);
            let value = self.require(arg, value, param.ty, Because::Parameter(decl, position));
            self.draft.pending.push(value);
        }
    }

    pub(super) fn call_inferred(&mut self, decl: DeclId, call: Call<'a>, known: Known) -> Typed {
        let syntax = self.unit.syntax(decl);
        let DeclKind::Function { params, .. } = syntax.kind else { unreachable!("a callee is a function") };
        let params = &syntax.code[syntax.locals][..params as usize];
        if !self.check_arity(call, params.len(), params.len(), Some(decl)) {
            return self.failed();
        }
        let forms = &self.scheme(decl).operands[0];
        let operands: Vec<_> = (call.args.iter().zip(forms).zip(params))
            .map(|((&node, form), param)| Operand { node, form, is_inout: param.is_writable })
            .collect();
        let Some((args, values)) = self.infer_rest(call.node, decl, &operands, call.expected, known) else {
            return self.failed();
        };
        let func = self.unit.instantiate(decl, &args);
        let result = self.use_function(func, true, self.span(call.node)).result;
        let args = self.draft.body.lists.push(&values);
        self.call_of(func, args, result, self.span(call.node))
    }

    /// Notes a call of `func` at `span`, and gives its signature.
    pub(super) fn use_function(&mut self, func: FuncId, is_instance: bool, span: Span) -> &'a Signature {
        let declared = self.unit.declared(self.worker, func);
        self.report.is_poisoned |= declared.report().has_failed();
        if is_instance || declared.signature.source.is_bundled() {
            self.need(Item::Function(func), span);
        }
        self.draft.body.callees.push(func);
        &declared.signature
    }

    /// Types an argument, which has `&` exactly if its parameter is `inout`.
    #[inline]
    pub(super) fn argument(&mut self, node: uir::NodeId, is_inout: bool, expected: TypeId) -> Typed {
        if !is_inout {
            return self.expression(node, expected);
        }
        let uir::Node::Inout { place } = self.code.nodes[node] else { return self.missing_ampersand(node) };
        let place = self.place(place);
        self.emit(node, Node::Inout { place: place.node }, place.ty)
    }

    #[cold]
    fn missing_ampersand(&mut self, node: uir::NodeId) -> Typed {
        let span = self.span(node);
        let error = self.diagnostic(span, "an `inout` parameter takes `&` and a place to write");
        match self.code.nodes[node] {
            uir::Node::Error => self.poison(),
            uir::Node::Local(_) | uir::Node::Field { .. } | uir::Node::Index { .. } => {
                self.error(error.fix("pass it with `&`", [self.insertion(span.start, "&")]));
            }
            _ => self.error(error.label("keep this in a `mut` variable first")),
        }
        self.expression(node, TypeId::ERROR)
    }

    #[cold]
    pub(super) fn needless_ampersand(&mut self, node: uir::NodeId, place: uir::NodeId) -> Typed {
        let ampersand = Span::new(self.span(node).start, self.place_span(place).start);
        let error = self.diagnostic(self.span(node), "`&` is only for an `inout` parameter");
        self.error(error.fix("pass the value", [(self.absolute(ampersand), "")]));
        self.expression(place, ANY)
    }
}
