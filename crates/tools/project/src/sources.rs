//! Finds all the Cerune files of a package, whether or not anything imports them.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{MANIFEST, OUTPUT_FOLDER, Origin, Project, Resolved, cache_folder};

/// Both are canonical and sorted.
#[derive(Default)]
pub struct SourceTree {
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}

impl Project {
    /// As [`Resolved::own_sources`], but it fetches nothing.
    pub fn own_sources(&self) -> SourceTree {
        let folder_of = |origin: &Origin| match origin {
            Origin::Path(path) => self.folder.join(path).canonicalize().ok(),
            _ => None,
        };
        let packages = self.manifest.dependencies.iter().filter_map(|dependency| folder_of(&dependency.origin));
        sources_below(&self.folder, &Vec::from_iter(packages))
    }
}

impl Resolved {
    /// Those of the project itself: not of a package or project within its folder, nor links, hidden files or caches.
    pub fn own_sources(&self) -> SourceTree {
        self.sources_of(0)
    }

    /// The same for any of its packages.
    pub fn sources_of(&self, package: usize) -> SourceTree {
        let packages = self.packages.iter().map(|package| package.folder.clone());
        sources_below(&self.packages[package].folder, &Vec::from_iter(packages))
    }
}

fn sources_below(top: &Path, packages: &[PathBuf]) -> SourceTree {
    let cache = cache_folder().ok().and_then(|folder| folder.canonicalize().ok());
    let is_anothers = |folder: &Path| {
        let is_package = packages.iter().any(|package| package == folder);
        let is_marked = [MANIFEST, "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).exists());
        let is_generated = [OUTPUT_FOLDER, "node_modules"].iter().any(|name| folder.ends_with(name));
        is_package || is_marked || is_generated || cache.as_deref() == Some(folder)
    };
    let is_own = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(is_hidden || entry.file_type().is_dir() && is_anothers(entry.path()))
    };
    let mut tree = SourceTree::default();
    for entry in WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_own).flatten() {
        if entry.file_type().is_dir() {
            tree.folders.push(entry.into_path());
        } else if entry.file_type().is_file() && entry.path().extension().is_some_and(|extension| extension == "ceru") {
            tree.files.push(entry.into_path());
        }
    }
    tree
}
