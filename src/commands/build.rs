//! The commands that make executables and libraries.

use std::ffi::OsString;
use std::path::PathBuf;

use cerune::{CCompiler, Compilation, Foreign, Product, Watched, scratch_folder};
use cerune_base::Target;
use clap::{Arg, ArgAction, value_parser};

use super::product::Order;
use super::running::Running;
use crate::cli::{Done, Invocation, Subcommand, fail, flags};

const MORE_FILES: &str = "MORE";
const LIBRARY: &str = "library";
const LIBRARY_FOLDER: &str = "library-folder";
const INCLUDE: &str = "include";
const SHARED: &str = "shared";

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "build-exe",
        about: "Compile a program to an executable",
        example: "cerune build-exe main.ceru helper.c -l z -o hello",
        arguments: |command| mixed(product_arguments(command)).arg(flags::watch()),
        run: |invocation| build(invocation, Product::Executable),
    },
    Subcommand {
        name: "run-native",
        about: "Compile a program to a temporary executable and run that",
        example: "cerune run-native main.ceru -- one two",
        arguments: |command| {
            mixed(flags::tracing(flags::generating(command))).args([
                flags::debug(),
                flags::file_root().help("The folder of `std:fs`"),
                flags::process_config(),
                flags::program_arguments(),
            ])
        },
        run: run_native,
    },
    Subcommand {
        name: "build-obj",
        about: "Compile the `export fn`s to an object file, with a C header",
        example: "cerune build-obj geometry.ceru",
        arguments: |command| product_arguments(command).arg(flags::export()),
        run: |invocation| build(invocation, Product::Object),
    },
    Subcommand {
        name: "build-lib",
        about: "Compile the `export fn`s to a library, with a C header or a JavaScript loader",
        example: "cerune build-lib geometry.ceru --shared",
        arguments: |command| {
            mixed(product_arguments(command))
                .args([flags::switch(SHARED, "A shared library, not a static one"), flags::export()])
        },
        run: |invocation| {
            build(invocation, if invocation.has(SHARED) { Product::SharedLibrary } else { Product::StaticLibrary })
        },
    },
];

fn product_arguments(command: clap::Command) -> clap::Command {
    let output = flags::output().help("Write to this file [default: named after the entry]");
    flags::generating(command).args([output, flags::target(), flags::debug()])
}

/// The arguments for the parts of a product that are not Cerune.
fn mixed(command: clap::Command) -> clap::Command {
    let many = |arg: Arg, short| arg.short(short).action(ArgAction::Append);
    command.args([
        Arg::new(MORE_FILES).num_args(0..).help("C sources, objects and archives").value_parser(value_parser!(PathBuf)),
        many(flags::option(LIBRARY, "NAME", "Link this library"), 'l'),
        many(flags::path(LIBRARY_FOLDER, "DIR", "Look for libraries here too"), 'L'),
        many(flags::path(INCLUDE, "DIR", "Look for C headers here too"), 'I'),
        flags::linker(),
    ])
}

/// What the command line asks for, to be written to `output` or else to a file named after the entry.
fn order(invocation: &Invocation, product: Product, output: Option<PathBuf>) -> Done<Order> {
    let is_foreign = |path: &PathBuf| {
        let extension = path.extension().and_then(|extension| extension.to_str());
        matches!(extension, Some("c" | "o" | "obj" | "a" | "lib" | "so" | "dylib"))
            || path.with_extension("").extension().is_some_and(|inner| inner == "so")
    };
    let all = [invocation.file()].into_iter().chain(invocation.values(MORE_FILES));
    let (files, entries): (Vec<_>, Vec<_>) = all.partition(is_foreign);
    if let [entry, other, ..] = &entries[..] {
        let (entry, other) = (entry.display(), other.display());
        return fail(format!(
            "{other} is no `.c`, `.o`, `.a` or `.so` file, and the entry is {entry}: other Cerune files are imported"
        ));
    }
    let entry = entries.into_iter().next();
    if entry.is_none() && product == Product::Object {
        return fail("`build-obj` takes a Cerune file; `cerune cc -c` compiles C");
    }
    let target = invocation.value(flags::TARGET).or(Target::HOST);
    let named = || {
        product.file_name(
            entry.as_ref().unwrap_or_else(|| &files[0]).file_stem().unwrap_or_default(),
            target.unwrap_or(Target::Linux),
        )
    };
    let has_default_name = output.is_none();
    let output = output.unwrap_or_else(named);
    let foreign = Foreign {
        files,
        c_flags: invocation
            .values::<PathBuf>(INCLUDE)
            .into_iter()
            .flat_map(|folder| ["-I".into(), folder.into()])
            .collect(),
        libraries: invocation.values(LIBRARY),
        library_folders: invocation.values(LIBRARY_FOLDER),
        linker: invocation.value::<OsString>(flags::LINKER).as_deref().map(CCompiler::named),
    };
    Ok(Order { has_default_name, ..Order::new(invocation.options(None), entry, foreign, product, target, output)? })
}

fn build(invocation: &Invocation, product: Product) -> Done {
    fulfil(invocation, &order(invocation, product, invocation.value(flags::OUTPUT))?)
}

pub fn fulfil(invocation: &Invocation, order: &Order) -> Done {
    let save = |compilation: Option<&Compilation>, watched: Option<&mut Watched>| {
        let mut order = order.clone();
        // C files on the command line stand in for the project's, which may be the same ones.
        let lacks_c = order.product == Product::Executable
            && order.target != Some(Target::Wasi)
            && order.foreign.files.is_empty();
        if let Some(compilation) = compilation.filter(|compilation| lacks_c && compilation.calls_c()) {
            cerune_project::add_c(compilation, &mut order.foreign)?;
        }
        if let Some(watched) = watched {
            order.foreign.watch(order.foreign.included_files(), watched);
        }
        order.deliver(&invocation.standby, compilation)
    };
    match order.options.clone() {
        Some(options) if invocation.has(flags::WATCH) => {
            invocation.watch(options, &order.output, |compilation, watched| save(Some(compilation), Some(watched)))
        }
        Some(options) => invocation.compile_with(options, |compilation| save(Some(compilation), None)),
        None if invocation.has(flags::WATCH) => {
            fail("`--watch` needs a Cerune entry; `cerune build --watch` follows a project that is all C")
        }
        None => save(None, None),
    }
}

fn run_native(invocation: &Invocation) -> Done {
    let scratch = scratch_folder()?;
    let program = scratch
        .path()
        .join(invocation.file().file_stem().unwrap_or_default())
        .with_extension(std::env::consts::EXE_EXTENSION);
    fulfil(invocation, &order(invocation, Product::Executable, Some(program.clone()))?)?;
    let running = Running::start(invocation, &program)?;
    // Where a running program's file can be removed, do it now: then an interrupt leaves nothing behind.
    let _kept = cfg!(windows).then_some(scratch);
    running.finish()
}
