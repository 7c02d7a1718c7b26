//! Collects one function's instructions as a [`Code`], and on request as a listing too.
//!
//! Instructions are encoded as they come. A forward jump takes its long form and is patched at the end.

mod buffer;
mod encode;
mod shorten;
#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};

use cerune_codegen::check::IS_ON;
use cerune_codegen::{Draft, Line};
use cerune_link::{Code, Referent};
use cerune_pir::DataId;

use crate::lir::{Inst, Label, Rm, THREAD_STATE};
use buffer::Buffer;

const LONGEST_INSTRUCTION: u32 = 15;

pub struct Assembler {
    pub draft: Draft<Inst>,
    /// Whether the symbol of the state stands for [`THREAD_STATE`].
    pub has_threads: bool,
    buffer: Buffer,
    /// Before this offset an instruction is sure to fit, and nothing need be noted of it.
    quick_until: u32,
    shortens_later: bool,
    jumps: Vec<Jump>,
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

/// A jump whose distance is still to be filled in.
#[derive(Clone, Copy)]
struct Jump {
    end: u32,
    label: Label,
    length: u8,
}

impl Assembler {
    pub fn new(keeps_lines: bool) -> Self {
        Self {
            draft: Draft::new(keeps_lines),
            has_threads: false,
            buffer: Buffer::default(),
            quick_until: 0,
            shortens_later: false,
            jumps: Vec::new(),
        }
    }

    /// Starts a function whose first `label_count` labels are taken.
    pub fn start(&mut self, label_count: u32) {
        self.draft.start(label_count);
        self.buffer.clear();
        self.jumps.clear();
        self.shortens_later = false;
    }

    #[inline(always)]
    pub fn offset(&self) -> u32 {
        self.buffer.length()
    }

    /// Whether a short jump from about here reaches back to `label`.
    #[inline(always)]
    pub fn is_near(&self, label: Label) -> bool {
        self.offset() - self.labels[label] < 126
    }

    /// Appends an instruction whose operation is known where this is called.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn emit_inline(&mut self, inst: Inst) {
        if self.offset() >= self.quick_until {
            // Made in memory only here: otherwise the usual path would spell it out on the stack too.
            return self.emit_with_care(std::hint::black_box(inst));
        }
        self.encode(inst);
    }

    #[inline(never)]
    pub fn emit(&mut self, inst: Inst) {
        self.emit_inline(inst);
    }

    /// All that an instruction seldom needs is here, so that the encoders call nothing and need no frame.
    #[cold]
    #[inline(never)]
    fn emit_with_care(&mut self, mut inst: Inst) {
        if let (true, Rm::Symbol(Referent::Data(DataId::STATE), offset)) = (self.has_threads, inst.rm) {
            inst.rm = Rm::at(THREAD_STATE, offset);
        }
        let room = self.buffer.reserve(LONGEST_INSTRUCTION);
        if self.keeps_lines {
            self.keep_line(Line { offset: self.offset(), inst, origin: self.origin });
        }
        if IS_ON {
            self.written.push(inst);
        }
        if !self.keeps_lines && !IS_ON && !self.has_threads {
            self.quick_until = room;
        }
        self.encode(inst);
    }

    fn keep_line(&mut self, line: Line<Inst>) {
        self.listing.lines.push(line);
    }

    /// Fills in the jumps and tables. All their labels are bound by now.
    pub fn finish(&mut self) -> Code {
        if self.shortens_later {
            self.shorten();
        }
        let bytes = self.buffer.bytes();
        for jump in &self.jumps {
            let (distance, end) = (self.draft.labels[jump.label].wrapping_sub(jump.end), jump.end as usize);
            if jump.length == 2 {
                bytes[end - 1] = distance as u8;
            } else {
                bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
            }
        }
        self.draft.finish(bytes.to_vec())
    }
}
