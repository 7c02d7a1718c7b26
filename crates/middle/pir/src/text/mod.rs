//! The portable IR as text, for people and for tests.
//!
//! Invariant: printing a program, parsing that and printing it again gives the same text.

mod parse;
mod print;
mod vector;

pub use parse::{ParseError, parse};
pub use print::{HEADING, Printer};
