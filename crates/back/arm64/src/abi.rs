//! Calling conventions.
//!
//! Our own functions call each other in one way on every system: as in AAPCS64, but with integers extended to 64 bits,
//! float arguments in general registers, and the address of the runtime's state in `x28`. Only `extern` calls, exports
//! and `main` follow the platform. We never touch `x18`, which is the platform's, nor `v8` to `v15`, which C keeps.

use cerune_base::{System, Target};
use cerune_pir::Ty;

use crate::lir::*;

pub const CALLEE_SAVED: RegSet = RegSet::between(Reg(19), Reg(27));
pub const CALLER_SAVED: RegSet =
    RegSet(RegSet::between(X0, X15).with(X17).0 | RegSet::between(V0, Reg::float(7)).0 | RegSet::between(V16, V31).0);
/// For each class.
pub const REGISTER_ARGUMENTS: usize = 8;
/// From the frame pointer to the first argument on the stack.
pub const INCOMING_OFFSET: i32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Internal,
    /// AAPCS64.
    Standard,
    /// Named arguments on the stack take only their own size, and variadic ones are all on the stack.
    Apple,
}

impl Convention {
    pub fn of(target: Target) -> Self {
        if target.system() == System::Darwin { Self::Apple } else { Self::Standard }
    }

    #[inline]
    pub fn arguments(self) -> Arguments {
        Arguments { convention: self, integers: 0, floats: 0, stack: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Reg(Reg),
    /// At this offset from the caller's stack pointer, with this much room.
    Stack(i32, Size),
}

/// Hands out the places of a call's arguments, from left to right.
pub struct Arguments {
    convention: Convention,
    integers: u32,
    floats: u32,
    stack: u32,
}

impl Arguments {
    #[inline]
    pub fn next(&mut self, ty: Ty) -> Passed {
        let is_float = ty.is_float() && self.convention != Convention::Internal;
        let count = if is_float { &mut self.floats } else { &mut self.integers };
        let number = std::mem::replace(count, *count + 1);
        if (number as usize) < REGISTER_ARGUMENTS {
            return Passed::Reg(if is_float { Reg::float(number) } else { Reg(number) });
        }
        self.on_stack(if self.convention == Convention::Apple { Size::of(ty) } else { Size::Double })
    }

    /// As [`Self::next`], for an argument that stands for C's `...`.
    pub fn next_variadic(&mut self, ty: Ty) -> Passed {
        if self.convention == Convention::Apple { self.on_stack(Size::Double) } else { self.next(ty) }
    }

    fn on_stack(&mut self, size: Size) -> Passed {
        let offset = self.stack.next_multiple_of(size.bytes());
        self.stack = offset + size.bytes();
        Passed::Stack(offset as i32, size)
    }

    /// The bytes of stack that the arguments so far take, keeping it aligned.
    #[inline]
    pub fn stack_size(&self) -> i64 {
        self.stack.next_multiple_of(16).into()
    }
}

#[inline]
pub fn result_register(ty: Ty) -> Reg {
    if ty.is_float() { V0 } else { X0 }
}
