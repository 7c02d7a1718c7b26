//! Shapes of program that a careless checker takes quadratic or exponential time over, or overflows its stack on.

use crate::support::Folder;

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[track_caller]
fn assert_prints(program: &str, output: &str) {
    assert_eq!(Folder::with_main(program).cerune(&["run", "main.ceru"]).success(), output);
}

#[test]
fn long_chains_of_each_kind_of_operator() {
    let chain = |first: &str, link: &str| format!("x: u32 = 1; print({first}{});", link.repeat(100_000));
    assert_prints(&chain("x", " + 1"), "100001\n");
    assert_prints(&chain("0", " + 1").replace(");", " + x);"), "100001\n");
    assert_prints(&chain("x > 0", " && x < 2"), "true\n");
    assert_prints(&chain("x == 1", " == true"), "true\n");
    assert_prints(&chain("byte_len(\"\"", " + \"a\"").replace(");", "));"), "100000\n");
}

#[test]
fn nested_comparisons_that_each_need_retyping() {
    let (open, close) = ("if ".repeat(200), " == x { 1 } else { 0 }".repeat(200));
    assert_prints(&format!("x: u8 = 1; print({open}1{close});"), "1\n");
}

#[test]
fn wide_enums_structs_and_matches() {
    let variants = each(10_000, |n| format!("V{n},"));
    let arms = each(10_000, |n| format!("E::V{n} => {n},"));
    assert_prints(&format!("enum E {{ {variants} }} print(match E::V9999 {{ {arms} }});"), "9999\n");

    let arms = each(10_000, |n| format!("{} => {n},", 2 * (n * 7919 % 10_000)));
    assert_prints(&format!("print(match 15838 {{ {arms} _ => -1 }});"), "1\n");

    let (fields, values) = (each(10_000, |n| format!("f{n}: i64,")), each(10_000, |n| format!("f{n}: {n},")));
    assert_prints(&format!("type S {{ {fields} }} print((S {{ {values} }}).f9999);"), "9999\n");
}

#[test]
fn many_ranges_that_overlap() {
    let guarded = each(10_000, |n| format!("{n}..={} if is_on => {n},", n + 10_000));
    let nested = each(10_000, |n| format!("-{n}..={n} => {n},"));
    let folder = Folder::with_main(format!(
        "fn f(n: i64, is_on: bool) -> i64 {{ return match n {{ {guarded} {nested} _ => 0 }}; }}"
    ));
    folder.cerune(&["check", "main.ceru"]).success();
}

#[test]
fn long_chains_of_declarations() {
    let constants = each(10_000, |n| format!("const C{n}: i64 = C{} + 1;\n", n + 1));
    assert_prints(&format!("{constants} const C10000: i64 = 0; print(C0);"), "10000\n");

    let types = each(10_000, |n| format!("type T{n} {{ next: T{} }}\n", n + 1));
    assert_prints(&format!("{types} type T10000 {{ n: i64 }} print(1);"), "1\n");
}

#[test]
fn one_fault_at_the_end_of_a_long_chain_is_one_error() {
    for last in ["Missing", "T0"] {
        let types = each(10_000, |n| format!("type T{n} {{ next: T{} }}\n", n + 1));
        let folder = Folder::with_main(format!("{types} type T10000 {{ last: {last} }}"));
        let errors = folder.cerune(&["check", "main.ceru", "--diagnostic-format", "json"]).failure();
        assert_eq!(errors.lines().count(), 1, "{errors}");
    }
}

#[test]
fn instances_nest_to_the_limit() {
    let chain = |depth: usize| {
        let functions = each(depth - 1, |n| format!("fn step{n}<T>(x: T) -> T {{ return step{}(x); }}\n", n + 1));
        format!("{functions} fn step{}<T>(x: T) -> T {{ return x; }} print(step0(7));", depth - 1)
    };
    assert_prints(&chain(256), "7\n");
    assert!(Folder::with_main(chain(257)).cerune(&["check", "main.ceru"]).failure().contains("256"));
}

#[test]
fn a_type_whose_name_doubles_at_each_level() {
    let pair = "type P<A, B> { a: [A], b: [B] } fn p<T>(x: T) -> P<T, T> { return P { a: [x], b: [] }; }";
    let folder = Folder::with_main(format!("{pair} print(array_len({}1{}.a));", "p(".repeat(60), ")".repeat(60)));
    assert_eq!(folder.cerune(&["run-native", "main.ceru"]).success(), "1\n");
    for command in ["emit-ir", "emit-mir", "emit-c"] {
        assert!(folder.cerune(&[command, "main.ceru"]).success().len() < 2 << 20, "{command}");
    }
}

#[test]
fn a_misspelling_among_many_names_is_still_mended() {
    let functions = each(3000, |n| format!("fn step_{n}_of_many() -> void {{}}\n"));
    let errors = Folder::with_main(format!("{functions} setp_2718_of_many();")).cerune(&["check", "main.ceru"]);
    assert!(errors.failure().contains("did you mean `step_2718_of_many`?"));
}
