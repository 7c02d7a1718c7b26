//! `cerune compare`, and the random programs that hold every route to `cerune run`.

use std::path::Path;

use cerune::route::Route;
use cerune_generate::{Campaign, Corpus, Passes, Toolchain, Way, generate};

use crate::support::{CERUNE, Folder, SELF_HOSTED, can_take, repository, run_with_input, runs_everything};

const OWN_ROUTES: [&str; 2] = ["--routes", "run-mir,strict,run-vm,native"];

#[test]
fn every_route_gets_the_same_input_arguments_and_files() {
    let folder = Folder::with_main(
        r#"import "std:env" as env; import "std:file" as file; import "std:io" as io;
        print(io::read_all());
        print(env::args());
        print(file::read("note"));
        print(file::write("note", "changed"));
        print(1 / (env::arg_count() - 1));"#,
    );
    folder.write("data/note", "first");
    let words = [&["compare", "main.ceru", "-O", "--file-root", "data"][..], &OWN_ROUTES, &["--", "one"]].concat();
    let table = run_with_input(&mut folder.command(CERUNE, &words), b"hi").success();
    let output = "[104, 105]\n[\"one\"]\nOk{value: \"first\"}\nOk{value: 7}\n";
    assert!(table.contains("exit 1 (code=division-by-zero file=1 bytes="), "{table}");
    assert!(table.contains(&format!(", {} bytes of output", output.len())), "{table}");
    assert_eq!(table.matches("the same").count(), 4, "{table}");
    assert_eq!(folder.read("data/note"), b"first");
}

