//! The stretch of a function over which each variable must keep its value.
//!
//! It runs from the variable's first mention to its last, and on to the end of any loop that it enters. That is enough,
//! since a variable is assigned on every path to each use: one first mentioned within a loop is not live at its head.

use std::ops::Range;

use cerune_base::Table;
use cerune_pir::{Function, Var};

use crate::structure::Structure;

/// By the indices of instructions. Empty for a variable that is never mentioned.
pub fn lifetimes(function: &Function, structure: &Structure) -> Table<Var, Range<usize>> {
    let mut lifetimes = Table::filled(function.vars.len(), 0..0);
    lifetimes.rows[..function.params.len()].fill(0..1);
    // From the head's label to after the last terminator, outermost first.
    let mut open_loops: Vec<Range<usize>> = Vec::new();
    for block in &structure.blocks {
        while open_loops.pop_if(|open| open.end < block.body.start).is_some() {}
        open_loops.extend(block.loop_end.map(|end| block.body.start - 1..structure.blocks[end - 1].body.end + 1));
        for index in block.body.start..=block.body.end {
            let mut mention = |var: Var| {
                let lifetime = &mut lifetimes[var];
                if lifetime.end == 0 {
                    lifetime.start = index;
                }
                let entered = open_loops.get(open_loops.partition_point(|open| open.start <= lifetime.start));
                lifetime.end = lifetime.end.max(entered.map_or(index + 1, |entered| entered.end));
            };
            let inst = function.insts[index];
            function.each_operand(inst, |operand| operand.var().into_iter().for_each(&mut mention));
            inst.dst().into_iter().for_each(mention);
        }
    }
    lifetimes
}
