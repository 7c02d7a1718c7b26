//! What the explorer knows before it opens any stage: files, functions, passes and notes.
//!
//! The page has one range of offsets for all sources: each file starts one byte after the end of the last.

use cerune_base::{Map, SourceKind};
use cerune_pir::Synthetic;
use serde_json::{Value, json};

use crate::bundle::VERSION;
use crate::listing::{Origin, Stage};
use crate::notes::{Cost, Fate};
use crate::observation::Observation;
use crate::places::{Place, Subject};

pub(super) struct Model<'a> {
    observation: &'a Observation<'a>,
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
    pub fn new(observation: &'a Observation) -> Self {
        let sizes = observation.files.all().iter().map(|file| file.text.as_str().len() as i64 + 1);
        let bases = sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
        let (mut functions, mut numbers) = (Vec::new(), Map::default());
        let with_functions = observation.listings().filter(|listing| listing.stage >= Stage::Hir);
        for section in with_functions.flat_map(|listing| &listing.sections) {
            numbers.entry(&section.subject).or_insert_with(|| {
                functions.push(&section.subject);
                functions.len() - 1
            });
        }
        Self { observation, bases, functions, numbers }
    }

    /// The offset and length of `place`.
    pub fn range(&self, place: Place) -> [i64; 2] {
        [self.bases[place.file as usize] + i64::from(place.span.start), place.span.range().len() as i64]
    }

    /// A function's position in the list, or for a whole file, -1 less its own.
    pub fn number(&self, subject: &Subject) -> i64 {
        let of_file = || -1 - subject.place.map_or(0, |place| i64::from(place.file));
        self.numbers.get(subject).map_or_else(of_file, |&number| number as i64)
    }

    pub fn json(&self) -> Value {
        let observation = self.observation;
        let files = observation.files.all().iter().zip(&self.bases).map(|(file, base)| {
            json!({ "name": file.relative_name, "group": group(file.kind), "base": base, "text": file.text.as_str() })
        });
        let steps =
            observation.steps.iter().map(|step| json!({ "name": step.pass.name, "summary": step.pass.summary }));
        let notes = observation.notes.iter().map(|&(place, cost, fate)| {
            let [start, length] = self.range(place);
            let removed_by = match fate {
                Fate::Remains => 0,
                Fate::Removed(step) => step as i64,
                Fate::Unreached => -1,
            };
            match cost {
                Cost::Loop(Some(reason)) => json!([start, length, cost.name(), removed_by, reason]),
                _ => json!([start, length, cost.name(), removed_by]),
            }
        });
        json!({
            "version": VERSION,
            "target": observation.request.target.name(),
            "reasons": Synthetic::ALL.iter().map(|why| why.name()).collect::<Value>(),
            "steps": steps.collect::<Value>(),
            "functions": self.functions_json(),
            "notes": notes.collect::<Value>(),
            "files": files.collect::<Value>(),
        })
    }

    fn functions_json(&self) -> Value {
        let observation = self.observation;
        let (mut sizes, mut steps) = (vec![0; self.functions.len()], vec![Vec::new(); self.functions.len()]);
        let assembled = observation.listing(Stage::Assembly).into_iter().flat_map(|listing| &listing.sections);
        for (section, piece) in assembled.zip(&observation.pieces) {
            sizes[self.numbers[&section.subject]] += piece.code.bytes.len();
        }
        for (number, step) in observation.steps.iter().enumerate() {
            for section in &step.listing.sections {
                steps[self.numbers[&section.subject]].push(number);
            }
        }
        let function = |((subject, size), steps): ((&&Subject, usize), Vec<usize>)| {
            let group = subject.place.map_or("runtime", |place| group(observation.files.of(place).kind));
            let [start, length] = subject.place.map_or([-1, 0], |place| self.range(place));
            json!({ "name": &*subject.name, "group": group, "start": start, "end": start + length, "size": size, "steps": steps })
        };
        self.functions.iter().zip(sizes).zip(steps).map(function).collect()
    }

    /// The offset and length of each HIR node by its number, and then of each node of syntax.
    pub fn spans_json(&self) -> Vec<u8> {
        let trees = self.observation.listings.iter().filter(|listing| listing.stage == Stage::Ast);
        let syntax = trees.flat_map(|tree| tree.origins()).filter_map(|(_, origin)| match origin {
            Origin::Syntax(place) => Some(place),
            _ => None,
        });
        let numbers: Vec<_> =
            self.observation.nodes.iter().copied().chain(syntax).flat_map(|at| self.range(at)).collect();
        serde_json::to_vec(&numbers).expect("numbers are JSON")
    }
}
