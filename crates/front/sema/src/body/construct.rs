//! Builds structs and variants.

use cerune_base::{NodeId, Span, Symbol};
use cerune_hir::{Build, DeclId, GenericArg, Instance, Node, TypeId};
use cerune_uir::{self as uir, Name};

use super::defaults::{MOST_STORED_DEFAULTS, is_literal};
use super::infer::Operand;
use super::variant::Constructor;
use super::{Because, Typed, returned_value};
use crate::checker::Checker;
use crate::files::Namespace;
use crate::names::Lookup;
use crate::report::Item;
use crate::wording;

/// The fields of one variant that a construction or pattern has named so far.
pub(super) struct Listing {
    decl: DeclId,
    variant: u32,
    /// Where each was named.
    spans: Vec<Option<Span>>,
    /// Whether a name was unknown, and so may be meant for any that is missing.
    has_unknown: bool,
}

impl Listing {
    pub fn unlisted(&self) -> impl Iterator<Item = u32> {
        (self.spans.iter().zip(0..)).filter(|(span, _)| span.is_none() && !self.has_unknown).map(|(_, number)| number)
    }
}

impl<'a> Checker<'a> {
    /// What `S` or `E::V` names.
    pub(super) fn constructor(&mut self, path: uir::PathId) -> Option<Constructor> {
        let lookup = self.lookup(path)?;
        let Some(named) = self.find(lookup, Namespace::Type).filter(|_| lookup.names.len() <= 2) else {
            self.unknown_constructor(lookup);
            return None;
        };
        let (span, name) = (self.path_span(path), self.unit.syntax(named).name.symbol);
        let decl = self.declaration_behind(named, span)?;
        let error = match (lookup.names, self.unit.is_enum(decl), self.unit.variants(decl).first()) {
            (_, _, None) => {
                self.poison();
                return None;
            }
            ([_], false, _) => return Some(Constructor { named, decl, variant: 0 }),
            (&[_, variant], true, _) => {
                return Some(Constructor { named, decl, variant: self.resolve_variant(decl, variant)? });
            }
            (_, true, Some(first)) => self
                .diagnostic(span, format!("`{name}` is an enum, so this needs one of its variants"))
                .label(format!("such as `{}::{}`", self.text(span), first.name.symbol)),
            (_, false, _) => self.diagnostic(span, format!("`{name}` is a struct, and has no variants")),
        };
        self.error(error);
        None
    }

    #[cold]
    pub(crate) fn unknown_constructor(&mut self, lookup: Lookup<'a>) {
        let Name { symbol, span } = lookup.names[0];
        match lookup.names {
            [_] if !lookup.is_qualified && self.generic_named(symbol).is_some() => {
                self.error_at(span, format!("the generic parameter `{symbol}` cannot be constructed"));
            }
            [_] if let Some(meant) = self.variant_spelling(symbol).filter(|_| !lookup.is_qualified) => {
                let error = self.diagnostic(span, format!("unknown type `{symbol}`")).label("a variant needs its enum");
                self.error(wording::suggest(error, Some(&meant)));
            }
            [_] => self.unknown(lookup, Namespace::Type),
            [_, _] if lookup.is_qualified => self.unknown(lookup, Namespace::Type),
            _ => self.unknown_qualifier(lookup, "variant"),
        }
    }

    pub(super) fn start_listing(&self, decl: DeclId, variant: u32) -> Listing {
        Listing { decl, variant, spans: vec![None; self.unit.fields(decl, variant).len()], has_unknown: false }
    }

    /// The number of the field `name`, unless it is unknown or was named before.
    pub(super) fn list_field(&mut self, listing: &mut Listing, name: Name) -> Option<u32> {
        let number = self.resolve_field_name(listing.decl, listing.variant, name);
        listing.has_unknown |= number.is_none();
        if let Some(first) = listing.spans[number? as usize].replace(name.span) {
            let error = self.diagnostic(name.span, format!("the field `{}` is named twice", name.symbol));
            self.error(error.related(self.at(first), "first named here"));
            return None;
        }
        number
    }

