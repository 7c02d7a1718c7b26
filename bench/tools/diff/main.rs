//! Compares versions of a file by Myers' algorithm, by lines and then by words. The size is the number of versions.
use std::fmt::Write;

#[path = "../../library/common.rs"]
pub mod common;

enum Edit<'a> {
    Keep(&'a str),
    Add(&'a str),
    Remove(&'a str),
}

fn comes_down(reach: &[usize], at: usize, diagonal: isize, cost: isize) -> bool {
    diagonal == -cost || diagonal != cost && reach[at - 1] < reach[at + 1]
}

fn trace(old: &[&str], new: &[&str]) -> Vec<Vec<usize>> {
    let middle = old.len() + new.len() + 1;
    let (mut reach, mut rounds) = (vec![0; 2 * middle + 1], Vec::new());
    for cost in 0..middle {
        rounds.push(reach[middle - cost - 1..middle + cost + 2].to_vec());
        for at in (middle - cost..=middle + cost).step_by(2) {
            let diagonal = at as isize - middle as isize;
            let mut x = if comes_down(&reach, at, diagonal, cost as isize) { reach[at + 1] } else { reach[at - 1] + 1 };
            while x < old.len() && x + middle - at < new.len() && old[x] == new[x + middle - at] {
                x += 1;
            }
            reach[at] = x;
            if x >= old.len() && x + middle - at >= new.len() {
                return rounds;
            }
        }
    }
    rounds
}

fn compare<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<Edit<'a>> {
    let (mut rounds, mut edits) = (trace(old, new), Vec::new());
    let (mut x, mut y) = (old.len(), new.len());
    while let Some(reach) = rounds.pop() {
        let (cost, at) = (rounds.len(), rounds.len() + 1 + x - y);
        let is_down = comes_down(&reach, at, x as isize - y as isize, cost as isize);
        let start = if is_down { reach[at + 1] } else { reach[at - 1] + 1 };
        while x > start {
            (x, y) = (x - 1, y - 1);
            edits.push(Edit::Keep(old[x]));
        }
        if cost > 0 && is_down {
            y -= 1;
            edits.push(Edit::Add(new[y]));
        } else if cost > 0 {
            x -= 1;
            edits.push(Edit::Remove(old[x]));
        }
    }
    edits.reverse();
    edits
}

fn mark_words(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|line| line.split_ascii_whitespace().collect::<Vec<_>>());
    let mark = |edit| match edit {
        Edit::Keep(word) => word.to_owned(),
        Edit::Add(word) => format!("[+{word}]"),
        Edit::Remove(word) => format!("[-{word}]"),
    };
    compare(&old, &new).into_iter().map(mark).collect::<Vec<_>>().join(" ")
}

fn report(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let (edits, mut out) = (compare(&old, &new), String::new());
    for (at, edit) in edits.iter().enumerate() {
        match (edit, edits.get(at + 1)) {
            (Edit::Remove(before), Some(Edit::Add(after))) => {
                writeln!(out, "{at:>5} ~ {}", mark_words(before, after)).unwrap();
            }
            (Edit::Remove(line), _) => writeln!(out, "{at:>5} - {line}").unwrap(),
            _ => {}
        }
    }
    out
}

fn line(at: usize, version: usize) -> String {
    let age = (version + common::random(at) as usize % 16) / 16;
    format!("    let {} = measure({}, limit) + {};\n", common::word(at, 50), common::word(at + age, 9), at % 7)
}

fn main() {
    let (mut old, mut total) = (String::new(), 0);
    for version in 0..common::size() {
        let new: String = (0..600).map(|at| line(at, version)).collect();
        total += report(&old, &new).len();
        old = new;
    }
    println!("{total}");
}
