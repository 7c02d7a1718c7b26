//! Constants as static data.
//!
//! A constant string or dynamic array is an immortal buffer. So is a function value. Captures with
//! no parts are the number of their function. Any other constant is the bytes of its value.

use cerune_base::ValueId;
use cerune_hir::{Constant, InternPool, Type, TypeId, Value};
use cerune_pir::abi::buffer;
use cerune_pir::{Data, DataId, Ty};

use crate::Layouts;

const FIRST_CONSTANT: u32 = 2;

#[inline]
pub(crate) fn data_id(value: ValueId) -> DataId {
    DataId(value.0 + FIRST_CONSTANT)
}

pub(crate) fn constant(lowering: &crate::Lowering, layouts: &mut Layouts, id: DataId) -> Data {
    let pool = lowering.program.pool();
    let mut writer =
        Writer { lowering, pool, layouts, data: Data { id, size: 0, bytes: Vec::new(), pointers: Vec::new() } };
    let mut value = ValueId(id.0 - FIRST_CONSTANT);
    if let Value::Function { environment, .. } = *pool.value(value) {
        value = environment;
    }
    match *pool.value(value) {
        Value::String(ref text) => {
            // The spare byte is a NUL, which lets C read a literal where it lies.
            writer.header(text.len(), text.len() as u32 + 1);
            writer.bytes(buffer::ELEMENTS as u32, text.as_bytes());
        }
        ref other => match *pool.ty(other.ty()) {
            Type::Dynamic { element } => {
                let (length, stride) = (other.parts().len(), writer.layouts.of(pool, element).size);
                writer.header(length, length as u32 * stride);
                writer.elements(buffer::ELEMENTS as u32, element, other);
            }
            Type::Captures(func) if other.parts().len() == 0 => {
                writer.data.size = Ty::U64.size();
                writer.bytes(0, &lowering.callables().number(func).to_le_bytes());
            }
            _ => {
                writer.data.size = writer.layouts.of(pool, other.ty()).size;
                writer.value(0, other.ty(), Constant::Pooled(value));
            }
        },
    }
    writer.data.pointers.sort_unstable_by_key(|&(offset, _)| offset);
    writer.data
}

struct Writer<'a> {
    lowering: &'a crate::Lowering<'a>,
    pool: &'a InternPool,
    layouts: &'a mut Layouts,
    data: Data,
}

impl Writer<'_> {
    fn header(&mut self, length: usize, element_bytes: u32) {
        self.data.size = buffer::ELEMENTS as u32 + element_bytes;
        let length = length as i64;
        for (offset, word) in [(buffer::COUNT, buffer::IMMORTAL), (buffer::LENGTH, length), (buffer::CAPACITY, length)]
        {
            self.bytes(offset as u32, &word.to_le_bytes());
        }
    }

    /// Zeros at the end are left out, so that a large table of them takes no room in the output.
    fn bytes(&mut self, offset: u32, bytes: &[u8]) {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return };
        let bytes = &bytes[..=last];
        let range = offset as usize..offset as usize + bytes.len();
        if self.data.bytes.len() < range.end {
            self.data.bytes.resize(range.end, 0);
        }
        self.data.bytes[range].copy_from_slice(bytes);
    }

    fn elements(&mut self, offset: u32, element: TypeId, array: &Value) {
        if let Value::Scalars { bytes, .. } = array {
            return self.bytes(offset, bytes);
        }
        let stride = self.layouts.of(self.pool, element).size;
        for (part, index) in array.parts().zip(0..) {
            self.value(offset + index * stride, element, part);
        }
    }

    fn value(&mut self, offset: u32, ty: TypeId, constant: Constant) {
        let pool = self.pool;
        let layout = self.layouts.of(pool, ty);
        let value = match constant {
            Constant::Scalar(bits) => return self.bytes(offset, &bits.get().to_le_bytes()[..layout.size as usize]),
            Constant::Pooled(value) => value,
        };
        if layout.word == Some(Ty::Ptr) {
            let end = self.data.bytes.len().max((offset + layout.size) as usize);
            self.data.bytes.resize(end, 0);
            return self.data.pointers.push((offset, data_id(value)));
        }
        let value = pool.value(value);
        let variant = value.variant();
        if let Some(tag) = layout.tag {
            self.bytes(offset, &u64::from(variant).to_le_bytes()[..tag.size() as usize]);
        }
        match (pool.definition(ty), pool.element(ty)) {
            (Some(definition), _) => {
                let fields = &definition.variants[variant as usize].fields;
                for ((field, part), number) in fields.iter().zip(value.parts()).zip(0..) {
                    let part = match *pool.ty(ty) {
                        Type::Captures(func) if number == 0 => {
                            Constant::Scalar(cerune_hir::Bits::new(self.lowering.callables().number(func)))
                        }
                        _ => part,
                    };
                    let field_offset = self.layouts.offset(pool, ty, variant, number);
                    self.value(offset + field_offset, field.ty, part);
                }
            }
            (None, element) => self.elements(offset, element.expect("an aggregate without fields is an array"), value),
        }
    }
}
