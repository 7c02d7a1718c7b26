//! Writes small and large files, and reads them back.

#[path = "../common.rs"]
pub mod common;

use std::fs;

fn copy_out_and_in(page: &str, rounds: usize) -> std::io::Result<usize> {
    let mut total = 0;
    for _ in 0..rounds {
        fs::write("page.txt", page)?;
        total += fs::read_to_string("page.txt")?.len();
        fs::remove_file("page.txt")?;
    }
    Ok(total)
}

fn main() {
    for lines in [10, 100_000] {
        println!("{}", copy_out_and_in(&"a line of 文字\n".repeat(lines), common::size() / (lines + 1000)).unwrap());
    }
}
