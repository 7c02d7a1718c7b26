//! Adds up the numbers on standard input, a line at a time.

use std::io::{BufRead, stdin};

fn main() {
    let (mut input, mut line, mut sum) = (stdin().lock(), String::new(), 0);
    while input.read_line(&mut line).unwrap() > 0 {
        sum += line.trim_ascii().parse::<i64>().unwrap_or(0);
        line.clear();
    }
    println!("{sum}");
}
