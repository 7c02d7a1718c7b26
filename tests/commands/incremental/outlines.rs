//! A build that reads files in outline, and lowers before all is checked, gives what one that reads them whole does.

use cerune::{Compilation, Keeps, Options, with_workers};
use cerune_base::Platform;
use fastrand::Rng;

use super::{Outcome, build};
use crate::support::runs_everything;

#[track_caller]
fn outcome_either_way(text: &str) -> Outcome {
    let [whole, outlined] = [Keeps::Syntax, Keeps::Least].map(|keeps| {
        let options = Options { platform: Some(Platform::Linux), is_native: true, keeps, ..Options::new("main.ceru") };
        let mut compilation = Compilation::new(options);
        compilation.set_text(&compilation.entry_path(), Some(text.to_owned()));
        with_workers(None, || build(&mut compilation)).unwrap()
    });
    assert_eq!(outlined.as_ref().err(), whole.as_ref().err(), "the diagnostics differ for\n{text}");
    assert!(outlined == whole, "the executables differ for\n{text}");
    whole
}

#[test]
fn layouts_that_mislead_the_outline() {
    for text in [
        "fn f() -> i64 {\nif true {\nreturn 1;\n}\nreturn 2;\n}\nprint(f());",
        "fn f() -> i64 {\n    return g();\n    }\nfn g() -> i64 {\n    return 1;\n}\nprint(f());",
        "fn f() -> i64 {\n    return 1; }\nif true {\n    print(f());\n}\n",
        "/*\nfn */ if true {\n    print(1);\n}\n",
        "/*\nfn f() -> void {\n*/\nif true {\n    print(1);\n}\n",
        "fn f() -> i64 // {\n{\n    return 1;\n}\nprint(f());",
        "fn f() -> i64 {\n    /*\n}\nfn g() -> void { */\n    return 1;\n}\nprint(f());",
        "fn f() -> i64 {\n    return 1; /*\n}\n// */ }\nprint(f());",
        "\u{feff}fn f() -> i64 {\r\n    return 1;\r\n}print(f());",
    ] {
        assert_eq!(outcome_either_way(text).err(), None, "{text}");
    }
}

#[test]
fn instances_without_end_are_refused() {
    let endless = "fn f<T>(all: [T]) -> void {\n    f([all]);\n    f([[all; 2]]);\n}\nf([1]);";
    assert!(outcome_either_way(endless).unwrap_err().contains("256"));
}

#[test]
fn a_syntax_error_in_a_body_gives_the_errors_of_the_whole_file() {
    let rest = "fn g(x: i64) -> i64 {\n    return true;\n}\nprint(f(1, 2) + g(1) + inner());";
    for body in ["return 1 +;", "x: = (1;\n    return x;", "fn inner() -> i64 { return 1; }", "return \"}\" 1;"] {
        for head in ["fn f(a: i64)", "fn f<T>(a: T)"] {
            let errors = outcome_either_way(&format!("{head} -> i64 {{\n    {body}\n}}\n{rest}")).unwrap_err();
            assert!(errors.contains(" at 2:") && errors.contains("found `bool`"), "{errors}");
        }
    }
}

#[test]
fn an_extern_function_that_nothing_calls_needs_no_c() {
    let text = "extern fn puts(text: string) -> i32;\nfn unused() -> void {\n    _ = puts(\"a\");\n}\nprint(1);";
    assert_eq!(outcome_either_way(text).err(), None);
}

fn spoil(text: &str, random: &mut Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let [at, other] = [(); 2].map(|()| random.usize(..lines.len()));
    let line = lines[at].clone();
    match random.u8(..10) {
        0 => lines[at].clear(),
        1 => lines.swap(at, other),
        2 => lines.iter_mut().skip(at).take(20).for_each(|line| *line = line.trim_start().to_owned()),
        3 => lines.iter_mut().skip(at).take(20).for_each(|line| line.insert(0, ' ')),
        4 => (lines[at.min(other)], lines[at.max(other)]) = ("/*".to_owned(), "*/".to_owned()),
        _ => {
            let own = line.split(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>();
            lines[at] = line.replacen(own[random.usize(..own.len())], words[random.usize(..words.len())], 1);
        }
    }
    lines.join("\n")
}

#[test]
fn random_programs_with_a_fault_or_an_odd_layout() {
    let count = if runs_everything() { 3000 } else { 60 };
    let is_valid = |&seed: &u64| {
        outcome_either_way(&spoil(&cerune_generate::generate(seed).text(), &mut Rng::with_seed(seed))).is_ok()
    };
    let valid = (0..count).filter(is_valid).count() as u64;
    assert!((count / 10..count * 9 / 10).contains(&valid), "{valid} of {count} programs were valid");
}
