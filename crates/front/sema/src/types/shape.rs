//! The variants and fields of a struct or enum.

use cerune_base::{FuncId, Map, Symbol};
use cerune_hir::{DeclId, Field, Instance, TypeId, Variant};
use cerune_uir::{self as uir, DeclKind, Name};

use crate::checker::{Checker, Worker};
use crate::inspect::MentionKind;
use crate::report::{Item, Report};
use crate::unit::{Unit, publish};
use crate::wording;

/// Names this few are found sooner by comparing than by hashing.
const FEW: usize = 16;

/// The field types of one struct or enum, with its arguments filled in. They may be `ERROR`, or not yet complete.
pub(crate) struct ResolvedType {
    pub decl: DeclId,
    pub variants: Box<[Variant]>,
    pub report: Report,
}

/// The position of each variant, under `None`, and of each field, under its variant.
pub(crate) type Members = Map<(Option<u32>, Symbol), u32>;

impl Unit {
    #[inline]
    pub(crate) fn shape(&self, worker: &mut Worker, ty: TypeId) -> &ResolvedType {
        publish::<Box<_>>(&self.types[ty].shape, || self.resolve_shape(worker, ty))
    }

    #[inline(never)]
    fn resolve_shape(&self, worker: &mut Worker, ty: TypeId) -> Box<ResolvedType> {
        let (decl, args) = self.declaration(ty).expect("only structs and enums have a shape");
        let mut checker = Checker::new(self, worker, decl, args);
        checker.check_member_names();
        let variants = checker.resolve_variants();
        Box::new(ResolvedType { decl, variants, report: checker.take_report() })
    }

    #[inline]
    pub(crate) fn is_enum(&self, decl: DeclId) -> bool {
        self.decls[decl].is_enum
    }

    #[inline]
    pub(crate) fn is_opaque(&self, decl: DeclId) -> bool {
        self.decls[decl].is_opaque
    }

    #[inline]
    pub(crate) fn variants(&self, decl: DeclId) -> &[uir::Variant] {
        let syntax = self.syntax(decl);
        match syntax.kind {
            DeclKind::Type { variants, .. } => &syntax.code[variants],
            _ => &[],
        }
    }

    #[inline]
    pub(crate) fn fields(&self, decl: DeclId, variant: u32) -> &[uir::Field] {
        let syntax = self.syntax(decl);
        match syntax.kind {
            DeclKind::Type { variants, .. } if variant < variants.len => {
                &syntax.code[syntax.code[variants][variant as usize].fields]
            }
            _ => &[],
        }
    }

    #[inline]
    pub(crate) fn variant_named(&self, decl: DeclId, name: Symbol) -> Option<u32> {
        self.member_named(decl, None, self.variants(decl).iter().map(|variant| variant.name.symbol), name)
    }

    #[inline]
    pub(crate) fn field_named(&self, decl: DeclId, variant: u32, name: Symbol) -> Option<u32> {
        self.field_among(self.fields(decl, variant), decl, variant, name)
    }

    /// As [`Self::field_named`], for a struct that has been resolved, with no look at its syntax.
    #[inline]
    pub(crate) fn resolved_field(&self, shape: &ResolvedType, name: Symbol) -> Option<u32> {
        let names = shape.variants.first()?.fields.iter().map(|field| field.name);
        self.member_named(shape.decl, Some(0), names, name)
    }

    #[inline]
    fn field_among(&self, fields: &[uir::Field], decl: DeclId, variant: u32, name: Symbol) -> Option<u32> {
        self.member_named(decl, Some(variant), fields.iter().map(|field| field.name.symbol), name)
    }

    #[inline]
    fn member_named(
        &self,
        decl: DeclId,
        owner: Option<u32>,
        mut names: impl ExactSizeIterator<Item = Symbol>,
        name: Symbol,
    ) -> Option<u32> {
        if names.len() <= FEW {
            return names.position(|known| known == name).map(|position| position as u32);
        }
        self.members(decl).get(&(owner, name)).copied()
    }

    #[inline(never)]
    fn members(&self, decl: DeclId) -> &Members {
        publish::<Box<_>>(&self.decls[decl].members, || {
            let mut members = Members::default();
            for (variant, position) in self.variants(decl).iter().zip(0..) {
                members.entry((None, variant.name.symbol)).or_insert(position);
                for (field, number) in self.fields(decl, position).iter().zip(0..) {
                    members.entry((Some(position), field.name.symbol)).or_insert(number);
                }
            }
            Box::new(members)
        })
    }

