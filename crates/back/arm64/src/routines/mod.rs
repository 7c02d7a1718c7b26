//! The code that the back end supplies beside the program's functions. It is LIR like the rest.

mod bytes;
mod export;
mod start;
mod states;
mod threads;

use cerune_base::{FuncId, Target};
use cerune_codegen::routines::Purpose;
use cerune_codegen::stubs::STOP_CODE_BITS;
use cerune_link::{Code, Referent, call_table};
use cerune_pir::{DataId, Image};

use crate::assembler::Assembler;
use crate::emitter::{BLAMED, STACK_LIMIT};
use crate::lir::*;

/// `None` if there is no need for it.
pub fn write(code: &mut Assembler, target: Target, purpose: Purpose<'_>) -> Option<()> {
    match purpose {
        Purpose::Main { entry, stack_size, calls_c, .. } => start::main(code, target, entry, stack_size, calls_c),
        Purpose::ProcessEntry { main } => start::process_entry(code, main),
        Purpose::Export { func, params, state } => export::adapter(code, target, func, params, state),
        Purpose::Stop { runtime } => stop(code, runtime),
        Purpose::Fail { runtime } => fail(code, runtime),
        Purpose::CheckTruncation { .. } | Purpose::DetectProcessor | Purpose::MarkBytes | Purpose::FindByte => {
            return None;
        }
        Purpose::Kernel { kernel, argument_count, .. } => crate::vector::routine(code, kernel, argument_count),
        Purpose::MoveBytes => bytes::move_bytes(code, target),
        Purpose::FillBytes => bytes::fill_bytes(code, target),
        Purpose::SystemCall => system_call(code),
        Purpose::DescribeStack { image, functions } => describe_stack(code, image, functions),
        Purpose::RunThread { entry, .. } => threads::run(code, entry),
        Purpose::ThreadEntry => threads::entry(code),
        Purpose::CloneThread => threads::clone(code),
        Purpose::AtomicLoad => threads::load(code),
        Purpose::AtomicSwap => threads::swap(code),
        Purpose::Trap => code.emit(Inst::bare(Op::Trap)),
        Purpose::Nothing => code.emit(Inst::bare(Op::Ret)),
    }
    Some(())
}

/// Every way from C into our code does this.
fn find_state() -> Inst {
    Inst::on(Op::Address, STATE).naming(Referent::Data(DataId::STATE))
}

fn stop(code: &mut Assembler, runtime: FuncId) {
    code.emit(Inst::store(Size::Double, STACK_LIMIT, ZR));
    code.emit(Inst::bare(Op::Jump).naming(Referent::Function(runtime)));
}

fn fail(code: &mut Assembler, runtime: FuncId) {
    code.emit_all(&[
        Inst::load(Size::Word, X1, BLAMED),
        Inst::wide(Op::Add, X1, X1, X0).modified(Modifier::Right, STOP_CODE_BITS),
        Inst::store(Size::Word, BLAMED, X1),
        Inst::immediate(Op::AndImmediate, Size::Word, X0, X0, (1 << STOP_CODE_BITS) - 1),
    ]);
    stop(code, runtime);
}

fn system_call(code: &mut Assembler) {
    code.emit(Inst::copy(X8, X0));
    (0..6).for_each(|number| code.emit(Inst::copy(Reg(number), Reg(number + 1))));
    code.emit_all(&[Inst::bare(Op::SystemCall), Inst::bare(Op::Ret)]);
}

fn describe_stack(code: &mut Assembler, image: &Image, functions: &[&Code]) {
    code.listing.pool.words = call_table(image, functions);
    code.emit_all(&[
        Inst::on(Op::Address, X1).naming(Referent::Function(image.functions[0].id)),
        Inst::on(Op::Address, X2).naming(Referent::Constants),
        Inst::store_pair(Size::Double, Mem::at(X0, 0), [FP, X1]),
        Inst::store(Size::Double, Mem::at(X0, 16), X2),
        Inst::bare(Op::Ret),
    ]);
}
