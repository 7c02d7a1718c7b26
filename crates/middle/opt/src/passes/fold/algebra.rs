//! The identities by which one instruction gets simpler, given those that made its operands.
//!
//! Invariant: each is exact for all operands. So a checked operation is never reassociated, and floats keep `x + 0.0`,
//! `x * 0.0` and `x == x`. A constant goes to the right, so that other rules and passes look in one place.

use cerune_pir::{
    Address, BinaryOp, BlockId, CheckedOp, Cond, Guard, Inst, Operand, OperandKind, Test, Ty, UnaryOp, Var,
};

use super::evaluate;
use crate::analysis::alias::{joined, reindexed};
use crate::analysis::loops::Homes;
use crate::body::{Body, Definitions};

/// The test that holds exactly when `test` does not. With NaN about, most tests of floats have none.
pub(crate) fn negated(test: Test) -> Option<Test> {
    let cond = match test.cond {
        Cond::Eq => Cond::Ne,
        Cond::Ne => Cond::Eq,
        _ if test.ty.is_float() => return None,
        Cond::Lt => Cond::Ge,
        Cond::Le => Cond::Gt,
        Cond::Gt => Cond::Le,
        Cond::Ge => Cond::Lt,
        Cond::Below => Cond::NotBelow,
        Cond::NotBelow => Cond::Below,
    };
    Some(Test { cond, ..test })
}

/// The same test with its operands swapped.
pub(crate) fn mirrored(test: Test) -> Option<Test> {
    let cond = match test.cond {
        Cond::Eq | Cond::Ne => test.cond,
        Cond::Lt => Cond::Gt,
        Cond::Le => Cond::Ge,
        Cond::Gt => Cond::Lt,
        Cond::Ge => Cond::Le,
        Cond::Below | Cond::NotBelow => return None,
    };
    Some(Test { cond, lhs: test.rhs, rhs: test.lhs, ..test })
}

/// The outcome of a test that its operands alone decide.
pub(crate) fn decided(body: &Body, Test { cond, ty, lhs, rhs }: Test) -> Option<bool> {
    match (body.bits(lhs), body.bits(rhs)) {
        (Some(lhs), Some(rhs)) => Some(evaluate::holds(cond, ty, lhs, rhs)),
        _ => (lhs == rhs && !ty.is_float()).then(|| evaluate::holds(cond, ty, 0, 0)),
    }
}

pub(super) fn is_commutative(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::MulHigh)
}

/// Whether an address may have this scale at no cost, on the machines that we know.
pub(crate) fn is_natural(scale: u32) -> bool {
    matches!(scale, 0 | 1 | 2 | 4 | 8)
}

/// Whether both are integer types, and `wide` has every value of `narrow`.
fn holds_all(wide: Ty, narrow: Ty) -> bool {
    wide.is_integer()
        && narrow.is_integer()
        && wide.bounds().0 <= narrow.bounds().0
        && narrow.bounds().1 <= wide.bounds().1
}

pub(super) struct Algebra<'a> {
    pub body: &'a mut Body,
    pub definitions: &'a Definitions,
    pub homes: &'a Homes,
    /// Where the instruction is.
    pub block: BlockId,
}

