//! Which runs of bytes are moved or filled in line, and in what pieces.

use cerune_pir::{Function, Inst, Operand};

/// The longest run that is moved or filled without a call.
pub const INLINE_BYTES: i64 = 256;
/// Up to this, a run that may overlap its target fits two registers, and is all loaded before any is stored.
const OVERLAPPING_BYTES: i32 = 16;

/// Whether `inst` is a move or fill that comes out as a call.
#[inline]
pub fn calls_routine(function: &Function, inst: &Inst) -> bool {
    match *inst {
        Inst::MoveBytes { size, may_overlap, .. } => inline_move_size(function, size, may_overlap).is_none(),
        Inst::FillBytes { byte, size, .. } => function.constant_bits(byte).and(inline_size(function, size)).is_none(),
        _ => false,
    }
}

#[inline]
pub fn inline_size(function: &Function, size: Operand) -> Option<i32> {
    function.constant_bits(size).filter(|size| (0..=INLINE_BYTES).contains(size)).map(|size| size as i32)
}

#[inline]
pub fn inline_move_size(function: &Function, size: Operand, may_overlap: bool) -> Option<i32> {
    inline_size(function, size).filter(|&size| size <= OVERLAPPING_BYTES || !may_overlap)
}

/// The offsets of the pieces of `width` bytes that cover `size`. The last may overlap the one before.
#[inline]
pub fn pieces(size: i32, width: i32) -> impl Iterator<Item = i32> {
    (0..size).step_by(width as usize).map(move |offset| offset.min(size - width))
}
