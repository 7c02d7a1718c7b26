//! The command's allocator. When memory runs out it says so and exits, where Rust would abort.
//!
//! Invariant: a block's layout alone says whether it is of a size class or comes straight from the allocator
//! underneath, so it goes back where it came from. A program's own heap does not come from here, so exhausting that is
//! still the stop `allocation-failed`.
#![allow(unsafe_code)]

mod classes;
mod metered;

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use classes::Class;
pub use inner::{return_memory_at_once, stop_returning_memory};
use metered::Metered;

pub struct Allocator;

// SAFETY: see the module's invariant. A block of a class is large and aligned enough for each layout of that class.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        classes::take(layout).unwrap_or_else(|| unsafe { allocate_slowly(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if Class::of(layout).is_none() {
            return checked(unsafe { Metered.alloc_zeroed(layout) });
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (Class::of(layout), Class::of(wanted)) {
            (None, None) => checked(unsafe { Metered.realloc(block, layout, size) }),
            (old, new) if old == new => block,
            _ => unsafe {
                let moved = self.alloc(wanted);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !unsafe { classes::keep(block, layout) } {
            unsafe { free_slowly(block, layout) }
        }
    }
}

/// # Safety
///
/// As for [`GlobalAlloc::alloc`].
#[inline(never)]
unsafe fn allocate_slowly(layout: Layout) -> *mut u8 {
    checked(match Class::of(layout) {
        Some(class) => class.allocate(),
        None => unsafe { Metered.alloc(layout) },
    })
}

/// # Safety
///
/// As for [`GlobalAlloc::dealloc`].
#[inline(never)]
unsafe fn free_slowly(block: *mut u8, layout: Layout) {
    match Class::of(layout) {
        Some(class) => unsafe { class.free(block) },
        None => unsafe { Metered.dealloc(block, layout) },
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
    if !crate::cli::quota::report_if_spent() {
        _ = stderr.write_all(b"cerune: out of memory\n");
    }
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
    /// heap.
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

    /// So that what was freed does not count beside what takes its place.
    pub fn return_memory_at_once() {
        set(PURGE_DELAY, 0);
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

    pub fn return_memory_at_once() {}
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// Owns its memory, all of which holds `fill`.
    struct Block {
        start: *mut u8,
        layout: Layout,
        fill: u8,
    }

    // SAFETY: nothing else points into a block.
    unsafe impl Send for Block {}

    impl Block {
        fn check(&self, length: usize) {
            assert!(self.start.addr().is_multiple_of(self.layout.align()));
            assert!(unsafe { std::slice::from_raw_parts(self.start, length) } == vec![self.fill; length]);
        }
    }

    #[test]
    fn blocks_stay_apart_while_threads_trade_them() {
        let live = Mutex::new(Vec::new());
        let trade = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for step in 0..30_000 {
                let bits = if random.u8(..100) == 0 { random.u32(..22) } else { random.u32(..12) };
                let size = random.usize(1..=1 << bits);
                // Phases of growth and of shrinking make the threads' lists overflow.
                let is_growing = step / 5000 % 2 == 0;
                let taken: Option<Block> = live.lock().unwrap().pop_if(|_| !is_growing || random.u8(..4) == 0);
                let mut block = match taken {
                    Some(block) if !is_growing => {
                        block.check(block.layout.size());
                        unsafe { Allocator.dealloc(block.start, block.layout) };
                        continue;
                    }
                    Some(old) => {
                        let start = unsafe { Allocator.realloc(old.start, old.layout, size) };
                        let block =
                            Block { start, layout: Layout::from_size_align(size, old.layout.align()).unwrap(), ..old };
                        block.check(size.min(old.layout.size()));
                        block
                    }
                    None => {
                        let alignment = if random.u8(..20) == 0 { 1 << random.u32(..13) } else { 8 };
                        let layout = Layout::from_size_align(size, alignment).unwrap();
                        let block = Block { start: unsafe { Allocator.alloc_zeroed(layout) }, layout, fill: 0 };
                        block.check(size);
                        block
                    }
                };
                block.fill = random.u8(..);
                unsafe { block.start.write_bytes(block.fill, size) };
                live.lock().unwrap().push(block);
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|seed| _ = scope.spawn(move || trade(seed))));
        live.lock().unwrap().iter().for_each(|block| block.check(block.layout.size()));
    }
}
