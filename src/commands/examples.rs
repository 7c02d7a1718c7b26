//! For `cerune test`: compiles each example in a file's documentation as a program of its own, and runs that.

use std::io;
use std::path::Path;

use cerune::report::{Reporter, one_line};
use cerune::{Compilation, Executor, Keeps, Options, Packages};
use cerune_base::SourceKind;
use cerune_exec::{Ending, Host};
use cerune_project::Project;

use super::test::Verdict;
use crate::cli::{Done, Invocation};

pub struct Example {
    pub title: String,
    example: cerune_doc::Example,
    options: Options,
}

/// Those of the user's files that `takes`, whose names contain `filter`.
pub fn find(compilation: &Compilation, filter: &str, takes: impl Fn(&Path) -> bool) -> Done<Vec<Example>> {
    let (sources, mut found, mut packages) = (compilation.sources(), Vec::new(), None);
    for &id in sources.imported() {
        let (file, path) = (sources.file(id), sources.path(id));
        let is_own = id == compilation.entry_file() || file.kind == SourceKind::User;
        if !is_own || !path.is_none_or(&takes) {
            continue;
        }
        for example in cerune_doc::examples(file.text.as_str()).into_iter().filter(|one| one.name().contains(filter)) {
            let needs_packages = example.program().contains("\"pkg:");
            if needs_packages && packages.is_none() {
                packages = Some(packages_with_own(compilation)?);
            }
            let options = Options {
                // Beside its file, so that it imports as that does.
                entry: format!("{} (example)", file.name).into(),
                packages: packages.clone().unwrap_or_else(|| compilation.options.packages.clone()),
                defines: compilation.options.defines.iter().map(Options::optional).collect(),
                keeps: Keeps::Hir,
                keeps_code: false,
                time_report: false,
                ..compilation.options.clone()
            };
            let title = format!("{} in {}:{}", example.name(), one_line(&file.name), example.line);
            found.push(Example { title, example, options });
        }
    }
    Ok(found)
}

/// An example imports its own package by name, as its readers will.
fn packages_with_own(compilation: &Compilation) -> Done<Packages> {
    let (mut packages, entry) = (compilation.options.packages.clone(), compilation.entry_path());
    let may_look = packages.is_empty() && !cerune_base::quota::is_set();
    if let Some(folder) = Project::folder_above(&entry).filter(|_| may_look) {
        packages = Project::open(folder)?.resolve()?.packages;
    }
    if let Some(own) = packages.first_mut() {
        own.dependencies.push((own.name.clone(), 0));
    }
    Ok(packages)
}

impl Example {
    pub fn judge(&self, invocation: &Invocation) -> Done<Verdict> {
        let mut compilation = Compilation::new(self.options.clone());
        compilation.set_text(&compilation.entry_path(), Some(self.example.program()));
        compilation.update()?;
        let reporter = Reporter { is_colored: false, ..invocation.reporter(compilation.sources()) };
        if !compilation.diagnostics().is_empty() {
            return Ok(Err(reporter.diagnostics(compilation.diagnostics()).into()));
        }
        if !self.example.runs {
            return Ok(Ok(None));
        }
        if let Err(error) = compilation.refuse_externs(compilation.main()) {
            let error = error.note("examples run in the sandbox; one that is marked `cerune no_run` is only compiled");
            return Ok(Err(reporter.diagnostic(&error).into()));
        }
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        let mut host = Host::new(io::empty(), &mut output, &mut errors);
        super::run::grant(invocation, &mut host)?;
        let outcome = compilation.execute(Executor::Hir, compilation.main(), &mut host);
        drop(host);
        let cause = match (&outcome.ending, &self.example.stop) {
            (Ending::Stopped(stop), Some(code)) if stop.reason.code() == code => self.difference(&output),
            (Ending::Stopped(stop), _) => Some(reporter.stop(stop, &compilation)),
            (_, Some(code)) => Some(format!("it should have ended with the runtime error `{code}`\n")),
            (Ending::Finished | Ending::Exited(0), None) => self.difference(&output),
            (Ending::Exited(status), None) => Some(format!("exited with status {status}\n")),
        };
        Ok(match cause {
            None => Ok(Some(reporter.heap_stats(&outcome.heap, &compilation))),
            Some(cause) => Err([output, errors, cause.into_bytes()].concat()),
        })
    }

    /// Spaces at the end of a line do not count, since editors strip them from comments.
    fn difference(&self, output: &[u8]) -> Option<String> {
        let (expected, printed) = (self.example.output.as_ref()?, String::from_utf8_lossy(output));
        let is_same = printed.lines().map(str::trim_end).eq(expected.lines());
        let gap = if printed.is_empty() || printed.ends_with('\n') { "" } else { "\n" };
        (!is_same).then(|| format!("{gap}its `//>` comments expect this output instead:\n{expected}"))
    }
}
