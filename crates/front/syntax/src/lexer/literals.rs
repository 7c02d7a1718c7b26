//! Numbers, bytes, strings and f-strings.

use cerune_base::Diagnostic;

use super::{Lexer, is_word_byte, span};
use crate::literal::{EscapeFault, Number, decode_byte, string_escape};
use crate::{Extension, MAX_NESTING, TokenKind, nesting_error};

impl Lexer<'_> {
    pub(super) fn number(&mut self, start: usize) -> usize {
        // In `t.1.0` each number is a step of its own.
        if self.ast.tokens.last().is_some_and(|last| last.kind == TokenKind::Dot) {
            let end = start + self.text[start..].bytes().take_while(u8::is_ascii_digit).count();
            if !is_word_byte(self.byte(end)) {
                return self.push(TokenKind::Integer, start, end);
            }
        }
        let number = Number::scan(&self.text[start..]);
        let mut end = start + number.width();
        let has_separator = number.digits.bytes().any(|byte| byte == b'_');
        let has_bare_point =
            self.byte(end) == b'.' && self.byte(end + 1) != b'.' && !number.is_float() && !self.is_method_call(end);
        let fault = if number.radix != 10 || has_separator || !number.suffix.is_empty() {
            self.number_fault(&number, start, end)
        } else if has_bare_point {
            let point = end + 1;
            end = point + self.text[point..].bytes().take_while(|&byte| is_word_byte(byte)).count();
            let error = self.error(start, end, "a number needs a digit after its point");
            Some(if end == point { error.fix("add a zero", [(span(point, point), "0")]) } else { error })
        } else {
            None
        };
        if let Some(fault) = fault {
            self.report(fault);
            return self.push(TokenKind::Invalid, start, end);
        }
        if number.radix != 10 {
            self.ast.extensions.record(Extension::RadixLiteral, span(start, end));
        }
        if has_separator {
            self.ast.extensions.record(Extension::DigitSeparator, span(start, end));
        }
        self.push(if number.is_float() { TokenKind::Float } else { TokenKind::Integer }, start, end)
    }

    /// Whether the `.` at `dot` starts a method call, as in `1.max(2)`.
    fn is_method_call(&self, dot: usize) -> bool {
        let rest = after_trivia(&self.text[dot + 1..]);
        let after_name = rest.trim_start_matches(|letter: char| letter.is_ascii() && is_word_byte(letter as u8));
        after_name.len() < rest.len() && after_trivia(after_name).starts_with(['(', ':'])
    }

    fn number_fault(&self, number: &Number, start: usize, end: usize) -> Option<Diagnostic> {
        let Number { radix, digits, suffix, .. } = *number;
        let (written, suffix_start) = (&self.text[start..end], end - suffix.len());
        let error = |message: String| self.error(start, end, message);
        let without = |from: usize, to: usize| [(span(from, to), self.text[from..to].replace('_', ""))];
        Some(if digits.is_empty() {
            error(format!("`{}` needs digits after it", &written[..2]))
        } else if digits == "0" && suffix.starts_with(['X', 'O', 'B']) {
            let prefix = suffix[..1].to_ascii_lowercase();
            error("the prefix of a number is lower case".into())
                .fix(format!("write `0{prefix}`"), [(span(suffix_start, suffix_start + 1), prefix)])
        } else if let Some(digit) = digits.chars().find(|&digit| radix < 10 && digit != '_' && !digit.is_digit(radix)) {
            error(format!("`{digit}` is not a digit in base {radix}"))
        } else if number.is_float() && digits.contains('_') {
            error("a float cannot hold `_`".into()).fix("remove it", without(start, suffix_start))
        } else if digits.split('_').any(str::is_empty) {
            error("`_` may stand only between two digits".into()).fix("remove it", without(start, suffix_start))
        } else if matches!(suffix, "e" | "E") && radix == 10 {
            error("an exponent needs digits".into())
        } else if !suffix.is_empty() && number.suffix_type().is_none() {
            error(format!("`{suffix}` is not a suffix for a number"))
                .note("a suffix is a number type, such as `u8`, `i32` or `f32`; a name cannot start with a digit")
        } else if number.has_fraction_or_exponent && suffix.starts_with(['i', 'u']) {
            error(format!("a float cannot have the integer suffix `{suffix}`"))
                .note(format!("`trunc<{suffix}>({digits})` converts it"))
        } else if radix != 10 && number.is_float() {
            error("a float is written in decimal".into())
        } else {
            return None;
        })
    }

    pub(super) fn byte_literal(&mut self, start: usize) -> usize {
        let mut end = start + 2;
        while !self.is_line_end(end) && self.byte(end) != b'\'' {
            end += 1 + usize::from(self.byte(end) == b'\\' && !self.is_line_end(end + 1));
        }
        let is_closed = !self.is_line_end(end);
        end += usize::from(is_closed);
        if is_closed && decode_byte(&self.text[start..end]).is_some() {
            self.ast.extensions.record(Extension::ByteLiteral, span(start, end));
            return self.push(TokenKind::Byte, start, end);
        }
        let message = if is_closed { "a byte literal holds one ASCII character" } else { "unclosed byte literal" };
        self.report(self.error(start, end, message).note(r#"its escapes are `\n \r \t \0 \\ \' \"` and `\xHH`"#));
        self.push(TokenKind::Invalid, start, end)
    }

    fn is_line_end(&self, at: usize) -> bool {
        at >= self.text.len() || matches!(self.byte(at), b'\n' | b'\r')
    }

    pub(super) fn string(&mut self, start: usize) -> usize {
        let mut at = start + 1;
        while !self.is_line_end(at) {
            match self.byte(at) {
                b'"' => return self.push(TokenKind::String, start, at + 1),
                b'\\' => at = self.escape(at),
                _ => at += 1,
            }
        }
        // In a hole, this quote was most likely meant to end the f-string, which reports it.
        if self.format_depth == 0 {
            self.unclosed_string(start, at);
        }
        self.push(TokenKind::Invalid, start, at)
    }

    fn unclosed_string(&mut self, start: usize, end: usize) {
        let error = self.error(start, end, "unclosed string").label("the line ends before the closing `\"`");
        self.report(error.note(r"a string stays on one line; `\n` stands for a line break"));
    }

    fn escape(&mut self, start: usize) -> usize {
        let (width, meaning) = string_escape(&self.text[start..]);
        let end = start + width;
        let written = self.text[start + 1..end].escape_debug().to_string().replace("\\'", "'");
        let error = match meaning {
            Ok(_) => return end,
            // The line ends here, and the string is reported as unclosed.
            Err(_) if width == 1 => return end,
            Err(EscapeFault::Unknown) => {
                let error = self.error(start, end, format!("unknown escape `\\{written}`"));
                let error = error.note(r#"the escapes are `\" \\ \n \r \t \0` and `\u{…}`"#);
                match written.as_str() {
                    "'" => error.fix("remove the backslash", [(span(start, start + 1), "")]),
                    _ => error.fix("for a backslash, write two", [(span(start, start), "\\")]),
                }
            }
            Err(EscapeFault::MalformedUnicode) => self
                .error(start, end, r"malformed `\u` escape")
                .note(r"it takes 1 to 6 hexadecimal digits in braces, as in `\u{e9}`"),
            Err(EscapeFault::NotACharacter) => self
                .error(start, end, format!("`\\{written}` is not a character"))
                .note("characters go up to 10FFFF, and leave out the surrogates D800 to DFFF"),
        };
        self.report(error);
        end
    }

    pub(super) fn format_string(&mut self, start: usize) -> usize {
        self.ast.extensions.record(Extension::FormatString, span(start, start + 2));
        if self.format_depth >= MAX_NESTING {
            self.report(nesting_error(self.source.locate(span(start, start + 2))));
            self.is_too_deep = true;
            let end = (start..).find(|&at| self.is_line_end(at)).expect("the text ends");
            return self.push(TokenKind::Invalid, start, end);
        }
        let mut at = self.push(TokenKind::FormatStart, start, start + 2);
        loop {
            at = self.format_text(at);
            if self.is_line_end(at) {
                self.unclosed_string(start, at);
                break;
            }
            if self.byte(at) == b'"' {
                return self.push(TokenKind::FormatEnd, at, at + 1);
            }
            let is_closed;
            (at, is_closed) = self.hole(at);
            if !is_closed {
                break;
            }
        }
        // The rest of the line is lost, and the parser must not miss what it held.
        self.push(TokenKind::FormatEnd, at, at);
        self.push(TokenKind::Invalid, at, at)
    }

    /// Reads up to a hole, the closing quote or the end of the line.
    fn format_text(&mut self, start: usize) -> usize {
        let mut at = start;
        while !self.is_line_end(at) {
            match (self.byte(at), self.byte(at + 1)) {
                (b'{', b'{') | (b'}', b'}') => at += 2,
                (b'{' | b'"', _) => break,
                (b'}', _) => {
                    let error = self.error(at, at + 1, "this `}` closes no hole");
                    self.report(error.fix("for a brace, write two", [(span(at, at), "}")]));
                    at += 1;
                }
                (b'\\', _) => at = self.escape(at),
                _ => at += 1,
            }
        }
        if at > start { self.push(TokenKind::FormatText, start, at) } else { at }
    }

    /// Reads from a hole's `{`. Gives the offset after it, and whether it has its `}`.
    fn hole(&mut self, start: usize) -> (usize, bool) {
        let mut at = self.push(TokenKind::HoleStart, start, start + 1);
        let (mut open_braces, mut open_brackets) = (0, 0);
        self.format_depth += 1;
        let is_closed = loop {
            match self.byte(at) {
                _ if self.is_line_end(at) => break false,
                b'}' if open_braces == 0 => break true,
                b'}' => open_braces -= 1,
                b'{' => open_braces += 1,
                b'(' | b'[' => open_brackets += 1,
                b')' | b']' => open_brackets -= 1,
                b':' if open_braces == 0 && open_brackets <= 0 && self.byte(at + 1) != b':' => {
                    at = self.hole_format(at);
                    break self.byte(at) == b'}';
                }
                _ => {}
            }
            let before = at;
            at = self.step(before);
            if self.text[before..].starts_with("/*") && self.text[before..at].contains(['\n', '\r']) {
                break false;
            }
        };
        self.format_depth -= 1;
        if !is_closed {
            self.push(TokenKind::Invalid, at, at);
            if self.format_depth == 0 && !std::mem::take(&mut self.is_too_deep) {
                let error = self.error(start, start + 1, "unclosed hole in an f-string");
                self.report(error.label("this has no `}` on its line").note("for a brace, write `{{`"));
            }
        }
        (self.push(TokenKind::HoleEnd, at, at + usize::from(is_closed)), is_closed)
    }

    /// Reads from a hole's `:` up to its `}`, or to whatever ends it too soon.
    fn hole_format(&mut self, colon: usize) -> usize {
        self.ast.extensions.record(Extension::HoleFormat, span(colon, colon + 1));
        let mut at = colon;
        loop {
            let is_end = |&end: &usize| self.is_line_end(end) || matches!(self.byte(end), b'{' | b'}' | b'"');
            let end = (at..).find(is_end).expect("the text ends");
            if end > at {
                self.push(TokenKind::FormatText, at, end);
            }
            if self.byte(end) != b'{' || self.format_depth >= MAX_NESTING {
                return end;
            }
            let is_closed;
            (at, is_closed) = self.hole(end);
            if !is_closed {
                return at;
            }
        }
    }
}

/// What is left of `text` after any white space and comments.
fn after_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}
