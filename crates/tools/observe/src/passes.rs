//! Runs the passes, and keeps each function as each of them leaves it.

use std::sync::Mutex;

use cerune_base::Map;
use cerune_opt::Pass;
use cerune_pir::{Function, Printer, Program};
use rayon::prelude::*;

use crate::format::{Calls, Contents, read};
use crate::listing::{Listing, Stage};
use crate::notes::{Cost, Costs, costs};
use crate::places::{Locator, Place};

/// The functions that one pass changed, as it left them. Step 0 takes them all into SSA form.
pub(crate) struct Step {
    pub pass: &'static Pass,
    pub listing: Listing,
}

struct Snapshot {
    step: usize,
    text: String,
    calls: Calls,
}

#[derive(Default)]
struct Story {
    snapshots: Vec<Snapshot>,
    costs: Costs,
    lost: Vec<((Place, Cost), usize)>,
}

/// What the passes did to each function of the lowered program.
pub(crate) struct History {
    stories: Vec<Story>,
}

impl History {
    /// Also gives the optimized program.
    pub fn record(locator: &Locator, lowered: &Program, passes: &[&'static Pass]) -> (Self, Program) {
        let (image, printer) = (&lowered.image, Printer::new(Some(&lowered.image)));
        let stories: Vec<_> = lowered.functions.iter().map(|_| Mutex::new(Story::default())).collect();
        let trace = |step, function: &Function| {
            let (text, now) = (printer.function(function).to_string(), costs(function, locator));
            let calls = Calls::of(function, locator, &image.numbering);
            let story = &mut *stories[image.function_position(function.id)].lock().expect("the lock guards no panic");
            story.lost.extend(story.costs.difference(&now).map(|&cost| (cost, step)));
            story.costs = now;
            story.snapshots.push(Snapshot { step, text, calls });
        };
        let program =
            locator.compilation.optimized(cerune_opt::Options { passes, trace: Some(&trace), ..Default::default() });
        let stories = stories.into_iter().map(|story| story.into_inner().expect("the lock guards no panic"));
        (Self { stories: stories.collect() }, program)
    }

    /// For each cost that some function lost, the last pass at which one did.
    pub fn lost(&self) -> Map<(Place, Cost), usize> {
        let mut latest = Map::default();
        for &(cost, step) in self.stories.iter().flat_map(|story| &story.lost) {
            latest.entry(cost).and_modify(|known: &mut usize| *known = step.max(*known)).or_insert(step);
        }
        latest
    }

    /// `contents` are those of the lowered program.
    pub fn steps(&self, passes: &[&'static Pass], contents: Contents) -> Vec<Step> {
        let entering = cerune_opt::parse_passes("ssa").expect("that is a pass");
        let step = |(step, pass): (usize, &'static Pass)| {
            let (mut subjects, mut calls) = (Vec::new(), Vec::new());
            let mut text =
                format!("{}\n; the functions that step {step}, {}, changed\n", cerune_pir::HEADING, pass.name);
            for (story, subject) in self.stories.iter().zip(contents.subjects) {
                if let Some(snapshot) = story.snapshots.iter().find(|snapshot| snapshot.step == step) {
                    text.extend(["\n", &snapshot.text]);
                    subjects.push(subject.clone());
                    calls.push(&snapshot.calls);
                }
            }
            let listing = read(Stage::Pass, text, Contents { subjects: &subjects, calls: &calls, ..contents });
            Step { pass, listing: listing.saved_as(format!("program.pass-{step:02}-{}.txt", pass.name)) }
        };
        entering.par_iter().chain(passes).copied().enumerate().map(step).collect()
    }
}
