//! From the syntax tree to the untyped IR: resolves local names, decodes literals and removes sugar.
//!
//! Invariant: node `n` of the tree becomes node `n` of the IR. So this is one loop with no recursion, and lists and
//! the other side tables are copied as they are.

use std::hash::BuildHasher;
use std::sync::Arc;

use cerune_base::{List, Span, Symbol};
use cerune_syntax::literal::{Number, decode_byte, decode_format_text, decode_string};
use cerune_syntax::{self as syntax, Ast, Extensions, Item, Tree};
use foldhash::quality::FixedState;

use crate::scopes::Scopes;
use crate::{Code, Decl, DeclKind, Extension, File, Name, Node, NodeId, Path, Primitive, Run};

pub(crate) fn lower(ast: &Ast, text: &str, scopes: &mut Scopes) -> File {
    let mut extensions = ast.extensions.clone();
    let mut decls = Vec::with_capacity(ast.items.len());
    for items in ast.items.chunk_by(|first, second| std::ptr::eq(ast.tree(first), ast.tree(second))) {
        let tree = ast.tree(&items[0]);
        let mut code = Code::default();
        start_from(tree, &mut code);
        for item in items {
            let text = &text[item.span.range()];
            Lowering { ast, tree, item, text, code: &mut code, extensions: &mut extensions }.run(scopes);
        }
        let code = Arc::new(code);
        decls.extend(items.iter().map(|item| declaration(ast, text, item, code.clone())));
    }
    let uses = extensions.first_uses().iter().map(|&(extension, span)| Extension { name: extension.name(), span });
    let mut extensions: Vec<_> = uses.collect();
    extensions.sort_by_key(|extension| extension.span.start);
    File {
        imports: ast.imports.clone(),
        decls,
        is_modular: ast.is_modular,
        has_lost_decls: ast.has_lost_items,
        extensions,
    }
}

/// The one function of `ast`, which has this `outline`.
pub(crate) fn lower_alone(
    ast: &Ast,
    text: &str,
    outline: &Decl,
    spare: Option<Arc<Code>>,
    scopes: &mut Scopes,
) -> Decl {
    let (tree, item, mut shared) = (&ast.declarations, &ast.items[0], spare.unwrap_or_default());
    let code = Arc::get_mut(&mut shared).expect("a whole function shares its code with no other");
    start_from(tree, code);
    let (text, extensions) = (&text[item.span.range()], &mut Extensions::default());
    Lowering { ast, tree, item, text, code, extensions }.run(scopes);
    let (locals, nodes) = (item.bindings.parallel(), item.nodes.parallel());
    Decl {
        kind: item.kind,
        owner: item.owner,
        code: shared,
        is_outline: false,
        generics: item.generics,
        locals,
        nodes,
        ..*outline
    }
}

/// Copies the side tables, and makes room for the rest.
fn start_from(tree: &Tree, code: &mut Code) {
    fn copy<T: Copy>(to: &mut Vec<T>, from: &[T]) {
        empty(to, from.len());
        // Most tables of one function are empty, and copying nothing still costs a call.
        if !from.is_empty() {
            to.extend_from_slice(from);
        }
    }
    fn empty<T>(rows: &mut Vec<T>, room: usize) {
        rows.clear();
        rows.reserve_exact(room);
    }
    empty(&mut code.nodes.rows, tree.nodes.len());
    empty(&mut code.locals, tree.bindings.len());
    code.strings.clear();
    code.called_locals.clear();
    copy(&mut code.spans.rows, &tree.spans.rows);
    copy(&mut code.lists.items, &tree.lists.items);
    copy(&mut code.paths.rows, &tree.paths.rows);
    copy(&mut code.builds.rows, &tree.builds.rows);
    copy(&mut code.loops.rows, &tree.loops.rows);
    copy(&mut code.matches.rows, &tree.matches.rows);
    copy(&mut code.closures.rows, &tree.closures.rows);
    copy(&mut code.names, &tree.names);
    copy(&mut code.generics, &tree.generics);
    copy(&mut code.variants, &tree.variants);
    copy(&mut code.fields, &tree.fields);
    copy(&mut code.field_values, &tree.field_values);
    copy(&mut code.arms, &tree.arms);
    copy(&mut code.patterns, &tree.patterns);
    copy(&mut code.field_patterns, &tree.field_patterns);
}

fn declaration(ast: &Ast, text: &str, item: &Item, code: Arc<Code>) -> Decl {
    let hash = |text: &str| FixedState::default().hash_one(text);
    let written = &text[item.span.range()];
    let body_hash = hash(written);
    let signature_hash = match item.kind {
        DeclKind::Function { body, .. } if body != NodeId::NONE => hash(&written[..code.spans[body].start as usize]),
        _ => body_hash,
    };
    let Item { name, kind, is_public, has_errors, span, generics, .. } = *item;
    let (doc, locals, nodes) = (ast.doc_above(text, span.start), item.bindings.parallel(), item.nodes.parallel());
    let is_outline = ast.is_outline(item);
    Decl {
        name,
        kind,
        owner: item.owner,
        code,
        is_public,
        has_errors,
        is_outline,
        span,
        doc,
        generics,
        locals,
        nodes,
        signature_hash,
        body_hash,
    }
}

