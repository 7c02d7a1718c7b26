//! `match`: one switch where the patterns alone decide, and else a test for each arm in turn.

use cerune_base::NodeId;
use cerune_hir::{Arm, Moment, Pattern, TypeId, Value};

use super::Walk;
use crate::handler::{Action, Code, Condition, Operand, Place, Selector};
use crate::machine::Escape;
use crate::number;

/// Beyond so many, two binary searches cost less than comparing with each.
const MOST_STRINGS_COMPARED: usize = 12;

#[derive(Clone, Copy)]
struct Subject<'a> {
    node: NodeId,
    place: Place<'a>,
    /// The temporaries from here on are the subject's.
    mark: usize,
    /// Whether the match itself holds it.
    is_temporary: bool,
    /// Whether nothing can change its words while an arm runs, so that they can serve as bindings.
    is_constant: bool,
}

impl<'a> Walk<'a, '_> {
    pub(super) fn arms(&mut self, node: NodeId, subject: NodeId, arms: &[Arm], outcome: impl Fn(&mut Self, NodeId)) {
        let (maker, mark, top) = (self.at(node), self.temporaries.len(), self.frame.top);
        let stays = arms.iter().filter_map(|arm| arm.guard.get()).all(|guard| self.is_quiet[guard]);
        let (place, is_temporary) = (self.pin(subject, stays), !self.is_read_in_place(subject));
        let is_constant = place.as_slot().is_some_and(|slot| slot >= top)
            || place.as_slot().is_some()
                && self.body.root_local(subject).is_some_and(|root| !self.body.locals[root].is_writable);
        let subject = Subject { node: subject, place, mark, is_temporary, is_constant };

        let scratch = self.frame.scratch();
        let prepared: Vec<_> = arms.iter().map(|arm| self.arm(subject, arm, &outcome)).collect();
        self.temporaries.truncate(mark);
        let key = maker.load(place, scratch);
        let (&(_, last), earlier) = prepared.split_last().expect("one arm always applies");
        let bodies = earlier.iter().map(|&(_, body)| body);
        if arms.iter().all(|arm| arm.guard == NodeId::NONE)
            && let Some(cases) = disjoint_cases(arms.iter().zip(bodies), place.shape.ty)
        {
            return self.run(maker.switch(key, Selector::new(maker, &cases, last)));
        }
        let mut tests = Vec::new();
        let mut position = 0;
        let is_plain = |arm: &Arm| arm.guard == NodeId::NONE && !arm.patterns.is_empty();
        for run in arms[..earlier.len()].chunk_by(|first, second| is_plain(first) && is_plain(second)) {
            let prepared = &earlier[position..][..run.len()];
            position += run.len();
            let pattern_count: usize = run.iter().map(|arm| arm.patterns.len()).sum();
            if place.shape.ty == TypeId::STRING && is_plain(&run[0]) && pattern_count > MOST_STRINGS_COMPARED {
                let chosen = self.choose_string(node, place, run);
                let cases: Vec<_> =
                    prepared.iter().zip(1..).map(|(&(_, body), number)| (number, number, body)).collect();
                tests.push((chosen, maker.switch(chosen, Selector::new(maker, &cases, last))));
                continue;
            }
            for (arm, &(guard, body)) in run.iter().zip(prepared) {
                let mut alternatives: Vec<_> =
                    arm.patterns.iter().map(|&pattern| self.test(node, place, pattern)).collect();
                alternatives.extend(alternatives.is_empty().then_some(Operand::Const(1)));
                let matches = maker.any(&alternatives);
                let no = [Action::Set { word: 0, to: scratch }];
                let guarded =
                    |guard| Operand::Code(maker.branch(Condition::is(matches, true), &[Action::Run(guard)], &no));
                tests.push((guard.map_or(matches, guarded), body));
            }
        }
        self.run(maker.first_of(&tests, last));
    }

    pub(super) fn alternatives(&mut self, node: NodeId, alternatives: &[NodeId], outcome: impl Fn(&mut Self, NodeId)) {
        let maker = self.at(node);
        let prepare = |walk: &mut Self, alternative| maker.sequence(&walk.capture(|walk| outcome(walk, alternative)));
        let (&last, earlier) = alternatives.split_last().expect("there are several");
        self.outside_alternatives.push(self.temporaries.len());
        let earlier: Vec<_> = earlier.iter().map(|&alternative| prepare(self, alternative)).collect();
        self.outside_alternatives.pop();
        let last = prepare(self, last);
        self.run(maker.first_to_succeed(&earlier, last));
    }

    pub(super) fn fail(&mut self, node: NodeId) {
        let kept = *self.outside_alternatives.last().expect("a `Fail` lies in a `First`");
        let drops = self.drops_on_leaving(node, kept);
        self.actions.push(self.at(node).escape(&drops, Escape::Fail));
    }

    /// Which of `arms`, counting from 1, is the first to match the string `subject`; or 0.
    fn choose_string(&mut self, node: NodeId, subject: Place<'a>, arms: &[Arm]) -> Operand<'a> {
        let pool = self.loader.program.pool();
        let mut texts = Vec::new();
        for (arm, number) in arms.iter().zip(1..) {
            for &pattern in &arm.patterns {
                if let Pattern::String(text) = pattern
                    && let Value::String(text) = pool.value(text)
                {
                    texts.push((text.as_bytes(), number));
                }
            }
        }
        texts.sort_unstable();
        texts.dedup_by_key(|&mut (text, _)| text);
        self.at(node).look_up(subject, &texts, self.frame.scratch())
    }

    fn test(&mut self, node: NodeId, subject: Place<'a>, pattern: Pattern) -> Operand<'a> {
        if let Pattern::String(text) = pattern {
            let text = self.loader.constant(text, TypeId::STRING);
            return self.are_equal(node, subject, text);
        }
        let (maker, scratch, (low, high)) = (self.at(node), self.frame.scratch(), span(pattern).unwrap_or_default());
        let is_within = move |word: u64| Ok((word.wrapping_sub(low) <= high.wrapping_sub(low)).into());
        maker.map(TypeId::U64, maker.load(subject, scratch), scratch, is_within)
    }

    /// The guard, if any, which first makes the bindings; and the rest of the arm.
    fn arm(
        &mut self,
        subject: Subject<'a>,
        arm: &Arm,
        outcome: impl Fn(&mut Self, NodeId),
    ) -> (Option<Code<'a>>, Code<'a>) {
        let (maker, top) = (self.at(arm.body), self.frame.top);
        let is_view = |&(_, local): &(u32, _)| self.moves.is_view(local);
        let has_views = arm.bindings.iter().any(is_view);
        let takes_temporary =
            subject.is_temporary && arm.guard == NodeId::NONE && !arm.bindings.is_empty() && !has_views;
        let takes_apart = takes_temporary || self.moves.takes_subject(arm.body);

        let mut start = self.capture(|walk| walk.bind(subject, arm, takes_apart));
        let guard = arm.guard.get().map(|guard| {
            let (condition, skipped) =
                (self.condition(guard), self.capture(|walk| walk.release(arm.body, Moment::Skipped)));
            let scratch = self.frame.scratch();
            start.push(Action::store(maker.decide(condition, &skipped, scratch), scratch));
            maker.sequence(&std::mem::take(&mut start))
        });
        let rest = self.capture(|walk| {
            if walk.moves.vacates_subject(arm.body) {
                walk.vacate(subject.node);
            }
            if !has_views && !takes_temporary {
                walk.abandon_temporaries(arm.body, subject.mark);
            }
            let mut ended = if has_views { Vec::new() } else { walk.temporaries.split_off(subject.mark) };
            walk.release(arm.body, Moment::Before);
            outcome(walk, arm.body);
            walk.abandon_temporaries(arm.body, subject.mark);
            walk.temporaries.append(&mut ended);
        });
        self.frame.top = top;
        (guard, maker.sequence(&[start, rest].concat()))
    }

    /// An arm that `takes_apart` the subject moves what it binds, and drops the rest.
    fn bind(&mut self, subject: Subject<'a>, arm: &Arm, takes_apart: bool) {
        let [Pattern::Variant(variant)] = *arm.patterns else { return };
        let mut is_bound = vec![false; subject.place.shape.variant(variant).fields.len()];
        for &(field, local) in &arm.bindings {
            let payload = subject.place.field(variant, field);
            is_bound[field as usize] = true;
            let needs_count = payload.shape.is_counted && !takes_apart;
            let stays_in_place = if payload.shape.is_plain {
                // A plain variable is a whole word.
                subject.is_constant && !payload.is_packed()
            } else {
                self.moves.is_view(local) || subject.is_constant && !needs_count
            };
            if stays_in_place {
                self.locals[local] = Some(payload);
                continue;
            }
            let slot = self.declare(local);
            if needs_count { self.copy(arm.body, payload, slot) } else { self.transfer(arm.body, payload, slot) }
        }
        for (field, _) in (0..).zip(is_bound).filter(|&(_, is_bound)| takes_apart && !is_bound) {
            self.release_if_counted(arm.body, subject.place.field(variant, field));
        }
    }
}

/// The least and greatest word that a pattern matches, unless it is a string.
fn span(pattern: Pattern) -> Option<(u64, u64)> {
    match pattern {
        Pattern::Variant(number) => Some((number.into(), number.into())),
        Pattern::Range { low, high } => Some((low.get(), high.get())),
        Pattern::String(_) => None,
    }
}

/// The patterns of the arms in rising order, if no value matches two.
fn disjoint_cases<'h, T: Copy>(arms: impl Iterator<Item = (&'h Arm, T)>, ty: TypeId) -> Option<Vec<(u64, u64, T)>> {
    let mut cases = Vec::new();
    for (arm, target) in arms {
        arm.patterns.first()?;
        for &pattern in &arm.patterns {
            cases.push(span(pattern).map(|(low, high)| (low, high, target))?);
        }
    }
    cases.sort_unstable_by_key(|case| number::integer(ty, case.0));
    cases.is_sorted_by(|before, after| number::integer(ty, before.1) < number::integer(ty, after.0)).then_some(cases)
}
