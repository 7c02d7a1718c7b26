//! The compiler in `selfhost/`, and the chain that builds it from the seed. `tests/files` holds it to the cases.

use std::fs;
use std::path::Path;
use std::process::Command;

use cerune::route::Route;

use crate::support::{CERUNE, Folder, Ran, SELF_HOSTED, can_take, repository, run, runs_everything, tool};

const SOURCE: &str = "selfhost/main.ceru";
const WASM: [&str; 2] = ["--target", "wasm32-wasip1"];
const LARGEST_SEED: usize = 1_500_000;

fn at_root(program: impl AsRef<Path>, words: &[&str]) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(words).current_dir(repository(""));
    command
}

/// What a command that is given `-o` writes.
fn output_of(command: &mut Command) -> Vec<u8> {
    let folder = Folder::new();
    run(command.arg("-o").arg(folder.join("output"))).success();
    folder.read("output")
}

fn seed_by(compiler: &Path) -> Vec<u8> {
    output_of(at_root(compiler, &["build-exe", SOURCE, "-D", "env=bootstrap"]).args(WASM))
}

fn in_folder(folder: &Folder, words: &[&str]) -> Ran {
    run(folder.command(&*SELF_HOSTED, words).arg("--lib").arg(repository("crates/stdlib")))
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn its_own_tests_pass() {
    let report = run(&mut at_root(CERUNE, &["test", SOURCE])).success();
    assert!(report.ends_with(" passed, 0 failed\n") && !report.starts_with("0 "), "{report}");
}

#[test]
fn the_seed_leads_to_the_compiler_that_rust_builds() {
    let names: &[&str] = if runs_everything() { &["tcc", "gcc", "clang-19"] } else { &["tcc"] };
    for compiler in names.iter().filter_map(|name| tool(name)).filter(|_| can_take(Route::Native)) {
        let out = Folder::new();
        run(at_root(&compiler, &["bootstrap/bootstrap.c", "-o"]).arg(out.join("run"))).success();
        let log = run(at_root(out.join("run"), &[]).arg(out.path()).env("CC", &compiler)).success();
        assert!(log.contains("fixed point"), "{log}");
        assert!(out.read("cerune3.c") == output_of(&mut at_root(&*SELF_HOSTED, &["emit-c", SOURCE])));
        assert!(seed_by(&out.join("cerune3")) == seed_by(&SELF_HOSTED));

        for (stage, command) in [("cerune1", "build-exe"), ("cerune1", "help"), ("cerune2", "emit-ir")] {
            let refusal = run(&mut at_root(out.join(stage), &[command, SOURCE])).failure();
            assert!(refusal.contains("leaves out"), "{refusal}");
        }
    }
}

#[test]
fn a_seed_is_small_and_holds_no_gated_code() {
    if !can_take(Route::Native) {
        return;
    }
    let full = output_of(at_root(&*SELF_HOSTED, &["build-exe", SOURCE]).args(WASM));
    for seed in [seed_by(&SELF_HOSTED), fs::read(repository("bootstrap/stage1.wasm")).unwrap()] {
        assert!(seed.len() <= LARGEST_SEED);
        // The table of sites names each file of which any code that can stop is there.
        for gated in
            ["wasm/code.ceru", "ir/listing.ceru", "image/genesis.ceru", "base/excerpt.ceru", "Override a build_option"]
        {
            assert!(holds(&full, gated) && !holds(&seed, gated), "{gated}");
        }
    }
}

#[test]
fn output_is_the_same_from_any_host_and_directory() {
    if !can_take(Route::Native) {
        return;
    }
    let folder = Folder::new();
    folder.write("src/main.ceru", "import \"../lib/half.ceru\" as lib;\nprint([lib::half(0.1f32)]);\n");
    folder.write("lib/half.ceru", "pub fn half(x: f32) -> i64 { return round<i64>(x / 2.0); }\n");
    let expected = in_folder(&folder, &["emit-c", "src/main.ceru"]).success();
    let absolute = folder.join("lib/../src/./main.ceru");
    assert!(in_folder(&folder, &["emit-c", absolute.to_str().unwrap()]).success() == expected);

    let library = repository("crates/stdlib");
    for entry in walkdir::WalkDir::new(&library).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let name = Path::new("crates/stdlib").join(entry.path().strip_prefix(&library).unwrap());
            folder.write(name.to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
    }
    for host in ["run", "run-mir", "run-vm"] {
        let mut command = folder.command(CERUNE, &[host, "--file-root", "."]);
        command.arg(repository(SOURCE)).args(["--", "emit-c", "src/main.ceru"]);
        assert!(run(&mut command).success() == expected, "{host}");
    }
}

#[test]
fn bad_input_gets_one_clear_error() {
    if !can_take(Route::Native) {
        return;
    }
    let check = |source: &str, flags: &[&str]| {
        in_folder(&Folder::with_main(source), &[&["check", "main.ceru"], flags].concat()).failure()
    };
    let mismatch = "cerune: expected u8, found string at 1:9\n1 | n: u8 = \"é\";\n  |         ^^^\n";
    assert_eq!(check("n: u8 = \"é\";", &[]), mismatch);
    assert_eq!(check("", &["-D", "fast=true"]), "cerune: no build_option reads -D fast\n");
    assert_eq!(check("", &["--fast"]), "cerune: unknown flag `--fast`\n");
    assert!(check(&format!("print({});", "(".repeat(100_000)), &[]).contains("nested more than 1000 deep"));
    assert!(check(&format!("print(0{});", "+1".repeat(100_000)), &[]).contains("at most 2000 operations"));
    assert!(check("fn f<T>(x: T) -> void { f([x]); } f(1);", &[]).contains("nested more than 256 deep"));
    let lost = run(&mut Folder::with_main("").command(&*SELF_HOSTED, &["check", "main.ceru"])).failure();
    assert!(lost.contains("--lib"), "{lost}");
}

#[test]
fn its_c_calls_c_and_is_called_by_it() {
    let Some(cc) = tool("cc").filter(|_| can_take(Route::Native)) else { return };
    let folder = Folder::with_main(
        "extern fn puts(text: string) -> i32;\nextern fn frexp(x: f64, inout exponent: i32) -> f64;\n\
         fn greeting() -> string { return \"from C\"; }\nconst GREETING: string = greeting();\n\
         export fn split(x: f32) -> i32 {\n\
             print(1); _ = puts(GREETING); mut exponent: i32 = 0; print(frexp(f64(x), &exponent)); return exponent;\n}\n",
    );
    folder.write("user.c", "int split(float);\nint main(void) { return split(0.125f) != -2; }\n");
    in_folder(&folder, &["emit-c", "main.ceru", "-o", "main.c"]).success();
    let flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "user.c", "-lm", "-o", "program"];
    run(&mut folder.command(cc, &flags)).success();
    assert_eq!(folder.start("program", &[]).success(), "1\nfrom C\n0.5\n");
}

#[test]
fn it_calls_variadic_functions() {
    if !can_take(Route::Native) {
        return;
    }
    let folder = Folder::with_main(crate::c_boundary::VARIADIC);
    in_folder(&folder, &["emit-c", "main.ceru", "-o", "p.c"]).success();
    assert_eq!(folder.shell("cc p.c -lm -o p && ./p").success(), crate::c_boundary::VARIADIC_OUTPUT);
}
