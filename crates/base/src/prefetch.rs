//! Asks the processor for memory before it is needed.
//!
//! Invariant: a prefetch is only a hint. It reads nothing and cannot fault, whatever the address.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;
/// More than this would leave the cache again before it is used.
const MOST_BYTES: usize = 64 << 10;
/// A miss of the cache takes about as long as this many steps of a light walk.
const LEAD: usize = 4;

/// Starts to bring `rows` into the cache, for a walk that would otherwise wait for each line in turn.
#[inline]
pub fn prefetch<T>(rows: &[T]) {
    let start = rows.as_ptr().cast::<i8>();
    for offset in (0..size_of_val(rows).min(MOST_BYTES)).step_by(CACHE_LINE) {
        fetch_line(start.wrapping_add(offset));
    }
}

/// For a walk over `rows` that has come to `at`, and that reads the `part` of each, which lies elsewhere. A row is
/// asked for first, and its part once the row has had time to come.
#[inline]
pub fn prefetch_ahead<'a, Row: 'a, T: 'a>(
    rows: &'a [impl std::ops::Deref<Target = Row>],
    at: usize,
    part: impl FnOnce(&'a Row) -> &'a [T],
) {
    if let Some(row) = rows.get(at + 2 * LEAD) {
        prefetch(std::slice::from_ref(&**row));
    }
    if let Some(row) = rows.get(at + LEAD) {
        prefetch(part(row));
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
