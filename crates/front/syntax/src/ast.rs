//! The syntax tree, as flat arrays.
//!
//! Invariants:
//! - A child comes before its parent, and leaves are in source order. So one loop over the nodes visits a tree.
//! - The spans in a [`Tree`] count from the start of their [`Item`]; all others count from the start of the file.
//! - [`crate::MAX_NESTING`] bounds the depth, except along the left operands of `Binary`. `else if` is flat.

use cerune_base::{Diagnostic, List, Lists, Span, Symbol, Table};

use crate::parts::*;
use crate::{BinaryOp, Cast, Comment, CommentKind, Extensions, Primitive, Run, Token, UnaryOp, index_by_run};

#[derive(Debug, Default)]
pub struct Ast {
    /// The last is `End`.
    pub tokens: Vec<Token>,
    pub comments: Vec<Comment>,
    pub imports: Vec<Import>,
    /// In source order. All top-level statements together are one more, which comes last.
    pub items: Vec<Item>,
    pub declarations: Tree,
    /// The top-level statements are apart, so that their nodes are consecutive wherever they stand.
    pub script: Tree,
    pub extensions: Extensions,
    /// Whether the text holds the token `import` or `pub`.
    pub is_modular: bool,
    /// Whether recovery from an error skipped text that may have declared something.
    pub has_lost_items: bool,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// The bodies that an outline leaves empty, each with its braces.
    pub skipped: Vec<Span>,
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// A test is named by its string, and the top-level statements by the empty name.
    pub name: Name,
    pub kind: DeclKind,
    pub owner: Owner,
    pub is_public: bool,
    pub has_errors: bool,
    /// From its first token, `pub` included, through its last.
    pub span: Span,
    pub generics: Run<Generic>,
    /// A [`LocalId`] counts from the first of these.
    pub bindings: Run<Binding>,
    pub nodes: Run<Node>,
}

/// A parameter or variable. An item's bindings are in the order in which they become visible.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub name: Name,
    pub kind: LocalKind,
    /// `mut` or `inout`.
    pub is_writable: bool,
    /// `NONE` for `infer`, for no type at all, and in a pattern.
    pub annotation: NodeId,
    /// The text that can see it.
    pub scope: Span,
    /// How many scopes are open around it.
    pub depth: u32,
}

impl Binding {
    /// The parser fills in the scope when it declares the binding.
    pub(crate) fn new(name: Name, kind: LocalKind, is_writable: bool, annotation: NodeId) -> Self {
        Self { name, kind, is_writable, annotation, scope: Span::default(), depth: 0 }
    }
}

/// A type, expression or statement. An absent child is `NONE`.
#[derive(Clone, Copy, Debug)]
#[rustfmt::skip]
pub enum Node {
    /// Stands where a syntax error has been reported.
    Error,

    Primitive(Primitive),
    FixedType { element: NodeId, length: NodeId },
    DynamicType { element: NodeId },
    /// An `inout` parameter is an `Inout` of its type. `result` is `NONE` for `void`.
    FunctionType { params: List, result: NodeId },
    TupleType { parts: List },
    /// Any other type, a length, a pattern's constant, or an expression with `::`.
    Path(PathId),

    // A leaf holds its token's place, since the span of a node takes in grouping parentheses.
    Name { symbol: Symbol, start: u32 },
    Integer(Span),
    Float(Span),
    Byte(Span),
    String(Span),
    FormatText(Span),
    Bool(bool),

    Format { parts: List },
    /// A hole with a format. `parts` are the value, the width and the precision.
    Formatted { parts: List, fill: char, style: crate::Style },
    /// `parts` are the whole and its two bounds.
    Slice { parts: List },
    Field { base: NodeId, name: Symbol },
    Index { base: NodeId, index: NodeId },
    Unary { op: UnaryOp, operand: NodeId },
    Binary { op: BinaryOp, lhs: NodeId, rhs: NodeId },
    /// `T(operand)` is a `Cast::Convert`.
    Convert { cast: Cast, target: NodeId, operand: NodeId },
    Array { elements: List },
    Tuple { parts: List },
    Repeat { value: NodeId, length: NodeId },
    Build { path: PathId, parts: BuildId },
    Call { callee: PathId, args: List },
    /// `receiver.callee(…)`. The receiver is the first of `args`.
    MethodCall { callee: PathId, args: List },
    /// A call of anything but a path.
    Apply { callee: NodeId, args: List },
    Closure(ClosureId),
    /// `&place`.
    Inout { place: NodeId },
    Try { operand: NodeId },

    /// A statement or an expression. `branches` holds condition, body, condition, body and so on.
    If { branches: List, otherwise: NodeId },
    /// A statement or an expression.
    Match { subject: NodeId, arms: MatchId },

