//! Describes to the checker what each instruction does to registers, flags and memory.
//!
//! It does not ask the table of operations what is read and written, since the allocator relies on that.
//! The bits of a vector register's low half above a single are taken not to matter.

use std::ops::{Deref, DerefMut};

use cerune_check::{Arithmetic, Operand, Operation, Relation, Step};
use cerune_codegen::check::{FLAGS, Steps, high, low};
use cerune_link::Referent;

use crate::lir::*;

/// Which of an instruction's results an opaque function stands for.
#[derive(Clone, Copy)]
enum Part {
    Result,
    Upper,
    Flags,
}

fn opaque(op: Op, size: Size, part: Part) -> Operation {
    let commutes =
        matches!(op, Op::Multiply | Op::WideMultiply | Op::WideSignedMultiply | Op::FloatAdd | Op::FloatMultiply);
    Operation::Opaque { name: u32::from_le_bytes([op as u8, size as u8, part as u8, 0]), commutes }
}

/// The operation of a family from `Add` to `XorImmediate`.
fn arithmetic_of(op: Op) -> Option<Arithmetic> {
    Some(match op {
        Op::Add | Op::AddTo | Op::AddImmediate => Arithmetic::Add,
        Op::Or | Op::OrTo | Op::OrImmediate => Arithmetic::Or,
        Op::And | Op::AndTo | Op::AndImmediate => Arithmetic::And,
        Op::Sub | Op::SubFrom | Op::SubImmediate => Arithmetic::Subtract,
        Op::Xor | Op::XorTo | Op::XorImmediate => Arithmetic::Xor,
        _ => return None,
    })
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
    /// A truth, and what it is when `condition` holds.
    pub fn condition(&mut self, condition: Condition) -> (Operand, bool) {
        let is_plain = (condition as u8).is_multiple_of(2);
        let relation = match if is_plain { condition } else { condition.negated() } {
            Condition::Equal => Relation::Equal,
            Condition::Below => Relation::Below,
            Condition::BelowOrEqual => Relation::BelowOrEqual,
            Condition::Less => Relation::Less,
            Condition::LessOrEqual => Relation::LessOrEqual,
            other => Relation::Other(other as u8),
        };
        let flags = self.read(FLAGS);
        (self.apply(Operation::Holds(relation), 8, flags, flags), is_plain)
    }

    fn address(&mut self, rm: Rm, size: u8) -> Operand {
        let (base, offset) = match rm {
            Rm::Mem(Mem { base, index: Reg::NONE, offset, .. }) => (self.read(low(base)), offset),
            Rm::Mem(Mem { base, index, shift, offset }) => {
                let (base, index) = (self.read(low(base)), self.read(low(index)));
                (self.add_scaled(size, base, index, shift), offset)
            }
            Rm::Symbol(referent, offset) => (self.address_of(referent, offset), 0),
            _ => unreachable!("{rm:?} is not a function's memory"),
        };
        self.with_constant(Arithmetic::Add, size, base, offset.into())
    }

    fn add_scaled(&mut self, size: u8, base: Operand, mut index: Operand, shift: u8) -> Operand {
        if shift > 0 {
            index = self.with_constant(Arithmetic::ShiftLeft, size, index, shift.into());
        }
        self.apply(Operation::Arithmetic(Arithmetic::Add), size, base, index)
    }

    /// A word whose low `size` bytes are those of `rm`.
    pub fn get(&mut self, rm: Rm, size: u8) -> Operand {
        match rm {
            Rm::Reg(reg) => self.read(low(reg)),
            Rm::Symbol(Referent::Constants, offset) => self.0.constant(self.0.pool.words[offset as usize / 8] as i64),
            _ => {
                let address = self.address(rm, 8);
                self.push(Step::Load { size, address })
            }
        }
    }

    /// Writing four bytes of a register clears the rest, and writing fewer leaves it.
    fn put(&mut self, rm: impl Into<Rm>, size: u8, mut value: Operand) {
        match rm.into() {
            Rm::Reg(reg) => {
                if size < 8 {
                    value = self.apply(
                        if size == 4 { Operation::ZeroExtend } else { Operation::Partial },
                        size,
                        value,
                        value,
                    );
                }
                self.write(low(reg), value);
            }
            memory => {
                let address = self.address(memory, 8);
                self.push(Step::Store { size, address, value });
            }
        }
    }

    fn get_vector(&mut self, rm: Rm) -> [Operand; 2] {
        match rm {
            Rm::Reg(reg) => [self.read(low(reg)), self.read(high(reg))],
            memory => [self.get(memory, 8), self.get(memory.plus(8), 8)],
        }
    }

    fn put_vector(&mut self, rm: impl Into<Rm>, [first, second]: [Operand; 2]) {
        let rm = rm.into();
        self.put(rm, 8, first);
        match rm {
            Rm::Reg(reg) => self.write(high(reg), second),
            memory => self.put(memory.plus(8), 8, second),
        }
    }

    /// Any instruction that goes on to the next, and makes no call.
    pub fn instruction(&mut self, inst: Inst) {
        let Inst { op, reg, rm, .. } = inst;
        let size = inst.size.bytes() as u8;
        if let Some(arithmetic) = arithmetic_of(op) {
            let (target, left, right) = self.two_operands(inst);
            let result = self.apply(Operation::Arithmetic(arithmetic), size, left, right);
            self.set_flags(Operation::FlagsOf(arithmetic), size, left, right);
            return self.put(target, size, result);
        }
        match op {
            Op::Move => {
                let value = self.get(rm, size);
                self.put(reg, size, value);
            }
            Op::Store | Op::FloatStore | Op::FloatToBits => {
                let value = self.read(low(reg));
                self.put(rm, size, value);
            }
            Op::StoreImmediate => {
                let value = self.constant(inst.immediate);
                self.put(rm, size, value);
            }
            Op::StoreSite => self.blame(Some(inst.site())),
            Op::Constant => {
                let value = self.constant(inst.immediate);
                self.put(reg, 8, value);
            }
            Op::Zero => {
                self.instruction(Inst::constant(reg, 0));
                self.spoil(FLAGS);
            }
            Op::Lea => {
                let address = self.address(rm, size);
                self.put(reg, size, address);
            }
            _ if op.is_extension() => {
                let is_signed = !matches!(op, Op::ZeroExtendByte | Op::ZeroExtendWord);
                let narrow = op.rm_size(inst.size).bytes() as u8;
                let value = self.get(rm, narrow);
                let operation = if is_signed { Operation::SignExtend } else { Operation::ZeroExtend };
                let extended = self.apply(operation, narrow, value, value);
                self.put(reg, size, extended);
            }
            Op::Compare | Op::CompareTo | Op::CompareImmediate => {
                let (_, left, right) = self.two_operands(inst);
                self.set_flags(Operation::Compare, size, left, right);
            }
            Op::Test | Op::TestImmediate => {
                let (_, mut bits, mask) = self.two_operands(inst);
                if op == Op::TestImmediate || rm != Rm::Reg(reg) {
                    bits = self.apply(Operation::Arithmetic(Arithmetic::And), size, bits, mask);
                }
                let zero = self.constant(0);
                self.set_flags(Operation::Compare, size, bits, zero);
            }
            // A `SetIf` writes one byte of a word that was cleared before.
            Op::SetIf => {
                let (old, (truth, when)) = (self.get(rm, 8), self.condition(inst.condition));
                let operands = [old, truth, self.constant(when.into())];
                let new = self.push(Step::Apply(opaque(op, inst.size, Part::Result), 8, operands));
                self.put(rm, 8, new);
            }
            Op::MoveIf => {
                let (old, new) = (self.read(low(reg)), self.get(rm, size));
                let (truth, when) = self.condition(inst.condition);
                let operands = if when { [truth, new, old] } else { [truth, old, new] };
                let chosen = self.push(Step::Apply(opaque(op, inst.size, Part::Result), size, operands));
                self.put(reg, size, chosen);
            }
            Op::Push => {
                self.instruction(Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RSP, -8)));
                self.instruction(Inst::store(Size::Quad, Rm::at(RSP, 0), reg));
            }
            Op::Pop => {
                self.instruction(Inst::copy(reg, Rm::at(RSP, 0)));
                self.instruction(Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RSP, 8)));
            }
            Op::Leave => {
                self.instruction(Inst::copy(RSP, RBP));
                self.instruction(Inst::on_reg(Op::Pop, RBP));
            }
            Op::ShiftLeft | Op::ShiftRight | Op::ShiftSigned | Op::RotateLeft => self.shift(inst),
            _ if op.shifts_by_cl() => self.shift(inst),
            Op::Multiply | Op::MultiplyImmediate => self.multiply(inst),
            Op::WideMultiply | Op::WideSignedMultiply | Op::Divide | Op::SignedDivide => self.on_pair(inst),
            Op::SpreadSignLong | Op::SpreadSignQuad => {
                let size = if op == Op::SpreadSignLong { 4 } else { 8 };
                let value = self.read(low(RAX));
                let sign = self.apply(opaque(op, inst.size, Part::Result), size, value, value);
                self.put(RDX, size, sign);
            }
            Op::Not
            | Op::Negate
            | Op::CountOnes
            | Op::TrailingZeros
            | Op::LeadingZeros
            | Op::LowestBit
            | Op::HighestBit => {
                let value = self.get(rm, size);
                let result = self.apply(opaque(op, inst.size, Part::Result), size, value, value);
                if op != Op::Not {
                    self.set_flags(opaque(op, inst.size, Part::Flags), size, value, value);
                }
                self.put(if matches!(op, Op::Not | Op::Negate) { rm } else { reg.into() }, size, result);
            }
            _ => self.float(inst),
        }
    }

    /// Where the result goes, and the operands in their order.
    fn two_operands(&mut self, inst: Inst) -> (Rm, Operand, Operand) {
        let other = self.get(inst.rm, inst.size.bytes() as u8);
        match inst.op.form().shape {
            Shape::Digit(_) => (inst.rm, other, self.constant(inst.immediate)),
            Shape::ToRm => (inst.rm, other, self.read(low(inst.reg))),
            _ => (inst.reg.into(), self.read(low(inst.reg)), other),
        }
    }

    fn shift(&mut self, inst: Inst) {
        let size = inst.size.bytes() as u8;
        let value = self.get(inst.rm, size);
        let count = if inst.op.shifts_by_cl() { self.read(low(RCX)) } else { self.constant(inst.immediate) };
        let result = match inst.op {
            Op::ShiftLeft => self.apply(Operation::Arithmetic(Arithmetic::ShiftLeft), size, value, count),
            Op::ShiftRight => self.apply(Operation::Arithmetic(Arithmetic::ShiftRight), size, value, count),
            Op::RotateLeft => {
                let upper = self.with_constant(Arithmetic::ShiftLeft, size, value, inst.immediate);
                let lower =
                    self.with_constant(Arithmetic::ShiftRight, size, value, 8 * i64::from(size) - inst.immediate);
                self.apply(Operation::Arithmetic(Arithmetic::Or), size, upper, lower)
            }
            op => self.apply(opaque(op, inst.size, Part::Result), size, value, count),
        };
        self.spoil(FLAGS);
        self.put(inst.rm, size, result);
    }

    fn multiply(&mut self, inst: Inst) {
        let size = inst.size.bytes() as u8;
        let left = self.get(inst.rm, size);
        let right = if inst.op == Op::Multiply { self.read(low(inst.reg)) } else { self.constant(inst.immediate) };
        let product = match (inst.op, inst.immediate) {
            // As the `lea` that the selector takes for a factor in a register.
            (Op::MultiplyImmediate, factor @ (3 | 5 | 9)) => self.add_scaled(size, left, left, factor.ilog2() as u8),
            _ => self.apply(opaque(Op::Multiply, inst.size, Part::Result), size, left, right),
        };
        self.set_flags(opaque(Op::Multiply, inst.size, Part::Flags), size, left, right);
        self.put(inst.reg, size, product);
    }

    /// A multiplication or a division on `rdx:rax`.
    fn on_pair(&mut self, inst: Inst) {
        let size = inst.size.bytes() as u8;
        let (lower, other) = (self.read(low(RAX)), self.get(inst.rm, size));
        let third = if matches!(inst.op, Op::Divide | Op::SignedDivide) { self.read(low(RDX)) } else { other };
        let [result, upper, flags] = [Part::Result, Part::Upper, Part::Flags]
            .map(|part| self.push(Step::Apply(opaque(inst.op, inst.size, part), size, [lower, other, third])));
        self.put(RAX, size, result);
        self.put(RDX, size, upper);
        self.write(FLAGS, flags);
    }

    fn float(&mut self, inst: Inst) {
        let Inst { op, reg, rm, .. } = inst;
        let (size, function) = (inst.size.bytes() as u8, opaque(op, inst.size, Part::Result));
        match op {
            Op::FloatMove | Op::VectorLoad => {
                let halves = self.get_vector(rm);
                self.put_vector(reg, halves);
            }
            Op::VectorStore => {
                let halves = self.get_vector(reg.into());
                self.put_vector(rm, halves);
            }
            Op::FloatZero => {
                let zero = self.constant(0);
                self.put_vector(reg, [zero; 2]);
            }
            Op::VectorSpread => {
                let half = self.read(low(reg));
                self.write(high(reg), half);
            }
            Op::FloatLoad | Op::BitsToFloat => {
                let (value, zero) = (self.get(rm, size), self.constant(0));
                self.put(reg, size, value);
                self.write(high(reg), zero);
            }
            Op::FloatCompare => {
                let (left, right) = (self.read(low(reg)), self.get(rm, size));
                self.set_flags(function, size, left, right);
            }
            Op::FloatAdd
            | Op::FloatMultiply
            | Op::FloatSub
            | Op::FloatDivide
            | Op::FloatMinimum
            | Op::FloatMaximum
            | Op::FloatMask => {
                let operands = [self.read(low(reg)), self.get(rm, size), self.constant(inst.immediate)];
                let result = self.push(Step::Apply(function, size, operands));
                self.write(low(reg), result);
            }
            Op::FloatRoot
            | Op::IntegerToSingle
            | Op::IntegerToDouble
            | Op::FloatWiden
            | Op::FloatNarrow
            | Op::SingleToInteger
            | Op::DoubleToInteger => {
                let size = match op {
                    Op::FloatWiden | Op::SingleToInteger => 4,
                    Op::FloatNarrow | Op::DoubleToInteger => 8,
                    _ => size,
                };
                let value = self.get(if rm == Rm::None { reg.into() } else { rm }, size);
                let result = self.apply(function, size, value, value);
                self.write(low(reg), result);
            }
            Op::FloatXor => self.by_halves(Operation::Arithmetic(Arithmetic::Xor), reg, rm),
            Op::FloatAnd => self.by_halves(function, reg, rm),
            _ => unreachable!("the checker has no description of {op:?}"),
        }
    }

    fn by_halves(&mut self, operation: Operation, reg: Reg, rm: Rm) {
        let (left, right) = (self.get_vector(reg.into()), self.get_vector(rm));
        let halves = [0, 1].map(|half| self.apply(operation, 8, left[half], right[half]));
        self.put_vector(reg, halves);
    }
}
