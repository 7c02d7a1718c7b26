//! The registers of AArch64.

pub use cerune_codegen::{Reg, RegSet};

pub const X0: Reg = Reg(0);
pub const X1: Reg = Reg(1);
pub const X2: Reg = Reg(2);
pub const X3: Reg = Reg(3);
pub const X4: Reg = Reg(4);
pub const X5: Reg = Reg(5);
pub const X8: Reg = Reg(8);
pub const X15: Reg = Reg(15);
/// It holds a value only within the expansion of one instruction, so any other may change it.
pub const X16: Reg = Reg(16);
pub const X17: Reg = Reg(17);
/// Holds the address of the runtime's state throughout our code.
pub const STATE: Reg = Reg(28);
pub const FP: Reg = Reg(29);
pub const LR: Reg = Reg(30);
pub const SP: Reg = Reg(31);
/// The zero register is encoded as `sp` is. To the allocators it is no register at all.
pub const ZR: Reg = Reg::NONE;
pub const V0: Reg = Reg::float(0);
pub const V16: Reg = Reg::float(16);
pub const V31: Reg = Reg::float(31);
