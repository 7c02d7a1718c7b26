//! Counts words in a map.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let words: Vec<_> = (0..100_000).map(|index| common::word(index, 20_000)).collect();
    let mut counts = common::Map::<&str, i64>::default();
    for index in 0..common::size() {
        *counts.entry(&words[index % 100_000]).or_default() += 1;
    }
    println!("{} {}", counts.len(), counts[&*words[0]]);
}
