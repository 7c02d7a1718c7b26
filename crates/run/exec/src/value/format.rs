//! The text that `print` writes for a value.

use std::convert::Infallible;
use std::io::Write;

use cerune_base::Symbol;
use cerune_hir::{Collection, TypeId};

use super::map::Entries;
use super::shape::Field;
use super::{Address, Buffer, Kind, ValueShape};

/// Hands the text of the value at `value` to `write`, piece by piece.
#[inline]
pub unsafe fn format<'a, E>(
    value: Address,
    shape: &'a ValueShape<'a>,
    write: &mut impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    match shape.kind {
        Kind::Scalar => scalar(shape.width.load(value), shape.ty, write),
        _ if shape.ty == TypeId::STRING => write(Buffer::at(value).bytes()),
        _ => nested(value, shape, write),
    }
}

/// The value as it would appear inside an aggregate, cut short if it is long.
pub unsafe fn quote<'a>(value: Address, shape: &'a ValueShape<'a>) -> String {
    const LONGEST: usize = 1000;
    let mut text = Vec::new();
    let whole = nested(value, shape, &mut |piece| {
        text.extend(piece.iter().take(LONGEST + 1));
        if text.len() > LONGEST { Err(()) } else { Ok(()) }
    });
    let valid = text[..text.len().min(LONGEST)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if whole.is_ok() { valid.to_owned() } else { format!("{valid}...") }
}

pub fn scalar_text(word: u64, ty: TypeId) -> String {
    let mut text = String::new();
    let Ok(()) = scalar::<Infallible>(word, ty, &mut |piece| {
        text.push_str(&String::from_utf8_lossy(piece));
        Ok(())
    });
    text
}

/// An aggregate whose opening bracket has been written.
struct Open<'a> {
    start: Address,
    written: usize,
    parts: Parts<'a>,
}

enum Parts<'a> {
    Elements(usize, &'a ValueShape<'a>),
    Fields(&'a [Field<'a>]),
    Tuple(&'a [Field<'a>]),
    /// The entries of a map, in their order. Each is two parts, or in a set just its key.
    Entries(Box<(Entries<'a>, Vec<usize>)>, usize),
}

unsafe fn nested<'a, E>(
    value: Address,
    shape: &'a ValueShape<'a>,
    write: &mut dyn FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut path = Vec::from_iter(open(value, shape, write)?);
    while let Some(Open { start, written, parts }) = path.last_mut() {
        let (count, bracket) = match *parts {
            Parts::Elements(length, _) => (length, b"]"),
            Parts::Fields(fields) => (fields.len(), b"}"),
            Parts::Tuple(fields) => (fields.len(), b")"),
            Parts::Entries(ref map, each) => (map.0.count * each, b"}"),
        };
        if *written == count {
            write(bracket)?;
            path.pop();
            continue;
        }
        let is_value = matches!(parts, Parts::Entries(_, 2)) && *written % 2 == 1;
        if *written > 0 {
            write(if is_value { b": " } else { b", " })?;
        }
        let inner = match *parts {
            Parts::Elements(_, element) => open(start.plus(*written * element.stride), element, write)?,
            Parts::Tuple(fields) => open(start.plus(fields[*written].offset), fields[*written].shape, write)?,
            Parts::Entries(ref map, each) => {
                let index = map.1[*written / each];
                let (part, shape) = if is_value { map.0.value(index) } else { map.0.key(index) };
                open(part, shape, write)?
            }
            Parts::Fields(fields) => {
                let field = fields[*written];
                write(field.name.as_str().as_bytes())?;
                write(b": ")?;
                let value = start.plus(field.offset);
                match field.is_boxed {
                    true => open(Buffer::at(value).elements(), field.shape.element(), write)?,
                    false => open(value, field.shape, write)?,
                }
            }
        };
        *written += 1;
        path.extend(inner);
    }
    Ok(())
}

