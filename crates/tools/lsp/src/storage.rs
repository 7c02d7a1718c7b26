//! What lies beyond the open documents: the machine's disk, or nothing at all.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cerune_driver::{Compilation, Environment, InMemory, Options, Result};

pub trait Storage: Send + Sync {
    /// The path by which the compiler knows a file, which may not be saved yet.
    fn canonical(&self, path: &Path) -> PathBuf;

    /// Where a buffer that is no file is taken to lie.
    fn buffer_folder(&self) -> PathBuf;

    /// Where the editor finds the bundled modules.
    fn library_folder(&self) -> PathBuf;

    /// Lets the editor open the bundled module that has this `path` in the library folder.
    fn provide(&self, path: &Path, text: &str);

    /// The entries whose programs may import `path`, the likeliest first.
    fn likely_entries(&self, path: &Path) -> Vec<PathBuf>;

    fn options(&self, entry: &Path) -> Options;

    fn update(&self, program: &mut Compilation) -> Result<()>;

    /// Whether a change to `path` can change the options or packages of a program.
    fn is_manifest(&self, path: &Path) -> bool;

    /// The stored sources below `folders` that spell `word`.
    fn sources_with(&self, folders: &[PathBuf], word: &str) -> Vec<PathBuf>;
}

/// There are only the open documents.
pub struct NoStorage;

impl Storage for NoStorage {
    fn canonical(&self, path: &Path) -> PathBuf {
        InMemory::default().entry_path(path)
    }

    fn buffer_folder(&self) -> PathBuf {
        "/".into()
    }

    fn library_folder(&self) -> PathBuf {
        "/cerune-library".into()
    }

    fn provide(&self, _: &Path, _: &str) {}

    fn likely_entries(&self, path: &Path) -> Vec<PathBuf> {
        mains_above(path).collect()
    }

    fn options(&self, entry: &Path) -> Options {
        Options { environment: Arc::new(InMemory::default()), ..Options::new(entry) }
    }

    fn update(&self, program: &mut Compilation) -> Result<()> {
        program.update().map(drop)
    }

    fn is_manifest(&self, _: &Path) -> bool {
        false
    }

    fn sources_with(&self, _: &[PathBuf], _: &str) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A `main.ceru` in the folder of `path`, and in the two above.
pub fn mains_above(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().skip(1).take(3).map(|folder| folder.join("main.ceru"))
}
