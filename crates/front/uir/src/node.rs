//! Types, expressions and statements.
//!
//! Invariant: the nesting limit bounds the depth of the tree, prefix and postfix chains included, except along the
//! left operands of `Binary`, where a chain may have any length. `else if` is flat.

use cerune_base::{List, Span, Symbol};

use crate::{BinaryOp, BuildId, Cast, LocalId, LoopId, MatchId, NodeId, PathId, PatternId, Primitive, UnaryOp};

/// A *place* is a `Local`, or a `Path` that should have been one, under any number of `Field` and `Index` nodes.
/// Where it is assigned or follows `&`, the span of each `Index` is its `[…]` alone.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// Stands for a type, expression or statement whose syntax error has been reported.
    Error,

    /// An unqualified primitive name, as a type.
    Primitive(Primitive),
    /// `length` is an `Int` or a `Path`.
    FixedType {
        element: NodeId,
        length: NodeId,
    },
    DynamicType {
        element: NodeId,
    },
    /// An `inout` parameter is an `Inout` of its type. `result` is `NONE` for `void`.
    FunctionType {
        params: List,
        result: NodeId,
    },
    TupleType {
        parts: List,
    },
    /// Any other type, a length, or a value that is not a local: a constant, a length parameter or a bare variant.
    Path(PathId),

    /// `value` is the low and the high half. `is_huge` says that it needs more than 64 bits. A byte is a `u8`.
    Int {
        value: [u32; 2],
        suffix: Option<Primitive>,
        is_huge: bool,
    },
    /// `digits` is a range of [`crate::Code::strings`], with no suffix. It is rounded once its type is known.
    Float {
        digits: Span,
        suffix: Option<Primitive>,
    },
    Bool(bool),
    /// A range of [`crate::Code::strings`].
    String(Span),
    /// An f-string: its text as `String`s, and its holes.
    Format {
        parts: List,
    },
    /// A hole with a format. `parts` are the value, the width and the precision, and the last two may be `NONE`.
    Formatted {
        parts: List,
        fill: char,
        style: crate::Style,
    },
    /// `parts` are the whole and its two bounds, which may be `NONE`.
    Slice {
        parts: List,
    },
    Local(LocalId),
    Field {
        base: NodeId,
        name: Symbol,
    },
    Index {
        base: NodeId,
        index: NodeId,
    },
    Unary {
        op: UnaryOp,
        operand: NodeId,
    },
    Binary {
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
    },
    /// `T(operand)` is a `Cast::Convert` to a `Primitive`.
    Convert {
        cast: Cast,
        target: NodeId,
        operand: NodeId,
    },
    /// May be empty.
    Array {
        elements: List,
    },
    /// As the place of an `Assign`, its parts are places, further tuples, and empty `Block`s for each `_`.
    Tuple {
        parts: List,
    },
    /// `[value; length]`, with a length as in a type.
    Repeat {
        value: NodeId,
        length: NodeId,
    },
    Build {
        path: PathId,
        parts: BuildId,
    },
    /// Built-ins, `panic` and `assert` too. [`crate::Code::called_local`] knows of a local that has the name.
    Call {
        callee: PathId,
        args: List,
    },
    /// `receiver.callee(…)`. The receiver is the first of `args`.
    MethodCall {
        callee: PathId,
        args: List,
    },
    /// A call of anything but a path.
    Apply {
        callee: NodeId,
        args: List,
    },
    Closure(crate::ClosureId),
    /// `&place`, only as an argument.
    Inout {
        place: NodeId,
    },
    Try {
        operand: NodeId,
    },

    // As statements these two have `Block`s for bodies, and as expressions they have expressions.
    /// `branches` holds condition, body, condition, body and so on. `otherwise` may be `NONE` in a statement.
    If {
        branches: List,
        otherwise: NodeId,
    },
    Match {
        subject: NodeId,
        arms: MatchId,
    },

    Is {
        subject: NodeId,
        pattern: PatternId,
    },
    /// An arm of an `if` or `match` that may be an expression. `value` is `NONE` if it ends in a statement.
    ValueBlock {
        statements: List,
        value: NodeId,
    },
    /// Declares the parts of a tuple, which the nameless local `whole` holds.
    Unpack {
        whole: LocalId,
        pattern: PatternId,
    },
    /// A body, or a three-part `for`: its start and then its `Loop`.
    Block {
        statements: List,
    },
    Let {
        local: LocalId,
        value: NodeId,
    },
    Assign {
        place: NodeId,
        value: NodeId,
    },
    /// `place op= value`. Its span ends with `value`.
    Update {
        op: BinaryOp,
        place: NodeId,
        value: NodeId,
    },
    /// A `Call`, or a `Try`, and `;`.
    Perform {
        call: NodeId,
    },
    /// `_ = value;` where no local is named `_`.
    Discard {
        value: NodeId,
    },
    Print {
        value: NodeId,
    },
    Flush,
    /// `value` may be `NONE`.
    Return {
        value: NodeId,
    },
    Loop {
        head: LoopId,
        body: NodeId,
    },
    /// A `Loop` with a label, at which its span starts.
    Labelled {
        label: Symbol,
        repeated: NodeId,
    },
    // Without a label it is the empty name. `start` is where it stands.
    Break {
        label: Symbol,
        start: u32,
    },
    Continue {
        label: Symbol,
        start: u32,
    },
}
const _: () = assert!(size_of::<Node>() == 12);
