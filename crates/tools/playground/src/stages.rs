//! What the explorer's panes show, for one or more settings.

use cerune_base::Target;
use cerune_driver::{Compilation, EntryKind, Options, Passes};
use cerune_observe::{Model, Observation, Request, Stage};
use rayon::prelude::*;

use crate::program::{Program, Report, Settings, compile};

type Observations<'a> = Vec<Observation<'a>>;

self_cell::self_cell!(
    /// Kept, since what a pass did to a function is printed only when the page asks for it.
    pub struct Stages {
        owner: Vec<(Compilation, Target)>,
        #[covariant]
        dependent: Observations,
    }
);

/// Makes the stages that are named in `panes`.
pub fn observe(program: &Program, builds: &[Settings], panes: &[String]) -> Result<Stages, Report> {
    let compilations = builds.iter().map(|settings| {
        let (target, options) = (settings.target()?, program.options(settings)?);
        if target == Target::Wasi {
            return Err(Report::plain(format!("the stages are those of native code; for {target}, see WAT")));
        }
        let platform = Some(target.platform());
        Ok((compile(Options { platform, entry_kind: EntryKind::Linkable, is_native: true, ..options })?, target))
    });
    // The tree says what can be selected.
    let mut wanted: Vec<_> = panes.iter().filter_map(|name| Stage::from_name(name)).chain([Stage::Ast]).collect();
    Ok(Stages::new(compilations.collect::<Result<_, _>>()?, |compilations| {
        let mut observations = Observations::new();
        for &(ref compilation, target) in compilations {
            let ssa = !matches!(compilation.options.passes, Passes::None);
            let files = observations.last().map(|last| last.files.clone()).unwrap_or_default();
            let request = Request { target, ssa, lir: false, explores: true };
            observations.push(Observation::of_stages(compilation, request, &wanted, files));
            // No setting shows in the syntax or the HIR.
            wanted.retain(|&stage| stage > Stage::Hir);
        }
        observations
    }))
}

impl Stages {
    /// The model, and for each build its chunks by name.
    pub fn json(&self) -> String {
        let model = Model::new(self.borrow_dependent());
        let chunks = (0..self.borrow_owner().len()).map(|build| {
            let members: Vec<_> = model.chunks(build).map(|(name, chunk)| format!("\"{name}\":{chunk}")).collect();
            format!("{{{}}}", members.join(","))
        });
        format!("{{\"model\":{},\"chunks\":[{}]}}", model.json(), chunks.collect::<Vec<_>>().join(","))
    }

    pub fn step(&self, build: usize, step: usize, subject: usize) -> Option<String> {
        Model::new(self.borrow_dependent()).step_chunk(build, step, subject)
    }
}
