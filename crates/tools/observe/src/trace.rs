//! Reads the trace of a run, for the explorer to step through.

use serde::{Deserialize, Serialize};

use crate::observation::Observation;

/// A line of the file, less what the explorer has no use for. `docs/tracing.md` has the format.
#[derive(Deserialize, Serialize)]
pub struct Event {
    #[serde(skip_serializing)]
    schema: String,
    event: String,
    node: Option<usize>,
    file: Option<u32>,
    start: Option<u32>,
    end: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    taken: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
}

/// The events of `text`, or why they are not those of the observed program.
pub fn read_trace(text: &str, observation: &Observation) -> Result<Vec<Event>, String> {
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let event = |(line, number): (&str, usize)| match serde_json::from_str::<Event>(line) {
        Ok(event) if event.schema == "trace-v1" && event.lies_in(observation) => Ok(event),
        Ok(event) if event.schema == "trace-v1" => {
            Err(format!("line {number} does not fit this program; record the trace again from the same sources"))
        }
        _ => Err(format!("line {number} is no `trace-v1` event; `cerune run FILE --trace NEWFILE` records a trace")),
    };
    let events = lines.map(event).collect::<Result<Vec<_>, _>>()?;
    if events.is_empty() { Err("it is empty".into()) } else { Ok(events) }
}

impl Event {
    fn lies_in(&self, observation: &Observation) -> bool {
        let (Some(number), Some(start), Some(end)) = (self.file, self.start, self.end) else { return true };
        let (files, range) = (&observation.files, start as usize..end as usize);
        // A branch has the span of its head, which need not be that of its node.
        match self.node.filter(|_| self.event != "branch").map(|node| observation.nodes.get(node)) {
            Some(place) => place.is_some_and(|&place| files.of(place).number == number && place.span.range() == range),
            None => {
                files.all().iter().any(|file| file.number == number && file.text.as_str().get(range.clone()).is_some())
            }
        }
    }
}
