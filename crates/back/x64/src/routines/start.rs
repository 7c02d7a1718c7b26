//! Start-up: `main` maps a large stack, sets the limit that functions check, and runs the program on it.

use cerune_base::{FuncId, Symbol, Target};
use cerune_link::{Code, Referent};

use crate::assembler::Assembler;
use crate::emitter::{STACK_LIMIT, open_frame};
use crate::lir::*;

/// Room for 100,000 frames of 2 KB, and little enough that endless recursion uses it up in a blink.
const USUAL_STACK: u64 = 256 << 20;
/// Each frame of this size or more gets room of its own on top of that.
const LARGE_FRAME: u64 = 1 << 20;
const LARGEST_STACK: u64 = 7 << 29;
/// Lies below the limit: for stopping, for functions without a stack check, and for C.
const RESERVE: i32 = 2 << 20;

const LINUX_MMAP: i64 = 9;
const LINUX_READ_WRITE: i64 = 3;
/// `MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK`
const LINUX_MAP_FLAGS: i64 = 0x2_4022;
/// `MEM_COMMIT | MEM_RESERVE`
const WINDOWS_ALLOCATION: i64 = 0x3000;
const WINDOWS_READ_WRITE: i64 = 4;
/// Fields of a Windows thread's own block, which the system checks when it walks the stack.
const THREAD_STACK_TOP: Rm = Rm::Thread(0x08);
const THREAD_STACK_BOTTOM: Rm = Rm::Thread(0x10);
const THREAD_STACK_ALLOCATION: Rm = Rm::Thread(0x1478);

pub fn stack_size(functions: &[&Code]) -> u64 {
    let large: u64 = functions.iter().map(|code| code.frame.size).filter(|&size| size >= LARGE_FRAME).sum();
    (USUAL_STACK + large).min(LARGEST_STACK).next_multiple_of(LARGE_FRAME)
}

/// C's `main`. It never returns, since the program exits by itself.
pub fn main(code: &mut Assembler, target: Target, entry: FuncId, stack_size: u64) {
    let [map, mapped, run] = code.new_labels();
    let (count, words, size) = (R12, R13, RBX);
    let (first, second) = if target == Target::Windows { (RCX, RDX) } else { (RDI, RSI) };
    open_frame(code, 64, RegSet::of(&[size, count, words]));
    code.emit_all(&[
        Inst::new(Op::SignExtendLong, Size::Quad, count, first),
        Inst::copy(words, second),
        Inst::constant(size, stack_size as i64),
        Inst::label(map),
        Inst::on_reg(Op::Zero, first),
        Inst::copy(second, size),
    ]);
    if target == Target::Windows {
        let allocate = Inst::call(Referent::Named(Symbol::intern("VirtualAlloc")), RegSet::EMPTY);
        code.emit_all(&[Inst::constant(R8, WINDOWS_ALLOCATION), Inst::constant(R9, WINDOWS_READ_WRITE), allocate]);
    } else {
        let arguments = [(RDX, LINUX_READ_WRITE), (R10, LINUX_MAP_FLAGS), (R8, -1), (R9, 0), (RAX, LINUX_MMAP)];
        code.emit_all(&arguments.map(|(reg, value)| Inst::constant(reg, value)));
        code.emit(Inst::bare(Op::SystemCall));
    }
    // Where memory is limited, try half as much, and in the end keep the stack that we were given.
    code.emit_all(&[
        Inst::new(Op::Test, Size::Quad, RAX, RAX),
        Inst::jump_if(Condition::Greater, mapped).near(),
        Inst::immediate(Op::ShiftRight, Size::Quad, size, 1),
        Inst::immediate(Op::CompareImmediate, Size::Quad, size, RESERVE),
        Inst::jump_if(Condition::Above, map),
        Inst::jump(run).near(),
        Inst::label(mapped),
        Inst::new(Op::Lea, Size::Quad, RSP, Rm::indexed(RAX, size, 0, 0)),
    ]);
    if target == Target::Windows {
        let fields = [(THREAD_STACK_TOP, RSP), (THREAD_STACK_BOTTOM, RAX), (THREAD_STACK_ALLOCATION, RAX)];
        code.emit_all(&fields.map(|(field, reg)| Inst::store(Size::Quad, field, reg)));
    }
    code.emit_all(&[
        Inst::immediate(Op::AddImmediate, Size::Quad, RAX, RESERVE),
        Inst::store(Size::Quad, STACK_LIMIT, RAX),
        Inst::label(run),
        Inst::copy(RDI, count),
        Inst::copy(RSI, words),
        Inst::call(Referent::Function(entry), RegSet::EMPTY),
        Inst::bare(Op::Trap),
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
