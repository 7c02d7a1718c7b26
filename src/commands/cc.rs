//! `cerune cc` and `cerune c++`: the system's compiler, with each `.ceru` input compiled to an object first.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cerune::{CCompiler, EntryKind, Error, FileMode, Options, guard, scratch_folder};
use clap::{Arg, Command, value_parser};

use crate::cli::{Done, Failure, Invocation, Subcommand, fail, flags, save};

const WORDS: &str = flags::PROGRAM_ARGUMENTS;

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "cc",
        about: "Run the system's C compiler, with `.ceru` inputs compiled and added to the link",
        example: "make CC=\"cerune cc\"",
        arguments: any_words,
        run: |invocation| drive(invocation, &CCompiler::for_c()),
    },
    Subcommand {
        name: "c++",
        about: "The same as `cc`, with the system's C++ compiler",
        example: "cerune c++ main.cpp geometry.ceru -o program",
        arguments: any_words,
        run: |invocation| drive(invocation, &CCompiler::for_cpp()),
    },
];

fn any_words(command: Command) -> Command {
    let words = Arg::new(WORDS)
        .num_args(0..)
        .trailing_var_arg(true)
        .allow_hyphen_values(true)
        .value_parser(value_parser!(OsString));
    let help = Arg::new("help").long("help").help("Print help").action(clap::ArgAction::Help);
    command
        .disable_help_flag(true)
        .args([words.help("The compiler's arguments; `-O` and `-g` apply to Cerune too"), help])
}

fn drive(invocation: &Invocation, compiler: &CCompiler) -> Done {
    let mut words: Vec<OsString> = invocation.values(WORDS);
    let has = |flag: &str| words.iter().any(|word| word == flag);
    let output = words.iter().position(|word| word == "-o").map(|at| at + 1);
    let is_source = |at: &usize| {
        Some(*at) != output && Path::new(&words[*at]).extension().is_some_and(|extension| extension == "ceru")
    };
    let sources: Vec<_> = (0..words.len()).filter(is_source).collect();
    let (links, scratch) = (!has("-c"), scratch_folder()?);
    if !sources.is_empty() && (has("-S") || has("-E")) {
        return fail("`-S` and `-E` take no Cerune; `cerune emit-asm` writes its assembly");
    }
    let level = words.iter().filter_map(|word| word.to_str()?.strip_prefix("-O")).next_back();
    let debug =
        words.iter().filter_map(|word| word.to_str()?.strip_prefix("-g")).next_back().is_some_and(|level| level != "0");
    let optimize = level.is_some_and(|level| level != "0");
    let usual = Options { entry_kind: EntryKind::Linkable, is_native: true, optimize, debug, ..Options::new("") };

    let joined_output = words
        .iter()
        .find_map(|word| word.to_str()?.strip_prefix("-o").filter(|rest| !rest.is_empty()).map(PathBuf::from));
    let named_output = output.and_then(|at| words.get(at)).map(PathBuf::from).or(joined_output);
    if let Some(output) = named_output.as_ref().filter(|_| !sources.is_empty()) {
        guard(output, operands(&words))?;
        if !links && sources.len() + operands(&words).filter(|path| is_c(path)).count() > 1 {
            return fail("`-c` with `-o` takes one source file");
        }
    }
    for &at in sources.iter().rev() {
        let (entry, target) = (PathBuf::from(words.remove(at)), invocation.native_target()?);
        let beside_us = || Path::new(entry.file_name().unwrap_or_default()).with_extension("o");
        let object =
            if links { scratch.path().join(format!("{at}.o")) } else { named_output.clone().unwrap_or_else(beside_us) };
        let options = Options { entry, platform: Some(target.platform()), ..usual.clone() };
        invocation.compile_with(options, |compilation| {
            // The C compiler, which writes the program, never sees the Cerune files.
            named_output.iter().try_for_each(|output| cerune_project::guard(compilation, output))?;
            match &named_output {
                Some(output) => cerune::guard_other_sources(output, true)?,
                None => cerune::guard_default_name(&object)?,
            }
            save(compilation, &object, &compilation.object(target, false)?, FileMode::Data)
        })?;
        words.splice(at..at, links.then(|| object.into()));
    }
    if !links && !sources.is_empty() && !operands(&words).any(is_c) {
        return Ok(());
    }
    let mut command = compiler.command();
    let status =
        command.args(words).status().map_err(|cause| Error::io("start", command.get_program().as_ref(), &cause))?;
    Err(Failure::Exit(status.code().map_or(1, |code| code as u8)))
}

/// The words that name input files.
fn operands(words: &[OsString]) -> impl Iterator<Item = &Path> {
    // What follows one of these may be the output's own name.
    let is_value = |at: usize| at > 0 && ["-o", "-MT", "-MQ", "-Xlinker"].iter().any(|flag| words[at - 1] == *flag);
    (0..words.len())
        .filter(move |&at| !is_value(at))
        .map(|at| Path::new(&words[at]))
        .filter(|path| path.extension().is_some() && !path.to_string_lossy().starts_with('-'))
}

fn is_c(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["c", "cc", "cpp", "cxx", "s", "S"].iter().any(|known| extension == *known))
}
