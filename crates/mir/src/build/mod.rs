//! Builds MIR from HIR.

use cerune_base::FuncId;
use cerune_hir::{Modes, Program};

use crate::Function;

/// A worker's scratch space, which it reuses from one function to the next.
#[derive(Default)]
pub struct Builder {
    function: Function,
}

impl Builder {
    /// The MIR of a function that has a body.
    pub fn build(&mut self, program: &dyn Program, modes: &Modes, func: FuncId) -> &Function {
        self.function.id = func;
        self.function.assumed_modes.push((func, modes.of(program, func)));
        &self.function
    }
}
