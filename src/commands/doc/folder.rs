//! Brings the folder of a site up to date.
//!
//! Invariant: only a file that an earlier run has listed is replaced or removed, so the folder may hold the user's too.

use std::fs;
use std::path::Path;

use cerune::{Error, FileMode, Result, write_file};
use cerune_base::Set;
use rayon::prelude::*;

/// The names of our files, one a line.
const LIST: &str = ".cerune-doc";

pub fn update(folder: &Path, files: &[(String, String)]) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| Error::io("make", folder, &cause))?;
    let listed = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    let is_plain = |name: &&str| Path::new(name).file_name().is_some_and(|last| last == *name);
    let old: Set<&str> = listed.lines().filter(is_plain).collect();
    let new: Set<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    for name in files.iter().map(|(name, _)| name.as_str()).chain([LIST]) {
        let (path, is_ours) = (folder.join(name), old.contains(name) || name == LIST);
        if path.symlink_metadata().is_ok_and(|found| !found.is_file() || !is_ours) {
            let path = path.display();
            return Err(Error(format!("{path} is not from `cerune doc`; remove it, or give `-o` another folder")));
        }
    }
    // First, so that the next run knows what an interrupted one has left.
    write_list(folder, old.union(&new))?;
    files.par_iter().try_for_each(|(name, text)| write_file(&folder.join(name), text.as_bytes(), FileMode::Data))?;
    for path in old.difference(&new).map(|name| folder.join(name)).filter(|path| path.is_file()) {
        fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
    }
    write_list(folder, new.iter())
}

fn write_list<'a>(folder: &Path, names: impl Iterator<Item = &'a &'a str>) -> Result<()> {
    let mut lines: Vec<_> = names.map(|name| format!("{name}\n")).collect();
    lines.sort_unstable();
    write_file(&folder.join(LIST), lines.concat().as_bytes(), FileMode::Data)
}
