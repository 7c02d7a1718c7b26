//! The code that the back end supplies beside the program's functions. It is LIR like the rest.

mod bytes;
mod export;
mod start;
mod stops;

use cerune_base::{FuncId, Set, StopCode, Symbol, Target};
use cerune_link::{Code, Referent, Routine};
use cerune_pir::Image;

use crate::abi::INCOMING_OFFSET;
use crate::assembler::{Assembler, Listing};
use crate::emitter::{BLAMED, STACK_LIMIT};
use crate::lir::*;
pub use start::STACK_RESERVE;

/// A failing check passes its node within its function, shifted left by this, and its stop code.
pub const STOP_CODE_BITS: u32 = 5;
const _: () = assert!(StopCode::ALL.len() <= 1 << STOP_CODE_BITS);

/// The routines that compiled functions call.
#[derive(Clone, Copy)]
pub struct Names {
    /// Adds the node to the function's first, which is in [`BLAMED`], and stops.
    pub fail: Symbol,
    pub stop: Symbol,
    /// As `fail`, for a truncation that gave MIN. It returns if that was right.
    pub check_truncation: Symbol,
    pub move_bytes: Symbol,
    pub fill_bytes: Symbol,
}

impl Names {
    pub fn new() -> Self {
        Self {
            fail: Symbol::intern("cerune_fail"),
            stop: Symbol::intern("cerune_stop"),
            check_truncation: Symbol::intern("cerune_check_truncation"),
            move_bytes: Symbol::intern("cerune_move_bytes"),
            fill_bytes: Symbol::intern("cerune_fill_bytes"),
        }
    }
}

/// Where the operating system starts an executable.
pub const PROCESS_ENTRY: &str = cerune_link::elf::ENTRY;

/// What the user of a library may define in place of ours.
const STOP_HOOK: &str = "cerune_on_stop";

#[derive(Default)]
pub struct Routines {
    pub routines: Vec<Routine>,
    pub listings: Vec<Listing>,
}

impl Routines {
    /// Those for `image`, whose functions have this code. An object file leaves the process's entry to the C library.
    pub fn new(target: Target, image: &Image, functions: &[&Code], is_executable: bool) -> Self {
        let (mut all, names) = (Self::default(), Names::new());
        let relocations = functions.iter().filter(|code| code.has_externs).flat_map(|code| &code.relocations);
        let called: Set<_> = relocations
            .filter_map(|relocation| match relocation.target {
                Referent::Named(name) => Some(name),
                _ => None,
            })
            .collect();
        if let Some(entry) = image.entry {
            let calls_c = called.iter().any(|name| !name.as_str().starts_with("cerune_"));
            let main = Symbol::intern("main");
            all.add(main, true, |code| start::main(code, target, entry, start::stack_size(functions), calls_c));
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
        all.add(names.check_truncation, false, |code| check_truncation(code, names.fail));
        all.add(names.move_bytes, false, bytes::move_bytes);
        all.add(names.fill_bytes, false, bytes::fill_bytes);
        let mut add_if_called = |name, is_global, write: &dyn Fn(&mut Assembler)| {
            called.get(&Symbol::intern(name)).inspect(|&&name| all.add(name, is_global, write));
        };
        add_if_called("cerune_syscall", false, &system_call);
        add_if_called("cerune_describe_stack", false, &|code| stops::describe_stack(code, target, image, functions));
        add_if_called("cerune_trap", false, &|code| code.emit(Inst::bare(Op::Trap)));
        add_if_called(STOP_HOOK, true, &|code| code.emit(Inst::bare(Op::Ret)));
        all
    }

    fn add(&mut self, name: Symbol, is_global: bool, write: impl FnOnce(&mut Assembler)) {
        let mut assembler = Assembler::new(true);
        assembler.start(0);
        write(&mut assembler);
        self.routines.push(Routine { name, is_global, is_weak: name.as_str() == STOP_HOOK, code: assembler.finish() });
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

/// Takes the double's bits in `rcx` and the shifted node in `rdx`, and changes no other register if it returns.
fn check_truncation(code: &mut Assembler, fail: Symbol) {
    let [refused] = code.new_labels();
    let least = code.listing.pool.number((i64::MIN as f64).to_bits());
    let stop_code = |reg, code: StopCode| Inst::new(Op::Lea, Size::Quad, reg, Rm::at(RDX, code as i32));
    code.emit_all(&[
        Inst::new(Op::Compare, Size::Quad, RCX, least),
        Inst::jump_if(Condition::NotEqual, refused).near(),
        Inst::bare(Op::Ret),
        Inst::label(refused),
        stop_code(RDI, StopCode::ConversionOutOfRange),
        stop_code(RAX, StopCode::ConversionNotFinite),
        // Without its sign, a double that is not finite is at least infinity.
        Inst::new(Op::Add, Size::Quad, RCX, RCX),
        Inst::constant(RSI, (f64::INFINITY.to_bits() << 1) as i64),
        Inst::new(Op::Compare, Size::Quad, RCX, RSI),
        Inst::new(Op::MoveIf, Size::Quad, RDI, RAX).when(Condition::AboveOrEqual),
        jump_to(Referent::Named(fail)),
    ]);
}

/// A C function of a Linux system call's number and up to six arguments.
fn system_call(code: &mut Assembler) {
    for (to, from) in [(RAX, RDI), (RDI, RSI), (RSI, RDX), (RDX, RCX), (R10, R8), (R8, R9)] {
        code.emit(Inst::copy(to, from));
    }
    code.emit_all(&[Inst::copy(R9, Rm::at(RSP, INCOMING_OFFSET - 8)), Inst::bare(Op::SystemCall), Inst::bare(Op::Ret)]);
}
