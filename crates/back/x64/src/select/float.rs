//! Floating-point arithmetic, and conversions.

use cerune_base::StopCode;
use cerune_codegen::patterns::keeps_bits;
use cerune_pir::{self as pir, BinaryOp, Cond, Operand, Ty, UnaryOp, Var};

use super::{Machine, Selector, Value};
use crate::lir::*;

impl<M: Machine> Selector<'_, M> {
    pub(super) fn float_binary(&mut self, op: BinaryOp, ty: Ty, dst: Var, lhs: Operand, rhs: Operand) {
        let operands = (self.value(lhs), self.value(rhs));
        let (op, operands) = match op {
            BinaryOp::Add => (Op::FloatAdd, self.commuted(dst, operands.0, operands.1)),
            BinaryOp::Mul => (Op::FloatMultiply, self.commuted(dst, operands.0, operands.1)),
            BinaryOp::Sub => (Op::FloatSub, operands),
            BinaryOp::Div => (Op::FloatDivide, operands),
            _ => unreachable!("floats have four operations"),
        };
        self.float_two_address(op, ty, dst, operands);
    }

    pub(super) fn float_two_address(&mut self, op: Op, ty: Ty, dst: Var, (lhs, rhs): (Value, Value)) {
        let (result, source) = (self.result_before(dst, lhs, rhs), self.source(rhs, XMM14));
        self.emit(Inst::new(op, Size::of(ty), result, source));
        self.define(dst, result);
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, ty: Ty, dst: Var, value: Value) -> Reg {
        let result = self.result_from(dst, value);
        let sign = 1_i64 << (ty.bits() - 1);
        let inst = match op {
            UnaryOp::Neg => Inst::new(Op::FloatXor, Size::Long, result, self.register(Value::Bits(sign), XMM14)),
            UnaryOp::Abs => Inst::new(Op::FloatAnd, Size::Long, result, self.register(Value::Bits(!sign), XMM14)),
            _ => Inst::new(Op::FloatRoot, Size::of(ty), result, Rm::None),
        };
        self.emit_all(&[inst]);
        result
    }

    pub(super) fn convert(&mut self, dst: Var, from: Ty, value: Value) {
        let to = self.ty(dst);
        let result = match (from.is_float(), to.is_float()) {
            _ if keeps_bits(from, to) => return self.copy(dst, value),
            (false, false) => {
                let (source, result) = (self.source(value, RAX), self.result(dst));
                self.extend(to, result, source);
                result
            }
            (false, true) => self.integer_to_float(from, to, dst, value),
            (true, false) if to == Ty::U64 => self.float_to_u64(from, value),
            (true, false) => {
                let (source, result) = (self.source(value, XMM15), self.result(dst));
                self.emit(truncation(from, result, source));
                result
            }
            (true, true) => {
                let result = self.result_from(dst, value);
                self.emit_all(&[Inst::on_reg(if to == Ty::F64 { Op::FloatWiden } else { Op::FloatNarrow }, result)]);
                result
            }
        };
        self.define(dst, result);
    }

    /// Takes `trunc<i64>` and its three checks as one, if they start at `position`, and returns their count. The
    /// machine's conversion gives MIN for all that the checks refuse, so one test of the result does.
    pub(super) fn checked_truncation(&mut self, position: usize) -> Option<usize> {
        let function = self.function;
        let insts: &[pir::Inst; 5] = function.insts[position..].first_chunk()?;
        let [
            pir::Inst::Unary { op: UnaryOp::Abs, dst: magnitude, src },
            ref checks @ ..,
            pir::Inst::Convert { dst, from: Ty::F64, src: converted },
        ] = *insts
        else {
            return None;
        };
        let expected = [
            (StopCode::ConversionNotFinite, Cond::Lt, magnitude.into(), f64::INFINITY),
            (StopCode::ConversionOutOfRange, Cond::Ge, src, i64::MIN as f64),
            (StopCode::ConversionOutOfRange, Cond::Lt, src, -(i64::MIN as f64)),
        ];
        let origin = function.origins[position];
        let is_match = checks.iter().zip(expected).all(|(check, (code, cond, lhs, bound))| {
            matches!(*check, pir::Inst::Check { code: found, test } if (found, test.cond, test.lhs) == (code, cond, lhs)
                && function.constant_bits(test.rhs) == Some(bound.to_bits() as i64))
        });
        let is_match = is_match && converted == src && self.ty(dst) == Ty::I64 && function.site(origin).is_some();
        let is_one_node = function.origins[position..][..insts.len()].iter().all(|&other| other == origin);
        if !is_match || !is_one_node || !self.machine.is_confined(magnitude, position..=position + 1) {
            return None;
        }
        let (source, result) = (self.register(self.value(src), XMM15), self.result(dst));
        self.emit(Inst::new(Op::Truncate, Size::Quad, result, source));
        self.define(dst, result);
        Some(insts.len())
    }

    fn integer_to_float(&mut self, from: Ty, to: Ty, dst: Var, value: Value) -> Reg {
        let result = self.result(dst);
        let op = if to == Ty::F64 { Op::IntegerToDouble } else { Op::IntegerToSingle };
        // The conversion writes only part of the register, and would wait for the rest.
        self.emit(Inst::on_reg(Op::FloatZero, result));
        if from != Ty::U64 {
            let source = self.source(value, RAX);
            self.emit(Inst::new(op, Size::Quad, result, source));
            return result;
        }
        // From 2^63 on, convert half of the value, keeping its lowest bit for the rounding, and double that.
        let (whole, done) = (self.register(value, RDX), self.machine.new_label());
        let (half, low_bit) = (self.scratch_with(Value::Reg(whole), RAX), self.scratch_with(Value::Reg(whole), RCX));
        self.emit_all(&[
            Inst::immediate(Op::ShiftRight, Size::Quad, half, 1),
            Inst::immediate(Op::AndImmediate, Size::Long, low_bit, 1),
            Inst::new(Op::Or, Size::Quad, half, low_bit),
            Inst::new(Op::Test, Size::Quad, whole, whole),
            Inst::new(Op::MoveIf, Size::Quad, half, whole).when(Condition::NoSign),
            Inst::new(op, Size::Quad, result, half),
            Inst::jump_if(Condition::NoSign, done),
            Inst::new(Op::FloatAdd, Size::of(to), result, result),
            Inst::label(done),
        ]);
        result
    }

    /// From 2^63 on the machine's conversion gives only the top bit, and that of `value - 2^63` gives the rest.
    fn float_to_u64(&mut self, from: Ty, value: Value) -> Reg {
        let top = (1_u64 << 63) as f64;
        let top = if from == Ty::F64 { top.to_bits() as i64 } else { (top as f32).to_bits().into() };
        let (float, top) = (self.scratch_with(value, XMM15), self.source(Value::Bits(top), XMM14));
        let [result, rest, is_large] = [RAX, RCX, RDX].map(|reserved| self.machine.scratch(reserved));
        self.emit_all(&[
            truncation(from, result, float.into()),
            Inst::new(Op::FloatSub, Size::of(from), float, top),
            truncation(from, rest, float.into()),
            Inst::copy(is_large, result),
            Inst::immediate(Op::ShiftSigned, Size::Quad, is_large, 63),
            Inst::new(Op::And, Size::Quad, rest, is_large),
            Inst::new(Op::Or, Size::Quad, result, rest),
        ]);
        result
    }

    pub(super) fn bitcast(&mut self, dst: Var, from: Ty, value: Value) {
        let result = self.result(dst);
        let inst = if from.is_float() {
            Inst::new(Op::FloatToBits, Size::of(from), self.register(value, XMM15), result)
        } else {
            Inst::new(Op::BitsToFloat, Size::of(from), result, self.register(value, RAX))
        };
        self.emit_all(&[inst]);
        self.define(dst, result);
    }
}

#[inline(always)]
fn truncation(from: Ty, result: Reg, source: Rm) -> Inst {
    Inst::new(if from == Ty::F64 { Op::DoubleToInteger } else { Op::SingleToInteger }, Size::Quad, result, source)
}
