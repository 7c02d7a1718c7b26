//! The fields of machine code that the linker fills in. Each is four bytes: on AArch64, a whole instruction.

use crate::Referent;

/// A field of [`crate::Code::bytes`] that the linker fills in from `target + addend`. The bits that it sets are zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: Referent,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// The distance from the field itself.
    Relative32,
    /// As `Relative32`, but it may lead to a stub that jumps on to the target.
    Call32,
    /// The value itself.
    Number32,

    /// `b` or `bl`. It may lead to a stub, which may change `x16` and `x17`.
    Branch26,
    /// `adrp`: the distance in pages of 4 KiB.
    Page21,
    /// `add`: the offset within such a page.
    AddLow12,
    /// A load or store of 2 to this power bytes, at the offset within such a page. The target is aligned to that size,
    /// and data and constants are aligned to no more than eight bytes.
    AccessLow12(u8),
    /// `adrp` and then `ldr` of the target's address, from a global offset table. They take no addend. Where the
    /// address is known, there is no table, and the `ldr` becomes an `add`.
    GotPage21,
    GotLow12,
    /// `movz` and `movk`: the lower and the upper half of a [`Referent::FirstNode`].
    MoveLow16,
    MoveHigh16,
}

const PAGE_BITS: u32 = 12;
/// `add x0, x0, #0`
const ADD_IMMEDIATE: u32 = 0x9100_0000;
/// The two registers of an instruction with an immediate of 12 bits.
const REGISTERS: u32 = 0x3ff;

impl RelocationKind {
    /// The field at `address`, which holds `blank`, once it leads to `value`. [`crate::Layout`] sees to the range.
    #[inline]
    pub fn apply(self, blank: u32, address: u64, value: u64) -> u32 {
        let distance = value.wrapping_sub(address) as u32;
        let low_bits = value as u32 & ((1 << PAGE_BITS) - 1);
        match self {
            Self::Relative32 | Self::Call32 => distance,
            Self::Number32 => value as u32,
            Self::Branch26 => blank | (distance >> 2 & 0x3ff_ffff),
            Self::Page21 | Self::GotPage21 => {
                let pages = (value >> PAGE_BITS).wrapping_sub(address >> PAGE_BITS) as u32;
                blank | (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5
            }
            Self::AddLow12 => blank | low_bits << 10,
            Self::AccessLow12(size_log) => {
                assert!(low_bits.trailing_zeros() >= size_log.into(), "the target of an access is aligned");
                blank | low_bits >> size_log << 10
            }
            Self::GotLow12 => self.direct(blank).1 | low_bits << 10,
            Self::MoveLow16 => blank | (value as u32 & 0xffff) << 5,
            Self::MoveHigh16 => blank | (value as u32 >> 16) << 5,
        }
    }

    /// The kind and the blank field that lead to the same address with no global offset table.
    pub fn direct(self, blank: u32) -> (Self, u32) {
        match self {
            Self::GotPage21 => (Self::Page21, blank),
            Self::GotLow12 => (Self::AddLow12, ADD_IMMEDIATE | blank & REGISTERS),
            _ => (self, blank),
        }
    }

    /// Whether the field stays right when it and its target move by the same number of instructions.
    pub fn is_distance(self) -> bool {
        matches!(self, Self::Relative32 | Self::Call32 | Self::Branch26)
    }
}

#[cfg(test)]
mod tests {
    use super::RelocationKind::*;

    /// The expected words are those of LLVM's assembler.
    #[test]
    fn aarch64_fields_reach_both_ends_of_their_range() {
        let here = 0x1_0000_0ffc_u64;
        let (bl, adrp_x3, add_x1_x2, ldr_x1_x2) = (0x9400_0000, 0x9000_0003, 0x9100_0041, 0xf940_0041);
        let rows = [
            (Branch26, bl, here + (1 << 27) - 4, 0x95ff_ffff),
            (Branch26, bl, here - (1 << 27), 0x9600_0000),
            (Page21, adrp_x3, here + 4, 0xb000_0003),
            (Page21, adrp_x3, here - 0xffd, 0xf0ff_ffe3),
            (GotPage21, adrp_x3, here + (1 << 31), 0x9040_0003),
            (AddLow12, add_x1_x2, 0x1fff, 0x913f_fc41),
            (AccessLow12(3), ldr_x1_x2, 0x1ff8, 0xf947_fc41),
            (AccessLow12(1), 0x7940_0041, 0x1ffe, 0x795f_fc41),
            (GotLow12, ldr_x1_x2, 0x1ff8, 0x913f_e041),
            (MoveLow16, 0x5280_0001, 0xfedc_ba98, 0x5297_5301),
            (MoveHigh16, 0x72a0_0001, 0xfedc_ba98, 0x72bf_db81),
        ];
        for (kind, blank, value, expected) in rows {
            assert_eq!(kind.apply(blank, here, value), expected, "{kind:?} to {value:#x}");
        }
    }
}
