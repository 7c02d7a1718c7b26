//! What a trace holds, its limits, and how it is saved. `tests/files` compares the traces of the cases.

use std::ffi::OsString;

use cerune::route::{Job, Route};
use serde_json::Value;

use crate::support::{CERUNE, Folder, Ran, can_take, prepare_traced, run};

const SAVED: [&str; 2] = ["--trace", "t.jsonl"];
const END: &str = "{\"schema\":\"trace-v1\",\"event\":\"end\",\"status\":\"";

/// One for each recorder: the executors', that behind the VM, and a built program's.
const RECORDERS: [Route; 3] = [Route::Run, Route::RunVm, Route::Native];

const PROGRAM: &str = "fn half(n: i64) -> i64 {
    if n < 0 { return 0; } else if n == 0 || n == 1 { print(n); }
    return 2 / n;
}
fn main() -> void {
    for (mut n: i64 = -1; n < 1; n = n + 1) { print(half(n * 3)); }
}
";

/// Builds `main.ceru` for `route`, and gives what runs it in `folder`.
fn traced(folder: &Folder, route: Route, flags: &[&str], settings: &[&str]) -> Ran {
    let (flags, scratch) = (Vec::from_iter(flags.iter().map(OsString::from)), Folder::new());
    let source = &folder.join("main.ceru");
    let job = Job { cerune: CERUNE.as_ref(), source, scratch: scratch.path(), flags: &flags, file_root: None };
    run(prepare_traced(route, &job, settings).unwrap().current_dir(folder.path()))
}

fn trace_of(source: &str, route: Route, flags: &[&str], limits: &[&str]) -> String {
    let folder = Folder::with_main(source);
    let ran = traced(&folder, route, flags, &[&SAVED, limits].concat());
    assert!(folder.join(SAVED[1]).exists(), "{route}: {}", ran.stderr);
    String::from_utf8(folder.read(SAVED[1])).unwrap()
}

/// Each event as `EVENT PAYLOAD: TEXT`, where the text of an event without a node is cut short.
#[track_caller]
fn events(source: &str, flags: &[&str]) -> Vec<String> {
    let trace = trace_of(source, Route::Run, flags, &[]);
    for route in [Route::RunMir, Route::RunVm, Route::Native].into_iter().filter(|&route| can_take(route)) {
        assert_eq!(trace_of(source, route, flags, &[]), trace, "{route}");
    }
    let describe = |line| {
        let event: Value = serde_json::from_str(line).unwrap();
        let payload = ["function", "taken", "code"].iter().find_map(|key| event.get(key))?.to_string();
        let text = &source[event["start"].as_u64()? as usize..event["end"].as_u64()? as usize];
        let text =
            if event["node"].is_null() { format!("{}…{}", &text[..5], &text[text.len() - 1..]) } else { text.into() };
        Some(format!("{} {}: {text}", event["event"].as_str()?, payload.trim_matches('"')))
    };
    trace.lines().filter_map(describe).collect()
}

#[test]
fn it_holds_calls_returns_branches_and_the_stop() {
    let expected = [
        "call main: fn ma…}",
        "call half: half(n * 3)",
        "branch true: n < 0",
        "return half: return 0;",
        "call half: half(n * 3)",
        "branch false: n < 0",
        "branch true: n == 0 || n == 1",
        "stop division-by-zero: 2 / n",
    ];
    assert_eq!(events(PROGRAM, &[]), expected);
}

#[test]
fn every_route_saves_the_same_bytes() {
    let source = "fn main() -> void { if f(1) { print(1); } }\nfn f(n: u8) -> bool { return n > 0; }\n";
    let lines = [
        r#""seq":1,"event":"call","function":"main","node":null,"file":0,"start":0,"end":43}"#,
        r#""seq":2,"event":"call","function":"f","node":1,"file":0,"start":23,"end":27}"#,
        r#""seq":3,"event":"return","function":"f","node":10,"file":0,"start":66,"end":79}"#,
        r#""seq":4,"event":"branch","taken":true,"node":1,"file":0,"start":23,"end":27}"#,
        r#""seq":5,"event":"return","function":"main","node":null,"file":0,"start":0,"end":43}"#,
        r#""event":"end","status":"complete"}"#,
    ];
    let expected = lines.map(|line| format!("{{\"schema\":\"trace-v1\",{line}\n")).concat();
    for &route in Route::ALL.iter().filter(|&&route| can_take(route)) {
        assert_eq!(trace_of(source, route, &[], &[]), expected, "{route}");
    }
    let listing = Folder::with_main(source).cerune(&["emit-ir", "main.ceru"]).success();
    assert!(listing.contains("#1 call") && listing.contains("#10 return"), "{listing}");
}

