//! How a thread starts, and the atomic operations of the runtime.

use cerune_base::{FuncId, Symbol, Target};
use cerune_codegen::routines::{RUN_THREAD, STACK_RESERVE};
use cerune_link::Referent;

use super::jump_to;
use super::start::{THREAD_STACK_ALLOCATION, THREAD_STACK_BOTTOM, THREAD_STACK_TOP};
use crate::assembler::Assembler;
use crate::emitter::STACK_LIMIT;
use crate::lir::*;

const LINUX_CLONE: i64 = 56;

fn arguments(target: Target) -> [Reg; 2] {
    if target == Target::Windows { [RCX, RDX] } else { [RDI, RSI] }
}

fn run_thread() -> Referent {
    Referent::Named(Symbol::intern(RUN_THREAD))
}

pub fn run(code: &mut Assembler, target: Target, entry: FuncId, asks_processor: bool) {
    code.emit_all(&[Inst::copy(THREAD_STATE, arguments(target)[0]), Inst::copy(RSP, THREAD_STATE)]);
    if target == Target::Windows {
        code.emit(Inst::copy(RAX, STACK_LIMIT));
        code.emit(Inst::immediate(Op::SubImmediate, Size::Quad, RAX, STACK_RESERVE));
        let fields = [(THREAD_STACK_TOP, RSP), (THREAD_STACK_BOTTOM, RAX), (THREAD_STACK_ALLOCATION, RAX)];
        code.emit_all(&fields.map(|(field, reg)| Inst::store(Size::Quad, field, reg)));
    }
    if asks_processor {
        code.emit(super::detect_processor());
    }
    code.emit_all(&[RBP, RDI, RSI].map(|reg| Inst::on_reg(Op::Zero, reg)));
    code.emit_all(&[Inst::call(Referent::Function(entry), RegSet::EMPTY), Inst::bare(Op::Trap)]);
}

pub fn entry(code: &mut Assembler) {
    code.emit_all(&[Inst::new(Op::Lea, Size::Quad, RAX, Rm::Symbol(run_thread(), 0)), Inst::bare(Op::Ret)]);
}

pub fn clone(code: &mut Assembler) {
    let [child] = code.new_labels();
    code.emit_all(&[
        Inst::constant(RAX, LINUX_CLONE),
        Inst::bare(Op::SystemCall),
        Inst::new(Op::Test, Size::Quad, RAX, RAX),
        Inst::jump_if(Condition::Equal, child).near(),
        Inst::bare(Op::Ret),
        Inst::label(child),
        Inst::copy(RDI, RSP),
        jump_to(run_thread()),
    ]);
}

pub fn load(code: &mut Assembler, target: Target) {
    code.emit_all(&[Inst::copy(RAX, Rm::at(arguments(target)[0], 0)), Inst::bare(Op::Ret)]);
}

pub fn swap(code: &mut Assembler, target: Target) {
    let [address, word] = arguments(target);
    code.emit_all(&[
        Inst::copy(RAX, word),
        Inst::new(Op::Exchange, Size::Quad, RAX, Rm::at(address, 0)),
        Inst::bare(Op::Ret),
    ]);
}
