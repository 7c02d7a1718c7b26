//! The statements and expressions of one function.
//!
//! Invariants, which let every later stage recurse plainly:
//! - The nodes form one tree under `root`, and a child comes before its parent. Any other node is a `Scalar`.
//! - Its depth is bounded. `else if` and string `+` are flat, and any other chain of more than [`MAX_CHAIN`]
//!   operators is cut into `Let`s of unnamed locals in a `Block`.
//! - The untaken side of an `if` on a constant condition is gone.
//! - Operands are evaluated once, in the order in which the node lists them. Each is a value as of that moment.
//! - A node that can stop has the very span that the stop is blamed on.

use cerune_base::{FuncId, List, Lists, NodeId, Span, Symbol, Table, ValueId, id, prefetch};

use crate::{BinaryOp, Bits, Builtin, CompareOp, Conversion, Raw, TypeId, UnaryOp};

pub const MAX_CHAIN: usize = 64;

id! {
    /// A parameter or variable of one body.
    pub LocalId
}
id!(pub BuildId);
id!(pub LoopId);
id!(pub MatchId);

#[derive(Clone, Debug)]
pub struct Body {
    pub nodes: Table<NodeId, Node>,
    /// `VOID` for a statement.
    pub types: Table<NodeId, TypeId>,
    /// From the start of the declaration.
    pub spans: Table<NodeId, Span>,
    pub lists: Lists<NodeId>,
    /// The parameters come first, in order.
    pub locals: Table<LocalId, Local>,
    pub builds: Table<BuildId, Build>,
    pub loops: Table<LoopId, Loop>,
    pub matches: Table<MatchId, Match>,
    /// A `Block` of statements. Control reaches its end only in a `void` function.
    pub root: NodeId,
    /// Whom the nodes call, in order of first mention.
    pub callees: Vec<FuncId>,
    /// Those of the source's `if`s, by the order in which the `if`s end. Empty unless the program is traced.
    pub conditions: Vec<Condition>,
}

/// The head of one branch of an `if` that the user wrote.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    /// A condition of an `If`. In a chain where a head binds, an alternative of a `First`.
    pub node: NodeId,
    pub span: Span,
    /// What is done if it holds.
    pub body: NodeId,
    /// The alternative that is tried otherwise; `NONE` in an `If`.
    pub next: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub name: Option<Symbol>,
    pub ty: TypeId,
    /// `mut` or `inout`.
    pub is_writable: bool,
    /// Whether a `Let` of a pattern gives it, unwritable and no scalar, the value of a place. It may then be a view.
    pub is_part: bool,
    /// Whether it holds a box, whose one element is always there.
    pub is_box: bool,
    /// Of the name, where it is declared.
    pub span: Span,
}

/// A *place* is a `Local` under any number of `Field` and `Index` nodes. Where it is written or passed with `&`,
/// the span of each `Index` is its `[…]` alone.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    Scalar(Bits),
    /// A string literal, or the value of a constant that is not a scalar.
    Const(ValueId),
    Local(LocalId),
    /// Of a struct, or of the variant that an enum is known to hold; see [`crate::Definition::field_key`].
    Field {
        base: NodeId,
        field: u32,
    },
    /// Of an array or string.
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
    Compare {
        op: CompareOp,
        lhs: NodeId,
        rhs: NodeId,
    },
    And {
        lhs: NodeId,
        rhs: NodeId,
    },
    Or {
        lhs: NodeId,
        rhs: NodeId,
    },
    /// From the operand's type to the node's.
    Convert {
        how: Conversion,
        operand: NodeId,
    },
    /// `concat`, string `+` and f-strings: what `print` writes for each part, joined.
    Concat {
        parts: List,
    },
    /// A fixed or dynamic array, as the node's type says.
    Array {
        elements: List,
    },
    /// `[value; N]`.
    Repeat {
        value: NodeId,
    },
    Build(BuildId),
    Call {
        func: FuncId,
        args: List,
    },
    /// `&place`, only as an argument.
    Inout {
        place: NodeId,
    },
    Builtin {
        op: Builtin,
        args: List,
    },
    Raw {
        op: Raw,
        args: List,
    },
    /// The bytes from one array element of this type to the next.
    SizeOf(TypeId),
    /// `operand?`. Variant 0 holds the value. Variant 1 is returned, with its fields, as variant 1 of the result.
    Try {
        operand: NodeId,
    },

    // These six are statements or expressions, as their type says.
    /// Its locals live to its end. `value` is `NONE` in a statement, and where control never reaches the end.
    Block {
        statements: List,
        value: NodeId,
    },
    /// `branches` holds condition, body, condition, body and so on. `otherwise` may be `NONE` in a statement.
    If {
        branches: List,
        otherwise: NodeId,
    },
    Match {
        subject: NodeId,
        arms: MatchId,
    },
    Panic {
        message: NodeId,
    },
    /// The first of two or more alternatives that does not `Fail`. Nested patterns and `is` are made of these.
    First {
        alternatives: List,
    },
    /// Goes on to the next alternative of the innermost `First` that has one. No loop's body lies between the two.
    Fail,

    Let {
        local: LocalId,
        value: NodeId,
    },
    /// The place's indices are evaluated and checked, then `value`, and then the path is followed again.
    /// If `value` is a `Concat`, the old string is dropped after the parts are evaluated and before they are
    /// joined: so `s = s + t` finds its first part unshared and appends to it, whatever the place.
    Assign {
        place: NodeId,
        value: NodeId,
    },
    /// `place op= value`, which reads the old value before it evaluates `value`. `Add` also joins strings.
    Update {
        op: BinaryOp,
        place: NodeId,
        value: NodeId,
    },
    /// A call statement, or `_ = value;`. Its span takes in the `;`.
    Discard {
        value: NodeId,
    },
    Print {
        value: NodeId,
    },
    Flush,
    /// `message` may be `NONE`. If `condition` is an `Eq`, a failure shows both sides.
    Assert {
        condition: NodeId,
        message: NodeId,
    },
    /// `value` is `NONE` in a `void` function.
    Return {
        value: NodeId,
    },
    Loop {
        head: LoopId,
        body: NodeId,
    },
    // `outward` counts the loops that it leaves on the way to its own. The head of a loop lies outside that loop.
    Break {
        outward: u32,
    },
    Continue {
        outward: u32,
    },
}
const _: () = assert!(size_of::<Node>() == 12);

