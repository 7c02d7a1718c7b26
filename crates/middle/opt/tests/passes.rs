//! Runs the before-and-after files in `passes/`. With `BLESS=1`, it writes what comes out in place of what is expected.
//!
//! A file holds cases. Each starts with `;--- NAME: its point`, has a program whose first function is the root, and
//! ends with `;=== PASS,…` and the SSA form after those passes; with `;=== PASS,… leave`, the code after leaving it.

use std::path::Path;

use cerune_opt::{Options, PASSES, optimize, parse_passes};
use cerune_pir::{Printer, parse, verify_program};
use libtest_mimic::{Arguments, Failed, Trial};

const CASE: &str = ";--- ";
const AFTER: &str = ";=== ";

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    // Each pass of the portable IR must have its file.
    let trial = |name: &'static str| {
        let path = folder.join(name).with_extension("pir");
        Trial::test(name, move || check(&path))
    };
    let trials = PASSES.iter().filter(|pass| !pass.is_on_hir()).map(|pass| trial(pass.name));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn check(path: &Path) -> Result<(), Failed> {
    let expected = std::fs::read_to_string(path)?;
    let cases: Result<Vec<_>, _> = expected.split(CASE).skip(1).map(run).collect();
    let actual = cases?.join("\n");
    if std::env::var_os("BLESS").is_some() {
        return Ok(std::fs::write(path, actual)?);
    }
    if actual == expected { Ok(()) } else { Err(format!("{} should read:\n{actual}", path.display()).into()) }
}

fn run(case: &str) -> Result<String, Failed> {
    let (before, after) = case.split_once(AFTER).ok_or("a case names its passes")?;
    let command = after.lines().next().unwrap_or_default();
    let list = command.strip_suffix(" leave").unwrap_or(command);
    let mut program = parse(&format!("; {before}"))?;
    verify_program(&program)?;
    let passes = parse_passes(list)?;
    optimize(
        &mut program,
        Options { passes: &passes, verifies: true, keeps_ssa: list == command, ..Options::default() },
    );
    verify_program(&program)?;
    let printer = Printer::new(Some(&program.image));
    let printer = if before.contains("origins") { printer } else { printer.without_origins() };
    Ok(format!("{CASE}{before}{AFTER}{command}\n{}", printer.function(&program.functions[0])))
}
