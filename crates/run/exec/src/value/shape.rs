//! What the executors know of each type. `cerune_layout` says where its parts lie.
//!
//! Words are the quickest to handle, so a field or tag that padding follows takes that padding too, if this gives it
//! the room of a slot. No size changes by that.

use std::cell::Cell;

use bumpalo::Bump;
use cerune_base::{Map, Symbol};
use cerune_hir::{Collection, Definition, InternPool, Type, TypeId};
use cerune_layout::Layouts;

use super::{Address, WORD};

pub struct ValueShape<'a> {
    pub ty: TypeId,
    /// Of a slot, in bytes: `stride`, rounded up to whole words.
    pub size: usize,
    /// The size in compiled code, and so from one array element of this type to the next.
    pub stride: usize,
    /// Of a plain value where it is packed, or of the tag of another enum.
    pub width: Width,
    pub is_counted: bool,
    /// A scalar, or an enum without fields: in a slot, one word that is compared and copied as it is.
    pub is_plain: bool,
    pub kind: Kind<'a>,
    pub collection: Option<Collection>,
    pub is_open_file: bool,
    /// Set last, since a type may hold itself through a dynamic array.
    element: Cell<Option<&'a ValueShape<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Scalar,
    /// A string, a dynamic array or a function value.
    Buffer,
    Fixed {
        length: usize,
    },
    Struct(&'a Variant<'a>),
    /// It starts with the number of the variant.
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
    pub is_packed: bool,
    pub is_boxed: bool,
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

    /// Whether it is packed as an array element.
    pub fn is_narrow(&self) -> bool {
        self.stride < self.size
    }

    /// How to write the word of a plain value, or the tag of another enum.
    pub fn width_where(&self, is_packed: bool) -> Width {
        if self.is_plain && !is_packed { Width::Word } else { self.width }
    }

    #[inline]
    pub fn is_function(&self) -> bool {
        self.is_buffer() && self.element.get().is_none()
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
    pub unsafe fn tag(&self, value: Address) -> u32 {
        if self.is_enum() { self.width.load(value) as u32 } else { 0 }
    }

    /// The first element and the length of the array or string at `value`.
    #[inline]
    pub unsafe fn elements(&self, value: Address) -> (Address, usize) {
        match self.kind {
            Kind::Fixed { length } => (value, length),
            _ => {
                let buffer = super::Buffer::at(value);
                (buffer.elements(), buffer.length())
            }
        }
    }

    /// Moves a value into an array.
    #[inline]
    pub unsafe fn pack(&self, value: Address, element: Address) {
        if self.is_plain {
            self.width.store(element, self.width.load(value))
        } else {
            value.copy_value(element, self.stride)
        }
    }

    /// Moves a value out of an array, into a slot.
    #[inline]
    pub unsafe fn unpack(&self, element: Address, value: Address) {
        if self.is_plain { value.write(self.width.load(element)) } else { element.copy_value(value, self.stride) }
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
    fn new(bytes: usize, is_signed: bool) -> Self {
        match (bytes, is_signed) {
            (1, false) => Self::U8,
            (2, false) => Self::U16,
            (4, false) => Self::U32,
            (1, true) => Self::I8,
            (2, true) => Self::I16,
            (4, true) => Self::I32,
            _ => Self::Word,
        }
    }

    #[inline(always)]
    pub unsafe fn load(self, from: Address) -> u64 {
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
    pub unsafe fn store(self, to: Address, word: u64) {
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
    layouts: Layouts,
    known: Map<TypeId, &'a ValueShape<'a>>,
    without_element: Vec<&'a ValueShape<'a>>,
    pub environments: super::Environments<'a>,
}

impl<'a> ValueShapes<'a> {
    pub fn new(arena: &'a Bump, pool: &'a InternPool) -> Self {
        Self {
            arena,
            pool,
            layouts: Layouts::sparse(),
            known: Map::default(),
            without_element: Vec::new(),
            environments: Default::default(),
        }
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
        let layout = self.layouts.of(self.pool, ty);
        let stride = layout.size as usize;
        let mut element = None;
        let kind = match (self.pool.ty(ty), self.pool.definition(ty)) {
            (_, Some(definition)) => self.lay_out_definition(ty, definition, stride),
            (&Type::Fixed { element: inner, length }, _) => {
                element = Some(self.lay_out(inner));
                Kind::Fixed { length: length as usize }
            }
            (Type::Function(_), _) => Kind::Buffer,
            _ if self.pool.element(ty).is_some() => Kind::Buffer,
            _ => Kind::Scalar,
        };
        let width = match (kind, layout.tag) {
            (Kind::Scalar, _) => Width::new(stride, matches!(ty, TypeId::I8 | TypeId::I16 | TypeId::I32)),
            (Kind::Enum(variants), Some(tag)) if stride < WORD || has_field_in_first_word(variants) => {
                Width::new(tag.size() as usize, false)
            }
            _ => Width::Word,
        };
        let shape = &*self.arena.alloc(ValueShape {
            ty,
            size: stride.next_multiple_of(WORD),
            stride,
            width,
            is_counted: self.pool.is_counted(ty),
            is_plain: matches!(kind, Kind::Scalar | Kind::Enum(_)) && layout.word.is_some(),
            kind,
            collection: self.pool.definition(ty).and_then(|definition| definition.collection),
            is_open_file: self.pool.is_open_file(ty),
            element: Cell::new(element),
        });
        if shape.is_buffer() {
            self.without_element.push(shape);
        }
        if self.pool.function_of_environment(ty).is_some() {
            self.environments.add(shape);
        }
        self.known.insert(ty, shape);
        shape
    }

    fn lay_out_definition(&mut self, ty: TypeId, definition: &Definition, stride: usize) -> Kind<'a> {
        let mut variants = Vec::with_capacity(definition.variants.len());
        for (variant, declared) in (0..).zip(&definition.variants) {
            let mut fields = Vec::with_capacity(declared.fields.len());
            for (number, field) in (0..).zip(&declared.fields) {
                let offset = self.layouts.offset(self.pool, ty, variant, number) as usize;
                fields.push(Field {
                    name: field.name,
                    offset,
                    shape: self.lay_out(field.ty),
                    is_packed: false,
                    is_boxed: field.is_boxed,
                });
            }
            mark_packed(&mut fields, stride);
            let counted: Vec<_> = fields.iter().copied().filter(|field| field.shape.is_counted).collect();
            let (fields, counted) = (self.arena.alloc_slice_copy(&fields), self.arena.alloc_slice_copy(&counted));
            variants.push(Variant { name: declared.name, fields, counted });
        }
        let variants = &*self.arena.alloc_slice_copy(&variants);
        if definition.is_enum { Kind::Enum(variants) } else { Kind::Struct(&variants[0]) }
    }
}

/// Marks the fields of one variant that have less room than a slot before the next field, or else before `end`.
fn mark_packed(fields: &mut [Field<'_>], mut end: usize) {
    let mut in_order: Vec<_> = fields.iter_mut().collect();
    in_order.sort_unstable_by_key(|field| field.offset);
    for field in in_order.into_iter().rev() {
        field.is_packed = end - field.offset < field.shape.size;
        end = field.offset;
    }
}

fn has_field_in_first_word(variants: &[Variant<'_>]) -> bool {
    variants.iter().flat_map(|variant| variant.fields).any(|field| field.offset < WORD)
}
