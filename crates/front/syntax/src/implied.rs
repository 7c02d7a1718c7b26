//! Finds, from tokens alone, the forms that reach the library without an import.

use cerune_base::FileId;

use crate::TokenKind::{ColonColon, Dot, OpenParen};
use crate::lexer::Lexer;
use crate::{Parser, Source};

/// What some texts may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Implied {
    pub method_calls: bool,
}

impl Implied {
    pub const ALL: Self = Self { method_calls: true };

    pub fn scan<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let Parser { mut words, mut ast, .. } = Parser::default();
        let mut found = Self::default();
        for text in texts {
            ast.clear();
            Lexer::new(Source::whole(FileId::NONE, text), &mut words, &mut ast).read_all();
            for near in ast.tokens.windows(3) {
                found.method_calls |= near[0].kind == Dot && matches!(near[2].kind, OpenParen | ColonColon);
            }
        }
        found
    }
}
