//! Cerune that calls C, and programs that mix the two.

use std::path::Path;

use cerune::route::Route;

use crate::support::{CERUNE, Folder, can_take, run, tool};

pub const TWELVE: &str =
    "a: i8, b: f64, c: u16, d: f32, e: i64, f: bool, g: u8, h: f64, i: i32, j: u64, k: f32, l: u32";
pub const TWELVE_IN_C: &str = "int8_t a, double b, uint16_t c, float d, int64_t e, bool f, uint8_t g, double h, int32_t i, uint64_t j, float k, uint32_t l";

#[test]
fn zlib_and_libm_need_no_c_toolchain() {
    let folder = Folder::with_example("c/zlib");
    run(folder.command(CERUNE, &["build-exe", "main.ceru", "-l", "z"]).env("PATH", "")).success();
    assert_eq!(folder.start("main", &[]).success(), "true\n3421780262\n5\n");
}

#[test]
fn every_kind_of_argument_reaches_c_on_every_compiled_route() {
    let folder = Folder::with_main(format!(
        "extern fn show({TWELVE}) -> i8;\n\
         extern fn fill(name: string, from: [i32], inout to: [i32], inout count: i32) -> bool;\n\
         print(\"first\");\n\
         print(show(-1, 2.5, 65535, 4.5, -5, true, 200, 8.5, -9, 18446744073709551615, 11.5, 4000000000));\n\
         mut to: [i32] = [0, 0]; kept: = to; mut count: i32 = 2;\n\
         print(fill(f\"n{{count}}\", [3, 4], &to, &count)); print(f\"{{to}} {{kept}} {{count}}\");"
    ));
    folder.write(
        "side.c",
        format!(
            "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n\
             int8_t show({TWELVE_IN_C}) {{ printf(\"%d %g %d %g %d %d %d %g %d %d %g %u\\n\", a, b, c, d, (int)e, f, g, h, i, j == UINT64_MAX, k, l); return -7; }}\n\
             bool fill(const char *name, const int32_t *from, int32_t *to, int32_t *count) {{ puts(name); while (*count) --*count, to[*count] = from[*count]; return true; }}\n"
        ),
    );
    let expected = "first\n-1 2.5 65535 4.5 -5 1 200 8.5 -9 1 11.5 4000000000\n-7\nn2\ntrue\n[3, 4] [0, 0] 0\n";
    for flags in [&[][..], &["-O"], &["--linker", "cc"]] {
        assert_eq!(
            folder.cerune(&[&["run-native", "main.ceru", "side.c"], flags].concat()).success(),
            expected,
            "{flags:?}"
        );
    }
    for (route, command, file, compiler) in [
        (Route::C, "emit-c", "p.c", "cc"),
        (Route::Llvm, "emit-llvm", "p.ll", "clang-19"),
        (Route::Qbe, "emit-qbe", "p.ssa", "cc"),
        (Route::Asm, "emit-asm", "p.s", "cc"),
    ] {
        if can_take(route) {
            folder.cerune(&[command, "main.ceru", "-o", file]).success();
            let file = if route == Route::Qbe {
                run(&mut folder.command("qbe", &["-o", "q.s", file])).success();
                "q.s"
            } else {
                file
            };
            run(&mut folder.command(compiler, &[file, "side.c", "-lm", "-o", "p"])).success();
            assert_eq!(folder.start("p", &[]).success(), expected, "{route}");
        }
    }
    if let (Some(mingw), Some(wine)) = (tool("x86_64-w64-mingw32-gcc"), tool("wine")) {
        let words = ["build-exe", "main.ceru", "side.c", "--target", "x86_64-pc-windows-msvc"];
        assert!(folder.cerune(&words).failure().contains("--linker"));
        folder.cerune(&[&words[..], &["--linker", mingw.to_str().unwrap()]].concat()).success();
        assert_eq!(
            run(folder.command(wine, &["main.exe"]).env("WINEDEBUG", "-all")).success().replace('\r', ""),
            expected
        );
    }
}

const BUSY_C: &str = r#"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern char **environ;
extern int absent(void) __attribute__((weak));
int from_archive(void);
static __thread int mine = 5;
__thread long zeroed;
int tentative, ready;
static int (*compare)(const char *, const char *) = strcmp;
static const char *names[] = {"one", "two"};
__attribute__((constructor(101))) static void first(void) { ready = 1; }
__attribute__((constructor)) static void second(void) { ready *= 2; }
static void last(void) { puts("last"); }
static void *work(void *result) { *(long *)result = ++mine + ++zeroed; pthread_exit(0); }
int main(void) {
    pthread_t thread; long result; volatile __int128 wide = 10;
    atexit(last);
    mine = 50;
    pthread_create(&thread, 0, work, &result);
    pthread_join(thread, 0);
    setenv("ADDED", "1", 1);
    char **entry = environ;
    while (strcmp(*entry, "ADDED=1")) entry++;
    errno = 0;
    fprintf(stdout, "%d %ld %d %d %s %d %d %d\n", mine, result, ready, compare("a", "a"), names[1 + tentative], !absent, from_archive(), (int)(wide / (wide - 7)));
    return 0;
}
"#;

