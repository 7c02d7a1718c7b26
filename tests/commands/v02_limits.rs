//! `check --std v0.2` at each limit of the reference implementation, and one past it.

use crate::support::Folder;

#[track_caller]
fn hold_in(folder: &Folder, most: usize, limit: &str, program: impl Fn(usize) -> String) {
    let check = |count, flags: &[&str]| {
        folder.write("main.ceru", program(count));
        folder.cerune(&[&["check", "main.ceru"], flags].concat())
    };
    check(most, &["--std", "v0.2"]).success();
    let said = check(most + 1, &["--std", "v0.2"]).failure();
    assert!(said.starts_with(&format!("cerune: Cerune v0.2 allows at most {limit}")), "{said}");
    check(most + 1, &[]).success();
}

#[track_caller]
fn hold(most: usize, limit: &str, program: impl Fn(usize) -> String) {
    hold_in(&Folder::new(), most, limit, program);
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

fn nest(count: usize, open: &str, inside: &str, close: &str) -> String {
    [&open.repeat(count), inside, &close.repeat(count)].concat()
}

#[test]
fn nesting() {
    const LEVELS: &str = "16 levels of blocks, `else if`s";
    hold(16, "16 brackets", |n| format!("fn f(a: {}) -> void {{}}", nest(n - 1, "[", "i64", "]")));
    hold(15, LEVELS, |n| format!("n: i64 = {};", nest(n, "(", "1", ")")));
    hold(15, LEVELS, |n| format!("const N: i64 = {};", nest(n, "i64(", "1", ")")));
    hold(13, LEVELS, |n| format!("fn f(b: bool) -> void {{ while b {{ n: i64 = {}; }} }}", nest(n, "(", "1", ")")));
    hold(15, LEVELS, |n| format!("b: bool = true; {}", nest(n, "if b {", "n: i64 = 1;", "}")));
    hold(15, LEVELS, |n| format!("b: bool = true; if b {{}} {}", "else if b {} ".repeat(n)));
    hold(13, LEVELS, |n| {
        format!(
            "enum E {{ A }} match (E::A {{}}) {{ E::A {{}} => {{ if true {{}} else if {} {{}} }} }}",
            nest(n, "(", "true", ")")
        )
    });
    hold(31, "32 levels of blocks and operations", |n| format!("print(1{});", " + 1".repeat(n)));
    hold(30, "32 levels of blocks and operations", |n| format!("fn f() -> bool {{ return {}true; }}", "!".repeat(n)));
}

#[test]
fn types() {
    hold(100_000, "100000 slots", |n| format!("fn f(a: [i64; {n}]) -> void {{}}"));
    hold(50_000, "100000 slots", |n| format!("type T {{ a: [[[u8]; {n}]] }}"));
    hold(49_999, "100000 slots", |n| format!("enum E {{ A {{ a: [u8; 50000] }}, B {{ b: [u8; {n}] }} }}"));
    hold(128, "128 levels of a type", |n| {
        lines(n, |k| format!("type T{k} {{ a: {} }}", if k == 1 { "i64".into() } else { format!("T{}", k - 1) }))
    });
    hold(49_999, "100000 values", |n| format!("enum E {{ A, B {{ b: [[u8; 1]; {n}] }} }} e: E = E::A {{}};"));
}

#[test]
fn constants() {
    let chain = |n: usize| lines(n - 1, |k| format!("const C{k}: i64 = C{} + 1;", k - 1));
    hold(128, "128 constants", |n| chain(n) + "const C0: i64 = 0;");
    hold(99_999, "100000 nodes", |n| format!("const A: [u8; {n}] = [{}];", "1,".repeat(n)));
    let doubling = |n| lines(n, |k| format!("const S{k}: string = concat(S{0}, S{0});", k - 1));
    hold(6, "67108864 bytes of strings", |n| {
        format!("const S0: string = \"{}\";\n{}", "a".repeat(1 << 20), doubling(n))
    });
}

#[test]
fn instances() {
    hold(256, "256 generic instances", |n| {
        "fn f<const N: i64>() -> void {}".to_owned() + &lines(n, |k| format!("f::<{k}>();"))
    });
    hold(64, "64 generic instances that", |n| {
        lines(n - 1, |k| format!("fn g{k}<T>() -> void {{ g{}::<T>(); }}", k + 1))
            + &format!("fn g{n}<T>() -> void {{}} g1::<u8>();")
    });
}

#[test]
fn files() {
    hold(8 << 20, "8388608 bytes in a file", |n| " ".repeat(n));
    let folder = Folder::new();
    let import = |name: String| format!("import \"{name}.ceru\" as {name};");
    (1..=1024).for_each(|k| folder.write(&format!("flat{k}.ceru"), ""));
    hold_in(&folder, 1023, "1024 files", |n| lines(n, |k| import(format!("flat{k}"))));
    folder.write("deep1.ceru", "");
    (2..=129).for_each(|k| folder.write(&format!("deep{k}.ceru"), import(format!("deep{}", k - 1))));
    hold_in(&folder, 128, "128 levels of imports", |n| import(format!("deep{n}")));
}
