//! The commands that show a stage.

use cerune::report::sources_json;
use clap::Command;

use super::build::native;
use crate::cli::{Done, Invocation, Subcommand, flags};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "emit-sources",
        about: "Write every source file of a program, as JSON",
        example: "cerune emit-sources main.ceru -o sources.json",
        arguments: front_end_arguments,
        run: |invocation| invocation.compile(None, |program| invocation.deliver(program, sources_json(program.sources()).as_bytes())),
    },
    Subcommand {
        name: "emit-lir",
        about: "Write the x86-64 instructions, each with its origin",
        example: "cerune emit-lir main.ceru",
        arguments: |command| flags::lowering(command).args([flags::output(), flags::target()]),
        run: emit_lir,
    },
    Subcommand {
        name: "emit-asm",
        about: "Write assembly that `cc FILE -o prog` turns into the program",
        example: "cerune emit-asm main.ceru --annotate-origins -o main.s",
        arguments: |command| flags::lowering(command).args([flags::output(), flags::target(), flags::annotate_origins()]),
        run: emit_asm,
    },
    Subcommand {
        name: "emit-obj",
        about: "Write an object file that `cc FILE -o prog` turns into the program",
        example: "cerune emit-obj main.ceru --target x86_64-unknown-linux-gnu -o main.o",
        arguments: |command| {
            let target = flags::target().required(true).help("The machine to compile for");
            flags::lowering(command).args([flags::output().required(true), target, flags::annotate_origins()])
        },
        run: emit_obj,
    },
];

fn front_end_arguments(command: Command) -> Command {
    flags::limits(flags::source(command)).arg(flags::output())
}

fn emit_lir(invocation: &Invocation) -> Done {
    let native = native(invocation, invocation.x64_target()?);
    invocation.compile(Some(native.target.platform()), |compilation| {
        let text = cerune_x64::lir(native.target, native.options, &compilation.portable(), &|at| compilation.place(at));
        invocation.deliver(compilation, text.as_bytes())
    })
}

fn emit_asm(invocation: &Invocation) -> Done {
    let native = native(invocation, invocation.x64_target()?);
    invocation.compile(Some(native.target.platform()), |compilation| {
        let place = |at| compilation.place(at);
        let text = cerune_x64::assembly(native.target, native.options, &compilation.portable(), native.options.origins.then_some(&place));
        invocation.deliver(compilation, text.as_bytes())
    })
}

fn emit_obj(invocation: &Invocation) -> Done {
    let native = native(invocation, invocation.x64_target()?);
    invocation.compile(Some(native.target.platform()), |compilation| invocation.deliver(compilation, &compilation.object(native)?))
}
