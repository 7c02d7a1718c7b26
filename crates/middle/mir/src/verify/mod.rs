//! Checks a function against the invariants of [`crate::Function`] and [`crate::Inst`].
//!
//! - `types`: each operand has the type and the kind that its instruction needs.
//! - `flow`: the blocks are in order, and every local is assigned before it is read.
//! - `ownership`: each counted value is moved or dropped exactly once, and not read afterwards.

mod flow;
mod ownership;
mod types;

use cerune_hir::{Modes, Program};

use crate::Function;

type Verdict<T = ()> = Result<T, String>;

/// Describes the first fault in `function`.
pub fn verify(program: &dyn Program, modes: &Modes, function: &Function) -> Result<(), String> {
    require(function.origins.len() == function.insts.len(), "an instruction has no origin")?;
    let checker = types::Checker { program, modes, function };
    for (at, &inst) in function.insts.iter().enumerate() {
        checker.check(inst).map_err(|fault| located(function, at, &fault))?;
    }
    flow::check(program.pool(), function)
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn located(function: &Function, at: usize, fault: &str) -> String {
    format!("{fault}, at i{at}: {:?}", function.insts[at])
}
