//! `cerune lint` as a command and within `build`. Its rules have their cases in `tests/lint`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;

use cerune::{Compilation, InMemory, Keeps, Options, with_workers};
use cerune_base::Platform;
use cerune_lint::Linter;

use crate::support::{CERUNE, Folder, repository, sources_in};

fn project() -> Folder {
    let folder = Folder::new();
    folder.write(
        "cerune.toml",
        "[package]\nname = \"app\"\n[dependencies]\nother = { path = \"other\" }\n\
         [[executable]]\nname = \"one\"\nentry = \"src/one.ceru\"\n[[executable]]\nname = \"two\"\nentry = \"src/two.ceru\"\n",
    );
    for entry in ["src/one.ceru", "src/two.ceru"] {
        folder.write(entry, "import \"shared.ceru\" as s;\nimport \"pkg:other\" as o;\nprint(s::N + o::N);\n");
    }
    folder.write("src/shared.ceru", "pub const N: i64 = 1;\nfn in_shared() -> void {}\n");
    folder.write("src/loose.ceru", "fn in_loose() -> void {}\n");
    folder.write("other/lib.ceru", "pub const N: i64 = 1;\nfn in_package() -> void {}\n");
    folder
}

/// The names of the functions that the warnings are about.
fn named(stderr: &str) -> Vec<&str> {
    stderr
        .lines()
        .filter(|line| line.starts_with("cerune: warning"))
        .map(|line| line.split('`').nth(1).unwrap())
        .collect()
}

#[test]
fn each_file_of_a_project_or_folder_is_linted_once_and_no_package() {
    let folder = project();
    assert_eq!(named(&folder.shell("cd src && $0 lint").failure()), ["in_shared", "in_loose"]);
    assert_eq!(named(&folder.cerune(&["lint", "src"]).failure()), ["in_loose", "in_shared"]);
    assert_eq!(named(&folder.cerune(&["lint", "src/one.ceru"]).failure()), ["in_shared"]);

    folder.write("src/broken.ceru", "print(missing);");
    let both = folder.cerune(&["lint", "src/broken.ceru", "gone.ceru", "src/loose.ceru"]).failure();
    assert!(["`missing`", "gone.ceru", "`in_loose`"].iter().all(|part| both.contains(part)), "{both}");
    assert!(Folder::new().cerune(&["lint"]).failure().contains("cerune.toml"));
}

#[test]
fn build_shows_findings_until_they_are_mended_and_running_is_silent() {
    let folder = project();
    let shown = |words: &[&str]| {
        let ran = folder.cerune(words);
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        ran.stderr
    };
    for silent in
        [&["build", "run", "one"][..], &["build", "test"], &["check", "src/one.ceru"], &["run", "src/one.ceru"]]
    {
        assert_eq!(shown(silent), "");
    }
    for _ in 0..2 {
        assert_eq!(named(&shown(&["build"])), ["in_shared"]);
    }
    folder.write("src/shared.ceru", "pub const N: i64 = 1;\n");
    assert_eq!(shown(&["build"]), "");
    assert_eq!(shown(&["build", "--time-report"]), "");
    folder.write("src/shared.ceru", "pub const N: i64 = 1;\nfn again() -> void {}\n");
    assert_eq!(named(&shown(&["build"])), ["again"]);
}

#[test]
fn a_watched_build_shows_the_findings_of_what_was_saved() {
    let folder = project();
    let mut watcher = folder.command(CERUNE, &["build", "--watch"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut round =
        || lines.by_ref().take_while(|line| !line.starts_with("cerune: buil")).collect::<Vec<_>>().join("\n");
    let first = round();
    folder.write("draft", "import \"shared.ceru\" as s;\nfn saved() -> void {}\nprint(s::N);\n");
    std::fs::rename(folder.join("draft"), folder.join("src/one.ceru")).unwrap();
    let second = round();
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert_eq!((named(&first), named(&second)), (vec!["in_shared"], vec!["saved"]));
}

#[test]
fn a_fix_suits_a_file_as_it_was_saved() {
    let text = "\u{feff}import \"std:map\" as map;\r\nprint(1);";
    let found = Folder::with_main(text).cerune(&["lint", "main.ceru", "--diagnostic-format", "json"]).failure();
    let removed = &serde_json::from_str::<serde_json::Value>(&found).unwrap()["fix"]["edits"][0]["location"];
    assert_eq!((&removed["start"], &removed["end"]), (&3.into(), &text.find("print").unwrap().into()));
}

#[test]
fn a_new_project_has_no_findings() {
    assert_eq!(Folder::new().shell("$0 init >/dev/null && $0 lint").success(), "");
}

fn checked(text: &str, platform: Option<Platform>) -> Compilation {
    let mut memory = InMemory::default();
    memory.insert("main.ceru", text);
    let options =
        Options { environment: Arc::new(memory), platform, keeps: Keeps::Syntax, ..Options::new("main.ceru") };
    let mut program = Compilation::new(options);
    program.update().unwrap();
    program
}

#[test]
fn the_library_and_the_runtime_of_each_platform_have_no_findings() {
    let modules = cerune_stdlib::module_names().filter(|name| name.starts_with("std:")).zip(0..);
    let imports: String = modules.map(|(name, number)| format!("import \"{name}\" as _{number};")).collect();
    let lint = |&platform| {
        let program = checked(&imports, Some(platform));
        let findings = Linter::new(&program).findings(program.sources().all());
        let describe = |at: cerune_base::Location| {
            let file = program.sources().file(at.file);
            format!("{}:{}", file.name, file.text.line(at.span.start))
        };
        let found = findings.iter().map(|it| format!("{} {}", describe(it.diagnostic.location), it.diagnostic.message));
        assert_eq!((program.diagnostics(), found.collect::<Vec<_>>()), (&[][..], Vec::new()), "{platform:?}");
    };
    use Platform::{Arm64Darwin, Hosted, Linux, Wasi, Windows, X64Freestanding};
    with_workers(None, || [Linux, Windows, Wasi, Arm64Darwin, X64Freestanding, Hosted].iter().for_each(lint)).unwrap();
}

/// An error that every instance would have cannot be in a function of which an instance has passed.
#[test]
fn no_generic_function_that_has_an_instance_is_blamed_without_one() {
    let files = ["tests/cases", "examples", "bench"].into_iter().flat_map(|folder| sources_in(&repository(folder)));
    let texts: Vec<_> = files.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let cases =
        texts.iter().flat_map(|text| text.split("\n//--- ")).map(|case| case.split_once('\n').map_or("", |it| it.1));
    let is_generic = |case: &&str| case.split("fn ").skip(1).any(|rest| rest.split('(').next().unwrap().contains('<'));
    let blame = |case| {
        let program = checked(case, None);
        let (unit, file) = (program.unit(), program.entry_file());
        let decls = unit.syntax_of(file).0.decls.iter().enumerate().filter(|_| program.diagnostics().is_empty());
        let passed =
            decls.filter(|&(index, decl)| !decl.generics.is_empty() && !unit.functions_of(file, index).is_empty());
        passed.inspect(|&(index, _)| assert_eq!(unit.errors_of_every_instance(file, index), [], "{case}")).count()
    };
    assert!(with_workers(None, || cases.filter(is_generic).map(blame).sum::<usize>()).unwrap() > 50);
}
