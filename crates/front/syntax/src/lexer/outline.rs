//! Reads a file without the bodies of its functions, so that each can be parsed just when it is checked.
//!
//! Where a body lies is a guess from layout: from the `{` that ends a line after `fn` in the first column, to the next
//! `}` there. If the outline has no error, each guess turns out to be a function's body, and that function later parses
//! alone as just that one item, then the whole file would have given the same.

use memchr::memmem::Finder;

use super::{Lexer, span};
use crate::TokenKind;

impl Lexer<'_> {
    /// Leaves each body that it skips as two braces, and lists it in [`crate::Ast::skipped`].
    pub(crate) fn read_outline(mut self) {
        let (text, closers) = (self.text, Finder::new("\n}"));
        let mut read = self.skip_preamble();
        let mut line = read;
        while line < text.len() {
            let rest = &text[line..];
            let body =
                body_start(rest).and_then(|open| Some((open, open + 1 + closers.find(&rest.as_bytes()[open..])?)));
            let Some((open, close)) = body else {
                line += memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1);
                continue;
            };
            self.text = &text[..=line + open];
            self.read_blocks(read);
            self.ast.skipped.push(span(line + open, line + close + 1));
            (read, line) = (line + close, line + close);
        }
        self.text = text;
        self.read_blocks(read);
        self.push(TokenKind::End, text.len(), text.len());
    }
}

/// The `{` of the function that `text` starts with. A generic one is left whole, since each instance reads it.
fn body_start(text: &str) -> Option<usize> {
    const LONGEST_SIGNATURE: usize = 1024;
    let name = text.strip_prefix("pub ").unwrap_or(text).strip_prefix("fn ")?;
    name.bytes().find(|&byte| !super::is_word_byte(byte)).filter(|&next| next == b'(')?;
    let open = memchr::memchr(b'{', &text.as_bytes()[..text.len().min(LONGEST_SIGNATURE)])?;
    text[open + 1..].starts_with(['\n', '\r']).then_some(open)
}
