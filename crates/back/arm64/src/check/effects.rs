//! Describes to the checker what each instruction does to registers, flags and memory.
//!
//! It does not ask the table of operations what is written, since the allocator relies on that. An instruction that
//! merges two is described as those two. The bits of a vector register's low half above a single are taken not to matter.

use std::ops::{Deref, DerefMut};

use cerune_check::{Arithmetic, Operand, Operation, Relation, Step};
use cerune_codegen::check::{FLAGS, Steps, high, low};

use crate::lir::*;

fn opaque(op: Op, size: Size) -> Operation {
    Operation::Opaque { name: u32::from_le_bytes([op as u8, size as u8, 0, 0]), commutes: op == Op::Multiply }
}

/// The plain operation of an instruction from `Add` to `TestImmediate`.
fn arithmetic_of(op: Op) -> Option<Arithmetic> {
    Some(match op {
        Op::Add | Op::AddFlags | Op::AddImmediate | Op::AddFlagsImmediate | Op::MoveStack => Arithmetic::Add,
        Op::Sub | Op::SubFlags | Op::SubFlagsImmediate | Op::Negate => Arithmetic::Subtract,
        Op::And | Op::AndImmediate | Op::Test | Op::TestImmediate => Arithmetic::And,
        Op::Or | Op::OrImmediate => Arithmetic::Or,
        Op::Xor | Op::XorImmediate => Arithmetic::Xor,
        _ => return None,
    })
}

fn sets_flags(op: Op) -> bool {
    matches!(
        op,
        Op::AddFlags | Op::SubFlags | Op::Test | Op::AddFlagsImmediate | Op::SubFlagsImmediate | Op::TestImmediate
    )
}

pub struct Effects<'a>(pub Steps<'a>);

impl<'a> Deref for Effects<'a> {
    type Target = Steps<'a>;

    fn deref(&self) -> &Steps<'a> {
        &self.0
    }
}

