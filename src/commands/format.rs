//! `cerune fmt`: formats files in parallel, and reports on them in order.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use cerune::report::{self, one_line};
use cerune::{Error, FileMode, Sources, decode, read_source, write_file};
use cerune_base::Diagnostic;
use cerune_fmt::LetStyle;
use clap::{Arg, value_parser};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::project;
use crate::cli::{Done, Failure, Invocation, Subcommand, fail, flags, write_error, write_output};

const CHECK: &str = "check";
const LET: &str = "let";
const WRITE: &str = "write";
const STANDARD_INPUT: &str = "-";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "fmt",
    about: "Format source files",
    example: "cerune fmt --write src tests/main.ceru",
    arguments: |command| {
        flags::reporting(command).mut_arg(flags::TIME_REPORT, |flag| flag.hide(true)).args([
            Arg::new(flags::FILE)
                .num_args(1..)
                .value_parser(value_parser!(PathBuf))
                .help("Files, folders to search for `.ceru` files, or `-` for standard input [default: save the project's files]"),
            flags::switch(CHECK, "Write nothing, and fail if a file needs formatting").conflicts_with(WRITE),
            flags::switch(WRITE, "Save each file that changes"),
            flags::output().conflicts_with_all([CHECK, WRITE]).requires(flags::FILE),
            flags::option(LET, "STYLE", "What becomes of the optional `let` [default: preserve]")
                .value_parser(flags::one_of(LetStyle::ALL, LetStyle::name)),
        ])
    },
    run: format_all,
}];

/// What is left to show for one file.
enum Outcome {
    Settled,
    Text(String),
    Rejected(Sources, Vec<Diagnostic>),
}

fn format_all(invocation: &Invocation) -> Done {
    let has_files = invocation.is_given(flags::FILE);
    let files = if has_files { find_files(&invocation.values(flags::FILE))? } else { project_files()? };
    if invocation.value::<PathBuf>(flags::OUTPUT).is_some() && files.len() != 1 {
        return fail("`-o` takes one file; `--write` saves many");
    }
    if invocation.has(WRITE) && files.iter().any(|file| file == STANDARD_INPUT) {
        return fail("`--write` cannot save standard input");
    }
    let mut has_failed = false;
    for outcome in files.par_iter().map(|file| format_file(invocation, file)).collect::<Vec<_>>() {
        has_failed |= matches!(outcome, Ok(Outcome::Rejected(..)) | Err(_));
        match outcome {
            Ok(Outcome::Settled) => {}
            Ok(Outcome::Text(text)) => write_output(text.as_bytes())?,
            Ok(Outcome::Rejected(sources, errors)) => write_error(&invocation.reporter(&sources).diagnostics(&errors)),
            Err(error) => write_error(&report::message(&one_line(&error.0), invocation.format())),
        }
    }
    if has_failed { Err(Failure::Exit(1)) } else { Ok(()) }
}

fn project_files() -> Done<Vec<PathBuf>> {
    let project = cerune_project::Project::open(&project::folder_in_place_of_file()?)?;
    project.own_sources().files.iter().map(|file| project::shown(file)).collect()
}

/// Each file once. Within a folder they are sorted, and links and hidden entries are passed over.
pub fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        if path == STANDARD_INPUT || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let is_shown =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
            let entry = entry.map_err(|cause| Error::io("search", path, &cause.into()))?;
            if entry.file_type().is_file() && entry.path().extension().is_some_and(|extension| extension == "ceru") {
                files.push(entry.into_path());
            }
        }
    }
    let mut seen = cerune_base::Set::default();
    files.retain(|file| seen.insert(file.clone()));
    Ok(files)
}

fn format_file(invocation: &Invocation, path: &Path) -> Result<Outcome, Error> {
    let (read, name) = if path == STANDARD_INPUT {
        let mut bytes = Vec::new();
        (
            cerune_system::streams::input().read_to_end(&mut bytes).map(|_| decode(bytes, Sources::SINGLE)),
            Path::new("<stdin>"),
        )
    } else {
        (read_source(path, Sources::SINGLE), path)
    };
    let (text, invalid) = read.map_err(|cause| Error::io("read", name, &cause))?;
    let formatted = match invalid {
        Some(error) => Err(vec![error]),
        None => cerune_fmt::format(Sources::SINGLE, &text, invocation.value(LET).unwrap_or_default()),
    };
    let saves = invocation.has(WRITE) || !invocation.has(CHECK) && !invocation.is_given(flags::FILE);
    match (formatted, invocation.value::<PathBuf>(flags::OUTPUT)) {
        (Err(errors), _) => Ok(Outcome::Rejected(Sources::single(name, 1, text), errors)),
        (Ok(formatted), Some(output)) => {
            cerune::guard(&output, [name])?;
            save(&output, &formatted)
        }
        (Ok(formatted), None) if !invocation.has(CHECK) && !saves => Ok(Outcome::Text(formatted)),
        (Ok(formatted), None) if formatted == text => Ok(Outcome::Settled),
        (Ok(formatted), None) if saves => save(path, &formatted),
        (Ok(_), None) => Err(Error(format!("{} needs formatting", name.display()))),
    }
}

fn save(path: &Path, text: &str) -> Result<Outcome, Error> {
    let obstacle = match fs::symlink_metadata(path) {
        Ok(existing) if existing.is_symlink() => "a link",
        Ok(existing) if !existing.is_file() => "not a regular file",
        _ => return write_file(path, text.as_bytes(), FileMode::Source).map(|()| Outcome::Settled),
    };
    Err(Error(format!("failed to write {}: it is {obstacle}", path.display())))
}
