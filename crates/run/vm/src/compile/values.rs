//! Arithmetic, conversions and tests. Narrow integers are worked on in 64 bits, and then extended again.

use cerune_base::StopCode;
use cerune_pir::{self as pir, BinaryOp, CheckedOp, Cond, Operand, Ty, UnaryOp};

use super::function::{Translator, Value};
use super::operands::is_free_conversion;
use crate::{Inst, Op, Test};

impl Translator<'_> {
    pub fn unary(&mut self, op: UnaryOp, ty: Ty, a: u32, src: Operand) {
        let (b, sign) = (self.register(src), 1 << (ty.bits() - 1));
        match op {
            UnaryOp::Neg if ty.is_float() => self.compute(Op::Xor, a, b, Value::Immediate(sign)),
            UnaryOp::Abs => self.compute(Op::And, a, b, Value::Immediate(sign - 1)),
            UnaryOp::Not => self.compute(Op::Xor, a, b, Value::Immediate(ty.wrap(-1) as u64)),
            UnaryOp::Neg => {
                self.compute(Op::Mul, a, b, Value::Immediate(u64::MAX));
                self.wrap(ty, a, a);
            }
            // An `f64` has so many more digits that rounding twice changes no root.
            UnaryOp::Sqrt if ty == Ty::F32 => self.apply(&[Op::Promote, Op::Sqrt, Op::Demote], a, b),
            UnaryOp::Sqrt => self.apply(&[Op::Sqrt], a, b),
            UnaryOp::CountOnes => self.apply(&[Op::CountOnes], a, b),
            UnaryOp::LeadingZeros => self.apply(&[Op::LeadingZeros], a, b),
            UnaryOp::TrailingZeros => self.apply(&[Op::TrailingZeros], a, b),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Ty, a: u32, lhs: Operand, rhs: Operand) {
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        let by_type = |integer, single, double| match ty {
            Ty::F32 => single,
            Ty::F64 => double,
            _ => integer,
        };
        let code = match op {
            BinaryOp::Add => by_type(Op::Add, Op::AddF32, Op::AddF64),
            BinaryOp::Sub => by_type(Op::Sub, Op::SubF32, Op::SubF64),
            BinaryOp::Mul => by_type(Op::Mul, Op::MulF32, Op::MulF64),
            BinaryOp::Div => by_type(by_sign(Op::DivS, Op::DivU), Op::DivF32, Op::DivF64),
            BinaryOp::Rem => by_sign(Op::RemS, Op::RemU),
            BinaryOp::MulHigh => by_sign(Op::MulHighS, Op::MulHighU),
            BinaryOp::Shr => by_sign(Op::ShrS, Op::ShrU),
            BinaryOp::Shl => Op::Shl,
            BinaryOp::And => Op::And,
            BinaryOp::Or => Op::Or,
            BinaryOp::Xor => Op::Xor,
        };
        let commutes = matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let (b, c) = self.pair(lhs, rhs, commutes);
        self.compute(code, a, b, c);
        if matches!(code, Op::Add | Op::Sub | Op::Mul | Op::Shl) {
            self.wrap(ty, a, a);
        }
    }

    pub fn checked(&mut self, op: CheckedOp, ty: Ty, a: u32, lhs: Operand, rhs: Operand) {
        let [wrapping, signed, unsigned] = match op {
            CheckedOp::Add => [Op::Add, Op::AddCheckedS, Op::AddCheckedU],
            CheckedOp::Sub => [Op::Sub, Op::SubCheckedS, Op::SubCheckedU],
            CheckedOp::Mul => [Op::Mul, Op::MulCheckedS, Op::MulCheckedU],
        };
        let ((b, c), m) = (self.pair(lhs, rhs, op != CheckedOp::Sub), self.site());
        if ty.size() == 8 {
            return self.emit(Inst { a, b, m, ..Inst::of(if ty.is_signed() { signed } else { unsigned }) }.with(c));
        }
        self.compute(wrapping, a, b, c);
        let stop = Inst { b: a, code: StopCode::IntegerOverflow as u8, m, ..Inst::of(Op::StopIf) };
        if ty.is_signed() {
            let wrapped = self.scratch();
            self.wrap(ty, wrapped, a);
            self.emit(Inst { test: Test::Ne, ..stop }.with(Value::Register(wrapped)));
        } else {
            self.emit(Inst { test: Test::GtU, ..stop }.with(Value::Immediate(ty.wrap(-1) as u64)));
        }
    }

    pub fn convert(&mut self, from: Ty, to: Ty, a: u32, src: Operand) {
        let b = self.register(src);
        let to_integer = if to == Ty::U64 { Op::ToUnsigned } else { Op::ToSigned };
        match (from, to) {
            _ if is_free_conversion(from, to) => self.set(a, Value::Register(b)),
            (Ty::F32, Ty::F64) => self.apply(&[Op::Promote], a, b),
            (Ty::F64, Ty::F32) => self.apply(&[Op::Demote], a, b),
            (Ty::F32, _) => self.apply(&[Op::Promote, to_integer], a, b),
            (Ty::F64, _) => self.apply(&[to_integer], a, b),
            (Ty::U64, Ty::F32) => self.apply(&[Op::UnsignedToF32], a, b),
            (Ty::U64, Ty::F64) => self.apply(&[Op::UnsignedToF64], a, b),
            (_, Ty::F32) => self.apply(&[Op::SignedToF32], a, b),
            (_, Ty::F64) => self.apply(&[Op::SignedToF64], a, b),
            _ => self.wrap(to, a, b),
        }
    }

    /// An instruction `op` with the test and the operands of `test`.
    pub fn test(&mut self, op: Op, test: pir::Test) -> Inst {
        let [signed, unsigned, float] = match test.cond {
            Cond::Eq => [Test::Eq, Test::Eq, Test::EqF],
            Cond::Ne => [Test::Ne, Test::Ne, Test::NotEqF],
            Cond::Lt => [Test::LtS, Test::LtU, Test::LtF],
            Cond::Le => [Test::LeS, Test::LeU, Test::LeF],
            Cond::Gt => [Test::GtS, Test::GtU, Test::GtF],
            Cond::Ge => [Test::GeS, Test::GeU, Test::GeF],
            Cond::Below => [Test::LtU; 3],
            Cond::NotBelow => [Test::GeU; 3],
        };
        let [lhs, rhs] = [test.lhs, test.rhs].map(|operand| match (test.ty, self.value(operand)) {
            (Ty::F32, Value::Immediate(bits)) => Value::Immediate(f64::from(f32::from_bits(bits as u32)).to_bits()),
            (Ty::F32, Value::Register(register)) => {
                let promoted = self.scratch();
                self.apply(&[Op::Promote], promoted, register);
                Value::Register(promoted)
            }
            (_, value) => value,
        });
        let test = if test.ty.is_float() {
            float
        } else if test.ty.is_signed() {
            signed
        } else {
            unsigned
        };
        Inst { test, b: self.hold(lhs), ..Inst::of(op) }.with(rhs)
    }

    /// Only the right operand can be an immediate.
    fn pair(&mut self, lhs: Operand, rhs: Operand, commutes: bool) -> (u32, Value) {
        let (lhs, rhs) = if commutes && lhs.var().is_none() { (rhs, lhs) } else { (lhs, rhs) };
        (self.register(lhs), self.value(rhs))
    }

    fn apply(&mut self, ops: &[Op], a: u32, mut b: u32) {
        for &op in ops {
            self.emit(Inst { a, b: std::mem::replace(&mut b, a), ..Inst::of(op) });
        }
    }

    /// `a` is the low bits of `b`, as a `ty`.
    fn wrap(&mut self, ty: Ty, a: u32, b: u32) {
        match ty {
            Ty::I8 => self.apply(&[Op::ExtendI8], a, b),
            Ty::I16 => self.apply(&[Op::ExtendI16], a, b),
            Ty::I32 => self.apply(&[Op::ExtendI32], a, b),
            Ty::U8 | Ty::U16 | Ty::U32 => self.compute(Op::And, a, b, Value::Immediate(ty.wrap(-1) as u64)),
            _ => self.set(a, Value::Register(b)),
        }
    }
}