#[test]
fn our_linker_takes_what_c_compilers_write() {
    let folder = Folder::new();
    folder.write("busy.c", BUSY_C);
    folder.write("used.c", "int from_archive(void) { return 9; }");
    folder.write("unused.c", "int nowhere(void); int never(void) { return nowhere(); }");
    run(&mut folder.command("sh", &["-c", "cc -c used.c unused.c && ar rc libparts.a unused.o used.o"])).success();
    let expected = "50 7 2 0 two 1 9 3\nlast\n";
    assert_eq!(folder.cerune(&["run-native", "busy.c", "-L", ".", "-l", "parts", "-l", "pthread"]).success(), expected);
    for flags in
        ["-O2 -g", "-fno-pic -fcommon", "-fPIC -O2 -fno-plt -ffunction-sections", "-fPIC -ftls-model=initial-exec"]
    {
        run(&mut folder.command("sh", &["-c", &format!("cc {flags} -c busy.c")])).success();
        folder.cerune(&["build-exe", "busy.o", "libparts.a"]).success();
        assert_eq!(folder.start("busy", &[]).success(), expected, "{flags}");
    }
    assert_eq!(run(&mut folder.command("readelf", &["-aW", "busy"])).stderr, "");
    run(&mut folder.command("strip", &["busy"])).success();
    assert_eq!(folder.start("busy", &[]).success(), expected);
}

#[test]
fn cpp_exceptions_unwind_through_our_link() {
    let Some(compiler) = tool("c++") else { return };
    let folder = Folder::with_main("extern fn caught() -> i32; print(caught());");
    folder.write("side.cpp", "#include <stdexcept>\n#include <vector>\nextern \"C\" int caught() { try { return std::vector<int>().at(1); } catch (const std::out_of_range &) { return 7; } }");
    run(&mut folder.command(compiler, &["-c", "side.cpp"])).success();
    assert_eq!(folder.cerune(&["run-native", "main.ceru", "side.o", "-l", "stdc++"]).success(), "7\n");
    folder.cerune(&["c++", "side.cpp", "main.ceru", "-O2", "-o", "both"]).success();
    assert_eq!(folder.start("both", &[]).success(), "7\n");
}

#[test]
fn what_cannot_be_linked_is_named() {
    let folder = Folder::with_main("extern fn nowhere() -> void; nowhere();");
    folder.write("side.c", "void nowhere(void) {}");
    folder.write("broken.c", "void nowhere(void) { oops }");
    folder.write("text.o", "not an object");
    run(&mut folder.command("cc", &["-flto", "-c", "side.c", "-o", "lto.o"])).success();
    let refusal = |more: &[&str]| folder.cerune(&[&["build-exe", "main.ceru"], more].concat()).failure();
    assert!(refusal(&[]).contains("nothing defines `nowhere`"));
    assert!(refusal(&["-l", "no-such"]).contains("no-such"));
    assert!(refusal(&["side.c", "side.c"]).contains("defined twice"));
    assert!(refusal(&["broken.c"]).contains("oops"));
    assert!(refusal(&["text.o"]).contains("text.o"));
    assert!(refusal(&["lto.o"]).contains("--linker"));
    assert!(refusal(&["side.c", "-o", "side.c"]).contains("one of the inputs"));
    assert!(folder.cerune(&["run", "main.ceru"]).failure().contains("sandbox"));
}

#[test]
fn a_damaged_object_is_refused_or_linked_but_never_crashes_the_linker() {
    let folder = Folder::new();
    folder.write("busy.c", format!("{BUSY_C} int from_archive(void) {{ return 0; }}"));
    run(&mut folder.command("cc", &["-fPIC", "-c", "busy.c"])).success();
    let (object, mut random) = (folder.read("busy.o"), fastrand::Rng::with_seed(9));
    for _ in 0..150 {
        let mut damaged = object.clone();
        (0..6).for_each(|_| damaged[random.usize(..object.len())] = random.u8(..));
        folder.write("damaged.o", damaged);
        let ran = folder.cerune(&["build-exe", "damaged.o", "-o", "linked"]);
        assert!(matches!(ran.status, 0 | 1) && !ran.stderr.contains("internal error"), "{}", ran.stderr);
    }
}

#[test]
fn make_builds_a_mixed_project() {
    let Some(make) = tool("make") else { return };
    let folder = Folder::with_example("c/make");
    let compiler = format!("CC={} cc", Path::new(CERUNE).display());
    run(&mut folder.command(make, &[&compiler, "CFLAGS=-O2 -g"])).success();
    assert_eq!(folder.start("greeter", &[]).success(), "The train leaves at\n09:05\nBe there.\n");
}
