//! Chooses which of PIR's stack checks to print, and where.
//!
//! With the whole program in view, most are needless. Invariant: every cycle of calls keeps a check, and between two
//! checks the frames take at most [`UNCHECKED_BYTES`], by an estimate that gives each variable a word.

use cerune_pir::{Function, Inst, Program};

const UNCHECKED_BYTES: u64 = 32 << 10;

/// The room below the stack limit: for unchecked frames, the stop itself, and the C library.
pub const RESERVE: u64 = 256 << 10;

/// What a program asks Linux for. Its main stack can grow this far whatever limit it started with.
pub const DEFAULT_SIZE: u64 = 64 << 20;

/// What it asks for beyond that, since its arguments and environment lie on the stack too.
pub const ARGUMENT_ROOM: u64 = 6 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    None,
    /// The function checks as it starts.
    OnEntry,
    /// Its frame is so large that setting it up may already overflow. It is never inlined, and its callers check for
    /// this many bytes.
    BeforeCall(u64),
}

pub fn slot_bytes(function: &Function) -> u64 {
    function.slots.rows.iter().map(|slot| u64::from(slot.size).next_multiple_of(8)).sum()
}

fn frame_bytes(function: &Function) -> u64 {
    const LINKAGE: u64 = 64;
    LINKAGE + slot_bytes(function) + 8 * function.vars.len() as u64
}

/// The positions of the functions that the one at `position` may call.
pub fn callees(program: &Program, position: usize) -> impl Iterator<Item = usize> {
    program.functions[position].insts.iter().filter_map(|&inst| match inst {
        Inst::Call { func, .. } | Inst::Release { free: func, .. } | Inst::Unshare { duplicate: func, .. } => {
            Some(program.image.function_position(func))
        }
        _ => None,
    })
}

/// The guard of each function of the program. Without a system, no limit is known.
pub fn guards(program: &Program) -> Vec<Guard> {
    #[derive(Clone, Copy)]
    enum Visit {
        Due,
        Open,
        /// With the bytes that a call of it may take before the next check.
        Done(u64),
    }
    let callees = |position| callees(program, position);
    let count = program.functions.len();
    let (mut visits, mut is_in_cycle, mut guards) =
        (vec![Visit::Due; count], vec![false; count], vec![Guard::None; count]);
    if program.image.platform.is_freestanding() {
        return guards;
    }
    for root in 0..count {
        let Visit::Due = visits[root] else { continue };
        visits[root] = Visit::Open;
        let mut path = vec![(root, callees(root).peekable(), 0)];
        while let Some((caller, pending, deepest)) = path.last_mut() {
            let Some(&callee) = pending.peek() else {
                let (function, caller, deepest) = (&program.functions[*caller], *caller, *deepest);
                let (frame, may_check) = (frame_bytes(function), function.stack_check.is_some());
                let (guard, unchecked) = match frame + deepest {
                    _ if may_check && frame > UNCHECKED_BYTES => (Guard::BeforeCall(frame), 0),
                    total if may_check && (is_in_cycle[caller] || total > UNCHECKED_BYTES) => (Guard::OnEntry, frame),
                    total => (Guard::None, total),
                };
                (guards[caller], visits[caller]) = (guard, Visit::Done(unchecked));
                path.pop();
                continue;
            };
            match visits[callee] {
                Visit::Due => {
                    visits[callee] = Visit::Open;
                    path.push((callee, callees(callee).peekable(), 0));
                    continue;
                }
                Visit::Open => (is_in_cycle[*caller], is_in_cycle[callee]) = (true, true),
                Visit::Done(bytes) => *deepest = bytes.max(*deepest),
            }
            pending.next();
        }
    }
    guards
}
