//! What a [`ParamKind`] promises, held to for the length of the call.
//!
//! Each such parameter opens a *loan* of some bytes, and a pointer that was derived from it carries a [`Permit`] that
//! names the loan. Loans end in the reverse order of their start. A pointer that goes through memory loses its permit.

use std::ops::Range;

use cerune_pir::ParamKind;
use cerune_pir::abi::buffer;

use super::{Access, BlockId, Memory};
use crate::value::Value;
use crate::{Checked, fault};

/// A deep recursion may lend one block at every level, and an access should not take time in proportion.
const MOST_LOANS_CHECKED: usize = 32;

/// The number of a loan, from 1, and in the lowest bit whether the pointer was only loaded through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permit(u32);

impl Permit {
    pub const ANY: Self = Self(0);

    #[inline]
    fn number(self) -> usize {
        self.0 as usize >> 1
    }

    #[inline]
    fn is_indirect(self) -> bool {
        self.0 & 1 != 0
    }
}

pub(super) struct Loan {
    block: BlockId,
    bytes: Range<usize>,
    is_exclusive: bool,
    /// That of the argument.
    parent: Permit,
    /// The loan before it of the same block.
    older: Permit,
}

impl Memory {
    pub fn loan_count(&self) -> usize {
        self.loans.len()
    }

    /// The parameter that a callee gets for `argument`.
    #[inline]
    pub fn lend(&mut self, kind: ParamKind, argument: Value) -> Checked<Value> {
        let (bytes, is_exclusive) = match kind {
            ParamKind::Plain | ParamKind::ReadOnly { size: 0 } | ParamKind::Exclusive { size: 0 } => {
                return Ok(argument);
            }
            ParamKind::Borrowed => (0..self.buffer(argument)?.size, false),
            ParamKind::ReadOnly { size } => (self.reach(argument, size.into(), Access::Read)?, false),
            ParamKind::Exclusive { size } => (self.reach(argument, size.into(), Access::Write)?, true),
        };
        let permit = Permit((self.loans.len() as u32 + 1) << 1);
        let older = std::mem::replace(&mut self.blocks[argument.block.row()].newest_loan, permit);
        self.loans.push(Loan { block: argument.block, bytes, is_exclusive, parent: argument.permit, older });
        Ok(Value { permit, ..argument })
    }

    /// Ends all loans but the first `kept`, and gives `result` as the caller may use it.
    #[inline]
    pub fn end_loans(&mut self, kept: usize, mut result: Value) -> Value {
        while result.permit.number() > kept {
            let parent = self.loans[result.permit.number() - 1].parent;
            result.permit = if result.permit.is_indirect() { Permit::ANY } else { parent };
        }
        for loan in self.loans.drain(kept..).rev() {
            self.blocks[loan.block.row()].newest_loan = loan.older;
        }
        result
    }

    #[inline]
    fn is_read_only(&self, permit: Permit) -> bool {
        permit != Permit::ANY && !self.loans[permit.number() - 1].is_exclusive
    }

    /// What a borrowed value holds is borrowed too.
    #[inline]
    pub(super) fn permit_through(&self, permit: Permit) -> Permit {
        if self.is_read_only(permit) { Permit(permit.0 | 1) } else { Permit::ANY }
    }

    #[inline]
    pub(super) fn check_loans(&self, pointer: Value, bytes: &Range<usize>, access: Access) -> Checked {
        let is_write = access == Access::Write;
        if is_write && self.is_read_only(pointer.permit) {
            return fault("a write through a borrowed parameter");
        }
        let own = if pointer.permit.is_indirect() { 0 } else { pointer.permit.number() };
        if own != 0 {
            let lent = &self.loans[own - 1].bytes;
            if bytes.start < lent.start || bytes.end > lent.end {
                let (offset, size) = (bytes.start as i64 - lent.start as i64, lent.len());
                return fault(format_args!("{access} at offset {offset} of a parameter that has {size} bytes"));
            }
        }
        // The loans before its own were checked when that one began.
        let mut next = self.blocks[pointer.block.row()].newest_loan;
        for _ in 0..MOST_LOANS_CHECKED {
            if next.number() <= own {
                break;
            }
            let loan = &self.loans[next.number() - 1];
            if bytes.start < loan.bytes.end && loan.bytes.start < bytes.end {
                if loan.is_exclusive {
                    return fault(format_args!("{access} of bytes that only an exclusive parameter may reach"));
                } else if is_write {
                    return fault("a write to a value that a call under way has borrowed");
                }
            }
            next = loan.older;
        }
        Ok(())
    }

    pub(super) fn check_not_lent(&self, pointer: Value) -> Checked {
        if self.is_read_only(pointer.permit) || self.blocks[pointer.block.row()].newest_loan != Permit::ANY {
            return fault("a buffer is freed or moved while a call under way has borrowed it");
        }
        Ok(())
    }
}

/// Whether a store at `offset` of a buffer leaves its value as it is. The runtime may make those in any buffer.
pub(super) fn is_bookkeeping(offset: i64) -> bool {
    offset == buffer::COUNT.into() || offset == buffer::CAPACITY.into()
}
