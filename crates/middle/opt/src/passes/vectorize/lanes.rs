//! Builds the steps of a kernel, and keeps track of how many bits each number needs.
//!
//! All lanes of a kernel have one width, the least that will do. A lane holds the low bits of its number, whose whole range
//! fits that width either as signed or as unsigned. So the sums of a few bytes need only two, whatever their type.
//!
//! Invariant: a range holds in each lane that gets there, in a vector that is not refused. Other lanes may hold anything.

use cerune_base::Table;
use cerune_pir::vector::{FIRST_ARGUMENT, LaneBinary, LaneShift, Lanes, Step, float_bits, signed, top_bit};
use cerune_pir::{BinaryOp, Cond, Inst, Operand, Test, Ty};

use super::walk::{Mask, Value, Walk};
use super::{Outcome, TOO_NARROW};
use crate::passes::fold::integer;
use crate::passes::ranges::Interval;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number {
    pub lanes: Lanes,
    /// Of a float, [`NO_RANGE`].
    pub range: Interval,
}

pub(super) const NO_RANGE: Interval = Interval { low: 0, high: 0 };

pub(super) fn signed_range(bits: u32) -> Interval {
    Interval::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
}

pub(super) fn unsigned_range(bits: u32) -> Interval {
    Interval::new(0, (1 << bits) - 1)
}

