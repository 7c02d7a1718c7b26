//! Hover and signature help: a declaration as it is written, and its doc comment.

use cerune_base::{Span, Symbol};
use cerune_sema::{Mention, MentionKind};
use cerune_syntax::TokenKind;
use cerune_uir::{Decl, DeclKind};
use serde_json::{Value, json};

use crate::cursor::{Before, open_brackets, path_before};
use crate::position::width;
use crate::view::View;

const MOST_LINES: usize = 40;

/// The functions that no source declares: a signature, and what it does.
pub const BUILT_INS: &[(&str, &str)] = &[
    ("print(value: T)", "Writes any value and a line break."),
    ("flush()", "Sends what has been printed on its way."),
    ("panic(message: string)", "Stops the program."),
    (
        "assert(condition: bool, message: string)",
        "Stops the program unless the condition holds. The message may be left out.",
    ),
    ("byte_len(text: string) -> i64", "The number of UTF-8 bytes."),
    ("concat(first: string, second: string) -> string", "The two joined."),
    ("array_len(array: [T]) -> i64", "The number of elements."),
    ("array_copy(array: [T; N]) -> [T]", "A dynamic array of the same elements."),
    (
        "array_copy_range(array: [T], from: i64, to: i64) -> [T]",
        "The elements from `from` up to, but not including, `to`.",
    ),
    ("array_repeat(value: T, count: i64) -> [T]", "A dynamic array of `count` copies."),
    ("build_option(name: string, default: T) -> T", "A constant that `-D name=value` overrides."),
];

pub fn built_in_name(signature: &str) -> &str {
    signature.split('(').next().unwrap_or(signature)
}

fn built_in(name: &str) -> Option<(&'static str, &'static str)> {
    BUILT_INS.iter().copied().find(|(signature, _)| built_in_name(signature) == name)
}

pub fn markdown(text: &str) -> Value {
    json!({ "kind": "markdown", "value": text })
}

/// A function up to its body, and anything else whole.
pub fn heading(view: &View, decl: &Decl) -> String {
    let text = view.slice(decl.span);
    match decl.kind {
        DeclKind::Function { body, .. } => {
            let end = body.get().map_or(text.len(), |body| decl.code.spans[body].start as usize);
            let words: Vec<_> = text.get(..end).unwrap_or(text).split_whitespace().collect();
            words.join(" ").replace("( ", "(").replace(", )", ")").replace(" )", ")").trim_end_matches(';').to_owned()
        }
        DeclKind::Type { is_opaque: true, .. } => text.split('{').next().unwrap_or(text).trim_end().to_owned(),
        _ if text.lines().nth(MOST_LINES).is_some() => {
            text.lines().take(MOST_LINES).chain(["..."]).collect::<Vec<_>>().join("\n")
        }
        _ => text.to_owned(),
    }
}

fn comment_text<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let comments = lines.map_while(|line| line.trim().strip_prefix("//")).map(|line| line.trim_start_matches('/'));
    comments.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect()
}

/// The comment lines directly above the line that starts with what is at `offset`.
pub fn documentation(view: &View, offset: u32) -> String {
    let mut lines = view.slice(Span::new(0, offset)).split('\n').rev();
    if lines.next().is_some_and(|before| !before.trim().is_empty()) {
        return String::new();
    }
    comment_text(lines).into_iter().rev().collect::<Vec<_>>().join("\n")
}

pub fn hover(view: &View, params: &Value) -> Option<Value> {
    let offset = view.offset(params);
    let (span, (code, prose)) = match view.mention_at(offset) {
        Some(mention) => (mention.span, explain(view, mention)?),
        None => {
            let span = word_at(view.text(), offset);
            (span, built_in(view.slice(span)).map(|(code, prose)| (code.to_owned(), prose.to_owned()))?)
        }
    };
    let text = format!("```cerune\n{code}\n```\n\n{prose}");
    Some(json!({ "contents": markdown(text.trim_end()), "range": view.lines().range(span) }))
}

fn word_at(text: &str, offset: u32) -> Span {
    let is_letter = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let (before, after) = text.split_at(offset as usize);
    Span::new(
        before.trim_end_matches(is_letter).len() as u32,
        (text.len() - after.trim_start_matches(is_letter).len()) as u32,
    )
}

