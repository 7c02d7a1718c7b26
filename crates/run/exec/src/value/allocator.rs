//! Memory for buffers: free lists by size, above the system's allocator.
//!
//! Small blocks of all sizes are cut from chunks, and a large one is the system's own. Allocating and freeing are a pop
//! and a push. Only when the heap is about to pass its limit does a *sweep* join the free blocks that lie side by
//! side, so that they serve any size, and hand empty chunks back. The limit is then set an eighth above what is left.
//!
//! It owns every byte it hands out, so dropping it frees what a stopped program still held.

use cerune_base::Map;

use super::{Address, Block};

/// Sizes are rounded up to multiples of this.
pub const GRAIN: usize = 16;
const LARGEST_LISTED: usize = 1024;
const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 256 << 10;
/// Touching this much new memory costs far more than a sweep that finds nothing.
const LEAST_GROWTH: usize = 1 << 20;

/// Free bytes in a chunk.
#[derive(Clone, Copy)]
struct Gap {
    start: Address,
    size: usize,
}

impl Gap {
    const EMPTY: Self = Self { start: Address::NULL, size: 0 };
}

pub struct Allocator {
    /// By size in grains. A free block starts with the address of the next.
    free: [Address; LARGEST_LISTED / GRAIN + 1],
    /// What small blocks are being cut from.
    current: Gap,
    /// Those too large for a list.
    wide_gaps: Vec<Gap>,
    chunks: Vec<Block>,
    large: Map<Address, Block>,
    /// The bytes of `chunks` and `large`, and how many they may be before a sweep.
    owned: usize,
    limit: usize,
    /// How many they may ever be.
    most: usize,
}

impl Allocator {
    pub fn new(most: usize) -> Self {
        Self {
            free: [Address::NULL; _],
            current: Gap::EMPTY,
            wide_gaps: Vec::new(),
            chunks: Vec::new(),
            large: Map::default(),
            owned: 0,
            limit: LEAST_GROWTH,
            most,
        }
    }

    /// `size` is not 0.
    #[inline]
    pub fn allocate(&mut self, size: usize) -> Option<Address> {
        if size > LARGEST_LISTED {
            return self.allocate_large(size);
        }
        let grains = size.div_ceil(GRAIN);
        self.pop(grains).or_else(|| self.carve(grains * GRAIN))
    }

    /// The block came from this allocator with this size, and nothing uses it again.
    #[inline]
    pub unsafe fn free(&mut self, start: Address, size: usize) {
        if size > LARGEST_LISTED {
            return self.free_large(start);
        }
        start.write(std::mem::replace(&mut self.free[size.div_ceil(GRAIN)], start));
    }

    /// Frees a block as [`Self::free`] does, and gives a larger one with its contents. Changes nothing if it fails.
    pub unsafe fn grow(&mut self, start: Address, size: usize, new_size: usize) -> Option<Address> {
        if size <= LARGEST_LISTED {
            let grown = self.allocate(new_size)?;
            start.copy_bytes(grown, size);
            self.free(start, size);
            return Some(grown);
        }
        self.prepare_to_take(new_size - size).then_some(())?;
        let mut block = self.large.remove(&start)?;
        self.owned -= block.size();
        let grew = block.grow(new_size);
        let start = self.keep(block);
        grew.map(|()| start)
    }

    #[inline(always)]
    fn pop(&mut self, grains: usize) -> Option<Address> {
        let first = self.free[grains];
        if first == Address::NULL {
            return None;
        }
        // SAFETY: a listed block lies in a chunk, and starts with its link.
        self.free[grains] = unsafe { first.read() };
        Some(first)
    }

    #[inline(never)]
    fn carve(&mut self, size: usize) -> Option<Address> {
        if self.current.size < size {
            self.retire_current();
            self.current = self.find_gap(size).or_else(|| self.make_gap(size))?;
        }
        let start = self.current.start;
        self.current = Gap { start: start.plus(size), size: self.current.size - size };
        Some(start)
    }

