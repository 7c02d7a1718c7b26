//! Writes one value fifty times.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let value: serde_json::Value = serde_json::from_str(&common::records(common::size())).unwrap();
    println!("{}", (0..50).map(|_| serde_json::to_string(&value).unwrap().len()).sum::<usize>());
}
