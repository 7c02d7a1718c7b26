//! Habits from other languages, and what Cerune has in their place.

use cerune_base::{Diagnostic, Span};

use super::Cursor;
use crate::TokenKind::{self, *};
use crate::{Node, NodeId, Primitive};

impl Cursor<'_> {
    fn word(&self) -> &'static str {
        if self.kind == Name { self.token().name.as_str() } else { "" }
    }

    fn touches_previous(&self) -> bool {
        self.start() == self.end
    }

    fn rewrite(&self, span: Span, meant: &str, message: impl Into<std::string::String>) -> Diagnostic {
        self.error(span, message).fix(format!("write `{meant}`"), [(span, meant)])
    }

    /// For a token that cannot follow the expression just read.
    pub(super) fn advice_after_expression(&self) -> Option<Diagnostic> {
        let span = self.token().span;
        let previous = self.tokens[self.position.checked_sub(1)?];
        Some(match (self.kind, self.word()) {
            (Name, "and") => self.rewrite(span, "&&", "`and` is written `&&`"),
            (Name, "or") => self.rewrite(span, "||", "`or` is written `||`"),
            (Name, _) if previous.kind == Name && self.text(previous.span) == "not" => {
                self.rewrite(previous.span, "!", "`not` is written `!`")
            }
            (Equal, _)
                if self.tokens[self.statement_start].kind.is_keyword()
                    && self.tokens[self.statement_start].kind != Mut =>
            {
                self.rewrite(span, "==", "`=` assigns, and is not an expression").label("`==` compares")
            }
            (As, _) => {
                let target = if self.peek(1) == Name { self.ahead(1).name.as_str() } else { "T" };
                self.error(span, "there is no `as` operator")
                    .note(format!("`{target}(x)` converts exactly, and `trunc<{target}>(x)` drops a fraction"))
            }
            (Bang, _) if self.touches_previous() && self.peek(1) == OpenParen => {
                self.error(span, "there are no macros").note(r#"to print values, write `print(f"x = {x}");`"#)
            }
            (DotDot | DotDotEqual, _) => self
                .error(span, "a range can stand only in a `for` header or a pattern")
                .note("`array_copy_range(a, from, to)` and `text::slice(s, from, to)` take a part"),
            _ => return None,
        })
    }

    /// For a token that cannot start an expression.
    pub(super) fn advice_for_operand(&self) -> Option<Diagnostic> {
        let span = self.token().span;
        let previous = self.tokens[self.position.checked_sub(1)?];
        let both = previous.span.to(span);
        Some(match (previous.kind, self.kind) {
            (Plus, Plus) if self.touches_previous() => self.rewrite(both, " += 1", "there is no `++` operator"),
            (Minus, Semicolon | CloseParen) if self.source.text[..self.end as usize].ends_with("--") => {
                self.rewrite(Span::new(self.end - 2, self.end), " -= 1", "there is no `--` operator")
            }
            (Star, Star) if self.touches_previous() => {
                self.error(both, "there is no `**` operator").note("`std:math` has `pow(x, y)`")
            }
            (EqualEqual | BangEqual, Equal) if self.touches_previous() => {
                self.rewrite(both, previous.kind.name(), format!("there is no `{}=` operator", previous.kind))
            }
            (Less, Greater) => self.rewrite(both, "!=", "`<>` is written `!=`"),
            (_, Dot) if matches!(self.peek(1), Integer | Float) && self.ahead(1).span.start == span.end => {
                self.rewrite(span, "0.", "a number needs a digit before its point")
            }
            (_, Ampersand) => self
                .error(span, "`&` can only mark an `inout` argument, or the subject of `match`, `is` or `for`")
                .note("there are no references: copying a value is cheap")
                .fix(
                    "remove it",
                    [(Span::new(span.start, self.ahead(1 + usize::from(self.peek(1) == Mut)).span.start), "")],
                ),
            (_, Print | Flush) if !self.starts_afresh() => {
                self.error(span, format!("`{}` is a statement, and has no value", self.kind))
            }
            (HoleStart, HoleEnd) => self.error(both, "this hole is empty").note("for braces, write `{{` and `}}`"),
            _ => return None,
        })
    }

    /// The keyword that the current name stands for in another language, where it starts a declaration.
    pub(super) fn foreign_keyword(&self) -> Option<TokenKind> {
        if self.peek(1) != Name {
            return None;
        }
        match (self.word(), self.peek(2)) {
            ("function" | "func" | "fun" | "def", OpenParen | Less) => Some(Fn),
            ("struct" | "class" | "record", OpenBrace | Less) => Some(Type),
            _ => None,
        }
    }

    /// Whether the current name is another language's `else if`.
    pub(super) fn at_foreign_else_if(&self) -> bool {
        const WORDS: [&str; 3] = ["elif", "elsif", "elseif"];
        self.kind == Name && matches!(self.peek(1), Name | Bang | Integer) && WORDS.contains(&self.word())
    }

    /// For a statement that starts with two names and is no variable: `use x`, `switch x`, `int f()`.
    pub(super) fn advice_for_two_names(&self) -> Option<Diagnostic> {
        let span = self.token().span;
        Some(match (self.word(), self.peek(2)) {
            ("use" | "from" | "include" | "require" | "using", _) => {
                self.error(span, "a module is brought in by `import`").note(r#"as in `import "std:text" as text;`"#)
            }
            ("switch", _) => self.rewrite(span, "match", "`switch` is written `match`"),
            (_, OpenParen) if self.depth == 0 && !self.starts_line(self.position + 1) => self
                .error(span, "a function starts with `fn`")
                .note(format!("as in `fn {}(x: i64) -> i64 {{ … }}`", self.ahead(1).name)),
            _ => return None,
        })
    }

    /// Reports `var x = …` or `int x = …`, and takes the word before the name. The variable is then mutable.
    pub(super) fn foreign_variable(&mut self) {
        let (word, name) = (self.word(), self.ahead(1));
        let has_colon = self.peek(2) == Colon;
        let ty = match word {
            "var" | "auto" | "val" | "local" => "",
            "int" | "long" => " i64",
            "float" | "double" => " f64",
            _ => &format!(" {word}"),
        };
        let meant = if has_colon { format!("mut {}", name.name) } else { format!("mut {}:{ty}", name.name) };
        let span = self.bump().span.to(name.span);
        self.report(self.rewrite(span, &meant, "a variable is declared as `name: type = value;`"));
    }

    /// Whether the `<` that is `count` tokens ahead is that of `f<i64>(` or `Pair<u8, T> {`, and compares nothing.
    pub(super) fn lacks_colons(&self, count: usize) -> bool {
        const MOST_TOKENS: usize = 10;
        let first = self.ahead(count + 1);
        let starts_with_type =
            matches!(self.peek(count + 2), Greater | Comma) && Primitive::named(first.name).is_some();
        let closer = || (count + 2..count + MOST_TOKENS).find(|&at| !matches!(self.peek(at), Name | Comma));
        // With a comma and then `(`, it could be two comparisons.
        let is_applied =
            |at: usize| self.peek(at + 1) == OpenBrace || self.peek(at + 1) == OpenParen && at == count + 2;
        first.kind == Name && starts_with_type && closer().is_some_and(|at| self.peek(at) == Greater && is_applied(at))
    }

    /// Reports `ref`, `ref mut` or `&` before a pattern, and takes it.
    #[cold]
    pub(super) fn reference_in_pattern(&mut self) {
        let word = self.bump().span;
        self.eat(Mut);
        let error = self.error(word, "a pattern has no `ref` or `&`");
        let error = error.note("a binding is a cheap copy; in `match &place` it is the part itself");
        self.report(error.fix("remove it", [(Span::new(word.start, self.start()), "")]));
    }

    /// For `let Some(x) = value else { … };`.
    #[cold]
    pub(super) fn pattern_in_let(&self) -> Diagnostic {
        let error = self.error(self.token().span.to(self.ahead(1).span), "a declaration takes apart only tuples");
        error.note("test for a variant with `if value is Some(x)`, or write `x: = match value { Some(x) => x, None => return };`")
    }

    /// Reports `if let PATTERN = value`, and takes all of that.
    #[cold]
    pub(super) fn let_in_head(&mut self) -> NodeId {
        let span = self.bump().span;
        let first = self.start();
        while !matches!(self.kind, Equal | Semicolon | CloseBrace | End) {
            self.skip_tree();
        }
        let pattern = self.text(self.since(first)).to_owned();
        let mut error = self.error(span, "there is no `if let` or `while let`");
        if self.eat(Equal) {
            let before = Span::new(span.start, self.start());
            let value = self.expression();
            let is_loose = matches!(self.tree.nodes[value], Node::Binary { .. });
            let (open, close) = if is_loose { ("(", ")") } else { ("", "") };
            let pattern = if pattern.contains(['{', '|']) { format!("({pattern})") } else { pattern };
            let edits = [(before, open.to_owned()), (self.gap(), format!("{close} is {pattern}"))];
            error = error.fix("test it with `is`", edits);
        }
        self.report(error);
        self.node(Node::Error, span.start)
    }
}
