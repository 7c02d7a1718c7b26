//! Blocks and statements.

use cerune_base::{Span, Symbol};

use super::expression::INFIX;
use super::tuple::Parts;
use super::value_block::Usage;
use super::{Cursor, Head};
use crate::TokenKind::*;
use crate::{BinaryOp, Binding, Extension, LocalId, LocalKind, Loop, Node, NodeId, Role, Token};

pub(super) const NOT_ASSIGNABLE: &str = "only a variable, or a field or element of one, can be assigned";

#[derive(Clone, Copy)]
struct LoopStart {
    label: Option<Token>,
    keyword: u32,
}

/// What follows an assignment or a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Semicolon,
    /// The rest of a `for` header, which takes no calls.
    Header,
    /// The next arm of a `match`.
    Arm,
}

impl Cursor<'_> {
    pub(super) fn block(&mut self) -> NodeId {
        let scope = self.open_scope();
        let block = self.block_in_scope();
        self.close_scope(scope);
        block
    }

    /// A block that shares its scope with parameters, or with the bindings of a loop or pattern.
    pub(super) fn block_in_scope(&mut self) -> NodeId {
        self.block_led_by(NodeId::NONE)
    }

    /// The same, after the statement `first` unless that is `NONE`.
    #[inline(always)]
    fn block_led_by(&mut self, first: NodeId) -> NodeId {
        if self.kind != OpenBrace && !self.seek_brace() {
            return self.error_node();
        }
        self.nested(Head::Outside, |this| {
            let (opener, mark, outer_statement) = (this.position, this.stacks.nodes.len(), this.statement_start);
            let start = this.bump_as(Role::Block).span.start;
            this.stacks.nodes.extend(first.get());
            while !this.eat(CloseBrace) {
                let Some(statement) = this.statement() else {
                    this.unclosed_block(opener);
                    break;
                };
                this.stacks.nodes.push(statement);
            }
            this.statement_start = outer_statement;
            let statements = this.close_list(mark);
            this.node(Node::Block { statements }, start)
        })
    }

    /// Takes at least one token; or gives `None` where every open block must end.
    #[inline]
    pub(super) fn statement(&mut self) -> Option<NodeId> {
        self.find_way();
        self.statement_start = self.position;
        let start = self.start();
        let node = match self.kind {
            Name => match self.peek(1) {
                Colon if matches!(self.peek(2), For | While) => return Some(self.labelled_loop()),
                Colon => self.variable(),
                OpenParen if self.at_parts() => self.unpacking(),
                Name if self.at_word(Symbol::LET) && matches!(self.peek(2), OpenParen | ColonColon) => {
                    return Some(self.bad_statement(self.pattern_in_let()));
                }
                Name | Mut if self.at_word(Symbol::LET) => self.variable(),
                Name | Fn | Type | Enum | String | OpenBrace => return self.odd_statement(),
                Less if self.token().name.as_str() == "impl" => return Some(self.bad_statement(self.impl_error())),
                _ => return Some(self.simple_statement(true)),
            },
            Mut => self.variable(),
            OpenParen if self.at_parts() => self.unpacking(),
            _ if self.peek(1) == Colon && self.kind.is_keyword() => self.variable(),
            If => return Some(self.if_chain(Self::block)),
            While => return Some(self.while_loop(None)),
            For => return Some(self.for_loop(None)),
            Match => return Some(self.match_arms(Usage::Statement)),
            Return | Print | Flush | Break | Continue => self.keyword_statement(),
            _ => return self.odd_statement(),
        };
        self.semicolon();
        Some(self.node(node, start))
    }

    /// `return`, `break`, `continue`, `print` or `flush`, up to what ends it.
    #[inline(always)]
    pub(super) fn keyword_statement(&mut self) -> Node {
        match self.kind {
            Return => {
                self.bump();
                let has_value = !matches!(self.kind, Semicolon | CloseBrace | Comma);
                Node::Return { value: if has_value { self.expression() } else { NodeId::NONE } }
            }
            Print => self.print(),
            Flush => self.flush(),
            _ => self.jump(),
        }
    }

    fn jump(&mut self) -> Node {
        let is_break = self.bump().kind == Break;
        let (mut label, start) = (Symbol::MISSING, self.start() - self.origin);
        if self.kind == Name && matches!(self.peek(1), Semicolon | Comma | CloseBrace) {
            let token = self.bump();
            self.uses(Extension::Label, token.span);
            label = token.name;
        }
        if is_break { Node::Break { label, start } } else { Node::Continue { label, start } }
    }

    fn labelled_loop(&mut self) -> NodeId {
        let label = self.bump();
        self.uses(Extension::Label, label.span);
        self.bump();
        if self.kind == For { self.for_loop(Some(label)) } else { self.while_loop(Some(label)) }
    }

    /// What is not a statement, or only looks like the start of one.
    #[cold]
    fn odd_statement(&mut self) -> Option<NodeId> {
        let span = self.token().span;
        let error = match self.kind {
            End => return None,
            _ if self.at_outermost_item() && self.depth > 0 && !self.is_closed_later() => return None,
            _ if self.at_item() => {
                let error = self.error(span, "a declaration cannot stand inside a block");
                let error = error.note("move it to the top level of the file");
                match self.kind {
                    Fn => error.note("or keep a closure in a variable: `twice: = fn(x: i64) => x * 2;`"),
                    Const => error.note("or declare a variable, which never changes unless it is `mut`: `x: = 1;`"),
                    _ => error,
                }
            }
            Name if let Some(error) = self.missing_feature() => error,
            Star if self.peek(1) == Name => self.needless_star(),
            Name if self.peek(1) == Name && self.text(span) == "impl" => self.impl_error(),
            Name if self.peek(1) == OpenBrace && self.text(span) == "loop" => {
                self.replace("while true", "there is no `loop`");
                self.block();
                return Some(self.node(Node::Error, span.start));
            }
            Name if self.peek(1) == Name
                && matches!(self.peek(2), Equal | Colon)
                && !self.starts_line(self.position + 1) =>
            {
                self.foreign_variable();
                let binding = Binding { is_writable: true, ..self.binding(LocalKind::Variable, false) };
                let node = self.initializer(binding);
                self.semicolon();
                return Some(self.node(node, span.start));
            }
            Name if self.peek(1) == Name
                && let Some(advice) = self.advice_for_two_names() =>
            {
                advice
            }
            Semicolon => {
                self.replace("", "this `;` ends no statement");
                return Some(self.node(Node::Error, span.start));
            }
            OpenBrace => {
                self.report(
                    self.error(span, "a block cannot stand alone").fix("write `if true`", [(span, "if true {")]),
                );
                return Some(self.block());
            }
            Else => {
                // In `}; else`, the `;` has been reported.
                let is_after_error =
                    self.ast.diagnostics.last().is_some_and(|error| error.location.span.end == self.end);
                self.is_lost |= is_after_error;
                self.fail(self.error(span, "this `else` follows no `if`"));
                self.bump();
                return Some(if self.kind == If { self.if_chain(Self::block) } else { self.block() });
            }
            _ if self.starts_expression() => return Some(self.simple_statement(true)),
            _ => self.expectation("a statement"),
        };
        Some(self.bad_statement(error))
    }

    /// An assignment or a call. `has_semicolon` is false in a `for` header, which takes only assignments.
    fn simple_statement(&mut self, has_semicolon: bool) -> NodeId {
        let (start, is_grouped) = (self.start(), self.kind == OpenParen);
        let place = self.operand();
        self.simple_statement_from(
            place,
            start,
            is_grouped,
            if has_semicolon { Ending::Semicolon } else { Ending::Header },
        )
    }

    pub(super) fn at_assignment(&self) -> bool {
        self.kind == Equal || INFIX[self.kind as usize].assigns
    }

    /// The rest of a simple statement, after its first operand.
    #[inline(always)]
    pub(super) fn simple_statement_from(
        &mut self,
        place: NodeId,
        start: u32,
        is_grouped: bool,
        ending: Ending,
    ) -> NodeId {
        let has_semicolon = ending != Ending::Header;
        let infix = INFIX[self.kind as usize];
        let mut end = None;
        let node = if self.at_assignment() {
            let is_place = match self.tree.nodes[place] {
                Node::Tuple { parts } if self.kind == Equal => self.check_targets(parts),
                _ => self.check_place(place, is_grouped, NOT_ASSIGNABLE),
            };
            if !has_semicolon && matches!(self.tree.nodes[place], Node::Index { .. }) {
                self.uses(Extension::ElementInForHeader, self.span_of(place));
            }
            let operator = self.bump().span;
            let value = self.expression();
            if !is_place && self.is_lost {
                // A call that is being typed has taken in the start of the next line. An editor still wants its names.
                Node::Perform { call: place }
            } else if !is_place {
                Node::Error
            } else if infix.assigns {
                self.uses(Extension::CompoundAssignment, operator);
                end = Some(self.end - self.origin);
                Node::Update { op: infix.op, place, value }
            } else {
                Node::Assign { place, value }
            }
        } else if has_semicolon && infix.precedence == 0 && self.can_be_performed(place, is_grouped) {
            Node::Perform { call: place }
        } else {
            self.unused_expression(place, start, has_semicolon)
        };
        if ending == Ending::Semicolon {
            self.semicolon();
        }
        let statement = self.node(node, start);
        if let Some(end) = end {
            // A stop in `op=` is blamed on a span without the `;`.
            self.tree.spans[statement].end = end;
        }
        statement
    }

    /// Whether the `(` with which `node` starts is not just that of its receiver or callee.
    fn is_all_grouped(&self, node: NodeId) -> bool {
        let first = match self.tree.nodes[node] {
            Node::MethodCall { args, .. } => self.tree.lists[args][0],
            Node::Apply { callee: first, .. } | Node::Try { operand: first } => first,
            _ => return true,
        };
        self.tree.spans[first].start != self.tree.spans[node].start
    }

    pub(super) fn can_be_performed(&self, node: NodeId, is_grouped: bool) -> bool {
        match self.tree.nodes[node] {
            Node::Try { .. } => true,
            Node::Call { .. } | Node::MethodCall { .. } | Node::Apply { .. } => {
                !(is_grouped && self.is_all_grouped(node))
            }
            _ => false,
        }
    }

    /// The expression stays in the tree, since it is often one that is being typed.
    #[cold]
    fn unused_expression(&mut self, first: NodeId, start: u32, has_semicolon: bool) -> Node {
        let operator = self.token().span;
        let value = self.operators(first, start, 0);
        let (span, before) = (self.since(start), Span::new(start, start));
        let error = self.error(span, "the value of this expression is not used");
        let error = match (self.advice_after_expression(), self.tree.nodes[value]) {
            (Some(advice), _) => advice,
            _ if !has_semicolon => self.error(span, "expected an assignment, such as `i += 1`"),
            _ if self.kind == CloseBrace => {
                let error = error.note("a block has no value; a function gives its result with `return`");
                error.fix("return it", [(before, "return "), (self.gap(), ";")])
            }
            (_, Node::Binary { op: BinaryOp::Eq, lhs, .. }) if lhs == first => {
                error.label("`==` compares").fix("to assign, write `=`", [(operator, "=")])
            }
            _ if self.kind == Semicolon => {
                error.label("only a call or an assignment can be a statement").fix("discard it", [(before, "_ = ")])
            }
            _ => self.bare_tuple().unwrap_or_else(|| self.expectation("`=`, `:` or `(`")),
        };
        self.fail(error);
        Node::Perform { call: value }
    }

    fn open_arguments(&mut self) -> bool {
        if self.kind == OpenParen {
            self.bump_as(Role::Applied);
            return true;
        }
        let word = self.tokens[self.position - 1].kind;
        self.fail(self.expectation("`(`").note(format!("`{word}` is written like a call")));
        false
    }

    pub(super) fn flush(&mut self) -> Node {
        self.bump();
        if self.open_arguments() {
            self.close(self.position - 1, CloseParen);
        }
        Node::Flush
    }

    pub(super) fn print(&mut self) -> Node {
        self.bump();
        let opener = self.position;
        if !self.open_arguments() {
            return Node::Error;
        }
        let value = self.expression();
        if self.kind == Comma {
            let error = self.error(self.token().span, "`print` takes one value");
            self.fail(error.note(r#"an f-string joins several: `print(f"{a} {b}");`"#));
        }
        self.close(opener, CloseParen);
        Node::Print { value }
    }

    #[inline]
    fn variable(&mut self) -> Node {
        let binding = self.binding(LocalKind::Variable, true);
        self.initializer(binding)
    }

    /// `let mut name: type`, where all but the name and the colon may be left out.
    fn binding(&mut self, kind: LocalKind, needs_colon: bool) -> Binding {
        if self.at_word(Symbol::LET) && matches!(self.peek(1), Name | Mut) {
            self.bump_as(Role::Keyword);
        } else {
            self.tokens[self.position].role = Role::WithoutLet;
        }
        let is_writable = self.eat(Mut);
        let name = self.name("a name for the variable");
        self.annotated(name, kind, is_writable, needs_colon)
    }

    /// From the colon of a binding on.
    #[inline(always)]
    pub(super) fn annotated(
        &mut self,
        name: crate::Name,
        kind: LocalKind,
        is_writable: bool,
        needs_colon: bool,
    ) -> Binding {
        let has_colon = self.eat(Colon);
        if !has_colon && needs_colon {
            self.missing_colon();
        }
        let is_inferred = self.at_word(Symbol::INFER) && self.peek(1) != ColonColon;
        if is_inferred {
            self.bump();
        }
        let annotation =
            if !has_colon || is_inferred || matches!(self.kind, Equal | In | Comma) { NodeId::NONE } else { self.ty() };
        Binding::new(name, kind, is_writable, annotation)
    }

    #[cold]
    fn missing_colon(&mut self) {
        if !matches!(self.kind, Equal | In | Comma) {
            return self.expected("`:`");
        }
        let error = self.error(self.gap(), "expected `:` after the name of a new variable");
        self.report(error.note("the type may follow it, or be left out").fix("add `:`", [(self.gap(), ":")]));
    }

    #[inline]
    pub(super) fn initializer(&mut self, binding: Binding) -> Node {
        let value = if self.eat(Equal) { self.expression() } else { self.missing_value("variable") };
        Node::Let { local: self.declare(binding), value }
    }

    #[cold]
    pub(super) fn missing_value(&mut self, owner: &str) -> NodeId {
        self.fail(self.expectation("`=`").note(format!("a {owner} gets its value where it is declared")));
        self.error_node()
    }

    /// `if`, and all its `else if`s in one loop.
    #[inline]
    pub(super) fn if_chain(&mut self, body: fn(&mut Self) -> NodeId) -> NodeId {
        let mark = self.stacks.nodes.len();
        let start = self.bump().span.start;
        let otherwise = loop {
            let (scope, condition) = self.binding_head();
            let then = body(self);
            self.close_scope(scope);
            self.stacks.nodes.extend([condition, then]);
            if self.eat(Else) {
                if !self.eat(If) {
                    break body(self);
                }
            } else if self.at_foreign_else_if() {
                self.replace("else if", format!("`{}` is written `else if`", self.token().name));
            } else {
                break NodeId::NONE;
            }
        };
        let branches = self.close_list(mark);
        self.node(Node::If { branches, otherwise }, start)
    }

    /// The head of an `if` or `while`, and the scope that it opens for what its `is` binds.
    #[inline(always)]
    fn binding_head(&mut self) -> (usize, NodeId) {
        let scope = self.open_scope();
        let outer = std::mem::replace(&mut self.head_scope, self.scope_depth);
        let condition = self.head_expression();
        self.head_scope = outer;
        (scope, condition)
    }

    fn while_loop(&mut self, label: Option<Token>) -> NodeId {
        let start = LoopStart { label, keyword: self.bump().span.start };
        let (scope, condition) = self.binding_head();
        let body = self.block();
        self.close_scope(scope);
        self.loop_node(Loop::While { condition, update: NodeId::NONE }, body, start)
    }

    fn loop_node(&mut self, head: Loop, body: NodeId, start: LoopStart) -> NodeId {
        let head = self.tree.loops.push(head);
        let repeated = self.node(Node::Loop { head, body }, start.keyword);
        start
            .label
            .map_or(repeated, |label| self.node(Node::Labelled { label: label.name, repeated }, label.span.start))
    }

    fn for_loop(&mut self, label: Option<Token>) -> NodeId {
        let start = LoopStart { label, keyword: self.bump().span.start };
        let is_bare_tuple = self.peek(2) == Comma && self.at_parts();
        let opener = (!is_bare_tuple && self.eat(OpenParen)).then(|| self.position - 1);
        if opener.is_none() {
            self.fail(self.bare_header());
            self.head = Head::Bare;
        } else if self.peek(1) == Name
            && self.peek(2) != Colon
            && let Some(error) = self.header_with_of()
        {
            return self.bad_statement(error);
        }
        let scope = self.open_scope();
        let first_start = self.start();
        let node = if self.at_parts() {
            let (whole, parts) = self.parts(LocalKind::Variable);
            if matches!(self.kind, In | Comma) {
                self.each_loop((whole, Some(parts)), opener, start)
            } else {
                let unpack = self.initialized_parts(whole, parts);
                let unpack = self.node(unpack, first_start);
                let whole = self.stacks.nodes.pop().expect("the whole is declared first");
                self.counted_loop(&[whole, unpack], opener, start)
            }
        } else if self.kind == OpenParen
            || self.kind == Name && !matches!(self.peek(1), Colon | Name | Mut | In | Comma)
        {
            let first = self.simple_statement(false);
            self.counted_loop(&[first], opener, start)
        } else {
            let is_foreign = self.kind == Name && self.peek(1) == Name && !self.at_word(Symbol::LET);
            if is_foreign {
                self.foreign_variable();
            }
            let mut binding = self.binding(LocalKind::Variable, !is_foreign);
            binding.is_writable |= is_foreign;
            if matches!(self.kind, In | Comma) {
                self.each_loop((binding, None), opener, start)
            } else {
                let first = self.initializer(binding);
                let first = self.node(first, first_start);
                self.counted_loop(&[first], opener, start)
            }
        };
        self.head = Head::Outside;
        self.close_scope(scope);
        node
    }

    fn close_header(&mut self, opener: Option<usize>) {
        if let Some(opener) = opener {
            self.close(opener, CloseParen);
        }
    }

    /// The rest of a three-part `for`, after its `first` part.
    fn counted_loop(&mut self, first: &[NodeId], opener: Option<usize>, start: LoopStart) -> NodeId {
        self.header_semicolon();
        let condition = self.expression();
        self.header_semicolon();
        let update = self.simple_statement(false);
        self.close_header(opener);
        let body = self.block();
        let rest = self.loop_node(Loop::While { condition, update }, body, start);
        let mark = self.stacks.nodes.len();
        self.stacks.nodes.extend(first);
        self.stacks.nodes.push(rest);
        let parts = self.close_list(mark);
        self.node(Node::For { parts }, start.keyword)
    }

    fn header_semicolon(&mut self) {
        if !self.expect(Semicolon) {
            while !matches!(self.kind, OpenBrace | CloseBrace | End)
                && !self.starts_afresh()
                && self.bump().kind != Semicolon
            {}
        }
    }

    /// The rest of a for-in, after its `first` binding.
    fn each_loop(
        &mut self,
        (first, mut parts): (Binding, Option<Parts>),
        opener: Option<usize>,
        start: LoopStart,
    ) -> NodeId {
        let first_lacks_type = self.note_omitted_type();
        let second = self.eat(Comma).then(|| {
            if parts.is_some() {
                self.report(self.error(first.name.span.shifted(self.origin), "the index of a loop has no parts"));
            }
            if !self.at_parts() {
                return self.binding(LocalKind::Element, true);
            }
            let (whole, own) = self.parts(LocalKind::Element);
            parts = Some(own);
            whole
        });
        let last_lacks_type = self.note_omitted_type();
        self.expect(In);
        let subject = if self.kind == Ampersand { self.lent_subject() } else { self.expression() };
        let range = matches!(self.kind, DotDot | DotDotEqual).then(|| (self.bump_as(Role::Range), self.expression()));
        self.close_header(opener);
        let first_kind = if range.is_some() || second.is_some() { LocalKind::Counter } else { LocalKind::Element };
        let is_extension = first_lacks_type || last_lacks_type || range.is_some() || parts.is_some();
        let first = self.declare_loop_variable(Binding { kind: first_kind, ..first }, is_extension);
        let second = second.map(|binding| self.declare_loop_variable(binding, is_extension));
        let unpack = parts.map_or(NodeId::NONE, |parts| {
            let start = parts.span().start + self.origin;
            let unpack = self.unpack(second.unwrap_or(first), parts);
            self.node(unpack, start)
        });
        let head = match (range, second) {
            (Some((dots, high)), _) => {
                self.uses(Extension::RangeLoop, dots.span);
                if second.is_some() {
                    self.report(self.error(dots.span, "a loop over a range has one variable, and no index"));
                }
                Loop::Range { local: first, low: subject, high, is_inclusive: dots.kind == DotDotEqual }
            }
            (None, Some(element)) => Loop::Each { index: first, element, subject },
            (None, None) => Loop::Each { index: LocalId::NONE, element: first, subject },
        };
        let body = self.block_led_by(unpack);
        self.loop_node(head, body, start)
    }

    /// `_` binds nothing, but in a header that v0.2 has, where it is an ordinary name.
    fn declare_loop_variable(&mut self, mut binding: Binding, is_extension: bool) -> LocalId {
        if is_extension && binding.name.symbol == Symbol::UNDERSCORE {
            binding.name.symbol = Symbol::MISSING;
        }
        self.declare(binding)
    }

    fn note_omitted_type(&mut self) -> bool {
        let previous = self.tokens[self.position - 1];
        if previous.kind == Colon {
            self.uses(Extension::OmittedLoopType, previous.span);
        }
        previous.kind == Colon
    }
}
