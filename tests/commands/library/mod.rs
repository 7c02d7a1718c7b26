//! The runtime and the `std:` modules, against Rust's and against the system.

mod children;
mod collections;
mod files;
mod handles;
mod json;
mod literals;
mod manual;
mod memory;
mod numbers;
mod programs;
mod replacing;
mod streams;

use std::ffi::OsString;
use std::process::Command;

use cerune::route::{Job, Route};

use crate::support::{CERUNE, Folder, can_take, repository, run_with_input, sources_in};

/// The executors have Rust in place of the library's raw parts, and compiled code has the Cerune.
fn both_libraries() -> impl Iterator<Item = Route> {
    [Route::Run, Route::Native].into_iter().filter(|&route| can_take(route))
}

/// One route for each way of reaching the operating system.
fn every_platform() -> impl Iterator<Item = Route> {
    [Route::Run, Route::RunVm, Route::Native, Route::C, Route::Wasm, Route::Windows]
        .into_iter()
        .filter(|&route| can_take(route))
}

/// The command that runs the folder's `main.ceru`, whose files lie in its subfolder `root`.
fn program(route: Route, folder: &Folder, flags: &[&str]) -> Command {
    let root = folder.join("root");
    std::fs::create_dir_all(&root).unwrap();
    let flags: Vec<OsString> = flags.iter().map(OsString::from).collect();
    let (source, scratch) = (&folder.join("main.ceru"), folder.path());
    let job = Job { cerune: CERUNE.as_ref(), source, scratch, flags: &flags, file_root: Some(&root) };
    route.prepare(&job).unwrap_or_else(|error| panic!("{route}: {error}"))
}

/// The same command under `ulimit`. A file that grows too large gives an error, and no signal.
fn under_limit(limit: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("trap '' XFSZ; ulimit {limit}; exec \"$@\""), "sh"]);
    shell.arg(command.get_program()).args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    shell
}

/// Feeds lines to `answer`, a Cerune expression of `line`, and gives the answers, on which all routes must agree.
fn answers(declarations: &str, answer: &str, questions: &[String]) -> Vec<String> {
    let folder = Folder::with_main(format!(
        "import \"std:io\" as io; import \"std:text\" as text;\n{declarations}\n\
         fn must<T>(option: Option<T>) -> T {{\n\
             return match option {{ Option::Some {{ value }} => value, Option::None => panic(\"none\") }};\n\
         }}\n\
         for (line: in text::lines(must(text::from_bytes(io::read_all())))) {{ print({answer}); }}"
    ));
    let input = questions.join("\n") + "\n";
    let mut outputs = both_libraries().map(|route| {
        let ran = run_with_input(&mut program(route, &folder, &["--heap-stats"]), input.as_bytes());
        assert!(ran.stderr.contains(" live=0 "), "{route}: {}", ran.stderr);
        ran.success().lines().map(String::from).collect::<Vec<_>>()
    });
    let first = outputs.next().unwrap();
    assert_eq!(first.len(), questions.len());
    outputs.for_each(|other| assert_answers(questions, &other, |index| first[index].clone()));
    first
}

#[track_caller]
fn assert_answers(questions: &[String], answers: &[String], expected: impl Fn(usize) -> String) {
    for (index, question) in questions.iter().enumerate() {
        assert_eq!(answers[index], expected(index), "for {question}");
    }
}

#[test]
fn test_blocks_of_modules_and_examples_pass() {
    let folders = ["crates/stdlib/std", "examples"].map(repository);
    for path in folders.iter().flat_map(|folder| sources_in(folder)) {
        let is_test = |line: &&str| line.starts_with("test \"") || line.contains("// ```cerune");
        let count = std::fs::read_to_string(&path).unwrap().lines().filter(is_test).count();
        let module = path.strip_prefix(&folders[0]).map(|name| format!("std:{}", name.with_extension("").display()));
        let entry = module.unwrap_or_else(|_| path.display().to_string());
        for route in both_libraries().filter(|_| count > 0) {
            let summary = Folder::new().cerune(&["test", &entry, "--via", route.name()]).success();
            assert!(summary.contains(&format!("{count} passed, 0 failed")), "{entry} on {route}: {summary}");
        }
    }
}
