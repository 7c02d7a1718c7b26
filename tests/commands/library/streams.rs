//! Standard input and output, and the program's arguments.

use std::io::{Read, Write};
use std::process::Stdio;

use super::{both_libraries, every_platform, program};
use crate::support::{Folder, run, run_with_input};

const ECHO: &str = r#"import "std:io" as io;
io::write("> ");
while true {
    match io::read_line(200000) { io::ReadLine::Line { text } => { io::write(text); } io::ReadLine::End => { break; } }
}"#;

#[test]
fn lines_of_any_length_cross_the_buffers() {
    let mut random = fastrand::Rng::with_seed(1);
    let lines: Vec<_> = (0..300).map(|_| "é".repeat(random.usize(..99_999) >> random.u32(..17))).collect();
    let (folder, input) = (Folder::with_main(ECHO), lines.join("\r\n"));
    for route in every_platform() {
        let output = run_with_input(&mut program(route, &folder, &[]), input.as_bytes()).success();
        assert!(output.strip_prefix("> ") == Some(&input), "{route}");
    }
}

#[test]
fn a_bad_line_stops_with_its_record() {
    let folder = Folder::with_main(ECHO);
    let failures: [(&[u8], &[&str], &str); 3] = [
        (b"\xFF\n", &[], "code=invalid-utf8 limit=200000 consumed=2 consumption=known node="),
        (&[b'a'; 200_005], &[], "code=limit-exceeded limit=200000 consumed=200001"),
        (b"abc\n", &["--string-heap-limit", "3"], "code=budget-exceeded"),
    ];
    for route in both_libraries() {
        for (input, flags, record) in failures {
            let message = run_with_input(&mut program(route, &folder, flags), input).failure();
            assert!(message.starts_with(&format!("cerune: io-v1 operation=read-line {record}")), "{route}: {message}");
        }
    }
}

#[test]
fn a_prompt_arrives_before_input_is_awaited() {
    let folder = Folder::with_main(ECHO);
    for route in every_platform() {
        let mut child = program(route, &folder, &[]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut prompt = [0; 2];
        child.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
        child.stdin.take().unwrap().write_all(b"yes").unwrap();
        assert_eq!((&prompt, &child.wait_with_output().unwrap().stdout[..]), (b"> ", &b"yes"[..]), "{route}");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = Folder::with_main("while true { print(1); }");
    for route in every_platform() {
        let mut child = program(route, &folder, &[]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(1), &b""[..]), "{route}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let folder = Folder::with_main("print(1);");
    for route in both_libraries() {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let ended = program(route, &folder, &[]).stdout(full).output().unwrap();
        let record = "cerune: io-v1 operation=flush requested=0 accepted=0 origin=host\n";
        assert_eq!((ended.status.code(), &*String::from_utf8_lossy(&ended.stderr)), (Some(1), record), "{route}");
    }
}

const ARGUMENTS: &str = "import \"std:env\" as env; for (word: in env::args()) { print(word); }";

#[test]
fn arguments_arrive_unchanged() {
    let words = ["", "two words", "日本😀", "\"quoted\"", "back\\slash\\", "a b\\", "\\\"", "--cerune-runtime-v1"];
    let folder = Folder::with_main(ARGUMENTS);
    for route in every_platform() {
        assert_eq!(run(program(route, &folder, &[]).args(words)).success(), words.join("\n") + "\n", "{route}");
    }
}

#[test]
fn arguments_are_checked_before_the_program_starts() {
    let folder = Folder::with_main(ARGUMENTS);
    for route in both_libraries() {
        for (flag, code) in [
            ("--argument-count-limit", "count-limit-exceeded"),
            ("--argument-byte-limit", "byte-limit-exceeded index=1"),
        ] {
            let ran = run(program(route, &folder, &[flag, "2"]).args(["ab", "c", "d"]));
            assert_eq!(ran.stdout, "");
            assert_eq!(ran.failure(), format!("cerune: arguments-v1 phase=capture code={code}\n"), "{route}");
        }
    }
}
