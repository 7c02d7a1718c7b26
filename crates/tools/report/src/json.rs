//! Diagnostics and sources as JSON; `docs/cli.md` gives the schemas.

use std::io;

use cerune_base::{Diagnostic, Location, SourceKind};
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};
use serde_json::{Value, json};

use crate::Sources;

pub fn diagnostic(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let file = diagnostic.location.file;
    let related = diagnostic
        .related
        .iter()
        .map(|label| json!({ "label": label.text, "location": location(label.location, sources) }));
    let fix = diagnostic.fix.as_ref().map(|fix| {
        let edits = fix.edits.iter().map(
            |edit| json!({ "text": edit.text, "location": location(Location { file, span: edit.span }, sources) }),
        );
        json!({ "title": fix.title, "edits": edits.collect::<Value>() })
    });
    json!({
        "severity": "error",
        "message": diagnostic.message,
        "location": location(diagnostic.location, sources),
        "label": diagnostic.label,
        "related": related.collect::<Value>(),
        "notes": diagnostic.notes,
        "fix": fix,
    })
}

pub fn location(at: Location, sources: &Sources) -> Value {
    let file = sources.file(at.file);
    let (start, end) = (file.text.position(at.span.start), file.text.position(at.span.end));
    json!({
        "path": file.name,
        "file": file.number,
        "start": at.span.start,
        "end": at.span.end,
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    })
}

/// The `cerune-sources-v1` document, on one line.
pub fn sources_json(sources: &Sources) -> String {
    let files = sources.imported().iter().map(|&file| sources.file(file)).map(|file| {
        let (id, name, text) = (file.number, &file.name, file.text.as_str());
        match file.kind {
            SourceKind::Standard => {
                json!({ "id": id, "name": name, "text": text, "kind": "standard", "module": name, "version": 1 })
            }
            _ => json!({ "id": id, "name": name, "text": text }),
        }
    });
    let document = json!({ "schema": "cerune-sources-v1", "files": files.collect::<Value>() });
    let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), NumberedControls);
    serde::Serialize::serialize(&document, &mut serializer).expect("memory takes any write");
    String::from_utf8(serializer.into_inner()).expect("JSON is text") + "\n"
}

/// The schema spells every control character `\u00xx`, LF included.
struct NumberedControls;

impl Formatter for NumberedControls {
    fn write_char_escape<W: ?Sized + io::Write>(&mut self, writer: &mut W, escape: CharEscape) -> io::Result<()> {
        let escape = match escape {
            CharEscape::Backspace => CharEscape::AsciiControl(8),
            CharEscape::Tab => CharEscape::AsciiControl(b'\t'),
            CharEscape::LineFeed => CharEscape::AsciiControl(b'\n'),
            CharEscape::FormFeed => CharEscape::AsciiControl(12),
            CharEscape::CarriageReturn => CharEscape::AsciiControl(b'\r'),
            other => other,
        };
        CompactFormatter.write_char_escape(writer, escape)
    }
}
