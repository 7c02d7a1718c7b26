//! The typed and mid-level IR of a checked program, as text.

use cerune_hir::{FunctionKind, Modes, Program};
use cerune_mir::Builder;
use rayon::prelude::*;

use crate::Compilation;

impl Compilation {
    pub fn hir_text(&self) -> String {
        let (unit, numbering) = (self.unit(), self.numbering());
        let functions =
            numbering.functions().par_iter().map(|&func| cerune_hir::print::function(unit, numbering, func));
        listing(cerune_hir::print::HEADER, functions)
    }

    pub fn mir_text(&self) -> String {
        let (unit, numbering, modes) = (self.unit(), self.numbering(), Modes::default());
        let defined =
            numbering.functions().par_iter().filter(|&&func| unit.signature(func).kind != FunctionKind::Extern);
        let functions = defined.map_init(Builder::default, |builder, &func| {
            cerune_mir::print_function(unit, numbering, builder.build(unit, &modes, func))
        });
        listing(cerune_mir::HEADER, functions)
    }
}

fn listing(header: &str, functions: impl ParallelIterator<Item = String>) -> String {
    let mut parts = vec![format!("{header}\n")];
    parts.par_extend(functions);
    parts.join("\n")
}
