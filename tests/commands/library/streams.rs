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
        let full = std::fs::File::create(folder.join("full")).unwrap();
        let ended = super::under_limit("-f 0", &program(route, &folder, &[])).stdout(full).output().unwrap();
        let record = "cerune: io-v1 operation=flush requested=0 accepted=0 origin=host\n";
        assert_eq!((ended.status.code(), &*String::from_utf8_lossy(&ended.stderr)), (Some(1), record), "{route}");
    }
}

#[cfg(unix)]
mod unusual {
    use std::io::{Read, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::process::Command;
    use std::time::Duration;

    use cerune::route::Route;

    use super::super::{every_platform, program};
    use super::ECHO;
    use crate::support::{CERUNE, Folder, run};

    /// Node and Wine put streams of their own in the place of closed ones.
    #[test]
    fn a_closed_stream_is_a_failure() {
        let folder = Folder::with_main(ECHO);
        for route in every_platform().filter(|route| ![Route::Wasm, Route::Windows].contains(route)) {
            let command = program(route, &folder, &[]);
            for (line, record) in [("\"$@\" >&-", "operation=flush"), ("\"$@\" <&-", "code=read-failed")] {
                let mut shell = folder.command("sh", &["-c", line, "sh"]);
                let message = run(shell.arg(command.get_program()).args(command.get_args())).failure();
                assert!(message.contains(record), "{route}: {message}");
            }
        }
        assert!(folder.shell("$0 emit-c main.ceru >&-").failure().contains("failed to write standard output"));
        folder.shell("$0 emit-c main.ceru -o main.c <&- >&- 2>&-").success();
    }

    /// Runs a command on non-blocking streams, and keeps it waiting both for its input and for room to write.
    fn run_unready(mut command: Command, input: &[u8]) -> Vec<u8> {
        let [(mut to_child, stdin), (mut from_child, stdout)] = [(); 2].map(|()| {
            let (ours, theirs) = UnixStream::pair().unwrap();
            theirs.set_nonblocking(true).unwrap();
            (ours, OwnedFd::from(theirs))
        });
        let mut child = command.stdin(stdin).stdout(stdout).spawn().unwrap();
        drop(command);
        let mut output = vec![0];
        from_child.read_exact(&mut output).unwrap();
        std::thread::scope(|scope| {
            std::thread::sleep(Duration::from_millis(50));
            scope.spawn(move || to_child.write_all(input));
            std::thread::sleep(Duration::from_millis(100));
            from_child.read_to_end(&mut output).unwrap();
        });
        assert!(child.wait().unwrap().success());
        output
    }

    #[test]
    fn a_non_blocking_stream_is_waited_for() {
        let (folder, input) = (Folder::with_main(ECHO), ("x".repeat(9999) + "\n").repeat(100));
        for route in every_platform().filter(|&route| route != Route::Windows) {
            assert!(run_unready(program(route, &folder, &[]), input.as_bytes())[2..] == *input.as_bytes(), "{route}");
        }
        folder.write("main.ceru", format!("print({input:?});"));
        let emitted = run_unready(folder.command(CERUNE, &["emit-c", "main.ceru"]), b"");
        assert!(emitted == folder.cerune(&["emit-c", "main.ceru"]).success().as_bytes());
    }
}

#[test]
fn long_lines_keep_what_follows_them() {
    let folder = Folder::with_main(ECHO.replace("200000", "9000000"));
    let input = [1 << 19, 3, 1_500_000, 1 << 19, 0].map(|length| "語".repeat(length)).join("\n") + "end";
    for route in both_libraries() {
        let ran = run_with_input(&mut program(route, &folder, &["--heap-stats"]), input.as_bytes());
        assert!(ran.stderr.contains(" live=0 ") && ran.stdout.strip_prefix("> ") == Some(&input), "{route}");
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
