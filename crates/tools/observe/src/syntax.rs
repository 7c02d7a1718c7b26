//! The stages that read one file at a time: tokens, the syntax tree and the untyped IR.

use std::ops::Range;

use cerune_base::{FileId, SourceFile, Span};
use cerune_syntax::{Parser, Source};

use crate::listing::{Listing, Mark, Origin, Section, Stage, leading_number, lines};
use crate::places::{Place, Subject};

/// `position` is that of `file` among the [`crate::Files`].
pub(crate) fn listings(id: FileId, file: &SourceFile, position: u32, wanted: &[Stage]) -> Vec<Listing> {
    let source = file.text.as_str();
    let mut parser = Parser::default();
    let ast = parser.parse(Source::whole(id, source));
    let text = |stage| match stage {
        Stage::Tokens => cerune_syntax::print_tokens(ast, source),
        Stage::Ast => cerune_syntax::print_ast(ast, source),
        _ => cerune_uir::print(&cerune_uir::build(id, source).0, source),
    };
    let whole = Place { file: position, span: Span::new(0, source.len() as u32) };
    let subject = Subject { name: file.relative_name.as_str().into(), place: Some(whole) };
    let stages = [Stage::Tokens, Stage::Ast, Stage::Uir].into_iter().filter(|stage| wanted.contains(stage));
    stages.map(|stage| read(stage, text(stage), &subject, position)).collect()
}

fn read(stage: Stage, text: String, subject: &Subject, file: u32) -> Listing {
    Listing::new(stage, text, |listing, text| {
        // In the untyped IR, bytes count from the start of the declaration.
        let mut declaration = 0;
        for line in lines(text).skip(1) {
            let whole = 0..line.text.len();
            let found = match line.text.strip_prefix("  ; bytes ") {
                _ if stage == Stage::Tokens => token(line.text),
                Some(rest) => span(rest).inspect(|span| declaration = span.start).zip(Some(whole.clone())),
                None => node(line.text).map(|(span, shown)| (span.shifted(declaration), shown)),
            };
            let (span, shown) = found.unzip();
            listing.push(
                &line,
                shown.unwrap_or(whole),
                Mark::of(span.map(|span| Origin::Syntax(Place { file, span }))),
            );
        }
        listing.sections.push(Section::new(subject, 0..listing.rows.len()));
    })
}

/// The span of a line of `LINE:COLUMN START..END CLASS TEXT`, and where the last two are.
fn token(line: &str) -> Option<(Span, Range<usize>)> {
    Some((span(line.split_ascii_whitespace().nth(1)?)?, line.find(char::is_alphabetic)?..line.len()))
}

/// The span of a line of `NODE @START..END`, and where the node is.
fn node(line: &str) -> Option<(Span, Range<usize>)> {
    let (shown, bytes) = line.rsplit_once(" @").filter(|_| line.ends_with(|last: char| last.is_ascii_digit()))?;
    Some((span(bytes)?, 0..shown.trim_end().len()))
}

/// From text that starts with `START..END`.
fn span(text: &str) -> Option<Span> {
    let (start, end) = text.split_once("..")?;
    Some(Span::new(start.parse().ok()?, leading_number(end)?))
}
