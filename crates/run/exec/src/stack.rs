//! Room for frames: segments that double in size, so that a short run costs little and no frame ever moves.

use std::cell::Cell;

use cerune_base::quota;

use crate::Limits;
use crate::value::{Address, Block};

const FIRST_SEGMENT: usize = 16 << 10;
const LARGEST_SEGMENT: usize = 32 << 20;
/// Endless recursion ends here, before it has touched much memory.
const DEEP_LIMIT: usize = 512 << 20;
/// The first few segments may go beyond that, for frames that hold very large values.
const SHALLOW_SEGMENTS: usize = 6;
const SHALLOW_LIMIT: usize = 3 << 30;
/// The thread's own stack is taken from the quota in pieces of this size.
const NATIVE_PIECE: usize = 256 << 10;

thread_local! {
    /// The lowest address of the thread's stack that is paid for. Its pages stay in use after a run.
    static PAID_DOWN_TO: Cell<usize> = const { Cell::new(usize::MAX) };
}

pub struct Stack {
    /// Of the segment in use.
    end: Address,
    /// The lowest address of the thread's own stack that a call may start from.
    native_limit: usize,
    /// How low that may get.
    native_floor: usize,
    /// Of all segments.
    most_bytes: usize,
    segments: Vec<Block>,
    in_use: usize,
}

#[inline(always)]
fn native_position() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

impl Stack {
    pub fn new(limits: &Limits) -> Self {
        let native_limit = native_position();
        let native_floor = native_limit.saturating_sub(limits.stack_bytes);
        let most_bytes = limits.most_memory().min(SHALLOW_LIMIT);
        Self { end: Address::NULL, native_limit, native_floor, most_bytes, segments: Vec::new(), in_use: 0 }
    }

    /// Takes more of the thread's stack, if a call needs that and may have it.
    pub fn deepen(&mut self) {
        let position = native_position();
        // The margin covers the frames between here and the test in `fits`.
        if position.saturating_sub(NATIVE_PIECE / 2) > self.native_limit {
            return;
        }
        let wanted = position.saturating_sub(NATIVE_PIECE).max(self.native_floor);
        if quota::take_memory(PAID_DOWN_TO.get().min(self.native_limit).saturating_sub(wanted)) {
            PAID_DOWN_TO.set(PAID_DOWN_TO.get().min(wanted));
            self.native_limit = wanted;
        }
    }

    #[inline(always)]
    pub fn fits(&self, frame: Address, size: usize) -> bool {
        size <= frame.until(self.end) && native_position() > self.native_limit
    }

    /// Moves on to a segment of at least `size` bytes. `None` is a stack overflow.
    pub fn push_segment(&mut self, size: usize) -> Option<Address> {
        if native_position() <= self.native_limit {
            return None;
        }
        if self.segments.get(self.in_use).is_none_or(|spare| spare.size() < size) {
            self.segments.truncate(self.in_use);
            let usual = self.segments.last().map_or(FIRST_SEGMENT, |last| LARGEST_SEGMENT.min(2 * last.size()));
            let size = size.max(usual);
            let total = self.segments.iter().map(Block::size).fold(size, usize::saturating_add);
            if total > self.most_bytes || self.in_use >= SHALLOW_SEGMENTS && self.deep_bytes() + size > DEEP_LIMIT {
                return None;
            }
            // Padding is copied along with a value, and so must not be uninitialized.
            self.segments.push(Block::zeroed(size)?);
        }
        let segment = &self.segments[self.in_use];
        (self.end, self.in_use) = (segment.end(), self.in_use + 1);
        Some(segment.start())
    }

    pub fn pop_segment(&mut self) {
        self.in_use -= 1;
        self.end = self.segments[..self.in_use].last().map_or(Address::NULL, Block::end);
    }

    fn deep_bytes(&self) -> usize {
        self.segments[SHALLOW_SEGMENTS..].iter().map(Block::size).sum()
    }
}
