//! Comparisons, and the branches and choices that hang on them. Every test comes down to one [`Condition`].

use cerune_base::List;
use cerune_codegen::patterns::follows;
use cerune_link::Referent;
use cerune_pir::{BlockId, Cond, Operand, Test, Var};

use super::{Machine, Selector, Value};
use crate::lir::*;

impl<M: Machine> Selector<'_, M> {
    /// Sets the flags, and returns the condition under which `test` holds. Leaves `rdx` alone.
    pub(super) fn test(&mut self, test: &Test) -> Condition {
        let (lhs, rhs) = (self.value(test.lhs), self.value(test.rhs));
        if test.ty.is_float() {
            return self.float_test(test, lhs, rhs);
        }
        let condition = match (test.cond, test.ty.is_signed()) {
            (Cond::Eq, _) => Condition::Equal,
            (Cond::Ne, _) => Condition::NotEqual,
            (Cond::Lt, true) => Condition::Less,
            (Cond::Le, true) => Condition::LessOrEqual,
            (Cond::Gt, true) => Condition::Greater,
            (Cond::Ge, true) => Condition::GreaterOrEqual,
            (Cond::Lt, false) | (Cond::Below, _) => Condition::Below,
            (Cond::Le, false) => Condition::BelowOrEqual,
            (Cond::Gt, false) => Condition::Above,
            (Cond::Ge, false) | (Cond::NotBelow, _) => Condition::AboveOrEqual,
        };
        let size = Size::working(test.ty);
        match (lhs, rhs) {
            (Value::Reg(reg), Value::Reg(other)) => self.compare_registers(size, reg, other),
            (Value::Reg(reg), Value::Bits(bits)) if fits_i32(bits) => self.compare_with_constant(size, reg, bits),
            (Value::Bits(_), _) => {
                self.compare_any(size, rhs, lhs);
                return condition.mirrored();
            }
            _ => self.compare_any(size, lhs, rhs),
        }
        condition
    }

    fn compare_registers(&mut self, size: Size, lhs: Reg, rhs: Reg) {
        self.emit(Inst::new(Op::Compare, wide_or_long(size), lhs, rhs));
    }

    fn compare_with_constant(&mut self, size: Size, reg: Reg, bits: i64) {
        if bits == 0 {
            // This sets the flags just as comparing with 0 does.
            self.emit(Inst::new(Op::Test, wide_or_long(size), reg, reg));
        } else {
            self.emit(Inst::immediate(Op::CompareImmediate, wide_or_long(size), reg, bits));
        }
    }

    #[inline(never)]
    fn compare_any(&mut self, size: Size, lhs: Value, rhs: Value) {
        match (lhs, rhs) {
            (Value::Reg(reg), Value::Bits(0)) => self.compare_with_constant(size, reg, 0),
            (Value::Frame(offset), Value::Bits(bits)) if fits_i32(bits) => {
                self.emit(Inst::immediate(Op::CompareImmediate, size, Rm::at(RBP, offset), bits));
            }
            _ => {
                let reg = self.register(lhs, RAX);
                if size == Size::Quad {
                    self.apply(Op::Compare, Size::Quad, reg, rhs);
                } else {
                    self.apply_any(Op::Compare, size, reg, rhs);
                }
            }
        }
    }

    /// A NaN sets the flags for "below", so each order is tested as "above".
    fn float_test(&mut self, test: &Test, lhs: Value, rhs: Value) -> Condition {
        let size = Size::of(test.ty);
        let (lhs, rhs, condition) = match test.cond {
            Cond::Gt => (lhs, rhs, Condition::Above),
            Cond::Ge | Cond::NotBelow => (lhs, rhs, Condition::AboveOrEqual),
            Cond::Lt | Cond::Below => (rhs, lhs, Condition::Above),
            Cond::Le => (rhs, lhs, Condition::AboveOrEqual),
            Cond::Eq if lhs == rhs => (lhs, rhs, Condition::NoParity),
            Cond::Ne if lhs == rhs => (lhs, rhs, Condition::Parity),
            Cond::Eq | Cond::Ne => {
                let (mask, source) = (self.scratch_with(lhs, XMM15), self.source(rhs, XMM14));
                let bits = self.machine.scratch(RAX);
                self.emit_all(&[
                    Inst::new(Op::FloatMask, size, mask, source),
                    Inst::new(Op::FloatToBits, Size::Long, mask, bits),
                    Inst::new(Op::Test, Size::Long, bits, bits),
                ]);
                return if test.cond == Cond::Eq { Condition::NotEqual } else { Condition::Equal };
            }
        };
        let (reg, source) = (self.register(lhs, XMM15), self.source(rhs, XMM14));
        self.emit(Inst::new(Op::FloatCompare, size, reg, source));
        condition
    }

    pub(super) fn compare(&mut self, dst: Var, test: &Test) {
        let result = self.machine.scratch(RDX);
        self.set(result, Value::Bits(0));
        let holds = self.test(test);
        self.emit(Inst::unary(Op::SetIf, Size::Byte, result).when(holds));
        self.define(dst, result);
    }

    pub(super) fn choose(&mut self, dst: Var, test: &Test, then: Operand, otherwise: Operand) {
        let ty = self.ty(dst);
        let is_in_order = (test.lhs, test.rhs) == (then, otherwise);
        let is_extreme = ty == test.ty && (is_in_order || (test.rhs, test.lhs) == (then, otherwise));
        let (then, otherwise) = (self.value(then), self.value(otherwise));
        if ty.is_float() && is_extreme && matches!(test.cond, Cond::Lt | Cond::Gt) {
            // Like the test, these give their second operand for a NaN and for equal zeros.
            let op = if (test.cond == Cond::Lt) == is_in_order { Op::FloatMinimum } else { Op::FloatMaximum };
            return self.float_two_address(op, ty, dst, (then, otherwise));
        }

        if M::IS_VIRTUAL && ty.is_float() && ty == test.ty {
            return self.blend(dst, test, then, otherwise);
        }

        let holds = self.test(test);
        let (first, second, replaces) =
            if then == self.machine.home(dst) { (then, otherwise, holds.negated()) } else { (otherwise, then, holds) };
        let result = self.result_before(dst, first, second);
        if ty.is_float() {
            let done = self.machine.new_label();
            self.emit_all(&[Inst::jump_if(replaces.negated(), done)]);
            self.load(result, second);
            self.emit_all(&[Inst::label(done)]);
        } else {
            let source = self.source(second, RCX);
            self.emit_all(&[Inst::new(Op::MoveIf, Size::Quad, result, source).when(replaces)]);
        }
        self.define(dst, result);
    }

    /// Chooses between floats by a mask, as `otherwise ^ ((then ^ otherwise) & mask)`. It takes three scratch registers.
    fn blend(&mut self, dst: Var, test: &Test, then: Value, otherwise: Value) {
        let (lhs, rhs) = (self.value(test.lhs), self.value(test.rhs));
        let (lhs, rhs, predicate) = match test.cond {
            Cond::Eq => (lhs, rhs, 0),
            Cond::Lt | Cond::Below => (lhs, rhs, 1),
            Cond::Gt => (rhs, lhs, 1),
            Cond::Le => (lhs, rhs, 2),
            Cond::Ge | Cond::NotBelow => (rhs, lhs, 2),
            Cond::Ne => (lhs, rhs, 4),
        };
        let (mask, source) = (self.scratch_with(lhs, XMM15), self.source(rhs, XMM14));
        self.emit_all(&[Inst::new(Op::FloatMask, Size::of(test.ty), mask, source).with(predicate)]);
        let (otherwise, result) = (self.register(otherwise, XMM14), self.scratch_with(then, XMM15));
        let steps = [(Op::FloatXor, otherwise), (Op::FloatAnd, mask), (Op::FloatXor, otherwise)];
        self.emit_all(&steps.map(|(op, other)| Inst::new(op, Size::Long, result, other)));
        self.define(dst, result);
    }

    pub(super) fn jump(&mut self, block: BlockId, position: usize) {
        match self.machine.take_loop_test(self.function, block, position) {
            Some((test, then, otherwise)) => self.branch(test, then, otherwise, position),
            None => self.go_to(block, position),
        }
    }

    fn go_to(&mut self, block: BlockId, position: usize) {
        if !follows(self.function, block, position) {
            self.emit(Inst::jump(block));
        }
    }

    pub(super) fn branch(&mut self, test: &Test, then: BlockId, otherwise: BlockId, position: usize) {
        let holds = self.test(test);
        let (condition, taken, other) = if follows(self.function, then, position) {
            (holds.negated(), otherwise, then)
        } else {
            (holds, then, otherwise)
        };
        self.emit(Inst::jump_if(condition, taken));
        self.go_to(other, position);
    }

    pub(super) fn switch(&mut self, value: Operand, targets: List, otherwise: BlockId) {
        let targets = &self.function.tables[targets];
        if targets.is_empty() {
            return self.emit_all(&[Inst::jump(otherwise)]);
        }
        let index = self.register(self.value(value), RDX);
        let (number, table) = self.machine.pool().table(targets.iter().map(|&block| block.into()));
        let [address, base, start] = [RAX, RAX, RCX].map(|reserved| self.machine.scratch(reserved));
        self.emit_all(&[
            Inst::immediate(Op::CompareImmediate, Size::Quad, index, targets.len() as i64),
            Inst::jump_if(Condition::AboveOrEqual, otherwise),
            Inst::new(Op::Lea, Size::Quad, base, Rm::pooled(table)),
            Inst::new(Op::SignExtendLong, Size::Quad, address, Rm::indexed(base, index, 2, 0)),
            Inst::new(Op::Lea, Size::Quad, start, Rm::Symbol(Referent::Function(self.function.id), 0)),
            Inst::new(Op::Add, Size::Quad, address, start),
            Inst::immediate(Op::JumpIndirect, Size::Long, address, number),
        ]);
    }
}

/// A working size, in a form that lets the encoder leave out the narrow ones.
#[inline(always)]
fn wide_or_long(size: Size) -> Size {
    if size == Size::Quad { Size::Quad } else { Size::Long }
}
