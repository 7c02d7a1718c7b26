//! Interned names.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// A name, compared as one number. Threads race for the numbers, so they never order anything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

const SHARDS: usize = 16;

#[derive(Default)]
struct Interner {
    texts: boxcar::Vec<&'static str>,
    shards: [Mutex<HashTable<Symbol>>; SHARDS],
}

static INTERNER: LazyLock<Interner> = LazyLock::new(Interner::default);

impl Symbol {
    pub fn intern(text: &str) -> Self {
        let hash = |text: &str| FixedState::default().hash_one(text);
        let key = hash(text);
        let mut shard = INTERNER.shards[(key >> 32) as usize % SHARDS].lock().expect("interning never panics");
        let entry = shard.entry(key, |known| known.as_str() == text, |known| hash(known.as_str()));
        *entry.or_insert_with(|| Self(INTERNER.texts.push(Box::leak(text.into())) as u32)).get()
    }

    pub fn as_str(self) -> &'static str {
        INTERNER.texts[self.0 as usize]
    }

    /// Dense from 0, for tables that a name indexes.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
