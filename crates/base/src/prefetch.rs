//! Asks the processor for memory before it is needed.
//!
//! Invariant: a prefetch is only a hint. It reads nothing and cannot fault, whatever the address.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;
/// More than this would leave the cache again before it is used.
const MOST_BYTES: usize = 64 << 10;

/// Starts to bring `rows` into the cache, for a walk that would otherwise wait for each line in turn.
#[inline]
pub fn prefetch<T>(rows: &[T]) {
    let start = rows.as_ptr().cast::<i8>();
    for offset in (0..size_of_val(rows).min(MOST_BYTES)).step_by(CACHE_LINE) {
        fetch_line(start.wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn fetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch_line(_: *const i8) {}
