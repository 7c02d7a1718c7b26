//! What a request to end does to a command that runs a program or fills a folder.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{CERUNE, Folder};

fn waiting_project() -> Folder {
    let program = r#"import "std:io" as io; print("ready"); _ = io::read_line(9); print("done");"#;
    let folder = Folder::with_main(program);
    folder.write("cerune.toml", "[package]\nname = \"p\"\n[[executable]]\nname = \"p\"\nentry = \"main.ceru\"\n");
    folder
}

#[test]
fn ending_the_command_ends_its_program() {
    let folder = waiting_project();
    for words in [["run-native", "main.ceru"], ["build", "run"]] {
        let mut command = folder.command(CERUNE, &words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output) = (command.stdin.take().unwrap(), BufReader::new(command.stdout.take().unwrap()));
        output.read_line(&mut String::new()).unwrap();
        kill_process(Pid::from_child(&command), Signal::TERM).unwrap();
        assert_eq!(command.wait().unwrap().signal(), Some(Signal::TERM.as_raw()), "{words:?}");
        _ = input.write_all(b"go on\n");
        let mut rest = String::new();
        output.read_to_string(&mut rest).unwrap();
        assert_eq!(rest, "", "{words:?}");
    }
}

#[test]
fn an_interrupted_observation_leaves_no_draft() {
    let function =
        |number| format!("fn times{number}(x: i64) -> i64 {{ return x * {number}; }} print(times{number}(2));\n");
    let folder = Folder::with_main(String::from_iter((0..300).map(function)));
    let drafts = || {
        let names = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| name != "main.ceru" && name != "out").count()
    };
    let mut command = folder.command(CERUNE, &["observe", "main.ceru", "-o", "out"]).spawn().unwrap();
    while command.try_wait().unwrap().is_none() {
        if drafts() > 0 {
            kill_process(Pid::from_child(&command), Signal::INT).unwrap();
            command.wait().unwrap();
        }
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    assert_eq!(drafts(), 0);
    assert!(folder.join("out/index.html").is_file());
}
