//! Blocks of up to 512 KiB, cut one after another from large regions, with a free list for each size class.
//!
//! The system zeroes fresh memory 2 MiB at a time, which is a large part of a build. A general allocator gives each
//! size on each thread pages of its own, and leaves most of them unused. Here all sizes share the same pages.
//!
//! Invariant: each byte of a region is in one place: not cut yet, in a live block, or in a block on one free list. A
//! block never changes its class, so memory stays within the sum of each class's peak. A thread holds a bounded share,
//! which is lost if it ends; the command's threads last as long as it does.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Above this, mimalloc gives a block pages of just its size.
const LARGEST: usize = 512 << 10;
/// Blocks up to this size need no lock. Larger ones are few, and all threads share them.
const LARGEST_LOCAL: usize = 2 << 10;
const LOCAL_ALIGNMENT: usize = 16;
/// Divides the size of each shared class.
const SHARED_ALIGNMENT: usize = LARGEST_LOCAL / 8;
/// What a thread takes from a region at once, and the most that one of its free lists holds.
const SHARE: usize = 32 << 10;
/// Loses at most a sixteenth at its end.
const REGION: usize = 16 * LARGEST;

const LOCAL_CLASSES: usize = Class::of_size(LARGEST_LOCAL).0 + 1;
const CLASSES: usize = Class::of_size(LARGEST).0 + 1;

/// Sizes go by 16 up to 256, and then by eight steps to each doubling, which wastes about a twentieth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(usize);

/// What a block holds while it is free.
struct Free {
    next: *mut Free,
    /// In the first block of a shared list, the next such list.
    next_list: *mut Free,
}

/// Memory that is not cut yet.
#[derive(Clone, Copy)]
struct Uncut {
    start: *mut u8,
    size: usize,
}

// SAFETY: whoever has it owns the memory.
unsafe impl Send for Uncut {}

struct Local {
    uncut: Cell<Uncut>,
    lists: [Cell<*mut Free>; LOCAL_CLASSES],
    /// The bytes on each list.
    held: [Cell<usize>; LOCAL_CLASSES],
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            uncut: Cell::new(Uncut::EMPTY),
            lists: [const { Cell::new(null_mut()) }; LOCAL_CLASSES],
            held: [const { Cell::new(0) }; LOCAL_CLASSES],
        }
    };
}

/// The rest of the latest region. Its lock also guards [`SHARED_LISTS`].
static REST: Mutex<Uncut> = Mutex::new(Uncut::EMPTY);
/// For each class, a stack of lists: full ones from threads, or single blocks. Without the lock it is only a hint.
static SHARED_LISTS: [AtomicPtr<Free>; CLASSES] = [const { AtomicPtr::new(null_mut()) }; CLASSES];

fn lock() -> MutexGuard<'static, Uncut> {
    REST.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Uncut {
    const EMPTY: Self = Self { start: null_mut(), size: 0 };

    #[inline]
    fn cut(&mut self, size: usize) -> Option<*mut u8> {
        let block = self.start;
        *self = Self { size: self.size.checked_sub(size)?, start: block.wrapping_add(size) };
        Some(block)
    }
}

/// `size` is a multiple of [`SHARED_ALIGNMENT`].
#[cold]
fn cut_from_region(size: usize) -> Option<*mut u8> {
    let mut rest = lock();
    if rest.size < size {
        // SAFETY: the layout's size is not zero.
        let start = unsafe { super::underneath().alloc(Layout::from_size_align(REGION, SHARED_ALIGNMENT).ok()?) };
        *rest = Uncut { start, size: if start.is_null() { 0 } else { REGION } };
    }
    rest.cut(size)
}

impl Class {
    #[inline]
    pub fn of(layout: Layout) -> Option<Self> {
        let least = if layout.align() <= LOCAL_ALIGNMENT { 1 } else { LARGEST_LOCAL + 1 };
        let fits = layout.size() <= LARGEST && layout.align() <= SHARED_ALIGNMENT;
        fits.then(|| Self::of_size(layout.size().max(least)))
    }

