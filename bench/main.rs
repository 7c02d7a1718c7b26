//! Times `cerune` beside a peer, turn about, and prints ours / theirs: below 1, we are faster.
//! `cargo bench -- --help` lists the benchmarks, and `docs/benchmarks.md` has the current figures.

mod commands;
mod compile;
mod cross;
mod editor;
mod kernels;
mod race;
mod real;
mod shapes;

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

fn number(name: &'static str, default: &'static str) -> Arg {
    Arg::new(name).long(name).default_value(default).value_parser(value_parser!(usize)).global(true)
}

fn choice(name: &'static str, values: &[&'static str]) -> Arg {
    Arg::new(name).long(name).default_value(values[0]).value_parser(values.to_vec())
}

fn command() -> Command {
    let program = [number("lines", "100000"), number("files", "32"), number("seed", "1")];
    let suite = || {
        choice(
            "suite",
            &["kernels", "library", "algorithms", "apps", "restyled", "tools", "closures", "loops", "parallel"],
        )
    };
    Command::new("cargo bench --")
        .subcommand_required(true)
        .args([
            number("runs", "5"),
            Arg::new("optimize").short('O').action(ArgAction::SetTrue).global(true),
            Arg::new("cerune")
                .long("cerune")
                .default_value(env!("CARGO_BIN_EXE_cerune"))
                .value_parser(value_parser!(PathBuf))
                .global(true),
            Arg::new("filter").long("filter").default_value("").help("Only rows whose names contain this").global(true),
            // Cargo adds this one.
            Arg::new("bench").long("bench").action(ArgAction::SetTrue).hide(true).global(true),
        ])
        .subcommands([
            Command::new("compile")
                .about("Source to executable, against a C compiler on the same program")
                .args(&program)
                .arg(choice("peer", compile::PEERS)),
            Command::new("real")
                .about("Source to executable for programs as people write them, against as many lines of C")
                .args(&program)
                .arg(choice("peer", compile::PEERS))
                .arg(
                    Arg::new("programs")
                        .help("Folders with a `main.ceru` [default: selfhost/, the apps, and one app alone]")
                        .num_args(0..)
                        .value_parser(value_parser!(PathBuf)),
                ),
            Command::new("rebuild")
                .about("From saving one edit to the executable, against tcc's whole build")
                .args(&program),
            Command::new("cross").about("Building for AArch64, against building for x86-64").args(&program),
            Command::new("instructions")
                .about("Instructions that the kernels execute on AArch64, counted in QEMU, against Rust's")
                .args([suite(), choice("size", &["small", "tiny", "full"])]),
            Command::new("editor").about("From a keystroke to diagnostics, and a completion").args(&program),
            Command::new("commands").about("Every command, on a tiny, a usual and a tenfold program, and on selfhost/"),
            Command::new("shapes").about("Every command, on programs of odd shapes, at a size and at a tenth of it"),
            Command::new("kernels")
                .about("Run time of the kernels, against the same programs in another language")
                .args([
                    choice("peer", kernels::PEERS),
                    suite(),
                    choice("size", &["full", "small", "tiny"]),
                    Arg::new("route").long("route").default_value("native"),
                ]),
        ])
}

/// The command line of one benchmark.
pub struct Settings<'a>(&'a ArgMatches);

impl Settings<'_> {
    pub fn get<T: Clone + Send + Sync + 'static>(&self, name: &str) -> T {
        self.0.get_one::<T>(name).expect("each has a default").clone()
    }

    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.0.get_many(name).into_iter().flatten().cloned().collect()
    }

    pub fn cerune(&self) -> PathBuf {
        self.get("cerune")
    }

    pub fn flags(&self) -> &'static [&'static str] {
        if self.get("optimize") { &["-O"] } else { &[] }
    }

    pub fn selects(&self, name: &str) -> bool {
        name.contains(&self.get::<String>("filter"))
    }
}

fn main() {
    let matches = command().get_matches();
    let (name, matches) = matches.subcommand().expect("it is required");
    let work = tempfile::tempdir().expect("a temporary folder");
    let benchmark = match name {
        "compile" => compile::whole,
        "real" => real::measure,
        "rebuild" => compile::after_an_edit,
        "cross" => cross::build_time,
        "instructions" => cross::instructions,
        "commands" => commands::on_usual_programs,
        "editor" => editor::measure,
        "shapes" => commands::on_odd_shapes,
        _ => kernels::measure,
    };
    benchmark(&Settings(matches), work.path());
}
