//! The executors that walk Cerune's HIR and MIR.
//!
//! They share their values, their operators and the bundled functions that they do in Rust, and nothing with compiled
//! code. That makes them a second opinion on lowering, the runtime and the back ends.
//!
//! Values have no tags, so memory safety rests on the types: a [`Program`] must be one that the checker has passed.

mod effort;
mod fault;
mod function;
mod handler;
mod hir;
mod hotspots;
mod library;
mod limits;
mod machine;
mod mir;
mod number;
mod outcome;
mod stack;
mod value;

use std::io;

use bumpalo::Bump;
use cerune_base::FuncId;
use cerune_hir::{Constant, Program};
use cerune_host::Files;

pub use cerune_host::{Host, OutputFailure, Trace, TraceLimits};
pub use hotspots::{Buffers, HeapUse};
pub use limits::{FULL_STACK_BYTES, Limits, declare_stack};
pub use outcome::{Call, Detail, Ending, HeapStats, Outcome, Reason, Stop};

use crate::hir::HirPreparer;
use crate::machine::{HandlerMachine, Preparer};
use crate::mir::MirPreparer;

/// Runs `entry`, which takes no arguments, by walking HIR. Output is flushed, however the run ends.
pub fn run_hir(program: &dyn Program, entry: FuncId, limits: &Limits, host: &mut Host<'_>) -> Outcome {
    run(&mut HirPreparer::default(), program, entry, limits, host)
}

/// As [`run_hir`], by walking MIR.
pub fn run_mir(program: &dyn Program, entry: FuncId, limits: &Limits, host: &mut Host<'_>) -> Outcome {
    run(&mut MirPreparer::default(), program, entry, limits, host)
}

fn run(
    preparer: &mut dyn Preparer,
    program: &dyn Program,
    entry: FuncId,
    limits: &Limits,
    host: &mut Host<'_>,
) -> Outcome {
    let arena = Bump::new();
    let mut machine = HandlerMachine::new(&arena, program, preparer, limits, host);
    let ending = machine.run(entry).err().unwrap_or(Ending::Finished);
    let ending = after_writers(ending, &machine.system.files);
    let ending = match (machine.system.streams.flush(), ending) {
        (Err(failure), Ending::Finished | Ending::Exited(_)) => {
            Ending::Stopped(Stop { reason: Reason::Output(failure), site: None, calls: Vec::new() })
        }
        (_, ending) => ending,
    };
    if let (Some(trace), Ending::Stopped(stop)) = (machine.system.streams.trace(), &ending) {
        let [event, place] = cerune_hir::stop_event(program, stop.reason.code(), stop.site);
        _ = trace.write(event.as_bytes()) && trace.write(place.as_bytes());
    }
    let HeapUse { allocated, duplicated } = machine.heap.total;
    let (live, peak, sites) = (machine.heap.live, machine.heap.peak, machine.hotspots.sites.drain().collect());
    Outcome {
        ending,
        heap: HeapStats { allocations: allocated.count, duplications: duplicated.count, live, peak, sites },
    }
}

/// Flushes every writer. Output that was lost before the end is the stop, whatever the program went on to do.
fn after_writers(ending: Ending, files: &Files) -> Ending {
    let earlier = files.loss();
    files.flush_writers();
    match if matches!(ending, Ending::Stopped(_)) { earlier } else { files.loss() } {
        Some(record) => Ending::Stopped(Stop { reason: Reason::Record(record), site: None, calls: Vec::new() }),
        None => ending,
    }
}

/// Runs `func`, which takes no arguments and does no input or output, and interns its result.
///
/// Before the first call of each function value it asks `may_call`, and stops if that refuses.
pub fn evaluate_constant(
    program: &dyn Program,
    func: FuncId,
    limits: &Limits,
    may_call: &mut dyn FnMut(FuncId) -> bool,
) -> Result<Constant, Stop> {
    let (arena, mut preparer) = (Bump::new(), HirPreparer::default());
    let mut host = Host::new(io::empty(), io::sink(), io::sink());
    let mut machine = HandlerMachine::new(&arena, program, &mut preparer, limits, &mut host);
    machine.may_call = Some(may_call);
    match machine.run(func) {
        #[allow(unsafe_code)]
        Ok((function, result)) => {
            let shape = function.result.expect("it has a type");
            // SAFETY: the function has left its result there, and the machine still lives.
            Ok(unsafe { value::intern(program.pool(), &machine.heap.environments, result, shape) })
        }
        Err(Ending::Stopped(stop)) => Err(stop),
        Err(ending) => unreachable!("only input or output ends a run as {ending:?}"),
    }
}

/// Whether the executors do input or output in place of `func`, so that a constant may not reach it.
pub fn does_input_or_output(program: &dyn Program, func: FuncId) -> bool {
    function::host_function(program, func).is_some_and(|host| host.is_input_or_output())
}
