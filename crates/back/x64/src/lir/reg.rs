//! The registers of x86-64.

pub use cerune_codegen::{Reg, RegSet};

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);
/// In a program that has threads, this holds the address of the thread's own state.
pub const THREAD_STATE: Reg = R15;
pub const XMM0: Reg = Reg::float(0);
pub const XMM1: Reg = Reg::float(1);
pub const XMM14: Reg = Reg::float(14);
pub const XMM15: Reg = Reg::float(15);
