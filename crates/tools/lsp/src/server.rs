//! The protocol's conversation, one message at a time.
//!
//! Invariant: everything is checked before a request is answered, so no answer is about older text.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{LspNotificationMethod, LspRequestMethod, WorkspaceSymbolParams};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::params::{About, Initialize};
use crate::storage::{NoStorage, Storage};
use crate::view::View;
use crate::wire::{decode, encode};
use crate::workspace::Workspace;
use crate::{Answer, capabilities, colours, completion, describe, diagnostics, navigation, outline, rename, signature};

type Reply = Result<Value, (ErrorCode, String)>;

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
        match decode(message) {
            Ok(Message::Notification(notification)) => self.notice(notification).into_iter().map(encode).collect(),
            Ok(Message::Request(Request { id, method, params })) => {
                self.workspace.distrust_storage();
                let mut outgoing = self.settle();
                outgoing.push(encode(match self.respond(method.as_str().into(), params) {
                    Ok(result) => Response { id, response_result: Ok(result) },
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                }));
                outgoing
            }
            Ok(Message::Response(_)) => Vec::new(),
            Err(refusal) => vec![refusal],
        }
    }

    /// Checks whatever has changed, and gives the diagnostics that are new.
    pub fn settle(&mut self) -> Vec<String> {
        let news =
            guarded(&mut self.workspace, |workspace| workspace.refresh().then(|| self.published.news(workspace)));
        let publish =
            |params| encode(Notification::new(LspNotificationMethod::TextDocumentPublishDiagnostics.into(), params));
        news.flatten().into_iter().flatten().map(publish).collect()
    }

    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    /// A notification has no reply, so one that is malformed is passed over.
    fn notice(&mut self, Notification { method, params }: Notification) -> Option<Request> {
        use LspNotificationMethod::*;
        let workspace = &mut self.workspace;
        match method.as_str().into() {
            Exit => self.has_exited = true,
            Initialized if self.can_watch => {
                let method = LspRequestMethod::ClientRegisterCapability.into();
                return Some(Request::new(0.into(), method, capabilities::file_watchers()));
            }
            TextDocumentDidOpen => workspace.open_document(parse(params).ok()?),
            TextDocumentDidChange | TextDocumentDidSave => workspace.change_document(parse(params).ok()?),
            TextDocumentDidClose => workspace.close_document(parse(params).ok()?),
            WorkspaceDidChangeWatchedFiles => workspace.change_files(parse(params).ok()?),
            _ => {}
        }
        None
    }

    fn respond(&mut self, method: LspRequestMethod, params: Value) -> Reply {
        match method {
            _ if self.is_shut_down => Err((ErrorCode::InvalidRequest, "the server has been shut down".into())),
            LspRequestMethod::Initialize => reply(params, |client: Option<Initialize>| {
                let client = client.unwrap_or_default();
                self.can_watch =
                    client.capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                self.workspace.set_folders(client);
                Ok(capabilities::greeting())
            }),
            LspRequestMethod::Shutdown => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            _ => guarded(&mut self.workspace, |workspace| answer(workspace, method, params)).unwrap_or_else(|| {
                Err((ErrorCode::InternalError, "internal error in cerune; please report it".into()))
            }),
        }
    }
}

/// A fault of ours costs one answer, not the editor's session.
fn guarded<T>(workspace: &mut Workspace, work: impl FnOnce(&mut Workspace) -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| work(workspace))).inspect_err(|_| workspace.forget_programs()).ok()
}

fn answer(workspace: &Workspace, method: LspRequestMethod, params: Value) -> Reply {
    use LspRequestMethod::*;
    match method {
        WorkspaceSymbol => {
            reply(params, |asked: WorkspaceSymbolParams| Ok(outline::workspace_symbols(workspace, &asked.query)))
        }
        WorkspaceTextDocumentContent => reply(params, |asked| navigation::bundled_text(workspace, asked)),
        TextDocumentRename => reply(params, |asked| rename::rename(workspace, asked)),
        TextDocumentPrepareRename => reply(params, |asked| rename::prepare(workspace, asked)),
        TextDocumentReferences => about_document(workspace, params, navigation::references),
        TextDocumentHover => about_document(workspace, params, describe::hover),
        TextDocumentDefinition => about_document(workspace, params, navigation::definition),
        TextDocumentDocumentHighlight => about_document(workspace, params, navigation::highlights),
        TextDocumentCompletion => about_document(workspace, params, completion::complete),
        TextDocumentSignatureHelp => about_document(workspace, params, signature::help),
        TextDocumentDocumentSymbol => about_document(workspace, params, outline::document_symbols),
        TextDocumentInlayHint => about_document(workspace, params, outline::inlay_hints),
        TextDocumentSemanticTokensFull => about_document(workspace, params, colours::semantic_tokens),
        TextDocumentCodeAction => about_document(workspace, params, diagnostics::quick_fixes),
        TextDocumentFormatting => about_document(workspace, params, diagnostics::format),
        _ => Err((ErrorCode::MethodNotFound, format!("`{}` is not supported", method.as_str()))),
    }
}

fn parse<P: DeserializeOwned>(params: Value) -> Result<P, (ErrorCode, String)> {
    serde_json::from_value(params).map_err(|cause| (ErrorCode::InvalidParams, cause.to_string()))
}

fn reply<P: DeserializeOwned, R: Serialize>(params: Value, work: impl FnOnce(P) -> Answer<R>) -> Reply {
    let result = work(parse(params)?).map_err(|message| (ErrorCode::RequestFailed, message))?;
    Ok(serde_json::to_value(result).expect("a result is JSON"))
}

/// The result is `null` for a document that no program holds.
fn about_document<P: DeserializeOwned, R: Serialize>(
    workspace: &Workspace,
    params: Value,
    work: fn(&View, P) -> Option<R>,
) -> Reply {
    reply(params, |asked: About<P>| {
        Ok(workspace.view(&asked.text_document.uri).and_then(|view| work(&view, asked.rest)))
    })
}
