//! Values in variables and in memory: reaching their parts, copying them, and counting their buffers.
//!
//! Invariant: every load and store carries a true [`Region`]. Fields of different variants share bytes, which a
//! region cannot say, so the stores that make such a variant are `Any`. Every address carries a true [`Guard`]:
//! each step into a payload or by an index adds one.

use cerune_base::{FuncId, ValueId};
use cerune_hir::{self as hir, Constant, Type, TypeId};
use cerune_pir::abi::buffer;
use cerune_pir::{ARRAY_HOLDER, Address, Guard, Inst, Operand, Region, TAG_HOLDER, Ty, Var};
use cerune_stdlib::Runtime;

use crate::Layout;
use crate::builder::Builder;
use crate::data::data_id;
use crate::glue::Glue;

/// A value of more words is copied as bytes, and one of more buffers is counted by glue.
const MOST_INLINE_WORDS: u32 = 4;
const MOST_INLINE_BUFFERS: u32 = 2;
/// A move takes up to three instructions with its addresses, and each word two.
const FEWEST_MOVED_WORDS: u32 = 3;

// How a `Region::Value` says that what holds a word is not known. Fields take the numbers from 1.
const UNKNOWN_HOLDER: u8 = 0;

#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub address: Address,
    pub region: Region,
}

impl Memory {
    #[inline]
    pub fn at(pointer: impl Into<Operand>) -> Self {
        Self { address: Address::at(pointer, 0), region: Region::Value { field: UNKNOWN_HOLDER } }
    }

    /// The same bytes, which anything may overlap.
    pub fn loose(self) -> Self {
        Self { region: Region::Any, ..self }
    }

    /// The same bytes, which hold this value only because of a test on the way here.
    #[inline]
    pub fn pinned(self) -> Self {
        Self { address: self.address.pinned(), ..self }
    }

