//! C, LLVM, QBE and WebAssembly output, in the hands of the tools that it is written for.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fmt::Write;
use std::process::Command;

use cerune::route::{Job, Route};

use crate::support::{CERUNE, Folder, Ran, can_take, run, skip, tool};

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const ARM_LINUX: &str = "aarch64-unknown-linux-gnu";
const TEXT_ROUTES: [Route; 4] = [Route::C, Route::Llvm, Route::Qbe, Route::Wat];

/// Touches most of the runtime, and ends in a stop.
pub const TOUR: &str = r#"
import "std:env" as env; import "std:file" as file; import "std:map" as map; import "std:math" as math;
import "std:text" as text; import "std:time" as time;
enum Tree { Leaf { weight: f32 }, Node { name: string, children: [Tree] } }
fn grow(depth: u8) -> Tree {
    return if depth == 0 { Tree::Leaf { weight: -0.5 } } else { Tree::Node { name: f"??/{depth}", children: [grow(depth - 1)] } };
}
fn sum_of_products(a: f64, b: f64, c: f64) -> f64 { return a * b + c; }
mut counts: map::Map<string, i64> = map::new();
for (word: in text::split("b a b", " ")) { map::insert(&counts, word, map::get_or(counts, word, 0) + 1); }
near: = 1.0 + f64(array_len(env::args())) / 1073741824.0;
print(f"{map::keys(counts)} {map::values(counts)} {grow(1)} {grow(2) == grow(2)} {env::args()}");
print([sum_of_products(near, 2.0 - near, -1.0), math::sqrt(near * near), 0.0 / (near - near), -(near - near)]);
print(f"{file::make_dir("d")} {file::write("d/é", "x")} {file::list("d")} {file::read("d/é")} {file::remove("d/é")}");
print(file::remove("d") == Result::Ok { value: time::now_ns() >= 0 });
print(1i8 << i8(byte_len("seven..")));
"#;
const TOUR_OUTPUT: &str = r#"["b", "a"] [2, 1] Node{name: "??/1", children: [Leaf{weight: -0.5}]} true ["日本"]
[0, 1.0000000009313226, NaN, -0]
Ok{value: true} Ok{value: 1} Ok{value: ["é"]} Ok{value: "x"} Ok{value: true}
true
"#;

#[track_caller]
pub fn assert_tour(mut command: Command) {
    let ran = run(command.arg("日本").env("WINEDEBUG", "-all").env("LC_ALL", "C.UTF-8"));
    assert_eq!(ran.stdout, TOUR_OUTPUT, "{command:?}: {}", ran.stderr);
    assert!(ran.failure().starts_with("cerune: runtime-v1 code=integer-overflow "), "{command:?}");
}

fn emitted(text: &str, words: &[&str]) -> Folder {
    let folder = Folder::with_main(text);
    folder.cerune(&[words, &["main.ceru"]].concat()).success();
    folder
}

/// Runs a command line, which must succeed in silence. False if its tool is missing.
#[track_caller]
fn build(folder: &Folder, line: &str) -> bool {
    let words: Vec<&str> = line.split(' ').collect();
    let Some(program) = tool(words[0]) else { return false };
    assert_eq!(
        run(&mut folder.command(program, &words[1..])),
        Ran { status: 0, stdout: "".into(), stderr: "".into() },
        "{line}"
    );
    true
}

fn take(route: Route, folder: &Folder, flags: &[&str]) -> Ran {
    let (source, flags) = (&folder.join("main.ceru"), &Vec::from_iter(flags.iter().map(Into::into)));
    let job = Job { cerune: CERUNE.as_ref(), source, scratch: folder.path(), flags, file_root: None };
    run(&mut route.prepare(&job).unwrap_or_else(|error| panic!("{route}: {error}")))
}

