//! Any text goes through the formatter, the documentation, the compiler and each request of the language server.
//!
//! The tests of the workspace take this file in too, which keeps it in step with the toolchain.

use cerune_base::{FileId, Platform, Span, Target};
use cerune_driver::{Compilation, Keeps, Options};
use cerune_fmt::LetStyle;
use lsp_server::ErrorCode;
use serde_json::{Value, json};

const URI: &str = "file:///cerune-fuzz/main.ceru";
const REQUESTS: [&str; 13] = [
    "hover",
    "definition",
    "references",
    "documentHighlight",
    "prepareRename",
    "rename",
    "completion",
    "signatureHelp",
    "documentSymbol",
    "inlayHint",
    "semanticTokens/full",
    "codeAction",
    "formatting",
];

pub fn check(text: &str) {
    let work = || {
        format_twice(text);
        document(text);
        assert_eq!(build(text, Keeps::Least), build(text, Keeps::Syntax), "outlines change the outcome");
        edit(text);
    };
    cerune_system::with_workers(Some(std::num::NonZero::<usize>::MIN), work).expect("a thread starts");
}

fn document(text: &str) {
    let modules = vec![cerune_doc::Module::new(Some("main.ceru".into()), "main".into(), text)];
    cerune_doc::site(&[cerune_doc::Library { title: "main".into(), introduction: text.into(), modules }]);
    cerune_doc::examples(text);
}

fn format_twice(text: &str) {
    let format = |text: &str| cerune_fmt::format(FileId(0), text, LetStyle::Preserve).ok();
    if let Some(once) = format(text) {
        assert_eq!(format(&once).as_ref(), Some(&once), "formatting is not stable");
    }
}

/// The executable, or else the messages and places of the errors.
fn build(text: &str, keeps: Keeps) -> Result<Vec<u8>, Vec<(String, Span)>> {
    let (platform, const_step_limit) = (Some(Platform::Linux), Some(100_000));
    let usual = Options::new("/cerune-fuzz/main.ceru");
    let mut compilation = Compilation::new(Options { platform, is_native: true, const_step_limit, keeps, ..usual });
    compilation.set_text(&compilation.entry_path(), Some(text.to_owned()));
    match compilation.update().expect("the entry is there") {
        [] => Ok(compilation.executable(Target::Linux).unwrap_or_default()),
        errors => Err(errors.iter().map(|error| (error.message.clone(), error.location.span)).collect()),
    }
}

/// Opens `text`, which checks it, and asks everything about its middle.
fn edit(text: &str) {
    let mut server = cerune_lsp::Server::new();
    let mut send = |message: Value| {
        for reply in server.handle(&message.to_string()) {
            let reply: Value = serde_json::from_str(&reply).expect("a message is JSON");
            // The server outlives its own panics, and answers with this code.
            assert_ne!(reply["error"]["code"], ErrorCode::InternalError as i32, "{reply}");
        }
    };
    let document = json!({ "uri": URI, "languageId": "cerune", "version": 1, "text": text });
    send(json!({ "jsonrpc": "2.0", "method": "textDocument/didOpen", "params": { "textDocument": document } }));
    let before = &text[..text.floor_char_boundary(text.len() / 2)];
    let column = before.rsplit('\n').next().map_or(0, |line| line.encode_utf16().count());
    let position = json!({ "line": before.matches('\n').count(), "character": column });
    let range = json!({ "start": { "line": 0, "character": 0 }, "end": position });
    let params = json!({ "textDocument": { "uri": URI }, "position": position, "range": range, "newName": "renamed" });
    for (id, request) in (1..).zip(REQUESTS) {
        send(json!({ "jsonrpc": "2.0", "id": id, "method": format!("textDocument/{request}"), "params": params }));
    }
}
