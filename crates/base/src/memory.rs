//! Lets code that can cope with a lack of memory say so to an allocator that would otherwise end the process.

use std::cell::Cell;

thread_local! {
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which allocates only by `try_reserve` and the like.
pub fn fallibly<T>(work: impl FnOnce() -> T) -> T {
    let before = MAY_FAIL.replace(true);
    let result = work();
    MAY_FAIL.set(before);
    result
}

/// Whether this thread is within [`fallibly`].
pub fn may_fail() -> bool {
    MAY_FAIL.get()
}
