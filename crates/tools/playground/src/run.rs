//! Runs a program or one of its tests on the VM, which unlike the other executors keeps no calls on the browser's stack.
//!
//! The quota and the VM's pages belong to the instance, so each run needs a new one.

use std::io::Cursor;

use cerune_base::Platform;
use cerune_base::quota::{self, Resource};
use cerune_driver::Options;
use cerune_exec::{Detail, Ending, Reason};
use cerune_host::{Host, Trace, TraceLimits};
use cerune_vm::Reporting;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Reply;
use crate::browser::{self, Channel};
use crate::folder::MemoryFolder;
use crate::program::{Program, Report, Settings, compile};

/// Of both streams and all files together.
const MOST_OUTPUT_MIB: u64 = 16;
const TRACE_LIMITS: TraceLimits = TraceLimits { events: 100_000, bytes: 32 << 20 };

#[derive(Deserialize)]
pub struct Run {
    files: Program,
    settings: Settings,
    input: String,
    arguments: Vec<String>,
    /// A position in the answer of [`tests`].
    test: Option<usize>,
    #[serde(default)]
    traces: bool,
}

/// The name and file of each test.
pub fn tests(program: &Program, settings: &Settings) -> Reply {
    let compilation = compile(program.options(settings)?)?;
    let file = |file| &compilation.sources().file(file).relative_name;
    let tests = compilation.tests().map(|test| json!({ "name": test.name.as_str(), "file": file(test.file) }));
    Ok(tests.collect::<Value>().to_string())
}

impl Run {
    /// Each file that it wrote is an attachment.
    pub fn perform(self) -> Reply {
        let (platform, options) = (Some(Platform::Hosted), self.files.options(&self.settings)?);
        let compilation = compile(Options { platform, entry_test: self.test, with_trace: self.traces, ..options })?;
        compilation.refuse_externs(compilation.main()).map_err(|error| Report::errors(&compilation, &[*error]))?;

        let folder = MemoryFolder::holding(&self.files);
        let mut host = Host {
            arguments: self.arguments,
            file_root: Some(Box::new(folder.clone())),
            clock: browser::now,
            calendar: browser::now,
            sleep: browser::sleep,
            trace: self.traces.then(|| Trace::new(TRACE_LIMITS)),
            ..Host::new(Cursor::new(self.input), Channel::Output, Channel::Errors)
        };
        host.output.flushes_lines = true;
        quota::set(None, Some(MOST_OUTPUT_MIB << 20));
        let mut ending = compilation.run_bytecode(&mut host, Reporting::Caller)?;

        let stop = match &mut ending {
            Ending::Stopped(stop) => {
                if let (Reason::Code { detail, .. }, Some(Resource::Output)) = (&mut stop.reason, quota::spent()) {
                    *detail = Detail::Operands(format!("a run here may write {MOST_OUTPUT_MIB} MiB"));
                }
                Some(Report::rendered(&compilation, |reporter| reporter.stop(stop, &compilation)))
            }
            _ => None,
        };
        let trace = host.trace.map(|trace| String::from_utf8_lossy(&trace.finish()).into_owned());
        let mut written = Vec::new();
        folder.each_written(|name, bytes| {
            Channel::Attachment.send(bytes);
            written.push(name.to_owned());
        });
        Ok(json!({ "status": ending.exit_status(), "stop": stop, "trace": trace, "written": written }).to_string())
    }
}
