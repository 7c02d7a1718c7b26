//! Holds the messages for the texts in `errors.txt` to the lines that follow them. `BLESS=1` rewrites those lines.

use std::fmt::Write;

use cerune_base::{Diagnostic, FileId, SourceText};
use cerune_syntax::{Parser, Source};

fn errors(text: &str) -> Vec<Diagnostic> {
    Parser::default().parse(Source::whole(FileId(0), text)).diagnostics.clone()
}

fn describe(text: &str, out: &mut String) {
    let (found, lines) = (errors(text), SourceText::new(text.to_owned()));
    assert!(!found.is_empty(), "no error in:\n{text}");
    for error in &found {
        let place = lines.position(error.location.span.start);
        writeln!(out, "> {}:{} {}", place.line, place.column, error.message).unwrap();
        let Some(fix) = &error.fix else { continue };
        let mut mended = text.to_owned();
        fix.edits.iter().rev().for_each(|edit| mended.replace_range(edit.span.range(), &edit.text));
        assert!(errors(&mended).len() < found.len(), "the fix does not mend:\n{mended}");
        writeln!(out, ">   {}: {}", fix.title, mended.lines().nth(place.line as usize - 1).unwrap().trim()).unwrap();
    }
}

#[test]
fn messages_match_and_fixes_mend() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/errors.txt");
    let expected = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let cases = expected.split("\n\n").map(|case| {
        let text: String = case.lines().filter(|line| !line.starts_with('>')).flat_map(|line| [line, "\n"]).collect();
        let mut actual = text.clone();
        describe(&text, &mut actual);
        actual
    });
    let actual = cases.collect::<Vec<_>>().join("\n");
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    for (actual, expected) in actual.split("\n\n").zip(expected.split("\n\n")) {
        assert_eq!(actual, expected);
    }
}
