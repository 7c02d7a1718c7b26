//! What may be written at the cursor. The editor narrows the list by what has been typed.

use cerune_base::{Set, Symbol};
use cerune_hir::TypeId;
use cerune_syntax::{Role, Token, TokenKind};
use cerune_uir::{Decl, DeclKind, Local, Variant};
use lsp_types::{CompletionItem, CompletionItemKind as Kind};

use crate::cursor::{Before, open_brackets, path_before};
use crate::describe::{BUILT_INS, built_in_name, documentation, heading, markdown, written_type};
use crate::params::At;
use crate::view::View;

const CONTEXTUAL_WORDS: [&str; 8] = ["export", "extern", "infer", "inout", "is", "let", "opaque", "test"];
const CASTS: [&str; 8] = ["convert", "trunc", "floor", "ceil", "round", "round_ties_even", "wrap", "nearest"];

fn item(label: &str, kind: Kind, detail: &str, prose: &str) -> CompletionItem {
    CompletionItem {
        label: label.to_owned(),
        kind: Some(kind),
        detail: Some(detail.to_owned()),
        documentation: (!prose.is_empty()).then(|| markdown(prose).into()),
        ..Default::default()
    }
}

pub fn complete(view: &View, At { position, context }: At) -> Option<Vec<CompletionItem>> {
    let (offset, trigger) = (view.offset(position), context.and_then(|context| context.trigger_character));
    let Before { mut tokens, is_in_comment } = Before::new(view, offset);
    let typed = tokens
        .pop_if(|token| token.span.end == offset && !token.kind.is_symbol() && token.kind != TokenKind::HoleStart);
    let is_word = typed.is_none_or(|token| token.kind == TokenKind::Name || token.kind.is_keyword());
    Some(match &tokens[..] {
        _ if is_in_comment => Vec::new(),
        [.., Token { kind: TokenKind::Import, .. }] => typed.map_or(Vec::new(), |path| modules(view, path)),
        _ if !is_word => Vec::new(),
        [.., receiver, Token { kind: TokenKind::Dot, .. }] => fields_of_value(view, receiver.span.end),
        [path @ .., Token { kind: TokenKind::ColonColon, .. }] => members(view, &path_before(path)),
        [.., Token { kind: TokenKind::Break | TokenKind::Continue, .. }] => labels(view, &tokens),
        // The colon of an annotation opens no list by itself.
        [.., Token { kind: TokenKind::Colon, .. }] if trigger.as_deref() == Some(":") => Vec::new(),
        _ => fields_to_give(view, &tokens).unwrap_or_else(|| in_scope(view, &tokens, offset)),
    })
}

fn modules(view: &View, path: Token) -> Vec<CompletionItem> {
    let edit = |name| view.lines().edit(cerune_base::Span::new(path.span.start + 1, path.span.end), name);
    let names = cerune_stdlib::module_names().filter(|name| name.starts_with("std:"));
    names
        .map(|name| CompletionItem { text_edit: Some(edit(name).into()), ..item(name, Kind::Module, "", "") })
        .collect()
}

fn fields_of_value(view: &View, end: u32) -> Vec<CompletionItem> {
    let Some(ty) = view.receiver_ending_at(end) else { return Vec::new() };
    let fields = view.unit().readable_fields(ty, view.file).iter();
    let fields = fields.map(|field| item(field.name.as_str(), Kind::Field, &view.unit().type_name(field.ty), ""));
    let parts = view.unit().parts_of(ty).iter().enumerate();
    let parts = parts.map(|(number, &part)| item(&number.to_string(), Kind::Field, &view.unit().type_name(part), ""));
    let methods = view.unit().methods(ty, view.file).into_iter().map(|(name, file, index)| {
        let home = view.of(file);
        function_item(name, Kind::Method, &home, &home.decls()[index])
    });
    fields.chain(parts).chain(methods).collect()
}

/// Those of the loops around the cursor, the innermost first.
fn labels(view: &View, tokens: &[Token]) -> Vec<CompletionItem> {
    // Going back from the brace of a loop, the first keyword outside brackets is the loop's own.
    let label = |brace: usize| {
        let mut depth = 0;
        let keyword = tokens[..brace].iter().rposition(|token| {
            depth += i32::from(token.kind.is_closer()) - i32::from(token.kind.is_opener());
            depth < 0
                || depth == 0 && token.kind.is_keyword() && !matches!(token.kind, TokenKind::True | TokenKind::False)
        })?;
        let [.., name, colon, keyword] = tokens[..=keyword] else { return None };
        let is_loop = colon.kind == TokenKind::Colon && matches!(keyword.kind, TokenKind::For | TokenKind::While);
        is_loop.then(|| item(view.slice(name.span), Kind::Reference, keyword.kind.name(), ""))
    };
    let blocks = open_brackets(tokens).filter(|&(at, _)| tokens[at].role == Role::Block);
    blocks.filter_map(|(brace, _)| label(brace)).collect()
}

