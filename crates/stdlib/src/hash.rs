//! The structural hash behind `raw::hash`, which `rt/hash.ceru` also computes.
//!
//! Invariant: every route gives the same number, since a map that a constant holds is built by an executor and read
//! by compiled code.
//!
//! A hash is a state that takes in the value, part by part. A scalar is `mix(state, bits)`. An enum first takes in its
//! variant, and a dynamic array its length. Whoever does not know the first state cannot choose values that collide.

pub const SEED: u64 = 0x243F_6A88_85A3_08D3;
pub const FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;
/// Neither it nor its complement is UTF-8, so that no text can make a factor that loses the state.
const TEXT_SEED: u64 = 0xA076_1D64_FFBD_642F;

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
pub fn text(state: u64, bytes: &[u8]) -> u64 {
    let start = (state ^ SEED).wrapping_mul(2 * bytes.len() as u64 + 3);
    bytes.rchunks(16).fold(start, |state, piece| {
        let (low, high) = match piece.split_last_chunk() {
            Some((front, high)) if !front.is_empty() => (word(&piece[..8], front.len()), u64::from_le_bytes(*high)),
            _ => (word(piece, piece.len()), 0),
        };
        folded_product(low ^ state, high ^ TEXT_SEED)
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
