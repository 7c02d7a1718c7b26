//! Spreads heat over a plate, a row to each item.

#[path = "../../library/common.rs"]
pub mod common;

use rayon::prelude::*;

const SIDE: usize = 600;

fn main() {
    let row = |y| Vec::from_iter((0..SIDE).map(|x| (common::random(y * SIDE + x) % 1000) as f64));
    let mut plate = Vec::from_iter((0..SIDE).map(row));
    let mut next = plate.clone();
    for _ in 0..common::size() {
        next.par_iter_mut().enumerate().for_each(|(y, row)| {
            if y > 0 && y < SIDE - 1 {
                for x in 1..SIDE - 1 {
                    row[x] = 0.25 * (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]);
                }
            }
        });
        (plate, next) = (next, plate);
    }
    println!("{:.6}", plate[SIDE / 2][SIDE / 2]);
}
