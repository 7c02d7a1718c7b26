//! Parses one text twenty times.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let source = common::records(common::size());
    let parse = |_| serde_json::from_str::<serde_json::Value>(&source).unwrap().as_array().unwrap().len();
    println!("{} {}", source.len(), (0..20).map(parse).sum::<usize>());
}
