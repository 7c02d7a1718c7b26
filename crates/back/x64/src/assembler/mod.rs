//! Collects one function's instructions as a [`Code`], and on request as a [`Listing`] too.
//!
//! Instructions are encoded as they come. A forward jump takes its long form and is patched at the end.

mod buffer;
mod encode;
mod pool;
mod shorten;
#[cfg(test)]
mod tests;

use cerune_base::Table;
use cerune_link::{Code, Frame};
use cerune_pir::{Origin, Synthetic};

use crate::lir::{Inst, Label, Op};
use buffer::Buffer;
pub use pool::Pool;

const FUNCTION_ALIGNMENT_LOG: u8 = 4;
const LONGEST_INSTRUCTION: u32 = 15;
const UNBOUND: u32 = u32::MAX;

pub struct Assembler {
    /// The function so far, but for its bytes. Its storage is reused for the next.
    pub code: Code,
    /// Of the instructions that come next.
    pub origin: Origin,
    pub listing: Listing,
    pub keeps_lines: bool,
    /// The instructions so far, where they are to be checked.
    pub written: Vec<Inst>,
    buffer: Buffer,
    /// Before this offset an instruction is sure to fit, and nothing need be noted of it.
    quick_until: u32,
    shortens_later: bool,
    labels: Table<Label, u32>,
    jumps: Vec<Jump>,
}

/// What the text forms need beside the [`Code`].
#[derive(Clone, Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    pub pool: Pool,
}

impl Listing {
    /// The instructions whose origin is not that of the one before.
    pub fn origin_changes(&self) -> impl Iterator<Item = &Line> {
        let mut current = None;
        self.lines
            .iter()
            .filter(move |line| line.inst.op != Op::Label && current.replace(line.origin) != Some(line.origin))
    }
}

#[derive(Clone, Copy)]
pub struct Line {
    pub offset: u32,
    pub inst: Inst,
    pub origin: Origin,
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
            code: Code::default(),
            origin: Origin::synthetic(Synthetic::Entry),
            listing: Listing::default(),
            keeps_lines,
            written: Vec::new(),
            buffer: Buffer::default(),
            quick_until: 0,
            shortens_later: false,
            labels: Table::default(),
            jumps: Vec::new(),
        }
    }

    /// Starts a function whose first `label_count` labels are taken.
    pub fn start(&mut self, label_count: u32) {
        let code = &mut self.code;
        self.buffer.clear();
        code.relocations.clear();
        code.calls.clear();
        code.homes.clear();
        code.origins.clear();
        (code.frame, code.alignment_log) = (Frame::default(), FUNCTION_ALIGNMENT_LOG);
        self.labels.reset(label_count as usize, UNBOUND);
        self.jumps.clear();
        self.written.clear();
        self.shortens_later = false;
        self.listing.lines.clear();
        self.listing.pool.clear();
    }

    #[inline(always)]
    pub fn offset(&self) -> u32 {
        self.buffer.length()
    }

    #[inline(always)]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND)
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
    fn emit_with_care(&mut self, inst: Inst) {
        let room = self.buffer.reserve(LONGEST_INSTRUCTION);
        if self.keeps_lines {
            self.keep_line(Line { offset: self.offset(), inst, origin: self.origin });
        }
        if crate::check::IS_ON {
            self.written.push(inst);
        }
        if !self.keeps_lines && !crate::check::IS_ON {
            self.quick_until = room;
        }
        self.encode(inst);
    }

    fn keep_line(&mut self, line: Line) {
        self.listing.lines.push(line);
    }

    /// Fills in the jumps and tables. All their labels are bound by now.
    pub fn finish(&mut self) -> Code {
        if self.shortens_later {
            self.shorten();
        }
        let bytes = self.buffer.bytes();
        for jump in &self.jumps {
            let (distance, end) = (self.labels[jump.label].wrapping_sub(jump.end), jump.end as usize);
            if jump.length == 2 {
                bytes[end - 1] = distance as u8;
            } else {
                bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
            }
        }
        Code { bytes: bytes.to_vec(), constants: self.listing.pool.bytes(&self.labels), ..self.code.clone() }
    }
}
