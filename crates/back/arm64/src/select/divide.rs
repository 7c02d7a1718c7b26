//! Integer division. By a power of two it is a shift, and under `-O` by any constant a multiplication by the
//! [`Reciprocal`].
//!
//! Operands are extended to 64 bits, so the 64-bit sequences serve every type.

use cerune_codegen::Reciprocal;
use cerune_pir::{Ty, Var};

use super::integer::high_product;
use super::{FIRST, Machine, SECOND, Selector, THIRD, Value};
use crate::lir::*;

fn shifted(op: Op, reg: Reg, count: u32) -> Inst {
    if count == 0 { Inst::wide(Op::Move, ZR, ZR, reg) } else { Inst::shift(op, Size::Double, ZR, reg, count) }
}

impl<M: Machine> Selector<'_, M> {
    pub(super) fn divide(&mut self, wants_remainder: bool, ty: Ty, dst: Var, dividend: Value, divisor: Value) {
        let dividend = self.register(dividend, FIRST);
        if let Value::Bits(bits) = divisor {
            let magnitude = if ty.is_signed() { bits.unsigned_abs() } else { bits as u64 };
            if magnitude.is_power_of_two() || (M::IS_VIRTUAL && magnitude != 0) {
                let mut inst = self.divide_by_constant(wants_remainder, ty, dividend, magnitude);
                if !wants_remainder && ty.is_signed() && bits < 0 {
                    inst = Inst::wide(Op::Negate, ZR, ZR, self.step(THIRD, inst));
                }
                return self.finish(dst, inst);
            }
        }
        let divisor = self.register(divisor, SECOND);
        let result = self.result(dst);
        let quotient = if wants_remainder { self.machine.scratch(THIRD) } else { result };
        if ty.is_signed() {
            self.emit(Inst::wide(Op::SignedDivide, quotient, dividend, divisor));
        } else {
            self.emit(Inst::new(Op::Divide, Size::working(ty), quotient, dividend, divisor));
        }
        if wants_remainder {
            self.emit(Inst::wide(Op::MultiplySub, result, quotient, divisor).and(dividend));
        }
        self.define(dst, result);
    }

    /// Like those below, it returns the last instruction without its result.
    fn divide_by_constant(&mut self, wants_remainder: bool, ty: Ty, dividend: Reg, divisor: u64) -> Inst {
        let log = divisor.ilog2();
        let quotient = match (divisor.is_power_of_two(), ty.is_signed() && divisor > 1) {
            (true, false) if wants_remainder => {
                let operands = (Value::Reg(dividend), Value::Bits((divisor - 1) as i64));
                return self.bitwise(Op::And, Op::AndImmediate, Ty::U64, operands);
            }
            (true, false) => shifted(Op::ShiftRight, dividend, log),
            (true, true) => {
                // A negative dividend gets all that the shift will drop added first, which rounds toward zero.
                let sign = if log > 1 { self.step(THIRD, shifted(Op::ShiftSigned, dividend, 63)) } else { dividend };
                let biased =
                    self.step(THIRD, Inst::wide(Op::Add, ZR, dividend, sign).modified(Modifier::Right, 64 - log));
                if wants_remainder {
                    let rounded = Inst::immediate(Op::AndImmediate, Size::Double, ZR, biased, -1_i64 << log);
                    return Inst::wide(Op::Sub, ZR, dividend, self.step(THIRD, rounded));
                }
                shifted(Op::ShiftSigned, biased, log)
            }
            (false, true) => self.signed_quotient(dividend, divisor),
            (false, false) => self.unsigned_quotient(ty, dividend, divisor),
        };
        if !wants_remainder {
            return quotient;
        }
        let (quotient, divisor) = (self.step(THIRD, quotient), self.register(Value::Bits(divisor as i64), SECOND));
        Inst::wide(Op::MultiplySub, ZR, quotient, divisor).and(dividend)
    }

    fn signed_quotient(&mut self, dividend: Reg, divisor: u64) -> Inst {
        let Reciprocal { multiplier, is_wide, shift } = Reciprocal::new(divisor, 63);
        let mut quotient = self.high_half(Ty::I64, dividend, multiplier);
        if is_wide {
            quotient = self.step(THIRD, Inst::wide(Op::Add, ZR, quotient, dividend));
        }
        quotient = self.step(THIRD, shifted(Op::ShiftSigned, quotient, shift));
        Inst::wide(Op::Add, ZR, quotient, dividend).modified(Modifier::Right, 63)
    }

    fn unsigned_quotient(&mut self, ty: Ty, dividend: Reg, divisor: u64) -> Inst {
        if ty.size() < 8 {
            // With 32 bits to spare, the reciprocal rounded up is exact enough.
            return shifted(Op::ShiftRight, self.high_half(Ty::U64, dividend, u64::MAX / divisor + 1), 0);
        }
        let Reciprocal { multiplier, is_wide, shift } = Reciprocal::new(divisor, 64);
        if is_wide && divisor.is_multiple_of(2) {
            // Half of the dividend has 63 bits, for which the machine takes the whole multiplier.
            let Reciprocal { multiplier, shift, .. } = Reciprocal::new(divisor / 2, 63);
            let half = self.step(THIRD, shifted(Op::ShiftRight, dividend, 1));
            return shifted(Op::ShiftRight, self.high_half(Ty::U64, half, multiplier), shift);
        }
        let mut quotient = self.high_half(Ty::U64, dividend, multiplier);
        if is_wide {
            let gap = self.step(SECOND, Inst::wide(Op::Sub, ZR, dividend, quotient));
            quotient = self.step(THIRD, Inst::wide(Op::Add, ZR, quotient, gap).modified(Modifier::Right, 1));
        }
        shifted(Op::ShiftRight, quotient, shift)
    }

    fn high_half(&mut self, ty: Ty, dividend: Reg, multiplier: u64) -> Reg {
        let multiplier = self.register(Value::Bits(multiplier as i64), SECOND);
        self.step(THIRD, Inst::wide(high_product(ty), ZR, dividend, multiplier))
    }
}
