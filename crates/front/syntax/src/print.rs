//! Tokens and syntax trees as text, for `emit-tokens` and `emit-ast`.

use std::fmt::Write;

use cerune_base::{List, Span};

use crate::{Ast, Binding, CommentKind, DeclKind, Item, LocalId, Loop, Node, NodeId, PathId, PatternKind};
use crate::{TokenKind, Tree};

/// One token or comment a line, with its line, column, bytes, class and text.
pub fn print_tokens(ast: &Ast, text: &str) -> String {
    let tokens = ast.tokens.iter().map(|token| (token.span, class(token.kind)));
    let comments = ast
        .comments
        .iter()
        .map(|comment| (comment.span, if comment.kind == CommentKind::Doc { "doc-comment" } else { "comment" }));
    let mut rows: Vec<_> = tokens.chain(comments).collect();
    rows.sort_by_key(|(span, _)| span.start);

    let mut out = String::from("; Cerune tokens\n");
    let (mut line, mut column) = (1, 1);
    let mut at = text.len() - text.trim_start_matches(crate::BYTE_ORDER_MARK).len();
    for (span, class) in rows {
        for passed in text.get(at..span.start as usize).unwrap_or("").chars() {
            (line, column) = if passed == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        at = span.start as usize;
        let (place, bytes) = (format!("{line}:{column}"), format!("{}..{}", span.start, span.end));
        let row = format!("{place:<9} {bytes:<14} {class:<12} {}", one_line(&text[span.range()]));
        _ = writeln!(out, "{}", row.trim_end());
    }
    out
}

fn class(kind: TokenKind) -> &'static str {
    match kind {
        TokenKind::Name => "name",
        TokenKind::Integer => "integer",
        TokenKind::Float => "float",
        TokenKind::Byte => "byte",
        TokenKind::String => "string",
        TokenKind::FormatStart | TokenKind::FormatEnd => "f-string",
        TokenKind::FormatText => "text",
        TokenKind::HoleStart | TokenKind::HoleEnd => "hole",
        TokenKind::Invalid => "invalid",
        TokenKind::End => "end",
        _ if kind.is_keyword() => "keyword",
        _ => "symbol",
    }
}

fn one_line(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() })
        .collect()
}

/// One node a line, indented under its parent, with its bytes in the file.
pub fn print_ast(ast: &Ast, text: &str) -> String {
    let mut out = String::from("; Cerune AST\n");
    for import in &ast.imports {
        let Span { start, end } = import.span;
        _ = writeln!(out, "import {:?} as {}  @{start}..{end}", import.path, import.alias.symbol);
    }
    for item in &ast.items {
        out.push('\n');
        Outline { tree: ast.tree(item), item, text: &text[item.span.range()] }.write(&mut out);
    }
    out
}

/// A line of the outline, whose own children are worked out when it is written.
enum Entry {
    Node(&'static str, NodeId),
    Group(String, Span, Vec<Entry>),
}

struct Outline<'a> {
    tree: &'a Tree,
    item: &'a Item,
    /// Of the item.
    text: &'a str,
}

