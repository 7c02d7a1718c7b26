//! Makes no copy for a slice of a string that is only appended or compared.
//!
//! The slice's local holds the whole string instead, with a count of its own, and the range is kept beside it. So the
//! bytes stay as they were until the local is dropped, and the range is checked where the slice was. Only the missing
//! allocation could be seen, by a limit on the heap, and under one this is not done.

use cerune_base::FuncId;
use cerune_hir::{CompareOp, FunctionKind, TypeId};
use cerune_mir::{self as mir, Local};
use cerune_pir::{Cond, Operand, Ty};
use cerune_stdlib::{HostFn, Runtime};

use super::Translator;
use crate::glue::Glue;
use crate::value::Value;

/// How many instructions may lie between a slice and its drop.
const REACH: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct LentSlice {
    local: Local,
    range: [Operand; 2],
}

impl Translator<'_> {
    /// Says whether it has taken care of the call.
    pub(super) fn lend_slice(&mut self, dst: Local, func: FuncId, args: &[mir::Operand]) -> bool {
        let &[text, start, end] = args else { return false };
        if !self.is_slice(func) || text.is_moved() || !self.is_only_read(dst, text) {
            return false;
        }
        let range = [start, end].map(|bound| {
            let (value, copy) = (self.value(bound), self.out.var(Ty::I64));
            self.out.read(copy, value);
            Operand::from(copy)
        });
        let whole = self.argument(text);
        self.out.call_runtime(Runtime::CheckRange, &[whole, range[0], range[1]]);
        self.out.count(Glue::Retain, TypeId::STRING, Value::Word(whole));
        self.define(dst, Value::Word(whole));
        self.tables.slices.push(LentSlice { local: dst, range });
        true
    }

    fn is_slice(&self, func: FuncId) -> bool {
        let program = self.out.lowering.program;
        let signature = program.signature(func);
        let is_plain = signature.source.is_bundled() && signature.kind == FunctionKind::Plain;
        is_plain && HostFn::find(&program.file(signature.file).name, signature.name.as_str()) == Some(HostFn::Slice)
    }

    /// Whether straight-line code only appends and compares `slice`, and then drops it. That code must not write to
    /// `text`, which the extra count would have it duplicate.
    fn is_only_read(&self, slice: Local, text: mir::Operand) -> bool {
        let (place, source) = (mir::Operand::from(slice), self.mir.root(text).local());
        let names = |operand: mir::Operand| self.mir.root(operand).local() == Some(slice);
        let is_other = |operand: mir::Operand| !names(operand) && self.lent_range(operand).is_none();
        let takes_source = |operand: mir::Operand| source.is_some() && self.mir.root(operand).local() == source;
        for &inst in self.mir.insts[self.next..].iter().take(REACH) {
            let is_harmless = match inst {
                mir::Inst::Drop { place: dropped } if dropped == place => return true,
                mir::Inst::Drop { place } => !names(place) && !takes_source(place),
                mir::Inst::Move { dst, src } => !names(dst) && !names(src) && !takes_source(src),
                mir::Inst::Binary { .. } => true,
                mir::Inst::Concat { dst, parts } => match self.mir.operands[parts] {
                    [first, ref rest @ ..] if dst != slice && !names(first) && !takes_source(first) => {
                        rest.iter().all(|&part| part == place || !names(part))
                    }
                    _ => false,
                },
                mir::Inst::Compare { op: CompareOp::Eq | CompareOp::Ne, lhs, rhs, .. } => [(lhs, rhs), (rhs, lhs)]
                    .iter()
                    .any(|&(one, other)| (one == place || !names(one)) && is_other(other)),
                mir::Inst::Call { dst, func, args, .. } => {
                    dst != slice && self.is_slice(func) && !self.mir.operands[args].iter().any(|&arg| names(arg))
                }
                _ => false,
            };
            if !is_harmless {
                return false;
            }
        }
        false
    }

    pub(super) fn lent_range(&self, operand: mir::Operand) -> Option<[Operand; 2]> {
        self.tables.slices.iter().find(|slice| operand == slice.local.into()).map(|slice| slice.range)
    }

    pub(super) fn forget_slice(&mut self, dropped: mir::Place) {
        self.tables.slices.retain(|slice| dropped != slice.local.into());
    }

    /// `None` unless one side is a lent slice. The other then is not.
    pub(super) fn compare_slice(
        &mut self,
        op: CompareOp,
        sides: [mir::Operand; 2],
    ) -> Option<(Cond, Ty, Operand, Operand)> {
        let lent = |side: usize| Some((side, self.lent_range(sides[side])?));
        let (side, [start, end]) = lent(0).or_else(|| lent(1))?;
        let (whole, other) = (self.argument(sides[side]), self.argument(sides[1 - side]));
        let func = self.out.runtime(Runtime::RangeEqual);
        let is_equal = self.out.call_for(Ty::U8, func, &[whole, start, end, other]);
        Some((if op == CompareOp::Eq { Cond::Ne } else { Cond::Eq }, Ty::U8, is_equal, Operand::ZERO))
    }
}
