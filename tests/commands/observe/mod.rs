//! `observe` and `build native`.

mod bundle;
#[path = "../../files/case.rs"]
pub mod case;
mod clients;
mod explorer;
mod manual;
mod native_build;
mod origins;
mod release;

use serde_json::Value;

use crate::support::Folder;

const LINUX: &str = "x86_64-unknown-linux-gnu";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// Has a check that the optimizer removes, one that it cannot, and a shared array.
const PROGRAM: &str = "\
fn total(values: [i64]) -> i64 {
    mut sum: i64 = 0;
    for (i: in 0..array_len(values)) {
        sum += values[i];
    }
    return sum;
}

mut first: [i64] = [1, 2];
second: infer = first;
first[0] = 5;
print(total(first) * total(second));
";

/// Runs `cerune` with the words of `line`, and then `more`.
fn cerune(folder: &Folder, line: &str, more: &[&str]) -> crate::support::Ran {
    folder.cerune(&line.split_whitespace().chain(more.iter().copied()).collect::<Vec<_>>())
}

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&folder.read(name)).unwrap()
}

/// The names in a folder within `folder`, sorted.
fn names(folder: &Folder, within: &str) -> Vec<String> {
    let entries = folder.join(within).read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
