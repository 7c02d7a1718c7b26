//! Compile errors as data. The driver renders them, and the language server forwards them.

use std::fmt::Write;

use crate::{Location, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// One line that stands alone: lower case, no final stop, code in backticks.
    pub message: String,
    pub location: Location,
    /// Written under the excerpt at `location`; may be empty.
    pub label: String,
    pub related: Vec<Label>,
    pub notes: Vec<String>,
    pub fix: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub location: Location,
    pub text: String,
}

/// Edits that mend the error, all in the file of the diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Diagnostic {
    pub fn new(location: Location, message: impl Into<String>) -> Self {
        Self { message: message.into(), location, label: String::new(), related: vec![], notes: vec![], fix: None }
    }

    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.label = text.into();
        self
    }

    pub fn related(mut self, location: Location, text: impl Into<String>) -> Self {
        self.related.push(Label { location, text: text.into() });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn fix<T: Into<String>>(
        mut self,
        title: impl Into<String>,
        edits: impl IntoIterator<Item = (Span, T)>,
    ) -> Self {
        let edits = edits.into_iter().map(|(span, text)| Edit { span, text: text.into() }).collect();
        self.fix = Some(Fix { title: title.into(), edits });
        self
    }
}

const LONGEST_MESSAGE: usize = 4096;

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
