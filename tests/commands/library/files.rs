//! `std:file` and `std:fs`, on real folders.

use std::process::Command;

use cerune::route::Route;

use super::{both_libraries, every_platform, program};
use crate::support::{Folder, can_take, run};

const FILE: &str = "import \"std:env\" as env; import \"std:file\" as file;\n";

#[test]
fn files_are_written_listed_read_and_removed() {
    let steps = [
        (r#"file::make_dir("日本")"#, "Ok{value: true}"),
        (r#"file::make_dir("日本")"#, "Ok{value: false}"),
        (r#"file::write("日本/b é", "first, and longer")"#, "Ok{value: 17}"),
        (r#"file::write("日本/b é", "é\r\n\0")"#, "Ok{value: 5}"),
        (r#"file::write_bytes("日本/a", [255])"#, "Ok{value: 1}"),
        (r#"file::list("日本")"#, r#"Ok{value: ["a", "b é"]}"#),
        (r#"file::read("日本/b é")"#, r#"Ok{value: "é\r\n\0"}"#),
        (r#"file::read_bytes("日本/a")"#, "Ok{value: [255]}"),
        (r#"file::read("日本/a")"#, r#"Err{error: "日本/a: not valid UTF-8"}"#),
        (r#"file::read("none")"#, r#"Err{error: "none: no such file or directory"}"#),
        (r#"file::read("日本")"#, r#"Err{error: "日本: is a directory"}"#),
        (r#"file::read("a\0b")"#, r#"Err{error: "a\0b: not a valid path"}"#),
        (r#"file::write("日本", "")"#, r#"Err{error: "日本: is a directory"}"#),
        (r#"file::write("none/a", "")"#, r#"Err{error: "none/a: no such file or directory"}"#),
        (r#"file::list("日本/a")"#, r#"Err{error: "日本/a: not a directory"}"#),
        (r#"file::make_dir("日本/a")"#, r#"Err{error: "日本/a: already exists"}"#),
        (r#"file::remove("日本")"#, r#"Err{error: "日本: directory not empty"}"#),
        (r#"[file::remove("日本/a"), file::remove("日本/a")]"#, "[Ok{value: true}, Ok{value: false}]"),
        (r#"[file::exists("日本/a"), file::exists("日本/b é")]"#, "[false, true]"),
        (r#"[file::remove("日本/b é"), file::remove("日本")]"#, "[Ok{value: true}, Ok{value: true}]"),
        (r#"file::list(".")"#, "Ok{value: []}"),
    ];
    let folder = Folder::with_main(FILE.to_owned() + &steps.map(|step| format!("print({});\n", step.0)).concat());
    for route in every_platform() {
        let output = run(&mut program(route, &folder, &[])).success();
        assert_eq!(output.lines().collect::<Vec<_>>(), steps.map(|step| step.1), "{route}");
    }
}

#[test]
fn large_files_and_folders_arrive_whole() {
    let body = r#"print(file::list("many")); match file::read("large") { Result::Ok { value } => { print(file::write("copy", value)); } _ => {} }"#;
    let folder = Folder::with_main(FILE.to_owned() + body);
    let names: Vec<_> = (0..700).map(|number| format!("{number:0100}")).collect();
    names.iter().for_each(|name| folder.write(&format!("root/many/{name}"), ""));
    folder.write("root/large", names.join("é").repeat(20));
    for route in every_platform() {
        let output = run(&mut program(route, &folder, &[])).success();
        assert_eq!(
            output,
            format!("Ok{{value: {names:?}}}\nOk{{value: {}}}\n", folder.read("root/large").len()),
            "{route}"
        );
        assert!(folder.read("root/copy") == folder.read("root/large"), "{route}");
    }
}

#[cfg(unix)]
#[test]
fn no_path_leaves_the_root_of_an_executor() {
    let body = r#"for (folder: in env::args()) {
        path: = folder + "/kept";
        print([f"{file::read(path)}", f"{file::write(path, "")}", f"{file::remove(path)}", f"{file::list(folder)}"]);
        print([f"{file::make_dir(folder + "/new")}"]);
        assert(!file::exists(path));
    }"#;
    let folder = Folder::with_main(FILE.to_owned() + body);
    folder.write("outside/kept", "kept");
    folder.write("root/inner/file", "");
    std::os::unix::fs::symlink("../outside", folder.join("root/relative")).unwrap();
    std::os::unix::fs::symlink(folder.join("outside"), folder.join("root/absolute")).unwrap();
    for route in every_platform().filter(|route| route.is_executor()) {
        let mut command = program(route, &folder, &[]);
        command.args(["../outside", "inner/../../outside", "relative", "absolute"]).arg(folder.join("outside"));
        let output = run(&mut command).success();
        assert_eq!(output.matches("outside --file-root").count(), 25, "{route}: {output}");
        assert_eq!(
            (folder.read("outside/kept"), folder.join("outside").read_dir().unwrap().count()),
            (b"kept".into(), 1)
        );
    }
}

#[test]
fn an_executor_without_a_root_names_the_flag() {
    let message = Folder::with_main(FILE.to_owned() + "print(file::exists(\"main.ceru\"));")
        .cerune(&["run", "main.ceru"])
        .failure();
    assert!(message.contains("unconfigured") && message.contains("--file-root"), "{message}");
}

const FS: &str = r#"import "std:env" as env; import "std:fs" as fs; import "std:fs::bytes" as bytes;
words: = env::args();
match words[0] {
    "read" => { print(fs::read_text(words[1], 4)); }
    "bytes" => { bytes::write_bytes_new(words[1], bytes::read_bytes("binary", 4), 4); }
    _ => { fs::write_new(words[1], words[0], 4); }
}"#;

fn with_root(route: Route, command: &Command, words: &[&str]) -> Command {
    let mut copy = Command::new(command.get_program());
    copy.args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    copy.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if !route.is_executor() {
        copy.args(["--cerune-runtime-v1", "--file-root", ".", "--"]);
    }
    copy.args(words);
    copy
}

#[test]
fn std_fs_stops_with_its_record() {
    let failures = [
        (["read", "none"], "read-text phase=open code=not-found limit=4 requested=unknown transferred=0"),
        (["read", "long"], "read-text phase=read code=limit-exceeded limit=4 requested=unknown transferred=5"),
        (
            ["read", "binary"],
            "phase=decode code=invalid-utf8 limit=4 requested=1 transferred=1 progress=known created=no cleanup=closed",
        ),
        (["read", "folder"], "phase=open code=unsupported-target"),
        (["read", "../main.ceru"], "phase=validate code=invalid-name"),
        (["read", "Com¹ .txt"], "phase=validate code=invalid-name"),
        (["text", "long"], "write-new phase=open code=already-exists limit=4 requested=4 transferred=0"),
        (["too long", "other"], "write-new phase=validate code=limit-exceeded limit=4 requested=8"),
    ];
    for route in every_platform() {
        let folder = Folder::with_main(FS);
        [("long", &b"12345"[..]), ("binary", &[255]), ("folder/file", &[])]
            .into_iter()
            .for_each(|(name, bytes)| folder.write(&format!("root/{name}"), bytes));
        let command = program(route, &folder, &[]);
        let attempt = |words: [&str; 2]| run(&mut with_root(route, &command, &words));
        attempt(["éé", "com10"]).success();
        attempt(["bytes", "copy"]).success();
        assert_eq!(
            (attempt(["read", "com10"]).success(), folder.read("root/copy")),
            ("éé\n".into(), vec![255]),
            "{route}"
        );
        for (words, record) in failures {
            let message = attempt(words).failure();
            assert!(
                message.starts_with("cerune: file-v1 operation=") && message.contains(record),
                "{route}: {message}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn std_fs_follows_no_link() {
    let folder = Folder::with_main(FS);
    folder.write("root/real", "");
    std::os::unix::fs::symlink("real", folder.join("root/link")).unwrap();
    for route in both_libraries() {
        let message = run(&mut with_root(route, &program(route, &folder, &[]), &["read", "link"])).failure();
        assert!(message.contains("code=unsupported-target"), "{route}: {message}");
    }
}

#[test]
fn an_executable_checks_its_settings() {
    const START: &str = "--cerune-runtime-v1";
    if !can_take(Route::Native) {
        return;
    }
    let folder = Folder::with_main(FS);
    folder.cerune(&["build-exe", "main.ceru", "-o", "program"]).success();
    let failures: [(&[&str], &str); 7] = [
        (&["read", "main.ceru"], "phase=validate code=unconfigured"),
        (&[START, "--file-root", "."], "phase=configure code=missing-delimiter origin=host"),
        (&[START, "--colour", "--"], "phase=configure code=unknown-setting origin=host"),
        (&[START, "--file-root", ".", "--file-root", ".", "--"], "phase=configure code=duplicate-setting"),
        (&[START, "--file-root", "", "--"], "phase=configure code=invalid-root"),
        (&[START, "--file-root", "none", "--"], "operation=connect phase=open-root code=not-found origin=host"),
        (&[START, "--file-root", "main.ceru", "--"], "phase=open-root code=unsupported-target"),
    ];
    for (words, record) in failures {
        let message = folder.start("program", words).failure();
        assert!(message.contains(record), "{words:?}: {message}");
    }
}
