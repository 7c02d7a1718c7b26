//! Gives each variable a register.
//!
//! A function's window holds the frame's address, the variables, a few scratch registers, and last the arguments of its
//! calls. A temporary that is only passed on, or only copied, is made right in the register that it is bound for.

use cerune_base::{Id, Table};
use cerune_pir::{Function, Inst, Operand, Var};

use crate::ARGUMENTS;

/// As many operands as one instruction may have to load.
pub(super) const SCRATCH_COUNT: u32 = 6;

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub writes: u32,
    pub reads: u32,
    /// The positions of the last write and the last read.
    written_at: usize,
    read_at: usize,
    /// Whether each read follows the one write, in its block.
    is_local: bool,
}

pub(super) struct Registers {
    pub of: Table<Var, u32>,
    pub usage: Table<Var, Usage>,
    pub scratch: u32,
    /// The `b` of every call.
    pub window: u32,
    /// The `b` of the calls that free or duplicate a buffer, which must spare the arguments being made for another.
    pub cold_window: u32,
}

/// Where a variable is made, if it needs no register of its own.
#[derive(Clone, Copy)]
enum Home {
    Own,
    Argument(u32),
    With(Var),
}

impl Registers {
    pub fn assign(function: &Function) -> Self {
        let usage = usage(function);
        let mut homes = Table::<Var, _>::filled(function.vars.len(), Home::Own);
        let local = |operand: Operand| operand.var().filter(|&var| usage[var].is_local);
        // The result of an `Unshare` may be needed from when its buffer is made, which is earlier than it seems.
        let is_passing =
            |var: Var| usage[var].reads == 1 && !matches!(function.insts[usage[var].written_at], Inst::Unshare { .. });
        let (mut last_call, mut most_arguments) = (0, 0);
        for (at, &inst) in function.insts.iter().enumerate() {
            match inst {
                Inst::Call { args, .. } | Inst::CallExtern { args, .. } => {
                    for (position, &arg) in (0..).zip(&function.operands[args]) {
                        if let Some(var) =
                            local(arg).filter(|&var| is_passing(var) && usage[var].written_at >= last_call)
                        {
                            homes[var] = Home::Argument(position);
                        }
                    }
                    (last_call, most_arguments) = (at, most_arguments.max(function.operands[args].len() as u32));
                }
                Inst::Copy { dst, src } => {
                    if let Some(var) = local(src).filter(|&var| is_passing(var) && usage[var].written_at + 1 == at) {
                        homes[var] = Home::With(dst);
                    }
                }
                Inst::Unshare { dst, buffer, .. } if usage[dst].writes == 1 => {
                    if let Some(var) = local(buffer).filter(|&var| usage[var].read_at == at && usage[dst].is_local) {
                        homes[var] = Home::With(dst);
                    }
                }
                _ => {}
            }
        }

        let mut next = 1;
        let mut of = Table::filled(function.vars.len(), 0);
        for (var, home) in homes.iter() {
            if matches!(home, Home::Own) && usage[var].writes > 0 {
                (of[var], next) = (next, next + 1);
            }
        }
        let window = next + SCRATCH_COUNT;
        // Backward, since a variable is bound for one that is written later.
        for inst in function.insts.iter().rev() {
            let Some(var) = inst.dst() else { continue };
            match homes[var] {
                Home::Own => {}
                Home::Argument(position) => of[var] = window + ARGUMENTS + position,
                Home::With(other) => of[var] = of[other],
            }
        }
        Self { of, usage, scratch: next, window, cold_window: window + ARGUMENTS + most_arguments }
    }

    pub fn count(&self) -> u32 {
        self.cold_window + ARGUMENTS + 1
    }
}

pub(super) fn usage(function: &Function) -> Table<Var, Usage> {
    let mut usage = Table::<Var, _>::filled(function.vars.len(), Usage::default());
    (0..function.params.len()).for_each(|param| usage[Var::new(param)].writes = 1);
    let mut block_start = 0;
    for (at, &inst) in function.insts.iter().enumerate() {
        if let Inst::Label(_) = inst {
            block_start = at;
        }
        function.each_operand(inst, |operand| {
            if let Some(var) = operand.var() {
                let usage = &mut usage[var];
                (usage.reads, usage.read_at) = (usage.reads + 1, at);
                usage.is_local &= usage.written_at > block_start;
            }
        });
        if let Some(dst) = inst.dst() {
            let usage = &mut usage[dst];
            usage.is_local = usage.writes == 0 && usage.reads == 0;
            (usage.writes, usage.written_at) = (usage.writes + 1, at);
        }
    }
    usage
}
