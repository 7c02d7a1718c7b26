//! The commands that show a stage.

use std::path::PathBuf;

use cerune::report::sources_json;
use cerune::{Compilation, Error, FileMode, Sources, read_source};
use cerune_base::{Diagnostic, Platform, Target};
use cerune_syntax::{Ast, Parser, Source};
use clap::Command;

use crate::cli::{Done, Invocation, Subcommand, flags, save, write_output};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "emit-sources",
        about: "Write every source file of a program, as JSON",
        example: "cerune emit-sources main.ceru -o sources.json",
        arguments: front_end_arguments,
        run: |invocation| {
            invocation.compile(None, |program| invocation.deliver(program, sources_json(program.sources()).as_bytes()))
        },
    },
    Subcommand {
        name: "emit-tokens",
        about: "Write a file's tokens",
        example: "cerune emit-tokens main.ceru",
        arguments: front_end_arguments,
        run: |invocation| emit_syntax(invocation, |text| parsed(text, cerune_syntax::print_tokens)),
    },
    Subcommand {
        name: "emit-ast",
        about: "Write a file's syntax tree",
        example: "cerune emit-ast main.ceru",
        arguments: front_end_arguments,
        run: |invocation| emit_syntax(invocation, |text| parsed(text, cerune_syntax::print_ast)),
    },
    Subcommand {
        name: "emit-uir",
        about: "Write a file's untyped IR",
        example: "cerune emit-uir main.ceru",
        arguments: front_end_arguments,
        run: |invocation| emit_syntax(invocation, untyped),
    },
    Subcommand {
        name: "emit-ir",
        about: "Write the typed IR, with a number on each statement and expression",
        example: "cerune emit-ir main.ceru",
        arguments: front_end_arguments,
        run: |invocation| {
            invocation.compile(None, |program| invocation.deliver(program, program.hir_text().as_bytes()))
        },
    },
    Subcommand {
        name: "emit-mir",
        about: "Write the mid-level IR, which shows each check, copy, move and drop",
        example: "cerune emit-mir main.ceru",
        arguments: |command| {
            let command = front_end_arguments(command).arg(flags::target().requires(flags::SSA));
            flags::ssa_with_passes(command, "Show the portable IR in SSA form too")
        },
        run: emit_mir,
    },
    Subcommand {
        name: "emit-pir",
        about: "Write the portable IR that every back end reads",
        example: "cerune emit-pir main.ceru",
        arguments: |command| flags::generating(command).args([flags::output(), flags::target()]),
        run: emit_pir,
    },
    Subcommand {
        name: "emit-lir",
        about: "Write the machine's instructions, each with its origin",
        example: "cerune emit-lir main.ceru",
        arguments: |command| flags::generating(command).args([flags::output(), flags::target()]),
        run: |invocation| emit_native(invocation, lir),
    },
    Subcommand {
        name: "emit-asm",
        about: "Write assembly that `cc FILE -o prog` turns into the program",
        example: "cerune emit-asm main.ceru --annotate-origins -o main.s",
        arguments: |command| {
            flags::generating(command).args([flags::output(), flags::target(), flags::annotate_origins()])
        },
        run: |invocation| emit_native(invocation, assembly),
    },
    Subcommand {
        name: "emit-obj",
        about: "Write an object file that `cc FILE -o prog` turns into the program",
        example: "cerune emit-obj main.ceru --target x86_64-unknown-linux-gnu -o main.o",
        arguments: |command| {
            let target = flags::target().required(true).help("The machine to compile for");
            flags::generating(command).args([
                flags::output().required(true),
                target,
                flags::annotate_origins(),
                flags::debug(),
            ])
        },
        run: |invocation| emit_native(invocation, Compilation::object),
    },
];

fn front_end_arguments(command: Command) -> Command {
    flags::limits(flags::source(command)).arg(flags::output())
}

/// Shows a stage that needs no other file and no types. `show` also gives the syntax errors.
fn emit_syntax(invocation: &Invocation, show: fn(&str) -> (String, Vec<Diagnostic>)) -> Done {
    let path = invocation.file();
    let (text, invalid) = read_source(&path, Sources::SINGLE).map_err(|cause| Error::io("read", &path, &cause))?;
    let (shown, errors) = invalid.map_or_else(|| show(&text), |error| (String::new(), vec![error]));
    let sources = Sources::single(&path, 1, text);
    invocation.reject(&sources, &errors)?;
    let Some(output) = invocation.value::<PathBuf>(flags::OUTPUT) else { return write_output(shown.as_bytes()) };
    cerune::guard(&output, [&path])?;
    // The rest of the program is loaded only if the output could be a part of it.
    let is_source = |path: PathBuf| path.extension().is_some_and(|extension| extension == "ceru");
    let mut program = Compilation::new(invocation.options(None));
    if output.canonicalize().is_ok_and(is_source) {
        program.set_text(&program.entry_path(), Some(sources.file(Sources::SINGLE).text.as_str().to_owned()));
        cerune_project::update(&mut program)?;
    }
    save(&program, &output, shown.as_bytes(), FileMode::Data)
}

fn parsed(text: &str, print: fn(&Ast, &str) -> String) -> (String, Vec<Diagnostic>) {
    let mut parser = Parser::default();
    let ast = parser.parse(Source::whole(Sources::SINGLE, text));
    (print(ast, text), ast.diagnostics.clone())
}

fn untyped(text: &str) -> (String, Vec<Diagnostic>) {
    let (file, errors) = cerune_uir::build(Sources::SINGLE, text);
    (cerune_uir::print(&file, text), errors)
}

fn emit_mir(invocation: &Invocation) -> Done {
    if !invocation.has(flags::SSA) {
        return invocation.compile(None, |program| invocation.deliver(program, program.mir_text().as_bytes()));
    }
    invocation.compile_with(portable_options(invocation), |program| {
        invocation.deliver(program, program.ssa_text(&program.ssa_form()).as_bytes())
    })
}

fn portable_options(invocation: &Invocation) -> cerune::Options {
    let platform = invocation.target().map_or(Platform::Hosted, Target::platform);
    invocation.linkable(platform, !matches!(platform, Platform::Hosted | Platform::Wasi))
}

fn emit_pir(invocation: &Invocation) -> Done {
    invocation.compile_with(portable_options(invocation), |compilation| {
        let program = if invocation.has(flags::SSA) { compilation.ssa_form() } else { compilation.portable() };
        invocation.deliver(compilation, program.to_string().as_bytes())
    })
}

/// Compiles for a processor, and delivers what `make` gives. That is told whether to mark origins.
fn emit_native(invocation: &Invocation, make: fn(&Compilation, Target, bool) -> Result<Vec<u8>, Error>) -> Done {
    let target = invocation.native_target()?;
    invocation.compile_with(invocation.linkable(target.platform(), true), |compilation| {
        invocation.deliver(compilation, &make(compilation, target, invocation.has(flags::ANNOTATE_ORIGINS))?)
    })
}

fn lir(compilation: &Compilation, target: Target, origins: bool) -> Result<Vec<u8>, Error> {
    Ok(cerune_native::lir(target, compilation.native_options(origins), &compilation.portable(), &|at| {
        compilation.place(at)
    })
    .into())
}

fn assembly(compilation: &Compilation, target: Target, origins: bool) -> Result<Vec<u8>, Error> {
    let place = |at| compilation.place(at);
    Ok(cerune_native::assembly(
        target,
        compilation.native_options(origins),
        &compilation.portable(),
        origins.then_some(&place),
    )
    .into())
}
