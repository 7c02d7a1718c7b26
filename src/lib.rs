//! The Cerune toolchain as a library.
//!
//! ```
//! let mut output = Vec::new();
//! cerune::run("print(6 * 7);", &mut output)?;
//! assert_eq!(output, b"42\n");
//! # Ok::<(), cerune::Error>(())
//! ```
//!
//! A [`Compilation`] gives each stage, and is what the `cerune` command itself uses.

use std::io::{self, Write};

pub use cerune_bindings as bindings;
pub use cerune_cc::*;
pub use cerune_driver::*;
use cerune_exec::{Ending, Host};
pub use cerune_report as report;
pub use cerune_routes::*;
pub use cerune_system::*;
use report::{Format, Reporter};

/// Runs the program `text` in the sandbox, with no input, arguments or files, and gives its exit status.
/// A compile error or stop is an `Err` that holds the usual report.
pub fn run(text: &str, output: &mut (dyn Write + Send)) -> Result<u8> {
    with_workers(None, || {
        let mut compilation = Compilation::new(Options::new("main.ceru"));
        compilation.set_text(&compilation.entry_path(), Some(text.to_owned()));
        compilation.update()?;
        let reporter = Reporter { sources: compilation.sources(), format: Format::Human, is_colored: false };
        if !compilation.diagnostics().is_empty() {
            return Err(Error(reporter.diagnostics(compilation.diagnostics())));
        }
        compilation.refuse_externs(compilation.main()).map_err(|error| Error(reporter.diagnostic(&error)))?;
        let mut host = Host::new(io::empty(), output, io::sink());
        match compilation.execute(Executor::Hir, compilation.main(), &mut host).ending {
            Ending::Stopped(stop) => Err(Error(reporter.stop(&stop, &compilation))),
            ending => Ok(ending.exit_status()),
        }
    })?
}
