//! Integer division. By a constant it is a multiplication by the [`Reciprocal`].
//!
//! Operands are extended to 64 bits, so the 64-bit sequences serve every type.

use cerune_codegen::Reciprocal;
use cerune_pir::{Ty, Var};

use super::{Machine, Selector, Value};
use crate::lir::*;

impl<M: Machine> Selector<'_, M> {
    /// Returns the register that holds the quotient or the remainder.
    pub(super) fn divide(&mut self, wants_remainder: bool, ty: Ty, dst: Var, dividend: Value, divisor: Value) -> Reg {
        let bits = match divisor {
            Value::Bits(bits) if bits != 0 => bits,
            _ => return self.divide_by_variable(wants_remainder, ty, dividend, divisor),
        };
        let magnitude = if ty.is_signed() { bits.unsigned_abs() } else { bits as u64 };
        if magnitude.is_power_of_two() && (!ty.is_signed() || magnitude == 1) {
            let result = self.result_from(dst, dividend);
            if wants_remainder {
                self.apply_any(Op::And, Size::Quad, result, Value::Bits((magnitude - 1) as i64));
            } else if ty.is_signed() && bits < 0 {
                self.emit_all(&[Inst::unary(Op::Negate, Size::Quad, result)]);
            } else {
                self.shift_by(Op::ShiftRight, Size::Quad, result, magnitude.ilog2());
            }
            return result;
        }

        let dividend = if let Value::Bits(_) = dividend { Value::Reg(self.register(dividend, RCX)) } else { dividend };
        let quotient = match (ty.is_signed(), magnitude.is_power_of_two()) {
            (true, true) => self.round_toward_zero(dividend, magnitude.ilog2(), wants_remainder),
            (true, false) => self.signed_quotient(dividend, magnitude),
            (false, _) => self.unsigned_quotient(ty, dividend, magnitude),
        };
        if !wants_remainder {
            if ty.is_signed() && bits < 0 {
                self.emit_all(&[Inst::unary(Op::Negate, Size::Quad, quotient)]);
            }
            return quotient;
        }
        if M::IS_VIRTUAL && magnitude.checked_add(1).is_some_and(u64::is_power_of_two) {
            // `n - q × (2^k - 1)` is `(n + q) - (q << k)`, whose halves run side by side.
            let result = self.result_from(dst, dividend);
            self.apply_any(Op::Add, Size::Quad, result, Value::Reg(quotient));
            self.shift_by(Op::ShiftLeft, Size::Quad, quotient, magnitude.ilog2() + 1);
            self.apply_any(Op::Sub, Size::Quad, result, Value::Reg(quotient));
            return result;
        }
        if !magnitude.is_power_of_two() {
            self.multiply_back(quotient, magnitude as i64);
        }
        let result = self.result_from(dst, dividend);
        self.emit(Inst::new(Op::Sub, Size::Quad, result, quotient));
        result
    }

    fn divide_by_variable(&mut self, wants_remainder: bool, ty: Ty, dividend: Value, divisor: Value) -> Reg {
        let (size, source) = (Size::working(ty), self.source(divisor, RCX));
        self.load(RAX, dividend);
        self.emit_all(&match (ty.is_signed(), size) {
            (true, Size::Quad) => [Inst::bare(Op::SpreadSignQuad), Inst::unary(Op::SignedDivide, size, source)],
            (true, _) => [Inst::bare(Op::SpreadSignLong), Inst::unary(Op::SignedDivide, size, source)],
            (false, _) => [Inst::on_reg(Op::Zero, RDX), Inst::unary(Op::Divide, size, source)],
        });
        let result = if wants_remainder { RDX } else { RAX };
        if ty.is_signed() {
            self.normalize(ty, result);
        }
        result
    }

    /// The quotient by `1 << log`, or with `wants_multiple` that times the divisor.
    fn round_toward_zero(&mut self, dividend: Value, log: u32, wants_multiple: bool) -> Reg {
        let biased = self.scratch_with(dividend, RDX);
        self.shift_by(Op::ShiftSigned, Size::Quad, biased, if log > 1 { 63 } else { 0 });
        self.shift_by(Op::ShiftRight, Size::Quad, biased, 64 - log);
        self.apply(Op::Add, Size::Quad, biased, dividend);
        if wants_multiple && log < 32 {
            self.emit(Inst::immediate(Op::AndImmediate, Size::Quad, biased, -1_i64 << log));
        } else {
            self.shift_by(Op::ShiftSigned, Size::Quad, biased, log);
            self.shift_by(Op::ShiftLeft, Size::Quad, biased, if wants_multiple { log } else { 0 });
        }
        biased
    }

    fn signed_quotient(&mut self, dividend: Value, divisor: u64) -> Reg {
        let Reciprocal { multiplier, is_wide, shift } = Reciprocal::new(divisor, 63);
        let quotient = self.high_half(true, dividend, multiplier);
        if is_wide {
            self.apply(Op::Add, Size::Quad, quotient, dividend);
        }
        self.shift_by(Op::ShiftSigned, Size::Quad, quotient, shift);
        let is_negative = self.scratch_with(dividend, RAX);
        self.shift_by(Op::ShiftRight, Size::Quad, is_negative, 63);
        self.emit(Inst::new(Op::Add, Size::Quad, quotient, is_negative));
        quotient
    }

    fn unsigned_quotient(&mut self, ty: Ty, dividend: Value, divisor: u64) -> Reg {
        if ty.size() < 8 {
            // With 32 bits to spare, the reciprocal rounded up is exact enough.
            return self.high_half(false, dividend, u64::MAX / divisor + 1);
        }
        let Reciprocal { multiplier, is_wide, shift } = Reciprocal::new(divisor, 64);
        if is_wide && divisor.is_multiple_of(2) {
            // Half of the dividend has 63 bits, for which the machine takes the whole multiplier.
            let Reciprocal { multiplier, shift, .. } = Reciprocal::new(divisor / 2, 63);
            let half = self.scratch_with(dividend, RDX);
            self.shift_by(Op::ShiftRight, Size::Quad, half, 1);
            let quotient = self.high_half(false, Value::Reg(half), multiplier);
            self.shift_by(Op::ShiftRight, Size::Quad, quotient, shift);
            return quotient;
        }
        let quotient = self.high_half(false, dividend, multiplier);
        if is_wide {
            let half_gap = self.scratch_with(dividend, RAX);
            self.emit_all(&[
                Inst::new(Op::Sub, Size::Quad, half_gap, quotient),
                Inst::immediate(Op::ShiftRight, Size::Quad, half_gap, 1),
                Inst::new(Op::Add, Size::Quad, quotient, half_gap),
            ]);
        }
        self.shift_by(Op::ShiftRight, Size::Quad, quotient, shift);
        quotient
    }

    #[inline(always)]
    fn high_half(&mut self, is_signed: bool, dividend: Value, multiplier: u64) -> Reg {
        self.wide_multiply(is_signed, Value::Bits(multiplier as i64), dividend);
        self.scratch_with(Value::Reg(RDX), RDX)
    }

    fn multiply_back(&mut self, quotient: Reg, divisor: i64) {
        if fits_i32(divisor) {
            self.emit(Inst::new(Op::MultiplyImmediate, Size::Quad, quotient, quotient).with(divisor));
        } else {
            let divisor = self.scratch_with(Value::Bits(divisor), RAX);
            self.emit_all(&[Inst::new(Op::Multiply, Size::Quad, quotient, divisor)]);
        }
    }
}
