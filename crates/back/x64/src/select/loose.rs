//! Finds the `i32` variables that need no sign extension, since nothing reads their upper half.
//!
//! Invariant: every use of a *loose* variable is one of those that [`Loose::of`] lets pass, and the selector gives each
//! of them an instruction of 32 bits, or extends the value there.

use cerune_pir::{BinaryOp, Function, Inst, Operand, OperandKind, Ty, Var};

#[derive(Default)]
pub(super) struct Loose(Vec<bool>);

impl Loose {
    pub fn of(function: &Function) -> Self {
        let mut loose = Vec::from_iter(function.vars.rows.iter().map(|var| var.ty == Ty::I32));
        if !loose.contains(&true) {
            return Self::default();
        }
        let is_i32 = |var: Var| function.vars[var].ty == Ty::I32;
        let (mut read_whole, mut copies) = (Vec::new(), Vec::new());
        for &inst in &function.insts {
            match inst {
                Inst::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl, dst, .. }
                | Inst::Checked { dst, .. }
                    if is_i32(dst) => {}
                Inst::Branch { test, .. } | Inst::Check { test, .. } | Inst::Compare { test, .. }
                    if test.ty == Ty::I32 => {}
                Inst::Convert { dst, from: Ty::I32, .. } if function.vars[dst].ty.is_integer() => {}
                Inst::Store { ty: Ty::I32, address, .. } => read_whole.extend([address.base, address.index]),
                Inst::Copy { dst, src } if is_i32(dst) => copies.push((dst.0, src)),
                _ => function.each_operand(inst, |operand| read_whole.push(operand)),
            }
        }
        // What is copied to a variable that is read whole is read whole too.
        copies.sort_unstable_by_key(|copy| copy.0);
        while let Some(operand) = read_whole.pop() {
            if let OperandKind::Var(var) = operand.kind()
                && std::mem::take(&mut loose[var.0 as usize])
            {
                let sources = copies[copies.partition_point(|copy| copy.0 < var.0)..].iter();
                read_whole.extend(sources.take_while(|copy| copy.0 == var.0).map(|copy| copy.1));
            }
        }
        Self(loose)
    }

    #[inline]
    pub fn has(&self, operand: impl Into<Operand>) -> bool {
        matches!(operand.into().kind(), OperandKind::Var(var) if self.0.get(var.0 as usize) == Some(&true))
    }
}
