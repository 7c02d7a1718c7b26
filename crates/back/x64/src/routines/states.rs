//! How an export of a library finds a block of state for its thread. [`cerune_pir::abi::state::CALLERS`] has the rules.

use cerune_base::{System, Target};
use cerune_link::Referent;
use cerune_pir::DataId;
use cerune_pir::abi::state::{CALLERS, IS_TAKEN, OWNER, STRIDE};

use crate::assembler::Assembler;
use crate::lir::*;

const THREAD: Reg = R10;
const LEFT: Reg = R11;
const WINDOWS_THREAD_BLOCK: i32 = 0x30;

/// Points the state's register at a block, by its number.
fn point_at(code: &mut Assembler, block: i32) {
    // Only here does the symbol of the state mean the first block.
    let has_threads = std::mem::take(&mut code.has_threads);
    let address = Rm::Symbol(Referent::Data(DataId::STATE), block * STRIDE);
    code.emit(Inst::new(Op::Lea, Size::Quad, THREAD_STATE, address));
    code.has_threads = has_threads;
}

pub fn share(code: &mut Assembler) {
    point_at(code, CALLERS);
}

/// Leaves in `was_ours` whether the thread had the block already. It changes `rax`, `r10` and `r11`.
pub fn take(code: &mut Assembler, target: Target, was_ours: Rm) {
    let thread = match target.system() {
        System::Windows => Rm::Thread(WINDOWS_THREAD_BLOCK),
        System::Darwin => Rm::Thread(0),
        _ => Rm::ThreadPointer,
    };
    let [owner, is_taken] = [OWNER, IS_TAKEN].map(|field| Rm::at(THREAD_STATE, field));
    let [again, next, done] = code.new_labels();
    code.emit_all(&[Inst::new(Op::Move, Size::Quad, THREAD, thread), Inst::label(again)]);
    point_at(code, -1);
    code.emit_all(&[
        Inst::constant(LEFT, CALLERS + 1),
        Inst::label(next),
        Inst::immediate(Op::SubImmediate, Size::Long, LEFT, 1),
        Inst::jump_if(Condition::Equal, again),
        Inst::immediate(Op::AddImmediate, Size::Quad, THREAD_STATE, STRIDE),
        Inst::constant(RAX, 1),
        Inst::new(Op::Compare, Size::Quad, THREAD, owner),
        Inst::jump_if(Condition::Equal, done).near(),
        Inst::immediate(Op::CompareImmediate, Size::Quad, is_taken, 0),
        Inst::jump_if(Condition::NotEqual, next),
        Inst::new(Op::Exchange, Size::Quad, RAX, is_taken),
        Inst::new(Op::Test, Size::Quad, RAX, RAX),
        Inst::jump_if(Condition::NotEqual, next),
        Inst::store(Size::Quad, owner, THREAD),
        Inst::label(done),
        Inst::store(Size::Quad, was_ours, RAX),
    ]);
}

/// It changes no register.
pub fn give_back(code: &mut Assembler, was_ours: Rm) {
    let [done] = code.new_labels();
    code.emit_all(&[
        Inst::immediate(Op::CompareImmediate, Size::Quad, was_ours, 0),
        Inst::jump_if(Condition::NotEqual, done).near(),
    ]);
    code.emit_all(
        &[OWNER, IS_TAKEN].map(|field| Inst::immediate(Op::StoreImmediate, Size::Quad, Rm::at(THREAD_STATE, field), 0)),
    );
    code.emit(Inst::label(done));
}
