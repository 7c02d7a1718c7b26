//! A colour for each token, by what it is.

use cerune_hir::TypeId;
use cerune_sema::{Mention, MentionKind};
use cerune_syntax::{Parser, Role, Source, Token, TokenKind};
use lsp_types::{Position, SemanticToken, SemanticTokens, SemanticTokensLegend};

use crate::describe::{BUILT_INS, built_in_name};
use crate::params::Whole;
use crate::position::width;
use crate::view::View;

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

const DECLARATION: u32 = 1;
const READ_ONLY: u32 = 2;

pub fn legend() -> SemanticTokensLegend {
    let token_types = Colour::ALL.iter().map(|colour| colour.name().into()).collect();
    SemanticTokensLegend { token_types, token_modifiers: vec!["declaration".into(), "readonly".into()] }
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

pub fn semantic_tokens(view: &View, _: Whole) -> Option<SemanticTokens> {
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
            u32::from(declares) * DECLARATION + u32::from(is_constant) * READ_ONLY,
        ))
    });
    let mut coloured: Vec<_> =
        tokens.chain(ast.comments.iter().map(|comment| (comment.span, Colour::Comment, 0))).collect();
    coloured.sort_by_key(|&(span, ..)| span);

    // Each is placed from the one before, and none may span lines.
    let (lines, mut data, mut last) = (view.lines(), Vec::with_capacity(coloured.len()), Position::default());
    for (span, colour, token_modifiers_bitset) in coloured {
        let mut start = span.start;
        for piece in view.slice(span).split(['\r', '\n']) {
            if !piece.is_empty() {
                let here = lines.position(start);
                let delta_start = here.character - if here.line == last.line { last.character } else { 0 };
                let (delta_line, length, token_type) = (here.line - last.line, width(piece), colour as u32);
                data.push(SemanticToken { delta_line, delta_start, length, token_type, token_modifiers_bitset });
                last = here;
            }
            start += piece.len() as u32 + 1;
        }
    }
    Some(SemanticTokens { data, result_id: None })
}
