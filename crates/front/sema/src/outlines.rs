//! Parses the body of a function that its file only outlines.
//!
//! Invariant: analysis finds the same as it would in the whole file. What only an error needs to know, such as whether
//! a callee's body has a syntax error, comes from [`File::whole`], which no valid program asks for.

use std::cell::RefCell;

use cerune_base::Diagnostic;
use cerune_hir::DeclId;
use cerune_uir as uir;

use crate::files::File;
use crate::unit::{Unit, publish};

thread_local! {
    /// There are several, since a body may need a constant that calls a function.
    static SPARE: RefCell<Vec<uir::Decl>> = const { RefCell::new(Vec::new()) };
}

impl File {
    /// The file with every body parsed.
    #[cold]
    pub fn whole(&self) -> &uir::File {
        let filled = self.filled.get_or_init(|| {
            let has_outlines = self.uir.decls.iter().any(|decl| decl.is_outline);
            has_outlines.then(|| uir::fill_in(self.id, self.source.text.as_str(), &self.uir))
        });
        filled.as_ref().map_or(&self.uir, |filled| &filled.0)
    }
}

impl Unit {
    /// The syntax errors that the outlines hid, once all is surveyed.
    pub fn errors_in_outlines(&self) -> impl Iterator<Item = &Diagnostic> {
        let filled = self.order.iter().filter_map(|&file| self.loaded(file).filled.get()?.as_ref());
        filled.flat_map(|filled| &filled.1)
    }

    pub(crate) fn has_syntax_errors(&self, decl: DeclId) -> bool {
        self.whole_syntax(decl).has_errors
    }

    fn whole_syntax(&self, decl: DeclId) -> &uir::Decl {
        &self.file_of(decl).whole().decls[self.decls[decl].index as usize]
    }

    /// Shows `read` the syntax of `decl`, body and all.
    pub(crate) fn with_syntax<T>(&self, decl: DeclId, read: impl FnOnce(&uir::Decl) -> T) -> T {
        let (file, state, outline) = (self.file_of(decl), &self.decls[decl], self.syntax(decl));
        if !outline.is_outline {
            return read(outline.prefetched());
        }
        let parse = |spare| uir::complete(file.id, file.source.text.as_str(), outline, spare);
        let broken = || {
            let whole = self.whole_syntax(decl);
            assert!(whole.has_errors, "only a syntax error keeps a function from parsing alone");
            whole
        };
        // Each instance reads it, so it is parsed once and kept.
        if state.is_generic {
            return read(publish(&state.template, || parse(None).map(Box::new)).as_deref().unwrap_or_else(broken));
        }
        let Some(whole) = parse(SPARE.with_borrow_mut(Vec::pop)) else { return read(broken()) };
        let result = read(&whole);
        SPARE.with_borrow_mut(|spare| spare.push(whole));
        result
    }
}
