//! Calls each elementary function.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let mut sum = 0.0;
    for index in 0..common::size() {
        let x = (common::random(index) >> 11) as f64 / 1e15;
        sum += x.sin() + (2.0 * x).cos() + (-x).exp() + x.ln() + x.powf(0.3) + x.atan2(3.0);
    }
    println!("{sum:.0}");
}
