//! The functions that a system's loader supplies. A call of one goes through a stub, which jumps by way of a slot that
//! the loader has filled.

use cerune_base::{Map, Symbol};

use crate::{Layout, Referent, RelocationKind};

/// In order of first use.
#[derive(Default)]
pub(crate) struct Imports {
    pub names: Vec<Symbol>,
    pub positions: Map<Symbol, usize>,
}

impl Imports {
    pub fn of(layout: &Layout<'_>) -> Self {
        let mut imports = Self::default();
        for relocation in (0..layout.module.piece_count()).flat_map(|piece| &layout.module.code(piece).relocations) {
            if let Referent::Named(name) = relocation.target
                && layout.routine_offset(name).is_none()
                && !imports.positions.contains_key(&name)
            {
                imports.positions.insert(name, imports.names.len());
                imports.names.push(name);
            }
        }
        imports
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stub {
    pub bytes: &'static [u8],
    /// Each field that leads to the slot: its offset, its kind and its addend.
    pub fields: &'static [(usize, RelocationKind, i64)],
}

impl Stub {
    /// Fills `out`, which will lie at `address`, with a stub for each slot of eight bytes from `first_slot` on.
    pub(crate) fn write_all(&self, out: &mut [u8], address: u64, first_slot: u64) {
        for (index, stub) in out.chunks_exact_mut(self.bytes.len()).enumerate() {
            let (address, slot) = (address + (index * stub.len()) as u64, first_slot + 8 * index as u64);
            stub.copy_from_slice(self.bytes);
            for &(offset, kind, addend) in self.fields {
                let field = stub[offset..].first_chunk_mut().expect("a field has four bytes");
                let value = slot.wrapping_add_signed(addend);
                *field = kind.apply(u32::from_le_bytes(*field), address + offset as u64, value).to_le_bytes();
            }
        }
    }
}
