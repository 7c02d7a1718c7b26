//! Comments, the start of a file, and characters that have no place in the language.

use cerune_base::Symbol;

use super::{Lexer, is_word_byte, span};
use crate::{BYTE_ORDER_MARK, Comment, CommentKind, Extension, Role, Token, TokenKind};

impl Lexer<'_> {
    /// Skips a byte-order mark and a `#!` line, and gives the offset at which tokens start.
    pub(super) fn skip_preamble(&mut self) -> usize {
        let mut at = self.source.part.start as usize;
        if at > 0 {
            return at;
        }
        if self.text.starts_with(BYTE_ORDER_MARK) {
            at = BYTE_ORDER_MARK.len();
            self.ast.extensions.record(Extension::ByteOrderMark, span(0, at));
        }
        if self.text[at..].starts_with("#!") {
            self.ast.extensions.record(Extension::Shebang, span(at, at + 2));
            let end = self.comment_end(at);
            at = self.comment(CommentKind::Shebang, at, end);
        }
        at
    }

    /// The offset of the next LF or CRLF, or of the end.
    fn line_end(&self, from: usize) -> usize {
        let rest = &self.text[from..];
        let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
        from + line.trim_end_matches('\r').len()
    }

    fn comment(&mut self, kind: CommentKind, start: usize, end: usize) -> usize {
        self.ast.comments.push(Comment { kind, span: span(start, end) });
        end
    }

    pub(super) fn line_comment(&mut self, start: usize) -> usize {
        let is_doc = self.byte(start + 2) == b'/' && self.byte(start + 3) != b'/';
        let end = self.comment_end(start);
        self.comment(if is_doc { CommentKind::Doc } else { CommentKind::Line }, start, end)
    }

    /// As [`Self::line_end`], for a comment.
    fn comment_end(&mut self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        let end = start + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        if self.byte(end) == b'\r' && self.byte(end + 1) != b'\n' { self.refuse_cr_lines(start) } else { end }
    }

    /// Only LF ends a comment, so it would silently swallow what an editor shows as the next line.
    #[cold]
    fn refuse_cr_lines(&mut self, start: usize) -> usize {
        let end = self.line_end(start);
        let has_lf = self.text[end..].contains('\n') || self.text[..start].contains('\n');
        if self.text[start..end].split('\r').skip(1).any(|piece| is_line_of_code(piece, has_lf)) {
            let error = self.error(start, start + 2, "the lines of this file end in CR alone");
            let label =
                if has_lf { "this one does, so the comment hides the next" } else { "so this comment never ends" };
            self.report(error.label(label).note("save it again with LF or CRLF line endings"));
        }
        end
    }

    pub(super) fn block_comment(&mut self, start: usize) -> usize {
        self.ast.extensions.record(Extension::BlockComment, span(start, start + 2));
        let (mut at, mut depth, mut last_nested) = (start + 2, 1, None);
        while let Some(skipped) = memchr::memchr2(b'*', b'/', &self.text.as_bytes()[at..]) {
            at += skipped;
            match (self.byte(at), self.byte(at + 1)) {
                (b'*', b'/') if depth == 1 => return self.comment(CommentKind::Block, start, at + 2),
                (b'*', b'/') => (depth, at) = (depth - 1, at + 2),
                (b'/', b'*') => (depth, last_nested, at) = (depth + 1, Some(at), at + 2),
                _ => at += 1,
            }
        }
        let mut error = self.error(start, start + 2, "unclosed comment").label("this has no `*/`");
        if let Some(nested) = last_nested {
            let location = self.source.locate(span(nested, nested + 2));
            error = error.related(location, "comments nest, so this needs a `*/` of its own");
        }
        self.report(error);
        self.push(TokenKind::Invalid, start, self.text.len())
    }

    /// Goes on as if the name were legal, and reports only its first use.
    pub(super) fn foreign_word(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        let is_part = |letter: char| letter.is_alphanumeric() || letter.is_ascii() && is_word_byte(letter as u8);
        let word = &rest[..rest.len() - rest.trim_start_matches(is_part).len()];
        let (name, end) = (Symbol::intern(word), start + word.len());
        if self.foreign_words.insert(name) {
            let error = self.error(start, end, format!("the name `{word}` is not ASCII"));
            self.report(error.note("names are made of `A` to `Z`, `a` to `z`, digits and `_`"));
        }
        self.ast.tokens.push(Token { kind: TokenKind::Name, role: Role::Plain, name, span: span(start, end) });
        end
    }

    #[cold]
    pub(super) fn stray(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        let stray = rest.chars().next().expect("a step starts before the end");
        let end = start + rest.len() - rest.trim_start_matches(stray).len();
        if let Some(closer) = closing_quote(stray) {
            return self.foreign_string(start, stray, closer);
        }
        if stray == '\0' && start < 2 {
            self.report(
                self.error(start, end, "the file is not UTF-8").note("it looks like UTF-16: save it again as UTF-8"),
            );
            return self.push(TokenKind::Invalid, start, self.text.len());
        }
        if stray == '#' {
            let error = self.error(start, end, "`#` does not start a comment");
            self.report(error.fix("write `//`", [(span(start, end), "//")]));
            return self.line_end(start);
        }
        let look_alike = look_alike(stray);
        if stray.is_alphanumeric() && look_alike.is_none() {
            return self.foreign_word(start);
        }
        let code = format!("U+{:04X}", u32::from(stray));
        let is_visible = stray.is_ascii_graphic() || stray.escape_debug().len() == 1 && !stray.is_whitespace();
        let shown = if is_visible { format!("`{stray}`") } else { code.clone() };
        let error = self.error(start, end, format!("unexpected character {shown}"));
        let Some(ascii) = look_alike else {
            self.report(if stray.is_ascii() {
                error
            } else {
                error.note("only strings and comments may go beyond ASCII")
            });
            return self.push(TokenKind::Invalid, start, end);
        };
        let meant = if ascii == ' ' { "a space".to_owned() } else { format!("`{ascii}`") };
        let error = error.label(format!("this is {code}, which only looks like {meant}"));
        let replacement = ascii.to_string().repeat(self.text[start..end].chars().count());
        self.report(error.fix(format!("write {meant}"), [(span(start, end), replacement.as_str())]));
        if ascii == ' ' {
            return end;
        }
        self.push(TokenKind::from_name(&replacement).unwrap_or(TokenKind::Invalid), start, end)
    }

    /// Text between quotes that other languages, or word processors, use.
    fn foreign_string(&mut self, start: usize, opener: char, closer: char) -> usize {
        let inside = start + opener.len_utf8();
        let rest = &self.text[inside..];
        if opener == '\'' && is_label(&self.text[..start], rest) {
            let error = self.error(start, inside, "a label is written without `'`");
            self.report(error.fix("remove it", [(span(start, inside), "")]));
            return inside;
        }
        let error = self.error(start, inside, format!("strings are written between `\"`, not `{opener}`"));
        let Some(length) = rest.find([closer, '\n']).filter(|&length| rest[length..].starts_with(closer)) else {
            self.report(error);
            return self.push(TokenKind::Invalid, start, self.line_end(start));
        };
        let end = inside + length + closer.len_utf8();
        let quoted = format!("\"{}\"", rest[..length].replace('"', "\\\""));
        let mut error = error.fix("use double quotes", [(span(start, end), quoted)]);
        error.location.span = span(start, end);
        self.report(if length == 1 { error.note(format!("the byte is written `b'{}'`", &rest[..1])) } else { error });
        self.push(TokenKind::Invalid, start, end)
    }
}

