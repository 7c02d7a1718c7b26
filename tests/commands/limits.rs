//! Running out of room, under the caps that a shell can set.
#![cfg(target_os = "linux")]

use crate::support::Folder;

const EXECUTORS: [&str; 3] = ["run", "run-mir", "run-vm"];

#[test]
fn the_tool_starts_in_little_address_space() {
    let folder = Folder::with_main(format!("print({}1{});", "(".repeat(990), ")".repeat(990)));
    for cap in ["-v 500000", "-v 2000000", "-d 1000000"] {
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
