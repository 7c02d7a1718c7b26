//! Sets of files, their digests, and the folder that a bootstrap may fill.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use cerune_driver::{Error, Result};
use cerune_system::read_file;
use walkdir::WalkDir;

/// Marks a folder as a bootstrap's, in which it may replace anything.
const MARK: &str = ".cerune-bootstrap";

/// BLAKE3, over the contents of some files in the order of their paths. A precision shortens it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digest(blake3::Hash);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_hex())
    }
}

/// Files by their paths from a root, in an order that no file system decides.
pub struct Tree(Vec<(PathBuf, Vec<u8>)>);

impl Tree {
    /// Each of `parts` is a file or folder in `root`.
    pub fn read(root: &Path, parts: &[&str]) -> Result<Self> {
        let mut files = Vec::new();
        for part in parts.iter().map(|part| root.join(part)) {
            for entry in WalkDir::new(&part).sort_by_file_name() {
                let entry = entry.map_err(|cause| Error(format!("failed to read {}: {cause}", part.display())))?;
                if !entry.file_type().is_dir() {
                    let name = entry.path().strip_prefix(root).expect("the walk began in the root");
                    files.push((name.to_owned(), read_file(entry.path())?));
                }
            }
        }
        Ok(Self(files))
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        self.0.iter().try_for_each(|(name, bytes)| write(&root.join(name), bytes))
    }

    /// That of a lone file is what `b3sum` gives.
    pub fn digest(&self) -> Digest {
        if let [(_, bytes)] = &self.0[..] {
            return Digest(blake3::hash(bytes));
        }
        let mut hasher = blake3::Hasher::new();
        for (name, bytes) in &self.0 {
            for step in name {
                hasher.update(step.as_encoded_bytes()).update(b"/");
            }
            hasher.update(blake3::hash(bytes).as_bytes());
        }
        Digest(hasher.finalize())
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), make_folder)?;
    fs::write(path, bytes).map_err(|cause| Error::io("write", path, &cause))
}

pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|cause| Error::io("make", path, &cause))
}

/// Leaves `folder` empty but for its mark. One that holds anything and has no mark is the user's, and is refused.
pub fn claim(folder: &Path) -> Result<()> {
    make_folder(folder)?;
    let fault = |cause: io::Error| Error::io("empty", folder, &cause);
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(fault)?;
    if !entries.is_empty() && !folder.join(MARK).is_file() {
        return Err(Error(format!("{} holds files that no bootstrap wrote; name a new folder", folder.display())));
    }
    for entry in entries.iter().filter(|entry| entry.file_name() != MARK) {
        let is_folder = entry.file_type().map_err(fault)?.is_dir();
        if is_folder { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }.map_err(fault)?;
    }
    write(&folder.join(MARK), b"`cerune bootstrap` empties this folder when it starts again.\n")
}
