//! Carries one checked program through every stage, and keeps what each makes.

use cerune_base::{FuncId, Numbering, Target};
use cerune_driver::Compilation;
use cerune_hir::{FunctionKind, Program as _};
use cerune_native::Piece;
use cerune_opt::{Consumer, Pass};
use cerune_pir::Program;
use rayon::prelude::*;

use crate::format::{Contents, read};
use crate::listing::{Listing, Stage};
use crate::machine::Machine;
use crate::notes::{Cost, Costs, Fate, costs, fates, loops};
use crate::passes::{History, Step};
use crate::places::{Files, Locator, Place};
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
    pub(crate) request: Request,
    pub files: Files,
    /// The place of each HIR node, by its number in the native stages.
    pub(crate) nodes: Vec<Place>,
    /// By stage. A stage of syntax has one for each file; HIR and MIR have a second for the runtime.
    pub(crate) listings: Vec<Listing>,
    /// Empty if no pass ran.
    pub(crate) steps: Vec<Step>,
    /// One for each section of [`Stage::Assembly`].
    pub(crate) pieces: Vec<Piece>,
    pub(crate) notes: Vec<(Place, Cost, Fate)>,
}

impl<'a> Observation<'a> {
    pub fn of(compilation: &'a Compilation, request: Request) -> Self {
        let others = if request.explores { routes::compilations(compilation) } else { Vec::new() };
        let mut files = Files::default();
        let locator = &files.admit(compilation);
        let others: Vec<_> = others.iter().map(|other| files.admit(other)).collect();
        let lowered = &compilation.lowered();
        let nodes = locator.nodes(&lowered.image.numbering);
        let stages = Stages { locator, request, lowered, nodes: &nodes };
        let (Native { mut listings, steps, pieces, notes }, (front, routes)) = rayon::join(
            || stages.native(),
            || rayon::join(|| stages.front(), || others.par_iter().flat_map(routes::listings).collect::<Vec<_>>()),
        );
        listings.extend(front.into_iter().chain(routes));
        listings.sort_by_key(|listing| listing.stage);
        Self { compilation, request, files, nodes, listings, steps, pieces, notes }
    }

    /// Every stage and every pass, in order.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        let (before, after) = self.listings.split_at(self.listings.partition_point(|one| one.stage < Stage::Pass));
        before.iter().chain(self.steps.iter().map(|step| &step.listing)).chain(after)
    }

    pub(crate) fn listing(&self, stage: Stage) -> Option<&Listing> {
        self.listings.iter().find(|listing| listing.stage == stage)
    }

    /// The names of the passes that ran, in order.
    pub(crate) fn passes(&self) -> Vec<&'static str> {
        self.steps.iter().skip(1).map(|step| step.pass.name).collect()
    }
}

struct Stages<'a> {
    locator: &'a Locator<'a>,
    request: Request,
    lowered: &'a Program,
    nodes: &'a [Place],
}

/// All that comes between the portable IR and machine code.
struct Native {
    listings: Vec<Listing>,
    steps: Vec<Step>,
    pieces: Vec<Piece>,
    notes: Vec<(Place, Cost, Fate)>,
}

impl Stages<'_> {
    /// From tokens to the portable IR.
    fn front(&self) -> Vec<Listing> {
        let (compilation, numbering) = (self.locator.compilation, &self.lowered.image.numbering);
        let (checked, runtime) = numbering.functions().split_at(compilation.numbering().functions().len());
        let [hir, mir] = self.typed(numbering, checked);
        let mut listings = vec![hir.saved_as("program.ceir"), mir.saved_as("program.mir.txt")];
        if self.request.explores {
            let sources = compilation.sources();
            let of_file = |&file| syntax::listings(file, sources.file(file), self.locator.position(file));
            listings.par_extend(sources.imported().par_iter().flat_map_iter(of_file));
            listings.extend(self.typed(numbering, runtime));
            listings.push(self.portable(Stage::Pir, self.lowered));
        }
        listings
    }

    /// The HIR and the MIR of `functions`.
    fn typed(&self, numbering: &Numbering, functions: &[FuncId]) -> [Listing; 2] {
        let compilation = self.locator.compilation;
        let listing = |stage, text, shows_externs: bool| {
            let is_shown =
                |&&func: &&_| shows_externs || compilation.unit().signature(func).kind != FunctionKind::Extern;
            let subjects: Vec<_> = functions.iter().filter(is_shown).map(|&func| self.locator.declared(func)).collect();
            read(stage, text, Contents { nodes: self.nodes, subjects: &subjects, calls: &[] })
        };
        [
            listing(Stage::Hir, compilation.hir_text_of(numbering, functions), true),
            listing(Stage::Mir, compilation.mir_text_of(numbering, functions), false),
        ]
    }

    fn portable(&self, stage: Stage, program: &Program) -> Listing {
        of_program(self.locator, stage, program, program.to_string())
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
            listings.extend(optimized.as_ref().map(|optimized| self.portable(Stage::AfterSsa, optimized)));
        }
        let costs_of = |program: &Program| -> Costs {
            program.functions.par_iter().flat_map_iter(|function| costs(function, locator)).collect()
        };
        let lost = history.as_ref().map(History::lost).unwrap_or_default();
        let loops = program.functions.iter().flat_map(|function| loops(function, locator)).collect();
        let notes = fates(costs_of(lowered), &costs_of(program), &lost, loops);
        Native { listings, steps: history.map_or(Vec::new(), |history| self.steps(&history, &passes)), pieces, notes }
    }

    fn steps(&self, history: &History, passes: &[&'static Pass]) -> Vec<Step> {
        let subjects = self.locator.subjects(&self.lowered.image);
        history.steps(passes, Contents { nodes: self.nodes, subjects: &subjects, calls: &[] })
    }

    /// `after` has left SSA form again.
    fn through_ssa(&self, after: &Program) -> Vec<Listing> {
        let compilation = self.locator.compilation;
        let ssa = compilation.ssa_form();
        let (mut listings, _) = self.machine(after, [Stage::SsaLir, Stage::SsaAssembly], "program.ssa");
        listings.extend([
            of_program(self.locator, Stage::Ssa, &ssa, compilation.ssa_text(&ssa)).saved_as("program.ssa.txt"),
            self.portable(Stage::AfterSsa, after).saved_as("program.ssa-lowered.mir.txt"),
        ]);
        listings
    }

    /// The LIR and the assembly, in files whose names start with `stem`.
    fn machine(&self, program: &Program, stages: [Stage; 2], stem: &str) -> (Vec<Listing>, Vec<Piece>) {
        let Machine { lir, assembly, pieces } =
            Machine::of(self.locator, self.request.target, program, self.nodes, stages);
        let lir = if self.request.lir { lir.saved_as(format!("{stem}.lir.txt")) } else { lir };
        (vec![lir, assembly.saved_as(format!("{stem}.origins.s"))], pieces)
    }
}
