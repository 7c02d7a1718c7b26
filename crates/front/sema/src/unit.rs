//! The Cerune part of a compilation: its files, its declarations, and all that is known about them.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use cerune_base::{
    Diagnostic, FileId, FuncId, Location, Map, Numbering, Slots, SourceFile, SourceKind, Span, Symbol, Table,
};
use cerune_hir::{Body, DeclId, GenericArg, Instance, InternPool, Program, Signature, TypeId};
use cerune_uir::{self as uir, DeclKind};

use crate::bodies::{BodyState, Checked, NoBody};
use crate::body::Scheme;
use crate::checker::Worker;
use crate::constant::Evaluated;
use crate::files::File;
use crate::recent::Recent;
use crate::signature::Declared;
use crate::survey::{Roots, Survey};
use crate::types::{Completion, Contents, Members, ResolvedType};

/// Programs as people write them need about one instance for each declaration. One that multiplies them is refused
/// within a second.
const BASE_INSTANCE_LIMIT: usize = 100_000;
const INSTANCES_PER_DECLARATION: usize = 20;

/// A loaded file. Whoever loads it reports its syntax errors, bad imports and cycles.
#[derive(Clone, Debug)]
pub struct Module {
    /// Small, and the same for one file in every update.
    pub id: FileId,
    pub source: SourceFile,
    /// The same `Arc` for as long as the text is the same.
    pub uir: Arc<uir::File>,
    /// One for each of `uir.imports`; `None` where loading failed or would close a cycle.
    pub imports: Vec<Option<FileId>>,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// `-D name=value`, and the driver's own `cerune.…` settings, which need not be read; nor need a `name?`.
    pub defines: Vec<(String, String)>,
    pub const_step_limit: u64,
    pub const_memory_limit: u64,
    /// Rejects every extension in user code, those of `uir::File::extensions` included.
    pub v02_only: bool,
    /// Otherwise a body is held only until it is released.
    pub keeps_bodies: bool,
    /// Each round keeps what it can of the last. It needs every body kept, and no file in outline.
    pub is_incremental: bool,
    /// Fills in [`Body::conditions`], for a trace.
    pub notes_conditions: bool,
}

