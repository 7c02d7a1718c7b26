//! Finds the comments that document a file and its declarations.

use cerune_base::{FileId, Span};
use cerune_syntax::{Ast, BYTE_ORDER_MARK, CommentKind, DeclKind, Item, Parser, Source};
use pulldown_cmark::{Event, Options};

/// A source as the rest of this crate wants it, however it was saved. Lines and columns stay as they were.
pub fn normalized(text: &str) -> String {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).replace("\r\n", "\n")
}

pub fn parse<'a>(parser: &'a mut Parser, text: &str) -> &'a Ast {
    parser.parse(Source::whole(FileId(0), text))
}

pub fn declarations(ast: &Ast) -> impl Iterator<Item = &Item> {
    ast.items.iter().filter(|item| !matches!(item.kind, DeclKind::Test { .. } | DeclKind::TopLevel { .. }))
}

/// The lines of comment that a file starts with, unless they belong to its first declaration.
pub fn overview(ast: &Ast, text: &str) -> Span {
    let first_token = ast.tokens[0].span.start;
    let mut leading = ast.comments.iter().take_while(|comment| comment.span.start < first_token);
    let is_line = |kind| matches!(kind, CommentKind::Line | CommentKind::Doc);
    let Some(mut span) = leading.find(|comment| is_line(comment.kind)).map(|comment| comment.span) else {
        return Span::default();
    };
    for comment in leading {
        if !is_line(comment.kind) || text[span.end as usize..comment.span.start as usize].matches('\n').count() > 1 {
            break;
        }
        span = span.to(comment.span);
    }
    let first = declarations(ast).next();
    if first.is_some_and(|item| ast.doc_above(text, item.span.start) == span) { Span::default() } else { span }
}

/// The Markdown in some lines of comment, line for line.
pub fn prose(comment: &str) -> String {
    let content = |line| {
        let line = str::trim_start(line);
        let rest = ["///", "//!", "//"].iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line);
        rest.strip_prefix(' ').unwrap_or(rest)
    };
    comment.lines().flat_map(|line| [content(line), "\n"]).collect()
}

pub fn events(prose: &str) -> pulldown_cmark::Parser<'_> {
    pulldown_cmark::Parser::new_ext(prose, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// The words after the backticks that open a block of code, if the first is `cerune`.
pub fn cerune_attributes(info: &str) -> Option<impl Iterator<Item = &str>> {
    let mut words = info.split([' ', ',']);
    (words.next() == Some("cerune")).then_some(words)
}

/// Reads the block of code that has just started, through its end.
pub fn block_text<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    events.map_while(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None }).collect()
}

/// The first sentence, on one line and with no full stop.
pub fn summary(prose: &str) -> String {
    let is_text = |line: &&str| !line.trim().is_empty() && !line.starts_with("```");
    let paragraph = prose.trim_start().lines().take_while(is_text).map(str::trim).collect::<Vec<_>>().join(" ");
    let is_end = |&(at, _): &(usize, &str)| {
        let (before, after) = (&paragraph[..at], &paragraph[at + 2..]);
        before.matches('`').count() % 2 == 0 && !after.starts_with(char::is_lowercase)
    };
    let end = paragraph.match_indices(". ").find(is_end).map_or(paragraph.len(), |(at, _)| at);
    paragraph[..end].trim_start_matches(['#', ' ']).trim_end_matches(['.', ':']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overview_of(text: &str) -> String {
        prose(&text[overview(parse(&mut Parser::default(), text), text).range()])
    }

    #[test]
    fn the_overview_is_the_first_comment_that_no_declaration_has() {
        assert_eq!(overview_of("// One.\n//\n//   Two.\nimport \"std:io\" as io;"), "One.\n\n  Two.\n");
        assert_eq!(overview_of("#!/bin/cerune\n//! One.\n\n// Two.\nfn f() -> void {}"), "One.\n");
        assert_eq!(overview_of("/// Of `f`.\npub fn f() -> void {}"), "");
        assert_eq!(overview_of("// Nothing else"), "Nothing else\n");
        assert_eq!(overview_of(""), "");
    }

    #[test]
    fn a_summary_ends_at_the_first_real_full_stop() {
        assert_eq!(summary("Adds, e.g. to\n`a. B`. Then more.\n"), "Adds, e.g. to `a. B`");
        assert_eq!(summary("For example:\n```cerune\nprint(1);\n```\n"), "For example");
    }
}