struct Lowering<'a> {
    ast: &'a Ast,
    tree: &'a Tree,
    item: &'a Item,
    /// Of the item.
    text: &'a str,
    code: &'a mut Code,
    extensions: &'a mut Extensions,
}

impl Lowering<'_> {
    fn run(&mut self, scopes: &mut Scopes) {
        use syntax::Node as Syntax;
        let (tree, bindings) = (self.tree, &self.tree[self.item.bindings]);
        for node in &tree[self.item.nodes] {
            match *node {
                Syntax::Name { symbol, start } => {
                    match scopes.find(symbol, start, bindings, &mut self.code.locals).get() {
                        Some(local) => self.add(Node::Local(local)),
                        None => self.outer_name(symbol, start),
                    }
                }
                Syntax::Integer(span) => self.integer(&self.text[span.range()]),
                Syntax::Float(span) => self.float(&self.text[span.range()]),
                Syntax::Byte(span) => {
                    let byte = decode_byte(&self.text[span.range()]).expect("the lexer passes only valid bytes");
                    self.add(Node::Int { value: [byte.into(), 0], suffix: Some(Primitive::U8), is_huge: false });
                }
                Syntax::String(span) => self.string(span, decode_string),
                Syntax::FormatText(span) => self.string(span, decode_format_text),
                Syntax::Assign { place, value } => self.assignment(place, value),
                Syntax::Update { op, place, value } => self.write(place, Node::Update { op, place, value }),
                Syntax::Inout { place } => self.write(place, Node::Inout { place }),
                Syntax::For { parts: statements } | Syntax::Block { statements } => {
                    self.add(Node::Block { statements })
                }

                Syntax::Error => self.add(Node::Error),
                Syntax::Primitive(primitive) => self.add(Node::Primitive(primitive)),
                Syntax::FixedType { element, length } => self.add(Node::FixedType { element, length }),
                Syntax::DynamicType { element } => self.add(Node::DynamicType { element }),
                Syntax::Path(path) => self.add(Node::Path(path)),
                Syntax::Bool(value) => self.add(Node::Bool(value)),
                Syntax::Format { parts } => self.add(Node::Format { parts }),
                Syntax::Formatted { parts, fill, style } => self.add(Node::Formatted { parts, fill, style }),
                Syntax::Slice { parts } => self.add(Node::Slice { parts }),
                Syntax::Field { base, name } => self.add(Node::Field { base, name }),
                Syntax::Index { base, index } => self.add(Node::Index { base, index }),
                Syntax::Unary { op, operand } => self.add(Node::Unary { op, operand }),
                Syntax::Binary { op, lhs, rhs } => self.add(Node::Binary { op, lhs, rhs }),
                Syntax::Convert { cast, target, operand } => self.add(Node::Convert { cast, target, operand }),
                Syntax::Array { elements } => self.add(Node::Array { elements }),
                Syntax::Repeat { value, length } => self.add(Node::Repeat { value, length }),
                Syntax::Build { path, parts } => self.add(Node::Build { path, parts }),
                Syntax::Call { callee, args } => {
                    self.note_called_local(callee, scopes);
                    self.add(Node::Call { callee, args });
                }
                Syntax::Apply { callee, args } => self.add(Node::Apply { callee, args }),
                Syntax::Closure(closure) => self.add(Node::Closure(closure)),
                Syntax::FunctionType { params, result } => self.add(Node::FunctionType { params, result }),
                Syntax::MethodCall { callee, args } => self.add(Node::MethodCall { callee, args }),
                Syntax::Try { operand } => self.add(Node::Try { operand }),
                Syntax::If { branches, otherwise } => self.add(Node::If { branches, otherwise }),
                Syntax::Match { subject, arms } => self.add(Node::Match { subject, arms }),
                Syntax::Let { local, value } => self.add(Node::Let { local, value }),
                Syntax::Perform { call } => self.add(Node::Perform { call }),
                Syntax::Print { value } => self.add(Node::Print { value }),
                Syntax::Flush => self.add(Node::Flush),
                Syntax::Return { value } => self.add(Node::Return { value }),
                Syntax::Loop { head, body } => self.add(Node::Loop { head, body }),
                Syntax::Break { label, start } => self.add(Node::Break { label, start }),
                Syntax::Continue { label, start } => self.add(Node::Continue { label, start }),
                Syntax::Labelled { label, repeated } => self.add(Node::Labelled { label, repeated }),
                Syntax::TupleType { parts } => self.add(Node::TupleType { parts }),
                Syntax::Tuple { parts } => self.add(Node::Tuple { parts }),
                Syntax::Is { subject, pattern } => self.add(Node::Is { subject, pattern }),
                Syntax::ValueBlock { statements, value } => self.add(Node::ValueBlock { statements, value }),
                Syntax::Unpack { whole, pattern } => self.add(Node::Unpack { whole, pattern }),
            }
        }
        scopes.finish(bindings, &mut self.code.locals);
    }

    /// Each arm calls this for itself. A node that several arms shared would be put together in memory from its
    /// fields and read back whole, which stalls the processor.
    #[inline(always)]
    fn add(&mut self, node: Node) {
        self.code.nodes.push(node);
    }

    /// Names must be asked for in source order, so this asks at the call's `)`, where the same locals are in scope.
    #[inline]
    fn note_called_local(&mut self, callee: crate::PathId, scopes: &mut Scopes) {
        let [name] = self.tree[self.tree.paths[callee].names] else { return };
        let call = NodeId(self.code.nodes.len() as u32);
        let closer = self.tree.spans[call].end.saturating_sub(1);
        if let Some(local) =
            scopes.find(name.symbol, closer, &self.tree[self.item.bindings], &mut self.code.locals).get()
        {
            self.code.called_locals.push((call, local));
        }
    }

    fn outer_name(&mut self, symbol: Symbol, start: u32) {
        let name = Name { symbol, span: Span::new(start, start + symbol.as_str().len() as u32) };
        let names = Run::append(&mut self.code.names, [name]);
        let path = self.code.paths.push(Path { names, args: List::NONE });
        self.add(Node::Path(path));
    }

    #[inline]
    fn integer(&mut self, token: &str) {
        if let Ok(small) = token.parse() {
            return self.add(Node::Int { value: [small, 0], suffix: None, is_huge: false });
        }
        let number = Number::scan(token);
        let (value, is_huge) = number.integer().map_or((u64::MAX, true), |value| (value, false));
        self.add(Node::Int { value: [value as u32, (value >> 32) as u32], suffix: number.suffix_type(), is_huge });
    }

    fn float(&mut self, token: &str) {
        let suffix = [Primitive::F32, Primitive::F64].into_iter().find(|suffix| token.ends_with(suffix.name()));
        let digits = &token[..token.len() - suffix.map_or(0, |suffix| suffix.name().len())];
        let digits = self.keep_text(|strings| strings.push_str(digits));
        self.add(Node::Float { digits, suffix });
    }

    fn string(&mut self, span: Span, decode: fn(&str, &mut String)) {
        let token = &self.text[span.range()];
        let text = self.keep_text(|strings| decode(token, strings));
        self.add(Node::String(text));
    }

    fn keep_text(&mut self, append: impl FnOnce(&mut String)) -> Span {
        let start = self.code.strings.len() as u32;
        append(&mut self.code.strings);
        Span::new(start, self.code.strings.len() as u32)
    }

    #[inline]
    fn assignment(&mut self, place: NodeId, value: NodeId) {
        match (self.code.nodes[place], self.tree.nodes[place]) {
            (Node::Local(_), _) => self.add(Node::Assign { place, value }),
            (Node::Tuple { parts }, _) => {
                self.targets(parts);
                self.add(Node::Assign { place, value });
            }
            (_, syntax::Node::Name { symbol: Symbol::UNDERSCORE, .. }) => {
                self.extensions
                    .record(syntax::Extension::Discard, self.tree.spans[place].shifted(self.item.span.start));
                // The `_` keeps its number, but must not look like a name to resolve.
                self.code.nodes[place] = Node::Block { statements: List::NONE };
                self.add(Node::Discard { value });
            }
            _ => self.write(place, Node::Assign { place, value }),
        }
    }

    /// Readies the parts of a tuple that is assigned.
    fn targets(&mut self, parts: List) {
        let tree = self.tree;
        for &part in &tree.lists[parts] {
            match (self.code.nodes[part], tree.nodes[part]) {
                (Node::Tuple { parts }, _) => self.targets(parts),
                (Node::Path(_), syntax::Node::Name { symbol: Symbol::UNDERSCORE, .. }) => {
                    self.code.nodes[part] = Node::Block { statements: List::NONE }
                }
                _ => self.narrow_indices(part),
            }
        }
    }

    /// Adds a node that writes to `place`.
    fn write(&mut self, place: NodeId, writer: Node) {
        self.add(writer);
        self.narrow_indices(place);
    }

    /// Narrows each index of a place that is written to its `[…]`, which a stop is blamed on.
    fn narrow_indices(&mut self, mut place: NodeId) {
        while let Node::Field { base, .. } | Node::Index { base, .. } = self.code.nodes[place] {
            if matches!(self.code.nodes[place], Node::Index { .. }) {
                let (origin, after_base) = (self.item.span.start, self.tree.spans[base].end);
                self.code.spans[place].start = match self.text.as_bytes()[after_base as usize] {
                    b'[' => after_base,
                    _ => self.ast.token_from(origin + after_base).span.start - origin,
                };
            }
            place = base;
        }
    }
}
