//! Decides whether values of a type can exist, and defines it in the pool if so.
//!
//! Invariant: a type is complete only once every type that it can reach is defined. The verdict on a type does not
//! depend on which others were asked about first, so racing threads agree. A fault is shared with the
//! types on the way to it only if they are not generic, since one thread settles all of those.

use std::sync::Arc;

use cerune_base::{Diagnostic, FileId, Map, Set, SourceKind, Span};
use cerune_hir::{DeclId, Definition, GenericArg, Type, TypeId, length_parameter};

use super::boxing::Boxing;
use crate::checker::{Checker, Worker};
use crate::unit::{Unit, publish};
use crate::wording;

pub(crate) const MAX_TYPE_DEPTH: u32 = 1000;
const MAX_VALUE_BYTES: u64 = 1 << 30;

pub(crate) type Completion = Result<Extent, Fault>;

/// The room that a value takes, at most.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    bytes: u64,
    alignment: u64,
    is_counted: bool,
    /// Whether it is an instance of a generic type, or an array of one.
    pub is_instance: bool,
}

#[derive(Clone)]
pub(crate) enum Fault {
    TooDeep,
    /// It reaches more instances than a program may have.
    TooMany,
    TooLarge(TypeId),
    Cycle(Arc<Diagnostic>),
    /// It reaches a type that has an error of its own.
    Elsewhere,
}

/// What a value holds at any depth that bars some operations on it.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub has_float: bool,
    pub has_function: bool,
    /// A `bool`, struct or enum.
    pub has_unordered: bool,
    /// A `Map` or a `Set`, which has `==` and a text though it is opaque, and is no key.
    pub has_collection: bool,
    pub has_dynamic_array: bool,
    /// One opaque type from each file that has any here.
    pub opaque: Vec<(FileId, DeclId)>,
}

impl Fault {
    /// What it means for a type that merely reaches the one that has it.
    fn at_a_distance(&self) -> Self {
        if matches!(self, Self::TooDeep | Self::TooMany) { self.clone() } else { Self::Elsewhere }
    }
}

impl Extent {
    const POINTER: Self = Self { bytes: 8, alignment: 8, is_counted: true, is_instance: false };

    const fn scalar(bytes: u64) -> Self {
        Self { bytes, alignment: bytes, is_counted: false, is_instance: false }
    }
}

impl Unit {
    #[inline]
    pub(crate) fn completion(&self, worker: &mut Worker, ty: TypeId) -> &Completion {
        publish(&self.types[ty].completion, || {
            let (measured, path, deferred, reached_from, boxing, boxed) = Default::default();
            Measurer { unit: self, worker, measured, path, deferred, reached_from, boxing, boxed }.complete(ty)
        })
    }

    /// How deep the spelling of `ty` is nested.
    pub(crate) fn depth(&self, ty: TypeId) -> u32 {
        *publish(&self.types[ty].depth, || match self.pool.ty(ty) {
            Type::BuiltIn | Type::Anonymous { .. } | Type::Captures(_) | Type::Parameter(_) => 0,
            Type::Function(function) => function.parts().map(|part| 1 + self.depth(part)).max().unwrap_or(0),
            Type::Fixed { element, .. } | Type::Dynamic { element } => 1 + self.depth(*element),
            Type::Tuple { parts } => parts.iter().map(|&part| 1 + self.depth(part)).max().unwrap_or(0),
            Type::Declared { args, .. } => type_arguments(args).map(|arg| 1 + self.depth(arg)).max().unwrap_or(0),
        })
    }
}

pub(super) fn type_arguments(args: &[GenericArg]) -> impl Iterator<Item = TypeId> {
    args.iter().filter_map(|arg| match *arg {
        GenericArg::Type(ty) => Some(ty),
        GenericArg::Length(_) => None,
    })
}

struct Measurer<'a> {
    unit: &'a Unit,
    worker: &'a mut Worker,
    /// `None` while the type is on `path`.
    measured: Map<TypeId, Option<Extent>>,
    /// The types that hold the present one by value, each with the type expression of the field that leads on.
    path: Vec<(TypeId, Span)>,
    /// Types that are reached but not held by value, each with the type that reaches it.
    deferred: Vec<(TypeId, TypeId)>,
    reached_from: Map<TypeId, TypeId>,
    boxing: Boxing,
    /// Each enum with a type of field that it boxes.
    boxed: Set<(TypeId, TypeId)>,
}

