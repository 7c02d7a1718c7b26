//! Renaming, which is tried out first: it must bring no new error, and change what no name means.

use std::collections::HashMap;
use std::path::PathBuf;

use cerune_base::{FileId, Span};
use cerune_sema::MentionKind;
use cerune_syntax::{Parser, Source, TokenKind};
use cerune_uir::{Decl, Node};
use lsp_types::{Range, RenameParams, TextDocumentPositionParams, WorkspaceEdit};

use crate::Answer;
use crate::navigation::{Subject, Use};
use crate::view::View;
use crate::workspace::Workspace;

fn subject_at<'a>(workspace: &'a Workspace, at: &TextDocumentPositionParams) -> Answer<(View<'a>, Span, Subject)> {
    let found =
        workspace.view(&at.text_document.uri).and_then(|view| Some((view, view.mention_at(view.offset(at.position))?)));
    let (view, mention) = found.ok_or("there is nothing here to rename")?;
    if mention.kind == MentionKind::Parameter && view.slice(mention.span) == "self" {
        return Err("a method's receiver is always called `self`".to_owned());
    }
    match view.of(mention.target.file) {
        home if home.is_editable() => Ok((view, mention.span, Subject::of(&view, mention))),
        home => Err(format!("`{}` belongs to {}", view.slice(mention.span), home.source().relative_name)),
    }
}

pub fn prepare(workspace: &Workspace, at: TextDocumentPositionParams) -> Answer<Range> {
    subject_at(workspace, &at).map(|(view, span, _)| view.lines().range(span))
}

pub fn rename(workspace: &Workspace, asked: RenameParams) -> Answer<WorkspaceEdit> {
    let ((_, _, subject), name) =
        (subject_at(workspace, &asked.text_document_position_params)?, asked.new_name.as_str());
    let mut parser = Parser::default();
    if !matches!(&parser.parse(Source::whole(FileId::NONE, name)).tokens[..], [only, _] if only.kind == TokenKind::Name && only.span.range() == (0..name.len()))
    {
        return Err(format!("`{name}` is not a name"));
    }
    let replacement = |found: &Use| match (found.is_short_form, subject.kind) {
        (false, _) => name.to_owned(),
        (true, MentionKind::Field) => format!("{name}: {}", subject.name),
        (true, _) => format!("{}: {name}", subject.name),
    };

    let others = subject.other_programs(workspace);
    let programs = || workspace.programs.iter().chain(&others);
    let holders = || programs().filter(|program| workspace.find(program, &subject.path).is_some());
    if is_member(workspace, &subject) {
        workspace.user_files(holders()).iter().try_for_each(|view| refuse_open_use(view, &subject.name))?;
    }
    let (mut changes, mut texts, mut count) = (HashMap::new(), Vec::<(PathBuf, String)>::new(), 0);
    let mut renamed = Subject { name: name.to_owned(), ..subject.clone() };
    for (view, uses) in subject.users(workspace, programs()) {
        let (lines, mut text, mut copied) = (view.lines(), String::new(), 0);
        for found in &uses {
            text.extend([&view.text()[copied..found.span.start as usize], &replacement(found)]);
            copied = found.span.end as usize;
            if found.span == subject.span && view.path() == subject.path {
                renamed.span = Span::new((text.len() - name.len()) as u32, text.len() as u32);
            }
        }
        count += uses.len();
        texts.push((view.path(), text + &view.text()[copied..]));
        changes.insert(view.uri(), uses.iter().map(|found| lines.edit(found.span, &replacement(found))).collect());
    }

    let mut trials = Vec::new();
    for program in holders() {
        let trial = workspace.open_with(&program.options.entry, &texts).map_err(|error| error.0)?;
        if let Some(error) =
            trial.diagnostics().iter().find(|_| trial.diagnostics().len() > program.diagnostics().len())
        {
            return Err(format!("renaming to `{name}` would break the program: {}", error.message));
        }
        if program.main().is_some() && trial.main().is_none() {
            return Err("`main` is where the program starts: under another name, nothing would run".to_owned());
        }
        trials.push(trial);
    }
    if renamed.users(workspace, trials.iter()).iter().map(|(_, uses)| uses.len()).sum::<usize>() != count {
        return Err(format!("`{name}` would hide, or be hidden by, another `{name}`"));
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..Default::default() })
}

/// Whether it may follow a `.`.
fn is_member(workspace: &Workspace, subject: &Subject) -> bool {
    let is_it = |decl: &Decl| decl.is_method() && decl.name.span.shifted(decl.span.start) == subject.span;
    subject.kind == MentionKind::Field
        || workspace.view_of(&subject.path).is_some_and(|home| home.decls().iter().any(is_it))
}

/// Fails if generic code has `.name` after a value whose type no instance tells, since that may or may not be a use.
fn refuse_open_use(view: &View, name: &str) -> Answer<()> {
    let generic = view.decls().iter().enumerate().filter(|(_, decl)| !decl.generics.is_empty());
    for (index, decl) in generic.filter(|(_, decl)| view.slice(decl.span).contains(name)) {
        let (code, mentions) = (&*decl.code, view.unit().inspect(view.file, index).mentions);
        let members =
            code[decl.nodes].iter().zip(&code.spans.rows[decl.nodes.range()]).filter_map(|(node, span)| match *node {
                Node::Field { base, name: own } if own.as_str() == name => {
                    Some(Span::new(code.spans[base].end, span.end))
                }
                Node::MethodCall { callee, .. } => Some(code[code.paths[callee].names][0])
                    .filter(|own| own.symbol.as_str() == name)
                    .map(|own| own.span),
                _ => None,
            });
        let is_known = |span: &Span| {
            let next = mentions.get(mentions.partition_point(|mention| mention.span.start < span.start));
            next.is_some_and(|mention| mention.span.end <= span.end)
        };
        if let Some(span) = members.map(|span| span.shifted(decl.span.start)).find(|span| !is_known(span)) {
            let (file, line) = (&view.source().relative_name, view.lines().position(span.end).line + 1);
            return Err(format!(
                "`{}` may use this at {file}:{line}, and has no instance that would tell; call it in a test first",
                decl.name.symbol
            ));
        }
    }
    Ok(())
}
