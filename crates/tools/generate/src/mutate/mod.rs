//! Programs that people wrote, changed a little at random. They have shapes that no generator would think of.
//!
//! A mutant need not be valid, nor end. The campaign drops those that are not, or do not.

mod edits;
mod tokens;

use std::path::{Path, PathBuf};

use cerune_driver::{Error, Result};
use fastrand::Rng;
use tokens::Tokens;
use walkdir::WalkDir;

use crate::Draft;

/// Starts each case in a file that holds several.
const CASE_MARKER: &str = "//--- ";
/// A program with one of these needs more than its own text, is rejected, or may differ from one route to the next.
const UNFIT: [&str; 11] = [
    "//+++",
    "//%",
    "//! error",
    "//! except",
    ".ceru\"",
    "std:time",
    "std:file",
    "std:fs",
    "extern fn",
    "to_bits",
    "write_error",
];

pub struct Corpus {
    programs: Vec<String>,
}

impl Corpus {
    /// Reads the `.ceru` files in and below these paths.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut programs = Vec::new();
        for entry in paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()) {
            let path = entry.map_err(|cause| Error(cause.to_string()))?.into_path();
            if path.extension().is_some_and(|extension| extension == "ceru") {
                programs.extend(programs_in(&path)?);
            }
        }
        if programs.is_empty() {
            return Err(Error("these paths hold no program that can be mutated".to_owned()));
        }
        Ok(Self { programs })
    }

    pub fn mutant(&self, seed: u64) -> Draft {
        let mut random = Rng::with_seed(seed);
        // The longest of three, since most cases are a few lines that leave the passes nothing to do.
        let picks = [(); 3].map(|()| &self.programs[random.usize(..self.programs.len())]);
        let program = picks.into_iter().max_by_key(|program| program.len()).expect("there are three");
        let mut text = program.clone();
        for _ in 0..random.usize(1..=4) {
            text = edits::edit(&Tokens::of(&text), &mut random).unwrap_or(text);
        }
        Draft(Tokens::of(&edits::with_helper(text)).marked())
    }
}

fn programs_in(path: &Path) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
    let cases = match text.contains(CASE_MARKER) {
        true => text.split(CASE_MARKER).skip(1).map(|case| format!("// {case}")).collect(),
        false => vec![text],
    };
    let is_fit = |case: &String| Draft::can_hold(case) && !UNFIT.iter().any(|sign| case.contains(sign));
    Ok(cases.into_iter().filter(is_fit).collect())
}
