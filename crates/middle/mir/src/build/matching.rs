//! `match`.
//!
//! The arms are cut into runs, each of which ends with a guard or with the last arm. One switch chooses within a run,
//! and what it does not choose, or the guard turns down, goes on to the next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cerune_base::NodeId;
use cerune_hir::{Arm, CellSet, Moment, Pattern};

use super::dispatch::Entrance;
use super::{Cleanup, Emitter, fields_of, local};
use crate::{BlockId, Case, Inst, Local, Operand};

/// Where a `Fail` goes, and how many temporaries outlast it.
pub(super) struct Fallback {
    block: BlockId,
    cleanup: Cleanup,
    held: usize,
}

impl Emitter<'_> {
    pub(super) fn alternatives(&mut self, node: NodeId, dst: Local, alternatives: &[NodeId]) {
        let (&last, earlier) = alternatives.split_last().expect("there are several");
        let join = self.new_block();
        for &alternative in earlier {
            let block = self.new_block();
            self.stacks.fallbacks.push(Fallback { block, cleanup: Cleanup::default(), held: self.stacks.held.len() });
            self.outcome(alternative, dst);
            self.jump(join, node);
            let fallback = self.stacks.fallbacks.pop().expect("it was pushed");
            self.finish_cleanup(fallback.cleanup, block, node);
            self.start(block, node);
        }
        self.outcome(last, dst);
        self.start(join, node);
    }

    pub(super) fn fail(&mut self, node: NodeId) {
        let mut fallback = self.stacks.fallbacks.pop().expect("a `Fail` lies in a `First`");
        self.go_to(fallback.block, &mut fallback.cleanup, node, Moment::Leaving, fallback.held);
        self.stacks.fallbacks.push(fallback);
    }

    pub(super) fn arms(&mut self, node: NodeId, dst: Local, subject: NodeId, arms: &[Arm]) {
        let mark = self.stacks.held.len();
        let value = self.operand(subject);
        let mut key = value;
        if self.pool.definition(self.body.types[subject]).is_some() {
            key = self.variant_of(value, node);
        }
        let (join, mut cleanup) = (self.new_block(), Cleanup::default());
        let mut runs = arms.split_inclusive(|arm| arm.guard != NodeId::NONE).peekable();
        while let Some(run) = runs.next() {
            let first = self.out.block_count;
            run.iter().for_each(|_| _ = self.new_block());
            let rest = self.new_block();
            let is_total = runs.peek().is_none() && run.last().is_some_and(|arm| arm.guard == NodeId::NONE);
            self.choose(node, key, run, first, if is_total { BlockId(rest.0 - 1) } else { rest });
            let mut entrances = self.dispatch(node, run, first).into_iter();
            for (arm, block) in run.iter().zip((first..).map(BlockId)) {
                let entrance = entrances.next().unwrap_or(Entrance { block, dropped: CellSet::default() });
                self.start(entrance.block, arm.body);
                self.arm(dst, value, mark, arm, rest, &entrance.dropped);
                self.go_to(join, &mut cleanup, arm.body, Moment::Joining, self.stacks.held.len());
            }
            self.start(rest, node);
        }
        self.terminate(Inst::Unreachable, node);
        self.stacks.held.truncate(mark);
        self.finish_cleanup(cleanup, join, node);
        self.start(join, node);
    }

    /// Goes to the first arm of `run` that matches; their blocks are numbered from `first`.
    fn choose(&mut self, node: NodeId, key: Operand, run: &[Arm], first: u32, mut otherwise: BlockId) {
        let (mut cases, mut strings) = (Vec::new(), Vec::new());
        for (arm, target) in run.iter().zip((first..).map(BlockId)) {
            if arm.patterns.is_empty() || target == otherwise {
                otherwise = target;
                break;
            }
            for &pattern in &arm.patterns {
                match pattern {
                    Pattern::Variant(number) => cases.push(Case { low: number.into(), high: number.into(), target }),
                    Pattern::Range { low, high } => cases.push(Case { low: low.get(), high: high.get(), target }),
                    Pattern::String(text) => strings.push((text, target)),
                }
            }
        }
        if cases.is_empty() {
            return self.choose_string(node, key, &strings, otherwise);
        }
        let cases = make_disjoint(cases, self.type_of(key).is_signed());
        let cases = self.out.switches.push(cases.into());
        self.terminate(Inst::Switch { value: key, cases, otherwise }, node);
    }

    /// One arm. The temporaries above `mark` are the subject's: they end here, unless a view needs them.
    fn arm(&mut self, dst: Local, subject: Operand, mark: usize, arm: &Arm, rest: BlockId, dropped: &CellSet) {
        let variant = match *arm.patterns {
            [Pattern::Variant(number)] => number,
            _ => 0,
        };
        let is_temporary = self.stacks.held[mark..] == [subject];
        let holds_counted =
            |&(_, id): &(u32, _)| self.pool.is_counted(self.body.locals[id].ty) && !self.moves.is_view(id);
        let takes_apart = self.moves.takes_subject(arm.body)
            || (is_temporary && arm.guard == NodeId::NONE && arm.bindings.iter().any(holds_counted));
        if takes_apart {
            self.take_apart(subject, variant, arm);
        } else {
            for &(field, binding) in &arm.bindings {
                let src = self.payload(subject, variant, field);
                self.bind(binding, src, arm.body);
            }
        }
        if let Some(guard) = arm.guard.get() {
            let (passes, fails) = (self.new_block(), self.bypass(arm.body, rest));
            self.condition(guard, passes, fails);
            self.finish_bypass(arm.body, fails, rest);
            self.start(passes, arm.body);
        }
        if self.moves.vacates_subject(arm.body) {
            self.vacate(subject, arm.body);
        }

        let has_views = arm.bindings.iter().any(|&(_, binding)| self.moves.is_view(binding));
        let mut ended = Vec::new();
        if !has_views {
            if !(takes_apart && is_temporary) {
                self.abandon_temporaries(mark, arm.body);
            }
            ended = self.stacks.held.split_off(mark);
        }
        if let Some(dying) = self.moves.dying(arm.body, Moment::Before) {
            self.drop_cells(&dying.without(dropped), arm.body.into());
        }
        self.outcome(arm.body, dst);
        self.abandon_temporaries(mark, arm.body);
        self.stacks.held.append(&mut ended);
    }

    fn take_apart(&mut self, subject: Operand, variant: u32, arm: &Arm) {
        let mut bindings = vec![None; fields_of(self.pool, self.type_of(subject), variant).len()];
        arm.bindings.iter().for_each(|&(field, binding)| bindings[field as usize] = Some(local(binding)));
        for (field, binding) in (0..).zip(bindings) {
            let place = self.payload(subject, variant, field);
            match binding {
                Some(binding) => self.transfer(binding.into(), place, arm.body),
                None => self.drop_if_counted(place, arm.body),
            }
        }
    }
}

