//! What passes between Cerune and C besides plain arguments: variadic calls, stacks, signals and unwinding.

use crate::support::{Folder, run, tool};

const WINDOWS: &str = "--target x86_64-pc-windows-msvc";

/// Lines of `sh` that each make `./p` from `main.ceru` and `$SIDE`, on one of the routes that this machine can take.
fn builds() -> Vec<&'static str> {
    let mut lines = vec![
        "$0 build-exe main.ceru $SIDE -o p",
        "$0 build-exe main.ceru $SIDE -O -o p",
        "$0 emit-asm main.ceru -O -o p.s && cc p.s $SIDE -o p",
        "$0 emit-c main.ceru -o p.c && cc -Wall -Werror p.c $SIDE -lm -o p",
    ];
    lines.extend(tool("clang-19").map(|_| "$0 emit-llvm main.ceru -o p.ll && clang-19 -w -O1 p.ll $SIDE -lm -o p"));
    lines.extend(tool("qbe").map(|_| "$0 emit-qbe main.ceru | qbe -o p.s && cc p.s $SIDE -lm -o p"));
    lines
}

fn has_windows() -> bool {
    tool("x86_64-w64-mingw32-gcc").and(tool("wine")).is_some()
}

pub const VARIADIC: &str = r#"
    extern fn printf(format: string, ...) -> i32;
    extern fn sscanf(text: string, format: string, ...) -> i32;
    extern fn snprintf(inout to: [u8], size: u64, format: string, x: f32, small: i8) -> i32;
    fn show<T>(format: string, value: T) -> void { _ = printf(format, value); }
    _ = printf("plain ");
    show("%g ", 2.5); show("%g ", 1.5f32); show("%d ", -3i8); show("%d ", 65535u16); show("%d ", true);
    show("%lld ", 1 << 40); show("%s ", f"n{1}"); show("%s\n", array_copy([b'o', b'k', 0]));
    _ = printf("%g %d %g %g %g %g %g %g %g %g %g %u\n", 0.5, 1i32, 2.0, 3f32, 4.0, 5.0, 6.0, 7.0, 8.0, 9f32, 10.0, 4000000000u32);
    mut count: i32 = 0; mut word: [u8] = [0, 0, 0]; kept: = word;
    print(sscanf("12 hi", "%d %2s", &count, &word)); print(f"{count} {word} {kept}");
    mut text: [u8] = array_repeat(0u8, 16);
    _ = snprintf(&text, 16, "%g %d", 0.25, -1); _ = printf("%s\n", text);
"#;
pub const VARIADIC_OUTPUT: &str = "plain 2.5 1.5 -3 65535 1 1099511627776 n1 ok\n0.5 1 2 3 4 5 6 7 8 9 10 4000000000\n\
    2\n12 [104, 105, 0] [0, 0, 0]\n0.25 -1\n";

#[test]
fn variadic_calls_are_right_on_every_compiled_route() {
    let folder = Folder::with_main(format!(
        "import \"other.ceru\" as other; extern fn sum(count: i32, a: f64, b: f64) -> f64;\n\
         {VARIADIC} print(sum(2, 1.5, 2.0)); print(other::one());"
    ));
    folder.write("other.ceru", "extern fn sum(count: i32, ...) -> f64; pub fn one() -> f64 { return sum(1, 7f32); }");
    folder.write(
        "side.c",
        "#include <stdarg.h>\ndouble sum(int count, ...) { va_list all; va_start(all, count); double sum = 0;\n\
         while (count--) sum += va_arg(all, double);\nva_end(all); return sum; }",
    );
    let expected = format!("{VARIADIC_OUTPUT}3.5\n7\n");
    for build in builds() {
        assert_eq!(folder.shell(&format!("SIDE=side.c; {build} && ./p")).success(), expected, "{build}");
    }
    for flag in ["", "-O"].into_iter().filter(|_| has_windows()) {
        let build = format!("$0 build-exe main.ceru side.c {flag} {WINDOWS} --linker x86_64-w64-mingw32-gcc -o p.exe");
        let output = folder.shell(&format!("{build} && WINEDEBUG=-all wine p.exe")).success();
        assert_eq!(output.replace('\r', ""), expected, "{flag}");
    }
    let listing = folder.cerune(&["emit-pir", "main.ceru"]).success();
    assert!(listing.contains("extern snprintf(ptr, u64, ptr, ..., f64, i32) -> i32"), "{listing}");
}

