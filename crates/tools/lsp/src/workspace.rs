//! The open documents, and the programs that they belong to.
//!
//! A file is checked as part of the program that imports it, if its project or a `main.ceru` above it does, and
//! otherwise as an entry of its own. A program lives for as long as one of its files is open.
//!
//! Invariant: a file that is not open is compared with what is stored before each check and each answer, since an editor
//! need not say when one changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cerune_base::{FileId, SourceText};
use cerune_driver::{Compilation, decode};
use cerune_lint::{Finding, Linter};
use lsp_types::Uri;
use rayon::prelude::*;

use crate::params::{Change, ChangedFiles, DocumentEvent, DocumentState, Initialize};
use crate::position::{Lines, path_of};
use crate::storage::Storage;
use crate::view::View;

pub struct Document {
    pub uri: Uri,
    pub version: Option<i32>,
    pub text: SourceText,
    /// It has changed since its diagnostics were last sent.
    pub is_new: bool,
    /// In the first program that holds it.
    pub findings: Vec<Finding>,
}

pub struct Workspace {
    pub storage: Box<dyn Storage>,
    folders: Vec<PathBuf>,
    pub documents: BTreeMap<PathBuf, Document>,
    pub programs: Vec<Compilation>,
    /// The paths that have changed since the last refresh.
    stale: Vec<PathBuf>,
    /// Whether the next refresh must look at the stored files, even if no document has changed.
    is_storage_in_doubt: bool,
    /// Each manifest that a program may depend on, and what it held then.
    manifests: BTreeMap<PathBuf, Option<Vec<u8>>>,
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
            is_storage_in_doubt: false,
            manifests: BTreeMap::new(),
            failures: BTreeMap::new(),
        }
    }

    pub fn set_folders(&mut self, client: Initialize) {
        let listed = client.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        self.folders = listed.chain(client.root_uri).map(|uri| self.path_of(&uri)).collect();
        self.folders.dedup();
    }

    pub fn path_of(&self, uri: &Uri) -> PathBuf {
        path_of(uri, &*self.storage)
    }

    pub fn open_document(&mut self, event: DocumentEvent) {
        let DocumentState { uri, version, text } = event.text_document;
        let (path, text) = (self.path_of(&uri), SourceText::new(text));
        self.documents.insert(path.clone(), Document { uri, version, text, is_new: true, findings: Vec::new() });
        self.stale.push(path);
    }

    pub fn change_document(&mut self, event: DocumentEvent) {
        let path = self.path_of(&event.text_document.uri);
        if let Some(document) = self.documents.get_mut(&path) {
            for Change { range, text } in event.content_changes {
                let edited = range.map(|range| Lines { text: &document.text, is_open: true }.replaced(range, &text));
                document.text = SourceText::new(edited.unwrap_or(text));
                (document.version, document.is_new) = (event.text_document.version, true);
            }
        }
        self.stale.push(path);
    }

    pub fn close_document(&mut self, event: DocumentEvent) {
        let path = self.path_of(&event.text_document.uri);
        self.documents.remove(&path);
        self.stale.push(path);
    }

    pub fn change_files(&mut self, files: ChangedFiles) {
        self.stale.extend(files.changes.iter().map(|file| path_of(&file.uri, &*self.storage)));
    }

    pub fn distrust_storage(&mut self) {
        self.is_storage_in_doubt = true;
    }

    pub fn forget_programs(&mut self) {
        self.programs.clear();
        self.documents.values_mut().for_each(|document| document.findings.clear());
    }

    /// Checks whatever has changed, and says whether anything had.
    pub fn refresh(&mut self) -> bool {
        let mut stale = std::mem::take(&mut self.stale);
        if !std::mem::take(&mut self.is_storage_in_doubt) && stale.is_empty() {
            return false;
        }
        if self.manifests.iter().any(|(path, bytes)| self.storage.read(path) != *bytes) {
            self.forget_programs();
            stale.extend(std::mem::take(&mut self.manifests).into_keys());
        }
        stale.extend(self.changed_in_storage());
        if stale.is_empty() {
            return false;
        }
        stale.dedup();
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
        self.lint_documents();
        true
    }

    /// The files that are not open and no longer as they were read, and the missing imports that have appeared.
    fn changed_in_storage(&self) -> Vec<PathBuf> {
        let changed = |view: &View| {
            let Some(path) = view.program.sources().path(view.file) else { return Vec::new() };
            let is_same =
                |bytes: Vec<u8>| bytes == view.text().as_bytes() || decode(bytes, FileId::NONE).0 == view.text();
            let has_changed = !self.documents.contains_key(path) && !self.storage.read(path).is_some_and(is_same);
            let missing =
                view.imports().filter(|(_, file)| file.is_none()).map(|(import, _)| path.with_file_name(&*import.path));
            missing
                .filter(|path| self.storage.read(path).is_some())
                .chain(has_changed.then(|| path.to_owned()))
                .collect()
        };
        let views: Vec<_> = self.files(&self.programs).collect();
        views.par_iter().with_min_len(16).flat_map_iter(changed).collect()
    }

    fn lint_documents(&mut self) {
        let linters: Vec<_> = self.programs.iter().map(|program| (program, Linter::new(program))).collect();
        let lint = |path: &PathBuf| {
            let found = linters.iter().find_map(|(program, linter)| Some((self.find(program, path)?, linter)));
            found
                .filter(|(view, _)| view.is_editable())
                .map_or(Vec::new(), |(view, linter)| linter.findings(&[view.file]))
        };
        let findings: Vec<_> = self.documents.keys().map(lint).collect();
        drop(linters);
        self.documents.values_mut().zip(findings).for_each(|(document, findings)| document.findings = findings);
    }

    fn adopt(&mut self, path: &Path) {
        for manifest in self.storage.manifests(path) {
            self.manifests.entry(manifest).or_insert_with_key(|manifest| self.storage.read(manifest));
        }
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

    /// Programs for the files of the workspace, and of the project of `home`, that spell `word` and that no open program takes in.
    pub fn other_programs(&self, home: &Path, word: &str) -> Vec<Compilation> {
        let mut others = Vec::new();
        for path in self.storage.sources_with(&self.folders, home, word) {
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
    pub fn view(&self, uri: &Uri) -> Option<View<'_>> {
        self.view_of(&self.path_of(uri))
    }

    /// The file at `path`, in the first program that holds it.
    pub fn view_of(&self, path: &Path) -> Option<View<'_>> {
        self.programs.iter().find_map(|program| self.find(program, path))
    }

    fn files<'a>(&'a self, programs: impl IntoIterator<Item = &'a Compilation>) -> impl Iterator<Item = View<'a>> {
        programs.into_iter().flat_map(move |program| {
            program.sources().all().iter().map(move |&file| View { workspace: self, program, file })
        })
    }

    /// Each file of `programs` that the user may edit, once.
    pub fn user_files<'a>(&'a self, programs: impl IntoIterator<Item = &'a Compilation>) -> Vec<View<'a>> {
        let mut seen = cerune_base::Set::default();
        self.files(programs).filter(|view| view.is_editable() && seen.insert(view.path())).collect()
    }
}
