//! The parts of declarations, statements and expressions that do not fit in a node.
//!
//! The untyped IR keeps the tree's node numbers, so it takes these rows over as they are.

use cerune_base::{List, Span, Symbol, id};

use crate::Run;

id!(pub NodeId);
id!(pub PathId);
id!(pub BuildId);
id!(pub LoopId);
id!(pub MatchId);
id!(pub ClosureId);
id!(pub PatternId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

impl Name {
    /// The names of a path, as they are written.
    pub fn join(names: &[Self]) -> String {
        names.iter().map(|name| name.symbol.as_str()).collect::<Vec<_>>().join("::")
    }
}

/// Its spans count from the start of the file.
#[derive(Clone, Debug)]
pub struct Import {
    pub path: Box<str>,
    pub path_span: Span,
    pub alias: Name,
    /// From `import` through `;`.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum DeclKind {
    /// `result` is `NONE` for `void`, and `body` is `NONE` for an `extern fn`.
    Function {
        linkage: Linkage,
        params: u32,
        /// `...` follows the parameters.
        is_variadic: bool,
        result: NodeId,
        body: NodeId,
    },
    /// A struct has exactly one variant, named like itself. So has an alias, whose one field has the type that it names.
    Type {
        is_enum: bool,
        is_opaque: bool,
        is_alias: bool,
        variants: Run<Variant>,
    },
    Constant {
        ty: NodeId,
        value: NodeId,
    },
    Test {
        body: NodeId,
    },
    TopLevel {
        body: NodeId,
    },
}

impl DeclKind {
    /// The words that introduce it.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Function { linkage: Linkage::Internal, .. } => "fn",
            Self::Function { linkage: Linkage::Export, .. } => "export fn",
            Self::Function { linkage: Linkage::Extern, .. } => "extern fn",
            Self::Type { is_enum: true, .. } => "enum",
            Self::Type { is_opaque: true, .. } => "opaque type",
            Self::Type { .. } => "type",
            Self::Constant { .. } => "const",
            Self::Test { .. } => "test",
            Self::TopLevel { .. } => "top level",
        }
    }
}

/// The type that a function is declared under. The function's own name is then `Type::member`, at the span of `member`.
#[derive(Clone, Copy, Debug)]
pub struct Owner {
    /// A `Path` with the type's generic parameters as its arguments, which is also the annotation of `self`.
    pub ty: NodeId,
    pub member: Symbol,
}

impl Owner {
    pub const NONE: Self = Self { ty: NodeId::NONE, member: Symbol::MISSING };

    #[inline]
    pub fn get(self) -> Option<Self> {
        self.ty.get().map(|_| self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    Export,
    Extern,
}

#[derive(Clone, Copy, Debug)]
pub struct Generic {
    pub name: Name,
    /// `const N: i64`.
    pub is_length: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub name: Name,
    pub fields: Run<Field>,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Name,
    pub ty: NodeId,
    /// Or `NONE`.
    pub default: NodeId,
}

id! {
    /// A parameter or variable, counted within its declaration.
    pub LocalId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    Parameter,
    Variable,
    /// The element of a for-in.
    Element,
    /// The index of a for-in, or the counter of a range.
    Counter,
    Pattern,
}

/// `a::b::c`, with the generic arguments of a call, construction or type.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// At least one.
    pub names: Run<Name>,
    /// Types, `Int`s, and `Path`s that may be either. Empty if none are written.
    pub args: List,
}

#[derive(Clone, Copy, Debug)]
pub struct Build {
    /// `..base`, or `NONE`.
    pub base: NodeId,
    pub fields: Run<FieldValue>,
}

/// The short form `x` is `x: x`, with one span for both.
#[derive(Clone, Copy, Debug)]
pub struct FieldValue {
    pub name: Name,
    pub value: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub enum Loop {
    /// `update` is the assignment of a three-part `for`, and `NONE` for `while`.
    While {
        condition: NodeId,
        update: NodeId,
    },
    Range {
        local: LocalId,
        low: NodeId,
        high: NodeId,
        is_inclusive: bool,
    },
    /// `index` may be `NONE`.
    Each {
        index: LocalId,
        element: LocalId,
        subject: NodeId,
    },
}

/// `fn(…) { … }`, whose body is a `Block`, or `fn(…) => …`, whose body is an expression, a `Print` or a `Flush`.
#[derive(Clone, Copy, Debug)]
pub struct Closure {
    /// Its parameters are the locals from this one on. It captures those before that it mentions.
    pub first_local: LocalId,
    pub params: u32,
    /// `NONE` for `void`, and where none is written.
    pub result: NodeId,
    pub has_written_result: bool,
    /// Its nodes run from this one through `body`.
    pub first_node: NodeId,
    pub body: NodeId,
}

pub type Match = Run<Arm>;

#[derive(Clone, Copy, Debug)]
pub struct Arm {
    /// The alternatives; at least one.
    pub patterns: Run<Pattern>,
    /// Or `NONE`.
    pub guard: NodeId,
    pub body: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum PatternKind {
    Wildcard,
    /// A name alone. It has a local even if it turns out to be a constant or `None`, which only types can tell.
    Name(LocalId),
    /// A literal, a negated one, `Error`, or a `Path` with `::`: a constant or a variant. Never a `Local`.
    Value(NodeId),
    /// `low..=high`, each as in `Value`.
    Range {
        low: NodeId,
        high: NodeId,
    },
    /// With braces. `has_rest` is the final `..`.
    Variant {
        path: PathId,
        fields: Run<FieldPattern>,
        has_rest: bool,
    },
    /// `E::V(a, b)`.
    Positional {
        path: PathId,
        parts: Run<Pattern>,
    },
    Tuple(Run<Pattern>),
    /// Two or more, within another pattern.
    Alternatives(Run<Pattern>),
}

#[derive(Clone, Copy, Debug)]
pub struct FieldPattern {
    pub name: Name,
    pub pattern: Pattern,
}

/// The flags of a hole's format, each as it is spelt.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// `<`, `^`, `>`, [`Self::ZEROS`] or [`Self::NONE`].
    pub align: u8,
    pub has_plus: bool,
    /// `x`, `X`, `o`, `b`, `e`, `g` or [`Self::NONE`].
    pub kind: u8,
}

impl Style {
    pub const NONE: u8 = 0;
    pub const ZEROS: u8 = b'0';

    /// The flags as they would be written, after this fill.
    pub fn spelled(self, fill: char) -> String {
        let flags = [self.align, if self.has_plus { b'+' } else { Self::NONE }, self.kind];
        let flags: String = flags.into_iter().filter(|&flag| flag != Self::NONE).map(char::from).collect();
        format!("{fill:?}{flags}")
    }
}
