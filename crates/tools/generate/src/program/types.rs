//! The types of a generated program.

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
    pub const U32: Self = Self { is_signed: false, bits: 32 };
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
    Tuple(Vec<Type>),
    /// The prelude's enum and struct that hold themselves. Each does so once, so a value grows only by steps.
    Chain(Box<Type>),
    Node(Box<Type>),
    /// Only variables have these types. See [`Type::is_data`].
    Map(Box<[Type; 2]>),
    Function(Box<Signature>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Each with whether it is `inout`.
    pub params: Vec<(Type, bool)>,
    pub result: Option<Type>,
}

impl Signature {
    pub fn of(params: &[&Type], result: &Type) -> Self {
        Self { params: params.iter().map(|&ty| (ty.clone(), false)).collect(), result: Some(result.clone()) }
    }

    pub fn result_name(&self) -> String {
        self.result.as_ref().map_or("void".to_owned(), Type::to_string)
    }
}

impl From<Signature> for Type {
    fn from(signature: Signature) -> Self {
        Self::Function(Box::new(signature))
    }
}

pub const I64: Type = Type::Integer(Integer::I64);

impl Type {
    pub fn dynamic(&self) -> Self {
        Self::Dynamic(Box::new(self.clone()))
    }

    pub fn optional(&self) -> Self {
        Self::Option(Box::new(self.clone()))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_number() || *self == Self::Bool
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Self::Enum(_) | Self::Option(_) | Self::Result(_) | Self::Chain(_))
    }

    pub fn is_struct(&self) -> bool {
        matches!(self, Self::Struct(_) | Self::Pair(_) | Self::Node(_))
    }

    pub fn is_record(&self) -> bool {
        self.is_struct() || matches!(self, Self::Tuple(_))
    }

    /// Whether every rule may take it: print it, compare it, and hold it in another type.
    pub fn is_data(&self) -> bool {
        !matches!(self, Self::Map(_) | Self::Function(_))
    }

    pub fn is_ordered(&self) -> bool {
        match self {
            Self::Tuple(parts) => parts.iter().all(Self::is_ordered),
            _ => self.is_number() || *self == Self::String || self.element().is_some_and(Self::is_ordered),
        }
    }

    pub fn signature(&self) -> Option<&Signature> {
        if let Self::Function(signature) = self { Some(signature) } else { None }
    }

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
            Self::Map(sides) => write!(f, "map::Map<{}, {}>", sides[0], sides[1]),
            Self::Tree => f.write_str("Tree"),
            Self::Tuple(parts) => write!(f, "({})", Vec::from_iter(parts.iter().map(Self::to_string)).join(", ")),
            Self::Chain(item) => write!(f, "Chain<{item}>"),
            Self::Node(item) => write!(f, "Node<{item}>"),
            Self::Function(signature) => {
                let param = |(ty, is_inout): &(Self, bool)| format!("{}{ty}", if *is_inout { "inout " } else { "" });
                let params = Vec::from_iter(signature.params.iter().map(param));
                write!(f, "fn({}) -> {}", params.join(", "), signature.result_name())
            }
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

impl Generator {
    pub(super) fn fields(&self, ty: &Type) -> Vec<Field> {
        match ty {
            Type::Struct(number) => self.structs[*number].clone(),
            Type::Pair(sides) => vec![field("left", &sides[0]), field("right", &sides[1])],
            Type::Node(item) => vec![field("item", item), field("next", &ty.optional())],
            Type::Tuple(parts) => parts.iter().enumerate().map(|(at, part)| field(&at.to_string(), part)).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn variants(&self, ty: &Type) -> Vec<Variant> {
        let variant = |name: &str, fields: &[Field]| Variant { name: name.to_owned(), fields: fields.to_vec() };
        match ty {
            Type::Enum(number) => self.enums[*number].clone(),
            Type::Option(value) => vec![variant("Some", &[field("value", value)]), variant("None", &[])],
            Type::Chain(item) => vec![variant("End", &[]), variant("Link", &[field("item", item), field("rest", ty)])],
            Type::Result(value) => {
                vec![variant("Ok", &[field("value", value)]), variant("Err", &[field("error", &Type::String)])]
            }
            _ => Vec::new(),
        }
    }

    /// The types that a value of this one may hold directly, but for itself.
    fn parts(&self, ty: &Type) -> Vec<Type> {
        if let Type::Chain(item) | Type::Node(item) = ty {
            return vec![(**item).clone()];
        }
        let payloads = self.variants(ty).into_iter().flat_map(|variant| variant.fields);
        let fields = self.fields(ty).into_iter().chain(payloads);
        fields.map(|field| field.ty).chain(ty.element().cloned()).collect()
    }

    pub(super) fn can_be_key(&self, ty: &Type) -> bool {
        !matches!(ty, Type::Float(_)) && self.parts(ty).iter().all(|part| self.can_be_key(part))
    }

    /// About how many scalars a value holds.
    pub(super) fn weight(&self, ty: &Type) -> usize {
        let sum = |fields: &[Field]| fields.iter().map(|field| self.weight(&field.ty)).sum::<usize>();
        match ty {
            Type::Fixed(element, length) => length * self.weight(element),
            Type::Dynamic(element) | Type::Chain(element) | Type::Node(element) => 3 * self.weight(element),
            Type::Tree | Type::Map(_) | Type::Function(_) => 4,
            _ => {
                let payloads = self.variants(ty).into_iter().map(|variant| sum(&variant.fields));
                payloads.fold(sum(&self.fields(ty)), usize::max).max(1)
            }
        }
    }
}
