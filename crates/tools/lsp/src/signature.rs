//! Signature help: what the call around the cursor takes, and which argument is being written.

use cerune_base::Symbol;
use cerune_sema::MentionKind;
use cerune_syntax::{Role, Token, TokenKind};
use cerune_uir::DeclKind;
use lsp_types::{
    ActiveParameter, ParameterInformation, ParameterInformationLabel, SignatureHelp, SignatureInformation,
};

use crate::cursor::{Before, open_brackets, path_before, without_arguments};
use crate::describe::{built_in, documentation, explain, heading, markdown, written_type};
use crate::params::At;
use crate::position::width;
use crate::view::View;

struct Callee {
    label: String,
    prose: String,
    /// Its first parameter stands before the `.`.
    has_receiver: bool,
}

pub fn help(view: &View, At { position, .. }: At) -> Option<SignatureHelp> {
    let Before { tokens, .. } = Before::new(view, view.offset(position));
    // The statements of a closure are no arguments.
    let around = open_brackets(&tokens).take_while(|&(at, _)| tokens[at].role != Role::Block);
    let mut calls = around.filter(|&(at, _)| tokens[at].kind == TokenKind::OpenParen);
    let (Callee { label, prose, has_receiver }, commas) = calls.find_map(|(at, commas)| {
        let before = without_arguments(&tokens[..at]);
        Some((checked_callee(view, before).or_else(|| written_callee(view, before))?, commas))
    })?;
    let parameters: Vec<_> = parameter_ranges(&label)
        .into_iter()
        .map(|range| ParameterInformationLabel::Tuple(range.map(|at| width(&label[..at])).into()))
        .map(|label| ParameterInformation { label, documentation: None })
        .collect();
    let active = commas + usize::from(has_receiver);
    // Every further argument of a variadic function belongs to its `...`.
    let active = if label.contains("...)") { active.min(parameters.len().saturating_sub(1)) } else { active };
    let documentation = Some(markdown(&prose).into());
    let signature = SignatureInformation { label, documentation, parameters: Some(parameters), active_parameter: None };
    let active_parameter = Some(ActiveParameter::Int(active as u32));
    Some(SignatureHelp { signatures: vec![signature], active_signature: Some(0), active_parameter })
}

/// What the checker took the last of `tokens` for, if that can be called.
fn checked_callee(view: &View, tokens: &[Token]) -> Option<Callee> {
    let (name, before) = tokens.split_last().filter(|(name, _)| name.kind == TokenKind::Name)?;
    let mention = view.mention_at(name.span.start)?;
    let (code, prose) = explain(view, mention)?;
    let home = view.of(mention.target.file);
    let decl = &home.decls()[home.decl_at(mention.target.span.start)?];
    let label = match (mention.kind, decl.kind) {
        (MentionKind::Function, _) => code,
        (MentionKind::Variant, DeclKind::Type { variants, .. }) => {
            let variant = decl.code[variants].iter().find(|variant| variant.name.symbol == name.name)?;
            let fields = decl.code[variant.fields].iter().map(|field| {
                let ty = written_type(&home, decl, field.name.span.shifted(decl.span.start));
                format!("{}: {}", field.name.symbol, ty.unwrap_or_default())
            });
            format!("{}::{}({})", decl.name.symbol, name.name, fields.collect::<Vec<_>>().join(", "))
        }
        _ => {
            let ty = mention.ty.map(|ty| view.unit().type_name(ty));
            let ty =
                ty.or_else(|| written_type(&home, decl, mention.target.span)).filter(|ty| ty.starts_with("fn("))?;
            format!("{}: {ty}", name.name)
        }
    };
    let follows_dot = before.last().is_some_and(|token| token.kind == TokenKind::Dot);
    Some(Callee { label, prose, has_receiver: follows_dot && mention.kind == MentionKind::Function })
}

/// The function that `tokens` end with, by its path alone: the checker knows no built-in, and skips what is too broken.
fn written_callee(view: &View, tokens: &[Token]) -> Option<Callee> {
    let path = match tokens {
        [.., Token { kind: TokenKind::Dot, .. }, _] => return None,
        [.., last] if last.kind.is_keyword() => vec![Symbol::intern(last.kind.name())],
        _ => path_before(tokens),
    };
    let (label, prose) = match view.look_up(&path, |kind| matches!(kind, DeclKind::Function { .. })) {
        Some((home, decl)) => (heading(&home, decl), documentation(&home, decl.span.start)),
        None => built_in(path.first().filter(|_| path.len() == 1)?.as_str())
            .map(|(label, prose)| (label.to_owned(), prose.to_owned()))?,
    };
    Some(Callee { label, prose, has_receiver: false })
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
