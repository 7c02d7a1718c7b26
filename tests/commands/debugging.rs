//! Native programs under gdb, and their chain of calls at a stop.

use crate::support::{Folder, repository, run, tool};

pub const PROGRAM: &str = "\
type Point { x: i64, y: f64, name: string }
enum Shape { Dot, Box { corner: Point, sides: [u16] } }
enum Color { Red, Green }

fn scale(p: Point, by: i64, inout calls: i32) -> Point {
    calls += 1;
    mut scaled: = p;
    for (i: in 0..2) {
        by: = by + i;
        scaled.x *= by;
    }
    return scaled;
}

fn main() -> void {
    mut calls: i32 = 0;
    color: = Color::Green;
    shape: = Shape::Box { corner: Point { x: 1, y: 2.5, name: \"é\" }, sides: [300, 400] };
    p: = scale(Point { x: 3, y: 0.5, name: f\"p{calls}\" }, 7, &calls);
    print(f\"{p} {shape} {color}\");
    print(scale(p, 9223372036854775807, &calls));
}
";

fn under_gdb(build: &[&str], commands: &[&str]) -> Option<String> {
    debug(PROGRAM, build, commands)
}

fn debug(program: &str, build: &[&str], commands: &[&str]) -> Option<String> {
    let (gdb, folder) = (tool("gdb")?, Folder::with_main(program));
    folder.cerune(&[&["build-exe", "main.ceru"], build].concat()).success();
    let mut command = folder.command(gdb, &["-nx", "-batch", "-iex", "set debuginfod enabled off", "main"]);
    let ran = run(command.args(commands.iter().flat_map(|command| ["-ex", command])).env("LC_ALL", "C.UTF-8"));
    assert!(!ran.stderr.to_lowercase().contains("dwarf"), "{}", ran.stderr);
    Some(ran.stdout + &ran.stderr)
}

#[test]
fn gdb_breaks_steps_and_prints_values() {
    let commands = [
        "break main.ceru:10",
        "run",
        "continue",
        "print by",
        "print scaled",
        "backtrace",
        "up",
        "print shape",
        "print color",
        "delete",
        "down",
        "next",
        "finish",
    ];
    // The second goes by way of an object file and the linker for C.
    for build in [&["-g"][..], &["-g", "-l", "m"]] {
        let Some(session) = under_gdb(build, &commands) else { return };
        let expected = [
            "10\t        scaled.x *= by;",
            "$1 = 8",
            "$2 = {x = 21, y = 0.5, name = \"p0\"}",
            "by=7, calls=1) at main.ceru:10",
            "in main () at main.ceru:19",
            "$3 = {variant = Box, Box = {corner = {x = 1, y = 2.5, name = \"é\"}, sides = {300, 400}}}",
            "$4 = Green",
            "8\t    for (i: in 0..2) {",
        ];
        expected.iter().for_each(|text| assert!(session.contains(text), "no `{text}` in\n{session}"));
    }
}

const ABSTRACTIONS: &str = "\
enum Expr { Num { n: i64 }, Add { left: Expr, right: Expr } }
fn Expr::eval(self) -> i64 {
    return match self {
        Expr::Add(Expr::Num(a), right) => {
            rest: = right.eval();
            a + rest
        }
        Expr::Add(_, _) => 0,
        Expr::Num(n) => n,
    };
}
fn main() -> void {
    tree: = Expr::Add(Expr::Num(1), Expr::Num(2));
    pair: = (7, \"a b\");
    (step, text): = pair;
    words: = text.words();
    rows: = words.map(fn(word) => (word, Some([word.len()])));
    add: = fn(x: i64) -> i64 {
        step: = x + step + text.len();
        return step;
    };
    if Some(add(2)) is Some(sum) && sum > 0 {
        print(sum + tree.eval());
    }
    print(f\"{tree} {pair} {words} {rows}\");
}
";

#[test]
fn gdb_sees_captures_tuples_boxes_and_bindings() {
    let commands = [
        "break main.ceru:20",
        "break main.ceru:23",
        "break Expr::eval",
        "run",
        "info locals",
        "continue",
        "print sum",
        "print pair",
        "print tree.Add.right.Num.n",
        "print words",
        "print rows[1]._0",
        "continue",
        "delete",
        "advance 6",
        "print a * 10 + rest",
    ];
    let Some(session) = debug(ABSTRACTIONS, &["-g"], &commands) else { return };
    let expected = [
        "main::fn (x=2) at main.ceru:20",
        "step = 12\nstep = 7\ntext = \"a b\"\n",
        "$1 = 12\n",
        "$2 = {_0 = 7, _1 = \"a b\"}",
        "$3 = 2\n",
        ": \"a\", @0x",
        ": \"b\"\n",
        "Expr::eval (self=...) at main.ceru:4",
        "$6 = 12\n",
    ];
    expected.iter().for_each(|text| assert!(session.contains(text), "no `{text}` in\n{session}"));
}

#[test]
fn our_script_has_gdb_show_values_whole() {
    let script = format!("source {}", repository("editors/gdb/cerune.py").display());
    let commands = [&script, "break main.ceru:23", "run", "print tree", "print words", "print rows"];
    let Some(session) = debug(ABSTRACTIONS, &["-g"], &commands) else { return };
    let expected = "$1 = Add = {left = Num = {n = 1}, right = Num = {n = 2}}\n$2 = {\"a\", \"b\"}\n\
        $3 = {{_0 = \"a\", _1 = Some = {value = {1}}}, {_0 = \"b\", _1 = Some = {value = {1}}}}\n";
    assert!(session.contains(expected), "{session}");
}

#[test]
fn optimized_code_keeps_its_lines_and_unwinds() {
    let Some(session) = under_gdb(&["-g", "-O"], &["break main.ceru:20", "run", "delete", "continue", "backtrace"])
    else {
        return;
    };
    assert!(session.contains("at main.ceru:20") && session.contains("rt_stop"), "{session}");
}

#[test]
fn functions_are_named_without_debugging_data() {
    let Some(session) = under_gdb(&[], &["catch syscall exit_group", "run", "backtrace"]) else { return };
    assert!(session.contains("cerune_fn_scale_") && session.contains("cerune_fn_main_"), "{session}");
}

#[test]
fn a_native_stop_shows_the_chain_of_calls() {
    let folder = Folder::with_main(
        "import \"std:array\" as array;\nfn down(n: i64) -> i64 {\n    mut a: [i64] = [];\n    return if n == 0 { array::pop(&a) } else { 1 + down(n - 1) };\n}\nprint(down(build_option(\"depth\", 2)));",
    );
    let stderr = folder.cerune(&["run-native", "main.ceru"]).failure();
    let lines: Vec<_> = stderr.lines().skip(1).collect();
    assert_eq!(
        lines,
        ["main.ceru:4:24", "  called at main.ceru:4:52", "  called at main.ceru:4:52", "  called at main.ceru:6:7"]
    );
    assert!(
        folder.cerune(&["run-native", "main.ceru", "-D", "depth=115"]).failure().ends_with("  ... 100 more calls\n")
    );
}

const COLLECTIONS: &str = "\
import \"std:map\" as map;
fn at(row: [i64], index: i64) -> i64 {
    return row[index];
}
fn main() -> void {
    names: [string] = [\"a\", \"b\" + \"c\"];
    rows: [[i64]] = [[1, 2], [3]];
    sizes: = map::from([(\"k\", [1])]);
    print(at(rows[0], build_option(\"index\", 7)));
    print(f\"{names} {rows} {sizes} {rows[1..9]}\");
}
";

#[test]
fn gdb_lists_variables_that_hold_arrays_within_arrays() {
    let Some(session) = debug(COLLECTIONS, &["-g"], &["break main.ceru:9", "run", "info locals"]) else { return };
    let expected = [": \"bc\"}\nrows = {@0x", ": {1, 2}, @0x", "sizes = {slots = {"];
    expected.iter().for_each(|text| assert!(session.contains(text), "no `{text}` in\n{session}"));
}

#[test]
fn a_stop_pauses_under_gdb_with_its_frames() {
    let script = format!("source {}", repository("editors/gdb/cerune.py").display());
    let commands = [&script, "run", "print index", "backtrace", "continue"];
    let Some(session) = debug(COLLECTIONS, &["-g"], &commands) else { return };
    let expected =
        ["SIGTRAP", "3\t    return row[index];", "$1 = 7", "in main () at main.ceru:9", "exited with code 01"];
    expected.iter().for_each(|text| assert!(session.contains(text), "no `{text}` in\n{session}"));
}

#[test]
fn a_build_for_debugging_shows_the_index_that_failed() {
    let folder = Folder::with_main(COLLECTIONS);
    // The last index passes, and then the slice fails.
    for (index, place) in [("7", "3:12: index 7, length 2"), ("-1", "3:12: index -1, length 2"), ("1", "10:37")] {
        let stderr = folder.cerune(&["run-native", "main.ceru", "-g", "-D", &format!("index={index}")]).failure();
        assert_eq!(stderr.lines().nth(1), Some(&*format!("main.ceru:{place}")));
    }
}
