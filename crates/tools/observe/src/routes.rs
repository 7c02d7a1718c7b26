//! The stages that are not on the way to native code: bytecode, C, LLVM IR, QBE IL and WebAssembly.
//!
//! Each stands on a runtime of its own, so the program is lowered again for it, from the text that was read once.
//! The user's nodes have the same numbers in all.

use cerune_base::Platform;
use cerune_driver::{Compilation, Options};
use cerune_opt::Consumer;
use cerune_pir::Program;
use rayon::prelude::*;

use crate::format::{Calls, Contents, read};
use crate::listing::{Listing, Stage};
use crate::places::Locator;

/// The same sources, checked for each other runtime.
pub(crate) fn compilations(native: &Compilation) -> Vec<Compilation> {
    let check = |platform| {
        let options = Options { platform, is_native: false, time_report: false, ..native.options.clone() };
        let (mut compilation, sources) = (Compilation::new(options), native.sources());
        for &file in sources.all() {
            if let Some(path) = sources.path(file) {
                compilation.set_text(path, Some(sources.file(file).text.as_str().to_owned()));
            }
        }
        compilation.update().is_ok_and(<[_]>::is_empty).then_some(compilation)
    };
    [native.options.platform, Some(Platform::Hosted), Some(Platform::Wasi)].into_par_iter().filter_map(check).collect()
}

/// What is made from one of [`compilations`].
pub(crate) fn listings(locator: &Locator) -> Vec<Listing> {
    type Emitter = fn(&Program, cerune_emit::Options) -> String;
    let compilation = locator.compilation;
    let emitters: &[(Stage, Emitter)] = match compilation.options.platform {
        Some(Platform::Hosted) => &[(Stage::C, cerune_emit::c)],
        Some(Platform::Wasi) => &[(Stage::Wat, cerune_emit::wat)],
        _ => &[(Stage::Llvm, cerune_emit::llvm), (Stage::Qbe, cerune_emit::qbe)],
    };
    let (program, place) = (compilation.portable_for(Consumer::Compiler), |at| compilation.place(at));
    let options = cerune_emit::Options { origins: Some(&place), ..Default::default() };
    let emit = |&(stage, emitter): &(Stage, Emitter)| of_program(locator, stage, &program, emitter(&program, options));
    let mut listings: Vec<_> = emitters.par_iter().map(emit).collect();
    if program.image.platform == Platform::Hosted && program.image.entry.is_some() {
        let program = compilation.portable_for(Consumer::Interpreter);
        listings.push(of_program(locator, Stage::Bytecode, &program, cerune_vm::print(&cerune_vm::compile(&program))));
    }
    listings
}

/// Reads `text`, which shows the functions of `program` in order.
pub(crate) fn of_program(locator: &Locator, stage: Stage, program: &Program, text: String) -> Listing {
    let (numbering, subjects) = (&program.image.numbering, locator.subjects(&program.image));
    let calls: Vec<_> = program.functions.iter().map(|function| Calls::of(function, locator, numbering)).collect();
    read(
        stage,
        text,
        Contents { nodes: &locator.nodes(numbering), subjects: &subjects, calls: &Vec::from_iter(&calls) },
    )
}