    #[inline]
    const fn of_size(size: usize) -> Self {
        let last = size - 1;
        let step = (last | 128).ilog2() as usize - 3;
        Self(8 * (step - 4) + (last >> step))
    }

    #[inline]
    const fn size(self) -> usize {
        if self.0 < 16 { 16 * (self.0 + 1) } else { (9 + self.0 % 8) << (self.0 / 8 + 3) }
    }

    /// Null if memory has run out.
    #[inline]
    pub fn allocate(self) -> *mut u8 {
        let reused = if self.0 < LOCAL_CLASSES { LOCAL.with(|local| local.pop(self)) } else { None };
        reused.or_else(|| self.allocate_anew()).unwrap_or(null_mut())
    }

    #[inline(never)]
    fn allocate_anew(self) -> Option<*mut u8> {
        let list = self.take_shared();
        if self.0 >= LOCAL_CLASSES {
            return list.map(<*mut Free>::cast).or_else(|| cut_from_region(self.size()));
        }
        LOCAL.with(|local| {
            if let Some(list) = list {
                local.lists[self.0].set(list);
                local.held[self.0].set(SHARE / self.size() * self.size());
                return local.pop(self);
            }
            let mut uncut = local.uncut.get();
            if uncut.size < self.size() {
                uncut = Uncut { start: cut_from_region(SHARE)?, size: SHARE };
            }
            let block = uncut.cut(self.size());
            local.uncut.set(uncut);
            block
        })
    }

    /// # Safety
    ///
    /// `block` is from [`Self::allocate`] of this class, and is not used again.
    #[inline]
    pub unsafe fn free(self, block: *mut u8) {
        let block = block.cast::<Free>();
        if self.0 >= LOCAL_CLASSES {
            return unsafe { self.share(block) };
        }
        LOCAL.with(|local| {
            let (list, held) = (&local.lists[self.0], &local.held[self.0]);
            if held.get() + self.size() > SHARE {
                unsafe { self.share(list.replace(null_mut())) };
                held.set(0);
            }
            unsafe { (&raw mut (*block).next).write(list.replace(block)) };
            held.set(held.get() + self.size());
        });
    }

    /// # Safety
    ///
    /// The caller gives up `list`, which is a full local list or one block of a shared class.
    #[cold]
    unsafe fn share(self, list: *mut Free) {
        let _guard = lock();
        unsafe { (&raw mut (*list).next_list).write(SHARED_LISTS[self.0].load(Relaxed)) };
        SHARED_LISTS[self.0].store(list, Relaxed);
    }

    #[inline]
    fn take_shared(self) -> Option<*mut Free> {
        let top = || Some(SHARED_LISTS[self.0].load(Relaxed)).filter(|list| !list.is_null());
        top()?;
        let _guard = lock();
        let list = top()?;
        // SAFETY: `share` wrote this field, under the same lock.
        SHARED_LISTS[self.0].store(unsafe { (*list).next_list }, Relaxed);
        Some(list)
    }
}

impl Local {
    #[inline]
    fn pop(&self, class: Class) -> Option<*mut u8> {
        let block = Some(self.lists[class.0].get()).filter(|block| !block.is_null())?;
        // SAFETY: `free` wrote this field, and the list is this thread's alone.
        self.lists[class.0].set(unsafe { (*block).next });
        self.held[class.0].update(|held| held - class.size());
        Some(block.cast())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_gets_the_least_class_that_holds_it() {
        for size in 1..=LARGEST {
            let class = Class::of_size(size);
            assert!(class.size() >= size && (class.0 == 0 || Class(class.0 - 1).size() < size), "{size}");
            let alignment = if class.0 < LOCAL_CLASSES { LOCAL_ALIGNMENT } else { SHARED_ALIGNMENT };
            assert!(class.size().is_multiple_of(alignment), "{size}");
        }
    }
}
