//! Runs the passes, and keeps each function as each of them leaves it.

use std::sync::Mutex;

use cerune_base::Map;
use cerune_opt::Pass;
use cerune_pir::{Function, Image, Printer, Program};

use crate::flow::Flow;
use crate::format::{Calls, Contents, read};
use crate::listing::{Listing, Stage};
use crate::notes::{Cost, Costs, Loss, costs};
use crate::places::{Locator, Place, Subject};

/// The functions that one pass changed, as it left them. Step 0 takes them all into SSA form.
pub(crate) struct Step {
    pub pass: &'static Pass,
    pub listing: Listing,
}

#[derive(Default)]
struct Story {
    /// The function after each step that changed it. Most are never looked at, so they are printed on demand.
    snapshots: Vec<(usize, Function)>,
    costs: Costs,
    lost: Vec<((Place, Cost), usize)>,
}

/// What the passes did to each function of the lowered program.
pub(crate) struct History {
    /// By step.
    pub passes: Vec<&'static Pass>,
    image: Image,
    /// These two are in the order of the image.
    pub subjects: Vec<Subject>,
    stories: Vec<Story>,
}

impl History {
    /// Also gives the optimized program.
    pub fn record(locator: &Locator, lowered: &Program, passes: &[&'static Pass]) -> (Self, Program) {
        let image = lowered.image.clone();
        let stories: Vec<_> = lowered.functions.iter().map(|_| Mutex::new(Story::default())).collect();
        let trace = |step, function: &Function| {
            let now = costs(function, locator);
            let story = &mut *stories[image.function_position(function.id)].lock().expect("the lock guards no panic");
            story.lost.extend(story.costs.difference(&now).map(|&cost| (cost, step)));
            story.costs = now;
            story.snapshots.push((step, function.clone()));
        };
        let options = cerune_opt::Options { passes, trace: Some(&trace), ..Default::default() };
        let program = locator.compilation.optimize(lowered.clone(), options);
        let stories = stories.into_iter().map(|story| story.into_inner().expect("the lock guards no panic")).collect();
        let passes = [&cerune_opt::parse_passes("ssa").expect("that is a pass"), passes].concat();
        (Self { passes, subjects: locator.subjects(&image), image, stories }, program)
    }

    /// For each cost that some function lost, the last step at which one did.
    pub fn lost(&self) -> Map<(Place, Cost), Loss> {
        let mut latest = Map::default();
        for (function, story) in self.stories.iter().enumerate() {
            for &(cost, step) in &story.lost {
                let loss = Loss { step, function };
                latest.entry(cost).and_modify(|known: &mut Loss| *known = loss.max(*known)).or_insert(loss);
            }
        }
        latest
    }

    /// Each function, with the steps that changed it.
    pub fn changes(&self) -> impl Iterator<Item = (&Subject, impl Iterator<Item = usize>)> {
        self.subjects.iter().zip(self.stories.iter().map(|story| story.snapshots.iter().map(|&(step, _)| step)))
    }

    /// Of the functions that the step changed, those that it `takes`.
    pub fn step(&self, step: usize, locator: &Locator, nodes: &[Place], takes: impl Fn(&Subject) -> bool) -> Step {
        let (pass, printer) = (self.passes[step], Printer::new(Some(&self.image)));
        let (mut subjects, mut calls, mut flows) = (Vec::new(), Vec::new(), Vec::new());
        let mut text = format!("{}\n; the functions that step {step}, {}, changed\n", cerune_pir::HEADING, pass.name);
        for (story, subject) in self.stories.iter().zip(&self.subjects).filter(|(_, subject)| takes(subject)) {
            if let Some((_, function)) = story.snapshots.iter().find(|snapshot| snapshot.0 == step) {
                text.extend(["\n", &printer.function(function).to_string()]);
                subjects.push(subject.clone());
                calls.push(Calls::of(function, locator, &self.image.numbering));
                flows.push(Flow::of_portable(function));
            }
        }
        let listing = read(Stage::Pass, text, Contents { nodes, subjects: &subjects, calls: &Vec::from_iter(&calls) });
        Step { pass, listing: listing.with_flows(flows).saved_as(format!("program.pass-{step:02}-{}.txt", pass.name)) }
    }
}
