//! The routine of a kernel, in NEON.
//!
//! `x17` counts the iterations that are done, `x0` is how many are left, and `x1` points to the totals.

use cerune_codegen::vector::{self, Action, BLOCK, Cursor, SPARE, Unit};
use cerune_pir::vector::{FIRST_ARGUMENT, Kernel, LaneBinary, LaneShift, LaneUnary};

use crate::abi::{INCOMING_OFFSET, REGISTER_ARGUMENTS};
use crate::assembler::Assembler;
use crate::emitter::frame;
use crate::lir::*;

type VectorOp<V> = vector::Op<V>;

const DONE: Reg = X17;
const LEFT: Reg = X0;
const SCRATCH: Reg = X15;
/// `x2` to `x14`.
const CURSOR_COUNT: usize = 13;
/// The frame starts with the arguments that came in registers, and then a vector of scratch.
const SCRATCH_OFFSET: i32 = -8 * REGISTER_ARGUMENTS as i32 - BLOCK as i32;

const NEON: Unit = Unit {
    bytes: BLOCK,
    registers: 24,
    has: |op| match op {
        VectorOp::Binary(op, width, ..) => {
            matches!(op, LaneBinary::MulHalves | LaneBinary::MulHalvesUnsigned) || binary(op, width).is_some()
        }
        VectorOp::LoadExtended { .. } | VectorOp::SumBytes(_) => false,
        _ => true,
    },
};

/// With whether it takes the operands the other way round.
fn binary(op: LaneBinary, width: u8) -> Option<(Op, bool)> {
    let narrow = |op| (width < 8).then_some((op, false));
    Some(match op {
        LaneBinary::Add => (Op::VectorAdd, false),
        LaneBinary::Sub => (Op::VectorSub, false),
        LaneBinary::And => (Op::VectorAnd, false),
        LaneBinary::AndNot => (Op::VectorClear, true),
        LaneBinary::Or => (Op::VectorOr, false),
        LaneBinary::Xor => (Op::VectorXor, false),
        LaneBinary::Equal => (Op::VectorEqual, false),
        LaneBinary::Greater => (Op::VectorGreater, false),
        LaneBinary::Mul => narrow(Op::VectorMultiply)?,
        LaneBinary::Min => narrow(Op::VectorMinimum)?,
        LaneBinary::Max => narrow(Op::VectorMaximum)?,
        LaneBinary::MinUnsigned => narrow(Op::VectorUnsignedMinimum)?,
        LaneBinary::MaxUnsigned => narrow(Op::VectorUnsignedMaximum)?,
        LaneBinary::FloatAdd => (Op::VectorFloatAdd, false),
        LaneBinary::FloatSub => (Op::VectorFloatSub, false),
        LaneBinary::FloatMul => (Op::VectorFloatMultiply, false),
        LaneBinary::FloatDiv => (Op::VectorFloatDivide, false),
        LaneBinary::FloatEqual => (Op::VectorFloatEqual, false),
        LaneBinary::FloatLess => (Op::VectorFloatGreater, true),
        LaneBinary::FloatLessOrEqual => (Op::VectorFloatAtLeast, true),
        // `fmin` and `fmax` treat a NaN and the zeros in other ways.
        LaneBinary::FloatMin | LaneBinary::FloatMax | LaneBinary::MulHalves | LaneBinary::MulHalvesUnsigned => {
            return None;
        }
    })
}

/// C keeps `v8` to `v15`.
fn register(number: u8) -> Reg {
    Reg::float((if number < 8 { number } else { number + 8 }).into())
}

fn size(bytes: u8) -> Size {
    Size::ALL[bytes.ilog2() as usize]
}

fn argument(number: u8) -> Mem {
    match usize::from(number).checked_sub(REGISTER_ARGUMENTS) {
        None => Mem::at(FP, -8 - 8 * i32::from(number)),
        Some(on_stack) => Mem::at(FP, INCOMING_OFFSET + 8 * on_stack as i32),
    }
}

