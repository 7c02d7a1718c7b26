//! What a run may use.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Active calls that user code has made.
    pub call_depth: Option<u64>,
    /// Bytes of text in live strings.
    pub string_bytes: Option<u64>,
    /// Bytes of elements in live dynamic arrays.
    pub array_bytes: Option<u64>,
    /// Bytes of the heap, and as many of frames.
    pub memory_bytes: Option<u64>,
    /// Calls, iterations, and the work of copying, searching and comparing large values.
    pub steps: Option<u64>,
    /// How much of the calling thread's stack the run may take before it stops with `stack-overflow`.
    /// The default is half of what [`declare_stack`] gave.
    pub stack_bytes: usize,
    /// Whether the heap's counts are also kept for each site, which slows the run.
    pub counts_sites: bool,
}

impl Default for Limits {
    fn default() -> Self {
        let stack_bytes = THREAD_STACK_BYTES.get() / 2;
        Self {
            call_depth: None,
            string_bytes: None,
            array_bytes: None,
            memory_bytes: None,
            steps: None,
            stack_bytes,
            counts_sites: false,
        }
    }
}

impl Limits {
    pub(crate) fn most_memory(&self) -> usize {
        self.memory_bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
    }
}

thread_local! {
    static THREAD_STACK_BYTES: std::cell::Cell<usize> = const { std::cell::Cell::new(FULL_STACK_BYTES) };
}

/// The stack that a thread is taken to have. Only what is touched takes memory.
pub const FULL_STACK_BYTES: usize = 1 << 30;

/// Says how large the calling thread's stack really is.
pub fn declare_stack(bytes: usize) {
    THREAD_STACK_BYTES.set(bytes);
}
