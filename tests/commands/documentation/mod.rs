//! `cerune doc`, and the examples that `cerune test` finds in comments.

mod examples;

use crate::support::{Folder, chromium, repository, run, skip, tool};

const LIBRARY: &str = r#"// Maps of the world. They are flat.
import "pkg:shapes" as shapes;
import "図 <b>.ceru" as figure;

/// A place. `origin` gives one.
pub type Place {
    /// In degrees.
    latitude: f64,
}

/// <script>document.title = "run"</script> <img src=x onerror="document.title='run'">
/// [one](javascript:alert(1)) [two](JavaScript&#58;alert(1)) ![three](https://example.com/a.png) `</code><b>`
///
/// ```"><script>document.title = "run"</script>
/// </pre><script>document.title = "run"</script>
/// ```
pub fn origin(sizes: [i64; 2], circle: shapes::Circle) -> Option<figure::Figure> {
    return None;
}

/// Further north.
pub fn Place::north(self) -> Place { return self; }

pub opaque type Secret { hidden_field: i64 }
pub const TAG: string = "</script><script>document.title = 'run'</script>";
fn private_function() -> void {}
"#;

fn project(library: &str) -> Folder {
    let folder = Folder::new();
    let manifest = "[package]\nname = \"atlas\"\ndescription = \"All <i>maps</i>\"\n[dependencies]\nshapes = { path = \"shapes\" }";
    folder.write("cerune.toml", manifest);
    folder.write("src/lib.ceru", library);
    folder.write("src/図 <b>.ceru", "pub type Figure { sides: i64 }");
    folder.write("shapes/lib.ceru", "/// Round.\npub type Circle { radius: f64 }");
    folder.write("shapes/fixture.ceru", "pub fn (");
    folder
}

fn page(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(&format!("cerune-out/doc/{name}"))).unwrap()
}

#[test]
fn a_page_has_what_is_public_with_links_to_its_types() {
    let folder = project(LIBRARY);
    assert_eq!(folder.shell("cd src && $0 doc").success(), "Wrote ../cerune-out/doc/index.html\n");
    let atlas = page(&folder, "pkg-atlas.html");
    let expected = [
        "<p>Maps of the world. They are flat.</p>",
        "In degrees.",
        r#"<a href="pkg-atlas.html#fn.origin"><code>origin</code></a>"#,
        r#"href="pkg-shapes.html#type.Circle">Circle</a>"#,
        r#"href="option-and-result.html#type.Option">Option</a>"#,
        r#"href="pkg-atlas-src-%E5%9B%B3-b.html#type.Figure">Figure</a>"#,
        r#"href="pkg-atlas.source.html#L17""#,
    ];
    expected.iter().for_each(|text| assert!(atlas.contains(text), "no `{text}` in\n{atlas}"));
    ["private_function", "hidden_field", "None"].iter().for_each(|text| assert!(!atlas.contains(text), "{text}"));
    let index = page(&folder, "index.html");
    assert!(index.contains("<dd>Maps of the world</dd>") && index.contains("std:map") && !index.contains("fixture"));
}

#[test]
fn every_link_leads_somewhere_and_text_stays_text() {
    let folder = project(LIBRARY);
    folder.cerune(&["doc"]).success();
    let names = page(&folder, ".cerune-doc");
    let pages: std::collections::HashMap<_, _> =
        names.lines().map(|name| (name.replace('図', "%E5%9B%B3"), page(&folder, name))).collect();
    for (name, html) in pages.iter().filter(|(name, _)| name.ends_with(".html")) {
        assert_eq!(html.matches("<script").count(), 2, "{name}");
        assert!(["<img", "<b>", "<i>"].iter().all(|tag| !html.contains(tag)), "{name}");
        for link in html.split(" href=\"").skip(1).filter_map(|rest| rest.split('"').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = pages.get(if file.is_empty() { name.as_str() } else { file });
            let is_there = target.is_some_and(|html| anchor.is_empty() || html.contains(&format!("id=\"{anchor}\"")));
            assert!(is_there || ["data:,", "https://example.com/a.png"].contains(&link), "{name} links to {link}");
        }
    }
}

#[test]
fn the_site_is_the_same_however_a_file_was_saved() {
    let [clean, saved] =
        [LIBRARY.to_owned(), format!("\u{feff}{}", LIBRARY.trim_end().replace('\n', "\r\n"))].map(|text| {
            let folder = project(&text);
            folder.cerune(&["doc"]).success();
            ["pkg-atlas.html", "pkg-atlas.source.html", "search-index.js"].map(|name| page(&folder, name))
        });
    assert_eq!(clean, saved);
}

#[test]
fn only_our_own_files_are_replaced_or_removed() {
    let folder = project(LIBRARY);
    folder.write("site/index.html", "mine");
    assert!(folder.cerune(&["doc", "-o", "site"]).failure().contains("index.html is not from `cerune doc`"));
    assert_eq!((folder.read("site/index.html"), folder.join("site").read_dir().unwrap().count()), (b"mine".into(), 1));
    assert!(folder.cerune(&["doc", "--markdown", "-o", "src/lib.ceru"]).failure().contains("src/lib.ceru"));

    folder.write("cerune-out/doc/CNAME", "mine");
    folder.write("src/old.ceru", "pub const OLD: i64 = 1;");
    folder.cerune(&["doc"]).success();
    assert!(page(&folder, "pkg-atlas-src-old.html").contains("OLD"));
    std::fs::remove_file(folder.join("src/old.ceru")).unwrap();
    folder.cerune(&["doc"]).success();
    assert!(!folder.join("cerune-out/doc/pkg-atlas-src-old.html").exists());
    assert_eq!(page(&folder, "CNAME"), "mine");
}

#[test]
fn a_file_is_documented_with_its_imports() {
    let folder = project(LIBRARY);
    let markdown = folder.cerune(&["doc", "src/lib.ceru", "--markdown"]).success();
    assert!(markdown.contains("```cerune\nfn Place::north(self) -> Place\n```\n\nFurther north.\n"), "{markdown}");
    assert!(markdown.contains("## `図 <b>.ceru`") && !markdown.contains("radius"), "{markdown}");
}

#[test]
fn bad_input_is_named() {
    let folder = project("pub fn broken(");
    assert!(folder.cerune(&["doc"]).failure().contains(" at src/lib.ceru:1:"));
    folder.write("src/lib.ceru", b"/// \xff\npub fn f() -> void {}");
    assert!(folder.cerune(&["doc"]).failure().contains("UTF-8"));
    assert!(folder.cerune(&["doc", "std:nothing"]).failure().contains("unknown standard module"));
    assert!(folder.cerune(&["doc", "nothing.ceru"]).failure().contains("nothing.ceru"));
    assert!(!folder.join("cerune-out").exists());
}

#[test]
fn the_site_can_be_searched_in_a_browser() {
    let folder = project(LIBRARY);
    let (Some(node), Some(browser)) = (tool("node"), chromium(&folder)) else { return };
    if !repository("node_modules/puppeteer-core").exists() {
        return skip("puppeteer-core (`npm ci`)");
    }
    folder.cerune(&["doc"]).success();
    let mut command = folder.command(node, &[]);
    command.arg(repository("tests/commands/documentation/site.js")).arg(browser.get_program()).args(browser.get_args());
    run(&mut command).success();
}
