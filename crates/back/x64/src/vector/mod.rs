//! The routine of a kernel: its code for AVX2 and for SSE2, and the choice between them.
//!
//! `rax` counts the iterations that are done, `rdi` is how many it was given, and `rsi` points to the totals.

mod packed;

use cerune_base::{Cpu, Symbol};
use cerune_codegen::routines::DETECT_PROCESSOR;
use cerune_codegen::vector::{self, Action, BLOCK, Cursor, Program, SPARE, Unit};
use cerune_link::Referent;
use cerune_pir::DataId;
use cerune_pir::abi::state;
use cerune_pir::vector::{FIRST_ARGUMENT, Kernel, LaneBinary, LaneShift, LaneUnary, MOST_BYTES};

pub use self::packed::Mnemonic as PackedMnemonic;
use self::packed::Mnemonic::{self, *};
pub use self::packed::{Encoding, Operands, Packed};
use crate::abi::{INCOMING_OFFSET, INTEGER_ARGUMENTS};
use crate::assembler::Assembler;
use crate::emitter::{close_frame, open_frame};
use crate::lir::*;

type VectorOp<V> = vector::Op<V>;

/// 0 until the processor has been asked, and then one of the next two.
pub const PROCESSOR: Rm = Rm::Symbol(Referent::Data(DataId::STATE), state::PROCESSOR);
pub const BASELINE: i64 = 1;
pub const LEVEL_3: i64 = 2;

const DONE: Reg = RAX;
const COUNT: Reg = RDI;
const SCRATCH: Reg = R11;
const CURSORS: [Reg; 5] = [RDX, RCX, R8, R9, R10];
/// The frame starts with the arguments that came in registers, then a vector of scratch, and then the slots.
const SCRATCH_OFFSET: i32 = -8 * INTEGER_ARGUMENTS.len() as i32 - MOST_BYTES as i32;

const SSE2: Unit = Unit { bytes: 16, registers: 16, has: |op| has(op, false) };
const AVX2: Unit = Unit { bytes: 32, registers: 16, has: |op| has(op, true) };

fn has(op: VectorOp<()>, is_avx2: bool) -> bool {
    match op {
        VectorOp::Binary(op, width, ..) => binary(op, width).is_some_and(|(mnemonic, _)| is_avx2 || mnemonic.is_sse2()),
        VectorOp::Shift(op, width, ..) => shift(op, width).is_some(),
        VectorOp::Select(..) | VectorOp::LoadExtended { .. } => is_avx2,
        _ => true,
    }
}

/// With its immediate.
fn binary(op: LaneBinary, width: u8) -> Option<(Mnemonic, u8)> {
    let by_width = |all: &[Mnemonic]| all.get(width.ilog2() as usize).copied();
    let floats = |singles, doubles| Some(if width == 4 { singles } else { doubles });
    let mnemonic = match op {
        LaneBinary::Add => by_width(&[paddb, paddw, paddd, paddq]),
        LaneBinary::Sub => by_width(&[psubb, psubw, psubd, psubq]),
        LaneBinary::Mul => by_width(&[pmullw, pmullw, pmulld]),
        LaneBinary::MulHalves => Some(pmuldq),
        LaneBinary::MulHalvesUnsigned => Some(pmuludq),
        LaneBinary::And => Some(pand),
        LaneBinary::AndNot => Some(pandn),
        LaneBinary::Or => Some(por),
        LaneBinary::Xor => Some(pxor),
        LaneBinary::Equal => by_width(&[pcmpeqb, pcmpeqw, pcmpeqd, pcmpeqq]),
        LaneBinary::Greater => by_width(&[pcmpgtb, pcmpgtw, pcmpgtd, pcmpgtq]),
        LaneBinary::Min => by_width(&[pminsb, pminsw, pminsd]),
        LaneBinary::Max => by_width(&[pmaxsb, pmaxsw, pmaxsd]),
        LaneBinary::MinUnsigned => by_width(&[pminub, pminuw, pminud]),
        LaneBinary::MaxUnsigned => by_width(&[pmaxub, pmaxuw, pmaxud]),
        LaneBinary::FloatAdd => floats(addps, addpd),
        LaneBinary::FloatSub => floats(subps, subpd),
        LaneBinary::FloatMul => floats(mulps, mulpd),
        LaneBinary::FloatDiv => floats(divps, divpd),
        LaneBinary::FloatMin => floats(minps, minpd),
        LaneBinary::FloatMax => floats(maxps, maxpd),
        LaneBinary::FloatEqual | LaneBinary::FloatLess | LaneBinary::FloatLessOrEqual => floats(cmpps, cmppd),
    };
    let relation = [LaneBinary::FloatLess, LaneBinary::FloatLessOrEqual].iter().position(|&known| known == op);
    Some((mnemonic?, relation.map_or(0, |position| position as u8 + 1)))
}

