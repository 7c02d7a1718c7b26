//! Writes the explorer: one page that holds its own code, the sources, and each stage compressed.
//!
//! Invariant: text of the user's reaches the page only as base64, so it cannot become markup.
//! `explorer/main.js` unpacks it.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::model::Model;
use crate::observation::Observation;
use crate::trace::Event;

macro_rules! explorer_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../explorer/", $name)))),*] };
}

const TEMPLATE: &str = include_str!("../../explorer/index.html");
const STYLES: &[(&str, &str)] = &explorer_files!("theme.css", "layout.css", "page.css", "code.css", "graph.css");
const MODULES: &[(&str, &str)] = &explorer_files!(
    "address.js",
    "build.js",
    "data.js",
    "diff.js",
    "divider.js",
    "dom.js",
    "explorer.js",
    "flow.js",
    "functions.js",
    "graph-layout.js",
    "graph-pane.js",
    "highlight.js",
    "keys.js",
    "listing-pane.js",
    "listing.js",
    "main.js",
    "marks.js",
    "notes.js",
    "pane.js",
    "passes-pane.js",
    "rows.js",
    "scroller.js",
    "source-pane.js",
    "sources.js",
    "stages.js",
    "state.js",
    "status.js",
    "trace-pane.js",
    "trace.js",
    "workspace.js"
);

pub(crate) fn page(observation: &Observation, trace: &[Event]) -> String {
    let model = Model::new(std::slice::from_ref(observation));
    let mut parts = vec![stored("model", &model.json().to_string()), stored("trace", &json!(trace).to_string())];
    parts.par_extend(model.chunks(0).map(|(name, json)| stored(&name, &json)));

    let styles: String = STYLES.iter().map(|(_, text)| *text).collect();
    let imports = MODULES.iter().map(|(name, text)| {
        (format!("#explorer/{name}"), Value::from(format!("data:text/javascript;base64,{}", BASE64.encode(text))))
    });
    let head = format!(
        "<style>\n{styles}</style>\n<script type=\"importmap\">{}</script>",
        json!({ "imports": imports.collect::<Value>() })
    );
    let (before, after) = TEMPLATE.split_once("<!-- data -->").expect("the page has a place for its data");
    parts.insert(0, before.replacen("<!-- styles and modules -->", &head, 1));
    parts.push(after.to_owned());
    parts.concat()
}

/// An element that holds `json`, compressed.
fn stored(name: &str, json: &str) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    let bytes = encoder.write_all(json.as_bytes()).and_then(|()| encoder.finish()).expect("memory takes any write");
    format!("<script type=\"text/plain\" id=\"chunk-{name}\">{}</script>\n", BASE64.encode(bytes))
}
