//! Types and constant values, as the pool keeps them.

use cerune_base::{Symbol, ValueId, id};

id! {
    /// Two types are the same exactly when their ids are.
    pub TypeId
}
id! {
    /// A declaration, as semantic analysis numbers them.
    pub DeclId
}

impl TypeId {
    pub const I8: Self = Self(0);
    pub const I16: Self = Self(1);
    pub const I32: Self = Self(2);
    pub const I64: Self = Self(3);
    pub const U8: Self = Self(4);
    pub const U16: Self = Self(5);
    pub const U32: Self = Self(6);
    pub const U64: Self = Self(7);
    pub const F32: Self = Self(8);
    pub const F64: Self = Self(9);
    pub const BOOL: Self = Self(10);
    pub const STRING: Self = Self(11);
    /// The type of statements, and the result of a function that has none.
    pub const VOID: Self = Self(12);
    /// Stands in after a compile error. Bodies that leave semantic analysis never hold it.
    pub const ERROR: Self = Self(13);

    /// The spelling of each type above, by its number.
    pub const BUILT_IN_NAMES: [&'static str; 14] =
        ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "bool", "string", "void", "{error}"];

    #[inline]
    pub const fn is_integer(self) -> bool {
        self.0 <= Self::U64.0
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        self.0 <= Self::I64.0
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    #[inline]
    pub const fn is_number(self) -> bool {
        self.0 <= Self::F64.0
    }

    /// A number or `bool`: what fits in [`Bits`].
    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.0 <= Self::BOOL.0
    }

    /// The width of a scalar type in memory.
    #[inline]
    pub const fn bits(self) -> u32 {
        [8, 16, 32, 64, 8, 16, 32, 64, 32, 64, 8][self.0 as usize]
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    /// The least and greatest value of an integer type.
    #[inline]
    pub const fn bounds(self) -> (i128, i128) {
        let half = 1 << (self.bits() - 1);
        if self.is_signed() { (-half, half - 1) } else { (0, 2 * half - 1) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One of the constants of [`TypeId`].
    BuiltIn,
    Fixed {
        element: TypeId,
        length: u64,
    },
    Dynamic {
        element: TypeId,
    },
    /// A struct or enum; its [`Definition`] gives the fields.
    Declared {
        decl: DeclId,
        args: Box<[GenericArg]>,
    },
    /// Its values are counted: each is the one-element dynamic array of some [`Self::Captures`].
    Function(Box<crate::FunctionType>),
    /// What a value of this [`crate::FunctionKind::Closure`] holds; see [`crate::InternPool::captures_type`].
    Captures(cerune_base::FuncId),
    /// A struct whose fields are named by their numbers. That of no parts is defined as an enum of one nameless
    /// variant, so that no value takes no room.
    Tuple {
        parts: Box<[TypeId]>,
    },
    /// A struct or enum that is known by the types of its fields alone; see [`crate::InternPool::anonymous_type`].
    /// Lowering makes these, to stand for all the types of one layout.
    Anonymous {
        is_enum: bool,
        variants: Box<[Box<[TypeId]>]>,
    },
    /// A generic parameter that stands for itself, while a body is checked with no instance. No HIR holds one.
    Parameter(Symbol),
}

/// No array is this long.
const FIRST_PARAMETER_LENGTH: u64 = 1 << 63;

/// The length that stands for a length parameter, which is named by this [`Type::Parameter`].
pub const fn parameter_length(parameter: TypeId) -> u64 {
    FIRST_PARAMETER_LENGTH + parameter.0 as u64
}

/// The inverse of [`parameter_length`]; `None` for a real length.
pub fn length_parameter(length: u64) -> Option<TypeId> {
    length.checked_sub(FIRST_PARAMETER_LENGTH).map(|id| TypeId(id as u32))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GenericArg {
    Type(TypeId),
    Length(u64),
}

/// A struct or enum, with its generic arguments filled in.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Symbol,
    pub is_enum: bool,
    /// Whether any field is counted; see [`crate::InternPool::is_counted`].
    pub is_counted: bool,
    pub collection: Option<Collection>,
    /// Whether this is the runtime's open file, which is closed as an array of it is freed.
    pub is_open_file: bool,
    /// A struct has exactly one.
    pub variants: Box<[Variant]>,
}

/// A struct of the library whose text and `==` are not those of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Map,
    /// Its one field is a map, whose keys are its values.
    Set,
}

impl Definition {
    /// How [`crate::Node::Field`] names a field. In a struct, that is by its number.
    pub fn field_key(&self, variant: u32, field: u32) -> u32 {
        field * self.variants.len() as u32 + variant
    }

    /// The variant and the number of the field that has this key.
    #[inline]
    pub fn field_at(&self, key: u32) -> (u32, u32) {
        if self.is_enum { (key % self.variants.len() as u32, key / self.variants.len() as u32) } else { (0, key) }
    }
    pub fn of_tuple(parts: &[TypeId], is_counted: bool) -> Self {
        let field = |(number, &ty): (usize, &TypeId)| Field::new(Symbol::intern(&number.to_string()), ty);
        let only = Variant { name: Symbol::MISSING, fields: parts.iter().enumerate().map(field).collect() };
        Self {
            name: Symbol::MISSING,
            is_enum: parts.is_empty(),
            is_counted,
            collection: None,
            is_open_file: false,
            variants: Box::new([only]),
        }
    }
}

impl Variant {
    /// Whether it is the one variant of a tuple, which is written without names.
    pub fn is_tuple(&self) -> bool {
        self.name == Symbol::MISSING
    }
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: Symbol,
    pub fields: Box<[Field]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Symbol,
    pub ty: TypeId,
    /// Whether it is the *box* of a recursive type: a dynamic array of one element, which is the field of the source.
    pub is_boxed: bool,
}

impl Field {
    pub const fn new(name: Symbol, ty: TypeId) -> Self {
        Self { name, ty, is_boxed: false }
    }
}

/// A scalar: 0 or 1 for `bool`, an integer extended to 64 bits by its sign, or a float's own bits.
/// In two halves, so that it does not raise the alignment of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits([u32; 2]);

impl Bits {
    #[inline]
    pub const fn new(bits: u64) -> Self {
        Self([bits as u32, (bits >> 32) as u32])
    }

    #[inline]
    pub const fn get(self) -> u64 {
        self.0[0] as u64 | (self.0[1] as u64) << 32
    }
}

/// A constant of any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Scalar(Bits),
    Pooled(ValueId),
}

/// A constant that is not a scalar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    String(Box<str>),
    /// An array of one or more scalars, each in its own width and little-endian, so that a table takes its own size.
    Scalars {
        ty: TypeId,
        element: TypeId,
        bytes: Box<[u8]>,
    },
    /// A function value. `environment` is the array that it is: of its captures, or empty in a [`crate::blank`].
    Function {
        ty: TypeId,
        environment: ValueId,
    },
    /// The elements of any other array, or the fields of a struct or variant. `variant` is 0 unless `ty` is an enum.
    Aggregate {
        ty: TypeId,
        variant: u32,
        parts: Box<[Constant]>,
    },
}