fn shift(op: LaneShift, width: u8) -> Option<Mnemonic> {
    let all: &[Mnemonic] = match op {
        LaneShift::Left => &[psllw, pslld, psllq],
        LaneShift::Right => &[psrlw, psrld, psrlq],
        LaneShift::RightSigned => &[psraw, psrad],
    };
    all.get(width.ilog2().checked_sub(1)? as usize).copied()
}

fn argument(number: u8) -> Rm {
    match usize::from(number).checked_sub(INTEGER_ARGUMENTS.len()) {
        None => Rm::at(RBP, -8 - 8 * i32::from(number)),
        Some(on_stack) => Rm::at(RBP, INCOMING_OFFSET + 8 * on_stack as i32),
    }
}

/// Jumps to `newer` if the processor has AVX2, BMI and `popcnt`. It changes no register.
fn test_processor(code: &mut Assembler, newer: Label) {
    let [again, older] = code.new_labels();
    code.emit_all(&[
        Inst::label(again),
        Inst::immediate(Op::CompareImmediate, Size::Byte, PROCESSOR, BASELINE),
        Inst::jump_if(Condition::Above, newer),
        Inst::jump_if(Condition::Equal, older).near(),
        Inst::call(Referent::Named(Symbol::intern(DETECT_PROCESSOR)), RegSet::EMPTY),
        Inst::jump(again),
        Inst::label(older),
    ]);
}

pub fn routine(code: &mut Assembler, kernel: &Kernel, argument_count: usize, cpu: Cpu) {
    let units = [(&SSE2, cpu != Cpu::Level3), (&AVX2, cpu != Cpu::Baseline)];
    let programs = units.map(|(unit, is_wanted)| is_wanted.then(|| vector::compile(kernel, unit)));
    let slots = programs.iter().flatten().map(|program| program.slots).max().unwrap_or(0);
    code.shorten_later();
    open_frame(
        code,
        (u64::from(slots * MOST_BYTES) + u64::from(SCRATCH_OFFSET.unsigned_abs())).next_multiple_of(16),
        RegSet::EMPTY,
    );
    for (number, &reg) in INTEGER_ARGUMENTS.iter().enumerate().take(argument_count).skip(FIRST_ARGUMENT.into()) {
        code.emit(Inst::store(Size::Quad, argument(number as u8), reg));
    }
    let newer = code.new_label();
    if programs.iter().all(Option::is_some) {
        test_processor(code, newer);
    }
    for (program, is_avx2) in programs.iter().zip([false, true]) {
        if is_avx2 {
            code.emit(Inst::label(newer));
        }
        if let Some(program) = program {
            Writer { code, is_avx2, bytes: BLOCK, homes: Vec::new(), head: newer, end: newer }.write(program);
        }
    }
}

struct Writer<'a> {
    code: &'a mut Assembler,
    is_avx2: bool,
    bytes: u8,
    /// The cursors that have a register. It holds the argument if an index can be scaled by the stride, and else moves on.
    homes: Vec<(Cursor, Reg)>,
    head: Label,
    end: Label,
}

