//! Writes numbered lines to a file.

#[path = "../common.rs"]
pub mod common;

use std::fs::{self, File};
use std::io::{BufWriter, Write};

fn main() {
    let mut out = BufWriter::new(File::create("lines.txt").unwrap());
    for index in 0..common::size() {
        writeln!(out, "line {index} has {} things", common::random(index) % 1000).unwrap();
    }
    out.flush().unwrap();
    println!("{}", fs::metadata("lines.txt").unwrap().len());
    fs::remove_file("lines.txt").unwrap();
}
