//! Counts numbers in a map, then looks some up and removes others.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let size = common::size();
    let kinds = size as u64 / 8 + 1;
    let mut counts = common::Map::<u64, i64>::default();
    for index in 0..size {
        *counts.entry(common::random(index) % kinds).or_default() += 1;
    }
    let sum: i64 = (0..size).map(|index| counts.get(&(common::random(size + index) % (2 * kinds))).unwrap_or(&0)).sum();
    for key in 0..kinds / 2 {
        counts.remove(&key);
    }
    println!("{sum} {}", counts.len());
}