fn can_scale(cursor: Cursor) -> bool {
    matches!(cursor.stride, 1 | 2 | 4 | 8)
}

impl Writer<'_> {
    fn write(mut self, program: &Program) {
        let mut free = CURSORS.to_vec();
        let (wanted, mut late) = (program.cursors.iter().take(CURSORS.len()), Vec::new());
        for &cursor in wanted {
            match INTEGER_ARGUMENTS
                .get(usize::from(cursor.argument))
                .and_then(|own| free.iter().position(|reg| reg == own))
            {
                Some(position) => self.homes.push((cursor, free.remove(position))),
                None => late.push(cursor),
            }
        }
        for (cursor, reg) in late.into_iter().zip(free) {
            self.code.emit(Inst::copy(reg, argument(cursor.argument)));
            self.homes.push((cursor, reg));
        }
        self.code.emit(Inst::on_reg(Op::Zero, DONE));
        program.actions.iter().for_each(|&action| self.action(action));
        if self.is_avx2 {
            self.emit(zeroupper, BLOCK, XMM0, XMM0, Rm::None, 0);
        }
        close_frame(self.code, true);
    }

    fn action(&mut self, action: Action) {
        let slot = |slot: u32| Rm::at(RBP, SCRATCH_OFFSET - ((slot + 1) * MOST_BYTES) as i32);
        // Within a loop, `rdi` is the most that may be done before a turn.
        let compare = Inst::new(Op::Compare, Size::Quad, DONE, COUNT);
        match action {
            Action::Size(bytes) => self.bytes = bytes,
            Action::Unless { lanes } => {
                [self.head, self.end] = self.code.new_labels();
                let lessen = Inst::immediate(Op::SubImmediate, Size::Quad, COUNT, lanes);
                self.code.emit_all(&[lessen, compare, Inst::jump_if(Condition::Greater, self.end)]);
            }
            Action::Head => {
                if self.bytes > BLOCK || !self.is_avx2 {
                    self.code.align_loop(self.end);
                }
                self.code.emit(Inst::label(self.head));
            }
            Action::Next { lanes, repeats } => {
                for &(cursor, reg) in self.homes.iter().filter(|&&(cursor, _)| !can_scale(cursor)) {
                    self.code.emit(Inst::immediate(
                        Op::AddImmediate,
                        Size::Quad,
                        reg,
                        cursor.stride * u32::from(lanes),
                    ));
                }
                self.code.emit(Inst::immediate(Op::AddImmediate, Size::Quad, DONE, lanes));
                if repeats {
                    self.code.emit_all(&[compare, Inst::jump_if(Condition::LessOrEqual, self.head)]);
                }
                self.code
                    .emit_all(&[Inst::label(self.end), Inst::immediate(Op::AddImmediate, Size::Quad, COUNT, lanes)]);
            }
            Action::Do(op, result) => {
                self.operation(op.map(|number| Reg::float(number.into())), Reg::float(result.into()))
            }
            Action::Spill { register, slot: number } => {
                self.unary(movups_store, Reg::float(register.into()), slot(number))
            }
            Action::Reload { register, slot: number } => self.unary(movups, Reg::float(register.into()), slot(number)),
        }
    }

    fn emit(&mut self, mnemonic: Mnemonic, bytes: u8, reg: Reg, source: Reg, rm: impl Into<Rm>, immediate: u8) {
        let encoding = match self.is_avx2 {
            false => Encoding::Legacy,
            true if bytes > BLOCK => Encoding::Vex256,
            true => Encoding::Vex128,
        };
        self.code.emit(Packed { mnemonic, encoding, reg, source, rm: rm.into(), immediate }.into());
    }

    fn unary(&mut self, mnemonic: Mnemonic, reg: Reg, rm: impl Into<Rm>) {
        self.emit(mnemonic, self.bytes, reg, XMM0, rm, 0);
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.unary(movaps, to, from);
        }
    }

    fn binary(&mut self, (mnemonic, immediate): (Mnemonic, u8), to: Reg, lhs: Reg, rhs: Reg) {
        if self.is_avx2 {
            return self.emit(mnemonic, self.bytes, to, lhs, rhs, immediate);
        }
        let work = if to == rhs && to != lhs { Reg::float(SPARE.into()) } else { to };
        self.copy(work, lhs);
        self.emit(mnemonic, BLOCK, work, work, rhs, immediate);
        self.copy(to, work);
    }

    fn shift(&mut self, mnemonic: Mnemonic, to: Reg, from: Reg, count: u8) {
        if !self.is_avx2 {
            self.copy(to, from);
        }
        self.emit(mnemonic, self.bytes, XMM0, to, if self.is_avx2 { from } else { to }, count);
    }

    fn address(&mut self, cursor: Cursor, offset: i32) -> Rm {
        let shift = cursor.stride.ilog2() as u8;
        match (self.homes.iter().find(|&&(known, _)| known == cursor), can_scale(cursor)) {
            (Some(&(_, reg)), true) => Rm::indexed(reg, DONE, shift, offset),
            (Some(&(_, reg)), false) => Rm::at(reg, offset),
            (None, true) => {
                self.code.emit(Inst::copy(SCRATCH, argument(cursor.argument)));
                Rm::indexed(SCRATCH, DONE, shift, offset)
            }
            (None, false) => {
                self.code.emit(Inst::new(Op::MultiplyImmediate, Size::Quad, SCRATCH, DONE).with(cursor.stride));
                self.code.emit(Inst::new(Op::Add, Size::Quad, SCRATCH, argument(cursor.argument)));
                Rm::at(SCRATCH, offset)
            }
        }
    }

    fn broadcast(&mut self, to: Reg, width: u8, from: Rm) {
        let first = width.ilog2() as usize;
        if self.is_avx2 {
            return self.unary([pbroadcastb, pbroadcastw, pbroadcastd, pbroadcastq][first], to, from);
        }
        self.unary(movq, to, from);
        [punpcklbw, punpcklwd, punpckldq, punpcklqdq][first..].iter().for_each(|&zip| self.unary(zip, to, to));
    }

    fn operation(&mut self, op: VectorOp<Reg>, to: Reg) {
        let (spare, bytes) = (Reg::float(SPARE.into()), self.bytes);
        match op {
            VectorOp::Argument(number, width) => self.broadcast(to, width, argument(number)),
            VectorOp::Constant(0) => self.binary((pxor, 0), to, to, to),
            VectorOp::Constant(bits) => {
                let pooled = Rm::pooled(self.code.listing.pool.number(bits as u64));
                self.broadcast(to, 8, pooled);
            }
            VectorOp::Numbers(width) => {
                for (word, offset) in vector::numbers(width, bytes).zip((SCRATCH_OFFSET..).step_by(8)) {
                    self.code.emit_all(&[
                        Inst::constant(SCRATCH, word),
                        Inst::store(Size::Quad, Rm::at(RBP, offset), SCRATCH),
                    ]);
                }
                self.unary(movups, to, Rm::at(RBP, SCRATCH_OFFSET));
            }
            VectorOp::Copy(from) => self.copy(to, from),
            VectorOp::Load { cursor, offset, bytes } => {
                let from = self.address(cursor, offset);
                self.emit([pinsrw, movd, movq, movups, movups][bytes.ilog2() as usize - 1], bytes, to, to, from, 0);
            }
            VectorOp::LoadExtended { cursor, offset, from, width } => {
                let signed = [pmovsxbw, pmovsxbd, pmovsxbq, pmovsxwd, pmovsxwq, pmovsxdq];
                let unsigned = [pmovzxbw, pmovzxbd, pmovzxbq, pmovzxwd, pmovzxwq, pmovzxdq];
                let row = [(1, 2), (1, 4), (1, 8), (2, 4), (2, 8), (4, 8)]
                    .iter()
                    .position(|&sizes| sizes == (from.size(), width));
                let address = self.address(cursor, offset);
                self.unary(if from.is_signed() { signed } else { unsigned }[row.expect("it is narrower")], to, address);
            }
            VectorOp::LoadBlocks { cursor, offset, apart } => {
                let from = self.address(cursor, offset);
                self.emit(movups, BLOCK, to, to, from, 0);
                if bytes > BLOCK {
                    self.emit(inserti128, bytes, to, to, from.plus(apart), 1);
                }
            }
            VectorOp::Unary(LaneUnary::ToInteger, 8, from) => {
                self.unary(cvttpd2dq, to, from);
                if self.is_avx2 {
                    return self.unary(pmovsxdq, to, to);
                }
                self.shift(psrad, spare, to, 31);
                self.unary(punpckldq, to, spare);
            }
            VectorOp::Unary(LaneUnary::ToInteger, _, from) => self.unary(cvttps2dq, to, from),
            VectorOp::Unary(LaneUnary::ToFloat, _, from) => self.unary(cvtdq2ps, to, from),
            VectorOp::Unary(_, width, from) => self.unary(if width == 4 { sqrtps } else { sqrtpd }, to, from),
            VectorOp::Binary(op, width, lhs, rhs) => {
                self.binary(binary(op, width).expect("it was legalized"), to, lhs, rhs)
            }
            VectorOp::Shift(op, width, from, count) => {
                self.shift(shift(op, width).expect("it was legalized"), to, from, count)
            }
            VectorOp::Select(mask, then, otherwise) => {
                self.emit(pblendvb, bytes, to, otherwise, then, mask.number() << 4)
            }
            VectorOp::Zip { is_high, width, first, second } => {
                let low = [punpcklbw, punpcklwd, punpckldq, punpcklqdq][width.ilog2() as usize];
                let high = if width == 4 { punpckhdq } else { punpckhqdq };
                self.binary((if is_high { high } else { low }, 0), to, first, second);
            }
            VectorOp::Narrow(width, from) => self.narrow(width, to, from),
            VectorOp::Promote(from) => self.unary(cvtps2pd, to, from),
            VectorOp::Demote(from) => self.unary(cvtpd2ps, to, from),
            VectorOp::SumBytes(from) => {
                self.binary((pxor, 0), spare, spare, spare);
                self.binary((psadbw, 0), to, from, spare);
            }
            VectorOp::Lower(from, BLOCK) => self.emit(extracti128, bytes, from, XMM0, to, 1),
            VectorOp::Lower(from, count) => self.shift(psrldq, to, from, count),
            VectorOp::Refuse(width, lanes) => {
                self.unary([pmovmskb, pmovmskb, movmskps, movmskpd][width.ilog2() as usize], SCRATCH, lanes);
                let top_bytes = Inst::immediate(Op::TestImmediate, Size::Long, SCRATCH, 0xaaaa_aaaa_u32 as i32);
                self.code.emit(if width == 2 { top_bytes } else { Inst::new(Op::Test, Size::Long, SCRATCH, SCRATCH) });
                self.code.emit(Inst::jump_if(Condition::NotEqual, self.end));
            }
            VectorOp::Store { cursor, offset, bytes: 2, value } => {
                // Both the address and the bytes need a general register.
                let place = self.address(cursor, offset);
                self.code.emit(Inst::store(Size::Quad, Rm::at(RBP, SCRATCH_OFFSET), COUNT));
                self.emit(pextrw, BLOCK, COUNT, XMM0, value, 0);
                self.code
                    .emit_all(&[Inst::store(Size::Word, place, COUNT), Inst::copy(COUNT, Rm::at(RBP, SCRATCH_OFFSET))]);
            }
            VectorOp::Store { cursor, offset, bytes, value } => {
                let place = self.address(cursor, offset);
                self.emit(
                    [movd_store, movq_store, movups_store, movups_store][bytes.ilog2() as usize - 2],
                    bytes,
                    value,
                    XMM0,
                    place,
                    0,
                );
            }
            VectorOp::StoreBlock { cursor, offset, block, value } => {
                let place = self.address(cursor, offset);
                let (mnemonic, bytes) = if block == 0 { (movups_store, BLOCK) } else { (extracti128, bytes) };
                self.emit(mnemonic, bytes, value, XMM0, place, block);
            }
            VectorOp::Result(total, from) => {
                self.emit(movq_store, BLOCK, from, XMM0, Rm::at(RSI, 8 * i32::from(total)), 0)
            }
        }
    }

    fn narrow(&mut self, width: u8, to: Reg, from: Reg) {
        /// Puts the first and the third of four parts first.
        const EVEN_PARTS: u8 = 0b1000;
        if width == 8 {
            self.emit(pshufd, self.bytes, to, XMM0, from, EVEN_PARTS);
        } else {
            // Packing saturates, so each half is first extended by its sign.
            let [left, right, pack] = if width == 4 { [pslld, psrad, packssdw] } else { [psllw, psraw, packsswb] };
            self.shift(left, to, from, 4 * width);
            self.shift(right, to, to, 4 * width);
            self.binary((pack, 0), to, to, to);
        }
        if self.bytes > BLOCK {
            self.emit(permq, self.bytes, to, XMM0, to, EVEN_PARTS);
        }
    }
}

