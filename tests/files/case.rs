//! The format of the files in `tests/cases`; `docs/testing.md` lists the markers.

use std::fs;
use std::path::Path;

pub const ENTRY: &str = "main.ceru";

pub struct Case {
    pub name: String,
    /// The entry comes first.
    pub files: Vec<(String, String)>,
}

/// One use of a marker, and the text after it.
pub struct Mark<'a> {
    pub file: &'a str,
    pub line: usize,
    pub text: &'a str,
}

impl Case {
    pub fn parse_all(prefix: &str, text: &str) -> Vec<Self> {
        let mut cases: Vec<Self> = Vec::new();
        for line in text.split_inclusive('\n') {
            if let Some(name) = line.strip_prefix("//--- ") {
                cases.push(Self {
                    name: format!("{prefix}/{}", name.trim()),
                    files: vec![(ENTRY.into(), String::new())],
                });
            } else if let Some(case) = cases.last_mut() {
                match line.strip_prefix("//+++ ") {
                    Some(file) => case.files.push((file.trim().into(), String::new())),
                    None => case.files.last_mut().unwrap().1.push_str(line),
                }
            }
        }
        cases
    }

    pub fn marks<'a>(&'a self, marker: &'a str) -> impl Iterator<Item = Mark<'a>> {
        self.files.iter().flat_map(move |(file, text)| {
            text.split('\n').zip(1..).filter_map(move |(text, line)| {
                let mut rests = text.match_indices(marker).map(|(at, _)| &text[at + marker.len()..]);
                let text = rests.find_map(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') })?;
                Some(Mark { file, line, text })
            })
        })
    }

    pub fn mark<'a>(&'a self, marker: &'a str) -> Option<Mark<'a>> {
        self.marks(marker).next()
    }

    pub fn lines(&self, marker: &str) -> String {
        self.marks(marker).flat_map(|mark| [mark.text, "\n"]).collect()
    }

    pub fn words<'a>(&'a self, marker: &'a str) -> impl Iterator<Item = &'a str> {
        self.marks(marker).flat_map(|mark| mark.text.split_whitespace())
    }

    pub fn text(&self, file: &str) -> &str {
        &self.files.iter().find(|(name, _)| name == file).unwrap().1
    }

    pub fn write_to(&self, folder: &Path) {
        for (name, text) in &self.files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }
}
