//! Cerune's untyped IR, the unit of incremental work.
//!
//! One [`File`] is made from one source file and needs no other. Local names are resolved, sugar that needs no types
//! is gone, and spans count from the start of their declaration, so that an edit elsewhere changes nothing in it.
//!
//! Whoever makes a `File` reports what the grammar forbids: bad text, syntax and nesting, a late `import`, `pub` on a
//! statement, an empty struct, enum or match, a zero or suffixed length, misplaced `infer`, and assignment or `&` on
//! what is no place. All else is left to semantic analysis, even a repeated name or a stray `break`, because a generic
//! function with no instance may hold such faults.

mod build;
mod file;
mod lower;
mod node;
mod print;
mod scopes;

pub use build::{build, complete, fill_in, first_excess_over_v02, outline};
pub use cerune_syntax::literal::decode_byte;
pub use cerune_syntax::{
    Arm, BinaryOp, Build, BuildId, Cast, Closure, ClosureId, DeclKind, Field, FieldPattern, FieldValue, Generic,
    Import, Linkage, LocalId, LocalKind, Loop, LoopId, Match, MatchId, Name, NodeId, Owner, Path, PathId, Pattern,
    PatternId, PatternKind, Primitive, Run, Style, UnaryOp, Variant,
};
pub use file::*;
pub use node::*;
pub use print::print;
