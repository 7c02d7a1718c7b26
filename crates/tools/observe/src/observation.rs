//! Carries one checked program through every stage, and keeps what each makes.

use cerune_base::{FuncId, Target};
use cerune_driver::Compilation;
use cerune_hir::{FunctionKind, Modes, Program as _};
use cerune_native::Piece;
use cerune_opt::Consumer;
use cerune_pir::Program;
use rayon::prelude::*;

use crate::flow::Flow;
use crate::format::{Contents, read};
use crate::listing::{Listing, Stage};
use crate::machine::Machine;
use crate::notes::{Cost, Costs, Fate, costs, fates, loops};
use crate::passes::{History, Step};
use crate::places::{Files, Locator, Place, Subject};
use crate::routes::{self, of_program};
use crate::syntax;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// One of native code, which the compilation must be for.
    pub target: Target,
    /// Also goes to machine code by way of SSA form.
    pub ssa: bool,
    /// Saves the LIR.
    pub lir: bool,
    /// Adds the stages that only the explorer shows.
    pub explores: bool,
}

pub struct Observation<'a> {
    pub(crate) compilation: &'a Compilation,
    pub(crate) locator: Locator<'a>,
    pub(crate) request: Request,
    wanted: Vec<Stage>,
    pub files: Files,
    /// The place of each HIR node, by its number in the native stages.
    pub(crate) nodes: Vec<Place>,
    /// Each function that was checked or lowered, some of them twice.
    pub(crate) subjects: Vec<Subject>,
    /// By stage. A stage of syntax has one for each file; HIR and MIR have a second for the runtime.
    pub(crate) listings: Vec<Listing>,
    /// `None` if no pass ran.
    pub(crate) history: Option<History>,
    /// Empty unless [`Stage::Pass`] is wanted too.
    pub(crate) steps: Vec<Step>,
    /// One for each section of [`Stage::Assembly`].
    pub(crate) pieces: Vec<Piece>,
    pub(crate) notes: Vec<(Place, Cost, Fate)>,
}

impl<'a> Observation<'a> {
    pub fn of(compilation: &'a Compilation, request: Request) -> Self {
        Self::of_stages(compilation, request, Stage::ALL, Files::default())
    }

    /// Makes only the `wanted` listings. Given the `files` of another observation, it names places as that one does.
    pub fn of_stages(compilation: &'a Compilation, request: Request, wanted: &[Stage], mut files: Files) -> Self {
        let others = if request.explores { routes::compilations(compilation, wanted) } else { Vec::new() };
        let locator = files.admit(compilation);
        let others: Vec<_> = others.iter().map(|other| files.admit(other)).collect();
        let lowered = &compilation.lowered();
        let nodes = locator.nodes(&lowered.image.numbering);
        let stages = Stages { locator: &locator, request, wanted, lowered, nodes: &nodes };
        let routes = || others.par_iter().flat_map(|other| routes::listings(other, wanted)).collect::<Vec<_>>();
        let (Native { mut listings, history, steps, pieces, notes }, (front, routes)) =
            rayon::join(|| stages.native(), || rayon::join(|| stages.front(), routes));
        listings.extend(front.into_iter().chain(routes));
        listings.sort_by_key(|listing| listing.stage);
        let declared = lowered.image.numbering.functions().iter().map(|&func| locator.declared(func));
        let (subjects, wanted) = (declared.chain(locator.subjects(&lowered.image)).collect(), wanted.to_vec());
        Self { compilation, locator, request, wanted, files, nodes, subjects, listings, history, steps, pieces, notes }
    }

    /// Every stage and every pass, in order.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        let (before, after) = self.listings.split_at(self.listings.partition_point(|one| one.stage < Stage::Pass));
        before.iter().chain(self.steps.iter().map(|step| &step.listing)).chain(after)
    }

    pub(crate) fn listing(&self, stage: Stage) -> Option<&Listing> {
        self.listings.iter().find(|listing| listing.stage == stage)
    }

    /// Whether there is such a stage, or would be if it were wanted.
    pub(crate) fn offers(&self, stage: Stage) -> bool {
        match stage {
            Stage::SsaLir | Stage::SsaAssembly => false,
            Stage::Pass => self.history.is_some(),
            Stage::Ssa => self.request.ssa,
            Stage::AfterSsa => self.request.ssa || self.history.is_some(),
            _ => !self.wanted.contains(&stage) || self.listing(stage).is_some(),
        }
    }

    /// The names of the passes that ran, in order.
    pub fn passes(&self) -> Vec<&'static str> {
        self.history.iter().flat_map(|history| &history.passes[1..]).map(|pass| pass.name).collect()
    }
}

struct Stages<'a> {
    locator: &'a Locator<'a>,
    request: Request,
    wanted: &'a [Stage],
    lowered: &'a Program,
    nodes: &'a [Place],
}

/// All that comes between the portable IR and machine code.
struct Native {
    listings: Vec<Listing>,
    history: Option<History>,
    steps: Vec<Step>,
    pieces: Vec<Piece>,
    notes: Vec<(Place, Cost, Fate)>,
}

