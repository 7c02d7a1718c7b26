//! Renders compile errors and stops: the one place where they become text.

mod excerpt;
mod json;
mod outcome;

use std::fmt::Write;

use cerune_base::{Diagnostic, Location, named_enum};

use crate::Sources;

pub use json::sources_json;
pub use outcome::NO_FILE_ROOT;

const LONGEST_MESSAGE: usize = 4096;

named_enum! {
    pub enum Format {
        Human = "human",
        /// One object a line.
        Json = "json",
        /// A stop is its record and nothing else.
        Records = "runtime-v1",
    }
}

pub struct Reporter<'a> {
    pub sources: &'a Sources,
    pub format: Format,
    pub is_colored: bool,
}

impl Reporter<'_> {
    /// Ends in a line break.
    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> String {
        if self.format == Format::Json {
            return format!("{}\n", json::diagnostic(diagnostic, self.sources));
        }
        let (bold, plain) = if self.is_colored { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
        let (message, position) = (one_line(&diagnostic.message), self.position(diagnostic.location));
        let excerpt = excerpt::render(diagnostic, self.sources, self.is_colored);
        format!("cerune: {bold}{message}{plain} at {position}\n{excerpt}\n")
    }

    /// All of `diagnostics`, with an empty line between two for people.
    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) -> String {
        use rayon::prelude::*;
        let texts: Vec<_> =
            diagnostics.par_iter().with_min_len(64).map(|diagnostic| self.diagnostic(diagnostic)).collect();
        texts.join(if self.format == Format::Json { "" } else { "\n" })
    }

    /// `L:C` in an entry with no `import` or `pub`, and `NAME:L:C (file=N)` elsewhere: the forms that editors parse.
    fn position(&self, location: Location) -> String {
        let file = self.sources.file(location.file);
        let at = file.text.position(location.span.start);
        match file.number {
            0 => format!("{}:{}", at.line, at.column),
            number => format!("{}:{}:{} (file={number})", one_line(&file.name), at.line, at.column),
        }
    }
}

/// `text` with its control characters escaped, and cut short if it is very long.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(LONGEST_MESSAGE) {
        _ = if character.is_control() {
            write!(line, "{}", character.escape_default())
        } else {
            line.write_char(character)
        };
    }
    if characters.next().is_some() { line + "..." } else { line }
}

/// A failure that has no place in a source file.
pub fn message(text: &str, format: Format) -> String {
    placeless("error", text, format)
}

/// News that is no failure.
pub fn notice(text: &str, format: Format) -> String {
    placeless("info", text, format)
}

fn placeless(severity: &str, text: &str, format: Format) -> String {
    match format {
        Format::Json => format!("{}\n", serde_json::json!({ "severity": severity, "message": text })),
        Format::Human | Format::Records => format!("cerune: {text}\n"),
    }
}
