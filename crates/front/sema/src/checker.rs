//! The state in which one part of one declaration is analysed.

use std::sync::atomic::Ordering;

use cerune_base::{Diagnostic, Location, Set, Span};
use cerune_hir::{DeclId, GenericArg, TypeId};
use cerune_uir::{self as uir, Code};

use crate::body::Draft;
use crate::files::File;
use crate::inspect::Inspection;
use crate::report::{Item, Need, Report};
use crate::unit::Unit;
use crate::wording;

/// What the pieces of analysis that one thread has under way share.
#[derive(Default)]
pub(crate) struct Worker {
    /// The constants that are being evaluated, outermost first, and the same as a set.
    pub evaluating: Vec<DeclId>,
    pub is_evaluating: Set<DeclId>,
    /// The aliases that are being followed, outermost first.
    pub aliases: Vec<DeclId>,
}

pub(crate) struct Checker<'a> {
    pub unit: &'a Unit,
    pub worker: &'a mut Worker,
    pub file: &'a File,
    pub id: DeclId,
    pub decl: &'a uir::Decl,
    pub code: &'a Code,
    pub locals: &'a [uir::Local],
    /// Empty for a generic declaration that is checked with no instance: its parameters are then unknown types.
    pub args: &'a [GenericArg],
    /// Whether types are being resolved that other files can see, and that must therefore be public.
    pub is_exposed: bool,
    /// Whether constants need only exist, as in a generic declaration with no instance.
    pub skips_constants: bool,
    /// Whether `args` are the generic parameters themselves; see [`crate::generic_body`].
    pub has_open_parameters: bool,
    pub report: Report,
    pub draft: Draft,
    /// The function that is being checked, if any is, and the closures that it has been found to hold.
    pub func: cerune_base::FuncId,
    pub closures: Vec<crate::body::Analyzed>,
    /// Present when an editor asks what each name means.
    pub inspection: Option<Box<Inspection>>,
}

impl<'a> Checker<'a> {
    pub fn new(unit: &'a Unit, worker: &'a mut Worker, id: DeclId, args: &'a [GenericArg]) -> Self {
        Self::reading(unit, worker, id, unit.syntax(id), args, Draft::default())
    }

    /// `decl` is the syntax of `id`, or the whole of it where that is an outline.
    pub fn reading(
        unit: &'a Unit,
        worker: &'a mut Worker,
        id: DeclId,
        decl: &'a uir::Decl,
        args: &'a [GenericArg],
        draft: Draft,
    ) -> Self {
        Self {
            unit,
            worker,
            file: unit.file_of(id),
            id,
            decl,
            code: &decl.code,
            locals: &decl.code[decl.locals],
            args,
            is_exposed: false,
            skips_constants: false,
            has_open_parameters: false,
            report: Report::default(),
            draft,
            func: cerune_base::FuncId::NONE,
            closures: Vec::new(),
            inspection: None,
        }
    }

    pub fn take_report(&mut self) -> Report {
        if !self.report.can_be_kept() {
            self.unit.has_spoiled_report.store(true, Ordering::Relaxed);
        }
        self.report.reads.sort_unstable();
        self.report.reads.dedup();
        std::mem::take(&mut self.report)
    }

    #[inline]
    pub fn span(&self, node: uir::NodeId) -> Span {
        self.code.spans[node]
    }

    /// The same span, counted from the start of the file.
    pub fn absolute(&self, span: Span) -> Span {
        span.shifted(self.decl.span.start)
    }

    pub fn at(&self, span: Span) -> Location {
        self.file.at(self.absolute(span))
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.file.source.text.as_str().get(self.absolute(span).range()).unwrap_or("")
    }

    /// An edit that puts `text` at `offset`.
    pub fn insertion(&self, offset: u32, text: impl Into<String>) -> (Span, String) {
        (self.absolute(Span::new(offset, offset)), text.into())
    }

    pub fn diagnostic(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.at(span), message)
    }

    #[cold]
    pub fn error(&mut self, error: Diagnostic) {
        self.report.errors.push(error);
    }

    #[cold]
    pub fn error_at(&mut self, span: Span, message: impl Into<String>) {
        self.error(self.diagnostic(span, message));
    }

    /// Reports that something is missing from `owner`, unless a syntax error there may be the cause.
    #[cold]
    pub fn error_unless_broken(&mut self, owner: &uir::Decl, error: Diagnostic) {
        if owner.has_errors { self.poison() } else { self.error(error) }
    }

    /// Notes that something here has an error that is reported elsewhere.
    #[cold]
    pub fn poison(&mut self) {
        self.report.is_poisoned = true;
    }

    #[inline]
    pub fn rejects_extensions(&self) -> bool {
        self.unit.options.v02_only && !self.file.source.kind.is_bundled()
    }

    /// Notes the use of something that v0.2 lacks.
    #[inline]
    pub fn extension(&mut self, span: Span, what: &str) {
        if self.rejects_extensions() {
            self.report.extensions.push(wording::extension(self.at(span), what));
        }
    }

    #[inline]
    pub fn need(&mut self, item: Item, span: Span) {
        // Only the first mention counts, and most repeats are near it.
        const NEAR: usize = 8;
        if self.report.needs.iter().rev().take(NEAR).all(|need| need.item != item) {
            self.report.needs.push(Need { item, span });
        }
    }

    pub fn type_name(&self, ty: TypeId) -> String {
        self.unit.type_name(ty)
    }

    /// Whether there are more errors than anyone would read, so that no search for advice is worth its time.
    pub fn is_past_advice(&self) -> bool {
        const MOST_ADVISED: usize = 100;
        self.report.errors.len() >= MOST_ADVISED
    }

    /// The likeliest spelling of `name`.
    pub fn closest<'n>(&self, name: &str, candidates: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
        (!self.is_past_advice()).then(|| wording::closest(name, candidates))?
    }
}
