//! Maps numbers and strings, by closures of which several have one type.

#[path = "../../library/common.rs"]
pub mod common;

fn main() {
    let values: Vec<i64> = (0..10000).map(|index| (common::random(index) % 100000) as i64).collect();
    let words: Vec<String> = (0..2000).map(|index| common::word(index, 3000)).collect();
    let mut sum = 0;
    for round in 0..common::size() as i64 {
        let scaled: Vec<_> = values.iter().map(|value| value * 3 + round).collect();
        let folded: Vec<_> = scaled.iter().map(|value| (value - 150000).abs()).collect();
        let lengths: Vec<_> = words.iter().map(|word| word.len() as i64 + round).collect();
        sum += folded[round as usize % 10000] + lengths[round as usize % 2000];
    }
    println!("{sum}");
}
