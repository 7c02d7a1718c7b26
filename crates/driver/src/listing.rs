//! The typed and mid-level IR of a checked program, as text.

use cerune_base::{FuncId, Numbering};
use cerune_hir::{FunctionKind, Modes, Program};
use cerune_mir::Builder;
use rayon::prelude::*;

use crate::Compilation;

impl Compilation {
    pub fn hir_text(&self) -> String {
        self.hir_text_of(self.numbering(), self.numbering().functions())
    }

    pub fn mir_text(&self) -> String {
        self.mir_text_of(self.numbering(), self.numbering().functions())
    }

    /// `functions` may be the runtime's, if `numbering` is that of a portable program.
    pub fn hir_text_of(&self, numbering: &Numbering, functions: &[FuncId]) -> String {
        let unit = self.unit();
        let functions = functions.par_iter().map(|&func| cerune_hir::print::function(unit, numbering, func));
        listing(cerune_hir::print::HEADER, functions)
    }

    pub fn mir_text_of(&self, numbering: &Numbering, functions: &[FuncId]) -> String {
        let (unit, modes) = (self.unit(), Modes::default());
        let defined = functions.par_iter().filter(|&&func| unit.signature(func).kind != FunctionKind::Extern);
        let functions = defined.map_init(Builder::default, |builder, &func| {
            cerune_mir::print_function(unit, numbering, builder.build(unit, &modes, func, unit.body(func)))
        });
        listing(cerune_mir::HEADER, functions)
    }
}

fn listing(header: &str, functions: impl ParallelIterator<Item = String>) -> String {
    let mut parts = vec![format!("{header}\n")];
    parts.par_extend(functions);
    parts.join("\n")
}
