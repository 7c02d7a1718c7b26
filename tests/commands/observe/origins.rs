//! Every instruction of every stage has an origin, in all the programs of `tests/cases`.

use std::collections::BTreeSet;

use cerune::{Compilation, EntryKind, Options, Passes, with_workers};
use cerune_base::{SourceKind, Target};
use cerune_observe::{Listing, Observation, Origin, Request, Stage};

use super::case::{Case, ENTRY};
use crate::support::{Folder, repository, runs_everything, sources_in};

#[test]
fn every_instruction_has_an_origin() {
    check_cases(false, 24);
}

#[test]
fn every_optimized_instruction_has_an_origin() {
    check_cases(true, 60);
}

/// Takes one in `stride` of the cases, unless everything is asked for.
fn check_cases(optimizes: bool, stride: usize) {
    let paths = sources_in(&repository("tests/cases"));
    let parse = |path: &std::path::PathBuf| {
        Case::parse_all(&path.display().to_string(), &std::fs::read_to_string(path).unwrap())
    };
    let mut seen = BTreeSet::new();
    let sample = paths.iter().flat_map(parse).step_by(if runs_everything() { 1 } else { stride });
    with_workers(None, || {
        for (case, target) in sample.zip([Target::Linux, Target::Windows, Target::Arm64Darwin].into_iter().cycle()) {
            seen.extend(check_case(&case, target, optimizes));
        }
    })
    .unwrap();
    let expected = Stage::ALL.iter().copied().filter(|&stage| optimizes || stage != Stage::Pass);
    assert_eq!(seen, expected.collect());
}

/// Gives the stages in which it met instructions. A case that is about a compile error has none.
fn check_case(case: &Case, target: Target, optimizes: bool) -> Vec<Stage> {
    let folder = Folder::new();
    case.write_to(folder.path());
    let mut compilation = Compilation::new(Options {
        platform: Some(target.platform()),
        entry_kind: EntryKind::Linkable,
        is_native: true,
        optimize: optimizes,
        passes: if optimizes { Passes::Standard } else { Passes::Ssa },
        ..Options::new(folder.join(ENTRY))
    });
    if !compilation.update().unwrap().is_empty() {
        return Vec::new();
    }
    let observation = Observation::of(&compilation, Request { target, ssa: true, lir: true, explores: true });
    let has_instructions = |listing: &&Listing| {
        check_listing(&compilation, &observation, listing)
            .unwrap_or_else(|fault| panic!("{}, {} for {target}: {fault}", case.name, listing.stage))
    };
    observation.listings().filter(has_instructions).map(|listing| listing.stage).collect()
}

fn check_listing(compilation: &Compilation, observation: &Observation, listing: &Listing) -> Result<bool, String> {
    let lines: Vec<_> = listing.text.split('\n').collect();
    let mut is_covered = vec![false; lines.len()];
    for ([first, last], origin) in listing.origins() {
        is_covered[first as usize - 1..last as usize].fill(true);
        let (Origin::Node { place, .. } | Origin::Syntax(place)) = origin else { continue };
        let file = observation.files.of(place);
        if file.text.as_str().get(place.span.range()).is_none() {
            return Err(format!("line {first} comes from {:?}, which is no text of {}", place.span, file.name));
        }
        if let (Origin::Node { number, .. }, SourceKind::User) = (origin, file.kind) {
            let known = compilation.numbering().node(number).map(|node| compilation.place(node));
            if known != Some((file.number, place.span)) {
                return Err(format!("line {first} puts node {number} at {place:?}, but it is at {known:?}"));
            }
        }
    }
    let instructions = instructions(listing.stage, &lines);
    match instructions.iter().find(|&&line| !is_covered[line]) {
        Some(&line) => Err(format!("line {} has no origin: {}", line + 1, lines[line])),
        None => Ok(!instructions.is_empty()),
    }
}

/// The positions of the lines that are instructions, told by their looks and not by their markers.
fn instructions(stage: Stage, lines: &[&str]) -> Vec<usize> {
    let digit_after =
        |line: &str, start: &str| line.strip_prefix(start).is_some_and(|rest| rest.starts_with(char::is_numeric));
    let mut is_in_function = false;
    let is_instruction = |line: &str| {
        let (bare, was_in_function) = (line.trim_start(), is_in_function);
        let is_heading =
            ["fn @", "CE_FUNCTION ", "define ", "function ", "  (func "].iter().any(|word| line.starts_with(word));
        let opens = is_heading && (line.starts_with("fn @") || line.contains("cerune_fn_") && !line.ends_with(';'));
        is_in_function = opens || is_in_function && !matches!(line, "}" | "  )");
        let is_inside = was_in_function && is_in_function && bare != line;
        match stage {
            Stage::Tokens => digit_after(line, ""),
            Stage::Ast => !line.is_empty() && !line.starts_with(';'),
            Stage::Uir => line.starts_with("  %"),
            Stage::Hir => bare.starts_with('#'),
            Stage::Mir => digit_after(line, "    i"),
            Stage::Pir | Stage::Pass | Stage::Ssa | Stage::AfterSsa => {
                is_inside
                    && !["nodes ", "inlined ", "slot ", "extern ", "lanes "].iter().any(|word| bare.starts_with(word))
            }
            Stage::Lir | Stage::SsaLir => digit_after(line, "  i"),
            Stage::Assembly | Stage::SsaAssembly => line.starts_with('\t') && !bare.starts_with('.'),
            Stage::Bytecode => digit_after(line, "  "),
            Stage::C | Stage::Llvm | Stage::Qbe | Stage::Wat => {
                is_inside && !line.contains("cerune-origin: ") && !matches!(bare, "}" | "end")
            }
        }
    };
    lines.iter().copied().map(is_instruction).enumerate().filter_map(|(at, is_one)| is_one.then_some(at)).collect()
}
