//! What the explorer is given: files, functions, passes and notes, and a chunk for each stage.
//!
//! It has one range of offsets for all sources: each file starts one byte after the end of the last. A model may hold
//! several *builds* of one program, which share those offsets and the numbers of the functions.
//! `explorer/data.js` is the reader of all that is written here.

use cerune_base::{Map, SourceKind};
use cerune_pir::Synthetic;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::VERSION;
use crate::chunk::Chunk;
use crate::listing::{Listing, Origin, Stage};
use crate::notes::{Cost, Fate};
use crate::observation::Observation;
use crate::places::{Files, Place, Subject};

pub struct Model<'a> {
    builds: &'a [Observation<'a>],
    files: &'a Files,
    /// The offset of each file.
    bases: Vec<i64>,
    functions: Vec<&'a Subject>,
    numbers: Map<&'a Subject, usize>,
}

fn group(kind: SourceKind) -> &'static str {
    match kind {
        SourceKind::User => "user",
        SourceKind::Package | SourceKind::Standard => "library",
        SourceKind::Runtime => "runtime",
    }
}

impl<'a> Model<'a> {
    /// Each of `builds` after the first was given the files of the one before.
    pub fn new(builds: &'a [Observation<'a>]) -> Self {
        let files = &builds.last().expect("there is a build").files;
        let sizes = files.all().iter().map(|file| file.text.as_str().len() as i64 + 1);
        let bases = sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
        let (mut functions, mut numbers) = (Vec::new(), Map::default());
        for build in builds {
            let sections = build.listings.iter().filter(|one| one.stage >= Stage::Hir).flat_map(|one| &one.sections);
            for subject in build.subjects.iter().chain(sections.map(|section| &section.subject)) {
                numbers.entry(subject).or_insert_with(|| {
                    functions.push(subject);
                    functions.len() - 1
                });
            }
        }
        Self { builds, files, bases, functions, numbers }
    }

    /// The offset and length of `place`.
    pub(crate) fn range(&self, place: Place) -> [i64; 2] {
        [self.bases[place.file as usize] + i64::from(place.span.start), place.span.range().len() as i64]
    }

    /// A function's position in the list, or for a whole file, -1 less its own.
    pub(crate) fn number(&self, subject: &Subject) -> i64 {
        let of_file = || -1 - subject.place.map_or(0, |place| i64::from(place.file));
        self.numbers.get(subject).map_or_else(of_file, |&number| number as i64)
    }

    pub fn json(&self) -> Value {
        let files = self.files.all().iter().zip(&self.bases).map(|(file, base)| {
            let (name, text) = (&file.relative_name, file.text.as_str());
            json!({ "id": file.number, "name": name, "group": group(file.kind), "base": base, "text": text })
        });
        let functions = self.functions.iter().map(|subject| {
            let group = subject.place.map_or("runtime", |place| group(self.files.of(place).kind));
            let [start, length] = subject.place.map_or([-1, 0], |place| self.range(place));
            json!({ "name": &*subject.name, "group": group, "start": start, "end": start + length })
        });
        json!({
            "version": VERSION,
            "reasons": Synthetic::ALL.iter().map(|why| why.name()).collect::<Value>(),
            "functions": functions.collect::<Value>(),
            "files": files.collect::<Value>(),
            "builds": self.builds.iter().map(|build| self.build_json(build)).collect::<Value>(),
            "spans": self.spans(),
        })
    }

    fn build_json(&self, build: &Observation) -> Value {
        let sizes = build.listing(Stage::Assembly).map(|assembly| {
            let mut sizes = vec![0; self.functions.len()];
            for (section, piece) in assembly.sections.iter().zip(&build.pieces) {
                sizes[self.numbers[&section.subject]] += piece.code.bytes.len();
            }
            sizes
        });
        let mut changes = vec![Vec::new(); self.functions.len()];
        for (subject, steps) in build.history.iter().flat_map(|history| history.changes()) {
            changes[self.numbers[subject]].extend(steps);
        }
        let passes = build.history.iter().flat_map(|history| &history.passes);
        let stages = Stage::ALL.iter().filter(|&&stage| build.offers(stage));
        json!({
            "target": build.request.target.name(),
            "stages": stages.map(|stage| stage.name()).collect::<Value>(),
            "steps": passes.map(|pass| json!({ "name": pass.name, "summary": pass.summary })).collect::<Value>(),
            "sizes": sizes,
            "changes": changes,
            "notes": build.notes.iter().map(|&note| self.note_json(build, note)).collect::<Value>(),
        })
    }

    fn note_json(&self, build: &Observation, (place, cost, fate): (Place, Cost, Fate)) -> Value {
        let [start, length] = self.range(place);
        let mut note = json!({ "start": start, "end": start + length, "kind": cost.name(), "removedBy": 0 });
        match (fate, &build.history) {
            (Fate::Remains, _) => {}
            (Fate::Removed(loss), Some(history)) => {
                note["removedBy"] = loss.step.into();
                note["removedFrom"] = self.number(&history.subjects[loss.function]).into();
            }
            _ => note["removedBy"] = (-1).into(),
        }
        if let Cost::Loop(Some(reason)) = cost {
            note["reason"] = reason.into();
        }
        note
    }

    /// The offset and length of each HIR node by its number, and then of each node of syntax.
    fn spans(&self) -> Vec<i64> {
        let trees = self.builds[0].listings.iter().filter(|listing| listing.stage == Stage::Ast);
        let syntax = trees.flat_map(|tree| tree.origins()).filter_map(|(_, origin)| match origin {
            Origin::Syntax(place) => Some(place),
            _ => None,
        });
        self.builds[0].nodes.iter().copied().chain(syntax).flat_map(|at| self.range(at)).collect()
    }

    /// The name and the JSON of each stage and step that a build has made.
    pub fn chunks(&self, build: usize) -> impl ParallelIterator<Item = (String, String)> {
        let build = &self.builds[build];
        let stages = build.listings.par_chunk_by(|one, next| one.stage == next.stage);
        let stages = stages.filter(|listings| build.offers(listings[0].stage)).map(|listings| {
            let (stage, mut chunk) = (listings[0].stage, Chunk::new(self));
            listings.iter().for_each(|listing| chunk.add_listing(listing));
            if stage == Stage::Assembly {
                chunk.add_bytes(&listings[0], &build.pieces);
            }
            (stage.name().to_owned(), chunk.json())
        });
        let steps = build.steps.par_iter().enumerate();
        stages.chain(steps.map(|(number, step)| (format!("pass-{number}"), self.chunk_of(&step.listing))))
    }

    /// The JSON of a chunk that has just one function, as a step left it.
    pub fn step_chunk(&self, build: usize, step: usize, function: usize) -> Option<String> {
        let (build, subject) = (self.builds.get(build)?, *self.functions.get(function)?);
        let history = build.history.as_ref().filter(|history| step < history.passes.len())?;
        Some(self.chunk_of(&history.step(step, &build.locator, &build.nodes, |other| other == subject).listing))
    }

    fn chunk_of(&self, listing: &Listing) -> String {
        let mut chunk = Chunk::new(self);
        chunk.add_listing(listing);
        chunk.json()
    }
}