impl Measurer<'_> {
    fn complete(mut self, root: TypeId) -> Completion {
        let unit = self.unit;
        if root == TypeId::ERROR {
            return Err(Fault::Elsewhere);
        }
        let extent = self.measure(root, TypeId::NONE).inspect_err(|fault| self.share(fault, TypeId::NONE))?;
        while let Some((ty, from)) = self.deferred.pop() {
            self.measure(ty, from)
                .inspect_err(|fault| self.share(fault, from))
                .map_err(|fault| fault.at_a_distance())?;
        }
        let measured = || self.measured.iter().filter_map(|(&ty, &extent)| Some((ty, extent?)));
        for (ty, Extent { is_counted, .. }) in measured() {
            if let Some(shape) = unit.types[ty].shape.get() {
                let (name, is_enum) = (unit.syntax(shape.decl).name.symbol, unit.is_enum(shape.decl));
                let mut variants = shape.variants.clone();
                for field in variants.iter_mut().flat_map(|variant| &mut variant.fields) {
                    if self.boxed.contains(&(ty, field.ty)) {
                        (field.ty, field.is_boxed) = (unit.dynamic_type(field.ty), true);
                    }
                }
                let (collection, is_open_file) = (unit.collection(shape.decl), unit.is_open_file(shape.decl));
                unit.pool.define(ty, Definition { name, is_enum, is_counted, collection, is_open_file, variants });
            } else if let Some(parts) = unit.tuple_parts(ty) {
                unit.pool.define(ty, Definition::of_tuple(parts, is_counted));
            }
        }
        measured().for_each(|(ty, extent)| _ = unit.types[ty].completion.set(Ok(extent)));
        Ok(extent)
    }

    /// Gives `fault` to the types that hold its cause, and to `from` and those that lead to it, so that a long chain
    /// of them is not walked once for each.
    fn share(&self, fault: &Fault, from: TypeId) {
        let holders = self.path.iter().map(|&(ty, _)| (ty, fault.clone()));
        let distant = std::iter::successors(from.get(), |ty| self.reached_from[ty].get());
        for (ty, fault) in holders.chain(distant.map(|ty| (ty, fault.at_a_distance()))) {
            if self.is_plain_declaration(ty) {
                _ = self.unit.types[ty].completion.set(Err(fault));
            }
        }
    }

    fn is_plain_declaration(&self, ty: TypeId) -> bool {
        self.unit.declaration(ty).is_some_and(|(_, args)| args.is_empty())
    }

    fn measure(&mut self, ty: TypeId, from: TypeId) -> Completion {
        if ty.0 <= TypeId::ERROR.0 {
            return Ok(if ty.is_scalar() { Extent::scalar(u64::from(ty.bits() / 8)) } else { Extent::POINTER });
        }
        match self.unit.types[ty].completion.get() {
            Some(&Ok(extent)) => return Ok(extent),
            Some(Err(fault)) if self.is_plain_declaration(ty) => return Err(fault.at_a_distance()),
            _ => {}
        }
        match self.measured.get(&ty) {
            Some(&Some(extent)) => return Ok(extent),
            Some(None) => return Err(self.cycle(ty)),
            None if self.unit.depth(ty) > MAX_TYPE_DEPTH => return Err(Fault::TooDeep),
            // Each instance may bring an array of itself.
            None if self.measured.len() > 2 * self.unit.instance_limit => return Err(Fault::TooMany),
            None => self.measured.insert(ty, None),
        };
        self.reached_from.insert(ty, from);
        self.path.push((ty, Span::default()));
        let extent = self.measure_parts(ty)?;
        if extent.bytes > MAX_VALUE_BYTES {
            return Err(Fault::TooLarge(ty));
        }
        self.path.pop();
        self.measured.insert(ty, Some(extent));
        Ok(extent)
    }

    fn measure_parts(&mut self, ty: TypeId) -> Completion {
        let unit = self.unit;
        match *unit.pool.ty(ty) {
            Type::Fixed { element, length } => {
                let element = self.measure(element, ty)?;
                let length = if length_parameter(length).is_some() { 1 } else { length };
                Ok(Extent { bytes: element.bytes.saturating_mul(length), ..element })
            }
            Type::Dynamic { element } => {
                // In v0.2 a type may not hold itself even this way.
                if unit.options.v02_only
                    && (self.boxed.contains(&(self.reached_from[&ty], element))
                        || self.path.iter().all(|&(holder, _)| !self.is_bundled(holder)))
                {
                    self.measure(element, ty)?;
                }
                self.deferred.push((element, ty));
                let innermost = std::iter::successors(Some(element), |&ty| unit.array_element(ty)).last();
                let declaration = innermost.and_then(|ty| unit.declaration(ty));
                let may_hold_instance = innermost.is_some_and(|ty| unit.tuple_parts(ty).is_some());
                Ok(Extent {
                    is_instance: may_hold_instance || declaration.is_some_and(|(_, args)| !args.is_empty()),
                    ..Extent::POINTER
                })
            }
            Type::Declared { decl, ref args } => {
                self.deferred.extend(type_arguments(args).map(|arg| (arg, ty)));
                Ok(Extent { is_instance: !args.is_empty(), ..self.measure_variants(ty, decl)? })
            }
            Type::Function(ref function) => {
                self.deferred.extend(function.parts().map(|part| (part, ty)));
                Ok(Extent { is_instance: true, ..Extent::POINTER })
            }
            Type::Captures(_) => {
                let mut bytes = 0;
                for field in
                    &unit.pool.definition(ty).expect("captures are defined as they are made").variants[0].fields
                {
                    bytes += self.measure(field.ty, ty)?.bytes.next_multiple_of(Extent::POINTER.alignment);
                }
                Ok(Extent { bytes, is_counted: unit.pool.is_counted(ty), ..Extent::POINTER })
            }
            Type::Tuple { ref parts } => {
                let mut whole = Extent { bytes: parts.is_empty().into(), ..Extent::scalar(1) };
                for &part in parts {
                    let part = self.measure(part, ty)?;
                    whole.bytes = whole.bytes.next_multiple_of(part.alignment) + part.bytes;
                    whole.alignment = whole.alignment.max(part.alignment);
                    whole.is_counted |= part.is_counted;
                    whole.is_instance |= part.is_instance;
                }
                Ok(Extent { bytes: whole.bytes.next_multiple_of(whole.alignment), ..whole })
            }
            // It stands for types that have been measured, and is only ever an argument of bundled code.
            Type::Anonymous { .. } => Ok(Extent { is_counted: unit.pool.is_counted(ty), ..Extent::POINTER }),
            Type::Parameter(_) => Ok(Extent::scalar(1)),
            Type::BuiltIn => unreachable!("built-in types have no parts"),
        }
    }

    fn is_bundled(&self, ty: TypeId) -> bool {
        self.unit.declaration(ty).is_some_and(|(decl, _)| self.unit.file_of(decl).source.kind.is_bundled())
    }

    fn measure_variants(&mut self, ty: TypeId, decl: DeclId) -> Completion {
        let unit = self.unit;
        let shape = unit.shape(self.worker, ty);
        let tag_bytes = if unit.is_enum(decl) { 4 } else { 0 };
        let mut whole = Extent::scalar(1);
        for (variant, position) in shape.variants.iter().zip(0..) {
            let mut bytes: u64 = if variant.fields.is_empty() { 0 } else { tag_bytes };
            for (field, written) in variant.fields.iter().zip(unit.fields(decl, position)) {
                let stored = self.enter_field(ty, decl, field.ty, unit.syntax(decl).code.spans[written.ty]);
                let part = self.measure(stored, ty)?;
                bytes = bytes.next_multiple_of(part.alignment) + part.bytes;
                whole.alignment = whole.alignment.max(part.alignment);
                whole.is_counted |= part.is_counted;
            }
            whole.bytes = whole.bytes.max(bytes);
        }
        if shape.report.has_failed() {
            return Err(Fault::Elsewhere);
        }
        Ok(Extent { bytes: whole.bytes.next_multiple_of(whole.alignment), ..whole })
    }

    /// Notes that the path leads on by a field, and gives the type that it is stored as. This is kept out of the frames
    /// that recurse, since the deepest type must fit a browser's stack.
    #[inline(never)]
    fn enter_field(&mut self, ty: TypeId, decl: DeclId, field: TypeId, written: Span) -> TypeId {
        let (unit, step) = (self.unit, self.path.len() - 1);
        self.path[step].1 = written;
        if unit.is_enum(decl) && self.boxing.is_boxed(unit, self.worker, ty, field) {
            self.boxed.insert((ty, field));
            return unit.dynamic_type(field);
        }
        field
    }

    /// The error for the cycle from `start` along the path. Each member of it gets the same one.
    #[inline(never)]
    fn cycle(&self, start: TypeId) -> Fault {
        let unit = self.unit;
        let cycle = &self.path[self.path.iter().position(|step| step.0 == start).unwrap_or(0)..];
        let members = cycle.iter().filter_map(|&(ty, span)| Some((ty, unit.declaration(ty)?.0, span)));
        let order = |&(_, decl, _): &(_, DeclId, _)| {
            let file = unit.file_of(decl);
            (file.source.kind.is_bundled(), !unit.syntax(decl).generics.is_empty(), file.rank, unit.decls[decl].index)
        };
        let Some((_, decl, span)) = members.min_by_key(order) else { return Fault::Elsewhere };
        let at = unit.locate(decl, span);
        Fault::Cycle(Arc::new(if cycle.iter().any(|step| matches!(unit.pool.ty(step.0), Type::Dynamic { .. })) {
            wording::extension(at, "a recursive type")
        } else {
            let name = unit.syntax(decl).name.symbol;
            let has_enum =
                cycle.iter().any(|step| unit.declaration(step.0).is_some_and(|(decl, _)| unit.is_enum(decl)));
            let (fault, advice) = match has_enum {
                true => {
                    ("so it has no finite value", "give an enum on the way a variant that does not hold it".to_owned())
                }
                false => (
                    "so it has no size",
                    format!("hold it through an enum or an array, such as `Option<{name}>` or `[{name}]`"),
                ),
            };
            Diagnostic::new(at, format!("the type `{name}` contains itself, {fault}"))
                .label(format!("this holds a `{name}`"))
                .note(advice)
        }))
    }
}

