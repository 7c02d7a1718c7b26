//! Expressions. A chain of operators is a loop; only a tighter operator on the right recurses, ten levels at most.

use cerune_base::{Span, Symbol};

use super::value_block::Usage;
use super::{Cursor, Head};
use crate::TokenKind::{self, *};
use crate::{BinaryOp, Build, Cast, Extension, FieldValue, MAX_NESTING, Node, NodeId, PathId, Primitive, Role};
use crate::{Run, UnaryOp};

#[derive(Clone, Copy)]
pub(super) struct Infix {
    pub(super) op: BinaryOp,
    /// 0 for a token that is not a binary operator.
    pub(super) precedence: u8,
    /// Whether the token is `op=`.
    pub(super) assigns: bool,
}

/// What each token means after an operand, found by matching spellings.
pub(super) static INFIX: [Infix; TokenKind::ALL.len()] = {
    const fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
        match (text, prefix) {
            ([first, text @ ..], [wanted, prefix @ ..]) => *first == *wanted && starts_with(text, prefix),
            _ => prefix.is_empty(),
        }
    }
    let mut table = [Infix { op: BinaryOp::Add, precedence: 0, assigns: false }; TokenKind::ALL.len()];
    let mut pair = 0;
    while pair < table.len() * BinaryOp::ALL.len() {
        let (kind, op) = (pair % table.len(), BinaryOp::ALL[pair / table.len()]);
        let (token, operator) = (TokenKind::ALL[kind].name().as_bytes(), op.name().as_bytes());
        if starts_with(token, operator) {
            match token.split_at(operator.len()).1 {
                [] => table[kind] = Infix { op, precedence: op.precedence(), assigns: false },
                [b'='] if table[kind].precedence == 0 => table[kind] = Infix { op, precedence: 0, assigns: true },
                _ => {}
            }
        }
        pair += 1;
    }
    table
};

