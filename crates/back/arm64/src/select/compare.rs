//! Comparisons, and the branches and choices that hang on them. Every test comes down to one [`Condition`].

use cerune_base::List;
use cerune_codegen::patterns::follows;
use cerune_link::Referent;
use cerune_pir::{BlockId, Cond, Operand, Test, Var};

use super::{FIRST, FIRST_FLOAT, Machine, SECOND, SECOND_FLOAT, Selector, THIRD, Value};
use crate::lir::immediate::fits_arithmetic;
use crate::lir::*;

#[inline(always)]
fn integer_condition(test: &Test) -> Condition {
    match (test.cond, test.ty.is_signed()) {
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
    }
}

impl<M: Machine> Selector<'_, M> {
    /// Sets the flags, and returns the condition under which `test` holds. Extending integers keeps their order, signed
    /// or not, so all are compared in 64 bits.
    pub(super) fn test(&mut self, test: &Test) -> Condition {
        let (lhs, rhs) = (self.value(test.lhs), self.value(test.rhs));
        if test.ty.is_float() {
            return self.float_test(test, lhs, rhs);
        }
        let condition = integer_condition(test);
        let (lhs, rhs, condition) =
            if matches!(lhs, Value::Bits(_)) { (rhs, lhs, condition.mirrored()) } else { (lhs, rhs, condition) };
        // Nothing lies below 0, and a test of equality may become part of its branch.
        let condition = match condition {
            Condition::Above if M::IS_VIRTUAL && rhs == Value::Bits(0) => Condition::NotEqual,
            Condition::BelowOrEqual if M::IS_VIRTUAL && rhs == Value::Bits(0) => Condition::Equal,
            other => other,
        };
        let reg = self.register(lhs, FIRST);
        self.compare_with(reg, rhs);
        condition
    }

    #[inline(always)]
    pub(super) fn compare_with(&mut self, reg: Reg, value: Value) {
        match value {
            Value::Bits(bits) if fits_arithmetic(bits) => self.emit(Inst::compare_with(reg, bits)),
            _ => {
                let other = self.register(value, SECOND);
                self.emit(Inst::wide(Op::Compare, ZR, reg, other));
            }
        }
    }

    /// A NaN sets the flags for overflow and carry, so of these conditions it meets only `ne`.
    fn float_test(&mut self, test: &Test, lhs: Value, rhs: Value) -> Condition {
        let (size, reg) = (Size::of(test.ty), self.register(lhs, FIRST_FLOAT));
        if rhs == Value::Bits(0) {
            self.emit(Inst::unary(Op::FloatCompareZero, size, ZR, reg));
        } else {
            let other = self.register(rhs, SECOND_FLOAT);
            self.emit(Inst::new(Op::FloatCompare, size, ZR, reg, other));
        }
        match test.cond {
            Cond::Eq => Condition::Equal,
            Cond::Ne => Condition::NotEqual,
            Cond::Lt | Cond::Below => Condition::Negative,
            Cond::Le => Condition::BelowOrEqual,
            Cond::Gt => Condition::Greater,
            Cond::Ge | Cond::NotBelow => Condition::GreaterOrEqual,
        }
    }

    pub(super) fn compare(&mut self, dst: Var, test: &Test) {
        let (holds, result) = (self.test(test), self.result(dst));
        self.emit(Inst::new(Op::ChooseOrNext, Size::Word, result, ZR, ZR).when(holds.negated()));
        self.define(dst, result);
    }

    pub(super) fn choose(&mut self, dst: Var, test: &Test, then: Operand, otherwise: Operand) {
        let (ty, holds, then, otherwise) = (self.ty(dst), self.test(test), self.value(then), self.value(otherwise));
        if ty.is_float() {
            let (then, otherwise) = (self.register(then, FIRST_FLOAT), self.register(otherwise, SECOND_FLOAT));
            return self.finish(dst, Inst::new(Op::FloatChoose, Size::of(ty), ZR, then, otherwise).when(holds));
        }
        let (holds, then, otherwise) =
            if then == Value::Bits(1) { (holds.negated(), otherwise, then) } else { (holds, then, otherwise) };
        let then = self.register_or_zero(then, FIRST);
        let inst = match otherwise {
            Value::Bits(1) => Inst::wide(Op::ChooseOrNext, ZR, then, ZR),
            _ => Inst::wide(Op::Choose, ZR, then, self.register_or_zero(otherwise, SECOND)),
        };
        self.finish(dst, inst.when(holds));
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
        let is_turned = follows(self.function, then, position);
        let (taken, other) = if is_turned { (otherwise, then) } else { (then, otherwise) };
        let turned = |holds: Condition| if is_turned { holds.negated() } else { holds };
        // Under `-O` a block ends on the flags alone, and the emitter does this.
        if !M::IS_VIRTUAL
            && test.rhs == Operand::ZERO
            && matches!(test.cond, Cond::Eq | Cond::Ne)
            && !test.ty.is_float()
        {
            let reg = self.register(self.value(test.lhs), FIRST);
            self.emit(Inst::jump_if_zero(turned(integer_condition(test)), reg, taken));
        } else {
            let holds = self.test(test);
            self.emit(Inst::jump_if(turned(holds), taken));
        }
        self.go_to(other, position);
    }

    pub(super) fn switch(&mut self, value: Operand, targets: List, otherwise: BlockId) {
        let targets = &self.function.tables[targets];
        if targets.is_empty() {
            return self.emit_any(Inst::jump(otherwise));
        }
        let index = self.register(self.value(value), THIRD);
        let (number, offset) = self.machine.pool().table(targets.iter().map(|&block| block.into()));
        self.compare_with(index, Value::Bits(targets.len() as i64));
        self.emit_any(Inst::jump_if(Condition::AboveOrEqual, otherwise));
        let table = self.step(FIRST, Inst::bare(Op::Address).naming(Referent::Constants).with(offset));
        let entry = self.step(FIRST, Inst::access(Op::Load, Size::Word, ZR, Mem::indexed(table, index, 2)));
        let start = self.step(SECOND, Inst::bare(Op::Address).naming(Referent::Function(self.function.id)));
        let address = self.step(FIRST, Inst::wide(Op::Add, ZR, start, entry));
        self.emit_any(Inst::immediate(Op::JumpIndirect, Size::Double, ZR, address, number));
    }
}
