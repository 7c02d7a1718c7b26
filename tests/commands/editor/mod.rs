//! The language server, over its real protocol.

mod abstractions;
mod client;
mod files;
mod generics;

use std::path::Path;

use client::{Client, position};
use serde_json::{Value, json};

use crate::support::{CERUNE, Folder, repository, run, runs_everything, skip, tool};

const SHAPES: &str = "/// A place.\npub type Point {\n    /// Eastward.\n    x: i64,\n    y: i64,\n}\npub enum Shape { Dot, Line { to: Point } }\n\
    /// Moves it.\npub fn shift(inout p: Point, by: [i64; 2]) -> void { p.x += by[0]; }\nfn hidden() -> void {}\n";
const MAIN: &str = "import \"shapes.ceru\" as shapes;\r\nimport \"std:text\" as text;\r\n\
    fn main() -> void {\r\n    x: = 1; // x\r\n    /* 日本😀 */ mut p: = shapes::Point { x, y: 2 };\r\n    \
    shapes::shift(&p, [1, 2]);\r\n    if p.x > 0 { x: = text::trim(\"x\"); print(f\"{x}\"); }\r\n    print(x);\r\n}\r\n";

fn session() -> (Folder, Client) {
    let folder = Folder::with_main(MAIN);
    folder.write("shapes.ceru", SHAPES);
    folder.write("tool/other.ceru", "import \"../shapes.ceru\" as s; fn f(p: s::Point) -> i64 { return p.x; }");
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    assert_eq!(client.open("main.ceru", MAIN), json!([]));
    (folder, client)
}

/// The parameters for the place in `MAIN` that `|` marks in `context`.
fn at(context: &str) -> Value {
    json!({ "position": position(MAIN, MAIN.find(&context.replace('|', "")).unwrap() + context.find('|').unwrap()) })
}

fn applied(text: &str, edits: &Value) -> String {
    let offset =
        |place: &Value| (0..=text.len()).find(|&at| text.is_char_boundary(at) && position(text, at) == *place).unwrap();
    let mut edited = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        edited.replace_range(
            offset(&edit["range"]["start"])..offset(&edit["range"]["end"]),
            edit["newText"].as_str().unwrap(),
        );
    }
    edited
}

fn strings<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[test]
fn errors_follow_typing_and_their_fix_mends_them() {
    let (_folder, mut client) = session();
    let range = json!({ "start": at("|mut p")["position"], "end": at("mut |p")["position"] });
    let errors = client.change("main.ceru", json!({ "range": range, "text": "" }));
    assert_eq!(errors[0]["range"]["start"]["line"], 5, "{errors}");
    let actions = client.ask("codeAction", "main.ceru", json!({ "range": errors[0]["range"] })).unwrap();
    assert_eq!(applied(&MAIN.replace("mut p", "p"), &actions[0]["edit"]["changes"][client.uri("main.ceru")]), MAIN);
    assert_eq!(client.change("main.ceru", json!({ "text": MAIN })), json!([]));

    // An unsaved change in one file shows in the other, and goes when it is closed.
    client.open("shapes.ceru", &SHAPES.replace("fn shift", "fn moved"));
    client.ask("hover", "main.ceru", at("|main")).unwrap();
    assert!(strings(&client.diagnostics[&client.uri("main.ceru")], "message")[0].contains("shift"));
    client.notify("textDocument/didClose", json!({ "textDocument": { "uri": client.uri("shapes.ceru") } }));
    client.ask("hover", "main.ceru", at("|main")).unwrap();
    assert_eq!(client.diagnostics[&client.uri("main.ceru")], json!([]));
    client.finish();
}

#[test]
fn hover_and_signature_help_show_types_and_doc_comments() {
    let (_folder, mut client) = session();
    let hovers = [
        ("mut |p", "p: Point"),
        ("::sh|ift", "by: [i64; 2]) -> void\n```\n\nMoves it."),
        ("p.|x", "x: i64\n```\n\nEastward."),
        ("{|x}", "x: string"),
        ("pr|int(x)", "line break"),
    ];
    for (context, shown) in hovers {
        let hover = client.ask("hover", "main.ceru", at(context)).unwrap();
        assert!(hover["contents"]["value"].as_str().unwrap().contains(shown), "{context}: {hover}");
    }
    let help = client.ask("signatureHelp", "main.ceru", at("[1, |2]")).unwrap();
    assert_eq!(
        (&help["activeParameter"], &help["signatures"][0]["parameters"]),
        (&json!(1), &json!([{ "label": [13, 27] }, { "label": [29, 41] }]))
    );
    let past_the_end = json!({ "position": { "line": 3, "character": 500 } });
    assert_eq!(client.ask("hover", "main.ceru", past_the_end), Ok(Value::Null));
}

