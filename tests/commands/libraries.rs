//! Cerune that C, Python and JavaScript call.

use crate::c_programs::{TWELVE, TWELVE_IN_C};
use crate::server::serve;
use crate::support::{Folder, chromium, run, tool};

const EXAMPLE_OUTPUT: &str = "5\n42\ninteger-overflow at geometry.ceru:9:12\n";

fn twelve_arguments() -> Folder {
    let folder = Folder::new();
    folder.write("mixed.ceru", format!("export fn show({TWELVE}) -> i8 {{ print(f\"{{a}} {{b}} {{c}} {{d}} {{e}} {{f}} {{g}} {{h}} {{i}} {{j}} {{k}} {{l}}\"); return a - 1; }}"));
    folder.write("main.c", format!(
        "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\nint8_t show({TWELVE_IN_C});\n\
         int main(void) {{ printf(\"%d\\n\", show(-1, 2.5, 65535, 4.5, -5, true, 200, 8.5, -9, UINT64_MAX, 11.5, 4000000000)); }}"
    ));
    folder
}
const TWELVE_OUTPUT: &str = "-1 2.5 65535 4.5 -5 true 200 8.5 -9 18446744073709551615 11.5 4000000000\n-2\n";

#[test]
fn c_calls_an_object_a_static_and_a_shared_library_and_hears_of_a_stop() {
    let folder = Folder::with_example("c/library");
    for (build, file) in [
        (&["build-obj"][..], "geometry.o"),
        (&["build-lib", "-O"], "libgeometry.a"),
        (&["build-lib", "--shared"], "./libgeometry.so"),
    ] {
        folder.cerune(&[build, &["geometry.ceru"]].concat()).success();
        run(&mut folder.command("cc", &["-Wall", "-Wextra", "-Werror", "main.c", file, "-Wl,-rpath,.", "-o", "main"]))
            .success();
        assert_eq!(folder.start("main", &[]).success(), EXAMPLE_OUTPUT, "{file}");
        folder.cerune(&["build-exe", "main.c", file, "-o", "ours"]).success();
        assert_eq!(
            run(folder.command(folder.join("ours"), &[]).env("LD_LIBRARY_PATH", ".")).success(),
            EXAMPLE_OUTPUT,
            "{file}"
        );
    }
}

#[test]
fn a_dozen_mixed_arguments_arrive_from_c_on_every_compiled_route() {
    let folder = twelve_arguments();
    let mut lines = vec![
        "$0 build-lib mixed.ceru && cc main.c libmixed.a -o p",
        "$0 build-exe main.c mixed.ceru -O -o p",
        "$0 emit-c mixed.ceru -o p.c && cc main.c p.c -lm -o p",
    ];
    lines.extend(tool("clang-19").map(|_| "$0 emit-llvm mixed.ceru -o p.ll && clang-19 main.c p.ll -lm -o p"));
    lines.extend(tool("qbe").map(|_| "$0 emit-qbe mixed.ceru | qbe -o p.s && cc main.c p.s -lm -o p"));
    for line in lines {
        assert_eq!(folder.shell(&format!("{line} && ./p")).success(), TWELVE_OUTPUT, "{line}");
    }
    if tool("x86_64-w64-mingw32-gcc").and(tool("wine")).is_some() {
        for (flag, file) in [("", "mixed.lib"), ("--shared", "mixed.dll")] {
            let line = format!(
                "$0 build-lib mixed.ceru {flag} --target x86_64-pc-windows-msvc && x86_64-w64-mingw32-gcc main.c {file} -o p.exe && WINEDEBUG=-all wine p.exe"
            );
            assert_eq!(folder.shell(&line).success().replace('\r', ""), TWELVE_OUTPUT, "{file}");
        }
    }
}

#[test]
fn python_calls_a_shared_library() {
    let Some(python) = tool("python3") else { return };
    let example = Folder::with_example("c/library");
    example.cerune(&["build-lib", "geometry.ceru", "--shared"]).success();
    assert_eq!(run(&mut example.command(&python, &["main.py"])).success(), "5.0 42\n");
    let folder = twelve_arguments();
    folder.cerune(&["build-lib", "mixed.ceru", "--shared"]).success();
    let script = "from ctypes import *\nshow = CDLL('./libmixed.so').show\nshow.restype = c_int8\n\
        show.argtypes = [c_int8, c_double, c_uint16, c_float, c_int64, c_bool, c_uint8, c_double, c_int32, c_uint64, c_float, c_uint32]\n\
        print(show(-1, 2.5, 65535, 4.5, -5, True, 200, 8.5, -9, 2**64 - 1, 11.5, 4000000000), flush=True)\nshow(-128, *[0] * 11)";
    let ran = run(&mut folder.command(python, &["-c", script]));
    assert!(ran.stdout.starts_with(TWELVE_OUTPUT), "{ran:?}");
    assert!(ran.failure().starts_with("cerune: runtime-v1 code=integer-overflow"));
}