pub fn routine(code: &mut Assembler, kernel: &Kernel, argument_count: usize) {
    let program = vector::compile(kernel, &NEON);
    frame::open(code, u64::from(program.slots * u32::from(BLOCK) + SCRATCH_OFFSET.unsigned_abs()), RegSet::EMPTY);
    for number in FIRST_ARGUMENT..argument_count.min(REGISTER_ARGUMENTS) as u8 {
        code.emit(Inst::store(Size::Double, argument(number), Reg(number.into())));
    }
    let homes: Vec<_> = program.cursors.iter().copied().zip((2..).map(Reg)).take(CURSOR_COUNT).collect();
    for &(cursor, reg) in homes.iter().filter(|&&(cursor, reg)| {
        reg != Reg(cursor.argument.into()) || usize::from(cursor.argument) >= REGISTER_ARGUMENTS
    }) {
        code.emit(Inst::load(Size::Double, reg, argument(cursor.argument)));
    }
    code.emit(Inst::constant(DONE, 0));
    let [head, end] = code.new_labels();
    let mut writer = Writer { code, homes, head, end };
    program.actions.iter().for_each(|&action| writer.action(action));
    code.emit(Inst::copy(X0, DONE));
    frame::close(code, true);
}

struct Writer<'a> {
    code: &'a mut Assembler,
    /// The cursors that have a register, which moves on with them.
    homes: Vec<(Cursor, Reg)>,
    head: Label,
    end: Label,
}

