//! Whether a bundled function may take a number that it is given for an address.
//!
//! Invariant: the answer errs toward yes. Whatever is computed from such a number counts as that number, and one that
//! goes to memory or to C counts as followed.

use cerune_base::{FuncId, Table};
use cerune_pir::{Function, Inst, Operand, Ty, Var};

/// What a function does with its `U64` parameters.
#[derive(Default)]
pub(super) struct Numbers {
    pub are_followed: bool,
    pub passed_to: Vec<FuncId>,
}

impl Numbers {
    pub fn of(function: &Function) -> Self {
        let is_given = |var: Var| (var.0 as usize) < function.params.len() && function.vars[var].ty == Ty::U64;
        if !function.is_bundled || !(0..function.params.len() as u32).map(Var).any(is_given) {
            return Self::default();
        }
        let mut is_derived: Table<Var, bool> = function.vars.ids().map(is_given).collect();
        let mut numbers = Self::default();
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            for &inst in &function.insts {
                let mut uses_one = false;
                function.each_operand(inst, |operand: Operand| {
                    uses_one |= operand.var().is_some_and(|var| is_derived[var]);
                });
                match inst {
                    _ if !uses_one => continue,
                    Inst::Convert { dst, .. } if function.vars[dst].ty == Ty::Ptr => numbers.are_followed = true,
                    Inst::Store { .. } | Inst::CallExtern { .. } => numbers.are_followed = true,
                    Inst::Call { func, .. } if !numbers.passed_to.contains(&func) => numbers.passed_to.push(func),
                    _ => {}
                }
                is_changed |= inst.dst().is_some_and(|dst| !std::mem::replace(&mut is_derived[dst], true));
            }
            is_changed &= !numbers.are_followed;
        }
        numbers
    }
}
