//! Reads the entry file and all that it imports, in parallel, each as far as its untyped IR.
//!
//! Invariant: a file keeps its `FileId` for as long as the loader lives, and is read again only once it is marked
//! stale. Threads race to load files, so their order and numbers come from [`crate::graph`], afterwards.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cerune_base::{Diagnostic, FileId, Location, Map, Platform, SourceText, Span, Table};
use cerune_syntax::Implied;
use cerune_uir as uir;

use crate::import::{Module, Packages, resolve};
use crate::{Environment, Options, System, Timer};

/// A shorter file is parsed in about the time that it takes to wake another thread.
const LONG_FILE_BYTES: usize = 32 << 10;

/// Scanning a longer program takes more time than loading every module that it could imply.
const MOST_SCANNED_BYTES: usize = 64 << 10;

pub struct Loaded {
    pub text: Arc<SourceText>,
    pub uir: Arc<uir::File>,
    pub diagnostics: Vec<Diagnostic>,
    /// For each import, its file or why there is none.
    pub imports: Vec<Result<FileId, String>>,
}

pub struct Slot {
    pub module: Module,
    /// `None` while stale.
    pub loaded: Option<io::Result<Arc<Loaded>>>,
    visited_in: u32,
}

/// A path whose change makes the file `reader` stale: the file's own, which is canonical, or one that it imports by.
pub struct Input {
    pub path: PathBuf,
    pub reader: PathBuf,
}

#[derive(Default)]
pub struct Files {
    pub slots: Table<FileId, Slot>,
    ids: Map<Module, FileId>,
}

impl Files {
    fn id(&mut self, module: Module) -> FileId {
        let slots = &mut self.slots;
        *self
            .ids
            .entry(module)
            .or_insert_with_key(|module| slots.push(Slot { module: module.clone(), loaded: None, visited_in: 0 }))
    }
}

pub struct Loader {
    environment: Arc<dyn Environment>,
    files: Mutex<Files>,
    /// Text that stands in for a file on disk, as an editor's unsaved buffer does.
    overlays: Map<PathBuf, Arc<SourceText>>,
    pub packages: Packages,
    /// `None` if the program will not be lowered.
    platform: Option<Platform>,
    exports: Vec<String>,
    round: u32,
    /// Whether the bodies of functions are left for later.
    reads_outlines: bool,
}

impl Loader {
    pub fn new(options: &Options, reads_outlines: bool) -> Self {
        Self {
            environment: Arc::clone(&options.environment),
            files: Mutex::default(),
            overlays: Map::default(),
            packages: options.packages.clone(),
            platform: options.platform,
            exports: options.exports.clone(),
            round: 0,
            reads_outlines,
        }
    }

    pub fn files(&mut self) -> &mut Files {
        self.files.get_mut().expect("loading never panics with the lock")
    }

    pub fn set_overlay(&mut self, path: &Path, text: Option<String>) {
        match text {
            Some(text) => self.overlays.insert(path.to_owned(), Arc::new(SourceText::new(text))),
            None => self.overlays.remove(path),
        };
        self.invalidate(path);
    }

    /// Marks stale the file at `path`, or every file below it.
    pub fn invalidate(&mut self, path: &Path) {
        for slot in &mut self.files().slots.rows {
            if slot.module.path().is_some_and(|known| known.starts_with(path)) {
                slot.loaded = None;
            }
        }
    }

    /// Marks stale the files in `folder` that are not as they were read, and says whether there were any.
    pub fn invalidate_changed(&mut self, folder: &Path) -> bool {
        let environment = Arc::clone(&self.environment);
        let mut has_changed = false;
        for slot in &mut self.files().slots.rows {
            if let (Some(path), Some(Ok(loaded))) = (slot.module.path(), &slot.loaded)
                && path.parent() == Some(folder)
                && !environment.read(path).is_ok_and(|bytes| decode(bytes, FileId::NONE).0 == loaded.text.as_str())
            {
                (slot.loaded, has_changed) = (None, true);
            }
        }
        has_changed
    }

