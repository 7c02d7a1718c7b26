//! Running out of room, under the caps that a shell can set.
#![cfg(target_os = "linux")]

use crate::support::Folder;

const EXECUTORS: [&str; 3] = ["run", "run-mir", "run-vm"];

#[test]
fn the_tool_starts_in_little_address_space() {
    let folder = Folder::with_main(format!("print({}1{});", "(".repeat(990), ")".repeat(990)));
    for cap in ["-v 500000", "-v 1100000", "-v 1200000", "-v 2000000", "-d 1000000"] {
        for command in ["run", "run -j 64", "run-native"] {
            assert_eq!(folder.shell(&format!("ulimit {cap}; \"$0\" {command} main.ceru")).success(), "1\n");
        }
    }
}

#[test]
fn endless_recursion_is_a_stop_on_a_smaller_stack() {
    let folder = Folder::with_main("fn f(n: i64) -> i64 { return f(n + 1) + 1; }\nprint(f(0));");
    for (executor, cap) in EXECUTORS.into_iter().flat_map(|executor| [(executor, 1_000_000), (executor, 2_000_000)]) {
        let stderr = folder.shell(&format!("ulimit -v {cap}; \"$0\" {executor} main.ceru")).failure();
        assert!(stderr.contains("stack-overflow"), "{executor}: {stderr}");
    }
}

#[test]
fn exhausted_memory_is_a_stop() {
    let folder = Folder::with_main("mut s: string = \"ab\";\nwhile true { s = concat(s, s); }");
    for executor in EXECUTORS {
        let stderr = folder.shell(&format!("ulimit -v 1000000; \"$0\" {executor} main.ceru")).failure();
        assert!(stderr.contains("allocation-failed"), "{executor}: {stderr}");
    }
}

#[test]
fn endless_input_is_a_stop() {
    let folder = Folder::with_main("import \"std:io\" as io;\nprint(1);\n_ = io::read_all();");
    for command in EXECUTORS.into_iter().chain(["run-native"]) {
        let ran = folder.shell(&format!("ulimit -v 500000; \"$0\" {command} main.ceru < /dev/zero"));
        assert_eq!(ran.stdout, "1\n");
        assert!(ran.failure().contains("allocation-failed"), "{command}");
    }
}

#[test]
fn a_compiler_out_of_memory_says_so() {
    let folder = Folder::with_main("print(1);");
    folder.write("out", "old");
    std::fs::File::create(folder.join("main.ceru")).unwrap().set_len(900 << 20).unwrap();
    let stderr = folder.shell("ulimit -v 500000; \"$0\" build-exe main.ceru -o out").failure();
    assert_eq!((&*stderr, &*folder.read("out")), ("cerune: out of memory\n", &b"old"[..]));
}

#[test]
fn each_source_limit_is_refused_in_little_time_and_memory() {
    let nested = |open: &str, close: &str| format!("print({}1{});", open.repeat(100_000), close.repeat(100_000));
    let endless = "type W<T> { v: T } fn f<T>(v: T) -> void { f([v]); f(W { v }); } f(1);";
    for (program, limit) in [
        (nested("(", ")"), "1000"),
        (nested("-", ""), "1000"),
        (nested("[", "]"), "1000"),
        (format!("print(1{});", ".abs()".repeat(10_000)), "1000"),
        ("if true {".repeat(100_000), "1000"),
        ("a: = [0u8; 1073741825];".to_owned(), "1 GiB"),
        ("const A: [[i64; 20000]; 20000] = [[0; 20000]; 20000];".to_owned(), "1 GiB"),
        (endless.to_owned(), "256"),
    ] {
        let folder = Folder::with_main(program);
        let stderr = folder.shell("ulimit -v 500000; ulimit -t 20; \"$0\" build-exe main.ceru").failure();
        assert!(stderr.lines().next().unwrap().contains(limit), "{stderr}");
    }
}

#[test]
fn a_constant_table_takes_about_its_own_size() {
    let folder = Folder::with_main("const A: [i8; 60000000] = [-1; 60000000];\nprint(A[59999999]);");
    assert_eq!(folder.shell("ulimit -v 700000; \"$0\" run main.ceru").success(), "-1\n");
}

#[test]
fn instances_that_multiply_are_refused_at_a_place() {
    let mut text = "type A<T> { v: T }\ntype B<T> { v: T }\nfn f0<T>() -> void {}\n".to_owned();
    for level in 0..40 {
        text += &format!("fn f{}<T>() -> void {{ f{level}::<A<T>>(); f{level}::<B<T>>(); }}\n", level + 1);
    }
    let error = Folder::with_main(&(text + "f40::<u8>();")).cerune(&["build-exe", "main.ceru"]).failure();
    assert!(error.contains("the program needs more than 100880 instances"), "{error}");
    assert!(error.contains("the limit is passed here"), "{error}");
}
