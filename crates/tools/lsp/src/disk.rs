//! The machine's files, projects and packages.

use std::path::{Path, PathBuf};

use cerune_driver::{Compilation, Options, Result};
use cerune_project::{MANIFEST, OUTPUT_FOLDER, Project};
use cerune_system::{FileMode, write_file};
use walkdir::WalkDir;

use crate::storage::{Storage, mains_above};

/// The most entries of folders that a search for other users of a name looks at.
const MOST_SEARCHED: usize = 200_000;

pub struct Disk;

impl Storage for Disk {
    fn canonical(&self, path: &Path) -> PathBuf {
        let by_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(by_folder).unwrap_or_else(|| path.to_owned())
    }

    fn buffer_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }

    fn library_folder(&self) -> PathBuf {
        let cache = cerune_project::cache_folder().unwrap_or_else(|_| std::env::temp_dir());
        cache.canonicalize().unwrap_or(cache).join(concat!("library-", env!("CARGO_PKG_VERSION")))
    }

    fn provide(&self, path: &Path, text: &str) {
        if !std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()) {
            // Without the copy the editor will say that it cannot open the file, which is all that we could say.
            _ = path.parent().map(std::fs::create_dir_all);
            _ = write_file(path, text.as_bytes(), FileMode::Data);
        }
    }

    fn likely_entries(&self, path: &Path) -> Vec<PathBuf> {
        let project = project_above(path);
        let listed = project.iter().flat_map(|project| {
            project.manifest.artifacts.iter().filter_map(|artifact| Some(project.folder.join(artifact.entry.as_ref()?)))
        });
        listed.chain(mains_above(path)).filter_map(|entry| entry.canonicalize().ok()).collect()
    }

    fn options(&self, entry: &Path) -> Options {
        let mut options = Options::new(entry);
        if let Some(project) = project_above(entry) {
            let own = project.artifact_of(entry).into_iter().flat_map(|artifact| &artifact.options);
            options.defines = project.manifest.options.iter().chain(own).map(Options::optional).collect();
        }
        options
    }

    fn update(&self, program: &mut Compilation) -> Result<()> {
        cerune_project::update(program)
    }

    fn is_manifest(&self, path: &Path) -> bool {
        path.ends_with(MANIFEST)
    }

    fn sources_with(&self, folders: &[PathBuf], word: &str) -> Vec<PathBuf> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && ![OUTPUT_FOLDER, "node_modules", "target"].contains(&&*name)
        };
        let walk = |folder| WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted);
        let entries = folders.iter().flat_map(walk).take(MOST_SEARCHED).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "ceru"));
        sources.filter(|path| std::fs::read_to_string(path).is_ok_and(|text| text.contains(word))).collect()
    }
}

fn project_above(path: &Path) -> Option<Project> {
    Project::open(Project::folder_above(path)?).ok()
}
