//! Output files: whole, the same every time, and never over an input.

use std::process::Stdio;

use cerune::{Compilation, Options, with_workers};
use cerune_base::{Platform, Target};

use crate::support::{CERUNE, Folder, run};

fn many_files(folder: &Folder, prefix: &str) {
    let mut main = String::new();
    for n in 0..12 {
        let library = format!(
            "import \"std:array\" as array; pub type T {{ n: [u8; {}], s: string }}\n\
             pub fn f<V>(v: V) -> [V] {{ mut a: [V] = []; array::push(&a, v); return a; }}\n\
             pub fn g(n: u8) -> [T] {{ return f(T {{ n: [n + {n}; {0}], s: f\"{{n}} of {n}\" }}); }}",
            n + 1
        );
        folder.write(&format!("{prefix}/lib/m{n}.ceru"), library);
        main = format!("import \"lib/m{n}.ceru\" as m{n};\n{main}print(m{n}::g({n}));\n");
    }
    folder.write(&format!("{prefix}/main.ceru"), main);
}

#[test]
fn output_depends_on_neither_threads_nor_folder() {
    let folder = Folder::new();
    many_files(&folder, "one");
    many_files(&folder, "some other/フォルダ");
    for command in
        ["build-exe", "emit-asm", "emit-pir", "emit-mir", "emit-ir", "emit-c", "emit-llvm", "emit-qbe", "emit-wat"]
    {
        folder.cerune(&[command, "one/main.ceru", "-j", "1", "-o", "first"]).success();
        for threads in ["2", "7"] {
            let mut elsewhere =
                folder.command(CERUNE, &[command, "../main.ceru", "-j", threads, "-o", "../../../again"]);
            run(elsewhere.current_dir(folder.join("some other/フォルダ/lib"))).success();
            assert!(folder.read("first") == folder.read("again"), "{command} -j {threads}");
        }
    }
}

#[test]
fn hello_is_small_and_named_after_its_entry() {
    let folder = Folder::with_main("print(\"hello\");");
    folder.cerune(&["build-exe", "main.ceru"]).success();
    assert_eq!(folder.start("main", &[]).success(), "hello\n");
    assert!(folder.read("main").len() <= 16 * 1024, "{} bytes", folder.read("main").len());
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::with_main("import \"lib.ceru\" as lib;");
    folder.write("lib.ceru", "pub fn f() -> void {}");
    folder.write("script", "print(1);");
    folder.write("side.c", "int side;");
    folder.write("cerune.toml", "[package]\nname = \"a\"");
    folder.shell("cc -c side.c && ar rc libside.a side.o").success();
    for words in [
        &["build-exe", "main.ceru", "-o", "./main.ceru"][..],
        &["emit-ir", "main.ceru", "-o", "lib.ceru"],
        &["build-exe", "script"],
        &["emit-tokens", "main.ceru", "-o", "lib.ceru"],
        &["emit-ast", "main.ceru", "-o", "cerune.toml"],
        &["build-exe", "main.ceru", "-o", "cerune.toml"],
        &["build-exe", "main.ceru", "-L", ".", "-l", "side", "-o", "libside.a"],
        &["cc", "main.ceru", "side.c", "-o", "main.ceru"],
        &["cc", "main.ceru", "side.c", "-o", "lib.ceru"],
        &["cc", "main.ceru", "side.o", "-o", "side.o"],
        &["cc", "-c", "main.ceru", "side.c", "-oside.c"],
    ] {
        assert!(folder.cerune(words).failure().contains("one of the inputs"), "{words:?}");
    }
    assert_eq!(folder.read("lib.ceru"), b"pub fn f() -> void {}");
    folder.shell("for n in 1 2; do $0 cc -MT main.o -c main.ceru -o main.o || exit; done").success();
}

#[test]
fn no_source_or_stranger_is_overwritten() {
    let folder = Folder::with_main("export fn one() -> i64 { return 1; }");
    folder.write("side.c", "#include \"side.h\"\n#include \"table\"\nint main(void) { return 0; }\n");
    let precious = "/* Written by hand. */\n";
    for (file, words, message) in [
        ("main", "build-exe main.ceru", "is no earlier output"),
        ("main.o", "build-obj main.ceru", "is no earlier output"),
        ("main.o", "cc -c main.ceru", "is no earlier output"),
        ("libmain.a", "build-lib main.ceru", "is no earlier output"),
        ("other.ceru", "build-exe main.ceru -o other.ceru", "a source file"),
        ("other.ceru", "emit-c main.ceru -o other.ceru", "a source file"),
        ("other.ceru", "emit-ast main.ceru -o other.ceru", "a source file"),
        ("other.c", "build-image main.ceru -o other.c", "a source file"),
        ("side.h", "cc main.ceru side.c -o side.h", "a source file"),
        ("table", "build-exe main.ceru side.c -o table", "one of the inputs"),
        ("side.h", "build-exe main.ceru side.c -o side.h", "one of the inputs"),
    ] {
        folder.write(file, precious);
        let stderr = folder.shell(&format!("$0 {words}")).failure();
        assert!(stderr.contains(message) && folder.read(file) == precious.as_bytes(), "{words}: {stderr}");
    }
    folder.shell("$0 build-exe main.ceru -o main && $0 emit-c main.ceru -o other.c").success();
}

