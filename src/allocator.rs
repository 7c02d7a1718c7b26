//! The command's allocator. When memory runs out it says so and exits, where Rust would abort.
//!
//! Invariant: each request goes unchanged to the one allocator underneath. A program's own heap does not come from
//! here, so exhausting that is still the stop `allocation-failed`.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

pub use inner::stop_returning_memory;
use inner::{Inner, fit_address_space};

pub struct Allocator;

// SAFETY: see the module's invariant.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        fit_address_space();
        checked(unsafe { Inner.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { Inner.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { Inner.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { Inner.dealloc(block, layout) }
    }
}

#[inline]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() && !cerune_base::memory::may_fail() { exit_for_lack_of_memory() } else { block }
}

#[cold]
fn exit_for_lack_of_memory() -> ! {
    // The lock is never released, so of several threads only one speaks.
    let mut stderr = std::io::stderr().lock();
    _ = stderr.write_all(b"cerune: out of memory\n");
    std::process::exit(1)
}

#[cfg(feature = "mimalloc")]
mod inner {
    use std::sync::Once;

    use libmimalloc_sys::{mi_option_set, mi_option_t};
    pub use mimalloc::MiMalloc as Inner;

    // Options that the bindings do not name.
    const PURGE_DELAY: mi_option_t = 15;
    const ARENA_RESERVE_KIB: mi_option_t = 23;

    /// mimalloc reserves a gibibyte at a time, which under `ulimit -v` would leave no room for stacks or a program's
    /// heap. The first allocation comes before `main`, so this cannot wait for that.
    #[inline]
    pub fn fit_address_space() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            if cerune::address_space_limit().is_some() {
                set(ARENA_RESERVE_KIB, 32 << 10);
            }
        });
    }

    /// Spares the end of the process a system call for each free block.
    pub fn stop_returning_memory() {
        set(PURGE_DELAY, -1);
    }

    fn set(option: mi_option_t, value: std::ffi::c_long) {
        // SAFETY: it stores one word, and mimalloc is right with either value.
        unsafe { mi_option_set(option, value) }
    }
}

#[cfg(not(feature = "mimalloc"))]
mod inner {
    pub use std::alloc::System as Inner;

    pub fn fit_address_space() {}

    pub fn stop_returning_memory() {}
}
