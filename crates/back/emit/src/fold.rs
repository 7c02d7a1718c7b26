//! Finds the temporaries that can be written where they are used, so that instructions nest into expressions.
//!
//! Invariant: the instructions folded into one stand right before it, and those among them that can stop or touch
//! memory form one chain, each an operand of the next. So it does not matter in which order a target evaluates the
//! operands of one operator.

use cerune_base::Table;
use cerune_pir::{Function, Inst, Operand, Var};

/// Keeps lines short, and the recursion that prints them shallow.
const MOST_FOLDED: u32 = 6;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A parameter counts as assigned once.
    pub assignments: u32,
    pub reads: u32,
}

pub fn usage(function: &Function) -> Table<Var, Usage> {
    let mut usage = Table::filled(function.vars.len(), Usage::default());
    usage.rows[..function.params.len()].iter_mut().for_each(|param| param.assignments = 1);
    for &inst in &function.insts {
        function.each_operand(inst, |operand| operand.var().into_iter().for_each(|var| usage[var].reads += 1));
        inst.dst().into_iter().for_each(|var| usage[var].assignments += 1);
    }
    usage
}

pub struct Folding {
    pub usage: Table<Var, Usage>,
    /// For a folded variable, the instruction that computes it.
    definitions: Table<Var, Option<u32>>,
}

struct Tree {
    var: Var,
    index: usize,
    size: u32,
    has_effect: bool,
}

impl Folding {
    pub fn of(function: &Function) -> Self {
        let (usage, mut definitions) = (usage(function), Table::filled(function.vars.len(), None));
        let mut trees: Vec<Tree> = Vec::new();
        for (index, &inst) in function.insts.iter().enumerate() {
            let reads = |var: Var| {
                let mut is_read = false;
                function.each_operand(inst, |operand| is_read |= operand == var.into());
                is_read
            };
            let (mut size, mut has_effect) = (1, false);
            while let Some(tree) = trees.pop_if(|tree| {
                let may_have_effect = !has_effect && evaluates_operands_first(function, index);
                size + tree.size <= MOST_FOLDED && (may_have_effect || !tree.has_effect) && reads(tree.var)
            }) {
                definitions[tree.var] = Some(tree.index as u32);
                (size, has_effect) = (size + tree.size, has_effect || tree.has_effect);
            }
            let is_temporary = |&var: &Var| {
                matches!(usage[var], Usage { assignments: 1, reads: 1 }) && function.vars[var].name.is_none()
            };
            match inst.dst().filter(is_temporary).filter(|_| !is_statement(function, index)) {
                Some(var) => trees.push(Tree { var, index, size, has_effect: has_effect || !is_pure(inst) }),
                None => trees.clear(),
            }
        }
        Self { usage, definitions }
    }

    /// The instruction to write in place of `operand`, if it is folded.
    pub fn definition(&self, operand: Operand) -> Option<usize> {
        self.definitions[operand.var()?].map(|index| index as usize)
    }

    pub fn is_folded(&self, inst: Inst) -> bool {
        inst.dst().is_some_and(|var| self.definitions[var].is_some())
    }

    /// Whether the variable needs storage of its own.
    pub fn is_kept(&self, var: Var) -> bool {
        self.usage[var].assignments > 0 && self.definitions[var].is_none()
    }
}

fn is_pure(inst: Inst) -> bool {
    !matches!(
        inst,
        Inst::Checked { .. } | Inst::Load { .. } | Inst::Unshare { .. } | Inst::Call { .. } | Inst::CallExtern { .. }
    )
}

/// A call that stores its site first.
fn is_statement(function: &Function, index: usize) -> bool {
    matches!(function.insts[index], Inst::Call { blames: true, .. }) && function.site(function.origins[index]).is_some()
}

/// Whether all of an instruction's operands are evaluated before it does anything.
fn evaluates_operands_first(function: &Function, index: usize) -> bool {
    !matches!(function.insts[index], Inst::Select { .. }) && !is_statement(function, index)
}