fn function_item(name: Symbol, kind: Kind, home: &View, decl: &Decl) -> CompletionItem {
    item(name.as_str(), kind, &heading(home, decl), &documentation(home, decl.span.start))
}

/// The functions under the type that `path` names.
fn functions_under(view: &View, path: &[Symbol]) -> Vec<CompletionItem> {
    let Some((home, owner)) = view.type_named(path) else { return Vec::new() };
    let is_owned = |decl: &Decl| decl.owner_name().is_some_and(|name| name.symbol == owner.name.symbol);
    let visible = home.decls().iter().filter(|decl| is_owned(decl) && (decl.is_public || home.file == view.file));
    visible.map(|decl| function_item(decl.owner.member, Kind::Function, &home, decl)).collect()
}

fn variants<'a>(view: &View<'a>, path: &[Symbol], of_enum: bool) -> Option<(View<'a>, &'a Decl, &'a [Variant])> {
    let (home, decl) = view.type_named(path)?;
    let DeclKind::Type { variants, is_enum, is_opaque, .. } = decl.kind else { return None };
    (is_enum == of_enum && (!is_opaque || home.file == view.file)).then(|| (home, decl, &decl.code[variants]))
}

/// What may follow `path::`.
fn members(view: &View, path: &[Symbol]) -> Vec<CompletionItem> {
    if let [alias] = *path
        && let Some(module) = view.aliased(alias)
    {
        return module
            .decls()
            .iter()
            .filter(|decl| decl.is_public)
            .filter_map(|decl| declared(&module, decl))
            .collect();
    }
    let Some((home, decl, variants)) = variants(view, path, true) else { return functions_under(view, path) };
    let describe = |variant: &Variant| {
        let fields: Vec<_> = decl.code[variant.fields].iter().map(|field| field.name.symbol.as_str()).collect();
        item(
            variant.name.symbol.as_str(),
            Kind::EnumMember,
            &fields.join(", "),
            &documentation(&home, decl.span.start + variant.name.span.start),
        )
    };
    variants.iter().map(describe).chain(functions_under(view, path)).collect()
}

/// Where a field's name belongs, in a construction or a pattern: those that are still missing.
fn fields_to_give(view: &View, tokens: &[Token]) -> Option<Vec<CompletionItem>> {
    tokens.last().filter(|token| matches!(token.kind, TokenKind::OpenBrace | TokenKind::Comma))?;
    let (brace, _) = open_brackets(tokens)
        .next()
        .filter(|&(at, _)| tokens[at].kind == TokenKind::OpenBrace && tokens[at].role == Role::Plain)?;
    let path = path_before(&tokens[..brace]);
    let (&last, of_enum) = path.split_last()?;
    let (home, decl, variants) = variants(view, &path, false).or_else(|| variants(view, of_enum, true))?;
    let is_struct = matches!(decl.kind, DeclKind::Type { is_enum: false, .. });
    let variant = variants.iter().find(|variant| is_struct || variant.name.symbol == last)?;
    let pairs =
        tokens[brace..].windows(2).filter(|pair| matches!(pair[0].kind, TokenKind::OpenBrace | TokenKind::Comma));
    let given: Set<_> = pairs.filter(|pair| pair[1].kind == TokenKind::Name).map(|pair| pair[1].name).collect();
    let missing = decl.code[variant.fields].iter().filter(|field| !given.contains(&field.name.symbol));
    let describe = |name: cerune_uir::Name| {
        let span = name.span.shifted(decl.span.start);
        item(
            name.symbol.as_str(),
            Kind::Field,
            &written_type(&home, decl, span).unwrap_or_default(),
            &documentation(&home, span.start),
        )
    };
    Some(missing.map(|field| describe(field.name)).collect())
}

