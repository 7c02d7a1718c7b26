//! Files as people save them.

use cerune::route::Route;

use crate::support::{Folder, SELF_HOSTED, can_take, repository, run};

const PROGRAM: &str = "// 挨拶\nfn main() -> void {\n    print(\"こんにちは\");\n    print(1 / 0);\n}\n";

#[test]
fn the_way_of_saving_changes_nothing() {
    let variants = [
        format!("\u{feff}{PROGRAM}"),
        PROGRAM.replace('\n', "\r\n"),
        PROGRAM.trim_end().to_owned(),
        format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n").trim_end()),
    ];
    for text in variants {
        let folder = Folder::new();
        folder.write("my files/挨拶.ceru", &text);
        for command in ["run", "run-native"] {
            let ran = folder.cerune(&[command, "my files/挨拶.ceru"]);
            assert_eq!(ran.stdout, "こんにちは\n");
            assert!(ran.failure().contains("挨拶.ceru:4:11"), "{command} {text:?}");
        }
    }
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    let utf16: Vec<u8> = PROGRAM.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ascii_in_utf16: Vec<u8> = "print(1);\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let shift_jis = b"print(\"\x82\xb1\x82\xf1\");".to_vec();
    for bytes in [[b"\xff\xfe", &utf16[..]].concat(), ascii_in_utf16, shift_jis] {
        let stderr = Folder::with_main(bytes).cerune(&["check", "main.ceru"]).failure();
        assert!(stderr.contains("UTF-16") && stderr.matches("cerune: ").count() == 1, "{stderr}");
    }
}

#[test]
fn an_unreadable_entry_is_named() {
    for name in ["missing.ceru", "."] {
        assert!(
            Folder::new().cerune(&["run", name]).failure().starts_with(&format!("cerune: failed to read {name}: "))
        );
    }
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let folder = Folder::new();
    std::fs::File::create(folder.join("main.ceru")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert!(folder.cerune(&["check", "main.ceru"]).failure().contains("1 GiB"));
}

#[cfg(unix)]
#[test]
fn imports_count_from_the_real_file_and_load_it_once() {
    let folder =
        Folder::with_main("import \"link.ceru\" as a; import \"real/lib.ceru\" as b; t: b::T = a::make(); print(t);");
    folder.write(
        "real/lib.ceru",
        "import \"n.ceru\" as n; pub type T { n: i64 } pub fn make() -> T { return T { n: n::N }; }",
    );
    folder.write("real/n.ceru", "pub const N: i64 = 3;");
    std::os::unix::fs::symlink("real/lib.ceru", folder.join("link.ceru")).unwrap();
    assert_eq!(folder.cerune(&["run", "main.ceru"]).success(), "{n: 3}\n");
}

#[test]
fn the_runtime_cannot_be_imported() {
    Folder::with_main("import \"rt:array\" as raw;").cerune(&["check", "main.ceru"]).failure();
}

#[test]
fn lines_that_end_in_cr_are_not_lost_in_a_comment() {
    let stderr = Folder::with_main(PROGRAM.replace('\n', "\r")).cerune(&["run", "main.ceru"]).failure();
    assert!(stderr.starts_with("cerune: the lines of this file end in CR alone at 1:1"), "{stderr}");
    assert_eq!(Folder::with_main("print(1);\rprint(2); // two\r").cerune(&["run", "main.ceru"]).success(), "1\n2\n");
}

#[test]
fn both_compilers_refuse_a_comment_that_hides_a_line_behind_a_cr() {
    let library = repository("crates/stdlib");
    for (text, is_refused) in [
        ("print(1);\n// one\rprint(2);\nprint(3);\n", true),
        ("fn f() -> void {\r\n    /// one\r    print(2);\r\n}\r\n", true),
        ("// one\r\r// two\r\tprint(2);\n", true),
        ("#!/usr/bin/env cerune\rprint(2);\n", true),
        ("// one\r print(2);\r", true),
        ("// one\r// two\r  \r\r\nprint(2); /* three\rfour */\n", false),
        ("// one\r and more\nprint(2);\n", false),
    ] {
        let folder = Folder::with_main(text);
        let mut verdicts = vec![folder.cerune(&["check", "main.ceru"]), folder.cerune(&["build-exe", "main.ceru"])];
        if can_take(Route::Native) {
            verdicts.push(run(folder.command(&*SELF_HOSTED, &["check", "main.ceru", "--lib"]).arg(&library)));
        }
        for ran in verdicts {
            let has_message = ran.stderr.starts_with("cerune: the lines of this file end in CR alone at ");
            assert_eq!((ran.status == 1, has_message), (is_refused, is_refused), "{text:?}: {ran:?}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_imports_of_an_import_find_one_file_by_every_way_to_it() {
    let folder = Folder::with_main("import \"lib/user.ceru\" as user;\nprint(user::sum());");
    folder.write("deep/real/point.ceru", "pub type Point { x: i64 }");
    std::os::unix::fs::symlink("deep/real", folder.join("door")).unwrap();
    let ways = ["../deep/real", "../door", "../door/../real", "./../deep/../deep/real"];
    let mut user = String::new();
    for (n, way) in ways.iter().enumerate() {
        user += &format!("import \"{way}/point.ceru\" as p{n};\n");
    }
    let body = "a: p0::Point = p1::Point { x: 1 }; b: p2::Point = a; c: p3::Point = b; return c.x;";
    folder.write("lib/user.ceru", format!("{user}pub fn sum() -> i64 {{ {body} }}"));
    assert_eq!(folder.cerune(&["run", "main.ceru"]).success(), "1\n");

    for way in ["missing/../user.ceru", "user.ceru/../../deep/real/point.ceru"] {
        folder.write("lib/user.ceru", format!("import \"{way}\" as other;\npub fn sum() -> i64 {{ return 1; }}"));
        assert!(folder.cerune(&["run", "main.ceru"]).failure().contains(&format!("failed to read `{way}`")));
    }
}
