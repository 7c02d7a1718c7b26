//! What the editor shows of a whole file: its symbols, the types that were inferred, and a colour for each token.

use cerune_base::{Set, Span};
use cerune_hir::TypeId;
use cerune_sema::{Mention, MentionKind};
use cerune_syntax::{Parser, Role, Source, Token, TokenKind};
use cerune_uir::{Decl, DeclKind, Name};
use serde_json::{Value, json};

use crate::describe::{BUILT_INS, built_in_name, heading};
use crate::position::width;
use crate::view::View;
use crate::workspace::Workspace;

const MOST_SYMBOLS: usize = 500;

// The protocol's numbers for kinds of symbol.
const METHOD: u8 = 6;
const FIELD: u8 = 8;
const ENUM: u8 = 10;
const FUNCTION: u8 = 12;
const CONSTANT: u8 = 14;
const VARIANT: u8 = 22;
const STRUCT: u8 = 23;

fn symbol_kind(decl: &Decl) -> Option<u8> {
    match decl.kind {
        _ if decl.name.symbol.as_str().trim().is_empty() => None,
        DeclKind::Function { .. } if decl.is_method() => Some(METHOD),
        DeclKind::Function { .. } | DeclKind::Test { .. } => Some(FUNCTION),
        DeclKind::Type { is_enum, .. } => Some(if is_enum { ENUM } else { STRUCT }),
        DeclKind::Constant { .. } => Some(CONSTANT),
        DeclKind::TopLevel { .. } => None,
    }
}

pub fn document_symbols(view: &View, _: &Value) -> Option<Value> {
    let lines = view.lines();
    let symbols = view.decls().iter().filter_map(|decl| {
        let symbol = |name: Name, kind: u8| {
            let range = lines.range(name.span.shifted(decl.span.start));
            json!({ "name": name.symbol.as_str(), "kind": kind, "range": range, "selectionRange": range })
        };
        let mut whole = symbol(decl.name, symbol_kind(decl)?);
        whole["range"] = lines.range(decl.span);
        match decl.kind {
            DeclKind::Type { is_alias: true, .. } => whole["detail"] = heading(view, decl).into(),
            DeclKind::Type { is_enum: true, variants, .. } => {
                whole["children"] = decl.code[variants].iter().map(|variant| symbol(variant.name, VARIANT)).collect()
            }
            DeclKind::Type { variants, .. } => {
                whole["children"] = decl.code[variants]
                    .iter()
                    .flat_map(|only| &decl.code[only.fields])
                    .map(|field| symbol(field.name, FIELD))
                    .collect();
            }
            DeclKind::Function { .. } => whole["detail"] = heading(view, decl).into(),
            _ => {}
        }
        Some(whole)
    });
    Some(symbols.collect())
}

pub fn workspace_symbols(workspace: &Workspace, params: &Value) -> Value {
    let query = params["query"].as_str().unwrap_or("").to_lowercase();
    let files = workspace.user_files(&workspace.programs);
    let decls = files.iter().flat_map(|view| view.decls().iter().map(move |decl| (view, decl)));
    let symbols = decls.filter(|(_, decl)| decl.name.symbol.as_str().to_lowercase().contains(&query)).filter_map(|(view, decl)| {
        Some(json!({ "name": decl.name.symbol.as_str(), "kind": symbol_kind(decl)?, "location": view.location(decl.name.span.shifted(decl.span.start)) }))
    });
    symbols.take(MOST_SYMBOLS).collect()
}

pub fn inlay_hints(view: &View, params: &Value) -> Option<Value> {
    let (lines, asked) = (view.lines(), view.lines().span(&params["range"]));
    let is_shown = |decl: &Decl| decl.span.start <= asked.end && asked.start <= decl.span.end;
    let inferred: Set<Span> = (view.decls().iter().filter(|decl| is_shown(decl)))
        .flat_map(|decl| {
            decl.code[decl.locals]
                .iter()
                .filter(|local| local.annotation.get().is_none())
                .map(|local| local.name.span.shifted(decl.span.start))
        })
        .filter(|span| asked.start <= span.start && span.end <= asked.end)
        .collect();
    let declared = view.mentions(is_shown).into_iter().filter(|mention| {
        matches!(mention.kind, MentionKind::Variable | MentionKind::Parameter) && inferred.contains(&mention.span)
    });
    let hints = declared.filter_map(|Mention { span, ty, .. }| {
        let (ty, rest) = (view.unit().type_name(ty?), &view.text()[span.end as usize..]);
        // After `n:` the hint fills the gap, and after `n: infer` it explains the word.
        let (after, label) = match rest.trim_start().strip_prefix(':') {
            Some(after) => after
                .trim_start()
                .strip_prefix("infer")
                .map_or((after, format!(" {ty}")), |after| (after, format!(" ({ty})"))),
            None => (rest, format!(": {ty}")),
        };
        Some(json!({ "position": lines.position((view.text().len() - after.len()) as u32), "label": label, "kind": 1 }))
    });
    Some(hints.collect())
}