/// Sets [`PROCESSOR`], and changes no register. AVX2 also needs a system that saves the long registers.
pub fn detect_processor(code: &mut Assembler) {
    /// In `ecx` of leaf 1: `popcnt`, `xgetbv` and AVX.
    const FEATURES: i32 = 1 << 23 | 1 << 27 | 1 << 28;
    /// In `ebx` of leaf 7: BMI1, AVX2 and BMI2.
    const EXTENDED_FEATURES: i32 = 1 << 3 | 1 << 5 | 1 << 8;
    /// In `ecx` of leaf 0x8000_0001, which every x86-64 has.
    const LZCNT: i32 = 1 << 5;
    const SAVED_STATE: i32 = 0b110;
    let [done] = code.new_labels();
    let kept = [RAX, RCX, RDX, RSI];
    let ask = |leaf: u32| [Inst::constant(RAX, leaf), Inst::on_reg(Op::Zero, RCX), Inst::bare(Op::Identify)];
    let require = |reg: Reg, bits: i32| {
        let lacking = Inst::immediate(Op::TestImmediate, Size::Long, reg, bits);
        [Inst::unary(Op::Not, Size::Long, reg), lacking, Inst::jump_if(Condition::NotEqual, done)]
    };
    open_frame(code, 16, RegSet::of(&[RBX]));
    code.emit_all(&kept.map(|reg| Inst::on_reg(Op::Push, reg)));
    code.emit(Inst::constant(RSI, BASELINE));
    code.emit_all(&ask(0));
    code.emit_all(&[Inst::immediate(Op::CompareImmediate, Size::Long, RAX, 7), Inst::jump_if(Condition::Below, done)]);
    code.emit_all(&ask(1));
    code.emit_all(&require(RCX, FEATURES));
    code.emit_all(&[Inst::on_reg(Op::Zero, RCX), Inst::bare(Op::SavedState)]);
    code.emit_all(&require(RAX, SAVED_STATE));
    code.emit_all(&ask(7));
    code.emit_all(&require(RBX, EXTENDED_FEATURES));
    code.emit_all(&ask(0x8000_0001));
    code.emit_all(&require(RCX, LZCNT));
    code.emit_all(&[Inst::constant(RSI, LEVEL_3), Inst::label(done), Inst::store(Size::Byte, PROCESSOR, RSI)]);
    kept.iter().rev().for_each(|&reg| code.emit(Inst::on_reg(Op::Pop, reg)));
    close_frame(code, true);
}