    pub(super) fn construction(
        &mut self,
        node: uir::NodeId,
        path: uir::PathId,
        parts: uir::Build,
        expected: TypeId,
    ) -> Typed {
        let written = &self.code[parts.fields];
        let all_parts = || parts.base.get().into_iter().chain(written.iter().map(|field| field.value));
        let span = self.path_span(path);
        let Some(constructor) = self.constructor(path).filter(|it| self.may_open(it.decl, span, "build this")) else {
            return self.check_orphans(all_parts());
        };
        let Constructor { decl, variant, .. } = constructor;
        if parts.base.get().is_some() && self.unit.is_enum(decl) {
            let error = self.diagnostic(self.span(parts.base), "a variant cannot take its fields from `..`");
            self.error(error.note("name each of its fields"));
            return self.check_orphans(all_parts());
        }

        // Each field's number, with the UIR of its value until that is checked.
        let mut fields: Vec<(u32, NodeId)> = Vec::with_capacity(written.len());
        let mut listing = self.start_listing(decl, variant);
        for field in written {
            match self.list_field(&mut listing, field.name) {
                Some(number) => fields.push((number, NodeId(field.value.0))),
                None => _ = self.check_orphans([field.value]),
            }
        }
        let mut base = NodeId(parts.base.0);
        let ty = self.check_parts(node, path, constructor, &mut base, &mut fields, expected);
        if parts.base == uir::NodeId::NONE {
            base = self.add_defaults(node, path, ty, &listing, &mut fields);
        }
        self.build(Build { variant, base, fields: fields.into() }, ty, self.span(node))
    }

    /// Puts the HIR of the base and of each field in the place of its UIR, and gives the type that they make.
    pub(super) fn check_parts(
        &mut self,
        node: uir::NodeId,
        path: uir::PathId,
        constructor: Constructor,
        base: &mut NodeId,
        fields: &mut [(u32, NodeId)],
        expected: TypeId,
    ) -> TypeId {
        if self.unit.decls[constructor.named].is_generic && self.path_args(path).is_empty() {
            self.inferred_parts(node, constructor, base, fields, expected)
        } else {
            self.given_parts(path, constructor, base, fields)
        }
    }

    /// The type that the struct, enum or alias `named` is with these arguments.
    fn constructed_type(&mut self, named: DeclId, args: &[GenericArg], span: Span) -> Option<TypeId> {
        let ty = if self.unit.decls[named].is_alias {
            self.aliased_type(named, args, span)?
        } else {
            self.unit.declared_type(named, args)
        };
        self.complete(ty, span);
        Some(ty)
    }

    fn given_parts(
        &mut self,
        path: uir::PathId,
        Constructor { named, decl, variant }: Constructor,
        base: &mut NodeId,
        fields: &mut [(u32, NodeId)],
    ) -> TypeId {
        let args = self.generic_arguments(named, path, Self::written_type);
        let Some(ty) = args.and_then(|args| self.constructed_type(named, &args, self.path_span(path))) else {
            return self.check_orphans(written_parts(*base, fields)).ty;
        };
        if base.get().is_some() {
            *base = self.check(uir::NodeId(base.0), ty, Because::Context);
        }
        let shape = &self.unit.shape(self.worker, ty).variants[variant as usize];
        let declared = self.unit.fields(decl, variant);
        for (number, value) in fields {
            let because = Because::Declared(decl, declared[*number as usize].ty);
            *value = self.check(uir::NodeId(value.0), shape.fields[*number as usize].ty, because);
        }
        ty
    }