#[test]
fn definitions_and_references_cross_files_and_reach_the_library() {
    let (_folder, mut client) = session();
    let local = client.ask("definition", "main.ceru", at("&|p")).unwrap();
    assert_eq!(local["range"]["start"], json!({ "line": 4, "character": 19 }));
    let library = client.ask("definition", "main.ceru", at("::tr|im")).unwrap();
    let path = library["uri"].as_str().unwrap().trim_start_matches("file://").to_owned();
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(
        text.lines()
            .nth(library["range"]["start"]["line"].as_u64().unwrap() as usize)
            .unwrap()
            .starts_with("pub fn trim(")
    );
    assert_eq!(client.open(&path, &text), json!([]));

    let references = client.ask("references", "main.ceru", at("p.|x")).unwrap();
    let files: Vec<_> = strings(&references, "uri").into_iter().map(|uri| uri.rsplit('/').next().unwrap()).collect();
    assert_eq!(files, ["main.ceru", "main.ceru", "shapes.ceru", "shapes.ceru", "other.ceru"]);
}

#[test]
fn rename_spares_other_scopes_strings_and_comments() {
    let (_folder, mut client) = session();
    let main = client.uri("main.ceru");
    let mut rename = |context: &str, name: &str| {
        let params = json!({ "position": at(context)["position"], "newName": name });
        client.ask("rename", "main.ceru", params).map(|edit| applied(MAIN, &edit["changes"][&main]))
    };
    assert_eq!(
        rename("print(|x)", "east"),
        Ok(MAIN.replace("x: = 1", "east: = 1").replace("{ x, y", "{ x: east, y").replace("print(x)", "print(east)"))
    );
    assert_eq!(rename("p.|x", "east"), Ok(MAIN.replace("{ x, y", "{ east: x, y").replace("p.x", "p.east")));
    for (context, name) in
        [("print(|x)", "p"), ("print(|x)", "while"), ("::tr|im", "cut"), ("p.|x", "y"), ("fn ma|in", "start")]
    {
        assert!(rename(context, name).is_err(), "{context} {name}");
    }
}

#[test]
fn the_manifests_options_hold() {
    let text = "const A: i64 = build_option(\"a\", 1); const B: i64 = build_option(\"b\", 1);\n\
        const N: i64 = A * B; _six: [i64; N] = [1, 2, 3, 4, 5, 6];";
    let folder = Folder::with_main(text);
    folder.write(
        "cerune.toml",
        "options = { a = 2, b = 2, unread = 1 }\npackage = { name = \"p\" }\n\
         [[executable]]\nname = \"p\"\nentry = \"main.ceru\"\noptions = { b = 3 }",
    );
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    assert_eq!(client.open("main.ceru", text), json!([]));
    client.finish();
}

#[test]
fn completion_works_in_unfinished_code() {
    let (_folder, mut client) = session();
    let mut complete = |ending: &str| {
        let text = format!("{}{ending}", &MAIN[..MAIN.find("print(x)").unwrap()]);
        client.change("main.ceru", json!({ "text": text }));
        let items = client.ask("completion", "main.ceru", json!({ "position": position(&text, text.len()) })).unwrap();
        strings(&items, "label").join(" ")
    };
    assert_eq!(complete("print(p."), "x y");
    assert_eq!(complete("n: = [p][0].y"), "x y");
    assert_eq!(complete("shapes::"), "Point Shape shift");
    assert_eq!(complete("s: = shapes::Shape::L"), "Dot Line");
    assert_eq!(complete("q: = shapes::Point { x: 1, "), "y");
    assert_eq!(complete("o: = Option::"), "Some None or unwrap expect map and_then ok_or");
    assert_eq!(complete("// p."), "");
    assert!(
        complete("for (i: in 0..2) { print(")
            .starts_with("i p x main Option Result Some None Ok Err shapes text print")
    );
    assert!(complete("").starts_with("p x main "));
}

