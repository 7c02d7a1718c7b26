//! Prologues and epilogues. The frame record comes first, and then the saved registers in pairs: the layout that
//! Apple's unwinder and profilers expect. Nothing is ever kept below the stack pointer.

use crate::assembler::Assembler;
use crate::lir::*;

const PAGE_SIZE: i64 = 4096;

#[inline(always)]
pub fn push(pair: [Reg; 2]) -> Inst {
    Inst::store_pair(Size::Double, Mem::at(SP, -16), pair).modified(Modifier::StepBefore, 0)
}

#[inline(always)]
pub fn pop(pair: [Reg; 2]) -> Inst {
    Inst::load_pair(Size::Double, pair, Mem::at(SP, 16)).modified(Modifier::StepAfter, 0)
}

/// By rising number, each with the register that lies lower first.
#[inline]
fn pairs(saved: RegSet) -> impl DoubleEndedIterator<Item = [Reg; 2]> {
    const ODD: RegSet = RegSet(0xaaaa_aaaa);
    (saved & ODD).iter().map(|reg| [Reg(reg.0 + 1), reg])
}

/// Sets up a frame of `size` bytes, a multiple of 16, which start with the `saved` registers. Those are whole pairs.
pub fn open(assembler: &mut Assembler, size: u64, saved: RegSet) {
    let setup = assembler.offset();
    assembler.emit_inline(push([FP, LR]));
    assembler.emit_inline(Inst::add(FP, SP, 0));
    for pair in pairs(saved) {
        assembler.emit_inline(push(pair));
    }
    let rest = size as i64 - 8 * i64::from(saved.len());
    if rest > 0 {
        assembler.emit_inline(Inst::add(SP, SP, -rest));
    }
    assembler.depth = Some(size as i64);
    let ready = assembler.offset();
    let frame = &mut assembler.code.frame;
    (frame.size, frame.saved, frame.setup, frame.ready) = (size, saved.0 as u32, setup, ready);
}

/// Undoes [`open`], and returns. `notes_return` is for unwind data that is exact even at that last instruction.
#[inline(never)]
pub fn close(assembler: &mut Assembler, notes_return: bool) {
    let saved = RegSet(assembler.code.frame.saved.into());
    let saved_bytes = 8 * saved.len();
    if assembler.code.frame.size > saved_bytes.into() {
        assembler.emit_inline(Inst::add(SP, FP, -i64::from(saved_bytes)));
    }
    for pair in pairs(saved).rev() {
        assembler.emit_inline(pop(pair));
    }
    assembler.emit_inline(pop([FP, LR]));
    if notes_return || assembler.keeps_lines {
        let offset = assembler.offset();
        assembler.code.frame.returns.push(offset);
    }
    assembler.emit_inline(Inst::bare(Op::Ret));
}

#[inline(always)]
pub fn compare_stack_pointer(with: Reg) -> Inst {
    Inst::wide(Op::Compare, ZR, SP, with).modified(Modifier::Whole, 0)
}

/// Touches each page of a large frame from the top down, so that it cannot step over the stack's guard page.
pub fn probe(assembler: &mut Assembler) {
    if assembler.code.frame.size < PAGE_SIZE as u64 {
        return;
    }
    let next_page = assembler.new_label();
    assembler.emit_all(&[
        Inst::copy(X16, FP),
        Inst::label(next_page),
        Inst::add(X16, X16, -PAGE_SIZE),
        Inst::access(Op::Load, Size::Word, ZR, Mem::at(X16, 0)),
        compare_stack_pointer(X16),
        Inst::jump_if(Condition::Below, next_page),
    ]);
}
