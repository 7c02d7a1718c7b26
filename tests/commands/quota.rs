//! A program that is not trusted, under `--time-limit`, `--memory-limit` and `--output-limit`.

use crate::support::{Folder, Ran};

const EXECUTORS: [&str; 5] = ["run", "run-mir", "run-vm", "run-vm -O", "run-image"];

fn run(folder: &Folder, executor: &str, flags: &str) -> Ran {
    let file = if executor == "run-image" { "main.core" } else { "main.ceru" };
    if executor == "run-image" {
        folder.cerune(&["build-image", "main.ceru", "-o", file]).success();
    }
    folder.cerune(&format!("{executor} {file} {flags}").split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn assert_names(ran: &Ran, flag: &str) {
    assert_eq!(ran.status, 1, "{}", ran.stderr);
    assert!(ran.stderr.lines().last().is_some_and(|line| line.contains(flag)), "{}", ran.stderr);
}

/// Two values of 2^60 leaves each, in a few kilobytes.
const SHARED_TREES: &str = "type Tree { children: [Tree] }\n\
    fn tree() -> Tree { mut tree: = Tree { children: [] }; for (level: in 0..60) { tree = Tree { children: [tree, tree] }; } return tree; }\n";

#[test]
fn what_never_ends_runs_out_of_time() {
    for program in [
        "while true {}",
        "import \"std:time\" as time; time::sleep_ms(1_000_000);",
        "fn wide(n: i64) -> i64 { return if n == 0 { 1 } else { wide(n - 1) ^ wide(n / 2 + n / 3) ^ n }; } print(wide(900));",
        &format!("{SHARED_TREES} print(tree() == tree());"),
    ] {
        let folder = Folder::with_main(program);
        for executor in EXECUTORS {
            assert_names(&run(&folder, executor, "--time-limit 0.1"), "`--time-limit` is 0.1 s");
        }
    }
}

#[test]
fn a_read_that_waits_runs_out_of_time() {
    let folder = Folder::with_main("import \"std:io\" as io; _ = io::read_all();");
    let ran = folder.shell("mkfifo pipe && exec 3<>pipe && \"$0\" run main.ceru --time-limit 0.2 <pipe");
    assert_names(&ran, "--time-limit");
}

#[test]
fn what_takes_all_memory_is_stopped_and_keeps_its_output() {
    for bomb in [
        "mut text: = \"ab\"; while true { text += text; }",
        "mut rows: [[i64]] = []; while true { rows.push(array_repeat(rows.len(), 3)); }",
        "fn deep(n: i64) -> i64 { return deep(n + 1) / 2 + 1; } print(deep(0));",
        "fn wide(n: i64) -> i64 { mut a: = [1u8; 9_000_000]; a[n] = 2; return wide(n + 1) + i64(a[n + 1]); } print(wide(0));",
    ] {
        let folder = Folder::with_main(format!("import \"std:io\" as io; io::write(\"so far\");\n{bomb}"));
        for executor in EXECUTORS {
            let ran = run(&folder, executor, "--memory-limit 24M");
            assert_names(&ran, "`--memory-limit` is 25165824 bytes");
            assert_eq!(ran.stdout, "so far", "{executor}: {bomb}");
        }
    }
}

#[test]
fn output_ends_at_its_limit_on_either_stream() {
    for (program, is_standard) in [
        ("while true { print(\"123456789\"); }", true),
        ("print(\"123456789\\n\".repeat(200));", true),
        ("import \"std:io\" as io; while true { io::write_error(\"123456789\\n\"); }", false),
        ("panic(\"123456789 \".repeat(100_000));", false),
    ] {
        let folder = Folder::with_main(program);
        for executor in EXECUTORS {
            let ran = run(&folder, executor, "--output-limit 1000");
            assert_names(&ran, "`--output-limit` is 1000 bytes");
            assert_eq!(ran.stdout, "123456789\n".repeat(if is_standard { 100 } else { 0 }), "{executor}");
            assert!(ran.stderr.matches("123456789").count() <= 101, "{executor}: {program}");
        }
    }
}

#[test]
fn the_stop_names_the_loop() {
    let folder = Folder::with_main("mut n: = 0;\nwhile true { print(n); }");
    let ran = run(&folder, "run", "--output-limit 10");
    assert!(ran.stderr.starts_with("cerune: runtime error: limit-exceeded at 2:1"), "{}", ran.stderr);
}

#[test]
fn files_count_as_output_and_none_is_cut_short() {
    let folder = Folder::with_main(
        "import \"std:file\" as file;\n\
         for (n: in 0..1_000_000) { _ = file::write(f\"{n}\", \"x\".repeat(10_000)); _ = file::make_dir(f\"d{n}\"); }",
    );
    for (executor, root) in EXECUTORS.into_iter().zip(0..) {
        std::fs::create_dir(folder.join(&format!("root{root}"))).unwrap();
        assert_names(
            &run(&folder, executor, &format!("--output-limit 45000 --file-root root{root}")),
            "--output-limit",
        );
        let entries = folder.join(&format!("root{root}")).read_dir().unwrap();
        let found: Vec<_> = entries.map(|entry| entry.unwrap().metadata().unwrap()).collect();
        assert!(found.len() == 6 && found.iter().all(|file| file.is_dir() || file.len() == 10_000), "{executor}");
    }
}

#[test]
fn a_writer_is_held_to_the_limit_wherever_it_seeks() {
    for step in ["", "_ = out.seek(n * 5000);"] {
        let folder = Folder::with_main(format!(
            "import \"std:file\" as file; out: = file::create(\"out\").unwrap();\n\
             for (n: in 0..1_000_000_000) {{ {step} _ = out.write(\"0123456789\"); }}"
        ));
        for executor in EXECUTORS {
            assert_names(&run(&folder, executor, "--output-limit 200K --file-root ."), "--output-limit");
            assert!((100_000..300_000).contains(&folder.read("out").len()), "{executor}");
        }
    }
}

#[test]
fn a_program_within_its_limits_runs_as_ever() {
    let folder = Folder::with_main(
        "fn depth(n: i64) -> i64 { return if n == 0 { 0 } else { depth(n - 1) + 1 }; }\n\
         for (round: in 0..20) { assert(array_repeat(1u8, 20_000_000).len() > round); }\nprint(depth(20_000));",
    );
    for executor in EXECUTORS {
        let ran = run(&folder, executor, "--time-limit 250 --memory-limit 128M --output-limit 6");
        assert_eq!((ran.status, ran.stdout.as_str(), ran.stderr.as_str()), (0, "20000\n", ""), "{executor}");
    }
}

#[test]
fn constants_and_tests_are_bound_too() {
    let folder = Folder::with_main("fn spin() -> i64 { while true {} }\nconst N: i64 = spin(); print(N);");
    assert_names(&run(&folder, "check", "--time-limit 0.1 --const-step-limit 999999999999"), "--time-limit");
    folder
        .write("main.ceru", "fn size() -> i64 { return array_repeat(1u8, 99_000_000).len(); }\nconst N: i64 = size();");
    assert_names(&run(&folder, "check", "--memory-limit 50M"), "--memory-limit");
    folder.write("main.ceru", "test \"spins\" { while true {} }");
    assert_names(&run(&folder, "test", "--time-limit 0.1"), "--time-limit");
    assert!(run(&folder, "test", "--time-limit 99 --via native").failure().contains("only with `--via run`"));
}

#[test]
fn a_constant_has_bounds_by_default() {
    let large = "fn size() -> i64 { return array_repeat(1u8, 300_000_000).len(); }";
    let frames = "fn size() -> i64 { mut a: = [1u8; 200_000_000]; a[1] = 2; return size() + i64(a[2]); }";
    let folder = Folder::new();
    for function in [frames, large] {
        folder.write("main.ceru", format!("{function}\nconst N: i64 = size(); print(N);"));
        assert!(folder.cerune(&["check", "main.ceru"]).failure().contains("`--const-memory-limit` gives it 268435456"));
    }
    assert_eq!(run(&folder, "run", "--const-memory-limit 1G").success(), "300000000\n");
}

#[test]
fn work_within_one_operation_counts_as_steps() {
    for body in [
        "return tree() == tree();",
        "mut seen: = map::new::<Tree, i64>(); seen.insert(tree(), 1); return true;",
        "text: = \"a\".repeat(100_000); for (n: in 0..100) { assert(!text.contains(\"b\")); } return true;",
        "a: = array_repeat(0, 10_000); for (n: in 0..100) { mut b: = a; b[0] = n; } return true;",
        "mut a: = [0; 10_000]; for (n: in 0..100) { mut b: = a; b[0] = n; a[1] = b[0]; } return true;",
    ] {
        let source = format!(
            "import \"std:map\" as map; {SHARED_TREES} fn work() -> bool {{ {body} }} const DONE: bool = work();"
        );
        let said = run(&Folder::with_main(source), "check", "--const-step-limit 5000").failure();
        assert!(said.contains("takes more than 5000 steps"), "{body}: {said}");
    }
}

#[cfg(unix)]
#[test]
fn imports_stay_in_the_entrys_folder_or_the_root_and_no_package_is_fetched() {
    let folder = Folder::new();
    folder.write("private/marks.ceru", "the marks");
    folder.write("data/given.ceru", "pub const GIVEN: i64 = 1;");
    folder.write("work/parts/own.ceru", "pub const OWN: i64 = 2;");
    std::os::unix::fs::symlink("../private/marks.ceru", folder.join("work/link.ceru")).unwrap();
    let under_limit = |source: &str| {
        folder.write("work/main.ceru", source);
        folder.cerune(&["run", "work/main.ceru", "--file-root", "data", "--time-limit", "250"])
    };
    let allowed = "import \"../data/given.ceru\" as a; import \"parts/own.ceru\" as b; print(a::GIVEN + b::OWN);";
    assert_eq!(under_limit(allowed).success(), "3\n");
    for path in ["link.ceru", "../private/marks.ceru", "../private/absent.ceru"] {
        let said = under_limit(&format!("import \"{path}\" as other;")).failure();
        assert!(said.contains("no such file in the entry's folder") && !said.contains("the marks"), "{said}");
    }
    folder.write("work/cerune.toml", "the manifest is not read");
    assert!(under_limit("import \"pkg:other\" as other;").failure().contains("can import no package"));
}

#[test]
fn keys_that_are_chosen_to_collide_do_not() {
    use cerune_stdlib::hash::{FACTOR, mix};
    // Without a seed these would share 64 slots, and take over ten times the steps.
    let crowds = |key: &u64| mix(0, *key).wrapping_mul(FACTOR) >> 33 & 0x3FFF < 64;
    let keys: Vec<u64> = (0..).filter(crowds).take(3000).collect();
    let folder = Folder::with_main(format!(
        "import \"std:set\" as set; keys: [u64] = {keys:?}; print(set::from(keys).values() == keys);"
    ));
    assert_eq!(run(&folder, "run-strict", "--step-limit 4000000").success(), "true\n");
}
