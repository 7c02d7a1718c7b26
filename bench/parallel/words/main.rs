//! Counts the words of many chapters, and joins the counts.

#[path = "../../library/common.rs"]
pub mod common;

use rayon::prelude::*;

const WORDS: usize = 100_000;

type Counts<'a> = common::Map<&'a str, i64>;

fn count(chapter: &str) -> Counts<'_> {
    let mut counts = Counts::default();
    for word in chapter.split_ascii_whitespace() {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

fn join<'a>(mut counts: Counts<'a>, right: Counts<'a>) -> Counts<'a> {
    for (word, times) in right {
        *counts.entry(word).or_default() += times;
    }
    counts
}

fn main() {
    let chapter = |chapter| Vec::from_iter((0..WORDS).map(|at| common::word(chapter * WORDS + at, 5000))).join(" ");
    let chapters: Vec<_> = (0..common::size()).into_par_iter().map(chapter).collect();
    let counts = chapters.par_iter().map(|chapter| count(chapter)).reduce(Counts::default, join);
    println!("{} {}", counts.len(), counts["word7"]);
}
