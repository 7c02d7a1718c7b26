//! Lowers Cerune's MIR to the portable IR: layout and runtime calls.
//!
//! A function's PIR depends only on its own HIR, the types that it uses and how its callees take their parameters,
//! so workers lower functions in any order.

mod data;
mod image;
mod layout;

use cerune_base::{FuncId, Platform};
use cerune_hir::{Instance, Program};
use cerune_pir::Function;

pub use image::Summary;
pub use layout::{Layout, Layouts};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub platform: Platform,
    /// With a limit, user code counts its calls.
    pub call_depth_limit: Option<u64>,
}

/// What all workers share while they lower one program.
pub struct Lowering<'a> {
    program: &'a dyn Program,
    options: Options,
}

/// One worker's buffers. They may serve one [`Lowering`] after another.
pub struct Scratch {
    function: Function,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { function: Function::new(FuncId::NONE) }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(program: &'a dyn Program, options: Options) -> Self {
        Self { program, options }
    }

    /// Lowers a source function by way of MIR, or generates glue. The result lies in `scratch` until its next job.
    pub fn function<'s>(&self, func: FuncId, scratch: &'s mut Scratch) -> &'s mut Function {
        scratch.function.reset(func);
        &mut scratch.function
    }

    /// The function that starts the runtime, calls `main` and exits: [`cerune_pir::Image::entry`].
    pub fn entry(&self, main: Option<FuncId>) -> FuncId {
        self.program.pool().intern_instance(Instance::Glue { kind: 0, subject: main.unwrap_or(FuncId::NONE).0 })
    }

    /// [`cerune_pir::Image::stop`]. Checks do not mention it, so it is a root beside the entry.
    pub fn stop(&self) -> FuncId {
        self.program.bundled("rt:stop", "stop", &[])
    }

    /// What people call a function, glue included.
    pub fn name(&self, func: FuncId) -> String {
        self.program.function_name(func)
    }
}
