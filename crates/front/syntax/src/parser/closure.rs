//! Function types and closures.

use cerune_base::{Diagnostic, Span, Symbol};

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
        let has_written_result = self.kind == Arrow;
        let result = if has_written_result { self.result_type() } else { NodeId::NONE };
        let body = self.closure_body();
        self.close_scope(scope);

        let first_local = LocalId((first_binding - self.first_binding) as u32);
        let closure =
            self.tree.closures.push(Closure { first_local, params, result, has_written_result, first_node, body });
        self.node(Node::Closure(closure), keyword.start)
    }

    fn closure_parameter(&mut self) {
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
        let start = self.start();
        let statement = match self.kind {
            Print => self.print(),
            Flush => self.flush(),
            _ => return self.expression(),
        };
        self.node(statement, start)
    }

    /// The error for `|x| x + 1`, if the bars of such a closure start here.
    #[cold]
    pub(super) fn foreign_closure(&self) -> Option<Diagnostic> {
        let open = self.token().span;
        let is_parameter = |kind| matches!(kind, Name | Comma | Colon | OpenBracket | CloseBracket);
        let last = if self.kind == OrOr { 0 } else { (1..).find(|&count| !is_parameter(self.peek(count)))? };
        if !matches!(self.peek(last), Pipe | OrOr) {
            return None;
        }
        let bars = open.to(self.ahead(last).span);
        let params = self.text(bars).trim_matches('|');
        let arrow = if matches!(self.peek(last + 1), OpenBrace | Arrow) { "" } else { " =>" };
        let meant = format!("fn({params}){arrow}");
        Some(self.error(bars, "a closure starts with `fn`").fix(format!("write `{meant}`"), [(bars, meant)]))
    }
}
