//! Moving and filling runs of bytes whose length is known only at run time.
//!
//! Both take the destination in `rdi` and the length in `rdx`. A short run is two accesses that may overlap, one
//! from each end, so that nothing outside it is touched.

use crate::assembler::Assembler;
use crate::lir::*;
use cerune_base::Target;
use cerune_pir::Ty;

/// From here on, the string instructions make up for their slow start.
const STRING_INSTRUCTION_BYTES: i32 = 1024;

fn compare_length(code: &mut Assembler, length: i32, condition: Condition, label: Label) {
    code.emit_all(&[Inst::immediate(Op::CompareImmediate, Size::Quad, RDX, length), Inst::jump_if(condition, label)]);
}

/// The first and the last `width` bytes of the run at `start`.
fn ends(start: Reg, width: i32) -> [Rm; 2] {
    [Rm::at(start, 0), Rm::indexed(start, RDX, 0, -width)]
}

/// Handles lengths under 16 and returns, with `access` for each width. Longer ones go on after it.
fn short_runs(code: &mut Assembler, access: impl Fn(&mut Assembler, Ty)) {
    let long = code.new_label();
    compare_length(code, 16, Condition::AboveOrEqual, long);
    for ty in [Ty::U64, Ty::U32, Ty::U16, Ty::U8] {
        let shorter = code.new_label();
        let compare = Inst::immediate(Op::CompareImmediate, Size::Long, RDX, ty.size());
        code.emit_all(&[compare, Inst::jump_if(Condition::Below, shorter).near()]);
        access(code, ty);
        code.emit_all(&[Inst::bare(Op::Ret), Inst::label(shorter)]);
    }
    code.emit_all(&[Inst::bare(Op::Ret), Inst::label(long)]);
}

fn load(reg: Reg, from: Rm) -> Inst {
    if reg.is_float() { Inst::new(Op::VectorLoad, Size::Long, reg, from) } else { Inst::copy(reg, from) }
}

fn store(to: Rm, reg: Reg) -> Inst {
    if reg.is_float() { Inst::new(Op::VectorStore, Size::Long, reg, to) } else { Inst::store(Size::Quad, to, reg) }
}

/// From `rsi`. The runs may overlap.
pub fn move_bytes(code: &mut Assembler, target: Target) {
    short_runs(code, |code, ty| {
        let width = ty.size() as i32;
        let (from, to) = (ends(RSI, width), ends(RDI, width));
        code.emit_all(&[Inst::extend(ty, RAX, from[0]), Inst::extend(ty, RCX, from[1])]);
        code.emit_all(&[Inst::store(Size::of(ty), to[0], RAX), Inst::store(Size::of(ty), to[1], RCX)]);
    });

    // Both ends are read first and written last, so the loops need not mind them.
    let [finish, forward, forward_loop, backward, backward_loop] = code.new_labels();
    let (width, [head, tail, middle]) =
        if target.lends_vectors() { (16, [XMM0, XMM1, XMM15]) } else { (8, [R8, R9, R10]) };
    let (from, to) = (ends(RSI, width), ends(RDI, width));
    let step = [load(middle, Rm::indexed(RSI, RCX, 0, 0)), store(Rm::indexed(RDI, RCX, 0, 0), middle)];
    code.emit_all(&[load(head, from[0]), load(tail, from[1])]);
    compare_length(code, 2 * width, Condition::BelowOrEqual, finish);
    code.emit_all(&[
        Inst::copy(RAX, RDI),
        Inst::new(Op::Sub, Size::Quad, RAX, RSI),
        Inst::new(Op::Compare, Size::Quad, RAX, RDX),
        Inst::jump_if(Condition::Below, backward),
    ]);
    compare_length(code, STRING_INSTRUCTION_BYTES, Condition::Below, forward);
    code.emit_all(&[
        // `rep movsb` goes byte by byte when the runs overlap closely.
        Inst::immediate(Op::CompareImmediate, Size::Quad, RAX, -STRING_INSTRUCTION_BYTES),
        Inst::jump_if(Condition::Above, forward).near(),
        Inst::copy(RCX, RDX),
        Inst::bare(Op::RepeatMove),
        Inst::bare(Op::Ret),
        Inst::label(forward),
        Inst::constant(RCX, width),
        Inst::new(Op::Lea, Size::Quad, RAX, Rm::at(RDX, -width)),
        Inst::label(forward_loop),
        step[0],
        step[1],
        Inst::immediate(Op::AddImmediate, Size::Quad, RCX, width),
        Inst::new(Op::Compare, Size::Quad, RCX, RAX),
        Inst::jump_if(Condition::Below, forward_loop),
        Inst::label(finish),
        store(to[0], head),
        store(to[1], tail),
        Inst::bare(Op::Ret),
        Inst::label(backward),
        Inst::new(Op::Lea, Size::Quad, RCX, Rm::at(RDX, -2 * width)),
        Inst::label(backward_loop),
        step[0],
        step[1],
        Inst::immediate(Op::SubImmediate, Size::Quad, RCX, width),
        Inst::jump_if(Condition::Above, backward_loop),
        Inst::jump(finish),
    ]);
}

/// With the byte in `rsi`.
pub fn fill_bytes(code: &mut Assembler, target: Target) {
    code.emit_all(&[Inst::constant(RAX, 0x0101_0101_0101_0101_i64), Inst::new(Op::Multiply, Size::Quad, RAX, RSI)]);
    short_runs(code, |code, ty| {
        code.emit_all(&ends(RDI, ty.size() as i32).map(|to| Inst::store(Size::of(ty), to, RAX)))
    });

    let [by_string, backward_loop] = code.new_labels();
    compare_length(code, STRING_INSTRUCTION_BYTES, Condition::AboveOrEqual, by_string);
    let (width, pattern) = if target.lends_vectors() { (16, XMM0) } else { (8, RAX) };
    if target.lends_vectors() {
        code.emit_all(&[Inst::new(Op::BitsToFloat, Size::Quad, pattern, RAX), Inst::on_reg(Op::VectorSpread, pattern)]);
    }
    let [head, tail] = ends(RDI, width);
    code.emit_all(&[
        Inst::label(backward_loop),
        store(tail, pattern),
        Inst::immediate(Op::SubImmediate, Size::Quad, RDX, width),
    ]);
    compare_length(code, width, Condition::Above, backward_loop);
    code.emit_all(&[
        store(head, pattern),
        Inst::bare(Op::Ret),
        Inst::label(by_string),
        Inst::copy(RCX, RDX),
        Inst::bare(Op::RepeatStore),
        Inst::bare(Op::Ret),
    ]);
}
