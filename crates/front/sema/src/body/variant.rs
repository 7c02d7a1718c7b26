//! Variants by position, the short names of the predeclared ones, and constructions by way of an alias.

use cerune_base::{NodeId, Span, Symbol};
use cerune_hir::{Build, DeclId, GenericArg, TypeId};
use cerune_uir as uir;

use super::Typed;
use super::call::Call;
use super::infer::{Form, Known};
use super::pattern::UNBOUND;
use crate::checker::Checker;
use crate::names::Lookup;
use crate::wording;

/// A struct, or a variant of an enum.
#[derive(Clone, Copy)]
pub(crate) struct Constructor {
    /// What the path names: `decl`, or an alias of it.
    pub named: DeclId,
    pub decl: DeclId,
    pub variant: u32,
}

impl<'a> Checker<'a> {
    /// The struct or enum that `named` is, or is an alias of.
    pub(crate) fn declaration_behind(&mut self, named: DeclId, span: Span) -> Option<DeclId> {
        if !self.unit.decls[named].is_alias {
            return Some(named);
        }
        let decl = self.aliased_declaration(named);
        if decl.is_none() {
            self.error_at(span, format!("`{}` is no struct or enum", self.unit.syntax(named).name.symbol));
        }
        decl
    }

    fn aliased_declaration(&mut self, alias: DeclId) -> Option<DeclId> {
        match self.scheme(alias).result {
            Form::Declared(decl, _) => Some(decl),
            Form::Known(GenericArg::Type(ty)) if ty != TypeId::ERROR => self.unit.declaration(ty).map(|(decl, _)| decl),
            _ => None,
        }
    }

    fn alias_before_member(&self, lookup: Lookup<'a>) -> Option<DeclId> {
        let [owner, _] = lookup.names else { return None };
        lookup.file.scope().get(owner.symbol).ty.get().filter(|&decl| self.unit.decls[decl].is_alias)
    }

    /// The alias that `Alias::name` starts with.
    pub(super) fn leading_alias(&self, path: uir::PathId) -> Option<DeclId> {
        self.alias_before_member(self.peek_lookup(path)?)
    }

    /// The function that `Alias::name` means.
    pub(crate) fn aliased_member(&mut self, lookup: Lookup<'a>) -> Option<DeclId> {
        let alias = self.alias_before_member(lookup)?;
        let owner = self.aliased_declaration(alias)?;
        self.unit.member(owner, lookup.names[1].symbol)
    }

    /// A call of the generic function `decl`, to which `alias` gives the arguments of its type, as far as it knows them.
    pub(super) fn call_by_alias(&mut self, alias: DeclId, decl: DeclId, call: Call<'a>) -> Typed {
        let mut holes = vec![None; self.unit.syntax(alias).generics.len as usize];
        if !self.path_args(call.path).is_empty() {
            let Some(written) = self.generic_arguments(alias, call.path, Self::written_type) else {
                return self.check_orphans(call.args.iter().copied());
            };
            holes = written.into_iter().map(Some).collect();
        }
        let forms = self.scheme(alias).result.arguments(self.unit);
        let arguments = forms.iter().map(|form| form.filled(self.unit, &holes)).collect();
        self.call_inferred(decl, call, Known { arguments, receiver: None })
    }

    /// Whether the first of two names is an enum or an alias, so that the second is meant as a variant.
    pub(super) fn names_variant(&mut self, lookup: Lookup<'a>) -> bool {
        let owner = lookup.names[0].symbol;
        let predeclared = || self.prelude_type(owner).filter(|_| !lookup.is_qualified);
        lookup
            .file
            .scope()
            .get(owner)
            .ty
            .get()
            .or_else(predeclared)
            .is_some_and(|decl| self.unit.is_enum(decl) || self.unit.decls[decl].is_alias)
    }

    /// `Some`, `None`, `Ok` or `Err`, unless a constant or function of the program has the name.
    pub(crate) fn predeclared_variant(&mut self, path: uir::PathId) -> Option<Constructor> {
        let &[name] = self.path_names(path) else { return None };
        self.variant_called(name)
    }

