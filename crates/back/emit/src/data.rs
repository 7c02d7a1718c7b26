//! Static data, as the text formats spell it.

use std::fmt::{self, Display, Write};

use cerune_pir::{Data, DataId, Ty};

pub enum Piece<'a> {
    Bytes(&'a [u8]),
    Pointer(DataId),
    Zeros(u32),
}

/// The data from start to end. No piece is empty.
pub fn pieces(data: &Data) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for (end, target) in data.pointers.iter().map(|&(at, target)| (at, Some(target))).chain([(data.size, None)]) {
        let written = (data.bytes.len() as u32).clamp(done, end);
        pieces.extend((written > done).then(|| Piece::Bytes(&data.bytes[done as usize..written as usize])));
        pieces.extend((end > written).then(|| Piece::Zeros(end - written)));
        pieces.extend(target.map(Piece::Pointer));
        done = end + Ty::Ptr.size();
    }
    pieces
}

#[derive(Clone, Copy)]
pub enum Escape {
    /// `\042`, for C and the assembler.
    Octal,
    /// `\22`, for LLVM and WebAssembly.
    Hex,
}

/// A string literal that holds exactly `bytes`. `?` is escaped too, since it may start a trigraph in C.
pub fn quoted(bytes: &[u8], escape: Escape) -> impl Display {
    fmt::from_fn(move |f| {
        let mut text = String::with_capacity(4 * bytes.len() + 2);
        let digit = |value: u8| char::from(b"0123456789ABCDEF"[usize::from(value)]);
        for (at, &byte) in bytes.iter().enumerate() {
            let digit_follows = || bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
            match escape {
                _ if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'?') => text.push(byte.into()),
                Escape::Octal if byte < 8 && !digit_follows() => text.extend(['\\', digit(byte)]),
                Escape::Octal => text.extend(['\\', digit(byte >> 6), digit(byte >> 3 & 7), digit(byte & 7)]),
                Escape::Hex => text.extend(['\\', digit(byte >> 4), digit(byte & 15)]),
            }
        }
        f.write_char('"').and(f.write_str(&text)).and(f.write_char('"'))
    })
}
