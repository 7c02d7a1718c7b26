//! Finds, from tokens alone, the forms that reach the library without an import.

use cerune_base::FileId;

use crate::TokenKind::{CloseBracket, ColonColon, Dot, DotDot, OpenBracket, OpenParen};
use crate::lexer::Lexer;
use crate::{Extension, Parser, Source};

/// What some texts may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Implied {
    pub method_calls: bool,
    pub slices: bool,
    pub formats: bool,
}

impl Implied {
    pub const ALL: Self = Self { method_calls: true, slices: true, formats: true };

    pub fn scan<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let Parser { mut words, mut ast, .. } = Parser::default();
        let mut found = Self::default();
        for text in texts {
            ast.clear();
            Lexer::new(Source::whole(FileId::NONE, text), &mut words, &mut ast).read_all();
            found.formats |= ast.extensions.first_uses().iter().any(|used| used.0 == Extension::HoleFormat);
            let mut open_brackets = 0_u32;
            for token in &ast.tokens {
                open_brackets += u32::from(token.kind == OpenBracket);
                open_brackets = open_brackets.saturating_sub(u32::from(token.kind == CloseBracket));
                found.slices |= token.kind == DotDot && open_brackets > 0;
            }
            for near in ast.tokens.windows(3) {
                found.method_calls |= near[0].kind == Dot && matches!(near[2].kind, OpenParen | ColonColon);
            }
        }
        found
    }
}
