//! The changes that make a mutant. Each tends to keep a program's types, and gives `None` where it finds no place.

use std::ops::Range;

use cerune_syntax::{Role, Token, TokenKind};
use fastrand::Rng;

use super::tokens::{Tokens, bytes};

type Edit = fn(&Tokens, &mut Rng) -> Option<String>;

const EDITS: &[Edit] = &[
    change_number,
    change_number,
    hide_literals,
    hide_literals,
    change_word,
    change_word,
    change_type,
    change_variable,
    swap_statements,
    remove_statement,
    repeat_statement,
    guard_statement,
];

/// Each may stand for the others in its row.
const ALTERNATIVES: &[&[&str]] = &[
    &["+", "-", "*", "/", "%", "+%", "-%", "*%"],
    &["&", "|", "^", "+", "+%"],
    &["<<", ">>", "<<%"],
    &["<", "<=", ">", ">=", "==", "!="],
    &["=", "+=", "-=", "*=", "/=", "+%=", "^="],
    &["&&", "||"],
    &["..", "..="],
    &["true", "false"],
    &["break", "continue"],
];
const TYPES: &[&[&str]] = &[&["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"], &["f32", "f64"]];
const EDGES: [u64; 12] = [0, 1, 2, 7, 31, 64, 127, 255, 256, 0x7FFF_FFFF, 0xFFFF_FFFF, i64::MAX as u64];

/// Gives its argument back, in a way that the compiler cannot see through.
const HIDE: &str = "mutant_hide";

pub fn edit(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    (0..EDITS.len()).find_map(|_| random.choice(EDITS)?(tokens, random))
}

pub fn with_helper(text: String) -> String {
    if !text.contains(HIDE) {
        return text;
    }
    let helper = format!("fn {HIDE}<Hidden>(hidden: Hidden) -> Hidden {{ return [hidden][mutant_env::arg_count()]; }}");
    format!("import \"std:env\" as mutant_env;\n{text}\n{helper}\n")
}

fn token_where<'a>(tokens: &'a Tokens, random: &mut Rng, wanted: impl Fn(&Token) -> bool) -> Option<&'a Token> {
    random.choice(Vec::from_iter(tokens.all.iter().filter(|token| wanted(token))))
}

fn change_number(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let range = bytes(token_where(tokens, random, |token| token.kind == TokenKind::Integer)?);
    let literal = tokens.text(range.clone());
    let (digits, suffix) = literal.split_at(literal.find(['i', 'u']).unwrap_or(literal.len()));
    let old: u64 = digits.replace('_', "").parse().unwrap_or_default();
    let edge = random.choice(EDGES)?;
    let new = random.choice([old.wrapping_add(1), old.saturating_sub(1), old / 2, old.saturating_mul(2), edge])?;
    Some(tokens.replaced(range, &format!("{new}{suffix}")))
}

/// A case on literals folds away, and tests the rest of the optimizer only once they are hidden.
fn hide_literals(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let statement = body_statement(tokens, random)?;
    let (mut text, mut at) = (String::new(), statement.start);
    for window in tokens.all.windows(3) {
        let [before, literal, after] = [0, 1, 2].map(|position| window[position].kind);
        let range = bytes(&window[1]);
        let is_literal = matches!(literal, TokenKind::Integer | TokenKind::Float | TokenKind::String);
        let is_length = before == TokenKind::Semicolon || window[2].role == Role::CloseAngle;
        let is_pattern = matches!(after, TokenKind::FatArrow | TokenKind::DotDotEqual | TokenKind::Pipe);
        if statement.contains(&range.start) && is_literal && !is_length && !is_pattern && random.u32(..4) > 0 {
            text += &format!("{}{HIDE}({})", tokens.text(at..range.start), tokens.text(range.clone()));
            at = range.end;
        }
    }
    (at > statement.start).then(|| tokens.replaced(statement.start..at, &text))
}

fn change_word(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let row = *random.choice(ALTERNATIVES)?;
    let is_in_row =
        |token: &Token| matches!(token.role, Role::Plain | Role::Range) && row.contains(&tokens.text(bytes(token)));
    let range = bytes(token_where(tokens, random, is_in_row)?);
    Some(tokens.replaced(range, random.choice(row)?))
}

/// Throughout the program, suffixes included, so that the types still agree.
fn change_type(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let row = *random.choice(TYPES)?;
    let old = tokens.text(bytes(token_where(tokens, random, |token| row.contains(&tokens.text(bytes(token))))?));
    let whole = 0..bytes(tokens.all.last()?).end;
    Some(tokens.text(whole).replace(old, random.choice(row)?))
}

/// For another name that is used as an operand nearby.
fn change_variable(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let is_operand = |window: &&[Token]| {
        let ends_operand = window[2].kind.is_binary_operator() || window[2].kind.is_closer();
        window[1].kind == TokenKind::Name
            && ends_operand
            && !matches!(window[0].kind, TokenKind::Dot | TokenKind::Colon)
    };
    let operands = Vec::from_iter(tokens.all.windows(3).filter(is_operand).map(|window| bytes(&window[1])));
    let position = random.choice(0..operands.len())?;
    let other = random.choice(&operands[position.saturating_sub(4)..operands.len().min(position + 4)])?;
    Some(tokens.replaced(operands[position].clone(), tokens.text(other.clone())))
}

/// A statement that is no declaration of the file's.
fn body_statement(tokens: &Tokens, random: &mut Rng) -> Option<Range<usize>> {
    const DECLARATIONS: [&str; 8] = ["import ", "pub ", "export ", "fn ", "type ", "enum ", "const ", "test "];
    let is_declaration = |text: &str| DECLARATIONS.iter().any(|keyword| text.starts_with(keyword));
    let statements = tokens.statements.iter().filter(|&statement| !is_declaration(tokens.text(statement.clone())));
    random.choice(Vec::from_iter(statements.cloned()))
}

/// One that nothing after it needs, as it would a variable or a `return`.
fn free_statement(tokens: &Tokens, random: &mut Rng) -> Option<Range<usize>> {
    let statement = body_statement(tokens, random)?;
    let first_word = tokens.text(statement.clone()).split([' ', '(']).next()?;
    (!first_word.ends_with(':') && !["mut", "let", "return"].contains(&first_word)).then_some(statement)
}

fn swap_statements(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let first = free_statement(tokens, random)?;
    let later = tokens.statements.iter().filter(|statement| statement.start >= first.end);
    let second = later.min_by_key(|statement| statement.start)?.clone();
    let gap = tokens.text(first.end..second.start);
    let swapped = [tokens.text(second.clone()), gap, tokens.text(first.clone())].concat();
    (!gap.contains('}')).then(|| tokens.replaced(first.start..second.end, &swapped))
}

fn remove_statement(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    Some(tokens.replaced(free_statement(tokens, random)?, ""))
}

/// In a loop, what it calls is inlined and what it reads may be hoisted.
fn repeat_statement(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let statement = free_statement(tokens, random)?;
    let head = format!("for (mutant_turn: in 0..{HIDE}({}))", random.u32(0..4));
    Some(tokens.replaced(statement.clone(), &format!("{head} {{\n{}\n}}", tokens.text(statement))))
}

fn guard_statement(tokens: &Tokens, random: &mut Rng) -> Option<String> {
    let statement = free_statement(tokens, random)?;
    let head = format!("if {HIDE}({})", random.u32(..4) > 0);
    Some(tokens.replaced(statement.clone(), &format!("{head} {{\n{}\n}}", tokens.text(statement))))
}
