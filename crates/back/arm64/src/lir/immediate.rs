//! Which numbers fit which fields of an instruction.

use super::{Inst, Modifier, Shape, Size, ZR};

/// Whether a sum or a comparison takes `value`, or its negation.
#[inline(always)]
pub const fn fits_arithmetic(value: i64) -> bool {
    let magnitude = value.unsigned_abs();
    magnitude < 1 << 12 || magnitude & !(0xfff << 12) == 0
}

/// The fields `N:immr:imms` for the low bits of `value`, if they are a rotated run of ones that repeats.
pub fn mask_fields(value: i64, size: Size) -> Option<u32> {
    let bits = if size == Size::Double { value as u64 } else { u64::from(value as u32) * 0x1_0000_0001 };
    if bits == 0 || bits == u64::MAX {
        return None;
    }
    // Turn it so that a run starts at bit 0. The zeros at the top are then those of one period.
    let rotation = (bits & bits.wrapping_add(1)).trailing_zeros() % 64;
    let turned = bits.rotate_right(rotation);
    let ones = turned.trailing_ones();
    let period = turned.leading_zeros() + ones;
    if bits.rotate_right(period) != bits {
        return None;
    }
    let (immr, imms) = (rotation.wrapping_neg() & (period - 1), ((2 * period).wrapping_neg() | (ones - 1)) & 63);
    Some((period / 64) << 12 | immr << 6 | imms)
}

/// The eight bits from which `fmov` makes a float with these `bits`: a sign, three of exponent and four of fraction.
pub fn float_field(bits: i64, size: Size) -> Option<u32> {
    let (fraction_bits, exponent_bits) = if size == Size::Double { (52, 11) } else { (23, 8) };
    let (bits, dropped) = (bits as u64, fraction_bits - 4);
    let (sign, exponent) =
        (bits >> (fraction_bits + exponent_bits), bits >> fraction_bits & ((1 << exponent_bits) - 1));
    let power = exponent as i64 - ((1 << (exponent_bits - 1)) - 1);
    let fits = sign <= 1 && (-3..=4).contains(&power) && bits.trailing_zeros() >= dropped;
    fits.then(|| (sign << 7 | ((power - 1) as u64 & 7) << 4 | bits >> dropped & 15) as u32)
}

impl Inst {
    /// Whether the offset of this access is a small multiple of its size, from 0 on.
    #[inline(always)]
    pub fn has_scaled_offset(&self) -> bool {
        self.immediate as u64 & !(0xfff << self.size as u32) == 0 && self.modifier == Modifier::Left
    }

    /// Whether the machine has this access as it stands.
    #[inline(always)]
    pub fn reaches(&self) -> bool {
        if self.op.form().shape == Shape::Pair {
            let units = self.immediate >> self.size as u32;
            (-64..64).contains(&units) && units << self.size as u32 == self.immediate
        } else {
            self.m != ZR || self.has_scaled_offset() || (-256..256).contains(&self.immediate)
        }
    }
}
