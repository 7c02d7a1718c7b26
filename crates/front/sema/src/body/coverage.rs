//! The rules that each pattern of a `match` can match, and that together they cover the subject.
//!
//! One search answers both. It splits the values of the subject by the first test that the first remaining arm makes,
//! until an arm takes all that are left, or none remains. The problem is hard in general, so the search has a limit.

use std::collections::{BTreeMap, BTreeSet};

use cerune_base::{Diagnostic, Map, Set, Span, Symbol};
use cerune_hir::{Pattern, TypeId};
use cerune_uir::{self as uir, PatternKind};

use super::decision::Row;
use super::pattern::{PartId, Parts, Test};
use crate::checker::Checker;
use crate::fold::integer;
use crate::wording;

/// How many tests the search may copy. It takes about a fifth of a second to get there.
const MOST_STEPS: usize = 4_000_000;
/// A `match` that tests only its subject gets this many more for each pattern, so that none is too long.
const STEPS_PER_FLAT_PATTERN: usize = 16;
/// Of missing values within others, a few are as telling as all.
const MOST_NESTED_MISSING: usize = 4;

/// The values that a pattern matches, as numbers. Those of strings are equal or not, but in no order.
pub(super) fn interval(ty: TypeId, pattern: Pattern) -> (i128, i128) {
    match pattern {
        Pattern::Variant(position) => (position.into(), position.into()),
        Pattern::Range { low, high } => (integer(ty, low), integer(ty, high)),
        Pattern::String(text) => (text.0.into(), text.0.into()),
    }
}

/// One way for an arm to match.
#[derive(Clone)]
struct Candidate<'t> {
    arm: usize,
    tests: Vec<&'t Test>,
    /// The last alternative that it took, as a row of [`Search::choices`].
    choice: Option<usize>,
}

/// What is known of a part.
#[derive(Clone, Copy)]
enum Known {
    Value(i128),
    /// It is an integer or string that no pattern names, such as this one.
    Other(Option<i128>),
}

/// Some values of the subject, and the candidates that may match them, in order.
struct Region<'t> {
    candidates: Vec<Candidate<'t>>,
    /// The last that was learned of them, as a row of [`Search::facts`].
    fact: Option<usize>,
    /// Whether an arm takes them all, though more of its alternatives are still to be tried.
    is_covered: bool,
}

struct Search<'t> {
    checker: &'t Checker<'t>,
    parts: &'t Parts,
    rows: &'t [Row],
    pending: Vec<Region<'t>>,
    // Each row of these two names the one before it.
    choices: Vec<(Span, Option<usize>)>,
    facts: Vec<(PartId, Known, Option<usize>)>,
    steps: usize,
    is_reached: Vec<bool>,
    reached_alternatives: Set<Span>,
    /// The last fact of each region that no arm covers.
    missing: Vec<Option<usize>>,
}

impl<'t> Search<'t> {
    /// False if it passed `limit`.
    fn run(&mut self, limit: usize) -> bool {
        let candidate = |(arm, row): (usize, &'t Row)| Candidate {
            arm,
            tests: row.conditions.tests.iter().collect(),
            choice: None,
        };
        let candidates = self.rows.iter().enumerate().map(candidate).collect();
        self.pending.push(Region { candidates, fact: None, is_covered: false });
        while let Some(region) = self.pending.pop() {
            self.visit(region, limit);
            if self.steps > limit {
                return false;
            }
        }
        true
    }

    fn visit(&mut self, mut region: Region<'t>, limit: usize) {
        let mut rest = std::mem::take(&mut region.candidates);
        rest.reverse();
        while let Some(first) = rest.pop() {
            match first.tests.first() {
                Some(Test::Any(..)) => self.expand(first, 0, &mut rest),
                Some(&&Test::Is(part, _)) => {
                    rest.push(first);
                    return self.split(&region, part, rest, limit);
                }
                None => {
                    self.reach(&first);
                    if self.rows[first.arm].guard.is_empty() {
                        // Only earlier arms count against an alternative, and not its siblings.
                        rest.drain(..rest.partition_point(|later| later.arm > first.arm));
                        region.is_covered = true;
                    }
                }
            }
        }
        let is_nested = region.fact.is_some_and(|fact| self.facts[fact].2.is_some());
        if !(region.is_covered || is_nested && self.missing.len() >= MOST_NESTED_MISSING) {
            self.missing.push(region.fact);
        }
    }

