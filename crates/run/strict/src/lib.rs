//! The strict interpreter of the portable IR. It runs a whole program, the runtime included, and fails where the IR
//! breaks one of its own promises, even if hardware would go on. `docs/testing.md` lists the rules.
//!
//! It shares no arithmetic with the optimizer, whose second opinion it is.

mod arithmetic;
mod calls;
mod heap;
mod host;
mod interpreter;
mod memory;
mod value;
mod vector;

use cerune_base::NodeRef;
use cerune_host::Host;
use cerune_pir::{Function, Image};
pub use cerune_vm::Reporting;

pub use heap::is_intercepted;
use interpreter::Interpreter;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many instructions may run. A copy or a fill counts once more for each 64 bytes.
    pub steps: u64,
    /// How much the program writes of a stop.
    pub reporting: Reporting,
}

/// Why a program did not reach an end of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub cause: Cause,
    /// The instruction at fault, and then the nearest calls that led to it.
    pub trace: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A broken rule, and so a fault in the toolchain.
    Fault(String),
    /// The program needs more steps or memory than the interpreter gives.
    Limit(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub function: String,
    pub instruction: String,
    /// The user's code that the instruction works for.
    pub site: Option<NodeRef>,
}

/// Runs a program for [`cerune_base::Platform::Hosted`], and gives its exit status.
///
/// `functions` are in the order of the image, and each may be in SSA form or not. No function that
/// [`is_intercepted`] may have been inlined.
pub fn run(image: &Image, functions: &[&Function], host: &mut Host, options: Options) -> Result<u8, Finding> {
    let arguments = host.arguments.clone();
    let mut interpreter = Interpreter::new(image, functions, host, options);
    let Err(halt) = interpreter.run(&arguments);
    match *halt {
        Halt::Exit(status) => Ok(status),
        Halt::Found(cause) => Err(Finding { cause, trace: interpreter.trace() }),
    }
}

enum Halt {
    Exit(u8),
    Found(Cause),
}

/// The error is boxed to keep the results of the hot path small.
type Checked<T = ()> = Result<T, Box<Halt>>;

#[cold]
fn fault<T>(message: impl ToString) -> Checked<T> {
    Err(Box::new(Halt::Found(Cause::Fault(message.to_string()))))
}

#[cold]
fn limit<T>(message: impl ToString) -> Checked<T> {
    Err(Box::new(Halt::Found(Cause::Limit(message.to_string()))))
}
