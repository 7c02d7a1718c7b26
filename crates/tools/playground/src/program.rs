//! The user's files and settings, and their compilation.

use std::sync::Arc;

use cerune_base::{Diagnostic, Target};
use cerune_driver::{Compilation, Error, InMemory, Keeps, Limits, Options, Passes, opt};
use cerune_report::{Format, Reporter};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// More would bury the first, and the editor shows them all.
const MOST_ERRORS: usize = 20;

/// The entry comes first.
#[derive(Deserialize)]
pub struct Program(pub Vec<File>);

#[derive(Deserialize)]
pub struct File {
    pub name: String,
    pub text: String,
}

/// Each stands for the command's flag of that name.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    target: String,
    optimize: bool,
    passes: Option<String>,
    #[serde(default)]
    defines: Vec<(String, String)>,
    string_heap_limit: Option<u64>,
    array_heap_limit: Option<u64>,
    call_depth_limit: Option<u64>,
    const_step_limit: Option<u64>,
}

/// Errors or a stop.
#[derive(Serialize)]
pub struct Report {
    /// As the command writes it for people.
    text: String,
    /// The first of them as `--diagnostic-format json` has it, or null.
    details: Value,
}

impl Report {
    pub fn plain(message: impl AsRef<str>) -> Self {
        Self { text: cerune_report::message(message.as_ref(), Format::Human), details: Value::Null }
    }

    pub fn rendered(compilation: &Compilation, render: impl Fn(Reporter) -> String) -> Self {
        let text = |format| render(Reporter { sources: compilation.sources(), format, is_colored: false });
        let details = text(Format::Json).lines().next().and_then(|line| serde_json::from_str(line).ok());
        Self { text: text(Format::Human), details: details.unwrap_or_default() }
    }

    pub fn errors(compilation: &Compilation, errors: &[Diagnostic]) -> Self {
        Self::rendered(compilation, |reporter| reporter.diagnostics(&errors[..errors.len().min(MOST_ERRORS)]))
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self::plain(error.0)
    }
}

impl Settings {
    pub fn target(&self) -> Result<Target, Report> {
        Target::from_name(&self.target).ok_or_else(|| Report::plain(format!("there is no target `{}`", self.target)))
    }

    fn passes(&self) -> Result<Passes, Report> {
        Ok(match &self.passes {
            Some(list) => {
                Passes::Listed(opt::parse_passes(list).map_err(|unknown| Report::plain(unknown.to_string()))?)
            }
            None if self.optimize => Passes::Standard,
            None => Passes::None,
        })
    }
}

impl Program {
    /// Those for a program that is only checked.
    pub fn options(&self, settings: &Settings) -> Result<Options, Report> {
        let entry = self.0.first().ok_or_else(|| Report::plain("there is no file"))?;
        let mut memory = InMemory::default();
        self.0.iter().for_each(|file| memory.insert(&file.name, file.text.as_str()));
        let limits = Limits {
            string_bytes: settings.string_heap_limit,
            array_bytes: settings.array_heap_limit,
            call_depth: settings.call_depth_limit,
            ..Limits::default()
        };
        Ok(Options {
            environment: Arc::new(memory),
            optimize: settings.optimize,
            passes: settings.passes()?,
            defines: settings.defines.clone(),
            const_step_limit: settings.const_step_limit,
            limits,
            keeps: Keeps::Hir,
            ..Options::new(&entry.name)
        })
    }
}

pub fn compile(options: Options) -> Result<Compilation, Report> {
    let mut compilation = Compilation::new(options);
    if compilation.update()?.is_empty() {
        Ok(compilation)
    } else {
        Err(Report::errors(&compilation, compilation.diagnostics()))
    }
}
