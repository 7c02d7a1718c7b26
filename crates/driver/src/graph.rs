//! Puts loaded files in their order: the entry, then depth-first in import order.

use std::path::Path;

use cerune_base::{Diagnostic, FileId, Location, SourceFile, SourceKind, SourceText, Table};
use cerune_sema as sema;

use crate::import::{Module, Packages};
use crate::load::{Files, Loaded};

/// The files of one program.
#[derive(Default)]
pub struct Sources {
    files: Table<FileId, Option<(SourceFile, Module)>>,
    order: Vec<FileId>,
    /// How many of `order` the user's files import; the rest only bundled modules do.
    imported: usize,
}

impl Sources {
    /// The file of [`Self::single`].
    pub const SINGLE: FileId = FileId(0);

    /// One file that stands alone, for a tool that only reads syntax.
    pub fn single(path: &Path, number: u32, text: String) -> Self {
        let (name, text) = (path.display().to_string(), SourceText::new(text).into());
        let file = SourceFile { relative_name: name.clone(), name, kind: SourceKind::User, number, text };
        let module = Module::File { path: path.to_owned(), package: 0 };
        Self { files: vec![Some((file, module))].into(), order: vec![Self::SINGLE], imported: 1 }
    }

    pub fn file(&self, file: FileId) -> &SourceFile {
        &self.entry(file).0
    }

    /// Its canonical path, unless it is bundled.
    pub fn path(&self, file: FileId) -> Option<&Path> {
        self.entry(file).1.path()
    }

    fn entry(&self, file: FileId) -> &(SourceFile, Module) {
        self.files[file].as_ref().expect("only a file of the program is mentioned")
    }

    /// By rising number, the runtime included.
    pub fn all(&self) -> &[FileId] {
        &self.order
    }

    /// The entry, and each file and `std:` module that the user's files import.
    pub fn imported(&self) -> &[FileId] {
        &self.order[..self.imported]
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.order.iter().filter_map(|&file| self.path(file))
    }
}

pub struct Graph {
    pub sources: Sources,
    pub modules: Vec<sema::Module>,
    /// Syntax errors, bad imports and cycles.
    pub diagnostics: Vec<Diagnostic>,
}

/// `roots` starts with the entry, which has been read, and is called `entry_name`.
pub fn order(files: &Files, roots: &[FileId], entry_name: &str, packages: &Packages) -> Graph {
    let mut walk = Walk {
        files,
        packages,
        entry_name,
        entry_folder: files.slots[roots[0]].module.path().and_then(Path::parent).unwrap_or(Path::new("")),
        is_open: Table::filled(files.slots.len(), false),
        graph: Graph {
            sources: Sources { files: Table::filled(files.slots.len(), None), ..Sources::default() },
            modules: Vec::new(),
            diagnostics: Vec::new(),
        },
        bundled: roots[1..].to_vec(),
    };
    walk.visit(roots[0]);
    walk.graph.sources.imported = walk.graph.sources.order.len();
    while let Some(file) = walk.bundled.pop() {
        walk.visit(file);
    }
    walk.graph
}

struct Walk<'a> {
    files: &'a Files,
    packages: &'a Packages,
    entry_name: &'a str,
    entry_folder: &'a Path,
    /// The files on the chain of imports that is being followed.
    is_open: Table<FileId, bool>,
    graph: Graph,
    /// What bundled modules import is numbered last, so that our library's insides shift no user's file.
    bundled: Vec<FileId>,
}

impl<'a> Walk<'a> {
    fn loaded(&self, file: FileId) -> Result<&'a Loaded, &'a std::io::Error> {
        self.files.slots[file].loaded.as_ref().expect("loading visits every import").as_deref()
    }

    fn visit(&mut self, file: FileId) {
        let Ok(loaded) = self.loaded(file) else { return };
        if self.graph.sources.files[file].is_some() {
            return;
        }
        let module = &self.files.slots[file].module;
        let source = self.describe(module, loaded);
        let place = self.graph.modules.len();
        self.graph.modules.push(sema::Module {
            id: file,
            source: source.clone(),
            uir: loaded.uir.clone(),
            imports: vec![],
        });
        self.graph.sources.files[file] = Some((source, module.clone()));
        self.graph.sources.order.push(file);
        self.graph.diagnostics.extend_from_slice(&loaded.diagnostics);

        self.is_open[file] = true;
        for (import, target) in loaded.uir.imports.iter().zip(&loaded.imports) {
            let target = target.clone().and_then(|target| match self.loaded(target) {
                Err(cause) => Err(format!("failed to read `{}`: {cause}", import.path)),
                Ok(_) if self.is_open[target] => Err(format!("importing `{}` makes a cycle", import.path)),
                Ok(_) => Ok(target),
            });
            self.graph.modules[place].imports.push(target.as_ref().ok().copied());
            match target {
                Ok(target) if module.kind().is_bundled() => self.bundled.push(target),
                Ok(target) => self.visit(target),
                Err(message) => {
                    self.graph.diagnostics.push(Diagnostic::new(Location { file, span: import.path_span }, message))
                }
            }
        }
        self.is_open[file] = false;
    }

    fn describe(&self, module: &Module, loaded: &Loaded) -> SourceFile {
        let earlier = self.graph.sources.order.len() as u32;
        let (name, relative_name) = match module {
            Module::Bundled(name) => (name.clone(), name.clone()),
            Module::File { path, package } => {
                let name = if earlier == 0 { self.entry_name.to_owned() } else { path.display().to_string() };
                let relative_name = match module.kind() {
                    SourceKind::Package => {
                        let package = &self.packages[*package];
                        format!("pkg:{}/{}", package.name, relative_path(path, &package.folder))
                    }
                    _ => relative_path(path, self.entry_folder),
                };
                (name, relative_name)
            }
        };
        let number = if earlier == 0 && !loaded.uir.is_modular { 0 } else { earlier + 1 };
        SourceFile { name, relative_name, kind: module.kind(), number, text: loaded.text.clone() }
    }
}

/// The way from `folder` to `path`, with `/` on every system.
pub fn relative_path(path: &Path, folder: &Path) -> String {
    let path = pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.to_owned());
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}
