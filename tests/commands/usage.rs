//! The conventions of the command line.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{CERUNE, Folder};

#[test]
fn help_and_version_succeed() {
    let folder = Folder::new();
    for words in [&[][..], &["help"], &["-h"], &["--help"]] {
        assert!(folder.cerune(words).success().contains("build-exe"), "{words:?}");
    }
    for word in ["version", "-V", "--version"] {
        assert_eq!(folder.cerune(&[word]).success(), "cerune 0.2.0\n");
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    let folder = Folder::new();
    let help = folder.cerune(&["--help"]).success();
    let listed = help.lines().take_while(|line| *line != "Options:").filter_map(|line| line.strip_prefix("  "));
    let names: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.len() > 40 && names.starts_with(&["init", "check", "run", "test"]), "{help}");
    assert!(help.contains("\nEveryday:\n") && help.lines().all(|line| line.len() <= 120), "{help}");
    for name in names {
        assert!(folder.cerune(&["help", name]).success().contains("Example:"), "{name}");
    }
}

#[test]
fn a_bad_command_line_fails_with_status_1() {
    let folder = Folder::with_main("print(1);");
    let lines: &[&[&str]] = &[
        &["frobnicate"],
        &["run"],
        &["run", "main.ceru", "--nonsense"],
        &["run", "main.ceru", "-o", "out"],
        &["run", "main.ceru", "--call-depth-limit", "0"],
        &["run", "main.ceru", "--call-depth-limit", "+5"],
        &["run", "main.ceru", "--call-depth-limit", "5", "--call-depth-limit", "5"],
        &["run", "main.ceru", "--string-heap-limit", "9223372036854775808"],
        &["check", "main.ceru", "--", "word"],
        &["check", "main.ceru", "--"],
        &["emit-c", "main.ceru", "--"],
        &["build", "native", "main.ceru", "-o", "out", "--"],
        &["check", "main.ceru", "-j", "0"],
        &["check", "main.ceru", "-D", "unread=1"],
        &["emit-obj", "main.ceru", "-o", "main.o"],
        &["emit-asm", "main.ceru", "--target", "pdp11"],
    ];
    for words in lines {
        assert!(folder.cerune(words).failure().starts_with("cerune: "), "{words:?}");
    }
}

#[test]
fn check_names_the_file_as_typed_and_says_nothing_else() {
    let ran = Folder::with_main("print(1);").cerune(&["check", "./main.ceru"]);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("OK ./main.ceru\n", ""));
}

#[test]
fn words_after_the_dashes_are_the_programs() {
    let folder = Folder::with_main("import \"std:env\" as env; print(env::args());");
    for command in ["run", "run-mir", "run-native"] {
        assert_eq!(
            folder.cerune(&[command, "main.ceru", "--", "-o", "", "--", "日本"]).success(),
            "[\"-o\", \"\", \"--\", \"日本\"]\n"
        );
    }
}

#[test]
fn a_define_sets_a_build_option() {
    let folder = Folder::with_main("const N: u8 = build_option(\"n\", 1u8); print(N);");
    assert_eq!(folder.cerune(&["run", "main.ceru", "-D", "n=7"]).success(), "7\n");
    assert!(folder.cerune(&["run", "main.ceru", "-D", "n=300"]).failure().contains("300"));
}

#[test]
fn the_time_report_names_each_stage() {
    let ran = Folder::with_main("print(1);").cerune(&["build-exe", "main.ceru", "--time-report"]);
    for stage in ["load", "semantic analysis", "machine code", "link", "total"] {
        assert!(ran.stderr.contains(stage), "{}", ran.stderr);
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let script = Folder::new().cerune(&["completions", "bash"]).success();
    assert!(script.contains("build-exe") && script.contains("--heap-stats"));
    assert!(!script.contains("--entry-test"));
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(Folder::new().cerune(&["completions", shell]).success().contains("heap-stats"), "{shell}");
    }
}

#[test]
fn a_flag_is_taken_wherever_it_applies() {
    let folder = Folder::with_main("print(1);");
    for words in [
        "run-native main.ceru -g",
        "build native main.ceru -g -o out",
        "emit-mir main.ceru --ssa -O",
        "init --diagnostic-format json",
        "fetch --diagnostic-format json",
        "release native --help",
    ] {
        folder.shell(&format!("$0 {words}")).success();
    }
}

#[test]
fn a_good_round_of_watching_is_no_error() {
    let folder = Folder::with_main("print(1);");
    let mut command = folder.command(CERUNE, &["check", "main.ceru", "--watch", "--diagnostic-format", "json"]);
    let mut watcher = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(watcher.stderr.as_mut().unwrap()).lines().next();
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(line.unwrap().unwrap().contains("\"severity\":\"info\""));
}

#[test]
fn a_missing_file_root_names_its_flag() {
    let folder = Folder::with_main("import \"std:file\" as file; _ = file::exists(\"a\");");
    let message = folder.cerune(&["run", "main.ceru", "--file-root", "nope"]).failure();
    assert!(message.contains("code=not-found origin=host\n  `--file-root nope`"), "{message}");
    let message = folder.shell("$0 build-image main.ceru -o core && $0 run-image core").failure();
    assert!(message.contains("code=unconfigured") && message.contains("--file-root"), "{message}");
}