    /// The functions that give the defaults of a struct's fields.
    pub(crate) fn defaults(&self, owner: TypeId) -> impl Iterator<Item = FuncId> {
        let fields = self.declaration(owner).map_or(&[][..], |(decl, _)| self.fields(decl, 0));
        (fields.iter().zip(0..))
            .filter(|(field, _)| field.default.get().is_some())
            .map(move |(_, field)| self.pool.intern_instance(Instance::Default { owner, field }))
    }
}

impl Checker<'_> {
    pub fn check_member_names(&mut self) {
        let (unit, decl) = (self.unit, self.id);
        for (variant, position) in unit.variants(decl).iter().zip(0..) {
            let first = unit.variant_named(decl, variant.name.symbol).unwrap_or(position);
            self.check_unique("variant", variant.name, unit.variants(decl)[first as usize].name);
            let fields = unit.fields(decl, position);
            for field in fields {
                let first = unit.field_named(decl, position, field.name.symbol);
                self.check_unique("field", field.name, first.map_or(field.name, |first| fields[first as usize].name));
            }
        }
    }

    fn check_unique(&mut self, noun: &str, name: Name, first: Name) {
        if name != first && name.symbol != Symbol::MISSING {
            self.error(wording::clash(self.at(name.span), noun, name.symbol, noun, self.at(first.span)));
        }
    }

    pub fn resolve_variants(&mut self) -> Box<[Variant]> {
        self.is_exposed = self.decl.is_public && !self.unit.is_opaque(self.id);
        self.report.is_poisoned |= self.decl.has_errors;
        let variants = self.unit.variants(self.id).iter().map(|variant| {
            if self.unit.is_enum(self.id) {
                self.mention(variant.name.span, self.at(variant.name.span), MentionKind::Variant, None);
            }
            let fields = self.code[variant.fields].iter().map(|field| self.resolve_field(field)).collect();
            Variant { name: variant.name.symbol, fields }
        });
        let variants = variants.collect();
        self.is_exposed = false;
        variants
    }

    fn resolve_field(&mut self, field: &uir::Field) -> Field {
        let ty = self.named_type(field.ty);
        if field.name.symbol != Symbol::MISSING {
            self.mention(field.name.span, self.at(field.name.span), MentionKind::Field, Some(ty));
        }
        if ty.0 > TypeId::ERROR.0 && !self.skips_constants {
            self.need(Item::Type(ty), self.span(field.ty));
        }
        Field::new(field.name.symbol, ty)
    }

    /// The position of the variant `name` in the enum `decl`; an error if there is none.
    #[inline]
    pub fn resolve_variant(&mut self, decl: DeclId, name: Name) -> Option<u32> {
        let variants = self.unit.variants(decl);
        let position = self.unit.variant_named(decl, name.symbol);
        match position {
            Some(position) => self.mention_member(name, decl, variants[position as usize].name, MentionKind::Variant),
            None => {
                let known: Vec<_> = variants.iter().map(|variant| variant.name.symbol).collect();
                self.unknown_member(decl, self.unit.syntax(decl).name.symbol, "variant", name, &known);
            }
        }
        position
    }

    /// The position of the field `name` in a variant of `decl`; an error if there is none.
    #[inline]
    pub fn resolve_field_name(&mut self, decl: DeclId, variant: u32, name: Name) -> Option<u32> {
        let fields = self.unit.fields(decl, variant);
        let position = self.unit.field_among(fields, decl, variant, name.symbol);
        match position {
            Some(position) => self.mention_member(name, decl, fields[position as usize].name, MentionKind::Field),
            None => {
                let known: Vec<_> = fields.iter().map(|field| field.name.symbol).collect();
                let owner = self.unit.variants(decl).get(variant as usize).map_or(Symbol::MISSING, |it| it.name.symbol);
                self.unknown_member(decl, owner, "field", name, &known);
            }
        }
        position
    }

    #[cold]
    fn unknown_member(&mut self, decl: DeclId, owner: Symbol, noun: &str, name: Name, known: &[Symbol]) {
        if name.symbol == Symbol::MISSING {
            return self.poison();
        }
        let error = self.diagnostic(name.span, format!("`{owner}` has no {noun} `{}`", name.symbol));
        let error = match self.closest(name.symbol.as_str(), known.iter().map(|known| known.as_str())) {
            None if !known.is_empty() => error.label(format!("it has {}", wording::listing(known))),
            meant => wording::suggest(error, meant),
        };
        self.error_unless_broken(self.unit.syntax(decl), error);
    }
}
