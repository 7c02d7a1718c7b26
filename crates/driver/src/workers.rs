//! The threads of a compilation, and the scratch that each one keeps.

use std::num::NonZero;
use std::sync::Mutex;

use crate::{Error, Result};

/// Stages and executors recurse. Only what is touched takes memory.
const STACK_BYTES: usize = 1 << 30;

/// Runs `work` on a pool of threads, one for each core unless `threads` says otherwise.
/// Every method of a [`crate::Compilation`] must be called within it.
pub fn with_workers<T: Send>(threads: Option<NonZero<usize>>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZero::get)).stack_size(STACK_BYTES).build();
    Ok(pool.map_err(|cause| Error(format!("failed to start threads: {cause}")))?.install(work))
}

/// One `T` for each worker, made when that worker first asks.
pub struct PerWorker<T>(Vec<Mutex<Option<T>>>);

impl<T> PerWorker<T> {
    pub fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::new(None)).collect())
    }

    /// The value is taken out while in use, so `work` may wait on jobs that come here too.
    pub fn with<R>(&self, make: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let slot = || self.0[rayon::current_thread_index().unwrap_or(0)].lock().expect("the lock guards one move");
        let kept = slot().take();
        let mut scratch = kept.unwrap_or_else(make);
        let result = work(&mut scratch);
        *slot() = Some(scratch);
        result
    }
}
