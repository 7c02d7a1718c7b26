//! Keeps the pages about the language and its library true.

use std::fs;

use cerune_base::StopCode;

use super::{both_libraries, program};
use crate::support::{Folder, repository, run};

#[test]
fn the_library_page_is_made_from_the_comments() {
    let (path, page) = (repository("docs/library.md"), Folder::new().cerune(&["doc", "std:", "--markdown"]).success());
    if std::env::var_os("BLESS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "docs/library.md is stale; run this test with BLESS=1");
}

#[test]
fn all_of_the_library_is_documented() {
    for module in cerune_doc::standard_library().modules {
        assert_ne!(module.overview, "", "{}", module.key);
        module.items.iter().for_each(|item| assert_ne!(item.description, "", "{} in {}", item.name, module.key));
    }
}

/// The heading that a link names is written as GitHub does.
#[test]
fn links_between_the_pages_lead_somewhere() {
    let pages = repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    for path in pages.chain(["README.md", "CHANGELOG.md"].map(repository)) {
        let page = fs::read_to_string(&path).unwrap();
        let prose: String = page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            let is_named = |line: &str| {
                let title = line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
                line.starts_with('#')
                    && title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
            };
            let exists =
                target.exists() && (anchor.is_empty() || fs::read_to_string(&target).unwrap().lines().any(is_named));
            assert!(exists, "{} links to {link}", path.display());
        }
    }
}

#[test]
fn examples_print_what_their_comments_say() {
    for name in ["README.md", "docs/language.md", "docs/tour.md", "docs/debugging.md", "docs/performance.md"] {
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
                    Some((_, rest)) => assert!(ran.failure().contains(rest.lines().next().unwrap()), "{source}"),
                    None => drop(ran.success()),
                }
            }
        }
    }
}

#[test]
fn sessions_show_what_their_commands_write() {
    for name in ["docs/debugging.md", "docs/performance.md"] {
        let page = fs::read_to_string(repository(name)).unwrap();
        let folder = Folder::with_main(page.split("```").find_map(|block| block.strip_prefix("cerune\n")).unwrap());
        for session in page.split("```").filter_map(|block| block.strip_prefix("console\n$ cerune ")) {
            let (command, shown) = session.split_once('\n').unwrap();
            assert_eq!(folder.shell(&format!("$0 {command} 2>&1")).stdout, shown, "{name}");
        }
    }
}

#[test]
fn the_documented_comment_passes_its_test() {
    let page = fs::read_to_string(repository("docs/documenting.md")).unwrap();
    let source = page.split("````").find_map(|block| block.strip_prefix("cerune\n")).unwrap();
    assert_eq!(Folder::with_main(source).cerune(&["test", "main.ceru"]).success(), "1 passed, 0 failed\n");
}

#[test]
fn the_reference_lists_every_stop() {
    let page = fs::read_to_string(repository("docs/language.md")).unwrap();
    for code in StopCode::ALL {
        assert!(page.contains(&format!("\n| `{code}` |")), "{code}");
    }
}
