//! Values that are copied whole at every step, as the specification describes them.

use std::fmt::{Display, Formatter};

/// What the random programs declare. Every array has two elements, so that no index stops.
pub const PRELUDE: &str = r#"
type Flat { n: i64, m: i64 }
type Record { n: i64, text: string, numbers: [i64], flat: Flat }
type Nest { record: Record, records: [Record], choice: Choice, texts: [string; 2], choices: [Choice] }
enum Choice { Pair { numbers: [i64], text: string }, Whole { record: Record, flat: Flat } }
fn same<T>(value: T) -> T { return value; }
fn second<T>(first: T, second: T) -> T { return second; }
fn size<T>(value: T) -> i64 { return byte_len(f"{value}") % 2; }
fn swap<T>(inout place: T, value: T) -> T { old: = place; place = value; return old; }
fn late<T>(shown: T, inout place: T, value: T) -> i64 { place = value; return size(shown); }
fn bump(numbers: [i64]) -> [i64] { mut copy: = numbers; copy[0] += 1; return copy; }
fn maybe<T>(value: T, key: i64) -> Option<T> { return if key == 0 { Option::None } else { Option::Some { value } }; }
"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Number,
    Text,
    Numbers,
    Flat,
    Record,
    Records,
    Texts,
    Nest,
    Choice,
    Choices,
}

pub const TYPES: [Type; 10] = {
    use Type::*;
    [Number, Text, Numbers, Flat, Record, Records, Texts, Nest, Choice, Choices]
};

/// The name and type of each field or element. An element has no name.
pub type Parts = &'static [(&'static str, Type)];

pub const VARIANTS: [(&str, Parts); 2] = [
    ("Pair", &[("numbers", Type::Numbers), ("text", Type::Text)]),
    ("Whole", &[("record", Type::Record), ("flat", Type::Flat)]),
];

impl Type {
    pub fn name(self) -> &'static str {
        ["i64", "string", "[i64]", "Flat", "Record", "[Record]", "[string; 2]", "Nest", "Choice", "[Choice]"]
            [self as usize]
    }

    pub fn parts(self) -> Parts {
        use Type::*;
        match self {
            Number | Text | Choice => &[],
            Numbers => &[("", Number); 2],
            Records => &[("", Record); 2],
            Choices => &[("", Choice); 2],
            Texts => &[("", Text); 2],
            Flat => &[("n", Number), ("m", Number)],
            Record => &[("n", Number), ("text", Text), ("numbers", Numbers), ("flat", Flat)],
            Nest => {
                &[("record", Record), ("records", Records), ("choice", Choice), ("texts", Texts), ("choices", Choices)]
            }
        }
    }

    pub fn is_array(self) -> bool {
        self.parts().first().is_some_and(|part| part.0.is_empty())
    }

    pub fn holds(self, other: Self) -> bool {
        self == other || self.parts().iter().any(|part| part.1.holds(other))
    }
}

#[derive(Clone)]
pub enum Value {
    Number(i64),
    Text(String),
    /// The name of the variant, if it is one.
    Whole(&'static str, Parts, Vec<Value>),
}

impl Value {
    pub fn number(&self) -> i64 {
        if let Self::Number(number) = self { *number } else { panic!("{self} is no number") }
    }

    pub fn size(&self) -> Self {
        Self::Number(self.to_string().len() as i64 % 2)
    }

    pub fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |value, &part| match value {
            Self::Whole(_, _, values) => &mut values[part],
            _ => panic!("only a whole has parts"),
        })
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> std::fmt::Result {
        let (variant, parts, values) = match self {
            Self::Number(number) => return write!(f, "{number}"),
            Self::Text(text) => return f.write_str(text),
            Self::Whole(variant, parts, values) => (variant, parts, values),
        };
        let shown = parts.iter().zip(values).map(|(&(name, ty), value)| {
            let (colon, quote) = (if name.is_empty() { "" } else { ": " }, if ty == Type::Text { "\"" } else { "" });
            format!("{name}{colon}{quote}{value}{quote}")
        });
        let shown = shown.collect::<Vec<_>>().join(", ");
        if parts[0].0.is_empty() { write!(f, "[{shown}]") } else { write!(f, "{variant}{{{shown}}}") }
    }
}
