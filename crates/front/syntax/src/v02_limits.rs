//! The limits that the reference implementation puts on nesting, for `--std v0.2`.

use cerune_base::{Map, Span, Table};

use crate::{Ast, DeclKind, Item, Loop, Node, NodeId, TokenKind, Tree};

const MOST_BRACKETS: usize = 16;
const MOST_NESTING: u32 = 16;
const MOST_HEIGHT: u32 = 32;

/// The first place where a tree without errors or extensions passes one, and what there is too much of.
pub fn first_excess(ast: &Ast) -> Option<(Span, String)> {
    // Where each pair of parentheses ends, by its start.
    let (mut open, mut parentheses) = (Vec::new(), Map::default());
    for token in &ast.tokens {
        if token.kind.is_opener() {
            if open.len() == MOST_BRACKETS {
                return Some((token.span, format!("{MOST_BRACKETS} brackets open at once")));
            }
            open.push(token.span.start);
        } else if token.kind.is_closer()
            && let (Some(start), TokenKind::CloseParen) = (open.pop(), token.kind)
        {
            parentheses.insert(start, token.span.end);
        }
    }
    let mut depths = [&ast.declarations, &ast.script].map(|tree| Table::filled(tree.nodes.len(), Depth::default()));
    let excesses = ast.items.iter().filter_map(|item| {
        let depths = &mut depths[usize::from(matches!(item.kind, DeclKind::TopLevel { .. }))];
        Walk { ast, tree: ast.tree(item), item, parentheses: &parentheses, depths }.first_excess()
    });
    excesses.min_by_key(|(span, _)| span.start)
}

/// What lies around a node.
#[derive(Clone, Copy, Default)]
struct Depth {
    blocks: u32,
    /// Those that the grammar calls `Expr`, which an operand is not.
    expressions: u32,
    /// From the root of its expression tree, which is 1.
    level: u32,
}

impl Depth {
    fn operand(self) -> Self {
        Self { level: self.level + 1, ..self }
    }

    fn expression(self) -> Self {
        Self { expressions: self.expressions + 1, ..self.operand() }
    }

    fn within(self, blocks: u32) -> Self {
        Self { blocks: self.blocks + blocks, ..self }
    }
}

struct Walk<'a> {
    ast: &'a Ast,
    tree: &'a Tree,
    item: &'a Item,
    parentheses: &'a Map<u32, u32>,
    depths: &'a mut Table<NodeId, Depth>,
}

impl Walk<'_> {
    /// Goes backward, so that each node is met after its parent.
    fn first_excess(mut self) -> Option<(Span, String)> {
        let (tree, outermost) = (self.tree, Depth::default().expression());
        match self.item.kind {
            DeclKind::Constant { value, .. } => self.set([value], outermost),
            DeclKind::Type { variants, .. } => {
                let fields = tree[variants].iter().flat_map(|variant| &tree[variant.fields]);
                self.set(fields.map(|field| field.default), outermost);
            }
            _ => {}
        }
        let excesses = self.item.nodes.range().rev().filter_map(|index| {
            let node = NodeId(index as u32);
            let (span, mut depth) = (tree.spans[node].shifted(self.item.span.start), self.depths[node]);
            depth.expressions += self.parentheses_around(span);
            self.pass_down(node, depth);
            if depth.blocks + depth.expressions > MOST_NESTING {
                Some((span, format!("{MOST_NESTING} levels of blocks, `else if`s and expressions")))
            } else {
                let is_too_high = depth.blocks + depth.level > MOST_HEIGHT;
                is_too_high.then(|| (span, format!("{MOST_HEIGHT} levels of blocks and operations")))
            }
        });
        excesses.min_by_key(|(span, _)| span.start)
    }

    fn parentheses_around(&self, mut span: Span) -> u32 {
        let (tokens, mut count) = (&self.ast.tokens, 0);
        while self.parentheses.get(&span.start) == Some(&span.end) {
            let closer = tokens.partition_point(|token| token.span.end < span.end);
            span = Span::new(self.ast.token_from(span.start + 1).span.start, tokens[closer - 1].span.end);
            count += 1;
        }
        count
    }

    fn set(&mut self, nodes: impl IntoIterator<Item = NodeId>, depth: Depth) {
        nodes.into_iter().filter_map(NodeId::get).for_each(|node| self.depths[node] = depth);
    }

    fn pass_down(&mut self, node: NodeId, depth: Depth) {
        let tree = self.tree;
        let all = |list| tree.lists[list].iter().copied();
        let (operand, expression) = (depth.operand(), depth.expression());
        match tree.nodes[node] {
            Node::Block { statements } => {
                let is_file = matches!(self.item.kind, DeclKind::TopLevel { body } if body == node);
                self.set(all(statements), depth.within((!is_file).into()));
            }
            Node::ValueBlock { statements, value } => self.set(all(statements).chain([value]), depth.within(1)),
            Node::For { parts } => self.set(all(parts), depth),
            Node::If { branches, otherwise } => {
                for (&[condition, body], earlier) in tree.lists[branches].as_chunks().0.iter().zip(0..) {
                    self.set([condition], expression.within(earlier));
                    self.set([body, otherwise], depth.within(earlier));
                }
            }
            Node::Match { subject, arms } => {
                self.set([subject], expression);
                for arm in &tree[tree.matches[arms]] {
                    let is_block = matches!(tree.nodes[arm.body], Node::Block { .. } | Node::ValueBlock { .. });
                    self.set([arm.guard], expression);
                    self.set([arm.body], if is_block { depth } else { expression });
                }
            }
            Node::Loop { head, body } => {
                self.set([body], depth);
                match tree.loops[head] {
                    Loop::While { condition, update } => {
                        self.set([condition], expression);
                        self.set([update], depth);
                    }
                    Loop::Each { subject, .. } => self.set([subject], expression),
                    Loop::Range { low, high, .. } => self.set([low, high], expression),
                }
            }
            Node::Assign { place, value } => {
                self.set([place], depth);
                self.set([value], expression);
            }
            Node::Let { value, .. } | Node::Print { value } | Node::Return { value } => self.set([value], expression),
            Node::Perform { call: only } | Node::Field { base: only, .. } | Node::Unary { operand: only, .. } => {
                self.set([only], operand);
            }
            Node::Binary { lhs, rhs, .. } => self.set([lhs, rhs], operand),
            Node::Index { base, index } => {
                self.set([base], operand);
                self.set([index], expression);
            }
            Node::Convert { operand, .. } => self.set([operand], expression),
            Node::Array { elements: list } | Node::Call { args: list, .. } => self.set(all(list), expression),
            Node::Build { parts, .. } => {
                let build = tree.builds[parts];
                self.set(tree[build.fields].iter().map(|field| field.value).chain([build.base]), expression);
            }
            _ => {}
        }
    }
}
