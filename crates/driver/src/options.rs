//! What a compilation is asked to do.

use std::path::PathBuf;
use std::sync::Arc;

use cerune_base::{Clock, Platform};
use cerune_opt::{Consumer, Pass};
use cerune_stdlib::{Runtime, options as runtime};

use crate::crossing::Crossing;
use crate::plan::BuildPlan;
use crate::{Environment, Packages, System};

#[derive(Clone, Debug)]
pub struct Options {
    pub entry: PathBuf,
    /// Where files and the time come from.
    pub environment: Arc<dyn Environment>,
    /// `None` if the program is only checked, or run from HIR or MIR: then the runtime is not loaded.
    pub platform: Option<Platform>,
    pub entry_kind: EntryKind,
    /// `--export`: unless it is empty, these functions of the entry file are the exports.
    pub exports: Vec<String>,
    /// One of our own back ends will make the code, so a stop can show the chain of calls.
    pub is_native: bool,
    /// The code will be C, which can run threads as native code can.
    pub is_c: bool,
    /// `-O`.
    pub optimize: bool,
    /// `-g`.
    pub debug: bool,
    pub cpu: cerune_base::Cpu,
    pub packages: Packages,
    /// `-D name=value`. A name that ends in `?` need not be read.
    pub defines: Vec<(String, String)>,
    pub const_step_limit: Option<u64>,
    pub const_memory_limit: Option<u64>,
    /// Rejects our extensions.
    pub v02_only: bool,
    /// Runs this one of [`crate::Compilation::tests`] in place of the program.
    pub entry_test: Option<usize>,
    pub limits: Limits,
    pub passes: Passes,
    pub heap_stats: bool,
    /// The program can record a trace, if it has a system and an entry of its own.
    pub with_trace: bool,
    pub time_report: bool,
    /// Keeps each function's machine code for the next build, which must have the same target and flags.
    pub keeps_code: bool,
    pub keeps: Keeps,
}

/// What the caller means to read of each function once it is checked. Other options may need more to be kept.
/// Bodies that are not kept are checked again when asked for, so this is a matter of speed and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeps {
    /// The untyped IR and the HIR, as an editor needs.
    Syntax,
    /// The HIR. Files are read in outline, and a body is parsed when it is checked.
    Hir,
    /// Nothing: it wants only the errors, or one product.
    Least,
}

/// Where control enters the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Program,
    /// A program, unless it has `export fn`s and nothing to run: then `main` is left to C.
    Linkable,
    /// Only by the `export fn`s, and a stop goes to their user first.
    Library,
}

/// What is done to the portable IR before it is used.
#[derive(Clone, Debug)]
pub enum Passes {
    None,
    /// It goes into SSA form, is verified, and comes out again.
    Ssa,
    /// `-O`.
    Standard,
    Listed(Vec<&'static Pass>),
}

impl Passes {
    /// `None` if the IR does not even go into SSA form.
    pub fn list(&self, consumer: Consumer) -> Option<Vec<&'static Pass>> {
        match self {
            Self::None => None,
            Self::Ssa => Some(Vec::new()),
            Self::Standard => Some(cerune_opt::standard(consumer)),
            Self::Listed(passes) => Some(passes.clone()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub string_bytes: Option<u64>,
    pub array_bytes: Option<u64>,
    pub call_depth: Option<u64>,
    pub argument_count: u64,
    pub argument_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { string_bytes: None, array_bytes: None, call_depth: None, argument_count: 4096, argument_bytes: 1 << 20 }
    }
}

impl Options {
    pub fn new(entry: impl Into<PathBuf>) -> Self {
        Self {
            entry: entry.into(),
            environment: Arc::new(System),
            platform: None,
            entry_kind: EntryKind::Program,
            exports: Vec::new(),
            is_native: false,
            is_c: false,
            optimize: false,
            debug: false,
            cpu: Default::default(),
            packages: Packages::new(),
            defines: Vec::new(),
            const_step_limit: None,
            const_memory_limit: None,
            v02_only: false,
            entry_test: None,
            limits: Limits::default(),
            passes: Passes::None,
            heap_stats: false,
            with_trace: false,
            time_report: false,
            keeps_code: false,
            keeps: Keeps::Syntax,
        }
    }

    /// The same one of [`Self::defines`], for a program that may have no use for it.
    pub fn optional((name, value): &(String, String)) -> (String, String) {
        (format!("{}?", name.trim_end_matches('?')), value.clone())
    }

    /// `None` unless times are asked for, and can be had.
    pub(crate) fn clock(&self) -> Option<Clock> {
        self.environment.clock().filter(|_| self.time_report)
    }

    pub(crate) fn for_lowering(&self, stop: Runtime, crossing: Crossing) -> cerune_lower::Options {
        let platform = self.platform.expect("a compilation that is lowered has loaded the runtime");
        let (call_depth_limit, debug) = (self.limits.call_depth, self.debug);
        let is_compact = matches!(self.passes, Passes::None) && !debug;
        cerune_lower::Options {
            platform,
            call_depth_limit,
            stop,
            debug,
            notes_indices: debug && matches!(self.passes, Passes::None),
            is_compact,
            serves_threads: self.serves_threads(crossing),
            is_parallel: crossing.is_parallel,
            lends_slices: self.specializes() && !debug,
        }
    }

