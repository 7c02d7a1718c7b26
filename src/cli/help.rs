//! The list of commands in `cerune --help`.

use std::fmt::Write;

use clap::builder::{StyledStr, Styles};

use crate::commands;

/// A name that is no command's is passed over.
const GROUPS: &[(&str, &[&str])] = &[
    ("Everyday", &["init", "check", "run", "test", "fmt", "lint", "doc", "build", "build-exe", "run-native", "fetch"]),
    ("Libraries and C", &["build-lib", "build-obj", "cc", "c++"]),
    ("Code for other compilers and engines", &["emit-c", "emit-llvm", "emit-qbe", "emit-wat", "emit-asm", "emit-obj"]),
    ("Bytecode", &["run-vm", "build-image", "run-image", "emit-bytecode"]),
    (
        "Looking inside the compiler",
        &[
            "observe",
            "emit-sources",
            "emit-tokens",
            "emit-ast",
            "emit-uir",
            "emit-ir",
            "emit-mir",
            "emit-pir",
            "emit-lir",
            "run-ir",
            "run-mir",
            "run-strict",
            "compare",
        ],
    ),
];
/// For each command that no group names.
const REST: &str = "Setup and packaging";

/// For clap, which would list all commands under one heading.
pub fn template() -> StyledStr {
    let styles = Styles::default();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let is_grouped = |name| GROUPS.iter().any(|(_, names)| names.contains(&name));
    let rest: Vec<_> = commands::all().map(|known| known.name).filter(|&name| !is_grouped(name)).collect();
    let width = commands::all().map(|known| known.name.len()).max().unwrap_or(0);
    let mut text = StyledStr::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS.iter().copied().chain([(REST, &rest[..])]) {
        _ = writeln!(text, "\n{header}{heading}:{header:#}");
        for known in names.iter().filter_map(|&name| commands::all().find(|known| known.name == name)) {
            _ = writeln!(text, "  {literal}{:<width$}{literal:#}  {}", known.name, known.about);
        }
    }
    _ = write!(text, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    text
}