impl Algebra<'_> {
    /// One step. A `Copy` says that the instruction gives a value that is already at hand.
    pub fn simplify(&mut self, inst: Inst) -> Option<Inst> {
        match inst {
            Inst::Unary { op, dst, src } => self.unary(op, dst, src),
            Inst::Binary { op, dst, lhs, rhs } => self.binary(op, dst, lhs, rhs),
            Inst::Checked { op, dst, lhs, rhs } => self.checked(op, dst, lhs, rhs),
            Inst::Compare { dst, test } => match decided(self.body, test) {
                Some(holds) => self.number(dst, holds.into()),
                None => Some(Inst::Compare { dst, test: self.test(test)? }),
            },
            Inst::Select { dst, test, then, otherwise } => match decided(self.body, test) {
                Some(holds) => Some(Inst::Copy { dst, src: if holds { then } else { otherwise } }),
                None if then == otherwise => Some(Inst::Copy { dst, src: then }),
                None => Some(Inst::Select { dst, test: self.test(test)?, then, otherwise }),
            },
            Inst::Check { code, test } => Some(Inst::Check { code, test: self.test(test)? }),
            Inst::Branch { test, then, otherwise } => match (self.test(test), self.truth(test)) {
                (Some(test), _) => Some(Inst::Branch { test, then, otherwise }),
                (None, Some((test, _))) => Some(Inst::Branch { test, then: otherwise, otherwise: then }),
                (None, None) => None,
            },
            Inst::Switch { value, targets, otherwise, .. } => {
                let (ty, value) = self.narrower(value).filter(|(ty, _)| !ty.is_signed())?;
                Some(Inst::Switch { ty, value, targets, otherwise })
            }
            Inst::Convert { dst, from, src } => self.convert(dst, from, src),
            Inst::Bitcast { dst, src, .. } => match self.definitions.get(src) {
                Inst::Bitcast { src, .. } => Some(Inst::Copy { dst, src }),
                _ => self.number(dst, self.body.bits(src)?),
            },
            // The later of two guards lies below all that the earlier does.
            Inst::Guard { dst, src } => Some(Inst::Guard { dst, src: self.guarded_pointer(src)? }),
            // Counts are never changed ahead of their place.
            Inst::Retain { buffer } => Some(Inst::Retain { buffer: self.guarded_pointer(buffer)? }),
            Inst::Release { buffer, free } => Some(Inst::Release { buffer: self.guarded_pointer(buffer)?, free }),
            Inst::AddressOf { dst, address } if address == Address::at(address.base, 0) => {
                Some(Inst::Copy { dst, src: address.base })
            }
            Inst::AddressOf { dst, address } => {
                // An address that gained a guard would need a `Guard` after it.
                let keeps_rank = |simpler: &Address| (simpler.guard == Guard::None) == (address.guard == Guard::None);
                Some(Inst::AddressOf { dst, address: self.address(address).filter(keeps_rank)? })
            }
            Inst::Load { dst, region, address } => Some(Inst::Load { dst, region, address: self.address(address)? }),
            Inst::Store { ty, region, address, value } => {
                Some(Inst::Store { ty, region, address: self.address(address)?, value })
            }
            _ => None,
        }
    }

    fn guarded_pointer(&self, operand: Operand) -> Option<Operand> {
        if let Inst::Guard { src, .. } = self.definitions.get(operand) { Some(src) } else { None }
    }

    fn number(&mut self, dst: Var, bits: i64) -> Option<Inst> {
        Some(Inst::Copy { dst, src: self.body.constant(bits) })
    }

    fn with_constant(&mut self, op: BinaryOp, dst: Var, lhs: Operand, bits: i64) -> Option<Inst> {
        Some(Inst::Binary { op, dst, lhs, rhs: self.body.constant(bits) })
    }

    fn unary(&mut self, op: UnaryOp, dst: Var, src: Operand) -> Option<Inst> {
        match (op, self.definitions.get(src)) {
            (UnaryOp::Neg | UnaryOp::Not, Inst::Unary { op: inner, src, .. }) if inner == op => {
                Some(Inst::Copy { dst, src })
            }
            _ => self.number(dst, evaluate::unary(op, self.body.ty(dst), self.body.bits(src)?)?),
        }
    }

    fn binary(&mut self, op: BinaryOp, dst: Var, lhs: Operand, rhs: Operand) -> Option<Inst> {
        let ty = self.body.ty(dst);
        let bits = match (self.body.bits(lhs), self.body.bits(rhs)) {
            (Some(lhs), Some(rhs)) => return self.number(dst, evaluate::binary(op, ty, lhs, rhs)?),
            (Some(_), None) if is_commutative(op) => return Some(Inst::Binary { op, dst, lhs: rhs, rhs: lhs }),
            (None, Some(bits)) if ty.is_float() && op == BinaryOp::Div => {
                return self.with_constant(BinaryOp::Mul, dst, lhs, evaluate::exact_reciprocal(ty, bits)?);
            }
            _ if ty.is_float() => return None,
            (None, Some(bits)) => bits,
            _ => return self.binary_of_variables(op, dst, lhs, rhs),
        };
        let is_all_ones = bits == ty.wrap(-1);
        match (op, bits) {
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr, 0)
            | (BinaryOp::Mul | BinaryOp::Div, 1) => return Some(Inst::Copy { dst, src: lhs }),
            (BinaryOp::And, _) if is_all_ones => return Some(Inst::Copy { dst, src: lhs }),
            (BinaryOp::Mul | BinaryOp::And | BinaryOp::MulHigh, 0) | (BinaryOp::Rem, 1) => return self.number(dst, 0),
            (BinaryOp::Sub, _) if ty.is_signed() && ty.wrap(bits.wrapping_neg()) != bits => {
                return self.with_constant(BinaryOp::Add, dst, lhs, -bits);
            }
            (BinaryOp::Div, 2..) if !ty.is_signed() && bits.count_ones() == 1 => {
                return self.with_constant(BinaryOp::Shr, dst, lhs, bits.trailing_zeros().into());
            }
            (BinaryOp::Rem, 2..) if !ty.is_signed() && bits.count_ones() == 1 => {
                return self.with_constant(BinaryOp::And, dst, lhs, bits - 1);
            }
            _ => {}
        }
        match self.definitions.get(lhs) {
            Inst::Checked { op: CheckedOp::Add, lhs, rhs, .. }
                if op == BinaryOp::Add && self.body.bits(rhs) == Some(bits.wrapping_neg()) =>
            {
                Some(Inst::Copy { dst, src: lhs })
            }
            Inst::Compare { test, .. } if (op, bits) == (BinaryOp::Xor, 1) => {
                Some(Inst::Compare { dst, test: negated(test)? })
            }
            Inst::Binary { op: inner, lhs, rhs, .. }
                if inner == op && is_commutative(op) && op != BinaryOp::MulHigh =>
            {
                self.with_constant(op, dst, lhs, evaluate::binary(op, ty, self.body.bits(rhs)?, bits)?)
            }
            _ => None,
        }
    }

    fn binary_of_variables(&mut self, op: BinaryOp, dst: Var, lhs: Operand, rhs: Operand) -> Option<Inst> {
        match (op, self.definitions.get(lhs)) {
            (BinaryOp::Sub | BinaryOp::Xor, _) if lhs == rhs => self.number(dst, 0),
            (BinaryOp::And | BinaryOp::Or, _) if lhs == rhs => Some(Inst::Copy { dst, src: lhs }),
            (BinaryOp::Sub, Inst::Binary { op: BinaryOp::Add, lhs: first, rhs: second, .. }) if first == rhs => {
                Some(Inst::Copy { dst, src: second })
            }
            _ => None,
        }
    }

    fn checked(&mut self, op: CheckedOp, dst: Var, lhs: Operand, rhs: Operand) -> Option<Inst> {
        match (op, self.body.bits(lhs), self.body.bits(rhs)) {
            (_, Some(lhs), Some(rhs)) => self.number(dst, evaluate::checked(op, self.body.ty(dst), lhs, rhs)?),
            (CheckedOp::Add | CheckedOp::Mul, Some(_), None) => Some(Inst::Checked { op, dst, lhs: rhs, rhs: lhs }),
            (CheckedOp::Add | CheckedOp::Sub, _, Some(0)) | (CheckedOp::Mul, _, Some(1)) => {
                Some(Inst::Copy { dst, src: lhs })
            }
            (CheckedOp::Mul, _, Some(0)) => self.number(dst, 0),
            (CheckedOp::Sub, ..) if lhs == rhs => self.number(dst, 0),
            _ => None,
        }
    }

    /// The comparison whose result `test` looks at, and whether `test` holds when it does.
    fn truth(&self, test: Test) -> Option<(Test, bool)> {
        let Inst::Compare { test: inner, .. } = self.definitions.get(test.lhs) else { return None };
        let [if_false, if_true] =
            [0, 1].map(|value| Some(evaluate::holds(test.cond, test.ty, value, self.body.bits(test.rhs)?)));
        (if_false != if_true).then_some((inner, if_true?))
    }

    /// The operand that `operand` was widened from, with its type.
    fn narrower(&self, operand: Operand) -> Option<(Ty, Operand)> {
        let Inst::Convert { dst, from, src } = self.definitions.get(operand) else { return None };
        holds_all(self.body.ty(dst), from).then_some((from, src))
    }

    fn test(&mut self, test: Test) -> Option<Test> {
        match (self.body.bits(test.lhs), self.body.bits(test.rhs)) {
            (Some(_), None) if let Some(test) = mirrored(test) => Some(test),
            (None, Some(_)) if let Some((inner, agrees)) = self.truth(test) => {
                if agrees {
                    Some(inner)
                } else {
                    negated(inner)
                }
            }
            (None, Some(bits)) if let Some((ty, lhs)) = self.narrower(test.lhs) => {
                (matches!(test.cond, Cond::Eq | Cond::Ne) && bits >= 0 && ty.wrap(bits) == bits).then_some(Test {
                    ty,
                    lhs,
                    ..test
                })
            }
            _ => self.bounds_test(test),
        }
    }

    /// The library tests bounds by comparing signed numbers as unsigned ones.
    fn bounds_test(&self, test: Test) -> Option<Test> {
        let signed = |operand| match self.definitions.get(operand) {
            Inst::Convert { from: Ty::I64, src, .. } if test.ty == Ty::U64 => Some(src),
            _ => self.body.bits(operand).filter(|_| test.ty == Ty::U64).map(|_| operand),
        };
        let (lhs, rhs) = (signed(test.lhs)?, signed(test.rhs)?);
        let (cond, lhs, rhs) = match test.cond {
            Cond::Lt => (Cond::Below, lhs, rhs),
            Cond::Ge => (Cond::NotBelow, lhs, rhs),
            Cond::Gt => (Cond::Below, rhs, lhs),
            Cond::Le => (Cond::NotBelow, rhs, lhs),
            cond => (cond, lhs, rhs),
        };
        Some(Test { cond, ty: Ty::I64, lhs, rhs })
    }

    fn convert(&mut self, dst: Var, from: Ty, src: Operand) -> Option<Inst> {
        let to = self.body.ty(dst);
        if from == to {
            return Some(Inst::Copy { dst, src });
        }
        if from == Ty::Ptr
            && let Some(src) = self.guarded_pointer(src)
        {
            return Some(Inst::Convert { dst, from, src });
        }
        if let Some(bits) = self.body.bits(src) {
            return self.number(dst, evaluate::convert(from, to, bits)?);
        }
        if to == Ty::Ptr {
            let address = self.raw_address(src, 3)?;
            let is_same = address == Address::at(address.base, 0);
            return Some(if is_same {
                Inst::Copy { dst, src: address.base }
            } else {
                Inst::AddressOf { dst, address: address.pinned() }
            });
        }
        let Inst::Convert { from: first, src, .. } = self.definitions.get(src) else { return None };
        let keeps_enough = from.size() >= to.size() || holds_all(from, first);
        ([first, from, to].iter().all(|ty| ty.is_integer()) && keeps_enough).then_some(Inst::Convert {
            dst,
            from: first,
            src,
        })
    }

    /// The runtime's sum of a pointer, constants and an index, as an address.
    fn raw_address(&self, number: Operand, depth: u32) -> Option<Address> {
        match self.definitions.get(number) {
            Inst::Convert { from: Ty::Ptr, src, .. } => Some(Address::at(src, 0)),
            Inst::Binary { op: BinaryOp::Sub, lhs, rhs, .. } if depth > 0 => {
                let offset = self.body.bits(rhs)?.checked_neg()?.try_into().ok()?;
                joined(self.raw_address(lhs, depth - 1)?, Address::at(lhs, offset))
            }
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } if depth > 0 => {
                let outer = match (self.body.bits(rhs), self.definitions.get(rhs)) {
                    (Some(offset), _) => Address::at(lhs, offset.try_into().ok()?),
                    (_, Inst::Convert { from: Ty::I64, src, .. }) => {
                        Address { base: lhs, index: src, scale: 1, offset: 0, guard: Guard::Path }
                    }
                    _ => return None,
                };
                joined(self.raw_address(lhs, depth - 1)?, outer)
            }
            _ => None,
        }
    }

    fn address(&self, address: Address) -> Option<Address> {
        if let Some(steps) = self.body.bits(address.index) {
            return reindexed(address, Operand::NONE, steps);
        }
        let Some(pointer) = self.guarded_pointer(address.base) else { return self.with_base_folded(address) };
        // An access may take over the work of a `Guard`, unless that pins it in a loop that it could have left.
        let innermost = self.body.cfg.innermost_loop(self.block);
        let can_leave = innermost.is_some_and(|id| self.homes.is_outside(self.body, id, address.base));
        let bare = Address { base: pointer, ..address };
        match address.guard {
            Guard::Path => Some(bare),
            Guard::None if !can_leave => match self.definitions.get(pointer) {
                Inst::AddressOf { address: inner, .. } if inner.guard != Guard::None => self.with_base_folded(bare),
                _ => Some(bare.pinned()),
            },
            Guard::None | Guard::Bounds => None,
        }
    }

    fn with_base_folded(&self, address: Address) -> Option<Address> {
        let Inst::AddressOf { address: inner, .. } = self.definitions.get(address.base) else { return None };
        let is_cheap = is_natural(inner.scale) && !matches!(inner.base.kind(), OperandKind::Data(_) if inner.scale > 0);
        joined(inner, address).filter(|_| is_cheap)
    }
}