#[test]
fn two_libraries_share_one_program() {
    let folder = Folder::new();
    for name in ["one", "two"] {
        folder.write(
            &format!("{name}.ceru"),
            format!("export fn {name}(n: i64) -> i64 {{ print(f\"{name} {{n}}\"); return byte_len(f\"{{n}}\"); }}"),
        );
        folder.cerune(&["build-lib", &format!("{name}.ceru")]).success();
    }
    folder.write("main.c", "#include \"one.h\"\n#include \"two.h\"\nint main(void) { return one(two(100)) != 1; }");
    assert_eq!(folder.shell("cc main.c libone.a libtwo.a && ./a.out").success(), "two 100\none 3\n");
}

const FOR_THREADS: &str = r#"
    import "std:map" as map;
    enum Tree { Leaf { name: string }, Fork { left: Tree, right: Tree } }
    extern fn call_back(depth: i64) -> i64;
    fn grow(depth: i64, seed: i64) -> Tree {
        return if depth == 0 { Tree::Leaf(f"leaf {seed}") } else { Tree::Fork(grow(depth - 1, seed), grow(depth - 1, seed + 1)) };
    }
    export fn tally(seed: i64, scale: f64) -> f64 {
        mut counts: = map::new::<string, [i64]>();
        for (word: in f"{grow(4, seed)}".words()) {
            counts.update(word, [], fn(inout all) { all.push(seed); });
        }
        assert(grow(3, seed) == grow(3, seed));
        return scale * f64(counts.values().flatten().sum());
    }
    export fn nest(depth: i64) -> i64 {
        name: = f"depth {depth}";
        return if depth == 0 { 0 } else { call_back(depth - 1) + name.len() };
    }
    export fn twice(n: i64) -> i64 { return 2 * n; }
"#;
const CALLS_FROM_THREADS: &str = r#"
    #include <pthread.h>
    #include <stdio.h>
    #include "main.h"
    int64_t call_back(int64_t depth) { return nest(depth); }
    static void *work(void *sum) {
        for (int seed = 0; seed < ROUNDS; seed++) *(double *)sum += tally(seed % 7, 0.5) + twice(seed) + nest(3);
        return 0;
    }
    int main(void) {
        pthread_t threads[6];
        double alone = 0, sums[6] = {0};
        work(&alone);
        for (int i = 0; i < 6; i++) pthread_create(&threads[i], 0, work, &sums[i]);
        for (int i = 0; i < 6; i++) pthread_join(threads[i], 0), printf("%d", sums[i] == alone);
        printf(" %d %d", (int)tally(2, 0.5), (int)nest(2000));
    }
"#;

#[test]
fn threads_of_c_allocate_in_one_library_at_once_and_call_back_into_it() {
    let folder = Folder::with_main(FOR_THREADS);
    folder.write("main.c", CALLS_FROM_THREADS);
    let mut lines = vec![
        "$0 build-lib main.ceru && cc -DROUNDS=3000 -pthread main.c libmain.a -o p && ./p",
        "$0 build-lib main.ceru -O --shared && cc -DROUNDS=3000 -pthread main.c ./libmain.so -Wl,-rpath,. -o p && ./p",
    ];
    lines.extend(tool("qemu-aarch64").and(tool("aarch64-linux-gnu-gcc")).map(|_| {
        "$0 build-obj main.ceru -O --target aarch64-unknown-linux-gnu \
         && aarch64-linux-gnu-gcc -DROUNDS=300 -static main.c main.o -o p && qemu-aarch64 p"
    }));
    lines.extend(tool("x86_64-w64-mingw32-gcc").and(tool("wine")).map(|_| {
        "$0 build-lib main.ceru --target x86_64-pc-windows-msvc \
         && x86_64-w64-mingw32-gcc -DROUNDS=1000 -static -pthread main.c main.lib -o p.exe && WINEDEBUG=-all wine p.exe"
    }));
    for line in lines {
        assert_eq!(folder.shell(line).success(), "111111 78 18893", "{line}");
    }
}

