//! From a name to its declaration, and from there to every use.

use std::path::PathBuf;

use cerune_base::{Platform, Span};
use cerune_driver::Compilation;
use cerune_sema::{Mention, MentionKind};
use lsp_types::{DocumentHighlight, Location, TextDocumentContentParams, TextDocumentContentResult};

use crate::Answer;
use crate::params::At;
use crate::view::{View, covers};
use crate::workspace::Workspace;

/// A declaration, named so that it is the same in every program.
#[derive(Clone)]
pub struct Subject {
    pub path: PathBuf,
    pub span: Span,
    pub name: String,
    pub kind: MentionKind,
}

/// One place at which a subject is written.
pub struct Use {
    pub span: Span,
    /// The name stands for a field and a variable at once, as in `Point { x }`.
    pub is_short_form: bool,
}

impl Subject {
    pub fn of(view: &View, mention: Mention) -> Self {
        let home = view.of(mention.target.file);
        Self {
            path: home.path(),
            span: mention.target.span,
            name: home.slice(mention.target.span).to_owned(),
            kind: mention.kind,
        }
    }

    fn is_local(&self) -> bool {
        use MentionKind::{Alias, Generic, Label, Parameter, Variable};
        matches!(self.kind, Variable | Parameter | Generic | Alias | Label)
    }

    /// The programs, beside those that are open, that may use it.
    pub fn other_programs(&self, workspace: &Workspace) -> Vec<Compilation> {
        if self.is_local() { Vec::new() } else { workspace.other_programs(&self.path, &self.name) }
    }

    /// The files of `programs` that use it, its own included.
    pub fn users<'a>(
        &self,
        workspace: &'a Workspace,
        programs: impl Iterator<Item = &'a Compilation>,
    ) -> Vec<(View<'a>, Vec<Use>)> {
        let files = workspace.user_files(programs.filter(|program| workspace.find(program, &self.path).is_some()));
        let files = files.into_iter().filter(|view| !self.is_local() || view.path() == self.path);
        files.map(|view| (view, self.uses_in(&view))).filter(|(_, uses)| !uses.is_empty()).collect()
    }

    fn uses_in(&self, view: &View) -> Vec<Use> {
        let Some(home) = view.workspace.find(view.program, &self.path) else { return Vec::new() };
        let text = view.text();
        let mentions = view.mentions(|decl| text.get(decl.span.range()).is_some_and(|text| text.contains(&self.name)));
        let at_one_place = mentions.chunk_by(|left, right| left.span == right.span);
        let ours = at_one_place.filter(|all| {
            all.iter().any(|mention| mention.target.file == home.file && mention.target.span == self.span)
        });
        ours.map(|all| Use { span: all[0].span, is_short_form: all.len() > 1 }).collect()
    }
}

pub fn definition(view: &View, At { position, .. }: At) -> Option<Location> {
    let offset = view.offset(position);
    if let Some((_, module)) = view.imports().find(|(import, _)| covers(import.span, offset)) {
        return Some(module?.location(Span::default()));
    }
    let target = view.mention_at(offset)?.target;
    Some(view.of(target.file).location(target.span))
}

/// The text of a bundled module, for a client that cannot read its copy.
pub fn bundled_text(workspace: &Workspace, asked: TextDocumentContentParams) -> Answer<TextDocumentContentResult> {
    let name = workspace.bundled_at(&workspace.path_of(&asked.uri));
    let text = name.and_then(|name| cerune_stdlib::source(name, Platform::Hosted));
    Ok(TextDocumentContentResult { text: text.ok_or_else(|| format!("`{}` is no standard module", asked.uri))?.into() })
}

pub fn highlights(view: &View, At { position, .. }: At) -> Option<Vec<DocumentHighlight>> {
    let (uses, lines) = (Subject::of(view, view.mention_at(view.offset(position))?).uses_in(view), view.lines());
    Some(uses.iter().map(|found| DocumentHighlight { range: lines.range(found.span), kind: None }).collect())
}

pub fn references(view: &View, At { position, context }: At) -> Option<Vec<Location>> {
    let (workspace, subject) = (view.workspace, Subject::of(view, view.mention_at(view.offset(position))?));
    let wants_declaration = context.and_then(|context| context.include_declaration).unwrap_or(true);
    let (others, mut found) = (subject.other_programs(workspace), Vec::new());
    for (user, uses) in subject.users(workspace, workspace.programs.iter().chain(&others)) {
        let (uri, lines, is_home) = (user.uri(), user.lines(), user.path() == subject.path);
        let wanted = uses.iter().filter(|found| wants_declaration || !is_home || found.span != subject.span);
        found.extend(wanted.map(|found| Location { uri: uri.clone(), range: lines.range(found.span) }));
    }
    Some(found)
}
