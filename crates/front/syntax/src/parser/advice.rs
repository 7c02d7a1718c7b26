//! Habits from other languages, and what Cerune has in their place.

use cerune_base::{Diagnostic, Span};

use super::Cursor;
use crate::TokenKind::{self, *};
use crate::{Node, NodeId, Primitive};

/// Advice looks no further ahead than this many tokens, so that a file full of errors still takes linear time.
const REACH: usize = 500;

impl Cursor<'_> {
    pub(super) fn within_reach(&self) -> &[crate::Token] {
        &self.tokens[self.position..self.tokens.len().min(self.position + REACH)]
    }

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
            _ if let Some(error) = self.closure_in_disguise() => error,
            (Name, _) if self.text(previous.span) == "new" => self
                .error(previous.span, "there is no `new`")
                .note(format!("write `{0} {{ field: value }}`, or call a function such as `{0}::new()`", self.word())),
            (For, _) if !self.starts_line(self.position) => self
                .error(span, "there are no comprehensions")
                .note("write `values.filter(fn(x) => x > 0).map(fn(x) => x * 2)`"),
            (In, _) => self.error(span, "`in` belongs only to `for`").note("to search, write `values.contains(x)`"),
            (If, _) if self.at_trailing_if() => {
                self.error(span, "`if` comes before its value").note("write `if condition { a } else { b }`")
            }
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
            (Bang, _) if self.touches_previous() && matches!(self.peek(1), OpenParen | OpenBracket) => {
                self.error(span, "there are no macros").note(match self.text(previous.span) {
                    "vec" => "a literal is a dynamic array where one is expected: `values: [i64] = [1, 2];`",
                    "format" | "write" => r#"an f-string makes text: `f"x = {x}"`"#,
                    "matches" => "test for a pattern with `is`: `value is Some(_)`",
                    "assert" | "assert_eq" | "assert_ne" => "write `assert(a == b);`, which shows both when it fails",
                    "panic" | "todo" | "unreachable" => r#"write `panic("message");`"#,
                    _ => r#"to print values, write `print(f"x = {x}");`"#,
                })
            }
            (DotDot | DotDotEqual, _) => self
                .error(span, "a range can stand only in a `for` header, a slice or a pattern")
                .note("count in other ways with `for (mut i: = n - 1; i >= 0; i -= 1)`, or `array::generate(n, fn(i) => …)`"),
            _ => return None,
        })
    }

    /// Whether the `if` here is that of `a if condition else b`.
    pub(super) fn at_trailing_if(&self) -> bool {
        let mut rest = self.within_reach().iter().map(|token| token.kind);
        self.kind == If && rest.find(|kind| matches!(kind, Else | OpenBrace | Semicolon)) == Some(Else)
    }

    /// For the comma of `return a, b;` or `a, b = b, a;`.
    pub(super) fn bare_tuple(&self) -> Option<Diagnostic> {
        let error = || self.error(self.token().span, "a tuple stands in parentheses");
        (self.kind == Comma && !self.starts_line(self.position + 1))
            .then(|| error().note("as in `return (a, b);`, `(a, b): = pair;` or `(a, b) = (b, a);`"))
    }

    /// For the `:` or `..=` between the bounds of a slice.
    #[cold]
    pub(super) fn foreign_slice(&self) -> Diagnostic {
        let span = self.token().span;
        match self.kind {
            Colon => self.rewrite(span, "..", "a slice is written `a[from..to]`"),
            _ => self.error(span, "a slice leaves out its end").note("write `a[first..last + 1]`"),
        }
    }

    /// For the `?` at `position`, which an operand follows.
    #[cold]
    pub(super) fn foreign_question(&self, position: usize) -> Diagnostic {
        let (before, mark) = (self.tokens[position - 1], self.tokens[position].span);
        if before.kind == Question {
            let error = self.error(before.span.to(mark), "there is no `??` operator");
            return error.note("an `Option` gives its value or a default with `.or(default)`");
        }
        self.error(mark, "there is no `? :` operator").note("`if` is an expression: `if condition { a } else { b }`")
    }

    /// For `for x in values {`, whose header starts here. The fix is for one name or a tuple of them.
    #[cold]
    pub(super) fn bare_header(&self) -> Diagnostic {
        let error = self.error(self.token().span, "the header of a `for` stands in parentheses");
        let error = error.note("as in `for (i: in 0..10) { … }`, or with an index, `for (i:, value: in values) { … }`");
        let rest = self.within_reach();
        let names = rest.iter().take_while(|token| matches!(token.kind, Name | OpenParen | Comma | CloseParen)).count();
        let end = rest.iter().position(|token| matches!(token.kind, OpenBrace | Semicolon | End)).unwrap_or(0);
        let is_one = names == 1 || names > 1 && self.kind == OpenParen;
        if !is_one || end <= names || rest[names].kind != In || rest[end].kind != OpenBrace {
            return error;
        }
        let at = |offset: u32| Span::new(offset, offset);
        let edits = [(at(self.start()), "("), (at(rest[names - 1].span.end), ":"), (at(rest[end - 1].span.end), ")")];
        error.fix("add them", edits)
    }

    /// For `x of values` or `const x of values`, at the start of a header.
    #[cold]
    pub(super) fn header_with_of(&self) -> Option<Diagnostic> {
        let name = (0..2).find(|&at| self.peek(at) == Name && self.text(self.ahead(at + 1).span) == "of")?;
        let (span, meant) = (self.token().span.to(self.ahead(name + 1).span), format!("{}: in", self.ahead(name).name));
        Some(self.rewrite(span, &meant, "a loop over elements is written `for (value: in values)`"))
    }

    /// For a statement that starts with a word of exceptions or interfaces.
    pub(super) fn missing_feature(&self) -> Option<Diagnostic> {
        let error = |message: &str| self.error(self.token().span, message);
        Some(match (self.word(), self.peek(1), self.peek(2)) {
            ("try", OpenBrace, _) | ("throw" | "raise", Name | String, _) => error("there are no exceptions")
                .note("return `Err(error)` from a function that gives a `Result`, and pass that on with `?`"),
            ("trait" | "interface", Name, OpenBrace | Less) => error("there are no traits or interfaces")
                .note("generic code may call any method, which each instance then needs; or keep functions in fields"),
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
            (_, Star) if self.peek(1) == Name && self.ahead(1).span.start == span.end => self.needless_star(),
            (Equal | OpenParen | Comma | Return, OpenBrace) => {
                let error = self.error(span, "no value starts with `{`");
                error.note(match self.peek(1) {
                    Name => "a struct is declared with `type`, and built as `Point { x: 1 }`",
                    _ => r#"`std:map` makes a map with `map::new()` or `map::from([("a", 1)])`"#,
                })
            }
            (_, Print | Flush) if !self.starts_afresh() => {
                self.error(span, format!("`{}` is a statement, and has no value", self.kind))
            }
            (HoleStart, HoleEnd) => self.error(both, "this hole is empty").note("for braces, write `{{` and `}}`"),
            _ => return None,
        })
    }

    pub(super) fn needless_star(&self) -> Diagnostic {
        let error = self.error(self.token().span, "there are no pointers to follow");
        error.note("an `inout` parameter is read and written by its name").fix("remove it", [(self.token().span, "")])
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

    /// For what cannot start a pattern.
    #[cold]
    pub(super) fn missing_pattern(&self) -> Diagnostic {
        let error = self.expectation("a pattern");
        match self.kind {
            DotDot => error.note("only braces may end in `..`; elsewhere write `_` for each part"),
            OpenBracket => error.note("an array has no pattern: test its `len()`, and index it"),
            _ => error,
        }
    }

    /// Reports the `not` of `is not`, and takes it.
    #[cold]
    pub(super) fn negated_pattern(&mut self) {
        let word = self.bump().span;
        self.report(self.error(word, "there is no `is not`").note("write `value is Some(_)`, or `!(value is None)`"));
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
