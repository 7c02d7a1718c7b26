//! Writes that no path leads from to a read.
//!
//! From each write we search forward for a read of the same place. `x += 1` is no read of `x`, and neither is a call
//! that does nothing but change it, so a variable that only feeds itself is found too.

use cerune_base::{Diagnostic, Map, Set, Span, Table};
use cerune_hir::{Program, Type};
use cerune_uir::{LocalId, LocalKind, Node, NodeId};

use crate::declaration::{Declaration, Place};
use crate::effects::may_have_effect;
use crate::flow::{Action, Flow, Step, StepId};
use crate::module::is_excused;
use crate::{Finding, Rule};

/// The searches in one declaration take at most this many steps for each that it has. The rest of it is not judged.
const SEARCH_STEPS_PER_STEP: usize = 200;
const MOST_SHOWN: usize = 4;

pub fn find(declaration: &Declaration, flow: &Flow) -> Vec<Finding> {
    let is_own = |step: &Step| {
        let local = declaration.local(step.local);
        let is_own = local.is_writable
            && local.kind != LocalKind::Parameter
            && !declaration.binders().is_lent(declaration, step.local);
        is_own && !is_excused(local.name.symbol)
    };
    let mut search = Search {
        declaration,
        flow,
        visited_by: Table::filled(flow.steps.len(), StepId::NONE),
        is_read: Table::filled(flow.steps.len(), false),
        budget: SEARCH_STEPS_PER_STEP * flow.steps.len(),
    };
    let mut lost = Map::<LocalId, Vec<NodeId>>::default();
    // Backward, so that a search can end at a later write that is known to be read.
    for (id, step) in flow.steps.iter().rev().filter(|(_, step)| may_only_write(step.action) && is_own(step)) {
        search.is_read[id] = search.finds_read(id);
        if !search.is_read[id] {
            lost.entry(step.local).or_default().push(step.place);
        }
    }
    let report = |(local, mut places): (LocalId, Vec<NodeId>)| {
        places.sort_unstable();
        let diagnostic = explain(declaration, local, describe(declaration, &places));
        Finding { rule: Rule::LostWrite, diagnostic }
    };
    lost.into_iter().map(report).collect()
}

fn may_only_write(action: Action) -> bool {
    matches!(action, Action::Replace | Action::Change | Action::Lend { is_statement: true, .. })
}

struct Search<'s> {
    declaration: &'s Declaration<'s>,
    flow: &'s Flow<'s>,
    visited_by: Table<StepId, StepId>,
    is_read: Table<StepId, bool>,
    budget: usize,
}

impl Search<'_> {
    fn finds_read(&mut self, write: StepId) -> bool {
        let (declaration, first) = (self.declaration, self.flow.steps[write]);
        let (written, local) = (self.place(first), declaration.local(first.local));
        let (mut pending, mut calls) = (vec![write], vec![first]);
        while let Some(from) = pending.pop() {
            for id in self.flow.successors(from) {
                let step = self.flow.steps[id];
                let is_in_scope = (local.name.span.start..=local.scope_end).contains(&step.offset);
                if std::mem::replace(&mut self.visited_by[id], write) == write || !is_in_scope {
                    continue;
                }
                self.budget = self.budget.saturating_sub(1);
                if self.budget == 0 || step.local == first.local && step.action == Action::ReadWhole {
                    return true;
                }
                let place = (step.local == first.local).then(|| self.place(step));
                match place.filter(|place| place.may_overlap(&written)) {
                    None => {}
                    Some(place) if step.action == Action::Replace && place.holds_all_of(&written) => continue,
                    Some(place) if !may_only_write(step.action) || self.is_read[id] && place == written => return true,
                    Some(_) => calls.push(step),
                }
                pending.push(id);
            }
        }
        calls
            .into_iter()
            .any(|step| matches!(step.action, Action::Lend { call, .. } if !self.only_writes(call, step.place)))
    }

    fn place(&self, step: Step) -> Place {
        self.declaration.place(step.place).expect("a variable is at its root")
    }

    /// Whether all that the statement `call` does is to change `place`.
    fn only_writes(&self, call: NodeId, place: NodeId) -> bool {
        let (declaration, facts) = (self.declaration, self.declaration.facts());
        let call = facts.call(declaration.span(call)).filter(|call| call.inout_count == 1);
        facts.is_lent(declaration.span(place))
            && call.is_some_and(|call| !may_have_effect(declaration.module.linter, call.callee))
    }
}

