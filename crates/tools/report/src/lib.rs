//! Renders compile errors and stops: the one place where they become text.

mod excerpt;
mod heap;
mod json;
mod outcome;

use cerune_base::{Diagnostic, Location, named_enum};
use cerune_driver::{Compilation, Sources};
use rayon::prelude::*;

pub use cerune_base::one_line;
pub use json::sources_json;
pub use outcome::NO_FILE_ROOT;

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
        self.render(diagnostic, None)
    }

    /// One that breaks a `rule` of `lint` is a warning, and any other an error.
    fn render(&self, diagnostic: &Diagnostic, rule: Option<&str>) -> String {
        if self.format == Format::Json {
            let mut object = json::diagnostic(diagnostic, self.sources);
            if let Some(rule) = rule {
                (object["severity"], object["rule"]) = ("warning".into(), rule.into());
            }
            return format!("{object}\n");
        }
        let (bold, plain) = if self.is_colored { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
        let (message, position) = (one_line(&diagnostic.message), self.position(diagnostic.location));
        let severity = rule.map_or(String::new(), |rule| format!("warning[{rule}]: "));
        let excerpt = excerpt::render(diagnostic, rule.is_some(), self.sources, self.is_colored);
        format!("cerune: {bold}{severity}{message}{plain} at {position}\n{excerpt}\n")
    }

    /// The findings of `lint`, each with the name of its rule. For people, an empty line follows each.
    pub fn warnings(&self, findings: &[(&str, &Diagnostic)]) -> String {
        let gap = if self.format == Format::Json { "" } else { "\n" };
        findings.par_iter().with_min_len(64).map(|&(rule, finding)| self.render(finding, Some(rule)) + gap).collect()
    }

    /// All of `diagnostics`, with an empty line between two for people.
    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) -> String {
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
