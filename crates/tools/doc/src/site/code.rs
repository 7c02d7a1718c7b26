//! Cerune as HTML, coloured by the compiler's own lexer.

use std::fmt::Write;

use cerune_base::Span;
use cerune_syntax::{Parser, Primitive, Role, Token, TokenKind};

use super::escape;
use crate::comment;

/// `type_address` gives the address of the type that a path names, if it names one. No element spans two lines.
pub fn highlight(text: &str, type_address: impl Fn(&str) -> Option<String>) -> String {
    let mut parser = Parser::default();
    let ast = comment::parse(&mut parser, text);
    let mut marks: Vec<(Span, &str, Option<String>)> =
        ast.comments.iter().map(|comment| (comment.span, "comment", None)).collect();
    for (at, token) in ast.tokens.iter().enumerate() {
        let Some(class) = class(text, token, ast.tokens.get(at + 1)) else { continue };
        let start = match ast.tokens[..at] {
            [.., alias, colons] if colons.kind == TokenKind::ColonColon => alias.span.start,
            _ => token.span.start,
        };
        let address = (class == "type").then(|| type_address(&text[start as usize..token.span.end as usize]));
        marks.push((token.span, class, address.flatten()));
    }
    marks.sort_by_key(|mark| mark.0);
    let (mut html, mut done) = (String::new(), 0);
    for (span, class, address) in marks {
        let Some(gap) = text.get(done..span.start as usize) else { continue };
        html += &escape(gap);
        let content = escape(&text[span.range()]);
        _ = match address {
            Some(address) => write!(html, r#"<a class="{class}" href="{address}">{content}</a>"#),
            None => {
                let lines = content.replace('\n', &format!("</span>\n<span class=\"{class}\">"));
                write!(html, r#"<span class="{class}">{lines}</span>"#)
            }
        };
        done = span.end as usize;
    }
    html + &escape(&text[done..])
}

fn class(text: &str, token: &Token, next: Option<&Token>) -> Option<&'static str> {
    use TokenKind::*;
    let word = &text[token.span.range()];
    Some(match token.kind {
        _ if token.kind.is_keyword() || token.role == Role::Keyword => "keyword",
        Integer | Float | Byte => "number",
        String | FormatStart | FormatText | FormatEnd => "string",
        Name if Primitive::ALL.iter().any(|primitive| primitive.name() == word) => "type",
        Name if word.starts_with(char::is_uppercase) => "type",
        Name if next.is_some_and(|next| next.kind == OpenParen || next.role == Role::OpenAngle) => "function",
        _ => return None,
    })
}