impl Outline<'_> {
    fn write(&self, out: &mut String) {
        /// Past this, lines are indented no further: an operator chain may be as deep as it is long.
        const MAX_INDENT: usize = 100;
        let mut pending = vec![(0, self.item_entry())];
        while let Some((depth, entry)) = pending.pop() {
            let (label, title, span, children) = match entry {
                Entry::Node(_, NodeId::NONE) => continue,
                Entry::Node(label, node) => {
                    let (title, children) = self.describe(node);
                    (label, title, self.tree.spans[node], children)
                }
                Entry::Group(title, span, children) => ("", title, span, children),
            };
            let Span { start, end } = span.shifted(self.item.span.start);
            let (indent, colon) = (2 * depth.min(MAX_INDENT), if label.is_empty() { "" } else { ": " });
            _ = writeln!(out, "{:indent$}{label}{colon}{title}  @{start}..{end}", "");
            pending.extend(children.into_iter().rev().map(|child| (depth + 1, child)));
        }
    }

    fn item_entry(&self) -> Entry {
        let Item { name, kind, span, .. } = *self.item;
        let generics = self.tree[self.item.generics].iter().map(|generic| {
            let kind = if generic.is_length { "length" } else { "type" };
            Entry::Group(format!("{kind} parameter {}", generic.name.symbol), generic.name.span, vec![])
        });
        let mut children: Vec<_> = generics.collect();
        let title = match kind {
            DeclKind::Function { params, is_variadic, result, body, .. } => {
                children.extend((0..params).map(|local| self.binding("parameter", LocalId(local))));
                children.extend([Entry::Node("result", result), Entry::Node("", body)]);
                format!("{} {}{}", kind.keyword(), name.symbol, if is_variadic { " ..." } else { "" })
            }
            DeclKind::Type { is_alias: true, variants, .. } => {
                children.push(Entry::Node("type", self.tree[self.tree[variants][0].fields][0].ty));
                format!("alias {}", name.symbol)
            }
            DeclKind::Type { is_enum, variants, .. } => {
                for variant in &self.tree[variants] {
                    let fields = self.tree[variant.fields].iter().map(|field| {
                        let parts = vec![Entry::Node("type", field.ty), Entry::Node("default", field.default)];
                        Entry::Group(format!("field {}", field.name.symbol), field.name.span, parts)
                    });
                    if is_enum {
                        let title = format!("variant {}", variant.name.symbol);
                        children.push(Entry::Group(title, variant.name.span, fields.collect()));
                    } else {
                        children.extend(fields);
                    }
                }
                format!("{} {}", kind.keyword(), name.symbol)
            }
            DeclKind::Constant { ty, value } => {
                children.extend([Entry::Node("type", ty), Entry::Node("", value)]);
                format!("const {}", name.symbol)
            }
            DeclKind::Test { body } | DeclKind::TopLevel { body } => {
                children.push(Entry::Node("", body));
                format!("{} {}", kind.keyword(), &self.text[name.span.range()]).trim_end().to_owned()
            }
        };
        let visibility = if self.item.is_public { "pub " } else { "" };
        Entry::Group(format!("{visibility}{title}"), Span::new(0, span.end - span.start), children)
    }

    fn binding(&self, label: &str, local: LocalId) -> Entry {
        let Some(&Binding { name, is_writable, annotation, .. }) = self.tree[self.item.bindings].get(local.0 as usize)
        else {
            return Entry::Node("", NodeId::NONE);
        };
        let mode = if !is_writable {
            ""
        } else if label == "parameter" {
            "inout "
        } else {
            "mut "
        };
        Entry::Group(format!("{label} {mode}{}", name.symbol), name.span, vec![Entry::Node("type", annotation)])
    }

    fn list(&self, label: &'static str, list: List) -> Vec<Entry> {
        self.tree.lists[list].iter().map(|&node| Entry::Node(label, node)).collect()
    }

    /// `title` and the path, with its generic arguments and then `rest` as children.
    fn path(&self, title: &str, path: PathId, rest: impl IntoIterator<Item = Entry>) -> (String, Vec<Entry>) {
        let path = self.tree.paths[path];
        let mut children = self.list("generic", path.args);
        children.extend(rest);
        (format!("{title} {}", crate::Name::join(&self.tree[path.names])), children)
    }

    fn describe(&self, node: NodeId) -> (String, Vec<Entry>) {
        let with = |title: &str, nodes: &[NodeId]| {
            (title.to_owned(), nodes.iter().map(|&node| Entry::Node("", node)).collect())
        };
        let literal = |title: &str, span: Span| (format!("{title} {}", one_line(&self.text[span.range()])), vec![]);
        match self.tree.nodes[node] {
            Node::Error => with("error", &[]),
            Node::Primitive(primitive) => with(primitive.name(), &[]),
            Node::FixedType { element, length } => with("fixed array", &[element, length]),
            Node::DynamicType { element } => with("dynamic array", &[element]),
            Node::Path(path) => self.path("path", path, []),
            Node::Name { symbol, .. } => with(&format!("name {symbol}"), &[]),
            Node::Integer(span) => literal("integer", span),
            Node::Float(span) => literal("float", span),
            Node::Byte(span) => literal("byte", span),
            Node::String(span) => literal("string", span),
            Node::FormatText(span) => with(&format!("text \"{}\"", one_line(&self.text[span.range()])), &[]),
            Node::Bool(value) => with(&value.to_string(), &[]),
            Node::Format { parts } => with("f-string", &self.tree.lists[parts]),
            Node::Formatted { parts, fill, style } => {
                with(&format!("formatted {}", style.spelled(fill)), &self.tree.lists[parts])
            }
            Node::Slice { parts } => with("slice", &self.tree.lists[parts]),
            Node::Field { base, name } => with(&format!("field {name}"), &[base]),
            Node::Index { base, index } => with("index", &[base, index]),
            Node::Unary { op, operand } => with(&format!("unary {op}"), &[operand]),
            Node::Binary { op, lhs, rhs } => with(&format!("binary {op}"), &[lhs, rhs]),
            Node::Convert { cast, target, operand } => {
                (cast.to_string(), vec![Entry::Node("to", target), Entry::Node("", operand)])
            }
            Node::TupleType { parts } => with("tuple type", &self.tree.lists[parts]),
            Node::Tuple { parts } => with("tuple", &self.tree.lists[parts]),
            Node::Is { subject, pattern } => {
                ("is".into(), vec![Entry::Node("", subject), self.pattern(&self.tree.patterns[pattern.0 as usize])])
            }
            Node::Unpack { pattern, .. } => {
                ("unpack".into(), vec![self.pattern(&self.tree.patterns[pattern.0 as usize])])
            }
            Node::ValueBlock { statements, value } => {
                ("block".into(), self.list("", statements).into_iter().chain([Entry::Node("value", value)]).collect())
            }
            Node::Labelled { label, repeated } => with(&format!("label {label}"), &[repeated]),
            Node::Array { elements } => with("array", &self.tree.lists[elements]),
            Node::Repeat { value, length } => {
                ("repeat".into(), vec![Entry::Node("", value), Entry::Node("length", length)])
            }
            Node::Build { path, parts } => {
                let parts = self.tree.builds[parts];
                let fields =
                    self.tree[parts.fields].iter().map(|field| Entry::Node(field.name.symbol.as_str(), field.value));
                self.path("build", path, std::iter::once(Entry::Node("..", parts.base)).chain(fields))
            }
            Node::Call { callee, args } => self.path("call", callee, self.list("", args)),
            Node::MethodCall { callee, args } => self.path("method call", callee, self.list("", args)),
            Node::Apply { callee, args } => {
                ("call".into(), [Entry::Node("callee", callee)].into_iter().chain(self.list("", args)).collect())
            }
            Node::FunctionType { params, result } => (
                "function type".into(),
                self.list("", params).into_iter().chain([Entry::Node("result", result)]).collect(),
            ),
            Node::Closure(closure) => {
                let crate::Closure { first_local, params, result, body, .. } = self.tree.closures[closure];
                let params = (0..params).map(|number| self.binding("parameter", LocalId(first_local.0 + number)));
                ("closure".into(), params.chain([Entry::Node("result", result), Entry::Node("", body)]).collect())
            }
            Node::Inout { place } => with("inout", &[place]),
            Node::Try { operand } => with("try", &[operand]),
            Node::If { branches, otherwise } => {
                let labelled = self.tree.lists[branches].iter().zip(["condition", "then"].into_iter().cycle());
                let branches = labelled.map(|(&node, label)| Entry::Node(label, node));
                ("if".into(), branches.chain([Entry::Node("else", otherwise)]).collect())
            }
            Node::Match { subject, arms } => {
                let arms = self.tree[self.tree.matches[arms]].iter().map(|arm| self.arm(arm));
                ("match".into(), std::iter::once(Entry::Node("", subject)).chain(arms).collect())
            }
            Node::Block { statements } => with("block", &self.tree.lists[statements]),
            Node::Let { local, value } => ("let".into(), vec![self.binding("variable", local), Entry::Node("", value)]),
            Node::Assign { place, value } => with("assign", &[place, value]),
            Node::Update { op, place, value } => with(&format!("assign {op}="), &[place, value]),
            Node::Perform { call } => with("statement", &[call]),
            Node::Print { value } => with("print", &[value]),
            Node::Flush => with("flush", &[]),
            Node::Return { value } => with("return", &[value]),
            Node::Loop { head, body } => self.loop_entry(self.tree.loops[head], Entry::Node("", body)),
            Node::For { parts } => with("for", &self.tree.lists[parts]),
            Node::Break { label, .. } => with(format!("break {label}").trim_end(), &[]),
            Node::Continue { label, .. } => with(format!("continue {label}").trim_end(), &[]),
        }
    }

    fn loop_entry(&self, head: Loop, body: Entry) -> (String, Vec<Entry>) {
        let (title, [first, second, third]) = match head {
            Loop::While { condition, update } => {
                return (
                    "while".into(),
                    vec![Entry::Node("condition", condition), Entry::Node("update", update), body],
                );
            }
            Loop::Range { local, low, high, is_inclusive } => {
                let high = Entry::Node(if is_inclusive { "through" } else { "below" }, high);
                ("for range", [self.binding("counter", local), Entry::Node("from", low), high])
            }
            Loop::Each { index, element, subject } => (
                "for each",
                [self.binding("index", index), self.binding("element", element), Entry::Node("in", subject)],
            ),
        };
        (title.into(), vec![first, second, third, body])
    }

    fn pattern(&self, pattern: &crate::Pattern) -> Entry {
        let all = |parts: crate::Run<crate::Pattern>| self.tree[parts].iter().map(|part| self.pattern(part));
        match pattern.kind {
            PatternKind::Name(local) => self.binding("binding", local),
            PatternKind::Tuple(parts) => Entry::Group("pattern tuple".into(), pattern.span, all(parts).collect()),
            PatternKind::Alternatives(parts) => Entry::Group("pattern |".into(), pattern.span, all(parts).collect()),
            PatternKind::Positional { path, parts } => {
                let (title, children) = self.path("pattern", path, all(parts));
                Entry::Group(title, pattern.span, children)
            }
            PatternKind::Wildcard => Entry::Group("pattern _".into(), pattern.span, vec![]),
            PatternKind::Value(value) => Entry::Node("pattern", value),
            PatternKind::Range { low, high } => {
                Entry::Group("pattern ..=".into(), pattern.span, vec![Entry::Node("", low), Entry::Node("", high)])
            }
            PatternKind::Variant { path, fields, has_rest } => {
                let fields = self.tree[fields].iter().map(|field| {
                    let title = format!("field {}", field.name.symbol);
                    Entry::Group(title, field.name.span, vec![self.pattern(&field.pattern)])
                });
                let (title, children) = self.path("pattern", path, fields);
                Entry::Group(title + if has_rest { " .." } else { "" }, pattern.span, children)
            }
        }
    }

    fn arm(&self, arm: &crate::Arm) -> Entry {
        let patterns = &self.tree[arm.patterns];
        let entries = patterns.iter().map(|pattern| self.pattern(pattern));
        let children = entries.chain([Entry::Node("guard", arm.guard), Entry::Node("", arm.body)]).collect();
        Entry::Group("arm".into(), patterns[0].span.to(self.tree.spans[arm.body]), children)
    }
}
