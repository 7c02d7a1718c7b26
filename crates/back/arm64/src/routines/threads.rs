//! How a thread starts, and the atomic operations of the runtime.

use cerune_base::{FuncId, Symbol};
use cerune_codegen::routines::RUN_THREAD;
use cerune_link::Referent;

use crate::assembler::Assembler;
use crate::lir::*;

const LINUX_CLONE: i64 = 220;

fn run_thread() -> Referent {
    Referent::Named(Symbol::intern(RUN_THREAD))
}

pub fn run(code: &mut Assembler, entry: FuncId) {
    code.emit_all(&[Inst::copy(STATE, X0), Inst::add(SP, X0, 0)]);
    code.emit_all(&[FP, X0, X1].map(|reg| Inst::constant(reg, 0)));
    code.emit_all(&[Inst::call(Referent::Function(entry), RegSet::EMPTY), Inst::bare(Op::Trap)]);
}

pub fn entry(code: &mut Assembler) {
    code.emit_all(&[Inst::on(Op::Address, X0).naming(run_thread()), Inst::bare(Op::Ret)]);
}

pub fn clone(code: &mut Assembler) {
    let [child] = code.new_labels();
    code.emit_all(&[
        Inst::constant(X8, LINUX_CLONE),
        Inst::bare(Op::SystemCall),
        Inst::jump_if_zero(Condition::Equal, X0, child),
        Inst::bare(Op::Ret),
        Inst::label(child),
        Inst::copy(X0, X1),
        Inst::bare(Op::Jump).naming(run_thread()),
    ]);
}

pub fn load(code: &mut Assembler) {
    code.emit_all(&[Inst::wide(Op::LoadAcquire, X0, X0, ZR), Inst::bare(Op::Ret)]);
}

pub fn swap(code: &mut Assembler) {
    let [again] = code.new_labels();
    code.emit_all(&[
        Inst::label(again),
        Inst::wide(Op::LoadExclusive, X2, X0, ZR),
        Inst::wide(Op::StoreExclusive, X1, X0, X3),
        Inst::jump_if_zero(Condition::NotEqual, X3, again),
        Inst::copy(X0, X2),
        Inst::bare(Op::Ret),
    ]);
}