fn describe(declaration: &Declaration, places: &[NodeId]) -> Diagnostic {
    let message = format!("the value written to `{}` is never read", declaration.spelling(places[0]));
    let first = declaration.diagnostic(declaration.whole_span(places[0]), message);
    let others = places[1..].iter().take(MOST_SHOWN - 1).map(|&place| declaration.at(declaration.whole_span(place)));
    others.fold(first, |diagnostic, at| diagnostic.related(at, "nor is this one"))
}

/// Says so where `local` is a copy of what the user likely meant to change.
fn explain(declaration: &Declaration, local: LocalId, diagnostic: Diagnostic) -> Diagnostic {
    let source = declaration.binders().source(declaration, local).filter(|&source| declaration.root(source).is_some());
    let (Some(source), name) = (source, declaration.local(local).name) else { return diagnostic };
    let (origin, spelling) =
        (declaration.binders().binder(local).expect("it has a source"), declaration.spelling(source));
    let copied = |what: &str| {
        diagnostic.clone().related(declaration.at(name.span), format!("this is a copy of {what}`{spelling}`"))
    };
    let (diagnostic, title) = match declaration.code.nodes[origin] {
        Node::Let { .. } => return copied("").note(format!("to change `{spelling}`, write to it")),
        Node::Loop { .. } if is_array(declaration, source) => {
            (copied("an element of "), "loop over the elements themselves")
        }
        Node::Match { .. } | Node::Is { .. } => (copied("a part of "), "bind the part itself"),
        _ => return copied("a part of "),
    };
    match lending(declaration, origin, source, local) {
        Some(edits) => diagnostic.fix(title, edits),
        None => diagnostic.note(format!("to change it in place, write `&{spelling}`, which must be writable")),
    }
}

fn is_array(declaration: &Declaration, node: NodeId) -> bool {
    let ty = declaration.facts().ty(declaration.span(node));
    ty.is_some_and(|ty| {
        matches!(declaration.module.linter.unit.pool().ty(ty), Type::Dynamic { .. } | Type::Fixed { .. })
    })
}

/// The edits that make `local` a part of `&subject`, which `origin` takes apart, if the result is sure to be valid.
fn lending(declaration: &Declaration, origin: NodeId, subject: NodeId, local: LocalId) -> Option<Vec<(Span, String)>> {
    let (root, start) = (declaration.root(subject)?, declaration.span(subject).start);
    let (owner, scope_end) =
        (declaration.local(root), declaration.local(local).scope_end.max(declaration.span(origin).end));
    // While a place is lent nothing else may name it, and a closure cannot lend what it has copied.
    let later = (subject.0 + 1..declaration.syntax.nodes.range().end as u32).map(NodeId);
    let mut later = later.take_while(|&node| declaration.span(node).end <= scope_end);
    let is_captured = declaration
        .code
        .closures
        .rows
        .iter()
        .any(|it| root < it.first_local && (it.first_node..=it.body).contains(&subject));
    if is_captured
        || later.any(|node| declaration.mentioned_local(node) == Some(root))
        || declaration.spelling(subject).starts_with('(')
    {
        return None;
    }
    let insertion = |at: u32, text: &str| (declaration.absolute(Span::new(at, at)), text.to_owned());
    let bound: Set<_> =
        declaration.bindings(declaration.code.nodes[origin]).into_iter().map(|(local, _)| local).collect();
    // Another `mut` binding is a copy that may be meant as one.
    if bound.iter().any(|&other| other != local && declaration.local(other).is_writable) {
        return None;
    }
    let mut edits = vec![declaration.removal_of_mut(local)?, insertion(start, "&")];
    if !owner.is_writable {
        (owner.kind == LocalKind::Variable).then(|| edits.push(insertion(owner.name.span.start, "mut ")))?;
    }
    edits.sort();
    Some(edits)
}