#[test]
fn c_compilers_agree_and_have_nothing_to_warn_of() {
    let folder = emitted(TOUR, &["emit-c", "-o", "main.c"]);
    let fused = if is_x86_feature_detected!("fma") { "-mfma" } else { "-g0" };
    let sanitized = "-fsanitize=address,undefined -fno-sanitize-recover=all";
    let compilers = [
        "gcc -O0 -std=c11",
        &format!("gcc -O2 {fused}"),
        &format!("clang-19 -O2 {fused}"),
        &format!("clang-19 -std=c11 {sanitized}"),
        "tcc",
    ];
    for compiler in compilers {
        if build(&folder, &format!("{compiler} -Wall -Wextra main.c -o main -lm")) {
            let mut command = folder.command(folder.join("main"), &[]);
            command.env("ASAN_OPTIONS", "detect_leaks=0");
            assert_tour(command);
        }
    }
}

#[test]
fn c_and_llvm_output_runs_on_windows() {
    let Some(wine) = tool("wine") else { return };
    let folder = emitted(TOUR, &["emit-c", "-o", "main.c"]);
    folder.cerune(&["emit-llvm", "main.ceru", "--target", WINDOWS, "-o", "main.ll"]).success();
    if build(&folder, "x86_64-w64-mingw32-gcc -O1 -Wall -Wextra main.c -o c.exe") {
        assert_tour(folder.command(&wine, &["c.exe"]));
    }
    if build(&folder, "clang-19 --target=x86_64-w64-mingw32 -Wno-override-module -c main.ll -o main.o")
        && build(&folder, "x86_64-w64-mingw32-gcc main.o -o llvm.exe")
    {
        assert_tour(folder.command(&wine, &["llvm.exe"]));
    }
}

#[test]
fn llvm_and_qbe_output_runs_on_aarch64() {
    let Some(qemu) = tool("qemu-aarch64") else { return };
    let folder = emitted(TOUR, &["emit-llvm", "--target", ARM_LINUX, "-o", "main.ll"]);
    folder.cerune(&["emit-qbe", "main.ceru", "--target", ARM_LINUX, "-o", "main.ssa"]).success();
    for line in
        [&format!("clang-19 --target={ARM_LINUX} -S main.ll -o main.s -fno-addrsig"), "qbe -t arm64 main.ssa -o main.s"]
    {
        if build(&folder, line) && build(&folder, "aarch64-linux-gnu-gcc -static main.s -o main -lm") {
            assert_tour(folder.command(&qemu, &["main"]));
        }
    }
}

#[test]
fn qbe_parses_the_output_for_windows() {
    let folder = emitted(TOUR, &["emit-qbe", "--target", WINDOWS, "-o", "main.ssa"]);
    if build(&folder, "qbe main.ssa -o main.s") {
        assert!(String::from_utf8_lossy(&folder.read("main.s")).contains("WriteFile"));
    }
}

#[test]
fn a_module_is_what_its_text_assembles_to() {
    let folder = emitted(TOUR, &["emit-wat", "-o", "main.wat"]);
    folder.cerune(&["build-exe", "main.ceru", "--target", "wasm32-wasip1"]).success();
    if build(&folder, "wat2wasm main.wat -o assembled.wasm") {
        assert!(folder.read("main.wasm").starts_with(&folder.read("assembled.wasm")));
    }
}

#[test]
fn a_module_runs_on_wasmtime() {
    let Some(python) = tool("python3") else { return };
    let folder = emitted(TOUR, &["build-exe", "--target", "wasm32-wasip1"]);
    if run(&mut folder.command(&python, &["-c", "import wasmtime"])).status != 0 {
        return skip("Wasmtime for Python");
    }
    let host = "
import sys, wasmtime
config, engine = wasmtime.WasiConfig(), wasmtime.Engine()
config.argv = sys.argv[1:]
config.inherit_stdout(), config.inherit_stderr(), config.preopen_dir('.', '.')
store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
store.set_wasi(config), linker.define_wasi()
try:
    linker.instantiate(store, wasmtime.Module.from_file(engine, sys.argv[1])).exports(store)['_start'](store)
except wasmtime.ExitTrap as ended:
    sys.exit(ended.code)";
    assert_tour(folder.command(python, &["-c", host, "main.wasm"]));
}

