//! Raw memory.
//!
//! An [`Address`] is a raw pointer without a type: making one is safe, and following it is not. Whoever does promises
//! that all the bytes lie in one live block or constant, and that those which are read have been written. Nothing need
//! be aligned but [`Address::items`].

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

use cerune_base::quota;

pub const WORD: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(usize);

impl Address {
    pub const NULL: Self = Self(0);

    pub fn of(words: &[Cell<u64>]) -> Self {
        Self(words.as_ptr().expose_provenance())
    }

    #[inline(always)]
    pub fn from_word(word: u64) -> Self {
        Self(word as usize)
    }

    #[inline(always)]
    pub fn to_word(self) -> u64 {
        self.0 as u64
    }

    #[inline(always)]
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// The bytes from here up to `end`.
    #[inline(always)]
    pub fn until(self, end: Self) -> usize {
        end.0.wrapping_sub(self.0)
    }

    #[inline(always)]
    pub unsafe fn read<T: Copy>(self) -> T {
        (self.0 as *const T).read_unaligned()
    }

    #[inline(always)]
    pub unsafe fn write<T: Copy>(self, value: T) {
        (self.0 as *mut T).write_unaligned(value)
    }

    /// Copies a value of `size` bytes, a whole number of words. `target` is here or does not overlap.
    #[inline(always)]
    pub unsafe fn copy_words(self, target: Self, size: usize) {
        // Word by word, since a wide load of words that were just stored one at a time would stall.
        let copy = |offset| target.plus(offset).write(self.plus(offset).read::<u64>());
        if size > 4 * WORD {
            return self.copy_bytes(target, size);
        }
        copy(0);
        if size > WORD {
            copy(WORD);
            if size > 2 * WORD {
                copy(2 * WORD);
                copy(size - WORD);
            }
        }
    }

    /// Copies a value of any size. `target` is here or does not overlap.
    #[inline(always)]
    pub unsafe fn copy_value(self, target: Self, size: usize) {
        if size.is_multiple_of(WORD) { self.copy_words(target, size) } else { self.copy_bytes(target, size) }
    }

    /// The two ranges may overlap.
    #[inline]
    pub unsafe fn copy_bytes(self, target: Self, count: usize) {
        ptr::copy(self.0 as *const u8, target.0 as *mut u8, count)
    }

    /// The caller must be done with the bytes before anything writes to or frees them.
    #[inline]
    pub unsafe fn bytes<'a>(self, count: usize) -> &'a [u8] {
        std::slice::from_raw_parts(self.0 as *const u8, count)
    }

    /// The caller must be done with the items before anything else reads, writes or frees them.
    #[inline]
    pub unsafe fn items<'a, T: Copy>(self, count: usize) -> &'a mut [T] {
        std::slice::from_raw_parts_mut(self.0 as *mut T, count)
    }

    #[inline]
    pub unsafe fn write_bytes(self, bytes: &[u8]) {
        Self(bytes.as_ptr().expose_provenance()).copy_bytes(self, bytes.len());
    }
}

/// Memory from the system's allocator, which unlike others refuses what the machine could never back.
pub struct Block {
    start: Address,
    layout: Layout,
}

impl Block {
    pub fn new(size: usize) -> Option<Self> {
        Self::allocate(size, false)
    }

    pub fn zeroed(size: usize) -> Option<Self> {
        Self::allocate(size, true)
    }

    fn allocate(size: usize, is_zeroed: bool) -> Option<Self> {
        let layout = Layout::from_size_align(size.max(WORD), WORD).ok()?;
        // SAFETY: the size is not zero.
        let allocate = || unsafe { if is_zeroed { System.alloc_zeroed(layout) } else { System.alloc(layout) } };
        within_quota(layout.size(), allocate).map(|start| Self { start, layout })
    }

    /// Keeps the contents, though perhaps not their address. Changes nothing if it fails.
    pub fn grow(&mut self, size: usize) -> Option<()> {
        let layout = Layout::from_size_align(size.max(self.size()), WORD).ok()?;
        // SAFETY: the block came from `System` with `self.layout`, and the new size makes a valid layout.
        let reallocate = || unsafe { System.realloc(self.start.0 as *mut u8, self.layout, layout.size()) };
        within_quota(layout.size() - self.size(), reallocate).map(|start| (self.start, self.layout) = (start, layout))
    }

    pub fn start(&self) -> Address {
        self.start
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn end(&self) -> Address {
        self.start.plus(self.size())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block came from `System` with this layout.
        unsafe { System.dealloc(self.start.0 as *mut u8, self.layout) };
        quota::return_memory(self.size());
    }
}

fn within_quota(bytes: usize, allocate: impl FnOnce() -> *mut u8) -> Option<Address> {
    let start = quota::take_memory(bytes).then(allocate)?;
    if start.is_null() {
        quota::return_memory(bytes);
        return None;
    }
    Some(Address(start.expose_provenance()))
}
