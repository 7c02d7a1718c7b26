//! What a run may use.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Active calls that user code has made.
    pub call_depth: Option<u64>,
    /// Bytes of text in live strings.
    pub string_bytes: Option<u64>,
    /// Bytes of elements in live dynamic arrays.
    pub array_bytes: Option<u64>,
    /// Calls and loop passes.
    pub steps: Option<u64>,
    /// How much of the calling thread's stack the run may take before it stops with `stack-overflow`.
    /// The default suits a worker, whose stack is 1 GiB.
    pub stack_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { call_depth: None, string_bytes: None, array_bytes: None, steps: None, stack_bytes: 512 << 20 }
    }
}
