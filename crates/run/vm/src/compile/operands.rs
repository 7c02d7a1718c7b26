//! Folds copies and constant offsets into the operands that read them.
//!
//! The portable IR converts between types that a register does not tell apart, and adds offsets that an address can
//! hold. Natively those cost next to nothing, but here each would be a dispatch.

use cerune_base::Table;
use cerune_pir::{Address, BinaryOp, Function, Inst, Operand, OperandKind, Ty, Var};

use super::Links;
use super::registers::{Usage, usage};

/// A variable that is written once, as `base + offset`.
#[derive(Clone, Copy)]
struct Sum {
    base: Operand,
    offset: i32,
    /// When `base` was read.
    at: usize,
}

/// Whether a register that holds a `from` holds the same number as a `to`.
pub(super) fn is_free_conversion(from: Ty, to: Ty) -> bool {
    let widens = from.size() < to.size() && (to.is_signed() || !from.is_signed());
    from == to || (!from.is_float() && !to.is_float() && (widens || to.size() == 8))
}

pub(super) fn fold(links: &Links, source: &Function) -> Function {
    let (sums, written_at) = (Table::filled(source.vars.len(), None), Table::filled(source.vars.len(), 0));
    let mut folder = Folder { links, function: source.clone(), usage: usage(source), sums, written_at, block_start: 0 };
    (0..source.insts.len()).for_each(|at| folder.visit(at));

    let Folder { mut function, sums, .. } = folder;
    let (mut is_read, mut is_kept) = (Table::filled(source.vars.len(), false), vec![true; source.insts.len()]);
    for (at, &inst) in function.insts.iter().enumerate().rev() {
        is_kept[at] = inst.dst().is_none_or(|dst| sums[dst].is_none() || is_read[dst]);
        if is_kept[at] {
            function.each_operand(inst, |operand| operand.var().into_iter().for_each(|var| is_read[var] = true));
        }
    }
    let kept = function.insts.iter().zip(&function.origins).zip(is_kept).filter(|&(_, is_kept)| is_kept);
    (function.insts, function.origins) = kept.map(|((&inst, &origin), _)| (inst, origin)).unzip();
    function
}

struct Folder<'a> {
    links: &'a Links<'a>,
    function: Function,
    usage: Table<Var, Usage>,
    sums: Table<Var, Option<Sum>>,
    written_at: Table<Var, usize>,
    block_start: usize,
}

impl Folder<'_> {
    fn visit(&mut self, at: usize) {
        let mut inst = self.function.insts[at];
        match &mut inst {
            Inst::Label(_) => self.block_start = at,
            Inst::Load { address, .. } | Inst::Store { address, .. } | Inst::AddressOf { address, .. } => {
                if let Some((base, offset)) = self.offset_from(address.base, address.offset.into()) {
                    *address = Address { base, offset, ..*address };
                }
            }
            _ => {}
        }
        inst.each_inline_operand(|operand| *operand = self.resolve(*operand));
        for position in 0..self.function.operands[inst.operand_list()].len() {
            let resolved = self.resolve(self.function.operands[inst.operand_list()][position]);
            self.function.operands[inst.operand_list()][position] = resolved;
        }
        self.function.insts[at] = inst;
        if let Some(dst) = inst.dst() {
            let sum = self.as_sum(inst, self.function.vars[dst].ty).filter(|_| self.usage[dst].writes == 1);
            self.sums[dst] = sum.map(|(base, offset)| Sum { base, offset, at });
            self.written_at[dst] = at;
        }
    }

    fn as_sum(&self, inst: Inst, ty: Ty) -> Option<(Operand, i32)> {
        match inst {
            Inst::Copy { src, .. } | Inst::Bitcast { src, .. } => self.offset_from(src, 0),
            Inst::Convert { from, src, .. } if is_free_conversion(from, ty) => self.offset_from(src, 0),
            Inst::AddressOf { address, .. } if address.index == Operand::NONE => Some((address.base, address.offset)),
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } if matches!(ty, Ty::I64 | Ty::U64) => {
                self.offset_from(lhs, self.function.constant_bits(rhs)?)
            }
            _ => None,
        }
    }

    /// `operand + offset`, from the earliest base that is known.
    fn offset_from(&self, operand: Operand, offset: i64) -> Option<(Operand, i32)> {
        let (base, before) = self.sum(operand).map_or((operand, 0), |sum| (sum.base, sum.offset));
        Some((base, offset.checked_add(before.into())?.try_into().ok()?))
    }

    /// What `operand` is the sum of, if its base has not changed since.
    fn sum(&self, operand: Operand) -> Option<Sum> {
        let is_unchanged = |sum: &Sum, base: Var| {
            self.usage[base].writes == 1 || (sum.at > self.block_start && self.written_at[base] < sum.at)
        };
        self.sums[operand.var()?].filter(|sum| sum.base.var().is_none_or(|base| is_unchanged(sum, base)))
    }

    fn resolve(&mut self, operand: Operand) -> Operand {
        let Some(Sum { base, offset, .. }) = self.sum(operand) else { return operand };
        let number = match base.kind() {
            OperandKind::Var(_) if offset == 0 => return base,
            OperandKind::Data(data) => Some(self.links.address(data) as i64),
            _ => self.function.constant_bits(base),
        };
        number.map_or(operand, |number| self.function.constant(number.wrapping_add(offset.into())))
    }
}
