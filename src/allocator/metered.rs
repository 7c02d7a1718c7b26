//! The allocator underneath, held to the process's quota of memory.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

use cerune_base::memory::may_fail;
use cerune_base::quota;

use super::inner::{Inner, fit_address_space};

pub struct Metered;

/// What can cope with a refusal gets one at the limit. The rest may go on into the reserve.
pub fn is_granted(bytes: usize) -> bool {
    !quota::is_set() || if may_fail() { quota::take_memory(bytes) } else { quota::take_memory_or_reserve(bytes) }
}

fn if_granted(bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if !is_granted(bytes) {
        return null_mut();
    }
    fit_address_space();
    let block = allocate();
    if block.is_null() {
        quota::return_memory(bytes);
    }
    block
}

// SAFETY: each call goes on to `Inner` as it is, or else fails.
unsafe impl GlobalAlloc for Metered {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if_granted(layout.size(), || unsafe { Inner.alloc(layout) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if_granted(layout.size(), || unsafe { Inner.alloc_zeroed(layout) })
    }

    /// Both blocks are live while the one is copied to the other.
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let moved = if_granted(size, || unsafe { Inner.realloc(block, layout, size) });
        if !moved.is_null() {
            quota::return_memory(layout.size());
        }
        moved
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { Inner.dealloc(block, layout) };
        quota::return_memory(layout.size());
    }
}
