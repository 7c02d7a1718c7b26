//! Each scalar operation as steps on lanes, with a refusal wherever it might stop or the lanes might not do.

use cerune_pir::vector::{LaneBinary, LaneShift, LaneUnary, Lanes, Step, top_bit};
use cerune_pir::{BinaryOp, CheckedOp, Cond, Inst, Operand, Test, Ty, UnaryOp};

use super::lanes::{NO_RANGE, Number, signed_range, unsigned_range};
use super::walk::{Value, Walk};
use super::{Outcome, TOO_NARROW};
use crate::passes::fold::wrapping;
use crate::passes::ranges::Interval;

/// 1.5 × 2^52. Near it, the bits of an `F64` count whole numbers.
const UNIT_FLOAT: f64 = 6_755_399_441_055_744.0;

/// Whether `then` if `test` holds, and otherwise the other, is the lesser of the two or the greater.
pub(super) fn is_minimum(test: Test, then: Operand, otherwise: Operand) -> Option<bool> {
    let is_less = match test.cond {
        Cond::Lt | Cond::Le => true,
        Cond::Gt | Cond::Ge => false,
        _ => return None,
    };
    let is_in_order = (then, otherwise) == (test.lhs, test.rhs);
    (is_in_order || (otherwise, then) == (test.lhs, test.rhs)).then_some(is_less == is_in_order)
}

pub(super) fn extreme(is_minimum: bool, is_unsigned: bool) -> LaneBinary {
    match (is_minimum, is_unsigned) {
        (true, false) => LaneBinary::Min,
        (true, true) => LaneBinary::MinUnsigned,
        (false, false) => LaneBinary::Max,
        (false, true) => LaneBinary::MaxUnsigned,
    }
}

fn float(lanes: Lanes) -> Number {
    Number { lanes, range: NO_RANGE }
}

