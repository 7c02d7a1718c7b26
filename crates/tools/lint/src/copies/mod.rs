//! Loops that copy a whole array in each iteration, only to touch a little of it.
//!
//! A copy that an inner loop goes through, or that is handed on whole, costs no more than the work that is done on it.
//! So it is left alone, as is one that the compiler turns into a move.

mod in_place;
mod source;
mod uses;

use cerune_base::{Diagnostic, Span};
use cerune_uir::{LocalId, Node, NodeId};

use self::source::{Manner, Origin, Source};
use crate::declaration::Declaration;
use crate::flow::{Action, Flow, Repeated, Step};
use crate::{Finding, Rule};

const NO_EDITS: [(Span, &str); 0] = [];

pub fn find(declaration: &Declaration, flow: &Flow) -> Vec<Finding> {
    if flow.repeated.is_empty() || !declaration.module.linter.program.diagnostics().is_empty() {
        return Vec::new();
    }
    let mut mentions = vec![Vec::new(); declaration.locals.len()];
    for step in flow.steps.rows.iter().filter(|step| step.action != Action::Pass) {
        mentions[step.local.0 as usize].push(*step);
    }
    mentions.iter_mut().for_each(|steps| steps.sort_by_key(|step| step.place));
    let finder = Finder { declaration, mentions };
    let found = flow.repeated.iter().flat_map(|repeated| finder.in_statement(repeated));
    found.map(|diagnostic| Finding { rule: Rule::CopyInLoop, diagnostic }).collect()
}

struct Finder<'a> {
    declaration: &'a Declaration<'a>,
    /// Of each local, by rising node.
    mentions: Vec<Vec<Step>>,
}

/// A local that gets its value, in each iteration, from something outside the loop.
struct Copy<'a> {
    local: LocalId,
    source: Source,
    /// The node that declares it, and the statements of its scope.
    start: NodeId,
    scope: &'a [NodeId],
    repeater: NodeId,
    mentions: &'a [Step],
}

impl Copy<'_> {
    /// The statement that holds `node`, and the node before that.
    fn around(&self, node: NodeId) -> Option<(NodeId, NodeId)> {
        let position = self.scope.partition_point(|&statement| statement < node);
        Some((*self.scope.get(position)?, self.scope[..position].last().copied().unwrap_or(self.start)))
    }
}

impl<'a> Finder<'a> {
    fn in_statement(&self, &Repeated { statements, repeater }: &Repeated) -> Vec<Diagnostic> {
        let (code, statement) = (self.declaration.code, statements[0]);
        // `Some(mut values)`, of a map's entry.
        let bound = |subject: NodeId, bindings: Vec<(LocalId, bool)>, body: NodeId| {
            let (&[(local, _)], Node::Block { statements }) = (&bindings[..], code.nodes[body]) else { return None };
            self.copy(local, subject, &code.lists[statements], repeater, || self.looked_up(subject))
        };
        let found = match code.nodes[statement] {
            Node::Let { local, value } => {
                self.copy(local, statement, &statements[1..], repeater, || self.source(value))
            }
            Node::If { branches, .. } => match code.lists[branches] {
                [test, body, ..] if let is @ Node::Is { subject, .. } = code.nodes[test] => {
                    bound(subject, self.declaration.bindings(is), body)
                }
                _ => None,
            },
            Node::Match { subject, arms } => {
                let arms = code[code.matches[arms]].iter();
                return arms
                    .filter_map(|arm| bound(subject, self.declaration.bindings_of(&code[arm.patterns]), arm.body))
                    .collect();
            }
            Node::Assign { place, value } if self.outlives(place, repeater) => {
                self.reslicing(statement, place, value).or_else(|| self.passing(statement, value))
            }
            Node::Perform { call } if let Some(("insert", &[map, _, value])) = self.declaration.call(call) => {
                self.outlives(self.declaration.unlent(map), repeater).then(|| self.passing(statement, value)).flatten()
            }
            _ => None,
        };
        Vec::from_iter(found)
    }

