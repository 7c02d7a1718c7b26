//! Grows, shrinks, shifts and searches arrays.

#[path = "../common.rs"]
pub mod common;

fn main() {
    let mut sum = 0;
    for round in 0..common::size() / 1000 {
        let mut values = Vec::new();
        for index in 0..1000 {
            values.push((common::random(round + index) % 5000) as usize);
        }
        values.extend_from_within(..);
        values.reverse();
        for index in 0..20 {
            let moved = values.remove(1000 + index);
            values.insert(7 * index, moved);
            sum += values.iter().position(|&value| value == index).unwrap_or(1);
        }
        while let Some(value) = values.pop() {
            sum += value;
        }
    }
    println!("{sum}");
}