    /// What the last load read, or looked for. A file that it did not need is forgotten, since nothing will say when
    /// that one changes.
    pub fn inputs(&mut self) -> Vec<Input> {
        let round = self.round;
        let slots = &mut self.files().slots;
        slots.rows.iter_mut().filter(|slot| slot.visited_in != round).for_each(|slot| slot.loaded = None);
        let mut inputs = Vec::new();
        for slot in slots.rows.iter().filter(|slot| slot.visited_in == round) {
            let Some(path) = slot.module.path() else { continue };
            inputs.push(Input { path: path.to_owned(), reader: path.to_owned() });
            let Some(Ok(loaded)) = &slot.loaded else { continue };
            for (import, target) in loaded.uir.imports.iter().zip(&loaded.imports) {
                let spelled = path.with_file_name(&*import.path);
                let found = target.as_ref().ok().and_then(|&target| slots[target].module.path());
                if !import.path.contains(':') && found.is_none_or(|found| found.as_os_str() != spelled.as_os_str()) {
                    inputs.push(Input { path: spelled, reader: path.to_owned() });
                }
            }
        }
        inputs
    }

    pub fn lacks_a_file(&mut self) -> bool {
        let round = self.round;
        self.files().slots.rows.iter().any(|slot| slot.visited_in == round && matches!(slot.loaded, Some(Err(_))))
    }

    /// Loads `roots`, the entry first, and the modules that the user's code may reach without an import. Those come
    /// next after the entry. An editor wants them all, to offer their functions.
    pub fn load_with_implied(&mut self, mut roots: Vec<Module>, wants_all: bool, timer: &Timer) -> Vec<FileId> {
        let files = self.load(roots.clone(), timer);
        let implied = if wants_all { Implied::ALL } else { self.implied() };
        if implied == Implied::default() {
            return files;
        }
        let modules = (cerune_stdlib::METHOD_MODULES.into_iter())
            .filter(|&module| implied.method_calls || implied.slices && module == cerune_stdlib::TEXT_MODULE)
            .chain(implied.formats.then_some(cerune_stdlib::FORMAT_MODULE));
        roots.splice(1..1, modules.map(|name| Module::Bundled(name.to_owned())));
        self.load(roots, timer)
    }

    fn implied(&mut self) -> Implied {
        let round = self.round;
        let own =
            self.files().slots.rows.iter().filter(|slot| slot.visited_in == round && slot.module.path().is_some());
        let texts: Vec<&str> =
            own.filter_map(|slot| Some(slot.loaded.as_ref()?.as_ref().ok()?.text.as_str())).collect();
        let bytes: usize = texts.iter().map(|text| text.len()).sum();
        if bytes > MOST_SCANNED_BYTES { Implied::ALL } else { Implied::scan(texts) }
    }

    fn load(&mut self, roots: Vec<Module>, timer: &Timer) -> Vec<FileId> {
        self.round += 1;
        let mut roots: Vec<_> = roots.into_iter().map(|root| self.files().id(root)).collect();
        let round = Round { loader: self, entry: roots[0], timer, found: Mutex::default() };
        rayon::scope(|scope| roots.iter().for_each(|&root| round.visit(root, scope)));
        let entry = round.files().slots[roots[0]].loaded.as_ref().and_then(|loaded| loaded.as_ref().ok()).cloned();
        if entry.is_some_and(|entry| entry.uir.decls.iter().any(cerune_sema::is_fallible_main)) {
            let needed = cerune_sema::FALLIBLE_MAIN_NEEDS
                .map(|function| round.files().id(Module::Bundled(function.module().to_owned())));
            rayon::scope(|scope| needed.iter().for_each(|&module| round.visit(module, scope)));
            roots.extend(needed);
        }
        roots
    }
}

struct Round<'a> {
    loader: &'a Loader,
    entry: FileId,
    timer: &'a Timer,
    /// The canonical form of each path that an import has spelt. Finding one takes a system call for each folder.
    found: Mutex<Map<OsString, PathBuf>>,
}

