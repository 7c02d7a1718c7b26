//! Generic bodies, with and without an instance.

use std::path::Path;

use serde_json::{Value, json};

use super::client::{Client, position};
use super::{applied, strings};
use crate::support::{CERUNE, Folder};

const TEXT: &str = "pub type Grid<T, const N: i64> { cells: [T; N], origin: Point }
pub type Point { east: i64 }
pub fn Grid<T, const N: i64>::corner(self) -> T { return self.cells[0]; }
pub fn survey<Item, const SIZE: i64>(grids: [Grid<Item, SIZE>]) -> Item {
    for (grid: in grids) {
        all: = grid.cells;
        double: = grid.corner() * 2;
        if all.first() is Some(found) && grid.origin.east > 0 { return found + double; }
    }
    panic(\"none\");
}
";

fn ask(text: &str, request: &str, offset: usize) -> Result<Value, String> {
    let folder = Folder::with_main(text);
    let mut client = Client::start(Path::new(CERUNE), folder.path());
    client.open("main.ceru", text);
    client.ask(request, "main.ceru", json!({ "position": position(text, offset), "newName": "other" }))
}

fn renamed(text: &str, at: &str) -> Result<String, String> {
    let edit = ask(text, "rename", text.find(at).unwrap())?;
    Ok(applied(text, edit["changes"].as_object().unwrap().values().next().unwrap()))
}

#[test]
fn locals_fields_and_methods_have_the_types_that_the_parameters_give() {
    let hovers = [
        ("grid: in", "grid: Grid<Item, SIZE>"),
        ("all: =", "all: [Item; SIZE]"),
        ("double;", "double: Item"),
        ("found +", "found: Item"),
        ("east >", "east: i64"),
        ("corner()", "::corner(self) -> T"),
    ];
    for (at, shown) in hovers {
        let hover = ask(TEXT, "hover", TEXT.find(at).unwrap()).unwrap();
        assert!(hover["contents"]["value"].as_str().unwrap().contains(shown), "{at}: {hover}");
    }
    assert_eq!(ask(TEXT, "references", TEXT.find("cells").unwrap()).unwrap().as_array().unwrap().len(), 3);

    let unfinished = format!("{}grid.", &TEXT[..TEXT.find("double:").unwrap()]);
    assert_eq!(
        strings(&ask(&unfinished, "completion", unfinished.len()).unwrap(), "label"),
        ["cells", "origin", "corner"]
    );
}

#[test]
fn a_member_that_only_generic_code_uses_is_renamed_there_or_not_at_all() {
    for name in ["east", "cells", "corner"] {
        assert_eq!(renamed(TEXT, name), Ok(TEXT.replace(name, "other")));
    }
    let open = format!("{TEXT}pub fn east_of<T>(place: T) -> i64 {{ return (place.east); }}\n");
    assert!(renamed(&open, "east").unwrap_err().contains("`east_of` may use this at main.ceru:12"));
    let settled = format!("{open}print(east_of(Point {{ east: 1 }}));");
    assert_eq!(renamed(&settled, "east"), Ok(settled.replace("east", "other").replace("other_of", "east_of")));
}
