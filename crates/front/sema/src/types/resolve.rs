//! Turns type expressions, lengths and generic arguments into what they mean.

use cerune_base::Span;
use cerune_hir::{Constant, DeclId, GenericArg, TypeId};
use cerune_uir::{self as uir, Node, Primitive};

use crate::checker::Checker;
use crate::files::Namespace;

use crate::report::Item;
use crate::wording;

#[inline]
pub(crate) fn primitive_type(primitive: Primitive) -> TypeId {
    match primitive {
        Primitive::I8 => TypeId::I8,
        Primitive::I16 => TypeId::I16,
        Primitive::I32 => TypeId::I32,
        Primitive::I64 => TypeId::I64,
        Primitive::U8 => TypeId::U8,
        Primitive::U16 => TypeId::U16,
        Primitive::U32 => TypeId::U32,
        Primitive::U64 => TypeId::U64,
        Primitive::F32 => TypeId::F32,
        Primitive::F64 => TypeId::F64,
        Primitive::Bool => TypeId::BOOL,
        Primitive::String => TypeId::STRING,
    }
}

impl Checker<'_> {
    /// The type that `node` spells, with all that it holds defined.
    #[inline]
    pub fn written_type(&mut self, node: uir::NodeId) -> TypeId {
        if let Node::Primitive(primitive) = self.code.nodes[node] {
            return primitive_type(primitive);
        }
        let ty = self.named_type(node);
        self.complete(ty, self.span(node));
        ty
    }

    /// Makes sure that values of `ty`, which is met at `span`, can exist.
    pub fn complete(&mut self, ty: TypeId, span: Span) {
        match self.unit.completion(self.worker, ty) {
            Ok(extent) if !extent.is_instance => {}
            Ok(_) => self.need(Item::Type(ty), span),
            Err(_) => {
                self.poison();
                self.need(Item::Type(ty), span);
            }
        }
    }

    /// The type that `node` spells, without a look inside it.
    pub fn named_type(&mut self, node: uir::NodeId) -> TypeId {
        match self.code.nodes[node] {
            Node::Primitive(primitive) => primitive_type(primitive),
            Node::DynamicType { element } => self.unit.dynamic_type(self.named_type(element)),
            Node::FixedType { element, length } => {
                let element = self.named_type(element);
                self.length(length).map_or(TypeId::ERROR, |length| self.unit.fixed_type(element, length))
            }
            Node::FunctionType { params, result } => {
                let params = self.code.lists[params].iter().map(|&param| {
                    let (written, is_inout) = self.parameter_type(param);
                    (self.named_type(written), is_inout)
                });
                let params = params.collect();
                let result = result.get().map_or(TypeId::VOID, |result| self.named_type(result));
                self.unit.function_type(params, result)
            }
            Node::TupleType { parts } => {
                let parts = self.code.lists[parts].iter().map(|&part| self.named_type(part)).collect();
                self.unit.tuple_type(parts)
            }
            Node::Path(path) => self.path_type(path).unwrap_or(TypeId::ERROR),
            Node::Error => {
                self.poison();
                TypeId::ERROR
            }
            _ => {
                self.error_at(self.span(node), "expected a type, found a length");
                TypeId::ERROR
            }
        }
    }

    /// The type of a parameter of a function type, and whether it is `inout`.
    pub fn parameter_type(&self, param: uir::NodeId) -> (uir::NodeId, bool) {
        match self.code.nodes[param] {
            Node::Inout { place } => (place, true),
            _ => (param, false),
        }
    }

    fn path_type(&mut self, path: uir::PathId) -> Option<TypeId> {
        if let Some(index) = self.parameter(path, false) {
            let GenericArg::Type(ty) = self.argument_for(index)? else { return None };
            return Some(ty);
        }
        let decl = self.type_declaration(path)?;
        if self.unit.decls[decl].is_alias {
            return self.written_alias(decl, path);
        }
        if self.path_args(path).is_empty() && !self.unit.decls[decl].is_generic {
            return Some(self.unit.declared_type(decl, &[]));
        }
        let args = self.generic_arguments(decl, path, Self::named_type)?;
        Some(self.unit.declared_type(decl, &args))
    }

    pub fn type_declaration(&mut self, path: uir::PathId) -> Option<DeclId> {
        let lookup = self.lookup(path)?;
        let decl = self.resolve_whole(lookup, Namespace::Type)?;
        if self.is_exposed && !lookup.is_qualified && !self.unit.decls[decl].is_alias {
            self.check_exposure(decl, lookup.names[0].span);
        }
        Some(decl)
    }

    pub(super) fn check_exposure(&mut self, decl: DeclId, span: Span) {
        let hidden = self.unit.syntax(decl);
        if !hidden.is_public && self.unit.decls[decl].file == self.file.id {
            let (name, owner) = (hidden.name.symbol, self.decl.name.symbol);
            let start = Span::new(hidden.span.start, hidden.span.start);
            let error = self
                .diagnostic(span, format!("the private type `{name}` is exposed by the public `{owner}`"))
                .label("other files could not name this")
                .fix(format!("make `{name}` public"), [(start, "pub ")]);
            self.error(error);
        }
    }

    /// The position of the generic parameter that `path` names, if it is of the kind asked for.
    #[inline]
    pub fn parameter(&mut self, path: uir::PathId, is_length: bool) -> Option<usize> {
        let [name] = *self.path_names(path) else { return None };
        let (index, generic) = self.generic_named(name.symbol).filter(|(_, generic)| generic.is_length == is_length)?;
        self.mention(name.span, self.at(generic.name.span), crate::MentionKind::Generic, None);
        self.refuse_arguments(path);
        Some(index)
    }

    pub fn argument_for(&mut self, parameter: usize) -> Option<GenericArg> {
        let arg = self.args.get(parameter).copied();
        self.report.is_poisoned |= arg.is_none() && !self.skips_constants;
        arg
    }

    /// Reports generic arguments on a path that takes none.
    #[inline]
    pub fn refuse_arguments(&mut self, path: uir::PathId) {
        if let Some(&first) = self.path_args(path).first() {
            let name = self.text(self.path_span(path));
            self.error_at(self.span(first), format!("`{name}` takes no generic arguments"));
        }
    }

    /// Whether `path` has as many generic arguments as `decl` has parameters; an error if not.
    pub fn check_argument_count(&mut self, decl: DeclId, path: uir::PathId) -> bool {
        let syntax = self.unit.syntax(decl);
        let (wanted, given) = (syntax.generics.len as usize, self.path_args(path).len());
        if wanted == 0 {
            self.refuse_arguments(path);
        } else if wanted != given {
            let (name, wanted) = (syntax.name.symbol, wording::count(wanted, "generic argument"));
            let names: Vec<_> =
                syntax.code[syntax.generics].iter().map(|generic| generic.name.symbol.as_str()).collect();
            let error = self
                .diagnostic(self.path_span(path), format!("`{name}` takes {wanted}, but is given {given}"))
                .label(format!("declared as `{name}<{}>`", names.join(", ")));
            if self.unit.has_syntax_errors(decl) { self.poison() } else { self.error(error) }
        }
        wanted == given
    }

    /// The arguments that `path` writes for `decl`. `resolve` gives those that are types.
    pub fn generic_arguments(
        &mut self,
        decl: DeclId,
        path: uir::PathId,
        resolve: fn(&mut Self, uir::NodeId) -> TypeId,
    ) -> Option<Vec<GenericArg>> {
        if self.path_args(path).is_empty() && !self.unit.decls[decl].is_generic {
            return Some(Vec::new());
        }
        if !self.check_argument_count(decl, path) {
            return None;
        }
        let syntax = self.unit.syntax(decl);
        let args: Vec<Option<GenericArg>> = (syntax.code[syntax.generics].iter().zip(self.path_args(path)))
            .map(|(generic, &node)| match generic.is_length {
                true => self.length(node).map(GenericArg::Length),
                false => Some(resolve(self, node)).filter(|&ty| ty != TypeId::ERROR).map(GenericArg::Type),
            })
            .collect();
        args.into_iter().collect()
    }

    /// The value of an array length or a length argument.
    pub fn length(&mut self, node: uir::NodeId) -> Option<u64> {
        let span = self.span(node);
        let value = match self.code.nodes[node] {
            Node::Int { is_huge: true, .. } => i128::MAX,
            Node::Int { value: [low, high], .. } => i128::from(high) << 32 | i128::from(low),
            Node::Path(path) if let Some(index) = self.parameter(path, true) => {
                let GenericArg::Length(length) = self.argument_for(index)? else { return None };
                return Some(length);
            }
            Node::Path(path) => self.named_length(path)?,
            Node::Error => {
                self.poison();
                return None;
            }
            _ => {
                self.error_at(span, "expected a length, found a type");
                return None;
            }
        };
        if !(1..=i128::from(i64::MAX)).contains(&value) {
            let error = self.diagnostic(span, "a length must be from 1 to 2^63-1");
            self.error(if value < i128::MAX { error.label(format!("this is {value}")) } else { error });
            return None;
        }
        Some(value as u64)
    }

    fn named_length(&mut self, path: uir::PathId) -> Option<i128> {
        self.refuse_arguments(path);
        let lookup = self.lookup(path)?;
        let decl = self.resolve_whole(lookup, Namespace::Constant).filter(|_| !self.skips_constants)?;
        let span = self.path_span(path);
        match self.use_constant(decl, span) {
            (ty, Some(Constant::Scalar(bits))) if ty.is_integer() => Some(crate::fold::integer(ty, bits)),
            (ty, _) if ty.is_integer() || ty == TypeId::ERROR => None,
            (ty, _) => {
                self.error_at(span, format!("a length must be an integer, but this is `{}`", self.type_name(ty)));
                None
            }
        }
    }
}
