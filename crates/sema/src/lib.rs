//! Semantic analysis of Cerune: names, types, constants and instances.

mod unit;

pub use unit::{Module, Options, Test, Unit};
