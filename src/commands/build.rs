//! The commands that make executables.

use std::path::{Path, PathBuf};
use std::process::Command;

use cerune::{Compilation, Error, FileMode, Native};
use cerune_base::Target;

use crate::cli::{Done, Failure, Invocation, Subcommand, flags, save};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "build-exe",
        about: "Compile a program to an executable",
        example: "cerune build-exe main.ceru -o hello",
        arguments: |command| {
            let output = flags::output().help("The executable [default: the entry's name without `.ceru`]");
            flags::lowering(command).args([output, flags::target(), flags::watch()])
        },
        run: build_exe,
    },
    Subcommand {
        name: "run-native",
        about: "Compile a program to a temporary executable and run that",
        example: "cerune run-native main.ceru -- one two",
        arguments: |command| {
            flags::lowering(command)
                .args([flags::file_root().help("The folder of `std:fs`"), flags::program_arguments()])
        },
        run: run_native,
    },
];

pub fn native(invocation: &Invocation, target: Target) -> Native {
    let options = cerune_x64::Options { origins: invocation.has(flags::ANNOTATE_ORIGINS), ..Default::default() };
    Native { target, options }
}

fn build_exe(invocation: &Invocation) -> Done {
    let target = invocation.target()?;
    let output = invocation.value(flags::OUTPUT).unwrap_or_else(|| executable_name(&invocation.file(), target));
    invocation.compile_or_watch(Some(target.platform()), &output, |compilation| {
        build(invocation, compilation, target, &output)
    })
}

fn build(invocation: &Invocation, compilation: &Compilation, target: Target, output: &Path) -> Done {
    let bytes = match target {
        Target::Wasi => super::translate::emit(invocation, compilation, cerune_emit::wasm),
        _ => compilation.executable(native(invocation, target))?,
    };
    save(compilation, output, &bytes, FileMode::Executable)
}

fn executable_name(entry: &Path, target: Target) -> PathBuf {
    let mut name = entry.file_stem().unwrap_or_default().to_owned();
    name.push(match target {
        Target::Linux => "",
        Target::Windows => ".exe",
        Target::Wasi => ".wasm",
    });
    name.into()
}

fn run_native(invocation: &Invocation) -> Done {
    let target = invocation.target()?;
    let scratch = super::scratch_folder()?;
    let program = scratch.path().join(executable_name(&invocation.file(), target));
    invocation.compile(Some(target.platform()), |compilation| build(invocation, compilation, target, &program))?;

    let mut command = Command::new(&program);
    if let Some(root) = invocation.value::<PathBuf>(flags::FILE_ROOT) {
        command.args(["--cerune-runtime-v1", "--file-root"]).arg(root).arg("--");
    }
    let failed = |cause| Error::io("run", &program, &cause);
    let mut child = command.args(invocation.program_arguments()).spawn().map_err(failed)?;
    // Where a running program's file can be removed, do it now: then an interrupt leaves nothing behind.
    let _kept = cfg!(windows).then_some(scratch);
    let status = child.wait().map_err(failed)?;
    Err(Failure::Exit(status.code().map_or(1, |code| code as u8)))
}
