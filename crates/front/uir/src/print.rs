//! The untyped IR as text, for `emit-uir`: each declaration's flat array, one node a line.
//!
//! `%3` is a node and `x$1` a local, both counted within the declaration, as the bytes after `@` are.

use std::fmt::Write;

use cerune_base::{List, Span};

use crate::{Arm, Code, Decl, DeclKind, File, LocalId, Loop, Name, Node, NodeId, PathId, PatternKind};

/// `text` is the source that `file` was built from.
pub fn print(file: &File, text: &str) -> String {
    let mut out = String::from("; Cerune UIR\n");
    for import in &file.imports {
        _ = writeln!(out, "import {:?} as {}", import.path, import.alias.symbol);
    }
    for decl in &file.decls {
        Listing { decl, code: &decl.code, text: &text[decl.span.range()] }.write(&mut out);
    }
    out
}

struct Listing<'a> {
    decl: &'a Decl,
    code: &'a Code,
    /// Of the declaration.
    text: &'a str,
}

fn commas(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}

impl Listing<'_> {
    fn write(&self, out: &mut String) {
        let Decl { span, signature_hash, body_hash, .. } = *self.decl;
        _ = writeln!(out, "\n{}{}", if self.decl.is_public { "pub " } else { "" }, self.header());
        _ = writeln!(
            out,
            "  ; bytes {}..{}, signature {signature_hash:016x}, body {body_hash:016x}",
            span.start, span.end
        );
        for (index, local) in self.code[self.decl.locals].iter().enumerate() {
            let (mode, name) = (if local.is_writable { "writable " } else { "" }, self.local(LocalId(index as u32)));
            let kind = format!("{:?}", local.kind).to_lowercase();
            _ = writeln!(out, "  {mode}{kind} {name}{}", self.optional(": ", local.annotation));
        }
        for row in self.decl.nodes.range() {
            let node = NodeId(row as u32);
            let (line, Span { start, end }) =
                (format!("{} = {}", self.id(node), self.node(node)), self.code.spans[node]);
            _ = writeln!(out, "  {line:<48} @{start}..{end}");
        }
    }

    fn header(&self) -> String {
        let Decl { name, kind, generics, .. } = *self.decl;
        let generics = commas(
            self.code[generics]
                .iter()
                .map(|generic| format!("{}{}", if generic.is_length { "const " } else { "" }, generic.name.symbol)),
        );
        let generics = if generics.is_empty() { generics } else { format!("<{generics}>") };
        let title = format!(
            "{} {}{generics}",
            kind.keyword(),
            self.decl.owner.get().map_or(&self.text[name.span.range()], |_| name.symbol.as_str())
        );
        match kind {
            DeclKind::Function { params, is_variadic, result, body, .. } => {
                let params = commas((0..params).map(|local| self.local(LocalId(local))));
                let further = if is_variadic { ", ..." } else { "" };
                format!("{title}({params}{further}){}{}", self.optional(" -> ", result), self.optional(" = ", body))
            }
            DeclKind::Type { variants, .. } => self.code[variants].iter().fold(title, |header, variant| {
                let fields = commas(self.code[variant.fields].iter().map(|field| {
                    format!("{}: {}{}", field.name.symbol, self.id(field.ty), self.optional(" = ", field.default))
                }));
                header + &format!("\n  {} {{{fields}}}", variant.name.symbol)
            }),
            DeclKind::Constant { ty, value } => format!("{title}: {} = {}", self.id(ty), self.id(value)),
            DeclKind::Test { body } | DeclKind::TopLevel { body } => {
                format!("{} = {}", title.trim_end(), self.id(body))
            }
        }
    }

    fn id(&self, node: NodeId) -> String {
        format!("%{}", node.0 - self.decl.nodes.start)
    }

    fn optional(&self, before: &str, node: NodeId) -> String {
        node.get().map_or(String::new(), |node| format!("{before}{}", self.id(node)))
    }

    fn list(&self, list: List) -> String {
        commas(self.code.lists[list].iter().map(|&node| self.id(node)))
    }

    fn local(&self, local: LocalId) -> String {
        local.get().map_or("_".into(), |local| {
            format!("{}${}", self.code[self.decl.locals][local.0 as usize].name.symbol, local.0)
        })
    }

    fn path(&self, path: PathId) -> String {
        let path = self.code.paths[path];
        let names = Name::join(&self.code[path.names]);
        if path.args == List::NONE { names } else { format!("{names}<{}>", self.list(path.args)) }
    }

    fn node(&self, node: NodeId) -> String {
        let id = |node| self.id(node);
        let suffix_text = |suffix: Option<crate::Primitive>| suffix.map_or("", |suffix| suffix.name());
        match self.code.nodes[node] {
            Node::Error => "error".into(),
            Node::Primitive(primitive) => format!("type {primitive}"),
            Node::FixedType { element, length } => format!("type [{}; {}]", id(element), id(length)),
            Node::DynamicType { element } => format!("type [{}]", id(element)),
            Node::Path(path) => format!("path {}", self.path(path)),
            Node::Int { is_huge: true, .. } => "int beyond 64 bits".into(),
            Node::Int { value: [low, high], suffix, .. } => {
                format!("int {}{}", u64::from(high) << 32 | u64::from(low), suffix_text(suffix))
            }
            Node::Float { digits, suffix } => {
                format!("float {}{}", &self.code.strings[digits.range()], suffix_text(suffix))
            }
            Node::Bool(value) => value.to_string(),
            Node::String(span) => format!("string {:?}", &self.code.strings[span.range()]),
            Node::Format { parts } => format!("format {}", self.list(parts)),
            Node::Formatted { parts, fill, style } => format!("formatted {} {}", style.spelled(fill), self.list(parts)),
            Node::Slice { parts } => format!("slice {}", self.list(parts)),
            Node::Local(local) => self.local(local),
            Node::Field { base, name } => format!("{}.{name}", id(base)),
            Node::Index { base, index } => format!("{}[{}]", id(base), id(index)),
            Node::Unary { op, operand } => format!("{op}{}", id(operand)),
            Node::Binary { op, lhs, rhs } => format!("{} {op} {}", id(lhs), id(rhs)),
            Node::Convert { cast, target, operand } => format!("{cast}<{}>({})", id(target), id(operand)),
            Node::Array { elements } => format!("array [{}]", self.list(elements)),
            Node::Repeat { value, length } => format!("array [{}; {}]", id(value), id(length)),
            Node::Build { path, parts } => {
                let parts = self.code.builds[parts];
                let base = parts.base.get().map(|base| format!("..{}", id(base)));
                let fields =
                    self.code[parts.fields].iter().map(|field| format!("{}: {}", field.name.symbol, id(field.value)));
                format!("build {} {{{}}}", self.path(path), commas(base.into_iter().chain(fields)))
            }
            Node::Call { callee, args } => format!("call {}({})", self.path(callee), self.list(args)),
            Node::MethodCall { callee, args } => format!("method {}({})", self.path(callee), self.list(args)),
            Node::Apply { callee, args } => format!("call {}({})", id(callee), self.list(args)),
            Node::FunctionType { params, result } => {
                format!("type fn({}){}", self.list(params), self.optional(" -> ", result))
            }
            Node::Closure(closure) => {
                let crate::Closure { first_local, params, result, body, .. } = self.code.closures[closure];
                let params = commas((0..params).map(|number| self.local(LocalId(first_local.0 + number))));
                format!("closure({params}){} = {}", self.optional(" -> ", result), id(body))
            }
            Node::Inout { place } => format!("&{}", id(place)),
            Node::Try { operand } => format!("{}?", id(operand)),
            Node::If { branches, otherwise } => {
                let branches =
                    self.code.lists[branches].chunks(2).map(|pair| format!("if {} then {}", id(pair[0]), id(pair[1])));
                branches.collect::<Vec<_>>().join(" else ") + &self.optional(" else ", otherwise)
            }
            Node::Match { subject, arms } => {
                let arms = commas(self.code[self.code.matches[arms]].iter().map(|arm| self.arm(arm)));
                format!("match {} {{{arms}}}", id(subject))
            }
            Node::Block { statements } => format!("block [{}]", self.list(statements)),
            Node::Let { local, value } => format!("let {}, {}", self.local(local), id(value)),
            Node::Assign { place, value } => format!("assign {}, {}", id(place), id(value)),
            Node::Update { op, place, value } => format!("update {} {op}= {}", id(place), id(value)),
            Node::Perform { call } => format!("perform {}", id(call)),
            Node::Discard { value } => format!("discard {}", id(value)),
            Node::Print { value } => format!("print {}", id(value)),
            Node::Flush => "flush".into(),
            Node::Return { value } => format!("return{}", self.optional(" ", value)),
            Node::Loop { head, body } => format!("{} do {}", self.loop_head(self.code.loops[head]), id(body)),
            Node::Break { label, .. } => format!("break {label}").trim_end().into(),
            Node::Continue { label, .. } => format!("continue {label}").trim_end().into(),
            Node::Labelled { label, repeated } => format!("label {label}, {}", id(repeated)),
            Node::TupleType { parts } => format!("type ({})", self.list(parts)),
            Node::Tuple { parts } => format!("tuple ({})", self.list(parts)),
            Node::Is { subject, pattern } => {
                format!("{} is {}", id(subject), self.pattern(&self.code.patterns[pattern.0 as usize]))
            }
            Node::ValueBlock { statements, value } => {
                format!("block [{}]{}", self.list(statements), self.optional(" giving ", value))
            }
            Node::Unpack { whole, pattern } => {
                format!("unpack {}, {}", self.pattern(&self.code.patterns[pattern.0 as usize]), self.local(whole))
            }
        }
    }

    fn loop_head(&self, head: Loop) -> String {
        match head {
            Loop::While { condition, update } => {
                format!("while {}{}", self.id(condition), self.optional(" step ", update))
            }
            Loop::Range { local, low, high, is_inclusive } => {
                let dots = if is_inclusive { "..=" } else { ".." };
                format!("for {} in {}{dots}{}", self.local(local), self.id(low), self.id(high))
            }
            Loop::Each { index, element, subject } => {
                format!("for {}, {} in {}", self.local(index), self.local(element), self.id(subject))
            }
        }
    }

    fn pattern(&self, pattern: &crate::Pattern) -> String {
        let all = |parts: crate::Run<crate::Pattern>| self.code[parts].iter().map(|part| self.pattern(part));
        match pattern.kind {
            PatternKind::Name(local) => self.local(local),
            PatternKind::Tuple(parts) => format!("({})", commas(all(parts))),
            PatternKind::Alternatives(parts) => all(parts).collect::<Vec<_>>().join(" | "),
            PatternKind::Positional { path, parts } => format!("{}({})", self.path(path), commas(all(parts))),
            PatternKind::Wildcard => "_".into(),
            PatternKind::Value(value) => self.id(value),
            PatternKind::Range { low, high } => format!("{}..={}", self.id(low), self.id(high)),
            PatternKind::Variant { path, fields, has_rest } => {
                let fields = self.code[fields]
                    .iter()
                    .map(|field| format!("{}: {}", field.name.symbol, self.pattern(&field.pattern)));
                format!("{} {{{}}}", self.path(path), commas(fields.chain(has_rest.then(|| "..".into()))))
            }
        }
    }

    fn arm(&self, arm: &Arm) -> String {
        let patterns = self.code[arm.patterns].iter().map(|pattern| self.pattern(pattern));
        format!(
            "{}{} => {}",
            patterns.collect::<Vec<_>>().join(" | "),
            self.optional(" if ", arm.guard),
            self.id(arm.body)
        )
    }
}
