//! One program, and all that is known of it. [`crate::build`] has the steps.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use cerune_base::{Diagnostic, FileId, FuncId, Location, NodeRef, Numbering, Platform, SourceKind};
use cerune_hir::Program;
use cerune_link::Code;
use cerune_sema::{Test, Unit};
use cerune_stdlib::{PRELUDE, Runtime};

use crate::crossing::Crossing;
use crate::import::Module;
use crate::load::{Input, Loader};
use crate::plan::BuildPlan;
use crate::reuse::Kept;
use crate::{Error, Options, Result, Sources, Timer, graph};

pub struct Compilation {
    pub options: Options,
    /// Starts anew with each update.
    pub timer: Timer,
    pub(crate) plan: BuildPlan,
    loader: Loader,
    pub(crate) unit: Unit,
    pub(crate) crossing: Crossing,
    pub(crate) sources: Sources,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) numbering: Numbering,
    kept_code: Mutex<Kept<Code>>,
}

impl Compilation {
    pub fn new(options: Options) -> Self {
        let plan = BuildPlan::of(&options);
        Self {
            plan,
            timer: Timer::new(options.clock()),
            loader: Loader::new(&options, !plan.is_incremental),
            unit: Unit::new(options.for_sema(plan)),
            crossing: Crossing::default(),
            sources: Sources::default(),
            diagnostics: Vec::new(),
            numbering: Numbering::default(),
            kept_code: Mutex::default(),
            options,
        }
    }

    /// Has the next update read the file at this canonical path again, or every file below it.
    pub fn invalidate(&mut self, path: &Path) {
        self.loader.invalidate(path);
    }

    /// Invalidates the files in `folder` that are not as they were read, and says whether there were any.
    pub fn invalidate_changed(&mut self, folder: &Path) -> bool {
        self.loader.invalidate_changed(folder)
    }

    /// The paths whose change could change the program.
    pub fn inputs(&mut self) -> Vec<Input> {
        let mut inputs = self.loader.inputs();
        inputs.push(Input { path: self.options.entry.clone(), reader: self.entry_path() });
        inputs
    }

    /// Whether the last update met a `pkg:` import, with no packages to look in.
    pub fn lacks_packages(&self) -> bool {
        let names_one = |&file| {
            cerune_syntax::scan_imports(self.sources.file(file).text.as_str())
                .iter()
                .any(|import| import.path.starts_with("pkg:"))
        };
        !self.diagnostics.is_empty()
            && self.options.packages.is_empty()
            && self.sources.imported().iter().any(names_one)
    }

    /// Takes effect at the next update.
    pub fn set_packages(&mut self, packages: crate::Packages) {
        self.loader.packages = packages.clone();
        self.options.packages = packages;
    }

    /// Whether the last update failed to read a file.
    pub fn lacks_a_file(&mut self) -> bool {
        self.loader.lacks_a_file()
    }

    pub(crate) fn kept_code(&self) -> MutexGuard<'_, Kept<Code>> {
        self.kept_code.lock().expect("the lock guards one move")
    }

    /// How many functions were redone since the last update, and of how many: those that were compiled if their code
    /// is kept, and otherwise those that were checked.
    pub fn redone(&self) -> (usize, usize) {
        match self.kept_code().redone {
            (_, 0) => (self.unit.rechecked(), self.unit.functions().len()),
            compiled => compiled,
        }
    }

    /// Takes `text` for the file at this canonical path, whatever the disk holds; `None` goes back to the disk.
    pub fn set_text(&mut self, path: &Path, text: Option<String>) {
        self.loader.set_overlay(path, text);
    }

    /// Reads what is stale, and gives the files in their order. It fails if the entry cannot be read.
    pub(crate) fn load(&mut self) -> Result<Vec<cerune_sema::Module>> {
        let roots = self.roots();
        let is_edited = self.options.keeps == crate::Keeps::Syntax && self.options.platform.is_none();
        let roots = self.timer.stage("load", || self.loader.load_with_implied(roots, is_edited, &self.timer));
        let files = self.loader.files();
        if let Some(Err(cause)) = &files.slots[roots[0]].loaded {
            return Err(Error::io("read", &self.options.entry, cause));
        }
        let graph = graph::order(files, &roots, &self.options.entry.display().to_string(), &self.options.packages);
        self.sources = graph.sources;
        self.diagnostics = graph.diagnostics;
        Ok(graph.modules)
    }

    /// The entry's canonical path, if it has one: a pipe does not, nor does a file that only an editor holds.
    pub fn entry_path(&self) -> PathBuf {
        let entry = &self.options.entry;
        if self.bundled_entry().is_some() {
            return entry.clone();
        }
        self.options.environment.entry_path(entry)
    }

    /// A bundled module may be the entry, as in `cerune test std:map`.
    fn bundled_entry(&self) -> Option<&str> {
        self.options.entry.to_str().filter(|name| cerune_stdlib::source(name, Platform::Hosted).is_some())
    }

    fn roots(&self) -> Vec<Module> {
        let mut bundled = vec![PRELUDE];
        if self.options.platform.is_some() {
            bundled.extend(Runtime::ALL.iter().map(|function| function.module()));
        }
        bundled.sort_unstable();
        bundled.dedup();
        let entry = match self.bundled_entry() {
            Some(name) => Module::Bundled(name.to_owned()),
            None => Module::File { path: self.entry_path(), package: 0 },
        };
        std::iter::once(entry).chain(bundled.into_iter().map(|name| Module::Bundled(name.to_owned()))).collect()
    }

    /// Whether the entry, an export or a test can reach an `extern fn`.
    pub fn calls_c(&self) -> bool {
        self.crossing.calls_c
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// Of every checked function. A portable program's own numbering adds the runtime's.
    pub fn numbering(&self) -> &Numbering {
        &self.numbering
    }

    /// The tests of the user's own files.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        let is_own = |file| file == self.entry_file() || self.sources.file(file).kind == SourceKind::User;
        self.unit.tests().iter().filter(move |test| is_own(test.file))
    }

    /// What running the program calls; `None` for a program that does nothing.
    pub fn main(&self) -> Option<FuncId> {
        match self.options.entry_test {
            Some(index) => self.tests().nth(index).map(|test| test.func),
            None => self.unit.entry(),
        }
    }

    pub fn entry_file(&self) -> FileId {
        self.sources.all()[0]
    }

    pub fn locate(&self, at: NodeRef) -> Location {
        let span = self.unit.body(at.func).spans[at.node].shifted(self.unit.start(at.func));
        Location { file: self.unit.signature(at.func).file, span }
    }
}
