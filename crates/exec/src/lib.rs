//! The executors that walk Cerune's HIR and MIR.

mod host;
mod limits;
mod outcome;

use cerune_base::FuncId;
use cerune_hir::{Constant, Program};

pub use host::{FileRoot, Host, Input, Output};
pub use limits::Limits;
pub use outcome::{Call, Detail, Ending, HeapStats, Outcome, OutputFailure, Reason, Stop};

/// Runs `entry`, which takes no arguments, by walking HIR. Output is flushed, however the run ends.
pub fn run_hir(_program: &dyn Program, _entry: FuncId, _limits: &Limits, _host: &mut Host<'_>) -> Outcome {
    unimplemented!()
}

/// As [`run_hir`], by walking MIR.
pub fn run_mir(_program: &dyn Program, _entry: FuncId, _limits: &Limits, _host: &mut Host<'_>) -> Outcome {
    unimplemented!()
}

/// Runs `func`, which takes no arguments and does no input or output, and interns its result.
pub fn evaluate_constant(_program: &dyn Program, _func: FuncId, _step_limit: u64) -> Result<Constant, Stop> {
    unimplemented!()
}

/// Whether the executors do input or output in place of `func`, so that a constant may not reach it.
pub fn does_input_or_output(_program: &dyn Program, _func: FuncId) -> bool {
    unimplemented!()
}