/// Of the text after a CR in a comment. The language lets a comment go on past a CR, so in a file that has LFs, text
/// after a single space is taken as more of it: a line of code has no indentation, or more.
fn is_line_of_code(piece: &str, file_has_lf: bool) -> bool {
    let words = piece.trim_ascii_start();
    let goes_on = file_has_lf && piece.strip_prefix(' ') == Some(words);
    !words.is_empty() && !words.starts_with("//") && !goes_on
}

fn closing_quote(opener: char) -> Option<char> {
    Some(match opener {
        '\'' | '`' | '”' | '’' | '＂' => opener,
        '“' => '”',
        '‘' => '’',
        '「' => '」',
        _ => return None,
    })
}

/// The ASCII character that an input method or a word processor turns into this one.
fn look_alike(stray: char) -> Option<char> {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    match stray {
        '！'..='～' => char::from_u32(u32::from(stray) - FULL_WIDTH_OFFSET),
        '‐'..='―' | '−' => Some('-'),
        '×' => Some('*'),
        '÷' => Some('/'),
        '、' => Some(','),
        '。' => Some('.'),
        '\u{37e}' => Some(';'),
        _ => stray.is_whitespace().then_some(' '),
    }
}

/// Whether a `'` between these two texts starts a label, as it would in Rust.
fn is_label(before: &str, after: &str) -> bool {
    let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_declared =
        rest.strip_prefix(": ").is_some_and(|rest| ["for", "while", "loop"].iter().any(|word| rest.starts_with(word)));
    rest.len() < after.len() && (is_declared || before.ends_with("break ") || before.ends_with("continue "))
}
