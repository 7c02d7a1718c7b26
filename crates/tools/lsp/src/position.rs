//! The protocol's places: URIs for paths, and lines with UTF-16 columns for byte offsets.

use std::path::{Path, PathBuf};

use cerune_base::{SourceText, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use crate::storage::Storage;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Canonical, as the compiler has it. A buffer that is no file gets a path at which there is none.
pub fn path_of(uri: &str, storage: &dyn Storage) -> PathBuf {
    let Some(encoded) = uri.strip_prefix("file://") else {
        return storage.buffer_folder().join(format!("{}.ceru", utf8_percent_encode(uri, NON_ALPHANUMERIC)));
    };
    let decoded = percent_decode_str(encoded).decode_utf8_lossy();
    let path = Path::new(if cfg!(windows) { decoded.trim_start_matches('/') } else { &decoded });
    storage.canonical(path)
}

pub fn uri_of(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text =
        if cfg!(windows) { format!("/{}", text.trim_start_matches(r"\\?\").replace('\\', "/")).into() } else { text };
    format!("file://{}", utf8_percent_encode(&text, ESCAPED))
}

#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub text: &'a SourceText,
    /// A byte-order mark takes a column only if the editor itself sent it.
    pub is_open: bool,
}

impl Lines<'_> {
    fn start(&self, line: usize) -> Option<usize> {
        self.text.line_starts().get(line).map(|&start| if line == 0 && self.is_open { 0 } else { start as usize })
    }

    /// A column past the end of its line means that end, and a line past the last the end of the text.
    pub fn offset(&self, position: &Value) -> u32 {
        let (text, number) = (self.text.as_str(), |name| position[name].as_u64().unwrap_or(0) as usize);
        let Some(start) = self.start(number("line")) else { return text.len() as u32 };
        let line = text[start..].lines().next().unwrap_or("");
        let mut units = 0;
        let past = line.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > number("character")
        });
        (start + past.map_or(line.len(), |(at, _)| at)) as u32
    }

    pub fn span(&self, range: &Value) -> Span {
        let start = self.offset(&range["start"]);
        Span::new(start, self.offset(&range["end"]).max(start))
    }

    /// Both count from 0.
    pub fn line_and_column(&self, offset: u32) -> (usize, usize) {
        let line = self.text.line(offset) as usize - 1;
        (line, self.text.width(Span::new(self.start(line).unwrap_or(0) as u32, offset)).utf16_units as usize)
    }

    pub fn position(&self, offset: u32) -> Value {
        let (line, character) = self.line_and_column(offset);
        json!({ "line": line, "character": character })
    }

    pub fn range(&self, span: Span) -> Value {
        json!({ "start": self.position(span.start), "end": self.position(span.end) })
    }

    pub fn edit(&self, span: Span, text: &str) -> Value {
        json!({ "range": self.range(span), "newText": text })
    }
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}