    pub(super) fn inferred_parts(
        &mut self,
        node: uir::NodeId,
        Constructor { named, decl, variant }: Constructor,
        base: &mut NodeId,
        fields: &mut [(u32, NodeId)],
        expected: TypeId,
    ) -> TypeId {
        let (scheme, declared) = (self.scheme(named), &*self.scheme(decl).operands[variant as usize]);
        let aliased: Option<Vec<_>> = (named != decl).then(|| {
            let args = scheme.result.arguments(self.unit);
            declared.iter().map(|field| field.applied(&args)).collect()
        });
        let declared = aliased.as_deref().unwrap_or(declared);
        let forms = base.get().map(|_| &scheme.result).into_iter();
        let forms = forms.chain(fields.iter().map(|&(number, _)| &declared[number as usize]));
        let operands: Vec<_> = written_parts(*base, fields)
            .zip(forms)
            .map(|(node, form)| Operand { node, form, is_inout: false })
            .collect();
        let Some((args, values)) = self.infer(node, named, &operands, expected) else { return TypeId::ERROR };
        let ty = self.constructed_type(named, &args, self.span(node)).unwrap_or(TypeId::ERROR);
        let slots = (base.get().is_some().then_some(base).into_iter()).chain(fields.iter_mut().map(|(_, value)| value));
        slots.zip(values).for_each(|(slot, value)| *slot = value);
        ty
    }

    /// Gives the base that holds the defaults that are not added to `fields`, or `NONE`.
    fn add_defaults(
        &mut self,
        node: uir::NodeId,
        path: uir::PathId,
        ty: TypeId,
        listing: &Listing,
        fields: &mut Vec<(u32, NodeId)>,
    ) -> NodeId {
        let declared = self.unit.fields(listing.decl, listing.variant);
        let is_struct = !self.unit.is_enum(listing.decl);
        let is_empty = fields.is_empty();
        let mut missing: Vec<Symbol> = Vec::new();
        let has_defaults = ty != TypeId::ERROR && !self.has_open_parameters;
        let is_wide = is_struct && has_defaults && declared.len() > fields.len() + MOST_STORED_DEFAULTS;
        let literals = if is_wide { self.literal_defaults(node, ty, listing.decl) } else { None };
        let is_given = |number: u32| literals.as_ref().is_some_and(|literals| literals.is_given[number as usize]);
        for number in listing.unlisted().filter(|&number| !is_given(number)) {
            let field = &declared[number as usize];
            if field.default.get().is_none() || !is_struct {
                // A field that is declared twice can be named only once.
                let is_nameable =
                    self.unit.field_named(listing.decl, listing.variant, field.name.symbol) == Some(number);
                missing.extend(is_nameable.then_some(field.name.symbol));
            } else if has_defaults {
                fields.push((number, self.default(node, ty, listing.decl, number)));
            }
        }
        let span = self.path_span(path);
        if !missing.is_empty() {
            let noun = if missing.len() == 1 { "field" } else { "fields" };
            let message = format!("`{}` needs the {noun} {}", self.text(span), wording::listing(&missing));
            self.error_unless_broken(self.decl, self.diagnostic(span, message).label("not given here"));
        } else if is_empty && is_struct {
            self.extension(span, "a construction that names no field");
        }
        literals.map_or(NodeId::NONE, |literals| self.emit(node, Node::Const(literals.value), ty).node)
    }

    /// The value of a field that the construction `node` leaves out.
    fn default(&mut self, node: uir::NodeId, owner: TypeId, decl: DeclId, field: u32) -> NodeId {
        let unit = self.unit;
        let func = unit.pool.intern_instance(Instance::Default { owner, field });
        let ty = unit.shape(self.worker, owner).variants[0].fields[field as usize].ty;
        self.need(Item::Function(func), self.span(node));
        let written = unit.syntax(decl).code.nodes[unit.fields(decl, 0)[field as usize].default];
        if is_literal(written) {
            let body = unit.kept_body(self.worker, func);
            self.report.is_poisoned |= unit.checked(self.worker, func).report.has_failed();
            return self.emit(node, body.nodes[returned_value(body)], ty).node;
        }
        self.draft.body.callees.push(func);
        self.emit(node, Node::Call { func, args: cerune_base::List::NONE }, ty).node
    }
}

/// The base and the values of a construction whose parts are not yet checked.
fn written_parts(base: NodeId, fields: &[(u32, NodeId)]) -> impl Iterator<Item = uir::NodeId> {
    base.get().into_iter().chain(fields.iter().map(|&(_, value)| value)).map(|part| uir::NodeId(part.0))
}