#[test]
fn origins_are_only_comments() {
    let folder = Folder::with_main("fn twice(n: i64) -> i64 { return n * 2; }\nprint(twice(4));");
    for command in ["emit-c", "emit-llvm", "emit-qbe", "emit-wat"] {
        let plain = folder.cerune(&[command, "main.ceru"]).success();
        let annotated = folder.cerune(&[command, "main.ceru", "--annotate-origins"]).success();
        assert!(
            annotated.lines().any(|line| line.contains("cerune-origin: #") && line.ends_with(" bytes 33..38")),
            "{command}"
        );
        assert!(annotated.lines().filter(|line| !line.contains("cerune-origin: ")).eq(plain.lines()), "{command}");
    }
}

#[test]
fn the_stack_has_the_size_asked_for() {
    let folder = Folder::with_main(
        "fn depth(n: i64) -> i64 { if n == 0 { return 0; } return (depth(n - 1) + 1) % 1000003; } print(depth(300000));",
    );
    for route in [Route::C, Route::Llvm, Route::Qbe].into_iter().filter(|&route| can_take(route)) {
        assert_eq!(take(route, &folder, &[]).success(), "300000\n");
        assert!(take(route, &folder, &["--stack-size", "600000"]).failure().contains("code=stack-overflow"), "{route}");
    }
    folder.cerune(&["emit-c", "main.ceru", "-o", "main.c"]).success();
    if build(&folder, "cc -DCERUNE_STACK_SIZE=600000 main.c -o main") {
        assert!(folder.start("main", &[]).failure().contains("code=stack-overflow"));
    }
}

#[test]
fn long_arguments_leave_room_to_report_a_stack_overflow() {
    let folder = Folder::with_main(
        "fn down(n: i64) -> i64 { return if n < 0 { 0 } else { down(n + 1) % 7 + down(n + 2) }; } print(down(0));",
    );
    let word = "a".repeat(100_000);
    for route in [Route::C, Route::Llvm, Route::Qbe].into_iter().filter(|&route| can_take(route)) {
        let source = &folder.join("main.ceru");
        let job = Job { cerune: CERUNE.as_ref(), source, scratch: folder.path(), flags: &[], file_root: None };
        let program = route.prepare(&job).unwrap();
        // The second leaves the program no way to raise the limit.
        for limit in ["-S -s 8192", "-s 8192"] {
            let mut shell = folder.command("sh", &["-c", &format!("ulimit {limit}; exec \"$@\""), "sh"]);
            let ran = run(shell.arg(program.get_program()).args([&word; 4]));
            assert!(ran.failure().contains("code=stack-overflow"), "{route} {limit}");
        }
    }
}

#[test]
fn a_wasi_folder_is_found_however_its_name_is_spelt() {
    let Some(node) = tool("node") else { return };
    let program = r#"import "std:file" as file; print(["data/x", "./data/x", ".//data/x"].map(fn(path) => file::read(path).or("?")));"#;
    let folder = emitted(program, &["build-exe", "--target", "wasm32-wasip1"]);
    folder.write("data/x", "x");
    let host = "
const wasi = new (require('node:wasi').WASI)({ version: 'preview1', preopens: { [process.argv[1]]: process.argv[1] } });
const code = new WebAssembly.Module(require('node:fs').readFileSync('main.wasm'));
wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));";
    for name in ["data", "./data", "./data/", ".", "./"] {
        let output = run(&mut folder.command(&node, &["--no-warnings", "-e", host, name])).success();
        assert_eq!(output, "[\"x\", \"x\", \"x\"]\n", "{name}");
    }
}

