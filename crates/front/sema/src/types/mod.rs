//! Types: what their expressions mean, what their fields are, and whether they can exist.

mod alias;
mod boxing;
mod complete;
mod resolve;
mod shape;

use std::fmt::Write;

use cerune_base::{FuncId, Symbol};
use cerune_hir::{DeclId, GenericArg, Instance, InternPool, Speller, Type, TypeId};

pub(crate) use complete::{Completion, Contents, Fault, MAX_TYPE_DEPTH};
pub(crate) use resolve::primitive_type;
pub(crate) use shape::{Members, ResolvedType};

use crate::unit::{Unit, publish};

/// The declaration and arguments of a struct or enum.
#[inline]
pub(crate) fn declaration(pool: &InternPool, ty: TypeId) -> Option<(DeclId, &[GenericArg])> {
    match pool.ty(ty) {
        Type::Declared { decl, args } => Some((*decl, args)),
        _ => None,
    }
}

impl Unit {
    #[inline]
    pub(crate) fn declaration(&self, ty: TypeId) -> Option<(DeclId, &[GenericArg])> {
        declaration(&self.pool, ty)
    }

    #[inline]
    pub(crate) fn declared_type(&self, decl: DeclId, args: &[GenericArg]) -> TypeId {
        let intern = || self.pool.intern_type(Type::Declared { decl, args: args.into() });
        if args.is_empty() {
            *publish(&self.decls[decl].ty, intern)
        } else {
            TypeId(self.recent.id(true, decl, args, || intern().0))
        }
    }

    pub(crate) fn fixed_type(&self, element: TypeId, length: u64) -> TypeId {
        if element == TypeId::ERROR { element } else { self.pool.intern_type(Type::Fixed { element, length }) }
    }

    pub(crate) fn dynamic_type(&self, element: TypeId) -> TypeId {
        let intern = || self.pool.intern_type(Type::Dynamic { element });
        if element == TypeId::ERROR { element } else { *publish(&self.types[element].array, intern) }
    }

    pub(crate) fn tuple_type(&self, parts: Box<[TypeId]>) -> TypeId {
        if parts.contains(&TypeId::ERROR) { TypeId::ERROR } else { self.pool.intern_type(Type::Tuple { parts }) }
    }

    #[inline]
    pub(crate) fn tuple_parts(&self, ty: TypeId) -> Option<&[TypeId]> {
        match self.pool.ty(ty) {
            Type::Tuple { parts } => Some(parts),
            _ => None,
        }
    }

    /// The element type of an array; a string has none.
    #[inline]
    pub(crate) fn array_element(&self, ty: TypeId) -> Option<TypeId> {
        self.pool.element(ty).filter(|_| ty != TypeId::STRING)
    }

    /// The type as source would spell it, without its module. Unlike the pool's, it serves for types with errors too.
    pub fn type_name(&self, ty: TypeId) -> String {
        self.spell(|speller| speller.ty(ty))
    }

    pub(crate) fn instance_name(&self, func: FuncId) -> String {
        let (decl, args) = self.origin(func);
        let name = self.syntax(decl).name.symbol;
        let mut text = if name == Symbol::MISSING { Symbol::MAIN } else { name }.to_string();
        text += &self.spell(|speller| speller.arguments(args));
        if let Instance::Default { field, .. } = *self.pool.instance(func) {
            _ = write!(text, ".{}", self.fields(decl, 0)[field as usize].name.symbol);
        }
        text
    }

    fn spell(&self, what: impl FnOnce(Speller) -> String) -> String {
        what(Speller { pool: &self.pool, name_of: &|_, decl| self.syntax(decl).name.symbol.as_str() })
    }
}