#[test]
fn a_call_comes_after_its_arguments_and_a_return_after_its_value() {
    let source = "fn id(n: i64) -> i64 { return n; }
        fn outer(n: i64) -> i64 { return id(n); }
        fn set(inout n: i64) -> void { n = 1; }
        mut all: = [outer(id(1))];
        set(&all[id(1)]);";
    let expected = [
        "call id: id(1)",
        "return id: return n;",
        "call outer: outer(id(1))",
        "call id: id(n)",
        "return id: return n;",
        "return outer: return id(n);",
        "call id: id(1)",
        "return id: return n;",
        "stop array-index-out-of-bounds: [id(1)]",
    ];
    assert_eq!(events(source, &[]), expected);
}

#[test]
fn our_extensions_have_their_events() {
    let source = "fn first<T>(all: [T]) -> Option<T> { return Some(all.first()?); }
        none: [u8] = [];
        if first(none) is Some(n) { print(n); } else if first([true]) is Some(b) && b { print(b); }
        twice: = fn(n: i64) => if n > 1 { n * 2 } else { 0 };
        print(twice(2));
        print([1].map(twice));
        print(match 1 { 1 if none == [] => 2, _ => 3 });";
    let expected = [
        "call first<u8>: first(none)",
        "call std:array::first<u8>: all.first()",
        "return std:array::first<u8>: all.first()",
        "return first<u8>: all.first()?",
        "branch false: first(none) is Some(n)",
        "call first<bool>: first([true])",
        "call std:array::first<bool>: all.first()",
        "return std:array::first<bool>: all.first()",
        "return first<bool>: return Some(all.first()?);",
        "branch true: first([true]) is Some(b) && b",
        "call main::fn: twice(2)",
        "branch true: n > 1",
        "return main::fn: if n > 1 { n * 2 } else { 0 }",
        "call std:array::map<i64, i64>: [1].map(twice)",
        "call main::fn: fn(n:…}",
        "branch false: n > 1",
        "return main::fn: if n > 1 { n * 2 } else { 0 }",
        "return std:array::map<i64, i64>: [1].map(twice)",
    ];
    assert_eq!(events(source, &[]), expected);
}

#[test]
fn each_way_to_end_is_saved() {
    let deep = "fn down() -> void { down(); }\ndown();";
    let expected = ["call down: down()", "stop depth-limit: down();"];
    assert_eq!(events(deep, &["--call-depth-limit", "1"]), expected);
    let exit = "import \"std:process\" as process; process::exit(3);";
    assert_eq!(events(exit, &[]), ["call std:process::exit: process::exit(3)"]);
    let failing = "fn main() -> Result<(), i64> { return Err(1); }";
    assert_eq!(events(failing, &[]), ["call main: fn ma…}", "return main: return Err(1);"]);
    let unconfigured = "import \"std:fs\" as fs; _ = fs::read_text(\"a\", 1);";
    assert_eq!(events(unconfigured, &[])[1], "stop file-v1: fs::read_text(\"a\", 1)");
    assert_eq!(events("", &[]), [""; 0]);
}

#[test]
fn a_limit_keeps_whole_events_and_lets_the_program_go_on() {
    let whole = trace_of(PROGRAM, Route::Run, &[], &[]);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let two = lines[..2].concat().len() + 65;
    for route in RECORDERS.into_iter().filter(|&route| can_take(route)) {
        for (flag, limit, kept, status) in [
            ("--trace-event-limit", 0, 0, "event-limit"),
            ("--trace-event-limit", 7, 7, "event-limit"),
            ("--trace-event-limit", 8, 8, "complete"),
            ("--trace-byte-limit", 65, 0, "byte-limit"),
            ("--trace-byte-limit", two - 1, 1, "byte-limit"),
            ("--trace-byte-limit", two, 2, "byte-limit"),
        ] {
            let folder = Folder::with_main(PROGRAM);
            let ran = traced(&folder, route, &[], &[SAVED[0], SAVED[1], flag, &limit.to_string()]);
            assert_eq!(ran.stdout, "0\n0\n");
            let expected = format!("{}{END}{status}\"}}\n", lines[..kept].concat());
            assert_eq!(String::from_utf8_lossy(&folder.read(SAVED[1])), expected, "{route} {flag} {limit}");
        }
        let long = trace_of("for (n: in 0..9000) { if n > 1 {} }", route, &[], &[]);
        assert_eq!(long.lines().count(), 4097, "{route}");
    }
}

