//! Makes up for what one instruction cannot hold: large constants, addresses, long offsets and far branches.
//!
//! Invariant: an expansion leaves the flags alone, and changes no other register than its result and `x16`.

use cerune_link::Referent;

use super::{Assembler, Reach};
use crate::lir::immediate::{fits_arithmetic, float_field, mask_fields};
use crate::lir::*;

/// A float whose bits take more instructions than this is loaded from the pool.
const MOST_MOVES_FOR_FLOAT: u32 = 2;

impl Assembler {
    /// Appends an instruction whose operation is known where this is called.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn emit_inline(&mut self, inst: Inst) {
        match inst.op {
            Op::Constant => self.constant(inst.d, inst.immediate),
            Op::FloatConstant => self.float_constant(inst.d, inst.immediate),
            Op::Address => self.address(inst.d, inst.symbol(), inst.immediate),
            Op::AddImmediate if !fits_arithmetic(inst.immediate) => self.far_sum(inst.d, inst.n, inst.immediate),
            Op::MoveStack => {
                self.depth = self.depth.map(|depth| depth - inst.immediate);
                self.emit(Inst::add(SP, SP, inst.immediate));
            }
            Op::JumpIf | Op::JumpIfZero if self.reach == Reach::Far => self.far_branch(std::hint::black_box(inst)),
            _ if inst.is_access() && !inst.reaches() => self.far_access(std::hint::black_box(inst)),
            _ => self.put(inst),
        }
    }

    #[inline(never)]
    fn constant(&mut self, reg: Reg, value: i64) {
        if value as u64 <= 0xffff {
            return self.put(Inst::immediate(Op::MoveZero, Size::Word, reg, ZR, value));
        }
        self.long_constant(reg, value);
    }

    fn long_constant(&mut self, reg: Reg, value: i64) {
        let (size, filler, length) = plan_constant(value);
        if length > 1 && mask_fields(value, size).is_some() {
            return self.put(Inst::immediate(Op::OrImmediate, size, reg, ZR, value));
        }
        let part = |shift: u32| (value >> shift) as u16;
        let mut shifts = (0..size.bits()).step_by(16).filter(|&shift| part(shift) != filler);
        let first = shifts.next().unwrap_or(0);
        let op = if filler == 0 { Op::MoveZero } else { Op::MoveNot };
        self.put(Inst::immediate(op, size, reg, ZR, part(first) ^ filler).by(first));
        shifts.for_each(|shift| self.put(Inst::immediate(Op::MoveKeep, size, reg, ZR, part(shift)).by(shift)));
    }

    /// The bits of a single are those of a tiny double, so either way of making them will do.
    #[inline(never)]
    fn float_constant(&mut self, reg: Reg, bits: i64) {
        if bits == 0 {
            self.put(Inst::on(Op::FloatZero, reg));
        } else if let Some(size) =
            [Size::Double, Size::Word].into_iter().find(|&size| float_field(bits, size).is_some())
        {
            self.put(Inst::immediate(Op::FloatImmediate, size, reg, ZR, bits));
        } else if constant_length(bits) <= MOST_MOVES_FOR_FLOAT {
            self.constant(X16, bits);
            self.put(Inst::unary(Op::BitsToFloat, Size::Double, reg, X16));
        } else {
            let offset = self.listing.pool.number(bits as u64);
            self.put(Inst::on(Op::Page, X16).naming(Referent::Constants).with(offset));
            self.put(Inst::immediate(Op::LoadWithinPage, Size::Double, reg, X16, offset).naming(Referent::Constants));
        }
    }

    #[inline(never)]
    fn address(&mut self, reg: Reg, symbol: Referent, offset: i64) {
        self.put(Inst::on(Op::Page, reg).naming(symbol).with(offset));
        self.put(Inst::immediate(Op::AddWithinPage, Size::Double, reg, reg, offset).naming(symbol));
    }

    /// The same place in the frame, as an offset from the stack pointer. Upward offsets reach much further.
    fn offset_from_stack_pointer(&self, base: Reg, offset: i64) -> Option<i64> {
        self.depth.filter(|_| base == FP).map(|depth| depth.wrapping_add(offset))
    }

    #[inline(never)]
    fn far_sum(&mut self, result: Reg, base: Reg, offset: i64) {
        if let Some(offset) = self.offset_from_stack_pointer(base, offset).filter(|&offset| fits_arithmetic(offset)) {
            self.put(Inst::add(result, SP, offset));
        } else if offset.unsigned_abs() < 1 << 24 {
            self.put(Inst::add(result, base, offset - offset % (1 << 12)));
            self.put(Inst::add(result, result, offset % (1 << 12)));
        } else {
            self.constant(X16, offset);
            let modifier = if result == SP || base == SP { Modifier::Whole } else { Modifier::Left };
            self.put(Inst::wide(Op::Add, result, base, X16).modified(modifier, 0));
        }
    }

    #[inline(never)]
    fn far_access(&mut self, inst: Inst) {
        let moved =
            self.offset_from_stack_pointer(inst.n, inst.immediate).map(|offset| Inst { n: SP, ..inst.with(offset) });
        if let Some(moved) = moved.filter(Inst::reaches) {
            return self.put(moved);
        }
        let within_page = inst.immediate & 0xfff;
        let rest = if inst.with(within_page).reaches() { within_page } else { 0 };
        self.emit(Inst::add(X16, inst.n, inst.immediate - rest));
        self.put(Inst { n: X16, ..inst.with(rest) });
    }

    #[cold]
    fn far_branch(&mut self, inst: Inst) {
        let passed = self.new_label();
        self.put(inst.when(inst.condition.negated()).to(passed));
        self.put(Inst { target: inst.target, ..Inst::bare(Op::Jump) });
        self.put(Inst::label(passed));
    }
}

/// The size in which to build `value`, the sixteen bits that it is mostly made of, and how many parts are others.
#[inline]
fn plan_constant(value: i64) -> (Size, u16, u32) {
    let size = if value as u64 >> 32 == 0 { Size::Word } else { Size::Double };
    let others = |filler: u16| (0..size.bits()).step_by(16).filter(|&shift| (value >> shift) as u16 != filler).count();
    let (not_zeros, not_ones) = (others(0) as u32, others(u16::MAX) as u32);
    if not_ones < not_zeros { (size, u16::MAX, not_ones) } else { (size, 0, not_zeros) }
}

/// How many instructions it takes to put `value` in a general register.
pub fn constant_length(value: i64) -> u32 {
    let (size, _, length) = plan_constant(value);
    if length <= 1 || mask_fields(value, size).is_some() { 1 } else { length }
}
