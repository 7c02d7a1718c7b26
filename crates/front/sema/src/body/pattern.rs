//! Patterns, and the rules that each can match and that together they cover the subject.

use std::collections::BTreeMap;

use cerune_base::{Diagnostic, Set, Span, ValueId};
use cerune_hir::{Bits, DeclId, LocalId, Node, Pattern, TypeId};
use cerune_uir::{self as uir, PatternKind};

use super::Because;
use crate::checker::Checker;
use crate::fold::integer;
use crate::wording;

/// What the unguarded arms so far are sure to match.
pub(super) struct Coverage {
    /// Of the subject; `ERROR` if it cannot be matched on.
    ty: TypeId,
    /// The subject's declaration, if it is an enum.
    decl: Option<DeclId>,
    /// Integers, `bool`s or positions of variants: the last of each run, by its first. Runs do not touch.
    runs: BTreeMap<i128, i128>,
    strings: Set<ValueId>,
    has_wildcard: bool,
    /// Whether a pattern had an error, so that what is missing is unknown.
    is_unsure: bool,
}

impl Coverage {
    fn range(&self, pattern: Pattern) -> Option<(i128, i128)> {
        match pattern {
            Pattern::Variant(position) => Some((position.into(), position.into())),
            Pattern::Range { low, high } => Some((integer(self.ty, low), integer(self.ty, high))),
            Pattern::String(_) => None,
        }
    }

    fn has_run(&self, low: i128, high: i128) -> bool {
        self.runs.range(..=low).next_back().is_some_and(|(_, &last)| last >= high)
    }

    fn covers(&self, pattern: Pattern) -> bool {
        match (pattern, self.range(pattern)) {
            _ if self.has_wildcard => true,
            (Pattern::String(text), _) => self.strings.contains(&text),
            (_, range) => range.is_some_and(|(low, high)| self.has_run(low, high)),
        }
    }

    fn add(&mut self, pattern: Pattern) {
        if let Pattern::String(text) = pattern {
            self.strings.insert(text);
        }
        let Some((low, mut high)) = self.range(pattern) else { return };
        while let Some((&first, last)) =
            self.runs.range_mut(..=high + 1).next_back().filter(|(_, last)| **last + 1 >= low)
        {
            high = high.max(*last);
            if first <= low {
                *last = high;
                return;
            }
            self.runs.remove(&first);
        }
        self.runs.insert(low, high);
    }
}

type Bindings = Vec<(u32, LocalId)>;

