//! Writes floats in decimal and reads them back.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let mut sum = 0.0;
    for index in 0..common::size() {
        let value = (common::random(index) >> 11) as f64 / 1e13;
        for written in [format!("{value:.3}"), format!("{value:.16e}")] {
            sum += written.parse().unwrap_or(0.0);
        }
    }
    println!("{sum:.0}");
}
