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

    /// `None` if there is no such file.
    fn read(&self, path: &Path) -> Option<Vec<u8>>;

    /// The paths that decide the options and packages of a program that holds `path`. Some may be missing.
    fn manifests(&self, path: &Path) -> Vec<PathBuf>;

    /// Whether `path` lies in a package that was fetched, which nobody should edit.
    fn is_fetched(&self, path: &Path) -> bool;

    /// The stored sources that spell `word`, below `folders` or in the project of `home`.
    fn sources_with(&self, folders: &[PathBuf], home: &Path, word: &str) -> Vec<PathBuf>;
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

    fn read(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }

    fn manifests(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn is_fetched(&self, _: &Path) -> bool {
        false
    }

    fn sources_with(&self, _: &[PathBuf], _: &Path, _: &str) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A `main.ceru` in the folder of `path`, and in the two above.
pub fn mains_above(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().skip(1).take(3).map(|folder| folder.join("main.ceru"))
}