impl Writer<'_> {
    fn action(&mut self, action: Action) {
        let slot = |slot: u32| Mem::at(FP, SCRATCH_OFFSET - (slot as i32 + 1) * i32::from(BLOCK));
        match action {
            Action::Size(_) => {}
            Action::Unless { lanes } => {
                self.code.emit_all(&[Inst::compare_with(LEFT, lanes), Inst::jump_if(Condition::Less, self.end)])
            }
            Action::Head => self.code.emit(Inst::label(self.head)),
            Action::Next { lanes, .. } => {
                for &(cursor, reg) in &self.homes {
                    self.code.emit(Inst::add(reg, reg, cursor.stride * u32::from(lanes)));
                }
                self.code.emit_all(&[
                    Inst::add(DONE, DONE, lanes),
                    Inst::add(LEFT, LEFT, -i32::from(lanes)),
                    Inst::compare_with(LEFT, lanes),
                    Inst::jump_if(Condition::GreaterOrEqual, self.head),
                    Inst::label(self.end),
                ]);
            }
            Action::Do(op, result) => self.operation(op.map(register), register(result)),
            Action::Spill { register: number, slot: at } => {
                self.code.emit(Inst::store(Size::Quad, slot(at), register(number)))
            }
            Action::Reload { register: number, slot: at } => {
                self.code.emit(Inst::load(Size::Quad, register(number), slot(at)))
            }
        }
    }

    fn address(&mut self, cursor: Cursor, offset: i32) -> Mem {
        if let Some(&(_, reg)) = self.homes.iter().find(|&&(known, _)| known == cursor) {
            return Mem::at(reg, offset);
        }
        self.code.emit_all(&[
            Inst::load(Size::Double, SCRATCH, argument(cursor.argument)),
            Inst::constant(X16, cursor.stride),
            Inst::wide(Op::MultiplyAdd, SCRATCH, DONE, X16).and(SCRATCH),
        ]);
        Mem::at(SCRATCH, offset)
    }

    fn operation(&mut self, op: VectorOp<Reg>, to: Reg) {
        let (spare, unary) = (register(SPARE), |op, width, from| Inst::unary(op, size(width), to, from));
        let inst = match op {
            VectorOp::Argument(number, width) => {
                self.code.emit(Inst::load(Size::Double, SCRATCH, argument(number)));
                unary(Op::Spread, width, SCRATCH)
            }
            VectorOp::Constant(0) => Inst::on(Op::FloatZero, to),
            VectorOp::Constant(bits) => {
                self.code.emit(Inst::constant(SCRATCH, bits));
                unary(Op::Spread, 8, SCRATCH)
            }
            VectorOp::Numbers(width) => {
                for (word, offset) in vector::numbers(width, BLOCK).zip((SCRATCH_OFFSET..).step_by(8)) {
                    self.code.emit_all(&[
                        Inst::constant(SCRATCH, word),
                        Inst::store(Size::Double, Mem::at(FP, offset), SCRATCH),
                    ]);
                }
                Inst::load(Size::Quad, to, Mem::at(FP, SCRATCH_OFFSET))
            }
            VectorOp::Copy(from) => Inst::copy(to, from),
            VectorOp::Load { cursor, offset, bytes } => Inst::load(size(bytes), to, self.address(cursor, offset)),
            VectorOp::LoadBlocks { cursor, offset, .. } => Inst::load(Size::Quad, to, self.address(cursor, offset)),
            VectorOp::Unary(LaneUnary::ToFloat, width, from) => unary(Op::VectorToFloat, width, from),
            VectorOp::Unary(LaneUnary::ToInteger, width, from) => unary(Op::VectorToInteger, width, from),
            VectorOp::Unary(_, width, from) => unary(Op::VectorRoot, width, from),
            VectorOp::Binary(op @ (LaneBinary::MulHalves | LaneBinary::MulHalvesUnsigned), _, lhs, rhs) => {
                self.code.emit_all(&[
                    Inst::unary(Op::NarrowDoubles, Size::Double, spare, rhs),
                    unary(Op::NarrowDoubles, 8, lhs),
                ]);
                Inst::wide(
                    if op == LaneBinary::MulHalves { Op::SignedMultiplyLong } else { Op::MultiplyLong },
                    to,
                    to,
                    spare,
                )
            }
            VectorOp::Binary(op, width, lhs, rhs) => {
                let (op, is_reversed) = binary(op, width).expect("it was legalized");
                if is_reversed {
                    Inst::new(op, size(width), to, rhs, lhs)
                } else {
                    Inst::new(op, size(width), to, lhs, rhs)
                }
            }
            VectorOp::Shift(_, _, from, 0) => Inst::copy(to, from),
            VectorOp::Shift(LaneShift::Left, width, from, count) => {
                unary(Op::VectorShiftLeft, width, from).by(count.into())
            }
            VectorOp::Shift(LaneShift::Right, width, from, count) => {
                unary(Op::VectorShiftRight, width, from).by(count.into())
            }
            VectorOp::Shift(_, width, from, count) => unary(Op::VectorShiftSigned, width, from).by(count.into()),
            VectorOp::Select(mask, then, otherwise) => {
                // The mask is overwritten, and register 0 holds no other operand.
                let work = if to == then || to == otherwise { register(0) } else { to };
                let copy = |to, from| (to != from).then(|| Inst::copy(to, from));
                let insts =
                    [copy(work, mask), Some(Inst::wide(Op::VectorChoose, work, then, otherwise)), copy(to, work)];
                return insts.into_iter().flatten().for_each(|inst| self.code.emit(inst));
            }
            VectorOp::Zip { is_high, width, first, second } => {
                Inst::new(if is_high { Op::ZipHigh } else { Op::ZipLow }, size(width), to, first, second)
            }
            VectorOp::Narrow(width, from) => Inst::new(Op::EvenLanes, size(width / 2), to, from, from),
            VectorOp::Promote(from) => unary(Op::VectorWiden, 8, from),
            VectorOp::Demote(from) => unary(Op::VectorNarrow, 8, from),
            VectorOp::Lower(from, bytes) => Inst::wide(Op::Window, to, from, from).by(bytes.into()),
            VectorOp::Refuse(width, lanes) => {
                self.code.emit_all(&[
                    Inst::unary(Op::VectorNegative, size(width), spare, lanes),
                    Inst::new(Op::PairwiseMaximum, Size::Word, spare, spare, spare),
                    Inst::unary(Op::FloatToBits, Size::Double, SCRATCH, spare),
                ]);
                Inst::jump_if_zero(Condition::NotEqual, SCRATCH, self.end)
            }
            VectorOp::Store { cursor, offset, bytes, value } => {
                Inst::store(size(bytes), self.address(cursor, offset), value)
            }
            VectorOp::StoreBlock { cursor, offset, value, .. } => {
                Inst::store(Size::Quad, self.address(cursor, offset), value)
            }
            VectorOp::Result(total, from) => Inst::store(Size::Double, Mem::at(X1, 8 * i32::from(total)), from),
            VectorOp::LoadExtended { .. } | VectorOp::SumBytes(_) => unreachable!("it was legalized"),
        };
        self.code.emit(inst);
    }
}
