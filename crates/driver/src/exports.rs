//! The functions that `--export` chooses in place of the entry file's `export fn`s, and what the exports reach.

use cerune_base::{Diagnostic, FileId, Location, Set, SourceKind, Span};
use cerune_hir::{FunctionKind, Node, Program};
use cerune_uir::{DeclKind, File, Linkage};

use crate::Compilation;

/// Changes the declarations of the entry `file`, so that no later stage can tell that they were not written so.
pub fn choose(uir: &mut File, file: FileId, names: &[String]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let mut missing = Vec::from_iter(names);
    for decl in &mut uir.decls {
        let DeclKind::Function { linkage, .. } = &mut decl.kind else { continue };
        let name = decl.name.symbol.as_str();
        if !names.iter().any(|chosen| chosen == name) {
            if *linkage == Linkage::Export {
                *linkage = Linkage::Internal;
            }
            continue;
        }
        missing.retain(|chosen| *chosen != name);
        let fault = match *linkage {
            Linkage::Extern => "it is `extern`",
            _ if !decl.generics.is_empty() => "it is generic",
            _ if decl.owner.get().is_some() => "it is declared under a type",
            Linkage::Internal if !decl.is_public => "it is not `pub`",
            _ => {
                *linkage = Linkage::Export;
                continue;
            }
        };
        let at = Location { file, span: decl.name.span.shifted(decl.span.start) };
        errors.push(Diagnostic::new(at, format!("`--export` cannot take `{name}`, since {fault}")));
    }
    for name in missing.into_iter().filter(|_| !uir.has_lost_decls) {
        let message = format!("`--export` names `{name}`, which is no function of the entry file");
        errors.push(Diagnostic::new(Location { file, span: Span::default() }, message));
    }
    errors
}

impl Compilation {
    /// If not, a library needs no system, whatever else its files hold.
    pub(crate) fn exports_may_print(&self) -> bool {
        let unit = self.unit();
        let (mut pending, mut seen) = (unit.exports().to_vec(), Set::default());
        while let Some(func) = pending.pop() {
            let signature = unit.signature(func);
            let has_no_body = matches!(signature.kind, FunctionKind::Extern | FunctionKind::Invoke);
            if has_no_body || signature.source == SourceKind::Runtime || !seen.insert(func) {
                continue;
            }
            let prints = unit.body(func).nodes.rows.iter().any(|node| matches!(node, Node::Print { .. }));
            if prints || unit.file(signature.file).name == "std:io" {
                return true;
            }
            pending.extend(unit.callees(func));
        }
        false
    }
}
