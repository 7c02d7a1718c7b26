//! The open documents, and the programs that they belong to.
//!
//! A file is checked as part of the program that imports it, if its project or a `main.ceru` above it does, and
//! otherwise as an entry of its own. A program lives for as long as one of its files is open.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cerune_base::{SourceKind, SourceText};
use cerune_driver::Compilation;
use serde_json::Value;

use crate::position::{Lines, path_of};
use crate::storage::Storage;
use crate::view::View;

pub struct Document {
    pub uri: String,
    pub version: Value,
    pub text: SourceText,
    /// It has changed since its diagnostics were last sent.
    pub is_new: bool,
}

pub struct Workspace {
    pub storage: Box<dyn Storage>,
    folders: Vec<PathBuf>,
    pub documents: BTreeMap<PathBuf, Document>,
    pub programs: Vec<Compilation>,
    /// The paths that have changed since the last refresh.
    stale: Vec<PathBuf>,
    /// Why a program could not be checked at all, by its entry.
    pub failures: BTreeMap<PathBuf, String>,
    /// Where copies of the bundled sources are put for the editor to open.
    library: PathBuf,
}

impl Workspace {
    pub fn new(storage: Box<dyn Storage>) -> Self {
        Self {
            library: storage.library_folder(),
            storage,
            folders: Vec::new(),
            documents: BTreeMap::new(),
            programs: Vec::new(),
            stale: Vec::new(),
            failures: BTreeMap::new(),
        }
    }

