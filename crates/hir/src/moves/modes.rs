//! Which counted parameters a function owns.

use cerune_base::FuncId;

use crate::Program;

/// The parameters of one function that are owned: the callee drops them. The others it borrows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamModes(u64);

impl ParamModes {
    /// For a counted parameter that is not `inout`. Those from the 64th on share one mode.
    #[inline]
    pub fn is_owned(self, param: usize) -> bool {
        self.0 >> param.min(63) & 1 != 0
    }
}

/// The modes of all functions of one version of a program, worked out on demand from any thread.
#[derive(Default)]
pub struct Modes {}

impl Modes {
    /// For any function but glue.
    pub fn of(&self, _program: &dyn Program, _func: FuncId) -> ParamModes {
        ParamModes::default()
    }

    /// Whether code that was built on these modes, for an earlier version of the program, is still right.
    pub fn still_hold(&self, program: &dyn Program, assumed: &[(FuncId, ParamModes)]) -> bool {
        assumed.iter().all(|&(func, modes)| self.of(program, func) == modes)
    }
}