cerune_base::named_enum! {
    enum Colour {
        Keyword = "keyword",
        Comment = "comment",
        String = "string",
        Number = "number",
        Function = "function",
        Type = "type",
        Struct = "struct",
        Enum = "enum",
        Variant = "enumMember",
        Field = "property",
        Generic = "typeParameter",
        Module = "namespace",
        Parameter = "parameter",
        Variable = "variable",
        Label = "label",
    }
}

const DECLARATION: usize = 1;
const READ_ONLY: usize = 2;

pub fn legend() -> Value {
    json!({ "tokenTypes": Colour::ALL.iter().map(|colour| colour.name()).collect::<Value>(), "tokenModifiers": ["declaration", "readonly"] })
}

fn colour(token: &Token, mention: Option<&Mention>) -> Option<Colour> {
    Some(match (token.kind, mention.map(|mention| mention.kind)) {
        (kind, _) if kind.is_keyword() || token.role == Role::Keyword => Colour::Keyword,
        (TokenKind::Integer | TokenKind::Float | TokenKind::Byte, _) => Colour::Number,
        (TokenKind::String | TokenKind::FormatStart | TokenKind::FormatText | TokenKind::FormatEnd, _) => {
            Colour::String
        }
        (_, Some(MentionKind::Function)) => Colour::Function,
        (_, Some(MentionKind::Struct)) => Colour::Struct,
        (_, Some(MentionKind::Enum)) => Colour::Enum,
        (_, Some(MentionKind::Variant)) => Colour::Variant,
        (_, Some(MentionKind::Field)) => Colour::Field,
        (_, Some(MentionKind::Generic)) => Colour::Generic,
        (_, Some(MentionKind::Alias)) => Colour::Module,
        (_, Some(MentionKind::Label)) => Colour::Label,
        (_, Some(MentionKind::Parameter)) => Colour::Parameter,
        (_, Some(MentionKind::Variable | MentionKind::Constant)) => Colour::Variable,
        (TokenKind::Name, None) if TypeId::BUILT_IN_NAMES.contains(&token.name.as_str()) => Colour::Type,
        (TokenKind::Name, None) if BUILT_INS.iter().any(|known| built_in_name(known.0) == token.name.as_str()) => {
            Colour::Function
        }
        _ => return None,
    })
}

pub fn semantic_tokens(view: &View, _: &Value) -> Option<Value> {
    let (mut parser, mentions) = (Parser::default(), view.mentions(|_| true));
    let ast = parser.parse(Source::whole(view.file, view.text()));
    let tokens = ast.tokens.iter().filter_map(|token| {
        let mention = mentions[..mentions.partition_point(|mention| mention.span <= token.span)]
            .last()
            .filter(|mention| mention.span == token.span);
        let declares =
            mention.is_some_and(|mention| mention.target.file == view.file && mention.target.span == mention.span);
        let is_constant = mention.is_some_and(|mention| mention.kind == MentionKind::Constant);
        Some((
            token.span,
            colour(token, mention)?,
            usize::from(declares) * DECLARATION + usize::from(is_constant) * READ_ONLY,
        ))
    });
    let mut coloured: Vec<_> =
        tokens.chain(ast.comments.iter().map(|comment| (comment.span, Colour::Comment, 0))).collect();
    coloured.sort_by_key(|&(span, ..)| span);

    // Each is placed from the one before, and none may span lines.
    let (mut data, mut last) = (Vec::with_capacity(5 * coloured.len()), 0);
    for (span, colour, modifiers) in coloured {
        let mut start = span.start as usize;
        for piece in view.slice(span).split_inclusive('\n') {
            let (between, length) = (&view.text()[last..start], width(piece.trim_end_matches(['\r', '\n'])));
            if length > 0 {
                data.extend([
                    between.matches('\n').count(),
                    width(between.rsplit('\n').next().unwrap_or("")),
                    length,
                    colour as usize,
                    modifiers,
                ]);
                last = start;
            }
            start += piece.len();
        }
    }
    Some(json!({ "data": data }))
}
