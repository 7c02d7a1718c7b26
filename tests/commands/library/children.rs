//! `Command` and `std:process::run`, with a child that is itself a Cerune program.

use cerune::route::Route;
use serde_json::json;

use super::{every_platform, program};
use crate::support::{Folder, can_take, run};

const CHILD: &str = r#"import "std:env" as env; import "std:file" as file; import "std:io" as io;
import "std:process" as process; import "std:time" as time;
words: = env::args();
match words[0] {
    "echo" => print(words[1..]),
    "flood" => {
        for (_round: in 0..300) { io::write("o".repeat(1000)); io::write_error("e".repeat(1000)); }
        io::write_bytes(io::read_all());
    }
    "sleep" => time::sleep_ms(200_000),
    "place" => print((env::var("GREETING"), file::exists("marker"))),
    _ => process::exit(7),
}"#;

/// A folder for `body`, in which `CHILD` is the path of the child for `route`.
fn family(route: Route, body: &str) -> (Folder, String) {
    let folder = Folder::new();
    folder.write("child.ceru", CHILD);
    folder.write("root/inner/marker", "");
    let is_wine = route == Route::Windows && !cfg!(windows);
    let target: &[&str] = if is_wine { &["--target", "x86_64-pc-windows-msvc"] } else { &[] };
    folder.cerune(&[&["build-exe", "child.ceru", "-o", "the child.exe"], target].concat()).success();
    let child = format!("{}{}", if is_wine { "Z:" } else { "" }, folder.join("the child.exe").display());
    let imports = r#"import "std:process" as process; import "std:process::run" as registered;"#;
    folder.write("main.ceru", format!("{imports}\nconst CHILD: string = {child:?};\n{body}"));
    (folder, child)
}

fn parents() -> impl Iterator<Item = Route> {
    let routes = every_platform().filter(|&route| route != Route::Wasm);
    routes.chain([Route::Arm64].into_iter().filter(|&route| can_take(route))).filter(|_| can_take(Route::Native))
}

#[test]
fn commands_run_as_they_were_described() {
    let awkward =
        r#"["", "two words", "日本😀", "\"quoted\"", "back\\slash\\", "a b\\", "\\\"", "$HOME %PATH% *", "a\tb"]"#;
    let body = format!(
        r#"fn child(word: string) -> process::Command {{ return process::Command {{ program: CHILD, arguments: [word] }}; }}
        mut echo: = child("echo");
        echo.arguments.extend({awkward});
        print(echo.output().unwrap().text().trim());

        mut flood: = child("flood");
        flood.input = "i".repeat(500_000).to_bytes();
        output: = flood.output().unwrap();
        print((output.status, output.stdout.len(), output.stderr.len()));

        mut deaf: = child("exit");
        deaf.input = flood.input;
        print((deaf.output().unwrap().status, deaf.status()));

        mut place: = child("place");
        (place.directory, place.environment) = (Some("inner"), [("GREETING", "é =")]);
        print(place.status());

        mut slow: = child("sleep");
        slow.timeout_ms = Some(100);
        print([slow.output().ok() is None, slow.status() == Err(CHILD + ": timed out after 100 ms")]);
        print(process::Command {{ program: "cerune-no-such-program" }}.status());"#
    );
    let expected = [
        awkward,
        "(0, 800000, 300000)",
        "(7, Ok{value: 7})",
        "(Some{value: \"é =\"}, true)",
        "Ok{value: 0}",
        "[true, true]",
        "Err{error: \"cerune-no-such-program: no such file or directory\"}",
    ];
    for route in parents() {
        let (folder, child) = family(route, &body);
        let flags = [&*format!("--allow-run={child},cerune-no-such-program"), "--allow-env=GREETING"].map(String::from);
        let output = run(&mut program(route, &folder, &[&flags[0], &flags[1]])).success();
        assert_eq!(output.lines().collect::<Vec<_>>(), expected, "{route}");
    }
}

#[test]
fn wasi_says_that_it_can_run_nothing() {
    if can_take(Route::Wasm) && can_take(Route::Native) {
        let (folder, _) = family(Route::Wasm, "print(process::Command { program: \"ls\" }.status());");
        assert!(run(&mut program(Route::Wasm, &folder, &[])).success().starts_with("Err{error: \"ls: "));
    }
}

const REGISTERED: &str = r#"fn show(target: string, word: string, stdout_limit: u64, timeout_ms: u64) -> void {
    request: = process::Request { target, arguments: [word], stdin: [], stdout_limit, stderr_limit: 400000, timeout_ms };
    outcome: = registered::run(request);
    print((outcome.report.started, outcome.report.failure, outcome.stdout.len()));
    if outcome.report.failure == process::Failure::None { print(outcome.report.exit); }
}
show("child", "place", 100, 60000);
show("child", "exit", 100, 60000);
show("child", "flood", 100, 60000);
show("child", "sleep", 100, 100);
show("other", "echo", 100, 60000);
show("child", "echo", 100, 60001);
show("", "echo", 100, 60000);"#;

#[test]
fn registered_programs_run_within_their_limits() {
    let expected = [
        "(Yes{}, None{}, 26)",
        "Code{value: 0}",
        "(Yes{}, None{}, 0)",
        "Code{value: 7}",
        "(Yes{}, Reason{code: OutputLimit{}, phase: Transfer{channel: Stdout{}}}, 100)",
        "(Yes{}, Reason{code: Timeout{}, phase: Wait{}}, 0)",
        "(No{}, Reason{code: Unregistered{}, phase: Start{}}, 0)",
        "(No{}, Reason{code: RequestLimit{}, phase: Validate{}}, 0)",
        "(No{}, Reason{code: InvalidRequest{}, phase: Validate{}}, 0)",
    ];
    for route in parents() {
        let (folder, child) = family(route, REGISTERED);
        let directory = child.replace("the child.exe", "root/inner");
        let mut config = json!({
            "schema": "cerune-process-v1",
            "platform": if route == Route::Windows || cfg!(windows) { "windows" } else { "linux" },
            "limits": {"arguments": 4, "argument_bytes": 99, "stdin_bytes": 9, "output_bytes": 500000,
                "timeout_ms": 60000, "cleanup_timeout_ms": 60000},
            "transfer_bytes": 1000000,
            "targets": [{"name": "child", "executable": child, "directory": directory, "environment": [["GREETING", "hi"]]}],
        });
        folder.write("root/config.json", format!("\u{FEFF}{config:#}").replace('\n', "\r\n"));
        let mut command = program(route, &folder, &["--process-config=config.json"]);
        assert_eq!(run(&mut command).success().lines().collect::<Vec<_>>(), expected, "{route}");

        config["unknown"] = json!(1);
        folder.write("root/config.json", config.to_string());
        let ran = run(&mut command);
        assert!(ran.stdout.is_empty() && ran.failure().contains("code=invalid-config"), "{route}");
    }
}

#[test]
fn without_a_registry_nothing_starts() {
    for route in parents().take(3) {
        let (folder, _) = family(route, REGISTERED);
        let output = run(&mut program(route, &folder, &[])).success();
        assert!(
            output.starts_with("(No{}, Reason{code: Unconfigured{}, phase: Validate{}}, 0)\n"),
            "{route}: {output}"
        );
    }
}
