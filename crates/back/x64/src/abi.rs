//! Calling conventions.
//!
//! Our own functions call each other in one way on every target: as in System V, but with integers extended to 64 bits
//! and float arguments in general registers, so that a caller needs nothing of its callee but its id. Only `extern`
//! calls, exports and `main` follow the platform.

use cerune_base::Target;
use cerune_pir::Ty;

use crate::lir::*;

pub const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, R12, R13, R14, R15]);
pub const CALLER_SAVED: RegSet =
    RegSet(RegSet::of(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]).0 | RegSet::between(XMM0, XMM15).0);
/// Those of our own convention and of System V.
pub const INTEGER_ARGUMENTS: [Reg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const WINDOWS_ARGUMENTS: [Reg; 4] = [RCX, RDX, R8, R9];
/// No convention passes more arguments in registers.
pub const MOST_REGISTER_ARGUMENTS: usize = 14;
/// From the frame pointer to the first argument on the stack.
pub const INCOMING_OFFSET: i32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Internal,
    SystemV,
    Windows,
}

impl Convention {
    pub fn of(target: Target) -> Self {
        if target == Target::Windows { Self::Windows } else { Self::SystemV }
    }

    #[inline]
    pub fn arguments(self) -> Arguments {
        // A Windows callee owns a word of stack for each of the four register arguments.
        Arguments { convention: self, integers: 0, floats: 0, stack: if self == Self::Windows { 32 } else { 0 } }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Reg(Reg),
    /// At this offset from the caller's stack pointer.
    Stack(i32),
}

/// Hands out the places of a call's arguments, from left to right.
pub struct Arguments {
    convention: Convention,
    integers: usize,
    floats: usize,
    stack: i32,
}

impl Arguments {
    #[inline]
    pub fn next(&mut self, is_float: bool) -> Passed {
        let is_float = is_float && self.convention != Convention::Internal;
        let (position, integer_regs, float_count): (_, &[Reg], _) = match self.convention {
            Convention::Windows => (self.floats + self.integers, &WINDOWS_ARGUMENTS, 4),
            _ => (if is_float { self.floats } else { self.integers }, &INTEGER_ARGUMENTS, 8),
        };
        *if is_float { &mut self.floats } else { &mut self.integers } += 1;
        match integer_regs.get(position) {
            Some(&reg) if !is_float => Passed::Reg(reg),
            _ if is_float && position < float_count => Passed::Reg(Reg::float(position as u32)),
            _ => {
                self.stack += 8;
                Passed::Stack(self.stack - 8)
            }
        }
    }

    /// The bytes of stack that the arguments so far take, keeping it aligned.
    #[inline]
    pub fn stack_size(&self) -> i32 {
        (self.stack + 15) & !15
    }
}

/// The general register that Windows gives to the position of the argument in `float`.
pub fn windows_shadow(float: Reg) -> Reg {
    WINDOWS_ARGUMENTS[(float.0 - XMM0.0) as usize]
}

#[inline]
pub fn result_register(ty: Ty) -> Reg {
    if ty.is_float() { XMM0 } else { RAX }
}
