//! The order of `array::sort` and `array::order`: stable, with NaN last and the zeros equal.

use cerune_hir::TypeId;

use crate::number;
use crate::value::{Buffer, ValueShape, WORD};

/// A number as an integer of the same order.
#[inline]
fn rank(ty: TypeId, word: u64) -> u64 {
    const SIGN: u64 = 1 << 63;
    if !ty.is_float() {
        return if ty == TypeId::U64 { word } else { word ^ SIGN };
    }
    match number::float(ty, word) {
        number if number.is_nan() => u64::MAX,
        number if number < 0.0 => !number.to_bits(),
        number => number.to_bits() | SIGN,
    }
}

/// Sorts a unique buffer of numbers or strings.
pub unsafe fn sort(buffer: Buffer, element: &ValueShape<'_>) {
    let (first, length) = (buffer.elements(), buffer.length());
    match element.ty {
        TypeId::I8 => first.items::<i8>(length).sort_unstable(),
        TypeId::I16 => first.items::<i16>(length).sort_unstable(),
        TypeId::I32 => first.items::<i32>(length).sort_unstable(),
        TypeId::I64 => first.items::<i64>(length).sort_unstable(),
        TypeId::U8 => first.items::<u8>(length).sort_unstable(),
        TypeId::U16 => first.items::<u16>(length).sort_unstable(),
        TypeId::U32 => first.items::<u32>(length).sort_unstable(),
        TypeId::U64 => first.items::<u64>(length).sort_unstable(),
        TypeId::F32 => first.items::<u32>(length).sort_by_key(|&bits| rank(TypeId::F32, bits.into())),
        TypeId::F64 => first.items::<u64>(length).sort_by_key(|&bits| rank(TypeId::F64, bits)),
        _ => first.items::<u64>(length).sort_unstable_by_key(|&word| Buffer::from_word(word).bytes()),
    }
}

/// Fills `indices` with the positions of `keys` in sorted order.
pub unsafe fn order(keys: Buffer, element: &ValueShape<'_>, indices: &mut [u64]) {
    indices.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
    let key = |index: u64, stride| keys.elements().plus(index as usize * stride);
    match element.ty {
        TypeId::STRING => indices.sort_by_key(|&index| Buffer::at(key(index, WORD)).bytes()),
        ty => indices.sort_by_key(|&index| rank(ty, element.width.load(key(index, element.stride)))),
    }
}
