//! Holds each function's final instructions to the selector's own, in debug builds, by [`cerune_check`].

mod describe;
mod effects;
#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use cerune_check::Objection;
use cerune_pir::{BlockId, Function, Origin, SlotId, Synthetic, Var};

use crate::Settings;
use crate::assembler::{Assembler, Pool};
use crate::lir::{Inst, Label, Reg};
use crate::select::{Machine, Value, select};

pub const IS_ON: bool = cfg!(any(test, debug_assertions));
/// How many instructions of each version an objection shows.
const SHOWN: usize = 40;

/// A function as the selector writes it when every value has a register of its own.
pub struct Reference {
    insts: Vec<(Inst, Origin)>,
    pool: Pool,
    /// The labels that stand for the same block in the final code.
    shared_labels: Range<u32>,
    /// Under `-O` the parameters are taken after the first label, where the selector takes them before it.
    moves_first_label: bool,
    label_count: u32,
    /// The offsets of all slots from the frame pointer.
    slots: Range<i64>,
}

/// Selects as `real` would, but for where values live.
struct Recorder<'a, M> {
    function: &'a Function,
    real: &'a M,
    insts: Vec<(Inst, Origin)>,
    pool: Pool,
    origin: Origin,
    register_count: usize,
    label_count: u32,
}

impl Reference {
    /// `None` where checking is off.
    pub fn select<M: Machine>(function: &Function, settings: &Settings, real: &M) -> Option<Self> {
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
        let Recorder { insts, pool, label_count, .. } = select(function, settings, recorder);
        let extents = function.slots.iter().map(|(id, slot)| real.slot(id)..real.slot(id) + i64::from(slot.size));
        let slots = extents.reduce(|all, slot| all.start.min(slot.start)..all.end.max(slot.end)).unwrap_or_default();
        // Without `-O`, the emitter's labels come in between the selector's own.
        let shared_labels = 0..if M::IS_VIRTUAL { label_count } else { function.block_count };
        Some(Self { insts, pool, shared_labels, moves_first_label: M::IS_VIRTUAL, label_count, slots })
    }

    /// `assembler` has just finished the function.
    fn compare(&self, function: &Function, settings: &Settings, assembler: &Assembler) -> Result<(), Objection> {
        let subject = describe::Subject { function, settings, reference: self, assembler };
        cerune_check::check(&subject.reference(), &subject.candidate(), &subject.stack())
    }

    /// Panics unless the function that `assembler` has just finished does the same.
    pub fn verify(&self, function: &Function, settings: &Settings, assembler: &Assembler) {
        let Err(objection) = self.compare(function, settings, assembler) else { return };
        let mut text = format!("{function}\n");
        let selected = Vec::from_iter(self.insts.iter().map(|&(inst, _)| inst));
        for (title, insts, last) in
            [("selected", &selected, objection.reference), ("final", &assembler.written, objection.candidate)]
        {
            _ = writeln!(text, "{title}:");
            for (number, inst) in insts.iter().enumerate().take(last + 1).skip(last.saturating_sub(SHOWN)) {
                let Inst { op, size, condition, reg, rm, immediate } = inst;
                _ = writeln!(text, "{number:6} {op:?} {size:?} {condition:?} {reg:?} {rm:?} {immediate}");
            }
        }
        panic!("the machine code is not what was selected: {objection:?}\n{text}");
    }
}

impl<M: Machine> Machine for Recorder<'_, M> {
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

    fn emit(&mut self, inst: Inst) {
        self.insts.push((inst, self.origin));
    }
}
