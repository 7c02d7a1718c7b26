//! Sorts words that share a prefix.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let size = common::size();
    let mut words: Vec<_> = (0..size).map(|index| common::word(index, size as u64)).collect();
    words.sort();
    println!("{}", words[size / 2]);
}
