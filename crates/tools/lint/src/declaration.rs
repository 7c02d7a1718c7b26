//! The declaration that is being linted, and the shapes of its untyped IR. Spans count from its start.

use std::cell::OnceCell;

use cerune_base::{Diagnostic, Location, Span, Symbol};
use cerune_uir::{self as uir, DeclKind, LocalId, LocalKind, Name, Node, NodeId, PathId, Pattern, PatternKind};

use crate::binders::Binders;
use crate::facts::Facts;
use crate::module::Module;
use crate::{Finding, Rule};

pub struct Declaration<'a> {
    pub module: &'a Module<'a>,
    index: usize,
    pub syntax: &'a uir::Decl,
    pub code: &'a uir::Code,
    pub locals: &'a [uir::Local],
    facts: OnceCell<Facts>,
    binders: OnceCell<Binders>,
}

/// A variable, or a part of one.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub root: LocalId,
    /// From the root to the first index.
    pub fields: Vec<Symbol>,
    pub has_index: bool,
}

impl Place {
    pub fn may_overlap(&self, other: &Self) -> bool {
        self.root == other.root && self.fields.iter().zip(&other.fields).all(|(own, other)| own == other)
    }

    pub fn holds_all_of(&self, part: &Self) -> bool {
        self.root == part.root && !self.has_index && part.fields.starts_with(&self.fields)
    }
}

impl<'a> Declaration<'a> {
    pub fn new(module: &'a Module<'a>, index: usize) -> Self {
        let syntax = &module.syntax.decls[index];
        Self {
            module,
            index,
            syntax,
            code: &syntax.code,
            locals: &syntax.code[syntax.locals],
            facts: OnceCell::new(),
            binders: OnceCell::new(),
        }
    }

    pub fn binders(&self) -> &Binders {
        self.binders.get_or_init(|| Binders::of(self))
    }

    pub fn facts(&self) -> &Facts {
        let linter = self.module.linter;
        self.facts.get_or_init(|| Facts::of(linter, linter.unit.functions_of(self.module.id, self.index)))
    }

