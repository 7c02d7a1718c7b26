//! Files that change behind the editor's back, packages, and the forms in which editors send paths and text.

use std::path::Path;

use serde_json::json;

use super::client::{Client, position};
use super::{applied, strings};
use crate::support::{CERUNE, Folder};

const MAIN: &str = "import \"lib.ceru\" as lib;\nprint(lib::count());\n";
const LIB: &str = "pub fn count() -> i64 { return 1; }\n";

fn rename_count() -> serde_json::Value {
    json!({ "position": position(MAIN, MAIN.find("count").unwrap()), "newName": "total" })
}

#[test]
fn a_stored_file_is_checked_before_it_is_trusted() {
    let folder = Folder::with_main(MAIN);
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    let (main, lib) = (client.uri("main.ceru"), client.uri("lib.ceru"));
    assert_eq!(client.open("main.ceru", MAIN).as_array().unwrap().len(), 1);
    for text in [LIB.to_owned(), format!("// The new first line.\n{LIB}")] {
        folder.write("lib.ceru", &text);
        let edit = client.ask("rename", "main.ceru", rename_count()).unwrap();
        assert_eq!(applied(&text, &edit["changes"][&lib]), text.replace("count", "total"));
        assert_eq!(client.diagnostics[&main], json!([]));
    }
    folder.write("lib.ceru", LIB.replace("count", "tally"));
    assert!(strings(&client.change("main.ceru", json!({ "text": MAIN })), "message")[0].contains("count"));
}

#[test]
fn so_is_the_manifest() {
    let text = "const N: i64 = build_option(\"n\", 1); _two: [i64; N] = [1, 2];";
    let folder = Folder::with_main(text);
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    assert_ne!(client.open("main.ceru", text), json!([]));
    folder.write("cerune.toml", "options = { n = 2 }\npackage = { name = \"p\" }");
    client.ask("documentSymbol", "main.ceru", json!({})).unwrap();
    assert_eq!(client.diagnostics[&client.uri("main.ceru")], json!([]));
}

#[test]
fn a_dependency_that_is_a_folder_is_renamed_in_and_a_fetched_one_is_not() {
    let (folder, main) = (Folder::new(), MAIN.replace("lib.ceru", "pkg:lib"));
    let check = "import \"lib.ceru\" as lib;\ntest \"one\" { assert(lib::count() == 1); }\n";
    folder.write("app/cerune.toml", "package = { name = \"app\" }\ndependencies = { lib = { path = \"../lib\" } }");
    folder.write("app/main.ceru", &main);
    folder.write("lib/cerune.toml", "package = { name = \"lib\" }");
    folder.write("lib/lib.ceru", LIB);
    folder.write("lib/check.ceru", check);
    let rename = || {
        let mut client = Client::start(Path::new(CERUNE), &folder.join("app"));
        assert_eq!(client.open("main.ceru", &main), json!([]));
        client.open("../lib/lib.ceru", LIB);
        client.ask("rename", "main.ceru", rename_count())
    };
    let edit = rename().unwrap();
    let mut files: Vec<_> =
        edit["changes"].as_object().unwrap().keys().map(|uri| uri.rsplit('/').next().unwrap()).collect();
    files.sort_unstable();
    assert_eq!(files, ["check.ceru", "lib.ceru", "main.ceru"]);

    folder.write("app/cerune.toml", "package = { name = \"app\" }");
    folder
        .shell("tar czf lib.tgz lib && cd app && CERUNE_CACHE_DIR=$PWD/.cache $0 fetch --save lib ../lib.tgz")
        .success();
    assert!(rename().unwrap_err().contains("belongs to"));
}

#[test]
fn each_form_of_a_file_uri_names_the_file() {
    let folder = Folder::with_main(MAIN);
    folder.write("lib.ceru", LIB);
    for start in ["file:", "file://localhost", "FILE://"] {
        let mut client = Client::start(Path::new(CERUNE), folder.path());
        client.uri_start = start;
        assert_eq!(client.open("main.ceru", MAIN), json!([]), "{start}");
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line_and_half_a_character_keeps_its_column() {
    let folder = Folder::new();
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    let range = |line: u32, start: u32, end: u32| json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } });
    client.open("main.ceru", "print(1);\rprint(2);\r\nprint(\"😀\" + x);");
    let errors = client.change("main.ceru", json!({ "range": range(1, 6, 7), "text": "y" }));
    assert_eq!((&errors[0]["range"], &errors[1]["range"]), (&range(1, 6, 7), &range(2, 13, 14)));

    // The emoji's second half is replaced by another, and then by a backslash and two first halves.
    for (text, shift) in [(r"\ude01", 0), (r"\\\\\ud83d\ud83d", 3)] {
        let change = json!({ "range": range(2, 8, 9), "text": "HALF" });
        let params = json!({ "textDocument": { "uri": client.uri("main.ceru") }, "contentChanges": [change] });
        client.send_text(
            &json!({ "method": "textDocument/didChange", "params": params }).to_string().replace("HALF", text),
        );
        client.ask("documentSymbol", "main.ceru", json!({})).unwrap();
        assert_eq!(client.diagnostics[&client.uri("main.ceru")][1]["range"], range(2, 13 + shift, 14 + shift));
    }
    client.finish();
}
