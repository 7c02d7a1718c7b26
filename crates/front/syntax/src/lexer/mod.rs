//! Turns text into tokens.
//!
//! Invariant: the tokens are in order, lie on character boundaries and finish with `End`. Every `FormatStart` has
//! its `FormatEnd` and every `HoleStart` its `HoleEnd`. Each `Invalid` token has a diagnostic already.
//!
//! `step` can read any token. `blocks` reads the commonest ones faster, and leaves the others to it.

mod blocks;
mod literals;
mod outline;
mod trivia;
mod words;

use cerune_base::{Diagnostic, Set, Span, Symbol};

pub(crate) use self::words::Words;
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
        let start = self.skip_preamble();
        self.read_blocks(start);
        self.push(TokenKind::End, self.text.len(), self.text.len());
    }

    /// Reads only as far as the file keeps to the shape of imports.
    pub(crate) fn read_imports(mut self) {
        use TokenKind::{As, Import, Name, Semicolon, String};
        let mut at = self.skip_preamble();
        while at < self.text.len()
            && self.ast.tokens.last().is_none_or(|token| matches!(token.kind, Import | String | As | Name | Semicolon))
        {
            at = self.step(at);
        }
        self.push(TokenKind::End, at, at);
    }

    /// Reads one token, comment or byte of white space, and gives the offset after it.
    fn step(&mut self, start: usize) -> usize {
        match self.byte(start) {
            first if symbol_of(first).is_symbol() => self.symbol(start),
            b'0'..=b'9' => self.number(start),
            b'"' => self.string(start),
            first if is_word_byte(first) => self.word(start),
            first if first.is_ascii_whitespace() => start + 1,
            _ => self.stray(start),
        }
    }

    fn symbol(&mut self, start: usize) -> usize {
        let (mut kind, mut end) = (TokenKind::Invalid, start);
        loop {
            match LONGER[kind as usize][usize::from(self.byte(end))] {
                TokenKind::Invalid => return self.push(kind, start, end),
                TokenKind::LineComment => return self.line_comment(start),
                TokenKind::BlockComment => return self.block_comment(start),
                longer => (kind, end) = (longer, end + 1),
            }
        }
    }

    fn word(&mut self, start: usize) -> usize {
        let end = start + self.text[start..].bytes().take_while(|&byte| is_word_byte(byte)).count();
        match (&self.text[start..end], self.byte(end)) {
            ("f", b'"') => self.format_string(start),
            ("b", b'\'') => self.byte_literal(start),
            _ if self.text[end..].starts_with(char::is_alphanumeric) => self.foreign_word(start),
            _ => {
                let (kind, name) = self.words.look_up(self.text, span(start, end));
                self.ast.tokens.push(Token { kind, role: Role::Plain, name, span: span(start, end) });
                end
            }
        }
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

/// The symbol that is this byte alone, or `Invalid`.
const fn symbol_of(byte: u8) -> TokenKind {
    LONGER[TokenKind::Invalid as usize][byte as usize]
}

#[inline(always)]
const fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// The bytes from `at` on, with line breaks past the end of the text.
#[inline(always)]
fn window<const N: usize>(text: &str, at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut bytes = [b'\n'; N];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    let rest = &text.as_bytes()[at..];
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}