impl DerefMut for Effects<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Effects<'_> {
    /// A truth, and what it is when the branch is taken.
    pub fn branch_condition(&mut self, inst: Inst) -> (Operand, bool) {
        if inst.op == Op::JumpIf {
            let flags = self.read(FLAGS);
            return self.condition(inst.condition, flags);
        }
        let (operation, other) = match inst.op {
            Op::JumpIfBit => (Operation::FlagsOf(Arithmetic::And), 1 << inst.amount),
            _ => (Operation::Compare, 0),
        };
        let (value, other) = (self.get(inst.n), self.constant(other));
        let flags = self.apply(operation, inst.size.bytes() as u8, value, other);
        self.condition(inst.condition, flags)
    }

    /// A truth, and what it is when `condition` holds.
    fn condition(&mut self, condition: Condition, flags: Operand) -> (Operand, bool) {
        let relation_of = |condition| match condition {
            Condition::Equal => Some(Relation::Equal),
            Condition::Below => Some(Relation::Below),
            Condition::BelowOrEqual => Some(Relation::BelowOrEqual),
            Condition::Less => Some(Relation::Less),
            Condition::LessOrEqual => Some(Relation::LessOrEqual),
            Condition::Negative | Condition::Overflow => Some(Relation::Other(condition as u8)),
            _ => None,
        };
        let plain = relation_of(condition);
        let relation = plain.or(relation_of(condition.negated())).expect("one of each two conditions is plain");
        (self.apply(Operation::Holds(relation), 8, flags, flags), plain.is_some())
    }

    pub fn get(&mut self, reg: Reg) -> Operand {
        if reg == ZR { self.constant(0) } else { self.read(low(reg)) }
    }

    /// Writing part of a register clears the rest.
    fn put(&mut self, reg: Reg, size: u8, value: Operand) {
        if reg == ZR {
            return;
        }
        let value = if size < 8 { self.apply(Operation::ZeroExtend, size, value, value) } else { value };
        self.write(low(reg), value);
        if reg.is_float() {
            let zero = self.constant(0);
            self.write(high(reg), zero);
        }
    }

    fn put_vector(&mut self, reg: Reg, [first, second]: [Operand; 2]) {
        self.write(low(reg), first);
        self.write(high(reg), second);
    }

    fn arithmetic(&mut self, arithmetic: Arithmetic, size: u8, left: Operand, right: Operand) -> Operand {
        self.apply(Operation::Arithmetic(arithmetic), size, left, right)
    }

    fn modified(&mut self, value: Operand, size: Size, modifier: Modifier, amount: u8) -> Operand {
        let (bytes, count) = (size.bytes() as u8, i64::from(amount));
        match (modifier, modifier.extension()) {
            (_, Some((from, is_signed))) => {
                let operation = if is_signed { Operation::SignExtend } else { Operation::ZeroExtend };
                let extended = self.apply(operation, from.bytes() as u8, value, value);
                self.modified(extended, size, Modifier::Left, amount)
            }
            _ if amount == 0 => value,
            (Modifier::Left, _) => self.with_constant(Arithmetic::ShiftLeft, bytes, value, count),
            (Modifier::Right, _) => self.with_constant(Arithmetic::ShiftRight, bytes, value, count),
            (Modifier::Rotated, _) => {
                let lower = self.with_constant(Arithmetic::ShiftRight, bytes, value, count);
                let upper = self.with_constant(Arithmetic::ShiftLeft, bytes, value, i64::from(size.bits()) - count);
                self.arithmetic(Arithmetic::Or, bytes, upper, lower)
            }
            _ => {
                let count = self.constant(count);
                self.apply(opaque(Op::ShiftSigned, size), bytes, value, count)
            }
        }
    }

    /// The second operand of a sum, a comparison or a bitwise operation.
    fn second(&mut self, inst: Inst) -> Operand {
        if inst.op.form().shape != Shape::Modified {
            return self.constant(inst.immediate);
        }
        let value = self.get(inst.m);
        self.modified(value, inst.size, inst.modifier, inst.amount)
    }

    /// Any instruction that goes on to the next, and makes no call.
    pub fn instruction(&mut self, inst: Inst) {
        let (op, size) = (inst.op, inst.size.bytes() as u8);
        if inst.is_access() {
            return self.access(inst);
        }
        let first = self.get(if matches!(op, Op::MoveStack | Op::MoveKeep) { inst.d } else { inst.n });
        let result = match op {
            Op::OrImmediate if inst.n == ZR => self.constant(inst.immediate),
            _ if let Some(arithmetic) = arithmetic_of(op) => {
                let second = self.second(inst);
                if sets_flags(op) {
                    self.set_flags(Operation::FlagsOf(arithmetic), size, first, second);
                }
                self.arithmetic(arithmetic, size, first, second)
            }
            Op::Compare | Op::CompareImmediate => {
                let second = self.second(inst);
                return self.set_flags(Operation::Compare, size, first, second);
            }
            Op::Move => self.get(inst.m),
            Op::Not => {
                let value = self.second(inst);
                self.with_constant(Arithmetic::Xor, size, value, -1)
            }
            Op::Constant | Op::FloatConstant | Op::FloatImmediate | Op::FloatZero => self.constant(inst.immediate),
            Op::MoveZero => self.constant(inst.immediate << inst.amount),
            Op::MoveNot => self.constant(!(inst.immediate << inst.amount)),
            Op::MoveKeep => {
                let kept = self.with_constant(Arithmetic::And, 8, first, !(0xffff << inst.amount));
                self.with_constant(Arithmetic::Add, 8, kept, inst.immediate << inst.amount)
            }
            // The page stands for the whole address.
            Op::Address | Op::Page => self.address_of(inst.symbol(), inst.immediate as i32),
            Op::AddWithinPage | Op::FloatToBits | Op::BitsToFloat => first,
            Op::LoadWithinPage => self.0.constant(self.0.pool.words[inst.immediate as usize / 8] as i64),
            _ if let Some(modifier) = inst.as_modifier() => self.modified(first, inst.size, modifier, inst.amount),
            Op::Extract | Op::ExtractSigned => self.field(inst, first),
            Op::MultiplyAdd | Op::MultiplySub => {
                let (factor, start) = (self.get(inst.m), self.get(inst.a));
                let product = self.apply(opaque(Op::Multiply, inst.size), size, first, factor);
                let arithmetic = if op == Op::MultiplyAdd { Arithmetic::Add } else { Arithmetic::Subtract };
                self.arithmetic(arithmetic, size, start, product)
            }
            Op::Choose | Op::ChooseOrNext | Op::FloatChoose => self.choice(inst, first),
            Op::FloatCompare | Op::FloatCompareZero => {
                let second = self.get(inst.m);
                return self.set_flags(opaque(Op::FloatCompare, inst.size), size, first, second);
            }
            // Their size is that of one side only.
            Op::SignedToFloat | Op::UnsignedToFloat | Op::FloatToSigned | Op::FloatToUnsigned | Op::FloatWiden => {
                let result = self.apply(opaque(op, inst.size), if inst.n.is_float() { size } else { 8 }, first, first);
                return self.put(inst.d, 8, result);
            }
            Op::FloatMove => {
                let upper = self.read(high(inst.n));
                return self.put_vector(inst.d, [first, upper]);
            }
            Op::Spread => {
                let half = self.apply(opaque(op, inst.size), size, first, first);
                return self.put_vector(inst.d, [half; 2]);
            }
            _ if matches!(op.form().shape, Shape::Two | Shape::Three) => {
                let second = self.get(inst.m);
                self.apply(opaque(op, inst.size), size, first, second)
            }
            _ => unreachable!("the checker has no description of {op:?}"),
        };
        self.put(inst.d, size, result);
    }

    fn field(&mut self, inst: Inst, value: Operand) -> Operand {
        let shifted = self.modified(value, inst.size, Modifier::Right, inst.amount);
        if inst.op == Op::ExtractSigned {
            return self.apply(Operation::SignExtend, inst.immediate as u8 / 8, shifted, shifted);
        }
        self.with_constant(
            Arithmetic::And,
            inst.size.bytes() as u8,
            shifted,
            (u64::MAX >> (64 - inst.immediate)) as i64,
        )
    }

    fn choice(&mut self, inst: Inst, then: Operand) -> Operand {
        let (size, flags) = (inst.size.bytes() as u8, self.read(FLAGS));
        let ((truth, when), mut otherwise) = (self.condition(inst.condition, flags), self.get(inst.m));
        if inst.op == Op::ChooseOrNext {
            otherwise = self.with_constant(Arithmetic::Add, size, otherwise, 1);
        }
        let operands = if when { [truth, then, otherwise] } else { [truth, otherwise, then] };
        self.push(Step::Apply(opaque(Op::Choose, inst.size), size, operands))
    }

    fn access(&mut self, inst: Inst) {
        let (base, is_pair) = (self.get(inst.n), inst.op.form().shape == Shape::Pair);
        let moved = if inst.m == ZR {
            self.with_constant(Arithmetic::Add, 8, base, inst.immediate)
        } else {
            let index = self.get(inst.m);
            let scaled = self.modified(index, Size::Double, Modifier::Left, inst.amount);
            self.arithmetic(Arithmetic::Add, 8, base, scaled)
        };
        if inst.modifier == Modifier::StepBefore {
            self.write(low(inst.n), moved);
        }
        let start = if inst.modifier == Modifier::StepAfter { base } else { moved };
        let mut parts = vec![(inst.d, 0)];
        if is_pair {
            parts.insert(usize::from(inst.amount == 0), (inst.a, inst.size.bytes()));
        }
        for (reg, offset) in parts {
            self.transfer(inst, reg, start, offset.into());
        }
        if inst.modifier == Modifier::StepAfter {
            self.write(low(inst.n), moved);
        }
    }

    /// Loads or stores one register of `inst`.
    fn transfer(&mut self, inst: Inst, reg: Reg, start: Operand, offset: i64) {
        let stores = matches!(inst.op, Op::Store | Op::FloatStore | Op::StorePair | Op::FloatStorePair);
        let size = inst.size.bytes().min(8) as u8;
        let address = self.with_constant(Arithmetic::Add, 8, start, offset);
        if stores {
            let value = self.get(reg);
            self.push(Step::Store { size, address, value });
        } else {
            let mut value = self.push(Step::Load { size, address });
            if inst.op == Op::LoadSigned {
                value = self.apply(Operation::SignExtend, size, value, value);
            }
            self.put(reg, 8, value);
        }
        if inst.size == Size::Quad {
            let address = self.with_constant(Arithmetic::Add, 8, start, offset + 8);
            if stores {
                let value = self.read(high(reg));
                self.push(Step::Store { size, address, value });
            } else {
                let value = self.push(Step::Load { size, address });
                self.write(high(reg), value);
            }
        }
    }
}
