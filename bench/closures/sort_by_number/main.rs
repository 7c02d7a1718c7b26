//! Sorts numbers by closures of one type: one long array, and many short ones.

#[path = "../../library/common.rs"]
pub mod common;

fn main() {
    let size = common::size();
    let mut sum = 0u64;
    for length in [size, 1000, 20] {
        for round in 0..size / length {
            let mut values: Vec<_> = (0..length).map(|index| common::random(round * length + index)).collect();
            values.sort_by(|a, b| b.cmp(a));
            sum = sum.wrapping_add(values[length / 3]);
            let mask = values[0] >> 40;
            values.sort_by(|a, b| (a & mask).cmp(&(b & mask)));
            sum = sum.wrapping_add(values[length / 3]);
        }
    }
    println!("{sum}");
}
