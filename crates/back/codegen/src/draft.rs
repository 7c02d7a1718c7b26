//! What every assembler keeps of the function that it is writing.

use cerune_base::{Table, id};
use cerune_link::{Code, Frame};
use cerune_pir::{BlockId, Origin, Synthetic};

use crate::Pool;
use crate::isa::{Instruction, Kind};

const FUNCTION_ALIGNMENT_LOG: u8 = 4;

id! {
    /// A place in a function's code. The first labels are the blocks of the portable IR.
    pub Label
}

impl Label {
    /// The offset of a label that is not yet placed.
    pub const UNBOUND: u32 = u32::MAX;
}

impl From<BlockId> for Label {
    #[inline]
    fn from(block: BlockId) -> Self {
        Self(block.0)
    }
}

pub struct Draft<I> {
    /// The function so far, but for its bytes. Its storage is reused for the next.
    pub code: Code,
    /// Of the instructions that come next.
    pub origin: Origin,
    pub listing: Listing<I>,
    pub keeps_lines: bool,
    /// The instructions so far, where they are to be checked.
    pub written: Vec<I>,
    pub labels: Table<Label, u32>,
}

/// What the text forms need beside the [`Code`].
pub struct Listing<I> {
    pub lines: Vec<Line<I>>,
    pub pool: Pool,
}

#[derive(Clone, Copy)]
pub struct Line<I> {
    pub offset: u32,
    pub inst: I,
    pub origin: Origin,
}

impl<I: Instruction> Listing<I> {
    /// The instructions whose origin is not that of the one before.
    pub fn origin_changes(&self) -> impl Iterator<Item = &Line<I>> {
        let mut current = None;
        self.lines
            .iter()
            .filter(move |line| line.inst.kind() != Kind::Label && current.replace(line.origin) != Some(line.origin))
    }
}

impl<I> Draft<I> {
    pub fn new(keeps_lines: bool) -> Self {
        Self {
            code: Code::default(),
            origin: Origin::synthetic(Synthetic::Entry),
            listing: Listing { lines: Vec::new(), pool: Pool::default() },
            keeps_lines,
            written: Vec::new(),
            labels: Table::default(),
        }
    }

    /// Starts a function whose first `label_count` labels are taken.
    #[inline]
    pub fn start(&mut self, label_count: u32) {
        let code = &mut self.code;
        code.relocations.clear();
        code.calls.clear();
        code.homes.clear();
        code.origins.clear();
        (code.frame, code.alignment_log) = (Frame::default(), FUNCTION_ALIGNMENT_LOG);
        self.labels.reset(label_count as usize, Label::UNBOUND);
        self.written.clear();
        self.listing.lines.clear();
        self.listing.pool.clear();
    }

    #[inline(always)]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(Label::UNBOUND)
    }

    pub fn new_labels<const COUNT: usize>(&mut self) -> [Label; COUNT] {
        std::array::from_fn(|_| self.new_label())
    }

    /// The code with these `bytes`. All labels are bound by now.
    #[inline]
    pub fn finish(&self, bytes: Vec<u8>) -> Code {
        Code { bytes, constants: self.listing.pool.bytes(&self.labels), ..self.code.clone() }
    }
}
