//! Integer arithmetic, wrapping and checked.

use cerune_base::{Cpu, StopCode};
use cerune_pir::{BinaryOp, CheckedOp, Operand, Ty, UnaryOp, Var};

use super::{Machine, Selector, Value, truncated};
use crate::lir::*;
use crate::vector::{BASELINE, PROCESSOR};

impl<M: Machine> Selector<'_, M> {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, ty: Ty, dst: Var, lhs: Operand, rhs: Operand) {
        let (lhs, rhs) = (self.value(lhs), self.value(rhs));
        let result = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                let result = match op {
                    BinaryOp::Add => self.wrapping_add(Size::working(ty), dst, lhs, rhs),
                    BinaryOp::Sub if let (Ty::U64, Value::Bits(bits @ 1..0x8000_0000)) = (ty, rhs) => {
                        self.wrapping_add(Size::Quad, dst, lhs, Value::Bits(-bits))
                    }
                    BinaryOp::Sub => self.two_address(Op::Sub, Size::working(ty), dst, (lhs, rhs)),
                    _ => self.wrapping_multiply(Size::working(ty), dst, lhs, rhs),
                };
                self.normalize_for(dst, ty, result);
                result
            }
            BinaryOp::And => self.bitwise(Op::And, ty, dst, lhs, rhs),
            BinaryOp::Or => self.bitwise(Op::Or, ty, dst, lhs, rhs),
            BinaryOp::Xor => self.bitwise(Op::Xor, ty, dst, lhs, rhs),
            BinaryOp::Shl | BinaryOp::Shr => self.shift(op, ty, dst, lhs, rhs),
            BinaryOp::Div | BinaryOp::Rem => self.divide(op == BinaryOp::Rem, ty, dst, lhs, rhs),
            BinaryOp::MulHigh => {
                let (lhs, rhs) = self.commuted(dst, lhs, rhs);
                self.wide_multiply(ty.is_signed(), rhs, lhs);
                RDX
            }
        };
        self.define(dst, result);
    }

    /// The upper half of a product and then its lower half, as a hash wants them, take one instruction.
    pub(super) fn multiply_both_halves(&mut self, position: usize) -> bool {
        let [
            cerune_pir::Inst::Binary { dst: high, lhs, rhs, .. },
            cerune_pir::Inst::Binary { op: BinaryOp::Mul, dst: low, lhs: same_lhs, rhs: same_rhs },
            ..,
        ] = self.function.insts[position..]
        else {
            return false;
        };
        let are_halves =
            (lhs, rhs) == (same_lhs, same_rhs) && ![lhs, rhs].contains(&high.into()) && self.ty(low) == self.ty(high);
        if !are_halves || !self.settings.options.optimize {
            return false;
        }
        let (lhs, rhs) = self.commuted(high, self.value(lhs), self.value(rhs));
        self.wide_multiply(self.ty(high).is_signed(), rhs, lhs);
        self.define(high, RDX);
        self.define(low, RAX);
        true
    }

    /// Extends the result of an operation of size [`Size::working`] to 64 bits.
    #[inline(always)]
    pub(super) fn normalize(&mut self, ty: Ty, reg: Reg) {
        if ty.size() < 8 && ty != Ty::U32 {
            self.extend(ty, reg, reg.into());
        }
    }

    #[inline(always)]
    fn normalize_for(&mut self, dst: Var, ty: Ty, reg: Reg) {
        if ty != Ty::I32 || !self.loose.has(dst) {
            self.normalize(ty, reg);
        }
    }

    /// To any integer, from an `i32` that may not be extended.
    pub(super) fn convert_loose(&mut self, dst: Var, value: Value) {
        let (to, source, result) = (self.ty(dst), self.source(value, RAX), self.result(dst));
        self.extend(if to.size() == 8 { Ty::I32 } else { to }, result, source);
        self.define(dst, result);
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, ty: Ty, to: Reg, from: Rm) {
        match from {
            Rm::Mem(Mem { base, index: Reg::NONE, offset, .. }) if ty.size() == 8 => self.load_word(to, base, offset),
            _ => self.extend_any(ty, to, from),
        }
    }

    #[inline(never)]
    fn extend_any(&mut self, ty: Ty, to: Reg, from: Rm) {
        if ty.size() == 8 {
            self.emit(Inst::new(Op::Move, Size::Quad, to, from));
        } else if ty == Ty::U8 {
            self.emit(Inst::extend(Ty::U8, to, from));
        } else {
            self.emit_all(&[Inst::extend(ty, to, from)]);
        }
    }

    /// `reg op= value`, for `Add` to `Compare`.
    #[inline(always)]
    pub(super) fn apply(&mut self, op: Op, size: Size, reg: Reg, value: Value) {
        match value {
            Value::Bits(bits) if size < Size::Quad || fits_i32(bits) => {
                self.emit(Inst::immediate(op.with_immediate(), size, reg, truncated(bits, size)));
            }
            _ => {
                let source = self.source(value, RCX);
                self.emit(Inst::new(op, size, reg, source));
            }
        }
    }

    #[inline(never)]
    pub(super) fn apply_any(&mut self, op: Op, size: Size, reg: Reg, value: Value) {
        self.apply(op, size, reg, value);
    }

    #[inline(always)]
    fn two_address(&mut self, op: Op, size: Size, dst: Var, (lhs, rhs): (Value, Value)) -> Reg {
        let result = self.result_before(dst, lhs, rhs);
        if size == Size::Quad {
            self.apply(op, Size::Quad, result, rhs);
        } else {
            self.apply_any(op, size, result, rhs);
        }
        result
    }

    fn wrapping_add(&mut self, size: Size, dst: Var, lhs: Value, rhs: Value) -> Reg {
        let (lhs, rhs) = self.commuted(dst, lhs, rhs);
        match (lhs, rhs) {
            (Value::Reg(base), Value::Bits(bits)) if lhs != self.machine.home(dst) && fits_i32(bits) => {
                let result = self.result(dst);
                self.emit(Inst::new(Op::Lea, size, result, Rm::at(base, bits as i32)));
                result
            }
            operands => self.two_address(Op::Add, size, dst, operands),
        }
    }

    fn wrapping_multiply(&mut self, size: Size, dst: Var, lhs: Value, rhs: Value) -> Reg {
        match self.commuted(dst, lhs, rhs) {
            (factor, Value::Bits(bits)) if bits > 1 && bits.count_ones() == 1 && bits.ilog2() < 8 * size.bytes() => {
                let result = self.result_from(dst, factor);
                self.shift_by(Op::ShiftLeft, size, result, bits.ilog2());
                result
            }
            (Value::Reg(factor), Value::Bits(bits @ (3 | 5 | 9))) => {
                let result = self.result(dst);
                self.emit_all(&[Inst::new(Op::Lea, size, result, Rm::indexed(factor, factor, bits.ilog2() as u8, 0))]);
                result
            }
            operands => self.multiply(size, dst, operands),
        }
    }

    fn multiply(&mut self, size: Size, dst: Var, (lhs, rhs): (Value, Value)) -> Reg {
        match rhs {
            Value::Bits(bits) if size < Size::Quad || fits_i32(bits) => {
                let (source, result) = (self.source(lhs, RAX), self.result(dst));
                self.emit(Inst::new(Op::MultiplyImmediate, size, result, source).with(truncated(bits, size)));
                result
            }
            _ => {
                let (result, source) = (self.result_before(dst, lhs, rhs), self.source(rhs, RCX));
                self.emit(Inst::new(Op::Multiply, size, result, source));
                result
            }
        }
    }

    /// Leaves the whole product in `rdx:rax`.
    #[inline(always)]
    pub(super) fn wide_multiply(&mut self, is_signed: bool, in_rax: Value, other: Value) {
        let source = self.source(other, RCX);
        self.load(RAX, in_rax);
        self.emit(Inst::unary(if is_signed { Op::WideSignedMultiply } else { Op::WideMultiply }, Size::Quad, source));
    }

    /// On extended operands these give an extended result.
    fn bitwise(&mut self, op: Op, ty: Ty, dst: Var, lhs: Value, rhs: Value) -> Reg {
        let (lhs, rhs) = self.commuted(dst, lhs, rhs);
        let kept = match (op, rhs) {
            (Op::And, Value::Bits(0xff)) => Ty::U8,
            (Op::And, Value::Bits(0xffff)) => Ty::U16,
            (Op::And, Value::Bits(0xffff_ffff)) => Ty::U32,
            _ => {
                let clears_high_half = op == Op::And && matches!(rhs, Value::Bits(bits) if fits_u32(bits));
                let is_long = clears_high_half || (ty.size() < 8 && !ty.is_signed());
                let result = self.result_before(dst, lhs, rhs);
                self.apply_any(op, if is_long { Size::Long } else { Size::Quad }, result, rhs);
                return result;
            }
        };
        let (source, result) = (self.source(lhs, RAX), self.result(dst));
        self.extend(kept, result, source);
        result
    }

    fn shift(&mut self, op: BinaryOp, ty: Ty, dst: Var, lhs: Value, count: Value) -> Reg {
        let (by_constant, by_cl, size) = match op {
            BinaryOp::Shl => (Op::ShiftLeft, Op::ShiftLeftByCl, Size::working(ty)),
            _ if ty.is_signed() => (Op::ShiftSigned, Op::ShiftSignedByCl, Size::Quad),
            _ => (Op::ShiftRight, Op::ShiftRightByCl, Size::working(ty)),
        };
        let result = self.result_before(dst, lhs, count);
        if let Value::Bits(count) = count {
            self.shift_by(by_constant, size, result, count as u32 & 63);
        } else {
            self.load(RCX, count);
            self.emit_all(&[Inst::unary(by_cl, size, result)]);
        }
        if op == BinaryOp::Shl {
            self.normalize_for(dst, ty, result);
        }
        result
    }

    #[inline(always)]
    pub(super) fn shift_by(&mut self, op: Op, size: Size, reg: Reg, count: u32) {
        if count > 0 {
            self.emit(Inst::immediate(op, size, reg, count));
        }
    }

    pub(super) fn checked(&mut self, op: CheckedOp, dst: Var, lhs: Operand, rhs: Operand) {
        let (ty, lhs, rhs) = (self.ty(dst), self.value(lhs), self.value(rhs));
        if ty == Ty::I64 && op != CheckedOp::Mul {
            // Most checked arithmetic is this, and it needs few decisions.
            let result = match op {
                CheckedOp::Add => self.two_address(Op::Add, Size::Quad, dst, self.commuted(dst, lhs, rhs)),
                _ => self.two_address(Op::Sub, Size::Quad, dst, (lhs, rhs)),
            };
            self.fail_if(Condition::Overflow, StopCode::IntegerOverflow);
            return self.define(dst, result);
        }
        let (size, operands) = (Size::of(ty), self.commuted(dst, lhs, rhs));
        let carried = if ty.is_signed() { Condition::Overflow } else { Condition::Below };
        let (result, overflows) = match (op, ty) {
            (CheckedOp::Add, _) => (self.two_address(Op::Add, size, dst, operands), carried),
            (CheckedOp::Sub, _) => (self.two_address(Op::Sub, size, dst, (lhs, rhs)), carried),
            (CheckedOp::Mul, Ty::I64) if operands.1 == Value::Bits(2) => {
                let result = self.result_from(dst, operands.0);
                self.emit(Inst::new(Op::Add, Size::Quad, result, result));
                (result, Condition::Overflow)
            }
            (CheckedOp::Mul, Ty::I32 | Ty::I64) => (self.multiply(size, dst, operands), Condition::Overflow),
            (CheckedOp::Mul, Ty::U64 | Ty::Ptr) => {
                self.wide_multiply(false, operands.1, operands.0);
                (RAX, Condition::Overflow)
            }
            // The exact product fits 64 bits, so it is in range if narrowing leaves it the same.
            (CheckedOp::Mul, _) => {
                let (product, narrowed) = (self.multiply(Size::Quad, dst, operands), self.machine.scratch(RCX));
                let compare = Inst::new(Op::Compare, Size::Quad, narrowed, product);
                self.emit_all(&[Inst::extend(ty, narrowed, product), compare]);
                (product, Condition::NotEqual)
            }
        };
        self.fail_if(overflows, StopCode::IntegerOverflow);
        if ty.is_signed() && overflows == Condition::Overflow {
            self.normalize_for(dst, ty, result);
        }
        self.define(dst, result);
    }

    pub(super) fn unary(&mut self, op: UnaryOp, dst: Var, src: Operand) {
        let (ty, value) = (self.ty(dst), self.value(src));
        let result = match op {
            _ if ty.is_float() => self.float_unary(op, ty, dst, value),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => self.count_bits(op, value),
            _ => {
                let result = self.result_from(dst, value);
                let op = if op == UnaryOp::Neg { Op::Negate } else { Op::Not };
                self.emit_all(&[Inst::unary(op, Size::working(ty), result)]);
                self.normalize(ty, result);
                result
            }
        };
        self.define(dst, result);
    }

    /// Baseline x86-64 has no instruction for any of the three.
    fn count_bits(&mut self, op: UnaryOp, value: Value) -> Reg {
        let result = self.scratch_with(value, RAX);
        let newer = match op {
            UnaryOp::CountOnes => Op::CountOnes,
            UnaryOp::LeadingZeros => Op::LeadingZeros,
            _ => Op::TrailingZeros,
        };
        let count = Inst::new(newer, Size::Quad, result, result);
        let count_slowly = |selector: &mut Self| match op {
            UnaryOp::CountOnes => selector.add_up_bits(result),
            _ => selector.search_for_bit(op == UnaryOp::LeadingZeros, result),
        };
        match self.settings.options.cpu {
            Cpu::Level3 => self.emit_all(&[count]),
            _ if self.settings.options.asks_processor(self.function, op) => {
                let [older, done] = [(); 2].map(|()| self.machine.new_label());
                let ask = Inst::immediate(Op::CompareImmediate, Size::Byte, PROCESSOR, BASELINE);
                self.emit_all(&[ask, Inst::jump_if(Condition::BelowOrEqual, older).rarely(), count]);
                self.emit_all(&[Inst::jump(done), Inst::label(older)]);
                count_slowly(self);
                self.emit_all(&[Inst::label(done)]);
            }
            _ => count_slowly(self),
        }
        result
    }

    fn search_for_bit(&mut self, is_leading: bool, result: Reg) {
        // The leading count is the highest bit's number xor 63.
        let (search, if_zero) = if is_leading { (Op::HighestBit, 64 ^ 63) } else { (Op::LowestBit, 64) };
        let if_zero = self.scratch_with(Value::Bits(if_zero), RCX);
        let choose = Inst::new(Op::MoveIf, Size::Long, result, if_zero).when(Condition::Equal);
        self.emit_all(&[Inst::new(search, Size::Quad, result, result), choose]);
        if is_leading {
            self.apply_any(Op::Xor, Size::Long, result, Value::Bits(63));
        }
    }

    /// Adds neighbouring fields of 1, 2 and 4 bits, and then all bytes.
    fn add_up_bits(&mut self, result: Reg) {
        for (width, mask) in [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)] {
            let (mask, upper) = (self.scratch_with(Value::Bits(mask), RCX), self.machine.scratch(RDX));
            self.emit_all(&[
                Inst::copy(upper, result),
                Inst::immediate(Op::ShiftRight, Size::Quad, upper, width),
                Inst::new(Op::And, Size::Quad, upper, mask),
                Inst::new(Op::And, Size::Quad, result, mask),
                Inst::new(Op::Add, Size::Quad, result, upper),
            ]);
        }
        let ones = self.scratch_with(Value::Bits(0x0101_0101_0101_0101), RCX);
        let top_byte = Inst::immediate(Op::ShiftRight, Size::Quad, result, 56);
        self.emit_all(&[Inst::new(Op::Multiply, Size::Quad, result, ones), top_byte]);
    }
}
