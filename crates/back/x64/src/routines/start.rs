//! Start-up: `main` maps a large stack, sets the limit that functions check, and runs the program on it.

use cerune_base::{FuncId, Symbol, System, Target};
use cerune_codegen::routines::{STACK_GUARD as GUARD, STACK_RESERVE};
use cerune_link::Referent;
use cerune_pir::{DataId, Ty};

use crate::assembler::Assembler;
use crate::emitter::{STACK_LIMIT, close_frame, open_frame};
use crate::lir::*;

const LINUX_MMAP: i64 = 9;
const LINUX_MPROTECT: i64 = 10;
const POSIX_READ_WRITE: i64 = 3;
const LINUX_EXECUTE: i64 = 4;
/// `MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK`
const LINUX_MAP_FLAGS: i64 = 0x2_4022;
/// `MAP_PRIVATE | MAP_ANON | MAP_NORESERVE`
const DARWIN_MAP_FLAGS: i64 = 0x1042;
/// `MEM_COMMIT | MEM_RESERVE`
const WINDOWS_ALLOCATION: i64 = 0x3000;
const WINDOWS_READ_WRITE: i64 = 4;
const WINDOWS_DECOMMIT: i64 = 0x4000;
/// Fields of a Windows thread's own block, which the system checks when it walks the stack.
pub const THREAD_STACK_TOP: Rm = Rm::Thread(0x08);
pub const THREAD_STACK_BOTTOM: Rm = Rm::Thread(0x10);
pub const THREAD_STACK_ALLOCATION: Rm = Rm::Thread(0x1478);

/// C's `main`. Where there is a system it never returns, since the program exits by itself.
pub fn main(code: &mut Assembler, target: Target, entry: FuncId, stack_size: u64, calls_c: bool, asks_processor: bool) {
    if target.system() == System::Freestanding {
        return main_on_callers_stack(code, entry);
    }
    let [map, mapped, run] = code.new_labels();
    let (count, words, size, base, protection) = (R12, R13, RBX, R14, R15);
    let (first, second) = if target == Target::Windows { (RCX, RDX) } else { (RDI, RSI) };
    let library = |name| Inst::call(Referent::Named(Symbol::intern(name)), RegSet::EMPTY);
    open_frame(code, 80, RegSet::of(&[size, count, words, base, protection]));
    code.emit_all(&[
        Inst::new(Op::SignExtendLong, Size::Quad, count, first),
        Inst::copy(words, second),
        Inst::constant(size, stack_size as i64),
    ]);
    if target == Target::Windows {
        code.emit(Inst::constant(protection, WINDOWS_READ_WRITE));
    } else {
        code.emit(Inst::constant(protection, POSIX_READ_WRITE));
        if calls_c && target == Target::Linux {
            allow_execution_if_linked_so(code, protection);
        }
    }

    code.emit_all(&[Inst::label(map), Inst::on_reg(Op::Zero, first), Inst::copy(second, size)]);
    if target == Target::Windows {
        code.emit_all(&[Inst::constant(R8, WINDOWS_ALLOCATION), Inst::copy(R9, protection), library("VirtualAlloc")]);
    } else if target.system() == System::Darwin {
        code.emit_all(&[(RCX, DARWIN_MAP_FLAGS), (R8, -1), (R9, 0)].map(|(reg, value)| Inst::constant(reg, value)));
        code.emit_all(&[Inst::copy(RDX, protection), library("mmap")]);
    } else {
        let arguments = [(R10, LINUX_MAP_FLAGS), (R8, -1), (R9, 0), (RAX, LINUX_MMAP)];
        code.emit_all(&arguments.map(|(reg, value)| Inst::constant(reg, value)));
        code.emit_all(&[Inst::copy(RDX, protection), Inst::bare(Op::SystemCall)]);
    }
    // Where memory is limited, try half as much, and in the end keep the stack that we were given.
    code.emit_all(&[
        Inst::new(Op::Test, Size::Quad, RAX, RAX),
        Inst::jump_if(Condition::Greater, mapped).near(),
        Inst::immediate(Op::ShiftRight, Size::Quad, size, 1),
        Inst::immediate(Op::CompareImmediate, Size::Quad, size, GUARD + STACK_RESERVE),
        Inst::jump_if(Condition::Above, map),
        Inst::jump(run),
        Inst::label(mapped),
        Inst::copy(base, RAX),
        Inst::copy(first, base),
        Inst::constant(second, GUARD),
    ]);
    if target == Target::Windows {
        code.emit_all(&[Inst::constant(R8, WINDOWS_DECOMMIT), library("VirtualFree")]);
    } else if target.system() == System::Darwin {
        code.emit_all(&[Inst::on_reg(Op::Zero, RDX), library("mprotect")]);
    } else {
        code.emit_all(&[Inst::on_reg(Op::Zero, RDX), Inst::constant(RAX, LINUX_MPROTECT), Inst::bare(Op::SystemCall)]);
    }

    code.emit(Inst::new(Op::Lea, Size::Quad, RSP, Rm::indexed(base, size, 0, 0)));
    if target == Target::Windows {
        code.emit(Inst::new(Op::Lea, Size::Quad, RAX, Rm::at(base, GUARD)));
        let fields = [(THREAD_STACK_TOP, RSP), (THREAD_STACK_BOTTOM, RAX), (THREAD_STACK_ALLOCATION, base)];
        code.emit_all(&fields.map(|(field, reg)| Inst::store(Size::Quad, field, reg)));
    }
    // Only here does the symbol of the state mean the first thread's.
    let has_threads = std::mem::take(&mut code.has_threads);
    code.emit_all(&[
        Inst::new(Op::Lea, Size::Quad, RAX, Rm::at(base, GUARD + STACK_RESERVE)),
        Inst::store(Size::Quad, STACK_LIMIT, RAX),
        Inst::label(run),
    ]);
    if has_threads {
        code.emit(Inst::new(Op::Lea, Size::Quad, THREAD_STATE, Rm::Symbol(Referent::Data(DataId::STATE), 0)));
    }
    if asks_processor {
        code.emit(super::detect_processor());
    }
    code.emit_all(&[
        Inst::copy(RDI, count),
        Inst::copy(RSI, words),
        Inst::call(Referent::Function(entry), RegSet::EMPTY),
        Inst::bare(Op::Trap),
    ]);
}

