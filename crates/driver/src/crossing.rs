//! What the runtime must know of a program's dealings with C and with files, found from syntax so that it can gate the runtime's code.

use cerune_base::Symbol;
use cerune_sema::Module;
use cerune_uir::{Decl, DeclKind, Linkage, Node};

use crate::{EntryKind, Options};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Crossing {
    pub calls_c: bool,
    /// Output may be waiting in our buffer when control passes to C.
    pub shares_output: bool,
    /// The program has `export fn`s and nothing to run, so `main` is C's.
    pub leaves_main: bool,
    pub has_exports: bool,
    /// A `Writer` of a file may be open when the program ends.
    pub writes_files: bool,
    /// The program imports `std:parallel`.
    pub is_parallel: bool,
    /// Code that is not ours has control whatever the program calls: by an export, or since there is no system.
    is_guest: bool,
}

impl Crossing {
    /// The first of `modules` is the entry. Each `extern fn` is taken to be called.
    pub fn of(modules: &[Module], options: &Options) -> Self {
        let own = || modules.iter().filter(|module| !module.source.kind.is_bundled());
        let decls = || own().flat_map(|module| &module.uir.decls);
        let is = |decl: &Decl, wanted| matches!(decl.kind, DeclKind::Function { linkage, .. } if linkage == wanted);
        let has = |wanted| decls().any(|decl| is(decl, wanted));
        let prints = |decl: &Decl| {
            !matches!(decl.kind, DeclKind::Test { .. })
                && decl.code[decl.nodes].iter().any(|node| matches!(node, Node::Print { .. }))
        };
        let file_prints = |module: &Module| {
            let whole = |outline| cerune_uir::complete(module.id, module.source.text.as_str(), outline, None);
            let prints = |decl| prints(decl) || decl.is_outline && whole(decl).is_some_and(|whole| prints(&whole));
            module.uir.decls.iter().any(prints)
        };
        let may_write = || modules.iter().any(|module| module.source.name == "std:io") || own().any(file_prints);
        let (calls_c, has_exports) = (has(Linkage::Extern), has(Linkage::Export));
        let runs = |decl: &Decl| {
            matches!(decl.kind, DeclKind::TopLevel { .. })
                || is(decl, Linkage::Internal) && decl.name.symbol == Symbol::MAIN
        };
        let entry = || modules[0].uir.decls.iter();
        let leaves_main = options.entry_kind == EntryKind::Linkable
            && options.entry_test.is_none()
            && entry().any(|decl| is(decl, Linkage::Export))
            && !entry().any(runs);
        let is_guest = has_exports || options.is_freestanding();
        // Only these two functions of `std:file` give one, and there is no way to call them but by name.
        let names_a_writer =
            |module: &Module| ["create", "append"].iter().any(|name| module.source.text.as_str().contains(name));
        let writes_files = modules.iter().any(|module| module.source.name == "std:file") && own().any(names_a_writer);
        let shares_output = (calls_c || is_guest) && may_write();
        let is_parallel = modules.iter().any(|module| module.source.name == cerune_stdlib::PARALLEL_MODULE);
        Self { calls_c, shares_output, leaves_main, has_exports, writes_files, is_parallel, is_guest }
    }

    /// For a program that turns out to reach none of its `extern fn`s.
    pub fn without_calls(self) -> Self {
        Self { calls_c: false, shares_output: self.shares_output && self.is_guest, ..self }
    }
}