    pub fn set_folders(&mut self, client: &Value) {
        let listed = client["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let uris = listed.chain([&client["rootUri"]]).filter_map(Value::as_str);
        self.folders = uris.map(|uri| self.path_of(uri)).collect();
        self.folders.dedup();
    }

    pub fn path_of(&self, uri: &str) -> PathBuf {
        path_of(uri, &*self.storage)
    }

    pub fn notice(&mut self, method: &str, params: &Value) {
        let item = &params["textDocument"];
        let uri = item["uri"].as_str().unwrap_or("");
        let path = self.path_of(uri);
        let document = |text: String| Document {
            uri: uri.to_owned(),
            version: item["version"].clone(),
            text: SourceText::new(text),
            is_new: true,
        };
        match method {
            "textDocument/didOpen" => {
                _ = self.documents.insert(path.clone(), document(item["text"].as_str().unwrap_or("").to_owned()))
            }
            "textDocument/didChange" => {
                let Some(known) = self.documents.get_mut(&path) else { return };
                for change in params["contentChanges"].as_array().into_iter().flatten() {
                    let (old, new) = (known.text.as_str(), change["text"].as_str().unwrap_or(""));
                    let replaced = change
                        .get("range")
                        .map_or(0..old.len(), |range| Lines { text: &known.text, is_open: true }.span(range).range());
                    *known = document([&old[..replaced.start], new, &old[replaced.end..]].concat());
                }
            }
            "textDocument/didClose" => _ = self.documents.remove(&path),
            "textDocument/didSave" => {}
            "workspace/didChangeWatchedFiles" => {
                let uris =
                    params["changes"].as_array().into_iter().flatten().filter_map(|change| change["uri"].as_str());
                return self.stale.extend(uris.map(|uri| path_of(uri, &*self.storage)));
            }
            _ => return,
        }
        self.stale.push(path);
    }

    pub fn forget_programs(&mut self) {
        self.programs.clear();
    }

    /// Checks whatever has changed, and says whether anything had.
    pub fn refresh(&mut self) -> bool {
        let mut stale = std::mem::take(&mut self.stale);
        if stale.is_empty() {
            return false;
        }
        stale.dedup();
        if stale.iter().any(|path| self.storage.is_manifest(path)) {
            self.forget_programs();
        }
        let mut programs = std::mem::take(&mut self.programs);
        programs.retain_mut(|program| {
            // An error may be that of a file which has only now appeared.
            let is_touched = !program.diagnostics().is_empty()
                || program.sources().paths().any(|path| stale.iter().any(|stale| stale == path));
            stale.iter().for_each(|path| {
                program.set_text(path, self.documents.get(path).map(|document| document.text.as_str().to_owned()))
            });
            (!is_touched || self.storage.update(program).is_ok())
                && self.documents.keys().any(|path| self.find(program, path).is_some())
        });
        self.programs = programs;
        self.failures.clear();
        for path in self.documents.keys().cloned().collect::<Vec<_>>() {
            if !self.programs.iter().any(|program| self.find(program, &path).is_some()) {
                self.adopt(&path);
            }
        }
        true
    }

    fn adopt(&mut self, path: &Path) {
        let importer = self
            .storage
            .likely_entries(path)
            .into_iter()
            .filter_map(|entry| self.open(&entry).ok())
            .find(|program| self.find(program, path).is_some());
        let bundled = || self.bundled_at(path).map(PathBuf::from);
        match importer.map_or_else(|| self.open(&bundled().unwrap_or_else(|| path.to_owned())), Ok) {
            Ok(program) => {
                // One that takes in another's entry makes that one needless.
                self.programs.retain(|other| !program.sources().paths().any(|path| path == other.entry_path()));
                self.programs.push(program);
            }
            Err(error) => _ = self.failures.insert(path.to_owned(), error.0),
        }
    }

    /// A program as the editor has it now.
    fn open(&self, entry: &Path) -> cerune_driver::Result<Compilation> {
        self.open_with(entry, &[])
    }

    /// The same, but for the `texts` of some files.
    pub fn open_with(&self, entry: &Path, texts: &[(PathBuf, String)]) -> cerune_driver::Result<Compilation> {
        let mut program = Compilation::new(self.storage.options(entry));
        self.documents
            .iter()
            .for_each(|(path, document)| program.set_text(path, Some(document.text.as_str().to_owned())));
        texts.iter().for_each(|(path, text)| program.set_text(path, Some(text.clone())));
        self.storage.update(&mut program).map(|()| program)
    }

    /// Programs for the files of the workspace that spell `word` and that no open program takes in.
    pub fn other_programs(&self, word: &str) -> Vec<Compilation> {
        let mut others = Vec::new();
        for path in self.storage.sources_with(&self.folders, word) {
            if !self.programs.iter().chain(&others).any(|program| self.find(program, &path).is_some()) {
                others.extend(self.open(&path));
            }
        }
        others
    }

    /// Where the editor finds a bundled module.
    pub fn copy_of(&self, module: &str) -> PathBuf {
        self.library.join(module.replace("::", "/").replace(':', "/")).with_extension("ceru")
    }

    /// The bundled module whose copy has this path.
    pub fn bundled_at(&self, path: &Path) -> Option<&'static str> {
        cerune_stdlib::module_names().find(|name| self.copy_of(name) == path)
    }

    /// The file at `path` within `program`.
    pub fn find<'a>(&'a self, program: &'a Compilation, path: &Path) -> Option<View<'a>> {
        let (sources, is_copy) = (program.sources(), path.starts_with(&self.library));
        let is_it = |&file: &_| match sources.path(file) {
            Some(known) => known == path,
            None => is_copy && self.copy_of(&sources.file(file).name) == path,
        };
        sources.all().iter().copied().find(is_it).map(|file| View { workspace: self, program, file })
    }

    /// The document that a request names.
    pub fn view(&self, params: &Value) -> Option<View<'_>> {
        let path = self.path_of(params["textDocument"]["uri"].as_str()?);
        self.programs.iter().find_map(|program| self.find(program, &path))
    }

    /// Each of the user's files in `programs`, once.
    pub fn user_files<'a>(&'a self, programs: impl IntoIterator<Item = &'a Compilation>) -> Vec<View<'a>> {
        let files = programs.into_iter().flat_map(|program| {
            program.sources().all().iter().map(move |&file| View { workspace: self, program, file })
        });
        let mut seen = cerune_base::Set::default();
        files.filter(|view| view.source().kind == SourceKind::User && seen.insert(view.path())).collect()
    }
}
