//! The tests that are files: `tests/cases` on every route, and `tests/snapshots`.

mod case;
#[path = "../darwin/mod.rs"]
mod darwin;
mod judge;
mod lint;
mod snapshot;
#[path = "../commands/support.rs"]
pub mod support;
mod trace;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use case::Case;
use cerune::route::Route;
use judge::{Compiler, Runner};
use libtest_mimic::{Arguments, Failed, Trial};
use trace::TRACED;

const LEAKS: &[&str] = &["--heap-stats"];
const ALLOW_ALL: &str = "--allow-all";
const EACH_PASS: &str = "--each-pass";

/// A way to run a case, and one in how many cases takes it unless `CERUNE_TEST_ALL` is set.
type Way = (Route, &'static [&'static str], u64);

const WAYS: &[Way] = &[
    (Route::Run, LEAKS, 1),
    (Route::RunMir, LEAKS, 1),
    (Route::Strict, &[], 1),
    (Route::Strict, &["-O"], 1),
    (Route::Strict, &["-O", EACH_PASS], 8),
    (Route::RunVm, LEAKS, 1),
    (Route::Image, &[], 8),
    (Route::Native, LEAKS, 1),
    (Route::Native, &[], 8),
    (Route::Native, &["-O", "--heap-stats"], 1),
    (Route::Native, &["-O"], 2),
    (Route::Ssa, LEAKS, 8),
    (Route::RunVm, &["-O"], 2),
    (Route::Asm, &[], 16),
    (Route::Obj, &[], 16),
    (Route::C, LEAKS, 24),
    (Route::Llvm, LEAKS, 24),
    (Route::Qbe, LEAKS, 16),
    (Route::Wat, &[], 48),
    (Route::Wasm, LEAKS, 12),
    (Route::C, &["-O"], 48),
    (Route::Llvm, &["-O"], 48),
    (Route::Qbe, &["-O"], 32),
    (Route::Wasm, &["-O"], 48),
    (Route::Wasm, &["-O", "--cpu", "simd128"], 48),
    (Route::Windows, LEAKS, 32),
    (Route::Windows, &["-O"], 48),
    (Route::Arm64, LEAKS, 8),
    (Route::Arm64, &["-O"], 8),
];

/// The same for runs that must also give the trace that `run` gives.
const TRACED_WAYS: &[Way] = &[
    (Route::Run, &[TRACED, "--heap-stats"], 24),
    (Route::RunMir, &[TRACED], 24),
    (Route::Strict, &[TRACED, "-O"], 96),
    (Route::RunVm, &[TRACED], 48),
    (Route::RunVm, &[TRACED, "-O"], 96),
    (Route::Image, &[TRACED], 96),
    (Route::Native, &[TRACED, "--heap-stats"], 48),
    (Route::Native, &[TRACED, "-O"], 32),
    (Route::C, &[TRACED], 320),
    (Route::Llvm, &[TRACED, "-O"], 320),
    (Route::Qbe, &[TRACED], 320),
    (Route::Wasm, &[TRACED, "-O"], 192),
    (Route::Windows, &[TRACED], 320),
    (Route::Arm64, &[TRACED, "-O"], 192),
];

/// The same for the compiler in `selfhost/`, which also checks every case that must be refused.
const SELF_HOSTED_WAYS: &[Way] = &[(Route::C, LEAKS, 16), (Route::Wasm, LEAKS, 8), (Route::Image, LEAKS, 12)];

/// The same for the images of both compilers, on the C runtime.
const C_RUNTIME_WAYS: &[Way] = &[(Route::Image, LEAKS, 4)];

/// The same for each kind of Mac, under the loader in `tests/darwin`.
const MAC_WAYS: &[Way] = &[(Route::Native, LEAKS, 24), (Route::Native, &["-O"], 32)];

/// The same for the toolchain that `.ci/arm-host` builds, which is given one case in [`ARM_HOST_ONE_IN`].
const ARM_HOST_WAYS: &[Way] = &[
    (Route::Run, LEAKS, 1),
    (Route::RunMir, LEAKS, 2),
    (Route::RunVm, &["-O"], 1),
    (Route::Native, LEAKS, 1),
    (Route::Native, &["-O"], 2),
];
const ARM_HOST_ONE_IN: u64 = 12;