impl<'a> Checker<'a> {
    /// Empty for a type that is not complete.
    pub fn contents(&mut self, root: TypeId) -> &'a Contents {
        let unit = self.unit;
        let root = if unit.completion(self.worker, root).is_ok() { root } else { TypeId::BOOL };
        publish::<Box<_>>(&unit.types[root].contents, || {
            let mut contents = Box::<Contents>::default();
            let (mut pending, mut seen) = (vec![root], Set::default());
            while let Some(ty) = pending.pop() {
                if !seen.insert(ty) {
                    continue;
                }
                contents.has_float |= ty.is_float();
                contents.has_function |= unit.pool.function_type(ty).is_some();
                contents.has_dynamic_array |= matches!(unit.pool.ty(ty), Type::Dynamic { .. });
                pending.extend(unit.array_element(ty));
                pending.extend(unit.tuple_parts(ty).unwrap_or_default());
                contents.has_unordered |= ty == TypeId::BOOL || unit.declaration(ty).is_some() || contents.has_function;
                let Some(shape) = unit.types[ty].shape.get() else { continue };
                let file = unit.decls[shape.decl].file;
                if unit.collection(shape.decl).is_some() {
                    contents.has_collection = true;
                } else if unit.is_opaque(shape.decl) && contents.opaque.iter().all(|known| known.0 != file) {
                    contents.opaque.push((file, shape.decl));
                }
                pending.extend(shape.variants.iter().flat_map(|variant| &variant.fields).map(|field| field.ty));
            }
            contents
        })
    }

    /// Reports an operation that would look inside a function, or an opaque type of another file. `verb` is "print" or "compare".
    #[inline]
    pub fn check_transparent(&mut self, ty: TypeId, span: Span, verb: &str) {
        if ty.0 > TypeId::ERROR.0 && !self.is_runtime() {
            let here = self.file.id;
            if self.contents(ty).has_function {
                let error = self.diagnostic(span, format!("cannot {verb} a value of type `{}`", self.type_name(ty)));
                self.error(error.note("a function, and whatever holds one, has no `==` and no text"));
            } else if let Some(&(_, decl)) = self.contents(ty).opaque.iter().find(|(file, _)| *file != here) {
                self.opaque(decl, span, &format!("{verb} a value of type `{}`", self.type_name(ty)));
            }
        }
    }

    /// Whether this code is called by lowering, for types that have been checked where the user's code has them.
    fn is_runtime(&self) -> bool {
        match self.file.source.kind {
            SourceKind::Standard => self.decl.name.symbol.as_str().starts_with("builtin_"),
            kind => kind == SourceKind::Runtime,
        }
    }

    /// Whether this file may look inside `decl`; if not, `action` is an error.
    #[inline]
    pub fn may_open(&mut self, decl: DeclId, span: Span, action: &str) -> bool {
        let is_hidden = self.unit.is_opaque(decl) && self.unit.decls[decl].file != self.file.id;
        let is_allowed = !is_hidden || self.file.source.kind == SourceKind::Runtime;
        if !is_allowed {
            self.opaque(decl, span, action);
        }
        is_allowed
    }

    #[cold]
    fn opaque(&mut self, decl: DeclId, span: Span, action: &str) {
        let (name, file) = (self.unit.syntax(decl).name.symbol, &self.unit.file_of(decl).source.relative_name);
        let error = self.diagnostic(span, format!("cannot {action}: `{name}` is opaque"));
        self.error(error.note(format!("only the functions of `{file}` can look inside it")));
    }
}
