//! Method calls, and the generic arguments of functions under a type's name.
//!
//! Each becomes a plain call. The receiver is typed once, as a value, and made a place afterwards if need be: typing it
//! again would take time exponential in the nesting of calls within indices.

use cerune_base::{Span, Symbol};
use cerune_hir::{Builtin, DeclId, GenericArg, Node, Type, TypeId};
use cerune_uir::{self as uir, DeclKind, Name};

use super::call::Call;
use super::infer::{Form, Known};
use super::path::WrittenStep;
use super::{ANY, Because, Typed};
use crate::checker::Checker;
use crate::wording;

impl<'a> Checker<'a> {
    /// The receiver is the first of the arguments. The type is `VOID` if the method gives no value.
    pub(super) fn method_call(&mut self, call: Call<'a>) -> Typed {
        let (written, name) = (call.args[0], self.path_names(call.path)[0]);
        let rest = Call { args: &call.args[1..], ..call };
        if self.is_import_alias(written) {
            return self.check_orphans(rest.args.iter().copied());
        }
        let mut receiver = self.receiver(written, name.symbol);
        self.note_receiver(self.span(written), receiver.ty);
        if let Some(value) = self.call_field(receiver, name, rest) {
            return value;
        }
        let Some(mut decl) = self.method(call, self.unless_open(receiver.ty), name) else {
            return self.check_orphans(rest.args.iter().copied());
        };

        let syntax = self.unit.syntax(decl);
        let DeclKind::Function { params, .. } = syntax.kind else { unreachable!("a method is a function") };
        let is_inout = syntax.code[syntax.locals][0].is_writable;
        if !self.check_arity(rest, params as usize - 1, params as usize - 1, Some(decl)) {
            return self.failed();
        }
        if name.symbol.as_str() == "len" && self.unit.pool.element(receiver.ty).is_some() {
            self.refuse_arguments(call.path);
            let args = self.draft.body.lists.push(&[receiver.node]);
            return self.emit(call.node, Node::Builtin { op: Builtin::Length, args }, TypeId::I64);
        }
        if let Type::Fixed { element, .. } = *self.unit.pool.ty(receiver.ty) {
            if let Some(twin) = self.fixed_twin(decl) {
                decl = twin;
            } else if is_inout {
                let message = format!(
                    "`{}` may change the length, which `{}` has fixed",
                    name.symbol,
                    self.type_name(receiver.ty)
                );
                self.error(self.diagnostic(name.span, message).note("declare the array as `[T]` to make it dynamic"));
                return self.check_orphans(rest.args.iter().copied());
            } else {
                receiver = self.dynamic_copy(written, receiver, element);
            }
        }
        if is_inout {
            receiver = self.lend_receiver(written, receiver, name);
        }
        self.check_overlap_with(is_inout.then_some(written), rest.args);
        self.call_on(receiver, decl, call)
    }

    fn call_on(&mut self, receiver: Typed, decl: DeclId, call: Call<'a>) -> Typed {
        if self.unit.decls[decl].is_generic {
            let Some(arguments) = self.given_arguments(decl, call.path, Self::written_type) else {
                return self.check_orphans(call.args[1..].iter().copied());
            };
            return self.call_inferred(decl, call, Known { arguments, receiver: Some(receiver) });
        }
        self.refuse_arguments(call.path);
        let func = self.unit.instantiate(decl, &[]);
        let signature = self.use_function(func, false, self.span(call.node));
        let start = self.draft.pending.len();
        let first = self.require(call.args[0], receiver, signature.params[0].ty, Because::Context);
        self.draft.pending.push(first);
        self.push_arguments(decl, signature, call, 1);
        let args = self.draft.close_list(start);
        self.call_of(func, args, signature.result, self.span(call.node))
    }

    /// Calls `Type::<…>::name::<…>`, where either list may be left to inference.
    pub(super) fn call_member(&mut self, decl: DeclId, call: Call<'a>) -> Typed {
        match self.given_arguments(decl, call.path, Self::written_type) {
            Some(arguments) => self.call_inferred(decl, call, Known { arguments, receiver: None }),
            None => self.check_orphans(call.args.iter().copied()),
        }
    }

    /// Each generic argument of `decl` that `path` writes: its type's before the last name, and its own after that.
    pub(crate) fn given_arguments(
        &mut self,
        decl: DeclId,
        path: uir::PathId,
        resolve: fn(&mut Self, uir::NodeId) -> TypeId,
    ) -> Option<Vec<Option<GenericArg>>> {
        let (syntax, written) = (self.unit.syntax(decl), self.path_args(path));
        let generics = &syntax.code[syntax.generics];
        let mut arguments = vec![None; generics.len()];
        let name_start = self.path_span(path).end;
        let (before, after) = written.split_at(written.partition_point(|&arg| self.span(arg).start < name_start));
        // The receiver settles the first parameters of a library function, as many as are not written.
        let of_type = match syntax.owner_path() {
            Some(owner) => syntax.code.lists[syntax.code.paths[owner].args].len(),
            None => generics.len().saturating_sub(after.len()),
        };
        for (given, range) in [(before, 0..of_type), (after, of_type..generics.len())] {
            if !given.is_empty() && given.len() != range.len() {
                let wanted = wording::count(range.len(), "generic argument");
                let message = format!("`{}` takes {wanted} here, but is given {}", syntax.name.symbol, given.len());
                self.error_at(self.span(given[0]), message);
                return None;
            }
            for (&node, position) in given.iter().zip(range) {
                arguments[position] = Some(match generics[position].is_length {
                    true => GenericArg::Length(self.length(node)?),
                    false => GenericArg::Type(Some(resolve(self, node)).filter(|&ty| ty != TypeId::ERROR)?),
                });
            }
        }
        Some(arguments)
    }

