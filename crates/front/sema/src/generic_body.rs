//! Checks a generic body with each parameter standing for itself, for editors and for `lint`.
//!
//! Invariant: an error is reported only if it holds whatever the arguments are. An operation on a value whose type is a
//! parameter sees `ERROR`, which excuses all that follows from it, and two types differ only if no arguments can make
//! them agree. The report is poisoned from the start, so no HIR comes of it.

use cerune_base::{Diagnostic, FileId, Set};
use cerune_hir::{DeclId, GenericArg, Type, TypeId, length_parameter, parameter_length};
use cerune_uir as uir;

use crate::body::Draft;
use crate::checker::{Checker, Worker};
use crate::unit::Unit;

impl Unit {
    /// The errors that every instance of the generic function at `index` of `file` would have.
    pub fn errors_of_every_instance(&self, file: FileId, index: usize) -> Vec<Diagnostic> {
        let decl = self.loaded(file).decls[index];
        let (args, mut worker) = (self.own_arguments(decl), Worker::default());
        self.with_syntax(decl, |syntax| {
            let mut checker = Checker::reading(self, &mut worker, decl, syntax, &args, Draft::default());
            checker.leave_parameters_open();
            checker.check_declaration();
            checker.report.errors
        })
    }

    /// The generic parameters of `decl`, each as its own argument.
    pub(crate) fn own_arguments(&self, decl: DeclId) -> Vec<GenericArg> {
        let syntax = self.syntax(decl);
        syntax.code[syntax.generics].iter().map(|generic| self.own_argument(generic)).collect()
    }

    pub(crate) fn own_argument(&self, generic: &uir::Generic) -> GenericArg {
        let ty = self.pool.intern_type(Type::Parameter(generic.name.symbol));
        if generic.is_length { GenericArg::Length(parameter_length(ty)) } else { GenericArg::Type(ty) }
    }

    pub(crate) fn is_parameter(&self, ty: TypeId) -> bool {
        ty.get().is_some_and(|ty| matches!(self.pool.ty(ty), Type::Parameter(_)))
    }

    fn stands_for_any(&self, arg: GenericArg) -> bool {
        match arg {
            GenericArg::Type(ty) => self.is_parameter(ty),
            GenericArg::Length(length) => length_parameter(length).is_some(),
        }
    }

    /// The types and lengths that `arg` is directly made of.
    fn components(&self, arg: GenericArg) -> Vec<GenericArg> {
        let GenericArg::Type(ty) = arg else { return Vec::new() };
        match self.pool.ty(ty) {
            Type::Fixed { element, length } => vec![GenericArg::Type(*element), GenericArg::Length(*length)],
            Type::Dynamic { element } => vec![GenericArg::Type(*element)],
            Type::Declared { args, .. } => args.to_vec(),
            Type::Function(function) => function.parts().map(GenericArg::Type).collect(),
            Type::Tuple { parts } => parts.iter().copied().map(GenericArg::Type).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the two differ at most in their components.
    fn are_built_alike(&self, first: GenericArg, second: GenericArg) -> bool {
        let (GenericArg::Type(first), GenericArg::Type(second)) = (first, second) else { return false };
        match (self.pool.ty(first), self.pool.ty(second)) {
            (Type::Fixed { .. }, Type::Fixed { .. }) | (Type::Dynamic { .. }, Type::Dynamic { .. }) => true,
            (Type::Declared { decl: first, .. }, Type::Declared { decl: second, .. }) => first == second,
            (Type::Tuple { parts: first }, Type::Tuple { parts: second }) => first.len() == second.len(),
            (Type::Function(first), Type::Function(second)) => {
                first.params.iter().map(|param| param.1).eq(second.params.iter().map(|param| param.1))
            }
            _ => false,
        }
    }
}

impl Checker<'_> {
    pub fn leave_parameters_open(&mut self) {
        self.has_open_parameters = true;
        self.poison();
    }

    /// Whether only an instance can tell what `ty` is.
    #[inline]
    pub fn is_open(&self, ty: TypeId) -> bool {
        self.has_open_parameters && self.unit.is_parameter(ty)
    }

    /// `ty`, for an operation that must know what it is.
    #[inline]
    pub fn unless_open(&self, ty: TypeId) -> TypeId {
        if self.is_open(ty) { TypeId::ERROR } else { ty }
    }

    /// Whether only an instance can tell what some part of `ty` is.
    pub fn has_open_part(&self, ty: TypeId) -> bool {
        let mut pending = Vec::from_iter(ty.get().filter(|_| self.has_open_parameters).map(GenericArg::Type));
        let mut seen = Set::default();
        while let Some(arg) = pending.pop() {
            if self.unit.stands_for_any(arg) {
                return true;
            } else if seen.insert(arg) {
                pending.extend(self.unit.components(arg));
            }
        }
        false
    }

    /// Whether two types that differ here may be the same in some instance.
    pub fn may_agree(&self, first: TypeId, second: TypeId) -> bool {
        if !self.has_open_parameters {
            return false;
        }
        let (unit, void) = (self.unit, GenericArg::Type(TypeId::VOID));
        let (mut pending, mut seen) = (vec![(GenericArg::Type(first), GenericArg::Type(second))], Set::default());
        while let Some((first, second)) = pending.pop() {
            let is_free =
                (unit.stands_for_any(first) || unit.stands_for_any(second)) && ![first, second].contains(&void);
            if first == second || is_free || !seen.insert((first, second)) {
                continue;
            }
            if !unit.are_built_alike(first, second) {
                return false;
            }
            pending.extend(unit.components(first).into_iter().zip(unit.components(second)));
        }
        true
    }
}
