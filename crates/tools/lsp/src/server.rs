//! The protocol's conversation, one message at a time.
//!
//! Invariant: everything is checked before a request is answered, so no answer is about older text.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::storage::{NoStorage, Storage};
use crate::workspace::Workspace;
use crate::{Answer, completion, describe, diagnostics, navigation, outline, rename, signature, view};

/// A language server with no transport. Each message, in or out, is the JSON text of one, without headers.
pub struct Server {
    workspace: Workspace,
    published: diagnostics::Published,
    /// The client can be asked to watch files.
    can_watch: bool,
    is_shut_down: bool,
    has_exited: bool,
}

impl Default for Server {
    fn default() -> Self {
        Self::new()
    }
}

impl Server {
    /// One that needs no threads, clock or disk. It knows `std:` and the open documents, which import one another by
    /// the paths in their `file:` URIs. The request `workspace/textDocumentContent` gives the text of a `std:` module
    /// that an answer points into.
    pub fn new() -> Self {
        Self::with_storage(Box::new(NoStorage))
    }

    pub(crate) fn with_storage(storage: Box<dyn Storage>) -> Self {
        let (workspace, published) = (Workspace::new(storage), diagnostics::Published::default());
        Self { workspace, published, can_watch: false, is_shut_down: false, has_exited: false }
    }

    /// Takes one message from the client, and gives all that the server has to say, diagnostics included.
    pub fn handle(&mut self, message: &str) -> Vec<String> {
        let mut outgoing = self.receive(message);
        outgoing.extend(self.settle());
        outgoing
    }

    /// As [`Self::handle`], but a change is not checked until a request comes or [`Self::settle`] is called.
    pub fn receive(&mut self, message: &str) -> Vec<String> {
        match serde_json::from_str(message) {
            Ok(Message::Notification(notification)) => self.notice(notification).into_iter().map(encode).collect(),
            Ok(Message::Request(request)) => {
                let mut outgoing = self.settle();
                outgoing.push(encode(self.respond(request).into()));
                outgoing
            }
            Ok(Message::Response(_)) => Vec::new(),
            Err(cause) => {
                let error = json!({ "code": ErrorCode::ParseError as i32, "message": cause.to_string() });
                vec![json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string()]
            }
        }
    }

    /// Checks whatever has changed, and gives the diagnostics that are new.
    pub fn settle(&mut self) -> Vec<String> {
        let news =
            guarded(&mut self.workspace, |workspace| workspace.refresh().then(|| self.published.news(workspace)));
        let publish = |params| encode(Notification::new("textDocument/publishDiagnostics".into(), params).into());
        news.flatten().into_iter().flatten().map(publish).collect()
    }

    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    fn notice(&mut self, Notification { method, params }: Notification) -> Option<Message> {
        match method.as_str() {
            "exit" => self.has_exited = true,
            "initialized" => return self.can_watch.then(watch_files),
            _ => self.workspace.notice(&method, &params),
        }
        None
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let refuse = |code: ErrorCode, message: String| Response::new_err(id.clone(), code as i32, message);
        if self.is_shut_down {
            return refuse(ErrorCode::InvalidRequest, "the server has been shut down".into());
        }
        if method == "initialize" {
            self.workspace.set_folders(&params);
            self.can_watch =
                params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
            let server = json!({ "name": "cerune", "version": env!("CARGO_PKG_VERSION") });
            return Response::new_ok(id, json!({ "capabilities": capabilities(), "serverInfo": server }));
        }
        self.is_shut_down = method == "shutdown";
        match guarded(&mut self.workspace, |workspace| answer(workspace, &method, &params)) {
            Some(Some(Ok(result))) => Response::new_ok(id, result),
            Some(Some(Err(message))) => refuse(ErrorCode::RequestFailed, message),
            Some(None) => refuse(ErrorCode::MethodNotFound, format!("`{method}` is not supported")),
            None => refuse(ErrorCode::InternalError, "internal error in cerune; please report it".into()),
        }
    }
}

fn encode(message: Message) -> String {
    let mut message = json!(message);
    message["jsonrpc"] = "2.0".into();
    message.to_string()
}

fn watch_files() -> Message {
    let watchers = json!({ "watchers": [{ "globPattern": "**/*.ceru" }, { "globPattern": "**/cerune.toml" }] });
    let registration =
        json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": watchers });
    Request::new(0.into(), "client/registerCapability".into(), json!({ "registrations": [registration] })).into()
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

/// A fault of ours costs one answer, not the editor's session.
fn guarded<T>(workspace: &mut Workspace, work: impl FnOnce(&mut Workspace) -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| work(workspace))).inspect_err(|_| workspace.forget_programs()).ok()
}

fn answer(workspace: &mut Workspace, method: &str, params: &Value) -> Option<Answer> {
    let of_document: fn(&view::View, &Value) -> Option<Value> = match method {
        "shutdown" => return Some(Ok(Value::Null)),
        "workspace/textDocumentContent" => return Some(navigation::bundled_text(workspace, params)),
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
