//! Errors as the editor shows them, their quick fixes, and formatting.

use std::collections::BTreeMap;

use cerune_base::{Diagnostic, Span};
use serde_json::{Value, json};

use crate::view::View;
use crate::workspace::Workspace;

const ERROR: u8 = 1;

/// What the editor shows now, by URI.
#[derive(Default)]
pub struct Published(BTreeMap<String, Vec<Value>>);

impl Published {
    /// The parameters of each notification that brings the editor up to date. A changed document always gets one.
    pub fn news(&mut self, workspace: &mut Workspace) -> Vec<Value> {
        let mut now: BTreeMap<_, Vec<_>> = self.0.keys().map(|uri| (uri.clone(), Vec::new())).collect();
        for (place, program) in workspace.programs.iter().enumerate() {
            for errors in program.diagnostics().chunk_by(|left, right| left.location.file == right.location.file) {
                let view = View { workspace, program, file: errors[0].location.file };
                // A file that two programs share speaks through the first.
                if workspace.programs[..place].iter().all(|earlier| workspace.find(earlier, &view.path()).is_none()) {
                    now.insert(view.uri(), errors.iter().map(|error| translate(&view, error)).collect());
                }
            }
        }
        let mut versions = BTreeMap::new();
        for (path, document) in &mut workspace.documents {
            let start = json!({ "line": 0, "character": 0 });
            let failure = workspace.failures.get(path).map(
                |message| json!({ "range": { "start": start, "end": start }, "severity": ERROR, "message": message }),
            );
            now.entry(document.uri.clone()).or_default().extend(failure);
            versions.insert(document.uri.clone(), (document.version.clone(), std::mem::take(&mut document.is_new)));
        }
        let is_news = |(uri, errors): &(&String, &Vec<Value>)| {
            versions.get(*uri).is_some_and(|known| known.1)
                || self.0.get(*uri).map_or(&[][..], Vec::as_slice) != *errors
        };
        let notify = |(uri, errors): (&String, _)| {
            let mut params = json!({ "uri": uri, "diagnostics": errors });
            versions.get(uri).inspect(|(version, _)| params["version"] = version.clone());
            params
        };
        let news = now.iter().filter(is_news).map(notify).collect();
        now.retain(|_, errors| !errors.is_empty());
        self.0 = now;
        news
    }
}

fn translate(view: &View, error: &Diagnostic) -> Value {
    let related = error.related.iter().map(|label| json!({ "location": view.of(label.location.file).location(label.location.span), "message": label.text }));
    json!({
        "range": view.lines().range(error.location.span),
        "severity": ERROR,
        "source": "cerune",
        "message": ([std::slice::from_ref(&error.message), &error.notes].concat().join("\n")),
        "relatedInformation": related.collect::<Value>(),
    })
}

pub fn quick_fixes(view: &View, params: &Value) -> Option<Value> {
    let (lines, asked) = (view.lines(), view.lines().span(&params["range"]));
    let is_near = |error: &&Diagnostic| {
        error.location.file == view.file
            && error.location.span.start <= asked.end
            && asked.start <= error.location.span.end
    };
    let fixes = view.program.diagnostics().iter().filter(is_near).filter_map(|error| {
        let fix = error.fix.as_ref().filter(|fix| !fix.edits.is_empty())?;
        let edits: Value = fix.edits.iter().map(|edit| lines.edit(edit.span, &edit.text)).collect();
        Some(json!({ "title": fix.title, "kind": "quickfix", "isPreferred": true, "diagnostics": [translate(view, error)], "edit": { "changes": { view.uri(): edits } } }))
    });
    Some(fixes.collect())
}

/// One edit, from the first line that changes through the last. A file with a syntax error is left alone.
pub fn format(view: &View, _: &Value) -> Option<Value> {
    let (old, new) = (view.text(), cerune_fmt::format(view.file, view.text(), cerune_fmt::LetStyle::Preserve).ok()?);
    let same = |(old, new): (&str, &str)| (old == new).then_some(old.len());
    let start: usize = old.split_inclusive('\n').zip(new.split_inclusive('\n')).map_while(same).sum();
    let end: usize =
        old[start..].split_inclusive('\n').rev().zip(new[start..].split_inclusive('\n').rev()).map_while(same).sum();
    let edit = || view.lines().edit(Span::new(start as u32, (old.len() - end) as u32), &new[start..new.len() - end]);
    Some((old != new).then(edit).into_iter().collect())
}