/// It leaves out the cases that need any other flag.
const SELF_HOSTED_FLAGS: &[&str] = &["-D", "--string-heap-limit", "--array-heap-limit", ALLOW_ALL];

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let mut trials = Vec::new();
    let name = |path: &Path, folder: &Path| path.strip_prefix(folder).unwrap().with_extension("").display().to_string();
    let [ways, traced_ways, self_hosted_ways] = [WAYS, TRACED_WAYS, SELF_HOSTED_WAYS]
        .map(|ways| ways.iter().copied().filter(|&(route, ..)| support::can_take(route)).collect::<Vec<_>>());
    let can_self_host = support::can_take(Route::Native);
    let c_runtime_ways = if support::can_take(Route::C) { C_RUNTIME_WAYS } else { &[] };
    let mut runs =
        vec![(Runner::Usual, &ways[..]), (Runner::Usual, &traced_ways[..]), (Runner::CRuntime, c_runtime_ways)];
    runs.extend(darwin::targets().into_iter().map(|target| (Runner::MacLoader(target), MAC_WAYS)));
    let self_hosted_runs = [(Runner::Usual, &self_hosted_ways[..]), (Runner::CRuntime, c_runtime_ways)];
    for path in support::sources_in(&root.join("cases")) {
        for case in Case::parse_all(&name(&path, &root.join("cases")), &std::fs::read_to_string(&path).unwrap()) {
            let case = Arc::new(case);
            add_trials(&case, Compiler::Rust, &runs, &mut trials);
            if judge::ARM_HOST.is_some() && hash(&case.name).is_multiple_of(ARM_HOST_ONE_IN) {
                add_trials(&case, Compiler::OnArm, &[(Runner::Usual, ARM_HOST_WAYS)], &mut trials);
            }
            if can_self_host && suits_self_hosted(&case) {
                add_trials(&case, Compiler::SelfHosted, &self_hosted_runs, &mut trials);
            }
        }
    }
    for path in support::sources_in(&root.join("lint")) {
        for case in Case::parse_all(&name(&path, &root), &std::fs::read_to_string(&path).unwrap()) {
            trials.push(Trial::test(case.name.clone(), move || lint::check(&case)));
        }
    }
    for path in support::sources_in(&root.join("snapshots")) {
        trials.push(Trial::test(name(&path, &root), move || snapshot::check(&path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn suits_self_hosted(case: &Case) -> bool {
    let is_known = |word: &str| !word.starts_with('-') || SELF_HOSTED_FLAGS.contains(&word);
    case.words("//%").all(is_known) && !case.words("//! except").any(|word| word == "selfhost")
}

fn add_trials(case: &Arc<Case>, compiler: Compiler, runs: &[(Runner, &[Way])], trials: &mut Vec<Trial>) {
    let prefix = match compiler {
        Compiler::Rust => "",
        Compiler::SelfHosted => "selfhost ",
        Compiler::OnArm => "arm-host ",
    };
    if case.mark("//! error").is_some() {
        let (name, case) = (format!("{} [{prefix}check]", case.name), Arc::clone(case));
        return trials
            .push(Trial::test(name, move || judge::rejection(&case, compiler, &case.mark("//! error").unwrap())));
    }
    let ways = runs.iter().flat_map(|&(runner, ways)| ways.iter().map(move |&way| (runner, way)));
    for (runner, (route, flags, one_in)) in ways {
        let suffix = match runner {
            Runner::Usual => String::new(),
            Runner::CRuntime => " on cerune-rt".into(),
            Runner::MacLoader(target) => format!(" on {target}"),
        };
        let name = format!("{} [{prefix}{}{suffix}]", case.name, [&[route.name()], flags].concat().join(" "));
        // The runs after each pass would find what the last one left in the files.
        let is_confined = case.mark("//! files").is_none() && !case.words("//%").any(|word| word == ALLOW_ALL);
        let can_repeat = !flags.contains(&EACH_PASS) || is_confined;
        if is_sampled(&name, one_in) && can_repeat && !case.words("//! except").any(|word| word == route.name()) {
            let case = Arc::clone(case);
            trials.push(repeatable(name, move || judge::run(&case, compiler, route, runner, flags)));
        }
    }
}

/// Each text in `CERUNE_TEST_SAMPLE` picks another sample. CI gives it the commit, and so takes every way in time.
fn hash(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (name, std::env::var_os("CERUNE_TEST_SAMPLE")).hash(&mut hasher);
    hasher.finish()
}

fn is_sampled(name: &str, one_in: u64) -> bool {
    support::runs_everything() || hash(name).is_multiple_of(one_in)
}

/// A test whose failure ends in the command that runs it again, whatever the sample.
fn repeatable(name: String, test: impl FnOnce() -> Result<(), Failed> + Send + 'static) -> Trial {
    let compiler = std::env::var("CERUNE_CC").map_or(String::new(), |compiler| format!("CERUNE_CC='{compiler}' "));
    let profile = if cfg!(debug_assertions) { "" } else { " --profile quick" };
    let command = format!("{compiler}CERUNE_TEST_ALL=1 cargo test{profile} --test files -- --exact '{name}'");
    let explain = move |failed: Failed| format!("{}\nto repeat: {command}", failed.message().unwrap_or("")).into();
    Trial::test(name, move || test().map_err(explain))
}