    fn reach(&mut self, candidate: &Candidate) {
        self.is_reached[candidate.arm] = true;
        let mut choice = candidate.choice;
        while let Some((span, before)) = choice.map(|at| self.choices[at]) {
            self.reached_alternatives.insert(span);
            self.steps += 1;
            choice = before;
        }
    }

    /// Stacks a candidate for each alternative of the test at `position`, the first on top.
    fn expand(&mut self, candidate: Candidate<'t>, position: usize, stack: &mut Vec<Candidate<'t>>) {
        let Test::Any(_, alternatives) = candidate.tests[position] else { unreachable!("only alternatives expand") };
        for alternative in alternatives.iter().rev() {
            let mut tests = candidate.tests.clone();
            tests.splice(position..=position, &alternative.tests);
            self.steps += 1 + tests.len();
            self.choices.push((alternative.span, candidate.choice));
            stack.push(Candidate { arm: candidate.arm, tests, choice: Some(self.choices.len() - 1) });
        }
    }

    /// Takes from each candidate on `stack` its test of `part`, if it has one.
    fn take_column(
        &mut self,
        part: PartId,
        mut stack: Vec<Candidate<'t>>,
        limit: usize,
    ) -> Vec<(Candidate<'t>, Option<(i128, i128)>)> {
        let (parts, mut column) = (self.parts, Vec::with_capacity(stack.len()));
        let concerns_part = |test: &&Test| match **test {
            Test::Is(own, _) => own == part,
            Test::Any(own, _) => parts.outward(part).any(|outer| outer == own),
        };
        while let Some(mut candidate) = stack.pop().filter(|_| self.steps <= limit) {
            self.steps += 1 + candidate.tests.len();
            match candidate.tests.iter().position(concerns_part).map(|position| (position, candidate.tests[position])) {
                None => column.push((candidate, None)),
                Some((position, Test::Any(..))) => self.expand(candidate, position, &mut stack),
                Some((position, &Test::Is(_, pattern))) => {
                    candidate.tests.remove(position);
                    column.push((candidate, Some(interval(parts[part].ty, pattern))));
                }
            }
        }
        column
    }

    fn split(&mut self, region: &Region<'t>, part: PartId, stack: Vec<Candidate<'t>>, limit: usize) {
        let (ty, column) = (self.parts[part].ty, self.take_column(part, stack, limit));
        let mut pieces = pieces(column.iter().filter_map(|&(_, interval)| interval));
        let value_count = self.checker.value_count(ty);
        let unnamed: Vec<Known> = match value_count {
            Some(count) => (0..count).filter(|value| !pieces.contains_key(value)).map(Known::Value).collect(),
            None => vec![Known::Other(example_outside(ty, &pieces))],
        };
        self.steps += unnamed.len();
        let mut others = Vec::new();
        let is_last_test = column.iter().all(|(candidate, _)| candidate.tests.is_empty());
        // The pieces that no earlier arm takes whole, and those that the arm at hand does.
        let (mut open, mut taken): (BTreeSet<i128>, Vec<i128>) = (pieces.keys().copied().collect(), Vec::new());
        let mut arm = 0;
        for (candidate, interval) in column {
            if std::mem::replace(&mut arm, candidate.arm) != candidate.arm {
                taken.drain(..).for_each(|low| _ = open.remove(&low));
            }
            let is_guarded = !self.rows[candidate.arm].guard.is_empty();
            let is_final = candidate.tests.is_empty() && !is_guarded;
            others.extend(interval.is_none().then(|| candidate.clone()));
            // It covers nothing, and no value reaches it sooner than one that no pattern names.
            if interval.is_none() && is_guarded && !unnamed.is_empty() {
                continue;
            }
            let (low, high) = interval.unwrap_or((i128::MIN, i128::MAX));
            // With no test left, any one open piece shows that a guarded arm is reached.
            let wanted = if is_guarded && is_last_test { 1 } else { usize::MAX };
            for &low in open.range(low..=high).take(wanted) {
                self.steps += 1 + candidate.tests.len();
                pieces.get_mut(&low).expect("only pieces are open").candidates.push(candidate.clone());
                taken.extend(is_final.then_some(low));
            }
            if self.steps > limit {
                return;
            }
        }
        // Variants that no pattern names fare alike, so one stands for all, unless each is to be reported.
        let shown = if others.is_empty() { unnamed.len() } else { 1 };
        let unnamed = unnamed.into_iter().take(shown).map(|known| (known, others.clone()));
        let named = pieces.into_iter().map(|(low, piece)| (Known::Value(low), piece.candidates));
        let first = self.pending.len();
        for (known, candidates) in named.chain(unnamed) {
            self.facts.push((part, known, region.fact));
            self.pending.push(Region { candidates, fact: Some(self.facts.len() - 1), is_covered: region.is_covered });
        }
        self.pending[first..].reverse();
    }

