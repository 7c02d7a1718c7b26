//! `--watch`, as editors drive it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use crate::support::{CERUNE, Folder, PATIENCE};

struct Watch {
    child: Child,
    lines: Receiver<String>,
}

impl Watch {
    fn start(folder: &Folder, words: &[&str]) -> Self {
        let mut command = folder.command(CERUNE, words);
        let mut child = command.arg("--watch").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (stderr, (sender, lines)) = (BufReader::new(child.stderr.take().unwrap()), channel());
        std::thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    /// All that the next round writes.
    fn round(&self) -> String {
        let mut written = String::new();
        loop {
            let line = self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no round ended after:\n{written}"));
            written += &line;
            if line.starts_with("cerune: built ") || line == "cerune: build failed" {
                return written;
            }
        }
    }

    #[track_caller]
    fn expect(&self, text: &str) {
        let written = self.round();
        assert!(written.contains(text), "expected `{text}` in:\n{written}");
    }

    /// For changes made in several steps, each of which may get a round.
    fn expect_soon(&self, text: &str) {
        while !self.round().contains(text) {}
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn library(name: &str) -> String {
    format!("pub fn value() -> i64 {{ return {name}; }}")
}

fn project() -> Folder {
    let folder = Folder::with_main("import \"parts/lib.ceru\" as lib;\nprint(lib::value());\n");
    folder.write("parts/lib.ceru", library("1"));
    folder
}

/// Each save names another unknown variable, so a round too many would show as the wrong message.
#[test]
fn each_way_of_saving_gives_one_round() {
    let folder = project();
    let path = folder.join("parts/lib.ceru");
    let watch = Watch::start(&folder, &["check", "main.ceru"]);
    watch.expect("cerune: built main.ceru in ");

    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    let mut file = fs::OpenOptions::new().write(true).open(&path).unwrap();
    std::io::Write::write_all(&mut file, library("a").as_bytes()).unwrap();
    file.set_modified(modified).unwrap();
    drop(file);
    watch.expect("`a`");

    folder.write("parts/.lib.ceru.new", library("b"));
    fs::rename(folder.join("parts/.lib.ceru.new"), &path).unwrap();
    watch.expect("`b`");

    folder.write("parts/unrelated.ceru", "");
    folder.write("parts/lib.ceru", library("2"));
    watch.expect("(1 of 2 functions)");

    fs::rename(&path, folder.join("parts/lib.ceru~")).unwrap();
    folder.write("parts/lib.ceru", library("c"));
    watch.expect_soon("`c`");
}

#[test]
fn files_and_folders_may_vanish_and_return() {
    let folder = project();
    let watch = Watch::start(&folder, &["test", "main.ceru"]);
    watch.expect("cerune: built");
    fs::remove_dir_all(folder.join("parts")).unwrap();
    watch.expect_soon("failed to read `parts/lib.ceru`");
    folder.write("parts/lib.ceru", library("a"));
    watch.expect_soon("`a`");

    fs::remove_file(folder.join("main.ceru")).unwrap();
    watch.expect_soon("failed to read main.ceru");
    folder.write("main.ceru", "print(1);");
    watch.expect_soon("cerune: built");

    // It changes while nothing imports it.
    folder.write("parts/lib.ceru", library("b"));
    folder.write("main.ceru", "import \"parts/lib.ceru\" as lib;");
    watch.expect_soon("`b`");
}

#[test]
#[cfg(unix)]
fn a_link_that_is_pointed_elsewhere_is_followed() {
    let folder = Folder::with_main("import \"lib.ceru\" as lib;");
    for name in ["a", "b"] {
        folder.write(&format!("{name}/real.ceru"), library(name));
        std::os::unix::fs::symlink(format!("{name}/real.ceru"), folder.join(&format!("to-{name}"))).unwrap();
    }
    fs::rename(folder.join("to-a"), folder.join("lib.ceru")).unwrap();
    let watch = Watch::start(&folder, &["check", "main.ceru"]);
    watch.expect("`a`");
    fs::rename(folder.join("to-b"), folder.join("lib.ceru")).unwrap();
    watch.expect("`b`");
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_executable_follows_each_save() {
    let folder = project();
    let watch = Watch::start(&folder, &["build-exe", "main.ceru", "-o", "app"]);
    watch.expect("cerune: built app in ");
    assert_eq!(folder.start("app", &[]).success(), "1\n");

    folder.write("parts/lib.ceru", library("1 / 0"));
    watch.expect("(1 of ");
    assert!(folder.start("app", &[]).failure().contains("lib.ceru:1:32"));

    folder.write("parts/lib.ceru", format!("// Now a line lower.\n{}", library("1 / 0")));
    watch.expect("(0 of ");
    assert!(folder.start("app", &[]).failure().contains("lib.ceru:2:32"));

    let before = folder.read("app");
    folder.write("parts/lib.ceru", library("("));
    watch.expect("cerune: build failed");
    assert_eq!(folder.read("app"), before);
}

#[test]
#[cfg(unix)]
fn a_folder_on_the_way_may_be_swapped() {
    for (setup, swap) in [
        ("mv one now", "mv now old && mv two now"),
        ("ln -s one now", "ln -sfn two now"),
        ("ln -s one middle && ln -s middle now", "ln -sfn two middle"),
    ] {
        let folder = Folder::with_main("import \"now/in/deep/lib.ceru\" as lib;");
        folder.write("one/in/deep/lib.ceru", library("a"));
        folder.write("two/in/deep/lib.ceru", library("b"));
        folder.shell(setup).success();
        let watch = Watch::start(&folder, &["check", "main.ceru"]);
        watch.expect("`a`");
        folder.shell(swap).success();
        watch.expect_soon("`b`");
        folder.write("now/in/deep/lib.ceru", library("c"));
        watch.expect_soon("`c`");
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn c_headers_and_packages_are_followed() {
    let builds: [(&[&str], _); 3] = [
        (&["build-exe", "main.ceru", "one/k.c", "-I", "one/include"], "main"),
        (&["build-exe", "main.ceru"], "main"),
        (&["build"], "cerune-out/app"),
    ];
    for (words, program) in builds {
        let folder = Folder::with_main("import \"pkg:k\" as k; print(k::get());");
        let manifest = "[package]\nname = \"app\"\n[dependencies]\nk = { path = \"k\" }";
        folder.write("cerune.toml", format!("{manifest}\n[[executable]]\nname = \"app\"\nentry = \"main.ceru\""));
        folder.write("one/cerune.toml", "[package]\nname = \"k\"\nc_sources = [\"k.c\"]\ninclude = [\"include\"]");
        folder.write("one/lib.ceru", "extern fn k() -> i32; pub fn get() -> i32 { return k(); }");
        folder.write("one/k.c", "#include \"k.h\"\nint k(void) { return K; }");
        folder.write("two/lib.ceru", "pub fn get() -> i32 { return 5; }");
        folder.shell("mkdir one/include && ln -s one k").success();
        let watch = Watch::start(&folder, words);
        watch.expect("build failed");
        for (edit, expected) in [
            ("echo '#define K 1' > one/include/k.h", "1\n"),
            ("echo '#define K 2' > one/include/k.h", "2\n"),
            ("echo '#define K 3' > one/k.h", "3\n"),
            ("echo 'int k(void) { return 4; }' > one/k.c", "4\n"),
            ("ln -sfn two k", "5\n"),
        ] {
            folder.shell(edit).success();
            watch.expect_soon("cerune: built");
            while folder.start(program, &[]).stdout != expected {
                watch.expect_soon("cerune: built");
            }
        }
    }
}

#[test]
fn a_new_file_of_tests_is_found() {
    let folder = Folder::with_main("");
    folder.write("cerune.toml", "[package]\nname = \"a\"");
    let watch = Watch::start(&folder, &["build", "test"]);
    watch.expect("cerune: built");
    folder.write("tests/new.ceru", "test \"new\" { assert(a); }");
    watch.expect_soon("`a`");
}
