//! AArch64 Linux, under QEMU: what the cases do not reach.

use crate::c_boundary::{VARIADIC, VARIADIC_OUTPUT};
use crate::c_programs::{TWELVE, TWELVE_IN_C};
use crate::support::{Folder, tool};

/// For lines of `sh`.
const NAMES: &str = "ARM='--target aarch64-unknown-linux-gnu' CC=aarch64-linux-gnu-gcc \
    RUN='qemu-aarch64 -L /usr/aarch64-linux-gnu'";

fn folder_with(main: impl AsRef<[u8]>) -> Option<Folder> {
    tool("qemu-aarch64").and(tool("aarch64-linux-gnu-gcc")).map(|_| Folder::with_main(main))
}

#[track_caller]
fn output(folder: &Folder, line: &str) -> String {
    folder.shell(&format!("{NAMES}; {line}")).success()
}

/// Each makes `./p` of `main.ceru` and `side.c`.
const BUILDS: [&str; 4] = [
    "$0 build-exe main.ceru side.c $ARM --linker $CC -o p",
    "$0 build-exe main.ceru side.c $ARM --linker $CC -O -o p",
    "$0 emit-obj main.ceru $ARM -o p.o && $CC -static p.o side.c -o p",
    "$0 emit-asm main.ceru $ARM -O -o p.s && $CC p.s side.c -o p",
];

#[test]
fn arguments_cross_to_and_from_c_in_registers_and_on_the_stack() {
    let names = "a, b, c, d, e, f, g, h, i, j, k, l";
    let values = "-1, 2.5, 65535, 4.5, -5, true, 200, 8.5, -9, 18446744073709551615, 11.5, 4000000000";
    let padding = "p: i64, q: i64, r: i64, s: f64, t: f64, u: f64, v: f64, w: f64, x: f64";
    let padding_in_c = "long p, long q, long r, double s, double t, double u, double v, double w, double x";
    let Some(folder) = folder_with(format!(
        "extern fn relay({padding}, {TWELVE}) -> i8;\n\
         export fn arrive({padding}, {TWELVE}) -> i8 {{ print((p, r, s, x, {names})); return a - 1; }}\n\
         print(relay(1, 2, 3, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, {values})); {VARIADIC}"
    )) else {
        return;
    };
    folder.write(
        "side.c",
        format!(
            "#include <stdbool.h>\n#include <stdint.h>\nint8_t arrive({padding_in_c}, {TWELVE_IN_C});\n\
             int8_t relay({padding_in_c}, {TWELVE_IN_C}) {{ return arrive(p, q, r, s, t, u, v, w, x, {names}) - 1; }}"
        ),
    );
    for build in BUILDS {
        let expected = format!("(1, 3, 4, 9, {values})\n-3\n{VARIADIC_OUTPUT}");
        assert_eq!(output(&folder, &format!("{build} && $RUN p")), expected, "{build}");
    }
}

#[test]
fn c_calls_an_object_and_both_kinds_of_library_and_hears_of_a_stop() {
    if folder_with("").is_none() {
        return;
    }
    let folder = Folder::with_example("c/library");
    for (build, file) in [
        ("build-obj", "geometry.o"),
        ("build-lib -O", "libgeometry.a"),
        ("build-lib --shared --linker $CC", "./libgeometry.so"),
    ] {
        let line = format!("$0 {build} geometry.ceru $ARM && $CC main.c {file} -o p && $RUN p");
        assert_eq!(output(&folder, &line), "5\n42\ninteger-overflow at geometry.ceru:9:12\n", "{file}");
    }
}

