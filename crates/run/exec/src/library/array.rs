//! `std:array`.

use cerune_base::StopCode;
use cerune_hir::Raw;
use cerune_stdlib::HostFn;

use super::{Invocation, checked_count, sort};
use crate::fault::Fault;
use crate::handler::Code;
use crate::value::{Address, Buffer, Heap, ValueShape, copy_elements, retain};

impl<'a> Invocation<'a, '_> {
    pub(super) fn array(self, function: HostFn) -> Code<'a> {
        let Self { maker, dest, result, .. } = self;
        let shape = self.args[0].shape;
        let (element, stride) = (shape.element(), shape.element().stride);
        match function {
            HostFn::Push => maker.effect(self.args(), dest, move |machine, [array, value], _| unsafe {
                put(value, machine.heap.extend(array, shape, 1)?, element);
                Ok(())
            }),
            HostFn::Pop => maker.primitive(self.args(), dest, move |machine, [array], dest| unsafe {
                let Some(last) = Buffer::at(array).length().checked_sub(1) else {
                    return Err(Fault::explained(StopCode::ArrayIndexOutOfBounds, "the array is empty".into()));
                };
                remove(&mut machine.heap, array, shape, last, dest)
            }),
            HostFn::Insert => maker.effect(self.args(), dest, move |machine, [array, index, value], _| unsafe {
                let (index, length) = (index.read::<u64>(), Buffer::at(array).length());
                if index > length as u64 {
                    return Err(Fault::index(index, length));
                }
                machine.heap.extend(array, shape, 1)?;
                let gap = Buffer::at(array).elements().plus(index as usize * stride);
                machine.heap.effort.note_bytes((length - index as usize) * stride);
                gap.copy_bytes(gap.plus(stride), (length - index as usize) * stride);
                put(value, gap, element);
                Ok(())
            }),
            HostFn::Remove => maker.primitive(self.args(), dest, move |machine, [array, index], dest| unsafe {
                remove(&mut machine.heap, array, shape, checked_index(array, index)?, dest)
            }),
            HostFn::Extend => maker.effect(self.args(), dest, move |machine, [array, more], _| unsafe {
                let (first, count) = shape.elements(more);
                if count > 0 {
                    machine.heap.effort.note_bytes(count * stride);
                    copy_elements(first, machine.heap.extend(array, shape, count)?, count, element);
                }
                Ok(())
            }),
            HostFn::Truncate => maker.effect(self.args(), dest, move |machine, [array, length], _| unsafe {
                Ok(machine.heap.truncate(array, shape, checked_count(length.read())?)?)
            }),
            HostFn::Reserve => maker.effect(self.args(), dest, move |machine, [array, extra], _| unsafe {
                match checked_count(extra.read())? {
                    0 => Ok(()),
                    extra => Ok(machine.heap.reserve(array, shape, extra).map(drop)?),
                }
            }),
            HostFn::Swap => maker.effect(self.args(), dest, move |machine, [array, first, second], _| unsafe {
                let (first, second) = (checked_index(array, first)?, checked_index(array, second)?);
                swap(machine.heap.reserve(array, shape, 0)?, first, second, stride);
                Ok(())
            }),
            HostFn::Reverse => maker.effect(self.args(), dest, move |machine, [array], _| unsafe {
                if let length @ 2.. = Buffer::at(array).length() {
                    let buffer = machine.heap.reserve(array, shape, 0)?;
                    machine.heap.effort.note_bytes(length * stride);
                    (0..length / 2).for_each(|index| swap(buffer, index, length - 1 - index, stride));
                }
                Ok(())
            }),
            HostFn::Sort => maker.effect(self.args(), dest, move |machine, [array], _| unsafe {
                if let length @ 2.. = Buffer::at(array).length() {
                    machine.heap.effort.spend(length);
                    sort::sort(machine.heap.reserve(array, shape, 0)?, element);
                }
                Ok(())
            }),
            HostFn::Order => maker.effect(self.args(), dest, move |machine, [keys], dest| unsafe {
                let keys = Buffer::at(keys);
                machine.heap.effort.spend(keys.length());
                sort::order(keys, element, machine.heap.create(dest, result, keys.length())?.items(keys.length()));
                Ok(())
            }),
            HostFn::Shrink => maker.effect(self.args(), dest, move |machine, [array, length], _| unsafe {
                machine.heap.forget_tail(Buffer::at(array), shape, length.read::<u64>() as usize);
                Ok(())
            }),
            HostFn::MoveAll => maker.effect(self.args(), dest, move |_, [to, at, from, start, count], _| unsafe {
                let bytes = count.read::<u64>() as usize * stride;
                unchecked_element(from, start, stride).copy_bytes(unchecked_element(to, at, stride), bytes);
                Ok(())
            }),
            _ => unreachable!("{function:?} is not of `std:array`"),
        }
    }

    pub(super) fn new_array(self) -> Code<'a> {
        let Self { maker, dest, result, .. } = self;
        maker.effect(self.args(), dest, move |machine, [length], dest| unsafe {
            Ok(machine.heap.create(dest, result, checked_count(length.read())?).map(drop)?)
        })
    }

    /// The primitives that move elements. Their indices are the library's own, and so are not checked.
    pub(super) fn raw_array(self, op: Raw) -> Code<'a> {
        let Self { maker, dest, .. } = self;
        let shape = self.args[0].shape;
        let (element, stride) = (shape.element(), shape.element().stride);
        match op {
            Raw::TakeElement => maker.primitive(self.args(), dest, move |_, [array, index], dest| unsafe {
                element.unpack(unchecked_element(array, index, stride), dest);
                Ok(dest.read())
            }),
            Raw::PutElement => maker.effect(self.args(), dest, move |_, [array, index, value], _| unsafe {
                put(value, unchecked_element(array, index, stride), element);
                Ok(())
            }),
            _ => maker.effect(self.args(), dest, move |machine, [array], _| unsafe {
                Ok(machine.heap.reserve(array, shape, 0).map(drop)?)
            }),
        }
    }
}

