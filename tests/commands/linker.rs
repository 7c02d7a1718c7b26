//! Our linker beside the system's. Each script runs once with either, and must give the stated output with both.

use crate::support::{Folder, run, tool};

/// In a script, `exe OUT INPUT…` and `shared OUT INPUT…` link, and `archive NAME OBJECT…` makes `libNAME.a`.
const LINKERS: [(&str, &str); 2] = [
    ("ours", r#"exe() { "$0" build-exe -o "$@"; }; shared() { "$0" build-lib --shared -o "$@"; }"#),
    (
        "the system's",
        r#"exe() { cc -no-pie -Wl,--as-needed -o "$@"; }; shared() { cc -shared -Wl,--as-needed,-soname,$1 -o "$@"; }"#,
    ),
];
const PRELUDE: &str = r#"set -e; export LD_LIBRARY_PATH=.; archive() { name=$1; shift; ar rc lib$name.a "$@"; }"#;

fn folder_with(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for &(name, text) in files {
        folder.write(name, format!("#include <stdio.h>\n#include <stdlib.h>\n{text}\n"));
    }
    folder
}

/// `compile` runs once, and then `link` with each linker.
#[track_caller]
fn both_give(files: &[(&str, &str)], compile: &str, link: &str, expected: &str) -> Folder {
    let folder = folder_with(files);
    folder.shell(&format!("{PRELUDE}; {compile}")).success();
    for (whose, functions) in LINKERS.into_iter().rev() {
        let ran = folder.shell(&format!("{PRELUDE}; {functions}; {link}"));
        assert_eq!((ran.status, ran.stdout.as_str()), (0, expected), "{whose}: {}", ran.stderr);
    }
    folder
}

#[test]
fn a_shared_library_shares_its_variables_and_yields_its_functions() {
    let library = "int counter; __thread int each = 4; int *where = &counter;
        __attribute__((visibility(\"protected\"))) int fixed(void) { return 1; }
        __attribute__((visibility(\"hidden\"))) int secret(void) { return 2; }
        int hook(void) { return 3; } int from_host(void);
        void bump(void) { counter++; each++; } void *bump_address(void) { return bump; }
        void show(void) { printf(\"%d %d %d %d\\n\", fixed(), secret(), hook(), from_host()); }";
    let main = "extern int counter, *where; extern __thread int each; void bump(void), show(void), *bump_address(void);
        int fixed(void) { return 10; } int secret(void) { return 20; } int hook(void) { return 30; }
        int from_host(void) { return 40; }
        int main(void) { bump(); bump(); show();
            printf(\"%d %d %d %d\\n\", counter, each, where == &counter, bump_address() == bump); }";
    both_give(
        &[("l.c", library), ("m.c", main)],
        "cc -fPIC -c l.c; cc -fno-pie -c m.c",
        "shared libl.so l.o; cc m.c libl.so -o theirs; ./theirs; exe m m.o libl.so; ./m",
        &"1 2 30 40\n2 6 1 1\n".repeat(2),
    );
}

#[test]
fn a_shared_library_can_be_unloaded() {
    let library = "static int loads; static void last(void) { puts(\"atexit\"); }
        __attribute__((constructor)) static void in(void) { printf(\"%d\\n\", ++loads); atexit(last); }
        __attribute__((destructor)) static void out(void) { puts(\"out\"); }";
    let main = "#include <dlfcn.h>
        int main(void) { for (int n = 0; n < 2; n++) dlclose(dlopen(\"libl.so\", RTLD_NOW)); puts(\"end\"); }";
    both_give(
        &[("l.c", library), ("m.c", main)],
        "cc -fPIC -c l.c; cc m.c -o m",
        "shared libl.so l.o; ./m",
        "1\nout\natexit\n1\nout\natexit\nend\n",
    );
}

#[test]
fn what_a_shared_library_needs_is_linked_too() {
    let files = [
        ("a.c", "int b(void); int a(void) { return b() + 1; }"),
        ("b.c", "int b(void) { return 41; }"),
        ("outer.c", "int a(void); int outer(void) { return a(); }"),
        ("m.c", "int a(void); int main(void) { printf(\"%d\\n\", a()); }"),
        ("n.c", "int outer(void); int b(void) { return 6; } int main(void) { printf(\"%d\\n\", outer()); }"),
    ];
    let folder = both_give(
        &files,
        "cc -fPIC -c *.c; for n in a b; do cc -shared $n.o -o lib$n.so; done; archive b b.o
         cc -shared outer.o -L. -la -o libouter.so",
        "exe m m.o liba.so libb.a; ./m; exe m m.o liba.so libb.so; ./m; exe n n.o libouter.so; ./n",
        "42\n42\n7\n",
    );
    let message = folder.cerune(&["build-exe", "m.o", "liba.so"]).failure();
    assert!(message.contains("nothing defines `b`, which liba.so needs"), "{message}");
}

#[test]
fn a_function_of_a_library_has_one_address() {
    let main = "#include <dlfcn.h>\n#include <string.h>
        void *volatile written = puts; void *const table[] = {strlen, &stdout}; void *seen_by_pic(void);
        int main(void) { void *const *volatile row = table;
            printf(\"%d %d %d \", written == puts, seen_by_pic() == puts, dlsym(0, \"puts\") == puts);
            printf(\"%d %d\\n\", (int)((size_t (*)(const char *))row[0])(\"abc\"), row[1] == &stdout); }";
    both_give(
        &[("m.c", main), ("p.c", "void *seen_by_pic(void) { return puts; }")],
        "cc -fno-pie -c m.c; cc -fPIC -c p.c",
        "exe m m.o p.o; ./m",
        "1 1 1 3 1\n",
    );
}

#[test]
fn the_linker_marks_the_bounds_of_sections() {
    let main = "extern int __start_rows[], __stop_rows[];
        extern int __start_more[] __attribute__((weak)), __stop_more[] __attribute__((weak));
        extern int __start_none[] __attribute__((weak)); extern char __executable_start[], etext[], edata[], end[];
        __attribute__((section(\"rows\"), used)) static int one = 1; __attribute__((section(\"more\"))) const int x = 0;
        int between = 100, zero;
        int main(void) { for (int *row = __start_rows; row < __stop_rows; row++) printf(\"%d \", *row);
            printf(\"%d %d %.3s \", (int)(__stop_more - __start_more), !__start_none, __executable_start + 1);
            printf(\"%d\\n\", (char *)main < etext && (char *)&between < edata && edata <= (char *)&zero && (char *)&zero < end); }";
    let other = "int before = 200; __attribute__((section(\"rows\"))) const int two = 2;
        __attribute__((section(\"more\"))) const int y = 0;";
    both_give(&[("m.c", main), ("o.c", other)], "cc -c m.c o.c", "exe m m.o o.o; ./m", "1 2 2 1 ELF 1\n");
}

#[test]
fn c_that_builds_code_on_the_stack_runs_on_either_stack() {
    // Only GCC has nested functions.
    let Some(gcc) = tool("gcc") else { return };
    let nested = "static int apply(int (*f)(int)) { return f(1); }
        int nested(int n) { int add(int m) { return n + m; } return apply(add); }";
    let main = "int nested(int); int main(void) { printf(\"%d\\n\", nested(4)); }";
    let compile = format!("{} -c n.c m.c", gcc.display());
    let folder = both_give(&[("n.c", nested), ("m.c", main)], &compile, "exe m m.o n.o; ./m", "5\n");
    folder.write("main.ceru", "extern fn nested(n: i32) -> i32; print(nested(6));");
    assert_eq!(folder.cerune(&["run-native", "main.ceru", "n.o"]).success(), "7\n");
    assert_eq!(folder.cerune(&["run-native", "main.ceru", "n.o", "--linker", "cc"]).success(), "7\n");

    folder.write("main.ceru", "extern fn system(line: string) -> i32; _ = system(\"grep -c rwx /proc/$PPID/maps\");");
    assert_eq!(folder.cerune(&["run-native", "main.ceru"]).success(), "0\n");
}

#[test]
fn code_is_chosen_for_the_processor() {
    let library = "static int seven(void) { return 7; }
        static void *pick(void) { __builtin_cpu_init(); return __builtin_cpu_supports(\"sse2\") ? seven : 0; }
        int chosen(void) __attribute__((ifunc(\"pick\"))); void *address = chosen;
        __attribute__((target_clones(\"avx2\", \"default\"))) int twice(int n) { return 2 * n; }";
    let main = "int chosen(void), twice(int); extern void *address;
        int main(void) { printf(\"%d %d %d\\n\", twice(chosen()), ((int (*)(void))address)(), !!__builtin_cpu_supports(\"sse2\")); }";
    both_give(
        &[("l.c", library), ("m.c", main)],
        "cc -fPIC -c l.c m.c",
        "exe m m.o l.o; ./m; shared libl.so l.o; exe m m.o libl.so; ./m",
        "14 7 1\n14 7 1\n",
    );
}

#[test]
fn a_reference_gets_the_version_that_it_names() {
    let library = "int old(void) { return 1; } int new(void) { return 2; }
        __asm__(\".symver old, f@V1\"); __asm__(\".symver new, f@@V2\");";
    let main = "int f(void), first(void); __asm__(\".symver first, f@V1\");
        int main(void) { printf(\"%d %d\\n\", first(), f()); }";
    both_give(
        &[("l.c", library), ("m.c", main)],
        "cc -fPIC -c l.c m.c; echo 'V1 { global: f; local: *; }; V2 { global: f; } V1;' > map
         cc -shared l.o -Wl,--version-script,map -o libl.so",
        "exe m m.o libl.so; ./m; exe m m.o l.o; ./m",
        "1 2\n1 2\n",
    );
}

#[test]
fn one_copy_of_a_group_is_kept() {
    let Some(compiler) = tool("c++") else { return };
    let common = r#"#include <stdexcept>
        asm(".section .text.thunk,\"axG\",@progbits,thunk,comdat; .globl thunk; thunk: movl $5, %eax; ret; .previous");
        extern "C" int thunk();
        inline int next() { static int count = puts("once") * 0; return ++count; }
        inline thread_local int each = 3;
        template <int N> int raise() { throw std::runtime_error("thrown"); }"#;
    let other = format!("{common} int other() {{ each++; return next() + thunk() + raise<1>(); }}");
    let main = format!(
        "{common} int other(); int main() {{ next();
            try {{ other(); raise<1>(); }} catch (std::exception &e) {{ printf(\"%s %d %d\\n\", e.what(), next(), each); }} }}"
    );
    let folder = both_give(
        &[("m.cpp", &main), ("o.cpp", &other)],
        &format!("{} -std=c++17 -g -fPIC -c m.cpp o.cpp", compiler.display()),
        "shared libo.so o.o -l stdc++; exe m m.o libo.so -l stdc++; ./m; exe m m.o o.o -l stdc++; ./m",
        &"once\nthrown 3 4\n".repeat(2),
    );
    assert_eq!(run(&mut folder.command("readelf", &["-aW", "--debug-dump=frames", "m"])).stderr, "");
}

#[test]
fn archives_are_searched_in_order() {
    let announce = |name| format!("__attribute__((constructor)) static void hello(void) {{ puts(\"{name}\"); }}");
    let user = format!("int pick(void); int user(void) {{ return pick(); }} {}", announce("user"));
    let main = "int user(void), tentative, optional(void) __attribute__((weak));
        int main(void) { printf(\"%d %d %d\\n\", user(), tentative, !optional); }";
    let files = [
        ("m.c", main),
        ("one.c", "int pick(void) { return 1; }"),
        ("two.c", "int pick(void) { return 2; }"),
        ("user.c", &user),
        ("valued.c", "int tentative = 9;"),
        ("optional.c", "int optional(void) { return 0; }"),
        ("last.c", &announce("last")),
    ];
    let folder = both_give(
        &files,
        "cc -fcommon -fPIC -c *.c; archive first one.o optional.o; archive second two.o user.o valued.o
         archive user user.o; cc -shared optional.o -o liboptional.so",
        "exe m m.o libfirst.a libsecond.a last.o liboptional.so; ./m",
        "user\nlast\n2 9 1\n",
    );
    assert_eq!(folder.cerune(&["run-native", "m.o", "libfirst.a", "libuser.a"]).success(), "user\n1 0 1\n");
}

#[test]
fn constructors_and_destructors_run_by_their_priorities() {
    let main = r#"#define SAY(name) static void name(void) { printf(#name " "); }
        #define LIST(where, name) __attribute__((section(where), used, aligned(8))) static void (*name[])(void)
        SAY(early) SAY(a) SAY(b) SAY(c) SAY(d) SAY(e) SAY(x) SAY(y) SAY(z)
        LIST(".preinit_array", l0) = {early}; LIST(".ctors", l1) = {e, d}; LIST(".ctors.65335", l2) = {b};
        LIST(".init_array.00300", l3) = {c}; LIST(".init_array.00101", l4) = {a};
        LIST(".dtors", l5) = {x, y}; LIST(".fini_array.00101", l6) = {z};
        int main(void) { printf("main "); }"#;
    both_give(&[("m.c", main)], "cc -c m.c", "exe m m.o; ./m", "early a b c d e main x y z ");
}

#[test]
fn each_model_of_code_and_of_thread_variables_links() {
    let Some(gcc) = tool("gcc") else { return };
    let library =
        "__thread int public = 1; static __thread int one = 2, two; _Alignas(64) __thread char wide; int plain = 4;
        int sum(void) { two += public + one++; return two + plain + (int)((size_t)&wide % 64); }";
    let main = "extern __thread int public; int sum(void);
        int main(void) { public = 10; sum(); printf(\"%d\\n\", sum()); }";
    let flags = "-ftls-model=global-dynamic -ftls-model=initial-exec -mtls-dialect=gnu2 -mcmodel=large";
    both_give(
        &[("l.c", library), ("m.c", main)],
        &format!("for f in {flags}; do for n in l m; do {} -O1 -fPIC $f -c $n.c -o $n$f.o; done; done", gcc.display()),
        &format!("for f in {flags}; do exe m m$f.o l$f.o; ./m; shared libl.so l$f.o; exe m m$f.o libl.so; ./m; done"),
        &"29\n".repeat(8),
    );
}

#[test]
fn mentions_of_one_name_are_merged() {
    let files = [
        ("a.c", "char pad; char common[100]; int value = 1; __attribute__((weak)) int strong(void) { return 0; }"),
        (
            "b.c",
            "_Alignas(1024) char common[1]; extern int value __attribute__((visibility(\"hidden\")));
             int strong(void) { return value + (int)((size_t)common % 1024); }",
        ),
        ("m.c", "int value = 50, strong(void); int main(void) { printf(\"%d\\n\", strong()); }"),
    ];
    let folder = both_give(
        &files,
        "cc -fcommon -fPIC -c *.c; echo 'int v; int get(void) { return v; }' | cc -fPIE -xc -c - -o pie.o",
        "shared libl.so a.o b.o; exe m m.o libl.so; ./m",
        "1\n",
    );
    let message = folder.cerune(&["build-lib", "--shared", "pie.o", "-o", "libpie.so"]).failure();
    assert!(message.contains("pie.o must be compiled with `-fPIC` for its use of `v`"), "{message}");
}
