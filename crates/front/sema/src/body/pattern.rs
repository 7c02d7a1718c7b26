//! Checks a pattern, and flattens it to tests and bindings of the *parts* of its subject.
//!
//! Invariant: a test of a part of a variant comes after the test for that variant. `coverage` reasons about these
//! tests, and `decision` makes them into HIR.

use std::ops::Index;

use cerune_base::{Diagnostic, Map, NodeId, Span, Symbol, Table, id};
use cerune_hir::{Bits, Constant, GenericArg, LocalId, Node, Pattern, TypeId};
use cerune_uir::{self as uir, LocalKind, PatternKind};

use super::Because;
use super::variant::Constructor;
use crate::checker::Checker;
use crate::fold::integer;
use crate::wording;

/// What the draft has for the local of a name in a pattern that is a constant or `None`.
pub(super) const UNBOUND: (LocalId, TypeId) = (LocalId::NONE, TypeId::VOID);

/// Each test of one pattern or head nests its HIR a few levels deeper.
pub(super) const MOST_TESTS: usize = 256;

id!(pub(super) PartId);

/// A subject, or a field of a part.
#[derive(Clone, Copy)]
pub(super) struct Part {
    /// `NONE` for a subject.
    pub parent: PartId,

    /// 0 in a struct or tuple.
    pub variant: u32,
    pub field: u32,
    pub ty: TypeId,
    /// That of the box in which it lies, or `NONE`.
    pub box_type: TypeId,
    /// The local that has its value or its box in the HIR being made, or `NONE`.
    pub holder: LocalId,
    /// A node that gives its value, for the first use to take; or `NONE`.
    pub unused_value: NodeId,
}

/// The parts that the patterns of one body name.
#[derive(Default)]
pub(super) struct Parts {
    pub rows: Table<PartId, Part>,
    /// By parent, variant and field. A struct or tuple has no variant.
    known: Map<(PartId, Option<u32>, u32), PartId>,
    /// The subjects that are a `&place`.
    pub lent: Map<PartId, super::path::Path>,
}

impl Parts {
    pub fn clear(&mut self) {
        if !self.rows.rows.is_empty() {
            self.rows.clear();
            self.known.clear();
            self.lent.clear();
        }
    }

    pub fn root(&mut self, ty: TypeId) -> PartId {
        self.add(PartId::NONE, 0, 0, ty)
    }

    fn add(&mut self, parent: PartId, variant: u32, field: u32, ty: TypeId) -> PartId {
        let (box_type, holder, unused_value) = (TypeId::NONE, LocalId::NONE, NodeId::NONE);
        self.rows.push(Part { parent, variant, field, ty, box_type, holder, unused_value })
    }

    pub fn inner(&mut self, parent: PartId, variant: Option<u32>, field: u32, ty: TypeId) -> PartId {
        self.find(parent, variant, field).unwrap_or_else(|| {
            let part = self.add(parent, variant.unwrap_or(0), field, ty);
            self.known.insert((parent, variant, field), part);
            part
        })
    }

    pub fn find(&self, parent: PartId, variant: Option<u32>, field: u32) -> Option<PartId> {
        self.known.get(&(parent, variant, field)).copied()
    }

    pub fn hold(&mut self, part: PartId, holder: LocalId) {
        self.rows[part].holder = holder;
    }

    /// `part`, and then each part that it lies in.
    pub fn outward(&self, part: PartId) -> impl Iterator<Item = PartId> {
        std::iter::successors(Some(part), |&part| self[part].parent.get())
    }
}

impl Index<PartId> for Parts {
    type Output = Part;

    fn index(&self, part: PartId) -> &Part {
        &self.rows[part]
    }
}

pub(super) enum Test {
    Is(PartId, Pattern),
    /// Its tests are of the part, or of parts of that.
    Any(PartId, Vec<Alternative>),
}

pub(super) struct Alternative {
    pub span: Span,
    pub tests: Vec<Test>,
}

impl Test {
    pub fn part(&self) -> PartId {
        let (Self::Is(part, _) | Self::Any(part, _)) = *self;
        part
    }
}

/// What one pattern asks of its subject, and what it takes from it.
#[derive(Default)]
pub(super) struct Conditions {
    pub tests: Vec<Test>,
    pub bindings: Vec<(PartId, LocalId)>,
    /// Whether it has an error, so that what it matches is unknown.
    pub is_unsure: bool,
}

/// The most tests that are passed on one way through `tests`.
pub(super) fn test_count(tests: &[Test]) -> usize {
    let count = |test: &Test| match test {
        Test::Is(..) => 1,
        Test::Any(_, alternatives) => 1 + alternatives.iter().map(|it| test_count(&it.tests)).max().unwrap_or(0),
    };
    tests.iter().map(count).sum()
}