    /// The limits count the buffers of closures, the calls through them and how long arguments live, so those must stay.
    pub(crate) fn specializes(&self) -> bool {
        let Limits { string_bytes, array_bytes, call_depth, .. } = self.limits;
        let is_asked = self.passes.list(Consumer::Machine).is_some_and(|list| list.iter().any(|pass| pass.is_on_hir()));
        is_asked && string_bytes.or(array_bytes).or(call_depth).is_none()
    }

    /// Whether a stop goes to `cerune_on_stop` first. Outside a library, only our own back end supplies its default.
    pub(crate) fn has_stop_hook(&self, crossing: Crossing) -> bool {
        self.entry_kind == EntryKind::Library || (crossing.leaves_main || self.is_freestanding()) && self.is_native
    }

    /// Only a program's own start can be asked for a trace.
    pub(crate) fn is_traced(&self, crossing: Crossing) -> bool {
        self.with_trace && self.entry_kind != EntryKind::Library && !crossing.leaves_main && !self.is_freestanding()
    }

    /// Whether parallel work gets threads. What counts or records a whole run needs it in order, and so does C that calls us.
    pub(crate) fn has_threads(&self, crossing: Crossing) -> bool {
        let Limits { string_bytes, array_bytes, call_depth, .. } = self.limits;
        let is_watched = self.heap_stats || self.with_trace || string_bytes.or(array_bytes).or(call_depth).is_some();
        let is_guest = crossing.has_exports || self.entry_kind == EntryKind::Library || self.is_freestanding();
        crossing.is_parallel && (self.is_native || self.is_c) && !is_watched && !is_guest
    }

    /// Whether C may call the exports from several threads at once.
    pub(crate) fn serves_threads(&self, crossing: Crossing) -> bool {
        (self.entry_kind == EntryKind::Library || crossing.leaves_main) && self.is_native && !self.is_freestanding()
    }

    pub(crate) fn is_freestanding(&self) -> bool {
        self.platform.is_some_and(Platform::is_freestanding)
    }

    /// The runtime learns the limits as `build_option`s, so that a program pays only for those that are set.
    pub(crate) fn for_sema(&self, plan: BuildPlan) -> cerune_sema::Options {
        let Limits { string_bytes, array_bytes, call_depth, argument_count, argument_bytes } = self.limits;
        let limits = [
            (runtime::STRING_HEAP_LIMIT, string_bytes),
            (runtime::ARRAY_HEAP_LIMIT, array_bytes),
            (runtime::CALL_DEPTH_LIMIT, call_depth),
            (runtime::ARGUMENT_COUNT_LIMIT, Some(argument_count)),
            (runtime::ARGUMENT_BYTE_LIMIT, Some(argument_bytes)),
        ];
        let mut defines = self.defines.clone();
        defines.extend(limits.into_iter().filter_map(|(name, limit)| Some((name.to_owned(), limit?.to_string()))));
        let has_sse2 = matches!(self.platform, Some(Platform::Linux | Platform::Windows | Platform::X64Darwin));
        let switches = [
            (runtime::HEAP_STATS, self.heap_stats),
            (runtime::NATIVE, self.is_native),
            (runtime::DEBUG, self.debug),
            (runtime::VECTOR_SEARCH, self.is_native && has_sse2),
        ];
        defines.extend(switches.map(|(name, is_on)| (name.to_owned(), is_on.to_string())));
        let usual = cerune_sema::Options::default();
        cerune_sema::Options {
            defines,
            const_step_limit: self.const_step_limit.unwrap_or(usual.const_step_limit),
            const_memory_limit: self.const_memory_limit.unwrap_or(usual.const_memory_limit),
            v02_only: self.v02_only,
            keeps_bodies: plan.keeps_bodies,
            is_incremental: plan.is_incremental,
            notes_conditions: self.with_trace,
        }
    }

    /// The `build_option`s of the runtime that depend on the program itself.
    pub(crate) fn for_runtime(&self, crossing: Crossing) -> [(&'static str, bool); 9] {
        [
            (runtime::TRACE, self.is_traced(crossing)),
            (runtime::FREESTANDING, self.is_freestanding()),
            (runtime::LIBRARY, self.has_stop_hook(crossing)),
            (runtime::CALLS_C, (crossing.calls_c || crossing.leaves_main) && self.platform != Some(Platform::Wasi)),
            (runtime::SHARES_OUTPUT, crossing.shares_output),
            (runtime::WRITES_FILES, crossing.writes_files),
            (runtime::PARALLEL, crossing.is_parallel),
            (runtime::THREADS, self.has_threads(crossing)),
            (runtime::SERVES_THREADS, self.serves_threads(crossing)),
        ]
    }
}
