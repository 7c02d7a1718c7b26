//! Looking for bytes in a range, sixteen at a time, for `rt:bytes`.
//!
//! Both are C functions of two numbers, and then of a lift and a limit that fill each byte of 32 bits. A byte is
//! wanted if it is less than the limit once it is lifted, as a signed number. They write no memory.

use cerune_base::Target;

use crate::abi::{INTEGER_ARGUMENTS, WINDOWS_ARGUMENTS};
use crate::assembler::Assembler;
use crate::lir::*;
use crate::vector::{Encoding, Packed, PackedMnemonic};

const BLOCK: i32 = 16;
const BYTES: Reg = Reg::float(0);
const LIFT: Reg = Reg::float(1);
const LIMIT: Reg = Reg::float(2);
const WANTED: Reg = Reg::float(3);
const MARKS: Reg = R10;

fn packed(mnemonic: PackedMnemonic, reg: Reg, rm: impl Into<Rm>) -> Inst {
    let source = if reg.is_float() { reg } else { XMM0 };
    Packed { mnemonic, encoding: Encoding::Legacy, reg, source, rm: rm.into(), immediate: 0 }.into()
}

/// Spreads the lift and the limit, and gives the registers of the two numbers.
fn take_arguments(code: &mut Assembler, target: Target) -> [Reg; 2] {
    let arguments = if target == Target::Windows { &WINDOWS_ARGUMENTS[..] } else { &INTEGER_ARGUMENTS[..] };
    for (vector, argument) in [(LIFT, arguments[2]), (LIMIT, arguments[3])] {
        code.emit_all(&[
            packed(PackedMnemonic::movd, vector, argument),
            packed(PackedMnemonic::pshufd, vector, vector),
        ]);
    }
    [arguments[0], arguments[1]]
}

fn mark_block(code: &mut Assembler, block: Rm) {
    code.emit_all(&[
        packed(PackedMnemonic::movups, BYTES, block),
        packed(PackedMnemonic::paddb, BYTES, LIFT),
        packed(PackedMnemonic::movaps, WANTED, LIMIT),
        packed(PackedMnemonic::pcmpgtb, WANTED, BYTES),
        packed(PackedMnemonic::pmovmskb, MARKS, WANTED),
    ]);
}

/// Takes an address and a count from 1 to 64. Gives a bit for each byte of the blocks that end where those bytes do.
pub fn mark(code: &mut Assembler, target: Target) {
    let ([from, count], [next]) = (take_arguments(code, target), code.new_labels());
    code.emit_all(&[Inst::on_reg(Op::Zero, RAX), Inst::label(next)]);
    mark_block(code, Rm::indexed(from, count, 0, -BLOCK));
    code.emit_all(&[
        Inst::immediate(Op::ShiftLeft, Size::Quad, RAX, BLOCK),
        Inst::new(Op::Or, Size::Quad, RAX, MARKS),
        Inst::immediate(Op::SubImmediate, Size::Quad, count, BLOCK),
        Inst::jump_if(Condition::Greater, next).near(),
        Inst::bare(Op::Ret),
    ]);
}

/// Takes a start and an end that lie a block apart or more. Gives the address of the first wanted byte, or the end.
pub fn find(code: &mut Assembler, target: Target) {
    let ([at, last], [next, found, absent]) = (take_arguments(code, target), code.new_labels());
    let test = [Inst::new(Op::Test, Size::Long, MARKS, MARKS), Inst::jump_if(Condition::NotEqual, found).near()];
    code.emit_all(&[Inst::immediate(Op::SubImmediate, Size::Quad, last, BLOCK), Inst::label(next)]);
    mark_block(code, Rm::at(at, 0));
    code.emit_all(&test);
    code.emit_all(&[
        Inst::immediate(Op::AddImmediate, Size::Quad, at, BLOCK),
        Inst::new(Op::Compare, Size::Quad, at, last),
        Inst::jump_if(Condition::Below, next).near(),
        // The last block overlaps those before it.
        Inst::copy(at, last),
    ]);
    mark_block(code, Rm::at(at, 0));
    code.emit_all(&[
        test[0],
        Inst::jump_if(Condition::Equal, absent).near(),
        Inst::label(found),
        Inst::new(Op::LowestBit, Size::Quad, RAX, MARKS),
        Inst::new(Op::Add, Size::Quad, RAX, at),
        Inst::bare(Op::Ret),
        Inst::label(absent),
        Inst::new(Op::Lea, Size::Quad, RAX, Rm::at(last, BLOCK)),
        Inst::bare(Op::Ret),
    ]);
}
