//! Reads a file without the bodies of its functions, so that each can be parsed just when it is checked.
//!
//! Where a body starts is a guess from layout: at the `{` that ends a line after `fn` in the first column. The parse
//! of the outline confirms it. Where it ends is found by counting braces.
//!
//! Invariant: in a file with no syntax error, each body that is skipped is exactly that of its function.

use cerune_base::scan::{BLOCK, mask};

use super::{Lexer, is_word_byte, span, window};
use crate::TokenKind;

/// A body with f-strings within each other more deeply than people write them is left to the lexer.
const DEEPEST_FORMAT: u32 = 8;

/// An offset, or else the one at which the search met something that it leaves to the lexer.
type Found = Result<usize, usize>;

impl Lexer<'_> {
    /// Leaves each body that it skips as two braces, and lists it in [`crate::Ast::skipped`].
    pub(crate) fn read_outline(mut self) {
        let text = self.text;
        let mut read = self.skip_preamble();
        let mut at = read;
        while at < text.len() {
            if let Some(open) = body_start(&text[at..]).map(|offset| at + offset) {
                match body_end(text, open) {
                    // An indented closer more likely belongs to an inner block of a body that has one too many.
                    Ok(close) if text.as_bytes()[close - 1] == b'\n' => {
                        self.text = &text[..=open];
                        self.read_blocks(read);
                        self.ast.skipped.push(span(open, close + 1));
                        (read, at) = (close, close);
                    }
                    Ok(reached) | Err(reached) => at = reached,
                }
            }
            at = line_end(text.as_bytes(), at) + 1;
        }
        self.text = text;
        self.read_blocks(read);
        self.push(TokenKind::End, text.len(), text.len());
    }
}

/// The `{` of the function that `text` starts with.
fn body_start(text: &str) -> Option<usize> {
    const LONGEST_SIGNATURE: usize = 1024;
    let name = text.strip_prefix("pub ").unwrap_or(text).strip_prefix("fn ")?;
    name.bytes().find(|&byte| !is_word_byte(byte)).filter(|next| matches!(next, b'(' | b'<' | b':'))?;
    let open = memchr::memchr(b'{', &text.as_bytes()[..text.len().min(LONGEST_SIGNATURE)])?;
    text[open + 1..].starts_with(['\n', '\r']).then_some(open)
}

/// The `}` that closes the `{` at `open`.
fn body_end(text: &str, open: usize) -> Found {
    let bytes = text.as_bytes();
    let (mut base, mut depth) = (open, 0);
    while base < text.len() {
        let mut marks = marks(&window(text, base));
        let mut next_base = base + BLOCK;
        while marks != 0 {
            let at = base + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            if matches!(bytes[at], b'{' | b'}') {
                // `{` is one below `|` and `}` one above, which spares a branch that cannot be predicted.
                depth += i32::from(b'|') - i32::from(bytes[at]);
                if depth == 0 {
                    return Ok(at);
                }
            } else {
                let end = skip_text(bytes, at, 0)?;
                next_base = next_base.max(end);
                marks &= u64::MAX.unbounded_shl((end - base) as u32);
            }
        }
        base = next_base;
    }
    Err(text.len())
}

/// A bit for each brace, and each byte that may start a literal or comment.
#[inline]
fn marks(block: &[u8; BLOCK]) -> u64 {
    mask(block, |bytes| bytes.are(b'{') | bytes.are(b'}') | bytes.are(b'"') | bytes.are(b'\'') | bytes.are(b'/'))
}

/// The offset after the literal or comment whose quote or slash is at `at`, or else after that byte.
fn skip_text(bytes: &[u8], at: usize, format_depth: u32) -> Found {
    match (bytes[at], bytes.get(at + 1)) {
        (b'/', Some(b'/')) => Ok(line_end(bytes, at)),
        (b'/', Some(b'*')) => Err(at),
        (b'"' | b'\'', _) => skip_literal(bytes, at, format_depth),
        _ => Ok(at + 1),
    }
}

fn skip_literal(bytes: &[u8], start: usize, format_depth: u32) -> Found {
    let is_format = matches!(bytes[..=start], [.., before, b'f', b'"'] if !is_word_byte(before));
    let mut at = start + 1;
    loop {
        at = match bytes[at.min(bytes.len())..] {
            [] | [b'\n', ..] => return Err(start),
            [quote, ..] if quote == bytes[start] => return Ok(at + 1),
            [b'\\', b'u', b'{', ..] => at + 3,
            [b'\\', ..] => at + 2,
            [b'{', b'{', ..] => at + 2,
            [b'{', ..] if is_format => skip_hole(bytes, at, format_depth + 1)?,
            _ => at + 1,
        };
    }
}

fn skip_hole(bytes: &[u8], open: usize, format_depth: u32) -> Found {
    let (mut at, mut depth) = (open, 0);
    while format_depth <= DEEPEST_FORMAT && bytes.get(at).is_some_and(|&byte| byte != b'\n') {
        depth += i32::from(bytes[at] == b'{') - i32::from(bytes[at] == b'}');
        at = skip_text(bytes, at, format_depth)?;
        if depth == 0 {
            return Ok(at);
        }
    }
    Err(open)
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

#[cfg(test)]
mod tests {
    use cerune_base::FileId;

    use super::*;
    use crate::lexer::Words;
    use crate::{Ast, Source};

    #[test]
    fn a_body_ends_where_the_lexer_says() {
        const PIECES: &[&str] = &[
            " ",
            "\n",
            "{",
            "}",
            "{{",
            "}}",
            "\"",
            "\"",
            "f\"",
            "if",
            "b'",
            "'",
            "\\",
            "\\u{7b}",
            "/",
            "*",
            "x",
            "é",
            "f\"{",
            "}\"",
            "b'}'",
            "                                                            ",
        ];
        let (mut random, mut words, mut found) = (fastrand::Rng::with_seed(9), Words::default(), 0);
        for _ in 0..40_000 {
            let inside: String = (0..random.usize(..9)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let (text, mut ast) = (format!("{{\n{inside}\n}}"), Ast::default());
            Lexer::new(Source::whole(FileId(0), &text), &mut words, &mut ast).read_all();
            let mut depth = 0;
            let close = ast.tokens.iter().find(|token| {
                depth += i32::from(token.kind == TokenKind::OpenBrace) - i32::from(token.kind == TokenKind::CloseBrace);
                depth == 0
            });
            if let (Ok(end), []) = (body_end(&text, 0), &ast.diagnostics[..]) {
                assert_eq!(close.map(|close| close.span.start as usize), Some(end), "{text:?}");
                found += 1;
            }
        }
        assert!(found > 4000, "{found}");
    }
}