/// Writes all of a scalar or string, or the start of an aggregate.
unsafe fn open<'a, E>(
    value: Address,
    shape: &'a ValueShape<'a>,

    mut write: &mut dyn FnMut(&[u8]) -> Result<(), E>,
) -> Result<Option<Open<'a>>, E> {
    match shape.kind {
        Kind::Scalar => scalar(shape.width.load(value), shape.ty, &mut write).map(|()| None),
        _ if shape.ty == TypeId::STRING => quoted(Buffer::at(value).bytes(), write).map(|()| None),
        Kind::Buffer | Kind::Fixed { .. } => {
            let (start, length) = shape.elements(value);
            write(b"[").map(|()| Some(Open { start, written: 0, parts: Parts::Elements(length, shape.element()) }))
        }
        Kind::Struct(only) if let Some(collection) = shape.collection => {
            let (entries, each) = match collection {
                Collection::Map => (Entries::of(value, shape), 2),
                Collection::Set => (Entries::of(value, only.fields[0].shape), 1),
            };
            let order = entries.order();
            let parts = Parts::Entries(Box::new((entries, order)), each);
            write(b"{").map(|()| Some(Open { start: value, written: 0, parts }))
        }
        Kind::Struct(_) | Kind::Enum(_) => {
            let variant = shape.variant(shape.tag(value));
            if variant.name == Symbol::MISSING {
                return write(b"(")
                    .map(|()| Some(Open { start: value, written: 0, parts: Parts::Tuple(variant.fields) }));
            }
            if shape.is_enum() {
                write(variant.name.as_str().as_bytes())?;
            }
            write(b"{").map(|()| Some(Open { start: value, written: 0, parts: Parts::Fields(variant.fields) }))
        }
    }
}

fn quoted<E>(mut text: &[u8], write: &mut dyn FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    write(b"\"")?;
    while let Some(at) = text.iter().position(|&byte| byte.is_ascii_control() || matches!(byte, b'"' | b'\\')) {
        write(&text[..at])?;
        match text[at] {
            b'"' => write(b"\\\""),
            b'\\' => write(b"\\\\"),
            b'\0' => write(b"\\0"),
            b'\n' => write(b"\\n"),
            b'\r' => write(b"\\r"),
            b'\t' => write(b"\\t"),
            control => write(format!("\\u{{{control:02x}}}").as_bytes()),
        }?;
        text = &text[at + 1..];
    }
    write(text)?;
    write(b"\"")
}

fn scalar<E>(word: u64, ty: TypeId, write: &mut impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    match ty {
        TypeId::BOOL => write(if word == 0 { b"false" } else { b"true" }),
        TypeId::F32 => write(&general(f32::from_bits(word as u32).into(), 9)),
        TypeId::F64 => write(&general(f64::from_bits(word), 17)),
        TypeId::U64 => write(itoa::Buffer::new().format(word).as_bytes()),
        _ => write(itoa::Buffer::new().format(word as i64).as_bytes()),
    }
}

/// As C's `%.*g`.
fn general(number: f64, precision: usize) -> Vec<u8> {
    if !number.is_finite() {
        return number.to_string().into();
    }
    let scientific = format!("{:.*e}", precision - 1, number.abs());
    let (mantissa, exponent) = scientific.split_once('e').expect("Rust writes an exponent");
    let exponent: isize = exponent.parse().expect("an exponent is an integer");
    let is_plain = (-4..precision as isize).contains(&exponent);
    let before_point = if is_plain { exponent + 1 } else { 1 };

    let mut text = Vec::with_capacity(32);
    text.extend(number.is_sign_negative().then_some(b'-'));
    let point = text.len() + before_point.max(1) as usize;
    text.extend((before_point..1).map(|_| b'0').chain(mantissa.bytes().filter(u8::is_ascii_digit)));
    text.insert(point, b'.');
    while text.pop_if(|last| *last == b'0').is_some() {}
    text.pop_if(|last| *last == b'.');
    if !is_plain {
        _ = write!(text, "e{exponent:+03}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::general;

    #[test]
    fn floats_print_as_c_does() {
        let cases = [
            (0.0, "0"),
            (-0.0, "-0"),
            (100.0, "100"),
            (0.1, "0.10000000000000001"),
            (0.0001, "0.0001"),
            (-0.00001, "-1.0000000000000001e-05"),
            (1e16, "10000000000000000"),
            (1e17, "1e+17"),
            (5e-324, "4.9406564584124654e-324"),
            (f64::NEG_INFINITY, "-inf"),
            (-f64::NAN, "NaN"),
        ];
        for (number, text) in cases {
            assert_eq!(general(number, 17), text.as_bytes(), "{text}");
        }
    }

    #[test]
    fn a_tie_rounds_to_even() {
        assert_eq!(general(1048576.125, 9), b"1048576.12");
        assert_eq!(general(1048576.375, 9), b"1048576.38");
    }
}
