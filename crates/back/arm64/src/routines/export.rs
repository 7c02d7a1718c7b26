//! The C face of an `export fn`: it takes arguments the platform's way, and passes them on in ours.

use cerune_base::{FuncId, Target};
use cerune_codegen::routines::ExportState;
use cerune_link::Referent;
use cerune_pir::Ty;

use super::{find_state, states};
use crate::abi::{Convention, INCOMING_OFFSET, Passed};
use crate::assembler::Assembler;
use crate::emitter::frame;
use crate::lir::*;

pub fn adapter(code: &mut Assembler, target: Target, func: FuncId, params: &[Ty], state: ExportState) {
    let (mut incoming, mut outgoing) = (Convention::of(target).arguments(), Convention::Internal.arguments());
    let places = Vec::from_iter(params.iter().map(|&ty| (ty, incoming.next(ty), outgoing.next(ty))));
    let saved = Inst::saved_with(RegSet::of(&[STATE]));
    let was_ours = Mem::at(SP, outgoing.stack_size());
    frame::open(code, 8 * u64::from(saved.len()) + outgoing.stack_size() as u64 + 16, saved);
    match state {
        ExportState::Only => code.emit(find_state()),
        ExportState::Shared => states::share(code),
        ExportState::Own => states::take(code, target, was_ours),
    }

    // No argument goes to a general register before its own, so from the last to the first none is lost.
    for &(ty, from, to) in places.iter().rev() {
        let reg = if let Passed::Reg(reg) = to { reg } else { X17 };
        match from {
            Passed::Reg(from) if ty.is_float() => code.emit(Inst::unary(Op::FloatToBits, Size::of(ty), reg, from)),
            Passed::Reg(from) if from == reg && ty.size() == 8 => {}
            Passed::Reg(from) => code.emit(Inst::extend(ty, reg, from)),
            Passed::Stack(offset, _) => code.emit(Inst::load_typed(ty, reg, Mem::at(FP, INCOMING_OFFSET + offset))),
        }
        if let Passed::Stack(offset, size) = to {
            code.emit(Inst::store(size, Mem::at(SP, offset), reg));
        }
    }
    code.emit(Inst::call(Referent::Function(func), RegSet::EMPTY));
    if state == ExportState::Own {
        states::give_back(code, was_ours);
    }
    frame::close(code, true);
}
