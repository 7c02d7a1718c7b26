//! One file of one checked program, and what can be asked of it.

use std::path::PathBuf;

use cerune_base::{FileId, SourceFile, SourceKind, Span, Symbol};
use cerune_driver::Compilation;
use cerune_sema::{Inspection, Mention, Unit};
use cerune_uir::{Decl, DeclKind, Node};
use lsp_types::{Location, Position, Uri};
use rayon::prelude::*;

use crate::position::{Lines, uri_of};
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub workspace: &'a Workspace,
    pub program: &'a Compilation,
    pub file: FileId,
}

pub fn covers(span: Span, offset: u32) -> bool {
    (span.start..=span.end).contains(&offset)
}

impl<'a> View<'a> {
    pub fn of(&self, file: FileId) -> Self {
        Self { file, ..*self }
    }

    pub fn unit(&self) -> &'a Unit {
        self.program.unit()
    }

    pub fn source(&self) -> &'a SourceFile {
        self.program.sources().file(self.file)
    }

    pub fn text(&self) -> &'a str {
        self.source().text.as_str()
    }

    pub fn slice(&self, span: Span) -> &'a str {
        self.text().get(span.range()).unwrap_or("")
    }

    pub fn path(&self) -> PathBuf {
        self.program
            .sources()
            .path(self.file)
            .map_or_else(|| self.workspace.copy_of(&self.source().name), PathBuf::from)
    }

    pub fn lines(&self) -> Lines<'a> {
        Lines { text: &self.source().text, is_open: self.workspace.documents.contains_key(&self.path()) }
    }

    /// For a bundled module, that of a copy, which is written if need be.
    pub fn uri(&self) -> Uri {
        let path = self.path();
        if self.source().kind.is_bundled() {
            self.workspace.storage.provide(&path, self.text());
        }
        self.workspace.documents.get(&path).map_or_else(|| uri_of(&path), |document| document.uri.clone())
    }

    pub fn location(&self, span: Span) -> Location {
        Location { uri: self.uri(), range: self.lines().range(span) }
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.lines().offset(position)
    }

    /// The user's own files are, and those of a dependency that is a folder of theirs.
    pub fn is_editable(&self) -> bool {
        match self.source().kind {
            SourceKind::Package => !self.workspace.storage.is_fetched(&self.path()),
            kind => kind == SourceKind::User,
        }
    }

    pub fn decls(&self) -> &'a [Decl] {
        &self.unit().syntax_of(self.file).0.decls
    }

    /// Each import, and its file if it has one.
    pub fn imports(&self) -> impl Iterator<Item = (&'a cerune_uir::Import, Option<Self>)> + use<'a> {
        let ((uir, files), this) = (self.unit().syntax_of(self.file), *self);
        uir.imports.iter().zip(files).map(move |(import, file)| (import, file.map(|file| this.of(file))))
    }

    pub fn aliased(&self, alias: Symbol) -> Option<Self> {
        self.imports().find(|(import, _)| import.alias.symbol == alias)?.1
    }

    pub fn prelude(&self) -> Option<Self> {
        self.program
            .sources()
            .all()
            .iter()
            .map(|&file| self.of(file))
            .find(|view| view.source().name == cerune_stdlib::PRELUDE)
    }

    /// The declaration that `offset` lies in, or that was left unfinished before it; or else the top-level statements.
    pub fn decl_at(&self, offset: u32) -> Option<usize> {
        let is_script = |decl: &Decl| matches!(decl.kind, DeclKind::TopLevel { .. });
        let before = self.decls().iter().rposition(|decl| !is_script(decl) && decl.span.start <= offset);
        let is_inside = |&index: &usize| {
            let decl = &self.decls()[index];
            offset <= decl.span.end || decl.has_errors && self.slice(Span::new(decl.span.end, offset)).trim().is_empty()
        };
        before.filter(is_inside).or_else(|| self.decls().iter().rposition(is_script))
    }

    pub fn inspect_at(&self, offset: u32) -> Inspection {
        self.decl_at(offset).map(|index| self.unit().inspect(self.file, index)).unwrap_or_default()
    }

    /// The type of what stands before a `.` and ends here.
    pub fn receiver_ending_at(&self, end: u32) -> Option<cerune_hir::TypeId> {
        self.inspect_at(end).receivers.into_iter().rfind(|(span, _)| span.end == end).map(|(_, ty)| ty)
    }

    /// The mentions in the declarations that `is_wanted`, by position. An import's own alias is one.
    pub fn mentions(&self, is_wanted: impl Fn(&Decl) -> bool + Sync) -> Vec<Mention> {
        let (unit, file) = (self.unit(), self.file);
        let wanted = self.decls().par_iter().enumerate().filter(|(_, decl)| is_wanted(decl));
        let mut mentions: Vec<_> = wanted.flat_map_iter(|(index, _)| unit.inspect(file, index).mentions).collect();
        mentions.extend(self.aliases());
        mentions.sort_by_key(|mention| mention.span);
        mentions
    }

    fn aliases(&self) -> impl Iterator<Item = Mention> {
        self.imports().map(|(import, _)| {
            let target = cerune_base::Location { file: self.file, span: import.alias.span };
            Mention { span: target.span, target, kind: cerune_sema::MentionKind::Alias, ty: None }
        })
    }

    /// Where the short form of a field makes two, the variable.
    pub fn mention_at(&self, offset: u32) -> Option<Mention> {
        self.inspect_at(offset)
            .mentions
            .into_iter()
            .rev()
            .chain(self.aliases())
            .find(|mention| covers(mention.span, offset))
    }

    /// The struct or enum that `path` names, by way of any type aliases, and its file.
    pub fn type_named(&self, path: &[Symbol]) -> Option<(Self, &'a Decl)> {
        // Aliases that need each other are an error, and still here.
        const MOST_ALIASES: usize = 64;
        let find = |view: Self, path: &[Symbol]| view.look_up(path, |kind| matches!(kind, DeclKind::Type { .. }));
        let step = |&(home, decl): &(Self, &'a Decl)| {
            let DeclKind::Type { is_alias: true, variants, .. } = decl.kind else { return None };
            let code = &*decl.code;
            let Node::Path(target) = code.nodes[code[code[variants][0].fields][0].ty] else { return None };
            find(home, &code[code.paths[target].names].iter().map(|name| name.symbol).collect::<Vec<_>>())
        };
        let mut chain = std::iter::successors(find(*self, path), step).take(MOST_ALIASES);
        chain.find(|(_, decl)| matches!(decl.kind, DeclKind::Type { is_alias: false, .. }))
    }

    /// The declaration that `path` names and that `is_kind`, and its file.
    pub fn look_up(&self, path: &[Symbol], is_kind: impl Fn(DeclKind) -> bool) -> Option<(Self, &'a Decl)> {
        let within = |view: Self, name| {
            Some((view, view.decls().iter().find(|decl| decl.name.symbol == name && is_kind(decl.kind))?))
        };
        match *path {
            [name] => within(*self, name).or_else(|| within(self.prelude()?, name)),
            [alias, name] if let Some(module) = self.aliased(alias) => {
                within(module, name).filter(|(_, decl)| decl.is_public)
            }
            [ref owner @ .., last, member] if owner.len() <= 1 => {
                let (home, ty) = self.type_named(&[owner, &[last]].concat())?;
                within(home, Symbol::intern(&format!("{}::{member}", ty.name.symbol)))
            }
            _ => None,
        }
    }
}