impl Walk<'_> {
    pub(super) fn bits(&self) -> u32 {
        8 * u32::from(self.kernel.width)
    }

    pub(super) fn step(&mut self, step: Step) -> Lanes {
        *self.steps.entry(step).or_insert_with(|| self.kernel.steps.push(step))
    }

    pub(super) fn constant(&mut self, bits: i64) -> Lanes {
        self.step(Step::Constant(signed(self.kernel.width, bits)))
    }

    pub(super) fn float_constant(&mut self, value: f64) -> Lanes {
        self.constant(float_bits(self.kernel.width, value))
    }

    pub(super) fn binary(&mut self, op: LaneBinary, lhs: Lanes, rhs: Lanes) -> Lanes {
        use LaneBinary::*;
        match (op, self.kernel.steps[lhs], self.kernel.steps[rhs]) {
            (_, Step::Constant(lhs), Step::Constant(rhs)) => self.constant(op.apply(self.kernel.width, lhs, rhs)),
            (Add | Sub | Or | Xor, _, Step::Constant(0)) | (And, _, Step::Constant(-1)) => lhs,
            (Add | Or | Xor, Step::Constant(0), _) | (And, Step::Constant(-1), _) => rhs,
            _ => self.step(Step::Binary(op, lhs, rhs)),
        }
    }

    pub(super) fn with_constant(&mut self, op: LaneBinary, lhs: Lanes, bits: i64) -> Lanes {
        let rhs = self.constant(bits);
        self.binary(op, lhs, rhs)
    }

    pub(super) fn shift(&mut self, op: LaneShift, lanes: Lanes, count: u32) -> Lanes {
        if count == 0 { lanes } else { self.step(Step::Shift(op, lanes, count as u8)) }
    }

    /// The mask that `mask` is the opposite of, if that is how it was made.
    fn opposite(&self, mask: Lanes) -> Option<Lanes> {
        match self.kernel.steps[mask] {
            Step::Binary(LaneBinary::Xor, inner, ones) if self.kernel.steps[ones] == Step::Constant(-1) => Some(inner),
            _ => None,
        }
    }

    pub(super) fn not(&mut self, mask: Lanes) -> Lanes {
        self.opposite(mask).unwrap_or_else(|| self.with_constant(LaneBinary::Xor, mask, -1))
    }

    pub(super) fn and(&mut self, mask: Lanes, lanes: Lanes) -> Lanes {
        match (self.opposite(mask), self.opposite(lanes)) {
            (Some(opposite), _) => self.binary(LaneBinary::AndNot, opposite, lanes),
            (_, Some(opposite)) => self.binary(LaneBinary::AndNot, opposite, mask),
            _ => self.binary(LaneBinary::And, mask, lanes),
        }
    }

    pub(super) fn select(&mut self, mask: Lanes, then: Lanes, otherwise: Lanes) -> Lanes {
        match (self.opposite(mask), self.kernel.steps[then], self.kernel.steps[otherwise]) {
            _ if then == otherwise => then,
            (Some(opposite), ..) => self.select(opposite, otherwise, then),
            (_, _, Step::Constant(0)) => self.binary(LaneBinary::And, mask, then),
            (_, Step::Constant(0), _) => self.binary(LaneBinary::AndNot, mask, otherwise),
            _ => self.step(Step::Select(mask, then, otherwise)),
        }
    }

    /// `lanes`, but 0 in those that do not run the block at hand.
    pub(super) fn masked(&mut self, lanes: Lanes) -> Lanes {
        self.mask.map_or(lanes, |mask| self.and(mask, lanes))
    }

    pub(super) fn masked_unless(&mut self, holds: Lanes) -> Lanes {
        let fails = self.not(holds);
        self.masked(fails)
    }

    pub(super) fn refuse(&mut self, lanes: Lanes) {
        if self.kernel.steps[lanes] != Step::Constant(0) {
            self.step(Step::Refuse(lanes));
        }
    }

    /// Refuses where the block at hand is run with a number outside `range`, and gives the number with what is left.
    pub(super) fn confine(&mut self, number: Number, range: Interval) -> Number {
        if number.range.is_within(range) {
            return number;
        }
        if number.range.high < range.low || range.high < number.range.low {
            let all = self.constant(-1);
            let all = self.masked(all);
            self.refuse(all);
            return number;
        }
        let range = number.range.narrowed(range);
        // One unsigned comparison tests both ends.
        let top = top_bit(self.kernel.width);
        let shifted = self.with_constant(LaneBinary::Add, number.lanes, top.wrapping_sub(range.low as i64));
        let is_outside =
            self.with_constant(LaneBinary::Greater, shifted, top.wrapping_add((range.high - range.low) as i64));
        let is_outside = self.masked(is_outside);
        self.refuse(is_outside);
        Number { range, ..number }
    }

    pub(super) fn argument(&mut self, operand: Operand, ty: Ty) -> u8 {
        let position = self.arguments.iter().position(|&known| known == (operand, ty)).unwrap_or_else(|| {
            self.arguments.push((operand, ty));
            self.arguments.len() - 1
        });
        FIRST_ARGUMENT + position as u8
    }

    pub(super) fn splat(&mut self, operand: Operand, ty: Ty) -> Lanes {
        match self.body().bits(operand) {
            Some(bits) if ty == Ty::F32 => self.float_constant(f32::from_bits(bits as u32).into()),
            Some(bits) => self.constant(bits),
            None => {
                let passed = if ty == Ty::F32 && self.kernel.width == 8 { Ty::F64 } else { ty };
                let operand = self.convert(operand, ty, passed);
                let argument = self.argument(operand, passed);
                self.step(Step::Argument(argument))
            }
        }
    }

    pub(super) fn fits(&self, range: Interval) -> bool {
        range.is_within(signed_range(self.bits())) || range.is_within(unsigned_range(self.bits()))
    }

    pub(super) fn number(&mut self, make: impl FnOnce(&mut Self) -> Lanes, range: Interval) -> Outcome<Number> {
        if self.fits(range) { Ok(Number { lanes: make(self), range }) } else { Err(TOO_NARROW) }
    }

    /// What the instruction that gives a fixed integer says of its range.
    fn fixed_range(&self, operand: Operand, ty: Ty, depth: u32) -> Interval {
        let range = match self.definitions.get(operand) {
            _ if let Some(bits) = self.body().bits(operand) => Interval::exactly(integer(ty, bits)),
            Inst::Compare { .. } => unsigned_range(1),
            Inst::Convert { from, src, .. } if from.is_integer() && depth > 0 => self.fixed_range(src, from, depth - 1),
            Inst::Binary { op: op @ (BinaryOp::And | BinaryOp::Shr | BinaryOp::Rem), lhs, rhs, .. } if depth > 0 => {
                let [lhs, rhs] = [lhs, rhs].map(|operand| self.fixed_range(operand, ty, depth - 1));
                Interval::apply(op, ty, lhs, rhs)
            }
            _ => Interval::of(ty),
        };
        if range.is_within(Interval::of(ty)) { range } else { Interval::of(ty) }
    }

    /// A value of type `ty`, in lanes.
    pub(super) fn lanes(&mut self, operand: Operand, ty: Ty) -> Outcome<Number> {
        if ty.is_float() && ty.size() > self.kernel.width.into() {
            return Err(TOO_NARROW);
        }
        match self.value(operand) {
            _ if ty == Ty::Ptr => Err("it works on strings or arrays, and not on their elements"),
            Value::Fixed(fixed) if ty.is_float() => self.number(|walk| walk.splat(fixed, ty), NO_RANGE),
            Value::Fixed(fixed) => self.number(|walk| walk.splat(fixed, ty), self.fixed_range(operand, ty, 2)),
            Value::Counter(counter) => self.counter_lanes(counter, ty),
            Value::Lanes(number) => Ok(number),
            Value::Mask(mask) => self.number(|walk| walk.with_constant(LaneBinary::And, mask, 1), unsigned_range(1)),
            Value::Pointer(_) | Value::Running(_) => Err("it uses a total before that is complete"),
        }
    }

    /// For each lane, the one of `choices` whose mask has it.
    pub(super) fn merge(&mut self, ty: Ty, choices: &[(Operand, Mask)]) -> Outcome<Number> {
        let (&(last, _), others) = choices.split_last().expect("a block can be reached");
        let mut merged = self.lanes(last, ty)?;
        for &(choice, mask) in others {
            let (number, mask) = (self.lanes(choice, ty)?, mask.expect("of several ways, each has a mask"));
            merged =
                self.number(|walk| walk.select(mask, number.lanes, merged.lanes), merged.range.union(number.range))?;
        }
        Ok(merged)
    }

    /// Whether two numbers must be compared as unsigned.
    pub(super) fn is_unsigned(&self, lhs: Interval, rhs: Interval) -> Outcome<bool> {
        let both = lhs.union(rhs);
        if self.fits(both) { Ok(!both.is_within(signed_range(self.bits()))) } else { Err(TOO_NARROW) }
    }

    pub(super) fn greater(&mut self, lhs: Lanes, rhs: Lanes, is_unsigned: bool) -> Lanes {
        let bias = if is_unsigned { top_bit(self.kernel.width) } else { 0 };
        let [lhs, rhs] = [lhs, rhs].map(|side| self.with_constant(LaneBinary::Xor, side, bias));
        self.binary(LaneBinary::Greater, lhs, rhs)
    }

    /// The mask of the lanes in which `test` holds.
    pub(super) fn test(&mut self, test: Test) -> Outcome<Lanes> {
        match (self.value(test.lhs), self.value(test.rhs), test.cond) {
            (Value::Fixed(lhs), Value::Fixed(rhs), _) => {
                let (test, ones) = (Test { lhs, rhs, ..test }, self.out.body.constant(-1));
                let mask =
                    self.compute(Ty::I64, |dst| Inst::Select { dst, test, then: ones, otherwise: Operand::ZERO });
                return Ok(self.splat(mask, Ty::I64));
            }
            (Value::Mask(mask), Value::Fixed(Operand::ZERO), Cond::Ne) => return Ok(mask),
            (Value::Mask(mask), Value::Fixed(Operand::ZERO), Cond::Eq) => return Ok(self.not(mask)),
            _ => {}
        }
        let (mut lhs, mut rhs) = (self.lanes(test.lhs, test.ty)?, self.lanes(test.rhs, test.ty)?);
        if test.ty.is_float() {
            let (op, lhs, rhs) = match test.cond {
                Cond::Eq | Cond::Ne => (LaneBinary::FloatEqual, lhs, rhs),
                Cond::Lt => (LaneBinary::FloatLess, lhs, rhs),
                Cond::Gt => (LaneBinary::FloatLess, rhs, lhs),
                Cond::Le => (LaneBinary::FloatLessOrEqual, lhs, rhs),
                _ => (LaneBinary::FloatLessOrEqual, rhs, lhs),
            };
            let mask = self.binary(op, lhs.lanes, rhs.lanes);
            return Ok(if test.cond == Cond::Ne { self.not(mask) } else { mask });
        }
        // Taken as unsigned, negative numbers keep their order and lie above the others, at any width that they fit.
        let is_unsigned = self.is_unsigned(lhs.range, rhs.range)?
            || matches!(test.cond, Cond::Below | Cond::NotBelow) && lhs.range.union(rhs.range).low < 0;
        if matches!(test.cond, Cond::Lt | Cond::Below | Cond::Ge | Cond::NotBelow) {
            (lhs, rhs) = (rhs, lhs);
        }
        let mask = match test.cond {
            Cond::Eq | Cond::Ne => self.binary(LaneBinary::Equal, lhs.lanes, rhs.lanes),
            _ => self.greater(lhs.lanes, rhs.lanes, is_unsigned),
        };
        Ok(if matches!(test.cond, Cond::Ne | Cond::Le | Cond::Ge | Cond::NotBelow) { self.not(mask) } else { mask })
    }

    /// Drops the steps that have no part in any effect.
    pub(super) fn prune(&mut self) {
        let steps = std::mem::take(&mut self.kernel.steps);
        let mut is_used = Table::filled(steps.len(), false);
        for (id, &(mut step)) in steps.iter().collect::<Vec<_>>().into_iter().rev() {
            is_used[id] |= step.is_effect();
            if is_used[id] {
                step.each_operand_mut(|&mut operand| is_used[operand] = true);
            }
        }
        let mut renamed = Table::filled(steps.len(), Lanes::NONE);
        for (id, &(mut step)) in steps.iter().filter(|&(id, _)| is_used[id]) {
            step.each_operand_mut(|operand| *operand = renamed[*operand]);
            renamed[id] = self.kernel.steps.push(step);
        }
    }
}