#[test]
fn javascript_takes_variadic_arguments_as_they_come() {
    let Some(node) = tool("node") else { return };
    let folder = Folder::with_main(
        "extern fn log(level: i32, ...) -> void; export fn go() -> void { log(1); log(2, 0.5f32, 7); log(3, true); }",
    );
    folder.cerune(&["build-lib", "main.ceru", "--target", "wasm32-wasip1"]).success();
    folder.write("package.json", r#"{ "type": "module" }"#);
    folder.write("run.js", "import { load } from './main.js'; (await load({ externs: { log: console.log } })).go();");
    assert_eq!(run(&mut folder.command(node, &["run.js"])).success(), "1\n2 0.5 7n\n3 1\n");
}

#[test]
fn c_that_runs_out_of_stack_faults_before_it_reaches_the_heap() {
    let folder = Folder::with_main(
        "extern fn dig(megabytes: i64) -> i64;\n\
         kept: = array_repeat(1u8, 50_000_000); print(\"before\"); _ = dig(270); print(kept[49_999_999]);",
    );
    // Each frame is written at one end only, as by a C compiler that does not probe the stack.
    folder.write(
        "side.c",
        "static volatile char *volatile seen; static long long down(long long left) { volatile char room[65536]; seen = room; room[0] = 7;\n\
         return left ? down(left - 1) + room[0] : 0; }\n\
         long long dig(long long megabytes) { return down(megabytes * 16); }",
    );
    for build in builds() {
        let ran = folder.shell(&format!("SIDE=side.c; ulimit -c 0; {build} && ./p; kill -l $?"));
        assert_eq!(ran.stdout, "before\nSEGV\n", "{build}");
    }
    if has_windows() {
        // The program looks at the memory under its stack, since a fault there would have Wine start a debugger.
        folder.write("main.ceru", "extern fn guard_bytes() -> i64; print(guard_bytes());");
        folder.write(
            "side.c",
            "#include <windows.h>\nlong long guard_bytes(void) { MEMORY_BASIC_INFORMATION at; VirtualQuery(&at, &at, sizeof at);\n\
             VirtualQuery(at.AllocationBase, &at, sizeof at); return at.State == MEM_RESERVE ? at.RegionSize : 0; }",
        );
        let build = format!("$0 build-exe main.ceru side.c {WINDOWS} --linker x86_64-w64-mingw32-gcc -o p.exe");
        assert_eq!(folder.shell(&format!("{build} && WINEDEBUG=-all wine p.exe")).success().trim_end(), "1048576");
    }
}

#[test]
fn a_large_frame_cannot_step_over_the_guard_page_of_its_callers_stack() {
    let folder = Folder::with_main(
        "fn last(a: [i64; 20000], n: i64) -> i64 { return a[n]; }\n\
         export fn wide(n: i64) -> i64 { if n < 0 { return 0; } mut a: = [n; 20000]; for (i: in 0..n) { a[i * i] = i; } return last(a, n); }",
    );
    // The thread's stack has a guard page, and then memory that must stay zero.
    folder.write(
        "side.c",
        "#include <pthread.h>\n#include <signal.h>\n#include <stdio.h>\n#include <sys/mman.h>\n#include <unistd.h>\n\
         long wide(long); static char *under, spare[65536];\n\
         static void fault(int signal) { int n = 0; while (n < 1 << 20 && !under[n]) n++; _exit(n < 1 << 20 ? 3 : 0); }\n\
         static void *work(void *none) { sigaltstack(&(stack_t){spare, 0, sizeof spare}, 0); wide(5); _exit(4); }\n\
         int main(void) { pthread_t thread; pthread_attr_t wish; under = mmap(0, 2 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n\
         sigaction(SIGSEGV, &(struct sigaction){.sa_handler = fault, .sa_flags = SA_ONSTACK}, 0);\n\
         mprotect(under + (1 << 20), 4096, 0); pthread_attr_init(&wish); pthread_attr_setstack(&wish, under + (1 << 20) + 4096, 65536);\n\
         pthread_create(&thread, &wish, work, 0); pthread_join(thread, 0); }",
    );
    for flag in ["", "-O"] {
        folder.shell(&format!("$0 run-native main.ceru side.c {flag}")).success();
    }
}

#[test]
fn threads_of_c_call_a_recursive_export_while_our_stack_keeps_its_limit() {
    let folder = Folder::with_main(
        "extern fn on_threads() -> i64;\n\
         export fn fib(n: i64) -> i64 { return if n < 2 { n } else { fib(n - 1) + fib(n - 2) }; }\n\
         fn endless(n: i64) -> i64 { return endless(n + 1) / 2 + 1; }\n\
         print(on_threads()); print(endless(0));",
    );
    folder.write(
        "side.c",
        "#include <pthread.h>\nlong fib(long); static void *work(void *n) { return (void *)fib((long)n); }\n\
         long on_threads(void) { pthread_t threads[3]; void *result;\n\
         for (long n = 0; n < 3; n++) pthread_create(&threads[n], 0, work, (void *)(20 + n));\nlong sum = fib(10);\n\
         for (int n = 0; n < 3; n++) pthread_join(threads[n], &result), sum += (long)result;\nreturn sum; }",
    );
    for build in builds() {
        let ran = folder.shell(&format!("SIDE=side.c; {build} && ./p"));
        assert_eq!(ran.stdout, "35477\n", "{build}: {}", ran.stderr);
        assert!(ran.failure().contains("code=stack-overflow"), "{build}");
    }
}

#[test]
fn sigpipe_keeps_its_meaning_for_c_and_its_children() {
    let folder = Folder::with_main(
        "import \"std:env\" as env; extern fn system(line: string) -> i32; extern fn puts(text: string) -> i32;\n\
         match env::args()[0] {\n\
             \"child\" => { print(\"first\"); _ = system(\"(yes; kill -l $? >&2) | head -1\"); }\n\
             \"c\" => { for (n: in 0..1_000_000) { _ = puts(\"y\"); } }\n\
             _ => { while true { print(\"y\"); } }\n\
         }",
    );
    for build in builds() {
        let line = format!("{build} && ./p child && for who in c ours; do (./p $who; echo $? >&2) | head -1; done");
        let ran = folder.shell(&line);
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("first\ny\ny\ny\n", "PIPE\n141\n1\n"), "{build}");
    }
}

