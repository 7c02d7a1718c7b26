//! A program's tokens, and where its statements lie among them.

use std::ops::Range;

use cerune_base::FileId;
use cerune_syntax::{Parser, Role, Source, Token, TokenKind};

use crate::draft::removable;

pub struct Tokens<'a> {
    text: &'a str,
    pub all: Vec<Token>,
    /// The bytes of each statement and declaration, inner ones first.
    pub statements: Vec<Range<usize>>,
}

pub fn bytes(token: &Token) -> Range<usize> {
    token.span.start as usize..token.span.end as usize
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        let all = Parser::default().parse(Source::whole(FileId::NONE, text)).tokens.clone();
        Self { text, statements: statements(&all), all }
    }

    pub fn text(&self, range: Range<usize>) -> &'a str {
        &self.text[range]
    }

    pub fn replaced(&self, range: Range<usize>, new: &str) -> String {
        [&self.text[..range.start], new, &self.text[range.end..]].concat()
    }

    /// The text, with each statement marked as one that shrinking may remove.
    pub fn marked(&self) -> String {
        let mut statements = self.statements.clone();
        statements.sort_by_key(|statement| statement.start);
        self.marked_within(0..self.text.len(), &mut statements.into_iter().peekable())
    }

    fn marked_within(
        &self,
        within: Range<usize>,
        statements: &mut std::iter::Peekable<impl Iterator<Item = Range<usize>>>,
    ) -> String {
        let (mut text, mut at) = (String::new(), within.start);
        while let Some(statement) = statements.next_if(|statement| statement.start < within.end) {
            text += &self.text[at..statement.start];
            at = statement.end;
            text += &removable(&self.marked_within(statement, statements));
        }
        text + &self.text[at..within.end]
    }
}

/// A statement starts where the last one ended, and ends at a `;` or after a block. The arms of a `match` count too.
fn statements(tokens: &[Token]) -> Vec<Range<usize>> {
    struct Level {
        is_block: bool,
        start: Option<usize>,
    }
    let (mut found, mut levels) = (Vec::new(), vec![Level { is_block: true, start: None }]);
    for pair in tokens.windows(2) {
        let (token, next) = (&pair[0], pair[1].kind);
        let closed = if token.kind.is_closer() && levels.len() > 1 { levels.pop() } else { None };
        let goes_on = matches!(next, TokenKind::Else | TokenKind::Semicolon | TokenKind::Comma);
        let ends = token.kind == TokenKind::Semicolon || closed.is_some_and(|level| level.is_block) && !goes_on;
        if let Some(level) = levels.last_mut().filter(|level| level.is_block) {
            let start = *level.start.get_or_insert(bytes(token).start);
            if ends {
                found.push(start..bytes(token).end);
                level.start = None;
            }
        }
        if token.kind.is_opener() {
            levels.push(Level { is_block: token.role == Role::Block, start: None });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Draft;

    const PROGRAM: &str = "for (mut i: = 0; i < 2; i += 1) {\nif i > 0 { f([1; 2]); } else { g(); }\n}\nprint(1);\n";

    #[test]
    fn statements_are_found_at_every_depth() {
        let tokens = Tokens::of(PROGRAM);
        let found = Vec::from_iter(tokens.statements.iter().map(|statement| tokens.text(statement.clone())));
        let branch = "if i > 0 { f([1; 2]); } else { g(); }";
        assert_eq!(found, ["f([1; 2]);", "g();", branch, PROGRAM.trim_end_matches("\nprint(1);\n"), "print(1);"]);
    }

    #[test]
    fn a_marked_program_shrinks() {
        let draft = Draft(Tokens::of(PROGRAM).marked()).shrink(|text| text.contains("g()"));
        assert_eq!(draft.text(), "for (mut i: = 0; i < 2; i += 1) {\n    if i > 0 {  } else { g(); }\n}\n");
    }
}