#[test]
fn an_object_that_only_computes_needs_nothing_and_traps() {
    let folder = Folder::with_main("export fn half(n: i64) -> i64 { assert(n % 2 == 0, \"odd\"); return n / 2; }");
    folder.cerune(&["build-obj", "main.ceru"]).success();
    assert_eq!(folder.shell("nm -u main.o; objdump -d main.o | grep -c 'syscall$'").stdout, "0\n");
    folder.write("start.c", "#include \"main.h\"\nvoid _start(void) { half(half(2)); }");
    assert_eq!(folder.shell("cc -static -nostdlib start.c main.o && ./a.out; kill -l $?").stdout, "ILL\n");
}

#[test]
fn a_header_that_someone_else_wrote_is_kept() {
    let folder = Folder::with_main("export fn one() -> i64 { return 1; }");
    folder.write("main.h", "/* mine */");
    assert!(folder.cerune(&["build-lib", "main.ceru"]).failure().contains("main.h"));
    assert_eq!(folder.read("main.h"), b"/* mine */");
}

#[test]
fn node_calls_a_module_and_a_stop_is_an_exception() {
    let Some(node) = tool("node") else { return };
    let folder = twelve_arguments();
    folder.write("pure.ceru", "export fn last(n: u64) -> u64 {\n    if n == 1 { panic(f\"not {n}\"); }\n    return ~array_repeat(n, 2)[i64(n)];\n}");
    for name in ["mixed.ceru", "pure.ceru"] {
        folder.cerune(&["build-lib", name, "--target", "wasm32-wasip1"]).success();
    }
    folder.write("package.json", r#"{ "type": "module" }"#);
    folder.write("main.js", r#"
        import { readFileSync } from "node:fs";
        import mixed from "./mixed.js";
        import { load, CeruneStop } from "./pure.js";
        console.log((await mixed()).show(-1, 2.5, 65535, 4.5, -5n, true, 200, 8.5, -9, 2n ** 64n - 1n, 11.5, 4000000000));
        console.log(WebAssembly.Module.imports(new WebAssembly.Module(readFileSync("pure.wasm"))).length);
        const { last } = await load();
        for (const n of [2n, 1n, -1n, 0n]) {
            try { console.log(last(n)); } catch (error) { console.log(error instanceof CeruneStop, error.line, error.message); }
        }
    "#);
    let rest = "0\ntrue 3 array-index-out-of-bounds at pure.ceru:3:13\ntrue 2 panic at pure.ceru:2:17: not 1\nfalse undefined -1 does not fit u64\n18446744073709551615n\n";
    assert_eq!(run(&mut folder.command(node, &["main.js"])).success(), format!("{TWELVE_OUTPUT}{rest}"));
    assert!(String::from_utf8(folder.read("pure.d.ts")).unwrap().contains("last: ($n: bigint) => bigint;"));
}

#[test]
fn a_page_calls_an_exported_function() {
    let folder = Folder::with_example("web");
    let Some(mut browser) = chromium(&folder) else { return };
    folder.cerune(&["build-lib", "primes.ceru", "--target", "wasm32-wasip1"]).success();
    // The browser's virtual time stands still during a fetch, but not while it compiles a module.
    let wait = br#"<script type="module">
        const [input, output] = document.querySelectorAll("input, output");
        const answers = [];
        for (const typed of [["1000000"], [""], ["2.5"], ["9999999999"], ["100000000", "10"]]) {
            for (input.value of typed) input.oninput();
            while (output.ariaBusy === "true") await fetch("index.html");
            answers.push(output.value);
        }
        document.title = answers.join("|");
    </script>"#;
    folder.write("index.html", [&folder.read("index.html")[..], wait].concat());
    let page = run(browser.args([
        "--virtual-time-budget=20000",
        "--dump-dom",
        &format!("{}/index.html", serve(folder.path())),
    ]))
    .success();
    let refusal = "Give a whole number from 0 to 100,000,000.";
    assert!(page.contains(&format!("<title>78,498|{refusal}|{refusal}|{refusal}|4</title>")), "{page}");
}

#[test]
fn a_header_or_loader_neither_replaces_the_library_nor_goes_beside_a_pipe() {
    let folder = Folder::with_main("export fn one() -> i64 { return 1; }");
    for line in ["$0 build-obj main.ceru -o z.h", "$0 build-lib main.ceru --target wasm32-wasip1 -o w.js"] {
        assert!(folder.shell(line).failure().contains("name another output"), "{line}");
    }
    let line = "mkfifo pipe; cat pipe > got & $0 build-obj main.ceru -o pipe; wait; ls";
    assert_eq!(folder.shell(line).success(), "got\nmain.ceru\npipe\n");
}

const CHOICES: &str = "pub fn add(a: i32, b: i32) -> i32 { return a + b; }
pub fn half(x: f64) -> f64 { return f64([x].len()) * x / 2.0; }
pub fn show(n: i32) -> void { print(add(n, written())); }
const SHOW: fn(i32) -> void = show;
pub fn indirect() -> void { later: = SHOW; later(1); }
pub fn name() -> string { return \"a\"; }
pub fn same<T>(x: T) -> T { return x; }
fn private() -> void {}
export fn written() -> i32 { return 1; }
";

#[test]
fn a_module_exports_the_chosen_functions_and_nothing_else() {
    let folder = Folder::with_main(CHOICES);
    let exports = |names: &str| {
        let text = folder.cerune(&["emit-wat", "main.ceru", "--export", names]).success();
        text.split("(export \"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(exports("half,add"), "add half");
    assert_eq!(exports("show,written"), "memory show written");
    assert_eq!(exports("indirect"), "memory indirect");

    let Some(node) = tool("node") else { return };
    folder.shell("$0 build-lib main.ceru --target wasm32-wasip1 --export add,half").success();
    folder.write("package.json", r#"{ "type": "module" }"#);
    folder.write(
        "user.js",
        r#"import { readFileSync } from "node:fs";
        import { load } from "./main.js";
        console.log(WebAssembly.Module.exports(new WebAssembly.Module(readFileSync("main.wasm"))).map((e) => e.name).join());
        const { add, half } = await load();
        try { add(2147483647, 1); } catch (error) { console.log(error.name, error.code); }
        console.log(add(1, 2), half(3));"#,
    );
    assert_eq!(run(&mut folder.command(node, &["user.js"])).success(), "add,half\nCeruneStop trap\n3 1.5\n");
}

#[test]
fn c_calls_the_chosen_functions() {
    let folder = Folder::with_main(CHOICES);
    folder.write("user.c", "#include \"main.h\"\nint written;\nint main(void) { show(add(1, 2)); }\n");
    assert_eq!(
        folder.shell("$0 build-obj main.ceru --export add,show && cc user.c main.o && ./a.out").success(),
        "4\n"
    );
}

#[test]
fn only_a_plain_public_function_can_be_chosen() {
    let folder = Folder::with_main(CHOICES);
    for (name, message) in [
        ("private", "it is not `pub`"),
        ("same", "it is generic"),
        ("name", "`string` cannot cross to C"),
        ("add,missing", "`missing`, which is no function"),
        ("add,", "a value is required"),
    ] {
        let said = folder.cerune(&["build-obj", "main.ceru", "--export", name]).failure();
        assert!(said.contains(message), "{said}");
    }
}

#[test]
fn a_library_without_exports_is_named() {
    let message = Folder::with_main("").cerune(&["build-lib", "main.ceru"]).failure();
    assert_eq!(message, "cerune: main.ceru has no `export fn` to make libmain.a of; `--export` chooses `pub fn`s\n");
}

#[test]
fn a_stop_under_a_c_main_calls_the_hook_and_ends_through_exit() {
    let folder = Folder::with_example("c/library");
    folder.cerune(&["build-obj", "geometry.ceru"]).success();
    folder.write(
        "bare.c",
        "#include <stdio.h>\nint area(int, int);\nint main(void) { puts(\"kept\"); area(1 << 30, 4); }",
    );
    let mut builds = vec![
        "$0 build-exe $C geometry.ceru -o m",
        "$0 cc $C geometry.ceru -O2 -o m",
        "$0 cc -c geometry.ceru && cc $C geometry.o -o m",
        "$0 emit-asm geometry.ceru -o g.s && cc $C g.s -o m",
    ];
    builds.extend(tool("x86_64-w64-mingw32-gcc").and(tool("wine")).map(|_| {
        "$0 build-exe $C geometry.ceru --target x86_64-pc-windows-msvc --linker x86_64-w64-mingw32-gcc -o m.exe \
         && echo 'WINEDEBUG=-all wine m.exe' > m"
    }));
    for build in builds {
        let hooked = folder.shell(&format!("C=main.c; {build} && ./m")).success();
        assert_eq!(hooked.replace('\r', ""), EXAMPLE_OUTPUT, "{build}");
        let bare = folder.shell(&format!("C=bare.c; {build} && ./m"));
        assert_eq!(bare.stdout.trim_end(), "kept", "{build}");
        assert!(bare.failure().contains("cerune: runtime-v1 code=integer-overflow"), "{build}");
    }
}
