//! Compiles random functions of the portable IR, runs them, and holds their results to an interpreter's.
//!
//! `CERUNE_SEEDS=N` runs more seeds than the few of a quick run.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod generate;
mod oracle;

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Mutex;

use cerune_base::{FileId, FuncId, Numbering, Target};
use cerune_native::{Compiler, Options, Output};
use cerune_pir::{Function, FunctionInfo, Image, Inst, Program, Ty, Var};
use fastrand::Rng;
use generate::{Callee, Generator};
use object::{Object, ObjectSection};
use oracle::Oracle;

const DIRECT: Options = Options {
    optimize: false,
    origins: false,
    debug: false,
    has_exports: false,
    has_threads: false,
    has_states: false,
    cpu: cerune_base::Cpu::Any,
};
const OPTIMIZED: Options = Options { optimize: true, ..DIRECT };
const EMULATOR: &str = "qemu-aarch64";
/// Marks a record as a result rather than a stop code.
const RETURNED: u64 = 255;

/// A child that is started while another thread writes an executable holds that file open, and it cannot be run.
static STARTING: Mutex<()> = Mutex::new(());

/// Runs each case in turn and writes two words for it. After a stop it goes on with the next.
fn harness(target: Target, case_count: usize) -> Program {
    let (exit, write) = if target == Target::Arm64Linux { (93, 64) } else { (60, 1) };
    let blocks = Vec::from_iter((0..case_count).map(|case| format!("b{}", case + 3))).join(", ");
    let mut text = format!(
        r#"platform linux
entry @main
stop @stop
data &state 2048 ""
fn @main(%0: i64, %1: u64) bundled {{
  extern cerune_syscall(i64, i64) -> i64
b0:
  jump b1
b1:
  %2: i64 = load raw [&state + 32]
  %3: i64 = add %2, 1
  store i64 raw [&state + 32], %3
  switch i64 %2 [{blocks}] else b2
"#
    );
    for case in 0..case_count {
        let block = case + 3;
        _ = writeln!(text, "b{block}:\n %4: u64 = call @case{case}()\n call @report({RETURNED}, %4)\n jump b1");
    }
    text += &format!(
        r#"b2:
  %5: i64 = call_extern cerune_syscall({exit}, 0)
  unreachable
}}
fn @report(%0: u64, %1: u64) bundled {{
  slot $0 16
  extern cerune_syscall(i64, i64, ptr, i64) -> i64
b0:
  store u64 raw [$0], %0
  store u64 raw [$0 + 8], %1
  %2: i64 = call_extern cerune_syscall({write}, 1, $0, 16)
  return
}}
fn @stop(%0: u8) bundled {{
b0:
  %1: u32 = load raw [&state]
  %2: u64 = convert u8 %0
  %3: u64 = convert u32 %1
  call @report(%2, %3)
  call @main(0, 0)
  unreachable
}}
"#
    );
    (0..case_count).for_each(|case| _ = writeln!(text, "fn @case{case}() -> u64 {{\nb0:\n return 0\n}}"));
    cerune_pir::parse(&text).unwrap_or_else(|error| panic!("{error}"))
}

/// A program of `case_count` cases, whose bodies `fill` writes, and the cases.
fn program(
    target: Target,
    seed: u64,
    case_count: usize,
    fill: impl Fn(&mut Generator<'_>, FuncId, &mut Rng),
) -> (Program, Vec<FuncId>) {
    let (rng, Program { mut functions, image }) = (&mut Rng::with_seed(seed), harness(target, case_count));
    let cases: Vec<_> = functions.drain(3..).map(|function| function.id).collect();
    let mut ids = (image.functions.len() as u32..).map(FuncId);
    let slow_side = ids.next().unwrap();
    functions.push(register_spoiler(slow_side, rng));

    let mut callees = Vec::new();
    for func in ids.take(6) {
        let (params, count) = (Generator::random_types(rng, 14), rng.usize(..20));
        let mut generator = Generator::new(func, &params, &callees, rng);
        generator.calm = u32::MAX;
        (0..count).for_each(|step| if step == 5 { generator.call() } else { generator.assignment(step % 2 == 0) });
        functions.push(generator.finish());
        callees.push(Callee { func, params });
    }
    for &case in &cases {
        let mut choices = rng.fork();
        let mut generator = Generator::new(case, &[], &callees, rng);
        fill(&mut generator, slow_side, &mut choices);
        functions.push(generator.finish());
    }

    let mut numbering = Numbering::default();
    functions.iter().for_each(|function| numbering.push(function.id, function.origin_count as usize, FileId(0), 0));
    let info = |function: &Function| FunctionInfo { id: function.id, name: "f".into(), export: None };
    let image = Image::new(
        target.platform(),
        functions.iter().map(info).collect(),
        image.data,
        image.entry,
        image.stop,
        numbering,
    );
    (Program { functions, image }, cases)
}

/// Takes a pointer and returns it, after work that fills the registers.
fn register_spoiler(func: FuncId, rng: &mut Rng) -> Function {
    let mut generator = Generator::new(func, &[Ty::Ptr], &[], rng);
    generator.calm = u32::MAX;
    (0..80).for_each(|_| generator.assignment(true));
    let mut function = generator.finish();
    *function.insts.last_mut().unwrap() = Inst::Return(Var(0).into());
    Function { result: Some(Ty::Ptr), ..function }
}

fn link(target: Target, options: Options, program: &Program, output: Output<'_>) -> Vec<u8> {
    let mut compiler = Compiler::new(target, options);
    let codes = Vec::from_iter(program.functions.iter().map(|function| compiler.compile(function)));
    cerune_native::link(target, output, &program.image, &Vec::from_iter(&codes), vec![]).unwrap()
}

fn has_tool(name: &str) -> bool {
    let _alone = STARTING.lock();
    let is_there = Command::new(name).arg("--version").output().is_ok();
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "{name} is missing");
        eprintln!("skipped: {name} is missing");
    }
    is_there
}

