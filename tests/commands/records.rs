//! What other programs read from us: records, JSON and one-line errors.

use serde_json::{Value, json};

use crate::support::Folder;

const RECORDS: [&str; 2] = ["--diagnostic-format", "runtime-v1"];

#[test]
fn a_stop_is_its_record_and_nothing_else() {
    let folder = Folder::with_main("print(7 % 0);");
    for command in ["run", "run-mir"] {
        let record = folder.cerune(&[&[command, "main.ceru"], &RECORDS[..]].concat()).failure();
        assert!(
            record.starts_with("cerune: runtime-v1 code=remainder-by-zero node=") && record.ends_with(" bytes=6..11\n"),
            "{record}"
        );
        assert_eq!(record.lines().count(), 1);
    }
}

#[test]
fn a_compiled_stop_adds_its_position() {
    let folder = Folder::with_main("import \"lib/a.ceru\" as a;\nprint(a::f(0));");
    folder.write("lib/a.ceru", "pub fn f(n: i64) -> i64 {\n    /* 日本 */ return 1 / n;\n}");
    let stderr = folder.cerune(&["run-native", "main.ceru"]).failure();
    let lines: Vec<_> = stderr.lines().collect();
    assert!(lines[0].ends_with(" file=2 bytes=50..55") && lines[1].contains("lib/a.ceru:2:21"), "{stderr}");
}

#[test]
fn the_depth_limit_counts_exactly_on_every_route() {
    let folder = Folder::with_main("fn f(n: i64) -> void { if n > 0 { f(n - 1); } }\nfn main() -> void { f(2); }");
    let refused = folder.cerune(&[&["run", "main.ceru", "--call-depth-limit", "3"], &RECORDS[..]].concat()).failure();
    let lines: Vec<_> = refused.lines().collect();
    assert!(
        lines[0].starts_with("cerune: call-v1 reason=depth-limit limit=3 function=0 node=")
            && lines[0].ends_with(" bytes=34..43"),
        "{refused}"
    );
    assert_eq!((lines[1], lines.len()), ("call-v1 frame=0 function=1 origin=host", 4));
    for command in ["run-mir", "run-native"] {
        folder.cerune(&[command, "main.ceru", "--call-depth-limit", "4"]).success();
        let stderr =
            folder.cerune(&[&[command, "main.ceru", "--call-depth-limit", "3"], &RECORDS[..]].concat()).failure();
        assert!(stderr.starts_with(&refused), "{command}: {stderr}");
    }
}

#[test]
fn the_depth_limit_names_an_instance_alike_on_every_route() {
    let folder = Folder::with_main(
        "fn inner<T>(v: T) -> T { return v; }\nfn outer<T>(v: T) -> T { return inner(v); }\nprint(outer(1));",
    );
    for command in ["run", "run-vm", "run-native"] {
        let stderr =
            folder.cerune(&[&[command, "main.ceru", "--call-depth-limit", "1"], &RECORDS[..]].concat()).failure();
        assert!(stderr.starts_with("cerune: call-v1 reason=depth-limit limit=1 function=1 "), "{command}: {stderr}");
        assert!(stderr.contains("\ncall-v1 frame=0 function=0 "), "{command}: {stderr}");
    }
}

#[test]
fn budgets_limit_live_bytes() {
    let folder =
        Folder::with_main("for (i: in 0..100) { a: = array_repeat::<i64>(i, 100); print(byte_len(f\"{a}\") > 0); }");
    for command in ["run", "run-mir", "run-native"] {
        folder.cerune(&[command, "main.ceru", "--array-heap-limit", "800", "--string-heap-limit", "400"]).success();
        for flag in ["--array-heap-limit", "--string-heap-limit"] {
            assert!(
                folder.cerune(&[command, "main.ceru", flag, "250"]).failure().contains("allocation-limit-exceeded"),
                "{command} {flag}"
            );
        }
    }
}

#[test]
fn errors_begin_with_the_line_that_editors_parse() {
    let folder = Folder::with_main("x: = \"é\" + y;\nprint(z);");
    let stderr = folder.cerune(&["check", "main.ceru"]).failure();
    let places: Vec<_> = stderr
        .lines()
        .filter(|line| line.starts_with("cerune: "))
        .map(|line| line.rsplit(" at ").next().unwrap())
        .collect();
    assert_eq!(places, ["1:12", "2:7"]);
    folder.write("main.ceru", "pub fn f() -> void { g(); }");
    assert!(
        folder
            .cerune(&["check", "main.ceru"])
            .failure()
            .lines()
            .next()
            .unwrap()
            .ends_with(" at main.ceru:1:22 (file=1)")
    );
}

#[test]
fn json_errors_are_one_object_a_line_with_their_fix() {
    let folder = Folder::with_main("n: = 1;\nn = 2;\nprint(m + true);");
    let stderr = folder.cerune(&["check", "main.ceru", "--diagnostic-format", "json"]).failure();
    let errors: Vec<Value> = stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(errors.iter().map(|error| &error["location"]["line"]).collect::<Vec<_>>(), [2, 3]);
    assert_eq!(errors[0]["fix"]["edits"][0]["text"], "mut ");
}

#[test]
fn sources_are_listed_in_import_order() {
    let folder = Folder::with_main("import \"a.ceru\" as a;\timport \"std:map\" as map;\n");
    folder.write("a.ceru", "import \"std:io\" as io;");
    let text = folder.cerune(&["emit-sources", "main.ceru"]).success();
    assert!(text.starts_with(
        r#"{"schema":"cerune-sources-v1","files":[{"id":1,"name":"main.ceru","text":"import \"a.ceru\" as a;\u0009"#
    ));
    let document: Value = serde_json::from_str(&text).unwrap();
    let files: Value = document["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| json!([file["id"], file["name"], file["kind"]]))
        .collect();
    assert_eq!(
        files,
        json!([
            [1, "main.ceru", null],
            [2, folder.join("a.ceru"), null],
            [3, "std:io", "standard"],
            [4, "std:map", "standard"]
        ])
    );
}

#[test]
fn a_failed_equality_shows_both_sides() {
    let folder = Folder::with_main(r#"assert("a " == "a", "differ");"#);
    for command in ["run", "run-mir", "run-native"] {
        let message = folder.cerune(&[command, "main.ceru"]).failure();
        for part in [r#"left: "a ""#, r#"right: "a""#] {
            assert!(message.contains(part), "{command}: {message}");
        }
    }
}