#[test]
fn a_difference_names_its_line_and_stage() {
    // Compiled code reads the system's clock, and the executors count from their first reading.
    let folder = Folder::with_main("import \"std:time\" as time;\nprint(1);\nprint(time::now_ns() < 1_000_000_000);");
    let ran = folder.cerune(&["compare", "main.ceru", "-O", "--routes", "run-mir,native"]);
    assert!(ran.stdout.contains(r#"DIFFERS: line 2 of output is "false\n", not "true\n""#), "{}", ran.stdout);
    assert_eq!((ran.status, ran.stderr.as_str()), (1, "cerune: the routes first differ at the x86-64 code\n"));
}

#[test]
fn a_finding_of_the_strict_interpreter_names_its_instruction_and_place() {
    let folder = Folder::with_main("fn spin() -> void {\n    while true {}\n}\nspin();\n");
    let finding = folder.cerune(&["run-strict", "main.ceru", "--step-limit", "1000"]).failure();
    assert!(finding.starts_with("cerune: strict-v1 limit: the program takes more than 1000 steps, at `"), "{finding}");
    assert!(finding.contains("in `spin` (main.ceru:2:"), "{finding}");
    assert!(finding.contains("called at `call @spin()` in `main` (main.ceru:4:1)"), "{finding}");
}

#[test]
fn a_program_too_large_for_the_strict_interpreter_is_no_difference() {
    let folder = Folder::with_main(
        "import \"std:array\" as array; mut a: [u8] = []; array::reserve(&a, 600_000_000); print(array_len(a));",
    );
    let table = folder.cerune(&["compare", "main.ceru", "--routes", "strict"]).success();
    assert!(table.contains("skipped: the program takes too many steps or too much memory"), "{table}");
}

#[test]
fn random_programs_agree_on_every_route() {
    let mut campaign = Campaign::new(Toolchain::command(Path::new(CERUNE)), Way::all()).unwrap();
    campaign.each_pass_one_in = 4;
    let count = if runs_everything() { 1000 } else { 30 };
    for seed in 0..count {
        if let Some(failure) = campaign.try_seed(seed).unwrap() {
            panic!("{failure}");
        }
    }
    let finished = campaign.tally.endings["finished"];
    assert!(finished > count / 2 && finished < count, "most programs end well, and some stop: {:?}", campaign.tally);
}

#[test]
fn random_programs_agree_on_the_self_hosted_compiler() {
    if !can_take(Route::Native) || !can_take(Route::Wasm) || !can_take(Route::C) {
        return;
    }
    let (compiler, library) = (SELF_HOSTED.clone(), repository("crates/stdlib"));
    let toolchain = Toolchain::SelfHosted { reference: CERUNE.into(), compiler, library };
    let mut campaign = Campaign::new(toolchain, Way::SELF_HOSTED.to_vec()).unwrap();
    for seed in 0..if runs_everything() { 1000 } else { 30 } {
        if let Some(failure) = campaign.try_seed(seed).unwrap() {
            panic!("{failure}");
        }
    }
}

#[test]
fn mutants_agree_under_passes() {
    let ways = [Route::Strict, Route::Native].map(|route| Way { route, passes: Passes::Standard, one_in: 1 });
    let mut campaign = Campaign::new(Toolchain::command(Path::new(CERUNE)), ways.to_vec()).unwrap();
    campaign.each_pass_one_in = u64::MAX;
    campaign.corpus = Some(Corpus::read(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/v02")]).unwrap());
    let count = if runs_everything() { 400 } else { 16 };
    for seed in 1..=count {
        if let Some(failure) = campaign.try_seed(seed).unwrap() {
            panic!("{failure}");
        }
    }
    assert!(campaign.tally.dropped < count * 3 / 4, "many mutants compile and end: {:?}", campaign.tally);
}

/// Each fault is a toolchain that compiles one construct as another.
#[cfg(unix)]
#[test]
fn planted_faults_are_found_and_shrunk() {
    use std::os::unix::fs::PermissionsExt;

    let faults = [
        ("an inclusive range ends early", r"/for (/s/\.\.=/../", "..="),
        ("`continue` leaves the loop", "s/continue;/break;/", "continue;"),
        ("a wrapping product is checked", r"s/ \*% / * /", "*%"),
    ];
    for (fault, edit, construct) in faults {
        let folder = Folder::new();
        let script = format!("#!/bin/sh\nsed '{edit}' \"$2\" > \"$2.ceru\"\nroute=$1 file=$2.ceru\nshift 2\n");
        folder.write("cerune", format!("{script}exec '{CERUNE}' \"$route\" \"$file\" \"$@\"\n"));
        std::fs::set_permissions(folder.join("cerune"), PermissionsExt::from_mode(0o755)).unwrap();
        let way = Way { route: Route::RunMir, passes: Passes::None, one_in: 1 };
        let toolchain = Toolchain::Command { reference: CERUNE.into(), cerune: folder.join("cerune") };
        let mut campaign = Campaign::new(toolchain, vec![way]).unwrap();

        // A stop's span moves with the edit, so only programs that end well can show the fault itself.
        let ends_well = |&seed: &u64| {
            folder.write("main.ceru", generate(seed).text());
            folder.cerune(&["run", "main.ceru"]).status == 0
        };
        let seeds = (0..600).filter(|&seed| generate(seed).text().contains(construct));
        let failure = seeds.filter(ends_well).find_map(|seed| campaign.try_seed(seed).unwrap()).expect(fault);
        assert!(failure.program.contains(construct), "{fault}: {failure}");
        assert!(failure.program.len() < generate(failure.seed).text().len() / 3, "{fault}: {failure}");
    }
}

#[cfg(unix)]
#[test]
fn a_wine_that_fails_is_named_as_the_cause() {
    let folder = Folder::with_main("print(1);");
    let compare = |wine: &str| {
        folder.write("bin/wine", format!("#!/bin/sh\n{wine}\n"));
        folder.shell("chmod +x bin/wine && PATH=$PWD/bin:$PATH $0 compare main.ceru --routes windows")
    };
    let table = compare("echo 'wine: not your prefix' >&2; exit 1").success();
    assert!(table.contains("skipped: Wine cannot start") && table.contains("not your prefix"), "{table}");
    let ran = compare("test $1 = cmd && exit 0; echo 'wine: no such library' >&2; exit 53");
    assert!(ran.stdout.contains("DIFFERS") && ran.stdout.contains("no such library"), "{}", ran.stdout);
    ran.failure();
}
