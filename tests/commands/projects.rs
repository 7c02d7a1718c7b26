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
        "Hello, world!\n2 passed, 0 failed\n"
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

#[test]
fn c_that_is_replaced_while_it_compiles_is_compiled_again() {
    let swaps = [
        ("", "mv new.c c/side.c", 2),
        ("", "cp -p new.c c/side.c", 2),
        ("", "mv new.h 'my include/side.h'", 2),
        ("cp -p c/side.c old.c; cp -p new.c c/side.c", "cp -p old.c c/side.c", 1),
    ];
    for (before, after, expected) in swaps {
        let folder = mixed_project();
        folder.write("new.c", "int side(void) { return 2; }");
        folder.write("new.h", "#define SIDE 2\n");
        let once = format!("rm first; {before}\ncc \"$@\"; {after}; exit");
        folder.write("compiler", format!("if [ \"$1\" = -c ] && [ -e first ]; then {once}; fi; exec cc \"$@\""));
        let line = "touch first; touch -t 200001010000 new.c new.h; export CC='sh compiler'; $0 build && $0 build run";
        assert_eq!(folder.shell(line).success(), format!("set 1 {expected}\n"), "{after}");
    }
}

#[test]
fn a_new_header_or_library_that_hides_another_is_noticed() {
    let folder = mixed_project();
    assert_eq!(folder.cerune(&["build", "run"]).success(), "set 1 1\n");
    folder.write("c/side.h", "#define SIDE 2\n");
    assert_eq!(folder.cerune(&["build", "run"]).success(), "set 1 2\n");

    let manifest = String::from_utf8(folder.read("cerune.toml")).unwrap();
    folder.write("cerune.toml", manifest.replace("c_sources = [\"c/side.c\"]", "link = [\"side\"]"));
    for (place, value) in [("far", 3), ("near", 4)] {
        folder.write(&format!("{place}/side.c"), format!("int side(void) {{ return {value}; }}"));
        let line =
            format!("(cd {place} && cc -c side.c && ar rc libside.a side.o) && LIBRARY_PATH=near:far $0 build run");
        assert_eq!(folder.shell(&line).success(), format!("set 1 {value}\n"));
    }
}

#[test]
fn a_link_to_a_folder_that_is_pointed_elsewhere_is_noticed() {
    let folder = Folder::with_main("import \"now/n.ceru\" as n; print(n::N);");
    folder.write("cerune.toml", "[package]\nname = \"a\"\n[[executable]]\nname = \"a\"\nentry = \"main.ceru\"");
    for n in [1, 2] {
        folder.write(&format!("v{n}/n.ceru"), format!("pub const N: i64 = {n};"));
        assert_eq!(folder.shell(&format!("ln -sfn v{n} now && $0 build run")).success(), format!("{n}\n"));
    }
}

#[test]
fn builds_at_once_each_run_their_own_program() {
    let folder = Folder::with_main("const WORD: string = build_option(\"word\", \"\"); print(WORD);");
    folder.write("cerune.toml", "[package]\nname = \"a\"\n[[executable]]\nname = \"a\"\nentry = \"main.ceru\"");
    folder.shell("for n in $(seq 16); do $0 build run -D word=$n > $n.txt & done; wait").success();
    for n in 1..=16 {
        assert_eq!(folder.read(&format!("{n}.txt")), format!("{n}\n").as_bytes());
    }
    // A program that is running holds up no build.
    folder.write("main.ceru", "import \"std:io\" as io; print(1); flush(); _ = io::read_all();");
    let mut command = folder.command(CERUNE, &["build", "run"]);
    let mut running = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(running.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(folder.cerune(&["build", "run", "-O"]).success(), "1\n");
    assert!(running.wait().unwrap().success());
}

#[test]
fn what_goes_into_no_product_is_checked() {
    let product = "[[executable]]\nname = \"a\"\nentry = \"main.ceru\"";
    for (rest, file) in [("", "src/lib.ceru"), (product, "src/lib.ceru"), ("", "parts/any.ceru")] {
        let folder = Folder::with_main("print(1);");
        folder.write("cerune.toml", format!("[package]\nname = \"a\"\n{rest}"));
        folder.write(file, "pub fn f() -> void {}");
        assert_eq!(folder.shell("$0 build && $0 build").success(), "");
        folder.write(file, "pub fn f( -> void {}");
        assert!(folder.cerune(&["build"]).failure().contains(file), "{rest} {file}");
    }
    let folder = Folder::with_main("print(1);");
    folder.write("cerune.toml", "[package]\nname = \"a\"\nroot = \"gone.ceru\"");
    assert!(folder.cerune(&["build"]).failure().contains("failed to read gone.ceru"));
    folder.write("cerune.toml", "[package]\nname = \"a\"\nc_sources = [\"a.c\"]");
    folder.write("a.c", "int broken(");
    assert!(folder.cerune(&["build"]).failure().contains("a.c:1"));
}

#[test]
fn every_test_of_the_package_runs_once_and_no_other() {
    let folder = Folder::new();
    let (passing, failing) = ("test \"ours\" { assert(true); }", "test \"not ours\" { assert(false); }");
    folder.write("cerune.toml", "[package]\nname = \"a\"\n[dependencies]\nv = { path = \"vendor\" }");
    folder.write("src/lib.ceru", "pub const N: i64 = 1;");
    folder.write("tests/a.ceru", format!("import \"b.ceru\" as b; import \"../src/lib.ceru\" as lib; {passing}"));
    folder.write("tests/b.ceru", passing);
    folder.write("tests/c.ceru", format!("import \"b.ceru\" as b; {passing}"));
    folder.write("tests/sample.ceru", "// No test here.\nnot a program");
    folder.write("other/cerune.toml", "[package]\nname = \"other\"");
    for file in ["vendor/lib.ceru", "other/lib.ceru", ".hidden/a.ceru"] {
        folder.write(file, failing);
    }
    assert_eq!(folder.cerune(&["build", "test"]).success(), "3 passed, 0 failed\n");
    folder.write("src/deep/more.ceru", failing);
    let ran = folder.cerune(&["build", "test"]);
    assert!(ran.status == 1 && ran.stdout.ends_with("3 passed, 1 failed\n"), "{ran:?}");
}
