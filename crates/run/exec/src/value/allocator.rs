//! Memory for buffers: free lists by size, above the system's allocator.
//!
//! It owns every byte it hands out, so dropping it frees what a stopped program still held.

use cerune_base::Map;

use super::{Address, Block};

/// Sizes are rounded up to multiples of this.
pub const GRAIN: usize = 16;
const LARGEST_LISTED: usize = 1024;
const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 1 << 20;

pub struct Allocator {
    /// By size in grains. A free block starts with the address of the next.
    free: [Address; LARGEST_LISTED / GRAIN + 1],
    /// The unused end of the newest chunk.
    unused: Address,
    unused_size: usize,
    chunks: Vec<Block>,
    large: Map<Address, Block>,
}

impl Default for Allocator {
    fn default() -> Self {
        let free = [Address::NULL; _];
        Self { free, unused: Address::NULL, unused_size: 0, chunks: Vec::new(), large: Map::default() }
    }
}

impl Allocator {
    #[inline]
    pub fn allocate(&mut self, size: usize) -> Option<Address> {
        match self.free.get_mut(size.div_ceil(GRAIN)) {
            Some(first) if *first != Address::NULL => Some(std::mem::replace(first, first.read())),
            Some(_) => self.carve(size.next_multiple_of(GRAIN)),
            None => Block::new(size).map(|block| self.keep(block)),
        }
    }

    #[inline]
    pub fn free(&mut self, start: Address, size: usize) {
        match self.free.get_mut(size.div_ceil(GRAIN)) {
            Some(first) => start.write(std::mem::replace(first, start)),
            None => self.free_large(start),
        }
    }

    /// Keeps the contents. Changes nothing if it fails.
    pub fn grow(&mut self, start: Address, size: usize, new_size: usize) -> Option<Address> {
        if size <= LARGEST_LISTED {
            let grown = self.allocate(new_size)?;
            start.copy_bytes(grown, size);
            self.free(start, size);
            return Some(grown);
        }
        let mut block = self.large.remove(&start)?;
        let grew = block.grow(new_size);
        let start = self.keep(block);
        grew.map(|()| start)
    }

    #[inline(never)]
    fn carve(&mut self, size: usize) -> Option<Address> {
        if self.unused_size < size {
            let chunk = Block::new(self.chunks.last().map_or(FIRST_CHUNK, |last| LARGEST_CHUNK.min(2 * last.size())))?;
            (self.unused, self.unused_size) = (chunk.start(), chunk.size());
            self.chunks.push(chunk);
        }
        let start = self.unused;
        (self.unused, self.unused_size) = (start.plus(size), self.unused_size - size);
        Some(start)
    }

    #[inline(never)]
    fn keep(&mut self, block: Block) -> Address {
        let start = block.start();
        self.large.insert(start, block);
        start
    }

    #[inline(never)]
    fn free_large(&mut self, start: Address) {
        self.large.remove(&start);
    }
}
