//! `init`, `build` and the cache of results.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{CERUNE, Folder};

fn mixed_project() -> Folder {
    let folder = Folder::new();
    folder.write("cerune.toml", "[package]\nname = \"mixed\"\n\n[[executable]]\nname = \"app\"\nentry = \"main.ceru\"\nc_sources = [\"c/side.c\"]\ninclude = [\"my include\"]\n\n[[library]]\nname = \"twice\"\nentry = \"twice.ceru\"\nshared = true\n\n[options]\nword = \"set\"\n");
    folder.write("main.ceru", "import \"n.ceru\" as n; extern fn side() -> i32;\nconst WORD: string = build_option(\"word\", \"unset\");\nprint(f\"{WORD} {n::N} {side()}\");\ntest \"calls C\" { assert(side() == 1); }");
    folder.write("n.ceru", "pub const N: i64 = 1;");
    folder.write(
        "twice.ceru",
        "export fn twice(n: i64) -> i64 { return 2 * n; }\ntest \"doubles\" { assert(twice(2) == 4); }",
    );
    folder.write("c/side.c", "#include \"side.h\"\nint side(void) { return SIDE; }");
    folder.write("my include/side.h", "#define SIDE 1\n");
    folder
}

#[test]
fn a_new_project_builds_runs_and_passes_its_test() {
    let folder = Folder::new();
    folder.cerune(&["init", "my app"]).success();
    assert_eq!(
        folder.shell("cd 'my app/src' && $0 build run && $0 build test && $0 fmt --check .").success(),
        "Hello, world!\n1 passed, 0 failed\n"
    );
    assert!(folder.cerune(&["init", "my app"]).failure().contains("already exists"));
    assert!(folder.cerune(&["build"]).failure().contains("cerune init"));
}

#[test]
fn each_kind_of_change_is_noticed_and_nothing_else_rebuilds() {
    let folder = mixed_project();
    let output = |words: &[&str]| folder.cerune(&[&["build", "run"], words].concat()).success();
    let written = || folder.join("cerune-out/app").metadata().unwrap().modified().unwrap();
    folder.cerune(&["build"]).success();
    assert!(folder.join("cerune-out/libtwice.so").is_file() && folder.join("cerune-out/twice.h").is_file());
    assert_eq!(folder.cerune(&["build", "test"]).success(), "2 passed, 0 failed\n");
    let first = written();
    folder.write("n.ceru", "pub const N: i64 = 1;");
    assert_eq!((output(&[]), written()), ("set 1 1\n".into(), first));

    // The same size and the same time, but other text.
    let time = folder.join("n.ceru").metadata().unwrap().modified().unwrap();
    folder.write("n.ceru", "pub const N: i64 = 2;");
    std::fs::File::open(folder.join("n.ceru")).unwrap().set_modified(time).unwrap();
    assert_eq!(output(&[]), "set 2 1\n");
    folder.write("my include/side.h", "#define SIDE 3\n");
    assert_eq!(output(&[]), "set 2 3\n");
    assert_eq!(output(&["-D", "word=flag"]), "flag 2 3\n");
    assert_eq!(output(&[]), "set 2 3\n");
}

#[test]
fn a_damaged_cache_or_output_and_builds_at_once_give_the_right_program() {
    let folder = mixed_project();
    for damage in [
        "true",
        "truncate -s 100 cerune-out/.cache/*",
        "truncate -s 100 cerune-out/.cache/*.o cerune-out/app",
        "sed -i 's/\"[0-9a-f]/\"x/' cerune-out/.cache/*.record",
        "rm -r cerune-out",
    ] {
        let line = format!("{damage}; for n in 1 2 3; do $0 build run & done; wait");
        assert_eq!(folder.shell(&line).stdout, "set 1 1\n".repeat(3), "{damage}");
    }
}

#[test]
fn watching_follows_cerune_c_headers_and_the_manifest() {
    let folder = mixed_project();
    let mut watcher = folder.command(CERUNE, &["build", "--watch"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut rounds = BufReader::new(watcher.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("cerune: built "));
    let manifest = String::from_utf8(folder.read("cerune.toml")).unwrap().replace("\"set\"", "\"new\"");
    rounds.next();
    for (file, text, expected) in [
        ("n.ceru", "pub const N: i64 = 5;", "set 5 1\n"),
        ("my include/side.h", "#define SIDE 6\n", "set 5 6\n"),
        ("cerune.toml", &manifest, "new 5 6\n"),
    ] {
        folder.write(file, text);
        assert!(rounds.by_ref().take(3).any(|_| folder.start("cerune-out/app", &[]).stdout == expected), "{file}");
    }
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
}

#[test]
fn a_fault_in_the_manifest_is_named_with_its_line() {
    let faults = [
        ("[[executable]]\nname = \"a\"\nentyr = \"a.ceru\"", "unknown key `entyr`", 5),
        ("[[executable]]\nname = \"../a\"\nentry = \"a.ceru\"", "the name `../a`", 4),
        ("[executable]", "`[[executable]]`", 3),
        ("[options]\nratio = 1.5", "`ratio` must be", 4),
        ("[dependencies]\nx = { git = \"x.git\" }", "no `hash`", 4),
        ("root = ", "", 3),
    ];
    for (text, message, line) in faults {
        let folder = Folder::new();
        folder.write("cerune.toml", format!("\u{feff}[package]\nname = \"a\"\n{text}").replace('\n', "\r\n"));
        let stderr = folder.cerune(&["build"]).failure();
        assert!(stderr.contains(message) && stderr.contains(&format!("cerune.toml:{line}:")), "{stderr}");
    }
}

#[test]
fn a_word_that_does_not_apply_is_named() {
    let folder = mixed_project();
    for (words, message) in [
        ("test nope", "`build test` takes no name"),
        ("test -- a", "takes no `--`"),
        ("-- x", "takes no `--`"),
        ("--filter x", "`build` takes no `--filter`"),
        ("run --via wasm", "takes no `--via`"),
        ("run --watch", "takes no `--watch`"),
        ("test -D z=1", "`-D z` is read by no"),
        ("run nope", "is called `nope`"),
        ("run --target wasm32-wasip1", "`--target wasm32-wasip1`"),
        ("--target wasm32-wasip1", "app.wasm has C in it"),
        ("--target wasm32-wasip1 --linker cc", "`--linker` is for native code"),
    ] {
        let stderr = folder.shell(&format!("$0 build {words}")).failure();
        assert!(stderr.contains(message), "{words}: {stderr}");
    }
    folder.cerune(&["build", "test", "-D", "word=read", "-D", "z?=1"]).success();
}

#[test]
fn two_products_may_not_write_one_file() {
    let folder = Folder::with_main("export fn one() -> i64 { return 1; }");
    folder.write("other.ceru", "export fn two() -> i64 { return 2; }");
    let product = |kind: &str, entry: &str| format!("[[{kind}]]\nname = \"z\"\nentry = \"{entry}.ceru\"\n");
    let manifest = |entry: &str| {
        let products = [product("executable", "main"), product("library", "main"), product("library", entry)];
        folder.write("cerune.toml", format!("[package]\nname = \"z\"\n{}shared = true", products.concat()));
    };
    manifest("main");
    folder.cerune(&["build"]).success();
    assert!(folder.cerune(&["build", "--target", "wasm32-wasip1"]).failure().contains("z.wasm; give one another"));
    manifest("other");
    assert!(folder.cerune(&["build"]).failure().contains("z.h; give one another"));
}
