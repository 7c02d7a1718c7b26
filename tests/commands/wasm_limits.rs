//! Programs at the limits of a WebAssembly engine.

use cerune::route::{Job, Route};

use crate::support::{CERUNE, Folder, Ran, can_take, run};

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// `None` without an engine.
fn run_module(program: &str, flags: &[&str]) -> Option<Ran> {
    let folder = Folder::with_main(program);
    let (source, flags) = (&folder.join("main.ceru"), &Vec::from_iter(flags.iter().map(Into::into)));
    let job = Job { cerune: CERUNE.as_ref(), source, scratch: folder.path(), flags, file_root: None };
    can_take(Route::Wasm).then(|| run(&mut Route::Wasm.prepare(&job).unwrap()))
}

#[track_caller]
fn assert_prints(program: &str, output: &str) {
    if let Some(ran) = run_module(program, &[]) {
        assert_eq!(ran.success(), output);
    }
}

fn most_locals(program: &str) -> usize {
    let text = Folder::with_main(program).cerune(&["emit-wat", "main.ceru"]).success();
    text.split("(func ").map(|function| function.matches("(local ").count()).max().unwrap()
}

#[test]
fn variables_share_locals() {
    let program =
        format!("mut t: = 0; {} print(t);", each(1000, |n| format!("x{n}: = byte_len(f\"{{t % 10}}\"); t += x{n};")));
    assert!(most_locals(&program) < 50);
    assert_prints(&program, "1000\n");
}

#[test]
fn many_variables_live_across_a_loop_and_a_recursion() {
    let (declared, added) =
        (each(900, |n| format!("mut x{n}: = k + {n};")), each(900, |n| format!("x{n} += 1; t += x{n};")));
    let program = format!(
        "fn f(k: i64) -> i64 {{ if k == 0 {{ return 0; }} {declared} mut t: = 0;
            for (i: in 0..2) {{ t += f(k - 1); {added} }} return t; }}
        print(f(2));"
    );
    let own = |k: usize| (0..900).map(|n| 2 * (k + n) + 3).sum::<usize>();
    assert!(most_locals(&program) < 400);
    assert_prints(&program, &format!("{}\n", own(2) + 2 * own(1)));
}

#[test]
fn a_match_of_more_arms_than_a_table_holds() {
    let arms = each(66_000, |n| format!("{n} => {},", n % 1001));
    let program = format!(
        "fn f(k: i64) -> i64 {{ return match k {{ {arms} _ => -1 }}; }}
        for (k: in [-1, 0, 64999, 65000, 65999, 66000, 4294967297]) {{ print(f(k)); }}"
    );
    assert_prints(&program, "-1\n0\n935\n936\n934\n-1\n-1\n");
}

#[test]
fn more_parameters_than_a_function_takes() {
    let (parameters, arguments) = (each(1100, |n| format!("p{n}: i64, ")), each(1100, |n| format!("{n}, ")));
    let function = format!(
        "fn f({parameters}half: f32, last: i8) -> i64 {{ return p0 + p999 + p1000 + p1099 + i64(half * 2.0) * i64(last); }}"
    );
    let program = format!("{function} print(f({arguments}0.5, i8(f({arguments}1.5, -100) % 100)));");
    assert_prints(&program, "3196\n");

    let folder = Folder::with_main(format!("export {function}"));
    let message = folder.cerune(&["build-exe", "main.ceru", "--target", "wasm32-wasip1"]).failure();
    assert!(message.contains("`f` has 1102 parameters, and in WebAssembly the limit is 999"), "{message}");
}

#[test]
fn output_is_written_before_the_engine_runs_out_of_stack() {
    let program = "fn down(n: i64, last: i64) -> i64 {
            if n == 2000 { print(last); }
            return if n == last { 0 } else { down(n + 1, last) % 7 + 1 };
        }
        print(\"first\");
        print(down(0, 3000));
        print(down(0, -1));";
    for ran in [&[][..], &["-O"]].into_iter().filter_map(|flags| run_module(program, flags)) {
        assert_eq!(ran.stdout, "first\n3000\n4\n-1\n");
        assert_ne!(ran.status, 0);
    }
}
