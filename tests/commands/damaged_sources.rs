//! The fuzzer's check of a source, on cases with a few tokens dropped, repeated or put in from its dictionary.

#[path = "../../fuzz/source_check.rs"]
mod source_check;

use std::fs::read_to_string;

use crate::support::{Folder, repository};

#[test]
fn no_damage_to_a_case_upsets_a_tool() {
    // The language server copies the library to the cache, so the work is done by a process that has its own.
    let folder = Folder::new();
    let mut command = folder.command(std::env::current_exe().unwrap(), &["--ignored", "damaged_sources::rounds"]);
    let output = command.env("CERUNE_CACHE_DIR", folder.path()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
}

#[test]
#[ignore = "the test above runs it"]
fn rounds() {
    assert!(std::env::var_os("CERUNE_CACHE_DIR").is_some());
    let dictionary = read_to_string(repository("fuzz/source.dict")).unwrap();
    let words: Vec<String> = dictionary.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut paths: Vec<_> =
        repository("tests/cases/abstractions").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.extend(["closures", "habits"].map(|name| repository(&format!("tests/snapshots/errors/{name}.ceru"))));
    paths.sort();
    let files: Vec<_> = paths.iter().map(|path| read_to_string(path).unwrap()).collect();
    let cases = files.iter().flat_map(|file| file.split("//--- ").filter_map(|case| Some(case.split_once('\n')?.1)));
    let cases: Vec<_> = cases.filter_map(|case| case.split("//===").next()).collect();

    for seed in 0..std::env::var("CERUNE_TEST_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let case = cases[random.usize(..cases.len())];
        let mut pieces: Vec<_> = case.split_inclusive(|character: char| !character.is_alphanumeric()).collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..pieces.len());
            match random.u8(..3) {
                0 => pieces[at] = "",
                1 => pieces[at] = pieces[random.usize(..pieces.len())],
                _ => pieces.insert(at, &words[random.usize(..words.len())]),
            }
        }
        let text = pieces.concat();
        assert!(std::panic::catch_unwind(|| source_check::check(&text)).is_ok(), "seed {seed}:\n{text}");
    }
}
