//! The names that a file declares, and the rules that concern a file as a whole.

use std::sync::{Arc, OnceLock};

use cerune_base::{Diagnostic, FileId, Location, Map, SourceFile, Span, Symbol};
use cerune_hir::DeclId;
use cerune_uir::{self as uir, DeclKind, Linkage};

use crate::neighbours::{MOST_SEARCHED_WHOLE, Neighbours};
use crate::wording;

pub(crate) struct File {
    pub id: FileId,
    pub source: SourceFile,
    pub uir: Arc<uir::File>,
    pub imports: Vec<Option<FileId>>,
    /// One for each of `uir.decls`.
    pub decls: Vec<DeclId>,
    /// Its place in file order.
    pub rank: u32,
    pub scope: OnceLock<Scope>,
    /// What [`uir::fill_in`] makes of it, if it has outlines.
    pub filled: OnceLock<Option<(uir::File, Vec<Diagnostic>)>>,
}

#[derive(Default)]
pub(crate) struct Scope {
    entries: Map<Symbol, Entry>,
    /// The functions under each type, by its name and theirs.
    members: Map<(Symbol, Symbol), DeclId>,
    pub has_constants: bool,
    clashes: Vec<Diagnostic>,
    /// Made when advice is first wanted.
    neighbours: OnceLock<Neighbours>,
}

/// What one spelling means in each namespace. Of two declarations that clash in one, the first counts.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub function: DeclId,
    pub ty: DeclId,
    pub constant: DeclId,
    /// The number of the import.
    pub alias: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Namespace {
    Function,
    Type,
    Constant,
}

impl Namespace {
    pub const ALL: [Self; 3] = [Self::Function, Self::Type, Self::Constant];

    pub fn of(kind: DeclKind) -> Option<Self> {
        match kind {
            DeclKind::Function { .. } => Some(Self::Function),
            DeclKind::Type { .. } => Some(Self::Type),
            DeclKind::Constant { .. } => Some(Self::Constant),
            DeclKind::Test { .. } | DeclKind::TopLevel { .. } => None,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Type => "type",
            Self::Constant => "constant",
        }
    }

    fn clashes_with(self, other: Self) -> bool {
        self == other || self == Self::Constant || other == Self::Constant
    }
}

impl Entry {
    const EMPTY: Self = Self { function: DeclId::NONE, ty: DeclId::NONE, constant: DeclId::NONE, alias: None };

    #[inline]
    pub fn get(mut self, namespace: Namespace) -> Option<DeclId> {
        self.slot(namespace).get()
    }

    #[inline]
    fn slot(&mut self, namespace: Namespace) -> &mut DeclId {
        match namespace {
            Namespace::Function => &mut self.function,
            Namespace::Type => &mut self.ty,
            Namespace::Constant => &mut self.constant,
        }
    }
}

impl Scope {
    #[inline]
    pub fn member(&self, owner: Symbol, name: Symbol) -> Option<DeclId> {
        self.members.get(&(owner, name)).copied()
    }

    pub fn has_clashes(&self) -> bool {
        !self.clashes.is_empty()
    }

    #[inline]
    pub fn get(&self, name: Symbol) -> Entry {
        self.entries.get(&name).copied().unwrap_or(Entry::EMPTY)
    }
}

impl File {
    #[inline]
    pub fn scope(&self) -> &Scope {
        self.scope.get_or_init(|| self.declare_names())
    }

    pub fn at(&self, span: Span) -> Location {
        Location { file: self.id, span }
    }

    pub fn name_location(&self, decl: &uir::Decl) -> Location {
        self.at(decl.name.span.shifted(decl.span.start))
    }

    /// The declarations of one namespace, in source order.
    pub fn declared_in(&self, namespace: Namespace) -> impl Iterator<Item = &uir::Decl> {
        self.uir.decls.iter().filter(move |decl| Namespace::of(decl.kind) == Some(namespace))
    }

    /// Those of [`Self::declared_in`] that `name` may be a misspelling of.
    pub fn spelled_like(&self, namespace: Namespace, name: &str) -> Vec<&uir::Decl> {
        let decls = &self.uir.decls;
        if decls.len() <= MOST_SEARCHED_WHOLE {
            return self.declared_in(namespace).collect();
        }
        let around = self.scope().neighbours.get_or_init(|| Neighbours::new(decls)).around(decls, namespace, name);
        around.into_iter().map(|at| &decls[at]).filter(|decl| Namespace::of(decl.kind) == Some(namespace)).collect()
    }

