//! `cerune run-strict`: runs the portable IR on the interpreter that checks it.

use std::io::{self, Read};

use cerune::report::Format;
use cerune::strict::{self, Inputs, Reporting, Subject};
use cerune::{Compilation, Options};
use cerune_base::Platform;
use cerune_host::Input;

use super::compare::has_input_to_keep;
use super::run::sandbox;
use super::trace::traced;
use crate::cli::{Done, Failure, Invocation, Subcommand, fail, flags};

const EACH_PASS: &str = "each-pass";
const STEP_LIMIT: &str = "step-limit";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "run-strict",
    about: "Run a program's portable IR in the sandbox, checking each access and count",
    example: "cerune run-strict main.ceru -O --each-pass",
    arguments: |command| {
        super::run::sandbox_arguments(flags::lowering(command)).args([
            flags::switch(EACH_PASS, "First run it after each pass that changed it").conflicts_with_all(flags::GRANTS),
            flags::count(STEP_LIMIT, 1, "The most instructions in one run [default: 300000000]"),
        ])
    },
    run: |invocation| {
        // The interpreter stands in for the allocator, which would do the counting, and itself finds any leak.
        let options = Options { heap_stats: false, ..invocation.options(Some(Platform::Hosted)) };
        invocation.compile_with(options, |compilation| run(invocation, compilation))
    },
}];

fn run(invocation: &Invocation, compilation: &Compilation) -> Done {
    let reporting = if invocation.format() == Format::Records { Reporting::Record } else { Reporting::Full };
    let steps = invocation.value(STEP_LIMIT).unwrap_or(strict::USUAL_STEPS);
    let subject = Subject { compilation, options: strict::Options { steps, reporting } };
    let mut host = sandbox(invocation, compilation)?;
    if invocation.has(EACH_PASS) {
        let mut input = Vec::new();
        if has_input_to_keep(compilation) {
            io::stdin().read_to_end(&mut input).or_else(|cause| fail(format!("failed to read the input: {cause}")))?;
        }
        subject.observe_each_pass(Inputs { arguments: &host.arguments, standard: &input })?;
        host.input = Input::new(io::Cursor::new(input));
    }
    traced(invocation, host, |host| Err(Failure::Exit(subject.run(host)?)))
}
