//! Gives each variable a register or a word of the frame, for as long as it lives.
//!
//! The function is cut into 64 segments, so that a lifetime is one word and an overlap is one `and`. Long-lived
//! variables are pinned first, the hottest first. Temporaries then take, in order, whatever is free around them.
//!
//! Invariant: two variables share a register only if one's last mention is at or before the other's first assignment.
//! None in a register that calls change is live across a call.

use cerune_base::Table;
use cerune_pir::{Function, Var};

use super::spans::{Span, Spans};
use crate::isa::Instruction;
use crate::{Reg, RegSet, Value};

/// Below this weight, saving one more register for the caller costs more than it gains.
const WORTH_SAVING: u32 = 4;

/// A register's number, or a negative offset from the frame pointer.
#[derive(Clone, Copy)]
pub struct Home(i32);

impl Home {
    #[inline(always)]
    pub fn value(self) -> Value {
        if self.0 >= 0 { Value::Reg(Reg(self.0 as u32)) } else { Value::Frame(self.0) }
    }
}

pub struct Homes {
    pub of: Table<Var, Home>,
    pub saved: RegSet,
    /// Of the saved registers and the homes.
    pub frame_size: u64,
    /// For each `Release` and `Unshare`, in order, the registers that its slow side must keep.
    pub live_across: Vec<RegSet>,
    /// Weight and variable, in one word for sorting.
    candidates: Vec<u64>,
    in_frame: Vec<Var>,
    /// For each register, the segments in which a pinned variable has it.
    pinned: [u64; Reg::PHYSICAL_COUNT],
    segment_log: u32,
}

impl Default for Homes {
    fn default() -> Self {
        Self {
            of: Table::default(),
            saved: RegSet::EMPTY,
            frame_size: 0,
            live_across: Vec::new(),
            candidates: Vec::new(),
            in_frame: Vec::new(),
            pinned: [0; Reg::PHYSICAL_COUNT],
            segment_log: 0,
        }
    }
}

impl Homes {
    /// With `keeps_names`, the source's variables stay in the frame, where a debugger can find them.
    pub fn assign<I: Instruction>(&mut self, function: &Function, spans: &Spans, keeps_names: bool, reserved: RegSet) {
        self.of.reset(function.vars.len(), Home(0));
        self.live_across.clear();
        self.live_across.resize(spans.slow_paths.len(), RegSet::EMPTY);
        self.candidates.clear();
        self.in_frame.clear();
        self.saved = RegSet::EMPTY;
        I::REGISTERS.pinned.into_iter().flatten().for_each(|&reg| self.pinned[row(reg)] = 0);
        reserved.iter().for_each(|reg| self.pinned[row(reg)] = u64::MAX);
        self.segment_log = (function.insts.len().max(64).next_power_of_two() / 64).ilog2();

        let is_named = |var: Var| keeps_names && function.vars[var].name.is_some();
        for (var, span) in spans.of.iter().filter(|(_, span)| (keeps_names | !span.is_temporary) & (span.last > 0)) {
            if is_named(var) {
                self.in_frame.push(var);
            } else if !span.is_temporary {
                self.candidates.push(u64::from(!span.weight) << 32 | u64::from(var.0));
            }
        }
        self.candidates.sort_unstable();
        for index in 0..self.candidates.len() {
            let var = Var(self.candidates[index] as u32);
            self.pin::<I>(var, function.vars[var].ty.is_float(), spans);
        }

        let mut free_from = [0; Reg::PHYSICAL_COUNT];
        for &(position, var) in spans.assignments.iter().rev() {
            let span = spans.of[var];
            if !span.is_temporary || span.first != position || is_named(var) {
                continue;
            }
            let is_float = function.vars[var].ty.is_float();
            let is_free = |reg: &Reg| free_from[row(*reg)] <= position;
            let first_free = |class: usize| I::REGISTERS.temporary[class].iter().copied().find(is_free);
            let first_choice = if is_float { first_free(1) } else { first_free(0) };
            let found = first_choice
                .or_else(|| self.unpinned::<I>(is_float, span, I::REGISTERS.caller_saved | self.saved).find(is_free));
            match found {
                Some(reg) => {
                    free_from[row(reg)] = span.last;
                    self.settle::<I>(var, reg, span, spans);
                }
                None => self.in_frame.push(var),
            }
        }

        self.live_across.reverse();
        self.frame_size = 8 * u64::from(self.saved.len());
        for &var in &self.in_frame {
            self.frame_size += 8;
            self.of[var] = Home(-(self.frame_size as i32));
        }
    }

    #[inline]
    fn segments(&self, span: Span) -> u64 {
        (u64::MAX << (span.first >> self.segment_log)) & (u64::MAX >> (63 - (span.last >> self.segment_log)))
    }

    /// Those of the `allowed` registers that no variable is pinned to during `span`, in the order of choice.
    #[inline]
    fn unpinned<I: Instruction>(&self, is_float: bool, span: Span, allowed: RegSet) -> impl Iterator<Item = Reg> {
        let (choices, segments) = (I::REGISTERS.pinned[usize::from(is_float)], self.segments(span));
        choices.iter().copied().filter(move |&reg| allowed.contains(reg) && self.pinned[row(reg)] & segments == 0)
    }

    fn pin<I: Instruction>(&mut self, var: Var, is_float: bool, spans: &Spans) {
        let span = Span { last: spans.live_until(spans.of[var]), ..spans.of[var] };
        let mut allowed = if span.weight >= WORTH_SAVING { I::REGISTERS.callee_saved } else { self.saved };
        if span.next_call >= span.last {
            allowed = allowed | I::REGISTERS.caller_saved;
        }
        let found = if allowed.is_empty() { None } else { self.unpinned::<I>(is_float, span, allowed).next() };
        match found {
            Some(reg) => {
                self.pinned[row(reg)] |= self.segments(span);
                self.saved = I::saved_with(self.saved.with(reg) & I::REGISTERS.callee_saved);
                self.settle::<I>(var, reg, span, spans);
            }
            None => self.in_frame.push(var),
        }
    }

    #[inline(always)]
    fn settle<I: Instruction>(&mut self, var: Var, reg: Reg, span: Span, spans: &Spans) {
        self.of[var] = Home(reg.0 as i32);
        // A call keeps the other registers by itself.
        if !I::REGISTERS.callee_saved.contains(reg) {
            let later = (0..span.later_slow_paths as usize).rev();
            for row in later.take_while(|&row| spans.slow_paths[row] < span.last) {
                self.live_across[row] = self.live_across[row].with(reg);
            }
        }
    }
}

#[inline(always)]
fn row(reg: Reg) -> usize {
    reg.0 as usize % Reg::PHYSICAL_COUNT
}
