//! Code generation without `-O`: each variable gets one home for life, and one walk then selects and encodes.

mod homes;
mod spans;

use std::ops::RangeInclusive;

use cerune_pir::{BlockId, Function, Origin, SlotId, Var};

use crate::check::Reference;
use crate::frame::Slots;
use crate::isa::{Emit, Instruction, Kind};
use crate::{Generated, Label, Machine, Pool, Reg, RegSet, Value};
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

struct Direct<'a, E> {
    emitter: E,
    spans: &'a Spans,
    homes: &'a [Home],
    slots: &'a Slots,
    /// For each `Release` and `Unshare` still to come.
    live_across: std::slice::Iter<'a, RegSet>,
    /// The epilogue that later returns jump to.
    epilogue: Option<Label>,
    shares_epilogue: bool,
}

pub fn compile<'a, E: Emit<'a>>(mut emitter: E, scratch: &mut Scratch) -> Generated<E::Inst> {
    let (function, settings) = (emitter.function(), emitter.settings());
    let Scratch { spans, homes, slots } = scratch;
    spans.find(function, settings.options.has_threads);
    homes.assign::<E::Inst>(function, spans, settings.options.debug, settings.reserved::<E::Inst>());
    emitter.prologue(slots.lay_out(function, homes.frame_size), homes.saved);
    if settings.options.debug {
        list_homes(function, homes, slots, &mut emitter.draft().code.homes);
    }
    // A debugger should show each `return` on its own line.
    let shares_epilogue = homes.saved.len() >= FEWEST_SAVED_FOR_SHARED_EPILOGUE && !settings.options.debug;
    let (live_across, homes) = (homes.live_across.iter(), &homes.of.rows[..]);
    let machine = Direct { emitter, spans, homes, slots, live_across, epilogue: None, shares_epilogue };
    let reference = Reference::select::<E, _>(function, settings, &machine);
    (E::select(function, settings, machine).emitter.finish(), reference)
}

impl<'a, E: Emit<'a>> Direct<'_, E> {
    #[inline(never)]
    fn counted(&mut self, inst: E::Inst) {
        let live = *self.live_across.next().expect("each slow path was listed");
        self.emitter.counted_briefly(inst, live);
    }

    /// Whether the way out is a jump to an earlier epilogue.
    #[inline(never)]
    fn jumps_to_epilogue(&mut self) -> bool {
        if let Some(epilogue) = self.epilogue {
            self.emitter.emit(E::Inst::jump(epilogue));
            return true;
        }
        let epilogue = *self.epilogue.insert(self.emitter.draft().new_label());
        self.emitter.emit(E::Inst::label(epilogue));
        false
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

impl<'a, E: Emit<'a>> Machine<E::Inst> for Direct<'_, E> {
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
        self.emitter.draft().new_label()
    }

    #[inline(always)]
    fn pool(&mut self) -> &mut Pool {
        &mut self.emitter.draft().listing.pool
    }

    #[inline(always)]
    fn set_origin(&mut self, origin: Origin) {
        self.emitter.draft().origin = origin;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit(&mut self, inst: E::Inst) {
        match inst.kind() {
            Kind::Counted => self.counted(inst),
            Kind::Return if self.shares_epilogue && self.jumps_to_epilogue() => {}
            _ => self.emitter.emit(inst),
        }
    }
}
