//! What is known of whole numbers at one point: an interval for each, and which are at most which others.
//!
//! Invariant: every fact is true on all paths to the current instruction. Facts are about numbers, not bits, and name
//! SSA values, so no store or call can spoil one; a resized array has a new length, of which nothing is known.
//!
//! Cost: a question follows at most `MAX_HOPS` relations.

use cerune_base::Table;
use cerune_pir::{Cond, Operand, Test, Ty, Var, Variable};

use super::interval::Interval;
use crate::body::Body;
use crate::passes::fold::{decided, float, integer};
use crate::scoped::ScopedTable;

const MAX_HOPS: u32 = 24;
const MAX_DEPTH: u32 = 4;
/// Stands in for the infinities, and for floats beyond every integer type.
const HUGE: f64 = 1e30;

/// A variable plus a constant, exactly; with `Var::NONE`, the constant alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Term {
    var: Var,
    offset: i128,
}

impl Term {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(offset: i128) -> Self {
        Self { var: Var::NONE, offset }
    }

    pub fn plus(self, more: i128) -> Self {
        Self { var: self.var, offset: self.offset + more }
    }
}

#[derive(Clone, Copy)]
struct Known {
    interval: Interval,
    /// The newest of its rows in `bounds`.
    newest_bound: u32,
}

pub(super) struct Facts {
    /// What a variable equals: itself, unless more is known. A float has a term only if it is a whole number.
    terms: Table<Var, Term>,
    known: ScopedTable<Var, Known>,
    /// A term that some variable is at most, and that variable's previous row.
    bounds: Vec<(Term, u32)>,
}

impl Facts {
    pub fn new(body: &Body) -> Self {
        let mut facts = Self { terms: Table::default(), known: ScopedTable::new(Table::default()), bounds: Vec::new() };
        facts.admit_new_vars(body);
        facts
    }

    pub fn admit_new_vars(&mut self, body: &Body) {
        let (vars, first) = (&body.function.vars, self.terms.len());
        self.terms.rows.extend((first as u32..vars.len() as u32).map(|var| Term { var: Var(var), offset: 0 }));
        let unknown = |var: &Variable| Known { interval: Interval::of(var.ty), newest_bound: u32::MAX };
        self.known.extend(vars.rows[first..].iter().map(unknown));
    }

    pub fn enter(&mut self, depth: u32) {
        self.known.enter(depth);
    }

    /// For an operand of an integer type.
    #[inline]
    pub fn term(&self, body: &Body, ty: Ty, operand: Operand) -> Term {
        match operand.var() {
            Some(var) => self.terms[var],
            None => Term::constant(integer(ty, body.bits(operand).unwrap_or_default())),
        }
    }

    /// For an operand of any type, if it is known to be a whole number.
    pub fn whole(&self, body: &Body, ty: Ty, operand: Operand) -> Option<Term> {
        match operand.var() {
            _ if ty.is_integer() => Some(self.term(body, ty, operand)),
            _ if ty == Ty::Ptr => None,
            Some(var) => Some(self.terms[var]).filter(|term| term.var != var),
            None => {
                let value = float(ty, body.bits(operand)?).clamp(-HUGE, HUGE);
                (value.fract() == 0.0).then_some(Term::constant(value as i128))
            }
        }
    }

    #[inline]
    pub fn interval(&self, term: Term) -> Interval {
        term.var.get().map_or(Interval::exactly(0), |var| self.known[var].interval).shifted(term.offset)
    }

    pub fn equate(&mut self, var: Var, term: Term) {
        self.terms[var] = term;
    }

    /// Says where a variable that has just been assigned lies.
    pub fn define(&mut self, var: Var, interval: Interval) -> Term {
        self.known.initialize(var, Known { interval, newest_bound: u32::MAX });
        self.terms[var]
    }

    pub fn narrow(&mut self, term: Term, to: Interval) {
        let Some(var) = term.var.get() else { return };
        let known = self.known[var];
        let interval = known.interval.narrowed(to.shifted(-term.offset));
        if interval != known.interval {
            self.known.set(var, Known { interval, ..known });
        }
    }