impl Value {
    pub fn array(ty: TypeId, element: TypeId, parts: Box<[Constant]>) -> Self {
        if !element.is_scalar() || parts.is_empty() {
            return Self::Aggregate { ty, variant: 0, parts };
        }
        let bytes = parts.iter().flat_map(|&part| match part {
            Constant::Scalar(bits) => bits.get().to_le_bytes().into_iter().take(element.bytes()),
            Constant::Pooled(_) => unreachable!("the elements are scalars"),
        });
        Self::Scalars { ty, element, bytes: bytes.collect() }
    }

    pub fn ty(&self) -> TypeId {
        match *self {
            Self::String(_) => TypeId::STRING,
            Self::Scalars { ty, .. } | Self::Aggregate { ty, .. } | Self::Function { ty, .. } => ty,
        }
    }

    pub fn variant(&self) -> u32 {
        if let Self::Aggregate { variant, .. } = *self { variant } else { 0 }
    }

    /// Its bytes, elements or fields.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = Constant> {
        let (element, bytes, others): (_, &[u8], &[Constant]) = match self {
            Self::String(text) => (TypeId::U8, text.as_bytes(), &[]),
            Self::Scalars { element, bytes, .. } => (*element, bytes, &[]),
            Self::Aggregate { parts, .. } => (TypeId::U8, &[], parts),
            Self::Function { .. } => (TypeId::U8, &[], &[]),
        };
        let width = element.bytes();
        (0..others.len() + bytes.len() / width).map(move |at| {
            others.get(at).copied().unwrap_or_else(|| {
                let own = &bytes[at * width..][..width];
                let is_negative = element.is_signed() && own[width - 1] >= 0x80;
                let mut word = [if is_negative { 0xff } else { 0 }; 8];
                word[..width].copy_from_slice(own);
                Constant::Scalar(Bits::new(u64::from_le_bytes(word)))
            })
        })
    }
}
