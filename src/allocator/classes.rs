//! Blocks of up to 512 KiB, cut one after another from large regions, with a free list for each size class.
//!
//! The system zeroes fresh memory 2 MiB at a time, which is a large part of a build. A general allocator gives each
//! size on each thread pages of its own, and leaves most of them unused. Here all sizes share the same pages.
//!
//! Invariant: each byte of a region is in one place: not cut yet, in a live block, or in a block on one free list. A
//! block never changes its class, so memory stays within the sum of each class's peak. A thread holds a bounded share,
//! which is lost if it ends; the command's threads last as long as it does.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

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

/// The class of each local size, by how many times its last byte's offset holds [`LOCAL_ALIGNMENT`].
static CLASS_OF_LOCAL_SIZE: [u8; LARGEST_LOCAL / LOCAL_ALIGNMENT] = {
    let mut classes = [0; _];
    let mut step = 0;
    while step < classes.len() {
        classes[step] = Class::of_size((step + 1) * LOCAL_ALIGNMENT).0 as u8;
        step += 1;
    }
    classes
};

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
    lists: [FreeList; LOCAL_CLASSES],
}

struct FreeList {
    first: Cell<*mut Free>,
    /// How many more blocks it may take.
    room: Cell<u32>,
    block_size: u32,
}

thread_local! {
    static LOCAL: Local = const {
        let mut lists = [const { FreeList { first: Cell::new(null_mut()), room: Cell::new(0), block_size: 0 } }; LOCAL_CLASSES];
        let mut class = 0;
        while class < LOCAL_CLASSES {
            lists[class].block_size = Class(class).size() as u32;
            lists[class].room = Cell::new((SHARE / Class(class).size()) as u32);
            class += 1;
        }
        Local { uncut: Cell::new(Uncut::EMPTY), lists }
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
    if !super::metered::is_granted(size) {
        return None;
    }
    let mut rest = lock();
    if rest.size < size {
        let mut region = std::mem::ManuallyDrop::new(MmapMut::map_anon(REGION).ok()?);
        // One fault for 2 MiB costs a fraction of 512 for 4 KiB. A system without huge pages refuses.
        #[cfg(target_os = "linux")]
        let _ = region.advise(memmap2::Advice::HugePage);
        *rest = Uncut { start: region.as_mut_ptr(), size: REGION };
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
    pub fn allocate(self) -> *mut u8 {
        let block = match self.0 < LOCAL_CLASSES {
            true => LOCAL.with(|local| self.allocate_locally(local)),
            false => self.take_shared().map(<*mut Free>::cast).or_else(|| cut_from_region(self.size())),
        };
        block.unwrap_or(null_mut())
    }

    #[inline]
    fn allocate_locally(self, local: &Local) -> Option<*mut u8> {
        let list = &local.lists[self.0];
        if list.first.get().is_null()
            && let Some(full) = self.take_shared()
        {
            list.first.set(full);
            list.room.set(0);
        }
        list.pop().or_else(|| local.cut(list)).or_else(|| {
            local.uncut.set(Uncut { start: cut_from_region(SHARE)?, size: SHARE });
            local.cut(list)
        })
    }

    /// # Safety
    ///
    /// `block` is from [`Self::allocate`] of this class, and is not used again.
    pub unsafe fn free(self, block: *mut u8) {
        if self.0 >= LOCAL_CLASSES {
            return unsafe { self.share(block.cast()) };
        }
        LOCAL.with(|local| {
            let list = &local.lists[self.0];
            if list.room.get() == 0 {
                unsafe { self.share(list.first.replace(null_mut())) };
                list.room.set(SHARE as u32 / list.block_size);
            }
            unsafe { list.push(block) };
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
    fn shared_list(self) -> Option<*mut Free> {
        Some(SHARED_LISTS[self.0].load(Relaxed)).filter(|list| !list.is_null())
    }

    #[inline]
    fn take_shared(self) -> Option<*mut Free> {
        self.shared_list()?;
        let _guard = lock();
        let list = self.shared_list()?;
        // SAFETY: `share` wrote this field, under the same lock.
        SHARED_LISTS[self.0].store(unsafe { (*list).next_list }, Relaxed);
        Some(list)
    }
}

impl Local {
    #[inline]
    fn list_for(&self, layout: Layout) -> Option<(Class, &FreeList)> {
        let class = usize::from(*CLASS_OF_LOCAL_SIZE.get(layout.size().wrapping_sub(1) / LOCAL_ALIGNMENT)?);
        Some((Class(class), self.lists.get(class)?)).filter(|_| layout.align() <= LOCAL_ALIGNMENT)
    }

    /// A fresh block of the size that `list` holds.
    #[inline]
    fn cut(&self, list: &FreeList) -> Option<*mut u8> {
        let mut uncut = self.uncut.get();
        let block = uncut.cut(list.block_size as usize)?;
        self.uncut.set(uncut);
        Some(block)
    }
}

impl FreeList {
    #[inline]
    fn pop(&self) -> Option<*mut u8> {
        let block = Some(self.first.get()).filter(|block| !block.is_null())?;
        // SAFETY: `push` wrote this field, and the list is this thread's alone.
        self.first.set(unsafe { (*block).next });
        self.room.update(|room| room + 1);
        Some(block.cast())
    }

    /// # Safety
    ///
    /// The list has room, and the caller gives up `block`, which is of its class.
    #[inline]
    unsafe fn push(&self, block: *mut u8) {
        let block = block.cast::<Free>();
        unsafe { (&raw mut (*block).next).write(self.first.replace(block)) };
        self.room.update(|room| room - 1);
    }
}

/// The quick way to allocate: from what this thread holds, unless it would cut a block while others lie free.
#[inline]
pub fn take(layout: Layout) -> Option<*mut u8> {
    LOCAL.with(|local| {
        let (class, list) = local.list_for(layout)?;
        list.pop().or_else(|| class.shared_list().is_none().then(|| local.cut(list))?)
    })
}

/// The quick way to free. False if this thread has no room for `block`, which then stays the caller's.
///
/// # Safety
///
/// As for [`Class::free`], with the class of `layout`.
#[inline]
pub unsafe fn keep(block: *mut u8, layout: Layout) -> bool {
    LOCAL.with(|local| {
        let list = local.list_for(layout).filter(|(_, list)| list.room.get() > 0);
        list.inspect(|(_, list)| unsafe { list.push(block) }).is_some()
    })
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
