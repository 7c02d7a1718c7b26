//! From checked HIR to the portable IR, whole or one function at a time.

use cerune_base::{Cpu, FuncId, NodeRef, Platform, Span};
use cerune_lower::{Lowering, Specialized};
use cerune_opt as opt;
use cerune_pir::{Function, Image, Printer, Program};
use cerune_stdlib::Runtime;

use crate::reach::{Consumer, InOrder, Results, reach};
use crate::{Compilation, EntryKind, Options, Passes};

/// Keeps a copy of each function.
struct Keep;

impl Consumer for Keep {
    const STAGE: &'static str = "keeping";

    type Worker = ();
    type Result = Function;

    fn worker(&self) {}

    fn consume(&self, (): &mut (), function: &Function) -> Function {
        function.clone()
    }
}

impl Compilation {
    /// The whole program in the portable IR, after the chosen passes, for our own back end.
    pub fn portable(&self) -> Program {
        self.portable_for(opt::Consumer::Machine)
    }

    pub fn portable_for(&self, mut consumer: opt::Consumer) -> Program {
        if consumer == opt::Consumer::Compiler
            && (self.options.platform, self.options.cpu) == (Some(Platform::Wasi), Cpu::Simd128)
        {
            consumer = opt::Consumer::VectorCompiler;
        }
        match self.options.passes.list(consumer) {
            Some(passes) => {
                let keeps_scalars = !matches!(consumer, opt::Consumer::Machine | opt::Consumer::VectorCompiler);
                self.optimized(opt::Options { passes: &passes, keeps_scalars, ..Default::default() })
            }
            None => self.lowered(),
        }
    }

    /// The whole program in SSA form, after the chosen passes, and verified.
    pub fn ssa_form(&self) -> Program {
        let passes = self.options.passes.list(opt::Consumer::Machine).unwrap_or_default();
        self.optimized(opt::Options { passes: &passes, keeps_ssa: true, ..Default::default() })
    }

    /// What `emit-mir --ssa` shows: the MIR, and then the user's functions of `ssa`. Unless a pass has inlined the
    /// runtime into them, they are the same for every target.
    pub fn ssa_text(&self, ssa: &Program) -> String {
        let printer = Printer::new(Some(&ssa.image));
        let own = ssa.functions.iter().take_while(|function| !function.is_bundled);
        let own: Vec<_> = own.map(|function| printer.function(function).to_string()).collect();
        format!("; Cerune scalar SSA v0.1\noriginal-mir {{\n{}}}\nssa {{\n{}}}\n", self.mir_text(), own.join("\n"))
    }

    /// The whole program after exactly the passes of `options`.
    pub fn optimized(&self, options: opt::Options) -> Program {
        self.optimize(self.lowered(), options)
    }

    /// As [`Self::optimized`], for one who has the [`Self::lowered`] program already.
    pub fn optimize(&self, mut program: Program, options: opt::Options) -> Program {
        let options = opt::Options {
            verifies: options.keeps_ssa || matches!(self.options.passes, Passes::Ssa),
            clock: self.options.clock(),
            keeps_scalars: options.keeps_scalars || self.options.is_freestanding(),
            ..options
        };
        for (pass, time) in self.timer.stage("optimize", || opt::optimize(&mut program, options)) {
            self.timer.add_part(pass, time);
        }
        program
    }

    /// The whole program in the portable IR, before any pass but `specialize`.
    pub fn lowered(&self) -> Program {
        let (reached, image) = self.lower("lower", Results::default(), &Keep);
        Program { functions: reached.into_iter().map(|reached| reached.result).collect(), image }
    }

    /// What `consumer` makes of each function that the program reaches, in the order of the image.
    /// Those that are `done` already come with all that they reach.
    pub(crate) fn lower<C: Consumer>(
        &self,
        stage: &str,
        mut done: Results<C::Result>,
        consumer: &C,
    ) -> (InOrder<C::Result>, Image) {
        let Options { platform, entry_kind, .. } = self.options;
        let exports = self.unit().exports();
        let has_entry = entry_kind != EntryKind::Library && !self.crossing.leaves_main;
        let specialized = self.options.specializes().then(|| Specialized::new(self.unit()));
        let mut lower_with = |stop| {
            let options = self.options.for_lowering(stop, self.crossing);
            let lowering = match &specialized {
                Some(program) => Lowering::specialized(program, options),
                None => Lowering::new(self.unit(), options),
            };
            let lowering = lowering.starting_at(self.main().into_iter().chain(exports.iter().copied()).collect());
            let entry = has_entry.then(|| lowering.entry(self.main()));
            let mut roots: Vec<FuncId> = entry.into_iter().chain([lowering.stop()]).collect();
            roots.extend(exports.iter().copied().chain(lowering.send_early(entry)));
            let search =
                || match reach(self.unit(), &lowering, &roots, std::mem::take(&mut done), consumer, &self.timer) {
                    Ok(results) => results.in_order(&roots, self.numbering()),
                    Err(missing) => self.unit().blame_bundled_code(missing),
                };
            let reached = self.timer.stage(stage, search);
            (lowering, entry, reached)
        };
        let stop = match self.options.has_stop_hook(self.crossing) {
            true if entry_kind == EntryKind::Library || self.options.is_freestanding() => Runtime::StopAlone,
            true => Runtime::StopAndReport,
            false => Runtime::Stop,
        };
        let (mut lowering, mut entry, mut reached) = lower_with(stop);
        // A library that needs the system anyway can afford to say why it stops. In WebAssembly its loader does that.
        let telltale = if self.options.is_freestanding() { "rt:os::write" } else { "rt:os::" };
        let is_of_system = |func| lowering.name(func).starts_with(telltale);
        if stop == Runtime::StopAlone
            && platform != Some(Platform::Wasi)
            && reached.iter().any(|reached| is_of_system(reached.func))
        {
            (lowering, entry, reached) = lower_with(Runtime::StopAndReport);
        }
        let summaries: Vec<_> = reached.iter().map(|reached| (reached.func, &reached.summary)).collect();
        let image = self.timer.stage("static data", || lowering.image(&summaries, entry, self.numbering().clone()));
        (reached, image)
    }

    /// The number of a node's file, and its span there.
    pub fn place(&self, at: NodeRef) -> (u32, Span) {
        let location = self.locate(at);
        (self.sources().file(location.file).number, location.span)
    }
}