fn main_on_callers_stack(code: &mut Assembler, entry: FuncId) {
    open_frame(code, 0, RegSet::EMPTY);
    code.emit_all(&[
        Inst::new(Op::SignExtendLong, Size::Quad, RDI, RDI),
        Inst::call(Referent::Function(entry), RegSet::EMPTY),
        Inst::on_reg(Op::Zero, RAX),
    ]);
    close_frame(code, true);
}

/// Adds execution to `protection` if the file's own `PT_GNU_STACK` header has it. A linker sets that for C which builds
/// code on the stack, and such C will run on ours.
fn allow_execution_if_linked_so(code: &mut Assembler, protection: Reg) {
    use cerune_codegen::routines::elf_header::*;
    let [next, other] = code.new_labels();
    code.emit_all(&[
        Inst::new(Op::Lea, Size::Quad, RAX, Rm::Symbol(Referent::Named(Symbol::intern(SYMBOL)), 0)),
        Inst::extend(Ty::U16, RCX, Rm::at(RAX, HEADER_COUNT)),
        Inst::new(Op::Add, Size::Quad, RAX, Rm::at(RAX, HEADERS_OFFSET)),
        Inst::constant(RDX, EXECUTABLE_STACK),
        Inst::label(next),
        Inst::new(Op::Compare, Size::Quad, RDX, Rm::at(RAX, 0)),
        Inst::jump_if(Condition::NotEqual, other).near(),
        Inst::constant(protection, POSIX_READ_WRITE | LINUX_EXECUTE),
        Inst::label(other),
        Inst::immediate(Op::AddImmediate, Size::Quad, RAX, HEADER_BYTES),
        Inst::immediate(Op::SubImmediate, Size::Long, RCX, 1),
        Inst::jump_if(Condition::NotEqual, next),
    ]);
}

/// Linux leaves the number of arguments on the stack, and their addresses above it. Windows passes nothing, and
/// there the runtime asks for the command line itself.
pub fn process_entry(code: &mut Assembler, main: Symbol) {
    code.emit_all(&[
        Inst::on_reg(Op::Zero, RBP),
        Inst::copy(RDI, Rm::at(RSP, 0)),
        Inst::new(Op::Lea, Size::Quad, RSI, Rm::at(RSP, 8)),
        Inst::immediate(Op::AndImmediate, Size::Quad, RSP, -16),
        Inst::call(Referent::Named(main), RegSet::EMPTY),
        Inst::bare(Op::Trap),
    ]);
}
