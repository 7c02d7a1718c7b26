//! The time, memory and output that the whole process may use, for a program that is not trusted.
//!
//! Whatever takes memory or writes for the program asks here first. Once anything has run out, executors stop at their
//! next call or iteration. A process that never calls [`set`] has no quota.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Time,
    Memory,
    Output,
}

/// Bytes of memory that are left. It is negative while the toolchain draws on its reserve.
static MEMORY: AtomicI64 = AtomicI64::new(i64::MAX / 2);
/// How far that may go, so that there is room to report a stop.
static RESERVE: AtomicI64 = AtomicI64::new(0);
static OUTPUT: AtomicI64 = AtomicI64::new(i64::MAX);
static IS_SET: AtomicBool = AtomicBool::new(false);
static IS_SPENT: AtomicBool = AtomicBool::new(false);
static FIRST_SPENT: OnceLock<Resource> = OnceLock::new();

/// Starts counting. Whoever keeps the time calls [`run_out_of`].
pub fn set(memory_bytes: Option<u64>, output_bytes: Option<u64>) {
    let clamped = |bytes: u64| bytes.min(i64::MAX as u64 / 2) as i64;
    if let Some(bytes) = memory_bytes.map(clamped) {
        MEMORY.store(bytes, Relaxed);
        RESERVE.store((bytes / 10).max(1 << 20), Relaxed);
    }
    if let Some(bytes) = output_bytes.map(clamped) {
        OUTPUT.store(bytes, Relaxed);
    }
    IS_SET.store(true, Relaxed);
}

#[inline]
pub fn is_set() -> bool {
    IS_SET.load(Relaxed)
}

/// Whether anything has run out.
#[inline(always)]
pub fn is_spent() -> bool {
    IS_SPENT.load(Relaxed)
}

/// What ran out first.
pub fn spent() -> Option<Resource> {
    FIRST_SPENT.get().copied()
}

#[cold]
pub fn run_out_of(resource: Resource) {
    FIRST_SPENT.get_or_init(|| resource);
    IS_SPENT.store(true, Relaxed);
}

/// Whether the program may have so much more memory.
#[inline]
pub fn take_memory(bytes: usize) -> bool {
    !is_set() || take_down_to(0, bytes)
}

/// As [`take_memory`], for the toolchain's own needs, which may draw on the reserve.
#[inline]
pub fn take_memory_or_reserve(bytes: usize) -> bool {
    take_memory(bytes) || take_down_to(-RESERVE.load(Relaxed), bytes)
}

fn take_down_to(least: i64, bytes: usize) -> bool {
    let after = |left: i64| left.checked_sub_unsigned(bytes as u64).filter(|&left| left >= least);
    let is_granted = MEMORY.fetch_update(Relaxed, Relaxed, after).is_ok();
    // Without a quota of memory, a request this large is the system's to refuse.
    if !is_granted && RESERVE.load(Relaxed) > 0 {
        run_out_of(Resource::Memory);
    }
    is_granted
}

#[inline]
pub fn return_memory(bytes: usize) {
    if is_set() {
        MEMORY.fetch_add(bytes as i64, Relaxed);
    }
}

/// How many of so many bytes the program may write.
pub fn take_output(bytes: usize) -> usize {
    if !is_set() {
        return bytes;
    }
    let after = |left: i64| Some(left.saturating_sub_unsigned(bytes as u64).max(0));
    let (Ok(left) | Err(left)) = OUTPUT.fetch_update(Relaxed, Relaxed, after);
    let granted = usize::try_from(left).unwrap_or(usize::MAX).min(bytes);
    if granted < bytes {
        run_out_of(Resource::Output);
    }
    granted
}