    pub fn assume_at_most(&mut self, lesser: Term, greater: Term) {
        let (below, above) = (self.interval(lesser), self.interval(greater));
        self.narrow(lesser, Interval::new(below.low, above.high));
        self.narrow(greater, Interval::new(below.low, above.high));
        if lesser.var != greater.var && lesser.var != Var::NONE && greater.var != Var::NONE {
            let known = self.known[lesser.var];
            self.known.set(lesser.var, Known { newest_bound: self.bounds.len() as u32, ..known });
            self.bounds.push((greater.plus(-lesser.offset), known.newest_bound));
        }
    }

    pub fn is_at_most(&self, lesser: Term, greater: Term) -> bool {
        self.search(lesser, greater, MAX_DEPTH, &mut { MAX_HOPS })
    }

    fn search(&self, lesser: Term, greater: Term, depth: u32, hops: &mut u32) -> bool {
        if lesser.var == greater.var {
            return lesser.offset <= greater.offset;
        }
        let (below, above) = (self.interval(lesser), self.interval(greater));
        if below.high <= above.low {
            return true;
        }
        if depth == 0 || lesser.var == Var::NONE || below.low > above.high {
            return false;
        }
        let mut row = self.known[lesser.var].newest_bound;
        while let Some(&(bound, previous)) = self.bounds.get(row as usize).filter(|_| *hops > 0) {
            *hops -= 1;
            if self.search(bound.plus(lesser.offset), greater, depth - 1, hops) {
                return true;
            }
            row = previous;
        }
        false
    }

    fn is_natural(&self, term: Term) -> bool {
        self.interval(term).low >= 0
    }

    pub fn decide(&self, body: &Body, test: Test) -> Option<bool> {
        let Test { cond, ty, lhs, rhs } = test;
        if lhs.var().or(rhs.var()).is_none() {
            return decided(body, test);
        }
        let (lhs, rhs) = (self.whole(body, ty, lhs)?, self.whole(body, ty, rhs)?);
        let is_less = |lhs: Term, rhs: Term| match () {
            () if self.is_at_most(lhs.plus(1), rhs) => Some(true),
            () => self.is_at_most(rhs, lhs).then_some(false),
        };
        let is_below =
            || (self.is_natural(lhs) && (is_less(lhs, rhs)? || self.is_natural(rhs))).then(|| is_less(lhs, rhs))?;
        let is_equal = || match (is_less(lhs, rhs), is_less(rhs, lhs)) {
            (Some(true), _) | (_, Some(true)) => Some(false),
            (forward, backward) => forward.and(backward).map(|_| true),
        };
        let (outcome, is_negated) = match cond {
            Cond::Eq | Cond::Ne => (is_equal(), cond == Cond::Ne),
            Cond::Lt | Cond::Ge => (is_less(lhs, rhs), cond == Cond::Ge),
            Cond::Gt | Cond::Le => (is_less(rhs, lhs), cond == Cond::Le),
            Cond::Below | Cond::NotBelow => (is_below(), cond == Cond::NotBelow),
        };
        outcome.map(|holds| holds != is_negated)
    }

    /// Takes it that a test of integers holds.
    pub fn assume(&mut self, body: &Body, Test { cond, ty, lhs, rhs }: Test) {
        if !ty.is_integer() {
            return;
        }
        let (lhs, rhs) = (self.term(body, ty, lhs), self.term(body, ty, rhs));
        match cond {
            Cond::Lt => self.assume_at_most(lhs.plus(1), rhs),
            Cond::Le => self.assume_at_most(lhs, rhs),
            Cond::Gt => self.assume_at_most(rhs.plus(1), lhs),
            Cond::Ge => self.assume_at_most(rhs, lhs),
            Cond::Eq => {
                self.assume_at_most(lhs, rhs);
                self.assume_at_most(rhs, lhs);
            }
            Cond::Ne if self.is_at_most(lhs, rhs) => self.assume_at_most(lhs.plus(1), rhs),
            Cond::Ne if self.is_at_most(rhs, lhs) => self.assume_at_most(rhs.plus(1), lhs),
            Cond::Below if self.is_natural(rhs) => {
                self.assume_at_most(Term::ZERO, lhs);
                self.assume_at_most(lhs.plus(1), rhs);
            }
            Cond::NotBelow if self.is_natural(lhs) && self.is_natural(rhs) => self.assume_at_most(rhs, lhs),
            Cond::Ne | Cond::Below | Cond::NotBelow => {}
        }
    }
}
