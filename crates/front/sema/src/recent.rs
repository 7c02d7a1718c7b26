//! The instances that a thread has lately named, in front of the pool, whose locks all threads contend for.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cerune_hir::{DeclId, GenericArg, TypeId};

/// A program names the same few instances again and again within one file. This many fit a core's first cache.
const ROW_BITS: u32 = 8;

/// Tells one unit's ids from every other's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Recent(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    unit: Recent,
    is_type: bool,
    decl: DeclId,
    args: [TypeId; 2],
}

type Row = Cell<Option<(Key, u32)>>;

thread_local! {
    static ROWS: [Row; 1 << ROW_BITS] = const { [const { Cell::new(None) }; 1 << ROW_BITS] };
}

impl Default for Recent {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

impl Recent {
    /// The number of the type or function that is `decl` with `args`, which `intern` gives.
    #[inline]
    pub fn id(self, is_type: bool, decl: DeclId, args: &[GenericArg], intern: impl FnOnce() -> u32) -> u32 {
        let args = match *args {
            [GenericArg::Type(only)] => [only, TypeId::NONE],
            [GenericArg::Type(first), GenericArg::Type(second)] => [first, second],
            _ => return intern(),
        };
        let key = Key { unit: self, is_type, decl, args };
        // Fibonacci hashing: the constant is 2^32 over the golden ratio.
        let hash =
            [decl.0, args[0].0, args[1].0].into_iter().fold(0, |hash, word| (hash ^ word).wrapping_mul(0x9e37_79b9));
        let row = (hash >> (u32::BITS - ROW_BITS)) as usize;
        match ROWS.with(|rows| rows[row].get()) {
            Some((known, id)) if known == key => id,
            _ => {
                let id = intern();
                ROWS.with(|rows| rows[row].set(Some((key, id))));
                id
            }
        }
    }
}
