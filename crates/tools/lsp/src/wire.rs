//! Messages as JSON text.

use lsp_server::{ErrorCode, Message, ResponseError};
use serde::Serialize;

#[derive(Serialize)]
struct Envelope<T> {
    jsonrpc: &'static str,
    #[serde(flatten)]
    content: T,
}

fn enclose(content: impl Serialize) -> String {
    serde_json::to_string(&Envelope { jsonrpc: "2.0", content }).expect("a message is JSON")
}

pub fn encode(message: impl Into<Message>) -> String {
    enclose(message.into())
}

/// The message, or the reply that refuses it.
pub fn decode(text: &str) -> Result<Message, String> {
    #[derive(Serialize)]
    struct Refusal {
        id: (),
        error: ResponseError,
    }
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text))).map_err(|cause| {
        let error = ResponseError { code: ErrorCode::ParseError as i32, message: cause.to_string(), data: None };
        enclose(Refusal { id: (), error })
    })
}

/// An editor's buffer is UTF-16, and may hold half a character. U+FFFD takes the same one column.
fn without_lone_surrogates(json: &str) -> String {
    const LENGTH: usize = r"\uD800".len();
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, replacement) = match unit(rest) {
            Some(0xD800..0xDC00) if matches!(unit(&rest[LENGTH..]), Some(0xDC00..0xE000)) => (2 * LENGTH, None),
            Some(0xD800..0xE000) => (LENGTH, Some("\u{fffd}")),
            _ => (rest.ceil_char_boundary(2), None),
        };
        mended.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended + rest
}