    fn retire_current(&mut self) {
        let rest = std::mem::replace(&mut self.current, Gap::EMPTY);
        self.add_gap(rest);
    }

    fn add_gap(&mut self, gap: Gap) {
        if gap.size > LARGEST_LISTED {
            self.wide_gaps.push(gap);
        } else if gap.size > 0 {
            // SAFETY: a gap is whole grains of a chunk, which nothing uses.
            unsafe { self.free(gap.start, gap.size) };
        }
    }

    fn find_gap(&mut self, size: usize) -> Option<Gap> {
        if let Some(wide) = self.wide_gaps.pop() {
            return Some(wide);
        }
        (size / GRAIN..self.free.len()).find_map(|grains| Some(Gap { start: self.pop(grains)?, size: grains * GRAIN }))
    }

    fn make_gap(&mut self, size: usize) -> Option<Gap> {
        // Chunks double, so that a short run costs little.
        let chunk_size = self.owned.clamp(FIRST_CHUNK, LARGEST_CHUNK).next_power_of_two();
        let may_grow = self.prepare_to_take(chunk_size);
        if let Some(swept) = self.find_gap(size) {
            return Some(swept);
        }
        let chunk = may_grow.then(|| Block::new(chunk_size))??;
        let gap = Gap { start: chunk.start(), size: chunk_size };
        self.owned += chunk_size;
        self.chunks.push(chunk);
        Some(gap)
    }

    #[inline(never)]
    fn allocate_large(&mut self, size: usize) -> Option<Address> {
        self.prepare_to_take(size).then_some(())?;
        Block::new(size).map(|block| self.keep(block))
    }

    fn keep(&mut self, block: Block) -> Address {
        let start = block.start();
        self.owned += block.size();
        self.large.insert(start, block);
        start
    }

    #[inline(never)]
    unsafe fn free_large(&mut self, start: Address) {
        self.owned -= self.large.remove(&start).map_or(0, |block| block.size());
    }

    /// Sweeps if so many more bytes would pass the limit. The growth since the last sweep pays for this one. Gives
    /// whether they may be taken.
    fn prepare_to_take(&mut self, bytes: usize) -> bool {
        if self.owned.saturating_add(bytes) > self.limit {
            self.sweep();
            let needed = self.owned.saturating_add(bytes);
            self.limit = needed.saturating_add(LEAST_GROWTH.max(needed / 8));
        }
        self.owned.saturating_add(bytes) <= self.most
    }

    #[cold]
    fn sweep(&mut self) {
        let mut chunks = std::mem::take(&mut self.chunks);
        chunks.sort_unstable_by_key(Block::start);
        // For each chunk that has any free grain, which they are.
        let mut free_grains = vec![Vec::new(); chunks.len()];
        self.drain_gaps(|gap| {
            let at = chunks.partition_point(|chunk| chunk.start() <= gap.start) - 1;
            let first = chunks[at].start().until(gap.start) / GRAIN;
            free_grains[at].resize(chunks[at].size() / GRAIN, false);
            free_grains[at][first..][..gap.size / GRAIN].fill(true);
        });
        for (chunk, is_free) in chunks.into_iter().zip(free_grains) {
            if !is_free.is_empty() && !is_free.contains(&false) {
                self.owned -= chunk.size();
                continue;
            }
            let mut start = chunk.start();
            for run in is_free.chunk_by(|first, second| first == second) {
                let size = run.len() * GRAIN;
                if run[0] {
                    self.add_gap(Gap { start, size });
                }
                start = start.plus(size);
            }
            self.chunks.push(chunk);
        }
    }

    fn drain_gaps(&mut self, mut visit: impl FnMut(Gap)) {
        self.retire_current();
        self.wide_gaps.drain(..).for_each(&mut visit);
        for grains in 1..self.free.len() {
            while let Some(start) = self.pop(grains) {
                visit(Gap { start, size: grains * GRAIN });
            }
        }
    }
}
