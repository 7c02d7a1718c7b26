//! The arguments that several commands share.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use cerune::opt;
use cerune::report::Format;
use cerune_base::{Cpu, Target};
use cerune_host::TraceLimits;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, value_parser};

pub const FILE: &str = "FILE";
pub const PROGRAM_ARGUMENTS: &str = "ARGS";
pub const ALLOW_ALL: &str = "allow-all";
pub const ALLOW_ENV: &str = "allow-env";
pub const ALLOW_RUN: &str = "allow-run";
pub const ANNOTATE_ORIGINS: &str = "annotate-origins";
pub const ARGUMENT_BYTE_LIMIT: &str = "argument-byte-limit";
pub const ARGUMENT_COUNT_LIMIT: &str = "argument-count-limit";
pub const ARRAY_HEAP_LIMIT: &str = "array-heap-limit";
pub const CALL_DEPTH_LIMIT: &str = "call-depth-limit";
pub const CONST_MEMORY_LIMIT: &str = "const-memory-limit";
pub const CONST_STEP_LIMIT: &str = "const-step-limit";
pub const DEFINE: &str = "define";
pub const DIAGNOSTIC_FORMAT: &str = "diagnostic-format";
pub const ENTRY_TEST: &str = "entry-test";
pub const EXPORT: &str = "export";
pub const FILE_ROOT: &str = "file-root";
pub const HEAP_STATS: &str = "heap-stats";
pub const CPU: &str = "cpu";
pub const DEBUG: &str = "debug";
pub const LINKER: &str = "linker";
pub const OPEN: &str = "open";
pub const OPTIMIZE: &str = "optimize";
pub const OUTPUT: &str = "output";
pub const PASSES: &str = "passes";
pub const PROCESS_CONFIG: &str = "process-config";
pub const SSA: &str = "ssa";
pub const STD: &str = "std";
pub const STRING_HEAP_LIMIT: &str = "string-heap-limit";
pub const TARGET: &str = "target";
pub const THREADS: &str = "threads";
pub const TIME_REPORT: &str = "time-report";
pub const TRACE: &str = "trace";
pub const TRACE_BYTE_LIMIT: &str = "trace-byte-limit";
pub const TRACE_EVENT_LIMIT: &str = "trace-event-limit";
pub const WATCH: &str = "watch";
pub const WITH_TRACE: &str = "with-trace";

/// The flags that change what a program does.
pub const SHAPING: &[&str] = &[
    DEFINE,
    CONST_MEMORY_LIMIT,
    CONST_STEP_LIMIT,
    STRING_HEAP_LIMIT,
    ARRAY_HEAP_LIMIT,
    CALL_DEPTH_LIMIT,
    ARGUMENT_COUNT_LIMIT,
    ARGUMENT_BYTE_LIMIT,
    HEAP_STATS,
];
/// The flags that let a program in the sandbox reach something.
pub const GRANTS: [&str; 5] = [FILE_ROOT, ALLOW_ENV, ALLOW_RUN, ALLOW_ALL, PROCESS_CONFIG];
/// The flags that choose passes.
pub const PASS_FLAGS: &[&str] = &[OPTIMIZE, PASSES];

pub fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}

pub fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub fn path(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    option(name, value, help).value_parser(value_parser!(PathBuf))
}

/// Takes a `u64` from `least` to 2^63-1.
pub fn count(name: &'static str, least: u64, help: &'static str) -> Arg {
    option(name, "N", help).value_parser(move |text: &str| {
        let number = digits::<i64>(text).map(i64::unsigned_abs).filter(|&number| number >= least);
        number.ok_or_else(|| format!("expected a number from {least} to {}", i64::MAX))
    })
}

pub fn digits<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A parser for the values of a `named_enum!`.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(name))
        .map(move |text| all.iter().copied().find(|&value| name(value) == text).expect("clap checked the name"))
}

pub fn watch() -> Arg {
    switch(WATCH, "Stay running, and do it again whenever a source file is saved")
}

/// The entry file, and the flags of every command that compiles.
pub fn source(command: Command) -> Command {
    compiling(command.arg(Arg::new(FILE).required(true).help("The entry file").value_parser(value_parser!(PathBuf))))
}

/// For a command that takes the project around it if it is given no file.
pub fn or_project(command: Command, help: &'static str) -> Command {
    // Unlike `mut_arg`, this keeps the order of the positional arguments.
    command.mut_args(|arg| if arg.get_id() == FILE { arg.required(false).help(help) } else { arg })
}

pub fn open() -> Arg {
    switch(OPEN, "Then open the page in the browser")
}

pub fn compiling(command: Command) -> Command {
    let define = |text: &str| {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
        if name.starts_with("cerune.") {
            Err("names that start with `cerune.` are the toolchain's own")
        } else {
            Ok((name.to_owned(), value.to_owned()))
        }
    };
    reporting(command).args([
        option(DEFINE, "NAME=VALUE", "Set a `build_option`; with NAME?=VALUE, one that may be absent")
            .short('D')
            .action(ArgAction::Append)
            .value_parser(define),
        count(CONST_STEP_LIMIT, 0, "The most steps in one constant [default: 100000000]"),
        super::quota::bytes(CONST_MEMORY_LIMIT, "The most memory for one constant [default: 256M]"),
        // How `cerune test --via` has any command run one test in place of the program.
        count(ENTRY_TEST, 0, "").hide(true),
    ])
}

