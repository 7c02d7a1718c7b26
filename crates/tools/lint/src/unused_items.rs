//! Imports that nothing names, and private functions that nothing reaches.
//!
//! A function under a type is known by its own name alone, since only types tell whose method a call means, and in
//! generic code only an instance does.

use cerune_base::{FileId, Map, Set, SourceKind, Span, Symbol};
use cerune_stdlib::{FORMAT_MODULE, METHOD_MODULES};
use cerune_uir::{Decl, DeclKind, Import, Linkage, Loop, Node, PathId};
use rayon::prelude::*;

use crate::module::{Module, is_excused};
use crate::{Finding, Rule};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reference {
    Function(Symbol),
    Member(Symbol),
    /// The first of several names.
    Qualifier(Symbol),
}

impl Reference {
    fn to(function: &Decl) -> Self {
        function.owner.get().map_or(Self::Function(function.name.symbol), |owner| Self::Member(owner.member))
    }
}

/// The names that each declaration of a file writes.
pub struct References {
    /// With whether each is a value, and not the callee of a call.
    by_decl: Vec<Vec<(Reference, bool)>>,
    values: Set<Reference>,
}

impl References {
    pub fn of(module: &Module) -> Self {
        let by_decl: Vec<_> = module.syntax.decls.par_iter().map(references_in).collect();
        let values = by_decl.iter().flatten().filter(|(_, is_value)| *is_value).map(|&(name, _)| name).collect();
        Self { by_decl, values }
    }

    pub fn is_value(&self, function: &Decl) -> bool {
        self.values.contains(&Reference::to(function))
    }

    fn in_decl(&self, index: usize) -> impl Iterator<Item = Reference> {
        self.by_decl[index].iter().map(|&(name, _)| name)
    }
}

fn references_in(decl: &Decl) -> Vec<(Reference, bool)> {
    let (code, mut found) = (&*decl.code, Vec::new());
    let of_path = |path: PathId| match code[code.paths[path].names] {
        [first, .., last] => [Some(Reference::Qualifier(first.symbol)), Some(Reference::Member(last.symbol))],
        ref names => [Some(Reference::Function(names[0].symbol)), None],
    };
    decl.each_pattern_path(&mut |path| found.extend(of_path(path).into_iter().flatten().map(|name| (name, false))));
    for &node in &code[decl.nodes] {
        let names = match node {
            Node::Path(path) | Node::Call { callee: path, .. } | Node::Build { path, .. } => of_path(path),
            Node::MethodCall { callee, .. } => {
                [Some(Reference::Member(code[code.paths[callee].names][0].symbol)), None]
            }
            Node::Loop { head, .. } if matches!(code.loops[head], Loop::Each { .. }) => {
                [Some(Reference::Member(Symbol::intern("next"))), None]
            }
            _ => continue,
        };
        found.extend(names.into_iter().flatten().map(|name| (name, matches!(node, Node::Path(_)))));
    }
    found
}

pub fn find(module: &Module, references: &References) -> Vec<Finding> {
    let mut writers = Map::<_, Vec<usize>>::default();
    for index in 0..module.syntax.decls.len() {
        references.in_decl(index).for_each(|name| writers.entry(name).or_default().push(index));
    }
    let imports = module.syntax.imports.iter().zip(module.linter.unit.syntax_of(module.id).1);
    let imports = imports.filter(|&(import, file)| {
        let alias = import.alias.symbol;
        let is_for_tests = || file.is_some_and(|file| is_only_tests(module, file));
        // Bundled code must import the modules that its method calls and formats lead to.
        let is_implied = module.source.kind.is_bundled()
            && (METHOD_MODULES.contains(&&*import.path) || *import.path == *FORMAT_MODULE);
        !(writers.contains_key(&Reference::Qualifier(alias)) || is_implied || is_excused(alias) || is_for_tests())
    });
    let functions = unreached(module, references).map(|index| {
        let function = &module.syntax.decls[index];
        let is_mentioned = writers.get(&Reference::to(function)).is_some_and(|all| all.iter().any(|&it| it != index));
        unused_function(module, function, is_mentioned)
    });
    imports.map(|(import, _)| unused_import(module, import)).chain(functions).collect()
}

/// Whether `file` offers nothing, and brings tests into the program.
fn is_only_tests(module: &Module, file: FileId) -> bool {
    let unit = module.linter.unit;
    let (mut pending, mut seen) = (vec![file], Set::default());
    let is_empty = unit.syntax_of(file).0.decls.iter().all(|decl| !decl.is_public);
    while let Some(file) = pending.pop().filter(|_| is_empty) {
        let (syntax, imports) = unit.syntax_of(file);
        if syntax.decls.iter().any(|decl| matches!(decl.kind, DeclKind::Test { .. })) {
            return true;
        }
        pending.extend(imports.iter().flatten().filter(|&&file| seen.insert(file)));
    }
    false
}

/// The positions of the functions that nothing leads to from what other files, the entry or the tests can reach.
fn unreached(module: &Module, references: &References) -> impl Iterator<Item = usize> {
    let (mut waiting, mut pending) = (Map::<_, Vec<usize>>::default(), Vec::new());
    for (index, decl) in module.syntax.decls.iter().enumerate() {
        if is_root(module, decl) {
            pending.push(index)
        } else {
            waiting.entry(Reference::to(decl)).or_default().push(index)
        }
    }
    while let Some(index) = pending.pop() {
        pending.extend(references.in_decl(index).filter_map(|name| waiting.remove(&name)).flatten());
    }
    waiting.into_values().flatten()
}

fn is_root(module: &Module, decl: &Decl) -> bool {
    let name = decl.owner.get().map_or(decl.name.symbol, |owner| owner.member);
    // The compiler calls these by name.
    let is_hook = match module.source.kind {
        SourceKind::Standard => ["builtin_", "fixed_"].iter().any(|prefix| name.as_str().starts_with(prefix)),
        kind => kind == SourceKind::Runtime,
    };
    let is_internal = matches!(decl.kind, DeclKind::Function { linkage: Linkage::Internal, .. });
    !is_internal || decl.is_public || decl.name.symbol == Symbol::MAIN || is_excused(name) || is_hook
}

fn unused_import(module: &Module, import: &Import) -> Finding {
    let diagnostic = module.diagnostic(import.span, format!("unused import `{}`", import.alias.symbol));
    Finding { rule: Rule::UnusedImport, diagnostic: diagnostic.fix("remove it", [module.removal(import.span)]) }
}

fn unused_function(module: &Module, function: &Decl, is_mentioned: bool) -> Finding {
    let name = function.name.span.shifted(function.span.start);
    let diagnostic = module.diagnostic(name, format!("unused function `{}`", function.name.symbol));
    let whole = if function.doc == Span::default() { function.span } else { function.doc.to(function.span) };
    let diagnostic = match is_mentioned {
        true => diagnostic.label("only unused functions call this"),
        false => diagnostic.label("not `pub`, and nothing calls it").fix("remove it", [module.removal(whole)]),
    };
    Finding { rule: Rule::UnusedFunction, diagnostic }
}