impl Cursor<'_> {
    pub(super) fn starts_expression(&self) -> bool {
        let is_literal = matches!(self.kind, Integer | Float | Byte | String | FormatStart | True | False | Invalid);
        is_literal
            || matches!(self.kind, Name | OpenParen | OpenBracket | Minus | Bang | Tilde | If | Match)
            || self.kind == Fn && self.peek(1) == OpenParen
    }

    pub(super) fn expression(&mut self) -> NodeId {
        let start = self.start();
        let first = self.operand();
        if self.precedence() == 0 { first } else { self.operators(first, start, 0) }
    }

    /// Of the operator here, or 0 if there is none.
    #[inline(always)]
    fn precedence(&self) -> u8 {
        if self.at_word(Symbol::IS) { BinaryOp::Lt.precedence() } else { INFIX[self.kind as usize].precedence }
    }

    /// The expression before the block of an `if`, `while` or `match`.
    pub(super) fn head_expression(&mut self) -> NodeId {
        let outer = std::mem::replace(&mut self.head, Head::Bare);
        let start = self.start();
        let head = if self.at_word(Symbol::LET) && self.peek(1) == Name && self.ahead(1).name != Symbol::IS {
            self.let_in_head()
        } else {
            self.expression()
        };
        self.head = outer;
        // With `=` for `==`, or with `in`, this is only the left side, and its type is no further fault.
        // But a head that is being typed takes in the start of the next line, and an editor still wants its names.
        if matches!(self.kind, Equal | In) && !self.starts_line(self.position - 1) {
            self.node(Node::Error, start)
        } else {
            head
        }
    }

    /// Applies to `lhs`, which starts at `start`, the operators that bind tighter than `floor`.
    pub(super) fn operators(&mut self, mut lhs: NodeId, start: u32, floor: u8) -> NodeId {
        // Unlike other operators, each `is` of a chain deepens the tree. No sensible chain has even two.
        const MOST_TESTS: u32 = 4;
        let mut tests = 0;
        loop {
            let (op, precedence) = (INFIX[self.kind as usize].op, self.precedence());
            if precedence <= floor {
                return lhs;
            }
            if self.kind == Name {
                tests += 1;
                lhs = if tests > MOST_TESTS { self.too_deep() } else { self.is_test(lhs, start) };
                continue;
            }
            let span = self.bump().span;
            if op.is_wrapping() {
                self.uses(Extension::WrappingOperator, span);
            }
            let rhs_start = self.start();
            let mut rhs = self.operand();
            if self.precedence() > precedence {
                rhs = self.operators(rhs, rhs_start, precedence);
            }
            lhs = self.node(Node::Binary { op, lhs, rhs }, start);
        }
    }

    /// Most operands are a lone name or integer, which are read in line.
    #[inline(always)]
    pub(super) fn operand(&mut self) -> NodeId {
        let token = self.token();
        let is_alone =
            !matches!(self.peek(1), OpenParen | OpenBracket | OpenBrace | Dot | ColonColon | Question | Less | Colon);
        match self.kind {
            Name if is_alone => self.leaf(|span| Node::Name { symbol: token.name, start: span.start }),
            Integer if is_alone => self.leaf(Node::Integer),
            _ => self.compound_operand(),
        }
    }

    fn compound_operand(&mut self) -> NodeId {
        let start = self.start();
        let outer_deepest = std::mem::replace(&mut self.deepest, self.depth);
        let mut node = match self.kind {
            Name => self.named(),
            OpenParen => self.nested(Head::Outside, Self::group),
            Integer => self.leaf(Node::Integer),
            Float => self.leaf(Node::Float),
            String => self.leaf(Node::String),
            Byte => self.leaf(Node::Byte),
            True => self.leaf(|_| Node::Bool(true)),
            False => self.leaf(|_| Node::Bool(false)),
            Minus => self.prefix(UnaryOp::Negate),
            Bang => self.prefix(UnaryOp::Not),
            Tilde => self.prefix(UnaryOp::Complement),
            OpenBracket => self.bracketed(Self::array),
            FormatStart => self.bracketed(Self::format),
            If => self.bracketed(Self::if_expression),
            Match => self.bracketed(|this| this.match_arms(Usage::Value)),
            Ampersand if self.at_lent_operand() => self.nested(self.head, Self::lent_place),
            Fn if self.peek(1) == OpenParen => self.nested(self.head, Self::closure),
            Pipe | OrOr | Fn if let Some(error) = self.foreign_closure() => {
                self.fail(error);
                self.error_node()
            }
            _ => self.missing_operand(),
        };
        while matches!(self.kind, Dot | OpenBracket | Question) || self.kind == OpenParen && !self.is_lost {
            self.deepest += 1;
            node = if self.deepest > MAX_NESTING { self.too_long() } else { self.postfix(node, start) };
        }
        self.deepest = self.deepest.max(outer_deepest);
        node
    }

    #[cold]
    fn missing_operand(&mut self) -> NodeId {
        self.fail(self.advice_for_operand().unwrap_or_else(|| self.expectation("an expression")));
        if self.kind == Invalid {
            self.ast.has_lost_items |= self.peek(1) == End;
            return self.leaf(|_| Node::Error);
        }
        self.error_node()
    }

    pub(super) fn prefix(&mut self, op: UnaryOp) -> NodeId {
        self.nested(self.head, |this| {
            let start = this.bump_as(Role::Prefix).span.start;
            let operand = this.operand();
            this.node(Node::Unary { op, operand }, start)
        })
    }

    pub(super) fn postfix(&mut self, base: NodeId, start: u32) -> NodeId {
        let opener = self.position;
        if self.kind == OpenBracket {
            return self.bracketed(|this| {
                this.bump_as(Role::Applied);
                let index = if matches!(this.kind, DotDot | Colon) { NodeId::NONE } else { this.expression() };
                if matches!(this.kind, DotDot | DotDotEqual | Colon) {
                    return this.slice(opener, [base, index], start);
                }
                this.close(opener, CloseBracket);
                this.node(Node::Index { base, index }, start)
            });
        }
        if self.kind == OpenParen {
            return self.bracketed(|this| {
                let args = this.arguments(this.stacks.nodes.len());
                this.node(Node::Apply { callee: base, args }, start)
            });
        }
        let operator = self.bump();
        if operator.kind == Question {
            self.uses(Extension::Try, operator.span);
            if self.starts_expression()
                && !matches!(self.kind, Minus | OpenBracket | OpenParen | If)
                && !self.at_word(Symbol::IS)
                && !self.starts_line(self.position)
            {
                self.fail(self.foreign_question(opener));
                return self.node(Node::Error, start);
            }
            return self.node(Node::Try { operand: base }, start);
        }
        if self.kind == Integer {
            return self.tuple_part(base, start);
        }
        let name = self.member_name("a field name");
        if (self.kind == OpenParen || self.kind == ColonColon && self.peek(1) == Less) && !self.is_lost {
            return self.method_call(base, opener, name, start);
        }
        self.node(Node::Field { base, name: name.symbol }, start)
    }

    /// Reads the rest of a slice, from its `..`.
    fn slice(&mut self, opener: usize, [base, low]: [NodeId; 2], start: u32) -> NodeId {
        if self.kind != DotDot {
            self.report(self.foreign_slice());
        }
        let dots = self.bump_as(Role::Range).span;
        self.uses(Extension::Slice, dots);
        let high = if self.kind == CloseBracket { NodeId::NONE } else { self.expression() };
        self.close(opener, CloseBracket);
        let parts = self.tree.lists.push(&[base, low, high]);
        self.node(Node::Slice { parts }, start)
    }

    fn group(&mut self) -> NodeId {
        let opener = self.position;
        let start = self.bump().span.start;
        if self.kind == CloseParen {
            return self.tuple(opener, None);
        }
        let inner = self.expression();
        if self.kind == Comma {
            return self.tuple(opener, Some(inner));
        }
        let is_range = matches!(self.kind, DotDot | DotDotEqual);
        self.close(opener, CloseParen);
        if is_range {
            return self.node(Node::Error, start);
        }
        self.tree.spans[inner] = self.relative(self.since(start));
        inner
    }

    /// What starts with a name: a variable, constant, conversion, call or construction.
    fn named(&mut self) -> NodeId {
        let token = self.token();
        let start = token.span.start;
        let is_path = match self.peek(1) {
            OpenParen => {
                if let Some(primitive) = Primitive::named(token.name) {
                    let target = self.leaf(|_| Node::Primitive(primitive));
                    return self.conversion(Cast::Convert, target, start);
                }
                true
            }
            Less => match Cast::named(token.name) {
                Some(cast) if self.has_conversion_target() => return self.cast(cast),
                _ => self.lacks_colons(1),
            },
            OpenBrace => self.is_construction(1),
            Colon if self.at_next_statement() => return self.missing_operand(),
            next => next == ColonColon,
        };
        if !is_path {
            return self.leaf(|span| Node::Name { symbol: token.name, start: span.start });
        }
        let path = self.value_path();
        match self.kind {
            OpenParen => self.bracketed(|this| this.call(path, start)),
            OpenBrace if self.is_construction(0) => self.construction(path, start),
            _ => self.node(Node::Path(path), start),
        }
    }

    fn cast(&mut self, cast: Cast) -> NodeId {
        let word = self.bump().span;
        match cast {
            Cast::Wrap => self.uses(Extension::WrapConversion, word),
            Cast::Nearest => self.uses(Extension::NearestConversion, word),
            _ => {}
        }
        self.bump_as(Role::OpenAngle);
        let target = self.ty();
        if !self.eat_closing_angle() || self.kind != OpenParen {
            self.expected("`>`");
            return self.node(Node::Error, word.start);
        }
        self.conversion(cast, target, word.start)
    }

    #[inline]
    fn conversion(&mut self, cast: Cast, target: NodeId, start: u32) -> NodeId {
        self.bracketed(|this| {
            let opener = this.position;
            this.bump_as(Role::Applied);
            let operand = this.expression();
            this.eat(Comma);
            this.close(opener, CloseParen);
            this.node(Node::Convert { cast, target, operand }, start)
        })
    }

    fn call(&mut self, callee: PathId, start: u32) -> NodeId {
        let args = self.arguments(self.stacks.nodes.len());
        self.node(Node::Call { callee, args }, start)
    }

    /// Reads `(…)`, and gives the nodes stacked since `mark` followed by the arguments.
    #[inline]
    pub(super) fn arguments(&mut self, mark: usize) -> cerune_base::List {
        let opener = self.position;
        self.bump_as(Role::Applied);
        self.list(opener, CloseParen, |this| {
            let argument = if this.kind == Ampersand { this.inout_argument() } else { this.expression() };
            this.stacks.nodes.push(argument);
        });
        self.close_list(mark)
    }

    /// An argument that starts with `&`.
    fn inout_argument(&mut self) -> NodeId {
        let start = self.start();
        let place =
            self.inout(Extension::Inout, "`&` alone lets the function change its argument", Self::lent_argument);
        if self.at_word(Symbol::IS) { self.operators(place, start, 0) } else { place }
    }

    /// Takes in any operators but `is`, so that the error shows all that is no place.
    fn lent_argument(&mut self) -> NodeId {
        let start = self.start();
        let first = self.operand();
        if self.at_word(Symbol::IS) { first } else { self.operators(first, start, 0) }
    }

    /// `&`, and the place that `read` takes.
    pub(super) fn inout(&mut self, extension: Extension, without_mut: &str, read: fn(&mut Self) -> NodeId) -> NodeId {
        let ampersand = self.bump_as(Role::Prefix).span;
        self.uses(extension, ampersand);
        if self.kind == Mut {
            let word = self.bump().span;
            self.report(self.error(word, without_mut).fix("remove it", [(Span::new(word.start, self.start()), "")]));
        }
        let is_grouped = self.kind == OpenParen;
        let place = read(self);
        let is_place = self.check_place(place, is_grouped, "`&` needs a variable, or a field or element of one");
        self.node(if is_place { Node::Inout { place } } else { Node::Error }, ampersand.start)
    }

    /// Whether `node` is a name under any number of fields and indices. If not, reports `message`.
    pub(super) fn check_place(&mut self, node: NodeId, is_grouped: bool, message: &str) -> bool {
        let mut root = node;
        while let Node::Field { base, .. } | Node::Index { base, .. } = self.tree.nodes[root] {
            if self.kind == Equal && matches!(self.tree.nodes[root], Node::Field { .. }) {
                self.uses(Extension::FieldAssignment, self.span_of(node));
            }
            root = base;
        }
        let is_place = !is_grouped && matches!(self.tree.nodes[root], Node::Name { .. } | Node::Path(_));
        if !is_place {
            self.report(self.error(self.span_of(node), message));
        }
        is_place
    }

    /// Whether the `{` that is `count` tokens ahead, after a path, opens a construction.
    fn is_construction(&self, count: usize) -> bool {
        let (first, second) = (self.peek(count + 1), self.peek(count + 2));
        match self.head {
            Head::Outside => true,
            Head::Bracketed => matches!((first, second), (CloseBrace | DotDot, _) | (Name, Colon | Comma | CloseBrace)),
            // These cannot be blocks. They are read as constructions so that the error can say what is wrong.
            Head::Bare => match (first, second) {
                (CloseBrace, OpenBrace) | (DotDot, _) => true,
                (Name, Colon) if matches!(self.peek(count + 3), For | While) => false,
                (Name, Colon) => {
                    let rest = &self.tokens[self.position + count + 3..];
                    let stop = rest.iter().position(|token| {
                        matches!(token.kind, Equal | GreaterEqual | ShiftRightEqual | Semicolon | CloseBrace)
                    });
                    stop.is_some_and(|stop| rest[stop].kind == CloseBrace)
                }
                _ => false,
            },
        }
    }

    fn construction(&mut self, path: PathId, start: u32) -> NodeId {
        let node = self.bracketed(|this| {
            let (opener, mark) = (this.position, this.stacks.field_values.len());
            let mut base = NodeId::NONE;
            this.bump();
            this.list(opener, CloseBrace, |this| {
                if this.kind != DotDot {
                    return this.field_value();
                }
                if this.position > opener + 1 {
                    this.report(this.error(this.token().span, "`..base` must come before the fields"));
                }
                this.bump_as(Role::Prefix);
                base = this.expression();
            });
            let fields = Run::append(&mut this.tree.field_values, this.stacks.field_values.drain(mark..));
            let parts = this.tree.builds.push(Build { base, fields });
            this.node(Node::Build { path, parts }, start)
        });
        let span = self.since(start);
        match self.head {
            Head::Outside => {}
            Head::Bracketed => self.uses(Extension::ConstructionInHead, span),
            Head::Bare => {
                let error = self.error(span, "a construction needs parentheses here");
                let edits = [(Span::new(start, start), "("), (self.gap(), ")")];
                self.report(error.label("its `{` would open the block").fix("add them", edits));
            }
        }
        node
    }

    fn field_value(&mut self) {
        let name = self.name("a field name");
        let span = name.span.shifted(self.origin);
        if self.kind == Equal {
            self.replace(":", "a field's value follows `:`");
        } else if name.symbol == Symbol::MISSING {
            return;
        } else if !self.eat(Colon) {
            if !matches!(self.kind, Comma | CloseBrace) {
                self.expected("`:` and the field's value");
            }
            self.uses(Extension::FieldShorthand, span);
            let value = self.node(Node::Name { symbol: name.symbol, start: name.span.start }, span.start);
            return self.stacks.field_values.push(FieldValue { name, value });
        }
        let value = self.expression();
        self.stacks.field_values.push(FieldValue { name, value });
    }

    fn array(&mut self) -> NodeId {
        let (opener, mark) = (self.position, self.stacks.nodes.len());
        let start = self.bump().span.start;
        let mut length = None;
        self.list(opener, CloseBracket, |this| {
            let element = this.expression();
            this.stacks.nodes.push(element);
            let is_first = this.stacks.nodes.len() == mark + 1;
            if is_first && this.kind == Semicolon && matches!(this.peek(2), CloseBracket | ColonColon) {
                this.bump();
                length = Some(this.length());
                if this.kind == Comma {
                    this.expected("`]`");
                }
            } else if is_first && this.kind == Semicolon && !this.starts_line(this.position + 1) {
                let error = this.error(this.ahead(1).span, "the length in `[value; N]` is a number or a constant");
                this.bump();
                this.fail(error.note("`array_repeat(value, count)` takes any count"));
            }
        });
        let node = match length {
            Some(length) => {
                self.uses(Extension::RepeatLiteral, self.since(start));
                let value = self.stacks.nodes[mark];
                self.stacks.nodes.truncate(mark);
                Node::Repeat { value, length }
            }
            None => {
                if self.stacks.nodes.len() == mark {
                    self.uses(Extension::EmptyArray, self.since(start));
                }
                Node::Array { elements: self.close_list(mark) }
            }
        };
        self.node(node, start)
    }

    fn if_expression(&mut self) -> NodeId {
        let start = self.start();
        self.uses(Extension::IfExpression, self.token().span);
        let node = self.if_chain(Self::branch);

        if matches!(self.tree.nodes[node], Node::If { otherwise: NodeId::NONE, .. }) {
            // What stands in the place of `else` is then the one fault, and not a second for the brackets around.
            if self.kind == Name && !self.at_word(Symbol::IS) && !self.starts_line(self.position) {
                self.expected("`else`");
                return self.node(Node::Error, start);
            }
            let error = self.error(self.since(start), "an `if` expression needs an `else`");
            self.report(error.label("this has no value when the condition is false"));
            return self.node(Node::Error, start);
        }
        node
    }
}
