//! Places a function's slots in its frame.
//!
//! Below the frame pointer lie the saved registers, then what the register allocator keeps there, then the slots.

use cerune_base::Table;
use cerune_pir::{Function, SlotId};

/// Slots up to this size come first, to be in reach of short offsets.
const SMALL_SLOT: u32 = 256;

/// Each slot's offset from the frame pointer.
#[derive(Default)]
pub struct Slots(pub Table<SlotId, i64>);

impl Slots {
    /// Places the slots below the first `taken` bytes of the frame, and returns how many are taken then.
    #[inline]
    pub fn lay_out(&mut self, function: &Function, mut taken: u64) -> u64 {
        self.0.reset(function.slots.len(), 0);
        for small in [true, false] {
            for (id, slot) in function.slots.iter().filter(|(_, slot)| (slot.size <= SMALL_SLOT) == small) {
                taken += u64::from(slot.size).next_multiple_of(8);
                self.0[id] = -(taken as i64);
            }
        }
        taken
    }
}
