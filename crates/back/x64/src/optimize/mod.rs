//! Code generation for `-O`: the selector writes virtual registers, and these steps then settle them.
//!
//! Each step is linear in the function, or in the total length of its live ranges. Where that total is out of all
//! proportion, the function is left to [`crate::direct`].

mod allocate;
mod coalesce;
mod fold;
mod frequency;
mod graph;
mod layout;
mod liveness;
mod operands;
mod rewrite;
mod wrap;

use std::ops::RangeInclusive;

use cerune_base::Target;
use cerune_link::Code;
use cerune_pir::{BlockId, Function, Origin, SlotId, Synthetic, Var};

use crate::abi::CALLEE_SAVED;
use crate::assembler::{Assembler, Pool};
use crate::check::Reference;
use crate::emitter::Emitter;
use crate::frame::Slots;
use crate::lir::{Inst, Label, Reg};
use crate::select::{Machine, Value, select};
use graph::{Graph, Item};

/// The allocator's tables take 300 bytes for each instruction.
const MOST_INSTRUCTIONS: usize = 250_000;
/// Spills lie below the slots, and need offsets of 32 bits.
const LARGEST_FRAME: u64 = 1 << 30;

#[derive(Default)]
pub struct Scratch {
    slots: Slots,
    graph: Graph,
    folder: fold::Folder,
    liveness: liveness::Liveness,
    coalescer: coalesce::Coalescer,
    allocator: allocate::Allocator,
    rewriter: rewrite::Rewriter,
    layout: layout::Layout,
}

/// The function is too large to allocate in good time.
pub struct TooLarge;

/// Gives every variable and scratch value a virtual register, and collects the instructions.
struct Virtual<'a> {
    function: &'a Function,
    assembler: &'a mut Assembler,
    slots: &'a Slots,
    graph: &'a mut Graph,
}

pub fn compile(mut emitter: Emitter<'_>, scratch: &mut Scratch) -> Result<(Code, Option<Reference>), TooLarge> {
    let (function, settings) = (emitter.function, emitter.settings);
    let Scratch { slots, graph, folder, liveness, coalescer, allocator, rewriter, layout } = scratch;
    // Which registers are saved is not known yet, so slots leave room for all.
    let slots_end = slots.lay_out(function, 8 * u64::from(CALLEE_SAVED.len()));
    if function.insts.len() > MOST_INSTRUCTIONS || slots_end > LARGEST_FRAME {
        return Err(TooLarge);
    }
    graph.start(function.vars.len());
    graph.rare.clone_from(&function.cold);
    let machine = Virtual { function, assembler: emitter.assembler, slots, graph };
    let reference = Reference::select(function, settings, &machine);
    select(function, settings, machine);
    graph.cut_blocks(emitter.assembler);
    folder.run(graph);
    // Windows unwinds only through a prologue at the very start.
    if settings.target != Target::Windows {
        wrap::find_guards(graph, emitter.assembler);
    }
    graph.arrange();
    frequency::estimate(graph);

    liveness.compute(graph)?;
    coalescer.run(graph, liveness);
    liveness.compute(graph)?;
    allocator.run(graph, liveness);

    let saved = allocator.used & CALLEE_SAVED;
    let spills_start = if function.slots.is_empty() { 8 * u64::from(saved.len()) } else { slots_end };
    let frame_size = rewriter.run(graph, liveness, emitter.assembler, spills_start);
    emitter.assembler.shorten_later();
    emitter.assembler.origin = Origin::synthetic(Synthetic::Frame);
    layout.emit(graph, &mut emitter, frame_size, saved);
    Ok((emitter.finish(), reference))
}

impl Machine for Virtual<'_> {
    const IS_VIRTUAL: bool = true;

    #[inline]
    fn home(&self, var: Var) -> Value {
        Value::Reg(Reg::numbered(var.0 as usize, self.function.vars[var].ty.is_float()))
    }

    fn slot(&self, slot: SlotId) -> i64 {
        self.slots.0[slot]
    }

    #[inline]
    fn scratch(&mut self, reserved: Reg) -> Reg {
        self.graph.new_register(reserved.is_float())
    }

    fn is_confined(&self, _: Var, _: RangeInclusive<usize>) -> bool {
        false
    }

    fn start_of(&self, _: BlockId) -> Option<usize> {
        None
    }

    fn new_label(&mut self) -> Label {
        self.assembler.new_label()
    }

    fn pool(&mut self) -> &mut Pool {
        &mut self.assembler.listing.pool
    }

    #[inline]
    fn set_origin(&mut self, origin: Origin) {
        self.assembler.origin = origin;
    }

    #[inline]
    fn emit(&mut self, inst: Inst) {
        self.graph.items.push(Item::new(inst, self.assembler.origin));
    }
}
