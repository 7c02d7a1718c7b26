//! The protocol's places: URIs for paths, and lines with UTF-16 columns for byte offsets.

use std::path::{Path, PathBuf};

use cerune_base::{SourceText, Span};
use lsp_types::{Position, Range, TextEdit, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::storage::Storage;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Canonical, as the compiler has it. A buffer that is no file of this machine gets a path at which there is none.
pub fn path_of(Uri(uri): &Uri, storage: &dyn Storage) -> PathBuf {
    let Some(encoded) = local_part(uri) else {
        return storage.buffer_folder().join(format!("{}.ceru", utf8_percent_encode(uri, NON_ALPHANUMERIC)));
    };
    let decoded = percent_decode_str(encoded).decode_utf8_lossy();
    let has_drive = cfg!(windows) && !decoded.starts_with("//");
    storage.canonical(Path::new(if has_drive { decoded.trim_start_matches('/') } else { &decoded }))
}

/// The path in `file:/path`, `file:///path` or `file://localhost/path`. On Windows, another host names a share.
fn local_part(uri: &str) -> Option<&str> {
    let (_, rest) = uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let Some(authority) = rest.strip_prefix("//") else { return Some(rest) };
    let (host, path) = authority.split_at(authority.find('/')?);
    if host.is_empty() || host.eq_ignore_ascii_case("localhost") { Some(path) } else { cfg!(windows).then_some(rest) }
}

pub fn uri_of(path: &Path) -> Uri {
    let text = path.to_string_lossy();
    let text = match text.strip_prefix(r"\\?\UNC\") {
        _ if !cfg!(windows) => text.to_string(),
        Some(share) => share.replace('\\', "/"),
        None => format!("/{}", text.trim_start_matches(r"\\?\").replace('\\', "/")),
    };
    Uri(format!("file://{}", utf8_percent_encode(&text, ESCAPED)))
}

#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub text: &'a SourceText,
    /// A byte-order mark takes a column only if the editor itself sent it.
    pub is_open: bool,
}

impl Lines<'_> {
    fn start(&self, line: usize) -> Option<usize> {
        self.text
            .editor_line_starts()
            .get(line)
            .map(|&start| if line == 0 && self.is_open { 0 } else { start as usize })
    }

    /// A column past the end of its line means that end, and a line past the last the end of the text.
    pub fn offset(&self, position: Position) -> u32 {
        let (text, line) = (self.text.as_str(), position.line as usize);
        let Some(start) = self.start(line) else { return text.len() as u32 };
        let line = text[start..self.start(line + 1).unwrap_or(text.len())].trim_end_matches(['\r', '\n']);
        let mut units = 0;
        let past = line.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character as usize
        });
        (start + past.map_or(line.len(), |(at, _)| at)) as u32
    }

    pub fn span(&self, range: Range) -> Span {
        let start = self.offset(range.start);
        Span::new(start, self.offset(range.end).max(start))
    }

    /// The text with `new` in place of `range`. What is left of a character that the range cuts in two keeps its column.
    pub fn replaced(&self, range: Range, new: &str) -> String {
        let (old, span) = (self.text.as_str(), self.span(range).range());
        let cut = |position: Position, at: usize| {
            let is_inside = || self.position(at as u32) != position;
            old[at..].chars().next().filter(|character| character.len_utf16() == 2 && is_inside())
        };
        let (first, last) = (cut(range.start, span.start), cut(range.end, span.end));
        let half = |cut: Option<char>| cut.map_or("", |_| "\u{fffd}");
        [&old[..span.start], half(first), new, half(last), &old[span.end + last.map_or(0, char::len_utf8)..]].concat()
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.text.editor_line_starts().partition_point(|&start| start <= offset).saturating_sub(1);
        let before = Span::new(self.start(line).unwrap_or(0) as u32, offset);
        Position { line: line as u32, character: self.text.width(before).utf16_units }
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    pub fn edit(&self, span: Span, text: &str) -> TextEdit {
        TextEdit { range: self.range(span), new_text: text.to_owned() }
    }
}

pub fn width(text: &str) -> u32 {
    (if text.is_ascii() { text.len() } else { text.encode_utf16().count() }) as u32
}
