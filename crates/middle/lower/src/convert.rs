//! Conversions between numbers, from PIR's one truncating `Convert`.
//!
//! Invariant: a float reaches a `Convert` to an integer only when its truncation fits. Range tests look at the float
//! before it is rounded, against limits that allow for the rounding, so no target needs a rounding instruction.

use cerune_base::StopCode;
use cerune_hir::{Conversion, Rounding};
use cerune_pir::{BinaryOp, Cond, Inst, Operand, Ty, UnaryOp, Var};

use crate::builder::Builder;

/// One end of the floats that round into an integer type.
#[derive(Clone, Copy)]
struct Limit {
    value: f64,
    is_inclusive: bool,
}

impl Limit {
    /// The limit at `halves` / 2. If `float` cannot hold that, its nearest value lies either within or without.
    fn new(float: Ty, halves: i128, is_inclusive: bool) -> Self {
        let nearest = if float == Ty::F32 { f64::from(halves as f32) } else { halves as f64 };
        let excess = (nearest as i128).abs() - halves.abs();
        Self { value: nearest / 2.0, is_inclusive: if excess == 0 { is_inclusive } else { excess < 0 } }
    }

    /// The lower and upper limit. The least integer is even and the greatest odd, which settles the ties.
    fn both(float: Ty, integer: Ty, rounding: Rounding) -> (Self, Self) {
        let (least, greatest) = integer.bounds();
        let (below, above) = match rounding {
            Rounding::Trunc => (2, 2),
            Rounding::Floor => (0, 2),
            Rounding::Ceil => (2, 0),
            Rounding::Round | Rounding::RoundTiesEven => (1, 1),
        };
        let low = Self::new(float, 2 * least - below, below == 0 || rounding == Rounding::RoundTiesEven);
        (low, Self::new(float, 2 * greatest + above, above == 0))
    }

    fn pick(self, inclusive: Cond, exclusive: Cond) -> Cond {
        if self.is_inclusive { inclusive } else { exclusive }
    }
}

fn significant_bits(float: Ty) -> u32 {
    if float == Ty::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS }
}

fn unsigned_of_width(float: Ty) -> Ty {
    if float == Ty::F32 { Ty::U32 } else { Ty::U64 }
}

