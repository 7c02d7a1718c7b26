//! Source text and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::FileId;

/// A half-open range of UTF-8 bytes. From the untyped IR on, it counts from the start of its declaration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub const fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    /// From the start of this span through the end of `last`.
    #[inline]
    pub const fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    #[inline]
    pub const fn shifted(self, by: u32) -> Self {
        Self::new(self.start + by, self.end + by)
    }

    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A span that counts from the start of `file`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: FileId,
    pub span: Span,
}

/// Both count from 1, and the column counts Unicode scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceKind {
    User,
    /// A file of a dependency: user code whose tests are not ours to run.
    Package,
    /// A `std:` module.
    Standard,
    /// An `rt:` module, which only bundled modules can import.
    Runtime,
}

impl SourceKind {
    /// Bundled code may use `raw::` primitives, and a stop in it is blamed on the user's call.
    pub const fn is_bundled(self) -> bool {
        matches!(self, Self::Standard | Self::Runtime)
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// What messages call the file: the entry as typed, an import by its canonical path, `std:io`.
    pub name: String,
    /// What output files call it: its path from the entry file's folder, with `/`.
    pub relative_name: String,
    pub kind: SourceKind,
    /// The `F` of `file=F`: from 1, depth-first in import order. 0 for an entry with no `import` or `pub`.
    pub number: u32,
    pub text: Arc<SourceText>,
}

/// The length of some text, in the units that columns count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Width {
    pub scalars: u32,
    pub utf16_units: u32,
}

impl Width {
    /// A character counts at its first byte, so `bytes` may start or end within one.
    fn plus(mut self, bytes: &[u8]) -> Self {
        for &byte in bytes {
            let starts_scalar = u32::from(byte & 0xc0 != 0x80);
            self.scalars += starts_scalar;
            self.utf16_units += starts_scalar + u32::from(byte >= 0xf0);
        }
        self
    }
}

/// The most bytes that are counted one by one. Lines as people write them are shorter, and so need no table.
const WIDTH_BLOCK: usize = 256;

/// The text of a file, which finds its lines when first asked.
#[derive(Debug)]
pub struct SourceText {
    text: std::borrow::Cow<'static, str>,
    line_starts: OnceLock<Vec<u32>>,
    editor_line_starts: OnceLock<Vec<u32>>,
    /// The width of the text before each multiple of `WIDTH_BLOCK`.
    block_widths: OnceLock<Vec<Width>>,
    /// Its lines as an executable's site table holds them, kept so that a rebuild need not read the text again.
    pub encoded_lines: OnceLock<Vec<u8>>,
}

impl SourceText {
    pub fn new(text: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self {
            text: text.into(),
            line_starts: OnceLock::new(),
            editor_line_starts: OnceLock::new(),
            block_widths: OnceLock::new(),
            encoded_lines: OnceLock::new(),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The offset of each line. A byte-order mark belongs to no line.
    pub fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let first = self.text.len() - self.text.strip_prefix('\u{feff}').unwrap_or(&self.text).len();
            let rest = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at as u32 + 1);
            std::iter::once(first as u32).chain(rest).collect()
        })
    }

    /// As [`Self::line_starts`], for editors, to which a CR alone ends a line too.
    pub fn editor_line_starts(&self) -> &[u32] {
        self.editor_line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let lone = memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
            let mut starts: Vec<_> = self.line_starts().iter().copied().chain(lone.map(|at| at as u32 + 1)).collect();
            starts.sort();
            starts
        })
    }

    /// The line that holds `offset`, from 1.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset).max(1) as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line(offset);
        let before = Span::new(self.line_starts()[line as usize - 1], offset);
        Position { line, column: self.width(before).scalars + 1 }
    }

    /// In constant time, however long the span. One that is not a piece of the text has no width.
    pub fn width(&self, span: Span) -> Width {
        let piece = self.text.get(span.range()).unwrap_or("");
        if piece.len() <= WIDTH_BLOCK {
            return Width::default().plus(piece.as_bytes());
        }
        let (start, end) = (self.width_before(span.start as usize), self.width_before(span.end as usize));
        Width { scalars: end.scalars - start.scalars, utf16_units: end.utf16_units - start.utf16_units }
    }

    fn width_before(&self, offset: usize) -> Width {
        let bytes = self.text.as_bytes();
        let widths = self.block_widths.get_or_init(|| {
            let mut widths = vec![Width::default()];
            for block in bytes.chunks(WIDTH_BLOCK) {
                widths.push(widths[widths.len() - 1].plus(block));
            }
            widths
        });
        let block = offset / WIDTH_BLOCK;
        widths[block].plus(&bytes[block * WIDTH_BLOCK..offset])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_in_a_long_line_agree_with_counting() {
        let text = SourceText::new("aé日😀b".repeat(WIDTH_BLOCK));
        let ends = text.as_str().char_indices().map(|(at, _)| at).chain([text.as_str().len()]);
        for end in ends.filter(|&end| end >= 3) {
            let piece = &text.as_str()[3..end];
            let (scalars, utf16_units) = (piece.chars().count() as u32, piece.encode_utf16().count() as u32);
            assert_eq!(text.width(Span::new(3, end as u32)), Width { scalars, utf16_units });
        }
    }
}
