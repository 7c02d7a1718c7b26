//! The machine's one linear memory: the image, then the heap, and the frames at the top.
//!
//! All of it is reserved at once and its size is a power of two, so masking an address is all the check it needs.

use std::io;
use std::ops::Range;

use cerune_base::quota;

use super::pages::{Pages, reserve};
use crate::Image;

/// The sizes to try, as powers of two, from the last. Windows has to promise every page that is reserved, and a
/// browser ends a tab that takes too much.
const SIZES: Range<u32> = match (cfg!(target_family = "wasm"), cfg!(windows) || usize::BITS < 64) {
    (true, _) => 26..30,
    (_, true) => 26..31,
    _ => 26..36,
};
/// After the last address, so that a read which starts there stays inside.
pub(super) const SPARE_BYTES: usize = 16;
const MOST_FRAME_BYTES: u64 = 5 << 28;

pub(super) struct Memory {
    bytes: Pages,
    /// The heap is free from here up to the frames.
    heap: u64,
    /// The highest that `heap` has been. The quota counts all below it, since an image may write to any of that.
    paid: u64,
    frames: Range<u64>,
}

pub(super) fn span(memory: &[u8], start: u64, size: u64) -> Option<Range<usize>> {
    let end = start.checked_add(size).filter(|&end| end <= memory.len() as u64)?;
    Some(start as usize..end as usize)
}

impl Memory {
    pub fn new(image: &Image) -> io::Result<Self> {
        let too_small = || io::Error::from(io::ErrorKind::OutOfMemory);
        let bytes = SIZES.rev().find_map(|power| reserve((1 << power) + SPARE_BYTES).ok()).ok_or_else(too_small)?;
        let size = (bytes.len() - SPARE_BYTES) as u64;
        let frames = size - MOST_FRAME_BYTES.min(size / 4)..size;
        if image.heap > frames.start {
            return Err(too_small());
        }
        let mut memory = Self { bytes, heap: image.heap.next_multiple_of(8), paid: 0, frames };
        memory.all()[..image.memory.len()].copy_from_slice(&image.memory);
        Ok(memory)
    }

    /// The first byte, and the mask of an address.
    pub fn raw(&mut self) -> (*mut u8, usize) {
        (self.bytes.as_mut_ptr(), self.bytes.len() - SPARE_BYTES - 1)
    }

    pub fn frames(&self) -> Range<u64> {
        self.frames.clone()
    }

    pub fn get(&mut self, start: u64, size: u64) -> Option<&mut [u8]> {
        span(&self.bytes, start, size).map(|span| &mut self.bytes[span])
    }

    pub fn all(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Puts NUL-terminated words, and the list of their addresses, above the frames. Gives the list's address.
    pub fn push_arguments<'a>(&mut self, words: impl Iterator<Item = &'a str>) -> Option<u64> {
        let addresses: Option<Vec<_>> =
            words.map(|word| Some(self.push(&[word.as_bytes(), b"\0"].concat())?.to_le_bytes())).collect();
        self.push(addresses?.as_flattened())
    }

    fn push(&mut self, bytes: &[u8]) -> Option<u64> {
        let start = self
            .frames
            .end
            .checked_sub(bytes.len().next_multiple_of(8) as u64)
            .filter(|&at| at >= self.frames.start)?;
        self.get(start, bytes.len() as u64)?.copy_from_slice(bytes);
        self.frames.end = start;
        Some(start)
    }

    pub fn allocate(&mut self, size: u64) -> Option<u64> {
        self.resize(self.heap, 0, size)
    }

    /// Lets the system have the whole pages within a range, until they are written again.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    pub fn discard(&mut self, start: u64, size: u64) -> Option<()> {
        let range = span(&self.bytes, start, size)?;
        let page = rustix::param::page_size();
        let first = range.start.next_multiple_of(page);
        let length = (range.end - range.end % page).checked_sub(first)?;
        // SAFETY: the pages lie within our private mapping, and `&mut self` means that nothing borrows their bytes.
        unsafe { self.bytes.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, first, length) }.ok()
    }

    #[cfg(not(unix))]
    pub fn discard(&mut self, start: u64, size: u64) -> Option<()> {
        span(&self.bytes, start, size).map(drop)
    }

    /// Only the last block can grow or shrink.
    pub fn resize(&mut self, block: u64, old_size: u64, size: u64) -> Option<u64> {
        let is_last = block.checked_add(old_size) == Some(self.heap);
        let end = block.checked_add(size).filter(|&end| is_last && end <= self.frames.start)?;
        if end > self.paid {
            quota::take_memory((end - self.paid) as usize).then_some(())?;
            self.paid = end;
        }
        self.heap = end;
        Some(block)
    }
}
