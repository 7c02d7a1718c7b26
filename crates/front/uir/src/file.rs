//! A file's imports and declarations, and the arrays that hold their parts.

use std::sync::Arc;

use cerune_base::{Lists, Span, Table, prefetch};
use cerune_syntax::index_by_run;

use crate::{Arm, Build, BuildId, DeclKind, Field, FieldPattern, FieldValue, Generic, Import, LocalId, LocalKind};
use crate::{Loop, LoopId, Match, MatchId, Name, Node, NodeId, Path, PathId, Pattern, PatternKind, Run, Variant};

#[derive(Debug, Default)]
pub struct File {
    pub imports: Vec<Import>,
    /// In source order. All top-level statements together are one more, which comes last.
    pub decls: Vec<Decl>,
    /// Whether the text holds the token `import` or `pub`.
    pub is_modular: bool,
    /// Whether recovery from a syntax error skipped text that may have declared something.
    pub has_lost_decls: bool,
    /// The extensions that syntax alone reveals, in source order. Semantic analysis finds the others.
    pub extensions: Vec<Extension>,
}

/// The arrays behind one or more declarations. A long file has several, so that workers can make them apart.
#[derive(Debug, Default)]
pub struct Code {
    /// A child comes before its parent.
    pub nodes: Table<NodeId, Node>,
    /// An expression's span takes in the grouping parentheses around it, and a statement's its `;`.
    pub spans: Table<NodeId, Span>,
    pub lists: Lists<NodeId>,
    pub paths: Table<PathId, Path>,
    pub builds: Table<BuildId, Build>,
    pub loops: Table<LoopId, Loop>,
    pub matches: Table<MatchId, Match>,
    pub closures: Table<crate::ClosureId, crate::Closure>,
    /// Each `Call` of a name that a local has, by rising node. Only types tell which of the two is meant.
    pub called_locals: Vec<(NodeId, LocalId)>,
    /// The decoded text of every string literal, and the digits of every float, end to end.
    pub strings: String,

    pub names: Vec<Name>,
    pub locals: Vec<Local>,
    pub generics: Vec<Generic>,
    pub variants: Vec<Variant>,
    pub fields: Vec<Field>,
    pub field_values: Vec<FieldValue>,
    pub arms: Vec<Arm>,
    pub patterns: Vec<Pattern>,
    pub field_patterns: Vec<FieldPattern>,
}

impl Code {
    #[inline]
    pub fn called_local(&self, call: NodeId) -> Option<LocalId> {
        let row = self.called_locals.binary_search_by_key(&call, |&(node, _)| node).ok()?;
        Some(self.called_locals[row].1)
    }
}

index_by_run! {
    Code:
    Node => nodes.rows,
    Name => names,
    Local => locals,
    Generic => generics,
    Variant => variants,
    Field => fields,
    FieldValue => field_values,
    Arm => arms,
    Pattern => patterns,
    FieldPattern => field_patterns,
}

/// A use of something that v0.2 lacks. Its span counts from the start of the file.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    /// A noun phrase that fits "… is an extension", such as "a block comment".
    pub name: &'static str,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Decl {
    /// A test is named by its string, and the top-level statements by the empty name.
    pub name: Name,
    pub kind: DeclKind,
    pub owner: crate::Owner,
    /// What its ids and runs index.
    pub code: Arc<Code>,
    pub is_public: bool,
    /// Whether a syntax error was reported within it. Then what seems to be missing from it is no further error.
    pub has_errors: bool,
    /// Whether it is a function whose body is empty here, and comes from [`crate::complete`].
    pub is_outline: bool,
    /// From its first token, `pub` included, through its last, in the file. Its other spans count from `span.start`.
    pub span: Span,
    /// The comment lines directly above it, in the file; empty if there are none.
    pub doc: Span,
    pub generics: Run<Generic>,
    /// A [`LocalId`] counts from the first of these. The parameters come first, in order.
    pub locals: Run<Local>,
    pub nodes: Run<Node>,
    /// Of the text that its users depend on: a function up to its body, and the whole of anything else.
    pub signature_hash: u64,
    /// Of all the text in `span`.
    pub body_hash: u64,
}

impl Decl {
    /// The path of the type that this function is declared under, if it is.
    #[inline]
    pub fn owner_path(&self) -> Option<PathId> {
        match self.code.nodes[self.owner.get()?.ty] {
            Node::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The name of that type.
    pub fn owner_name(&self) -> Option<Name> {
        Some(self.code[self.code.paths[self.owner_path()?].names][0])
    }

    /// Whether it is a function that takes `self`.
    pub fn is_method(&self) -> bool {
        self.owner.get().zip(self.code[self.locals].first()).is_some_and(|(owner, first)| first.annotation == owner.ty)
    }

    /// Visits the path of each variant or struct that its patterns name with fields.
    pub fn each_pattern_path(&self, visit: &mut impl FnMut(PathId)) {
        let code = &*self.code;
        let mut pending: Vec<&Pattern> = Vec::new();
        for node in &code[self.nodes] {
            match *node {
                Node::Match { arms, .. } => {
                    pending.extend(code[code.matches[arms]].iter().flat_map(|arm| &code[arm.patterns]))
                }
                Node::Is { pattern, .. } => pending.push(&code.patterns[pattern.0 as usize]),
                _ => {}
            }
        }
        while let Some(pattern) = pending.pop() {
            match pattern.kind {
                PatternKind::Variant { path, fields, .. } => {
                    visit(path);
                    pending.extend(code[fields].iter().map(|field| &field.pattern));
                }
                PatternKind::Positional { path, parts } => {
                    visit(path);
                    pending.extend(&code[parts]);
                }
                PatternKind::Tuple(parts) | PatternKind::Alternatives(parts) => pending.extend(&code[parts]),
                _ => {}
            }
        }
    }

    /// For a walk from parents to children, which goes backward in memory.
    pub fn prefetched(&self) -> &Self {
        prefetch(&self.code[self.locals]);
        prefetch(&self.code[self.nodes]);
        prefetch(&self.code.spans.rows[self.nodes.range()]);
        self
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub name: Name,
    pub kind: LocalKind,
    /// `mut` or `inout`.
    pub is_writable: bool,
    /// Its written type; `NONE` for `infer`, for none at all, and in a pattern.
    pub annotation: NodeId,
    /// The local of the same name that was visible before it, or `NONE`.
    pub hides: LocalId,
    /// Whether that one is of the same scope, which is an error.
    pub redeclares: bool,
    /// Where its scope ends.
    pub scope_end: u32,
}
