//! Literals and constructions of every type.

use super::Generator;
use super::types::{Field, Integer, Type};

/// An array of more scalars than this is written as a repetition, to keep programs short.
const LONGEST_LIST: usize = 12;
const FLOATS: [&str; 15] = [
    "0.0",
    "1.0",
    "0.5",
    "2.0",
    "2.5",
    "0.1",
    "3.0",
    "127.5",
    "255.0",
    "1e10",
    "16777217.0",
    "9223372036854775808.0",
    "1e38",
    "1e-40",
    "1e308",
];
const STRINGS: [&str; 12] = [
    "",
    "a",
    "ab",
    "-42",
    "1.5e3",
    "one\\r\\ntwo\\n",
    "a,b,,c",
    "  padded ",
    "h\u{e9}llo",
    "\u{65e5}\u{672c}",
    "q\\\"\\n\\0",
    "a longer piece of text, to spill",
];

fn empty_map([key, value]: &[Type; 2]) -> String {
    format!("map::new::<{key}, {value}>()")
}

impl Generator {
    /// Mostly small, and else at or beside an edge.
    pub(super) fn integer_value(&mut self, ty: Integer) -> i128 {
        let value = match self.random.u32(..10) {
            0..=4 => self.random.i128(-3..12),
            5 => ty.least() + self.random.i128(0..2),
            6 => ty.greatest() - self.random.i128(0..2),
            7 => (1 << self.random.u32(..ty.bits)) + self.random.i128(-1..=1),
            8 => -(1 << self.random.u32(..ty.bits)) + self.random.i128(-1..=1),
            _ => self.random.i128(ty.least()..=ty.greatest()),
        };
        if ty.is_signed { value } else { value.abs() }.clamp(ty.least(), ty.greatest())
    }

    /// A constant whose type needs no context.
    pub(super) fn literal(&mut self, ty: &Type) -> String {
        match ty {
            Type::Integer(integer) => integer.literal(self.integer_value(*integer)),
            Type::Float(_) if self.chance(4) => format!("(0.0{ty} / 0.0{ty})"),
            Type::Float(_) if self.chance(30) => format!("(-{}{ty})", self.pick(&FLOATS)),
            Type::Float(_) => format!("{}{ty}", self.pick(&FLOATS)),
            Type::Bool => self.random.bool().to_string(),
            Type::String => format!("\"{}\"", self.pick(&STRINGS)),
            _ => self.construct(ty, false, Self::literal),
        }
    }

    /// A literal that the compiler cannot see.
    pub(super) fn opaque(&mut self, ty: &Type) -> String {
        match ty {
            &Type::Integer(integer) => {
                let value = self.integer_value(integer);
                self.opaque_integer(integer, value)
            }
            Type::Bool => format!("(env::arg_count() {} 0)", self.pick(&["==", ">"])),
            _ => format!("unknown::<{ty}>({})", self.literal(ty)),
        }
    }

    /// The passes tell values by where they come from, so this may be a call, a load or a sum.
    pub(super) fn opaque_integer(&mut self, ty: Integer, value: i128) -> String {
        let literal = ty.literal(value);
        match self.random.u32(..4) {
            0 => format!("unknown({literal})"),
            1 => format!("[{literal}, 0][env::arg_count()]"),
            _ => format!("({literal} {} wrap<{ty}>(env::arg_count()))", self.pick(&["+", "+", "^"])),
        }
    }

    /// The shortest literal, to stand in for an expression.
    pub(super) fn simplest(&self, ty: &Type) -> String {
        let fields = |fields: &[Field]| {
            Vec::from_iter(fields.iter().map(|field| format!("{}: {}", field.name, self.simplest(&field.ty))))
                .join(", ")
        };
        match ty {
            Type::Integer(_) | Type::Float(_) => format!("1{ty}"),
            Type::Bool => "true".to_owned(),
            Type::String => "\"s\"".to_owned(),
            Type::Fixed(element, length) => format!("[{}; {length}]", self.simplest(element)),
            Type::Dynamic(element) => {
                format!("array_repeat({}, {})", self.simplest(element), self.fewest_elements.max(1))
            }
            Type::Map(sides) => empty_map(sides),
            Type::Tuple(parts) => format!("({})", Vec::from_iter(parts.iter().map(|it| self.simplest(it))).join(", ")),
            Type::Node(item) => format!("{} {{ item: {}, next: None }}", ty.constructor(), self.simplest(item)),
            Type::Function(_) => unreachable!("shrinking replaces only the expressions within a closure"),
            Type::Struct(_) | Type::Pair(_) => format!("{} {{ {} }}", ty.constructor(), fields(&self.fields(ty))),
            Type::Tree => "Tree { size: 1, label: \"\", kids: [] }".to_owned(),
            _ => {
                let variant = self.variants(ty).swap_remove(0);
                format!("{}::{} {{ {} }}", ty.constructor(), variant.name, fields(&variant.fields))
            }
        }
    }

    /// An aggregate whose parts come from `part`.
    pub(super) fn construct(&mut self, ty: &Type, uses_defaults: bool, part: fn(&mut Self, &Type) -> String) -> String {
        let list = |this: &mut Self, element, count| Vec::from_iter((0..count).map(|_| part(this, element))).join(", ");
        let (head, fields) = match ty {
            Type::Fixed(element, length) if element.is_number() && self.chance(15) => {
                return format!("[0{element}; {length}]");
            }
            Type::Fixed(element, length) if self.weight(ty) > LONGEST_LIST || self.chance(30) => {
                return format!("[{}; {length}]", part(self, element));
            }
            Type::Fixed(element, length) => return format!("[{}]", list(self, element, *length)),
            Type::Dynamic(element) => {
                let count = self.fewest_elements + self.random.usize(0..=3);
                return if count * self.weight(element) > LONGEST_LIST || self.chance(35) {
                    format!("array_repeat::<{element}>({}, {count})", part(self, element))
                } else if count > 0 && self.random.bool() {
                    format!("array_copy([{}])", list(self, element, count))
                } else {
                    format!("same::<{ty}>([{}])", list(self, element, count))
                };
            }
            Type::Map(sides) => return empty_map(sides),
            Type::Tree => return format!("Tree {{ size: 1, label: {}, kids: [] }}", part(self, &Type::String)),
            Type::Tuple(parts) => {
                return format!("({})", Vec::from_iter(parts.iter().map(|it| part(self, it))).join(", "));
            }
            _ if ty.is_struct() => (ty.constructor(), self.fields(ty)),
            _ => {
                let variant = self.pick(&self.variants(ty));
                let head = format!("{}::{}", ty.constructor(), variant.name);
                if !variant.fields.is_empty() && self.tends_to("build variants by position", 50) {
                    let parts = Vec::from_iter(variant.fields.iter().map(|field| part(self, &field.ty)));
                    return format!("{head}({})", parts.join(", "));
                }
                (head, variant.fields)
            }
        };
        let given = fields.into_iter().filter(|field| !(field.has_default && uses_defaults && self.random.bool()));
        let given = given.collect();
        self.build(&head, given, part)
    }

    pub(super) fn build(&mut self, head: &str, mut fields: Vec<Field>, part: fn(&mut Self, &Type) -> String) -> String {
        self.random.shuffle(&mut fields);
        let fields = fields.iter().map(|field| format!("{}: {}", field.name, part(self, &field.ty)));
        format!("{head} {{ {} }}", Vec::from_iter(fields).join(", "))
    }
}
