//! Finds ways through rough country by A*, and floods it breadth first. The size is the number of journeys.
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

#[path = "../../library/common.rs"]
pub mod common;

const SIDE: usize = 120;

/// Its fields wrap below 0, so that they hash as whole words.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Point {
    x: u64,
    y: u64,
}

#[derive(Clone, Copy)]
enum Ground {
    Road,
    Grass,
    Swamp,
    Rock,
}

impl Point {
    fn neighbours(self) -> [Point; 4] {
        [(1, 0), (0, 1), (-1, 0), (0, -1)]
            .map(|(x, y)| Point { x: self.x.wrapping_add_signed(x), y: self.y.wrapping_add_signed(y) })
    }

    fn distance(self, other: Point) -> u64 {
        self.x.abs_diff(other.x) + self.y.abs_diff(other.y)
    }
}

struct Country {
    rows: Vec<Vec<Ground>>,
}

impl Country {
    fn cost(&self, point: Point) -> Option<u64> {
        match self.rows.get(point.y as usize)?.get(point.x as usize)? {
            Ground::Road => Some(1),
            Ground::Grass => Some(2),
            Ground::Swamp => Some(7),
            Ground::Rock => None,
        }
    }

    fn way(&self, start: Point, goal: Point) -> Option<Vec<Point>> {
        let mut open = BinaryHeap::from([Reverse((0, start.x, start.y))]);
        let mut best = common::Map::from_iter([(start, 0)]);
        let mut came_from = common::Map::default();
        while let Some(Reverse((_, x, y))) = open.pop() {
            let mut here = Point { x, y };
            if here == goal {
                let mut way = vec![here];
                while let Some(&before) = came_from.get(&here) {
                    way.push(before);
                    here = before;
                }
                way.reverse();
                return Some(way);
            }
            for next in here.neighbours() {
                if let Some(step) = self.cost(next) {
                    let total = best[&here] + step;
                    if total < best.get(&next).copied().unwrap_or(1 << 40) {
                        best.insert(next, total);
                        came_from.insert(next, here);
                        open.push(Reverse((total + next.distance(goal), next.x, next.y)));
                    }
                }
            }
        }
        None
    }

    fn within(&self, start: Point, steps: u64) -> u64 {
        let mut seen = common::Map::from_iter([(start, ())]);
        let mut queue = VecDeque::from([(start, 0)]);
        while let Some((here, taken)) = queue.pop_front().filter(|&(_, taken)| taken < steps) {
            for next in here.neighbours() {
                if self.cost(next).is_some() && seen.insert(next, ()).is_none() {
                    queue.push_back((next, taken + 1));
                }
            }
        }
        seen.len() as u64
    }
}

fn ground(index: usize) -> Ground {
    match common::random(index) % 10 {
        0..=2 => Ground::Road,
        3..=6 => Ground::Grass,
        7 => Ground::Swamp,
        _ => Ground::Rock,
    }
}

fn place(index: usize) -> Point {
    let (bits, side) = (common::random(index) >> 1, SIDE as u64);
    Point { x: bits % side, y: bits / side % side }
}

fn main() {
    let country = Country { rows: (0..SIDE).map(|y| (0..SIDE).map(|x| ground(y * SIDE + x)).collect()).collect() };
    let mut checksum = 0;
    for journey in 0..common::size() {
        let (start, goal) = (place(2 * journey), place(2 * journey + 1));
        let way = country.way(start, goal).unwrap_or_default();
        checksum += way.iter().map(|point| point.x).sum::<u64>() + country.within(start, 40);
    }
    println!("{checksum}");
}