#[test]
fn c_unwinds_through_our_frames_and_keeps_its_registers() {
    let Some(folder) = folder_with(
        "extern fn depth() -> i64;\n\
         export fn through(n: i64, x: f64) -> i64 { return if n == 0 { depth() } else { through(n - 1, x * 2.0) / 1 + trunc<i64>(x) % 1 }; }",
    ) else {
        return;
    };
    folder.write(
        "side.c",
        r#"#include <stdio.h>
        #include <unwind.h>
        long through(long, double);
        static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *frames) { ++*(long *)frames; return _URC_NO_REASON; }
        long depth(void) { long frames = 0; _Unwind_Backtrace(count, &frames); return frames; }
        int main(void) {
            register long saved asm("x28") = 28;
            register double kept asm("d8") = 0.5;
            asm volatile("" : "+r"(saved), "+w"(kept));
            long more = through(30, 1) - through(0, 1);
            asm volatile("" : "+r"(saved), "+w"(kept));
            printf("%d %ld %g\n", more >= 3, saved, kept);
        }"#,
    );
    for build in BUILDS {
        assert_eq!(output(&folder, &format!("{build} && $RUN p")), "1 28 0.5\n", "{build}");
    }
}

#[test]
fn a_program_runs_under_pages_of_any_size() {
    let Some(folder) = folder_with(
        "fn deep(n: i64) -> i64 { return deep(n + 1) / 2 + 1; }\n\
         mut rows: [[i64]] = []; for (n: in 0..300) { rows.push(array_repeat(n, n * 500)); if n % 3 == 2 { _ = rows.pop(); } }\n\
         print(rows.fold(0, fn(sum, row) => sum + row.len())); print(deep(0));",
    ) else {
        return;
    };
    output(&folder, "$0 build-exe main.ceru $ARM -o p");
    for page in [4096, 16384, 65536] {
        let ran = folder.shell(&format!("qemu-aarch64 -p {page} p"));
        assert_eq!(ran.stdout, "14900000\n", "{page}: {}", ran.stderr);
        assert!(ran.failure().contains("code=stack-overflow"), "{page}");
    }
}

#[test]
fn branches_reach_across_megabytes_of_code_and_frame() {
    let step = "if total % 2 == 0 { total = total / 2 + wide[n]; } else { total = total * 3 + 1; }\n";
    let Some(folder) = folder_with(format!(
        "import \"std:env\" as env;\nmut total: = 27; mut wide: = [0; 700_000];\n\
         for (n: in 699_998..700_000 + env::arg_count()) {{ wide[n] = n % 7; if (n & 1) == 0 {{\n{}}} }}\nprint(total);",
        step.repeat(12_000)
    )) else {
        return;
    };
    let expected = folder.cerune(&["run-vm", "main.ceru"]).success();
    assert_eq!(output(&folder, "$0 build-exe main.ceru $ARM -o p && $RUN p"), expected);
    assert!(folder.read("p").len() > 1 << 20, "a conditional branch reaches 1 MiB");
}

#[test]
fn gdb_breaks_on_a_line_and_prints_a_local() {
    let Some(folder) = tool("gdb-multiarch").and_then(|_| folder_with(crate::debugging::PROGRAM)) else { return };
    let session = output(
        &folder,
        "$0 build-exe main.ceru $ARM -g -o p && { timeout 200 $RUN -g socket p >/dev/null 2>&1 & } &&\n\
         timeout 60 sh -c 'until test -S socket; do sleep 0.05; done' &&\n\
         gdb-multiarch -nx -batch -iex 'set debuginfod enabled off' p -ex 'target remote socket' -ex 'break main.ceru:10' \
         -ex continue -ex continue -ex 'print by' -ex 'print scaled' -ex backtrace -ex up -ex 'print color' -ex kill",
    );
    for expected in ["$1 = 8", "$2 = {x = 21, y = 0.5, name = \"p0\"}", "in main () at main.ceru:19", "$3 = Green"] {
        assert!(session.contains(expected), "no `{expected}` in\n{session}");
    }
}

#[test]
fn the_explorer_shows_its_instructions() {
    let folder = Folder::with_main("fn twice(n: i64) -> i64 { return n + n; }\nprint(twice(4));");
    output(&folder, "$0 observe main.ceru $ARM --lir -o stages");
    let lir = String::from_utf8(folder.read("stages/program.lir.txt")).unwrap();
    assert!(lir.contains("adds x") && lir.contains("b.vs"), "{lir}");
}
