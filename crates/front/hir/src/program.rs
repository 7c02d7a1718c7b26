//! What later stages may ask of semantic analysis.

use cerune_base::{FileId, FuncId, Numbering, SourceFile, SourceKind, Symbol};

use crate::{Body, GenericArg, InternPool, TypeId};

/// A program without errors. Bundled code is analysed when first asked for, from any thread.
pub trait Program: Sync {
    fn pool(&self) -> &InternPool;

    fn file(&self, file: FileId) -> &SourceFile;

    /// For any function but [`crate::Instance::Glue`].
    fn signature(&self, func: FuncId) -> &Signature;

    /// For any function but glue and [`FunctionKind::Extern`].
    fn body(&self, func: FuncId) -> &Body;

    /// Shows [`Self::body`] to `visit`, without having it kept. While the program is still being checked there may be
    /// none to show, and then `visit` is not called.
    fn with_body(&self, func: FuncId, visit: &mut dyn FnMut(&Body)) {
        visit(self.body(func));
    }

    /// Of [`Self::body`], which need not be at hand for this.
    fn node_count(&self, func: FuncId) -> usize {
        self.body(func).nodes.len()
    }

    /// Likewise.
    fn callees(&self, func: FuncId) -> &[FuncId] {
        &self.body(func).callees
    }

    /// The byte of its file from which the spans of `func` count.
    fn start(&self, func: FuncId) -> u32;

    /// The `ID` of a `call-v1` record.
    fn function_number(&self, func: FuncId) -> u32;

    /// Whether this bundled module is part of the program.
    fn has_module(&self, module: &str) -> bool;

    /// An instance of a function of a bundled module, such as `("rt:array", "free", [i64])`.
    fn bundled(&self, module: &str, name: &str, args: &[GenericArg]) -> FuncId;

    /// The numbers by which a trace names nodes, if the program is to record one.
    fn traced_numbering(&self) -> Option<&Numbering>;

    /// Numbers those of `functions` that have a body and no number yet.
    fn number(&self, numbering: &mut Numbering, functions: &[FuncId]) {
        for &func in functions {
            if numbering.contains(func) || matches!(self.pool().instance(func), crate::Instance::Glue { .. }) {
                continue;
            }
            let signature = self.signature(func);
            let nodes = if signature.kind == FunctionKind::Extern { 0 } else { self.node_count(func) };
            numbering.push(func, nodes, signature.file, self.start(func));
        }
    }

    /// `name` or `name<i64, 3>`, after its module if that is bundled: `std:array::push<u8>`.
    fn function_name(&self, func: FuncId) -> String {
        let signature = self.signature(func);
        let args = match self.pool().instance(func) {
            crate::Instance::Declared { args, .. } => self.pool().argument_names(args),
            _ => String::new(),
        };
        if signature.source.is_bundled() && !matches!(signature.kind, FunctionKind::Closure | FunctionKind::Invoke) {
            [&self.file(signature.file).name, "::", signature.name.as_str(), &args].concat()
        } else {
            [signature.name.as_str(), &args].concat()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: Symbol,
    pub kind: FunctionKind,
    pub file: FileId,
    pub source: SourceKind,
    pub params: Box<[Param]>,
    /// Of a variadic `extern fn`: how many of `params` come before C's `...`.
    pub fixed_params: Option<u32>,
    pub result: TypeId,
}

impl Signature {
    /// Whether it has a parameter that may be owned or borrowed, so that a caller depends on its body.
    pub fn has_modes(&self, pool: &InternPool) -> bool {
        self.params.iter().any(|param| !param.is_inout && pool.is_counted(param.ty))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: Symbol,
    pub ty: TypeId,
    pub is_inout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// A `fn`. User code's calls of these, and of `Export`s, count toward the call depth.
    Plain,
    Export,
    Extern,
    /// The entry file's statements, or an [`crate::Instance::Entry`].
    TopLevel,
    /// Returns the default of a field.
    Default,
    /// Returns the value of a constant; only run at compile time.
    Constant,
    /// An [`crate::Instance::Closure`] or [`crate::Instance::Adapter`], which only function values call. An adapter
    /// counts as bundled code, whatever its file.
    Closure,
    /// An [`crate::Instance::Invoke`]. User code's calls of it count toward the call depth.
    Invoke,
    /// Named by its string.
    Test,
}