impl Round<'_> {
    fn files(&self) -> std::sync::MutexGuard<'_, Files> {
        self.loader.files.lock().expect("loading never panics with the lock")
    }

    /// As [`Environment::find_file`], and for files that exist only as overlays. `is_canonical` is of `folder`.
    fn find_file(&self, folder: &Path, relative: &Path, is_canonical: bool) -> io::Result<PathBuf> {
        let (environment, path) = (&self.loader.environment, folder.join(relative));
        let found = || self.found.lock().expect("loading never panics with the lock");
        if let Some(known) = found().get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let canonical =
            if is_canonical { environment.find_file_in(folder, relative) } else { environment.find_file(&path) };
        let canonical = match canonical {
            Err(cause) => {
                let unsaved = environment.entry_path(&path);
                self.loader.overlays.contains_key(&unsaved).then_some(unsaved).ok_or(cause)?
            }
            Ok(canonical) => canonical,
        };
        found().insert(path.into(), canonical.clone());
        Ok(canonical)
    }

    fn visit<'scope>(&'scope self, file: FileId, scope: &rayon::Scope<'scope>) {
        let (module, known) = {
            let slot = &mut self.files().slots[file];
            if std::mem::replace(&mut slot.visited_in, self.loader.round) == self.loader.round {
                return;
            }
            (slot.module.clone(), slot.loaded.as_ref().and_then(|loaded| loaded.as_ref().ok()).cloned())
        };
        scope.spawn(move |scope| match known.filter(|known| known.imports.iter().all(Result::is_ok)) {
            Some(known) => known.imports.iter().flatten().for_each(|&import| self.visit(import, scope)),
            None => {
                let loaded = self.load(file, &module, scope).map(Arc::new);
                self.files().slots[file].loaded = Some(loaded);
            }
        });
    }

    fn load<'scope>(&'scope self, file: FileId, module: &Module, scope: &rayon::Scope<'scope>) -> io::Result<Loaded> {
        let (text, invalid) = self.timer.part("read", || self.read(file, module))?;
        let readable = if invalid.is_some() { "" } else { text.as_str() };
        // The entry may be a pipe, and a file that only an editor holds may lie anywhere.
        let is_canonical =
            file != self.entry && module.path().is_some_and(|path| !self.loader.overlays.contains_key(path));
        let follow = |path: &str| {
            let find_file = |folder: &Path, relative: &Path| self.find_file(folder, relative, is_canonical);
            let found = resolve(module, path, &self.loader.packages, find_file)?;
            let import = self.files().id(found);
            self.visit(import, scope);
            Ok(import)
        };
        // Others start on the imports while this file is parsed.
        if readable.len() > LONG_FILE_BYTES {
            cerune_syntax::scan_imports(readable).iter().for_each(|import| _ = follow(&import.path));
        }
        let (mut uir, mut diagnostics) = self.timer.part("tokens, AST and UIR", || {
            let outline = self.loader.reads_outlines.then(|| uir::outline(file, readable)).flatten();
            outline.map_or_else(|| uir::build(file, readable), |outline| (outline, Vec::new()))
        });
        if file == self.entry && !self.loader.exports.is_empty() && invalid.is_none() {
            diagnostics.extend(crate::exports::choose(&mut uir, file, &self.loader.exports));
        }
        diagnostics.extend(invalid);
        if self.loader.platform.is_some() && module.path().is_some() {
            cerune_stdlib::sites::encoded_lines(&text);
        }
        let imports = uir.imports.iter().map(|import| follow(&import.path)).collect();
        Ok(Loaded { text, uir: Arc::new(uir), diagnostics, imports })
    }

    fn read(&self, file: FileId, module: &Module) -> io::Result<(Arc<SourceText>, Option<Diagnostic>)> {
        let path = match module {
            Module::File { path, .. } => path,
            Module::Bundled(name) => {
                let platform = self.loader.platform.unwrap_or(Platform::Hosted);
                let text = cerune_stdlib::source(name, platform).expect("resolving checks the name");
                return Ok((Arc::new(SourceText::new(text)), None));
            }
        };
        match self.loader.overlays.get(path).cloned() {
            Some(text) => Ok((text, None)),
            None => {
                let (text, invalid) = decode(self.loader.environment.read(path)?, file);
                Ok((Arc::new(SourceText::new(text)), invalid))
            }
        }
    }
}

/// The text of a source file. If it is not UTF-8, that comes with the error, and is only fit to be shown.
pub fn read_source(path: &Path, file: FileId) -> io::Result<(String, Option<Diagnostic>)> {
    Ok(decode(System.read(path)?, file))
}

/// As [`read_source`], for bytes from elsewhere.
pub fn decode(bytes: Vec<u8>, file: FileId) -> (String, Option<Diagnostic>) {
    match String::from_utf8(bytes) {
        Ok(text) => (text, None),
        Err(invalid) => {
            let at = invalid.utf8_error().valid_up_to();
            let span = Span::new(at as u32, (at + char::REPLACEMENT_CHARACTER.len_utf8()) as u32);
            let error = Diagnostic::new(Location { file, span }, "the file is not valid UTF-8")
                .note("if your editor saved it as UTF-16, Shift-JIS or another encoding, save it again as UTF-8");
            (String::from_utf8_lossy(&invalid.as_bytes()[..=at]).into_owned(), Some(error))
        }
    }
}