    fn copy(
        &self,
        local: LocalId,
        start: NodeId,
        scope: &[NodeId],
        repeater: NodeId,
        source: impl FnOnce() -> Option<Source>,
    ) -> Option<Diagnostic> {
        let mentions = self.mentions_between(local, start, *scope.last()?)?;
        // Most locals are numbers, which this tells with no look at the HIR.
        let may_be_array = |step: &Step| {
            matches!(step.action, Action::Lend { .. })
                || self.is_element(step.place)
                || self.is_stored(scope, step.place)
        };
        let source = mentions.iter().any(may_be_array).then(source)??;
        let is_direct = mentions.iter().all(|step| step.repeater == repeater);
        let copy = Copy { local, source, start, scope, repeater, mentions };
        (is_direct && self.outlives(source.origin.holder(), repeater))
            .then(|| self.round_trip(&copy).or_else(|| self.snapshot(&copy)))?
    }

    /// Whether `node` is all the value of an assignment in `scope`, or the last argument of a call there.
    fn is_stored(&self, scope: &[NodeId], node: NodeId) -> bool {
        let statement = scope.get(scope.partition_point(|&statement| statement < node));
        statement.is_some_and(|&statement| self.store(statement).is_some_and(|(_, value)| value == node))
    }

    /// The copy is changed, and then stored where it came from.
    fn round_trip(&self, copy: &Copy) -> Option<Diagnostic> {
        let (declaration, origin) = (self.declaration, copy.source.origin);
        let (last, uses) = copy.mentions.split_last()?;
        let (put_back, before_put_back) = copy.around(last.place)?;
        if !matches!(declaration.code.nodes[last.place], Node::Local(_))
            || !self.puts_back(put_back, origin, last.place)
        {
            return None;
        }
        let is_fixed = self.is_long_fixed_array(declaration.local(copy.local).name.span);
        let write = uses.iter().find(|step| if is_fixed { self.is_write(step) } else { self.writes_elements(step) });
        let place = declaration.place(origin.holder())?;
        let others = self.mentions_between(place.root, copy.start, before_put_back)?;
        let overlaps = |step: &&Step| declaration.place(step.place).is_none_or(|other| other.may_overlap(&place));
        let others: Vec<_> = others.iter().filter(overlaps).collect();
        let is_copied = match copy.source.manner {
            Manner::Changed { .. } => true,
            Manner::Sliced => write.is_some(),
            Manner::Plain | Manner::Indirect => {
                // A variable or field that is not read after the write has let go of its array by then.
                let (written, _) = copy.around(write?.place)?;
                let is_read_later = others.iter().any(|step| step.place > written && step.action != Action::Replace);
                let is_held = (is_read_later || place.has_index) && !self.is_moved(copy.local);
                is_fixed || is_held || matches!(origin, Origin::Entry { .. })
            }
        };
        is_copied.then(|| {
            let edits = others.is_empty().then(|| self.in_place(copy, put_back)).flatten().unwrap_or_default();
            let diagnostic = self.report(copy.source, write);
            let diagnostic = diagnostic.related(declaration.at(declaration.span(put_back)), "and this stores it back");
            diagnostic.fix(self.advice(copy.source), edits)
        })
    }

