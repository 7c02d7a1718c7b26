//! The files in `tests/snapshots`: each case is a program, then `//=== COMMAND` and what that command writes.
//! `BLESS=1` rewrites what is expected.

use std::fs;
use std::path::Path;

use libtest_mimic::Failed;

use crate::case::{Case, ENTRY};
use crate::support::Folder;

pub fn check(path: &Path) -> Result<(), Failed> {
    let before = fs::read_to_string(path)?;
    let mut starts: Vec<_> = before.match_indices("\n//--- ").map(|(at, _)| at + 1).collect();
    starts.insert(0, 0);
    starts.push(before.len());
    let cases: Vec<_> = starts.windows(2).map(|range| before[range[0]..range[1]].trim_end()).collect();
    let actual: Vec<_> = cases.iter().map(|case| rerun(case)).collect();
    if std::env::var_os("BLESS").is_some() {
        return Ok(fs::write(path, actual.join("\n\n") + "\n")?);
    }
    match cases.iter().zip(&actual).find(|(expected, actual)| expected != actual) {
        Some((expected, actual)) => {
            Err(format!("expected:\n{expected}\n\ngot:\n{actual}\n\nBLESS=1 accepts this.").into())
        }
        None => Ok(()),
    }
}

fn rerun(text: &str) -> String {
    let mut parts = text.split("\n//=== ");
    let program = parts.next().unwrap();
    let Some(case) = Case::parse_all("", &format!("{program}\n")).pop() else { return text.to_owned() };
    let folder = Folder::new();
    case.write_to(folder.path());
    let mut commands: Vec<_> = parts.map(|part| part.lines().next().unwrap()).collect();
    if commands.is_empty() {
        commands.push("check");
    }
    let mut text = program.to_owned();
    for command in commands {
        let mut words: Vec<_> = command.split(' ').collect();
        words.insert(1, ENTRY);
        let ran = folder.cerune(&words);
        let written = (ran.stdout + &ran.stderr).replace(&format!("{}/", folder.path().display()), "");
        text += format!("\n//=== {command}\n{written}").trim_end();
    }
    text
}
