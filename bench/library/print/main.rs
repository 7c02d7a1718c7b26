//! Prints numbers and text, a line at a time.

#[path = "../common.rs"]
pub mod common;

use std::io::{BufWriter, Write, stdout};

fn main() {
    let mut output = BufWriter::with_capacity(1 << 16, stdout().lock());
    for index in 0..common::size() {
        writeln!(output, "{}", common::random(index) >> 40).unwrap();
        writeln!(output, "row {index} of many").unwrap();
    }
}