impl Checker<'_> {
    pub(super) fn start_coverage(&mut self, subject: uir::NodeId, mut ty: TypeId) -> Coverage {
        let decl = self.unit.declaration(ty).map(|(decl, _)| decl).filter(|&decl| self.unit.is_enum(decl));
        let span = self.span(subject);
        if ty.is_integer() || ty == TypeId::BOOL || ty == TypeId::STRING {
            self.extension(span, "a `match` on anything but an enum");
        } else if decl.is_none() && ty != TypeId::ERROR {
            let error = self.diagnostic(span, format!("cannot match on `{}`", self.type_name(ty)));
            self.error(error.label("this is not an enum, integer, `bool` or `string`"));
            ty = TypeId::ERROR;
        }
        // An enum with errors may have variants that no pattern can name.
        let is_unsure = decl.map_or(ty == TypeId::ERROR, |_| self.unit.shape(self.worker, ty).report.has_failed());
        let (runs, strings) = Default::default();
        Coverage { ty, decl, runs, strings, has_wildcard: false, is_unsure }
    }

    /// How many values the subject has, if all of them can be listed without `_`.
    fn value_count(&self, coverage: &Coverage) -> Option<i128> {
        let variants = coverage.decl.map(|decl| self.unit.variants(decl).len() as i128);
        variants.or((coverage.ty == TypeId::BOOL).then_some(2))
    }

    fn is_exhausted(&self, coverage: &Coverage) -> bool {
        coverage.has_wildcard || self.value_count(coverage).is_some_and(|count| coverage.has_run(0, count - 1))
    }

    /// The alternatives of `arm`, and the fields that it binds, which are declared here.
    pub(super) fn patterns(&mut self, arm: &uir::Arm, coverage: &mut Coverage) -> (Box<[Pattern]>, Bindings) {
        let written = &self.code[arm.patterns];
        let (mut patterns, mut bindings) = (Vec::with_capacity(written.len()), Bindings::new());
        let mut has_wildcard = false;
        for alternative in written {
            let is_covered = if let PatternKind::Wildcard = alternative.kind {
                has_wildcard = true;
                self.is_exhausted(coverage)
            } else {
                let pattern = self.pattern(alternative, coverage, &mut bindings);
                coverage.is_unsure |= pattern.is_none();
                patterns.extend(pattern);
                pattern.is_some_and(|pattern| coverage.covers(pattern))
            };
            if is_covered {
                let error = self.diagnostic(alternative.span, "this pattern can never match");
                self.error(error.label("earlier arms match all that it does"));
            }
        }
        if let Some(&(_, local)) = bindings.first().filter(|_| written.len() > 1) {
            let error =
                self.diagnostic(self.draft.body.locals[local].span, "alternatives joined by `|` cannot bind names");
            self.error(error.note("ignore the fields with `..`, or give each variant an arm of its own"));
        }
        if arm.guard == uir::NodeId::NONE {
            coverage.has_wildcard |= has_wildcard;
            patterns.iter().for_each(|&pattern| coverage.add(pattern));
        }
        (if has_wildcard { Box::default() } else { patterns.into() }, bindings)
    }

    fn pattern(&mut self, pattern: &uir::Pattern, coverage: &Coverage, bindings: &mut Bindings) -> Option<Pattern> {
        let (span, ty) = (pattern.span, coverage.ty);
        match pattern.kind {
            PatternKind::Variant { path, fields, has_rest } => {
                let variant = self.pattern_variant(path, span, coverage);
                self.bind_fields(span, variant, &self.code[fields], has_rest, coverage, bindings);
                variant.map(|(_, position)| Pattern::Variant(position))
            }
            PatternKind::Value(node) => match self.code.nodes[node] {
                uir::Node::Path(path) if self.peek_lookup(path).is_some_and(|lookup| lookup.names.len() > 1) => {
                    self.extension(span, "a variant without braces");
                    let variant = self.pattern_variant(path, span, coverage);
                    self.bind_fields(span, variant, &[], false, coverage, bindings);
                    variant.map(|(_, position)| Pattern::Variant(position))
                }
                uir::Node::Path(path)
                    if let [name] = self.path_names(path)
                        && self.file.scope().get(name.symbol).constant.get().is_none()
                        && self.visible_locals(span).any(|local| local.name.symbol == name.symbol) =>
                {
                    let error = self.diagnostic(span, format!("`{}` is a variable, and no pattern", name.symbol));
                    self.error(
                        error.note("a pattern holds literals and constants; compare with a variable in a guard"),
                    );
                    None
                }
                _ => match self.pattern_value(node, coverage)? {
                    Node::Scalar(bits) => Some(Pattern::Range { low: bits, high: bits }),
                    Node::Const(text) => Some(Pattern::String(text)),
                    _ => None,
                },
            },
            PatternKind::Range { .. } if !ty.is_integer() && ty != TypeId::ERROR => {
                self.error_at(span, format!("a range matches integers, not `{}`", self.type_name(ty)));
                None
            }
            PatternKind::Range { low, high } => {
                let [low, high] = [low, high].map(|bound| self.pattern_bound(bound, coverage));
                let (low, high) = low.zip(high)?;
                if integer(ty, low) > integer(ty, high) {
                    self.error(self.diagnostic(span, "this range is empty").label("its first bound is above its last"));
                    return None;
                }
                Some(Pattern::Range { low, high })
            }
            PatternKind::Wildcard => None,
        }
    }

    fn pattern_bound(&mut self, node: uir::NodeId, coverage: &Coverage) -> Option<Bits> {
        if let Node::Scalar(bits) = self.pattern_value(node, coverage)? { Some(bits) } else { None }
    }

    /// The literal or constant `node`, which leaves nothing in the HIR.
    fn pattern_value(&mut self, node: uir::NodeId, coverage: &Coverage) -> Option<Node> {
        let mark = self.draft.mark();
        let value = self.expression(node, coverage.ty);
        let checked = self.draft.body.nodes[value.node];
        self.draft.truncate(&mark);
        if value.ty != coverage.ty || value.ty == TypeId::ERROR {
            self.mismatch(node, value.ty, coverage.ty, Because::Context);
            return None;
        }
        if coverage.decl.is_some() {
            self.error_at(self.span(node), "an enum is matched by its variants, not by constants");
            return None;
        }
        if !matches!(checked, Node::Scalar(_) | Node::Const(_)) && !self.report.has_failed() {
            self.error_at(self.span(node), "a pattern must be a literal or a constant");
        }
        Some(checked)
    }

    fn pattern_variant(&mut self, path: uir::PathId, span: Span, coverage: &Coverage) -> Option<(DeclId, u32)> {
        let (decl, position) = self.constructor(path)?;
        let name = self.unit.syntax(decl).name.symbol;
        if let Some(&first) = self.path_args(path).first() {
            self.error_at(self.span(first), "a pattern names no generic arguments");
        }
        if coverage.decl != Some(decl) {
            if coverage.ty != TypeId::ERROR {
                let message =
                    format!("this pattern is for `{name}`, but the subject is `{}`", self.type_name(coverage.ty));
                self.error_at(span, message);
            }
            return None;
        }
        self.may_open(decl, span, "match on this").then_some((decl, position))
    }

    fn bind_fields(
        &mut self,
        span: Span,
        variant: Option<(DeclId, u32)>,
        written: &[uir::FieldPattern],
        has_rest: bool,
        coverage: &Coverage,
        bindings: &mut Bindings,
    ) {
        let Some((decl, position)) = variant else {
            written
                .iter()
                .filter_map(|field| field.local.get())
                .for_each(|local| _ = self.declare(local, TypeId::ERROR));
            return;
        };
        let shape = &self.unit.shape(self.worker, coverage.ty).variants[position as usize];
        let mut listing = self.start_listing(decl, position);
        bindings.reserve_exact(written.iter().filter(|field| field.local.get().is_some()).count());
        for field in written {
            let number = self.list_field(&mut listing, field.name);
            if let Some(local) = field.local.get() {
                let local =
                    self.declare(local, number.map_or(TypeId::ERROR, |number| shape.fields[number as usize].ty));
                bindings.extend(number.map(|number| (number, local)));
            }
        }
        let missing: Vec<_> = listing.unlisted().map(|number| shape.fields[number as usize].name).collect();
        if !has_rest && !missing.is_empty() {
            let noun = if missing.len() == 1 { "field" } else { "fields" };
            let error =
                self.diagnostic(span, format!("this pattern leaves out the {noun} {}", wording::listing(&missing)));
            let error = self.offer_rest(error, span);
            self.error_unless_broken(self.decl, error);
        }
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

    pub(super) fn finish_coverage(
        &mut self,
        node: uir::NodeId,
        subject: uir::NodeId,
        arms: &[uir::Arm],
        coverage: &Coverage,
        is_statement: bool,
    ) {
        if !coverage.is_unsure && !self.is_exhausted(coverage) {
            let missing = self.missing_patterns(arms, coverage);
            let span = self.span(node).to(self.span(subject));
            let error = match self.value_count(coverage) {
                Some(_) => self.diagnostic(span, format!("this `match` does not cover {}", wording::listing(&missing))),
                None => {
                    self.diagnostic(span, format!("a `match` on `{}` needs a `_` arm", self.type_name(coverage.ty)))
                }
            };
            let is_guarded = arms.iter().any(|arm| arm.guard.get().is_some());
            let error = if is_guarded { error.note("an arm with a guard does not count") } else { error };
            let error = self.offer_arms(error, arms, &missing, is_statement);
            self.error_unless_broken(self.decl, error);
        }
    }

    fn missing_patterns(&self, arms: &[uir::Arm], coverage: &Coverage) -> Vec<String> {
        let is_missing = |position: usize| !coverage.has_run(position as i128, position as i128);
        let Some(decl) = coverage.decl else {
            let bools = ["false", "true"].into_iter().enumerate().filter(|&(position, _)| is_missing(position));
            return if coverage.ty == TypeId::BOOL {
                bools.map(|(_, name)| name.into()).collect()
            } else {
                vec!["_".into()]
            };
        };
        // An arm that is there shows how this file spells the enum.
        let spelling = arms.iter().flat_map(|arm| &self.code[arm.patterns]).find_map(|pattern| {
            let text = self.text(pattern.span);
            Some(text.split('{').next()?.rsplit_once("::")?.0)
        });
        let name = spelling.unwrap_or(self.unit.syntax(decl).name.symbol.as_str());
        let variants = self.unit.variants(decl).iter().enumerate().filter(|&(position, _)| is_missing(position));
        let fields = |variant: &uir::Variant| if variant.fields.is_empty() { "" } else { " { .. }" };
        variants.map(|(_, variant)| format!("{name}::{}{}", variant.name.symbol, fields(variant))).collect()
    }

    fn offer_arms(&self, error: Diagnostic, arms: &[uir::Arm], missing: &[String], is_statement: bool) -> Diagnostic {
        let Some((last, pattern)) = arms.last().and_then(|arm| Some((arm, self.code[arm.patterns].first()?))) else {
            return error;
        };
        let before = self.text(Span::new(0, pattern.span.start));
        let indented = before.trim_end_matches([' ', '\t']);
        let gap = if indented.ends_with('\n') { &before[indented.len() - 1..] } else { " " };
        let body = if is_statement { "{}" } else { "panic(\"not handled\")" };
        let text: String = missing.iter().map(|pattern| format!(",{gap}{pattern} => {body}")).collect();
        let title = if missing.len() == 1 { "add the missing arm" } else { "add the missing arms" };
        error.fix(title, [self.insertion(self.span(last.body).end, text)])
    }
}
