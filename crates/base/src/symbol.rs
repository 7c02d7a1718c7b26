//! Interned names.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// A name, compared as one number. Threads race for the numbers, so they never order anything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

/// Declares the names that have the same number in every run, so that they can be constants and patterns.
macro_rules! known_symbols {
    ($($name:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* }

        const KNOWN_TEXTS: &[&str] = &[$($text,)*];

        impl Symbol {
            $(pub const $name: Self = Self(Known::$name as u32);)*
        }
    };
}

// The order matters: runs of these are tested by range. `MISSING` stands where a syntax error left a name out.
known_symbols! {
    I8 = "i8",
    I16 = "i16",
    I32 = "i32",
    I64 = "i64",
    U8 = "u8",
    U16 = "u16",
    U32 = "u32",
    U64 = "u64",
    F32 = "f32",
    F64 = "f64",
    BOOL = "bool",
    STRING = "string",
    CONVERT = "convert",
    TRUNC = "trunc",
    FLOOR = "floor",
    CEIL = "ceil",
    ROUND = "round",
    ROUND_TIES_EVEN = "round_ties_even",
    SATURATING_TRUNC = "saturating_trunc",
    SATURATING_FLOOR = "saturating_floor",
    SATURATING_CEIL = "saturating_ceil",
    SATURATING_ROUND = "saturating_round",
    SATURATING_ROUND_TIES_EVEN = "saturating_round_ties_even",
    WRAP = "wrap",
    NEAREST = "nearest",
    BYTE_LEN = "byte_len",
    CONCAT = "concat",
    ARRAY_LEN = "array_len",
    ARRAY_COPY = "array_copy",
    ARRAY_COPY_RANGE = "array_copy_range",
    ARRAY_REPEAT = "array_repeat",
    PANIC = "panic",
    ASSERT = "assert",
    BUILD_OPTION = "build_option",
    LET = "let",
    INFER = "infer",
    MAIN = "main",
    INOUT = "inout",
    OPAQUE = "opaque",
    TEST = "test",
    EXTERN = "extern",
    EXPORT = "export",
    RAW = "raw", SELF = "self",
    OPTION = "Option",
    RESULT = "Result",
    SOME = "Some",
    NONE = "None",
    OK = "Ok",
    ERR = "Err",
    IS = "is",
    UNDERSCORE = "_",
    MISSING = "",
}

const SHARDS: usize = 16;

#[derive(Default)]
struct Interner {
    texts: boxcar::Vec<&'static str>,
    shards: [Mutex<HashTable<Symbol>>; SHARDS],
}

static INTERNER: LazyLock<Interner> = LazyLock::new(|| {
    let interner = Interner::default();
    for text in KNOWN_TEXTS {
        interner.intern(text);
    }
    interner
});

impl Interner {
    fn intern(&self, text: &str) -> Symbol {
        let hash = |text: &str| FixedState::default().hash_one(text);
        let key = hash(text);
        let mut shard = self.shards[(key >> 32) as usize % SHARDS].lock().expect("interning never panics");
        let entry =
            shard.entry(key, |known| self.texts[known.index()] == text, |known| hash(self.texts[known.index()]));
        *entry.or_insert_with(|| Symbol(self.texts.push(Box::leak(text.into())) as u32)).get()
    }
}

impl Symbol {
    pub fn intern(text: &str) -> Self {
        INTERNER.intern(text)
    }

    pub fn as_str(self) -> &'static str {
        INTERNER.texts[self.index()]
    }

    /// Whether this names one of the twelve primitive types.
    #[inline]
    pub const fn is_primitive(self) -> bool {
        self.0 <= Self::STRING.0
    }

    /// Whether this is one of the six built-ins of v0.2, whose names no declaration may take.
    #[inline]
    pub const fn is_builtin(self) -> bool {
        Self::BYTE_LEN.0 <= self.0 && self.0 <= Self::ARRAY_REPEAT.0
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