    /// An instance has been checked, and so has shown any error that all of them have.
    pub fn generic_errors(&self) -> Vec<Finding> {
        let (linter, file) = (self.module.linter, self.module.id);
        let is_generic = matches!(self.syntax.kind, DeclKind::Function { .. }) && !self.syntax.generics.is_empty();
        // Bundled code asks about its types, and what the answer rules out need not be valid.
        if !is_generic || self.module.source.kind.is_bundled() || !linter.unit.functions_of(file, self.index).is_empty()
        {
            return Vec::new();
        }
        let note = format!("nothing uses `{}` yet, and any use will be refused for this", self.syntax.name.symbol);
        let errors = linter.unit.errors_of_every_instance(file, self.index).into_iter();
        let own = errors.filter(|error| error.location.file == file);
        own.map(|error| Finding { rule: Rule::GenericError, diagnostic: error.note(&note) }).collect()
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, Node)> + use<'a> {
        (self.syntax.nodes.start..).map(NodeId).zip(self.code[self.syntax.nodes].iter().copied())
    }

    pub fn local(&self, id: LocalId) -> &'a uir::Local {
        &self.locals[id.0 as usize]
    }

    pub fn span(&self, node: NodeId) -> Span {
        self.code.spans[node]
    }

    /// The same span, counted from the start of the file.
    pub fn absolute(&self, span: Span) -> Span {
        span.shifted(self.syntax.span.start)
    }

    pub fn at(&self, span: Span) -> Location {
        self.module.at(self.absolute(span))
    }

    pub fn diagnostic(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.at(span), message)
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.module.text()[self.absolute(span).range()]
    }

    /// Of any expression. The span of an index that is written to has only its brackets.
    pub fn whole_span(&self, node: NodeId) -> Span {
        let start = self.steps(node).map(|step| self.span(step).start).min();
        Span::new(start.unwrap_or(0), self.span(node).end)
    }

    pub fn spelling(&self, node: NodeId) -> &'a str {
        self.text(self.whole_span(node))
    }

    pub fn are_spelled_alike(&self, first: NodeId, second: NodeId) -> bool {
        let bytes = |node| self.spelling(node).bytes().filter(|byte| !byte.is_ascii_whitespace());
        bytes(first).eq(bytes(second))
    }

    /// Of a statement, through its `;`, which the span of `op=` leaves out.
    pub fn statement_span(&self, statement: NodeId) -> Span {
        let span = self.span(statement);
        let rest = self.text(Span::new(span.end, self.syntax.span.end - self.syntax.span.start));
        let after = rest.trim_start().strip_prefix(';').unwrap_or(rest);
        Span::new(span.start, span.end + (rest.len() - after.len()) as u32)
    }

    /// An edit that removes the `mut` before a local's name.
    pub fn removal_of_mut(&self, local: LocalId) -> Option<(Span, String)> {
        let start = self.local(local).name.span.start;
        let before = self.text(Span::new(0, start)).trim_end().strip_suffix("mut")?;
        Some((self.absolute(Span::new(before.len() as u32, start)), String::new()))
    }

    pub fn names(&self, path: PathId) -> &'a [Name] {
        &self.code[self.code.paths[path].names]
    }

    /// `node`, and each base that it is a field or element of.
    pub fn steps(&self, node: NodeId) -> impl Iterator<Item = NodeId> + use<'a> {
        let code = self.code;
        std::iter::successors(Some(node), move |&step| match code.nodes[step] {
            Node::Field { base, .. } | Node::Index { base, .. } => Some(base),
            _ => None,
        })
    }

    pub fn root(&self, node: NodeId) -> Option<LocalId> {
        if let Node::Local(local) = self.code.nodes[self.steps(node).last()?] { Some(local) } else { None }
    }

    pub fn place(&self, node: NodeId) -> Option<Place> {
        let mut place = Place { root: self.root(node)?, fields: Vec::new(), has_index: false };
        for step in self.steps(node) {
            match self.code.nodes[step] {
                Node::Field { name, .. } => place.fields.push(name),
                Node::Index { .. } => (place.fields, place.has_index) = (Vec::new(), true),
                _ => {}
            }
        }
        place.fields.reverse();
        Some(place)
    }

    /// The local that `node` itself names. A call may mean a function of the same name instead.
    pub fn mentioned_local(&self, node: NodeId) -> Option<LocalId> {
        match self.code.nodes[node] {
            Node::Local(local) => Some(local),
            Node::Call { .. } => self.code.called_local(node),
            _ => None,
        }
    }

    /// Whether this is a name in a pattern that may be a constant or `None`, and then binds nothing.
    pub fn may_bind_nothing(&self, local: &uir::Local) -> bool {
        let name = local.name.symbol;
        let is_length = || self.code[self.syntax.generics].iter().any(|generic| generic.name.symbol == name);
        local.kind == LocalKind::Pattern
            && (name == Symbol::NONE || self.module.constants.contains(&name) || is_length())
    }

    /// Each local that the patterns of `node` bind, and whether it is the short form of a field.
    pub fn bindings(&self, node: Node) -> Vec<(LocalId, bool)> {
        let code = self.code;
        match node {
            Node::Match { arms, .. } => {
                self.bindings_of(code[code.matches[arms]].iter().flat_map(|arm| &code[arm.patterns]))
            }
            Node::Is { pattern, .. } | Node::Unpack { pattern, .. } => {
                self.bindings_of([&code.patterns[pattern.0 as usize]])
            }
            _ => Vec::new(),
        }
    }

    pub fn bindings_of(&self, patterns: impl IntoIterator<Item = &'a Pattern>) -> Vec<(LocalId, bool)> {
        let mut pending: Vec<_> = patterns.into_iter().map(|pattern| (pattern, false)).collect();
        let mut bindings = Vec::new();
        while let Some((pattern, is_short)) = pending.pop() {
            match pattern.kind {
                PatternKind::Name(local) => bindings.push((local, is_short)),
                PatternKind::Variant { fields, .. } => {
                    let fields = self.code[fields].iter();
                    pending.extend(fields.map(|field| (&field.pattern, field.pattern.span == field.name.span)));
                }
                PatternKind::Positional { parts, .. } | PatternKind::Tuple(parts) => {
                    pending.extend(self.code[parts].iter().map(|part| (part, false)));
                }
                _ => {}
            }
        }
        bindings
    }

    /// The last name and the arguments of a call by name. A receiver is the first of them.
    pub fn call(&self, node: NodeId) -> Option<(&'static str, &'a [NodeId])> {
        match self.code.nodes[node] {
            Node::Call { callee, args } | Node::MethodCall { callee, args } => {
                Some((self.names(callee).last()?.symbol.as_str(), &self.code.lists[args]))
            }
            _ => None,
        }
    }

    /// `node` without its `&`.
    pub fn unlent(&self, node: NodeId) -> NodeId {
        if let Node::Inout { place } = self.code.nodes[node] { place } else { node }
    }
}
