//! Stops, as records for programs and as excerpts for people.

use std::fmt::Write;

use cerune_base::{Diagnostic, NodeRef, StopCode};
use cerune_exec::{Call, Detail, Reason, Stop};
use cerune_hir::Program;
use serde_json::{Value, json};

use super::{Format, Reporter, json, message, one_line};
use crate::Compilation;

/// How many calls are shown from each end of a long chain.
const SHOWN_CALLS: usize = 8;

impl Reporter<'_> {
    /// Empty for a closed pipe.
    pub fn stop(&self, stop: &Stop, compilation: &Compilation) -> String {
        if matches!(stop.reason, Reason::Output(failure) if failure.is_quiet()) {
            return String::new();
        }
        if self.format == Format::Records {
            return record(stop, compilation);
        }
        let (title, label, notes) = describe(&stop.reason);
        let Some(site) = stop.site else { return message(&title, self.format) };
        let error = Diagnostic { notes, ..Diagnostic::new(compilation.locate(site), title).label(label) };
        match self.format {
            Format::Json => format!("{}\n", stop_json(stop, &error, compilation)),
            _ => self.diagnostic(&error) + &chain(&stop.calls, compilation),
        }
    }
}

fn record(stop: &Stop, compilation: &Compilation) -> String {
    let origin = |site| origin(site, compilation);
    let function = |func| compilation.unit().function_number(func);
    let head = match &stop.reason {
        Reason::Code { code, .. } => format!("runtime-v1 code={code}"),
        Reason::DepthLimit { limit, callee } => {
            format!("call-v1 reason=depth-limit limit={limit} function={}", function(*callee))
        }
        Reason::Record(record) => record.clone(),
        Reason::Output(failure) => failure.record(),
        Reason::StepLimit { .. } => describe(&stop.reason).0,
    };
    let mut text = format!("cerune: {head} {}\n", origin(stop.site));
    if matches!(stop.reason, Reason::DepthLimit { .. }) {
        for (frame, call) in stop.calls.iter().enumerate() {
            _ = writeln!(text, "call-v1 frame={frame} function={} {}", function(call.callee), origin(call.site));
        }
    }
    text
}

fn origin(site: Option<NodeRef>, compilation: &Compilation) -> String {
    let Some(site) = site else { return "origin=host".to_owned() };
    let location = compilation.locate(site);
    let file = match compilation.sources().file(location.file).number {
        0 => String::new(),
        number => format!(" file={number}"),
    };
    format!("node={}{file} bytes={}..{}", compilation.numbering().number(site), location.span.start, location.span.end)
}

/// The message, the label and the notes.
fn describe(reason: &Reason) -> (String, String, Vec<String>) {
    let plain = |title: String| (title, String::new(), Vec::new());
    let (code, detail) = match reason {
        Reason::Code { code, detail } => (code, detail),
        Reason::DepthLimit { limit, .. } => return plain(format!("call depth limit exceeded (limit {limit})")),
        Reason::StepLimit { limit } => return plain(format!("step limit exceeded (limit {limit})")),
        Reason::Output(failure) => return plain(failure.to_string()),
        Reason::Record(record) if record.contains("code=unconfigured") => {
            return (record.clone(), String::new(), vec![NO_FILE_ROOT.into()]);
        }
        Reason::Record(record) => return plain(record.clone()),
    };
    let mut notes = Vec::new();
    let label = match detail {
        Detail::None => "",
        Detail::Operands(text) | Detail::Message(text) => text,
        Detail::Assertion { message, sides } => {
            notes.extend(
                sides
                    .iter()
                    .flatten()
                    .zip([" left", "right"])
                    .map(|(value, side)| format!("{side}: {}", one_line(value))),
            );
            message.as_deref().unwrap_or("")
        }
    };
    if *code == StopCode::Unconfigured && label.is_empty() {
        notes.push(NO_FILE_ROOT.into());
    }
    (format!("runtime error: {code}"), one_line(label), notes)
}

pub const NO_FILE_ROOT: &str = "the program runs in a sandbox: `--file-root DIR` lets it use the files in DIR";

/// Innermost first.
fn chain(calls: &[Call], compilation: &Compilation) -> String {
    let mut text = String::new();
    let hidden = SHOWN_CALLS..calls.len().saturating_sub(SHOWN_CALLS);
    for (depth, call) in calls.iter().rev().enumerate() {
        if hidden.contains(&depth) && hidden.len() > 1 {
            if depth == hidden.start {
                _ = writeln!(text, "  ... {} more calls", hidden.len());
            }
            continue;
        }
        _ = write!(text, "  in {}", one_line(&compilation.unit().function_name(call.callee)));
        if let Some(location) = call.site.map(|site| compilation.locate(site)) {
            let file = compilation.sources().file(location.file);
            let at = file.text.position(location.span.start);
            _ = write!(text, ", called at {}:{}:{}", one_line(&file.name), at.line, at.column);
        }
        text.push('\n');
    }
    text
}

fn stop_json(stop: &Stop, error: &Diagnostic, compilation: &Compilation) -> Value {
    let sources = compilation.sources();
    let calls = stop.calls.iter().rev().take(2 * SHOWN_CALLS).map(|call| {
        let location = call.site.map(|site| json::location(compilation.locate(site), sources));
        json!({ "function": compilation.unit().function_name(call.callee), "location": location })
    });
    let mut object = json::diagnostic(error, sources);
    object["severity"] = "stop".into();
    if let Reason::Code { code, .. } = stop.reason {
        object["code"] = code.name().into();
    }
    object["calls"] = calls.collect();
    object
}
