//! Integers that change by a constant in each iteration, and the bounds that tests of them put on the iterations.
//!
//! Invariant: in each iteration that the kernel is given, a counter's 64 bits are those of its variable, extended by the
//! sign of its type. So the iterations are bounded before a narrower one would wrap, or a checked one overflow.

use cerune_pir::vector::{LaneBinary, Step};
use cerune_pir::{BinaryOp, CheckedOp, Cond, Inst, Operand, Test, Ty, Var};

use super::Outcome;
use super::lanes::Number;
use super::walk::{Value, Walk};
use crate::passes::fold::{mirrored, wrapping};
use crate::passes::ranges::Interval;

/// Steps and offsets stay below this, so that their sums and products fit.
const LARGEST_CONSTANT: u64 = 1 << 20;
/// The sum or difference of two numbers within this cannot overflow.
const SMALL: i128 = 1 << 61;

/// `root + offset + step × iteration`, modulo 2^64.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Counter {
    /// An `I64`. Counters that differ only by a constant share it.
    pub root: Operand,
    pub offset: i64,
    pub step: i64,
}

impl Counter {
    fn if_small(self) -> Option<Self> {
        (self.offset.unsigned_abs() < LARGEST_CONSTANT && self.step.unsigned_abs() < LARGEST_CONSTANT).then_some(self)
    }
}

