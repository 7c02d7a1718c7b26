//! The commands for bytecode and images.

use std::path::PathBuf;

use cerune::report::{Format, NO_FILE_ROOT, one_line};
use cerune::{Compilation, Error, FileMode};
use cerune_base::{Platform, StopCode};
use cerune_vm::{Bytecode, Ending, Image, Reporting, Verified};
use clap::{Arg, value_parser};

use super::run::{conclude, host, refuse_externs, sandbox, sandbox_arguments};
use super::trace::traced;
use crate::cli::{Done, Failure, Invocation, Subcommand, fail, flags, save};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "run-vm",
        about: "Run a program in the sandbox, as bytecode",
        example: "cerune run-vm main.ceru -O -- one two",
        arguments: |command| sandbox_arguments(flags::lowering(command)),
        run: run_vm,
    },
    Subcommand {
        name: "emit-bytecode",
        about: "Write a listing of a program's bytecode",
        example: "cerune emit-bytecode main.ceru",
        arguments: |command| flags::generating(command).arg(flags::output()),
        run: |invocation| {
            invocation.compile(Some(Platform::Hosted), |compilation| {
                invocation.deliver(compilation, cerune_vm::print(&bytecode(invocation, compilation)?).as_bytes())
            })
        },
    },
    Subcommand {
        name: "build-image",
        about: "Save a program's bytecode and the memory that it starts with",
        example: "cerune build-image main.ceru -o main.core",
        arguments: |command| flags::generating(command).arg(flags::output().required(true)),
        run: |invocation| {
            invocation.compile(Some(Platform::Hosted), |compilation| {
                let path: PathBuf = invocation.value(flags::OUTPUT).expect("the flag is required");
                save(compilation, &path, &bytecode(invocation, compilation)?.image.encode(), FileMode::Data)
            })
        },
    },
    Subcommand {
        name: "run-image",
        about: "Run an image in the sandbox, with no compiling",
        example: "cerune run-image main.core --file-root data -- one two",
        arguments: |command| {
            let image = Arg::new(flags::FILE).required(true).help("An image").value_parser(value_parser!(PathBuf));
            sandbox_arguments(flags::reporting(command.arg(image)))
        },
        run: run_image,
    },
];

fn bytecode(invocation: &Invocation, compilation: &Compilation) -> Done<Bytecode> {
    refuse_externs(invocation, compilation)?;
    Ok(compilation.bytecode())
}

pub fn run_vm(invocation: &Invocation) -> Done {
    invocation.compile(Some(Platform::Hosted), |compilation| {
        let reporting = if invocation.format() == Format::Records { Reporting::Record } else { Reporting::Caller };
        traced(invocation, sandbox(invocation, compilation)?, |host| {
            conclude(invocation, compilation, &compilation.run_bytecode(host, reporting)?)
        })
    })
}

fn run_image(invocation: &Invocation) -> Done {
    let path = invocation.file();
    let bytes = std::fs::read(&path).map_err(|cause| Error::io("read", &path, &cause))?;
    let verify = |image| Verified::new(image).map_err(|fault| format!("it is damaged: {fault}"));
    let reporting = if invocation.format() == Format::Records { Reporting::Record } else { Reporting::Full };
    let failure = |cause| Error(one_line(&format!("failed to run {}: {cause}", path.display())));
    let image = Image::decode(&bytes).and_then(verify).map_err(failure)?;
    traced(invocation, host(invocation)?, |host| match cerune_vm::run(&image, host, reporting) {
        Ending::Exited(status) => Err(Failure::Exit(status)),
        Ending::Stopped(stop) if stop.code == Some(StopCode::Unconfigured) && stop.text.is_empty() => {
            fail(NO_FILE_ROOT)
        }
        Ending::Stopped(_) => Err(Failure::Exit(1)),
        Ending::Failed(cause) => Err(failure(cause).into()),
    })
}
