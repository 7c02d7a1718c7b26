//! The parsed command line, and the steps that most commands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cerune::report::{Format, Reporter};
use cerune::{
    Compilation, Confined, EntryKind, Environment, FileMode, Keeps, Limits, Options, Passes, Sources, Standby, System,
    write_file,
};
use cerune_base::{Diagnostic, Platform, Target, quota};
use clap::ArgMatches;

use super::{Done, Failure, fail, flags, write_error, write_output};

/// A flag that the command does not take reads as absent.
pub struct Invocation<'a> {
    matches: &'a ArgMatches,
    /// A command within the command, as in `build native`. The flags are then its own.
    pub inner_command: Option<&'a str>,
    /// Saves products, and under `--watch` gets ready to do so again.
    pub standby: Standby,
}

impl<'a> Invocation<'a> {
    pub fn new(matches: &'a ArgMatches) -> Self {
        let (inner_command, inner) = matches.subcommand().unzip();
        Self { matches: inner.unwrap_or(matches), inner_command, standby: Standby::default() }
    }

    pub fn value<T: Clone + Send + Sync + 'static>(&self, flag: &str) -> Option<T> {
        self.values(flag).into_iter().next()
    }

    pub fn values<T: Clone + Send + Sync + 'static>(&self, flag: &str) -> Vec<T> {
        self.matches.try_get_many(flag).into_iter().flatten().flatten().cloned().collect()
    }

    pub fn has(&self, switch: &str) -> bool {
        self.value(switch).unwrap_or(false)
    }

    /// For an argument that takes a value.
    pub fn is_given(&self, flag: &str) -> bool {
        self.matches.try_contains_id(flag).unwrap_or(false)
    }

    pub fn format(&self) -> Format {
        self.value(flags::DIAGNOSTIC_FORMAT).unwrap_or(Format::Human)
    }

    pub fn file(&self) -> PathBuf {
        self.value(flags::FILE).unwrap_or_default()
    }

    /// Under `--open`, shows a page that was just written.
    pub fn open_page(&self, page: &Path) -> Done {
        if !self.has(flags::OPEN) {
            return Ok(());
        }
        let opened = std::path::absolute(page).and_then(open::that);
        opened.or_else(|cause| fail(format!("wrote {}, but failed to start a browser for it: {cause}", page.display())))
    }

    pub fn program_arguments(&self) -> Vec<OsString> {
        self.values(flags::PROGRAM_ARGUMENTS)
    }

    pub fn target(&self) -> Done<Target> {
        match self.value(flags::TARGET).or(Target::HOST) {
            Some(target) => Ok(target),
            None => fail("there is no back end for this machine: name one with `--target`"),
        }
    }

    /// The target of a command that writes code for another compiler, which serves only real processors.
    pub fn native_target(&self) -> Done<Target> {
        match self.target()? {
            Target::Wasi => {
                fail(format!("this command is for native code; for {}, use `emit-wat` or `build-exe`", Target::Wasi))
            }
            target => Ok(target),
        }
    }

    pub fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            string_bytes: self.value(flags::STRING_HEAP_LIMIT),
            array_bytes: self.value(flags::ARRAY_HEAP_LIMIT),
            call_depth: self.value(flags::CALL_DEPTH_LIMIT),
            argument_count: self.value(flags::ARGUMENT_COUNT_LIMIT).unwrap_or(usual.argument_count),
            argument_bytes: self.value(flags::ARGUMENT_BYTE_LIMIT).unwrap_or(usual.argument_bytes),
        }
    }

    pub fn passes(&self) -> Passes {
        match self.value(flags::PASSES) {
            Some(passes) => Passes::Listed(passes),
            None if self.has(flags::OPTIMIZE) => Passes::Standard,
            None if self.has(flags::SSA) => Passes::Ssa,
            None => Passes::None,
        }
    }

    pub fn options(&self, platform: Option<Platform>) -> Options {
        Options {
            platform,
            exports: self.values(flags::EXPORT),
            defines: self.values(flags::DEFINE),
            const_step_limit: self.value(flags::CONST_STEP_LIMIT),
            const_memory_limit: self.value(flags::CONST_MEMORY_LIMIT),
            v02_only: self.value::<String>(flags::STD).is_some(),
            entry_test: self.value::<u64>(flags::ENTRY_TEST).map(|index| index as usize),
            limits: self.limits(),
            optimize: self.has(flags::OPTIMIZE),
            debug: self.has(flags::DEBUG),
            cpu: self.value(flags::CPU).unwrap_or_default(),
            passes: self.passes(),
            heap_stats: self.has(flags::HEAP_STATS),
            with_trace: self.has(flags::WITH_TRACE) || self.is_given(flags::TRACE),
            keeps: Keeps::Hir,
            time_report: self.has(flags::TIME_REPORT),
            environment: if quota::is_set() { Arc::new(self.confinement()) } else { Arc::new(System) },
            ..Options::new(self.file())
        }
    }

    /// A program that is not trusted imports only from its own folder and the file root.
    fn confinement(&self) -> Confined {
        let own_folder = System.entry_path(&self.file()).with_file_name("");
        let root = self.value::<PathBuf>(flags::FILE_ROOT).and_then(|root| root.canonicalize().ok());
        Confined { folders: [own_folder].into_iter().chain(root).collect() }
    }

    /// The flags of this command line that shape the program, for handing on to another command.
    pub fn compile_flags(&self, takes_passes: bool) -> Vec<OsString> {
        self.words(&[flags::SHAPING, if takes_passes { flags::PASS_FLAGS } else { &[] }].concat())
    }

    /// Those of `names` that this command line has, as words again.
    pub fn words(&self, names: &[&str]) -> Vec<OsString> {
        let mut words = Vec::new();
        for &flag in names {
            if self.has(flag) {
                words.push(format!("--{flag}").into());
            } else if self.value::<bool>(flag).is_none() {
                let values = self.matches.try_get_raw(flag).into_iter().flatten().flatten();
                words.extend(values.flat_map(|value| [format!("--{flag}").into(), value.to_owned()]));
            }
        }
        words
    }

    /// Checks the program, and hands it to `then` if it has no errors. `platform` is for a program to be lowered.
    pub fn compile(&self, platform: Option<Platform>, then: impl FnOnce(&Compilation) -> Done) -> Done {
        self.compile_with(self.options(platform), then)
    }

    /// The options for one file that a C compiler will make a program of, or link into one.
    pub fn linkable(&self, platform: Platform, is_native: bool) -> Options {
        let entry_kind = if self.is_given(flags::EXPORT) { EntryKind::Library } else { EntryKind::Linkable };
        Options { entry_kind, is_native, ..self.options(Some(platform)) }
    }

    pub fn compile_with(&self, options: Options, then: impl FnOnce(&Compilation) -> Done) -> Done {
        // The process is about to end, and freeing a large program takes milliseconds.
        let compilation = Box::leak(Box::new(Compilation::new(options)));
        self.round(compilation, then)
    }

    /// One update of `compilation`, with its report.
    pub fn round(&self, compilation: &mut Compilation, then: impl FnOnce(&Compilation) -> Done) -> Done {
        if quota::is_set() {
            // A manifest could name any folder or server, so none is read.
            compilation.update()?;
            if compilation.lacks_packages() {
                return fail("a program that runs under a limit of time, memory or output can import no package");
            }
        } else {
            cerune_project::update(compilation)?;
        }
        let done = self.reject(compilation.sources(), compilation.diagnostics()).and_then(|()| then(compilation));
        write_error(&compilation.timer.report().unwrap_or_default());
        done
    }

    /// Shows the errors and fails, if there are any.
    pub fn reject(&self, sources: &Sources, errors: &[Diagnostic]) -> Done {
        if errors.is_empty() {
            return Ok(());
        }
        write_error(&self.reporter(sources).diagnostics(errors));
        Err(Failure::Exit(1))
    }

    pub fn reporter<'s>(&self, sources: &'s Sources) -> Reporter<'s> {
        let is_colored = anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
        Reporter { sources, format: self.format(), is_colored }
    }

    /// Writes to `-o`, or else to standard output.
    pub fn deliver(&self, compilation: &Compilation, bytes: &[u8]) -> Done {
        match self.value::<PathBuf>(flags::OUTPUT) {
            Some(path) => save(compilation, &path, bytes, FileMode::Data),
            None => compilation.timer.stage("write", || write_output(bytes)),
        }
    }
}

pub fn save(compilation: &Compilation, path: &Path, bytes: &[u8], mode: FileMode) -> Done {
    cerune_project::guard(compilation, path)?;
    cerune::guard_other_sources(path, str::from_utf8(bytes).is_err())?;
    Ok(compilation.timer.stage("write", || write_file(path, bytes, mode))?)
}
