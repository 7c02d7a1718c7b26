//! Finds likely mistakes in a program that the language accepts. See `docs/lint.md`.
//!
//! The rules read the untyped IR, which has the source as it is written: the HIR lacks whatever a constant `if` rules
//! out, and a generic function with no instance has none. They ask the HIR only to confirm a suspicion.
//!
//! Invariant: where a rule cannot tell, it says nothing. A fix with edits leaves a valid program.

mod binders;
mod copies;
mod declaration;
mod effects;
mod facts;
mod flow;
mod lost_writes;
mod module;
mod unused_items;
mod unused_locals;

use cerune_base::{Diagnostic, FileId, SourceKind, named_enum};
use cerune_driver::Compilation;
use cerune_hir::Modes;
use cerune_sema::Unit;
use rayon::prelude::*;

use crate::declaration::Declaration;
use crate::flow::Flow;
use crate::module::Module;

named_enum! {
    pub enum Rule {
        UnusedVariable = "unused-variable",
        UnusedImport = "unused-import",
        UnusedFunction = "unused-function",
        UnreachableCode = "unreachable-code",
        LostWrite = "lost-write",
        GenericError = "generic-error",
        CopyInLoop = "copy-in-loop",
    }
}

impl Rule {
    /// Whether it points at code that the program could do without.
    pub fn finds_needless_code(self) -> bool {
        matches!(self, Self::UnusedVariable | Self::UnusedImport | Self::UnusedFunction | Self::UnreachableCode)
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub diagnostic: Diagnostic,
}

/// Lints one version of a program.
pub struct Linter<'a> {
    program: &'a Compilation,
    unit: &'a Unit,
    modes: Modes,
}

impl<'a> Linter<'a> {
    /// `program` has been updated. It may have errors.
    pub fn new(program: &'a Compilation) -> Self {
        Self { program, unit: program.unit(), modes: Modes::default() }
    }

    /// The entry and the files that it imports, but for packages and the library.
    pub fn own_files(&self) -> impl Iterator<Item = FileId> {
        let (sources, entry) = (self.program.sources(), self.program.entry_file());
        sources.all().iter().copied().filter(move |&file| file == entry || sources.file(file).kind == SourceKind::User)
    }

    /// The findings of each of `files` in turn, in source order.
    pub fn findings(&self, files: &[FileId]) -> Vec<Finding> {
        files.par_iter().flat_map_iter(|&file| self.findings_in(file)).collect()
    }

    /// A file with an error has none, since most would only follow from that.
    fn findings_in(&self, file: FileId) -> Vec<Finding> {
        if self.program.diagnostics().iter().any(|error| error.location.file == file) {
            return Vec::new();
        }
        let module = Module::new(self, file);
        let references = unused_items::References::of(&module);
        let in_declaration = |index| {
            let declaration = Declaration::new(&module, index);
            let mut found = declaration.generic_errors();
            if found.is_empty() {
                let flow = Flow::of(&declaration);
                found.extend(unused_locals::find(&declaration, &references));
                found.extend(flow.unreachable_code(&declaration));
                found.extend(lost_writes::find(&declaration, &flow));
                found.extend(copies::find(&declaration, &flow));
            }
            found
        };
        let mut found: Vec<_> = (0..module.syntax.decls.len()).into_par_iter().flat_map_iter(in_declaration).collect();
        found.extend(unused_items::find(&module, &references));
        found.retain(|finding| !module.allows(finding));
        found.sort_by_key(|finding| (finding.diagnostic.location.span.start, finding.rule));
        // Code that never runs needs no other finding.
        let mut dead_until = 0;
        found.retain(|Finding { rule, diagnostic }| {
            let (span, is_dead) = (diagnostic.location.span, diagnostic.location.span.start < dead_until);
            if *rule == Rule::UnreachableCode {
                dead_until = span.end;
            }
            !is_dead
        });
        found
    }
}
