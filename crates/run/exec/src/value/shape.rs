//! Where the parts of each type lie.

use std::cell::Cell;

use bumpalo::Bump;
use cerune_base::{Map, Symbol};
use cerune_hir::{Definition, InternPool, Type, TypeId};

use super::{Address, WORD};

pub struct ValueShape<'a> {
    pub ty: TypeId,
    /// In bytes, a whole number of words.
    pub size: usize,
    /// From one array element of this type to the next.
    pub stride: usize,
    /// Of an array element of this type.
    pub width: Width,
    pub is_counted: bool,
    /// A scalar, or an enum without fields: one word that is compared and copied as it is.
    pub is_plain: bool,
    pub kind: Kind<'a>,
    /// Set last, since a type may hold itself through a dynamic array.
    element: Cell<Option<&'a ValueShape<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Scalar,
    /// A string or dynamic array.
    Buffer,
    Fixed {
        length: usize,
    },
    Struct(&'a Variant<'a>),
    /// The first word is the number of the variant.
    Enum(&'a [Variant<'a>]),
}

#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub name: Symbol,
    pub fields: &'a [Field<'a>],
    /// Those of `fields` that are counted.
    pub counted: &'a [Field<'a>],
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: Symbol,
    pub offset: usize,
    pub shape: &'a ValueShape<'a>,
}

impl<'a> ValueShape<'a> {
    /// Of an array or string.
    #[inline]
    pub fn element(&self) -> &'a Self {
        self.element.get().expect("only arrays and strings have elements")
    }

    #[inline]
    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, Kind::Buffer)
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.kind, Kind::Enum(_))
    }

    /// Of a struct, whose one variant is 0, or an enum.
    #[inline]
    pub fn variant(&self, number: u32) -> &'a Variant<'a> {
        match self.kind {
            Kind::Struct(only) => only,
            Kind::Enum(variants) => &variants[number as usize],
            _ => unreachable!("only structs and enums have variants"),
        }
    }

    /// The number of the variant that the struct or enum at `value` holds.
    #[inline]
    pub fn tag(&self, value: Address) -> u32 {
        if self.is_enum() { value.read::<u64>() as u32 } else { 0 }
    }

    /// The first element and the length of the array or string at `value`.
    #[inline]
    pub fn elements(&self, value: Address) -> (Address, usize) {
        match self.kind {
            Kind::Fixed { length } => (value, length),
            _ => {
                let buffer = super::Buffer::at(value);
                (buffer.elements(), buffer.length())
            }
        }
    }

    /// Moves a value into an array, where it may be narrower.
    #[inline]
    pub fn pack(&self, value: Address, element: Address) {
        if self.is_plain { self.width.store(element, value.read()) } else { value.copy_words(element, self.size) }
    }

    /// Moves a value out of an array.
    #[inline]
    pub fn unpack(&self, element: Address, value: Address) {
        if self.is_plain { value.write(self.width.load(element)) } else { element.copy_words(value, self.size) }
    }
}

/// How a scalar lies in memory. As a word, an integer is extended by its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Word,
    U8,
    U16,
    U32,
    I8,
    I16,
    I32,
}

impl Width {
    fn of(ty: TypeId) -> Self {
        match ty {
            TypeId::U8 | TypeId::BOOL => Self::U8,
            TypeId::U16 => Self::U16,
            TypeId::U32 | TypeId::F32 => Self::U32,
            TypeId::I8 => Self::I8,
            TypeId::I16 => Self::I16,
            TypeId::I32 => Self::I32,
            _ => Self::Word,
        }
    }

    #[inline(always)]
    pub fn load(self, from: Address) -> u64 {
        match self {
            Self::Word => from.read(),
            Self::U8 => from.read::<u8>() as u64,
            Self::U16 => from.read::<u16>() as u64,
            Self::U32 => from.read::<u32>() as u64,
            Self::I8 => from.read::<i8>() as u64,
            Self::I16 => from.read::<i16>() as u64,
            Self::I32 => from.read::<i32>() as u64,
        }
    }

    #[inline(always)]
    pub fn store(self, to: Address, word: u64) {
        match self {
            Self::Word => to.write(word),
            Self::U8 | Self::I8 => to.write(word as u8),
            Self::U16 | Self::I16 => to.write(word as u16),
            Self::U32 | Self::I32 => to.write(word as u32),
        }
    }
}

/// Lays out each type once, when it is first met.
pub struct ValueShapes<'a> {
    arena: &'a Bump,
    pool: &'a InternPool,
    known: Map<TypeId, &'a ValueShape<'a>>,
    without_element: Vec<&'a ValueShape<'a>>,
}

impl<'a> ValueShapes<'a> {
    pub fn new(arena: &'a Bump, pool: &'a InternPool) -> Self {
        Self { arena, pool, known: Map::default(), without_element: Vec::new() }
    }

    pub fn get(&mut self, ty: TypeId) -> &'a ValueShape<'a> {
        let shape = self.lay_out(ty);
        while let Some(buffer) = self.without_element.pop() {
            buffer.element.set(self.pool.element(buffer.ty).map(|element| self.lay_out(element)));
        }
        shape
    }

    fn lay_out(&mut self, ty: TypeId) -> &'a ValueShape<'a> {
        if let Some(known) = self.known.get(&ty) {
            return known;
        }
        let mut element = None;
        let (kind, size) = match (self.pool.ty(ty), self.pool.definition(ty)) {
            (_, Some(definition)) => self.lay_out_definition(definition),
            (&Type::Fixed { element: inner, length }, _) => {
                let size = element.insert(self.lay_out(inner)).stride * length as usize;
                (Kind::Fixed { length: length as usize }, size.next_multiple_of(WORD))
            }
            _ if self.pool.element(ty).is_some() => (Kind::Buffer, WORD),
            _ => (Kind::Scalar, WORD),
        };
        let shape = &*self.arena.alloc(ValueShape {
            ty,
            size,
            stride: if ty.is_scalar() { ty.bits() as usize / 8 } else { size },
            width: Width::of(ty),
            is_counted: self.pool.is_counted(ty),
            is_plain: matches!(kind, Kind::Scalar | Kind::Enum(_)) && size == WORD,
            kind,
            element: Cell::new(element),
        });
        if shape.is_buffer() {
            self.without_element.push(shape);
        }
        self.known.insert(ty, shape);
        shape
    }

    fn lay_out_definition(&mut self, definition: &Definition) -> (Kind<'a>, usize) {
        let (arena, mut size) = (self.arena, WORD);
        let variants = &*arena.alloc_slice_fill_iter(definition.variants.iter().map(|variant| {
            let mut end = if definition.is_enum { WORD } else { 0 };
            let fields = &*arena.alloc_slice_fill_iter(variant.fields.iter().map(|field| {
                let field = Field { name: field.name, offset: end, shape: self.lay_out(field.ty) };
                end += field.shape.size;
                field
            }));
            size = size.max(end);
            let counted: Vec<_> = fields.iter().copied().filter(|field| field.shape.is_counted).collect();
            Variant { name: variant.name, fields, counted: arena.alloc_slice_copy(&counted) }
        }));
        (if definition.is_enum { Kind::Enum(variants) } else { Kind::Struct(&variants[0]) }, size)
    }
}
