//! Filters, maps and folds in a chain. Rust's iterators make one loop of it, and ours make two arrays.

#[path = "../../library/common.rs"]
pub mod common;

fn main() {
    let values: Vec<i64> = (0..10000).map(|index| (common::random(index) % 100000) as i64).collect();
    let mut sum = 0;
    for round in 0..common::size() as i64 {
        let squares = values.iter().filter(|&value| (value + round) % 3 != 0).map(|value| value * value);
        sum += squares.fold(0, |total, square| total + square % 1000);
    }
    println!("{sum}");
}
