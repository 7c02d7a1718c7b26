//! Renaming, which is tried out first: it must bring no new error, and change what no name means.

use std::path::PathBuf;

use cerune_base::{FileId, SourceKind, Span};
use cerune_sema::MentionKind;
use cerune_syntax::{Parser, Source, TokenKind};
use serde_json::{Map, Value, json};

use crate::Answer;
use crate::navigation::{Subject, Use};
use crate::view::View;
use crate::workspace::Workspace;

fn subject_at<'a>(workspace: &'a Workspace, params: &Value) -> Result<(View<'a>, Span, Subject), String> {
    let found = workspace.view(params).and_then(|view| Some((view, view.mention_at(view.offset(params))?)));
    let (view, mention) = found.ok_or("there is nothing here to rename")?;
    if mention.kind == MentionKind::Parameter && view.slice(mention.span) == "self" {
        return Err("a method's receiver is always called `self`".to_owned());
    }
    match view.of(mention.target.file).source() {
        home if home.kind == SourceKind::User => Ok((view, mention.span, Subject::of(&view, mention))),
        home => Err(format!("`{}` belongs to {}", view.slice(mention.span), home.relative_name)),
    }
}

pub fn prepare(workspace: &Workspace, params: &Value) -> Answer {
    subject_at(workspace, params).map(|(view, span, _)| view.lines().range(span))
}

pub fn rename(workspace: &Workspace, params: &Value) -> Answer {
    let ((_, _, subject), name) = (subject_at(workspace, params)?, params["newName"].as_str().unwrap_or(""));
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
    let (mut changes, mut texts, mut count) = (Map::new(), Vec::<(PathBuf, String)>::new(), 0);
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
    for program in programs().filter(|program| workspace.find(program, &subject.path).is_some()) {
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
    Ok(json!({ "changes": changes }))
}
