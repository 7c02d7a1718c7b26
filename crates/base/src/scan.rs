//! Classifies a block of text at once, with the processor's vector instructions.

use std::ops::BitOr;

use wide::u8x16;

/// The bytes of a block: one for each bit of a mask.
pub const BLOCK: usize = 64;
const LANES: usize = 16;

/// Some bytes of a block, or an answer for each of them.
#[derive(Clone, Copy)]
pub struct Lanes(u8x16);

impl Lanes {
    #[inline(always)]
    pub fn are(self, byte: u8) -> Self {
        Self(self.0.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    pub fn are_within(self, least: u8, most: u8) -> Self {
        let above_least = self.0 - u8x16::splat(least);
        Self(above_least.min(u8x16::splat(most - least)).simd_eq(above_least))
    }

    #[inline(always)]
    pub fn are_letters(self) -> Self {
        Self(self.0 | u8x16::splat(b'a' ^ b'A')).are_within(b'a', b'z')
    }
}

impl BitOr for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A bit for each byte of `block` that is in `class`, the first byte's lowest.
#[inline(always)]
pub fn mask(block: &[u8; BLOCK], class: impl Fn(Lanes) -> Lanes) -> u64 {
    let mut bits = 0;
    for (index, &bytes) in block.as_chunks::<LANES>().0.iter().enumerate() {
        bits |= u64::from(class(Lanes(u8x16::from_array(bytes))).0.to_bitmask()) << (LANES * index);
    }
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_agree_with_a_look_at_each_byte() {
        for first in 0..=u8::MAX {
            let block: [u8; BLOCK] = std::array::from_fn(|at| first.wrapping_add(at as u8));
            let expected = |class: fn(u8) -> bool| (0..BLOCK).map(|at| u64::from(class(block[at])) << at).sum::<u64>();
            assert_eq!(mask(&block, Lanes::are_letters), expected(|byte| byte.is_ascii_alphabetic()));
            assert_eq!(
                mask(&block, |bytes| bytes.are(b'_') | bytes.are_within(0x80, 0xbf)),
                expected(|byte| matches!(byte, b'_' | 0x80..=0xbf))
            );
        }
    }
}