    /// Reports `alias.function(…)`, if that is what the receiver `node` starts.
    fn is_import_alias(&mut self, node: uir::NodeId) -> bool {
        let uir::Node::Path(path) = self.code.nodes[node] else { return false };
        let [name] = *self.path_names(path) else { return false };
        let is_alias = self.file.scope().get(name.symbol).alias.is_some();
        if is_alias {
            let dot = self.next_byte(name.span.end, '.');
            let error = self.diagnostic(Span::new(dot, dot + 1), "the functions of a module are reached with `::`");
            let span = error.location.span;
            self.error(error.fix("write `::`", [(span, "::")]));
        }
        is_alias
    }

    /// The first `wanted` from `offset` on.
    fn next_byte(&self, offset: u32, wanted: char) -> u32 {
        let rest = self.text(Span::new(offset, self.decl.span.end - self.decl.span.start));
        offset + rest.find(wanted).unwrap_or(0) as u32
    }

    /// Types a receiver alone. An array literal is dynamic, as far down as the parameter of the method `name` is.
    fn receiver(&mut self, node: uir::NodeId, name: Symbol) -> Typed {
        if !matches!(self.code.nodes[node], uir::Node::Array { .. }) {
            return self.expression(node, ANY);
        }
        let arrays = self.unit.method_module(self.unit.dynamic_type(TypeId::I64));
        let decl = arrays.and_then(|module| module.scope().get(name).function.get());
        match decl.and_then(|decl| self.scheme(decl).operands[0].first()) {
            Some(form @ Form::Dynamic(_)) => self.shaped_like(node, form),
            _ => self.expression(node, ANY),
        }
    }

    /// The function that `name` means after a value of type `ty`; an error if there is none.
    fn method(&mut self, call: Call<'a>, ty: TypeId, name: Name) -> Option<DeclId> {
        if ty == TypeId::ERROR || name.symbol == Symbol::MISSING {
            self.poison();
            return None;
        }
        if ty == TypeId::STRING && name.symbol.as_str() == "join" {
            self.joined_by_receiver(call);
            return None;
        }
        let found = self.find_method(ty, name.symbol);
        match found {
            Some(decl) => self.use_member(name, decl),
            None => self.unknown_method(call, ty, name),
        }
        found
    }

    pub(super) fn find_method(&self, ty: TypeId, name: Symbol) -> Option<DeclId> {
        let unit = self.unit;
        let own = unit.declaration(ty).and_then(|(owner, _)| unit.member(owner, name));
        own.filter(|&decl| unit.syntax(decl).is_method()).or_else(|| {
            let decl = unit.method_module(ty)?.scope().get(name).function.get()?;
            let has_params = matches!(unit.syntax(decl).kind, DeclKind::Function { params: 1.., .. });
            (has_params && unit.decls[decl].is_public).then_some(decl)
        })
    }

    /// The function that does for a fixed array, in place, what `decl` does for a dynamic one.
    fn fixed_twin(&self, decl: DeclId) -> Option<DeclId> {
        let name = Symbol::intern(&format!("fixed_{}", self.unit.syntax(decl).name.symbol));
        self.unit.file_of(decl).scope().get(name).function.get()
    }

    fn dynamic_copy(&mut self, node: uir::NodeId, fixed: Typed, element: TypeId) -> Typed {
        let ty = self.unit.dynamic_type(element);
        self.complete(ty, self.span(node));
        let args = self.draft.body.lists.push(&[fixed.node]);
        self.emit(node, Node::Builtin { op: Builtin::ArrayCopy, args }, ty)
    }

    /// Makes `&node` of the receiver of `method`, which has been typed as `value`.
    fn lend_receiver(&mut self, node: uir::NodeId, value: Typed, method: Name) -> Typed {
        let root = self.steps(node)[0];
        let uir::Node::Local(local) = self.code.nodes[root] else {
            let message =
                format!("`{}` changes its receiver, which must be a variable or a part of one", method.symbol);
            self.error(self.diagnostic(self.span(node), message).label("keep this in a `mut` variable first"));
            return value;
        };
        self.check_writable(root, local);
        // A bad index in a place is blamed on its brackets alone.
        let mut step = value.node;
        while let Some((base, kind)) = self.last_step(step) {
            let is_written_here = self.draft.body.spans[base].end < self.draft.body.spans[step].end;
            if is_written_here && !matches!(kind, WrittenStep::Field(_)) {
                self.draft.body.spans[step].start = self.next_byte(self.draft.body.spans[base].end, '[');
            }
            step = base;
        }
        self.emit(node, Node::Inout { place: value.node }, value.ty)
    }
}