/// Sorts cases, and where they overlap keeps the one with the lowest target, which is that of the earliest arm.
fn make_disjoint(mut cases: Vec<Case>, is_signed: bool) -> Vec<Case> {
    // Flipping the sign bit maps the order of signed numbers to that of unsigned ones, and back.
    let flip = |bits: u64| bits ^ u64::from(is_signed) << 63;
    cases.sort_unstable_by_key(|case| flip(case.low));
    if cases.is_sorted_by(|before, after| flip(before.high) < flip(after.low)) {
        return cases;
    }
    let (mut disjoint, mut open) = (Vec::<Case>::new(), BinaryHeap::new());
    let mut waiting = cases.iter().peekable();
    let mut at = 0;
    loop {
        while let Some(case) = waiting.next_if(|case| flip(case.low) <= at) {
            open.push((Reverse(case.target), flip(case.high)));
        }
        while open.peek().is_some_and(|&(_, high)| high < at) {
            open.pop();
        }
        let mut last = waiting.peek().map_or(u64::MAX, |case| flip(case.low) - 1);
        if let Some(&(Reverse(target), high)) = open.peek() {
            last = last.min(high);
            disjoint.push(Case { low: flip(at), high: flip(last), target });
        }
        let Some(next) = last.checked_add(1) else { return disjoint };
        at = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_of_overlapping_cases_wins() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let cases: Vec<Case> = (0..random.u32(1..8))
                .map(|arm| {
                    let low = random.i64(-10..10);
                    Case { low: low as u64, high: random.i64(low..10) as u64, target: BlockId(arm) }
                })
                .collect();
            let disjoint = make_disjoint(cases.clone(), true);
            assert!(disjoint.is_sorted_by(|before, after| (before.high as i64) < after.low as i64));
            for value in -12..12 {
                let target = |cases: &[Case]| {
                    cases
                        .iter()
                        .find(|case| (case.low as i64..=case.high as i64).contains(&value))
                        .map(|case| case.target)
                };
                assert_eq!(target(&disjoint), target(&cases), "{value} in {cases:?}");
            }
        }
    }
}
