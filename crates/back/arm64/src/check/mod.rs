//! Describes AArch64 to the checker, which holds each function's final instructions to the selector's own.

mod describe;
mod effects;
#[cfg(all(test, debug_assertions))]
mod tests;

use cerune_check::Objection;
use cerune_codegen::Settings;
use cerune_pir::Function;

use crate::assembler::Assembler;

pub type Reference = cerune_codegen::check::Reference<crate::lir::Inst>;

/// `assembler` has just finished the function.
pub fn compare(
    reference: &Reference,
    function: &Function,
    settings: &Settings,
    assembler: &Assembler,
) -> Result<(), Objection> {
    let subject = describe::Subject { function, settings, reference, assembler };
    cerune_check::check(&subject.reference(), &subject.candidate(), &subject.stack())
}
