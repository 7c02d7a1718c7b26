//! The arms of `if` and `match` that may give a value.
//!
//! An `if` or `match` that starts an item of a value block may be a statement or the block's value, and only its end
//! tells which. So it is read in a way that suits both, and nothing is read twice.

use super::statement::Ending;
use super::{Cursor, Head};
use crate::TokenKind::*;
use crate::{Extension, MAX_NESTING, Node, NodeId, Role};

/// What an `if` or `match` is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Statement,
    Value,
    Either,
}

enum Item {
    Statement(NodeId),
    Value(NodeId),
}

impl Cursor<'_> {
    /// A branch of an `if` expression.
    pub(super) fn branch(&mut self) -> NodeId {
        let block = self.undecided_branch();
        match self.tree.nodes[block] {
            Node::ValueBlock { statements, value }
                if self.tree.lists[statements].is_empty() && value != NodeId::NONE =>
            {
                self.tree.nodes.rows.pop();
                self.tree.spans.rows.pop();
                value
            }
            _ => block,
        }
    }

    fn undecided_branch(&mut self) -> NodeId {
        if self.kind != OpenBrace && !self.seek_brace() {
            return self.error_node();
        }
        let scope = self.open_scope();
        let block = self.value_block(Role::Branch);
        self.close_scope(scope);
        block
    }

    fn value_block(&mut self, role: Role) -> NodeId {
        let (opener, mark, outer_statement) = (self.position, self.stacks.nodes.len(), self.statement_start);
        let outer_head = std::mem::replace(&mut self.head, Head::Outside);
        let start = self.bump_as(role).span.start;
        let mut value = NodeId::NONE;
        while !self.eat(CloseBrace) {
            match self.block_item() {
                Some(Item::Statement(statement)) => self.stacks.nodes.push(statement),
                Some(Item::Value(last)) => value = last,
                None => {
                    self.unclosed_block(opener);
                    break;
                }
            }
        }
        (self.head, self.statement_start) = (outer_head, outer_statement);
        if role == Role::Block || self.stacks.nodes.len() > mark {
            self.uses(Extension::ValueBlock, self.since(start));
        }
        let statements = self.close_list(mark);
        self.node(Node::ValueBlock { statements, value }, start)
    }

    /// A value is always followed by `}`.
    fn block_item(&mut self) -> Option<Item> {
        let is_declaration = self.peek(1) == Colon
            || self.at_parts()
            || self.kind == Name && matches!(self.peek(1), Name | Mut) && self.ahead(1).name != cerune_base::Symbol::IS;
        if is_declaration || !self.starts_expression() {
            return self.statement().map(Item::Statement);
        }
        self.find_way();
        self.statement_start = self.position;
        let (start, is_grouped) = (self.start(), self.kind == OpenParen);
        if matches!(self.kind, If | Match) {
            return Some(self.branching_item());
        }
        let first = self.operand();
        if self.at_assignment() || self.kind == Semicolon && self.can_be_performed(first, is_grouped) {
            return Some(Item::Statement(self.simple_statement_from(first, start, is_grouped, Ending::Semicolon)));
        }
        Some(self.last_item(first, start))
    }

    /// The expression that starts with `first`, which should end the block.
    fn last_item(&mut self, first: NodeId, start: u32) -> Item {
        let value = self.operators(first, start, 0);
        if self.kind == Semicolon && self.peek(1) == CloseBrace {
            self.replace("", "the value of a block takes no `;`");
        }
        if self.kind == CloseBrace {
            return Item::Value(value);
        }
        if self.kind == Semicolon {
            let error = self.error(self.since(start), "the value of this expression is not used");
            self.report(error.note("only the last item of a block is its value"));
        }
        self.semicolon();
        Item::Statement(self.node(Node::Perform { call: value }, start))
    }

    fn branching_item(&mut self) -> Item {
        let start = self.start();
        let mut node = self.nested(Head::Outside, |this| match this.kind {
            If => this.if_chain(Self::undecided_branch),
            _ => this.match_arms(Usage::Either),
        });
        let bodies = self.bodies(node);
        let gives_value =
            |&body: &NodeId| !matches!(self.tree.nodes[body], Node::ValueBlock { value: NodeId::NONE, .. });
        let goes_on = matches!(self.kind, CloseBrace | Dot | OpenBracket | Question)
            || self.kind.is_binary_operator()
            || self.at_word(cerune_base::Symbol::IS) && !matches!(self.peek(1), Colon | Equal);
        let has_else = !matches!(self.tree.nodes[node], Node::If { otherwise: NodeId::NONE, .. });
        if !(goes_on && has_else && bodies.iter().any(gives_value)) {
            bodies.into_iter().for_each(|body| self.mark_as_block(body));
            return Item::Statement(node);
        }
        while matches!(self.kind, Dot | OpenBracket | Question) {
            self.deepest += 1;
            node = if self.deepest > MAX_NESTING { self.too_long() } else { self.postfix(node, start) };
        }
        self.last_item(node, start)
    }

    fn bodies(&self, node: NodeId) -> Vec<NodeId> {
        match self.tree.nodes[node] {
            Node::If { branches, otherwise } => {
                self.tree.lists[branches].iter().skip(1).step_by(2).copied().chain(otherwise.get()).collect()
            }
            Node::Match { arms, .. } => self.tree[self.tree.matches[arms]].iter().map(|arm| arm.body).collect(),
            _ => Vec::new(),
        }
    }

    /// Tells the formatter that the braces of `body` hold statements.
    fn mark_as_block(&mut self, body: NodeId) {
        let start = self.span_of(body).start;
        let opener = self.tokens.partition_point(|token| token.span.start < start);
        if let Some(token) = self.tokens.get_mut(opener).filter(|token| token.role == Role::Branch) {
            token.role = Role::Block;
        }
    }

    /// What follows the `=>` of an arm.
    pub(super) fn arm_body(&mut self, usage: Usage) -> NodeId {
        let (start, is_grouped) = (self.start(), self.kind == OpenParen);
        let statement = match (self.kind, usage) {
            (OpenBrace, Usage::Statement) => return self.block_in_scope(),
            (OpenBrace, _) => return self.value_block(Role::Block),
            (Return | Break | Continue, _) | (Print | Flush, Usage::Statement | Usage::Either) => {
                let statement = self.keyword_statement();
                self.node(statement, start)
            }
            (_, Usage::Value) => return self.expression(),
            (Mut | While | For, _) | (If | Match, Usage::Statement) => return self.unbraced_arm(),
            _ if self.peek(1) == Colon || self.at_parts() || self.at_word(cerune_base::Symbol::LET) => {
                return self.unbraced_arm();
            }
            _ => {
                let first = self.operand();
                if usage == Usage::Either && !self.at_assignment() {
                    return self.operators(first, start, 0);
                }
                self.simple_statement_from(first, start, is_grouped, Ending::Arm)
            }
        };
        self.uses(Extension::StatementArm, self.since(start));
        if usage == Usage::Statement {
            return statement;
        }
        let statements = self.tree.lists.push(&[statement]);
        self.node(Node::ValueBlock { statements, value: NodeId::NONE }, start)
    }
}
