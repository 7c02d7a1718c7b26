//! Reports errors, and finds the way back after one.
//!
//! An error is either *mended*: we know what was meant, `report` it and go on as if it had been written; or the
//! parser is *lost*: it `fail`s, and stays silent until the next statement, item, field or arm that it reaches.
//! Indentation decides where those start when the brackets cannot. Nothing here runs for a valid file.

use cerune_base::{Diagnostic, Span, Symbol};

use super::Cursor;
use crate::TokenKind::{self, *};
use crate::{Node, NodeId, Role, nesting_error};

impl Cursor<'_> {
    pub(super) fn error(&self, span: Span, message: impl Into<std::string::String>) -> Diagnostic {
        Diagnostic::new(self.source.locate(span), message)
    }

    /// The empty span after the last token taken.
    pub(super) fn gap(&self) -> Span {
        Span::new(self.end, self.end)
    }

    #[cold]
    pub(super) fn report(&mut self, error: Diagnostic) {
        self.error_count += 1;
        if !self.is_silent() && self.error_budget > 0 {
            self.error_budget -= 1;
            self.ast.diagnostics.push(error);
        }
        // A file that breaks off has one fault, however much it leaves open.
        self.is_lost |= self.kind == End;
    }

    #[cold]
    pub(super) fn fail(&mut self, error: Diagnostic) {
        if self.kind != Invalid {
            self.report(error);
        }
        self.lose_way();
    }

    pub(super) fn lose_way(&mut self) {
        self.error_count += 1;
        (self.is_lost, self.failed_at) = (true, Some(self.position));
    }

    fn is_silent(&self) -> bool {
        self.is_lost || self.failed_at == Some(self.position)
    }

    /// Called where something new starts: errors count again, unless they are about the same token.
    #[inline(always)]
    pub(super) fn find_way(&mut self) {
        self.is_lost &= self.kind == End;
    }

    /// An error at the current token; or, if that is on a later line, where the line before broke off.
    pub(super) fn expectation(&self, what: &str) -> Diagnostic {
        let token = self.token();
        let found = match self.kind {
            Name | Integer | Float => format!("`{}`", self.text(token.span)),
            kind if kind.is_keyword() => format!("the keyword `{kind}`"),
            kind => kind.describe(),
        };
        let has_broken_off =
            self.position > self.statement_start && (self.kind == End || self.starts_line(self.position));
        let span = if has_broken_off && self.starts_afresh() { self.gap() } else { token.span };
        self.error(span, format!("expected {what}, found {found}")).label(format!("expected {what}"))
    }

    #[cold]
    pub(super) fn expected(&mut self, what: &str) {
        self.fail(self.expectation(what));
    }

    /// Reports that `kind` is missing after the last token, and goes on as if it were there.
    #[cold]
    pub(super) fn insert(&mut self, kind: TokenKind, after: &str) {
        let error = self.error(self.gap(), format!("expected `{kind}` after {after}"));
        self.report(error.fix(format!("add `{kind}`"), [(self.gap(), kind.name())]));
    }

    /// Takes the current token as if it were `meant`.
    #[cold]
    pub(super) fn replace(&mut self, meant: &str, message: impl Into<std::string::String>) {
        let span = self.bump().span;
        let title = if meant.is_empty() { "remove it".to_owned() } else { format!("write `{meant}`") };
        self.report(self.error(span, message).fix(title, [(span, meant)]));
    }

    #[cold]
    pub(super) fn missing_name(&mut self, what: &str) -> (Symbol, Span) {
        let is_used_as_name = matches!(self.peek(1), Colon | Comma | OpenParen | OpenBrace | CloseBrace | Semicolon);
        if self.kind.is_keyword() && (!self.starts_line(self.position) || self.peek(1) == Colon) && is_used_as_name {
            let word = self.kind.name();
            self.replace(&format!("{word}_"), format!("`{word}` is a keyword, and cannot be a name"));
            return (Symbol::intern(word), self.tokens[self.position - 1].span);
        }
        self.expected(what);
        (Symbol::MISSING, self.gap())
    }

    /// Gives up the item: the parser sees `End` until `file` resumes.
    #[cold]
    pub(super) fn too_deep(&mut self) -> NodeId {
        self.give_up(nesting_error(self.source.locate(self.token().span)))
    }

    /// The same, within a chain of postfix operators.
    #[cold]
    pub(super) fn too_long(&mut self) -> NodeId {
        let error = nesting_error(self.source.locate(self.token().span));
        self.give_up(error.label("each call, field, index or `?` of a chain counts as a level"))
    }

    fn give_up(&mut self, error: Diagnostic) -> NodeId {
        self.fail(error);
        self.kind = End;
        self.error_node()
    }

    /// Moves to the next declaration in the first column, if the item was given up.
    pub(super) fn resume(&mut self) {
        if self.kind == End && self.token().kind != End {
            self.kind = self.token().kind;
            self.ast.has_lost_items = true;
            while self.kind != End && !self.at_outermost_item() {
                self.bump();
            }
            self.is_lost = false;
        }
    }

    /// Whether the token at `position` is the first on its line.
    pub(super) fn starts_line(&self, position: usize) -> bool {
        let Some(previous) = position.checked_sub(1) else { return true };
        self.text(Span::new(self.tokens[previous].span.end, self.tokens[position].span.start)).contains('\n')
    }

    /// Of the line that holds the token at `position`.
    fn indentation(&self, position: usize) -> usize {
        let before = &self.source.text[..self.tokens[position].span.start as usize];
        let line = &before[memchr::memrchr(b'\n', before.as_bytes()).map_or(0, |at| at + 1)..];
        line.len() - line.trim_ascii_start().len()
    }

    /// Whether the current token, by its indentation, no longer belongs to the statement.
    pub(super) fn starts_afresh(&self) -> bool {
        self.kind == End
            || self.starts_line(self.position)
                && self.indentation(self.position) <= self.indentation(self.statement_start)
    }

    /// Whether the next line declares a variable, while `p.` or `f(a,` is being typed on this one.
    #[cold]
    pub(super) fn at_next_statement(&self) -> bool {
        self.position > self.statement_start && self.peek(1) == Colon && self.starts_afresh()
    }

    /// Whether a declaration starts here in the first column, which no unclosed bracket before it may swallow.
    pub(super) fn at_outermost_item(&self) -> bool {
        self.at_item() && self.source.text[..self.start() as usize].ends_with('\n')
    }

    /// Whether the declaration here is followed by the `}` of a block around it, as in code with no indentation.
    pub(super) fn is_closed_later(&self) -> bool {
        const REACH: usize = 1000;
        let mut depth = 0;
        self.tokens[self.position..].iter().take(REACH).any(|token| {
            depth += i32::from(token.kind == OpenBrace) - i32::from(token.kind == CloseBrace);
            depth < 0
        })
    }

    /// Takes one token, or a pair of braces with all that they hold.
    pub(super) fn skip_tree(&mut self) {
        let mut open_braces = 0;
        loop {
            self.ast.has_lost_items |= self.kind == Invalid || self.at_item();
            open_braces += i32::from(self.kind == OpenBrace) - i32::from(self.kind == CloseBrace);
            self.bump();
            if open_braces <= 0 || self.kind == End || self.at_outermost_item() {
                return;
            }
        }
    }

    /// Skips the rest of a statement or item in which the parser is lost.
    #[cold]
    pub(super) fn skip_statement(&mut self) {
        while !self.eat(Semicolon) && !matches!(self.kind, CloseBrace | End) {
            let is_next = self.starts_afresh() && !self.kind.is_closer() && !matches!(self.kind, OpenBrace | Else);
            if is_next && self.position > self.statement_start {
                return;
            }
            self.skip_tree();
        }
    }

    /// The `;` of a statement, or recovery from its lack.
    #[inline(always)]
    pub(super) fn semicolon(&mut self) {
        if !self.eat(Semicolon) {
            self.missing_semicolon();
        }
    }

    #[cold]
    fn missing_semicolon(&mut self) {
        let starts_statement = matches!(self.kind, Print | Return | If | While | For | Mut | CloseBrace | End);
        let is_complete = starts_statement || self.starts_line(self.position) && self.starts_expression();
        if !self.is_lost && self.kind != Invalid && !self.at_trailing_if() && (is_complete || self.at_item()) {
            return self.insert(Semicolon, "this statement");
        }
        match self.advice_after_expression().or_else(|| self.bare_tuple()) {
            Some(advice) => self.fail(advice),
            None if self.kind.is_closer() => {
                self.fail(self.error(self.token().span, format!("unmatched `{}`", self.kind)))
            }
            None => self.expected("`;`"),
        }
        self.skip_statement();
    }

    /// Moves to the `{` that should come next, if this statement has one.
    #[cold]
    pub(super) fn seek_brace(&mut self) -> bool {
        let error = self.advice_after_expression().unwrap_or_else(|| {
            self.expectation("`{`").note("a body always stands between braces, even if it is one statement")
        });
        self.fail(error);
        while !matches!(self.kind, OpenBrace | CloseBrace | Semicolon | End) && !self.starts_afresh() {
            self.skip_tree();
        }
        self.kind == OpenBrace || {
            self.eat(Semicolon);
            false
        }
    }

    /// The position of the bracket that closes the list we are in, unless the statement ends before it.
    fn find_closer(&self, closer: TokenKind) -> Option<usize> {
        let mut open = Vec::new();
        for (position, token) in self.tokens.iter().enumerate().skip(self.position) {
            match token.kind {
                kind if kind.is_opener() => open.push(kind),
                kind if kind == closer && open.is_empty() => return Some(position),
                kind if kind.is_closer() && open.pop().is_none() => return None,
                Semicolon if open.iter().all(|&opener| opener == OpenParen) => return None,
                Fn if self.tokens[position + 1].kind == OpenParen => {}
                Fn | Enum | Pub | Import => return None,
                _ => {}
            }
        }
        None
    }

    /// Called where a list has neither a comma nor its closer. Says whether the list goes on.
    #[cold]
    pub(super) fn recover_list(
        &mut self,
        opener: usize,
        closer: TokenKind,
        element_start: usize,
        closer_position: &mut Option<usize>,
    ) -> bool {
        let has_lines = self.tokens[opener].role == Role::Block;
        if self.kind == Semicolon && closer == CloseBrace && (self.peek(1) == CloseBrace || has_lines) {
            self.replace(",", "the parts of this list are separated by `,`, not `;`");
            return true;
        }
        if closer_position.is_none_or(|position| position < self.position) && self.kind != End {
            *closer_position = self.find_closer(closer);
        }
        let Some(closer_position) = closer_position.filter(|_| self.kind != End) else {
            self.unclosed(opener, closer);
            return false;
        };
        let is_element = self.position > element_start && !self.is_lost && self.starts_expression();
        match self.advice_after_expression() {
            Some(advice) => self.fail(advice),
            None if is_element && self.kind != Invalid => {
                let error = self.error(self.token().span, "expected `,` before this");
                self.report(error.fix("add `,`", [(self.gap(), ",")]));
                return true;
            }
            None => self.expected(&format!("`,` or `{closer}`")),
        }
        let mut depth = 0;
        while self.position < closer_position {
            let is_next_line = has_lines && self.position > element_start && self.starts_line(self.position);
            if depth == 0 && (is_next_line || self.eat(Comma)) {
                break;
            }
            depth += i32::from(self.kind.is_opener()) - i32::from(self.kind.is_closer());
            self.bump();
        }
        true
    }

    /// Takes the `closer` of the bracket at position `opener`, which holds one thing.
    #[inline(always)]
    pub(super) fn close(&mut self, opener: usize, closer: TokenKind) {
        if !self.eat(closer) {
            self.recover_closer(opener, closer);
        }
    }

    #[cold]
    fn recover_closer(&mut self, opener: usize, closer: TokenKind) {
        let Some(position) = (self.kind != End).then(|| self.find_closer(closer)).flatten() else {
            return self.unclosed(opener, closer);
        };
        self.fail(self.advice_after_expression().unwrap_or_else(|| self.expectation(&closer.describe())));
        while self.position <= position {
            self.bump();
        }
    }

    fn unclosed(&mut self, opener: usize, closer: TokenKind) {
        let opening = self.source.locate(self.tokens[opener].span);
        let error = self.expectation(&closer.describe()).related(opening, "to close this");
        let is_wrong_closer = matches!(self.kind, CloseParen | CloseBracket) && self.peek(1) == Semicolon;
        if is_wrong_closer && self.tokens[self.statement_start..opener].iter().all(|token| !token.kind.is_opener()) {
            let span = self.token().span;
            return self.fail(error.fix(format!("write `{closer}`"), [(span, closer.name())]));
        }
        self.fail(error.fix(format!("add `{closer}`"), [(self.gap(), closer.name())]));
    }

    /// Reports the block at position `opener`, or the one inside it that the indentation blames.
    #[cold]
    pub(super) fn unclosed_block(&mut self, opener: usize) {
        if self.is_silent() {
            return self.lose_way();
        }
        let mut open = Vec::new();
        let culprit = (opener..self.position).find_map(|position| {
            match self.tokens[position].kind {
                OpenBrace => open.push(position),
                CloseBrace => {
                    let is_outdented = |&inner: &usize| self.indentation(position) < self.indentation(inner);
                    return open.pop().filter(|inner| self.starts_line(position) && is_outdented(inner));
                }
                _ => {}
            }
            None
        });
        let error = self.error(self.tokens[culprit.unwrap_or(opener)].span, "this `{` is never closed");
        let last = self.source.locate(self.tokens[self.position - 1].span);
        self.fail(match culprit {
            Some(_) => error.label("judging by the indentation, this one lacks its `}`"),
            None => error.related(last, "expected `}` after this").fix("add `}`", [(self.gap(), "\n}")]),
        });
    }

    /// A `}` at the top level. If the declaration before it ends in an indented `}`, that may be the extra one.
    #[cold]
    pub(super) fn unmatched_brace(&mut self) {
        let mut error = self.error(self.token().span, "unmatched `}`");
        if let Some(end) = self.ast.items.last().map(|item| item.span.end)
            && let last = self.tokens.partition_point(|token| token.span.end < end)
            && self.tokens[last].kind == CloseBrace
            && self.starts_line(last)
            && self.indentation(last) > self.indentation(self.position)
        {
            error = error.related(self.source.locate(self.tokens[last].span), "the declaration already ended here");
        }
        self.report(error);
        self.bump();
    }

    /// Reports a statement that cannot be understood, and skips it.
    #[cold]
    pub(super) fn bad_statement(&mut self, error: Diagnostic) -> NodeId {
        let start = self.start();
        self.fail(error);
        if self.kind != End {
            self.skip_statement();
        }
        self.node(Node::Error, start)
    }
}