impl Options {
    pub(crate) fn constant_limits(&self) -> cerune_exec::Limits {
        let (steps, memory_bytes) = (Some(self.const_step_limit), Some(self.const_memory_limit));
        cerune_exec::Limits { steps, memory_bytes, ..Default::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            defines: Vec::new(),
            const_step_limit: 100_000_000,
            const_memory_limit: 256 << 20,
            v02_only: false,
            keeps_bodies: true,
            is_incremental: true,
            notes_conditions: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub name: Symbol,
    pub func: FuncId,
    pub file: FileId,
}

#[derive(Default)]
pub struct Unit {
    pub(crate) options: Options,
    pub(crate) pool: InternPool,
    pub(crate) recent: Recent,
    pub(crate) files: Table<FileId, Option<File>>,
    /// The files, the entry first.
    pub(crate) order: Vec<FileId>,
    pub(crate) bundled_files: Map<String, FileId>,
    pub(crate) prelude: Option<FileId>,
    pub(crate) is_modular: bool,
    pub(crate) decls: Table<DeclId, DeclState>,
    pub(crate) types: Slots<TypeId, TypeState>,
    pub(crate) functions: Slots<FuncId, FunctionState>,
    pub(crate) survey: Survey,
    pub(crate) is_surveyed: bool,
    /// How many instances of generic functions and types the program may need.
    pub(crate) instance_limit: usize,
    /// Whether any report that was made since the last update began cannot be kept.
    pub(crate) has_spoiled_report: AtomicBool,
    /// Counts the updates.
    pub(crate) round: u64,
    /// The round in which the pool was new, and its weight after that round.
    pub(crate) generation: (u64, usize),
    function_numbers: OnceLock<Map<FuncId, u32>>,
    /// The functions that are made from each declaration, in the order of [`Self::functions`].
    pub(crate) functions_by_decl: OnceLock<Map<DeclId, Vec<FuncId>>>,
    /// See [`Program::traced_numbering`]. It lasts for one round.
    pub traced_numbering: Option<Numbering>,
}

/// One version of a declaration. When its interface changes it gets a new id, and so do its types and instances.
pub(crate) struct DeclState {
    pub file: FileId,
    /// Its place among the declarations of its file.
    pub index: u32,
    /// What its users ask most, kept here to spare them a look at its syntax.
    pub is_enum: bool,
    pub is_opaque: bool,
    pub is_alias: bool,
    pub is_public: bool,
    pub is_generic: bool,
    /// Its function with no generic arguments.
    pub func: OnceLock<FuncId>,
    /// Its type with no generic arguments.
    pub ty: OnceLock<TypeId>,
    pub constant: OnceLock<Box<Evaluated>>,
    pub scheme: OnceLock<Box<Scheme>>,
    pub members: OnceLock<Box<Members>>,
    /// The whole of a generic function that is an outline; `None` if it has a syntax error.
    pub template: OnceLock<Option<Box<uir::Decl>>>,
}

impl DeclState {
    pub fn new(file: FileId, index: u32, syntax: &uir::Decl) -> Self {
        let (is_public, is_generic) = (syntax.is_public, !syntax.generics.is_empty());
        let is_enum = matches!(syntax.kind, DeclKind::Type { is_enum: true, .. });
        let is_opaque = matches!(syntax.kind, DeclKind::Type { is_opaque: true, .. });
        let is_alias = matches!(syntax.kind, DeclKind::Type { is_alias: true, .. });
        let (func, ty, constant, scheme, members, template) = Default::default();
        Self {
            file,
            index,
            is_enum,
            is_opaque,
            is_alias,
            is_public,
            is_generic,
            func,
            ty,
            constant,
            scheme,
            members,
            template,
        }
    }
}

#[derive(Default)]
pub(crate) struct TypeState {
    pub depth: OnceLock<u32>,
    /// The dynamic array of it.
    pub array: OnceLock<TypeId>,
    pub shape: OnceLock<Box<ResolvedType>>,
    pub completion: OnceLock<Completion>,
    pub contents: OnceLock<Box<Contents>>,
}

#[derive(Default)]
pub(crate) struct FunctionState {
    pub declared: OnceLock<Declared>,
    pub body: BodyState,
}

/// The value in `cell`, which `compute` gives if there is none. Unlike `get_or_init` it never blocks while
/// computing, and `compute` may ask for the same cell: the first to finish wins.
#[inline]
pub(crate) fn publish<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    #[cold]
    #[inline(never)]
    fn fill<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
        let value = compute();
        cell.get_or_init(|| value)
    }
    cell.get().unwrap_or_else(|| fill(cell, compute))
}

impl Unit {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Starts a round: takes in the files, and settles the names, types and constants that they declare.
    /// `modules` are in file order, the entry first; `rt:prelude` and any other bundled module that is needed are
    /// among them.
    pub fn declare(&mut self, modules: Vec<Module>) -> Roots {
        if self.must_start_over(&modules) {
            *self = Self { options: std::mem::take(&mut self.options), round: self.round, ..Self::default() };
        }
        self.round += 1;
        if self.order.is_empty() {
            self.generation.0 = self.round;
        }
        let own = modules.iter().filter(|module| !module.source.kind.is_bundled());
        let declarations: usize = own.map(|module| module.uir.decls.len()).sum();
        self.instance_limit = BASE_INSTANCE_LIMIT + INSTANCES_PER_DECLARATION * declarations;
        self.is_surveyed = false;
        self.function_numbers.take();
        self.functions_by_decl.take();
        self.traced_numbering = None;
        self.install(modules);
        let (roots, ()) = rayon::join(|| Roots::of(self), || self.settle_declarations());
        roots
    }

