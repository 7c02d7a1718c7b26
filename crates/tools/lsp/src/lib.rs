//! The language server, on the compiler's own front end and `update()`. See `docs/editors.md`.
//!
//! Invariant: every message that is already waiting is taken in before anything is checked, and everything is checked
//! before a request is answered. So fast typing costs one update, and no answer is about older text.

mod completion;
mod cursor;
mod describe;
mod diagnostics;
mod navigation;
mod outline;
mod position;
mod rename;
mod signature;
mod view;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, channel};

use cerune_driver::{Error, Result};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use workspace::Workspace;

/// The result of a request, or what to tell the user.
type Answer = Result<Value, String>;

/// Serves one client on the standard streams, within the driver's workers. Says whether it was shut down properly.
pub fn serve() -> Result<bool> {
    cerune_project::forbid_prompts();
    let (connection, threads) = Connection::stdio();
    let is_shut_down = serve_on(&connection)?;
    drop(connection);
    threads.join().map_err(lost_client)?;
    Ok(is_shut_down)
}

/// As [`serve`], for a client at the other end of `connection`.
pub fn serve_on(connection: &Connection) -> Result<bool> {
    let (id, client) = connection.initialize_start().map_err(lost_client)?;
    let server = json!({ "name": "cerune", "version": env!("CARGO_PKG_VERSION") });
    connection
        .initialize_finish(id, json!({ "capabilities": capabilities(), "serverInfo": server }))
        .map_err(lost_client)?;
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        let watchers = json!({ "watchers": [{ "globPattern": "**/*.ceru" }, { "globPattern": "**/cerune.toml" }] });
        let registration =
            json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": watchers });
        _ = connection.sender.send(
            Request::new(0.into(), "client/registerCapability".into(), json!({ "registrations": [registration] }))
                .into(),
        );
    }
    Ok(converse(connection, Workspace::new(&client)))
}

fn lost_client(cause: impl std::fmt::Display) -> Error {
    Error(format!("the language server lost its client: {cause}"))
}

fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": 2, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": { "prepareProvider": true },
        "completionProvider": { "triggerCharacters": [".", ":"] },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "inlayHintProvider": true,
        "semanticTokensProvider": { "legend": outline::legend(), "full": true },
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "documentFormattingProvider": true,
    })
}

/// The client's messages, read as they come. The connection's own channel holds none, so it cannot say what is waiting.
fn read_ahead(connection: &Connection) -> Receiver<Message> {
    let (incoming, (sender, queue)) = (connection.receiver.clone(), channel());
    std::thread::spawn(move || incoming.into_iter().try_for_each(|message| sender.send(message).map_err(drop)));
    queue
}

fn converse(connection: &Connection, mut workspace: Workspace) -> bool {
    let (mut published, mut is_shut_down) = (diagnostics::Published::default(), false);
    // A client that has gone shows as the end of its messages.
    let send = |message: Message| _ = connection.sender.send(message);
    let (queue, mut waiting) = (read_ahead(connection), None);
    while let Some(message) = waiting.take().or_else(|| queue.recv().ok()) {
        let request = match message {
            Message::Notification(Notification { method, .. }) if method == "exit" => break,
            Message::Notification(Notification { method, params }) => {
                workspace.notice(&method, &params);
                None
            }
            Message::Request(request) => Some(request),
            Message::Response(_) => None,
        };
        if request.is_none()
            && let Ok(next) = queue.try_recv()
        {
            waiting = Some(next);
            continue;
        }
        let news = guarded(&mut workspace, |workspace| workspace.refresh().then(|| published.news(workspace)));
        for params in news.flatten().into_iter().flatten() {
            send(Notification::new("textDocument/publishDiagnostics".into(), params).into());
        }
        let Some(Request { id, method, params }) = request else { continue };
        let refuse = |code: ErrorCode, message: String| Response::new_err(id.clone(), code as i32, message);
        let response = match guarded(&mut workspace, |workspace| answer(workspace, &method, &params)) {
            _ if is_shut_down => refuse(ErrorCode::InvalidRequest, "the server has been shut down".into()),
            Some(Some(Ok(result))) => Response::new_ok(id.clone(), result),
            Some(Some(Err(message))) => refuse(ErrorCode::RequestFailed, message),
            Some(None) => refuse(ErrorCode::MethodNotFound, format!("`{method}` is not supported")),
            None => refuse(ErrorCode::InternalError, "internal error in cerune; please report it".into()),
        };
        is_shut_down |= method == "shutdown";
        send(response.into());
    }
    is_shut_down
}

/// A fault of ours costs one answer, not the editor's session.
fn guarded<T>(workspace: &mut Workspace, work: impl FnOnce(&mut Workspace) -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| work(workspace))).inspect_err(|_| workspace.forget_programs()).ok()
}

fn answer(workspace: &mut Workspace, method: &str, params: &Value) -> Option<Answer> {
    let of_document: fn(&view::View, &Value) -> Option<Value> = match method {
        "shutdown" => return Some(Ok(Value::Null)),
        "workspace/symbol" => return Some(Ok(outline::workspace_symbols(workspace, params))),
        "textDocument/references" => return Some(Ok(navigation::references(workspace, params).into())),
        "textDocument/rename" => return Some(rename::rename(workspace, params)),
        "textDocument/prepareRename" => return Some(rename::prepare(workspace, params)),
        "textDocument/hover" => describe::hover,
        "textDocument/definition" => navigation::definition,
        "textDocument/documentHighlight" => navigation::highlights,
        "textDocument/completion" => completion::complete,
        "textDocument/signatureHelp" => signature::help,
        "textDocument/documentSymbol" => outline::document_symbols,
        "textDocument/inlayHint" => outline::inlay_hints,
        "textDocument/semanticTokens/full" => outline::semantic_tokens,
        "textDocument/codeAction" => diagnostics::quick_fixes,
        "textDocument/formatting" => diagnostics::format,
        _ => return None,
    };
    Some(Ok(workspace.view(params).and_then(|view| of_document(&view, params)).into()))
}
