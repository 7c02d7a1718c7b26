//! The whole of a build: [`Compilation::update`] goes from files to a checked program, and `Compilation::link_by` from
//! there to the bytes of a product. A cold build is the first update; a watcher or editor asks for more.

use cerune_base::{Diagnostic, FuncId, NodeRef, Numbering, Platform, Set, System, Target};
use cerune_hir::Program;
use cerune_link::{Code, DebugSection};
use cerune_native::Output;
use cerune_pir::Image;
use cerune_stdlib::darwin;

use crate::crossing::Crossing;
use crate::reuse::Kept;
use crate::{Compilation, EntryKind, Error, Passes, Result, Timer};

impl Compilation {
    /// Loads what is stale and checks the program. Only an entry that cannot be read is an `Err`.
    ///
    /// Nothing may be run, lowered or printed from the program unless there are no diagnostics.
    pub fn update(&mut self) -> Result<&[Diagnostic]> {
        self.timer = Timer::new(self.options.clock());

        // Text to untyped IR, a file at a time.
        let modules = self.load()?;
        let mut crossing = Crossing::of(&modules, &self.options);

        // Names, types and constants.
        let roots = self.timer.stage("declarations", || self.unit.declare(modules));

        // For a plain executable, each function that the entry reaches goes from text to code at once. An error only
        // ends this step early: it is the survey that reports it.
        if let Some(target) = self.plan.early_target {
            self.set_crossing(crossing);
            let entry = roots.entry().filter(|_| self.diagnostics.is_empty());
            *self.kept_code() = entry.and_then(|entry| self.encode_early(entry, target)).unwrap_or_default();
        }

        // Every other body, and all the errors in source order.
        let errors = self.timer.stage("semantic analysis", || self.unit.survey(roots, self.diagnostics.is_empty()));
        self.diagnostics.extend(self.unit.errors_in_outlines().cloned());
        // Where types tell what a syntax error was meant to be, their advice takes its place.
        let mended: Set<_> = errors.iter().filter(|error| error.fix.is_some()).map(|error| error.location).collect();
        self.diagnostics.retain(|error| !mended.contains(&error.location));
        self.diagnostics.extend(errors);
        if self.diagnostics.is_empty() {
            self.diagnostics = self.exports_that_hide_the_system();
        }
        self.diagnostics
            .sort_by_key(|error| (self.sources.file(error.location.file).number, error.location.span.start));

        // What only a whole program without errors can tell: whether it calls C, and the numbers of its nodes.
        self.numbering = Numbering::default();
        if self.diagnostics.is_empty() {
            if crossing.calls_c && !self.reaches_an_extern() {
                crossing = crossing.without_calls();
            }
            if self.options.entry_kind == EntryKind::Library {
                crossing.shares_output = crossing.shares_output && self.exports_may_print();
            }
            self.set_crossing(crossing);
            self.unit.number(&mut self.numbering, self.unit.functions());
            self.unit.traced_numbering = self.options.is_traced(crossing).then(|| self.numbering.clone());
        }
        Ok(&self.diagnostics)
    }

    /// Makes a file of machine code. With `origins`, symbols mark where each node's code starts.
    pub fn link(&self, target: Target, output: Output, origins: bool) -> Result<Vec<u8>> {
        if self.options.debug && target == Target::Windows && output != Output::Object {
            return Err(Error::new(
                "our linker leaves DWARF out of Windows files; with `-g`, hand the link over by `--linker CC`",
            ));
        }
        self.link_by(target, origins, |image, code, debug| cerune_native::link(target, output, image, code, debug))
    }

    /// Makes the program's code, and has `write` make a file of it.
    pub(crate) fn link_by<T>(
        &self,
        target: Target,
        origins: bool,
        write: impl FnOnce(&Image, &[&Code], Vec<DebugSection>) -> Result<T, cerune_link::Error>,
    ) -> Result<T> {
        // HIR to MIR, the portable IR and code: for the whole program at each step if passes must see it, and
        // otherwise for each function that has no code yet.
        let encoded = match self.options.passes {
            Passes::None => self.encode_each(target, origins),
            _ => self.encode_whole(self.portable(), target, origins),
        };

        // Code to bytes.
        let (image, code) = (&encoded.image, encoded.code());
        let frames = cerune_native::machine(target).frames;
        let describe = || self.timer.stage("DWARF", || cerune_debug::describe(self.unit(), &frames, image, &code));
        let debug = if self.options.debug { describe() } else { Vec::new() };
        let written = self.timer.stage("link", || write(image, &code, debug));
        self.put_away(encoded);
        Ok(written?)
    }

    /// Tells the runtime of the program's dealings with C. Code that was made for others is of no use.
    fn set_crossing(&mut self, crossing: Crossing) {
        self.crossing = crossing;
        if self.unit.configure_runtime(&self.options.for_runtime(crossing)) {
            *self.kept_code() = Kept::default();
        }
    }

    /// On macOS the runtime calls the system by C's names, and would call an export of the same name instead.
    fn exports_that_hide_the_system(&self) -> Vec<Diagnostic> {
        let target = self.options.platform.and_then(Platform::target);
        let exports = self.unit.exports().iter().filter(|_| target.map(Target::system) == Some(System::Darwin));
        let error = |&func: &FuncId| {
            let name = Some(self.unit.signature(func).name).filter(|name| darwin::is_imported(name.as_str()))?;
            let place = self.locate(NodeRef { func, node: self.unit.body(func).root });
            let error = Diagnostic::new(place, format!("an `export fn` cannot be named `{name}` on macOS"));
            Some(error.note("the runtime calls the system's function of that name"))
        };
        exports.filter_map(error).collect()
    }

    fn reaches_an_extern(&self) -> bool {
        let exports = self.unit.exports().iter().copied();
        self.refuse_externs(exports.chain(self.unit.entry()).chain(self.tests().map(|test| test.func))).is_err()
    }
}