    /// Ends the round: checks all that is not checked yet, in the current rayon pool. The errors come in file and
    /// source order.
    ///
    /// `is_whole` says that each file and import was read without an error.
    pub fn survey(&mut self, roots: Roots, is_whole: bool) -> Vec<Diagnostic> {
        let errors;
        (self.survey, errors) = Survey::of(self, roots);
        self.is_surveyed = true;
        if self.generation.0 == self.round {
            self.generation.1 = self.pool.weight();
        }
        if self.options.v02_only && is_whole && errors.is_empty() { self.excesses_over_v02() } else { errors }
    }

    /// For a program that has passed the survey, where only a fault in bundled code can leave a function so.
    pub fn blame_bundled_code(&self, NoBody(func): NoBody) -> ! {
        panic!("bundled code has errors:\n{}", Survey::explain(self, func))
    }

    /// Changes whenever the pool is replaced, which voids every id of a type, value or function.
    pub fn generation(&self) -> u64 {
        self.generation.0
    }

    /// Changes whenever the body of `func` is checked anew. Not for glue.
    pub fn revision(&self, func: FuncId) -> u64 {
        self.checked_anywhere(func).round
    }

    /// How many of [`Self::functions`] the last update checked, rather than kept.
    pub fn rechecked(&self) -> usize {
        self.functions().iter().filter(|&&func| self.revision(func) == self.round).count()
    }

    /// The top-level statements or `main`, if there is either.
    pub fn entry(&self) -> Option<FuncId> {
        self.survey.entry
    }

    /// The tests of every checked file, in file and source order.
    pub fn tests(&self) -> &[Test] {
        &self.survey.tests
    }

    pub fn reads_option(&self, name: &str) -> bool {
        self.survey.options_read.iter().any(|read| read.as_str() == name)
    }

    pub fn exports(&self) -> &[FuncId] {
        &self.survey.exports
    }

    /// Every checked function: those of user files in file and source order, then instances and the `std:` functions
    /// that they reach, in a fixed order.
    pub fn functions(&self) -> &[FuncId] {
        &self.survey.functions
    }

    #[inline]
    pub(crate) fn loaded(&self, file: FileId) -> &File {
        self.files[file].as_ref().expect("only loaded files are named")
    }

    /// The files that are checked whole, in order: the entry, and each that is not bundled.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &File> {
        let files = self.order.iter().map(|&file| self.loaded(file));
        files.filter(|file| file.rank == 0 || !file.source.kind.is_bundled())
    }

    #[inline]
    pub(crate) fn file_of(&self, decl: DeclId) -> &File {
        self.loaded(self.decls[decl].file)
    }

    #[inline]
    pub(crate) fn syntax(&self, decl: DeclId) -> &uir::Decl {
        &self.file_of(decl).uir.decls[self.decls[decl].index as usize]
    }

    /// Where a span of `decl` lies.
    pub(crate) fn locate(&self, decl: DeclId, span: Span) -> Location {
        Location { file: self.decls[decl].file, span: span.shifted(self.syntax(decl).span.start) }
    }

    pub(crate) fn name_location(&self, decl: DeclId) -> Location {
        self.locate(decl, self.syntax(decl).name.span)
    }

    pub(crate) fn instantiate(&self, decl: DeclId, args: &[GenericArg]) -> FuncId {
        if args.is_empty() {
            return *self.decls[decl].func.get_or_init(|| self.pool.add_plain_instance(decl));
        }
        let intern = || self.pool.intern_instance(Instance::Declared { decl, args: args.into() }).0;
        FuncId(self.recent.id(false, decl, args, intern))
    }

    /// The declaration whose text `func` is made from, and the generic arguments in force there.
    #[inline]
    pub(crate) fn origin(&self, func: FuncId) -> (DeclId, &[GenericArg]) {
        origin(&self.pool, func).expect("glue has no source")
    }

    /// For callers that have no worker.
    #[inline]
    fn checked_anywhere(&self, func: FuncId) -> &Checked {
        let known = self.functions[func].body.checked.get();
        known.unwrap_or_else(|| self.checked(&mut Worker::default(), func))
    }

    fn number_functions(&self) -> Map<FuncId, u32> {
        let is_function = |decl| matches!(self.syntax(decl).kind, DeclKind::Function { .. });
        // Whether a module that nothing imports is loaded must shift no other number.
        let imported = self.imported_files();
        let plain = |is_imported: bool| {
            let imported = &imported;
            (self.order.iter().map(|&file| self.loaded(file)))
                .filter(move |file| {
                    file.source.kind != SourceKind::Runtime && imported.contains(&file.id) == is_imported
                })
                .flat_map(|file| file.decls.iter().copied())
                .filter(move |&decl| is_function(decl) && self.syntax(decl).generics.is_empty())
                .map(|decl| self.instantiate(decl, &[]))
        };
        let instances = self.functions().iter().copied().filter(|&func| {
            let (decl, args) = self.origin(func);
            is_function(decl) && !args.is_empty() && matches!(self.pool.instance(func), Instance::Declared { .. })
        });
        plain(true).chain(instances).chain(plain(false)).zip(0..).collect()
    }

    /// The entry, and all that its imports lead to.
    fn imported_files(&self) -> cerune_base::Set<FileId> {
        let (mut imported, mut pending) = (cerune_base::Set::default(), Vec::from_iter(self.order.first().copied()));
        while let Some(file) = pending.pop() {
            if imported.insert(file) {
                pending.extend(self.loaded(file).imports.iter().flatten());
            }
        }
        imported
    }
}