/// The code and the prose.
fn explain(view: &View, Mention { target, kind, ty, .. }: Mention) -> Option<(String, String)> {
    let home = view.of(target.file);
    let (name, decl) = (home.slice(target.span), home.decl_at(target.span.start).map(|index| &home.decls()[index]));
    Some(match kind {
        MentionKind::Function | MentionKind::Struct | MentionKind::Enum | MentionKind::Constant => {
            (heading(&home, decl?), documentation(&home, decl?.span.start))
        }
        MentionKind::Alias => {
            let (import, module) = view.imports().find(|(import, _)| import.alias.span == target.span)?;
            (
                view.slice(import.span).to_owned(),
                module.map_or(String::new(), |module| comment_text(module.text().lines()).join("\n")),
            )
        }
        MentionKind::Variant => {
            let rest = home.slice(Span::new(target.span.end, decl?.span.end));
            let fields =
                rest.trim_start().strip_prefix('{').and_then(|_| rest.split_inclusive('}').next()).unwrap_or("");
            (format!("{}::{name}{fields}", decl?.name.symbol), documentation(&home, target.span.start))
        }
        _ => {
            let written = || written_type(&home, decl?, target.span);
            let ty =
                ty.map(|ty| view.unit().type_name(ty)).or_else(written).map_or(String::new(), |ty| format!(": {ty}"));
            (
                format!("{name}{ty}"),
                if kind == MentionKind::Field { documentation(&home, target.span.start) } else { String::new() },
            )
        }
    })
}

/// The annotation of the local or field that `decl` declares at `name`.
pub fn written_type(view: &View, decl: &Decl, name: Span) -> Option<String> {
    let locals = decl.code[decl.locals].iter().map(|local| (local.name, local.annotation));
    let variants = if let DeclKind::Type { variants, .. } = decl.kind { &decl.code[variants] } else { &[] };
    let fields = variants.iter().flat_map(|variant| &decl.code[variant.fields]).map(|field| (field.name, field.ty));
    let (_, ty) = locals.chain(fields).find(|(declared, _)| declared.span.shifted(decl.span.start) == name)?;
    Some(view.slice(decl.code.spans[ty.get()?].shifted(decl.span.start)).to_owned())
}

pub fn signature_help(view: &View, params: &Value) -> Option<Value> {
    let Before { tokens, .. } = Before::new(view, view.offset(params));
    let mut calls = open_brackets(&tokens).filter(|&(at, _)| tokens[at].kind == TokenKind::OpenParen);
    let ((label, prose), active) = calls.find_map(|(at, commas)| {
        // The receiver of a method is its first argument.
        if let [.., dot, name] = tokens[..at]
            && dot.kind == TokenKind::Dot
        {
            return Some((explain(view, view.mention_at(name.span.start)?)?, commas + 1));
        }
        let keyword =
            tokens[..at].last().filter(|token| token.kind.is_keyword()).map(|token| Symbol::intern(token.kind.name()));
        Some((callee(view, &keyword.map_or_else(|| path_before(&tokens[..at]), |word| vec![word]))?, commas))
    })?;
    let parameters: Vec<_> = parameter_ranges(&label)
        .into_iter()
        .map(|range| json!({ "label": range.map(|at| width(&label[..at])) }))
        .collect();
    // Every further argument of a variadic function belongs to its `...`.
    let active = if label.contains("...)") { active.min(parameters.len().saturating_sub(1)) } else { active };
    let signature = json!({ "label": label, "documentation": markdown(&prose), "parameters": parameters });
    Some(json!({ "signatures": [signature], "activeSignature": 0, "activeParameter": active }))
}

fn callee(view: &View, path: &[Symbol]) -> Option<(String, String)> {
    match view.look_up(path, |kind| matches!(kind, DeclKind::Function { .. })) {
        Some((home, decl)) => Some((heading(&home, decl), documentation(&home, decl.span.start))),
        None => built_in(path.first().filter(|_| path.len() == 1)?.as_str())
            .map(|(label, prose)| (label.to_owned(), prose.to_owned())),
    }
}

/// The bytes of each parameter in a function's heading.
fn parameter_ranges(heading: &str) -> Vec<[usize; 2]> {
    let (mut ranges, mut depth, mut start) = (Vec::new(), 0, heading.find('(').map_or(heading.len(), |at| at + 1));
    for (at, byte) in heading.bytes().enumerate().skip(start) {
        match byte {
            b'<' | b'[' | b'(' => depth += 1,
            b'>' if heading[..at].ends_with('-') => {}
            b')' if depth > 0 => depth -= 1,
            b'>' | b']' => depth -= 1,
            b',' | b')' if depth == 0 => {
                ranges.extend((at > start).then_some([start + usize::from(heading[start..].starts_with(' ')), at]));
                start = at + 1;
                if byte == b')' {
                    break;
                }
            }
            _ => {}
        }
    }
    ranges
}
