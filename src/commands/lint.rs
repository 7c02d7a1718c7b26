//! `cerune lint`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cerune::{Compilation, Environment, Keeps, Options, System, report};
use cerune_base::{FileId, Map, Set, SourceText};
use cerune_lint::{Finding, Linter};
use cerune_project::Project;
use clap::{Arg, value_parser};

use crate::cli::{Done, Failure, Invocation, Subcommand, flags, write_error};

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "lint",
    about: "Find likely mistakes: unused code, lost writes and needless copies",
    example: "cerune lint src",
    arguments: |command| {
        let help = "Files, or folders to search for `.ceru` files [default: all of the project]";
        flags::compiling(command)
            .arg(Arg::new(flags::FILE).num_args(1..).value_parser(value_parser!(PathBuf)).help(help))
    },
    run: lint,
}];

/// Each file is linted once, with the first entry that imports it.
fn lint(invocation: &Invocation) -> Done {
    let (mut seen, mut linted, mut has_failed) = (Set::<PathBuf>::default(), Linted::default(), false);
    let entries = entries(invocation)?;
    for entry in &entries {
        if seen.contains(&System.entry_path(entry)) {
            continue;
        }
        let mut options = Options { entry: entry.clone(), keeps: Keeps::Syntax, ..invocation.options(None) };
        if entries.len() > 1 {
            options.defines = options.defines.iter().map(Options::optional).collect();
        }
        options.defines.splice(0..0, cerune_project::manifest_options(&System.entry_path(entry)));
        let mut compilation = Compilation::new(options);
        let done = invocation.round(&mut compilation, |compilation| {
            has_failed |= !linted.show(invocation, compilation);
            Ok(())
        });
        match done {
            Ok(()) => {}
            Err(Failure::Exit(_)) => has_failed = true,
            Err(Failure::Error(error)) => {
                write_error(&report::message(&error.0, invocation.format()));
                has_failed = true;
            }
        }
        seen.extend(compilation.sources().paths().map(Path::to_owned));
    }
    if has_failed { Err(Failure::Exit(1)) } else { Ok(()) }
}

/// Those that are likely to import the others come first.
fn entries(invocation: &Invocation) -> Done<Vec<PathBuf>> {
    let named: Vec<PathBuf> = invocation.values(flags::FILE);
    if !named.is_empty() {
        let mut files = super::format::find_files(&named)?;
        files.sort_by_key(|file| !file.ends_with("main.ceru"));
        return Ok(files);
    }
    let project = Project::open(&super::project::project_folder()?)?;
    let products = project.manifest.artifacts.iter().filter_map(|artifact| artifact.entry.as_ref());
    let files = products.map(|entry| project.folder.join(entry)).chain(project.resolve()?.own_sources().files);
    let here = super::project::here()?;
    Ok(files.map(|file| file.strip_prefix(&here).map_or_else(|_| file.clone(), Path::to_owned)).collect())
}

/// The files whose findings have been shown: the text that each had, and whether it had none.
#[derive(Default)]
pub struct Linted(Map<PathBuf, (Arc<SourceText>, bool)>);

impl Linted {
    /// Shows the findings of the user's files that are new or have changed. Says whether no file of the program has any.
    pub fn show(&mut self, invocation: &Invocation, compilation: &Compilation) -> bool {
        let (linter, sources) = (Linter::new(compilation), compilation.sources());
        let path = |file| sources.path(file).map_or_else(|| sources.file(file).name.clone().into(), Path::to_owned);
        let is_new = |&file: &FileId| {
            self.0.get(&path(file)).is_none_or(|(text, _)| text.as_str() != sources.file(file).text.as_str())
        };
        let files: Vec<_> = linter.own_files().filter(is_new).collect();
        let findings = compilation.timer.stage("lint", || linter.findings(&files));
        let warnings: Vec<_> = findings.iter().map(|Finding { rule, diagnostic }| (rule.name(), diagnostic)).collect();
        write_error(&invocation.reporter(sources).warnings(&warnings));

        let faulty: Set<_> = findings.iter().map(|finding| finding.diagnostic.location.file).collect();
        self.0
            .extend(files.iter().map(|&file| (path(file), (sources.file(file).text.clone(), !faulty.contains(&file)))));
        linter.own_files().all(|file| self.0[&path(file)].1)
    }
}
