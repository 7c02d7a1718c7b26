//! Recursive descent from tokens to the tree. This file is the cursor and the tree under construction.
//!
//! Invariant: every loop takes a token or ends, and every recursion passes through `nested`, so no text hangs the
//! parser or exhausts its stack. `recovery` says what happens after an error; `advice` knows what beginners write.

mod advice;
mod closure;
mod expression;
mod foreign_closure;
mod format;
mod item;
mod method;
mod pattern;
mod recovery;
mod statement;
mod tuple;
mod types;
mod value_block;

use std::mem::take;

use cerune_base::{List, Span, Symbol};

use crate::{Arm, Ast, Binding, Extension, FieldValue, LocalId, MAX_ERRORS, MAX_NESTING, Name, Node, NodeId};
use crate::{Role, Source, Token, TokenKind, Tree};

/// The rows of lists that are still open. Lists nest, so each is moved to the tree only when it closes.
#[derive(Default)]
pub(crate) struct Stacks {
    nodes: Vec<NodeId>,
    field_values: Vec<FieldValue>,
    arms: Vec<Arm>,
    patterns: Vec<crate::Pattern>,
    field_patterns: Vec<crate::FieldPattern>,
    /// The bindings whose scope has not ended, as rows of the tree.
    bindings: Vec<usize>,
}

/// Where an expression stands in the head of an `if`, `while` or `match`, which decides what `Name {` means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Head {
    Outside,
    /// The `{` opens the block.
    Bare,
    /// The `{` opens a construction, though not in v0.2.
    Bracketed,
}

struct Cursor<'a> {
    source: Source<'a>,
    tokens: &'a mut [Token],
    position: usize,
    /// Of the token at `position`, or of what is left of it once a `>` is split off.
    kind: TokenKind,
    /// Where the last token taken ends.
    end: u32,

    ast: &'a mut Ast,
    tree: Tree,
    stacks: Stacks,
    /// Where the item starts, which the tree's spans count from.
    origin: u32,
    first_binding: usize,
    /// Of the item.
    owner: crate::Owner,
    scope_depth: u32,
    /// The depth of the scope in which the `is` of the head or guard at hand binds; 0 outside any.
    head_scope: u32,
    head: Head,
    depth: u32,
    /// The greatest depth within the operand being read. A postfix operator adds to it.
    deepest: u32,

    /// The position of the token that starts the innermost statement or item.
    statement_start: usize,
    /// From when the parser loses its way until it next finds it, errors are not reported.
    is_lost: bool,
    /// Nor is a second one about the token where that happened.
    failed_at: Option<usize>,
    /// Every error met, reported or not.
    error_count: usize,
    /// How many more may be reported.
    error_budget: usize,
}

pub(crate) fn parse(source: Source, stacks: &mut Stacks, ast: &mut Ast) {
    let mut tokens = take(&mut ast.tokens);
    let mut cursor = Cursor {
        source,
        kind: tokens[0].kind,
        tokens: &mut tokens,
        position: 0,
        end: source.part.start,
        tree: take(&mut ast.declarations),
        stacks: take(stacks),
        ast,
        origin: 0,
        first_binding: 0,
        owner: crate::Owner::NONE,
        scope_depth: 0,
        head_scope: 0,
        head: Head::Outside,
        depth: 0,
        deepest: 0,
        statement_start: 0,
        is_lost: false,
        failed_at: None,
        error_count: 0,
        error_budget: MAX_ERRORS,
    };
    cursor.file();
    (*stacks, ast.declarations) = (cursor.stacks, cursor.tree);
    ast.tokens = tokens;
}

