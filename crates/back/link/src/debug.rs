//! Sections for a debugger, which the linker carries but does not understand.

use crate::Layout;

pub struct DebugSection {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    pub relocations: Vec<DebugRelocation>,
}

#[derive(Clone, Copy)]
pub struct DebugRelocation {
    pub offset: u64,
    pub target: DebugTarget,
    pub addend: u64,
}

#[derive(Clone, Copy)]
pub enum DebugTarget {
    /// Eight bytes: an address in this piece's code.
    Piece(usize),
    /// Four bytes: an offset in this one of the debugging sections.
    Section(usize),
}

impl DebugSection {
    /// Fills `out` with the finished section.
    pub(crate) fn write(&self, layout: &Layout<'_>, text_address: u64, out: &mut [u8]) {
        out.copy_from_slice(&self.bytes);
        for &DebugRelocation { offset, target, addend } in &self.relocations {
            let field = &mut out[offset as usize..];
            match target {
                DebugTarget::Piece(piece) => {
                    field[..8].copy_from_slice(&(text_address + layout.text_offset(piece) + addend).to_le_bytes())
                }
                DebugTarget::Section(_) => field[..4].copy_from_slice(&(addend as u32).to_le_bytes()),
            }
        }
    }
}
