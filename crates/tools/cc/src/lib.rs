//! Products that hold C: the system's C compiler, its libraries, and the link of both with Cerune's code.

mod c_compiler;
mod libraries;
mod product;

use cerune_driver::{Compilation, Error, Result};

pub use c_compiler::{CCompiler, Preprocessed, as_operand};
pub use product::{Build, Foreign, Product};
