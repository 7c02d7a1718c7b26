//! How an export of a library finds a block of state for its thread. [`cerune_pir::abi::state::CALLERS`] has the rules.
//!
//! It keeps to registers that hold no argument and no result.

use cerune_base::{System, Target};
use cerune_pir::abi::state::{CALLERS, IS_TAKEN, OWNER, STRIDE};

use crate::assembler::Assembler;
use crate::lir::*;

const THREAD: Reg = Reg(9);
const LEFT: Reg = Reg(10);
const FLAG: Reg = Reg(11);
const WORD: Reg = Reg(12);
const STATUS: Reg = Reg(13);

pub fn share(code: &mut Assembler) {
    code.emit_all(&[
        super::find_state(),
        Inst::constant(WORD, CALLERS * STRIDE),
        Inst::wide(Op::Add, STATE, STATE, WORD),
    ]);
}

/// Leaves in `was_ours` whether the thread had the block already.
pub fn take(code: &mut Assembler, target: Target, was_ours: Mem) {
    let read = if target.system() == System::Darwin { Op::DarwinThreadPointer } else { Op::ThreadPointer };
    let [again, look, swap, next, done] = code.new_labels();
    code.emit_all(&[
        Inst::bare(read),
        Inst::label(again),
        super::find_state(),
        Inst::constant(LEFT, CALLERS),
        Inst::label(look),
        Inst::add(FLAG, STATE, IS_TAKEN),
        Inst::load(Size::Double, WORD, Mem::at(STATE, OWNER)),
        Inst::wide(Op::Sub, STATUS, WORD, THREAD),
        Inst::constant(WORD, 1),
        Inst::jump_if_zero(Condition::Equal, STATUS, done),
        Inst::label(swap),
        Inst::wide(Op::LoadExclusive, WORD, FLAG, ZR),
        Inst::jump_if_zero(Condition::NotEqual, WORD, next),
        Inst::wide(Op::StoreExclusive, FLAG, FLAG, STATUS),
        Inst::jump_if_zero(Condition::NotEqual, STATUS, swap),
        Inst::store(Size::Double, Mem::at(STATE, OWNER), THREAD),
        Inst::jump(done),
        Inst::label(next),
        Inst::add(STATE, STATE, STRIDE),
        Inst::add(LEFT, LEFT, -1),
        Inst::jump_if_zero(Condition::NotEqual, LEFT, look),
        Inst::jump(again),
        Inst::label(done),
        Inst::store(Size::Double, was_ours, WORD),
    ]);
}

pub fn give_back(code: &mut Assembler, was_ours: Mem) {
    let [done] = code.new_labels();
    code.emit_all(&[
        Inst::load(Size::Double, WORD, was_ours),
        Inst::jump_if_zero(Condition::NotEqual, WORD, done),
        Inst::store(Size::Double, Mem::at(STATE, OWNER), ZR),
        Inst::add(FLAG, STATE, IS_TAKEN),
        Inst::wide(Op::StoreRelease, ZR, FLAG, ZR),
        Inst::label(done),
    ]);
}
