//! Folds numbers and strings, by closures of which several have one type.

#[path = "../../library/common.rs"]
pub mod common;

fn main() {
    let values: Vec<i64> = (0..10000).map(|index| (common::random(index) % 100000) as i64).collect();
    let words: Vec<String> = (0..2000).map(|index| common::word(index, 3000)).collect();
    let mut sum = 0;
    for round in 0..common::size() as i64 {
        sum += values.iter().fold(0, |total, value| total + value * round) % 1000;
        sum += values.iter().fold(round, |hash, value| (hash * 31 + value) & 0xFFFFFF);
        sum += words.iter().fold(round, |total, word| total + i64::from(word.as_bytes()[word.len() - 1]));
    }
    println!("{sum}");
}
