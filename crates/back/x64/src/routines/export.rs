//! The C face of an `export fn`: it takes arguments the platform's way, and passes them on in ours.

use cerune_base::{FuncId, Target};
use cerune_codegen::routines::ExportState;
use cerune_link::Referent;
use cerune_pir::Ty;

use super::{jump_to, states};
use crate::abi::{CALLEE_SAVED, Convention, INCOMING_OFFSET, MOST_REGISTER_ARGUMENTS, Passed};
use crate::assembler::Assembler;
use crate::emitter::{close_frame, open_frame};
use crate::lir::*;

const WINDOWS_SAVED_VECTORS: std::ops::Range<u32> = 6..16;

pub fn adapter(code: &mut Assembler, target: Target, func: FuncId, params: &[Ty], state: ExportState) {
    let is_windows = target == Target::Windows;
    if !is_windows && state == ExportState::Only && params.iter().all(|ty| ty.size() == 8 && !ty.is_float()) {
        return code.emit(jump_to(Referent::Function(func)));
    }
    // Windows expects more to be kept than our functions do.
    let saved = match state {
        _ if is_windows => CALLEE_SAVED | RegSet::of(&[RSI, RDI]),
        ExportState::Only => RegSet::EMPTY,
        ExportState::Shared | ExportState::Own => RegSet::of(&[THREAD_STATE]),
    };
    let mut taken = (8 * saved.len()).next_multiple_of(16) as i32;
    let mut reserve = |bytes| {
        taken += bytes;
        Rm::at(RBP, -taken)
    };
    let vectors: Vec<_> =
        WINDOWS_SAVED_VECTORS.filter(|_| is_windows).map(|number| (Reg::float(number), reserve(16))).collect();
    let (spills, was_ours) = (reserve(8 * MOST_REGISTER_ARGUMENTS as i32), reserve(8));
    open_frame(code, (taken as u64 + 8 * params.len() as u64).next_multiple_of(16), saved);
    vectors.iter().for_each(|&(reg, place)| code.emit(Inst::new(Op::VectorStore, Size::Long, reg, place)));
    if is_windows {
        code.code.frame.saved_vectors = WINDOWS_SAVED_VECTORS.map(|number| 1 << number).sum();
        code.code.frame.ready = code.offset();
    }

    let (mut incoming, mut next_spill) = (Convention::of(target).arguments(), spills);
    let in_memory = params.iter().map(|ty| match incoming.next(ty.is_float()) {
        Passed::Stack(offset) => Rm::at(RBP, INCOMING_OFFSET + offset),
        Passed::Reg(reg) => {
            code.emit(Inst::store(Size::Quad, next_spill, reg));
            let spill = next_spill;
            next_spill = spill.plus(8);
            spill
        }
    });
    let in_memory: Vec<Rm> = in_memory.collect();
    match state {
        ExportState::Only => {}
        ExportState::Shared => states::share(code),
        ExportState::Own => states::take(code, target, was_ours),
    }
    let mut outgoing = Convention::Internal.arguments();
    for (&ty, argument) in params.iter().zip(in_memory) {
        match outgoing.next(false) {
            Passed::Reg(reg) => code.emit(Inst::extend(ty, reg, argument)),
            Passed::Stack(offset) => {
                code.emit_all(&[Inst::extend(ty, RAX, argument), Inst::store(Size::Quad, Rm::at(RSP, offset), RAX)]);
            }
        }
    }
    code.emit(Inst::call(Referent::Function(func), RegSet::EMPTY));
    if state == ExportState::Own {
        states::give_back(code, was_ours);
    }
    vectors.iter().for_each(|&(reg, place)| code.emit(Inst::new(Op::VectorLoad, Size::Long, reg, place)));
    close_frame(code, true);
}
