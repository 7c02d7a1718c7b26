//! The files of `cerune observe`, and its manifest.

use cerune_report::sources_json;
use serde_json::{Map, Value, json};

use super::folder::Entry;
use super::origins::{origins_json, relate};
use super::page::page;
use crate::VERSION;
use crate::listing::Stage;
use crate::observation::{Observation, Request};
use crate::trace::Event;

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const SOURCES: &str = "sources.json";
const ORIGINS: &str = "origins.json";
const EXPLORER: &str = "index.html";

/// A step from one saved stage to another.
struct Transformation {
    pass: &'static str,
    input: Stage,
    output: Stage,
    /// The key and the name of the file that relates the two.
    mapping: Option<(&'static str, &'static str)>,
}

const TRANSFORMATIONS: [Transformation; 4] = [
    Transformation {
        pass: "scalar-ssa-v1",
        input: Stage::Mir,
        output: Stage::Ssa,
        mapping: Some(("ssa_mapping", "program.ssa-map.txt")),
    },
    Transformation {
        pass: "ssa-lower-v1",
        input: Stage::Ssa,
        output: Stage::AfterSsa,
        mapping: Some(("ssa_lowering_mapping", "program.ssa-lowered-map.txt")),
    },
    Transformation { pass: "mir-lir-v1", input: Stage::Mir, output: Stage::Lir, mapping: None },
    Transformation { pass: "mir-lir-v1", input: Stage::AfterSsa, output: Stage::SsaLir, mapping: None },
];

/// Every file of the bundle. Its page steps through `trace`, unless that is empty.
pub fn bundle<'a>(observation: &'a Observation, trace: &[Event]) -> Vec<Entry<'a>> {
    let timer = &observation.compilation.timer;
    let mut entries = timer.stage("maps", || stage_files(observation));
    entries.extend([
        Entry::new(SOURCES, sources_json(observation.compilation.sources())),
        Entry::new(ORIGINS, timer.stage("origins", || origins_json(observation))),
        Entry::new(EXPLORER, timer.stage("explorer", || page(observation, trace))),
        Entry::json(MANIFEST, &manifest(observation)),
    ]);
    entries
}

/// The saved listings, and the maps between them.
pub(crate) fn stage_files<'a>(observation: &'a Observation) -> Vec<Entry<'a>> {
    let listings = observation.listings().filter_map(|one| Some(Entry::borrowing(one.file.as_deref()?, &one.text)));
    let maps = transformations(observation).filter_map(|step| {
        let (_, file) = step.mapping?;
        Some(Entry::new(file, relate(observation.listing(step.input)?, observation.listing(step.output)?)))
    });
    listings.chain(maps).collect()
}

fn transformations(observation: &Observation) -> impl Iterator<Item = &'static Transformation> {
    TRANSFORMATIONS.iter().filter(|step| observation.listing(step.output).is_some_and(|output| output.file.is_some()))
}

fn manifest(observation: &Observation) -> Value {
    let (Request { target, ssa, lir, .. }, limits) = (observation.request, observation.compilation.options.limits);
    let version = match (lir, ssa) {
        (true, _) => 4,
        (false, true) => 3,
        (false, false) => 1,
    };
    let mut artifacts = Map::from_iter([("sources".to_owned(), SOURCES.into())]);
    let saved = observation.listings.iter().filter_map(|one| Some((one.stage.name(), one.file.as_deref()?)));
    let maps = transformations(observation).filter_map(|step| step.mapping);
    artifacts.extend(saved.chain(maps).map(|(key, file)| (key.to_owned(), file.into())));

    let mut manifest = json!({
        "schema": format!("cerune-observation-v{version}"),
        "cerune_version": VERSION,
        "target": target.name(),
        "string_heap_limit": limits.string_bytes,
        "array_heap_limit": limits.array_bytes,
        "call_depth_limit": limits.call_depth,
        "optimization_passes": observation.passes(),
        "executed": false,
        "artifacts": artifacts,
        "origins": ORIGINS,
        "explorer": EXPLORER,
    });
    if version > 1 {
        manifest["artifact_inputs"] = artifact_inputs(observation);
        manifest["transformations"] = transformations(observation).enumerate().map(describe).collect();
    }
    if !observation.steps.is_empty() {
        let results = observation.steps.iter().enumerate();
        manifest["pass_results"] = results
            .map(|(order, step)| json!({ "order": order, "pass": step.pass.name, "file": step.listing.file }))
            .collect();
    }
    manifest
}

fn artifact_inputs(observation: &Observation) -> Value {
    let Request { ssa, lir, .. } = observation.request;
    let mut inputs = json!({ "hir": "sources", "mir": "hir", "assembly": if lir { "lir" } else { "mir" } });
    for step in transformations(observation) {
        inputs[step.output.name()] = step.input.name().into();
        if let Some((key, _)) = step.mapping {
            inputs[key] = step.output.name().into();
        }
    }
    if ssa {
        inputs[Stage::SsaAssembly.name()] = if lir { Stage::SsaLir } else { Stage::AfterSsa }.name().into();
    }
    inputs
}

fn describe((order, step): (usize, &Transformation)) -> Value {
    let mut described = json!({
        "order": order,
        "kind": "representation",
        "pass": step.pass,
        "options": {},
        "input": step.input.name(),
        "output": step.output.name(),
    });
    if let Some((key, _)) = step.mapping {
        described["mapping"] = key.into();
    }
    described
}
