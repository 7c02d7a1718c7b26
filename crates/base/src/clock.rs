//! Time as something handed in, since not every host has a clock that `std` can read.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Gives the time since some fixed moment, and never goes back.
pub type Clock = fn() -> Duration;

pub fn system_clock() -> Duration {
    static FIRST_READING: LazyLock<Instant> = LazyLock::new(Instant::now);
    FIRST_READING.elapsed()
}
