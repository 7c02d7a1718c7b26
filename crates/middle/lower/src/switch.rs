//! Jumps by an integer: a table where the cases are dense, and a binary search between them where they are not.

use cerune_pir::{BinaryOp, BlockId, Cond, Inst, Operand, Ty};

use crate::builder::Builder;

/// Fewer cases than this are tested one by one.
const LEAST_FOR_TABLE: usize = 4;
const MOST_ENTRIES_PER_CASE: u64 = 8;

/// The integers from `low` through `high`, as bits.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub low: i64,
    pub high: i64,
    pub target: BlockId,
}

impl Builder<'_> {
    /// Ends the block. The cases are disjoint and rise in the order of `ty`.
    pub fn switch(&mut self, ty: Ty, value: Operand, cases: &[Case], otherwise: BlockId) {
        let Some((last, rest)) = cases.split_last() else { return self.push(Inst::Jump(otherwise)) };
        if cases.len() < LEAST_FOR_TABLE {
            for &case in rest {
                let next = self.block();
                self.test_case(ty, value, case, next);
                self.push(Inst::Label(next));
            }
            return self.test_case(ty, value, *last, otherwise);
        }
        let span = last.high.wrapping_sub(cases[0].low) as u64;
        if span < MOST_ENTRIES_PER_CASE * cases.len() as u64 {
            return self.jump_table(ty, value, cases, otherwise);
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let (pivot, above) = (self.int(upper[0].low), self.block());
        self.require((Cond::Lt, ty, value, pivot), above);
        self.switch(ty, value, lower, otherwise);
        self.push(Inst::Label(above));
        self.switch(ty, value, upper, otherwise);
    }

    fn test_case(&mut self, ty: Ty, value: Operand, case: Case, otherwise: BlockId) {
        let (low, high) = (self.int(case.low), self.int(case.high));
        if case.low == case.high {
            return self.branch((Cond::Eq, ty, value, low), case.target, otherwise);
        }
        self.require((Cond::Ge, ty, value, low), otherwise);
        self.branch((Cond::Le, ty, value, high), case.target, otherwise);
    }

    fn jump_table(&mut self, mut ty: Ty, mut value: Operand, cases: &[Case], otherwise: BlockId) {
        // A few idle entries cost less than a subtraction.
        let is_near_zero = (0..MOST_ENTRIES_PER_CASE as i64).contains(&cases[0].low);
        let first = if is_near_zero { 0 } else { cases[0].low };
        if first != 0 {
            let (wide, first) = (self.convert(Ty::I64, ty, value), self.int(first));
            (ty, value) = (Ty::I64, self.binary(BinaryOp::Sub, Ty::I64, wide, first));
        }
        let mut targets = Vec::new();
        for case in cases {
            targets.resize(case.low.wrapping_sub(first) as usize, otherwise);
            targets.resize(case.high.wrapping_sub(first) as usize + 1, case.target);
        }
        let targets = self.function.tables.push(&targets);
        self.push(Inst::Switch { ty, value, targets, otherwise });
    }
}
