//! Finds where a word ends and what it is, with no branch on its length and no lock.

use cerune_base::{Map, Symbol};
use hashbrown::HashTable;

use crate::TokenKind;

const WINDOW: usize = 16;

/// The words that one worker has met, in front of the shared interner.
#[derive(Default)]
pub(crate) struct Words {
    short: HashTable<ShortWord>,
    long: Map<&'static str, Symbol>,
}

/// A word shorter than the window, padded with zeros.
struct ShortWord {
    bytes: [u64; 2],
    kind: TokenKind,
    name: Symbol,
}

#[inline(always)]
pub(super) const fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// The bytes from `at` on, with zeros past the end of the text.
#[inline(always)]
fn window(bytes: &[u8], at: usize) -> [u8; WINDOW] {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; WINDOW] {
        std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))
    }
    match bytes[at..].first_chunk() {
        Some(window) => *window,
        None => padded(&bytes[at..]),
    }
}

/// How many bytes from `at` on are in `class`, up to the window's size. This compiles to a few vector operations.
#[inline(always)]
pub(super) fn run_length(bytes: &[u8], at: usize, class: impl Fn(u8) -> bool) -> usize {
    let mut outside = window(bytes, at);
    for byte in &mut outside {
        *byte = if class(*byte) { 0 } else { u8::MAX };
    }
    u128::from_le_bytes(outside).trailing_zeros() as usize / 8
}

#[inline(always)]
fn hash([low, high]: [u64; 2]) -> u64 {
    let product = u128::from(low ^ 0x243f_6a88_85a3_08d3) * u128::from(high ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

impl Words {
    /// The kind, name and end of the word at `start`.
    #[inline(always)]
    pub(super) fn read(&mut self, text: &str, start: usize) -> (TokenKind, Symbol, usize) {
        let length = run_length(text.as_bytes(), start, is_word_byte);
        if length == WINDOW {
            let (name, length) = self.read_long(&text[start..]);
            return (TokenKind::Name, name, start + length);
        }
        let kept = u128::from_le_bytes(window(text.as_bytes(), start)) & ((1 << (8 * length)) - 1);
        let bytes = [kept as u64, (kept >> 64) as u64];
        let word = match self.short.find(hash(bytes), |word| word.bytes == bytes) {
            Some(word) => word,
            None => self.learn(bytes, &text[start..start + length]),
        };
        (word.kind, word.name, start + length)
    }

    #[cold]
    fn learn(&mut self, bytes: [u64; 2], text: &str) -> &ShortWord {
        let kind = TokenKind::from_name(text).unwrap_or(TokenKind::Name);
        let word = ShortWord { bytes, kind, name: Symbol::intern(text) };
        self.short.insert_unique(hash(bytes), word, |word| hash(word.bytes)).into_mut()
    }

    #[inline(never)]
    fn read_long(&mut self, rest: &str) -> (Symbol, usize) {
        let length = WINDOW + rest.bytes().skip(WINDOW).take_while(|&byte| is_word_byte(byte)).count();
        let name = self.long.get(&rest[..length]).copied().unwrap_or_else(|| {
            let name = Symbol::intern(&rest[..length]);
            self.long.insert(name.as_str(), name);
            name
        });
        (name, length)
    }
}
