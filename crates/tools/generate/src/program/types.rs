//! The types of a generated program, and their literals.

use std::fmt;

use super::Generator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub is_signed: bool,
    pub bits: u32,
}

impl Integer {
    pub const I64: Self = Self { is_signed: true, bits: 64 };
    pub const U8: Self = Self { is_signed: false, bits: 8 };
    pub const U64: Self = Self { is_signed: false, bits: 64 };

    pub fn least(self) -> i128 {
        if self.is_signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    /// In parentheses if it is negative, so that it can stand anywhere.
    pub fn literal(self, value: i128) -> String {
        if value < 0 { format!("({value}{self})") } else { format!("{value}{self}") }
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_signed { 'i' } else { 'u' }, self.bits)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Integer(Integer),
    Float(u32),
    Bool,
    String,
    Fixed(Box<Type>, usize),
    Dynamic(Box<Type>),
    Struct(usize),
    Enum(usize),
    Option(Box<Type>),
    /// Its error is a `string`.
    Result(Box<Type>),
    Pair(Box<[Type; 2]>),
    /// The prelude's recursive type, which only `graft` makes deeper.
    Tree,
}

pub const I64: Type = Type::Integer(Integer::I64);

impl Type {
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_))
    }

    pub fn element(&self) -> Option<&Self> {
        if let Self::Fixed(element, _) | Self::Dynamic(element) = self { Some(element) } else { None }
    }

    /// What a construction starts with.
    pub fn constructor(&self) -> String {
        self.to_string().replacen('<', "::<", 1)
    }

    /// What a pattern starts with.
    pub fn bare_name(&self) -> String {
        self.to_string().split('<').take(1).collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::Bool => f.write_str("bool"),
            Self::String => f.write_str("string"),
            Self::Fixed(element, length) => write!(f, "[{element}; {length}]"),
            Self::Dynamic(element) => write!(f, "[{element}]"),
            Self::Struct(number) => write!(f, "S{number}"),
            Self::Enum(number) => write!(f, "E{number}"),
            Self::Option(value) => write!(f, "Option<{value}>"),
            Self::Result(value) => write!(f, "Result<{value}, string>"),
            Self::Pair(sides) => write!(f, "Pair<{}, {}>", sides[0], sides[1]),
            Self::Tree => f.write_str("Tree"),
        }
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub has_default: bool,
}

#[derive(Clone)]
pub struct Variant {
    pub name: String,
    pub fields: Vec<Field>,
}

fn field(name: &str, ty: &Type) -> Field {
    Field { name: name.to_owned(), ty: ty.clone(), has_default: false }
}