    #[inline]
    fn part(self, offset: u32, holder: u8) -> Self {
        let address = Address { offset: self.address.offset + offset as i32, ..self.address };
        Self { address, region: if self.region == Region::Any { Region::Any } else { Region::Value { field: holder } } }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Value {
    /// Of a type whose layout has a word.
    Word(Operand),
    /// Of any type.
    Memory(Memory),
    /// Of any type but a scalar.
    Constant(ValueId),
}

impl Builder<'_> {
    /// A value whose layout has a word, in an operand.
    #[inline(always)]
    pub fn word(&mut self, ty: Ty, value: Value) -> Operand {
        if let Value::Word(word) = value { word } else { self.fetch_word(ty, value) }
    }

    fn fetch_word(&mut self, ty: Ty, value: Value) -> Operand {
        match value {
            Value::Word(word) => word,
            Value::Memory(Memory { address, region }) => self.compute(ty, |dst| Inst::Load { dst, region, address }),
            Value::Constant(id) if ty == Ty::Ptr => self.data(data_id(id)),
            Value::Constant(id) => self.int(self.pool.value(id).variant().into()),
        }
    }

    /// As [`Self::word`], straight into `dst`.
    #[inline(always)]
    pub fn read(&mut self, dst: Var, value: Value) {
        if let Value::Memory(Memory { address, region }) = value {
            return self.load(dst, region, address);
        }
        let src = self.word(self.function.vars[dst].ty, value);
        if src != dst.into() {
            self.copy(dst, src);
        }
    }

    fn load(&mut self, dst: Var, region: Region, address: Address) {
        self.push(Inst::Load { dst, region, address });
    }

    fn copy(&mut self, dst: Var, src: Operand) {
        self.push(Inst::Copy { dst, src });
    }

    /// Where a value lies whose layout has no word.
    #[inline]
    pub fn memory(&mut self, value: Value) -> Memory {
        match value {
            Value::Memory(memory) => memory,
            Value::Constant(id) => Memory::at(self.data(data_id(id))),
            Value::Word(_) => unreachable!("only a value with parts is asked for its address"),
        }
    }

    pub fn pointer_to(&mut self, value: Value) -> Operand {
        let memory = self.memory(value);
        self.pointer(memory)
    }

    #[inline]
    pub fn pointer(&mut self, Memory { address, .. }: Memory) -> Operand {
        if address == Address::at(address.base, 0) {
            return address.base;
        }
        self.compute(Ty::Ptr, |dst| Inst::AddressOf { dst, address })
    }

    /// A value as a call takes it: its word, or else its address.
    pub fn argument(&mut self, ty: TypeId, value: Value) -> Operand {
        match self.layout(ty).word {
            Some(word) => self.word(word, value),
            None => self.pointer_to(value),
        }
    }

    #[inline(always)]
    pub fn field(&mut self, ty: TypeId, whole: Memory, variant: u32, field: u32) -> Memory {
        let holder = 1 + field % u32::from(TAG_HOLDER - 1);
        let part = whole.part(self.field_offset(ty, variant, field), holder as u8);
        if self.layout(ty).tag.is_some() { part.pinned() } else { part }
    }

    /// An element of those that start at `first`. A constant `index` must be in bounds, unless `first` has a guard.
    pub fn element(&mut self, element: TypeId, mut first: Memory, index: Operand) -> Memory {
        // An index that is too large for an offset is out of bounds or rare.
        const MOST_FOLDED: i64 = 1 << 20;
        let stride = self.layout(element).size;
        let offset = self.bits(index).and_then(|index| index.checked_mul(stride.into()));
        if let Some(offset @ 0..MOST_FOLDED) = offset {
            return first.part(offset as u32, ARRAY_HOLDER);
        }
        if first.address.index != Operand::NONE {
            first.address = Address::at(self.pointer(first), 0);
        }
        let index = self.in_variable(Ty::I64, index);
        first.address = Address { index, scale: stride, ..first.address };
        first.part(0, ARRAY_HOLDER).pinned()
    }

    pub fn elements_of_buffer(&self, buffer: Operand) -> Memory {
        Memory::at(buffer).part(buffer::ELEMENTS as u32, ARRAY_HOLDER).pinned()
    }

    /// An element of a buffer, which is there if `index` is below the length.
    pub fn element_in_bounds(&mut self, element: TypeId, buffer: Operand, index: Operand) -> Memory {
        let mut memory = self.element(element, self.elements_of_buffer(buffer), index);
        memory.address.guard = Guard::Bounds;
        memory
    }

    pub fn element_type(&self, array: TypeId) -> TypeId {
        self.pool.element(array).expect("only an array or string has elements")
    }

    pub fn fixed_length(&self, ty: TypeId) -> Option<u64> {
        if let Type::Fixed { length, .. } = *self.pool.ty(ty) { Some(length) } else { None }
    }

    /// The length of a string or dynamic array.
    pub fn buffer_length(&mut self, value: Value) -> Value {
        let Value::Constant(id) = value else {
            let address = Address::at(self.word(Ty::Ptr, value), buffer::LENGTH);
            return Value::Memory(Memory { address, region: Region::Length });
        };
        let length = self.pool.value(id).parts().len();
        Value::Word(self.int(length as i64))
    }

    /// The number of an enum's variant, and its type.
    pub fn tag(&mut self, ty: TypeId, value: Value) -> (Ty, Operand) {
        let (tag_ty, tag) = self.tag_of(ty, value);
        (tag_ty, self.word(tag_ty, tag))
    }

    /// As [`Self::tag`], where it lies.
    #[inline]
    pub fn tag_of(&mut self, ty: TypeId, value: Value) -> (Ty, Value) {
        let layout = self.layout(ty);
        let tag_ty = layout.tag.expect("only an enum has a tag");
        match value {
            Value::Memory(whole) if layout.word.is_none() => (tag_ty, Value::Memory(whole.part(0, TAG_HOLDER))),
            _ => (tag_ty, value),
        }
    }

    /// Starts a struct or variant in `whole`, and gives the memory for its fields.
    pub fn start_variant(&mut self, ty: TypeId, whole: Memory, variant: u32) -> Memory {
        let layout = self.layout(ty);
        if let Some(tag) = layout.tag {
            let variant = self.int(variant.into());
            self.store_word(tag, whole.part(0, TAG_HOLDER), variant);
        }
        if layout.overlaps { whole.loose() } else { whole }
    }

    #[inline]
    pub fn store_word(&mut self, ty: Ty, Memory { address, region }: Memory, value: Operand) {
        self.push(Inst::Store { ty, region, address, value });
    }

    /// Copies the bytes of a value, and changes no count.
    pub fn store(&mut self, ty: TypeId, to: Memory, value: Value) {
        let layout = self.layout(ty);
        if let Some(word) = layout.word {
            let value = self.word(word, value);
            return self.store_word(word, to, value);
        }
        if let Value::Constant(id) = value
            && let hir::Value::Aggregate { variant, ref parts, .. } = *self.pool.value(id)
            && let Some(definition) = self.pool.definition(ty)
            && parts.len() <= MOST_INLINE_WORDS as usize
        {
            let whole = self.start_variant(ty, to, variant);
            for ((field, &part), number) in definition.variants[variant as usize].fields.iter().zip(parts).zip(0..) {
                let part = match part {
                    Constant::Scalar(bits) => Value::Word(self.int(bits.get() as i64)),
                    Constant::Pooled(id) => Value::Constant(id),
                };
                let to = self.field(ty, whole, variant, number);
                self.store(field.ty, to, part);
            }
            return;
        }
        let from = self.memory(value);
        if layout.words <= MOST_INLINE_WORDS && !self.is_shorter_as_bytes(layout) {
            return self
                .each_part(ty, 0, [to, from], |builder, ty, [to, from]| builder.store(ty, to, Value::Memory(from)));
        }
        let (to, from, size) = (self.pointer(to), self.pointer(from), self.int(layout.size.into()));
        self.push(Inst::MoveBytes { to, from, size, may_overlap: false });
    }

    /// Whether a small struct takes fewer instructions as one move than word by word. A narrower field rules that
    /// out, since a wide load would have to wait for the store to it.
    fn is_shorter_as_bytes(&self, layout: Layout) -> bool {
        self.lowering.options.is_compact && layout.words >= FEWEST_MOVED_WORDS && layout.size == 8 * layout.words
    }

    /// Visits the matching elements of fixed arrays, or fields of structs or of one variant.
    pub fn each_part<const N: usize>(
        &mut self,
        ty: TypeId,
        variant: u32,
        wholes: [Memory; N],
        mut visit: impl FnMut(&mut Self, TypeId, [Memory; N]),
    ) {
        if let Type::Fixed { element, length } = *self.pool.ty(ty) {
            return self.repeat(length, |builder, index| {
                let parts = wholes.map(|whole| builder.element(element, whole, index));
                visit(builder, element, parts);
            });
        }
        let definition = self.pool.definition(ty).expect("a value with parts is an array or has a definition");
        for (field, number) in definition.variants[variant as usize].fields.iter().zip(0..) {
            let parts = wholes.map(|whole| self.field(ty, whole, variant, number));
            visit(self, field.ty, parts);
        }
    }

    /// Counts one holder more, or one less, for each buffer in a value. `how` is `Retain` or `Release`.
    /// A constant's buffers need no more holders to be [`buffer::IMMORTAL`].
    pub fn count(&mut self, how: Glue, ty: TypeId, value: Value) {
        let layout = self.layout(ty);
        if layout.buffers == 0 || matches!(value, Value::Constant(_)) {
            return;
        }
        if layout.word.is_some() {
            let buffer = self.word(Ty::Ptr, value);
            let inst = match how {
                Glue::Retain => Inst::Retain { buffer },
                _ => Inst::Release { buffer, free: self.free_function(ty) },
            };
            return self.push(inst);
        }
        let whole = self.memory(value);
        if layout.buffers <= MOST_INLINE_BUFFERS {
            return self.count_parts(how, ty, 0, whole);
        }
        let (glue, pointer) = (self.glue(how, ty), self.pointer(whole));
        self.call_without_blame(Var::NONE, glue, &[pointer]);
    }

    pub fn count_parts(&mut self, how: Glue, ty: TypeId, variant: u32, whole: Memory) {
        self.each_part(ty, variant, [whole], |builder, ty, [part]| builder.count(how, ty, Value::Memory(part)));
    }

    /// Whether this is a constant variant without fields, such as `Option::None`.
    pub fn is_bare_variant(&mut self, ty: TypeId, value: Value) -> bool {
        let Value::Constant(id) = value else { return false };
        self.layout(ty).tag.is_some()
            && matches!(self.pool.value(id), hir::Value::Aggregate { parts, .. } if parts.is_empty())
    }

    fn free_function(&mut self, ty: TypeId) -> FuncId {
        match ty {
            TypeId::STRING => self.runtime(Runtime::FreeString),
            _ if self.pool.function_type(ty).is_some() => self.glue(Glue::FreeFunction, ty),
            _ if self.pool.is_open_file(self.element_type(ty)) => {
                self.lowering.program.bundled(cerune_stdlib::OPEN_FILE.0, "free", &[])
            }
            _ => self.runtime_for(Runtime::FreeArray, self.element_type(ty)),
        }
    }

    /// Makes `to` one more holder of a value.
    pub fn store_copy(&mut self, ty: TypeId, to: Memory, mut value: Value) {
        if let (Some(word), Value::Memory(_)) = (self.layout(ty).word, value) {
            value = Value::Word(self.word(word, value));
        }
        self.count(Glue::Retain, ty, value);
        self.store(ty, to, value);
    }
}
