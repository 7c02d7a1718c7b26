//! Cerune's typed IR and the pool of its types, values and instances.
//!
//! HIR settles all of the language's meaning: no later stage infers a type or decides a rule again.

mod body;
mod function_value;
mod moves;
mod ops;
mod pool;
pub mod print;
mod probes;
mod program;
mod spelling;
mod types;

pub use body::*;
pub use function_value::*;
pub use moves::*;
pub use ops::*;
pub use pool::*;
pub use probes::*;
pub use program::*;
pub use spelling::Speller;
pub use types::*;
