//! The static site: a page for each module and for its source, an index, and the data for searching.
//!
//! All files lie in one folder and need no server. Only searching needs JavaScript.

mod code;
mod names;
mod pages;
mod prose;

use rayon::prelude::*;
use serde_json::json;

use self::names::{Names, anchor};
use crate::{Library, Module, comment};

const INDEX: &str = "index.html";
const ASSETS: [(&str, &str); 2] =
    [("doc.css", include_str!("../../assets/doc.css")), ("search.js", include_str!("../../assets/search.js"))];

pub struct Site {
    /// Each name and text.
    pub files: Vec<(String, String)>,
    /// The file of each module's key.
    pages: Vec<(String, String)>,
}

impl Site {
    /// The file that shows the module with this key, or else the index.
    pub fn page_of(&self, key: &str) -> &str {
        self.pages.iter().find(|page| page.0 == key).map_or(INDEX, |page| &page.1)
    }
}

/// The first library gives the site its name.
pub fn site(libraries: &[Library]) -> Site {
    let names = Names::new(libraries);
    let modules: Vec<(&Library, &Module)> =
        libraries.iter().flat_map(|library| library.modules.iter().map(move |module| (library, module))).collect();
    let both_pages = |&(library, module): &(&Library, &Module)| {
        [
            (names.file(module, ""), pages::module(&names, library, module)),
            (names.file(module, names::SOURCE), pages::source(&names, library, module)),
        ]
    };
    let mut files: Vec<_> = modules.par_iter().flat_map_iter(both_pages).collect();
    files.push((INDEX.to_owned(), pages::index(&names)));
    files.push(("search-index.js".to_owned(), search_index(&names, &modules)));
    files.extend(ASSETS.map(|(name, text)| (name.to_owned(), text.to_owned())));
    Site { files, pages: modules.iter().map(|(_, module)| (module.key.clone(), names.file(module, ""))).collect() }
}

/// A script, since a page that is opened as a file may not fetch JSON. `assets/search.js` has the type of a row.
fn search_index(names: &Names, modules: &[(&Library, &Module)]) -> String {
    let mut rows = Vec::new();
    for (_, module) in modules {
        let (title, page) = (module.title(), names.address(module, ""));
        rows.push(json!([title, "module", "", page, comment::summary(&module.overview)]));
        rows.extend(module.items.iter().map(|item| {
            let address = format!("{page}#{}", anchor(item));
            json!([item.name, item.kind.keyword(), title, address, comment::summary(&item.description)])
        }));
    }
    format!("var searchIndex = {};\n", serde_json::Value::from(rows))
}

/// For an element's text, or an attribute in double quotes.
fn escape(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    _ = pulldown_cmark_escape::escape_html(&mut html, text);
    html
}
