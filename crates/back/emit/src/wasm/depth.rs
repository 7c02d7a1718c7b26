//! Keeps output from being lost when an engine runs out of stack, which it tells only by a trap.
//!
//! Each function that can lead to a recursion takes one more parameter: an estimate of the engine's stack in use. Where
//! that is past [`DEEP`], a recursive function starts by sending the output that waits. A parameter stays in a
//! register; with a global, naive `fib` took half as long again.

use crate::context::Context;
use crate::stack::{Guard, callees};

/// Wasmtime has 512 KiB of stack and Node about 1 MB, so this leaves room for an estimate that is far too low.
pub const DEEP: i64 = 64 << 10;

/// The estimate for one frame.
pub fn frame_bytes(locals: usize) -> i64 {
    const LINKAGE: i64 = 64;
    LINKAGE + 8 * locals as i64
}

/// By position in the image, whether a function takes the parameter. An export keeps its signature.
pub fn takers(context: &Context) -> Vec<bool> {
    let program = context.program;
    let count = program.functions.len();
    let mut takes = vec![false; count];
    if program.image.send_early.is_none() {
        return takes;
    }
    let mut callers = vec![Vec::new(); count];
    for caller in 0..count {
        callees(program, caller).for_each(|callee| callers[callee].push(caller));
    }
    let mut pending: Vec<usize> =
        (0..count).filter(|&position| context.guard(program.functions[position].id) != Guard::None).collect();
    while let Some(position) = pending.pop() {
        if !takes[position] && program.image.functions[position].export.is_none() {
            takes[position] = true;
            pending.append(&mut callers[position]);
        }
    }
    takes
}
