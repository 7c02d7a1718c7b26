//! Search: counts the placings of eight queens, and floods a maze. The size is how many of each.

const QUEENS: usize = 8;
const SIDE: usize = 64;
const WAYS: [(i64, i64); 4] = [(1, 0), (-1, 0), (0, 1), (0, -1)];

struct Board {
    columns: Vec<bool>,
    rising: Vec<bool>,
    falling: Vec<bool>,
    found: i64,
}

/// The Park-Miller generator.
fn next_random(seed: &mut i64) -> i64 {
    *seed = *seed * 48271 % 2147483647;
    *seed
}

fn place(board: &mut Board, row: usize) {
    let side = board.columns.len();
    if row == side {
        board.found += 1;
        return;
    }
    for column in 0..side {
        if board.columns[column] || board.rising[row + column] || board.falling[row + side - column] {
            continue;
        }
        board.columns[column] = true;
        board.rising[row + column] = true;
        board.falling[row + side - column] = true;
        place(board, row + 1);
        board.columns[column] = false;
        board.rising[row + column] = false;
        board.falling[row + side - column] = false;
    }
}

fn flood(walls: &[Vec<bool>]) -> i64 {
    let mut steps = vec![vec![-1; SIDE]; SIDE];
    let mut queue = vec![(SIDE / 2, SIDE / 2)];
    steps[SIDE / 2][SIDE / 2] = 0;
    let (mut head, mut total) = (0, 0);
    while let Some(&(from_x, from_y)) = queue.get(head) {
        head += 1;
        total += steps[from_y][from_x];
        for (dx, dy) in WAYS {
            let (x, y) = ((from_x as i64 + dx) as usize, (from_y as i64 + dy) as usize);
            if x < SIDE && y < SIDE && !walls[y][x] && steps[y][x] < 0 {
                steps[y][x] = steps[from_y][from_x] + 1;
                queue.push((x, y));
            }
        }
    }
    total
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let lines = vec![false; 2 * QUEENS];
    let mut board = Board { columns: vec![false; QUEENS], rising: lines.clone(), falling: lines, found: 0 };
    let mut walls = vec![vec![false; SIDE]; SIDE];
    let (mut seed, mut total) = (42, 0);
    for i in 0..size {
        place(&mut board, 0);
        walls[i % SIDE].fill_with(|| next_random(&mut seed) % 4 == 0);
        total += flood(&walls);
    }
    println!("{}", board.found);
    println!("{total}");
}
