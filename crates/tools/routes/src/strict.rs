//! Runs a compiled program on the strict interpreter: before passes, after them, or after each.

use std::fmt::Write;
use std::sync::Mutex;

use cerune_base::{Platform, one_line};
use cerune_driver::Compilation;
use cerune_host::Host;
use cerune_opt::Pass;
use cerune_pir::{Function, Image, Program};
use cerune_strict::{Cause, Finding};
pub use cerune_strict::{Options, Reporting};

use crate::behaviour::{Behaviour, End};
use crate::route::Route;
use crate::{Error, Result};

/// Starts the record of a finding.
pub const SCHEMA: &str = "strict-v1";
/// Some seconds' worth, and more than any case or random program needs.
pub const USUAL_STEPS: u64 = 300_000_000;

/// A program to run, after the passes of its options. The compilation must be for [`Platform::Hosted`], and have no
/// errors.
pub struct Subject<'a> {
    pub compilation: &'a Compilation,
    pub options: Options,
}

/// What a run may read, where there are several.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    pub arguments: &'a [String],
    pub standard: &'a [u8],
}

impl Subject<'_> {
    /// Gives the exit status. A finding is an `Err` that holds its record.
    pub fn run(&self, host: &mut Host) -> Result<u8> {
        let program = self.program();
        self.interpret(&program.image, &Vec::from_iter(&program.functions), host)
    }

    /// As [`Self::run`], with all that the program writes kept.
    pub fn observe(&self, inputs: Inputs) -> Behaviour {
        let program = self.program();
        self.capture(&program.image, &Vec::from_iter(&program.functions), inputs)
    }

    /// Runs the program before the passes, after each one that changed it, and out of SSA form. Gives what it does, if
    /// that is the same each time.
    ///
    /// The passes run only once. So a callee that is inlined has been through all the early passes, and a fault of one
    /// of those may first show at `inline`.
    pub fn observe_each_pass(&self, inputs: Inputs) -> Result<Behaviour> {
        let Some(passes) = &self.passes() else { return Ok(self.observe(inputs)) };
        let lowered = self.compilation.lowered();
        let (image, mut functions) = (&lowered.image, Vec::from_iter(&lowered.functions));
        let expected = self.capture(image, &functions, inputs);
        if expected.record.starts_with(SCHEMA) {
            return Err(Error(expected.record));
        }
        let hold = |found: Behaviour, when: &str| match found.difference(&expected) {
            Some(finding) if finding.starts_with(SCHEMA) => Err(Error(format!("{finding}, {when}"))),
            Some(difference) => Err(Error(format!("{SCHEMA} fault: {difference}, {when}"))),
            None => Ok(()),
        };

        let changes = Mutex::new(Vec::new());
        let keep = |passes_run, function: &Function| {
            changes.lock().expect("the lock guards one push").push((passes_run, function.clone()));
        };
        let mut optimized = lowered.clone();
        optimize(&mut optimized, cerune_opt::Options { passes, trace: Some(&keep), ..Default::default() });
        let mut changes = changes.into_inner().expect("the lock guards one push");
        changes.sort_by_key(|&(passes_run, _)| passes_run);

        for step in changes.chunk_by(|one, other| one.0 == other.0) {
            for (_, function) in step {
                functions[image.function_position(function.id)] = function;
            }
            let when = match &passes[..step[0].0] {
                [] => "in SSA form".to_owned(),
                done => format!("after the last of `--passes {}`", cerune_opt::pass_list(done)),
            };
            hold(self.capture(image, &functions, inputs), &when)?;
        }
        hold(self.capture(&optimized.image, &Vec::from_iter(&optimized.functions), inputs), "out of SSA form")?;
        Ok(expected)
    }

    fn passes(&self) -> Option<Vec<&'static Pass>> {
        self.compilation.options.passes.list(Route::Strict.consumer())
    }

    fn program(&self) -> Program {
        let mut program = self.compilation.lowered();
        if let Some(passes) = &self.passes() {
            let options = cerune_opt::Options { passes, ..Default::default() };
            self.compilation.timer.stage("optimize", || optimize(&mut program, options));
        }
        program
    }

    fn capture(&self, image: &Image, functions: &[&Function], inputs: Inputs) -> Behaviour {
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        let mut host = Host::new(inputs.standard, &mut output, &mut errors);
        host.arguments = inputs.arguments.to_vec();
        let ended = self.interpret(image, functions, &mut host);
        drop(host);
        match ended {
            Ok(status) => Behaviour::new(End::Status(status.into()), output, &String::from_utf8_lossy(&errors)),
            Err(Error(record)) => Behaviour::new(End::Status(1), output, &format!("cerune: {record}")),
        }
    }

    fn interpret(&self, image: &Image, functions: &[&Function], host: &mut Host) -> Result<u8> {
        let ended = self.compilation.timer.stage("run", || cerune_strict::run(image, functions, host, self.options));
        ended.map_err(|finding| Error(self.record(&finding)))
    }

    /// The first line says all that matters, and the calls follow.
    fn record(&self, Finding { cause, trace }: &Finding) -> String {
        let mut text = match cause {
            Cause::Fault(what) => format!("{SCHEMA} fault: {what}"),
            Cause::Limit(what) => format!("{SCHEMA} limit: {what}"),
        };
        for (depth, step) in trace.iter().enumerate() {
            let separator = if depth == 0 { ", " } else { "\n  called " };
            _ = write!(text, "{separator}at `{}` in `{}`", step.instruction, one_line(&step.function));
            // Bundled code works for the nearest call of the user's.
            let site = if depth == 0 { trace.iter().find_map(|step| step.site) } else { step.site };
            if let Some(location) = site.map(|site| self.compilation.locate(site)) {
                let file = self.compilation.sources().file(location.file);
                let at = file.text.position(location.span.start);
                _ = write!(text, " ({}:{}:{})", one_line(&file.relative_name), at.line, at.column);
            }
        }
        text
    }
}

fn optimize(program: &mut Program, options: cerune_opt::Options) {
    // A hosted program may have narrow pointers, which holds some passes back. These are as wide as in native code.
    program.image.platform = Platform::Linux;
    cerune_opt::optimize(program, cerune_opt::Options { stays_a_call: Some(cerune_strict::is_intercepted), ..options });
}