impl Walk<'_> {
    pub(super) fn start_counter(&mut self, var: Var, ty: Ty, step: i64) -> Outcome<Counter> {
        let root = self.convert(var.into(), ty, Ty::I64);
        let counter =
            Counter { root, offset: 0, step }.if_small().filter(|_| step != 0).ok_or("it takes large steps")?;
        if ty.size() < 8 {
            self.keep_within(counter, Interval::of(ty));
        }
        Ok(counter)
    }

    /// What the variable of `counter` is after so many iterations.
    pub(super) fn advanced(&mut self, var: Var, counter: Counter, done: Operand) -> Operand {
        let distance = self.scalar_with(BinaryOp::Mul, done, counter.step);
        let end = self.scalar(BinaryOp::Add, counter.root, distance);
        self.convert(end, Ty::I64, self.body().ty(var))
    }

    pub(super) fn first(&mut self, counter: Counter) -> Operand {
        self.scalar_with(BinaryOp::Add, counter.root, counter.offset)
    }

    /// An integer of type `ty` as a counter, whose step is 0 if it is fixed.
    pub(super) fn as_counter(&mut self, operand: Operand, ty: Ty) -> Option<Counter> {
        match self.value(operand) {
            _ if !ty.is_integer() => None,
            Value::Counter(counter) => Some(counter),
            Value::Fixed(fixed) => {
                let constant = self
                    .body()
                    .bits(fixed)
                    .and_then(|offset| Counter { root: Operand::ZERO, offset, step: 0 }.if_small());
                Some(constant.unwrap_or_else(|| Counter { root: self.convert(fixed, ty, Ty::I64), offset: 0, step: 0 }))
            }
            _ => None,
        }
    }

    /// Gives the kernel at most `most` iterations, which is unsigned.
    pub(super) fn at_most(&mut self, most: Operand) {
        let count = self.count.unwrap_or(most);
        let test = Test { cond: Cond::Below, ty: Ty::I64, lhs: most, rhs: count };
        let lesser = |dst| Inst::Select { dst, test, then: most, otherwise: count };
        self.count = Some(if count == most { most } else { self.compute(Ty::I64, lesser) });
    }

    /// Gives the kernel only iterations in which `counter` has not reached `bound`, from which `cond` keeps it at first.
    fn short_of(&mut self, counter: Counter, cond: Cond, bound: Operand) {
        let first = self.first(counter);
        self.require(cond, first, bound);
        let (low, high) = if counter.step > 0 { (first, bound) } else { (bound, first) };
        let mut room = self.scalar(BinaryOp::Sub, high, low);
        if counter.step.abs() > 1 {
            // Rounding down may lose an iteration.
            let (lhs, rhs) = (self.convert(room, Ty::I64, Ty::U64), self.out.body.constant(counter.step.abs()));
            let quotient = self.compute(Ty::U64, |dst| Inst::Binary { op: BinaryOp::Div, dst, lhs, rhs });
            room = self.convert(quotient, Ty::U64, Ty::I64);
        }
        self.at_most(room);
    }

    /// `range` lies within that of `I64`. The end that the counter moves to is left out.
    pub(super) fn keep_within(&mut self, counter: Counter, range: Interval) {
        let (first, [low, high]) =
            (self.first(counter), [range.low, range.high].map(|end| self.out.body.constant(end as i64)));
        if counter.step > 0 {
            self.short_of(counter, Cond::Lt, high);
        } else {
            self.require(Cond::Le, first, high);
        }
        if counter.step < 0 {
            self.short_of(counter, Cond::Gt, low);
        } else {
            self.require(Cond::Ge, first, low);
        }
    }

    /// Sees to it that `test` holds in each of the kernel's iterations, if that can be done before them.
    pub(super) fn bound_by(&mut self, test: Test) -> bool {
        match (self.value(test.lhs), self.value(test.rhs)) {
            (Value::Fixed(lhs), Value::Fixed(rhs)) => self.require_test(Test { lhs, rhs, ..test }),
            (Value::Fixed(_), Value::Counter(_)) => return mirrored(test).is_some_and(|test| self.bound_by(test)),
            (Value::Counter(counter), Value::Fixed(bound)) => {
                let (first, bound) = (self.first(counter), self.convert(bound, test.ty, Ty::I64));
                return self.bound_counter(counter, test, first, bound);
            }
            _ => return false,
        }
        true
    }

    fn bound_counter(&mut self, counter: Counter, test: Test, first: Operand, bound: Operand) -> bool {
        let is_rising = counter.step > 0;
        let cond = match test.cond {
            Cond::Eq | Cond::NotBelow => return false,
            Cond::Ne if is_rising => Cond::Lt,
            Cond::Ne => Cond::Gt,
            Cond::Below => Cond::Lt,
            cond => cond,
        };
        let is_unsigned = test.cond == Cond::Below || test.ty == Ty::U64;
        if is_unsigned {
            // Between numbers that are not negative, the two orders agree.
            self.require(Cond::Ge, first, Operand::ZERO);
            self.require(Cond::Ge, bound, Operand::ZERO);
        }
        match (cond, is_rising) {
            (Cond::Lt | Cond::Le, true) => self.short_of(counter, Cond::Lt, bound),
            (Cond::Gt | Cond::Ge, false) => self.short_of(counter, Cond::Gt, bound),
            // It moves away from the bound, and must only not come round.
            _ => {
                self.require(cond, first, bound);
                let end = if is_rising {
                    i64::MAX
                } else if is_unsigned {
                    -1
                } else {
                    i64::MIN
                };
                let end = self.out.body.constant(end);
                self.short_of(counter, if is_rising { Cond::Lt } else { Cond::Gt }, end);
            }
        }
        true
    }

    /// What `inst` gives, if that is a counter or is fixed.
    pub(super) fn count_on(&mut self, inst: Inst) -> Option<Value> {
        let ty = self.body().ty(inst.dst()?);
        let counter = match inst {
            Inst::Convert { from, src, .. } if ty.is_integer() => self.as_counter(src, from)?,
            Inst::Binary { op, lhs, rhs, .. } => self.combine(op, ty, lhs, rhs, false)?,
            Inst::Checked { op, lhs, rhs, .. } if ty != Ty::U64 || op == CheckedOp::Add => {
                self.combine(wrapping(op), ty, lhs, rhs, true)?
            }
            _ => return None,
        };
        if ty.size() < 8 {
            self.keep_within(counter, Interval::of(ty));
        }
        if counter.step != 0 {
            return Some(Value::Counter(counter));
        }
        let first = self.first(counter);
        Some(Value::Fixed(self.convert(first, Ty::I64, ty)))
    }

    fn combine(&mut self, op: BinaryOp, ty: Ty, lhs: Operand, rhs: Operand, is_checked: bool) -> Option<Counter> {
        let [lhs, rhs] = if op == BinaryOp::Mul && self.body().bits(lhs).is_some() { [rhs, lhs] } else { [lhs, rhs] };
        let (left, right) = (self.as_counter(lhs, ty)?, self.as_counter(rhs, ty)?);
        let constant = (right.root == Operand::ZERO && right.step == 0).then_some(right.offset);
        let (counter, reach) = match (op, constant) {
            (BinaryOp::Add | BinaryOp::Sub, _) => {
                let sign = if op == BinaryOp::Add { 1 } else { -1 };
                let (offset, step) = (left.offset + sign * right.offset, left.step + sign * right.step);
                (Counter { root: self.scalar(op, left.root, right.root), offset, step }, SMALL)
            }
            (BinaryOp::Mul, Some(factor)) | (BinaryOp::Shl, Some(factor @ 0..20)) => {
                let factor = if op == BinaryOp::Shl { 1 << factor } else { factor };
                let root = self.scalar_with(BinaryOp::Mul, left.root, factor);
                (
                    Counter { root, offset: left.offset * factor, step: left.step * factor },
                    SMALL / i128::from(LARGEST_CONSTANT),
                )
            }
            (BinaryOp::Mul, None) if left.step == 0 && right.step == 0 => {
                let (lhs, rhs) = (self.first(left), self.first(right));
                (Counter { root: self.scalar(op, lhs, rhs), offset: 0, step: 0 }, 1 << 31)
            }
            _ => return None,
        };
        let counter = counter.if_small()?;
        // Narrower operands cannot overflow 64 bits, but for the product of two `U32`s, which then seems negative.
        if is_checked && ty.size() == 8 {
            let range = Interval::new(if ty == Ty::U64 { 0 } else { -reach }, reach);
            [left, right].into_iter().for_each(|operand| self.keep_within(operand, range));
        }
        Some(counter)
    }

    /// The values of a counter, in lanes of at least four bytes.
    pub(super) fn counter_lanes(&mut self, counter: Counter, ty: Ty) -> Outcome<Number> {
        let mut range = Interval::of(ty);
        if self.kernel.width < 4 {
            return Err(super::TOO_NARROW);
        }
        if ty.size() == 8 {
            // Nearly all are indices, and narrow lanes are worth more than the rest.
            range = Interval::new(if ty == Ty::U64 { 0 } else { -(1 << 30) }, 1 << 30);
            self.keep_within(counter, range);
        }
        let (first, iteration) = (self.first(counter), self.step(Step::Iteration));
        let (first, step) = (self.splat(first, Ty::I64), self.constant(counter.step));
        let distance = if counter.step == 1 { iteration } else { self.binary(LaneBinary::Mul, iteration, step) };
        self.number(|walk| walk.binary(LaneBinary::Add, first, distance), range)
    }
}
