//! Code generation for `-O`: the selector writes virtual registers, and these steps then settle them.
//!
//! Each step is linear in the function, or in the total length of its live ranges. Where that total is out of all
//! proportion, the function is left to [`crate::direct`].

mod allocate;
mod coalesce;
mod frequency;
mod graph;
mod layout;
mod liveness;
mod rewrite;
mod wrap;

use std::ops::RangeInclusive;

use cerune_base::Target;
use cerune_pir::{BlockId, Function, Origin, SlotId, Synthetic, Var};

use crate::check::Reference;
use crate::frame::Slots;
use crate::isa::{Emit, Instruction};
use crate::{Draft, Generated, Label, Machine, Pool, Reg, Value};
pub use graph::{Exit, Graph, Item};

/// The allocator's tables take 300 bytes for each instruction.
const MOST_INSTRUCTIONS: usize = 250_000;
/// Spills lie below the slots, and need offsets of 32 bits.
const LARGEST_FRAME: u64 = 1 << 30;

/// `F` is the back end's [`Emit::Folder`].
pub struct Scratch<I: Instruction, F> {
    slots: Slots,
    graph: Graph<I>,
    folder: F,
    liveness: liveness::Liveness,
    coalescer: coalesce::Coalescer,
    allocator: allocate::Allocator,
    rewriter: rewrite::Rewriter,
    layout: layout::Layout,
}

impl<I: Instruction, F: Default> Default for Scratch<I, F> {
    fn default() -> Self {
        let (slots, graph, folder, liveness, coalescer, allocator, rewriter, layout) = Default::default();
        Self { slots, graph, folder, liveness, coalescer, allocator, rewriter, layout }
    }
}

/// The function is too large to allocate in good time.
pub struct TooLarge;

/// Gives every variable and scratch value a virtual register, and collects the instructions.
struct Virtual<'a, I: Instruction> {
    function: &'a Function,
    draft: &'a mut Draft<I>,
    slots: &'a Slots,
    graph: &'a mut Graph<I>,
}

pub fn compile<'a, E: Emit<'a>>(
    mut emitter: E,
    scratch: &mut Scratch<E::Inst, E::Folder>,
) -> Result<Generated<E::Inst>, TooLarge> {
    let (function, settings) = (emitter.function(), emitter.settings());
    let callee_saved = E::Inst::REGISTERS.callee_saved;
    let Scratch { slots, graph, folder, liveness, coalescer, allocator, rewriter, layout } = scratch;
    // Which registers are saved is not known yet, so slots leave room for all.
    let slots_end = slots.lay_out(function, 8 * u64::from(E::Inst::saved_with(callee_saved).len()));
    if function.insts.len() > MOST_INSTRUCTIONS || slots_end > LARGEST_FRAME {
        return Err(TooLarge);
    }
    graph.start(function.vars.len());
    graph.rare.clone_from(&function.cold);
    let machine = Virtual { function, draft: emitter.draft(), slots, graph };
    let reference = Reference::select::<E, _>(function, settings, &machine);
    E::select(function, settings, machine);
    graph.cut_blocks(emitter.draft());
    E::fold(folder, graph);
    // Windows unwinds only through a prologue at the very start.
    if settings.target != Target::Windows {
        wrap::find_guards(graph, emitter.draft());
    }
    graph.arrange();
    frequency::estimate(graph);
    E::hoist(folder, graph);

    liveness.compute(graph)?;
    coalescer.run(graph, liveness);
    liveness.compute(graph)?;
    allocator.run(graph, liveness, settings.reserved::<E::Inst>());

    let saved = E::Inst::saved_with(allocator.used & callee_saved);
    let spills_start = if function.slots.is_empty() { 8 * u64::from(saved.len()) } else { slots_end };
    let frame_size = rewriter.run(graph, liveness, emitter.draft(), spills_start);
    emitter.take_care();
    emitter.draft().origin = Origin::synthetic(Synthetic::Frame);
    layout.emit(graph, &mut emitter, frame_size, saved);
    Ok((emitter.finish(), reference))
}

impl<I: Instruction> Machine<I> for Virtual<'_, I> {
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
        self.draft.new_label()
    }

    fn pool(&mut self) -> &mut Pool {
        &mut self.draft.listing.pool
    }

    #[inline]
    fn set_origin(&mut self, origin: Origin) {
        self.draft.origin = origin;
    }

    #[inline]
    fn emit(&mut self, inst: I) {
        self.graph.items.push(Item::new(inst, self.draft.origin));
    }
}
