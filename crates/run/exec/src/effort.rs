//! The work that a run may still do, in steps. A step is a call, an iteration, or about as much time within one operation.

use cerune_base::{StopCode, quota};

use crate::Reason;

/// Copying or scanning this many takes about as long as a call.
const BYTES_PER_STEP: usize = 256;

pub struct Effort {
    spent: u64,
    limit: u64,
}

impl Effort {
    pub fn new(limit: Option<u64>) -> Self {
        Self { spent: 0, limit: limit.unwrap_or(u64::MAX) }
    }

    /// Gives whether the run may go on. A walk over a value gives up if not, and its caller then asks [`Self::check`].
    #[inline]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.spent = self.spent.saturating_add(steps as u64);
        self.spent <= self.limit && !quota::is_spent()
    }

    /// For work that ends by itself. The next step finds out if it was too much.
    #[inline]
    pub fn note_bytes(&mut self, bytes: usize) {
        self.spent = self.spent.saturating_add((bytes / BYTES_PER_STEP) as u64);
    }

    #[inline]
    pub fn check(&self) -> Result<(), Reason> {
        if self.spent > self.limit {
            return Err(Reason::StepLimit { limit: self.limit });
        }
        if quota::is_spent() {
            return Err(Reason::Code { code: StopCode::LimitExceeded, detail: crate::Detail::None });
        }
        Ok(())
    }
}
