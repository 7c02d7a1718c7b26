//! Errors and the findings of `lint` as the editor shows them, their quick fixes, and formatting.

use std::collections::BTreeMap;

use cerune_base::{Diagnostic, Span};
use cerune_lint::Rule;
use lsp_types::{
    CodeAction, CodeActionKind, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag,
    PublishDiagnosticsParams, TextEdit, Uri, WorkspaceEdit,
};

use crate::params::{Whole, Within};
use crate::view::View;
use crate::workspace::Workspace;

/// What the editor shows now, by URI.
#[derive(Default)]
pub struct Published(BTreeMap<String, Vec<lsp_types::Diagnostic>>);

impl Published {
    /// The notifications that bring the editor up to date. A changed document always gets one.
    pub fn news(&mut self, workspace: &mut Workspace) -> Vec<PublishDiagnosticsParams> {
        let mut now: BTreeMap<_, Vec<_>> = self.0.keys().map(|uri| (uri.clone(), Vec::new())).collect();
        for (place, program) in workspace.programs.iter().enumerate() {
            for errors in program.diagnostics().chunk_by(|left, right| left.location.file == right.location.file) {
                let view = View { workspace, program, file: errors[0].location.file };
                // A file that two programs share speaks through the first.
                if workspace.programs[..place].iter().all(|earlier| workspace.find(earlier, &view.path()).is_none()) {
                    now.insert(view.uri().0, errors.iter().map(|error| translate(&view, error, None)).collect());
                }
            }
        }
        for (path, document) in &workspace.documents {
            let shown = now.entry(document.uri.0.clone()).or_default();
            shown.extend(workspace.failures.get(path).map(|message| error(message.clone())));
            if let Some(view) = workspace.view_of(path) {
                shown.extend(document.findings.iter().map(|it| translate(&view, &it.diagnostic, Some(it.rule))));
            }
        }
        let documents = workspace.documents.values_mut();
        let versions: BTreeMap<_, _> =
            documents.map(|it| (&it.uri.0, (it.version, std::mem::take(&mut it.is_new)))).collect();
        let is_news = |(uri, shown): &(&String, &Vec<_>)| {
            versions.get(uri).is_some_and(|&(_, is_new)| is_new)
                || self.0.get(*uri).map_or(&[][..], Vec::as_slice) != *shown
        };
        let notify = |(uri, shown): (&String, &Vec<_>)| PublishDiagnosticsParams {
            uri: Uri(uri.clone()),
            version: versions.get(uri).and_then(|&(version, _)| version),
            diagnostics: shown.clone(),
        };
        let news = now.iter().filter(is_news).map(notify).collect();
        now.retain(|_, shown| !shown.is_empty());
        self.0 = now;
        news
    }
}

/// At the start of the file.
fn error(message: String) -> lsp_types::Diagnostic {
    let (severity, source) = (Some(DiagnosticSeverity::Error), Some("cerune".into()));
    lsp_types::Diagnostic { message: message.into(), severity, source, ..Default::default() }
}

/// One that breaks a `rule` of `lint` is a warning.
fn translate(view: &View, diagnostic: &Diagnostic, rule: Option<Rule>) -> lsp_types::Diagnostic {
    let related = diagnostic.related.iter().map(|label| DiagnosticRelatedInformation {
        location: view.of(label.location.file).location(label.location.span),
        message: label.text.clone(),
    });
    // A fix with no edits is advice, which no code action could show.
    let advice = diagnostic.fix.iter().filter(|fix| fix.edits.is_empty()).map(|fix| &fix.title);
    let lines: Vec<_> =
        [&diagnostic.message].into_iter().chain(&diagnostic.notes).chain(advice).map(String::as_str).collect();
    lsp_types::Diagnostic {
        range: view.lines().range(diagnostic.location.span),
        severity: Some(if rule.is_some() { DiagnosticSeverity::Warning } else { DiagnosticSeverity::Error }),
        code: rule.map(|rule| rule.name().to_owned().into()),
        tags: rule.filter(|rule| rule.finds_needless_code()).map(|_| vec![DiagnosticTag::Unnecessary]),
        related_information: Some(related.collect()),
        ..error(lines.join("\n"))
    }
}

pub fn quick_fixes(view: &View, Within { range }: Within) -> Option<Vec<CodeAction>> {
    let (lines, asked) = (view.lines(), view.lines().span(range));
    let errors = view.program.diagnostics().iter().map(|error| (error, None));
    let findings = view.workspace.documents.get(&view.path()).into_iter().flat_map(|document| &document.findings);
    let near = errors.chain(findings.map(|it| (&it.diagnostic, Some(it.rule)))).filter(|(it, _)| {
        it.location.file == view.file && it.location.span.start <= asked.end && asked.start <= it.location.span.end
    });
    let fixes = near.filter_map(|(diagnostic, rule)| {
        let fix = diagnostic.fix.as_ref().filter(|fix| !fix.edits.is_empty())?;
        let edits = fix.edits.iter().map(|edit| lines.edit(edit.span, &edit.text)).collect();
        Some(CodeAction {
            title: fix.title.clone(),
            kind: Some(CodeActionKind::QuickFix),
            is_preferred: Some(true),
            diagnostics: Some(vec![translate(view, diagnostic, rule)]),
            edit: Some(WorkspaceEdit { changes: Some([(view.uri(), edits)].into()), ..Default::default() }),
            ..Default::default()
        })
    });
    Some(fixes.collect())
}

/// One edit, from the first line that changes through the last. A file with a syntax error is left alone.
pub fn format(view: &View, _: Whole) -> Option<Vec<TextEdit>> {
    let (old, new) = (view.text(), cerune_fmt::format(view.file, view.text(), cerune_fmt::LetStyle::Preserve).ok()?);
    let same = |(old, new): (&str, &str)| (old == new).then_some(old.len());
    let start: usize = old.split_inclusive('\n').zip(new.split_inclusive('\n')).map_while(same).sum();
    let end: usize =
        old[start..].split_inclusive('\n').rev().zip(new[start..].split_inclusive('\n').rev()).map_while(same).sum();
    let edit = || view.lines().edit(Span::new(start as u32, (old.len() - end) as u32), &new[start..new.len() - end]);
    Some((old != new).then(edit).into_iter().collect())
}
