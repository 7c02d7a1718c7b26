//! Floating-point arithmetic, and conversions. A product and a sum are never fused, since that would round otherwise.

use cerune_codegen::patterns::keeps_bits;
use cerune_pir::{BinaryOp, Operand, Ty, UnaryOp, Var};

use super::{FIRST, FIRST_FLOAT, Machine, SECOND_FLOAT, Selector, Value};
use crate::lir::*;

impl<M: Machine> Selector<'_, M> {
    pub(super) fn float_binary(&mut self, op: BinaryOp, ty: Ty, dst: Var, lhs: Operand, rhs: Operand) {
        let (lhs, rhs) = (self.register(self.value(lhs), FIRST_FLOAT), self.register(self.value(rhs), SECOND_FLOAT));
        let result = self.result(dst);
        let inst = |op| Inst::new(op, Size::working(ty), result, lhs, rhs);
        match op {
            BinaryOp::Add => self.emit(inst(Op::FloatAdd)),
            BinaryOp::Sub => self.emit(inst(Op::FloatSub)),
            BinaryOp::Mul => self.emit(inst(Op::FloatMultiply)),
            BinaryOp::Div => self.emit(inst(Op::FloatDivide)),
            _ => unreachable!("floats have four operations"),
        }
        self.define(dst, result);
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, ty: Ty, dst: Var, value: Value) {
        let op = match op {
            UnaryOp::Neg => Op::FloatNegate,
            UnaryOp::Abs => Op::FloatMagnitude,
            _ => Op::FloatRoot,
        };
        let reg = self.register(value, FIRST_FLOAT);
        self.finish(dst, Inst::unary(op, Size::of(ty), ZR, reg));
    }

    pub(super) fn convert(&mut self, dst: Var, from: Ty, value: Value) {
        let to = self.ty(dst);
        if keeps_bits(from, to) {
            return self.copy(dst, value);
        }
        let reg = self.register(value, if from.is_float() { FIRST_FLOAT } else { FIRST });
        let (op, float) = match (from.is_float(), to.is_float()) {
            (false, false) => return self.finish(dst, Inst::extend(to, ZR, reg)),
            (false, true) => (if from == Ty::U64 { Op::UnsignedToFloat } else { Op::SignedToFloat }, to),
            (true, false) => (if to == Ty::U64 { Op::FloatToUnsigned } else { Op::FloatToSigned }, from),
            (true, true) => (if to == Ty::F64 { Op::FloatWiden } else { Op::FloatNarrow }, from),
        };
        self.finish(dst, Inst::unary(op, Size::of(float), ZR, reg));
    }

    pub(super) fn bitcast(&mut self, dst: Var, from: Ty, value: Value) {
        let (op, reserved) = if from.is_float() { (Op::FloatToBits, FIRST_FLOAT) } else { (Op::BitsToFloat, FIRST) };
        let reg = self.register(value, reserved);
        self.finish(dst, Inst::unary(op, Size::of(from), ZR, reg));
    }
}
