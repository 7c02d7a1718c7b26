//! The structural hash behind `raw::hash`, which `rt/hash.ceru` also computes.
//!
//! Invariant: every route gives the same number, since a map that a constant holds is built by an executor and read
//! by compiled code. A scalar, or an enum without fields, is `mix(0, bits)`. Any other value starts from 0, or from
//! `mix(0, n)` with the variant of an enum or the length of a dynamic array, and takes `mix(so_far, hash)` of each part.

pub const SEED: u64 = 0x243F_6A88_85A3_08D3;
pub const FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;
/// Each has a byte that UTF-8 lacks, so that no text can make a factor zero.
const TEXT_SEEDS: [u64; 2] = [0xD6E8_FEB8_6659_FD93, 0xA076_1D64_FFBD_642F];

#[inline]
fn folded_product(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    (product >> 64) as u64 ^ product as u64
}

#[inline]
pub fn mix(state: u64, word: u64) -> u64 {
    folded_product(state ^ word ^ SEED, FACTOR)
}

/// Takes in sixteen bytes at a time from the end, so that only the last piece is short.
#[inline]
pub fn text(bytes: &[u8]) -> u64 {
    bytes.rchunks(16).fold(bytes.len() as u64, |state, piece| {
        let (low, high) = match piece.split_last_chunk() {
            Some((front, high)) if !front.is_empty() => (word(&piece[..8], front.len()), u64::from_le_bytes(*high)),
            _ => (word(piece, piece.len()), 0),
        };
        folded_product(low ^ TEXT_SEEDS[0], high ^ TEXT_SEEDS[1]) ^ state.wrapping_mul(FACTOR)
    })
}

/// The first `count` of `bytes`, from one to eight.
#[inline]
fn word(bytes: &[u8], count: usize) -> u64 {
    match bytes.first_chunk() {
        Some(&whole) => u64::from_le_bytes(whole) & u64::MAX >> (64 - 8 * count),
        None => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
