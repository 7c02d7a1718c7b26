//! Measures the lines of standard input, each as a string of its own.

use std::io::{BufRead, BufReader, stdin};

fn main() {
    let (mut count, mut bytes) = (0, 0);
    for line in BufReader::with_capacity(1 << 16, stdin().lock()).lines() {
        count += 1;
        bytes += line.unwrap().len();
    }
    println!("{count} {bytes}");
}