#[test]
fn a_trace_that_outgrows_memory_says_so() {
    if !cfg!(target_os = "linux") || !can_take(Route::Native) {
        return;
    }
    let folder = Folder::with_main("for (n: in 0..9000000) { if n > 1 {} }\nprint(1);");
    let limits = "--trace-event-limit 9000000 --trace-byte-limit 9000000000";
    let line = format!(
        "$0 build-exe main.ceru --with-trace && ulimit -v 200000 && ./main --cerune-runtime-v1 --trace t {limits} -- && tail -n 1 t"
    );
    assert_eq!(folder.shell(&line).success(), format!("1\n{END}allocation-failed\"}}\n"));
}

#[test]
fn it_is_saved_only_as_a_new_file_and_a_failure_leaves_the_status() {
    for route in [Route::Run, Route::Native, Route::C, Route::Wasm, Route::Windows] {
        let folder = Folder::with_main("print(1);");
        folder.write("in 日本/old", "kept");
        for path in ["in 日本/old", "missing/t", "in 日本/new"].into_iter().filter(|_| can_take(route)) {
            let ran = traced(&folder, route, &[], &["--trace", path]);
            let is_told = ran.stderr.starts_with(&format!("trace-v1: could not save {path}: "));
            assert_eq!((is_told, ran.success().as_str()), (!path.ends_with("new"), "1\n"), "{route} {path}");
            assert_eq!(folder.join("in 日本/new").exists(), !is_told);
        }
        assert_eq!(folder.read("in 日本/old"), b"kept");
    }
}

#[test]
fn bad_settings_are_refused() {
    let folder = Folder::with_main("import \"std:env\" as env; print(env::args());");
    let bad = [
        ("--trace-event-limit 1", "invalid-trace"),
        ("--trace t --trace-byte-limit 64", "invalid-trace"),
        ("--trace t --trace-event-limit +1", "invalid-trace"),
        ("--trace t --trace-event-limit 9223372036854775808", "invalid-trace"),
        ("--trace", "invalid-trace"),
        ("--trace t --trace u", "duplicate-setting"),
        ("--with-trace", "unknown-setting"),
    ];
    for (settings, _) in bad {
        folder.shell(&format!("$0 run main.ceru {settings}")).failure();
    }
    if can_take(Route::Native) {
        folder.cerune(&["build-exe", "main.ceru", "--with-trace"]).success();
        for (settings, code) in bad {
            let said = folder.shell(&format!("./main --cerune-runtime-v1 {settings} --")).failure();
            assert!(said.contains(&format!("phase=configure code={code} origin=host")), "{settings}: {said}");
        }
        assert_eq!(folder.start("main", &["--trace", "t"]).success(), "[\"--trace\", \"t\"]\n");
        assert!(!folder.join("t").exists());
        assert_eq!(folder.shell("$0 run-native main.ceru --trace t -- a").success(), "[\"a\"]\n");
        assert!(folder.read("t").ends_with(b"\"complete\"}\n"));
    }
    let ran = folder.shell("$0 build-image main.ceru -o core && $0 run-image core --trace u");
    assert!(ran.stderr.contains("built without `--with-trace`") && !folder.join("u").exists(), "{}", ran.stderr);
}

#[test]
fn a_program_holds_none_of_it_unless_asked() {
    let folder = Folder::with_main(format!("import \"std:fs\" as fs;\n{PROGRAM}"));
    let holds = |words: &str| folder.shell(&format!("$0 {words} main.ceru")).success().contains("trace");
    assert!(!holds("emit-pir") && holds("emit-pir --with-trace"));
    assert!(!holds("emit-pir --with-trace --target x86_64-unknown-none"));
}

#[test]
fn the_runtime_beside_it_is_empty() {
    let folder = Folder::with_main("print(1);");
    let text = folder.cerune(&["emit-trace-runtime"]).success();
    folder.cerune(&["emit-trace-runtime", "-o", "trace.c"]).success();
    assert_eq!(folder.read("trace.c"), text.as_bytes());
    if can_take(Route::C) {
        let line = "$0 emit-c main.ceru --with-trace -o main.c && cc -pedantic -Werror -c trace.c && cc main.c trace.o -o main && ./main";
        assert_eq!(folder.shell(line).success(), "1\n");
    }
}
