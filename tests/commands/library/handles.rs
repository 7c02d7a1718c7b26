//! Readers, writers and the rest of `std:file`, on real files.

use cerune::route::Route;

use super::{both_libraries, every_platform, program};
use crate::support::{Folder, run, run_with_input};

const IMPORTS: &str = r#"import "std:env" as env; import "std:file" as file; import "std:io" as io;
import "std:process" as process; import "std:text" as text; import "std:time" as time;
"#;

fn folder_with(body: &str) -> Folder {
    Folder::with_main(IMPORTS.to_owned() + body)
}

/// Prints each expression in turn, on each platform and in an empty root.
#[track_caller]
fn assert_steps(start: &str, steps: &[(&str, &str)]) {
    let prints: String = steps.iter().map(|step| format!("print({});\n", step.0)).collect();
    for route in every_platform() {
        let folder = folder_with(&format!("{start}\n{prints}"));
        let output = run(&mut program(route, &folder, &[])).success();
        assert_eq!(output.lines().collect::<Vec<_>>(), Vec::from_iter(steps.iter().map(|step| step.1)), "{route}");
    }
}

#[test]
fn copies_of_a_handle_share_one_position() {
    let start = r#"out: = file::create("語.txt").unwrap(); twin: = out;
        source: = file::open("語.txt").unwrap(); other: = source;"#;
    let done = "Ok{value: ()}";
    assert_steps(
        start,
        &[
            (r#"out.write("one\r\n")"#, done),
            (r#"twin.write_bytes([116, 119, 111, 10, 255, 10, 101])"#, done),
            ("out.position()", "Ok{value: 12}"),
            ("twin.seek(1)", "Ok{value: 1}"),
            (r#"out.write("N")"#, done),
            ("[out.close(), twin.close()]", "[Ok{value: ()}, Ok{value: ()}]"),
            (r#"twin.write("late")"#, r#"Err{error: "語.txt: already closed"}"#),
            ("source.line()", r#"Ok{value: Some{value: "oNe"}}"#),
            ("other.bytes(4)", "Ok{value: [116, 119, 111, 10]}"),
            ("source.line()", r#"Err{error: "語.txt: the line at byte 9 is not valid UTF-8"}"#),
            ("(other.line(), other.line())", r#"(Ok{value: Some{value: "e"}}, Ok{value: None{}})"#),
            (
                "(source.seek(10), source.rest(), source.bytes(1))",
                "(Ok{value: 10}, Ok{value: [10, 101]}, Ok{value: []})",
            ),
            ("source.seek(-1)", r#"Err{error: "語.txt: cannot seek to -1"}"#),
            (r#"file::append("語.txt").unwrap().write("nd")"#, done),
            (r#"file::info("語.txt").unwrap().size"#, "14"),
        ],
    );
}

#[test]
fn trees_are_made_copied_walked_and_removed() {
    assert_steps(
        "",
        &[
            (r#"[file::make_dirs("a/b/c"), file::make_dirs("a/b")]"#, "[Ok{value: true}, Ok{value: false}]"),
            (r#"file::write("a/b/x", "four")"#, "Ok{value: 4}"),
            (r#"file::copy("a/b/x", "a/y")"#, "Ok{value: 4}"),
            (r#"file::rename("a/y", "a/b/c/z")"#, "Ok{value: ()}"),
            (r#"file::walk("a")"#, r#"Ok{value: ["a/b", "a/b/c", "a/b/c/z", "a/b/x"]}"#),
            (r#"file::copy("a/b/x", "a/b/../b/x")"#, r#"Err{error: "a/b/../b/x: is the same file as a/b/x"}"#),
            (r#"[file::read("a/b/x"), file::read("a/b/c/z")]"#, r#"[Ok{value: "four"}, Ok{value: "four"}]"#),
            (r#"[file::info("a").unwrap().kind, file::info("a/b/x").unwrap().kind]"#, "[Directory{}, File{}]"),
            (r#"(time::unix_ns() - file::info("a/b/x").unwrap().modified_ns).abs() < 600_000_000_000"#, "true"),
            (r#"file::open("a").map(fn(_reader) => 0)"#, r#"Err{error: "a: is a directory"}"#),
            (r#"file::create("no/x").map(fn(_writer) => 0)"#, r#"Err{error: "no/x: no such file or directory"}"#),
            (r#"file::rename("no", "x")"#, r#"Err{error: "no -> x: no such file or directory"}"#),
            (r#"file::remove_all("a/..").ok()"#, "None{}"),
            (r#"[file::remove_all("a/"), file::remove_all("a")]"#, "[Ok{value: true}, Ok{value: false}]"),
            (r#"file::walk(".")"#, "Ok{value: []}"),
        ],
    );
}

#[test]
fn lines_are_the_same_however_a_file_was_saved() {
    let folder = folder_with(
        r#"for (line: in file::open("saved").unwrap().lines()) { print(line.unwrap()); }
        for (line: in io::stdin().lines()) { print(line.unwrap()); }"#,
    );
    let mut random = fastrand::Rng::with_seed(2);
    let mut lines: Vec<_> = (0..200).map(|_| "é\t".repeat(random.usize(..70_000) >> random.u32(..17))).collect();
    lines.push("\u{FEFF}a mark here is text".into());
    let expected = (lines.join("\n") + "\n").repeat(2);
    for route in every_platform() {
        let mut command = program(route, &folder, &[]);
        for saved in [lines.join("\n") + "\n", format!("\u{FEFF}{}", lines.join("\r\n"))] {
            folder.write("root/saved", &saved);
            assert!(run_with_input(&mut command, saved.as_bytes()).success() == expected, "{route}");
        }
    }
}

#[test]
fn every_end_flushes_every_writer() {
    let folder = folder_with(
        r#"fn write(name: string) -> io::Writer { out: = file::create(name).unwrap(); out.write(name).unwrap(); return out; }
        _ = write("dropped");
        print(file::read("dropped").unwrap());
        kept: = [write("first"), write("second")];
        match env::args()[0] { "exit" => process::exit(3), "stop" => print([1][kept.len()]), _ => {} }
        print(kept.len());"#,
    );
    for route in every_platform() {
        for (end, status) in [("exit", 3), ("stop", 1), ("plain", 0)] {
            let ran = run(program(route, &folder, &[]).arg(end));
            assert!(ran.status == status && ran.stdout.starts_with("dropped\n"), "{route} {end}: {ran:?}");
            assert_eq!([folder.read("root/first"), folder.read("root/second")], [&b"first"[..], b"second"], "{route}");
            folder.write("root/first", "");
        }
    }
}

#[test]
fn handles_are_closed_as_they_go() {
    let folder = folder_with(
        r#"for (round: in 0..3000) {
            file::create("f").unwrap().write(f"{round}").unwrap();
            assert(file::open("f").unwrap().line() == Ok(Some(f"{round}")));
        }"#,
    );
    for route in both_libraries() {
        let ran = run(&mut super::under_limit("-n 32", &program(route, &folder, &["--heap-stats"])));
        assert!(ran.status == 0 && ran.stderr.contains(" live=0 "), "{route}: {ran:?}");
    }
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn output_that_cannot_be_written_is_never_lost_in_silence() {
    let folder = folder_with(
        r#"told: = file::create("told").unwrap();
        print([told.write("x".repeat(9000)), told.flush(), told.write("x"), told.close()].map(fn(done) => done.ok()));
        _ = file::create("dropped").unwrap().write("x".repeat(9000));
        print("not reached");"#,
    );
    for route in every_platform().filter(|route| ![Route::Wasm, Route::Windows].contains(route)) {
        let ran = run(&mut super::under_limit("-f 2", &program(route, &folder, &[])));
        assert_eq!(ran.stdout, "[Some{value: ()}, None{}, None{}, None{}]\n", "{route}");
        assert!(ran.failure().starts_with("cerune: io-v1 operation=close path=\"dropped\" cause="), "{route}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_and_links_fail_no_listing_and_are_not_followed() {
    use std::os::unix::ffi::OsStrExt;
    let folder = folder_with(
        r#"print(file::walk("tree")); print(file::info("tree/link").unwrap().kind); print(file::remove_all("tree"));"#,
    );
    for route in every_platform().filter(|route| ![Route::Wasm, Route::Windows].contains(route)) {
        folder.write("root/kept/file", "");
        let odd = folder.join("root/tree").join(std::ffi::OsStr::from_bytes(b"a\xFF"));
        std::fs::create_dir_all(odd.join("inner")).unwrap();
        std::os::unix::fs::symlink("../kept", folder.join("root/tree/link")).unwrap();
        let listing =
            "Ok{value: [\"tree/a\u{FFFD}\", \"tree/a\u{FFFD}/inner\", \"tree/link\"]}\nLink{}\nOk{value: true}\n";
        assert_eq!(run(&mut program(route, &folder, &[])).success(), listing, "{route}");
        assert!(folder.join("root/kept/file").exists() && !folder.join("root/tree").exists(), "{route}");
    }
}

#[test]
fn variables_and_clocks_are_read() {
    let folder = folder_with(
        r#"print([env::var("CERUNE_SET"), env::var("CERUNE_UNSET")]);
        before: = time::now_ns();
        time::sleep_ms(30);
        print((time::now_ns() - before >= 30_000_000, time::unix_ns() > 1_700_000_000_000_000_000));"#,
    );
    for route in every_platform() {
        let mut command = program(route, &folder, &["--allow-env=CERUNE_SET,CERUNE_UNSET"]);
        let output = run(command.env("CERUNE_SET", "a=b é").env("LC_ALL", "C.UTF-8")).success();
        assert_eq!(output, "[Some{value: \"a=b é\"}, None{}]\n(true, true)\n", "{route}");
    }
}

#[test]
fn a_call_without_its_grant_names_the_flag() {
    let calls = [
        (r#"env::var("HOME")"#, "--allow-env"),
        (r#"process::Command { program: "true" }.status()"#, "--allow-run"),
        (r#"file::info("main.ceru").ok()"#, "--file-root"),
    ];
    for (call, flag) in calls {
        let folder = folder_with(&format!("_ = {call};"));
        for command in ["run", "run-mir", "run-vm"] {
            let message =
                folder.cerune(&[command, "main.ceru", "--allow-env", "OTHER", "--allow-run", "other"]).failure();
            assert!(message.contains(flag), "{command}: {message}");
            folder.cerune(&[command, "main.ceru", "--allow-all"]).success();
        }
    }
}
