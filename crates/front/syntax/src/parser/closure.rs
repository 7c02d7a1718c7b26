//! Function types and closures.

use cerune_base::{Span, Symbol};

use super::Cursor;
use crate::TokenKind::*;
use crate::{Binding, Closure, Extension, LocalId, LocalKind, Node, NodeId, Role};

impl Cursor<'_> {
    pub(super) fn function_type(&mut self) -> NodeId {
        let keyword = self.bump().span;
        self.uses(Extension::FunctionType, keyword);
        let (opener, mark) = (self.position, self.stacks.nodes.len());
        self.bump_as(Role::Applied);
        self.list(opener, CloseParen, |this| {
            let param = this.parameter_type();
            this.stacks.nodes.push(param);
        });
        let params = self.close_list(mark);
        let result = self.result_type();
        self.node(Node::FunctionType { params, result }, keyword.start)
    }

    fn parameter_type(&mut self) -> NodeId {
        let start = self.start();
        let is_inout = self.at_word(Symbol::INOUT) && matches!(self.peek(1), Name | OpenBracket | OpenParen | Fn);
        if is_inout {
            self.bump_as(Role::Keyword);
        }
        if self.kind == Name && self.peek(1) == Colon {
            let label = Span::new(self.start(), self.ahead(2).span.start);
            self.report(
                self.error(self.token().span, "the parameters of a function type have no names")
                    .fix("remove it", [(label, "")]),
            );
            self.bump();
            self.bump();
        }
        let ty = self.ty();
        if is_inout { self.node(Node::Inout { place: ty }, start) } else { ty }
    }

    pub(super) fn closure(&mut self) -> NodeId {
        let keyword = self.bump().span;
        self.uses(Extension::Closure, keyword);
        let first_node = NodeId(self.tree.nodes.len() as u32);
        let first_binding = self.tree.bindings.len();
        let (scope, opener) = (self.open_scope(), self.position);
        self.bump_as(Role::Applied);
        self.list(opener, CloseParen, Self::closure_parameter);
        let params = (self.tree.bindings.len() - first_binding) as u32;
        if self.kind == Arrow && !self.has_body_after_result() {
            let arrow = self.token().span;
            self.report(self.error(arrow, "a closure's value follows `=>`").fix("write `=>`", [(arrow, "=>")]));
            self.kind = FatArrow;
        }
        let has_written_result = self.kind == Arrow;
        let result = if has_written_result { self.result_type() } else { NodeId::NONE };
        let body = self.closure_body();
        self.close_scope(scope);

        let first_local = LocalId((first_binding - self.first_binding) as u32);
        let closure =
            self.tree.closures.push(Closure { first_local, params, result, has_written_result, first_node, body });
        self.node(Node::Closure(closure), keyword.start)
    }

    /// Whether a body follows the `->` here and its type. If not, it was meant as `=>`.
    fn has_body_after_result(&self) -> bool {
        let mut depth = 0;
        let end = self.within_reach().iter().find(|token| {
            depth += i32::from(matches!(token.kind, OpenParen | OpenBracket));
            depth -= i32::from(matches!(token.kind, CloseParen | CloseBracket));
            depth < 0
                || matches!(token.kind, OpenBrace | FatArrow | Dot | Plus | Star)
                || depth == 0 && token.kind == Semicolon
        });
        end.is_none_or(|token| matches!(token.kind, OpenBrace | FatArrow))
    }

    fn closure_parameter(&mut self) {
        if self.kind == OpenParen {
            return self.pattern_as_parameter();
        }
        let is_writable = self.parameter_mode();
        let name = self.name("a parameter");
        if name.symbol != Symbol::MISSING {
            let annotation = if self.eat(Colon) { self.ty() } else { NodeId::NONE };
            self.declare(Binding::new(name, LocalKind::Parameter, is_writable, annotation));
        }
    }

    fn closure_body(&mut self) -> NodeId {
        if self.kind == FatArrow && self.peek(1) == OpenBrace {
            self.replace("", "a closure has a block or `=>` and an expression, not both");
        }
        if self.kind == OpenBrace {
            return self.block_in_scope();
        }
        if !self.eat(FatArrow) {
            self.expected("`{` or `=>`");
            return self.error_node();
        }
        let (arrow, start) = (self.tokens[self.position - 1].span, self.start());
        let statement = match self.kind {
            Print => self.print(),
            Flush => self.flush(),
            _ => {
                let value = self.expression();
                return if self.at_assignment() { self.assignment_as_body(arrow, value, start) } else { value };
            }
        };
        self.node(statement, start)
    }
}
