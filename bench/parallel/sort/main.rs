//! Sorts numbers, and then records by one field.

#[path = "../../library/common.rs"]
pub mod common;

use rayon::prelude::*;

fn main() {
    let size = common::size();
    let mut numbers: Vec<_> = (0..size).into_par_iter().map(common::random).collect();
    numbers.par_sort();
    let record = |index| (common::random(index) % 100_000, index);
    let mut records: Vec<_> = (0..size / 2).into_par_iter().map(record).collect();
    records.par_sort_by_key(|record| record.0);
    println!("{} {}", numbers[size / 2], records[size / 4].1);
}