    fn known_of(&self, last: Option<usize>) -> Map<PartId, Known> {
        let facts = std::iter::successors(last, |&fact| self.facts[fact].2);
        facts.map(|fact| (self.facts[fact].0, self.facts[fact].1)).collect()
    }

    /// Adds the spans of the outermost alternatives in `tests` that no value reaches.
    fn unreached(&self, tests: &[Test], spans: &mut Vec<Span>) {
        for test in tests {
            let Test::Any(_, alternatives) = test else { continue };
            for alternative in alternatives {
                match self.reached_alternatives.contains(&alternative.span) {
                    true => self.unreached(&alternative.tests, spans),
                    false => spans.push(alternative.span),
                }
            }
        }
    }
}

/// Consecutive values that the same patterns match.
struct Piece<'t> {
    high: i128,
    candidates: Vec<Candidate<'t>>,
}

/// Cuts what `intervals` hold wherever one of them starts or ends. Each piece stands under its least value.
fn pieces<'t>(intervals: impl Iterator<Item = (i128, i128)>) -> BTreeMap<i128, Piece<'t>> {
    let mut edges: Vec<(i128, i32)> = intervals.flat_map(|(low, high)| [(low, 1), (high + 1, -1)]).collect();
    edges.sort_unstable();
    let (mut pieces, mut open) = (BTreeMap::new(), 0);
    for pair in edges.windows(2) {
        open += pair[0].1;
        if open > 0 && pair[0].0 < pair[1].0 {
            pieces.insert(pair[0].0, Piece { high: pair[1].0 - 1, candidates: Vec::new() });
        }
    }
    pieces
}

/// The least integer from 0 on that is in no piece.
fn example_outside(ty: TypeId, pieces: &BTreeMap<i128, Piece>) -> Option<i128> {
    let step =
        |value: i128, (&low, piece): (&i128, &Piece)| if low <= value { value.max(piece.high + 1) } else { value };
    ty.is_integer().then(|| pieces.iter().fold(0, step)).filter(|&value| value <= ty.bounds().1)
}

/// Writes a missing value as a pattern.
struct Witness<'w> {
    checker: &'w Checker<'w>,
    known: Map<PartId, Known>,
    /// The parts that anything is known of, and those that they lie in.
    telling: Set<PartId>,
    /// How the arms spell the subject's enum.
    spelling: Option<&'w str>,
    /// Whether integers that no pattern names get an example, and not `_`.
    has_examples: bool,
}

