//! Fields and elements, and the places that assignments and `&` write to.

use cerune_base::{Span, Symbol};
use cerune_hir::{DeclId, Node, TypeId};
use cerune_uir::{self as uir, LocalKind, Name};

use super::{Because, Typed};
use crate::checker::Checker;
use crate::files::Namespace;

impl Checker<'_> {
    /// The field `name` of `value`, which is the result of checking `base`.
    pub(super) fn field(&mut self, node: uir::NodeId, base: uir::NodeId, value: Typed, name: Symbol) -> Typed {
        self.note_receiver(self.span(base), value.ty);
        let Some((decl, _)) = self.unit.declaration(value.ty).filter(|&(decl, _)| !self.unit.is_enum(decl)) else {
            return match self.unit.tuple_parts(value.ty) {
                Some(parts) => self.tuple_part(node, value, parts, name),
                None => self.no_fields(node, self.unless_open(value.ty), name),
            };
        };
        let is_plain = !self.unit.is_opaque(decl) && self.inspection.is_none();
        let shape = self.unit.shape(self.worker, value.ty);
        let known = is_plain.then(|| self.unit.resolved_field(shape, name)).flatten();
        let Some(field) = known.or_else(|| self.field_with_care(node, decl, name)) else { return self.failed() };
        let ty = shape.variants[0].fields[field as usize].ty;
        self.note_field_type(ty);
        self.emit(node, Node::Field { base: value.node, field }, ty)
    }

    /// Finds a field where that may need the place of its name, which only the source text shows.
    fn field_with_care(&mut self, node: uir::NodeId, decl: DeclId, symbol: Symbol) -> Option<u32> {
        let span = self.last_name_in(self.span(node), symbol);
        if self.unit.field_named(decl, 0, symbol).is_none() && self.unit.member(decl, symbol).is_some() {
            let error = self.diagnostic(span, format!("`{symbol}` is a function, not a field"));
            self.error(error.fix("call it", [self.insertion(span.end, "()")]));
            return None;
        }
        self.may_open(decl, span, "use this field").then(|| self.resolve_field_name(decl, 0, Name { symbol, span }))?
    }

    /// Where `name` stands in `span`, which ends with it but for any closing parentheses.
    #[inline]
    pub(crate) fn last_name_in(&self, span: Span, name: Symbol) -> Span {
        let (text, name) = (self.text(span), name.as_str());
        let start = if text.ends_with(')') { text.rfind(name) } else { text.len().checked_sub(name.len()) };
        start.map_or(span, |start| Span::new(start as u32, (start + name.len()) as u32).shifted(span.start))
    }

    #[cold]
    fn no_fields(&mut self, node: uir::NodeId, ty: TypeId, name: Symbol) -> Typed {
        // After a syntax error, the parser takes no `(` for that of a call.
        let is_lost_call = self.decl.has_errors && self.text_after(self.span(node)).starts_with('(');
        if ty == TypeId::ERROR || name == Symbol::MISSING || is_lost_call {
            self.poison();
            return self.failed();
        }
        let span = self.last_name_in(self.span(node), name);
        let error = self.diagnostic(span, format!("`{}` has no fields", self.type_name(ty)));
        let is_length = matches!(name.as_str(), "len" | "length" | "size") && self.unit.pool.element(ty).is_some();
        self.fail(if is_length {
            error.fix("call `len`", [(self.absolute(span), "len()")])
        } else if self.find_method(ty, name).is_some() {
            error.fix("call the method", [self.insertion(span.end, "()")])
        } else if self.wrapped(ty).is_some() {
            self.offer_unwrapping(error)
        } else if self.unit.declaration(ty).is_some() {
            error.note("the fields of a variant are read with `match`")
        } else {
            error
        })
    }

    /// An element of `value`, which is the result of checking `base`.
    pub(super) fn index(&mut self, node: uir::NodeId, base: uir::NodeId, value: Typed, index: uir::NodeId) -> Typed {
        let element = self.unit.pool.element(value.ty);
        if element.is_none() && self.is_map(value.ty) {
            return self.value_of_key(node, value, index);
        }
        if element.is_none() && self.unless_open(value.ty) != TypeId::ERROR {
            let error = self.diagnostic(self.span(base), format!("cannot index into `{}`", self.type_name(value.ty)));
            let digits = self.text(self.span(index));
            self.error(match self.unit.tuple_parts(value.ty) {
                Some(_)
                    if digits.parse::<u32>().is_ok()
                        && self.text(self.span(node)).ends_with(&format!("[{digits}]")) =>
                {
                    let brackets = self.absolute(Span::new(self.span(base).end, self.span(index).end + 1));
                    error.fix("name the part", [(brackets, format!(".{digits}"))])
                }
                _ if self.wrapped(value.ty).is_some() => self.offer_unwrapping(error),
                _ => error.label("this is not an array, a string or a map"),
            });
        } else if value.ty == TypeId::STRING {
            self.extension(self.span(node), "indexing a string");
        }
        let index = self.check(index, if element.is_some() { TypeId::I64 } else { TypeId::ERROR }, Because::Index);
        self.emit(node, Node::Index { base: value.node, index }, element.unwrap_or(TypeId::ERROR))
    }

    /// Checks a place that is written.
    #[inline]
    pub(super) fn place(&mut self, node: uir::NodeId) -> Typed {
        match self.code.nodes[node] {
            uir::Node::Local(local) => {
                self.check_writable(node, local);
                self.local(node, local)
            }
            _ => self.compound_place(node),
        }
    }

    fn compound_place(&mut self, node: uir::NodeId) -> Typed {
        match self.code.nodes[node] {
            uir::Node::Field { base, name } => {
                let value = self.place(base);
                self.field(node, base, value, name)
            }
            uir::Node::Index { base, index } => {
                let value = self.place(base);
                if value.ty == TypeId::STRING {
                    let error = self.diagnostic(self.span(node), "the bytes of a string cannot be written");
                    self.error(error.note("`to_bytes` of `std:text` gives an array that can"));
                }
                self.index(node, base, value, index)
            }
            uir::Node::Path(path) => {
                let Some(lookup) = self.lookup(path) else { return self.failed() };
                if self.find(lookup, Namespace::Constant).is_none() && lookup.names.len() == 1 && !lookup.is_qualified {
                    self.unknown_value(lookup);
                    return self.failed();
                }
                self.fail_at(node, format!("cannot change `{}`, which is not a variable", self.text(self.span(node))))
            }
            _ => {
                self.poison();
                self.check_orphans([node])
            }
        }
    }

    #[inline]
    pub(super) fn check_writable(&mut self, node: uir::NodeId, local: uir::LocalId) {
        if local.0 < self.draft.first_own_local {
            self.write_to_capture(node, local);
        } else if !self.locals[local.0 as usize].is_writable
            && self.draft.alias(self.draft.locals[local.0 as usize].0).is_none()
        {
            self.not_writable(node, local);
        }
    }

    #[cold]
    fn not_writable(&mut self, node: uir::NodeId, local: uir::LocalId) {
        let local = &self.locals[local.0 as usize];
        let Name { symbol, span } = local.name;
        let error = self.diagnostic(self.span(node), format!("cannot change `{symbol}`, which is not `mut`"));
        let error = error.label("written here").related(self.at(span), "declared here");
        let copy = format!("copy it into a new variable first: `mut copy: = {symbol};`");
        self.error(match local.kind {
            LocalKind::Variable | LocalKind::Element | LocalKind::Pattern => {
                let error = error.fix(format!("make `{symbol}` mutable"), [self.insertion(span.start, "mut ")]);
                match local.kind {
                    LocalKind::Element => error.note("it is a copy; to change the array itself, loop over `&array`"),
                    LocalKind::Pattern => {
                        error.note("it is a copy; to change the subject itself, write `&` before that")
                    }
                    _ => error,
                }
            }
            LocalKind::Parameter if symbol == Symbol::SELF => {
                error.fix("let the method change its receiver", [self.insertion(span.start, "inout ")])
            }
            LocalKind::Parameter => {
                error.note(format!("make the parameter `inout` to change the caller's value, or {copy}"))
            }
            LocalKind::Counter => error.note(copy),
        });
    }

    /// From the first name of a place through its end.
    pub(super) fn place_span(&self, place: uir::NodeId) -> Span {
        self.span(self.steps(place)[0]).to(self.span(place))
    }

    /// The root of a place, and then each step from it.
    pub(super) fn steps(&self, place: uir::NodeId) -> Vec<uir::NodeId> {
        let inner = |&step: &uir::NodeId| match self.code.nodes[step] {
            uir::Node::Field { base, .. } | uir::Node::Index { base, .. } => Some(base),
            _ => None,
        };
        let mut steps: Vec<_> = std::iter::successors(Some(place), inner).collect();
        steps.reverse();
        steps
    }

    /// Reports the `&` arguments of one call that may name the same storage.
    pub(super) fn check_overlap(&mut self, args: &[uir::NodeId]) {
        self.check_overlap_with(None, args);
    }

    /// The same for a call whose `receiver` is `inout`.
    #[inline]
    pub(super) fn check_overlap_with(&mut self, receiver: Option<uir::NodeId>, args: &[uir::NodeId]) {
        let code = self.code;
        let places = || {
            let marked = args.iter().filter_map(|&arg| match code.nodes[arg] {
                uir::Node::Inout { place } => Some((arg, place)),
                _ => None,
            });
            receiver.map(|place| (place, place)).into_iter().chain(marked)
        };
        if places().nth(1).is_none() {
            return;
        }
        let paths: Vec<_> = places().map(|(arg, place)| (arg, self.steps(place))).collect();
        for (count, (arg, path)) in paths.iter().enumerate() {
            if let Some((other, _)) = paths[..count].iter().find(|(_, other)| self.may_overlap(path, other)) {
                let error = self
                    .diagnostic(self.span(*arg), "two `&` arguments of this call may be the same place")
                    .related(self.at(self.span(*other)), "the other is here")
                    .note("they must start from different variables, or name different fields at the same step");
                self.error(error);
            }
        }
    }

    pub(super) fn may_overlap(&self, first: &[uir::NodeId], second: &[uir::NodeId]) -> bool {
        first.iter().zip(second).all(|(&first, &second)| match (self.code.nodes[first], self.code.nodes[second]) {
            (uir::Node::Local(first), uir::Node::Local(second)) => first == second,
            (uir::Node::Field { name: first, .. }, uir::Node::Field { name: second, .. }) => first == second,
            (uir::Node::Index { .. }, uir::Node::Index { .. }) => true,
            _ => false,
        })
    }
}
