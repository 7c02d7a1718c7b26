//! Commands that are given no file in a project, and those that open a page.

use crate::support::Folder;

const MANIFEST: &str =
    "[package]\nname = \"app\"\n[options]\nword = \"set\"\n[dependencies]\nother = { path = \"other\" }\n";
const EXECUTABLE: &str = "[[executable]]\nname = \"app\"\nentry = \"src/main.ceru\"\n";

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("cerune.toml", [MANIFEST, EXECUTABLE].concat());
    folder.write(
        "src/main.ceru",
        r#"import "lib.ceru" as lib; import "pkg:other" as other; import "std:env" as env;
        const WORD: string = build_option("word", "unset");
        print(f"{WORD} {lib::ONE + other::TWO} {env::args()}");"#,
    );
    folder.write("src/lib.ceru", "pub const ONE: i64 = 1;\n");
    folder.write("tests/one.ceru", "import \"../src/lib.ceru\" as lib;\ntest \"one\" {assert(lib::ONE==1);}");
    folder.write("other/lib.ceru", "pub const TWO:i64=2;");
    folder
}

#[test]
fn run_takes_the_executable_with_its_options_from_any_folder() {
    let folder = project();
    assert_eq!(folder.shell("cd tests && $0 run -- a").success(), "set 3 [\"a\"]\n");
    assert_eq!(folder.cerune(&["run", "-D", "word=given"]).success(), "given 3 []\n");
    assert!(folder.cerune(&["run", "-D", "wrod=given"]).failure().contains("wrod"));
    assert!(!folder.join("cerune-out").exists());
    assert!(folder.cerune(&["run", "--time-limit", "60"]).failure().contains("no manifest is read"));

    let second = "[[executable]]\nname = \"tool\"\nentry = \"tests/one.ceru\"\n";
    folder.write("cerune.toml", [MANIFEST, EXECUTABLE, second].concat());
    assert!(folder.cerune(&["run"]).failure().contains("app, tool"));
    folder.write("cerune.toml", MANIFEST);
    assert!(folder.cerune(&["run"]).failure().contains("no `[[executable]]`"));
}

#[test]
fn run_stays_in_the_sandbox() {
    let folder = project();
    let word = "const WORD: string = build_option(\"word\", \"\");";
    folder.write("src/main.ceru", format!("{word} extern fn rand() -> i32; print(rand());"));
    assert!(folder.cerune(&["run"]).failure().contains("`cerune build run`"));
    folder.write("src/main.ceru", format!("import \"std:file\" as file; {word} print(file::exists(\"a\"));"));
    assert!(folder.cerune(&["run"]).failure().contains("--file-root"));
}

#[test]
fn check_and_test_take_the_whole_project() {
    let folder = project();
    assert_eq!(folder.cerune(&["check"]).success(), "OK src/main.ceru\nOK tests/one.ceru\n");
    assert_eq!(folder.cerune(&["test"]).success(), "1 passed, 0 failed\n");
    assert!(folder.cerune(&["check", "-D", "wrod=1"]).failure().contains("wrod"));
    folder.write("src/lib.ceru", "pub const ONE: i64 = shared_mistake;");
    folder.write("tests/two.ceru", "test \"two\" { own_mistake(); }");
    let errors = folder.cerune(&["check", "--diagnostic-format", "json"]).failure();
    assert!(
        errors.lines().count() == 2 && errors.contains("shared_mistake") && errors.contains("own_mistake"),
        "{errors}"
    );
}

#[test]
fn fmt_saves_the_projects_own_files() {
    let folder = project();
    let complaint = folder.cerune(&["fmt", "--check"]).failure();
    assert_eq!(complaint, "cerune: src/main.ceru needs formatting\ncerune: tests/one.ceru needs formatting\n");
    assert_eq!(folder.shell("cd src && $0 fmt && $0 fmt --check").success(), "");
    assert!(String::from_utf8(folder.read("tests/one.ceru")).unwrap().contains("lib::ONE == 1"));
    assert_eq!(folder.read("other/lib.ceru"), b"pub const TWO:i64=2;");
}

#[test]
fn outside_a_project_a_file_is_needed() {
    for command in ["check", "run", "test", "fmt", "doc"] {
        assert!(Folder::new().cerune(&[command]).failure().contains("name a file"), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_page_is_handed_to_the_browser() {
    let folder = Folder::with_main("print(1);");
    folder.write("bin/xdg-open", "#!/bin/sh\ntest -f \"$1\" && echo \"$1\" >opened");
    let opened = |words: &str| {
        folder.shell(&format!("chmod +x bin/* && TMPDIR=$PWD/bin PATH=$PWD/bin $0 {words} --open")).success();
        String::from_utf8(folder.read("opened")).unwrap()
    };
    assert!(opened("observe main.ceru -o out").ends_with("/out/index.html\n"));
    assert!(opened("observe main.ceru").ends_with("/stages/index.html\n"));
    assert!(opened("doc std:map").ends_with("/cerune-out/doc/std-map.html\n"));
    let complaint = folder.shell("PATH=$PWD/none $0 doc std: --open").failure();
    assert!(complaint.contains("wrote cerune-out/doc/index.html, but failed to start a browser"), "{complaint}");
}
