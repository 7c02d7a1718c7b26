//! How a run ends, as data.

use std::fmt;

use cerune_base::{FuncId, NodeRef, StopCode};
use cerune_host::OutputFailure;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub ending: Ending,
    pub heap: HeapStats,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// By `process::exit`.
    Exited(u8),
    Stopped(Stop),
}

impl Ending {
    pub fn exit_status(&self) -> u8 {
        match *self {
            Self::Finished => 0,
            Self::Exited(status) => status,
            Self::Stopped(_) => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub reason: Reason,
    /// Always in user code: for a stop in bundled code, the user's call. `None` is `origin=host`.
    pub site: Option<NodeRef>,
    /// The calls that were active at `site`, outermost first. The first is the entry's, unless that is no `fn`.
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub callee: FuncId,
    /// `None` for the entry function, which the host calls.
    pub site: Option<NodeRef>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A `runtime-v1` record.
    Code {
        code: StopCode,
        detail: Detail,
    },
    /// A `call-v1` record: the call of `callee` at the site was refused.
    DepthLimit {
        limit: u64,
        callee: FuncId,
    },
    /// An `io-v1`, `file-v1` or `arguments-v1` record, up to the space before its origin.
    Record(String),
    Output(OutputFailure),
    /// More steps than [`crate::Limits::steps`] allows.
    StepLimit {
        limit: u64,
    },
}

impl Reason {
    /// What a trace calls it.
    pub fn code(&self) -> &str {
        match self {
            Self::Code { code, .. } => code.name(),
            Self::DepthLimit { .. } => "depth-limit",
            Self::Record(record) => record.split_once(' ').map_or(record, |(schema, _)| schema),
            Self::Output(_) => "io-v1",
            Self::StepLimit { .. } => "step-limit",
        }
    }
}

/// What helps a person understand a stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    None,
    /// A phrase to write under the blamed span, such as `index 7, length 3`.
    Operands(String),
    /// The program's own words, from `panic`.
    Message(String),
    /// A failed `assert`, with both sides of its `==`.
    Assertion {
        message: Option<String>,
        sides: Option<[String; 2]>,
    },
}

/// Counts the buffers of strings and dynamic arrays.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HeapStats {
    pub allocations: u64,
    /// Buffers copied because one of several holders wrote.
    pub duplications: u64,
    /// Bytes not freed by the program.
    pub live: u64,
    pub peak: u64,
    /// In no order. Empty without [`crate::Limits::counts_sites`].
    pub sites: Vec<(NodeRef, crate::HeapUse)>,
}

impl fmt::Display for HeapStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { allocations, duplications, live, peak, .. } = self;
        write!(f, "heap-v1 allocations={allocations} duplications={duplications} live={live} peak={peak}")
    }
}