impl Checker<'_> {
    /// Checks the alternatives of an arm, or the pattern of an `is`, and declares what they bind.
    pub(super) fn whole_pattern(&mut self, written: &[uir::Pattern], root: PartId) -> Conditions {
        let mut conditions = Conditions::default();
        match written {
            [only] => self.pattern(only, root, &mut conditions),
            _ => self.alternatives(written, root, &mut conditions),
        }
        if test_count(&conditions.tests) > MOST_TESTS {
            self.error_at(written[0].span, format!("this pattern makes more than {MOST_TESTS} tests"));
            conditions.is_unsure = true;
        }
        self.alias_bindings(&conditions.bindings);
        conditions
    }

    pub(super) fn pattern(&mut self, pattern: &uir::Pattern, part: PartId, out: &mut Conditions) {
        let is_opened = self.is_open(self.draft.parts[part].ty) && !matches!(pattern.kind, PatternKind::Name(_));
        let part = if is_opened { self.draft.parts.root(TypeId::ERROR) } else { part };
        let (span, ty) = (pattern.span, self.draft.parts[part].ty);
        let is_right = match pattern.kind {
            PatternKind::Wildcard => true,
            PatternKind::Name(local) => self.name_pattern(local, part, out),
            PatternKind::Alternatives(written) => {
                self.alternatives(&self.code[written], part, out);
                true
            }
            PatternKind::Tuple(written) => {
                let types = self.parts_taken(ty, written.len as usize, span);
                for (inner, field) in self.code[written].iter().zip(0..) {
                    let ty = types.as_ref().map_or(TypeId::ERROR, |types| types[field as usize]);
                    self.field_pattern(inner, (part, None, field), ty, out);
                }
                types.is_some()
            }
            PatternKind::Positional { path, parts } => {
                self.positional_pattern(span, path, &self.code[parts], part, out)
            }
            PatternKind::Variant { path, fields, has_rest } => {
                self.braced_pattern(span, path, &self.code[fields], has_rest, part, out)
            }
            PatternKind::Value(node) => match self.code.nodes[node] {
                uir::Node::Path(path) if self.peek_lookup(path).is_some_and(|lookup| lookup.names.len() > 1) => {
                    self.extension(span, "a variant without braces");
                    self.braced_pattern(span, path, &[], false, part, out)
                }
                _ => {
                    let value = self.pattern_value(node, ty);
                    self.test_value(value, part, span, out)
                }
            },
            PatternKind::Range { low, high } => {
                let range = self.range_pattern(span, [low, high], ty);
                out.tests.extend(range.map(|range| Test::Is(part, range)));
                range.is_some()
            }
        };
        out.is_unsure |= !is_right;
    }

    fn field_pattern(
        &mut self,
        pattern: &uir::Pattern,
        (parent, variant, field): (PartId, Option<u32>, u32),
        ty: TypeId,
        out: &mut Conditions,
    ) {
        if matches!(pattern.kind, PatternKind::Wildcard) {
            return;
        }
        let box_type = variant.and_then(|variant| self.box_type(self.draft.parts[parent].ty, variant, field));
        let parts = &mut self.draft.parts;
        let part = if ty == TypeId::ERROR { parts.root(ty) } else { parts.inner(parent, variant, field, ty) };
        parts.rows[part].box_type = box_type.unwrap_or(TypeId::NONE);
        self.pattern(pattern, part, out);
    }

    fn alternatives(&mut self, written: &[uir::Pattern], part: PartId, out: &mut Conditions) {
        let (mut alternatives, mut bound) = (Vec::with_capacity(written.len()), None);
        for pattern in written {
            let mut own = Conditions::default();
            self.pattern(pattern, part, &mut own);
            bound = bound.or(own.bindings.first().map(|&(_, local)| local));
            out.is_unsure |= own.is_unsure;
            alternatives.push(Alternative { span: pattern.span, tests: own.tests });
        }
        if let Some(local) = bound {
            let error =
                self.diagnostic(self.draft.body.locals[local].span, "alternatives joined by `|` cannot bind names");
            self.error(error.note("ignore the fields with `..`, or give each variant an arm of its own"));
            out.is_unsure = true;
        }
        out.tests.push(Test::Any(part, alternatives));
    }

    /// Whether `local` stands in a pattern under the name of a constant, and so binds nothing.
    pub(crate) fn names_constant(&self, local: &uir::Local) -> bool {
        let symbol = local.name.symbol;
        let is_declared = || self.file.scope().has_constants && self.file.scope().get(symbol).constant.get().is_some();
        let is_length = || self.generic_named(symbol).is_some_and(|(_, generic)| generic.is_length);
        local.kind == LocalKind::Pattern && !local.is_writable && (is_declared() || is_length())
    }

    /// The type and value of the constant or length parameter `name`, if there is one.
    pub(super) fn constant_called(&mut self, name: uir::Name) -> Option<(TypeId, Option<Constant>)> {
        if let Some((index, generic)) = self.generic_named(name.symbol).filter(|(_, generic)| generic.is_length) {
            self.mention(name.span, self.at(generic.name.span), crate::MentionKind::Generic, None);
            let argument = self.argument_for(index).filter(|_| !self.has_open_parameters);
            let Some(GenericArg::Length(length)) = argument else { return Some((TypeId::I64, None)) };
            return Some((TypeId::I64, Some(Constant::Scalar(Bits::new(length)))));
        }
        let decl = self.file.scope().get(name.symbol).constant.get()?;
        self.note_use(name, decl);
        Some(self.use_constant(decl, name.span))
    }

    fn name_pattern(&mut self, id: uir::LocalId, part: PartId, out: &mut Conditions) -> bool {
        let (local, ty) = (&self.locals[id.0 as usize], self.draft.parts[part].ty);
        let uir::Name { symbol, span } = local.name;
        if self.names_constant(local) {
            self.draft.locals[id.0 as usize] = UNBOUND;
            self.extension(span, "a constant as a pattern");
            let Some((found, Some(value))) = self.constant_called(local.name) else { return false };
            if found != ty && self.unless_open(ty) != TypeId::ERROR {
                let message =
                    format!("`{symbol}` is `{}`, but the subject is `{}`", self.type_name(found), self.type_name(ty));
                self.error_at(span, message);
            }
            return self.test_value(Some(value).filter(|_| found == ty), part, span, out);
        }
        let is_option = |(decl, _)| Some(decl) == self.prelude_type(Symbol::OPTION);
        let may_be_variant = symbol == Symbol::NONE && local.kind == LocalKind::Pattern && !local.is_writable;
        if may_be_variant
            && (self.unless_open(ty) == TypeId::ERROR || self.unit.declaration(ty).is_some_and(is_option))
            && let Some(none) = self.variant_called(local.name)
        {
            self.draft.locals[id.0 as usize] = UNBOUND;
            out.tests.push(Test::Is(part, Pattern::Variant(none.variant)));
            return self.unless_open(ty) != TypeId::ERROR;
        }
        out.bindings.push((part, self.declare(id, ty)));
        true
    }

    /// Adds the test that `part` is `value`, and says whether there is one.
    fn test_value(&mut self, value: Option<Constant>, part: PartId, span: Span, out: &mut Conditions) -> bool {
        let ty = self.draft.parts[part].ty;
        let pattern = match value {
            None => return false,
            Some(Constant::Scalar(bits)) if !ty.is_float() => Pattern::Range { low: bits, high: bits },
            Some(Constant::Pooled(text)) if ty == TypeId::STRING => Pattern::String(text),
            Some(_) if self.unit.declaration(ty).is_some_and(|(decl, _)| self.unit.is_enum(decl)) => {
                self.error_at(span, "an enum is matched by its variants, not by constants");
                return false;
            }
            Some(_) => {
                let error =
                    self.diagnostic(span, format!("a constant of type `{}` cannot be a pattern", self.type_name(ty)));
                self.error(error.note("bind the value, and compare it in a guard"));
                return false;
            }
        };
        out.tests.push(Test::Is(part, pattern));
        true
    }

    fn range_pattern(&mut self, span: Span, bounds: [uir::NodeId; 2], ty: TypeId) -> Option<Pattern> {
        if !ty.is_integer() && ty != TypeId::ERROR {
            self.error_at(span, format!("a range matches integers, not `{}`", self.type_name(ty)));
            return None;
        }
        let [Some(Constant::Scalar(low)), Some(Constant::Scalar(high))] =
            bounds.map(|bound| self.pattern_value(bound, ty))
        else {
            return None;
        };
        if integer(ty, low) > integer(ty, high) {
            self.error(self.diagnostic(span, "this range is empty").label("its first bound is above its last"));
            return None;
        }
        Some(Pattern::Range { low, high })
    }

    /// The literal or constant `node`, which leaves nothing in the HIR.
    fn pattern_value(&mut self, node: uir::NodeId, ty: TypeId) -> Option<Constant> {
        let mark = self.draft.mark();
        let value = self.expression(node, ty);
        let checked = self.draft.body.nodes[value.node];
        self.draft.truncate(&mark);
        if value.ty != ty || value.ty == TypeId::ERROR {
            self.mismatch(node, value.ty, ty, Because::Context);
            return None;
        }
        match checked {
            Node::Scalar(bits) => return Some(Constant::Scalar(bits)),
            Node::Const(value) => return Some(Constant::Pooled(value)),
            _ if self.report.has_failed() => {}
            _ => self.error_at(self.span(node), "a pattern must be a literal or a constant"),
        }
        None
    }

    /// Holds `constructor` to the type of `part`, and adds the test for it. Gives its variant unless it is a struct.
    fn test_constructor(
        &mut self,
        constructor: Constructor,
        span: Span,
        part: PartId,
        out: &mut Conditions,
    ) -> Option<Option<u32>> {
        let (Constructor { named, decl, variant }, ty) = (constructor, self.draft.parts[part].ty);
        let mut is_its_type = self.unit.declaration(ty).is_some_and(|(own, _)| own == decl);
        if is_its_type && named != decl && !self.has_open_part(ty) {
            let mut holes = vec![None; self.unit.syntax(named).generics.len as usize];
            is_its_type = self.scheme(named).result.unify(self.unit, GenericArg::Type(ty), &mut holes);
        }
        if !is_its_type {
            if ty != TypeId::ERROR {
                let name = self.unit.syntax(named).name.symbol;
                self.error_at(
                    span,
                    format!("this pattern is for `{name}`, but the subject is `{}`", self.type_name(ty)),
                );
            }
            return None;
        }
        let variant = self.unit.is_enum(decl).then_some(variant);
        out.tests.extend(variant.map(|variant| Test::Is(part, Pattern::Variant(variant))));
        // A type with errors may have variants that no pattern can name.
        out.is_unsure |= self.unit.shape(self.worker, ty).report.has_failed();
        self.may_open(decl, span, "match on this").then_some(variant)
    }

    fn field_type(&mut self, part: PartId, variant: u32, field: u32) -> TypeId {
        self.unit.shape(self.worker, self.draft.parts[part].ty).variants[variant as usize].fields[field as usize].ty
    }

    fn positional_pattern(
        &mut self,
        span: Span,
        path: uir::PathId,
        written: &[uir::Pattern],
        part: PartId,
        out: &mut Conditions,
    ) -> bool {
        let constructor = self.predeclared_variant(path).or_else(|| self.constructor(path));
        let constructor = constructor.filter(|&it| self.check_field_count(it, path, written.len(), span));
        let variant = constructor.and_then(|it| self.test_constructor(it, span, part, out)).flatten();
        for (inner, field) in written.iter().zip(0..) {
            let ty = variant.map_or(TypeId::ERROR, |variant| self.field_type(part, variant, field));
            self.field_pattern(inner, (part, variant, field), ty, out);
        }
        variant.is_some()
    }

    fn braced_pattern(
        &mut self,
        span: Span,
        path: uir::PathId,
        written: &[uir::FieldPattern],
        has_rest: bool,
        part: PartId,
        out: &mut Conditions,
    ) -> bool {
        let tested = self.constructor(path).and_then(|it| Some((it, self.test_constructor(it, span, part, out)?)));
        let Some((Constructor { decl, variant: position, .. }, variant)) = tested else {
            written.iter().for_each(|field| self.field_pattern(&field.pattern, (part, None, 0), TypeId::ERROR, out));
            return false;
        };
        let mut listing = self.start_listing(decl, position);
        for field in written {
            let number = self.list_field(&mut listing, field.name);
            let ty = number.map_or(TypeId::ERROR, |number| self.field_type(part, position, number));
            self.field_pattern(&field.pattern, (part, variant, number.unwrap_or(0)), ty, out);
        }
        let declared = self.unit.fields(decl, position);
        let missing: Vec<_> = if has_rest {
            Vec::new()
        } else {
            listing.unlisted().map(|number| declared[number as usize].name.symbol).collect()
        };
        if !missing.is_empty() {
            let noun = if missing.len() == 1 { "field" } else { "fields" };
            let error =
                self.diagnostic(span, format!("this pattern leaves out the {noun} {}", wording::listing(&missing)));
            let error = self.offer_rest(error, span);
            self.error_unless_broken(self.decl, error);
        }
        true
    }

    fn offer_rest(&self, error: Diagnostic, span: Span) -> Diagnostic {
        let edit = match self.text(span).strip_suffix('}').map(str::trim_end) {
            None => self.insertion(span.end, " { .. }"),
            Some(open) if open.ends_with(['{', ',']) => {
                (self.absolute(Span::new(span.start + open.len() as u32, span.end)), " .. }".to_owned())
            }
            Some(open) => self.insertion(span.start + open.len() as u32, ", .."),
        };
        error.fix("ignore the other fields", [edit])
    }
}