/// As [`Unit::origin`]; `None` for glue.
#[inline]
pub(crate) fn origin(pool: &InternPool, func: FuncId) -> Option<(DeclId, &[GenericArg])> {
    match pool.instance(func) {
        Instance::Declared { decl, args } => Some((*decl, args)),
        Instance::Default { owner, .. } => crate::types::declaration(pool, *owner),
        Instance::Entry { main } => Some((*main, &[])),
        Instance::Closure(closure) => origin(pool, closure.parent),
        Instance::Adapter(target) | Instance::Specialized { func: target, .. } => origin(pool, *target),
        Instance::Glue { .. } | Instance::Invoke(_) => None,
    }
}

impl Program for Unit {
    fn pool(&self) -> &InternPool {
        &self.pool
    }

    fn file(&self, file: FileId) -> &SourceFile {
        &self.loaded(file).source
    }

    #[inline]
    fn signature(&self, func: FuncId) -> &Signature {
        match self.functions[func].declared.get() {
            Some(declared) => &declared.signature,
            None => &self.declared(&mut Worker::default(), func).signature,
        }
    }

    fn body(&self, func: FuncId) -> &Body {
        let body = self.kept_body(&mut Worker::default(), func);
        if self.checked_anywhere(func).report.has_failed() {
            self.blame_bundled_code(NoBody(func));
        }
        body
    }

    fn with_body(&self, func: FuncId, visit: &mut dyn FnMut(&Body)) {
        match self.check(func) {
            Ok(body) => visit(&body),
            Err(missing) if self.is_surveyed => self.blame_bundled_code(missing),
            Err(_) => {}
        }
    }

    fn node_count(&self, func: FuncId) -> usize {
        self.checked_anywhere(func).node_count
    }

    fn callees(&self, func: FuncId) -> &[FuncId] {
        &self.checked_anywhere(func).callees
    }

    fn start(&self, func: FuncId) -> u32 {
        self.syntax(self.origin(func).0).span.start
    }

    fn function_number(&self, func: FuncId) -> u32 {
        let numbers = self.function_numbers.get_or_init(|| self.number_functions());
        numbers.get(&func).copied().unwrap_or(numbers.len() as u32)
    }

    fn traced_numbering(&self) -> Option<&Numbering> {
        self.traced_numbering.as_ref()
    }

    fn has_module(&self, module: &str) -> bool {
        self.bundled_files.contains_key(module)
    }

    fn bundled(&self, module: &str, name: &str, args: &[GenericArg]) -> FuncId {
        let file = self.bundled_files.get(module).map(|&file| self.loaded(file));
        let decl = file.and_then(|file| file.scope().get(Symbol::intern(name)).function.get());
        self.instantiate(decl.unwrap_or_else(|| panic!("`{module}::{name}` is not loaded")), args)
    }
}
