//! `match`, its arms and their patterns.

use cerune_base::{List, Symbol};

use super::Cursor;
use crate::TokenKind::*;
use crate::{Arm, Binding, Extension, FieldPattern, LocalId, LocalKind, Node, NodeId, Path, Pattern, PatternKind};
use crate::{Role, Run, UnaryOp};

impl Cursor<'_> {
    /// A whole `match`. The arms of a statement are blocks, and those of an expression are expressions.
    pub(super) fn match_arms(&mut self, is_statement: bool) -> NodeId {
        let start = self.bump().span.start;
        let subject = self.head_expression();
        if self.kind != OpenBrace && !self.seek_brace() {
            return self.node(Node::Error, start);
        }
        let (opener, mark) = (self.position, self.stacks.arms.len());
        self.bump_as(Role::Block);
        if self.kind == CloseBrace {
            self.report(self.error(self.since(start).to(self.token().span), "a `match` needs at least one arm"));
        }
        let mut closer_position = None;
        while !self.eat(CloseBrace) {
            let before = self.position;
            self.find_way();
            self.arm(is_statement);
            if self.eat(Comma) || self.kind == CloseBrace {
                continue;
            }
            let is_after_block = self.position > before && self.tokens[self.position - 1].kind == CloseBrace;
            if is_statement && is_after_block && self.starts_expression() {
                self.uses(Extension::OmittedArmComma, self.tokens[self.position - 1].span);
            } else if !self.recover_list(opener, CloseBrace, before, &mut closer_position) {
                break;
            }
        }
        let arms = Run::append(&mut self.tree.arms, self.stacks.arms.drain(mark..));
        let arms = self.tree.matches.push(arms);
        self.node(Node::Match { subject, arms }, start)
    }

    fn arm(&mut self, is_statement: bool) {
        let scope = self.open_scope();
        let first = self.tree.patterns.len();
        loop {
            let start = self.start();
            let kind = self.pattern();
            self.tree.patterns.push(Pattern { kind, span: self.relative(self.since(start)) });
            if self.kind != Pipe {
                break;
            }
            let pipe = self.bump().span;
            self.uses(Extension::AlternativePatterns, pipe);
        }
        let patterns = Run::since(first, &self.tree.patterns);
        let guard = if self.eat(If) { self.expression() } else { NodeId::NONE };
        let has_arrow = matches!(self.kind, Arrow | Colon | Equal);
        if has_arrow {
            self.replace("=>", "an arm's pattern is followed by `=>`");
        }
        let body = match is_statement {
            _ if !has_arrow && !self.expect(FatArrow) => self.error_node(),
            true if self.kind == OpenBrace => self.block_in_scope(),
            true => self.unbraced_arm(),
            false => self.expression(),
        };
        self.close_scope(scope);
        self.stacks.arms.push(Arm { patterns, guard, body });
    }

    #[cold]
    fn unbraced_arm(&mut self) -> NodeId {
        let (start, mut depth) = (self.start(), 0);
        while self.kind != End && (depth > 0 || !matches!(self.kind, Comma | Semicolon) && !self.kind.is_closer()) {
            depth += i32::from(self.kind.is_opener()) - i32::from(self.kind.is_closer());
            self.bump();
        }
        let body = self.since(start);
        let braced = format!("{{ {}; }}", self.text(body));
        self.eat(Semicolon);
        let error = self.error(body, "an arm of a `match` statement is a block");
        let error = error.note("to use the value of a `match`, write it after `return` or `=`");
        self.fail(error.fix("add braces", [(self.since(start), braced)]));
        self.node(Node::Error, start)
    }

    fn pattern(&mut self) -> PatternKind {
        let start = self.start();
        if self.at_word(Symbol::UNDERSCORE) && !matches!(self.peek(1), ColonColon | OpenBrace) {
            let span = self.bump().span;
            self.uses(Extension::WildcardPattern, span);
            return PatternKind::Wildcard;
        }
        let is_path = self.kind == Name;
        let low = if is_path {
            let names = self.names();
            let path = self.tree.paths.push(Path { names, args: List::NONE });
            match self.kind {
                OpenBrace => return self.variant_pattern(path),
                OpenParen => {
                    let error =
                        self.error(self.token().span, "the fields of a variant have names, and stand in braces");
                    self.fail(error.note("as in `Option::Some { value }`"));
                }
                ColonColon => self.fail(self.error(self.ahead(1).span, "a pattern names no type arguments")),
                _ => {}
            }
            self.node(Node::Path(path), start)
        } else {
            self.pattern_value()
        };
        if !matches!(self.kind, DotDot | DotDotEqual | Ellipsis) {
            self.uses(
                if is_path { Extension::BareVariantPattern } else { Extension::LiteralPattern },
                self.since(start),
            );
            return PatternKind::Value(low);
        }
        if self.kind != DotDotEqual {
            self.replace("..=", "a range in a pattern includes its end, and is written `..=`");
        } else {
            self.bump_as(Role::Range);
        }
        let high = self.pattern_value();
        self.uses(Extension::LiteralPattern, self.since(start));
        PatternKind::Range { low, high }
    }

    /// A literal or a constant.
    fn pattern_value(&mut self) -> NodeId {
        match self.kind {
            Name => self.plain_path(),
            Integer => self.leaf(Node::Integer),
            Byte => self.leaf(Node::Byte),
            String => self.leaf(Node::String),
            True => self.leaf(|_| Node::Bool(true)),
            False => self.leaf(|_| Node::Bool(false)),
            Minus if self.peek(1) == Integer => {
                let start = self.bump_as(Role::Prefix).span.start;
                let operand = self.leaf(Node::Integer);
                self.node(Node::Unary { op: UnaryOp::Negate, operand }, start)
            }
            Float => {
                self.report(self.error(self.token().span, "a float cannot be a pattern").note("compare it with `if`"));
                self.leaf(|_| Node::Error)
            }
            Else => {
                self.replace("_", "the arm that matches anything is `_`");
                self.error_node()
            }
            _ => {
                self.expected("a pattern");
                self.error_node()
            }
        }
    }

    fn variant_pattern(&mut self, path: crate::PathId) -> PatternKind {
        let (opener, first) = (self.position, self.tree.field_patterns.len());
        let mut has_rest = false;
        self.bump();
        self.list(opener, CloseBrace, |this| {
            if this.kind != DotDot {
                return this.field_pattern();
            }
            let span = this.bump().span;
            this.uses(Extension::RestPattern, span);
            has_rest = true;
            if this.kind == Comma && this.peek(1) != CloseBrace {
                this.report(this.error(span, "`..` must come last in a pattern"));
            }
        });
        PatternKind::Variant { path, fields: Run::since(first, &self.tree.field_patterns), has_rest }
    }

    fn field_pattern(&mut self) {
        let name = self.name("a field name");
        let bound = if self.eat(Colon) {
            if self.kind == Mut {
                self.replace("", "a pattern's binding cannot be `mut`");
            }
            let is_nested = self.kind != Name || matches!(self.peek(1), ColonColon | OpenBrace);
            if is_nested && self.starts_expression() {
                let error = self.error(self.token().span, "patterns do not nest");
                return self.fail(error.note("bind the field to a name, and test it in a guard or another `match`"));
            }
            self.name("a name for the field, or `_`")
        } else {
            self.uses(Extension::FieldShorthand, name.span.shifted(self.origin));
            name
        };
        let local = match bound.symbol {
            Symbol::UNDERSCORE | Symbol::MISSING => LocalId::NONE,
            _ => self.declare(Binding::new(bound, LocalKind::Pattern, false, NodeId::NONE)),
        };
        self.tree.field_patterns.push(FieldPattern { name, local });
    }
}
