//! The HTML of each kind of page.

use std::fmt::Write;

use cerune_base::Map;
use cerune_syntax::DeclKind;
use pulldown_cmark::HeadingLevel;

use super::names::{Names, SOURCE, anchor, is_type};
use super::{code, escape, prose};
use crate::{Item, Library, Module};

/// A page lists the other modules of its library only up to so many, so that a site's size stays linear.
const MOST_SIBLINGS: usize = 60;

pub fn index(names: &Names) -> String {
    let (mut main, mut contents) = (String::new(), String::new());
    for (number, library) in names.libraries.iter().enumerate() {
        let (level, title) = (if number == 0 { "h1" } else { "h2" }, escape(&library.title));
        contents += &siblings(names, library);
        _ = writeln!(main, "<{level}>{title}</{level}>");
        main += &prose::render(&library.introduction, HeadingLevel::H3, |_| None);
        if library.modules.is_empty() {
            main += "<p>Nothing here is <code>pub</code> yet.</p>\n";
        }
        main += "<dl>\n";
        for module in &library.modules {
            _ = writeln!(main, "<dt>{}</dt><dd>{}</dd>", link_to(names, module), prose::summary(&module.overview));
        }
        main += "</dl>\n";
    }
    page(names, None, &contents, &main)
}

pub fn module(names: &Names, library: &Library, module: &Module) -> String {
    let mut main = heading(module, &names.address(module, SOURCE), "Source");
    if let Some((path, alias)) = module.import_path.as_ref().zip(module.alias()) {
        let import = format!("import \"{path}\" as {alias};");
        _ = writeln!(main, "<pre><code>{}</code></pre>", code::highlight(&import, |_| None));
    }
    main += &prose::render(&module.overview, HeadingLevel::H2, |text| names.mentioned(module, text));
    let mut contents = String::new();
    for (title, items) in sections(module) {
        _ = writeln!(main, "<h2>{title}</h2>");
        let mut links = String::new();
        for item in items {
            main += &self::item(names, module, item);
            let (class, name) = item.name.split_once("::").map_or(("", &*item.name), |(_, name)| ("member", name));
            _ = write!(links, r##"<li class="{class}"><a href="#{}">{name}</a></li>"##, anchor(item));
        }
        contents += &list(title, &links);
    }
    page(names, Some(module), &(contents + &siblings(names, library)), &main)
}

pub fn source(names: &Names, library: &Library, module: &Module) -> String {
    let mut main = heading(module, &names.address(module, ""), "Documentation") + r#"<pre class="source"><code>"#;
    let html = code::highlight(&module.source, |path| type_address(names, module, path));
    for (line, number) in html.lines().zip(1..) {
        _ = writeln!(main, r#"<span id="L{number}" class="line">{line}</span>"#);
    }
    page(names, Some(module), &siblings(names, library), &(main + "</code></pre>\n"))
}

/// Each type is followed by the functions that are declared under it.
fn sections(module: &Module) -> impl Iterator<Item = (&'static str, Vec<&Item>)> {
    let mut by_owner = Map::<Option<&str>, Vec<&Item>>::default();
    for item in module.items.iter().filter(|item| matches!(item.kind, DeclKind::Function { .. })) {
        by_owner.entry(item.owner()).or_default().push(item);
    }
    let mut types = Vec::new();
    for item in module.items.iter().filter(|item| is_type(item)) {
        types.push(item);
        types.extend(by_owner.remove(&Some(&*item.name)).unwrap_or_default());
    }
    let constants = module.items.iter().filter(|item| matches!(item.kind, DeclKind::Constant { .. })).collect();
    let functions = by_owner.remove(&None).unwrap_or_default();
    let all = [("Types", types), ("Constants", constants), ("Functions", functions)];
    all.into_iter().filter(|(_, items)| !items.is_empty())
}

fn item(names: &Names, module: &Module, item: &Item) -> String {
    let (anchor, source) = (anchor(item), names.address(module, SOURCE));
    let declaration = code::highlight(&item.declaration, |path| type_address(names, module, path));
    // Inline code that is a parameter's name means the parameter.
    let is_own = |text: &str| text == item.name || item.declaration.contains(&format!("{text}: "));
    let mentioned = |text: &str| names.mentioned(module, text).filter(|_| !is_own(text));
    format!(
        r##"<section id="{anchor}" class="{class}">
<div class="title"><h3><a href="#{anchor}">{name}</a></h3><a href="{source}#L{line}">Source</a></div>
<pre class="declaration"><code>{declaration}</code></pre>
{description}</section>
"##,
        class = if item.owner().is_some() { "member" } else { "" },
        name = item.name,
        line = item.line,
        description = prose::render(&item.description, HeadingLevel::H4, mentioned),
    )
}

fn type_address(names: &Names, module: &Module, path: &str) -> Option<String> {
    names.find(module, path).filter(|(item, _)| is_type(item)).map(|(_, address)| address)
}

fn heading(module: &Module, address: &str, label: &str) -> String {
    format!("<div class=\"title\"><h1>{}</h1><a href=\"{address}\">{label}</a></div>\n", escape(module.title()))
}

fn link_to(names: &Names, module: &Module) -> String {
    format!(r#"<a href="{}">{}</a>"#, names.address(module, ""), escape(module.title()))
}

fn siblings(names: &Names, library: &Library) -> String {
    if library.modules.len() > MOST_SIBLINGS {
        return String::new();
    }
    let links: String = library.modules.iter().map(|module| format!("<li>{}</li>", link_to(names, module))).collect();
    list(&escape(&library.title), &links)
}

fn list(title: &str, items: &str) -> String {
    format!("<h2>{title}</h2><ul>{items}</ul>\n")
}

fn page(names: &Names, module: Option<&Module>, contents: &str, main: &str) -> String {
    let site = escape(&names.libraries[0].title);
    let title = module.map_or(site.clone(), |module| format!("{} · {site}", escape(module.title())));
    format!(include_str!("../../assets/page.html"), title = title, site = site, contents = contents, main = main)
}
