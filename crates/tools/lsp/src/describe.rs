//! Hover: a declaration as it is written, and its doc comment.

use cerune_base::Span;
use cerune_sema::{Mention, MentionKind};
use cerune_uir::{Decl, DeclKind};
use lsp_types::{Hover, MarkupContent, MarkupKind};

use crate::params::At;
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

pub fn built_in(name: &str) -> Option<(&'static str, &'static str)> {
    BUILT_INS.iter().copied().find(|(signature, _)| built_in_name(signature) == name)
}

pub fn markdown(text: &str) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value: text.to_owned() }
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

pub fn hover(view: &View, At { position, .. }: At) -> Option<Hover> {
    let offset = view.offset(position);
    let (span, (code, prose)) = match view.mention_at(offset) {
        Some(mention) => (mention.span, explain(view, mention)?),
        None => {
            let span = word_at(view.text(), offset);
            let built_in = built_in(view.slice(span)).map(|(code, prose)| (code.to_owned(), prose.to_owned()));
            (span, built_in.or_else(|| Some((tuple_part(view, span)?, String::new())))?)
        }
    };
    let text = format!("```cerune\n{code}\n```\n\n{prose}");
    Some(Hover { contents: markdown(text.trim_end()).into(), range: Some(view.lines().range(span)) })
}

/// `0: T`, if `span` is the number of a tuple's part.
fn tuple_part(view: &View, span: Span) -> Option<String> {
    let number: usize = view.slice(span).parse().ok()?;
    let end = view.slice(Span::new(0, span.start)).trim_end().strip_suffix('.')?.trim_end().len() as u32;
    let &part = view.unit().parts_of(view.receiver_ending_at(end)?).get(number)?;
    Some(format!("{number}: {}", view.unit().type_name(part)))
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
pub fn explain(view: &View, Mention { target, kind, ty, .. }: Mention) -> Option<(String, String)> {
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
        MentionKind::Label => {
            let line = home.text()[target.span.start as usize..].lines().next()?;
            (line.trim_end_matches(['{', ' ']).to_owned(), String::new())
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
