//! Other names for types.
//!
//! An alias is declared like a struct with one field, and that struct is resolved, kept and checked like any other.
//! No value has its type: wherever the alias is named, the type of the field takes its place.

use cerune_base::{Set, Span};
use cerune_hir::{DeclId, GenericArg, TypeId};
use cerune_uir as uir;

use super::MAX_TYPE_DEPTH;
use crate::checker::Checker;
use crate::report::Item;
use crate::wording;

impl Checker<'_> {
    /// The type that `path` names by way of the alias `decl`.
    pub(super) fn written_alias(&mut self, decl: DeclId, path: uir::PathId) -> Option<TypeId> {
        let span = self.path_span(path);
        if decl == self.id {
            self.alias_cycle(decl, span);
            return None;
        }
        let args = self.generic_arguments(decl, path, Self::named_type)?;
        let ty = self.aliased_type(decl, &args, span)?;
        if self.is_exposed && !self.unit.decls[decl].is_public {
            self.check_exposed_parts(ty, &args, span);
        }
        Some(ty)
    }

    pub fn aliased_type(&mut self, decl: DeclId, args: &[GenericArg], span: Span) -> Option<TypeId> {
        let unit = self.unit;
        let holder = unit.declared_type(decl, args);
        let known = unit.types[holder].shape.get().map(Box::as_ref);
        let resolved = known.or_else(|| self.within_alias(decl, span, |this| unit.shape(this.worker, holder)))?;
        let ty = resolved.variants[0].fields[0].ty;
        if resolved.report.has_failed() || ty == TypeId::ERROR {
            self.poison();
            self.need(Item::Type(holder), span);
            return None;
        }
        if unit.depth(ty) > MAX_TYPE_DEPTH {
            self.error(wording::endless_type(self.at(span)));
            return None;
        }
        Some(ty)
    }

    /// Does `work` on what the alias `decl` names, unless that is under way.
    pub fn within_alias<T>(&mut self, decl: DeclId, span: Span, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.worker.aliases.contains(&decl) {
            self.alias_cycle(decl, span);
            return None;
        }
        if self.worker.aliases.len() >= MAX_TYPE_DEPTH as usize {
            self.error_at(span, format!("aliases name each other more than {MAX_TYPE_DEPTH} deep"));
            return None;
        }
        self.worker.aliases.push(decl);
        let result = work(self);
        self.worker.aliases.pop();
        Some(result)
    }

    #[cold]
    fn alias_cycle(&mut self, decl: DeclId, span: Span) {
        let error = self.diagnostic(span, format!("the alias `{}` needs itself", self.unit.syntax(decl).name.symbol));
        self.error(error.note("a type that holds itself is declared with fields, as a `type` or an `enum`"));
    }

    /// Judges a private alias by what it names. Its arguments have been judged where they are written.
    fn check_exposed_parts(&mut self, ty: TypeId, args: &[GenericArg], span: Span) {
        let unit = self.unit;
        let mut seen: Set<_> = super::complete::type_arguments(args).collect();
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if !seen.insert(ty) {
                continue;
            }
            pending.extend(unit.array_element(ty));
            pending.extend(unit.tuple_parts(ty).unwrap_or_default());
            if let Some((decl, args)) = unit.declaration(ty) {
                self.check_exposure(decl, span);
                pending.extend(super::complete::type_arguments(args));
            }
        }
    }
}
