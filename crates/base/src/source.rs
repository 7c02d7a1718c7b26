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

/// The text of a file, which finds its lines when first asked.
#[derive(Debug)]
pub struct SourceText {
    text: std::borrow::Cow<'static, str>,
    line_starts: OnceLock<Vec<u32>>,
    /// Its lines as an executable's site table holds them, kept so that a rebuild need not read the text again.
    pub encoded_lines: OnceLock<Vec<u8>>,
}

impl SourceText {
    pub fn new(text: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self { text: text.into(), line_starts: OnceLock::new(), encoded_lines: OnceLock::new() }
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

    /// The line that holds `offset`, from 1.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset).max(1) as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line(offset);
        let before = self.text.get(self.line_starts()[line as usize - 1] as usize..offset as usize).unwrap_or("");
        Position { line, column: before.chars().count() as u32 + 1 }
    }
}