const THROWN_THROUGH: &str = "extern fn raise_at(n: i64) -> i64;\n\
    export fn through(n: i64, x: f64) -> i64 { return if n == 0 { raise_at(n) } else { through(n - 1, x * 2.0) * n + trunc<i64>(x) }; }";

#[test]
fn exceptions_and_backtraces_pass_through_an_export() {
    let Some(compiler) = tool("c++") else { return };
    let folder = Folder::with_main(THROWN_THROUGH);
    folder.write(
        "side.cpp",
        r#"#include <cstdio>
        #include <unwind.h>
        extern "C" long long through(long long, double);
        static _Unwind_Reason_Code count(_Unwind_Context *, void *depth) { ++*(int *)depth; return _URC_NO_REASON; }
        extern "C" long long raise_at(long long) { int depth = 0; _Unwind_Backtrace(count, &depth); throw depth; }
        static volatile long long seed = 3;
        [[gnu::noinline]] static int depth(int n) { try { return through(n, 1); } catch (int depth) { return depth; } }
        int main() {
            // These lie in saved registers, which unwinding must restore.
            long long a = seed, b = seed * 2, c = seed * 3, d = seed * 4; double x = seed * 0.5, y = seed * 1.5;
            int more = depth(30) - depth(0);
            printf("%d %d %g\n", more >= 3, int(a + b * c + d * seed), x * seed + y);
        }"#,
    );
    let expected = "1 93 9\n";
    run(&mut folder.command(compiler, &["-O2", "-c", "side.cpp"])).success();
    let mut builds = builds();
    // QBE writes no unwind data.
    builds.retain(|build| !build.contains("qbe"));
    builds.push("$0 build-lib main.ceru --shared -O && cc $SIDE libmain.so -Wl,-rpath,. -o p");
    for build in builds {
        let ran = folder.shell(&format!("SIDE='side.o -l stdc++'; {build} && ./p"));
        assert_eq!(ran.stdout, expected, "{build}: {}", ran.stderr);
    }
    if has_windows() && tool("x86_64-w64-mingw32-objdump").is_some() {
        let line = format!("$0 build-lib plain.ceru --shared {WINDOWS} && x86_64-w64-mingw32-objdump -p plain.dll");
        folder.write("plain.ceru", "export fn one() -> i64 { return 1; }");
        let listing = folder.shell(&line).success();
        assert!(
            listing.contains("save xmm6 at rsp + 0x90") && listing.contains("save xmm15 at rsp + 0x0"),
            "{listing}"
        );
    }
}
