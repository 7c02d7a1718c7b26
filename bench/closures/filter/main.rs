//! Filters numbers and strings, by closures of which several have one type.

#[path = "../../library/common.rs"]
pub mod common;

fn main() {
    let values: Vec<i64> = (0..10000).map(|index| (common::random(index) % 100000) as i64).collect();
    let words: Vec<String> = (0..2000).map(|index| common::word(index, 3000)).collect();
    let mut sum = 0;
    for round in 0..common::size() as i64 {
        let low: Vec<_> = values.iter().copied().filter(|&value| value < 20000 + round).collect();
        let others: Vec<_> = values.iter().copied().filter(|value| value % 16 != round % 16).collect();
        let digit = u8::try_from(48 + round % 10).unwrap();
        let chosen: Vec<_> = words.iter().filter(|word| word.as_bytes()[4] == digit).collect();
        sum += low.len() as i64 + others[round as usize % 1000] + chosen.len() as i64;
    }
    println!("{sum}");
}
