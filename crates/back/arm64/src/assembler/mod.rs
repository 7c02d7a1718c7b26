//! Collects one function's instructions as a [`Code`], and on request as a listing too.
//!
//! [`expand`] turns what the machine lacks into what it has, and [`encode`] makes a word of each of those. The
//! distances of branches are filled in at the end.

mod encode;
mod expand;
#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};

use cerune_codegen::check::IS_ON;
use cerune_codegen::{Draft, Line};
use cerune_link::Code;

use crate::lir::*;
pub use expand::constant_length;

/// How far the conditional branches of a function must reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// 32 KiB, as even a branch on one bit does.
    Short,
    /// 1 MiB.
    Usual,
    /// Any distance: each goes over a jump.
    Far,
}

pub struct Assembler {
    pub draft: Draft<Inst>,
    pub reach: Reach,
    /// After [`Self::finish`]: the code is of no use unless this is within `reach`.
    pub needed_reach: Reach,
    /// How far the stack pointer lies below the frame pointer, where both may be used to reach the frame.
    pub depth: Option<i64>,
    takes_notes: bool,
    words: Vec<[u8; 4]>,
    /// Each branch to a label, by its row of `words`.
    branches: Vec<(u32, Label)>,
}

impl Deref for Assembler {
    type Target = Draft<Inst>;

    #[inline(always)]
    fn deref(&self) -> &Draft<Inst> {
        &self.draft
    }
}

impl DerefMut for Assembler {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Draft<Inst> {
        &mut self.draft
    }
}

impl Assembler {
    pub fn new(keeps_lines: bool) -> Self {
        Self {
            draft: Draft::new(keeps_lines),
            reach: Reach::Short,
            needed_reach: Reach::Short,
            depth: None,
            takes_notes: keeps_lines || IS_ON,
            words: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// Starts a function whose first `label_count` labels are taken.
    pub fn start(&mut self, label_count: u32, reach: Reach) {
        self.draft.start(label_count);
        (self.reach, self.depth) = (reach, None);
        self.words.clear();
        self.branches.clear();
    }

    #[inline(always)]
    pub fn offset(&self) -> u32 {
        4 * self.words.len() as u32
    }

    #[inline(never)]
    pub fn emit(&mut self, inst: Inst) {
        self.emit_inline(inst);
    }

    pub fn emit_all(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|&inst| self.emit(inst));
    }

    /// Appends a label, or an instruction that the machine has.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put(&mut self, inst: Inst) {
        if self.takes_notes {
            // Made in memory only here: otherwise the usual path would spell it out on the stack too.
            return self.put_with_notes(std::hint::black_box(inst));
        }
        self.encode(inst);
    }

    #[cold]
    #[inline(never)]
    fn put_with_notes(&mut self, inst: Inst) {
        if self.keeps_lines {
            let line = Line { offset: self.offset(), inst, origin: self.origin };
            self.listing.lines.push(line);
        }
        if IS_ON {
            self.written.push(inst);
        }
        self.encode(inst);
    }

    /// Fills in the branches and tables. All their labels are bound by now.
    pub fn finish(&mut self) -> Code {
        self.needed_reach = Reach::Short;
        for &(row, label) in &self.branches {
            let distance = (self.draft.labels[label] / 4).wrapping_sub(row) as i32;
            let word = &mut self.words[row as usize];
            match encode::with_distance(u32::from_le_bytes(*word), distance) {
                Ok(filled) => *word = filled.to_le_bytes(),
                Err(reach) => self.needed_reach = self.needed_reach.max(reach),
            }
        }
        self.draft.finish(self.words.as_flattened().to_vec())
    }
}
