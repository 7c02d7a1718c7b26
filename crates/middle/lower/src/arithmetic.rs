//! The language's operators on numbers, with their checks in the order that it gives.
//!
//! A check is left out where a constant operand rules the failure out. Where one makes the failure certain, the
//! constant goes into a variable first, so that no back end meets a division by a literal 0.

use cerune_base::StopCode;
use cerune_hir as hir;
use cerune_pir::{BinaryOp, CheckedOp, Cond, Inst, Operand, Ty, UnaryOp, Var};

use crate::builder::Builder;

#[inline]
pub(crate) fn condition(op: hir::CompareOp) -> Cond {
    match op {
        hir::CompareOp::Eq => Cond::Eq,
        hir::CompareOp::Ne => Cond::Ne,
        hir::CompareOp::Lt => Cond::Lt,
        hir::CompareOp::Le => Cond::Le,
        hir::CompareOp::Gt => Cond::Gt,
        hir::CompareOp::Ge => Cond::Ge,
    }
}

impl Builder<'_> {
    pub fn unary_operator(&mut self, op: hir::UnaryOp, ty: Ty, dst: Var, src: Operand) {
        let inst = match op {
            hir::UnaryOp::Negate if ty.is_float() => Inst::Unary { op: UnaryOp::Neg, dst, src },
            hir::UnaryOp::Negate => Inst::Checked { op: CheckedOp::Sub, dst, lhs: Operand::ZERO, rhs: src },
            hir::UnaryOp::Not => Inst::Binary { op: BinaryOp::Xor, dst, lhs: src, rhs: self.int(1) },
            hir::UnaryOp::Complement => Inst::Unary { op: UnaryOp::Not, dst, src },
        };
        self.push(inst);
    }

    #[inline]
    pub fn binary_operator(&mut self, op: hir::BinaryOp, ty: Ty, dst: Var, lhs: Operand, mut rhs: Operand) {
        use hir::BinaryOp as Source;
        let checked = |op| Inst::Checked { op, dst, lhs, rhs };
        let op = match op {
            Source::Add if !ty.is_float() => return self.push(checked(CheckedOp::Add)),
            Source::Sub if !ty.is_float() => return self.push(checked(CheckedOp::Sub)),
            Source::Mul if !ty.is_float() => return self.push(checked(CheckedOp::Mul)),
            Source::Add | Source::WrappingAdd => BinaryOp::Add,
            Source::Sub | Source::WrappingSub => BinaryOp::Sub,
            Source::Mul | Source::WrappingMul => BinaryOp::Mul,
            Source::And => BinaryOp::And,
            Source::Or => BinaryOp::Or,
            Source::Xor => BinaryOp::Xor,
            Source::Div => {
                if !ty.is_float() {
                    rhs = self.divisor(ty, lhs, rhs);
                }
                BinaryOp::Div
            }
            Source::Rem => {
                rhs = self.modulus(ty, rhs);
                BinaryOp::Rem
            }
            Source::Shl => return self.checked_shift_left(ty, dst, lhs, rhs),
            Source::Shr | Source::WrappingShl => {
                rhs = self.shift_count(ty, rhs);
                if op == Source::Shr { BinaryOp::Shr } else { BinaryOp::Shl }
            }
        };
        self.push(Inst::Binary { op, dst, lhs, rhs });
    }

    fn nonzero(&mut self, code: StopCode, ty: Ty, value: Operand) -> Operand {
        if self.bits(value).is_some_and(|bits| bits != 0) {
            return value;
        }
        let value = self.in_variable(ty, value);
        self.check(code, Cond::Ne, ty, value, Operand::ZERO);
        value
    }

    fn may_be_minus_one(&self, ty: Ty, value: Operand) -> bool {
        ty.is_signed() && self.bits(value).is_none_or(|bits| bits == -1)
    }

    fn divisor(&mut self, ty: Ty, lhs: Operand, rhs: Operand) -> Operand {
        let rhs = self.nonzero(StopCode::DivisionByZero, ty, rhs);
        if !self.may_be_minus_one(ty, rhs) {
            return rhs;
        }
        let least = ty.bounds().0 as i64;
        if self.bits(lhs).is_some_and(|bits| bits != least) {
            return rhs;
        }
        let (rhs, minus_one, least) = (self.in_variable(ty, rhs), self.int(-1), self.int(least));
        let negated = self.select(ty, (Cond::Eq, ty, rhs, minus_one), lhs, Operand::ZERO);
        self.check(StopCode::DivisionOverflow, Cond::Ne, ty, negated, least);
        rhs
    }

    /// Anything % -1 is 0, as is anything % 1, which no machine traps on.
    fn modulus(&mut self, ty: Ty, rhs: Operand) -> Operand {
        let rhs = self.nonzero(StopCode::RemainderByZero, ty, rhs);
        if !self.may_be_minus_one(ty, rhs) {
            return rhs;
        }
        let (one, minus_one) = (self.int(1), self.int(-1));
        if rhs == minus_one { one } else { self.select(ty, (Cond::Eq, ty, rhs, minus_one), one, rhs) }
    }

    fn shift_count(&mut self, ty: Ty, count: Operand) -> Operand {
        if self.bits(count).is_some_and(|bits| (bits as u64) < u64::from(ty.bits())) {
            return count;
        }
        let (count, width) = (self.in_variable(ty, count), self.int(ty.bits().into()));
        self.check(StopCode::InvalidShiftCount, Cond::Below, ty, count, width);
        count
    }

    fn checked_shift_left(&mut self, ty: Ty, dst: Var, lhs: Operand, count: Operand) {
        let count = self.shift_count(ty, count);
        let greatest = ty.bounds().1;
        match self.bits(count) {
            Some(0) => self.push(Inst::Copy { dst, src: lhs }),
            Some(bits) if !ty.is_signed() => {
                let limit = self.int((greatest >> bits) as i64);
                self.check(StopCode::IntegerOverflow, Cond::Le, ty, lhs, limit);
                self.push(Inst::Binary { op: BinaryOp::Shl, dst, lhs, rhs: count });
            }
            Some(bits) if 1 << bits <= greatest => {
                let factor = self.int(1 << bits);
                self.push(Inst::Checked { op: CheckedOp::Mul, dst, lhs, rhs: factor });
            }
            _ => {
                let shifted = self.binary(BinaryOp::Shl, ty, lhs, count);
                let restored = self.binary(BinaryOp::Shr, ty, shifted, count);
                self.check(StopCode::IntegerOverflow, Cond::Eq, ty, restored, lhs);
                self.push(Inst::Copy { dst, src: shifted });
            }
        }
    }
}
