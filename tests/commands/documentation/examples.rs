//! The examples in comments, under `cerune test`.

use crate::support::Folder;

/// A function whose comment holds `code` between fences, the first of which is on line 2.
fn documented(info: &str, code: &str) -> String {
    let lines: String = code.lines().map(|line| format!("/// {line}\n")).collect();
    format!("/// Doubles.\n/// ```{info}\n{lines}/// ```\npub fn twice(n: i64) -> i64 {{ return 2 * n; }}\n")
}

#[test]
fn an_example_is_held_to_what_it_says() {
    let cases = [
        ("cerune", "import \"main.ceru\" as m;\nprint(m::twice(2)); //> 4", "1 passed"),
        ("cerune", "print(\"anything, //> and no comment\");", "1 passed"),
        ("cerune", "print(1); //> 1\nprint(1 / 0); //! stop division-by-zero", "1 passed"),
        ("cerune no_run", "panic(\"never\");", "1 passed"),
        ("", "not Cerune", "0 passed, 0 failed"),
        ("text", "not Cerune", "0 passed, 0 failed"),
        ("cerune", "print(5); //> 4", "FAILED example of twice in main.ceru:2\n5\nits `//>` comments expect"),
        ("cerune", "print(1); //! stop panic", "should have ended with the runtime error `panic`"),
        ("cerune", "\n  assert(1 == 2);", "assertion-failed at 4:7"),
        ("cerune no_run", "print(missing);", "unknown variable `missing` at 3:11"),
        ("cerune", "extern fn rand() -> i32; print(rand());", "`cerune no_run`"),
        ("cerune", "import \"std:file\" as file; _ = file::exists(\"a\");", "--file-root"),
    ];
    for (info, code, expected) in cases {
        let clean = documented(info, code);
        for text in [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean] {
            let ran = Folder::with_main(text).cerune(&["test", "main.ceru"]);
            assert!(ran.stdout.contains(expected), "{code}: {}{}", ran.stdout, ran.stderr);
            assert_eq!(ran.status, i32::from(!expected.contains("passed")), "{code}");
        }
    }
}

#[test]
fn a_project_runs_each_of_its_examples_once() {
    let folder = Folder::new();
    folder.write("cerune.toml", "[package]\nname = \"own\"\n[dependencies]\nother = { path = \"other\" }");
    let imports = "import \"pkg:own\" as own; import \"pkg:other\" as other;";
    folder.write("lib.ceru", documented("cerune", &format!("{imports} print(own::twice(other::twice(1))); //> 4")));
    folder.write("unused.ceru", "// ```cerune\n// print(1);\n// ```\nimport \"lib.ceru\" as lib;");
    folder.write("other/lib.ceru", documented("cerune", "panic(\"not ours to run\");"));
    assert_eq!(folder.cerune(&["test"]).success(), "2 passed, 0 failed\n");
    assert_eq!(folder.cerune(&["test", "--filter", "twice"]).success(), "1 passed, 0 failed\n");
    assert_eq!(folder.cerune(&["test", "lib.ceru"]).success(), "1 passed, 0 failed\n");
    // Under a limit no manifest is read, for an example either.
    assert_eq!(folder.cerune(&["test", "lib.ceru", "--time-limit", "60"]).status, 1);
}