#[test]
fn methods_are_completed_explained_and_renamed() {
    const STACK: &str = "type Stack<T> { items: [T] }
/// Adds one.
fn Stack<T>::put(inout self, value: T) -> void { self.items.push(value); }
fn Stack<T>::put_twice(inout self, value: T) -> void { self.put(value); Stack::put(&self, value); }
mut s: Stack<i64> = Stack { items: [] };
s.put_twice(1);
s.put(2);
";
    let (_folder, mut client) = session();
    let mut ask = |request: &str, text: &str, offset: usize| {
        client.change("main.ceru", json!({ "text": text }));
        client.ask(request, "main.ceru", json!({ "position": position(text, offset), "newName": "add" })).unwrap()
    };
    let mut complete = |ending: &str| {
        let text = format!("{STACK}{ending}");
        strings(&ask("completion", &text, text.len()), "label").join(" ")
    };
    assert_eq!(complete("s."), "items put put_twice");
    assert_eq!(complete("Stack::"), "put put_twice");
    assert!(complete("s.items.").starts_with("push pop "));
    assert!(complete("print(\"a\".trim().").starts_with("slice find "));
    assert!(!complete("print(s.items[0].").contains("sqrt"));

    let call = STACK.find("put(2)").unwrap();
    assert!(ask("hover", STACK, call)["contents"]["value"].as_str().unwrap().ends_with("Adds one."));
    assert_eq!(ask("signatureHelp", STACK, call + "put(".len())["activeParameter"], 1);
    let renamed = ask("rename", STACK, call);
    assert_eq!(renamed["changes"].as_object().unwrap().values().next().unwrap().as_array().unwrap().len(), 4);
}

#[test]
fn closures_are_explained_and_their_captures_renamed() {
    const TEXT: &str = "fn apply(f: fn(string) -> i64) -> i64 { return f(\"a\"); }
step: = fn(n: i64) => n + 1;
print(apply(fn(word) => step(word.len())));
print(step(1));
";
    let (_folder, mut client) = session();
    client.change("main.ceru", json!({ "text": TEXT }));
    let mut ask = |request: &str, at: &str| {
        let params = json!({ "position": position(TEXT, TEXT.find(at).unwrap()), "newName": "next" });
        client.ask(request, "main.ceru", params).unwrap()
    };
    assert_eq!(ask("hover", "word.len")["contents"]["value"], "```cerune\nword: string\n```");
    assert_eq!(ask("hover", "step(1)")["contents"]["value"], "```cerune\nstep: fn(i64) -> i64\n```");
    assert_eq!(ask("references", "f(\"a").as_array().unwrap().len(), 2);
    let renamed = ask("rename", "step(word");
    assert_eq!(renamed["changes"].as_object().unwrap().values().next().unwrap().as_array().unwrap().len(), 3);
}

#[test]
fn symbols_hints_colours_and_formatting() {
    let (_folder, mut client) = session();
    client.open("shapes.ceru", SHAPES);
    let symbols = client.ask("documentSymbol", "shapes.ceru", json!({})).unwrap();
    assert_eq!(
        (strings(&symbols, "name"), strings(&symbols[1]["children"], "name")),
        (vec!["Point", "Shape", "shift", "hidden"], vec!["Dot", "Line"])
    );
    assert_eq!(
        strings(&client.request("workspace/symbol", json!({ "query": "sh" })).unwrap(), "name"),
        ["Shape", "shift"]
    );

    let hints = client
        .ask(
            "inlayHint",
            "main.ceru",
            json!({ "range": { "start": position(MAIN, 0), "end": position(MAIN, MAIN.len()) } }),
        )
        .unwrap();
    assert_eq!(
        (strings(&hints, "label"), &hints[1]["position"]),
        (vec![" i64", " Point", " string"], &at("mut p:|")["position"])
    );

    let tokens: Vec<u32> =
        serde_json::from_value(client.ask("semanticTokens/full", "main.ceru", json!({})).unwrap()["data"].take())
            .unwrap();
    // The comment with Japanese and an emoji, then `mut`, then the declaration of `p`.
    assert!(tokens.windows(15).any(|three| three == [1, 4, 10, 1, 0, 0, 11, 3, 0, 0, 0, 4, 1, 13, 1]), "{tokens:?}");

    let untidy = "// 日本\nprint( 1+2 ) ;\n// end\n";
    client.change("main.ceru", json!({ "text": untidy }));
    assert_eq!(
        applied(untidy, &client.ask("formatting", "main.ceru", json!({})).unwrap()),
        "// 日本\nprint(1 + 2);\n// end\n"
    );
}

