//! How long the language server takes to answer, in the middle of the generated program.

#[path = "../tests/commands/editor/client.rs"]
mod client;

use std::path::Path;
use std::time::Instant;

use client::{Client, position};
use serde_json::json;

use crate::Settings;
use crate::compile::{generate, shape};
use crate::race::median;

pub fn measure(settings: &Settings, work: &Path) {
    let sources = generate(shape(settings), "ceru", work, None);
    let path = &sources[sources.len() / 2];
    let (name, text) = (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(path).unwrap());
    let mut client = Client::start(&settings.cerune(), &work.canonicalize().unwrap());
    client.open(name, &text);

    let mut times = [Vec::new(), Vec::new()];
    for (offset, _) in text.match_indices("    return total").take(10 * settings.get::<usize>("runs")) {
        let (start, end) = (position(&text, offset), position(&text, offset + 3));
        let started = Instant::now();
        assert_ne!(client.change(name, json!({ "range": { "start": start, "end": start }, "text": "tot" })), json!([]));
        times[0].push(started.elapsed());
        let started = Instant::now();
        assert_ne!(client.ask("completion", name, json!({ "position": end })), Ok(json!([])));
        times[1].push(started.elapsed());
        client.change(name, json!({ "range": { "start": start, "end": end }, "text": "" }));
    }
    for (name, times) in ["diagnostics", "completion"].into_iter().zip(times) {
        println!("{name:16} {:9.1} ms", median(times.iter().map(|time| time.as_secs_f64() * 1000.0)));
    }
    client.finish();
}