/// Makes a struct or a variant.
#[derive(Clone, Debug)]
pub struct Build {
    /// 0 for a struct.
    pub variant: u32,
    /// Evaluated first, and gives the fields that are not listed; or `NONE`.
    pub base: NodeId,
    /// Each field's number and value, in order of evaluation. A default is a constant or a `Call`.
    pub fields: Box<[(u32, NodeId)]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Loop {
    /// `while`, and the three-part `for`, whose start is the statement before it in a `Block` of their own.
    /// `update` is `NONE` for `while`.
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
    /// Over an array or string. `index` may be `NONE`.
    Each {
        index: LocalId,
        element: LocalId,
        subject: NodeId,
    },
}

/// Arms in the order in which they are tried. One always applies.
pub type Match = Box<[Arm]>;

#[derive(Clone, Debug)]
pub struct Arm {
    /// Alternatives; none stands for `_`.
    pub patterns: Box<[Pattern]>,
    /// The fields that the arm binds, by number. It then has exactly one pattern.
    pub bindings: Box<[(u32, LocalId)]>,
    /// Or `NONE`.
    pub guard: NodeId,
    pub body: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Variant(u32),
    /// Integers or `bool`s from `low` through `high`.
    Range {
        low: Bits,
        high: Bits,
    },
    String(ValueId),
}

impl Node {
    /// Whether this is a place, or a part of a temporary.
    #[inline]
    pub const fn is_path(self) -> bool {
        matches!(self, Self::Local(_) | Self::Field { .. } | Self::Index { .. })
    }
}

impl Body {
    /// For a stage that comes to this body long after it was made.
    pub fn prefetched(&self) -> &Self {
        prefetch(&self.locals.rows);
        prefetch(&self.nodes.rows);
        prefetch(&self.types.rows);
        prefetch(&self.lists.items);
        prefetch(&self.builds.rows);
        prefetch(&self.loops.rows);
        prefetch(&self.matches.rows);
        prefetch(&self.spans.rows);
        self
    }

    /// The local at which a place starts; `None` for any other node.
    pub fn root_local(&self, mut node: NodeId) -> Option<LocalId> {
        loop {
            match self.nodes[node] {
                Node::Local(local) => return Some(local),
                Node::Field { base, .. } | Node::Index { base, .. } => node = base,
                _ => return None,
            }
        }
    }

    /// The two values that an `assert` of this condition shows when it fails.
    pub fn asserted_sides(&self, condition: NodeId) -> Option<[NodeId; 2]> {
        match self.nodes[condition] {
            Node::Compare { op: CompareOp::Eq, lhs, rhs } => Some([lhs, rhs]),
            _ => None,
        }
    }

    /// Visits the children of `node` in source order.
    pub fn each_child(&self, node: NodeId, mut visit: impl FnMut(NodeId)) {
        let mut all = |nodes: &[NodeId]| nodes.iter().filter_map(|node| node.get()).for_each(&mut visit);
        match self.nodes[node] {
            Node::Scalar(_) | Node::Const(_) | Node::Local(_) | Node::SizeOf(_) => {}
            Node::Flush | Node::Fail | Node::Break { .. } | Node::Continue { .. } => {}
            Node::Field { base: only, .. }
            | Node::Unary { operand: only, .. }
            | Node::Convert { operand: only, .. }
            | Node::Repeat { value: only }
            | Node::Inout { place: only }
            | Node::Try { operand: only }
            | Node::Panic { message: only }
            | Node::Let { value: only, .. }
            | Node::Discard { value: only }
            | Node::Print { value: only }
            | Node::Return { value: only } => all(&[only]),
            Node::Index { base: lhs, index: rhs }
            | Node::Binary { lhs, rhs, .. }
            | Node::Compare { lhs, rhs, .. }
            | Node::And { lhs, rhs }
            | Node::Or { lhs, rhs }
            | Node::Assign { place: lhs, value: rhs }
            | Node::Update { place: lhs, value: rhs, .. }
            | Node::Assert { condition: lhs, message: rhs } => all(&[lhs, rhs]),
            Node::Concat { parts: list }
            | Node::Array { elements: list }
            | Node::First { alternatives: list }
            | Node::Call { args: list, .. }
            | Node::Builtin { args: list, .. }
            | Node::Raw { args: list, .. } => all(&self.lists[list]),
            Node::Block { statements: list, value: last } | Node::If { branches: list, otherwise: last } => {
                all(&self.lists[list]);
                all(&[last]);
            }
            Node::Build(build) => {
                all(&[self.builds[build].base]);
                self.builds[build].fields.iter().for_each(|&(_, value)| all(&[value]));
            }
            Node::Match { subject, arms } => {
                all(&[subject]);
                self.matches[arms].iter().for_each(|arm| all(&[arm.guard, arm.body]));
            }
            Node::Loop { head, body } => match self.loops[head] {
                Loop::While { condition, update } => all(&[condition, update, body]),
                Loop::Range { low, high, .. } => all(&[low, high, body]),
                Loop::Each { subject, .. } => all(&[subject, body]),
            },
        }
    }
}
