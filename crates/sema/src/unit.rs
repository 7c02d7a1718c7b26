//! The Cerune part of a compilation.

use std::sync::Arc;

use cerune_base::{Diagnostic, FileId, FuncId, SourceFile, Symbol};
use cerune_hir::{Body, GenericArg, InternPool, Program, Signature};
use cerune_uir as uir;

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
    /// `-D name=value`, and the driver's own `cerune.…` settings, which need not be read.
    pub defines: Vec<(String, String)>,
    pub const_step_limit: u64,
    /// Rejects every extension in user code, those of `uir::File::extensions` included.
    pub v02_only: bool,
    /// Also checks the non-generic functions and the tests of bundled modules, reached or not.
    pub check_bundled: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { defines: Vec::new(), const_step_limit: 100_000_000, v02_only: false, check_bundled: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub name: Symbol,
    pub func: FuncId,
    pub file: FileId,
}

pub struct Unit {
    pool: InternPool,
}

impl Unit {
    pub fn new(_options: Options) -> Self {
        Self { pool: InternPool::default() }
    }

    /// Checks the program, in the current rayon pool. `modules` are in file order, the entry first; `rt:prelude` and
    /// any other bundled module that is needed are among them. The errors come in file and source order.
    pub fn update(&mut self, _modules: Vec<Module>) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The top-level statements or `main`, if there is either.
    pub fn entry(&self) -> Option<FuncId> {
        None
    }

    /// The tests of every checked file, in file and source order.
    pub fn tests(&self) -> &[Test] {
        &[]
    }

    pub fn exports(&self) -> &[FuncId] {
        &[]
    }

    /// Every checked function: those of user files in file and source order, then instances and the `std:` functions
    /// that they reach, in a fixed order.
    pub fn functions(&self) -> &[FuncId] {
        &[]
    }
}

impl Program for Unit {
    fn pool(&self) -> &InternPool {
        &self.pool
    }

    fn file(&self, _: FileId) -> &SourceFile {
        unreachable!("there are no functions")
    }

    fn signature(&self, _: FuncId) -> &Signature {
        unreachable!("there are no functions")
    }

    fn body(&self, _: FuncId) -> &Body {
        unreachable!("there are no functions")
    }

    fn start(&self, _: FuncId) -> u32 {
        unreachable!("there are no functions")
    }

    fn function_number(&self, _: FuncId) -> u32 {
        unreachable!("there are no functions")
    }

    fn bundled(&self, _: &str, _: &str, _: &[GenericArg]) -> FuncId {
        unreachable!("there are no functions")
    }
}
