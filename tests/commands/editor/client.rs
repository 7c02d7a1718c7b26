//! The editor's side of the protocol.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    folder: PathBuf,
    count: i32,
    /// What stands before the path in each URI.
    pub uri_start: &'static str,
    /// The latest that the server sent, by URI.
    pub diagnostics: HashMap<String, Value>,
}

impl Client {
    pub fn start(cerune: &Path, folder: &Path) -> Self {
        let mut command = Command::new(cerune);
        let mut server = command
            .arg("lsp")
            .env("CERUNE_CACHE_DIR", folder.join(".cache"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self {
            server,
            replies,
            folder: folder.to_owned(),
            count: 0,
            uri_start: "file://",
            diagnostics: HashMap::new(),
        };
        client.request("initialize", json!({ "rootUri": client.uri(""), "capabilities": {} })).unwrap();
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, name: &str) -> String {
        format!("{}{}", self.uri_start, self.folder.join(name).display())
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    #[allow(dead_code, reason = "the benchmark, which shares this client, sends only valid text")]
    pub fn send_text(&mut self, json: &str) {
        write!(self.server.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{json}", json.len()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    /// Sends them in one write, and gives the number of diagnostics that come before that of the last.
    #[allow(dead_code, reason = "the benchmark, which shares this client, sends one change at a time")]
    pub fn change_at_once(&mut self, name: &str, changes: &[Value]) -> usize {
        let mut bytes = Vec::new();
        for (version, change) in changes.iter().enumerate() {
            let params =
                json!({ "textDocument": { "uri": self.uri(name), "version": version }, "contentChanges": [change] });
            Message::from(Notification::new("textDocument/didChange".into(), params)).write(&mut bytes).unwrap();
        }
        self.server.stdin.as_mut().unwrap().write_all(&bytes).unwrap();
        let is_last = |message: &Message| matches!(message, Message::Notification(news) if news.params["version"] == changes.len() - 1);
        std::iter::repeat_with(|| self.receive()).take_while(|message| !is_last(message)).count()
    }

    fn receive(&mut self) -> Message {
        let message = Message::read(&mut self.replies).unwrap().expect("the server is still there");
        if let Message::Notification(Notification { params, .. }) = &message {
            self.diagnostics.insert(params["uri"].as_str().unwrap().to_owned(), params["diagnostics"].clone());
        }
        message
    }

    /// The result, or the error's message.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.count += 1;
        self.send(Request::new(self.count.into(), method.into(), params).into());
        loop {
            if let Message::Response(response) = self.receive() {
                let response = serde_json::to_value(response).unwrap();
                return response["error"]["message"]
                    .as_str()
                    .map_or_else(|| Ok(response["result"].clone()), |message| Err(message.into()));
            }
        }
    }

    /// Asks about a document; `params` lacks only that.
    pub fn ask(&mut self, method: &str, name: &str, mut params: Value) -> Result<Value, String> {
        params["textDocument"] = json!({ "uri": self.uri(name) });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// These two return once the document's diagnostics have come.
    pub fn open(&mut self, name: &str, text: &str) -> Value {
        self.tell(
            "didOpen",
            name,
            json!({ "textDocument": { "uri": self.uri(name), "languageId": "cerune", "version": 0, "text": text } }),
        )
    }

    pub fn change(&mut self, name: &str, change: Value) -> Value {
        self.tell(
            "didChange",
            name,
            json!({ "textDocument": { "uri": self.uri(name), "version": self.count }, "contentChanges": [change] }),
        )
    }

    fn tell(&mut self, method: &str, name: &str, params: Value) -> Value {
        let uri = self.uri(name);
        self.diagnostics.remove(&uri);
        self.notify(&format!("textDocument/{method}"), params);
        while !self.diagnostics.contains_key(&uri) {
            self.receive();
        }
        self.diagnostics[&uri].clone()
    }

    pub fn finish(mut self) {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

/// The position of byte `offset` of `text`.
pub fn position(text: &str, offset: usize) -> Value {
    let before = &text[..offset];
    json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count() })
}
