//! The commands that write a program for another compiler or an engine.

use cerune::Compilation;
use cerune::opt::Consumer;
use cerune_base::{Platform, Target};
use cerune_emit::Options;
use cerune_pir::Program;
use clap::Command;

use crate::cli::{Done, Invocation, Subcommand, fail, flags};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "emit-c",
        about: "Write portable C11 that `cc FILE -o prog -lm` turns into the program",
        example: "cerune emit-c main.ceru -o main.c",
        arguments: |command| {
            arguments(command).arg(flags::target().help("Ignored: the C is the same for every target"))
        },
        run: |invocation| translate(invocation, Platform::Hosted, cerune_emit::c),
    },
    Subcommand {
        name: "emit-llvm",
        about: "Write LLVM IR that `clang FILE -o prog -lm` turns into the program",
        example: "cerune emit-llvm main.ceru -o main.ll",
        arguments: |command| arguments(command).arg(flags::target()),
        run: |invocation| translate(invocation, invocation.native_target()?.platform(), cerune_emit::llvm),
    },
    Subcommand {
        name: "emit-qbe",
        about: "Write QBE's intermediate language",
        example: "cerune emit-qbe main.ceru -o main.ssa",
        arguments: |command| arguments(command).arg(flags::target()),
        run: |invocation| translate(invocation, invocation.native_target()?.platform(), cerune_emit::qbe),
    },
    Subcommand {
        name: "emit-wat",
        about: "Write a WASI module as WebAssembly text",
        example: "cerune emit-wat main.ceru -o main.wat",
        arguments: |command| {
            arguments(command)
                .args([flags::target().help("Only `wasm32-wasip1`, which is the default"), flags::export()])
        },
        run: |invocation| match invocation.value(flags::TARGET) {
            None | Some(Target::Wasi) => translate(invocation, Platform::Wasi, cerune_emit::wat),
            Some(other) => fail(format!("`emit-wat` is for {}; for {other}, use `emit-asm`", Target::Wasi)),
        },
    },
];

const STACK_SIZE: &str = "stack-size";
/// The stop itself needs a part of the stack.
const SMALLEST_STACK: u64 = 1 << 19;

fn arguments(command: Command) -> Command {
    let stack_size = flags::count(STACK_SIZE, SMALLEST_STACK, "The bytes of stack [default: 64 MiB; in wasm, by need]");
    flags::generating(command).args([flags::output(), flags::annotate_origins(), stack_size])
}

fn translate(invocation: &Invocation, platform: Platform, print: fn(&Program, Options) -> String) -> Done {
    let options = cerune_driver::Options { is_c: platform == Platform::Hosted, ..invocation.linkable(platform, false) };
    invocation.compile_with(options, |compilation| {
        invocation.deliver(compilation, emit(invocation, compilation, print).as_bytes())
    })
}

/// Hands the program to one of the emitters.
fn emit<T>(invocation: &Invocation, compilation: &Compilation, emitter: fn(&Program, Options) -> T) -> T {
    let (program, place) = (compilation.portable_for(Consumer::Compiler), |at| compilation.place(at));
    let origins = invocation.has(flags::ANNOTATE_ORIGINS).then_some(&place as cerune_emit::Locate);
    let hides_memory = invocation.is_given(flags::EXPORT);
    let options = Options { origins, stack_size: invocation.value(STACK_SIZE), hides_memory };
    compilation.timer.stage("emit", || emitter(&program, options))
}
