//! Choices, and the biases that make one program unlike the next.
//!
//! With even weights every program is the same thin mixture, and a fault that needs five things to meet is never seen.
//! So each program draws a bias for each named choice: it nearly lacks some constructs, and is full of others.

use std::collections::BTreeMap;

use super::Generator;

/// What a rule's weight is multiplied by. None is 0, so that a table always has a rule to fall back on.
const FACTORS: [u32; 8] = [1, 1, USUAL_FACTOR, USUAL_FACTOR, USUAL_FACTOR, USUAL_FACTOR, 30, 80];
const USUAL_FACTOR: u32 = 10;

#[derive(Default)]
pub struct Policy {
    factors: BTreeMap<&'static str, u32>,
    percentages: BTreeMap<&'static str, u32>,
}

/// One way to make an `Output`. It gives `None` where it does not apply.
pub struct Rule<Input, Output = String> {
    name: &'static str,
    weight: u32,
    is_loud: bool,
    make: Make<Input, Output>,
}

type Make<Input, Output> = fn(&mut Generator, &Input) -> Option<Output>;

pub const fn rule<I, O>(name: &'static str, weight: u32, make: Make<I, O>) -> Rule<I, O> {
    Rule { name, weight, is_loud: false, make }
}

/// A rule that prints or calls, and so has no place in quiet code.
pub const fn loud<I, O>(name: &'static str, weight: u32, make: Make<I, O>) -> Rule<I, O> {
    Rule { name, weight, is_loud: true, make }
}

impl Generator {
    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// A chance that is `usual` in half of all programs, and far lower or higher in the others.
    pub(super) fn tends_to(&mut self, name: &'static str, usual: u32) -> bool {
        let choices = [usual / 4, usual, usual, (2 * usual).min(95)];
        let percent = *self.policy.percentages.entry(name).or_insert_with(|| choices[self.random.usize(..4)]);
        self.chance(percent)
    }

    pub(super) fn takes_risk(&mut self) -> bool {
        self.chance(self.risk)
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// The later of two picks, so that what was declared last gets used.
    pub(super) fn pick_recent<T>(&mut self, mut choices: Vec<T>) -> Option<T> {
        let first = self.random.choice(0..choices.len())?;
        Some(choices.swap_remove(first.max(self.random.usize(..choices.len()))))
    }

    /// Draws rules by their biased weights until one applies.
    pub(super) fn apply<I, O>(&mut self, rules: &[Rule<I, O>], input: &I) -> Option<O> {
        let mut weights = Vec::from_iter(rules.iter().map(|rule| self.weight_of(rule)));
        loop {
            let mut ticket = self.random.choice(0..weights.iter().sum::<u32>())?;
            let mut row = 0;
            while ticket >= weights[row] {
                ticket -= weights[row];
                row += 1;
            }
            let mark = self.scope.mark();
            if let Some(made) = (rules[row].make)(self, input) {
                return Some(made);
            }
            self.scope.restore(mark);
            weights[row] = 0;
        }
    }

    fn weight_of<I, O>(&mut self, rule: &Rule<I, O>) -> u32 {
        if rule.is_loud && self.is_quiet {
            return 0;
        }
        rule.weight * self.factor(rule.name)
    }

    /// Whether this is among the choices that the program is full of.
    pub(super) fn favours(&mut self, name: &'static str) -> bool {
        self.factor(name) > USUAL_FACTOR
    }

    fn factor(&mut self, name: &'static str) -> u32 {
        *self.policy.factors.entry(name).or_insert_with(|| FACTORS[self.random.usize(..FACTORS.len())])
    }
}