    fn declare_names(&self) -> Scope {
        let mut scope = Scope::default();
        scope.entries.reserve(self.uir.imports.len() + self.decls.len());
        for (number, import) in self.uir.imports.iter().enumerate() {
            let (name, at) = (import.alias.symbol, self.at(import.alias.span));
            let entry = scope.entries.entry(name).or_insert(Entry::EMPTY);
            let first = *entry.alias.get_or_insert(number as u32) as usize;
            if first != number && name != Symbol::MISSING {
                let first = self.at(self.uir.imports[first].alias.span);
                scope.clashes.push(wording::clash(at, "import alias", name, "import alias", first));
            } else if name.is_primitive()
                || matches!(name, Symbol::INFER | Symbol::CONVERT | Symbol::BYTE_LEN | Symbol::ARRAY_LEN)
            {
                scope.clashes.push(wording::reserved(at, "import alias", name));
            }
        }
        let mut indices: Option<Map<DeclId, usize>> = None;
        for (decl, &id) in self.uir.decls.iter().zip(&self.decls) {
            let name = decl.name.symbol;
            let Some(namespace) = Namespace::of(decl.kind).filter(|_| name != Symbol::MISSING) else { continue };
            let (noun, at) = (namespace.noun(), self.name_location(decl));
            let entry = scope.entries.entry(name).or_insert(Entry::EMPTY);
            let rivals = Namespace::ALL.into_iter().filter(|&other| namespace.clashes_with(other));
            if let Some((other, first)) = rivals.filter_map(|other| Some((other, entry.get(other)?))).next() {
                let index = indices.get_or_insert_with(|| self.decls.iter().copied().zip(0..).collect())[&first];
                let first = self.name_location(&self.uir.decls[index]);
                scope.clashes.push(wording::clash(at, noun, name, other.noun(), first));
            } else if let Some(number) = entry.alias {
                let first = self.at(self.uir.imports[number as usize].alias.span);
                scope.clashes.push(wording::clash(at, noun, name, "import alias", first));
            } else if name.is_primitive() || (name.is_builtin() && namespace != Namespace::Type) {
                scope.clashes.push(wording::reserved(at, noun, name));
            }
            let slot = entry.slot(namespace);
            *slot = slot.get().unwrap_or(id);
            scope.has_constants |= namespace == Namespace::Constant;
            if let Some(owner) = decl.owner_name() {
                scope.members.entry((owner.symbol, decl.owner.member)).or_insert(id);
            }
        }
        scope
    }

    /// The errors that need no types: clashes, and what may stand only in the entry file.
    pub fn check(&self, is_entry: bool, v02_only: bool, errors: &mut Vec<Diagnostic>) {
        errors.extend_from_slice(&self.scope().clashes);
        if is_entry {
            errors.extend(self.check_main());
        } else if !self.source.kind.is_bundled() {
            errors.extend(self.uir.decls.iter().filter_map(|decl| self.check_imported(decl)));
        }
        if v02_only && !self.source.kind.is_bundled() {
            errors.extend(self.uir.extensions.iter().map(|used| wording::extension(self.at(used.span), used.name)));
            for import in self.uir.imports.iter().filter(|import| is_added_module(&import.path)) {
                errors.push(wording::extension(self.at(import.path_span), &format!("the module `{}`", import.path)));
            }
        }
    }

    /// The first top-level statement, unless it is only the debris of a syntax error.
    fn first_statement(&self) -> Option<Location> {
        let decl = self.uir.decls.last().filter(|decl| !decl.has_errors)?;
        let DeclKind::TopLevel { body } = decl.kind else { return None };
        let uir::Node::Block { statements } = decl.code.nodes[body] else { return None };
        let first = *decl.code.lists[statements].first()?;
        Some(self.at(decl.code.spans[first].shifted(decl.span.start)))
    }

    fn check_main(&self) -> Option<Diagnostic> {
        self.scope().get(Symbol::MAIN).function.get()?;
        let is_main = |decl: &uir::Decl| {
            Namespace::of(decl.kind) == Some(Namespace::Function) && decl.name.symbol == Symbol::MAIN
        };
        let index = self.uir.decls.iter().position(is_main)?;
        let main = &self.uir.decls[index];
        let at = self.name_location(main);
        if let Some(statement) = self.first_statement() {
            let error = Diagnostic::new(statement, "a program has either top-level statements or `fn main`, not both");
            return Some(error.label("move this into `main`").related(at, "`main` is declared here"));
        }
        let is_plain = matches!(main.kind, DeclKind::Function { linkage: Linkage::Internal, params: 0, .. });
        let is_right = is_plain && main.generics.is_empty();
        (!is_right && !self.whole().decls[index].has_errors).then(|| wording::bad_main(at))
    }

    fn check_imported(&self, decl: &uir::Decl) -> Option<Diagnostic> {
        match decl.kind {
            DeclKind::TopLevel { .. } => Some(
                Diagnostic::new(self.first_statement()?, "an imported file may hold no statements")
                    .note("nothing runs on import; put them in a `pub fn` and call that"),
            ),
            DeclKind::Function { linkage: Linkage::Export, .. } => {
                Some(Diagnostic::new(self.name_location(decl), "an `export fn` must be in the entry file"))
            }
            _ => None,
        }
    }
}

/// The functions of each standard module of v0.2.
const V02_LIBRARY: &[(&str, &[&str])] = &[
    ("std:env", &["arg_count", "arg"]),
    ("std:num", &["parse_i64"]),
    ("std:io", &["read_line"]),
    ("std:fs", &["read_text", "write_new"]),
    ("std:fs::bytes", &["read_bytes", "write_bytes_new"]),
    ("std:process", &[]),
    ("std:process::run", &["run"]),
];

fn is_added_module(path: &str) -> bool {
    let is_new = || V02_LIBRARY.iter().all(|&(module, _)| module != path);
    path.starts_with("pkg:") || (cerune_stdlib::module_names().any(|name| name == path) && is_new())
}

/// Whether `module` is a standard module of v0.2 that lacked this function.
pub(crate) fn is_added_function(module: &str, name: &str) -> bool {
    V02_LIBRARY.iter().any(|&(known, functions)| known == module && !functions.contains(&name))
}
