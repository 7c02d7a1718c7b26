//! Runs two things turn about, so that a drifting machine slows both alike.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::Settings;

pub fn bench_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("bench")
}

/// What a command that must succeed writes.
pub fn output_of(command: &mut Command) -> String {
    let done = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(done.status.success(), "{command:?}: {}\n{}", done.status, String::from_utf8_lossy(&done.stderr));
    String::from_utf8_lossy(&done.stdout).into_owned()
}

/// The seconds that a command takes to write `expected`.
pub fn timed(command: &mut Command, expected: &str) -> f64 {
    let started = Instant::now();
    let output = output_of(command);
    let seconds = started.elapsed().as_secs_f64();
    assert!(output == expected, "{command:?} wrote {output:.200}");
    seconds
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints one row, and gives the median ratio.
pub fn race(settings: &Settings, name: &str, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> f64 {
    let pairs: Vec<_> = (0..settings.get::<usize>("runs")).map(|_| [ours(), theirs()]).collect();
    let [ours, theirs] = [0, 1].map(|side| 1000.0 * median(pairs.iter().map(|pair| pair[side])));
    let ratio = median(pairs.iter().map(|[ours, theirs]| ours / theirs));
    println!("{name:16} {ours:9.1} ms {theirs:9.1} ms {ratio:7.2}");
    ratio
}

pub fn print_mean(ratios: &[f64]) {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    println!("geometric mean {:35.2}", (logarithms / ratios.len() as f64).exp());
}