pub fn reporting(command: Command) -> Command {
    let threads = |text: &str| {
        digits::<NonZero<usize>>(text).filter(|count| count.get() <= 1024).ok_or("expected a number from 1 to 1024")
    };
    command.args([
        option(THREADS, "N", "Threads [default: the cores]").short('j').value_parser(threads),
        switch(TIME_REPORT, "Write the time of each stage and pass to standard error"),
        option(DIAGNOSTIC_FORMAT, "FORMAT", "How compile and runtime errors are written")
            .value_parser(one_of(Format::ALL, Format::name)),
    ])
}

/// The limits that a program runs under, and `--heap-stats`.
pub fn limits(command: Command) -> Command {
    command.args([
        count(STRING_HEAP_LIMIT, 0, "The most live bytes of strings"),
        count(ARRAY_HEAP_LIMIT, 0, "The most live bytes of dynamic arrays"),
        count(CALL_DEPTH_LIMIT, 1, "The most active calls"),
        count(ARGUMENT_COUNT_LIMIT, 0, "The most program arguments [default: 4096]"),
        count(ARGUMENT_BYTE_LIMIT, 0, "The most bytes of program arguments [default: 1048576]"),
        switch(
            HEAP_STATS,
            "At exit, write counts of allocations and copies to standard error, and the lines that make the most",
        ),
    ])
}

/// What a command that goes through the portable IR takes.
pub fn lowering(command: Command) -> Command {
    passes(limits(source(command))).arg(ssa())
}

/// As [`lowering`], for a command that hands over the code.
pub fn generating(command: Command) -> Command {
    let cpu =
        option(CPU, "CPU", "The processor to compile for [default: any; on x86-64 the best code is picked as it runs]");
    lowering(command).args([with_trace(), cpu.value_parser(one_of(Cpu::ALL, Cpu::name))])
}

pub fn with_trace() -> Arg {
    switch(WITH_TRACE, "Let the program save a trace, if started with `--cerune-runtime-v1 --trace NEWFILE --`")
}

/// For a command that runs a program.
pub fn tracing(command: Command) -> Command {
    command.args([
        path(TRACE, "NEWFILE", "Save the run's calls, returns, branches and any error, as JSON Lines"),
        count(TRACE_EVENT_LIMIT, 0, "The most events in the trace [default: 4096]").requires(TRACE),
        count(TRACE_BYTE_LIMIT, TraceLimits::FEWEST_BYTES, "The most bytes of the trace [default: 1048576]")
            .requires(TRACE),
    ])
}

pub fn passes(command: Command) -> Command {
    let list = |text: &str| opt::parse_passes(text);
    command.args([
        switch(OPTIMIZE, "Run the standard passes, and allocate registers well").short('O'),
        option(PASSES, "A,B,…", "Run exactly these passes; `--passes help` lists them").value_parser(list),
    ])
}

pub fn ssa() -> Arg {
    switch(SSA, "Take the portable IR through SSA form, and verify that")
}

/// For a command that reaches the portable IR only with `--ssa`.
pub fn ssa_with_passes(command: Command, help: &'static str) -> Command {
    let needs_ssa = |arg: Arg| arg.requires(SSA);
    passes(command).arg(ssa().help(help)).mut_arg(OPTIMIZE, needs_ssa).mut_arg(PASSES, needs_ssa)
}

/// As [`lowering`], where a manifest names the files.
pub fn project(command: Command) -> Command {
    passes(limits(compiling(command))).arg(with_trace())
}

pub fn debug() -> Arg {
    switch(DEBUG, "Add DWARF, for a debugger").short('g')
}

pub fn linker() -> Arg {
    option(LINKER, "CC", "Hand the link, and any C, to this C compiler").value_parser(value_parser!(OsString))
}

pub fn output() -> Arg {
    path(OUTPUT, "OUT", "Write to this file").short('o')
}

pub fn target() -> Arg {
    option(TARGET, "TARGET", "The machine to compile for [default: this one]")
        .value_parser(one_of(Target::ALL, Target::name))
}

pub fn annotate_origins() -> Arg {
    switch(ANNOTATE_ORIGINS, "Mark the code with the HIR nodes that it comes from")
}

pub fn export() -> Arg {
    option(EXPORT, "NAME,…", "Export just these `pub fn`s of the entry file")
        .value_delimiter(',')
        .value_parser(NonEmptyStringValueParser::new())
}

pub fn file_root() -> Arg {
    path(FILE_ROOT, "DIR", "The one folder whose files the program may use")
}

pub fn process_config() -> Arg {
    path(PROCESS_CONFIG, "JSON", "The file that registers the programs of `std:process::run`")
}

/// What a program in the sandbox may be given.
pub fn grants(command: Command) -> Command {
    let names = |arg: Arg| arg.action(ArgAction::Append).value_delimiter(',').value_parser(value_parser!(OsString));
    command.args([
        file_root(),
        names(option(ALLOW_ENV, "NAME,…", "Let the program read these variables, and set them for a child")),
        names(option(ALLOW_RUN, "PROGRAM,…", "Let the program run these, which are not confined")),
        switch(ALLOW_ALL, "Let the program use every file, variable and program"),
        process_config(),
    ])
}

pub fn program_arguments() -> Arg {
    Arg::new(PROGRAM_ARGUMENTS)
        .last(true)
        .num_args(0..)
        .help("The program's arguments")
        .value_parser(value_parser!(OsString))
}