fn run(target: Target, options: Options, program: &Program) -> Vec<[u64; 2]> {
    let bytes = link(target, options, program, Output::Executable);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("program");
    let _alone = STARTING.lock();
    std::fs::write(&path, bytes).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    let output = match target {
        Target::Arm64Linux => Command::new(EMULATOR).arg(path).output(),
        _ => Command::new(path).output(),
    };
    let words: Vec<_> = output.unwrap().stdout.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    words.as_chunks().0.to_vec()
}

fn agree(target: Target, case_count: usize, fill: impl Fn(&mut Generator<'_>, FuncId, &mut Rng)) {
    if target == Target::Arm64Linux && !has_tool(EMULATOR) {
        return;
    }
    for seed in 0..std::env::var("CERUNE_SEEDS").map_or(3, |count| count.parse().unwrap()) {
        let (program, cases) = program(target, seed, case_count, &fill);
        let expected = Vec::from_iter(cases.iter().map(|&case| match Oracle::run(&program, case) {
            Ok(hash) => [RETURNED, hash as u64],
            Err((code, site)) => [code as u64, site.into()],
        }));
        for options in [DIRECT, OPTIMIZED] {
            let results = run(target, options, &program);
            for (index, &case) in cases.iter().enumerate() {
                let (result, function) = (results.get(index), program.function(case));
                assert_eq!(result, Some(&expected[index]), "seed {seed}, {options:?}, case {index}:\n{function}");
            }
        }
    }
}

fn large(generator: &mut Generator<'_>, slow_side: FuncId, rng: &mut Rng) {
    generator.large_body(rng.usize(..45), slow_side);
}

fn one_operation(generator: &mut Generator<'_>, _: FuncId, rng: &mut Rng) {
    if rng.u8(..10) == 0 { generator.check() } else { generator.assignment(true) }
}

fn vectors(generator: &mut Generator<'_>, _: FuncId, _: &mut Rng) {
    generator.vector_body();
}

/// The same tests for each processor.
macro_rules! tests_for {
    ($name:ident, $target:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn each_operation_is_exact_at_the_edges() {
                agree($target, 6000, one_operation);
            }

            #[test]
            fn values_survive_pressure_loops_and_calls() {
                agree($target, 60, large);
            }

            #[test]
            fn loops_over_arrays_agree() {
                agree($target, 100, vectors);
            }
        }
    };
}

tests_for!(x64, Target::Linux);
tests_for!(arm64, Target::Arm64Linux);

/// A section's bytes, with each relocated field holding its whole addend: COFF has several ways to say one.
fn contents(file: &[u8], section: &str) -> Vec<u8> {
    let file = object::File::parse(file).unwrap();
    let section = file.section_by_name(section).unwrap();
    let mut bytes = section.data().unwrap().to_vec();
    for (offset, relocation) in section.relocations() {
        let field: &mut [u8; 4] = bytes[offset as usize..].first_chunk_mut().unwrap();
        *field = (i32::from_le_bytes(*field) + relocation.addend() as i32).to_le_bytes();
    }
    bytes
}

#[test]
fn assembling_the_text_gives_the_object() {
    let folder = tempfile::tempdir().unwrap();
    let (source, assembled) = (folder.path().join("program.s"), folder.path().join("program.o"));
    let assemblers: &[(Target, &[&str])] = &[
        (Target::Linux, &["as"]),
        (Target::Windows, &["x86_64-w64-mingw32-as"]),
        (Target::Arm64Linux, &["aarch64-linux-gnu-as"]),
        (Target::Arm64Freestanding, &["llvm-mc-19", "-triple=aarch64", "-filetype=obj"]),
    ];
    for &(target, assembler) in assemblers.iter().filter(|(_, assembler)| has_tool(assembler[0])) {
        let (program, _) = program(target, 0, 20, large);
        for options in [DIRECT, OPTIMIZED] {
            std::fs::write(&source, cerune_native::assembly(target, options, &program, None)).unwrap();
            let ours = link(target, options, &program, Output::Object);
            let _alone = STARTING.lock();
            let output =
                Command::new(assembler[0]).args(&assembler[1..]).arg(&source).arg("-o").arg(&assembled).output();
            assert_eq!(String::from_utf8_lossy(&output.unwrap().stderr), "");
            let theirs = std::fs::read(&assembled).unwrap();
            for section in [".text", if target == Target::Windows { ".rdata" } else { ".rodata" }] {
                let [ours, theirs] = [&ours, &theirs].map(|file| contents(file, section));
                let difference = (0..ours.len()).find(|&offset| theirs.get(offset) != Some(&ours[offset]));
                assert_eq!(difference, None, "{section} for {target} with {options:?}");
            }
        }
    }
}
