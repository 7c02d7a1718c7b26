//! From checked HIR to the portable IR, whole or one function at a time.

use cerune_base::{FuncId, NodeRef, Span};
use cerune_lower::Lowering;
use cerune_pir::{Function, Image, Program};

use crate::Compilation;
use crate::reach::{Consumer, InOrder, reach};

/// Keeps a copy of each function.
struct Keep;

impl Consumer for Keep {
    type Worker = ();
    type Result = Function;

    fn worker(&self) {}

    fn consume(&self, (): &mut (), function: &Function) -> Function {
        function.clone()
    }
}

impl Compilation {
    /// The whole program in the portable IR.
    pub fn portable(&self) -> Program {
        let (reached, image) = self.lower("lower", &Keep);
        Program { functions: reached.into_iter().map(|reached| reached.result).collect(), image }
    }

    /// What `consumer` makes of each function that the program reaches, in the order of the image.
    pub(crate) fn lower<C: Consumer>(&self, stage: &str, consumer: &C) -> (InOrder<C::Result>, Image) {
        let platform = self.options.platform.expect("a compilation that is lowered has loaded the runtime");
        let options = cerune_lower::Options { platform, call_depth_limit: self.options.limits.call_depth };
        let lowering = Lowering::new(self.unit(), options);
        let entry = lowering.entry(self.main());
        let roots: Vec<FuncId> =
            [entry, lowering.stop()].into_iter().chain(self.unit().exports().iter().copied()).collect();
        let reached = self.timer.stage(stage, || reach(&lowering, &roots, self.numbering(), consumer, &self.timer));
        let summaries: Vec<_> = reached.iter().map(|reached| (reached.func, &reached.summary)).collect();
        let image =
            self.timer.stage("static data", || lowering.image(&summaries, Some(entry), self.numbering().clone()));
        (reached, image)
    }

    /// The number of a node's file, and its span there.
    pub fn place(&self, at: NodeRef) -> (u32, Span) {
        let location = self.locate(at);
        (self.sources().file(location.file).number, location.span)
    }
}
