//! Closures, methods, tuples, patterns, labels, aliases and formats in the editor.

use serde_json::{Value, json};

use super::client::{Client, position};
use super::{applied, session, strings};

const TEXT: &str = r#"type Point { x: i64, act: fn(i64, string) -> i64 = fn(a, b) => a }
type Spot = Point;
enum Expr { Num { n: i64 }, Add { left: Expr, right: Expr } }
type Tree = Expr;
fn Point::new() -> Point { return Spot { x: 1 }; }
fn Point::norm(self, by: i64) -> i64 { return self.x * by; }
fn main() -> void {
    mut p: = Spot::new();
    pair: = ("a", [p]);
    mut maybe: = Some((1, p));
    (wide, mut ratio): = (4, 2.5);
    // HERE
    ratio = 0.5;
    rows: for (each: in pair.1) { if each.x > 0 { continue rows; } break rows; }
    match &maybe { Some((count, Point { x, .. })) => x += count, None => {} }
    if maybe is Some((first, _)) && first > 0 {
        print(f"{first:>{wide}} {ratio:.{wide}} {[1].map(fn(item) => item + p.norm(wide))}");
    }
}
"#;

/// Asks at the `$` of `code`, which takes the place of the comment in `TEXT`.
fn ask_within(client: &mut Client, request: &str, code: &str) -> Value {
    let marked = TEXT.replace("// HERE", code);
    let text = marked.replace('$', "");
    client.change("main.ceru", json!({ "text": text }));
    client.ask(request, "main.ceru", json!({ "position": position(&text, marked.find('$').unwrap()) })).unwrap()
}

#[test]
fn each_kind_of_name_is_explained_found_and_renamed() {
    let (_folder, mut client) = session();
    assert_eq!(client.change("main.ceru", json!({ "text": TEXT })), json!([]));
    let uri = client.uri("main.ceru");
    let mut ask = |request: &str, offset: usize| {
        client.ask(request, "main.ceru", json!({ "position": position(TEXT, offset), "newName": "other" }))
    };
    let names = [
        ("norm", "fn Point::norm(self, by: i64) -> i64"),
        ("Spot", "type Spot = Point;"),
        ("wide", "wide: i64"),
        ("item", "item: i64"),
        ("count", "count: i64"),
        ("first", "first: i64"),
        ("rows", "rows: for (each: in pair.1) {"),
    ];
    for (name, shown) in names {
        let (declared, used) = (TEXT.find(name).unwrap(), TEXT.rfind(name).unwrap());
        let hover = ask("hover", used).unwrap();
        assert!(hover["contents"]["value"].as_str().unwrap().starts_with(&format!("```cerune\n{shown}")), "{hover}");
        assert_eq!(ask("definition", used).unwrap()["range"]["start"], position(TEXT, declared), "{name}");
        assert_eq!(ask("references", used).unwrap().as_array().unwrap().len(), TEXT.matches(name).count(), "{name}");
        assert_eq!(applied(TEXT, &ask("rename", used).unwrap()["changes"][&uri]), TEXT.replace(name, "other"));
    }
    assert_eq!(
        ask("hover", TEXT.find("1) { if").unwrap()).unwrap()["contents"]["value"],
        "```cerune\n1: [Point; 1]\n```"
    );
    assert_eq!(ask("rename", TEXT.find("self").unwrap()), Err("a method's receiver is always called `self`".into()));
}

#[test]
fn completion_knows_the_type_before_a_dot_and_what_an_alias_names() {
    let (_folder, mut client) = session();
    let mut complete = |code: &str| strings(&ask_within(&mut client, "completion", code), "label").join(" ");
    let of_points = [
        "p.$",
        "p.$\n    print(1);",
        "p.$\n    main();",
        "p.$\n    pair.1.len();",
        "p.$\n    (p, _) = (p, 1);",
        "pair.1[0].$",
        "pair.1.fold(0, fn(sum, it) => it.$",
        "print(f\"{p.$}\");",
        "if maybe is Some((_, it)) && it.$",
    ];
    for code in of_points {
        assert_eq!(complete(code), "x act norm", "{code}");
    }
    assert_eq!(complete("pair.$"), "0 1");
    assert_eq!(complete("maybe.$"), "or unwrap expect map and_then ok_or");
    assert!(complete("ratio.$").contains("sqrt") && !complete("wide.$").contains("sqrt"));
    assert_eq!(complete("Spot::$"), "new norm");
    assert_eq!(complete("Tree::$"), "Num Add");
    assert_eq!(complete("q: = Spot { x: 1, $"), "act");
    assert_eq!(
        complete("done: while true {} outer: while true { inner: for (i: in 0..2) { if i > 0 { break $"),
        "inner outer"
    );
    assert!(complete("pair.1.map(fn(it) => $);").starts_with("it ratio wide maybe pair p Point "));
}

#[test]
fn signature_help_follows_methods_values_and_variants() {
    let (_folder, mut client) = session();
    let calls = [
        ("p.norm($", Some("by: i64")),
        ("p.act(1, $", Some("string")),
        ("add: = fn(a: i64, b: u8) => a; add(1, $", Some("u8")),
        ("Tree::Add(Tree::Num(1), $", Some("right: Expr")),
        ("Spot::norm(p, $", Some("by: i64")),
        ("pair.1.fold((0, $", Some("start: U")),
        ("pair.1.map(fn(it) { n: = $", None),
    ];
    for (code, expected) in calls {
        let help = ask_within(&mut client, "signatureHelp", code);
        let active = help["activeParameter"].as_u64().map(|active| {
            let signature = &help["signatures"][0];
            let [start, end] =
                serde_json::from_value(signature["parameters"][active as usize]["label"].clone()).unwrap();
            &signature["label"].as_str().unwrap()[start..end]
        });
        assert_eq!(active, expected, "{code}");
    }
}

#[test]
fn hints_show_the_types_of_bindings_and_an_alias_has_no_members() {
    let (_folder, mut client) = session();
    client.change("main.ceru", json!({ "text": TEXT }));
    let range = json!({ "start": position(TEXT, TEXT.find("(wide").unwrap()), "end": position(TEXT, TEXT.len()) });
    let hints = client.ask("inlayHint", "main.ceru", json!({ "range": range })).unwrap();
    assert_eq!(strings(&hints, "label"), [": i64", ": f64", " Point", ": i64", ": i64", ": i64", ": i64"]);
    let symbols = client.ask("documentSymbol", "main.ceru", json!({})).unwrap();
    assert_eq!((&symbols[1]["detail"], &symbols[1]["children"]), (&json!("type Spot = Point;"), &Value::Null));
}
