//! Runs the commands of `docs/stages.md`, and holds its listings to their output. `BLESS=1` rewrites them.

use crate::support::{Folder, repository};

#[test]
fn the_listings_of_the_stages_are_current() {
    let path = repository("docs/stages.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let program = page.split("```").find_map(|block| block.strip_prefix("cerune\n")).unwrap();
    let folder = Folder::with_main(program);
    let rerun = |block: &str| match block.strip_prefix("console\n$ cerune ").and_then(|rest| rest.lines().next()) {
        Some(command) => {
            let output = folder.shell(&format!("T=x86_64-unknown-linux-gnu; \"$0\" {command}")).success();
            assert_ne!(output.trim(), "", "{command}");
            format!("console\n$ cerune {command}\n{}\n", output.trim_end())
        }
        None => block.to_owned(),
    };
    let blocks: Vec<_> = page.split("```").map(|block| (block, rerun(block))).collect();
    if std::env::var_os("BLESS").is_some() {
        let current: Vec<_> = blocks.into_iter().map(|(_, current)| current).collect();
        return std::fs::write(path, current.join("```")).unwrap();
    }
    for (shown, current) in blocks {
        assert!(shown == current, "the page has:\n{shown}\nbut it is now:\n{current}\nBLESS=1 accepts this.");
    }
}
