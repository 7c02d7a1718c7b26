//! The examples in a file's documentation, as programs.

use cerune_base::{SourceText, Span};
use cerune_syntax::Parser;
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use crate::comment;

/// A block of code that is marked `cerune`.
pub struct Example {
    /// The declaration that it documents; `None` for the file.
    pub subject: Option<String>,
    /// Of its opening backticks.
    pub line: u32,
    /// Its lines, each indented to the column that it has in the file.
    code: String,
    /// It is not marked `no_run`.
    pub runs: bool,
    /// What its `//>` comments say that it prints, if it has any.
    pub output: Option<String>,
    /// The runtime error that its `//! stop CODE` comment expects.
    pub stop: Option<String>,
}

impl Example {
    pub fn name(&self) -> String {
        self.subject.as_ref().map_or("example".to_owned(), |subject| format!("example of {subject}"))
    }

    /// Each token has the line and column that it has in the file, so that an error names its true place.
    pub fn program(&self) -> String {
        "\n".repeat(self.line as usize) + &self.code
    }
}

pub fn examples(text: &str) -> Vec<Example> {
    if !text.contains("```") && !text.contains("~~~") {
        return Vec::new();
    }
    let (source, mut parser) = (SourceText::new(comment::normalized(text)), Parser::default());
    let ast = comment::parse(&mut parser, source.as_str());
    let mut found = in_comment(&source, comment::overview(ast, source.as_str()), None);
    for item in comment::declarations(ast) {
        let above = ast.doc_above(source.as_str(), item.span.start);
        found.extend(in_comment(&source, above, Some(item.name.symbol.as_str())));
    }
    found
}

fn in_comment(source: &SourceText, span: Span, subject: Option<&str>) -> Vec<Example> {
    let written = &source.as_str()[span.range()];
    let (lines, prose) = (Vec::from_iter(written.lines()), SourceText::new(comment::prose(written)));
    let (mut found, mut events) = (Vec::new(), comment::events(prose.as_str()).into_offset_iter());
    while let Some((event, range)) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else { continue };
        let Some(mut attributes) = comment::cerune_attributes(&info) else { continue };
        let code = comment::block_text(events.by_ref().map(|(event, _)| event));
        let fence = prose.position(range.start as u32).line;
        let indent = |(line, in_file): (&str, &&str)| {
            format!("{}{line}\n", " ".repeat(in_file.chars().count().saturating_sub(line.chars().count())))
        };
        let (output, stop) = expectations(&code);
        found.push(Example {
            subject: subject.map(str::to_owned),
            line: source.position(span.start).line + fence - 1,
            code: code.lines().zip(lines.iter().skip(fence as usize)).map(indent).collect(),
            runs: !attributes.any(|word| word == "no_run"),
            output,
            stop,
        });
    }
    found
}

fn expectations(code: &str) -> (Option<String>, Option<String>) {
    let (mut output, mut stop) = (None::<String>, None);
    for comment in &comment::parse(&mut Parser::default(), code).comments {
        let text = &code[comment.span.range()];
        if let Some(line) = text.strip_prefix("//>") {
            output.get_or_insert_default().extend([line.strip_prefix(' ').unwrap_or(line).trim_end(), "\n"]);
        } else if let Some(code) = text.strip_prefix("//! stop ") {
            stop = Some(code.trim().to_owned());
        }
    }
    (output, stop)
}
