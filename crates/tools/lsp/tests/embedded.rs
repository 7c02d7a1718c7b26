//! The server with no transport and no disk.

use cerune_lsp::Server;
use serde_json::{Value, json};

fn send(server: &mut Server, message: Value) -> Vec<Value> {
    server.handle(&message.to_string()).iter().map(|reply| serde_json::from_str(reply).unwrap()).collect()
}

fn open(server: &mut Server, uri: &str, text: &str) -> Vec<Value> {
    let document = json!({ "uri": uri, "languageId": "cerune", "version": 1, "text": text });
    send(server, json!({ "jsonrpc": "2.0", "method": "textDocument/didOpen", "params": { "textDocument": document } }))
}

fn ask(server: &mut Server, method: &str, params: Value) -> Value {
    let replies = send(server, json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
    replies.last().unwrap()["result"].clone()
}

#[test]
fn open_documents_import_one_another_and_the_library() {
    let (mut server, main) = (Server::new(), "file:///app/main.ceru");
    let start = json!({ "processId": null, "rootUri": null, "capabilities": {} });
    assert_eq!(ask(&mut server, "initialize", start)["capabilities"]["hoverProvider"], true);

    let text = "import \"../shared/two.ceru\" as two;\nimport \"std:math\" as math;\nprint(math::abs(two::TWO));\n";
    let news = open(&mut server, main, text);
    assert!(news[0]["params"]["diagnostics"][0]["message"].as_str().unwrap().contains("two.ceru"), "{news:?}");
    let news = open(&mut server, "file:///shared/two.ceru", "pub const TWO: i64 = 2;\n");
    assert_eq!(news.len(), 2);
    assert!(news.iter().all(|news| news["params"]["diagnostics"] == json!([])), "{news:?}");

    let at = json!({ "textDocument": { "uri": main }, "position": { "line": 2, "character": 13 } });
    let place = ask(&mut server, "textDocument/definition", at);
    let module = ask(&mut server, "workspace/textDocumentContent", json!({ "uri": place["uri"] }));
    let line = module["text"].as_str().unwrap().lines().nth(place["range"]["start"]["line"].as_u64().unwrap() as usize);
    assert!(line.unwrap().contains("fn abs"), "{line:?}");
}

#[test]
fn a_malformed_message_gets_an_error() {
    let reply: Value = serde_json::from_str(&Server::new().handle("{")[0]).unwrap();
    assert_eq!(reply["error"]["code"], -32700);
}
