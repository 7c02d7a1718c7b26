//! Scratch that each thread of the current pool keeps.

use std::sync::Mutex;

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
