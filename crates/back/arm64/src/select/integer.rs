//! Integer arithmetic, wrapping and checked.

use cerune_base::StopCode;
use cerune_pir::{BinaryOp, CheckedOp, Operand, Ty, UnaryOp, Var};

use super::{FIRST, FIRST_FLOAT, Machine, SECOND, Selector, THIRD, Value, commuted};
use crate::lir::immediate::{fits_arithmetic, mask_fields};
use crate::lir::*;

impl<M: Machine> Selector<'_, M> {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, ty: Ty, dst: Var, lhs: Operand, rhs: Operand) {
        let (lhs, rhs, size) = (self.value(lhs), self.value(rhs), Size::working(ty));
        let inst = match op {
            BinaryOp::Add => self.sum(size, commuted(lhs, rhs)),
            BinaryOp::Sub => self.difference(size, lhs, rhs),
            BinaryOp::Mul => self.product(size, commuted(lhs, rhs)),
            BinaryOp::Shl => self.shift(Op::ShiftLeft, Op::ShiftLeftBy, size, lhs, rhs),
            // On extended operands the rest give an extended result.
            _ => {
                let inst = match op {
                    BinaryOp::And => self.bitwise(Op::And, Op::AndImmediate, ty, commuted(lhs, rhs)),
                    BinaryOp::Or => self.bitwise(Op::Or, Op::OrImmediate, ty, commuted(lhs, rhs)),
                    BinaryOp::Xor => self.bitwise(Op::Xor, Op::XorImmediate, ty, commuted(lhs, rhs)),
                    BinaryOp::Shr if ty.is_signed() => {
                        self.shift(Op::ShiftSigned, Op::ShiftSignedBy, Size::Double, lhs, rhs)
                    }
                    BinaryOp::Shr => self.shift(Op::ShiftRight, Op::ShiftRightBy, size, lhs, rhs),
                    BinaryOp::MulHigh => self.on_registers(high_product(ty), Size::Double, (lhs, rhs)),
                    _ => return self.divide(op == BinaryOp::Rem, ty, dst, lhs, rhs),
                };
                return self.finish(dst, inst);
            }
        };
        self.finish_wrapping(ty, dst, inst);
    }

    /// As [`Self::finish`], for an instruction of size [`Size::working`] whose result is still to be extended.
    #[inline(always)]
    fn finish_wrapping(&mut self, ty: Ty, dst: Var, mut inst: Inst) {
        if ty.size() < 8 && ty != Ty::U32 {
            inst = Inst::extend(ty, ZR, self.step(FIRST, inst));
        }
        self.finish(dst, inst);
    }

    // These fetch the operands, and return the last instruction without its result.

    #[inline(always)]
    pub(super) fn on_registers(&mut self, op: Op, size: Size, (lhs, rhs): (Value, Value)) -> Inst {
        let (lhs, rhs) = (self.register_or_zero(lhs, FIRST), self.register_or_zero(rhs, SECOND));
        Inst::new(op, size, ZR, lhs, rhs)
    }

    #[inline(always)]
    fn arithmetic(&mut self, op: Op, with_immediate: Op, size: Size, (lhs, rhs): (Value, Value)) -> Inst {
        match rhs {
            Value::Bits(bits) if fits_arithmetic(bits) => {
                Inst::immediate(with_immediate, size, ZR, self.register(lhs, FIRST), bits)
            }
            _ => self.on_registers(op, size, (lhs, rhs)),
        }
    }

    fn sum(&mut self, size: Size, operands: (Value, Value)) -> Inst {
        self.arithmetic(Op::Add, Op::AddImmediate, size, operands)
    }

    fn difference(&mut self, size: Size, lhs: Value, rhs: Value) -> Inst {
        match rhs {
            Value::Bits(bits) if fits_arithmetic(bits) => self.sum(size, (lhs, Value::Bits(-bits))),
            _ => self.on_registers(Op::Sub, size, (lhs, rhs)),
        }
    }

    pub(super) fn product(&mut self, size: Size, (lhs, rhs): (Value, Value)) -> Inst {
        let log = |bits: i64| (bits > 1 && bits.count_ones() == 1 && bits.ilog2() < size.bits()).then(|| bits.ilog2());
        match rhs {
            Value::Bits(bits) if let Some(log) = log(bits) => {
                Inst::shift(Op::ShiftLeft, size, ZR, self.register(lhs, FIRST), log)
            }
            Value::Bits(bits) if let Some(log) = log(bits.wrapping_sub(1)) => {
                let factor = self.register(lhs, FIRST);
                Inst::new(Op::Add, size, ZR, factor, factor).by(log)
            }
            _ => self.on_registers(Op::Multiply, size, (lhs, rhs)),
        }
    }

    pub(super) fn bitwise(&mut self, op: Op, with_mask: Op, ty: Ty, (lhs, rhs): (Value, Value)) -> Inst {
        let size = if ty.is_signed() { Size::Double } else { Size::working(ty) };
        match rhs {
            Value::Bits(bits) if mask_fields(bits, size).is_some() => {
                Inst::immediate(with_mask, size, ZR, self.register(lhs, FIRST), bits)
            }
            Value::Bits(-1) if op == Op::Xor => Inst::new(Op::Not, size, ZR, ZR, self.register(lhs, FIRST)),
            _ => self.on_registers(op, size, (lhs, rhs)),
        }
    }

    fn shift(&mut self, by_constant: Op, by_register: Op, size: Size, lhs: Value, count: Value) -> Inst {
        match count {
            Value::Bits(count) => {
                Inst::shift(by_constant, size, ZR, self.register(lhs, FIRST), count as u32 % size.bits())
            }
            _ => self.on_registers(by_register, size, (lhs, count)),
        }
    }

    pub(super) fn checked(&mut self, op: CheckedOp, dst: Var, lhs: Operand, rhs: Operand) {
        let (ty, lhs, rhs, result) = (self.ty(dst), self.value(lhs), self.value(rhs), self.result(dst));
        let overflows = match (op, ty) {
            // Most checked arithmetic is these two, and they need few decisions.
            (CheckedOp::Add, Ty::I64) => {
                self.set_flags(Op::AddFlags, Op::AddFlagsImmediate, Size::Double, result, commuted(lhs, rhs));
                Condition::Overflow
            }
            (CheckedOp::Sub, Ty::I64) => {
                self.set_flags(Op::SubFlags, Op::SubFlagsImmediate, Size::Double, result, (lhs, rhs));
                Condition::Overflow
            }
            (CheckedOp::Mul, Ty::I64 | Ty::U64 | Ty::Ptr) => self.checked_product(ty, result, commuted(lhs, rhs)),
            _ => self.checked_otherwise(op, ty, result, (lhs, rhs)),
        };
        self.fail_if(overflows, StopCode::IntegerOverflow);
        self.define(dst, result);
    }

    /// Adding a number sets the same flags as taking its negation away, unless it is 0.
    #[inline(always)]
    pub(super) fn set_flags(
        &mut self,
        op: Op,
        with_immediate: Op,
        size: Size,
        result: Reg,
        (lhs, rhs): (Value, Value),
    ) {
        let lhs = self.register(lhs, FIRST);
        match rhs {
            Value::Bits(bits) if fits_arithmetic(bits) => {
                self.emit(Inst::immediate(with_immediate, size, result, lhs, bits));
            }
            _ => {
                let rhs = self.register(rhs, SECOND);
                self.emit(Inst::new(op, size, result, lhs, rhs));
            }
        }
    }

    /// A product fits if its upper half only extends the lower.
    #[inline(always)]
    fn checked_product(&mut self, ty: Ty, result: Reg, (lhs, rhs): (Value, Value)) -> Condition {
        let lhs = self.register(lhs, FIRST);
        if ty == Ty::I64 && rhs == Value::Bits(2) {
            self.emit(Inst::wide(Op::AddFlags, result, lhs, lhs));
            return Condition::Overflow;
        }
        let (rhs, upper) = (self.register(rhs, SECOND), self.machine.scratch(THIRD));
        if ty == Ty::I64 {
            self.emit(Inst::wide(Op::SignedMultiplyHigh, upper, lhs, rhs));
            self.emit(Inst::wide(Op::Multiply, result, lhs, rhs));
            self.emit(Inst::wide(Op::Compare, ZR, upper, result).modified(Modifier::RightSigned, 63));
        } else {
            self.emit_any(Inst::wide(Op::MultiplyHigh, upper, lhs, rhs));
            self.emit_any(Inst::wide(Op::Multiply, result, lhs, rhs));
            self.emit_any(Inst::compare_with(upper, 0));
        }
        Condition::NotEqual
    }

    #[inline(never)]
    fn checked_otherwise(&mut self, op: CheckedOp, ty: Ty, result: Reg, (lhs, rhs): (Value, Value)) -> Condition {
        let has_carry = !ty.is_signed() && ty.size() >= 4;
        let exact = match op {
            CheckedOp::Add if has_carry => {
                self.set_flags(Op::AddFlags, Op::AddFlagsImmediate, Size::of(ty), result, commuted(lhs, rhs));
                return Condition::AboveOrEqual;
            }
            CheckedOp::Sub if has_carry => {
                self.set_flags(Op::SubFlags, Op::SubFlagsImmediate, Size::of(ty), result, (lhs, rhs));
                return Condition::Below;
            }
            CheckedOp::Add => self.sum(Size::Double, commuted(lhs, rhs)),
            CheckedOp::Sub => self.difference(Size::Double, lhs, rhs),
            CheckedOp::Mul => self.product(Size::Double, commuted(lhs, rhs)),
        };
        // The exact result fits 64 bits, so it is in range if narrowing leaves it the same.
        self.emit_any(Inst { d: result, ..exact });
        self.emit_any(Inst::wide(Op::Compare, ZR, result, result).modified(Modifier::extending(ty), 0));
        Condition::NotEqual
    }

    pub(super) fn unary(&mut self, op: UnaryOp, dst: Var, value: Value) {
        let ty = self.ty(dst);
        if ty.is_float() {
            return self.float_unary(op, ty, dst, value);
        }
        let reg = self.register(value, FIRST);
        let count = match op {
            UnaryOp::CountOnes => self.count_ones(reg),
            UnaryOp::LeadingZeros => Inst::wide(Op::LeadingZeros, ZR, reg, ZR),
            UnaryOp::TrailingZeros => {
                Inst::wide(Op::LeadingZeros, ZR, self.step(FIRST, Inst::wide(Op::ReverseBits, ZR, reg, ZR)), ZR)
            }
            _ => {
                let op = if op == UnaryOp::Neg { Op::Negate } else { Op::Not };
                return self.finish_wrapping(ty, dst, Inst::new(op, Size::working(ty), ZR, ZR, reg));
            }
        };
        self.finish(dst, count);
    }

    /// Only the vector unit counts bits. Without it we add neighbouring fields of 1, 2 and 4 bits, and then all bytes.
    fn count_ones(&mut self, mut reg: Reg) -> Inst {
        if self.settings.target.lends_vectors() {
            for op in [Op::BitsToFloat, Op::CountOnes, Op::SumBytes] {
                reg = self.step(FIRST_FLOAT, Inst::wide(op, ZR, reg, ZR));
            }
            return Inst::wide(Op::FloatToBits, ZR, reg, ZR);
        }
        for (width, mask) in [(1, 0x5555_5555_5555_5555_i64), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)] {
            let upper = self.step(SECOND, Inst::immediate(Op::AndImmediate, Size::Double, ZR, reg, !mask));
            let lower = self.step(FIRST, Inst::immediate(Op::AndImmediate, Size::Double, ZR, reg, mask));
            reg = self.step(FIRST, Inst::wide(Op::Add, ZR, lower, upper).modified(Modifier::Right, width));
        }
        let ones = self.register(Value::Bits(0x0101_0101_0101_0101), SECOND);
        Inst::shift(Op::ShiftRight, Size::Double, ZR, self.step(FIRST, Inst::wide(Op::Multiply, ZR, reg, ones)), 56)
    }
}

#[inline]
pub(super) fn high_product(ty: Ty) -> Op {
    if ty.is_signed() { Op::SignedMultiplyHigh } else { Op::MultiplyHigh }
}
