//! Writes the explorer: one page that holds its own code, the sources, and each stage compressed.
//!
//! Invariant: text of the user's reaches the page only as base64 or as JSON without `<`, so it cannot become markup.
//! `explorer/data.js` is the reader of all that is written here.

mod chunk;
mod model;

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use serde_json::{Value, json};

use self::chunk::Chunk;
use self::model::Model;
use crate::listing::Stage;
use crate::observation::Observation;

macro_rules! explorer_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../explorer/", $name)))),*] };
}

const TEMPLATE: &str = include_str!("../../explorer/index.html");
const STYLES: &[(&str, &str)] = &explorer_files!("theme.css", "layout.css", "code.css", "graph.css");
const MODULES: &[(&str, &str)] = &explorer_files!(
    "address.js",
    "data.js",
    "diff.js",
    "divider.js",
    "dom.js",
    "flow.js",
    "functions.js",
    "graph-layout.js",
    "graph-pane.js",
    "highlight.js",
    "keys.js",
    "listing-pane.js",
    "listing.js",
    "main.js",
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
    "workspace.js"
);

pub(crate) fn page(observation: &Observation) -> String {
    let model = Model::new(observation);
    let is_shown = |stage| !matches!(stage, Stage::SsaLir | Stage::SsaAssembly);
    let stages: Vec<_> = observation.listings.chunk_by(|one, next| one.stage == next.stage).collect();
    let stages = stages.into_par_iter().filter(|listings| is_shown(listings[0].stage)).map(|listings| {
        let (stage, mut chunk) = (listings[0].stage, Chunk::new(&model));
        listings.iter().for_each(|listing| chunk.add_listing(listing));
        if stage == Stage::Assembly {
            chunk.add_bytes(&listings[0], &observation.pieces);
        }
        stored(stage.name(), &chunk.json())
    });
    let steps = observation.steps.par_iter().enumerate().map(|(number, step)| {
        let mut chunk = Chunk::new(&model);
        chunk.add_listing(&step.listing);
        stored(&format!("pass-{number}"), &chunk.json())
    });
    let chunks: Vec<_> = stages.chain(steps).collect();

    let styles: String = STYLES.iter().map(|(_, text)| *text).collect();
    let imports = MODULES.iter().map(|(name, text)| {
        (format!("#explorer/{name}"), Value::from(format!("data:text/javascript;base64,{}", BASE64.encode(text))))
    });
    let head = format!(
        "<style>\n{styles}</style>\n<script type=\"importmap\">{}</script>",
        json!({ "imports": imports.collect::<Value>() })
    );
    let model_json = model.json().to_string().replace('<', "\\u003c");
    let mut parts = vec![format!("<script type=\"application/json\" id=\"model\">{model_json}</script>\n")];
    parts.push(stored("spans", &model.spans_json()));
    parts.extend(chunks);
    let (before, after) = TEMPLATE.split_once("<!-- data -->").expect("the page has a place for its data");
    parts.insert(0, before.replacen("<!-- styles and modules -->", &head, 1));
    parts.push(after.to_owned());
    parts.concat()
}

/// An element that holds `json`, compressed.
fn stored(name: &str, json: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    let bytes = encoder.write_all(json).and_then(|()| encoder.finish()).expect("memory takes any write");
    format!("<script type=\"text/plain\" id=\"chunk-{name}\">{}</script>\n", BASE64.encode(bytes))
}
