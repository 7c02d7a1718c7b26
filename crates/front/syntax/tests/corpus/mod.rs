//! Every Cerune program in the repository, for the tests of the front end and the formatter.

use std::fs;
use std::path::{Path, PathBuf};

/// Each file, and each file of each test case, with a name for failure messages.
pub fn programs() -> Vec<(String, String)> {
    let mut programs = Vec::new();
    for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")) {
        // A few test inputs are not UTF-8, on purpose.
        let Ok(text) = fs::read_to_string(&path) else { continue };
        let mut starts_program = true;
        for line in text.split_inclusive('\n') {
            let is_marker = line.starts_with("//--- ") || line.starts_with("//+++ ");
            if starts_program || is_marker {
                programs.push((format!("{} {}", path.display(), line.trim_end()), String::new()));
            }
            if !is_marker {
                programs.last_mut().expect("one was just added").1.push_str(line);
            }
            starts_program = false;
        }
    }
    assert!(programs.len() > 400, "the repository's programs were not found");
    programs
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.retain(|path| {
        path.file_name().is_some_and(|name| name != "target" && !name.to_string_lossy().starts_with('.'))
    });
    let nested = entries.into_iter().flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    nested.filter(|path| path.extension().is_some_and(|extension| extension == "ceru")).collect()
}
