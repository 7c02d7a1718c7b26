//! Splits, trims, joins and rewrites lines of text.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let piece = |index| format!(" {}{}", common::word(index, 1_000_000), if index % 8 == 7 { "\n" } else { "," });
    let page: String = (0..10_000).map(piece).collect();
    let mut total = 0;
    for _ in 0..common::size() / 10_000 {
        for line in page.lines() {
            total += line.trim().split(", ").collect::<Vec<_>>().join("-").len();
        }
        total += page.replace("word7", "seven!").len();
    }
    println!("{total}");
}
