//! What lowering, the back ends and the runtime agree on. A pointer takes eight bytes in memory on every target.

/// A string or dynamic array is one pointer to a *buffer*: three `i64`s, then the elements.
pub mod buffer {
    /// How many values hold the buffer.
    pub const COUNT: i32 = 0;
    pub const LENGTH: i32 = 8;
    /// In elements.
    pub const CAPACITY: i32 = 16;
    /// No buffer is longer: the runtime fails to allocate one, even of elements that take no room.
    pub const MAX_LENGTH: i64 = 1 << 56;
    pub const ELEMENTS: i32 = 24;
    /// The count with which a constant starts. It lies in writable data, and no program runs long enough to
    /// release it down to 1, even if it is never retained.
    pub const IMMORTAL: i64 = 1 << 62;
}

/// The runtime's block of mutable state. Back ends know these fields, and the rest is the runtime's own.
pub mod state {
    /// A `u32`: the number of the user's node that bundled code is working for. See [`crate::Inst::Call`].
    pub const BLAMED: i32 = 0;
    /// The lowest address that a frame may take, set by the back end's start-up code; 0 checks nothing.
    /// Room for stopping, and for functions without a stack check, lies below it.
    pub const STACK_LIMIT: i32 = 8;
    /// A byte, in which a back end may keep what the processor can do. It starts as 0.
    pub const PROCESSOR: i32 = 4;
    /// A byte, which the runtime sets while other threads may hold the same buffers. Counts then change atomically, and
    /// those of constants not at all.
    pub const IS_SHARING: i32 = 5;
    /// Where the runtime's own fields start.
    pub const RUNTIME: i32 = 24;
    /// Where code for a debugger leaves an index that it is about to check, and after that the length plus 1.
    pub const INDEX: i32 = 496;
    pub const SIZE: u32 = 2048;

    /// A native library has so many blocks, each with a heap of its own, for the threads that are in it at once.
    ///
    /// An export takes the first that is free, or that its thread has already, and gives it back as it returns. So calls
    /// that take turns, or call back in, all see one state. No value outlives a call, so threads share only constants,
    /// whose counts are too great for a lost change to matter. With no block free, a thread waits.
    ///
    /// One more block follows, for all the exports that never reach the system. They keep only a blamed site there.
    pub const CALLERS: i32 = 1024;
    /// Each block is followed by a cache line with these two words: not 0 while it is taken, and by which thread.
    pub const IS_TAKEN: i32 = SIZE as i32;
    pub const OWNER: i32 = IS_TAKEN + 8;
    pub const STRIDE: i32 = IS_TAKEN + 64;
    pub const LIBRARY_SIZE: u32 = ((CALLERS + 1) * STRIDE) as u32;
}

/// The most bytes of slots that a function without a stack check may have.
pub const UNCHECKED_FRAME: u32 = 4096;

/// The back end's routines that search raw bytes. They write nothing, and look at no count.
pub const MARK_BYTES: &str = "cerune_mark_bytes";
pub const FIND_BYTE: &str = "cerune_find_byte";
