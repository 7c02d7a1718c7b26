//! Turns text into tokens.
//!
//! Invariant: the tokens are in order, lie on character boundaries and finish with `End`. Every `FormatStart` has
//! its `FormatEnd` and every `HoleStart` its `HoleEnd`. Each `Invalid` token has a diagnostic already.
//!
//! Cost: one unpredictable branch a token. Words, symbols, short integers and indentation are read in `step`;
//! everything else is rare, and is in `literals` and `trivia`.

mod literals;
mod trivia;
mod words;

use cerune_base::{Diagnostic, Set, Span, Symbol};

pub(crate) use self::words::Words;
use self::words::{is_word_byte, run_length};
use crate::{Ast, MAX_ERRORS, Role, Source, Token, TokenKind};

pub(crate) struct Lexer<'a> {
    source: Source<'a>,
    /// The source up to the end of the part being read.
    text: &'a str,
    words: &'a mut Words,
    ast: &'a mut Ast,
    /// F-strings open around this point.
    format_depth: u32,
    /// Whether they are left unclosed because they passed the nesting limit.
    is_too_deep: bool,
    /// The names outside ASCII that have been reported.
    foreign_words: Set<Symbol>,
}

/// `LONGER[kind][byte]` is the symbol that is `kind` and one more byte, or `Invalid`. The row of `Invalid` holds
/// the symbols of one byte. Every prefix of a symbol is a symbol, so following the table finds the longest.
static LONGER: [[TokenKind; 256]; TokenKind::ALL.len()] = {
    let mut table = [[TokenKind::Invalid; 256]; TokenKind::ALL.len()];
    let mut index = TokenKind::OpenParen as usize;
    while index < TokenKind::ALL.len() {
        let mut prefix = TokenKind::Invalid;
        let mut spelling = TokenKind::ALL[index].name().as_bytes();
        while let [byte, rest @ ..] = spelling {
            if rest.is_empty() {
                table[prefix as usize][*byte as usize] = TokenKind::ALL[index];
            }
            prefix = table[prefix as usize][*byte as usize];
            spelling = rest;
        }
        index += 1;
    }
    table
};

#[derive(Clone, Copy)]
enum Class {
    Word,
    Symbol,
    Digit,
    Space,
    Other,
}

static CLASSES: [Class; 256] = {
    let mut classes = [Class::Other; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        classes[byte as usize] = match byte {
            b'0'..=b'9' => Class::Digit,
            _ if is_word_byte(byte) => Class::Word,
            _ if byte.is_ascii_whitespace() => Class::Space,
            _ if LONGER[TokenKind::Invalid as usize][byte as usize].is_symbol() => Class::Symbol,
            _ => Class::Other,
        };
        byte += 1;
    }
    classes
};

impl<'a> Lexer<'a> {
    pub(crate) fn new(source: Source<'a>, words: &'a mut Words, ast: &'a mut Ast) -> Self {
        Self {
            source,
            text: &source.text[..source.part.end as usize],
            words,
            ast,
            format_depth: 0,
            is_too_deep: false,
            foreign_words: Set::default(),
        }
    }

    pub(crate) fn read_all(mut self) {
        let mut at = self.skip_preamble();
        while at < self.text.len() {
            at = self.step(at);
        }
        self.push(TokenKind::End, self.text.len(), self.text.len());
    }

    /// Reads only as far as the file keeps to the shape of imports.
    pub(crate) fn read_imports(mut self) {
        use TokenKind::{As, Import, Name, Semicolon, String};
        let mut at = self.skip_preamble();
        while at < self.text.len()
            && self.ast.tokens.last().is_none_or(|token| matches!(token.kind, Import | String | As | Name | Semicolon))
        {
            at = self.step_rarely(at);
        }
        self.push(TokenKind::End, at, at);
    }

    /// Reads one token, comment or run of white space, and gives the offset after it.
    #[inline(always)]
    fn step(&mut self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let first = bytes[start];
        let (kind, name, end) = match CLASSES[usize::from(first)] {
            Class::Word => {
                let (kind, name, end) = self.words.read(self.text, start);
                if matches!(self.byte(end), b'"' | b'\'' | 0x80..) {
                    return self.word_before_oddity(kind, name, start, end);
                }
                (kind, name, end)
            }
            Class::Symbol => {
                let mut kind = LONGER[TokenKind::Invalid as usize][usize::from(first)];
                let mut end = start + 1;
                loop {
                    match LONGER[kind as usize][usize::from(self.byte(end))] {
                        TokenKind::Invalid => break,
                        TokenKind::LineComment => return self.line_comment(start),
                        TokenKind::BlockComment => return self.block_comment(start),
                        longer => (kind, end) = (longer, end + 1),
                    }
                }
                (kind, Symbol::MISSING, end)
            }
            Class::Digit => {
                let end = start + run_length(bytes, start, |byte| byte.is_ascii_digit());
                if is_word_byte(self.byte(end)) || self.byte(end) == b'.' {
                    return self.number(start);
                }
                (TokenKind::Integer, Symbol::MISSING, end)
            }
            Class::Space => return start + 1 + run_length(bytes, start + 1, |byte| byte == b' '),
            Class::Other if first == b'"' => return self.string(start),
            Class::Other => return self.stray(start),
        };
        self.ast.tokens.push(Token { kind, role: Role::Plain, name, span: span(start, end) });
        end + usize::from(self.byte(end) == b' ')
    }

    #[inline(never)]
    fn step_rarely(&mut self, start: usize) -> usize {
        self.step(start)
    }

    /// The byte at `at`, or 0 past the end.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// Adds a token and gives its end.
    fn push(&mut self, kind: TokenKind, start: usize, end: usize) -> usize {
        self.ast.tokens.push(Token { kind, role: Role::Plain, name: Symbol::MISSING, span: span(start, end) });
        end
    }

    fn error(&self, start: usize, end: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.source.locate(span(start, end)), message)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.ast.diagnostics.len() < MAX_ERRORS {
            self.ast.diagnostics.push(diagnostic);
        }
    }
}

#[inline(always)]
fn span(start: usize, end: usize) -> Span {
    Span::new(start as u32, end as u32)
}
