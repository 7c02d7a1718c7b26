//! Compile time, on one generated program in Cerune and in C.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Settings;
use crate::race::{bench_folder, output_of, race, timed};

pub const PEERS: &[&str] = &["tcc", "clang-O0", "clang-O2"];

/// Writes the program into `folder`, with one function changed if `edit` says which, and gives its files.
pub fn generate(shape: [usize; 3], language: &str, folder: &Path, edit: Option<usize>) -> Vec<PathBuf> {
    let mut command = Command::new("python3");
    command.arg(bench_folder().join("generate.py")).args(["--lang", language, "--out"]).arg(folder);
    let numbers = ["--lines", "--files", "--seed"].into_iter().zip(shape).chain(edit.map(|edit| ("--edit", edit)));
    output_of(command.args(numbers.flat_map(|(flag, number)| [flag.to_owned(), number.to_string()])));
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == language)).collect();
    sources.sort();
    sources
}

pub fn shape(settings: &Settings) -> [usize; 3] {
    ["lines", "files", "seed"].map(|name| settings.get(name))
}

pub fn our_build(settings: &Settings, work: &Path) -> Command {
    let mut command = Command::new(settings.cerune());
    command.arg("build-exe").arg(work.join("ceru/main.ceru")).args(settings.flags()).arg("-o").arg(work.join("ours"));
    command
}

pub fn their_build(peer: &str, sources: &[PathBuf], work: &Path) -> Command {
    let mut command = Command::new(if peer == "tcc" { "tcc" } else { "clang-19" });
    command.args(peer.strip_prefix("clang")).args(sources).arg("-o").arg(work.join("theirs"));
    command
}

fn assert_same_checksum(work: &Path) {
    let [ours, theirs] = ["ours", "theirs"].map(|name| output_of(&mut Command::new(work.join(name))));
    assert_eq!(ours, theirs, "the two executables differ");
}

pub fn whole(settings: &Settings, work: &Path) {
    generate(shape(settings), "ceru", &work.join("ceru"), None);
    let mut ours = our_build(settings, work);
    let mut theirs =
        their_build(&settings.get::<String>("peer"), &generate(shape(settings), "c", &work.join("c"), None), work);
    race(settings, &format!("{} lines", shape(settings)[0]), || timed(&mut ours, ""), || timed(&mut theirs, ""));
    assert_same_checksum(work);
}

pub fn after_an_edit(settings: &Settings, work: &Path) {
    let sources = generate(shape(settings), "ceru", &work.join("ceru"), None);
    let mut theirs = their_build("tcc", &generate(shape(settings), "c", &work.join("c"), None), work);
    let mut watcher = our_build(settings, work).arg("--watch").stderr(Stdio::piped()).spawn().unwrap();
    let mut rounds = BufReader::new(watcher.stderr.take().unwrap()).lines();
    let mut await_build = || assert!(rounds.next().unwrap().unwrap().starts_with("cerune: built "));
    await_build();

    let mut edits = 1..;
    let ours = || {
        let edit = edits.next();
        let edited = generate(shape(settings), "ceru", &work.join("edited"), edit);
        output_of(&mut their_build("tcc", &generate(shape(settings), "c", &work.join("c"), edit), work));
        let texts = sources
            .iter()
            .zip(&edited)
            .map(|(path, edited)| (path, fs::read(path).unwrap(), fs::read(edited).unwrap()));
        let (path, before, after) =
            { texts }.find(|(_, before, after)| before != after).expect("the edit changes one file");
        let started = Instant::now();
        fs::write(path, after).unwrap();
        await_build();
        let seconds = started.elapsed().as_secs_f64();
        assert_same_checksum(work);
        fs::write(path, before).unwrap();
        await_build();
        seconds
    };
    race(settings, "one edit", ours, || timed(&mut theirs, ""));
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
}
