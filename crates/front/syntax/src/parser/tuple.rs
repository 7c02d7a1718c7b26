//! Tuples: their types, values and parts, and the declarations and assignments that take them apart.

use cerune_base::{List, Span, Symbol};

use super::Cursor;
use super::statement::NOT_ASSIGNABLE;
use crate::TokenKind::*;
use crate::{Binding, Extension, LocalId, LocalKind, Node, NodeId, Pattern, PatternKind, Role, Run};

/// The left side of `(a, mut b, _): = e`, whose names become visible only after `e`.
pub(super) enum Parts {
    Variable(Binding),
    Tuple(Vec<Parts>, Span),
}

impl Parts {
    pub fn span(&self) -> Span {
        match self {
            Self::Variable(binding) => binding.name.span,
            Self::Tuple(_, span) => *span,
        }
    }
}

impl Cursor<'_> {
    pub(super) fn tuple_type(&mut self) -> NodeId {
        let (opener, mark) = (self.position, self.stacks.nodes.len());
        self.bump();
        self.list(opener, CloseParen, |this| {
            let part = this.ty();
            this.stacks.nodes.push(part);
        });
        self.close_tuple(opener, mark, |parts| Node::TupleType { parts })
    }

    /// The rest of a tuple, after its `first` part if it has any.
    pub(super) fn tuple(&mut self, opener: usize, first: Option<NodeId>) -> NodeId {
        let mark = self.stacks.nodes.len();
        self.stacks.nodes.extend(first);
        self.eat(Comma);
        self.list(opener, CloseParen, |this| {
            let part = this.expression();
            this.stacks.nodes.push(part);
        });
        self.close_tuple(opener, mark, |parts| Node::Tuple { parts })
    }

    fn close_tuple(&mut self, opener: usize, mark: usize, make: fn(List) -> Node) -> NodeId {
        let start = self.tokens[opener].span.start;
        let is_tuple = self.check_part_count(self.stacks.nodes.len() - mark, start);
        let parts = self.close_list(mark);
        self.node(if is_tuple { make(parts) } else { Node::Error }, start)
    }

    /// Whether what starts at `start`, and has just ended, can be a tuple.
    pub(super) fn check_part_count(&mut self, count: usize, start: u32) -> bool {
        let span = self.since(start);
        self.uses(Extension::Tuple, span);
        if count == 1 {
            self.report(self.error(span, "a tuple has no parts, or at least two").label("this has one"));
        }
        count != 1
    }

    /// The number after the `.` of `t.0`, which is the name of a field.
    pub(super) fn tuple_part(&mut self, base: NodeId, start: u32) -> NodeId {
        let span = self.bump_as(Role::Applied).span;
        self.uses(Extension::Tuple, span);
        let digits = self.text(span);
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) || digits.len() > 1 && digits.starts_with('0') {
            self.report(self.error(span, "a tuple's part is a decimal number, with no leading zero"));
            return self.node(Node::Error, start);
        }
        self.node(Node::Field { base, name: Symbol::intern(digits) }, start)
    }

    /// Whether each of `parts` can be assigned; an error if not.
    pub(super) fn check_targets(&mut self, parts: List) -> bool {
        let mut are_places = true;
        for position in 0..self.tree.lists[parts].len() {
            let part = self.tree.lists[parts][position];
            are_places &= match self.tree.nodes[part] {
                Node::Tuple { parts } => self.check_targets(parts),
                _ => self.check_place(part, self.text(self.span_of(part)).starts_with('('), NOT_ASSIGNABLE),
            };
        }
        are_places
    }

    /// Whether names in parentheses are declared here.
    pub(super) fn at_parts(&self) -> bool {
        let has_let = self.at_word(Symbol::LET);
        let mut depth = 0;
        for ahead in usize::from(has_let).. {
            match self.peek(ahead) {
                OpenParen => depth += 1,
                CloseParen if depth == 1 => {
                    return matches!(self.peek(ahead + 1), Colon | In) || has_let && self.peek(ahead + 1) == Equal;
                }
                CloseParen if depth > 1 => depth -= 1,
                Name | Mut | Comma if depth > 0 => {}
                _ => break,
            }
        }
        false
    }

    /// `let (a, b): type`: a nameless binding for the whole, and its parts.
    pub(super) fn parts(&mut self, kind: LocalKind) -> (Binding, Parts) {
        if self.kind == Name {
            self.bump_as(Role::Keyword);
        } else {
            self.tokens[self.position].role = Role::WithoutLet;
        }
        let parts = self.part();
        let name = crate::Name { symbol: Symbol::MISSING, span: parts.span() };
        (self.annotated(name, kind, false, true), parts)
    }

    fn part(&mut self) -> Parts {
        if self.kind != OpenParen {
            let is_writable = self.eat(Mut);
            let name = self.name("a name for the part");
            return Parts::Variable(Binding::new(name, LocalKind::Variable, is_writable, NodeId::NONE));
        }
        let (opener, start, mut parts) = (self.position, self.start(), Vec::new());
        self.bracketed(|this| {
            this.bump();
            this.list(opener, CloseParen, |this| parts.push(this.part()));
            NodeId::NONE
        });
        self.check_part_count(parts.len(), start);
        Parts::Tuple(parts, self.relative(self.since(start)))
    }

    /// `(a, b): = e`, which is two statements. The first is left on the stack of nodes.
    pub(super) fn unpacking(&mut self) -> Node {
        let (whole, parts) = self.parts(LocalKind::Variable);
        self.initialized_parts(whole, parts)
    }

    /// The same, from the `=` on.
    pub(super) fn initialized_parts(&mut self, whole: Binding, parts: Parts) -> Node {
        let declaration = self.initializer(whole);
        let Node::Let { local, .. } = declaration else { unreachable!("an initializer declares") };
        let declaration = self.node(declaration, parts.span().start + self.origin);
        self.stacks.nodes.push(declaration);
        self.unpack(local, parts)
    }

    pub(super) fn unpack(&mut self, whole: LocalId, parts: Parts) -> Node {
        let pattern = self.declare_parts(parts);
        Node::Unpack { whole, pattern: self.keep_pattern(pattern) }
    }

    fn declare_parts(&mut self, parts: Parts) -> Pattern {
        let span = parts.span();
        let kind = match parts {
            Parts::Variable(binding) if binding.name.symbol == Symbol::UNDERSCORE => PatternKind::Wildcard,
            Parts::Variable(binding) => PatternKind::Name(self.declare(binding)),
            Parts::Tuple(parts, _) => {
                let patterns: Vec<_> = parts.into_iter().map(|part| self.declare_parts(part)).collect();
                PatternKind::Tuple(Run::append(&mut self.tree.patterns, patterns))
            }
        };
        Pattern { kind, span }
    }
}
