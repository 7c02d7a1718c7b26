//! Dynamic programming: the edit distance of two random strings. The size is their length.

#[path = "../../library/common.rs"]
pub mod common;

fn letters(first: usize, count: usize) -> Vec<u8> {
    (0..count).map(|i| (common::random(first + i) % 4) as u8).collect()
}

fn distance(a: &[u8], b: &[u8]) -> i64 {
    let width = b.len() + 1;
    let mut above: Vec<i64> = (0..width as i64).collect();
    let mut row = vec![0; width];
    for (i, &letter) in a.iter().enumerate() {
        row[0] = i as i64 + 1;
        for j in 1..width {
            let cost = i64::from(letter != b[j - 1]);
            row[j] = (above[j] + 1).min(row[j - 1] + 1).min(above[j - 1] + cost);
        }
        std::mem::swap(&mut row, &mut above);
    }
    above[width - 1]
}

fn main() {
    let size = common::size();
    println!("{}", distance(&letters(0, size), &letters(size, size)));
}
