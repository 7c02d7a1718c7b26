//! Reads words, plain integers and one-byte symbols, which are 19 tokens in 20, with no branch on which is which.
//!
//! A lexer's time goes to mispredicted branches, and to waiting for one token's end before it can start the next. So
//! we classify 64 bytes at once into bit masks, which give each token's start and length. The byte after a token says
//! whether it is more than it seems; if so, `step` reads it. Words are looked up afterwards, in a loop of their own.

use cerune_base::Symbol;
use cerune_base::scan::{BLOCK, mask};

use super::{LONGER, Lexer, is_word_byte, span, symbol_of, window};
use crate::{Role, Token, TokenKind};

/// How many words may wait to be looked up.
const BATCH: usize = 256;

/// What a token that starts with each byte seems to be.
static FIRST_GUESS: [TokenKind; 256] = {
    let mut kinds = [TokenKind::Invalid; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        kinds[byte as usize] = match byte {
            b'0'..=b'9' => TokenKind::Integer,
            _ if is_word_byte(byte) => TokenKind::Name,
            _ => symbol_of(byte),
        };
        byte += 1;
    }
    kinds
};

/// `IS_SETTLED[guess][byte]`: whether the guess stands when this byte follows.
static IS_SETTLED: [[bool; 256]; TokenKind::ALL.len()] = {
    let mut table = [[false; 256]; TokenKind::ALL.len()];
    let mut pair = 0;
    while pair < 256 * table.len() {
        let (kind, next) = (pair / 256, pair as u8);
        table[kind][next as usize] = match TokenKind::ALL[kind] {
            TokenKind::Name => next.is_ascii() && !is_word_byte(next) && !matches!(next, b'"' | b'\''),
            TokenKind::Integer => !is_word_byte(next) && next != b'.',
            guess => guess.is_symbol() && !LONGER[kind][next as usize].is_symbol(),
        };
        pair += 1;
    }
    table
};

/// One bit for each byte of a block.
struct Masks {
    blanks: u64,
    digits: u64,
    words: u64,
}

impl Masks {
    #[inline(never)]
    fn of(block: &[u8; BLOCK]) -> Self {
        let digits = mask(block, |bytes| bytes.are_within(b'0', b'9'));
        Self {
            blanks: mask(block, |bytes| bytes.are(b' ') | bytes.are(b'\n') | bytes.are(b'\r') | bytes.are(b'\t')),
            digits,
            words: digits | mask(block, |bytes| bytes.are_letters() | bytes.are(b'_')),
        }
    }
}

impl Lexer<'_> {
    /// Reads from `base` to the end of the text.
    pub(super) fn read_blocks(&mut self, mut base: usize) {
        let (mut waiting, mut waiting_count) = ([0; BATCH], 0);
        while base < self.text.len() {
            let bytes: [u8; BLOCK + 1] = window(self.text, base);
            let Masks { blanks, digits, words } = Masks::of(bytes.first_chunk().expect("the window is longer"));
            // A word that reaches the end of the block is left for the next, unless it fills this one.
            let width = u64::BITS - words.leading_ones() % u64::BITS;
            let mut starts = !(blanks | words & words << 1) & u64::MAX >> (u64::BITS - width);
            let mut next_base = base + width as usize;
            while starts != 0 {
                let offset = starts.trailing_zeros() as usize;
                let kind = FIRST_GUESS[usize::from(bytes[offset])];
                let run = std::hint::select_unpredictable(kind == TokenKind::Integer, digits, words);
                let after = offset + (run >> offset).trailing_ones().max(1) as usize;
                if IS_SETTLED[kind as usize][usize::from(bytes[after.min(BLOCK)])] {
                    waiting[waiting_count % BATCH] = self.ast.tokens.len() as u32;
                    waiting_count += usize::from(kind == TokenKind::Name);
                    let span = span(base + offset, base + after);
                    self.ast.tokens.push(Token { kind, role: Role::Plain, name: Symbol::MISSING, span });
                    starts &= starts - 1;
                } else {
                    let end = self.step(base + offset);
                    next_base = next_base.max(end);
                    starts &= u64::MAX.unbounded_shl((end - base) as u32);
                }
            }
            base = next_base;
            if waiting_count > BATCH - BLOCK || base >= self.text.len() {
                self.look_up(&waiting[..std::mem::take(&mut waiting_count)]);
            }
        }
    }

    #[inline(never)]
    fn look_up(&mut self, positions: &[u32]) {
        let (text, tokens) = (self.text, &mut self.ast.tokens[..]);
        for &position in positions {
            let token = &mut tokens[position as usize];
            (token.kind, token.name) = self.words.look_up(text, token.span);
        }
    }
}

#[cfg(test)]
mod tests {
    use cerune_base::FileId;

    use super::*;
    use crate::lexer::Words;
    use crate::{Ast, Source};

    #[test]
    fn blocks_give_what_steps_do() {
        const PIECES: &[&str] = &[
            " ", "\n", "\r", "\t", "\x0c", "a", "f", "b", "if", "_", "0", "12", ".", "e", "+", "%", "=", "<", "/", "*",
            "(", "{", "}", "\"", "'", "\\", "é", "；",
        ];
        let (mut random, mut words) = (fastrand::Rng::with_seed(4), Words::default());
        for _ in 0..3000 {
            let mut piece = || {
                PIECES[random.usize(..PIECES.len())].repeat(if random.u8(..20) == 0 { random.usize(..70) } else { 1 })
            };
            let text: String = (0..60).map(|_| piece()).collect();
            let [mut by_blocks, mut by_steps] = [Ast::default(), Ast::default()];
            Lexer::new(Source::whole(FileId(0), &text), &mut words, &mut by_blocks).read_blocks(0);
            let (mut lexer, mut at) = (Lexer::new(Source::whole(FileId(0), &text), &mut words, &mut by_steps), 0);
            while at < text.len() {
                at = lexer.step(at);
            }
            assert_eq!(format!("{by_blocks:?}"), format!("{by_steps:?}"), "{text:?}");
        }
    }
}