#[test]
fn every_prefix_of_a_file_gets_every_answer() {
    let (_folder, mut client) = session();
    let mut methods = [
        "hover",
        "completion",
        "signatureHelp",
        "definition",
        "documentHighlight",
        "documentSymbol",
        "inlayHint",
        "semanticTokens/full",
        "codeAction",
        "formatting",
    ]
    .iter()
    .cycle();
    let longer = std::fs::read_to_string(repository("examples/ir_execution.ceru")).unwrap();
    for text in [MAIN, SHAPES, &longer] {
        for (end, _) in text.char_indices() {
            client.change("main.ceru", json!({ "text": text[..end] }));
            let params = json!({ "position": position(text, end), "range": { "start": position(text, 0), "end": position(text, end) } });
            for method in methods.by_ref().take(if runs_everything() { 10 } else { 3 }) {
                assert_eq!(
                    client.ask(method, "main.ceru", params.clone()).err(),
                    None,
                    "{method} after {:?}",
                    &text[..end]
                );
            }
        }
    }
    client.finish();
}

#[test]
fn the_grammar_for_vs_code_colours_each_form() {
    let Some(node) = tool("node") else { return };
    if !repository("node_modules/vscode-textmate").exists() {
        return skip("vscode-textmate (`npm ci`)");
    }
    run(Folder::new().command(node, &[]).arg(repository("tests/commands/editor/grammar.js"))).success();
}

#[test]
fn neovim_shows_an_error_with_our_own_settings() {
    let Some(neovim) = tool("nvim") else { return };
    let folder = Folder::with_main("print(\"日本\" + missing);\n");
    let settings = format!("luafile {}", repository("editors/neovim/cerune.lua").display());
    let report = "lua vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end); local e = vim.diagnostic.get(0)[1]; io.write(e.col, ' ', e.message)";
    let mut command = folder.command(
        neovim,
        &["--headless", "--clean", "-n", "--cmd", &settings, "main.ceru", "-c", report, "-c", "qall!"],
    );
    command.env("PATH", Path::new(CERUNE).parent().unwrap()).env("HOME", folder.path());
    let shown = run(&mut command).success();
    assert!(shown.starts_with("17 ") && shown.contains("missing"), "{shown}");
}

#[test]
fn changes_that_are_waiting_share_a_round_and_a_long_line_has_right_columns() {
    let text: String = (0..2000).map(|n| format!("x{n}: = byte_len(\"日😀{n}\"); ")).collect();
    let folder = Folder::with_main(&text);
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    client.open("main.ceru", &text);
    let (start, end) = (position(&text, 0), position(&text, text.len()));
    let hints = client.ask("inlayHint", "main.ceru", json!({ "range": { "start": start, "end": end } })).unwrap();
    assert_eq!(hints[1999]["position"], position(&text, text.rfind(':').unwrap() + 1));

    // A check of this text takes far longer than reading all the changes.
    let change = json!({ "range": { "start": end, "end": end }, "text": "print(1);" });
    assert!(client.change_at_once("main.ceru", &vec![change; 100]) < 50);
    client.finish();
}

#[test]
fn findings_are_warnings_with_fixes() {
    let text = "mut ns: = [1];\nfor (mut n: in ns) { n += 1; }\nspare: = ns;\n";
    let folder = Folder::with_main(text);
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    let shown = client.open("main.ceru", text);
    assert_eq!(strings(&shown, "code"), ["lost-write", "unused-variable"]);
    assert_eq!((&shown[0]["severity"], &shown[1]["tags"]), (&json!(2), &json!([1])));
    let actions = client.ask("codeAction", "main.ceru", json!({ "range": shown[0]["range"] })).unwrap();
    let mended = applied(text, &actions[0]["edit"]["changes"][client.uri("main.ceru")]);
    assert_eq!(mended, text.replace("mut n: in ns", "n: in &ns"));
    // They would only follow from an error.
    let shown = client.change("main.ceru", json!({ "text": format!("{mended}print(spar);") }));
    assert_eq!((shown.as_array().unwrap().len(), &shown[0]["severity"]), (1, &json!(1)));
}
