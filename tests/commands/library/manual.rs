//! Keeps the pages about the language and its library true.

use std::fs;

use cerune_base::StopCode;

use super::{both_libraries, program};
use crate::support::{Folder, repository, run, sources_in};

const PRELUDE: &str = "rt:prelude";

const PREFACE: &str = "# Library

Import a module by name: `import \"std:text\" as text;`. A stop inside one is blamed on your call. `Option` and
`Result` need no import. Nor does a [method call](language.md#methods): `values.len()` is `array::len(values)`. This page
is made from the comments in `crates/stdlib`.
";

fn modules_by_name() -> Vec<(String, String)> {
    let folder = repository("crates/stdlib/std");
    let name = |path: &std::path::Path| {
        let parts = path.strip_prefix(&folder).unwrap().with_extension("");
        format!("std:{}", parts.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("::"))
    };
    let mut modules: Vec<_> =
        sources_in(&folder).iter().map(|path| (name(path), fs::read_to_string(path).unwrap())).collect();
    modules.sort();
    modules.insert(0, (PRELUDE.into(), fs::read_to_string(repository("crates/stdlib/rt/prelude.ceru")).unwrap()));
    modules
}

fn title(module: &str) -> String {
    if module == PRELUDE { "`Option` and `Result`".into() } else { format!("`{module}`") }
}

fn comment_text(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| [line.trim_start_matches('/').trim_start(), "\n"]).collect()
}

/// The declaration that starts `lines`: all of a type, unless it is opaque, and a function without its body.
fn declaration(lines: &[&str]) -> String {
    if lines[0].starts_with("pub const") {
        return lines[0].into();
    }
    let is_whole = lines[0].starts_with("pub type") || lines[0].starts_with("pub enum");
    let last = lines.iter().position(|line| line.ends_with(if is_whole { "}" } else { "{" }) && !line.starts_with(' '));
    lines[..=last.unwrap()].join("\n").trim_end_matches(" {").into()
}

fn library_page() -> String {
    let modules = modules_by_name();
    let mut page = format!("{PREFACE}\n| Module | For |\n| --- | --- |\n");
    for (name, text) in &modules {
        let title = title(name);
        let anchor = title.to_lowercase().replace([':', '`'], "").replace(' ', "-");
        let summary = text.lines().next().unwrap().trim_start_matches("// ").split(". ").next().unwrap();
        page += &format!("| [{title}](#{anchor}) | {} |\n", summary.trim_end_matches('.'));
    }
    for (name, text) in &modules {
        let lines: Vec<_> = text.lines().collect();
        let header = lines.iter().take_while(|line| line.starts_with("//")).count();
        page += &format!("\n## {}\n\n{}", title(name), comment_text(&lines[..header]));
        for at in (0..lines.len()).filter(|&at| lines[at].starts_with("pub ") && !lines[at].contains(" builtin_")) {
            let doc = lines[..at].iter().rev().take_while(|line| line.starts_with("///")).count();
            assert!(doc > 0, "{name} does not document `{}`", lines[at]);
            let shown = declaration(&lines[at..]);
            page += &format!("\n```cerune\n{}\n```\n\n{}", &shown["pub ".len()..], comment_text(&lines[at - doc..at]));
        }
    }
    page
}

#[test]
fn the_library_page_is_made_from_the_comments() {
    let path = repository("docs/library.md");
    if std::env::var_os("BLESS").is_some() {
        fs::write(&path, library_page()).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == library_page(),
        "docs/library.md is stale; run this test with BLESS=1"
    );
}

#[test]
fn examples_print_what_their_comments_say() {
    for name in ["README.md", "docs/language.md", "docs/tour.md"] {
        let page = fs::read_to_string(repository(name)).unwrap();
        for block in page.split("```cerune\n").skip(1) {
            let source = block.split("```").next().unwrap();
            let expected: String =
                source.lines().filter_map(|line| line.split_once("//> ")).flat_map(|(_, line)| [line, "\n"]).collect();
            let folder = Folder::with_main(source);
            for route in both_libraries() {
                let ran = run(&mut program(route, &folder, &[]));
                assert_eq!(ran.stdout, expected, "{name} on {route}:\n{source}{}", ran.stderr);
                match source.split_once("//! stop ") {
                    Some((_, code)) => assert!(ran.failure().contains(code.trim()), "{source}"),
                    None => drop(ran.success()),
                }
            }
        }
    }
}

#[test]
fn the_reference_lists_every_stop() {
    let page = fs::read_to_string(repository("docs/language.md")).unwrap();
    for code in StopCode::ALL {
        assert!(page.contains(&format!("\n| `{code}` |")), "{code}");
    }
}
