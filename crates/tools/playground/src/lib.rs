//! The toolchain as the playground's workers call it: a request in JSON, and a reply in JSON.
//!
//! `playground/src/protocol.js` has the types of both, and `docs/playground.md` the design. Only
//! `playground/build` links this crate.

mod browser;
mod executable;
mod folder;
mod program;
mod run;
mod stages;

use cerune_base::Target;
use cerune_driver::opt::{self, Consumer};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::program::{Program, Report, Settings};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Request {
    Describe,
    Language { messages: Vec<Value> },
    Observe { files: Program, builds: Vec<Settings>, stages: Vec<String> },
    Step { build: usize, step: usize, subject: usize },
    Tests { files: Program, settings: Settings },
    Run(run::Run),
    Executable { files: Program, settings: Settings },
}

/// The JSON text of a result.
type Reply = Result<String, Report>;

/// What lasts from one request to the next.
#[derive(Default)]
struct Session {
    language: cerune_lsp::Server,
    stages: Option<stages::Stages>,
}

impl Session {
    fn reply_to(&mut self, request: &[u8]) -> String {
        let request = serde_json::from_slice(request).map_err(|cause| Report::plain(format!("bad request: {cause}")));
        match request.and_then(|request| self.answer(request)) {
            Ok(result) => format!("{{\"result\":{result}}}"),
            Err(report) => json!({ "failure": report }).to_string(),
        }
    }

    fn answer(&mut self, request: Request) -> Reply {
        match request {
            Request::Describe => Ok(describe().to_string()),
            Request::Language { messages } => {
                let mut answers: Vec<_> =
                    messages.iter().flat_map(|message| self.language.receive(&message.to_string())).collect();
                answers.extend(self.language.settle());
                Ok(format!("[{}]", answers.join(",")))
            }
            Request::Observe { files, builds, stages } => {
                // After a failure the page keeps the stages that it has, and may ask for more of their steps.
                Ok(self.stages.insert(stages::observe(&files, &builds, &stages)?).json())
            }
            Request::Step { build, step, subject } => {
                let chunk = self.stages.as_ref().and_then(|stages| stages.step(build, step, subject));
                Ok(chunk.unwrap_or_else(|| "null".into()))
            }
            Request::Tests { files, settings } => run::tests(&files, &settings),
            Request::Run(run) => run.perform(),
            Request::Executable { files, settings } => executable::build(&files, &settings),
        }
    }
}

/// What the settings may choose from.
fn describe() -> Value {
    let targets = Target::ALL.iter().filter(|&&target| target != Target::Wasi).map(|target| target.name());
    let passes = opt::PASSES.iter().map(|pass| json!({ "name": pass.name, "summary": pass.summary }));
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "targets": targets.collect::<Value>(),
        "passes": passes.collect::<Value>(),
        "standard": opt::pass_list(&opt::standard(Consumer::Machine)),
    })
}