#[test]
fn each_default_name_replaces_an_earlier_output() {
    let folder = Folder::with_main("export fn one() -> i64 { return 1; }");
    for target in ["x86_64-unknown-linux-gnu", "x86_64-pc-windows-msvc", "wasm32-wasip1"] {
        for command in ["build-exe", "build-obj", "build-lib", "build-lib --shared"] {
            let line = format!("$0 {command} main.ceru --target {target}");
            folder.shell(&format!("{line} && {line}")).success();
        }
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_keeps_its_mode_and_owner() {
    use std::os::unix::fs::{MetadataExt, chown};

    let folder = Folder::with_main("print( 1 );");
    folder.write("cerune.toml", "[package]\nname = \"a\"\n");
    folder.write("part/lib.ceru", "");
    let access = |name| folder.join(name).metadata().map(|file| (file.mode() & 0o777, file.uid(), file.gid())).unwrap();
    for (file, words, mode) in [
        ("out", "emit-c main.ceru -o out", 0o640),
        ("out", "build-exe main.ceru -o out", 0o750),
        ("main.ceru", "fmt --write main.ceru", 0o640),
        ("cerune.toml", "fetch --save part part", 0o640),
    ] {
        let line = format!("CERUNE_CACHE_DIR=cache $0 {words}");
        folder.shell(&format!("touch {file} && chmod 444 {file}")).success();
        let old = folder.read(file);
        assert!(folder.shell(&line).failure().contains("read-only") && folder.read(file) == old, "{words}");

        folder.shell(&format!("chmod 640 {file}")).success();
        // Only root can give it away, and anyone else's stays theirs.
        _ = chown(folder.join(file), Some(1234), Some(5678));
        let (_, owner, group) = access(file);
        folder.shell(&line).success();
        assert_eq!(access(file), (mode, owner, group), "{words}");
        assert_ne!(folder.read(file), old);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_access_list_is_kept() {
    let folder = Folder::with_main("print(1);");
    folder.write("out", "old");
    // Version 2, and then tag, rights and id: the owner, user 1234, the group with no rights, the mask, and others.
    let entries = [(1, 6, u32::MAX), (2, 6, 1234), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)];
    let words = entries.into_iter().flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
    let list: Vec<u8> = [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect();
    let (path, name) = (folder.join("out"), "system.posix_acl_access");
    if rustix::fs::setxattr(&path, name, &list, rustix::fs::XattrFlags::empty()).is_err() {
        return eprintln!("skipped: this file system has no access lists");
    }
    folder.cerune(&["emit-c", "main.ceru", "-o", "out"]).success();
    let mut kept = [0; 64];
    let size = rustix::fs::getxattr(&path, name, &mut kept[..]).unwrap();
    assert_eq!(kept[..size], list);
}

#[cfg(target_os = "linux")]
#[test]
fn a_link_is_written_through() {
    let folder = Folder::with_main("print(1);");
    let listing = folder.cerune(&["emit-ir", "main.ceru"]).success();
    folder.shell("mkdir real && ln -s second first && ln -s real/out second").success();
    for _ in ["missing", "there"] {
        folder.cerune(&["emit-ir", "main.ceru", "-o", "first"]).success();
        assert!(folder.join("first").is_symlink() && folder.join("second").is_symlink());
        assert_eq!(folder.read("real/out"), listing.as_bytes());
    }
    folder.shell("ln -s /proc/self/fd/1 stream && (echo before; $0 emit-ir main.ceru -o stream) >> log").success();
    assert_eq!(folder.read("log"), format!("before\n{listing}").as_bytes());
    assert!(folder.shell("ln -s loop loop && $0 emit-ir main.ceru -o loop").failure().contains("failed to write loop"));
}

#[test]
fn a_compile_error_leaves_the_old_output() {
    let folder = Folder::with_main("print(missing);");
    folder.write("out", "old");
    folder.cerune(&["build-exe", "main.ceru", "-o", "out"]).failure();
    assert_eq!(folder.read("out"), b"old");
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let folder = Folder::with_main("print(1);");
    for output in ["missing/out", ".", "main.ceru/out"] {
        assert!(
            folder
                .cerune(&["build-exe", "main.ceru", "-o", output])
                .failure()
                .starts_with(&format!("cerune: failed to write {output}: "))
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_running_program_can_be_rebuilt_and_started_at_once() {
    let folder = Folder::with_main("import \"std:io\" as io; _ = io::read_all();");
    folder.cerune(&["build-exe", "main.ceru"]).success();
    let mut waiting = folder.command(folder.join("main"), &[]).stdin(Stdio::piped()).spawn().unwrap();
    folder.write("main.ceru", "print(2);");
    folder.cerune(&["build-exe", "main.ceru"]).success();
    assert_eq!(folder.start("main", &[]).success(), "2\n");
    assert!(waiting.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure_with_a_message() {
    let folder = Folder::with_main("print(1);");
    folder.cerune(&["build-exe", "main.ceru"]).success();
    for line in ["\"$0\" emit-ir main.ceru", "\"$0\" run main.ceru", "\"$0\" run-mir main.ceru", "./main"] {
        // Standard error goes by a pipe, which the limit on files does not reach.
        let said = folder.shell(&format!("(trap '' XFSZ; ulimit -f 0; {line} > full; echo $?) 2>&1 | cat")).success();
        assert!(said.starts_with("cerune: ") && said.ends_with("\n1\n"), "{line}: {said}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_is_cut_short_leaves_only_the_old_output() {
    let folder = Folder::with_main("print(1);");
    folder.write("out", "old");
    let message = folder.shell("ulimit -f 1; \"$0\" build-exe main.ceru -o out").failure();
    assert_eq!(message, "cerune: failed to write out: file too large\n");
    assert_eq!((folder.read("out"), folder.path().read_dir().unwrap().count()), (b"old".to_vec(), 2));
}

#[test]
fn a_closed_pipe_ends_a_program_quietly() {
    let folder = Folder::with_main("while true { print(\"again and again\"); }");
    for command in ["run", "run-mir", "run-native"] {
        let mut child = folder
            .command(CERUNE, &[command, "main.ceru"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), &done.stderr[..]), (Some(1), &b""[..]), "{command}");
    }
}

#[test]
fn a_scratch_folder_that_cannot_be_made_is_named_by_its_parent() {
    let message = Folder::with_main("").shell("TMPDIR=missing $0 run-native main.ceru").failure();
    assert!(message.contains("a folder in missing: ") && !message.contains("at path"), "{message}");
}

#[test]
fn an_executable_that_is_written_in_parts_is_the_one_that_is_linked_whole() {
    // Code, text and pointers each pass the end of a part.
    let numbers: Vec<_> = (0..12_000).map(|n| format!("\"{n:020}\"")).collect();
    let steps = "    sum = (sum * 3 + byte_len(ALL[sum])) % 12000;\n".repeat(4000);
    let text = format!("const ALL: [string] = [{}];\nmut sum: = 0;\n{steps}print(ALL[sum]);", numbers.join(", "));
    let folder = Folder::with_main(text);
    folder.cerune(&["build-exe", "main.ceru"]).success();

    let options =
        Options { platform: Some(Platform::Linux), is_native: true, ..Options::new(folder.join("main.ceru")) };
    let whole = with_workers(None, || {
        let mut compilation = Compilation::new(options);
        assert!(compilation.update().unwrap().is_empty());
        compilation.executable(Target::Linux).unwrap()
    });
    assert!(folder.read("main") == whole.unwrap());
    let sum = (0..4000).fold(0, |sum, _| (sum * 3 + 20) % 12_000);
    assert_eq!(folder.start("main", &[]).success(), format!("{sum:020}\n"));
}

#[test]
fn the_errors_of_cycles_depend_on_neither_threads_nor_importers() {
    let folder = Folder::new();
    folder
        .write("cycle.ceru", "pub const A: i64 = B;\npub const B: i64 = A;\npub type S { t: T }\npub type T { s: S }");
    let mut main = String::new();
    for (n, (constant, ty)) in [("B", "T"), ("A", "S")].into_iter().cycle().take(24).enumerate() {
        let user = format!("import \"cycle.ceru\" as c;\nconst N: i64 = c::{constant};\ntype U {{ part: c::{ty} }}");
        folder.write(&format!("user{n}.ceru"), user);
        main += &format!("import \"user{n}.ceru\" as user{n};\n");
    }
    folder.write("main.ceru", main);
    let errors = folder.cerune(&["check", "main.ceru", "-j", "1"]).failure();
    assert!(errors.contains("`A` depends on itself") && errors.contains("`S` contains itself"), "{errors}");
    assert!(!errors.contains("`B` depends on itself"), "{errors}");
    for threads in ["2", "7"] {
        assert_eq!(folder.cerune(&["check", "main.ceru", "-j", threads]).failure(), errors);
    }
}
