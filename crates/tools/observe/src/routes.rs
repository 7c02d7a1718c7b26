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

/// The same sources, checked for each other runtime that a `wanted` stage stands on.
pub(crate) fn compilations(native: &Compilation, wanted: &[Stage]) -> Vec<Compilation> {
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
    let platforms: [(_, &[Stage]); 3] = [
        (native.options.platform, &[Stage::Llvm, Stage::Qbe]),
        (Some(Platform::Hosted), &[Stage::C, Stage::Bytecode]),
        (Some(Platform::Wasi), &[Stage::Wat]),
    ];
    let needed = platforms.into_par_iter().filter(|(_, stages)| stages.iter().any(|stage| wanted.contains(stage)));
    needed.filter_map(|(platform, _)| check(platform)).collect()
}

/// What is made from one of [`compilations`].
pub(crate) fn listings(locator: &Locator, wanted: &[Stage]) -> Vec<Listing> {
    type Emitter = fn(&Program, cerune_emit::Options) -> String;
    let compilation = locator.compilation;
    let emitters: &[(Stage, Emitter)] = match compilation.options.platform {
        Some(Platform::Hosted) => &[(Stage::C, cerune_emit::c)],
        Some(Platform::Wasi) => &[(Stage::Wat, cerune_emit::wat)],
        _ => &[(Stage::Llvm, cerune_emit::llvm), (Stage::Qbe, cerune_emit::qbe)],
    };
    let mut listings = Vec::new();
    if emitters.iter().any(|(stage, _)| wanted.contains(stage)) {
        let (program, place) = (compilation.portable_for(Consumer::Compiler), |at| compilation.place(at));
        let options = cerune_emit::Options { origins: Some(&place), ..Default::default() };
        let emit = |&(stage, emit): &(Stage, Emitter)| of_program(locator, stage, &program, emit(&program, options));
        listings.par_extend(emitters.par_iter().filter(|(stage, _)| wanted.contains(stage)).map(emit));
    }
    if compilation.options.platform == Some(Platform::Hosted) && wanted.contains(&Stage::Bytecode) {
        let program = compilation.portable_for(Consumer::Interpreter);
        let text = program.image.entry.map(|_| cerune_vm::print(&cerune_vm::compile(&program)));
        listings.extend(text.map(|text| of_program(locator, Stage::Bytecode, &program, text)));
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
