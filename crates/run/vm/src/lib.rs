//! Cerune's bytecode, its images, and the machine that runs them.
//!
//! `docs/images.md` defines the format, which the compiler in `selfhost/` and the C runtime share.

mod code;
mod compile;
mod image;
mod machine;
mod print;
mod verify;

pub use code::*;
pub use compile::{Bytecode, compile};
pub use image::{Function, Image, Initializer};
pub use machine::{Call, Ending, Os, Reporting, Stop, run};
pub use print::print;
pub use verify::Verified;
