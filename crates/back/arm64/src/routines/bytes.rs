//! Moving and filling runs of bytes whose length is known only at run time.
//!
//! Both work by *chunks*: what a pair of registers holds. A shorter run is two accesses that may overlap, one from each
//! end, so that nothing outside it is touched.

use cerune_base::Target;

use crate::assembler::Assembler;
use crate::lir::*;

const TO: Reg = X0;
const FROM: Reg = X1;
const LENGTH: Reg = X2;
const TO_END: Reg = X3;
const FROM_END: Reg = X4;
const CURSOR: Reg = X5;

/// The size of each half of a chunk, and the first of six registers for that size.
fn halves(target: Target) -> (Size, Reg) {
    if target.lends_vectors() { (Size::Quad, V0) } else { (Size::Double, X8) }
}

/// The first and the last piece of this `size` in a run.
fn ends(start: Reg, end: Reg, size: Size) -> [Mem; 2] {
    [Mem::at(start, 0), Mem::at(end, -i64::from(size.bytes()))]
}

/// Handles lengths under a chunk and returns, with `access` for each size up to `half`. Longer ones go on after it.
fn short_runs(code: &mut Assembler, half: Size, access: impl Fn(&mut Assembler, Size)) {
    let long = code.new_label();
    code.emit_all(&[Inst::compare_with(LENGTH, 2 * half.bytes()), Inst::jump_if(Condition::AboveOrEqual, long)]);
    for &size in Size::ALL[..=half as usize].iter().rev() {
        let shorter = code.new_label();
        code.emit(Inst::unary(Op::JumpIfBit, Size::Double, ZR, LENGTH).by(size as u32).to(shorter));
        access(code, size);
        code.emit_all(&[Inst::bare(Op::Ret), Inst::label(shorter)]);
    }
    code.emit_all(&[Inst::bare(Op::Ret), Inst::label(long)]);
}

/// Goes back to `again` if more than `chunk` bytes were left.
fn count_down(code: &mut Assembler, chunk: i64, again: Label) {
    code.emit(Inst::immediate(Op::SubFlagsImmediate, Size::Double, LENGTH, LENGTH, chunk));
    code.emit(Inst::jump_if(Condition::Above, again));
}

/// The runs may overlap.
pub fn move_bytes(code: &mut Assembler, target: Target) {
    let (half, first) = halves(target);
    let [head, tail, middle] = [0, 2, 4].map(|offset| Reg(first.0 + offset).and_next());
    code.emit_all(&[Inst::wide(Op::Add, TO_END, TO, LENGTH), Inst::wide(Op::Add, FROM_END, FROM, LENGTH)]);
    short_runs(code, half, |code, size| {
        let (from, to) = (ends(FROM, FROM_END, size), ends(TO, TO_END, size));
        code.emit_all(&[0, 1].map(|end| Inst::load(size, head[end], from[end])));
        code.emit_all(&[0, 1].map(|end| Inst::store(size, to[end], head[end])));
    });

    // Both ends are read first and written last, so the loops need not mind them.
    let ([finish, forward, backward, backward_loop], chunk) = (code.new_labels(), 2 * i64::from(half.bytes()));
    let step = |from: Reg, offset: i64| {
        [Inst::load_pair(half, middle, Mem::at(from, offset)), Inst::store_pair(half, Mem::at(CURSOR, offset), middle)]
            .map(|inst| inst.modified(Modifier::StepBefore, 0))
    };
    code.emit_all(&[
        Inst::load_pair(half, head, Mem::at(FROM, 0)),
        Inst::load_pair(half, tail, Mem::at(FROM_END, -chunk)),
        Inst::wide(Op::Sub, CURSOR, TO, FROM),
        Inst::immediate(Op::SubFlagsImmediate, Size::Double, LENGTH, LENGTH, 2 * chunk),
        Inst::jump_if(Condition::BelowOrEqual, finish),
        Inst::add(X16, LENGTH, 2 * chunk),
        Inst::wide(Op::Compare, ZR, CURSOR, X16),
        Inst::jump_if(Condition::Below, backward),
        Inst::copy(CURSOR, TO),
        Inst::label(forward),
    ]);
    code.emit_all(&step(FROM, chunk));
    count_down(code, chunk, forward);
    code.emit_all(&[
        Inst::label(finish),
        Inst::store_pair(half, Mem::at(TO, 0), head),
        Inst::store_pair(half, Mem::at(TO_END, -chunk), tail),
        Inst::bare(Op::Ret),
        Inst::label(backward),
        Inst::add(CURSOR, TO_END, -chunk),
        Inst::add(FROM_END, FROM_END, -chunk),
        Inst::label(backward_loop),
    ]);
    code.emit_all(&step(FROM_END, -chunk));
    count_down(code, chunk, backward_loop);
    code.emit(Inst::jump(finish));
}

/// The byte comes in the place of the source.
pub fn fill_bytes(code: &mut Assembler, target: Target) {
    let (half, pattern) = halves(target);
    code.emit(Inst::wide(Op::Add, TO_END, TO, LENGTH));
    if pattern.is_float() {
        code.emit(Inst::unary(Op::Spread, Size::Byte, pattern, FROM));
    } else {
        code.emit_all(&[Inst::constant(X16, 0x0101_0101_0101_0101_i64), Inst::wide(Op::Multiply, pattern, FROM, X16)]);
    }
    short_runs(code, half, |code, size| {
        code.emit_all(&ends(TO, TO_END, size).map(|to| Inst::store(size, to, pattern)));
    });

    // Each turn writes two chunks, and the last turn is moved back to end where the run does.
    let ([again, done], chunk) = (code.new_labels(), 2 * i64::from(half.bytes()));
    let store = |to: Reg, offset: i64| Inst::store_pair(half, Mem::at(to, offset), [pattern; 2]);
    code.emit_all(&[
        Inst::immediate(Op::SubFlagsImmediate, Size::Double, LENGTH, LENGTH, 2 * chunk),
        Inst::jump_if(Condition::Above, again),
        store(TO, 0),
        Inst::jump(done),
        Inst::label(again),
        store(TO, chunk),
        store(TO, 2 * chunk).modified(Modifier::StepAfter, 0),
    ]);
    count_down(code, 2 * chunk, again);
    code.emit_all(&[store(TO_END, -2 * chunk), Inst::label(done), store(TO_END, -chunk), Inst::bare(Op::Ret)]);
}
