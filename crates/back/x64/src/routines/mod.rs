//! The code that the back end supplies beside the program's functions. It is LIR like the rest.

mod bytes;
mod export;
mod search;
mod start;
mod states;
mod stops;
mod threads;

use cerune_base::{FuncId, StopCode, Symbol, Target};
use cerune_codegen::routines::{DETECT_PROCESSOR, Purpose};
use cerune_codegen::stubs::STOP_CODE_BITS;
use cerune_link::Referent;

use crate::abi::INCOMING_OFFSET;
use crate::assembler::Assembler;
use crate::emitter::{BLAMED, STACK_LIMIT};
use crate::lir::*;

pub fn write(code: &mut Assembler, target: Target, purpose: Purpose<'_>) {
    match purpose {
        Purpose::Main { entry, stack_size, calls_c, asks_processor } => {
            start::main(code, target, entry, stack_size, calls_c, asks_processor)
        }
        Purpose::ProcessEntry { main } => start::process_entry(code, main),
        Purpose::Export { func, params, state } => export::adapter(code, target, func, params, state),
        Purpose::Stop { runtime } => stop(code, runtime),
        Purpose::Fail { runtime } => fail(code, runtime),
        Purpose::CheckTruncation { fail } => check_truncation(code, fail),
        Purpose::MoveBytes => bytes::move_bytes(code, target),
        Purpose::FillBytes => bytes::fill_bytes(code, target),
        Purpose::MarkBytes => search::mark(code, target),
        Purpose::FindByte => search::find(code, target),
        Purpose::SystemCall => system_call(code),
        Purpose::DescribeStack { image, functions } => stops::describe_stack(code, target, image, functions),
        Purpose::Kernel { kernel, argument_count, cpu } => crate::vector::routine(code, kernel, argument_count, cpu),
        Purpose::DetectProcessor => crate::vector::detect_processor(code),
        Purpose::RunThread { entry, asks_processor } => threads::run(code, target, entry, asks_processor),
        Purpose::ThreadEntry => threads::entry(code),
        Purpose::CloneThread => threads::clone(code),
        Purpose::AtomicLoad => threads::load(code, target),
        Purpose::AtomicSwap => threads::swap(code, target),
        Purpose::Trap => code.emit(Inst::bare(Op::Trap)),
        Purpose::Nothing => code.emit(Inst::bare(Op::Ret)),
    }
}

impl Assembler {
    pub fn emit_all(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|&inst| self.emit(inst));
    }
}

fn jump_to(target: Referent) -> Inst {
    Inst::unary(Op::Jump, Size::Long, Rm::Symbol(target, 0))
}

fn detect_processor() -> Inst {
    Inst::call(Referent::Named(Symbol::intern(DETECT_PROCESSOR)), RegSet::EMPTY)
}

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
    let least = Rm::pooled(code.listing.pool.number((i64::MIN as f64).to_bits()));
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

fn system_call(code: &mut Assembler) {
    for (to, from) in [(RAX, RDI), (RDI, RSI), (RSI, RDX), (RDX, RCX), (R10, R8), (R8, R9)] {
        code.emit(Inst::copy(to, from));
    }
    code.emit_all(&[Inst::copy(R9, Rm::at(RSP, INCOMING_OFFSET - 8)), Inst::bare(Op::SystemCall), Inst::bare(Op::Ret)]);
}