impl Walk<'_> {
    pub(super) fn arithmetic(&mut self, inst: Inst) -> Outcome<Value> {
        let ty = self.body().ty(inst.dst().expect("arithmetic gives a value"));
        if ty.is_float() && ty.size() > self.kernel.width.into() {
            return Err(TOO_NARROW);
        }
        Ok(Value::Lanes(match inst {
            Inst::Compare { test, .. } => return Ok(Value::Mask(self.test(test)?)),
            Inst::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), lhs, rhs, .. }
                if let (Value::Mask(lhs), Value::Mask(rhs)) = (self.value(lhs), self.value(rhs)) =>
            {
                let mask = if op == BinaryOp::And { self.and(lhs, rhs) } else { self.binary(LaneBinary::Or, lhs, rhs) };
                return Ok(Value::Mask(mask));
            }
            Inst::Select { test, then, otherwise, .. } => self.choose(ty, test, then, otherwise)?,
            Inst::Unary { op, src, .. } => self.unary(op, ty, src)?,
            Inst::Binary { op, lhs, rhs, .. } => {
                let (lhs, rhs) = (self.lanes(lhs, ty)?, self.lanes(rhs, ty)?);
                if ty.is_float() {
                    self.on_floats(op, ty, lhs.lanes, rhs.lanes)?
                } else {
                    self.on_integers(op, ty, lhs, rhs)?
                }
            }
            Inst::Checked { op, lhs, rhs, .. } => {
                let (lhs, rhs) = (self.lanes(lhs, ty)?, self.lanes(rhs, ty)?);
                self.checked(op, ty, lhs, rhs)?
            }
            Inst::Convert { from, src, .. } => {
                let number = self.lanes(src, from)?;
                self.converted(number, from, ty)?
            }
            Inst::Bitcast { from, src, .. } if ty.size() >= self.kernel.width.into() => {
                let lanes = self.lanes(src, from)?.lanes;
                self.number(|_| lanes, if ty.is_float() { NO_RANGE } else { Interval::of(ty) })?
            }
            _ => return Err("it mixes the bits of floats with wider numbers"),
        }))
    }

    fn choose(&mut self, ty: Ty, test: Test, then: Operand, otherwise: Operand) -> Outcome<Number> {
        let (first, second) = (self.lanes(then, ty)?, self.lanes(otherwise, ty)?);
        match is_minimum(test, then, otherwise).filter(|_| test.ty == ty) {
            Some(is_minimum) if ty.is_integer() => {
                let op = extreme(is_minimum, self.is_unsigned(first.range, second.range)?);
                let pick = if is_minimum { i128::min } else { i128::max };
                let range =
                    Interval::new(pick(first.range.low, second.range.low), pick(first.range.high, second.range.high));
                self.number(|walk| walk.binary(op, first.lanes, second.lanes), range)
            }
            Some(is_minimum) if matches!(test.cond, Cond::Lt | Cond::Gt) => {
                let op = if is_minimum { LaneBinary::FloatMin } else { LaneBinary::FloatMax };
                Ok(float(self.binary(op, first.lanes, second.lanes)))
            }
            _ => {
                let mask = self.test(test)?;
                self.number(|walk| walk.select(mask, first.lanes, second.lanes), first.range.union(second.range))
            }
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Ty, src: Operand) -> Outcome<Number> {
        let (number, sign) = (self.lanes(src, ty)?, top_bit(self.kernel.width));
        match op {
            UnaryOp::Neg if ty.is_float() => Ok(float(self.with_constant(LaneBinary::Xor, number.lanes, sign))),
            UnaryOp::Abs => Ok(float(self.with_constant(LaneBinary::And, number.lanes, !sign))),
            UnaryOp::Sqrt => {
                let root = self.step(Step::Unary(LaneUnary::Sqrt, number.lanes));
                Ok(self.rounded(root, ty))
            }
            UnaryOp::Neg | UnaryOp::Not => {
                let from = match op {
                    UnaryOp::Neg => 0,
                    _ if ty.is_signed() => -1,
                    _ => ty.bounds().1,
                };
                let from = self.number(|walk| walk.constant(from as i64), Interval::exactly(from))?;
                self.on_integers(BinaryOp::Sub, ty, from, number)
            }
            _ => Err("it counts bits"),
        }
    }

    fn rounded(&mut self, lanes: Lanes, ty: Ty) -> Number {
        let is_too_fine = ty == Ty::F32 && self.kernel.width == 8;
        float(if is_too_fine { self.step(Step::Unary(LaneUnary::ToSingle, lanes)) } else { lanes })
    }

    fn on_floats(&mut self, op: BinaryOp, ty: Ty, lhs: Lanes, rhs: Lanes) -> Outcome<Number> {
        let op = match op {
            BinaryOp::Add => LaneBinary::FloatAdd,
            BinaryOp::Sub => LaneBinary::FloatSub,
            BinaryOp::Mul => LaneBinary::FloatMul,
            BinaryOp::Div => LaneBinary::FloatDiv,
            _ => return Err("it takes the remainder of floats"),
        };
        let lanes = self.binary(op, lhs, rhs);
        Ok(self.rounded(lanes, ty))
    }

    /// A number of type `ty`, from lanes that hold the low bits of a result whose exact range is `range`.
    pub(super) fn wrapped(&mut self, lanes: Lanes, range: Interval, ty: Ty) -> Outcome<Number> {
        if range.is_within(Interval::of(ty)) {
            return self.number(|_| lanes, range);
        }
        let spare = self.bits().checked_sub(ty.bits()).ok_or(TOO_NARROW)?;
        let lanes = if ty.is_signed() {
            let raised = self.shift(LaneShift::Left, lanes, spare);
            self.shift(LaneShift::RightSigned, raised, spare)
        } else {
            self.with_constant(LaneBinary::And, lanes, ty.bounds().1 as i64)
        };
        Ok(Number { lanes, range: Interval::of(ty) })
    }

    /// The low bits of the result.
    fn low_bits(&mut self, op: BinaryOp, lhs: Number, rhs: Number) -> Outcome<Lanes> {
        let (both, is_whole) = (lhs.range.union(rhs.range), self.kernel.width == 8);
        let count = rhs.range.only_value();
        let op = match op {
            BinaryOp::Add => LaneBinary::Add,
            BinaryOp::Sub => LaneBinary::Sub,
            BinaryOp::And => LaneBinary::And,
            BinaryOp::Or => LaneBinary::Or,
            BinaryOp::Xor => LaneBinary::Xor,
            BinaryOp::Mul if let Some(factor @ 1..) = count.filter(|&factor| factor.count_ones() == 1) => {
                return Ok(self.shift(LaneShift::Left, lhs.lanes, factor.ilog2()));
            }
            BinaryOp::Mul if self.kernel.width == 1 => return Err(TOO_NARROW),
            BinaryOp::Mul if is_whole && both.is_within(unsigned_range(32)) => LaneBinary::MulHalvesUnsigned,
            BinaryOp::Mul if is_whole && both.is_within(signed_range(32)) => LaneBinary::MulHalves,
            BinaryOp::Mul => LaneBinary::Mul,
            BinaryOp::Shl | BinaryOp::Shr => {
                let count = count.ok_or("it shifts by a variable")?;
                let count = u32::try_from(count).ok().filter(|&count| count < self.bits()).ok_or(TOO_NARROW)?;
                let right = if lhs.range.low < 0 { LaneShift::RightSigned } else { LaneShift::Right };
                return Ok(self.shift(if op == BinaryOp::Shl { LaneShift::Left } else { right }, lhs.lanes, count));
            }
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::MulHigh => return Err("it divides integers"),
        };
        Ok(self.binary(op, lhs.lanes, rhs.lanes))
    }

    pub(super) fn on_integers(&mut self, op: BinaryOp, ty: Ty, lhs: Number, rhs: Number) -> Outcome<Number> {
        let lanes = self.low_bits(op, lhs, rhs)?;
        self.wrapped(lanes, Interval::apply(op, ty, lhs.range, rhs.range), ty)
    }

    fn checked(&mut self, op: CheckedOp, ty: Ty, lhs: Number, rhs: Number) -> Outcome<Number> {
        let exact = Interval::apply(wrapping(op), ty, lhs.range, rhs.range);
        if self.fits(exact) {
            let lanes = self.low_bits(wrapping(op), lhs, rhs)?;
            return Ok(self.confine(Number { lanes, range: exact }, Interval::of(ty)));
        }
        if ty.bits() != self.bits() || op == CheckedOp::Mul && ty.size() < 4 {
            return Err(TOO_NARROW);
        }
        if op == CheckedOp::Mul {
            return self.checked_product(ty, lhs, rhs);
        }
        let lanes = self.low_bits(wrapping(op), lhs, rhs)?;
        let overflows = if ty.is_signed() {
            // The sign of a sum differs from that of both its terms. A difference is a term of the first operand.
            let (sum, terms) =
                if op == CheckedOp::Add { (lanes, [lhs.lanes, rhs.lanes]) } else { (lhs.lanes, [lanes, rhs.lanes]) };
            let [first, second] = terms.map(|term| self.binary(LaneBinary::Xor, sum, term));
            self.binary(LaneBinary::And, first, second)
        } else if op == CheckedOp::Add {
            self.greater(lhs.lanes, lanes, true)
        } else {
            self.greater(rhs.lanes, lhs.lanes, true)
        };
        let overflows = self.masked(overflows);
        self.refuse(overflows);
        Ok(Number { lanes, range: exact.narrowed(Interval::of(ty)) })
    }

    /// No lane can tell whether its product overflows, so each refuses unless its operands are small enough.
    fn checked_product(&mut self, ty: Ty, lhs: Number, rhs: Number) -> Outcome<Number> {
        let magnitude = |number: &Number| number.range.magnitude().max(1);
        let (large, small) = if magnitude(&lhs) >= magnitude(&rhs) { (lhs, rhs) } else { (rhs, lhs) };
        let half = signed_range(ty.bits() / 2);
        let (large, small) = if small.range.is_within(signed_range(ty.bits() / 4 + 1)) {
            let most = ty.bounds().1 / magnitude(&small);
            (self.confine(large, Interval::new(-most, most)), small)
        } else if ty.size() == 8 {
            (self.confine(large, half), self.confine(small, half))
        } else {
            // The product of floats is near enough to tell. An unsigned factor must not seem negative.
            let factors = [large, small].map(|factor| self.confine(factor, signed_range(32)));
            let [first, second] = factors.map(|factor| self.step(Step::Unary(LaneUnary::ToFloat, factor.lanes)));
            let estimate = self.binary(LaneBinary::FloatMul, first, second);
            let is_small = self.is_below(estimate, 2e9);
            let is_large = self.masked_unless(is_small);
            self.refuse(is_large);
            let lanes = self.binary(LaneBinary::Mul, large.lanes, small.lanes);
            return Ok(Number { lanes, range: Interval::of(ty) });
        };
        let range = Interval::apply(BinaryOp::Mul, ty, large.range, small.range);
        let lanes = self.low_bits(BinaryOp::Mul, large, small)?;
        // A factor whose whole range is too large is refused in every lane, and keeps that range.
        Ok(Number { lanes, range: range.narrowed(Interval::of(ty)) })
    }

    /// The mask of the floats whose magnitude is below `bound`.
    fn is_below(&mut self, floats: Lanes, bound: f64) -> Lanes {
        let magnitude = self.with_constant(LaneBinary::And, floats, !top_bit(self.kernel.width));
        let bound = self.float_constant(bound);
        self.binary(LaneBinary::FloatLess, magnitude, bound)
    }

    fn converted(&mut self, number: Number, from: Ty, to: Ty) -> Outcome<Number> {
        match (from.is_float(), to.is_float()) {
            _ if to == Ty::Ptr => Err("it follows raw addresses"),
            (false, false) => self.wrapped(number.lanes, number.range, to),
            (true, true) => Ok(if to == Ty::F32 { self.rounded(number.lanes, to) } else { number }),
            (false, true) if self.kernel.width == 4 => {
                let number = self.confine(number, signed_range(32));
                Ok(float(self.step(Step::Unary(LaneUnary::ToFloat, number.lanes))))
            }
            (false, true) => {
                let (number, unit) = (self.confine(number, signed_range(52)), self.float_constant(UNIT_FLOAT));
                let shifted = self.binary(LaneBinary::Add, number.lanes, unit);
                let exact = self.binary(LaneBinary::FloatSub, shifted, unit);
                Ok(self.rounded(exact, to))
            }
            (true, false) => {
                let is_small = self.is_below(number.lanes, 2_147_483_648.0);
                let is_large = self.masked_unless(is_small);
                self.refuse(is_large);
                // The checks before it have seen to the range of `to`.
                let range = signed_range(32).narrowed(Interval::of(to));
                Ok(Number { lanes: self.step(Step::Unary(LaneUnary::ToInteger, number.lanes)), range })
            }
        }
    }
}