impl Witness<'_> {
    fn text(&self, part: Option<PartId>) -> String {
        let Some(part) = part.filter(|part| self.telling.contains(part)) else { return "_".into() };
        let (checker, parts) = (self.checker, &self.checker.draft.parts);
        let (unit, ty, known) = (checker.unit, parts[part].ty, self.known.get(&part).copied());
        let inner =
            |variant, count: usize| (0..count as u32).map(move |field| self.text(parts.find(part, variant, field)));
        if let Some(own) = unit.tuple_parts(ty) {
            return format!("({})", inner(None, own.len()).collect::<Vec<_>>().join(", "));
        }
        let Some((decl, _)) = unit.declaration(ty) else {
            return match known {
                Some(Known::Value(value)) if ty == TypeId::BOOL => (value != 0).to_string(),
                Some(Known::Value(value)) if ty == TypeId::STRING => checker.string_literal(value),
                Some(Known::Value(value)) => value.to_string(),
                Some(Known::Other(Some(value))) if self.has_examples => value.to_string(),
                _ => "_".into(),
            };
        };
        let name = unit.syntax(decl).name.symbol;
        let Some(Known::Value(position)) = known else {
            let fields = unit.fields(decl, 0);
            let texts = fields.iter().zip(inner(None, fields.len())).filter(|(_, text)| text != "_");
            let listed: String = texts.map(|(field, text)| format!("{}: {text}, ", field.name.symbol)).collect();
            return format!("{name} {{ {listed}.. }}");
        };
        let variant = &unit.variants(decl)[position as usize];
        let spelling = self.spelling.filter(|_| parts[part].parent == PartId::NONE);
        let is_predeclared =
            [Symbol::OPTION, Symbol::RESULT].iter().any(|&name| checker.prelude_type(name) == Some(decl));
        let is_short = is_predeclared && spelling.is_none();
        let path = if is_short {
            variant.name.symbol.to_string()
        } else {
            format!("{}::{}", spelling.unwrap_or(name.as_str()), variant.name.symbol)
        };
        let fields: Vec<_> = inner(Some(position as u32), variant.fields.len as usize).collect();
        match fields.iter().all(|text| text == "_") {
            _ if fields.is_empty() => path,
            true if !is_short => format!("{path} {{ .. }}"),
            _ => format!("{path}({})", fields.join(", ")),
        }
    }
}

