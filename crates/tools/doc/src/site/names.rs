//! Where each module and declaration is on the site, and what a name means within a module.

use cerune_base::{Map, Set};
use cerune_syntax::DeclKind;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::{Item, Library, Module};

/// What tells the page of a module's source from that of the module.
pub const SOURCE: &str = ".source";

/// A file's name has only letters, digits, `-`, `_` and `.`, so only those outside ASCII need encoding.
const ENCODED: &AsciiSet = CONTROLS;
/// In characters, of up to four bytes each.
const LONGEST_STEM: usize = 50;

pub struct Names<'a> {
    pub libraries: &'a [Library],
    by_key: Map<&'a str, Entry<'a>>,
}

struct Entry<'a> {
    module: &'a Module,
    stem: String,
    /// A type and a function may share a name; then this has the type.
    items: Map<&'a str, &'a Item>,
}

impl<'a> Names<'a> {
    pub fn new(libraries: &'a [Library]) -> Self {
        let (mut by_key, mut taken) = (Map::default(), Set::from_iter(["index".to_owned()]));
        for module in libraries.iter().flat_map(|library| &library.modules) {
            let plain = stem(module.title());
            let numbered = (2..).map(|number| format!("{plain}-{number}"));
            let stem = [plain.clone()].into_iter().chain(numbered).find(|stem| taken.insert(stem.clone()));
            let (types, others): (Vec<_>, Vec<_>) = module.items.iter().partition(|item| is_type(item));
            let items = others.into_iter().chain(types).map(|item| (item.name.as_str(), item)).collect();
            by_key.insert(module.key.as_str(), Entry { module, stem: stem.expect("numbers do not run out"), items });
        }
        Self { libraries, by_key }
    }

    pub fn file(&self, module: &Module, suffix: &str) -> String {
        format!("{}{suffix}.html", self.by_key[module.key.as_str()].stem)
    }

    pub fn address(&self, module: &Module, suffix: &str) -> String {
        utf8_percent_encode(&self.file(module, suffix), ENCODED).to_string()
    }

    /// The declaration that `path` names in `from`, and its address. A variant leads to its enum.
    pub fn find(&self, from: &Module, path: &str) -> Option<(&'a Item, String)> {
        let within = |key: &str, name: &str| {
            let entry = self.by_key.get(key)?;
            let owner = || entry.items.get(name.split_once("::")?.0).filter(|item| is_type(item));
            let &item = entry.items.get(name).or_else(owner)?;
            Some((item, format!("{}#{}", self.address(entry.module, ""), anchor(item))))
        };
        let imported = || {
            let (alias, name) = path.split_once("::")?;
            within(&from.imports.iter().find(|import| import.0 == alias)?.1, name)
        };
        within(&from.key, path).or_else(imported).or_else(|| within(cerune_stdlib::PRELUDE, path))
    }

    /// As [`Self::find`], for a mention in prose, which may also be of a module.
    pub fn mentioned(&self, from: &Module, text: &str) -> Option<String> {
        let module = self.by_key.get(text).filter(|entry| entry.module.import_path.as_deref() == Some(text));
        module.map(|entry| self.address(entry.module, "")).or_else(|| Some(self.find(from, text)?.1))
    }
}

pub fn is_type(item: &Item) -> bool {
    matches!(item.kind, DeclKind::Type { .. })
}

/// Names are ASCII letters, digits and `_`, so it needs no escaping.
pub fn anchor(item: &Item) -> String {
    let kind = match item.kind {
        DeclKind::Type { .. } => "type",
        DeclKind::Constant { .. } => "const",
        _ => "fn",
    };
    format!("{kind}.{}", item.name.replace("::", "."))
}

/// In lower case, since not every file system tells cases apart. Its prefix keeps it from a device's name on Windows.
fn stem(title: &str) -> String {
    let title = title.trim_end_matches(".ceru").to_lowercase();
    let words = title.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    let prefix = if title.contains([':', ' ']) { None } else { Some("file") };
    prefix.into_iter().chain(words).collect::<Vec<_>>().join("-").chars().take(LONGEST_STEM).collect()
}