    /// Only single elements of the copy are used, and it or its source is changed meanwhile.
    fn snapshot(&self, copy: &Copy) -> Option<Diagnostic> {
        let (declaration, Origin::Place(source)) = (self.declaration, copy.source.origin) else { return None };
        let is_slight = |step: &Step| match step.action {
            Action::Lend { call, .. } if self.is_slight_call(call) => true,
            _ => self.is_element(step.place),
        };
        let last_read = copy.mentions.iter().rfind(|step| !matches!(step.action, Action::Replace | Action::Change))?;
        if !copy.mentions.iter().all(is_slight) || !self.is_buffer(declaration.local(copy.local).name.span) {
            return None;
        }
        let (place, (_, before_last_read)) = (declaration.place(source)?, copy.around(last_read.place)?);
        let changes_source = |step: &&Step| {
            let mut bases = declaration.steps(step.place).skip((step.action == Action::Replace).into());
            step.repeater == copy.repeater
                && bases.any(|base| declaration.are_spelled_alike(base, source))
                && self.writes_elements(step)
        };
        let later = self.mentions_between(place.root, copy.start, *copy.scope.last()?)?;
        let of_source = later.iter().take_while(|step| step.place <= before_last_read).find(changes_source);
        let write = of_source.or_else(|| copy.mentions.iter().find(|step| self.writes_elements(step)));
        // A source that is replaced meanwhile may have let go of the array.
        let is_replaced = |step: &Step| {
            step.action == Action::Replace && declaration.place(step.place).is_some_and(|it| it.holds_all_of(&place))
        };
        let is_copied = match copy.source.manner {
            Manner::Changed { .. } => true,
            Manner::Sliced => write.is_some(),
            Manner::Plain => write.is_some() && !later.iter().any(is_replaced) && !self.is_moved(copy.local),
            Manner::Indirect => false,
        };
        let title = format!("{}, and keep only the old elements that are needed", self.advice(copy.source));
        is_copied.then(|| self.report(copy.source, write).fix(title, NO_EDITS))
    }

    /// `m[k] = f(m[k])`, where `f` changes its parameter and `m` cannot let go of the value meanwhile.
    fn passing(&self, statement: NodeId, value: NodeId) -> Option<Diagnostic> {
        let (_, args) = self.declaration.call(value)?;
        let is_put_back =
            |&arg: &NodeId| self.source(arg).is_some_and(|it| self.puts_back(statement, it.origin, value));
        let source = args.iter().any(is_put_back).then(|| self.changed(value))??;
        self.puts_back(statement, source.origin, value)
            .then(|| self.report(source, None).fix(self.advice(source), NO_EDITS))
    }

    /// `a = a[..n]` and `a = a[n..]`.
    fn reslicing(&self, statement: NodeId, place: NodeId, value: NodeId) -> Option<Diagnostic> {
        let declaration = self.declaration;
        let [whole, low, high] = self.slice(value)?;
        if !declaration.are_spelled_alike(whole, place) || !self.is_buffer(declaration.span(value)) {
            return None;
        }
        let array = declaration.spelling(place);
        let message = format!("each iteration copies what is left of `{array}`");
        let diagnostic = declaration.diagnostic(declaration.span(value), message);
        let is_zero = |low| matches!(declaration.code.nodes[low], Node::Int { value: [0, 0], .. });
        let Some(high) = high.get().filter(|_| low.get().is_none_or(is_zero)) else {
            let advice = "keep the position of the first element in a variable, or use `std:deque`";
            return Some(diagnostic.fix(advice, NO_EDITS));
        };
        let shortening = format!("{array}.truncate({})", declaration.spelling(high));
        let assignment = declaration.absolute(declaration.span(statement).to(declaration.span(value)));
        Some(diagnostic.fix("shorten it in place", [(assignment, shortening)]))
    }

    fn report(&self, source: Source, write: Option<&Step>) -> Diagnostic {
        let declaration = self.declaration;
        let message = format!("each iteration copies all of `{}`", self.spelling(source.origin));
        let diagnostic = declaration.diagnostic(declaration.span(source.node), message);
        match (source.manner, write) {
            (Manner::Changed { by }, _) => diagnostic.label(format!("`{by}` changes a copy of this")),
            (_, Some(write)) => (diagnostic.label("this is copied"))
                .related(declaration.at(declaration.whole_span(write.place)), "since this changes only one of the two"),
            (_, None) => diagnostic,
        }
    }

    fn advice(&self, source: Source) -> String {
        let place = self.spelling(source.origin);
        match source.manner {
            Manner::Changed { by } => format!("let `{by}` take `&{place}` as an `inout` parameter"),
            _ => format!("change `{place}` in place"),
        }
    }
}
