//! Sorts counted words by falling count and then by word, and then by word alone.

#[path = "../../library/common.rs"]
pub mod common;

fn main() {
    let size = common::size();
    let mut sum = 0;
    for length in [size, 1000] {
        for round in 0..size / length {
            let row = |at| (common::word(round * length + at, 1000000), common::random(at + 7) % 50);
            let mut rows: Vec<_> = (0..length).map(row).collect();
            rows.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
            sum += u64::from(rows[length / 3].0.as_bytes()[4]);
            rows.sort_by(|a, b| a.0.cmp(&b.0));
            sum += rows[length / 3].1;
        }
    }
    println!("{sum}");
}