const FLOATS: [&str; 14] = [
    "0.0",
    "1.0",
    "0.5",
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
const STRINGS: [&str; 9] = [
    "",
    "a",
    "ab",
    "a,b,,c",
    "  padded ",
    "h\u{e9}llo",
    "\u{65e5}\u{672c}",
    "q\\\"\\n\\0",
    "a longer piece of text, to spill",
];

impl Generator {
    pub(super) fn fields(&self, ty: &Type) -> Vec<Field> {
        match ty {
            Type::Struct(number) => self.structs[*number].clone(),
            Type::Pair(sides) => vec![field("left", &sides[0]), field("right", &sides[1])],
            _ => Vec::new(),
        }
    }

    pub(super) fn variants(&self, ty: &Type) -> Vec<Variant> {
        let variant = |name: &str, fields: &[Field]| Variant { name: name.to_owned(), fields: fields.to_vec() };
        match ty {
            Type::Enum(number) => self.enums[*number].clone(),
            Type::Option(value) => vec![variant("Some", &[field("value", value)]), variant("None", &[])],
            Type::Result(value) => {
                vec![variant("Ok", &[field("value", value)]), variant("Err", &[field("error", &Type::String)])]
            }
            _ => Vec::new(),
        }
    }

    /// About how many scalars a value holds.
    pub(super) fn weight(&self, ty: &Type) -> usize {
        let sum = |fields: &[Field]| fields.iter().map(|field| self.weight(&field.ty)).sum::<usize>();
        match ty {
            Type::Fixed(element, length) => length * self.weight(element),
            Type::Dynamic(element) => 3 * self.weight(element),
            Type::Tree => 4,
            _ => self
                .variants(ty)
                .iter()
                .map(|variant| sum(&variant.fields))
                .fold(sum(&self.fields(ty)), usize::max)
                .max(1),
        }
    }

    pub(super) fn any_integer(&mut self) -> Integer {
        Integer { is_signed: self.random.bool(), bits: 8 << self.random.u32(0..4) }
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.palette[self.random.usize(..self.palette.len())].clone()
    }

    pub(super) fn type_where(&mut self, wanted: impl Fn(&Type) -> bool) -> Option<Type> {
        self.random.choice(Vec::from_iter(self.palette.iter().filter(|ty| wanted(ty)).cloned()))
    }

    fn part_type(&mut self, heaviest: usize) -> Type {
        loop {
            let ty = self.any_type();
            if self.weight(&ty) <= heaviest {
                return ty;
            }
        }
    }

    /// Adds a type made of those in the palette, and gives its declaration if it needs one.
    pub(super) fn invent_type(&mut self) -> String {
        let (part, mut declaration) = (Box::new(self.part_type(5)), String::new());
        let ty = match self.random.u32(..16) {
            0..=1 => Type::Fixed(part, self.random.usize(1..=4)),
            2 => Type::Fixed(Box::new(self.part_type(1)), self.random.usize(5..=17)),
            3..=6 => Type::Dynamic(part),
            7..=9 => {
                let (fields, text) = self.invent_fields(1, true);
                self.structs.push(fields);
                declaration = format!("type S{} {{ {text} }}\n", self.structs.len() - 1);
                Type::Struct(self.structs.len() - 1)
            }
            10..=11 => {
                let (mut variants, mut texts) = (Vec::new(), Vec::new());
                let has_fields = self.chance(80);
                for number in 0..self.random.usize(1..=4) {
                    let (fields, text) = if has_fields { self.invent_fields(0, false) } else { Default::default() };
                    texts.push(format!("V{number} {{ {text} }}"));
                    variants.push(Variant { name: format!("V{number}"), fields });
                }
                self.enums.push(variants);
                declaration = format!("enum E{} {{ {} }}\n", self.enums.len() - 1, texts.join(", "));
                Type::Enum(self.enums.len() - 1)
            }
            12 => Type::Option(part),
            13 => Type::Result(part),
            14 => Type::Pair(Box::new([*part, self.part_type(5)])),
            _ => Type::Tree,
        };
        self.palette.push(ty);
        declaration
    }

    fn invent_fields(&mut self, fewest: usize, allows_defaults: bool) -> (Vec<Field>, String) {
        let (mut fields, mut texts) = (Vec::new(), Vec::new());
        for number in 0..self.random.usize(fewest..=fewest + 3) {
            let (ty, has_default) = (self.part_type(6), allows_defaults && self.chance(20));
            let default = if has_default { format!(" = trace::<{ty}>({})", self.literal(&ty)) } else { String::new() };
            texts.push(format!("m{number}: {ty}{default}"));
            fields.push(Field { name: format!("m{number}"), ty, has_default });
        }
        (fields, texts.join(", "))
    }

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
            Type::Dynamic(element) => format!("array_copy([{}])", self.simplest(element)),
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
        let (head, mut fields) = match ty {
            Type::Fixed(element, length) if self.chance(30) => return format!("[{}; {length}]", part(self, element)),
            Type::Fixed(element, length) => return format!("[{}]", list(self, element, *length)),
            Type::Dynamic(element) => {
                let count = self.random.usize(0..=4);
                return match self.random.u32(..3) {
                    0 => format!("array_repeat::<{element}>({}, {})", part(self, element), 2 * count),
                    1 => format!("array_copy([{}])", list(self, element, count + 1)),
                    _ => format!("same::<{ty}>([{}])", list(self, element, count)),
                };
            }
            Type::Tree => return format!("Tree {{ size: 1, label: {}, kids: [] }}", part(self, &Type::String)),
            Type::Struct(_) | Type::Pair(_) => (ty.constructor(), self.fields(ty)),
            _ => {
                let variant = self.pick(&self.variants(ty));
                (format!("{}::{}", ty.constructor(), variant.name), variant.fields)
            }
        };
        self.random.shuffle(&mut fields);
        fields.retain(|field| !(field.has_default && uses_defaults && self.random.bool()));
        let fields = fields.iter().map(|field| format!("{}: {}", field.name, part(self, &field.ty)));
        format!("{head} {{ {} }}", Vec::from_iter(fields).join(", "))
    }
}
