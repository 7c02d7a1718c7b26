//! Start-up: `main` maps a large stack, sets the limit that functions check, and runs the program on it.

use cerune_base::{FuncId, Symbol, System, Target};
use cerune_codegen::routines::{STACK_GUARD as GUARD, STACK_RESERVE};
use cerune_link::Referent;

use super::find_state;
use crate::assembler::Assembler;
use crate::emitter::{STACK_LIMIT, frame};
use crate::lir::*;

const LINUX_MMAP: i64 = 222;
const LINUX_MPROTECT: i64 = 226;
const READ_WRITE: i64 = 3;
const EXECUTE: i64 = 4;
/// `MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK`
const LINUX_MAP_FLAGS: i64 = 0x2_4022;
/// `MAP_PRIVATE | MAP_ANON | MAP_NORESERVE`
const DARWIN_MAP_FLAGS: i64 = 0x1042;

const COUNT: Reg = Reg(19);
const WORDS: Reg = Reg(20);
const SIZE: Reg = Reg(21);
const BASE: Reg = Reg(22);
const PROTECTION: Reg = Reg(23);

/// C's `main`. Where there is a system it never returns, since the program exits by itself. Where there is none, it
/// stays on the stack that it is given.
pub fn main(code: &mut Assembler, target: Target, entry: FuncId, stack_size: u64, calls_c: bool) {
    let saved = Inst::saved_with(RegSet::between(COUNT, PROTECTION).with(STATE));
    frame::open(code, 8 * u64::from(saved.len()), saved);
    code.emit_all(&[find_state(), Inst::extend(cerune_pir::Ty::I32, COUNT, X0), Inst::copy(WORDS, X1)]);
    if target.system() != System::Freestanding {
        code.emit_all(&[Inst::constant(SIZE, stack_size as i64), Inst::constant(PROTECTION, READ_WRITE)]);
        if calls_c && target.system() == System::Linux {
            allow_execution_if_linked_so(code);
        }
        change_stack(code, target.system() == System::Darwin);
    }
    code.emit_all(&[
        Inst::copy(X0, COUNT),
        Inst::copy(X1, WORDS),
        Inst::call(Referent::Function(entry), RegSet::EMPTY),
    ]);
    if target.system() == System::Freestanding {
        code.emit(Inst::constant(X0, 0));
        frame::close(code, true);
    } else {
        code.emit(Inst::bare(Op::Trap));
    }
}

fn change_stack(code: &mut Assembler, is_darwin: bool) {
    let ask_system = |code: &mut Assembler, name: &str, linux_number: i64| {
        if is_darwin {
            code.emit(Inst::call(Referent::Named(Symbol::intern(name)), RegSet::EMPTY));
        } else {
            code.emit_all(&[Inst::constant(X8, linux_number), Inst::bare(Op::SystemCall)]);
        }
    };
    let [map, mapped, done] = code.new_labels();
    code.emit_all(&[
        Inst::label(map),
        Inst::constant(X0, 0),
        Inst::copy(X1, SIZE),
        Inst::copy(X2, PROTECTION),
        Inst::constant(X3, if is_darwin { DARWIN_MAP_FLAGS } else { LINUX_MAP_FLAGS }),
        Inst::constant(X4, -1),
        Inst::constant(X5, 0),
    ]);
    ask_system(code, "mmap", LINUX_MMAP);
    // Where memory is limited, try half as much, and in the end keep the stack that we were given.
    code.emit_all(&[
        Inst::compare_with(X0, 0),
        Inst::jump_if(Condition::Greater, mapped),
        Inst::shift(Op::ShiftRight, Size::Double, SIZE, SIZE, 1),
        Inst::compare_with(SIZE, GUARD + STACK_RESERVE),
        Inst::jump_if(Condition::Above, map),
        Inst::jump(done),
        Inst::label(mapped),
        Inst::copy(BASE, X0),
        Inst::constant(X1, GUARD),
        Inst::constant(X2, 0),
    ]);
    ask_system(code, "mprotect", LINUX_MPROTECT);
    code.emit_all(&[
        Inst::wide(Op::Add, SP, BASE, SIZE).modified(Modifier::Whole, 0),
        Inst::add(X0, BASE, GUARD + STACK_RESERVE),
        Inst::store(Size::Double, STACK_LIMIT, X0),
        Inst::label(done),
    ]);
}

/// Adds execution to the protection if the file's own `PT_GNU_STACK` header has it. A linker sets that for C which
/// builds code on the stack, and such C will run on ours.
fn allow_execution_if_linked_so(code: &mut Assembler) {
    use cerune_codegen::routines::elf_header::*;
    let [next] = code.new_labels();
    code.emit_all(&[
        Inst::on(Op::Address, X0).naming(Referent::Named(Symbol::intern(SYMBOL))),
        Inst::load(Size::Half, X1, Mem::at(X0, HEADER_COUNT)),
        Inst::load(Size::Double, X2, Mem::at(X0, HEADERS_OFFSET)),
        Inst::wide(Op::Add, X0, X0, X2),
        Inst::constant(X2, EXECUTABLE_STACK),
        Inst::constant(X3, READ_WRITE | EXECUTE),
        Inst::label(next),
        Inst::load(Size::Double, X4, Mem::at(X0, HEADER_BYTES)).modified(Modifier::StepAfter, 0),
        Inst::wide(Op::Compare, ZR, X4, X2),
        Inst::wide(Op::Choose, PROTECTION, X3, PROTECTION).when(Condition::Equal),
        Inst::add(X1, X1, -1),
        Inst::jump_if_zero(Condition::NotEqual, X1, next),
    ]);
}

/// Linux leaves the number of arguments on the stack, and their addresses above it.
pub fn process_entry(code: &mut Assembler, main: Symbol) {
    code.emit_all(&[
        Inst::constant(FP, 0),
        Inst::load(Size::Double, X0, Mem::at(SP, 0)),
        Inst::add(X1, SP, 8),
        Inst::call(Referent::Named(main), RegSet::EMPTY),
        Inst::bare(Op::Trap),
    ]);
}
