//! The machine's files, projects and packages.

use std::path::{Path, PathBuf};

use cerune_driver::{Compilation, Environment, Options, Result, System};
use cerune_project::{MANIFEST, OUTPUT_FOLDER, Project, cache_folder, manifest_options, manifest_paths};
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
        let cache = cache_folder().unwrap_or_else(|_| std::env::temp_dir());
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
        Options { defines: manifest_options(entry), ..Options::new(entry) }
    }

    fn update(&self, program: &mut Compilation) -> Result<()> {
        cerune_project::update(program)
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        path.is_file().then(|| System.read(path).ok())?
    }

    fn manifests(&self, path: &Path) -> Vec<PathBuf> {
        let project = Project::folder_above(path);
        let nearer = path.ancestors().skip(1).take_while(|&folder| Some(folder) != project);
        nearer.map(|folder| folder.join(MANIFEST)).chain(project.into_iter().flat_map(manifest_paths)).collect()
    }

    fn is_fetched(&self, path: &Path) -> bool {
        cache_folder().is_ok_and(|cache| path.starts_with(self.canonical(&cache)))
    }

    fn sources_with(&self, folders: &[PathBuf], home: &Path, word: &str) -> Vec<PathBuf> {
        let project = Project::folder_above(home).filter(|project| !folders.iter().any(|it| project.starts_with(it)));
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && ![OUTPUT_FOLDER, "node_modules", "target"].contains(&&*name)
        };
        let walk = |folder| WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted);
        let entries = folders.iter().map(PathBuf::as_path).chain(project).flat_map(walk).take(MOST_SEARCHED).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "ceru"));
        sources.filter(|path| std::fs::read_to_string(path).is_ok_and(|text| text.contains(word))).collect()
    }
}

fn project_above(path: &Path) -> Option<Project> {
    Project::open(Project::folder_above(path)?).ok()
}