impl Builder<'_> {
    pub fn conversion(&mut self, how: Conversion, from: Ty, to: Ty, dst: Var, src: Operand) {
        if from == to {
            return self.push(Inst::Copy { dst, src });
        }
        match how {
            Conversion::Wrap | Conversion::Nearest => {}
            Conversion::Exact => match (from.is_float(), to.is_float()) {
                (false, false) => self.check_integer_range(from, to, src),
                (false, true) => return self.exact_float(from, to, dst, src),
                (true, false) => return self.exact_integer(from, to, dst, src),
                (true, true) => return self.exact_other_float(from, to, dst, src),
            },
            Conversion::Rounded(rounding) => {
                self.check_finite(from, src);
                self.check_float_range(from, to, rounding, src);
                return self.round(from, to, rounding, dst, src);
            }
            Conversion::Saturating(rounding) => return self.saturate(from, to, rounding, dst, src),
        }
        self.push(Inst::Convert { dst, from, src });
    }

    /// The least and greatest value that an integer operand may have.
    fn known_range(&self, ty: Ty, operand: Operand) -> (i128, i128) {
        let value = |bits: i64| if ty.is_signed() { i128::from(bits) } else { i128::from(bits as u64) };
        self.bits(operand).map_or(ty.bounds(), |bits| (value(bits), value(bits)))
    }

    fn check_integer_range(&mut self, from: Ty, to: Ty, src: Operand) {
        const CODE: StopCode = StopCode::IntegerConversionOutOfRange;
        let ((low, high), (least, greatest)) = (self.known_range(from, src), to.bounds());
        if low < least && high > greatest && least == 0 {
            let end = self.int(greatest as i64 + 1);
            return self.check(CODE, Cond::Below, from, src, end);
        }
        for (may_fail, cond, limit) in [(low < least, Cond::Ge, least), (high > greatest, Cond::Le, greatest)] {
            if may_fail {
                let limit = self.int(limit as i64);
                self.check(CODE, cond, from, src, limit);
            }
        }
    }

    fn exact_float(&mut self, from: Ty, to: Ty, dst: Var, src: Operand) {
        let (low, high) = self.known_range(from, src);
        self.push(Inst::Convert { dst, from, src });
        if low.abs().max(high.abs()) > 1 << significant_bits(to) {
            // The greatest integers round up to a float that does not convert back.
            let end = self.float(to, 2.0 * (1_u64 << (from.bits() - 1 - u32::from(from.is_signed()))) as f64);
            self.check(StopCode::ConversionInexact, Cond::Lt, to, dst.into(), end);
            self.check_converts_back(from, to, dst, src);
        }
    }

    fn exact_integer(&mut self, from: Ty, to: Ty, dst: Var, src: Operand) {
        self.check_finite(from, src);
        let unsigned = unsigned_of_width(from);
        let (bits, negative_zero) = (self.bitcast(unsigned, from, src), self.float(from, -0.0));
        self.check(StopCode::ConversionNegativeZero, Cond::Ne, unsigned, bits, negative_zero);
        self.check_float_range(from, to, Rounding::Floor, src);
        self.push(Inst::Convert { dst, from, src });
        self.check_converts_back(from, to, dst, src);
    }

    fn exact_other_float(&mut self, from: Ty, to: Ty, dst: Var, src: Operand) {
        self.check(StopCode::ConversionNan, Cond::Eq, from, src, src);
        if to == Ty::F64 {
            return self.push(Inst::Convert { dst, from, src });
        }
        let magnitude = self.unary(UnaryOp::Abs, from, src);
        let (infinity, greatest) = (self.float(from, f64::INFINITY), self.float(from, f32::MAX.into()));
        let finite = self.select(from, (Cond::Eq, from, magnitude, infinity), Operand::ZERO, magnitude);
        self.check(StopCode::ConversionOutOfRange, Cond::Le, from, finite, greatest);
        self.push(Inst::Convert { dst, from, src });
        self.check_converts_back(from, to, dst, src);
    }

    fn check_converts_back(&mut self, from: Ty, to: Ty, converted: Var, src: Operand) {
        let back = self.convert(from, to, converted.into());
        self.check(StopCode::ConversionInexact, Cond::Eq, from, back, src);
    }

    fn check_finite(&mut self, float: Ty, src: Operand) {
        let (magnitude, infinity) = (self.unary(UnaryOp::Abs, float, src), self.float(float, f64::INFINITY));
        self.check(StopCode::ConversionNotFinite, Cond::Lt, float, magnitude, infinity);
    }

    fn check_float_range(&mut self, from: Ty, to: Ty, rounding: Rounding, src: Operand) {
        let (low, high) = Limit::both(from, to, rounding);
        for (cond, limit) in [(low.pick(Cond::Ge, Cond::Gt), low), (high.pick(Cond::Le, Cond::Lt), high)] {
            let limit = self.float(from, limit.value);
            self.check(StopCode::ConversionOutOfRange, cond, from, src, limit);
        }
    }

    /// Truncates, and then steps by one where the fraction says so. The result is known to fit.
    fn round(&mut self, from: Ty, to: Ty, rounding: Rounding, dst: Var, src: Operand) {
        if rounding == Rounding::Trunc {
            return self.push(Inst::Convert { dst, from, src });
        }
        let truncated = self.convert(to, from, src);
        let whole = self.convert(from, to, truncated);
        let (op, step) = match rounding {
            Rounding::Floor => (BinaryOp::Sub, self.flag(to, (Cond::Gt, from, whole, src))),
            Rounding::Ceil => (BinaryOp::Add, self.flag(to, (Cond::Lt, from, whole, src))),
            _ => {
                // Twice the fraction truncates to the step. A factor just short of two leaves a tie where it is.
                let mut factor = self.float(from, 2.0);
                if rounding == Rounding::RoundTiesEven {
                    let short = if from == Ty::F32 { 2.0_f32.next_down().into() } else { 2.0_f64.next_down() };
                    let (short, one) = (self.float(from, short), self.int(1));
                    let parity = self.binary(BinaryOp::And, to, truncated, one);
                    factor = self.select(from, (Cond::Eq, to, parity, Operand::ZERO), short, factor);
                }
                let fraction = self.binary(BinaryOp::Sub, from, src, whole);
                let doubled = self.binary(BinaryOp::Mul, from, fraction, factor);
                (BinaryOp::Add, self.convert(to, from, doubled))
            }
        };
        self.push(Inst::Binary { op, dst, lhs: truncated, rhs: step });
    }

    fn saturate(&mut self, from: Ty, to: Ty, rounding: Rounding, dst: Var, src: Operand) {
        let (low, high) = Limit::both(from, to, rounding);
        let (lowest, highest) = (self.float(from, low.value), self.float(from, high.value));
        // NaN fails all four tests, and so becomes 0.
        let safe = self.select(from, (low.pick(Cond::Ge, Cond::Gt), from, src, lowest), src, Operand::ZERO);
        let safe = self.select(from, (high.pick(Cond::Le, Cond::Lt), from, src, highest), safe, Operand::ZERO);
        let rounded = self.var(to);
        self.round(from, to, rounding, rounded, safe);
        let (least, greatest) = to.bounds();
        let (least, greatest) = (self.int(least as i64), self.int(greatest as i64));
        let raised = self.select(to, (low.pick(Cond::Lt, Cond::Le), from, src, lowest), least, rounded.into());
        let clamped = self.select(to, (high.pick(Cond::Gt, Cond::Ge), from, src, highest), greatest, raised);
        self.push(Inst::Copy { dst, src: clamped });
    }
}
