//! F-strings, and the formats of their holes.

use cerune_base::Span;

use super::Cursor;
use crate::TokenKind::*;
use crate::{Node, NodeId, Style};

/// The part of a format that has not been read yet.
struct Rest<'a> {
    text: &'a str,
    /// Where it ends in the file.
    end: u32,
}

impl Rest<'_> {
    fn start(&self) -> u32 {
        self.end - self.text.len() as u32
    }

    /// Takes the next byte, if it is one of `choices`.
    fn eat(&mut self, choices: &[u8]) -> Option<u8> {
        let byte = self.text.bytes().next().filter(|byte| choices.contains(byte))?;
        self.text = &self.text[1..];
        Some(byte)
    }
}

const ALIGNS: &[u8] = b"<^>";

impl<'a> Cursor<'a> {
    pub(super) fn format(&mut self) -> NodeId {
        let mark = self.stacks.nodes.len();
        let start = self.bump().span.start;
        while matches!(self.kind, FormatText | HoleStart) {
            let part = if self.kind == FormatText { self.leaf(Node::FormatText) } else { self.hole() };
            self.stacks.nodes.push(part);
        }
        self.eat(FormatEnd);
        let parts = self.close_list(mark);
        self.node(Node::Format { parts }, start)
    }

    fn hole(&mut self) -> NodeId {
        let (first, mut depth) = (self.position, 0);
        self.bump();
        let start = self.start();
        let mut value = self.expression();
        if self.kind == FormatText {
            value = self.formatted(value, start);
        }
        if self.kind == End || self.eat(HoleEnd) {
            return value;
        }
        let closer = (first..self.tokens.len()).find(|&position| {
            let kind = self.tokens[position].kind;
            depth += i32::from(kind == HoleStart) - i32::from(kind == HoleEnd);
            depth == 0
        });
        let closer = closer.expect("the lexer ends every hole");
        if self.tokens[closer - 1].kind == Invalid {
            self.lose_way()
        } else {
            self.expected("`}`")
        }
        while self.position <= closer {
            self.bump();
        }
        value
    }

    /// Reads `:[[fill]align][+][0][width][.precision][kind]` after `value`.
    fn formatted(&mut self, value: NodeId, start: u32) -> NodeId {
        let mut rest = self.format_text();
        rest.eat(b":");
        let mut fill = ' ';
        if let Some(first) = rest.text.chars().next().filter(|first| !matches!(first, '\'' | ':' | '\\'))
            && rest.text.as_bytes().get(first.len_utf8()).is_some_and(|next| ALIGNS.contains(next))
        {
            (fill, rest.text) = (first, &rest.text[first.len_utf8()..]);
        }
        let mut style = Style { align: rest.eat(ALIGNS).unwrap_or(Style::NONE), has_plus: false, kind: Style::NONE };
        style.has_plus = rest.eat(b"+").is_some();
        if rest.eat(b"0").is_some() {
            (fill, style.align) = (' ', Style::ZEROS);
        }
        let width = self.count(&mut rest);
        let has_point = rest.eat(b".").is_some();
        let precision = if has_point { self.count(&mut rest) } else { NodeId::NONE };
        let lacks_precision = has_point && precision == NodeId::NONE;
        if !lacks_precision {
            style.kind = rest.eat(b"xXobeg").unwrap_or(Style::NONE);
        }
        if lacks_precision || !rest.text.is_empty() {
            let message = if lacks_precision { "expected a precision after the `.`" } else { "this is not a format" };
            let error = self.error(Span::new(rest.start() - u32::from(lacks_precision), rest.end), message);
            let span = error.location.span;
            self.fail(match rest.text {
                "?" | "#?" | "d" | "s" if !lacks_precision => {
                    error.note("any value is written as `print` would, with no kind").fix("remove it", [(span, "")])
                }
                "f" if precision != NodeId::NONE => {
                    error.note("a precision alone gives the digits after the point").fix("remove it", [(span, "")])
                }
                _ => error.note(
                    "a format is `[[fill]align][+][0][width][.precision][kind]`, as in `{x:>10.2}`; the kinds are `x`, \
                     `X`, `o`, `b`, `e` and `g`",
                ),
            });
            return self.node(Node::Error, start);
        }
        let parts = self.tree.lists.push(&[value, width, precision]);
        self.node(Node::Formatted { parts, fill, style }, start)
    }

    /// Takes the text of a format, up to its end or a hole.
    fn format_text(&mut self) -> Rest<'a> {
        let span = if self.kind == FormatText { self.bump().span } else { Span::new(self.start(), self.start()) };
        Rest { text: &self.source.text[span.range()], end: span.end }
    }

    /// A width or precision: digits, a hole, or `NONE`.
    fn count(&mut self, rest: &mut Rest<'a>) -> NodeId {
        if rest.text.is_empty() && self.kind == HoleStart {
            let count = self.bracketed(Self::hole);
            *rest = self.format_text();
            return count;
        }
        let start = rest.start();
        rest.text = rest.text.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let digits = Span::new(start, rest.start());
        if digits.start == digits.end {
            return NodeId::NONE;
        }
        let count = self.node(Node::Integer(self.relative(digits)), start);
        self.tree.spans[count] = self.relative(digits);
        count
    }
}