impl Cursor<'_> {
    #[inline(always)]
    fn token(&self) -> Token {
        self.tokens[self.position]
    }

    #[inline(always)]
    fn start(&self) -> u32 {
        self.token().span.start
    }

    #[inline(always)]
    fn ahead(&self, count: usize) -> Token {
        self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    #[inline(always)]
    fn peek(&self, count: usize) -> TokenKind {
        self.tokens.get(self.position + count).map_or(TokenKind::End, |token| token.kind)
    }

    #[inline(always)]
    fn at_word(&self, word: Symbol) -> bool {
        self.kind == TokenKind::Name && self.token().name == word
    }

    /// Takes a token that is not `End`.
    #[inline(always)]
    fn bump(&mut self) -> Token {
        let token = self.token();
        self.end = token.span.end;
        self.position += 1;
        self.kind = self.tokens[self.position].kind;
        token
    }

    #[inline(always)]
    fn bump_as(&mut self, role: Role) -> Token {
        self.tokens[self.position].role = role;
        self.bump()
    }

    #[inline(always)]
    fn eat(&mut self, kind: TokenKind) -> bool {
        let is_there = self.kind == kind;
        if is_there {
            self.bump();
        }
        is_there
    }

    #[inline(always)]
    fn expect(&mut self, kind: TokenKind) -> bool {
        self.eat(kind) || {
            self.expected(&kind.describe());
            false
        }
    }

    /// Takes a name, which an error message would call `what`.
    #[inline(always)]
    fn name(&mut self, what: &str) -> Name {
        let (symbol, span) = match self.kind {
            TokenKind::Name => (self.token().name, self.bump().span),
            _ => self.missing_name(what),
        };
        Name { symbol, span: self.relative(span) }
    }

    /// Takes the name after a `.` or `::`.
    #[inline]
    fn member_name(&mut self, what: &str) -> Name {
        if self.start() != self.end && self.at_next_statement() {
            self.expected(what);
            return Name { symbol: Symbol::MISSING, span: self.relative(self.gap()) };
        }
        self.unreserve();
        self.name(what)
    }

    fn text(&self, span: Span) -> &str {
        &self.source.text[span.range()]
    }

    /// From `start` through the last token taken; empty if none has been since.
    #[inline(always)]
    fn since(&self, start: u32) -> Span {
        Span::new(start.min(self.end), self.end)
    }

    #[inline(always)]
    fn relative(&self, span: Span) -> Span {
        Span::new(span.start - self.origin, span.end - self.origin)
    }

    fn span_of(&self, node: NodeId) -> Span {
        self.tree.spans[node].shifted(self.origin)
    }

    /// Adds a node that runs from `start` through the last token taken.
    #[inline(always)]
    fn node(&mut self, node: Node, start: u32) -> NodeId {
        self.tree.spans.push(self.relative(self.since(start)));
        self.tree.nodes.push(node)
    }

    /// Adds a node for the current token alone, and takes it.
    #[inline(always)]
    fn leaf(&mut self, make: impl FnOnce(Span) -> Node) -> NodeId {
        let span = self.bump().span;
        self.node(make(self.relative(span)), span.start)
    }

    fn error_node(&mut self) -> NodeId {
        self.node(Node::Error, self.end)
    }

    /// Moves the nodes stacked since `mark` to the tree.
    #[inline]
    fn close_list(&mut self, mark: usize) -> List {
        let list = self.tree.lists.push(&self.stacks.nodes[mark..]);
        self.stacks.nodes.truncate(mark);
        list
    }

    fn uses(&mut self, extension: Extension, span: Span) {
        self.ast.extensions.record(extension, span);
    }

    /// Runs `parse` one level deeper, where `head` holds.
    #[inline(always)]
    fn nested(&mut self, head: Head, parse: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        if self.depth == MAX_NESTING {
            return self.too_deep();
        }
        let outer = std::mem::replace(&mut self.head, head);
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let node = parse(self);
        self.depth -= 1;
        self.head = outer;
        node
    }

    /// Runs `parse` inside brackets other than grouping parentheses.
    #[inline(always)]
    fn bracketed(&mut self, parse: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.nested(if self.head == Head::Outside { Head::Outside } else { Head::Bracketed }, parse)
    }

    /// Reads `element`s between commas, through the `closer` of the bracket at position `opener`.
    #[inline(always)]
    fn list(&mut self, opener: usize, closer: TokenKind, mut element: impl FnMut(&mut Self)) {
        let mut closer_position = None;
        while !self.eat(closer) {
            let before = self.position;
            element(self);
            let goes_on = self.eat(TokenKind::Comma) || self.kind == closer;
            if !goes_on && !self.recover_list(opener, closer, before, &mut closer_position) {
                return;
            }
        }
    }

    #[inline(always)]
    fn open_scope(&mut self) -> usize {
        self.scope_depth += 1;
        self.stacks.bindings.len()
    }

    /// Ends the scope at the last token taken.
    #[inline]
    fn close_scope(&mut self, mark: usize) {
        self.scope_depth -= 1;
        for row in self.stacks.bindings.drain(mark..) {
            self.tree.bindings[row].scope.end = self.end - self.origin;
        }
    }

    /// Makes `binding` visible from the last token taken on.
    #[inline]
    fn declare(&mut self, binding: Binding) -> LocalId {
        let row = self.tree.bindings.len();
        let scope = Span::new(self.end - self.origin, u32::MAX);
        self.tree.bindings.push(Binding { scope, depth: self.scope_depth, ..binding });
        self.stacks.bindings.push(row);
        LocalId((row - self.first_binding) as u32)
    }
}