    Is { subject: NodeId, pattern: PatternId },
    Block { statements: List },
    /// An arm of an `if` or `match` that may be an expression. `value` is `NONE` if it ends in a statement.
    ValueBlock { statements: List, value: NodeId },
    /// Declares the parts of a tuple, which the nameless local `whole` holds.
    Unpack { whole: LocalId, pattern: PatternId },
    Let { local: LocalId, value: NodeId },
    Assign { place: NodeId, value: NodeId },
    /// `place op= value`.
    Update { op: BinaryOp, place: NodeId, value: NodeId },
    /// A call as a statement.
    Perform { call: NodeId },
    Print { value: NodeId },
    Flush,
    Return { value: NodeId },
    Loop { head: LoopId, body: NodeId },
    /// A three-part `for`: its start, and a `Loop` with the rest.
    For { parts: List },
    /// Its span starts at the label.
    Labelled { label: Symbol, repeated: NodeId },
    // Without a label it is the empty name. `start` is where it stands.
    Break { label: Symbol, start: u32 },
    Continue { label: Symbol, start: u32 },
}
const _: () = assert!(size_of::<Node>() == 12);

#[derive(Debug, Default)]
pub struct Tree {
    pub nodes: Table<NodeId, Node>,
    /// An expression's span takes in the grouping parentheses around it, and a statement's its `;`.
    pub spans: Table<NodeId, Span>,
    pub lists: Lists<NodeId>,
    pub paths: Table<PathId, Path>,
    pub builds: Table<BuildId, Build>,
    pub loops: Table<LoopId, Loop>,
    pub matches: Table<MatchId, Match>,
    pub closures: Table<ClosureId, Closure>,
    pub names: Vec<Name>,
    pub bindings: Vec<Binding>,
    pub generics: Vec<Generic>,
    pub variants: Vec<Variant>,
    pub fields: Vec<Field>,
    pub field_values: Vec<FieldValue>,
    pub arms: Vec<Arm>,
    pub patterns: Vec<Pattern>,
    pub field_patterns: Vec<FieldPattern>,
}

index_by_run! {
    Tree:
    Node => nodes.rows,
    Name => names,
    Binding => bindings,
    Generic => generics,
    Variant => variants,
    Field => fields,
    FieldValue => field_values,
    Arm => arms,
    Pattern => patterns,
    FieldPattern => field_patterns,
}

impl Tree {
    fn clear(&mut self) {
        self.nodes.clear();
        self.spans.clear();
        self.lists.clear();
        self.paths.clear();
        self.builds.clear();
        self.loops.clear();
        self.matches.clear();
        self.closures.clear();
        self.names.clear();
        self.bindings.clear();
        self.generics.clear();
        self.variants.clear();
        self.fields.clear();
        self.field_values.clear();
        self.arms.clear();
        self.patterns.clear();
        self.field_patterns.clear();
    }
}

impl Ast {
    /// The tree that holds the parts of `item`.
    pub fn tree(&self, item: &Item) -> &Tree {
        if matches!(item.kind, DeclKind::TopLevel { .. }) { &self.script } else { &self.declarations }
    }

    /// Whether `item` is a function whose body was skipped.
    pub fn is_outline(&self, item: &Item) -> bool {
        let DeclKind::Function { body, .. } = item.kind else { return false };
        let found = self.skipped.binary_search_by_key(&item.span.end, |skipped| skipped.end);
        found.is_ok_and(|at| {
            self.declarations.spans.get(body).map(|body| body.shifted(item.span.start)) == Some(self.skipped[at])
        })
    }

    /// The first token that starts at `offset` or later.
    pub fn token_from(&self, offset: u32) -> Token {
        let index = self.tokens.partition_point(|token| token.span.start < offset);
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    /// The lines of `//` or `///` comments directly above `offset`; empty if there are none.
    pub fn doc_above(&self, text: &str, offset: u32) -> Span {
        let above = &self.comments[..self.comments.partition_point(|comment| comment.span.start < offset)];
        let mut start = offset;
        for comment in above.iter().rev() {
            let gap = text[comment.span.end as usize..start as usize].trim_end_matches([' ', '\t']);
            let before = text[..comment.span.start as usize].trim_end_matches([' ', '\t']);
            let is_alone = before.is_empty() || before.ends_with('\n') || before == crate::BYTE_ORDER_MARK;
            if !(matches!(gap, "\n" | "\r\n")
                && is_alone
                && matches!(comment.kind, CommentKind::Line | CommentKind::Doc))
            {
                break;
            }
            start = comment.span.start;
        }
        Span::new(start, above.last().filter(|_| start < offset).map_or(offset, |last| last.span.end))
    }

    pub(crate) fn clear(&mut self) {
        self.tokens.clear();
        self.comments.clear();
        self.imports.clear();
        self.items.clear();
        self.declarations.clear();
        self.script.clear();
        self.extensions.clear();
        self.diagnostics.clear();
        self.skipped.clear();
        (self.is_modular, self.has_lost_items) = (false, false);
    }
}
