//! The threads of a compilation.

use std::num::NonZero;

use cerune_exec::{FULL_STACK_BYTES, declare_stack};

use crate::{Error, Result};

/// Stages recurse, so where address space is short there are fewer threads rather than stacks below this.
const LEAST_STACK_BYTES: usize = 64 << 20;

/// Runs `work` on a pool of threads, one for each core unless `threads` says otherwise.
/// Every method of a [`crate::Compilation`] must be called within it.
pub fn with_workers<T: Send>(threads: Option<NonZero<usize>>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let (threads, stack_bytes) = match address_space_limit() {
        None => (threads.map_or(0, NonZero::get), FULL_STACK_BYTES),
        Some(limit) => {
            let all_stacks = (limit / 8).max(LEAST_STACK_BYTES);
            let wanted = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
            let threads = wanted.min(all_stacks / LEAST_STACK_BYTES);
            (threads, FULL_STACK_BYTES.min(all_stacks / threads))
        }
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(stack_bytes)
        .start_handler(move |_| declare_stack(stack_bytes))
        .build();
    let failure = |cause| Error(format!("failed to start threads, for lack of memory or under a limit: {cause}"));
    Ok(pool.map_err(failure)?.install(work))
}

/// What `ulimit -v` and `ulimit -d` allow. A thread's whole stack counts toward both, touched or not.
#[cfg(target_os = "linux")]
pub fn address_space_limit() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    let limits = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current);
    limits.min()?.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
pub fn address_space_limit() -> Option<usize> {
    None
}
