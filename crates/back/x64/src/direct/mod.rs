//! Code generation without `-O`: each variable gets one home for life, and one walk then selects and encodes.

mod homes;
mod spans;

use std::ops::RangeInclusive;

use cerune_base::FuncId;
use cerune_link::{Code, Referent};
use cerune_pir::abi::buffer;
use cerune_pir::{BlockId, Function, Origin, SlotId, Var};

use crate::abi::CALLER_SAVED;
use crate::assembler::Pool;
use crate::check::Reference;
use crate::emitter::Emitter;
use crate::frame::Slots;
use crate::lir::{Condition, Inst, Label, Op, RDI, Reg, RegSet, Rm, Size};
use crate::select::{Machine, Value, select};
use homes::{Home, Homes};
use spans::Spans;

/// A function that saves this many registers does enough work that one more jump on its way out hardly shows.
const FEWEST_SAVED_FOR_SHARED_EPILOGUE: u32 = 3;

#[derive(Default)]
pub struct Scratch {
    spans: Spans,
    homes: Homes,
    slots: Slots,
}

struct Direct<'a> {
    emitter: Emitter<'a>,
    spans: &'a Spans,
    homes: &'a [Home],
    slots: &'a Slots,
    /// For each `Release` and `Unshare` still to come.
    live_across: std::slice::Iter<'a, RegSet>,
    /// The epilogue that later returns jump to.
    epilogue: Option<Label>,
}

pub fn compile(mut emitter: Emitter<'_>, scratch: &mut Scratch) -> (Code, Option<Reference>) {
    let (function, settings) = (emitter.function, emitter.settings);
    let Scratch { spans, homes, slots } = scratch;
    spans.find(function);
    homes.assign(function, spans, settings.options.debug);
    emitter.prologue(slots.lay_out(function, homes.frame_size), homes.saved);
    if settings.options.debug {
        list_homes(function, homes, slots, &mut emitter.assembler.code.homes);
    }
    let machine =
        Direct { emitter, spans, homes: &homes.of.rows, slots, live_across: homes.live_across.iter(), epilogue: None };
    let reference = Reference::select(function, settings, &machine);
    (select(function, settings, machine).emitter.finish(), reference)
}

impl Direct<'_> {
    /// Most releases follow a call or precede a return, where no register needs saving. Such a one calls its function
    /// in line, which is half the code of a stub that jumps back.
    #[inline(never)]
    fn counted(&mut self, inst: Inst) {
        let live = *self.live_across.next().expect("each slow path was listed");
        if inst.op == Op::Unshare || !(live & CALLER_SAVED).is_empty() {
            return self.emitter.counted(inst, live);
        }
        let assembler = &mut *self.emitter.assembler;
        let done = assembler.new_label();
        assembler.emit_inline(Inst::immediate(Op::SubImmediate, Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        assembler.emit_inline(Inst::jump_if(Condition::NotEqual, done).near());
        if inst.reg != RDI {
            assembler.emit_inline(Inst::new(Op::Move, Size::Quad, RDI, inst.reg));
        }
        // Freeing never stops, so no chain of calls needs this one's site.
        assembler.emit_inline(Inst::call(Referent::Function(FuncId(inst.immediate as u32)), RegSet::of(&[RDI])));
        assembler.emit_inline(Inst::label(done));
    }

    #[inline(never)]
    fn leave(&mut self, inst: Inst) {
        let assembler = &mut *self.emitter.assembler;
        if let Some(epilogue) = self.epilogue {
            return assembler.emit_inline(Inst::jump(epilogue));
        }
        // A debugger should show each `return` on its own line.
        if assembler.code.frame.saved.count_ones() >= FEWEST_SAVED_FOR_SHARED_EPILOGUE
            && !self.emitter.settings.options.debug
        {
            let epilogue = *self.epilogue.insert(assembler.new_label());
            assembler.emit_inline(Inst::label(epilogue));
        }
        self.emitter.emit(Inst::bare(Op::Return).with(inst.immediate));
    }
}

fn list_homes(function: &Function, homes: &Homes, slots: &Slots, out: &mut Vec<Option<cerune_link::Home>>) {
    out.extend(function.bindings.iter().map(|binding| {
        let offset = match binding.place.kind() {
            cerune_pir::OperandKind::Var(var) if let Value::Frame(offset) = homes.of[var].value() => offset.into(),
            cerune_pir::OperandKind::Slot(slot) => slots.0[slot],
            _ => return None,
        };
        Some(cerune_link::Home { offset, is_indirect: binding.is_indirect })
    }));
}

impl Machine for Direct<'_> {
    const IS_VIRTUAL: bool = false;

    #[inline(always)]
    fn home(&self, var: Var) -> Value {
        self.homes[var.0 as usize].value()
    }

    #[inline(always)]
    fn slot(&self, slot: SlotId) -> i64 {
        self.slots.0[slot]
    }

    #[inline(always)]
    fn scratch(&mut self, reserved: Reg) -> Reg {
        reserved
    }

    #[inline]
    fn is_confined(&self, var: Var, positions: RangeInclusive<usize>) -> bool {
        let span = self.spans.of[var];
        span.is_temporary && positions.contains(&(span.first as usize)) && positions.contains(&(span.last as usize))
    }

    #[inline]
    fn start_of(&self, block: BlockId) -> Option<usize> {
        self.spans.start_of(block)
    }

    fn new_label(&mut self) -> Label {
        self.emitter.assembler.new_label()
    }

    #[inline(always)]
    fn pool(&mut self) -> &mut Pool {
        &mut self.emitter.assembler.listing.pool
    }

    #[inline(always)]
    fn set_origin(&mut self, origin: Origin) {
        self.emitter.assembler.origin = origin;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit(&mut self, inst: Inst) {
        match inst.op {
            Op::Release | Op::Unshare => self.counted(inst),
            Op::Return => self.leave(inst),
            _ => self.emitter.emit(inst),
        }
    }
}
