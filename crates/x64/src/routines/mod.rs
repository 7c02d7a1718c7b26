//! The code that the back end supplies beside the program's functions. It is LIR like the rest.

mod bytes;
mod export;
mod start;

use cerune_base::{FuncId, Symbol, Target};
use cerune_link::{Code, Referent, Routine};
use cerune_pir::Image;

use crate::abi::INCOMING_OFFSET;
use crate::assembler::{Assembler, Listing};
use crate::emitter::{BLAMED, STACK_LIMIT};
use crate::lir::*;

/// A failing check passes its node within its function, shifted left by this, and its stop code.
pub const STOP_CODE_BITS: u32 = 5;
const _: () = assert!(cerune_base::StopCode::ALL.len() <= 1 << STOP_CODE_BITS);

/// The routines that compiled functions call.
#[derive(Clone, Copy)]
pub struct Names {
    /// Adds the node to the function's first, which is in [`BLAMED`], and stops.
    pub fail: Symbol,
    pub stop: Symbol,
    pub move_bytes: Symbol,
    pub fill_bytes: Symbol,
}

impl Names {
    pub fn new() -> Self {
        let [fail, stop, move_bytes, fill_bytes] =
            ["cerune_fail", "cerune_stop", "cerune_move_bytes", "cerune_fill_bytes"].map(Symbol::intern);
        Self { fail, stop, move_bytes, fill_bytes }
    }
}

/// Where the operating system starts an executable.
pub const PROCESS_ENTRY: &str = cerune_link::elf::ENTRY;

#[derive(Default)]
pub struct Routines {
    pub routines: Vec<Routine>,
    pub listings: Vec<Listing>,
}

impl Routines {
    /// Those for `image`, whose functions have this code. An object file leaves the process's entry to the C library.
    pub fn new(target: Target, image: &Image, functions: &[&Code], is_executable: bool) -> Self {
        let (mut all, names) = (Self::default(), Names::new());
        if let Some(entry) = image.entry {
            let main = Symbol::intern("main");
            all.add(main, true, |code| start::main(code, target, entry, start::stack_size(functions)));
            if is_executable {
                all.add(Symbol::intern(PROCESS_ENTRY), true, |code| start::process_entry(code, main));
            }
        }
        for (function, code) in image.functions.iter().zip(functions) {
            if let Some(name) = function.export {
                all.add(name, true, |assembler| export::adapter(assembler, target, function.id, &code.params));
            }
        }
        all.add(names.stop, false, |code| stop(code, image.stop));
        all.add(names.fail, false, |code| fail(code, image.stop));
        all.add(names.move_bytes, false, bytes::move_bytes);
        all.add(names.fill_bytes, false, bytes::fill_bytes);
        if target == Target::Linux {
            all.add(Symbol::intern("cerune_syscall"), false, system_call);
        }
        all
    }

    fn add(&mut self, name: Symbol, is_global: bool, write: impl FnOnce(&mut Assembler)) {
        let mut assembler = Assembler::new(true);
        write(&mut assembler);
        assembler.finish();
        self.routines.push(Routine { name, is_global, code: Code { alignment_log: 4, ..assembler.code } });
        self.listings.push(assembler.listing);
    }
}

impl Assembler {
    fn emit_all(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|&inst| self.emit(inst));
    }

    fn new_labels<const COUNT: usize>(&mut self) -> [Label; COUNT] {
        std::array::from_fn(|_| self.new_label())
    }
}

fn jump_to(target: Referent) -> Inst {
    Inst::unary(Op::Jump, Size::Long, Rm::Symbol(target, 0))
}

/// Lifts the stack limit, so that the runtime can report even an overflow.
fn stop(code: &mut Assembler, runtime: FuncId) {
    code.emit_all(&[
        Inst::immediate(Op::StoreImmediate, Size::Quad, STACK_LIMIT, 0),
        jump_to(Referent::Function(runtime)),
    ]);
}

fn fail(code: &mut Assembler, runtime: FuncId) {
    code.emit_all(&[
        Inst::copy(RAX, RDI),
        Inst::immediate(Op::ShiftRight, Size::Quad, RAX, STOP_CODE_BITS),
        Inst::new(Op::AddTo, Size::Long, RAX, BLAMED),
        Inst::immediate(Op::AndImmediate, Size::Long, RDI, (1 << STOP_CODE_BITS) - 1),
    ]);
    stop(code, runtime);
}

/// A C function of a Linux system call's number and up to six arguments.
fn system_call(code: &mut Assembler) {
    for (to, from) in [(RAX, RDI), (RDI, RSI), (RSI, RDX), (RDX, RCX), (R10, R8), (R8, R9)] {
        code.emit(Inst::copy(to, from));
    }
    code.emit_all(&[Inst::copy(R9, Rm::at(RSP, INCOMING_OFFSET - 8)), Inst::bare(Op::SystemCall), Inst::bare(Op::Ret)]);
}
