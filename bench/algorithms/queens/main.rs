//! Backtracking: counts the ways to place queens that do not attack each other. The size is their number.

#[path = "../../library/common.rs"]
pub mod common;

struct Board {
    columns: Vec<bool>,
    rising: Vec<bool>,
    falling: Vec<bool>,
}

fn mark(board: &mut Board, row: usize, column: usize, size: usize, taken: bool) {
    board.columns[column] = taken;
    board.rising[row + column] = taken;
    board.falling[row + size - column] = taken;
}

fn count(board: &mut Board, row: usize, size: usize) -> i64 {
    if row == size {
        return 1;
    }
    let mut ways = 0;
    for column in 0..size {
        if !board.columns[column] && !board.rising[row + column] && !board.falling[row + size - column] {
            mark(board, row, column, size, true);
            ways += count(board, row + 1, size);
            mark(board, row, column, size, false);
        }
    }
    ways
}

fn main() {
    let size = common::size();
    let free = vec![false; 2 * size];
    println!("{}", count(&mut Board { columns: free.clone(), rising: free.clone(), falling: free }, 0, size));
}
