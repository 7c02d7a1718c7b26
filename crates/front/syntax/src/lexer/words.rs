//! Tells keywords from names, and interns the names, with no lock and no branch on a word's length.

use cerune_base::{Map, Span, Symbol};
use hashbrown::HashTable;

use super::window;
use crate::TokenKind;

/// The longest word that two machine words hold.
const SHORT: usize = 16;

/// `FIRST_BYTES[n]` keeps the first `n` bytes of a short word.
static FIRST_BYTES: [u128; SHORT + 1] = {
    let mut masks = [u128::MAX; SHORT + 1];
    let mut length = 0;
    while length < SHORT {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The words that one worker has met, in front of the shared interner.
#[derive(Default)]
pub(crate) struct Words {
    short: HashTable<ShortWord>,
    long: Map<&'static str, Symbol>,
}

struct ShortWord {
    /// Padded with zeros.
    bytes: [u64; 2],
    kind: TokenKind,
    name: Symbol,
}

#[inline(always)]
fn hash([low, high]: [u64; 2]) -> u64 {
    let product = u128::from(low ^ 0x243f_6a88_85a3_08d3) * u128::from(high ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

impl Words {
    #[inline(always)]
    pub(super) fn look_up(&mut self, text: &str, word: Span) -> (TokenKind, Symbol) {
        let Some(mask) = FIRST_BYTES.get((word.end - word.start) as usize) else {
            return (TokenKind::Name, self.look_up_long(&text[word.range()]));
        };
        let kept = u128::from_le_bytes(window(text, word.start as usize)) & mask;
        let bytes = [kept as u64, (kept >> 64) as u64];
        let known = match self.short.find(hash(bytes), |known| known.bytes == bytes) {
            Some(known) => known,
            None => self.learn(bytes, &text[word.range()]),
        };
        (known.kind, known.name)
    }

    #[cold]
    fn learn(&mut self, bytes: [u64; 2], word: &str) -> &ShortWord {
        let kind = TokenKind::from_name(word).unwrap_or(TokenKind::Name);
        let learnt = ShortWord { bytes, kind, name: Symbol::intern(word) };
        self.short.insert_unique(hash(bytes), learnt, |known| hash(known.bytes)).into_mut()
    }

    #[inline(never)]
    fn look_up_long(&mut self, word: &str) -> Symbol {
        self.long.get(word).copied().unwrap_or_else(|| {
            let name = Symbol::intern(word);
            self.long.insert(name.as_str(), name);
            name
        })
    }
}
