//! `std:text`.

use cerune_base::StopCode;
use cerune_hir::TypeId;
use cerune_stdlib::HostFn;

use super::{Invocation, checked_count, checked_range, start_option};
use crate::fault::Fault;
use crate::handler::Code;
use crate::value::{Address, Buffer, Heap, ValueShape, scalar_text};

/// No `f64` has more digits after the point.
const MOST_DIGITS: usize = 1074;

#[inline]
unsafe fn bytes<'b>(value: Address) -> &'b [u8] {
    Buffer::at(value).bytes()
}

impl<'a> Invocation<'a, '_> {
    pub(super) fn text(self, function: HostFn) -> Code<'a> {
        let Self { maker, dest, result, .. } = self;
        match function {
            HostFn::Slice | HostFn::Piece => {
                maker.effect(self.args(), dest, move |machine, [text, start, end], dest| unsafe {
                    let (text, range) = (bytes(text), checked_range(start.read(), end.read(), bytes(text).len())?);
                    let is_inside = |at: &usize| text.get(*at).is_some_and(|byte| byte & 0xC0 == 0x80);
                    if let Some(at) = [range.start, range.end].into_iter().find(is_inside) {
                        return Err(Fault::explained(
                            StopCode::StringBoundary,
                            format!("byte {at} is inside a character"),
                        ));
                    }
                    Ok(machine.heap.create_bytes(dest, result, &text[range])?)
                })
            }
            HostFn::Search => maker.query(self.args(), dest, |machine, [text, needle, from]| unsafe {
                let from = from.read::<u64>() as usize;
                let found = memchr::memmem::find(&bytes(text)[from..], bytes(needle));
                machine.heap.effort.note_bytes(found.unwrap_or(bytes(text).len() - from) + bytes(needle).len());
                Ok(found.map_or(u64::MAX, |at| (from + at) as u64))
            }),
            HostFn::Marks => maker.query(self.args(), dest, |_, [text, from, least, most]| unsafe {
                let (range, block) =
                    (least.read::<u8>()..=most.read(), bytes(text)[from.read::<u64>() as usize..].iter());
                Ok(block.zip(0..64).fold(0, |marks, (byte, bit)| marks | u64::from(range.contains(byte)) << bit))
            }),
            HostFn::SmallNumber => maker.query(self.args(), dest, |_, [text, start, end]| unsafe {
                let step = |number, &byte| Some(number * 10 + u64::from(char::from(byte).to_digit(10)?));
                let digits = &bytes(text)[start.read::<u64>() as usize..end.read::<u64>() as usize];
                Ok(digits.iter().try_fold(0, step).unwrap_or(u64::MAX))
            }),
            HostFn::StartsWith => maker.query(self.args(), dest, |_, [text, prefix]| unsafe {
                Ok(bytes(text).starts_with(bytes(prefix)).into())
            }),
            HostFn::EndsWith => maker.query(self.args(), dest, |_, [text, suffix]| unsafe {
                Ok(bytes(text).ends_with(bytes(suffix)).into())
            }),
            HostFn::StringWithRoom => maker.effect(self.args(), dest, move |machine, [_], dest| unsafe {
                Ok(machine.heap.create_bytes(dest, result, &[])?)
            }),
            HostFn::Copies => maker.effect(self.args(), dest, move |machine, [text, count], dest| unsafe {
                let (text, count) = (bytes(text), checked_count(count.read())?);
                let start = machine.heap.create(dest, result, text.len().saturating_mul(count))?;
                (0..count).for_each(|index| start.plus(index * text.len()).write_bytes(text));
                Ok(())
            }),
            HostFn::ToBytes => maker.effect(self.args(), dest, move |machine, [text], dest| unsafe {
                Ok(machine.heap.create_bytes(dest, result, bytes(text))?)
            }),
            HostFn::FromBytes => maker.effect(self.args(), dest, move |machine, [data], dest| unsafe {
                optional_text(&mut machine.heap, result, dest, str::from_utf8(bytes(data)).ok())
            }),
            HostFn::FromChar => maker.effect(self.args(), dest, move |machine, [code], dest| unsafe {
                let mut room = [0; 4];
                let text = char::from_u32(code.read::<u64>() as u32).map(|found| &*found.encode_utf8(&mut room));
                optional_text(&mut machine.heap, result, dest, text)
            }),
            HostFn::Fixed => maker.effect(self.args(), dest, move |machine, [value, digits], dest| unsafe {
                let (number, digits) = (value.read::<f64>(), checked_count(digits.read())?);
                let (text, zeros) = match number.is_finite() {
                    true => (format!("{number:.*}", digits.min(MOST_DIGITS)), digits.saturating_sub(MOST_DIGITS)),
                    false => (scalar_text(value.read(), TypeId::F64), 0),
                };
                let start = machine.heap.create(dest, result, text.len().saturating_add(zeros))?;
                start.write_bytes(text.as_bytes());
                (0..zeros).for_each(|index| start.plus(text.len() + index).write(b'0'));
                Ok(())
            }),
            _ => unreachable!("{function:?} is not of `std:text`"),
        }
    }
}

/// Makes an `Option<string>`.
unsafe fn optional_text<'a>(
    heap: &mut Heap<'a>,
    option: &'a ValueShape<'a>,
    dest: Address,
    text: Option<&str>,
) -> Result<(), Fault> {
    match start_option(option, dest, text.is_some()).zip(text) {
        Some(((holder, string), text)) => Ok(heap.create_bytes(holder, string, text.as_bytes())?),
        None => Ok(()),
    }
}
