//! What literals mean. The lexer reports their faults, and later stages read their values, through the same code.

use crate::Primitive;

/// A number token, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number<'a> {
    pub radix: u32,
    /// What stands between the prefix and the suffix, with any `_`, fraction and exponent.
    pub digits: &'a str,
    pub has_fraction_or_exponent: bool,
    /// Any letters and digits that follow.
    pub suffix: &'a str,
}

impl<'a> Number<'a> {
    /// Reads the number that `text` starts with.
    #[inline]
    pub fn scan(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let skip = |from: usize, class: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|&byte| class(byte) || *byte == b'_').count()
        };
        let (radix, start) = match bytes {
            [b'0', b'x', ..] => (16, 2),
            [b'0', b'o', ..] => (8, 2),
            [b'0', b'b', ..] => (2, 2),
            _ => (10, 0),
        };
        let whole = if radix == 16 { skip(start, u8::is_ascii_hexdigit) } else { skip(start, u8::is_ascii_digit) };
        let mut end = whole;
        if radix == 10 {
            if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
                end = skip(end + 1, u8::is_ascii_digit);
            }
            if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end..] {
                end = skip(end + 2, u8::is_ascii_digit);
            }
        }
        let suffix = &text[end..skip(end, u8::is_ascii_alphanumeric)];
        Self { radix, digits: &text[start..end], has_fraction_or_exponent: end != whole, suffix }
    }

    /// The bytes that it takes in the source.
    pub fn width(&self) -> usize {
        2 * usize::from(self.radix != 10) + self.digits.len() + self.suffix.len()
    }

    pub fn is_float(&self) -> bool {
        self.has_fraction_or_exponent || matches!(self.suffix, "f32" | "f64")
    }

    /// The number type that the suffix names.
    #[inline]
    pub fn suffix_type(&self) -> Option<Primitive> {
        Primitive::from_name(self.suffix).filter(|suffix| !matches!(suffix, Primitive::Bool | Primitive::String))
    }

    /// The value of an integer, unless it needs more than 64 bits.
    #[inline]
    pub fn integer(&self) -> Option<u64> {
        let mut digits = self.digits.chars().filter_map(|digit| digit.to_digit(self.radix));
        digits.try_fold(0u64, |value, digit| value.checked_mul(self.radix.into())?.checked_add(digit.into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EscapeFault {
    Unknown,
    MalformedUnicode,
    NotACharacter,
}

/// Reads the escape that a string's `text` starts with: its width in bytes, and what it stands for.
pub(crate) fn string_escape(text: &str) -> (usize, Result<char, EscapeFault>) {
    let Some(letter) = text[1..].chars().next().filter(|letter| !matches!(letter, '\n' | '\r')) else {
        return (1, Err(EscapeFault::Unknown));
    };
    if letter != 'u' {
        return (1 + letter.len_utf8(), simple_escape(letter).ok_or(EscapeFault::Unknown));
    }
    let Some(rest) = text[2..].strip_prefix('{') else { return (2, Err(EscapeFault::MalformedUnicode)) };
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphanumeric).count());
    let is_closed = after.starts_with('}');
    let value = match u32::from_str_radix(digits, 16) {
        Ok(code) if is_closed && digits.len() <= 6 => char::from_u32(code).ok_or(EscapeFault::NotACharacter),
        _ => Err(EscapeFault::MalformedUnicode),
    };
    (3 + digits.len() + usize::from(is_closed), value)
}

fn simple_escape(letter: char) -> Option<char> {
    Some(match letter {
        '"' | '\\' => letter,
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        _ => return None,
    })
}

/// Appends the value of a `String` token.
pub fn decode_string(token: &str, value: &mut String) {
    decode(&token[1..token.len() - 1], &['\\'], value);
}

/// Appends the value of a `FormatText` token.
pub fn decode_format_text(token: &str, value: &mut String) {
    decode(token, &['\\', '{', '}'], value);
}

fn decode(mut text: &str, special: &[char], value: &mut String) {
    while let Some(at) = text.find(special) {
        let (plain, rest) = text.split_at(at);
        let (width, meaning) = match rest.as_bytes() {
            [b'\\', ..] => string_escape(rest),
            [brace, next, ..] if brace == next => (2, Ok(char::from(*brace))),
            _ => (1, Err(EscapeFault::Unknown)),
        };
        value.push_str(plain);
        value.push(meaning.unwrap_or(char::REPLACEMENT_CHARACTER));
        text = &rest[width..];
    }
    value.push_str(text);
}

/// The value of `b'…'`, if it is well formed.
pub fn decode_byte(token: &str) -> Option<u8> {
    let inner = token.strip_prefix("b'")?.strip_suffix('\'')?;
    match *inner.as_bytes() {
        [b'\\', b'\''] => Some(b'\''),
        [b'\\', letter] => simple_escape(letter.into()).map(|value| value as u8),
        [b'\\', b'x', high, _] if high.is_ascii_hexdigit() => u8::from_str_radix(&inner[2..], 16).ok(),
        [byte] if !matches!(byte, b'\\' | b'\'') => Some(byte),
        _ => None,
    }
}
