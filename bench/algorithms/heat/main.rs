//! A stencil: heat spreads over a flat grid. The size is the number of steps.

#[path = "../../library/common.rs"]
pub mod common;

const SIDE: usize = 200;

fn spread(old: &[f64], new: &mut [f64], side: usize) {
    for y in 1..side - 1 {
        for x in 1..side - 1 {
            let at = y * side + x;
            new[at] = (old[at - 1] + old[at + 1] + old[at - side] + old[at + side]) * 0.25;
        }
    }
}

fn main() {
    let mut even = vec![1.0; SIDE * SIDE];
    even[..SIDE].fill(1000.0);
    let mut odd = even.clone();
    for _ in 0..common::size() {
        spread(&even, &mut odd, SIDE);
        spread(&odd, &mut even, SIDE);
    }
    println!("{}", even.iter().sum::<f64>() as i64);
}