fn declared(view: &View, decl: &Decl) -> Option<CompletionItem> {
    let kind = match decl.kind {
        DeclKind::Function { .. } => Kind::Function,
        DeclKind::Type { is_enum: true, .. } => Kind::Enum,
        DeclKind::Type { .. } => Kind::Struct,
        DeclKind::Constant { .. } => Kind::Constant,
        DeclKind::Test { .. } | DeclKind::TopLevel { .. } => return None,
    };
    let heading = heading(view, decl);
    let detail = heading.lines().next().unwrap_or("").trim_end_matches(['{', ' ']);
    Some(item(decl.name.symbol.as_str(), kind, detail, &documentation(view, decl.span.start)))
        .filter(|_| decl.name.symbol != Symbol::MISSING && decl.owner.get().is_none())
}

fn in_scope(view: &View, tokens: &[Token], offset: u32) -> Vec<CompletionItem> {
    let mut items = view.decl_at(offset).map_or(Vec::new(), |index| locals(view, &view.decls()[index], tokens, offset));
    for file in [Some(*view), view.prelude()].iter().flatten() {
        items.extend(file.decls().iter().filter_map(|decl| declared(file, decl)));
    }
    for name in [Symbol::OPTION, Symbol::RESULT] {
        let members = view.prelude().map_or(Vec::new(), |prelude| members(&prelude, &[name]));
        items.extend(members.into_iter().filter(|member| member.kind == Some(Kind::EnumMember)));
    }
    items.extend(view.imports().map(|(import, _)| item(import.alias.symbol.as_str(), Kind::Module, &import.path, "")));
    items.extend(
        BUILT_INS.iter().map(|(signature, prose)| item(built_in_name(signature), Kind::Function, signature, prose)),
    );
    items.extend(CASTS.map(|name| item(name, Kind::Function, &format!("{name}<T>(value)"), "")));
    items.extend(TypeId::BUILT_IN_NAMES[..TypeId::VOID.0 as usize].iter().map(|name| item(name, Kind::Struct, "", "")));
    let keywords =
        TokenKind::ALL.iter().filter(|kind| kind.is_keyword() && !matches!(kind, TokenKind::Print | TokenKind::Flush));
    items
        .extend(keywords.map(|kind| kind.name()).chain(CONTEXTUAL_WORDS).map(|word| item(word, Kind::Keyword, "", "")));
    items
}

/// The innermost first, without those that it hides.
fn locals(view: &View, decl: &Decl, tokens: &[Token], offset: u32) -> Vec<CompletionItem> {
    let is_script = matches!(decl.kind, DeclKind::TopLevel { .. });
    let (within, mentions) = (offset.saturating_sub(decl.span.start), view.inspect_at(offset).mentions);
    // A scope that reaches the end of unfinished code goes on to the cursor, unless a brace has closed it.
    let mut closed_blocks = vec![0_u32; tokens.len() + 1];
    for (at, token) in tokens.iter().enumerate().rev() {
        let later = closed_blocks[at + 1] + u32::from(token.kind == TokenKind::CloseBrace);
        closed_blocks[at] = later.saturating_sub((token.kind == TokenKind::OpenBrace).into());
    }
    let is_unclosed = |local: &Local| {
        closed_blocks[tokens.partition_point(|token| token.span.start < decl.span.start + local.name.span.end)] == 0
    };
    let reaches_the_end =
        |local: &Local| (decl.has_errors || is_script) && local.scope_end >= decl.span.end - decl.span.start;
    // So does that of a closure whose `=>` is the last thing written.
    let arrow = tokens.last().filter(|token| token.kind == TokenKind::FatArrow);
    let within = arrow.map_or(within, |arrow| arrow.span.end.saturating_sub(decl.span.start));
    let is_open = |local: &Local| within <= local.scope_end || reaches_the_end(local) && is_unclosed(local);
    let mut seen = Set::from_iter([Symbol::MISSING, Symbol::UNDERSCORE, Symbol::NONE]);
    let visible = decl.code[decl.locals]
        .iter()
        .rev()
        .filter(|local| local.name.span.end < within && is_open(local) && seen.insert(local.name.symbol));
    let variables = visible.map(|local| {
        let span = local.name.span.shifted(decl.span.start);
        let at_name = mentions[mentions.partition_point(|mention| mention.span < span)..]
            .iter()
            .take_while(|mention| mention.span == span);
        let ty = at_name
            .filter_map(|mention| mention.ty)
            .last()
            .map(|ty| view.unit().type_name(ty))
            .or_else(|| written_type(view, decl, span));
        item(local.name.symbol.as_str(), Kind::Variable, &ty.unwrap_or_default(), "")
    });
    variables
        .chain(
            decl.code[decl.generics]
                .iter()
                .map(|generic| item(generic.name.symbol.as_str(), Kind::TypeParameter, "", "")),
        )
        .collect()
}
