//! Sorts one long array of random numbers, and many short ones.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let size = common::size();
    let mut sum = 0u64;
    for length in [size, 1000, 20] {
        for round in 0..size / length {
            let mut values: Vec<_> = (0..length).map(|index| common::random(round * length + index)).collect();
            values.sort();
            sum = sum.wrapping_add(values[length / 2]);
        }
    }
    println!("{sum}");
}