/// Wine itself takes a long path in any form, so the form is read from its log.
#[test]
fn windows_is_given_a_long_path_in_its_verbatim_form() {
    let Some(wine) = tool("wine") else { return };
    let folder = emitted(
        r#"import "std:file" as file;
        deep: = f"{"a".repeat(100)}/{"b".repeat(100)}/./{"c".repeat(100)}";
        _ = (file::make_dirs(deep).unwrap(), file::write(f"{deep}/one", "1"), file::write(f"{deep}/one", "2"));
        file::rename(f"{deep}/one", f"{deep}/two").unwrap();
        print(f"{file::list(f"{deep}/").unwrap()} {file::read(f"{deep}/two").unwrap()}");
        _ = file::remove_all("a".repeat(100)).unwrap();"#,
        &["build-exe", "--target", WINDOWS],
    );
    folder.cerune(&["emit-c", "main.ceru", "-o", "main.c"]).success();
    let has_c = build(&folder, "x86_64-w64-mingw32-gcc main.c -o from-c.exe");
    for program in ["main.exe"].into_iter().chain(has_c.then_some("from-c.exe")) {
        let ran = run(folder.command(&wine, &[program]).env("WINEDEBUG", "-all,+file"));
        let opened: Vec<_> = ran.stderr.lines().filter(|line| line.contains(":CreateFileW L")).collect();
        assert!(opened.iter().any(|line| line.contains(r#"L"\\\\?\\"#)), "{program}: {opened:#?}");
        assert!(!opened.iter().any(|line| line.contains("/./c")), "{program}: {opened:#?}");
        assert_eq!(ran.success(), "[\"two\"] 2\n", "{program}");
    }
}

#[test]
fn c_is_called_and_calls_back() {
    let folder = Folder::with_main(
        "extern fn strlen(text: string) -> u64;
        extern fn fill(inout values: [i16], count: i8, inout total: f64) -> i8;
        export fn scale(value: i16, factor: f32, negates: bool) -> i16 {
            return trunc<i16>(f32(value) * factor * if negates { -1.0 } else { 1.0 });
        }
        mut values: [i16] = [1, 2];
        kept: = values;
        mut total: = 0.5;
        print(f\"{fill(&values, 2, &total)} {values} {kept} {total} {strlen(\"abc\")} {strlen(f\"{kept}\")}\");",
    );
    folder.write(
        "other.c",
        "short scale(short, float, _Bool);
        signed char fill(short *values, signed char count, double *total) {
            for (int at = 0; at < count; at++) *total += values[at] = scale(values[at], 3, at);
            return -count;
        }",
    );
    for (command, steps) in [
        ("emit-c -o main.c", &["cc main.c other.c -o main"][..]),
        ("emit-llvm -o main.ll", &["clang-19 -O2 -Wno-override-module main.ll other.c -o main"]),
        ("emit-qbe -o main.ssa", &["qbe main.ssa -o main.s", "cc main.s other.c -o main"]),
    ] {
        folder.cerune(&Vec::from_iter(command.split(' ').chain(["main.ceru"]))).success();
        if steps.iter().all(|step| build(&folder, step)) {
            assert_eq!(folder.start("main", &[]).success(), "-2 [3, -6] [1, 2] -2.5 3 6\n", "{command}");
        }
    }
}

#[test]
fn a_function_may_have_70000_locals() {
    let mut text = String::from("fn many(v0: u32) -> u32 {\n");
    (1..70_000).for_each(|n| writeln!(text, "v{n}: = v{} +% 1;", n - 1).unwrap());
    let folder = emitted(&(text + "return v69999 +% v1; }\nprint(many(2));"), &["emit-c", "-o", "main.c"]);
    if can_take(Route::Wasm) {
        assert_eq!(take(Route::Wasm, &folder, &[]).success(), "70004\n");
    }
    if build(&folder, "tcc main.c -o main") {
        assert_eq!(folder.start("main", &[]).success(), "70004\n");
    }
}

#[test]
fn a_function_may_have_1000_arms_and_deep_loops() {
    let arms: String = (0..1000).map(|n| format!("{} => {},", n * (1 + n / 900), n * n)).collect();
    let chain: String = (0..1000).map(|n| format!("if n == {n} {{ return {}; }} else ", 3 * n)).collect();
    let loops: String = (0..150).map(|n| format!("for (i{n}: i64 in 0..n) {{ if i{n} < 0 {{ continue; }}")).collect();
    let folder = Folder::with_main(format!(
        "fn arm(n: i64) -> i64 {{ return match n {{ {arms} _ => -1 }}; }}
        fn link(n: i64) -> i64 {{ {chain} {{ return -1; }} }}
        fn nest(n: i64) -> i64 {{ mut turns: = 0; {loops} turns += 1; {} return turns; }}
        print([arm(899), arm(1998), arm(901), link(999), link(1000), nest(1)]);",
        "}".repeat(150)
    ));
    for route in TEXT_ROUTES.into_iter().filter(|&route| can_take(route)) {
        assert_eq!(take(route, &folder, &[]).success(), "[808201, 998001, -1, 2997, -1, 1]\n", "{route}");
    }
}
