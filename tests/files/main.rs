//! The tests that are files: `tests/cases` on every route, and `tests/snapshots`.

mod case;
mod judge;
mod snapshot;
#[path = "../commands/support.rs"]
pub mod support;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use case::Case;
use cerune::route::Route;
use libtest_mimic::{Arguments, Trial};

const LEAKS: &[&str] = &["--heap-stats"];

/// Each way to run a case, and one in how many cases takes it unless `CERUNE_TEST_ALL` is set.
const WAYS: &[(Route, &[&str], u64)] = &[
    (Route::Run, LEAKS, 1),
    (Route::RunMir, LEAKS, 1),
    (Route::RunVm, LEAKS, 1),
    (Route::Image, &[], 4),
    (Route::Native, LEAKS, 1),
    (Route::Native, &[], 4),
    (Route::Native, &["-O", "--heap-stats"], 1),
    (Route::Native, &["-O"], 2),
    (Route::Ssa, LEAKS, 4),
    (Route::RunVm, &["-O"], 2),
    (Route::Asm, &[], 8),
    (Route::Obj, &[], 8),
    (Route::C, LEAKS, 12),
    (Route::Llvm, LEAKS, 12),
    (Route::Qbe, LEAKS, 8),
    (Route::Wat, &[], 24),
    (Route::Wasm, LEAKS, 6),
    (Route::C, &["-O"], 24),
    (Route::Llvm, &["-O"], 24),
    (Route::Qbe, &["-O"], 16),
    (Route::Wasm, &["-O"], 12),
    (Route::Windows, LEAKS, 16),
    (Route::Windows, &["-O"], 24),
];

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let mut trials = Vec::new();
    let name = |path: &Path, folder: &Path| path.strip_prefix(folder).unwrap().with_extension("").display().to_string();
    let ways: Vec<_> = WAYS.iter().filter(|(route, ..)| support::can_take(*route)).collect();
    for path in support::sources_in(&root.join("cases")) {
        for case in Case::parse_all(&name(&path, &root.join("cases")), &std::fs::read_to_string(&path).unwrap()) {
            add_trials(Arc::new(case), &ways, &mut trials);
        }
    }
    for path in support::sources_in(&root.join("snapshots")) {
        trials.push(Trial::test(name(&path, &root), move || snapshot::check(&path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn add_trials(case: Arc<Case>, ways: &[&'static (Route, &[&str], u64)], trials: &mut Vec<Trial>) {
    if case.mark("//! error").is_some() {
        let name = format!("{} [check]", case.name);
        return trials.push(Trial::test(name, move || judge::rejection(&case, &case.mark("//! error").unwrap())));
    }
    for &&(route, flags, one_in) in ways {
        let name = format!("{} [{}]", case.name, [&[route.name()], flags].concat().join(" "));
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let is_sampled = support::runs_everything() || hasher.finish().is_multiple_of(one_in);
        if is_sampled && !case.words("//! except").any(|word| word == route.name()) {
            let case = Arc::clone(&case);
            trials.push(Trial::test(name, move || judge::run(&case, route, flags)));
        }
    }
}