impl Checker<'_> {
    /// How many values a type has, if patterns can list them all.
    pub(super) fn value_count(&self, ty: TypeId) -> Option<i128> {
        let variants = self.unit.declaration(ty).map(|(decl, _)| self.unit.variants(decl).len() as i128);
        variants.or((ty == TypeId::BOOL).then_some(2))
    }

    fn string_literal(&self, id: i128) -> String {
        match self.unit.pool.value(cerune_base::ValueId(id as u32)) {
            cerune_hir::Value::String(text) => format!("{text:?}"),
            _ => unreachable!("the pattern of a string is a string"),
        }
    }

    /// Whether each arm is for another variant and tests no more, and none is left out but for a last `_`.
    fn is_plainly_covered(&self, root: PartId, rows: &[Row]) -> bool {
        let mut seen = 0_u128;
        let count = self.value_count(self.draft.parts[root].ty).filter(|&count| count <= u128::BITS.into());
        for (position, row) in rows.iter().enumerate() {
            match (&*row.conditions.tests, count) {
                _ if !row.guard.is_empty() => return false,
                (&[Test::Is(part, Pattern::Variant(variant))], Some(_)) if part == root && seen >> variant & 1 == 0 => {
                    seen |= 1 << variant
                }
                ([], Some(count)) => return position + 1 == rows.len() && (position as i128) < count,
                _ => return false,
            }
        }
        count == Some(rows.len() as i128)
    }

    /// `head` runs from `match` through the subject. `is_flat` says that only the subject itself is tested.
    pub(super) fn check_coverage(
        &mut self,
        head: Span,
        root: PartId,
        arms: &[uir::Arm],
        rows: &[Row],
        is_flat: bool,
        is_statement: bool,
    ) {
        let is_unsure = self.draft.parts[root].ty == TypeId::ERROR || rows.iter().any(|row| row.conditions.is_unsure);
        if is_unsure || self.is_plainly_covered(root, rows) {
            return;
        }
        let (pending, choices, facts, reached_alternatives, missing) = Default::default();
        let (parts, is_reached) = (&self.draft.parts, vec![false; rows.len()]);
        let mut search = Search {
            checker: self,
            parts,
            rows,
            pending,
            choices,
            facts,
            steps: 0,
            is_reached,
            reached_alternatives,
            missing,
        };
        let patterns: usize = arms.iter().map(|arm| arm.patterns.len as usize).sum();
        if !search.run(MOST_STEPS + if is_flat { STEPS_PER_FLAT_PATTERN * patterns } else { 0 }) {
            let error = self.diagnostic(
                head,
                format!("checking that this `match` covers every value takes more than {MOST_STEPS} steps"),
            );
            return self.error(error.note("match on fewer parts at once, and on the others within the arms"));
        }
        let mut errors = self.unreached_patterns(&search, arms);
        if !search.missing.is_empty() {
            errors.push(self.missing_values(&search, head, root, arms, is_statement));
        }
        errors.into_iter().for_each(|error| self.error_unless_broken(self.decl, error));
    }

    fn unreached_patterns(&self, search: &Search, arms: &[uir::Arm]) -> Vec<Diagnostic> {
        let (mut errors, mut catch_all) = (Vec::new(), None);
        for ((arm, row), &is_reached) in arms.iter().zip(search.rows).zip(&search.is_reached) {
            let (written, mut spans) = (&self.code[arm.patterns], Vec::new());
            if is_reached {
                search.unreached(&row.conditions.tests, &mut spans);
            } else {
                spans.extend(written.iter().map(|pattern| pattern.span));
            }
            errors.extend(spans.into_iter().map(|span| {
                let error =
                    self.diagnostic(span, "this pattern can never match").label("earlier arms match all that it does");
                match catch_all {
                    Some(name)
                        if let Some(variant) = self.variant_spelling(cerune_base::Symbol::intern(self.text(name))) =>
                    {
                        error
                            .related(self.at(name), "this name binds any value, since a variant needs its enum")
                            .fix(format!("write `{variant}`"), [(self.absolute(name), variant)])
                    }
                    Some(name) => error.related(self.at(name), "this name is no constant, so it binds any value"),
                    None => error,
                }
            }));
            if matches!(written[0].kind, PatternKind::Name(_))
                && row.conditions.tests.is_empty()
                && row.guard.is_empty()
            {
                catch_all = catch_all.or(Some(written[0].span));
            }
        }
        errors
    }

    fn missing_values(
        &self,
        search: &Search,
        head: Span,
        root: PartId,
        arms: &[uir::Arm],
        is_statement: bool,
    ) -> Diagnostic {
        let spelling = arms
            .iter()
            .flat_map(|arm| &self.code[arm.patterns])
            .find_map(|pattern| Some(self.text(pattern.span).split(['{', '(']).next()?.rsplit_once("::")?.0));
        let parts = &self.draft.parts;
        let mut missing: Vec<_> = search.missing.iter().map(|&fact| search.known_of(fact)).collect();
        // In the order of the declaration.
        missing.sort_by_key(|known| match known.get(&root) {
            Some(&Known::Value(value)) if self.value_count(parts[root].ty).is_some() => value,
            _ => 0,
        });
        let texts = |has_examples| -> Vec<String> {
            let text = |known: &Map<PartId, Known>| {
                let telling = known.keys().flat_map(|&part| parts.outward(part)).collect();
                Witness { checker: self, known: known.clone(), telling, spelling, has_examples }.text(Some(root))
            };
            missing.iter().map(text).collect()
        };
        let ty = parts[root].ty;
        let is_open = ty.is_integer() || ty == TypeId::STRING;
        let (values, patterns) = (texts(true), if is_open { vec!["_".to_owned()] } else { texts(false) });
        let mut error = match is_open {
            true => self.diagnostic(head, format!("a `match` on `{}` needs a `_` arm", self.type_name(ty))),
            false => self.diagnostic(head, format!("this `match` does not cover {}", wording::listing(&values))),
        };
        if is_open && values[0] != "_" {
            error = error.label(format!("no arm takes `{}`", values[0]));
        } else if !is_open && missing.iter().flat_map(Map::values).any(|known| matches!(known, Known::Other(_))) {
            error = error.note("only `_` or a name covers the integers or the strings");
        }
        if arms.iter().any(|arm| arm.guard.get().is_some()) {
            error = error.note("an arm with a guard does not count");
        }
        self.offer_arms(error, arms, &patterns, is_statement)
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