#[inline]
unsafe fn unchecked_element(array: Address, index: Address, stride: usize) -> Address {
    Buffer::at(array).elements().plus(index.read::<u64>() as usize * stride)
}

#[inline]
unsafe fn checked_index(array: Address, index: Address) -> Result<usize, Fault> {
    let (index, length) = (index.read::<u64>(), Buffer::at(array).length());
    if index < length as u64 { Ok(index as usize) } else { Err(Fault::index(index, length)) }
}

/// Writes an owning copy of `value` as an element.
#[inline]
unsafe fn put<'a>(value: Address, target: Address, element: &'a ValueShape<'a>) {
    element.pack(value, target);
    if element.is_counted {
        retain(target, element);
    }
}

/// Moves an element to `dest`, and gives its first word.
#[inline]
unsafe fn remove<'a>(
    heap: &mut Heap<'a>,
    array: Address,
    shape: &'a ValueShape<'a>,
    index: usize,
    dest: Address,
) -> Result<u64, Fault> {
    let (buffer, element) = (heap.reserve(array, shape, 0)?, shape.element());
    let (gap, last) = (buffer.elements().plus(index * element.stride), buffer.length() - 1);
    element.unpack(gap, dest);
    if index < last {
        heap.effort.note_bytes((last - index) * element.stride);
        gap.plus(element.stride).copy_bytes(gap, (last - index) * element.stride);
    }
    heap.forget_tail(buffer, shape, last);
    Ok(dest.read())
}

#[inline]
unsafe fn swap(buffer: Buffer, first: usize, second: usize, stride: usize) {
    let bytes = |index: usize| buffer.elements().plus(index * stride).items::<std::mem::MaybeUninit<u8>>(stride);
    if first != second {
        bytes(first).swap_with_slice(bytes(second));
    }
}
