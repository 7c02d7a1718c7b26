//! Holds each function's final instructions to the selector's own, in debug builds, by [`cerune_check`].

mod steps;

use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use cerune_check::Objection;
use cerune_pir::{BlockId, Function, Origin, SlotId, Synthetic, Var};

use crate::isa::{Emit, Instruction};
use crate::{Label, Machine, Pool, Reg, Settings, Value};
pub use steps::*;

pub const IS_ON: bool = cfg!(debug_assertions);
/// How many instructions of each version an objection shows.
const SHOWN: usize = 40;

/// A function as the selector writes it when every value has a register of its own.
pub struct Reference<I> {
    pub insts: Vec<(I, Origin)>,
    pub pool: Pool,
    /// The labels below this stand for the same block in the final code.
    shared_labels: u32,
    /// Under `-O` the parameters are taken after the first label, where the selector takes them before it.
    moves_first_label: bool,
    label_count: u32,
    /// The offsets of all slots from the frame pointer.
    pub slots: Range<i64>,
}

/// Selects as `real` would, but for where values live.
struct Recorder<'a, I, M> {
    function: &'a Function,
    real: &'a M,
    insts: Vec<(I, Origin)>,
    pool: Pool,
    origin: Origin,
    register_count: usize,
    label_count: u32,
}

impl<I: Instruction> Reference<I> {
    /// `None` where checking is off.
    pub fn select<'a, E: Emit<'a, Inst = I>, M: Machine<I>>(
        function: &Function,
        settings: &Settings,
        real: &M,
    ) -> Option<Self> {
        if !IS_ON {
            return None;
        }
        let recorder = Recorder {
            function,
            real,
            insts: Vec::new(),
            pool: Pool::default(),
            origin: Origin::synthetic(Synthetic::Frame),
            register_count: function.vars.len(),
            label_count: function.block_count,
        };
        let Recorder { insts, pool, label_count, .. } = E::select(function, settings, recorder);
        let extents = function.slots.iter().map(|(id, slot)| real.slot(id)..real.slot(id) + i64::from(slot.size));
        let slots = extents.reduce(|all, slot| all.start.min(slot.start)..all.end.max(slot.end)).unwrap_or_default();
        // Without `-O`, the emitter's labels come in between the selector's own.
        let shared_labels = if M::IS_VIRTUAL { label_count } else { function.block_count };
        Some(Self { insts, pool, shared_labels, moves_first_label: M::IS_VIRTUAL, label_count, slots })
    }

    /// Panics with the instructions that lead up to `objection`. Those `written` are the final ones.
    pub fn report(&self, function: &Function, written: &[I], objection: Objection) -> ! {
        let mut text = format!("{function}\n");
        let selected = Vec::from_iter(self.insts.iter().map(|&(inst, _)| inst));
        for (title, insts, last) in
            [("selected", &selected[..], objection.reference), ("final", written, objection.candidate)]
        {
            _ = writeln!(text, "{title}:");
            for (number, inst) in insts.iter().enumerate().take(last + 1).skip(last.saturating_sub(SHOWN)) {
                _ = writeln!(text, "{number:6} {inst:?}");
            }
        }
        panic!("the machine code is not what was selected: {objection:?}\n{text}");
    }
}

impl<I, M: Machine<I>> Machine<I> for Recorder<'_, I, M> {
    const IS_VIRTUAL: bool = M::IS_VIRTUAL;

    fn home(&self, var: Var) -> Value {
        Value::Reg(Reg::numbered(var.0 as usize, self.function.vars[var].ty.is_float()))
    }

    fn slot(&self, slot: SlotId) -> i64 {
        self.real.slot(slot)
    }

    fn scratch(&mut self, reserved: Reg) -> Reg {
        self.register_count += 1;
        Reg::numbered(self.register_count - 1, reserved.is_float())
    }

    fn is_confined(&self, var: Var, positions: RangeInclusive<usize>) -> bool {
        self.real.is_confined(var, positions)
    }

    fn start_of(&self, block: BlockId) -> Option<usize> {
        self.real.start_of(block)
    }

    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    fn pool(&mut self) -> &mut Pool {
        &mut self.pool
    }

    fn set_origin(&mut self, origin: Origin) {
        self.origin = origin;
    }

    fn emit(&mut self, inst: I) {
        self.insts.push((inst, self.origin));
    }
}
