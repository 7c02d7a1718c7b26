//! Dynamic programming: edit distances in a full table, and a knapsack in one row. The size is how many of each.

const LETTERS: usize = 300;
const CAPACITY: usize = 2000;

/// The Park-Miller generator.
fn next_random(seed: &mut i64) -> i64 {
    *seed = *seed * 48271 % 2147483647;
    *seed
}

fn random_word(seed: &mut i64) -> Vec<u8> {
    (0..LETTERS).map(|_| (next_random(seed) % 4) as u8).collect()
}

fn edit_distance(from: &[u8], to: &[u8]) -> i64 {
    let (rows, columns) = (from.len(), to.len());
    let mut table = vec![vec![0; columns + 1]; rows + 1];
    table[0] = (0..=columns as i64).collect();
    for i in 1..rows + 1 {
        table[i][0] = i as i64;
        for j in 1..columns + 1 {
            let change = i64::from(from[i - 1] != to[j - 1]);
            let gap = table[i - 1][j].min(table[i][j - 1]) + 1;
            table[i][j] = gap.min(table[i - 1][j - 1] + change);
        }
    }
    table[rows][columns]
}

fn knapsack(seed: &mut i64) -> i64 {
    let mut best = vec![0; CAPACITY + 1];
    for _ in 0..60 {
        let weight = 1 + next_random(seed) as usize % 200;
        let value = next_random(seed) % 1000;
        for room in (weight..CAPACITY + 1).rev() {
            if best[room - weight] + value > best[room] {
                best[room] = best[room - weight] + value;
            }
        }
    }
    best[CAPACITY]
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let (mut seed, mut distances, mut values) = (42, 0, 0);
    for _ in 0..size {
        let from = random_word(&mut seed);
        distances += edit_distance(&from, &random_word(&mut seed));
        values += knapsack(&mut seed);
    }
    println!("{distances}");
    println!("{values}");
}