    pub(super) fn variant_called(&mut self, name: uir::Name) -> Option<Constructor> {
        let (owner, variant) = match name.symbol {
            Symbol::SOME => (Symbol::OPTION, 0),
            Symbol::NONE => (Symbol::OPTION, 1),
            Symbol::OK => (Symbol::RESULT, 0),
            Symbol::ERR => (Symbol::RESULT, 1),
            _ => return None,
        };
        let own = self.file.scope().get(name.symbol);
        let decl = self.prelude_type(owner).filter(|_| own.constant.get().is_none())?;
        self.extension(name.span, &format!("`{}` without its enum", name.symbol));
        self.resolve_variant(decl, name);
        Some(Constructor { named: decl, decl, variant })
    }

    /// Whether `node` is the predeclared `None`.
    pub(super) fn is_none(&self, node: uir::NodeId) -> bool {
        let name = match self.code.nodes[node] {
            uir::Node::Path(path) if let [name] = self.path_names(path) => name.symbol,
            uir::Node::Local(local) if self.bound_local(local).is_none() => self.locals[local.0 as usize].name.symbol,
            _ => return false,
        };
        name == Symbol::NONE && self.file.scope().get(name).constant.get().is_none()
    }

    /// `local`, or if a pattern did not bind it after all, the variable that it seemed to hide.
    pub(super) fn bound_local(&self, local: uir::LocalId) -> Option<uir::LocalId> {
        let mut namesakes = std::iter::successors(Some(local), |local| self.locals[local.0 as usize].hides.get());
        namesakes.find(|local| self.draft.locals[local.0 as usize] != UNBOUND)
    }

    /// The use of a name that a pattern around it holds as a constant or as `None`.
    #[cold]
    pub(super) fn unbound_name(&mut self, node: uir::NodeId, local: uir::LocalId, expected: TypeId) -> Typed {
        if let Some(outer) = self.bound_local(local) {
            return self.local(node, outer);
        }
        let symbol = self.locals[local.0 as usize].name.symbol;
        let name = uir::Name { symbol, span: self.last_name_in(self.span(node), symbol) };
        if let Some(value) = self.constant_called(name) {
            return match value {
                (ty, Some(value)) => self.constant(node, value, ty),
                (ty, None) => self.failed_as(ty),
            };
        }
        let none = self.variant_called(name).expect("only a constant or `None` binds nothing");
        let ty = self.inferred_parts(node, none, &mut { NodeId::NONE }, &mut [], expected);
        self.build_variant(node, none.variant, Box::default(), ty)
    }

    /// `E::V(a, b)`.
    pub(super) fn positional(&mut self, constructor: Constructor, call: Call<'a>) -> Typed {
        let Call { node, path, args, expected } = call;
        self.extension(self.span(node), "a variant by position");
        if !self.check_field_count(constructor, path, args.len(), self.span(node)) {
            return self.check_orphans(args.iter().copied());
        }
        let mut fields: Box<[_]> = (0..).zip(args.iter().map(|arg| NodeId(arg.0))).collect();
        let ty = self.check_parts(node, path, constructor, &mut { NodeId::NONE }, &mut fields, expected);
        self.build_variant(node, constructor.variant, fields, ty)
    }

    fn build_variant(&mut self, node: uir::NodeId, variant: u32, fields: Box<[(u32, NodeId)]>, ty: TypeId) -> Typed {
        self.build(Build { variant, base: NodeId::NONE, fields }, ty, self.span(node))
    }

    /// Whether a variant can be written by position with `given` fields; an error if not.
    pub(super) fn check_field_count(
        &mut self,
        constructor: Constructor,
        path: uir::PathId,
        given: usize,
        span: Span,
    ) -> bool {
        let (name, fields) = (self.text(self.path_span(path)), self.unit.fields(constructor.decl, constructor.variant));
        let error = if !self.unit.is_enum(constructor.decl) {
            self.diagnostic(span, format!("`{name}` is a struct, so its fields are named"))
                .label(format!("write `{name} {{ … }}`"))
        } else if fields.len() != given {
            let error = self.diagnostic(
                span,
                format!("`{name}` has {}, but is given {given}", wording::count(fields.len(), "field")),
            );
            let names: Vec<_> = fields.iter().map(|field| field.name.symbol).collect();
            if names.is_empty() { error } else { error.label(format!("it has {}", wording::listing(&names))) }
        } else {
            return true;
        };
        self.error_unless_broken(self.decl, error);
        false
    }
}
