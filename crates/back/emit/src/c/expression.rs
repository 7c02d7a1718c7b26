//! Operands, and the instructions that have a value, as C expressions.
//!
//! Invariant: an expression's value lies in the range of its PIR type, and its C type is that type, or `int` where it
//! is narrower.

use std::fmt::{self, Display, Formatter};

use cerune_base::List;
use cerune_pir::{
    Address, BinaryOp, Cond, Function, Inst, Operand, OperandKind, Region, SlotId, Test, Ty, UnaryOp, Var,
};

use super::{extern_name, local_name};
use crate::context::{Context, commas, parameters};
use crate::fold::Folding;
use crate::stack::Guard;

pub struct Expressions<'a> {
    pub context: &'a Context<'a>,
    pub function: &'a Function,
    pub folding: Folding,
}

fn unsigned(ty: Ty) -> Ty {
    if ty.size() == 8 { Ty::U64 } else { Ty::U32 }
}

impl Expressions<'_> {
    pub fn variable(&self, var: Var) -> impl Display {
        local_name(self.function.vars[var].name, "", var.0)
    }

    pub fn slot(&self, slot: SlotId) -> impl Display {
        local_name(self.function.slots[slot].name, "s", slot.0)
    }

    pub fn site(&self, index: usize) -> i32 {
        self.context.site(self.function, self.function.origins[index])
    }

    /// An operand that stands alone, as an argument does.
    pub fn alone(&self, ty: Ty, operand: Operand) -> impl Display {
        fmt::from_fn(move |f| match operand.kind() {
            _ if let Some(index) = self.folding.definition(operand) => self.write(f, index),
            OperandKind::Var(var) => self.variable(var).fmt(f),
            OperandKind::Slot(slot) => write!(f, "(ptr){}", self.slot(slot)),
            OperandKind::Data(data) => write!(f, "{}.bytes", self.context.data_symbol(data)),
            _ => write_constant(f, ty, self.function.constant_bits(operand).expect("any other operand is a number")),
        })
    }

    /// An operand beside an operator.
    fn nested(&self, ty: Ty, operand: Operand) -> impl Display {
        let needs_parentheses =
            self.folding.definition(operand).is_some_and(|index| match self.function.insts[index] {
                Inst::Binary { op, .. } => op != BinaryOp::MulHigh && !wraps_by_casts(op, ty),
                Inst::Compare { .. } | Inst::Select { .. } | Inst::AddressOf { .. } => true,
                _ => false,
            });
        fmt::from_fn(move |f| {
            if needs_parentheses { write!(f, "({})", self.alone(ty, operand)) } else { self.alone(ty, operand).fmt(f) }
        })
    }

    /// An operand beside an operator, as a `to`. An integer literal has no type of its own, so it is always cast.
    fn cast(&self, to: Ty, ty: Ty, operand: Operand) -> impl Display {
        let has_type = to == ty && (operand.var().is_some() || !ty.is_integer());
        fmt::from_fn(move |f| {
            if has_type { self.nested(ty, operand).fmt(f) } else { write!(f, "({to}){}", self.nested(ty, operand)) }
        })
    }

    pub fn test(&self, Test { cond, ty, lhs, rhs }: Test, holds: bool) -> impl Display {
        let (symbol, opposite) = match cond {
            Cond::Eq => ("==", "!="),
            Cond::Ne => ("!=", "=="),
            Cond::Lt | Cond::Below => ("<", ">="),
            Cond::Le => ("<=", ">"),
            Cond::Gt => (">", "<="),
            Cond::Ge | Cond::NotBelow => (">=", "<"),
        };
        let as_unsigned = matches!(cond, Cond::Below | Cond::NotBelow) && ty.is_signed();
        let side = move |operand| {
            fmt::from_fn(move |f| match self.function.constant_bits(operand) {
                _ if ty == Ty::Ptr => write!(f, "(uintptr_t){}", self.nested(ty, operand)),
                None | Some(..0) if as_unsigned => self.cast(unsigned(ty), ty, operand).fmt(f),
                _ => self.nested(ty, operand).fmt(f),
            })
        };
        let has_opposite = !ty.is_float() || matches!(cond, Cond::Eq | Cond::Ne);
        fmt::from_fn(move |f| match holds {
            true => write!(f, "{} {symbol} {}", side(lhs), side(rhs)),
            false if has_opposite => write!(f, "{} {opposite} {}", side(lhs), side(rhs)),
            false => write!(f, "!({} {symbol} {})", side(lhs), side(rhs)),
        })
    }

    pub fn address(&self, Address { base, index, scale, offset, .. }: Address) -> impl Display {
        fmt::from_fn(move |f| {
            self.nested(Ty::Ptr, base).fmt(f)?;
            match (index.get().map(|index| self.cast(Ty::I64, Ty::I64, index)), scale, offset) {
                (None, _, 0) => Ok(()),
                (None, ..) => write!(f, " + {offset}"),
                (Some(index), 1, 0) => write!(f, " + {index}"),
                (Some(index), 1, _) => write!(f, " + ({offset} + {index})"),
                (Some(index), _, 0) => write!(f, " + {index} * {scale}"),
                (Some(index), ..) => write!(f, " + ({offset} + {index} * {scale})"),
            }
        })
    }

    /// The value of the instruction at `index`, or the call that it is.
    pub fn value(&self, index: usize) -> impl Display {
        fmt::from_fn(move |f| self.write(f, index))
    }

    fn arguments(&self, types: impl Iterator<Item = Ty> + Clone, args: List) -> impl Display {
        commas(types.zip(&self.function.operands[args]).map(|(ty, &arg)| self.alone(ty, arg)))
    }

    fn write(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        let (context, inst) = (self.context, self.function.insts[index]);
        let ty = inst.dst().map_or(Ty::Ptr, |dst| self.function.vars[dst].ty);
        match inst {
            Inst::Copy { src, .. } if self.folding.is_folded(inst) => self.cast(ty, ty, src).fmt(f),
            Inst::Copy { src, .. } => self.alone(ty, src).fmt(f),
            Inst::Unary { op, src, .. } => match op {
                UnaryOp::Neg | UnaryOp::Abs if ty.is_float() => write!(f, "ce_{op}_{ty}({})", self.alone(ty, src)),
                UnaryOp::Sqrt => write!(f, "sqrt{}({})", if ty == Ty::F32 { "f" } else { "" }, self.alone(ty, src)),
                UnaryOp::Neg => write!(f, "({ty})-{}", self.cast(unsigned(ty), ty, src)),
                UnaryOp::Not => write!(f, "({ty})~{}", self.cast(ty, ty, src)),
                _ => write!(f, "({ty})ce_{op}({})", self.alone(Ty::U64, src)),
            },
            Inst::Binary { op, lhs, rhs, .. } => self.write_binary(f, op, ty, lhs, rhs),
            Inst::Checked { op, lhs, rhs, .. } => {
                write!(f, "ce_{op}_{ty}({}, {}, {})", self.alone(ty, lhs), self.alone(ty, rhs), self.site(index))
            }
            Inst::Compare { test, .. } => self.test(test, true).fmt(f),
            Inst::Select { test, then, otherwise, .. } => {
                write!(f, "{} ? {} : {}", self.test(test, true), self.cast(ty, ty, then), self.nested(ty, otherwise))
            }
            Inst::Convert { from, src, .. } if from == Ty::Ptr || ty == Ty::Ptr => {
                write!(f, "({ty})(uintptr_t){}", self.nested(from, src))
            }
            Inst::Convert { from, src, .. } => write!(f, "({ty}){}", self.nested(from, src)),
            Inst::Bitcast { from, src, .. } => write!(f, "ce_{ty}_from_{from}({})", self.alone(from, src)),
            Inst::AddressOf { address, .. } => self.address(address).fmt(f),
            Inst::Load { address, region: Region::Any, .. } if ty == Ty::I64 && context.has_threads() => {
                write!(f, "ce_raw_word({})", self.address(address))
            }
            Inst::Load { address, .. } => write!(f, "CE_LOAD({ty}, {})", self.address(address)),
            Inst::Unshare { buffer, duplicate, .. } => {
                write!(f, "ce_unshare({}, {}, {})", self.alone(ty, buffer), context.symbol(duplicate), self.site(index))
            }
            Inst::Call { func, args, .. } => {
                let types = parameters(context.program.function(func)).map(|(_, ty)| ty);
                let (callee, args) = (context.symbol(func), self.arguments(types, args));
                match context.guard(func) {
                    Guard::BeforeCall(frame) => {
                        write!(f, "(ce_check_stack({frame}, {}), {callee}({args}))", context.stack_site(func))
                    }
                    _ => write!(f, "{callee}({args})"),
                }
            }
            Inst::CallExtern { callee, args, .. } => {
                let callee = &self.function.externs[callee as usize];
                write!(f, "{}({})", extern_name(context, callee), self.arguments(callee.params.iter().copied(), args))
            }
            _ => unreachable!("any other instruction is a statement"),
        }
    }

    fn write_binary(&self, f: &mut Formatter, op: BinaryOp, ty: Ty, lhs: Operand, rhs: Operand) -> fmt::Result {
        let symbol = match op {
            BinaryOp::MulHigh => return write!(f, "ce_{op}_{ty}({}, {})", self.alone(ty, lhs), self.alone(ty, rhs)),
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::And => "&",
            BinaryOp::Or => "|",
            BinaryOp::Xor => "^",
            BinaryOp::Shl => "<<",
            BinaryOp::Shr => ">>",
        };
        if wraps_by_casts(op, ty) {
            write!(f, "({ty})({} {symbol} {})", self.cast(unsigned(ty), ty, lhs), self.nested(ty, rhs))
        } else {
            write!(f, "{} {symbol} {}", self.cast(ty, ty, lhs), self.nested(ty, rhs))
        }
    }
}

/// Whether C's own operator could overflow, or leave the type's range.
fn wraps_by_casts(op: BinaryOp, ty: Ty) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl) && ty.is_integer() && ty != unsigned(ty)
}

fn write_constant(f: &mut Formatter, ty: Ty, bits: i64) -> fmt::Result {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match ty {
        // Not every compiler keeps the sign of a literal zero, or rounds a subnormal right.
        Ty::F32 if single.is_normal() || bits == 0 => write!(f, "{single:?}f"),
        Ty::F64 if double.is_normal() || bits == 0 => write!(f, "{double:?}"),
        Ty::F32 | Ty::F64 => write!(f, "ce_{ty}_from_{}({bits:#x})", unsigned(ty)),
        Ty::Ptr => write!(f, "(ptr){bits}"),
        Ty::I64 if bits == i64::MIN => f.write_str("INT64_MIN"),
        Ty::I32 if bits == i64::from(i32::MIN) => f.write_str("INT32_MIN"),
        Ty::U32 | Ty::U64 if bits as u64 > i32::MAX as u64 => write!(f, "{}u", bits as u64),
        _ => bits.fmt(f),
    }
}
