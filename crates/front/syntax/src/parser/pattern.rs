//! `match`, its arms and their patterns.

use cerune_base::{List, Symbol};

use super::value_block::Usage;
use super::{Cursor, Head};
use crate::TokenKind::*;
use crate::{Arm, Binding, Extension, FieldPattern, LocalKind, Node, NodeId, Path, Pattern, PatternKind};
use crate::{PatternId, Role, Run, UnaryOp};

/// Added to the depth of a guard's scope, so that no scope in the arm has the same, and any may shadow its names.
const GUARD_DEPTH: u32 = 1 << 16;

impl Cursor<'_> {
    /// A whole `match`.
    pub(super) fn match_arms(&mut self, usage: Usage) -> NodeId {
        let start = self.bump().span.start;
        let subject =
            if self.kind == Ampersand { self.nested(Head::Bare, Self::lent_subject) } else { self.head_expression() };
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
            let is_block = self.arm(usage);
            if self.eat(Comma) || self.kind == CloseBrace {
                continue;
            }
            let is_after_block = self.position > before && self.tokens[self.position - 1].kind == CloseBrace;
            if self.kind == Semicolon && !is_block && !self.is_lost {
                self.replace(",", "an arm ends with `,`");
            } else if is_block && is_after_block && (self.starts_expression() || self.kind == Mut) {
                self.uses(Extension::OmittedArmComma, self.tokens[self.position - 1].span);
            } else if !self.recover_list(opener, CloseBrace, before, &mut closer_position) {
                break;
            }
        }
        let arms = Run::append(&mut self.tree.arms, self.stacks.arms.drain(mark..));
        let arms = self.tree.matches.push(arms);
        self.node(Node::Match { subject, arms }, start)
    }

    /// `&place` after `match` or `in`, or an `is` that starts with one.
    pub(super) fn lent_subject(&mut self) -> NodeId {
        let start = self.start();
        let place = self.lent_place();
        if self.at_word(Symbol::IS) { self.operators(place, start, 0) } else { place }
    }

    /// Whether `&` and a place come before `is`, which is the only operator that takes them.
    pub(super) fn at_lent_operand(&self) -> bool {
        let (mut depth, first) = (0, 1 + usize::from(self.peek(1) == Mut));
        for ahead in first + 1.. {
            match self.peek(ahead) {
                OpenBracket => depth += 1,
                CloseBracket if depth > 0 => depth -= 1,
                End => break,
                _ if depth > 0 => {}
                Name if self.peek(ahead - 1) != Dot => return self.ahead(ahead).name == Symbol::IS,
                Dot | Name | Integer => {}
                _ => break,
            }
        }
        false
    }

    pub(super) fn lent_place(&mut self) -> NodeId {
        self.inout(Extension::LentSubject, "`&` alone makes the bindings writable", Self::operand)
    }

    /// Says whether its body is in braces.
    fn arm(&mut self, usage: Usage) -> bool {
        let scope = self.open_scope();
        let mark = self.stack_alternatives();
        let patterns = self.close_patterns(mark);
        let guard = if self.eat(If) { self.guard() } else { NodeId::NONE };
        let has_arrow = matches!(self.kind, Arrow | Colon | Equal);
        if has_arrow {
            self.replace("=>", "an arm's pattern is followed by `=>`");
        }
        let has_arrow = has_arrow || self.expect(FatArrow);
        let is_block = self.kind == OpenBrace;
        let body = if has_arrow { self.arm_body(usage) } else { self.error_node() };
        self.close_scope(scope);
        self.stacks.arms.push(Arm { patterns, guard, body });
        is_block
    }

    fn guard(&mut self) -> NodeId {
        self.scope_depth += GUARD_DEPTH;
        let outer = std::mem::replace(&mut self.head_scope, self.scope_depth);
        let guard = self.expression();
        self.head_scope = outer;
        self.scope_depth -= GUARD_DEPTH;
        guard
    }

    /// `is` and its pattern. Outside a head or guard, no name of it is visible anywhere.
    pub(super) fn is_test(&mut self, subject: NodeId, start: u32) -> NodeId {
        let keyword = self.bump_as(Role::Keyword).span;
        self.uses(Extension::Is, keyword);
        if self.peek(1) == Name && self.text(self.token().span) == "not" && self.ahead(1).name != Symbol::IS {
            self.negated_pattern();
        }
        let scope = (self.head_scope != self.scope_depth).then(|| self.open_scope());
        let pattern = self.pattern(self.head != Head::Bare);
        scope.into_iter().for_each(|scope| self.close_scope(scope));
        let pattern = self.keep_pattern(pattern);
        self.node(Node::Is { subject, pattern }, start)
    }

    pub(super) fn keep_pattern(&mut self, pattern: Pattern) -> PatternId {
        PatternId(Run::append(&mut self.tree.patterns, [pattern]).start)
    }

    #[cold]
    pub(super) fn unbraced_arm(&mut self) -> NodeId {
        let (start, mut depth) = (self.start(), 0);
        while self.kind != End && (depth > 0 || !matches!(self.kind, Comma | Semicolon) && !self.kind.is_closer()) {
            depth += i32::from(self.kind.is_opener()) - i32::from(self.kind.is_closer());
            self.bump();
        }
        let body = self.since(start);
        let text = self.text(body);
        let braced = format!("{{ {text}{} }}", if text.ends_with('}') { "" } else { ";" });
        self.eat(Semicolon);
        let error = self.error(body, "as an arm, a declaration, loop, `if` or `match` needs braces");
        self.fail(error.fix("add braces", [(self.since(start), braced)]));
        self.node(Node::Error, start)
    }

    /// Stacks the patterns between `|`s, and gives where they start.
    fn stack_alternatives(&mut self) -> usize {
        let mark = self.stacks.patterns.len();
        loop {
            let pattern = self.pattern(true);
            self.stacks.patterns.push(pattern);
            if self.kind != Pipe {
                return mark;
            }
            let pipe = self.bump().span;
            self.uses(Extension::AlternativePatterns, pipe);
        }
    }

    fn close_patterns(&mut self, mark: usize) -> Run<Pattern> {
        Run::append(&mut self.tree.patterns, self.stacks.patterns.drain(mark..))
    }

    /// A pattern within brackets, which may have alternatives.
    fn inner_pattern(&mut self) -> Pattern {
        let start = self.start();
        let mut kind = None;
        let too_deep = self.nested(Head::Outside, |this| {
            let mark = this.stack_alternatives();
            kind = match this.stacks.patterns.len() - mark {
                1 => this.stacks.patterns.pop().map(|only| only.kind),
                _ => Some(PatternKind::Alternatives(this.close_patterns(mark))),
            };
            NodeId::NONE
        });
        Pattern { kind: kind.unwrap_or(PatternKind::Value(too_deep)), span: self.relative(self.since(start)) }
    }

    /// Stacks the patterns between parentheses, and gives where they start.
    fn stack_parts(&mut self, role: Role) -> usize {
        let (opener, mark) = (self.position, self.stacks.patterns.len());
        self.bump_as(role);
        self.list(opener, CloseParen, |this| {
            let part = this.inner_pattern();
            this.stacks.patterns.push(part);
        });
        mark
    }

    fn tuple_pattern(&mut self) -> PatternKind {
        let start = self.start();
        let mark = self.stack_parts(Role::Plain);
        let count = self.stacks.patterns.len() - mark;
        if count == 1 && self.tokens[self.position - 2].kind != Comma {
            self.uses(Extension::NestedPattern, self.since(start));
            return self.stacks.patterns.pop().expect("there is one").kind;
        }
        self.check_part_count(count, start);
        PatternKind::Tuple(self.close_patterns(mark))
    }

    fn name_pattern(&mut self, name: crate::Name, is_writable: bool) -> PatternKind {
        match name.symbol {
            Symbol::UNDERSCORE | Symbol::MISSING => PatternKind::Wildcard,
            _ => PatternKind::Name(self.declare(Binding::new(name, LocalKind::Pattern, is_writable, NodeId::NONE))),
        }
    }

    fn pattern(&mut self, takes_braces: bool) -> Pattern {
        let start = self.start();
        let kind = self.pattern_kind(takes_braces);
        Pattern { kind, span: self.relative(self.since(start)) }
    }

    fn pattern_kind(&mut self, takes_braces: bool) -> PatternKind {
        let start = self.start();
        if self.kind == OpenParen {
            return self.tuple_pattern();
        }
        if self.kind == Ampersand
            || self.kind == Name && matches!(self.peek(1), Name | Mut) && self.token().name.as_str() == "ref"
        {
            self.reference_in_pattern();
        }
        let goes_on = matches!(self.peek(1), ColonColon | OpenParen | DotDot | DotDotEqual | Ellipsis)
            || takes_braces && self.peek(1) == OpenBrace;
        if self.kind == Mut || self.kind == Name && !goes_on {
            let is_writable = self.eat(Mut);
            let name = self.name("a name to bind");
            let extension = match name.symbol {
                _ if is_writable => Extension::MutablePattern,
                Symbol::UNDERSCORE => Extension::WildcardPattern,
                _ => Extension::NamePattern,
            };
            self.uses(extension, self.since(start));
            return self.name_pattern(name, is_writable);
        }
        let is_path = self.kind == Name;
        let low = if is_path {
            let names = self.names();
            let path = self.tree.paths.push(Path { names, args: List::NONE });
            match self.kind {
                OpenBrace if takes_braces => return self.variant_pattern(path),
                OpenBrace if self.at_field_patterns() => {
                    let kind = self.variant_pattern(path);
                    let error = self.error(self.since(start), "a pattern with braces needs parentheses here");
                    let edits = [(cerune_base::Span::new(start, start), "("), (self.gap(), ")")];
                    self.report(error.label("its `{` would open the block").fix("add them", edits));
                    return kind;
                }
                OpenParen => {
                    let mark = self.stack_parts(Role::Applied);
                    self.uses(Extension::PositionalPattern, self.since(start));
                    return PatternKind::Positional { path, parts: self.close_patterns(mark) };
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
            // The lexer has reported it. Semantic analysis may know better what was meant.
            Invalid => {
                self.lose_way();
                self.leaf(|_| Node::Error)
            }
            _ => {
                self.fail(self.missing_pattern());
                self.error_node()
            }
        }
    }

    /// Whether the `{` here holds what no block could.
    fn at_field_patterns(&self) -> bool {
        matches!(
            (self.peek(1), self.peek(2), self.peek(3)),
            (DotDot, ..) | (Name, Comma, _) | (Name, CloseBrace, OpenBrace | AndAnd)
        )
    }

    fn variant_pattern(&mut self, path: crate::PathId) -> PatternKind {
        let (opener, first) = (self.position, self.stacks.field_patterns.len());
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
        let fields = Run::append(&mut self.tree.field_patterns, self.stacks.field_patterns.drain(first..));
        PatternKind::Variant { path, fields, has_rest }
    }

    fn field_pattern(&mut self) {
        let is_writable = self.eat(Mut);
        let name = self.name("a field name");
        let pattern = if is_writable || !self.eat(Colon) {
            self.uses(Extension::FieldShorthand, name.span.shifted(self.origin));
            Pattern { kind: self.name_pattern(name, is_writable), span: name.span }
        } else if self.kind == Name && matches!(self.peek(1), Comma | CloseBrace) {
            let bound = self.name("a name to bind");
            Pattern { kind: self.name_pattern(bound, false), span: bound.span }
        } else {
            self.uses(Extension::NestedPattern, self.token().span);
            self.inner_pattern()
        };
        self.stacks.field_patterns.push(FieldPattern { name, pattern });
    }
}
