//! `check`, and the executors that walk HIR and MIR.

use std::path::PathBuf;

use cerune::{Compilation, Executor, standard_host};
use cerune_exec::{Ending, Host};
use clap::Command;

use crate::cli::{Done, Failure, Invocation, Subcommand, flags, write_error, write_output};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "check",
        about: "Report a program's errors",
        example: "cerune check main.ceru",
        arguments: |command| {
            flags::source(command)
                .arg(flags::option(flags::STD, "VERSION", "Reject our extensions").value_parser(["v0.2"]))
                .arg(flags::watch())
        },
        run: |invocation| {
            let file = invocation.file();
            invocation.compile_or_watch(None, &file, |_| write_output(format!("OK {}\n", file.display()).as_bytes()))
        },
    },
    Subcommand {
        name: "run",
        about: "Run a program in the sandbox, straight from its HIR",
        example: "cerune run main.ceru --file-root data -- one two",
        arguments: executor_arguments,
        run: |invocation| run(invocation, Executor::Hir),
    },
    Subcommand {
        name: "run-ir",
        about: "The same as `run`",
        example: "cerune run-ir main.ceru",
        arguments: executor_arguments,
        run: |invocation| run(invocation, Executor::Hir),
    },
    Subcommand {
        name: "run-mir",
        about: "Run a program in the sandbox, from its MIR",
        example: "cerune run-mir main.ceru --heap-stats",
        arguments: |command| {
            let ssa = flags::ssa().help("Build and verify the SSA form of the portable IR, and run that on the VM");
            let needs_ssa = |arg: clap::Arg| arg.requires(flags::SSA);
            let command = flags::passes(executor_arguments(command)).arg(ssa);
            command.mut_arg(flags::OPTIMIZE, needs_ssa).mut_arg(flags::PASSES, needs_ssa)
        },
        run: |invocation| {
            if invocation.has(flags::SSA) { super::image::run_vm(invocation) } else { run(invocation, Executor::Mir) }
        },
    },
];

pub fn executor_arguments(command: Command) -> Command {
    flags::limits(flags::source(command)).args([flags::file_root(), flags::program_arguments()])
}

fn run(invocation: &Invocation, executor: Executor) -> Done {
    invocation.compile(None, |compilation| {
        let mut host = sandbox(invocation, compilation)?;
        let outcome = compilation.execute(executor, compilation.main(), &mut host);
        if invocation.has(flags::HEAP_STATS) && !matches!(outcome.ending, Ending::Stopped(_)) {
            write_error(&format!("cerune: {}\n", outcome.heap));
        }
        conclude(invocation, compilation, &outcome.ending)
    })
}

/// The host that the command line asks for, if the program can run in one.
pub fn sandbox(invocation: &Invocation, compilation: &Compilation) -> Done<Host<'static>> {
    refuse_externs(invocation, compilation)?;
    host(invocation)
}

pub fn refuse_externs(invocation: &Invocation, compilation: &Compilation) -> Done {
    if let Err(error) = compilation.refuse_externs(compilation.main()) {
        invocation.reject(compilation.sources(), &[*error])?;
    }
    Ok(())
}

pub fn host(invocation: &Invocation) -> Done<Host<'static>> {
    let file_root: Option<PathBuf> = invocation.value(flags::FILE_ROOT);
    Ok(standard_host(invocation.program_arguments(), file_root.as_deref(), &invocation.limits())?)
}

/// Reports a stop, and ends as the program did.
pub fn conclude(invocation: &Invocation, compilation: &Compilation, ending: &Ending) -> Done {
    if let Ending::Stopped(stop) = ending {
        write_error(&invocation.reporter(compilation.sources()).stop(stop, compilation));
    }
    Err(Failure::Exit(ending.exit_status()))
}
