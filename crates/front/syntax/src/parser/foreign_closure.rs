//! Closures and function types as other languages write them.

use cerune_base::{Diagnostic, Span};

use super::Cursor;
use super::statement::Ending;
use crate::TokenKind::{self, *};
use crate::{Node, NodeId};

/// No list of parameters that is looked for has more tokens.
const MOST_TOKENS: usize = 64;

const NO_PATTERNS: &str = "a parameter is one name: take a tuple apart in the body, or read `pair.0` and `pair.1`";

fn is_in_parameters(kind: TokenKind) -> bool {
    matches!(kind, Name | Comma | Colon | Ampersand | Mut | OpenBracket | CloseBracket | OpenParen | CloseParen)
}

impl Cursor<'_> {
    /// The error for a closure whose `head` holds `params`, and whose body starts with a token of the kind `next`.
    fn respelt_closure(&self, head: Span, params: &str, next: TokenKind) -> Diagnostic {
        let error = self.error(head, "a closure starts with `fn`");
        if params.contains('(') {
            return error.note("as in `fn(pair) => pair.0 + pair.1`").note(NO_PATTERNS);
        }
        let arrow = if matches!(next, OpenBrace | Arrow) { "" } else { " =>" };
        let meant = format!("fn({}){arrow}", params.trim().replace("&mut ", "inout ").replace('&', ""));
        error.fix(format!("write `{meant}`"), [(head, meant)])
    }

    /// The first token ahead, from `first` on, that cannot stand among parameters or is an `end`.
    fn end_of_parameters(&self, first: usize, end: TokenKind) -> Option<usize> {
        (first..MOST_TOKENS).find(|&count| self.peek(count) == end || !is_in_parameters(self.peek(count)))
    }

    /// For `|x| x + 1` or `fn x => x + 1`, if that starts here.
    #[cold]
    pub(super) fn foreign_closure(&self) -> Option<Diagnostic> {
        let (open, end) = (self.token().span, if self.kind == Fn { FatArrow } else { Pipe });
        let last =
            if self.kind == OrOr { 0 } else { self.end_of_parameters(1, end).filter(|&at| self.peek(at) == end)? };
        let close = self.ahead(last).span;
        let params = self.text(Span::new(open.end.min(close.start), close.start));
        Some(self.respelt_closure(open.to(close), params, self.peek(last + 1)))
    }

    /// For `x => …`, `(a, b) => …`, `function(x) { … }` or `lambda x: …`, whose start has been read as an expression.
    #[cold]
    pub(super) fn closure_in_disguise(&self) -> Option<Diagnostic> {
        let (last, before) = self.tokens[..self.position].split_last()?;
        if self.text(last.span) == "lambda" {
            let colon = self.end_of_parameters(0, Colon).filter(|&at| self.peek(at) == Colon)?;
            let params = self.text(Span::new(last.span.end, self.ahead(colon).span.start));
            return Some(self.respelt_closure(last.span.to(self.ahead(colon).span), params, Name));
        }
        let (first, params) = match last.kind {
            Name => (before.len(), self.text(last.span)),
            CloseParen => {
                let count = before.iter().rev().take(MOST_TOKENS).position(|it| !matches!(it.kind, Name | Comma))?;
                let opener = Some(before.len() - 1 - count).filter(|&at| before[at].kind == OpenParen)?;
                (opener, self.text(Span::new(before[opener].span.end, last.span.start)))
            }
            _ => return None,
        };
        let leader = before[..first].last()?;
        match (leader.kind, self.kind) {
            (OpenParen | Comma | Equal | Return, FatArrow) => {
                Some(self.respelt_closure(self.tokens[first].span.to(self.token().span), params, self.peek(1)))
            }
            (Name, OpenBrace) if self.text(leader.span) == "function" => {
                Some(self.respelt_closure(leader.span.to(last.span), params, OpenBrace))
            }
            _ => None,
        }
    }

    /// Reports a tuple among the parameters of a closure.
    #[cold]
    pub(super) fn pattern_as_parameter(&mut self) {
        self.fail(self.error(self.token().span, "a parameter cannot be a pattern").note(NO_PATTERNS));
    }

    /// Reports `fn(x) => x += 1`, and reads it as a block. Its `place`, from `start` on, has been read.
    #[cold]
    pub(super) fn assignment_as_body(&mut self, arrow: Span, place: NodeId, start: u32) -> NodeId {
        let statement = self.simple_statement_from(place, start, false, Ending::Arm);
        let error = self.error(self.since(start), "an assignment is no expression, so it cannot follow `=>`");
        self.report(error.fix("give the closure a block", [(arrow, "{"), (self.gap(), "; }")]));
        let statements = self.tree.lists.push(&[statement]);
        self.node(Node::Block { statements }, start)
    }

    /// Whether `Fn(T) -> U` or `impl Fn(T) -> U` starts here.
    #[inline]
    pub(super) fn at_foreign_function_type(&self) -> bool {
        let is_trait = |count| matches!(self.text(self.ahead(count).span), "Fn" | "FnMut" | "FnOnce");
        match (self.peek(1), self.peek(2)) {
            (OpenParen, _) => is_trait(0),
            (Name, OpenParen) => matches!(self.text(self.token().span), "impl" | "dyn") && is_trait(1),
            _ => false,
        }
    }

    #[cold]
    pub(super) fn foreign_function_type(&mut self) -> NodeId {
        let start = self.start();
        if self.peek(1) == Name {
            self.bump();
        }
        let span = Span::new(start, self.token().span.end);
        self.report(self.error(span, "a function type starts with `fn`").fix("write `fn`", [(span, "fn")]));
        self.bracketed(Self::function_type)
    }
}
