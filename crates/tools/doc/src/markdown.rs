//! A library's documentation as one page of Markdown.

use std::fmt::Write;

use crate::{Library, Module, comment};

pub fn markdown(library: &Library) -> String {
    let mut page = format!("# {}\n\n", library.title);
    if !library.introduction.is_empty() {
        _ = writeln!(page, "{}\n", library.introduction.trim_end());
    }
    page += "| Module | For |\n| --- | --- |\n";
    for module in &library.modules {
        let row = [heading(module), comment::summary(&module.overview)].map(|cell| cell.replace('|', "\\|"));
        _ = writeln!(page, "| [{}](#{}) | {} |", row[0], anchor(module.title()), row[1]);
    }
    for module in &library.modules {
        _ = writeln!(page, "\n## {}", heading(module));
        paragraphs(&mut page, &module.overview);
        for item in &module.items {
            let fence = backticks_around(&item.declaration, 3);
            _ = writeln!(page, "\n{fence}cerune\n{}\n{fence}", item.declaration);
            paragraphs(&mut page, &item.description);
        }
    }
    page
}

fn paragraphs(page: &mut String, prose: &str) {
    if !prose.is_empty() {
        _ = write!(page, "\n{prose}");
    }
}

fn heading(module: &Module) -> String {
    match &module.import_path {
        Some(path) => format!("{0}{path}{0}", backticks_around(path, 1)),
        None => "`Option` and `Result`".to_owned(),
    }
}

/// At least `least`, and more than `text` has in a row.
fn backticks_around(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// As GitHub names a heading.
fn anchor(title: &str) -> String {
    let kept = title.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