impl Stages<'_> {
    fn wants(&self, stage: Stage) -> bool {
        self.wanted.contains(&stage)
    }

    /// From tokens to the portable IR.
    fn front(&self) -> Vec<Listing> {
        let (compilation, numbering) = (self.locator.compilation, &self.lowered.image.numbering);
        let (checked, runtime) = numbering.functions().split_at(compilation.numbering().functions().len());
        let mut listings = Vec::from_iter(self.hir(checked).map(|hir| hir.saved_as("program.ceir")));
        listings.extend(self.mir(checked).map(|mir| mir.saved_as("program.mir.txt")));
        if self.request.explores {
            let sources = compilation.sources();
            let of_file = |&file| syntax::listings(file, sources.file(file), self.locator.position(file), self.wanted);
            listings.par_extend(sources.imported().par_iter().flat_map_iter(of_file));
            listings.extend(self.hir(runtime).into_iter().chain(self.mir(runtime)));
            listings.extend(self.portable(Stage::Pir, self.lowered));
        }
        listings
    }

    fn typed(&self, stage: Stage, text: String, functions: &[FuncId]) -> Listing {
        let subjects: Vec<_> = functions.iter().map(|&func| self.locator.declared(func)).collect();
        read(stage, text, Contents { nodes: self.nodes, subjects: &subjects, calls: &[] })
    }

    fn hir(&self, functions: &[FuncId]) -> Option<Listing> {
        let text = || self.locator.compilation.hir_text_of(&self.lowered.image.numbering, functions);
        self.wants(Stage::Hir).then(|| self.typed(Stage::Hir, text(), functions))
    }

    fn mir(&self, functions: &[FuncId]) -> Option<Listing> {
        self.wants(Stage::Mir).then_some(())?;
        let (compilation, modes) = (self.locator.compilation, Modes::default());
        let unit = compilation.unit();
        let is_defined = |&func: &FuncId| unit.signature(func).kind != FunctionKind::Extern;
        let defined: Vec<_> = functions.iter().copied().filter(is_defined).collect();
        let flows = defined.par_iter().map_init(cerune_mir::Builder::default, |builder, &func| {
            Flow::of_mir(builder.build(unit, &modes, func, unit.body(func)))
        });
        let text = compilation.mir_text_of(&self.lowered.image.numbering, &defined);
        Some(self.typed(Stage::Mir, text, &defined).with_flows(flows.collect()))
    }

    fn portable(&self, stage: Stage, program: &Program) -> Option<Listing> {
        let flows = || program.functions.iter().map(Flow::of_portable).collect();
        self.wants(stage).then(|| of_program(self.locator, stage, program, program.to_string()).with_flows(flows()))
    }

    fn native(&self) -> Native {
        let Self { locator, lowered, request, .. } = *self;
        let passes = locator.compilation.options.passes.list(Consumer::Machine).unwrap_or_default();
        let (history, optimized) = (!passes.is_empty()).then(|| History::record(locator, lowered, &passes)).unzip();
        let round_trip = (request.ssa && optimized.is_none()).then(|| locator.compilation.portable());
        let after_ssa = optimized.as_ref().or(round_trip.as_ref());
        // A bundle shows both ways to machine code, and a build only the one that it took.
        let program = if request.explores { optimized.as_ref() } else { after_ssa }.unwrap_or(lowered);

        let (mut listings, pieces) = self.machine(program, [Stage::Lir, Stage::Assembly], "program");
        if let Some(after) = after_ssa.filter(|_| request.ssa) {
            listings.extend(self.through_ssa(after));
        } else if request.explores {
            listings.extend(optimized.as_ref().and_then(|optimized| self.portable(Stage::AfterSsa, optimized)));
        }
        let costs_of = |program: &Program| -> Costs {
            program.functions.par_iter().flat_map_iter(|function| costs(function, locator)).collect()
        };
        let lost = history.as_ref().map(History::lost).unwrap_or_default();
        let loops = program.functions.iter().flat_map(|function| loops(function, locator)).collect();
        let notes = fates(costs_of(lowered), &costs_of(program), &lost, loops);
        let steps = history.as_ref().filter(|_| self.wants(Stage::Pass)).map_or(Vec::new(), |history| {
            let numbers = (0..history.passes.len()).into_par_iter();
            numbers.map(|step| history.step(step, locator, self.nodes, |_| true)).collect()
        });
        Native { listings, history, steps, pieces, notes }
    }

    /// `after` has left SSA form again.
    fn through_ssa(&self, after: &Program) -> Vec<Listing> {
        let compilation = self.locator.compilation;
        let (mut listings, _) = self.machine(after, [Stage::SsaLir, Stage::SsaAssembly], "program.ssa");
        if self.wants(Stage::Ssa) {
            let ssa = compilation.ssa_form();
            let listing = of_program(self.locator, Stage::Ssa, &ssa, compilation.ssa_text(&ssa));
            listings.push(listing.saved_as("program.ssa.txt"));
        }
        listings.extend(self.portable(Stage::AfterSsa, after).map(|one| one.saved_as("program.ssa-lowered.mir.txt")));
        listings
    }

    /// The LIR and the assembly, in files whose names start with `stem`.
    fn machine(&self, program: &Program, stages: [Stage; 2], stem: &str) -> (Vec<Listing>, Vec<Piece>) {
        let stages = stages.map(|stage| self.wants(stage).then_some(stage));
        if stages == [None, None] {
            return Default::default();
        }
        let Machine { lir, assembly, pieces } =
            Machine::of(self.locator, self.request.target, program, self.nodes, stages);
        let lir = lir.map(|lir| if self.request.lir { lir.saved_as(format!("{stem}.lir.txt")) } else { lir });
        let assembly = assembly.map(|assembly| assembly.saved_as(format!("{stem}.origins.s")));
        (lir.into_iter().chain(assembly).collect(), pieces)
    }
}
