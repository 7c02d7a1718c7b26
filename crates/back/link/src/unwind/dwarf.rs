//! Call frame information, for `.eh_frame` and `.debug_frame`.

pub use gimli::write::CallFrameInstruction as Rule;
use gimli::write::{
    Address, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable, RelocateWriter, Relocation,
    RelocationTarget,
};
use gimli::{DwEhPe, Encoding, Format, LittleEndian, Register};

use crate::{Code, Frame, Module};

/// How a processor's frames are described.
#[derive(Clone, Copy, Debug)]
pub struct FrameRules {
    pub frame_pointer: Register,
    pub return_address: Register,
    /// What holds as a function starts.
    pub at_entry: &'static [Rule],
    /// What changes after that, each with its offset in the code. The offsets rise.
    pub of: fn(&Frame) -> Vec<(u32, Rule)>,
}

/// A section that gimli writes, with the fields that the linker must fill in.
#[derive(Clone)]
pub struct Written {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl FrameRules {
    /// Describes each of `pieces`, which come with their numbers. Those are the symbols of the table's addresses.
    pub fn table<'a>(&self, addresses: DwEhPe, pieces: impl Iterator<Item = (usize, &'a Code)>) -> FrameTable {
        let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 1 };
        let mut common = CommonInformationEntry::new(encoding, 1, -8, self.return_address);
        common.fde_address_encoding = addresses;
        self.at_entry.iter().for_each(|rule| common.add_instruction(rule.clone()));
        let mut table = FrameTable::default();
        let common = table.add_cie(common);
        for (symbol, code) in pieces {
            let mut entry = FrameDescriptionEntry::new(Address::Symbol { symbol, addend: 0 }, code.bytes.len() as u32);
            for (offset, rule) in (self.of)(&code.frame) {
                entry.add_instruction(offset, rule);
            }
            table.add_fde(common, entry);
        }
        table
    }
}

/// The bytes of `.eh_frame`, and the offset of each field of this `form` that takes the distance to a piece, with that
/// piece.
pub(crate) fn eh_frame(module: &Module<'_>, form: DwEhPe) -> (Vec<u8>, Vec<(u64, usize)>) {
    let pieces = (0..module.piece_count()).map(|piece| (piece, module.code(piece)));
    let table = module.machine.frames.table(gimli::DW_EH_PE_pcrel | form, pieces);
    let mut section = EhFrame(Written::default());
    table.write_eh_frame(&mut section).expect("our frames fit DWARF");
    let Written { bytes, relocations } = section.0;
    let fields = relocations.iter().map(|relocation| match relocation.target {
        RelocationTarget::Symbol(piece) => (relocation.offset as u64, piece),
        RelocationTarget::Section(_) => unreachable!("`.eh_frame` refers to no other table"),
    });
    (bytes.into_vec(), fields.collect())
}

impl Default for Written {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Written {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
