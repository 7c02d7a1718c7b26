//! The messages and turns of phrase that several checks share.

use std::cmp::Reverse;
use std::fmt::Display;

use cerune_base::{Diagnostic, Location, Symbol};

use crate::survey::MAX_INSTANCE_DEPTH;
use crate::types::MAX_TYPE_DEPTH;

/// `noun` after "a" or "an".
pub fn indefinite(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

/// "1 argument", "2 arguments".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "`a`, `b` and `c`", cut short if it is long.
pub fn listing(items: &[impl Display]) -> String {
    const SHOWN: usize = 6;
    let mut words: Vec<String> = items.iter().take(SHOWN).map(|item| format!("`{item}`")).collect();
    if items.len() > SHOWN {
        words.push(format!("{} more", items.len() - SHOWN));
    }
    match words.pop() {
        Some(last) if words.is_empty() => last,
        Some(last) => format!("{} and {last}", words.join(", ")),
        None => String::new(),
    }
}

/// The first of the candidates that `name` is most likely a misspelling of. The work for one name is bounded: only so
/// many are looked at, and the distance is measured to those that share the most at both ends.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 64;
    const MOST_SEEN: usize = 4096;
    const MOST_MEASURED: usize = 32;
    let tolerance = name.len() / 3;
    let is_same = |(a, b): &(u8, u8)| a.eq_ignore_ascii_case(b);
    let shared = |other: &str| {
        name.bytes().zip(other.bytes()).take_while(is_same).count()
            + name.bytes().rev().zip(other.bytes().rev()).take_while(is_same).count()
    };
    let mut likely: Vec<_> = (candidates.into_iter().take(MOST_SEEN).enumerate())
        .filter(|(_, other)| other.len() <= LONGEST_NAME && other.len().abs_diff(name.len()) <= tolerance)
        .filter(|&(_, other)| other != name)
        .map(|(place, other)| (Reverse(shared(other)), place, other))
        .collect();
    if likely.len() > MOST_MEASURED {
        likely.select_nth_unstable(MOST_MEASURED);
        likely.truncate(MOST_MEASURED);
    }
    let distance = |other: &str| if other.eq_ignore_ascii_case(name) { 0 } else { strsim::osa_distance(other, name) };
    let (distance, _, best) = likely.into_iter().map(|(_, place, other)| (distance(other), place, other)).min()?;
    (distance <= tolerance).then_some(best)
}

/// Offers `meant` in place of the name that `error` points at.
pub fn suggest(error: Diagnostic, meant: Option<&str>) -> Diagnostic {
    let span = error.location.span;
    match meant {
        Some(meant) => error.fix(format!("did you mean `{meant}`?"), [(span, meant)]),
        None => error,
    }
}

pub fn clash(at: Location, noun: &str, name: Symbol, other: &str, first: Location) -> Diagnostic {
    if noun == other {
        Diagnostic::new(at, format!("the {noun} `{name}` is declared twice"))
            .label("declared again here")
            .related(first, "first declared here")
    } else {
        Diagnostic::new(at, format!("the {noun} `{name}` is named like {}", indefinite(other)))
            .label("choose another name")
            .related(first, format!("the {other} is declared here"))
    }
}

pub fn reserved(at: Location, noun: &str, name: Symbol) -> Diagnostic {
    let owner = if name.is_primitive() { "a primitive type" } else { "built in" };
    Diagnostic::new(at, format!("{} cannot be named `{name}`", indefinite(noun))).label(format!("`{name}` is {owner}"))
}

pub fn extension(at: Location, what: &str) -> Diagnostic {
    Diagnostic::new(at, format!("{what} is an extension")).label("not in Cerune v0.2")
}

pub fn endless_instances(at: Location) -> Diagnostic {
    Diagnostic::new(at, format!("generic instances are nested more than {MAX_INSTANCE_DEPTH} deep"))
        .label("each instance needs a new one")
}

pub fn too_many_instances(at: Location, limit: usize) -> Diagnostic {
    Diagnostic::new(at, format!("the program needs more than {limit} instances of generic functions and types"))
        .label("the limit is passed here")
        .note("instances multiply where each needs several others, with new arguments")
}

pub fn endless_type(at: Location) -> Diagnostic {
    Diagnostic::new(at, format!("this type is nested more than {MAX_TYPE_DEPTH} deep"))
        .note("a generic type that holds itself with other arguments has no end")
}

pub fn too_large(at: Location, name: &str) -> Diagnostic {
    Diagnostic::new(at, format!("a value of type `{name}` would take more than 1 GiB"))
        .note("that is the limit for one value; the elements of a dynamic array do not count")
}

pub fn bad_main(at: Location) -> Diagnostic {
    Diagnostic::new(at, "`main` must be declared as `fn main() -> void` or `fn main() -> Result<(), E>`")
        .note("arguments come from `std:env`, and `exit` of `std:process` sets the exit status")
}
