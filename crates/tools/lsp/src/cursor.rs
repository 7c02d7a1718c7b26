//! What stands before the cursor, told from tokens alone, since the code there is seldom finished.

use cerune_base::{FileId, Span, Symbol};
use cerune_syntax::{CommentKind, Parser, Role, Source, Token, TokenKind};

use crate::view::View;

pub struct Before {
    /// From the start of the declaration, with spans in the file.
    pub tokens: Vec<Token>,
    pub is_in_comment: bool,
}

impl Before {
    pub fn new(view: &View, offset: u32) -> Self {
        let starts = view.decls().iter().map(|decl| decl.span.start);
        let start = starts.filter(|&start| start <= offset).max().unwrap_or(0);
        let (text, mut parser) = (view.slice(Span::new(start, offset)), Parser::default());
        let ast = parser.parse(Source::whole(FileId::NONE, text));
        let is_open = |comment: &cerune_syntax::Comment| {
            comment.span.end as usize == text.len() && (comment.kind != CommentKind::Block || !text.ends_with("*/"))
        };
        let written = ast.tokens.iter().filter(|token| token.span.start < token.span.end);
        let tokens = written.map(|&token| Token { span: token.span.shifted(start), ..token }).collect();
        Self { tokens, is_in_comment: ast.comments.last().is_some_and(is_open) }
    }
}

/// `tokens` without the `::<…>` with which they may end.
pub fn without_arguments(tokens: &[Token]) -> &[Token] {
    if !tokens.last().is_some_and(|token| token.role == Role::CloseAngle) {
        return tokens;
    }
    let opens = |pair: &[Token]| pair[0].kind == TokenKind::ColonColon && pair[1].kind == TokenKind::Less;
    &tokens[..tokens.windows(2).rposition(opens).unwrap_or(0)]
}

/// The `a::b::c` with which `tokens` end, whatever `::<…>` stand in it.
pub fn path_before(tokens: &[Token]) -> Vec<Symbol> {
    let (mut tokens, mut path) = (without_arguments(tokens), Vec::new());
    while let [rest @ .., name @ Token { kind: TokenKind::Name, .. }] = tokens {
        path.insert(0, name.name);
        let [rest @ .., Token { kind: TokenKind::ColonColon, .. }] = rest else { break };
        tokens = without_arguments(rest);
    }
    path
}

/// Each bracket that is still open, innermost first: its position, and the commas that stand directly in it.
pub fn open_brackets(tokens: &[Token]) -> impl Iterator<Item = (usize, usize)> {
    let (mut closed, mut commas) = (0, 0);
    tokens.iter().enumerate().rev().filter_map(move |(at, token)| {
        match token.kind {
            kind if kind.is_closer() => closed += 1,
            kind if kind.is_opener() && closed == 0 => return Some((at, std::mem::take(&mut commas))),
            kind if kind.is_opener() => closed -= 1,
            TokenKind::Comma if closed == 0 => commas += 1,
            _ => {}
        }
        None
    })
}
