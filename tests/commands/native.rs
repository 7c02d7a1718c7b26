//! Native output as files: what other tools make of it, and the limits of its stack.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use crate::support::{Folder, run, tool};

const LINUX: &str = "x86_64-unknown-linux-gnu";
const LEVELS: [&[&str]; 2] = [&[], &["-O"]];
const SQUARES: &str =
    "fn square(n: f64) -> f64 { return n * n; }\nfor (i: i64 in 1..4) { print(square(f64(i)) / 2.0); }\n";
const SQUARES_OUTPUT: &str = "0.5\n2\n4.5\n";

fn built(text: &str, flags: &[&str]) -> Folder {
    let folder = Folder::with_main(text);
    folder.cerune(&[&["build-exe", "main.ceru", "-o", "program"], flags].concat()).success();
    folder
}

#[test]
fn hello_is_small() {
    let folder = built("print(\"hello\");", &[]);
    assert_eq!(folder.start("program", &[]).success(), "hello\n");
    assert!(folder.read("program").len() <= 16 << 10);
}

#[test]
fn binary_tools_take_an_executable_without_complaint() {
    let (Some(readelf), Some(strip)) = (tool("readelf"), tool("strip")) else { return };
    let folder = built(SQUARES, &[]);
    let listed = run(&mut folder.command(readelf, &["--all", "--wide", "program"]));
    assert_eq!(listed.stderr, "");
    assert!(listed.stdout.contains("square"), "{}", listed.stdout);
    assert_eq!(run(&mut folder.command(strip, &["program"])).stderr, "");
    assert_eq!(folder.start("program", &[]).success(), SQUARES_OUTPUT);
}

#[test]
fn a_debugger_stops_at_a_function_and_sees_its_caller() {
    let Some(gdb) = tool("gdb") else { return };
    let words = ["-nx", "-batch", "-ex", "rbreak square", "-ex", "run", "-ex", "backtrace", "./program"];
    let session = run(built(SQUARES, &[]).command(gdb, &words).env_remove("DEBUGINFOD_URLS")).success();
    assert!(session.contains("Breakpoint 1, ") && session.contains("#1 "), "{session}");
}

#[test]
fn assembly_and_objects_link_with_and_without_position_independence() {
    let Some(cc) = tool("cc") else { return };
    let folder = Folder::with_main(SQUARES);
    for (command, file) in [("emit-asm", "program.s"), ("emit-obj", "program.o")] {
        folder.cerune(&[command, "main.ceru", "--target", LINUX, "--annotate-origins", "-o", file]).success();
        assert!(String::from_utf8_lossy(&folder.read(file)).contains("cerune_origin_n"));
        for placement in ["-pie", "-no-pie"] {
            assert_eq!(run(&mut folder.command(&cc, &[placement, file, "-o", "program"])).stderr, "");
            assert_eq!(folder.start("program", &[]).success(), SQUARES_OUTPUT);
        }
    }
}

#[test]
fn every_lir_instruction_has_an_origin() {
    for level in LEVELS {
        let text = Folder::with_main(SQUARES)
            .cerune(&[&["emit-lir", "main.ceru", "--target", LINUX], level].concat())
            .success();
        assert!(text.starts_with("cerune-lir-observation-v1\n") && text.contains("mulsd"));
        for line in text.lines().filter(|line| line.starts_with("  i")) {
            assert!(line.contains("; hir=#") || line.contains("; synthetic="), "{line}");
        }
    }
}

#[test]
fn deep_recursion_works_and_endless_recursion_stops() {
    let text = "fn depth(n: i64) -> i64 { if n == 0 { return 0; } return (depth(n - 1) + 1) % 1000003; }
        print(depth(500000));
        print(depth(-1));";
    for level in LEVELS {
        let ran = built(text, level).start("program", &[]);
        assert_eq!(ran.stdout, "500000\n");
        assert!(ran.failure().contains("code=stack-overflow"));
    }
}

#[test]
fn frames_beyond_two_gigabytes_work_until_the_stack_ends() {
    // Only the small array is ever touched, so the test needs little memory.
    let program = |count: usize| {
        let unused = Vec::from_iter((0..count).map(|n| format!("mut big{n}: [u8; 1073741824] = [0; 1073741824];")));
        let used = Vec::from_iter((0..count).map(|n| format!("big{n}[n] = 1; print(big{n}[n / 2]);")));
        format!(
            "fn wide(n: i64) -> u8 {{ if n > 5 {{ {} {} }} mut last: [u8; 999] = [3; 999]; last[n] = 4; return last[1]; }}
            print(wide(1));",
            unused.concat(),
            used.concat()
        )
    };
    assert_eq!(built(&program(3), &[]).start("program", &[]).success(), "4\n");
    assert!(built(&program(4), &[]).start("program", &[]).failure().contains("code=stack-overflow"));
}
