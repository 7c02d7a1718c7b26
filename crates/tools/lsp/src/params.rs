//! The parts that we read of the client's larger messages. It may leave out the rest, or spell it in its own way.

use lsp_types::{Position, Range, TextDocumentIdentifier, Uri};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Initialize {
    pub root_uri: Option<Uri>,
    pub workspace_folders: Option<Vec<Resource>>,
    pub capabilities: serde_json::Value,
}

#[derive(Deserialize)]
pub struct Resource {
    pub uri: Uri,
}

#[derive(Deserialize)]
pub struct ChangedFiles {
    pub changes: Vec<Resource>,
}

/// Of `didOpen`, `didChange`, `didSave` and `didClose`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentEvent {
    pub text_document: DocumentState,
    #[serde(default)]
    pub content_changes: Vec<Change>,
}

#[derive(Deserialize)]
pub struct DocumentState {
    pub uri: Uri,
    pub version: Option<i32>,
    #[serde(default)]
    pub text: String,
}

#[derive(Deserialize)]
pub struct Change {
    /// `None` for all of the text.
    pub range: Option<Range>,
    pub text: String,
}

/// A request about a document, and what else it says.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About<T> {
    pub text_document: TextDocumentIdentifier,
    #[serde(flatten)]
    pub rest: T,
}

#[derive(Deserialize)]
pub struct Whole {}

#[derive(Deserialize)]
pub struct Within {
    pub range: Range,
}

#[derive(Deserialize)]
pub struct At {
    pub position: Position,
    pub context: Option<Context>,
}

/// Of a completion, or of a search for references.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub trigger_character: Option<String>,
    pub include_declaration: Option<bool>,
}
