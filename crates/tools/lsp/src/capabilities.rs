//! What the server tells its client at the start.

use lsp_types::{
    CodeActionKind, CodeActionOptions, CompletionOptions, DidChangeWatchedFilesRegistrationOptions, FileSystemWatcher,
    GlobPattern, InitializeResult, LspNotificationMethod, PositionEncodingKind, Registration, RegistrationParams,
    RenameOptions, SemanticTokensOptions, ServerCapabilities, ServerInfo, SignatureHelpOptions, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};

pub fn greeting() -> InitializeResult {
    let server = ServerInfo { name: "cerune".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
    InitializeResult { capabilities: capabilities(), server_info: Some(server) }
}

fn capabilities() -> ServerCapabilities {
    let triggers = |characters: [&str; 2]| Some(characters.map(String::from).into());
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Incremental),
        save: Some(true.into()),
        ..Default::default()
    };
    let tokens =
        SemanticTokensOptions { legend: crate::colours::legend(), full: Some(true.into()), ..Default::default() };
    let actions = CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QuickFix]), ..Default::default() };
    ServerCapabilities {
        position_encoding: Some(PositionEncodingKind::UTF16),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        document_highlight_provider: Some(true.into()),
        rename_provider: Some(RenameOptions { prepare_provider: Some(true), ..Default::default() }.into()),
        completion_provider: Some(CompletionOptions { trigger_characters: triggers([".", ":"]), ..Default::default() }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: triggers(["(", ","]),
            ..Default::default()
        }),
        document_symbol_provider: Some(true.into()),
        workspace_symbol_provider: Some(true.into()),
        inlay_hint_provider: Some(true.into()),
        semantic_tokens_provider: Some(tokens.into()),
        code_action_provider: Some(actions.into()),
        document_formatting_provider: Some(true.into()),
        ..Default::default()
    }
}

/// Asks the client to say when a source or a manifest changes.
pub fn file_watchers() -> RegistrationParams {
    let watcher = |pattern: &str| FileSystemWatcher { glob_pattern: GlobPattern::Pattern(pattern.into()), kind: None };
    let options =
        DidChangeWatchedFilesRegistrationOptions { watchers: ["**/*.ceru", "**/cerune.toml"].map(watcher).into() };
    let method = LspNotificationMethod::WorkspaceDidChangeWatchedFiles.into();
    let registration =
        Registration { id: "files".into(), method, register_options: serde_json::to_value(options).ok() };
    RegistrationParams { registrations: vec![registration] }
}
