//! `cerune init`.

use std::fs;
use std::path::Path;

use cerune_driver::{Error, Result};
use cerune_system::{FileMode, write_file};

use crate::{MANIFEST, OUTPUT_FOLDER};

const MAIN: &str = r#"import "lib.ceru" as lib;

fn main() -> void {
    print(lib::greeting("world"));
}
"#;

const LIBRARY: &str = r#"/// What to say to `name`.
///
/// ```cerune
/// import "lib.ceru" as lib;
///
/// print(lib::greeting("Ada")); //> Hello, Ada!
/// ```
pub fn greeting(name: string) -> string {
    return f"Hello, {name}!";
}

test "the greeting has the name in it" {
    assert(greeting("Cerune") == "Hello, Cerune!");
}
"#;

/// Starts a project in `folder`, and gives the names of the files that it wrote. It replaces none.
pub fn init(folder: &Path) -> Result<Vec<&'static str>> {
    if folder.join(MANIFEST).exists() {
        return Err(Error(format!("{} already exists", folder.join(MANIFEST).display())));
    }
    let made = fs::create_dir_all(folder.join("src")).and_then(|()| folder.canonicalize());
    let folder = made.map_err(|cause| Error::io("make", folder, &cause))?;
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|character: char| !character.is_alphanumeric() && character != '_', "-");
    let name = Some(name.trim_matches('-')).filter(|name| !name.is_empty()).unwrap_or("program");
    let manifest = format!(
        "[package]\nname = \"{name}\"\n\n[[executable]]\nname = \"{name}\"\nentry = \"src/main.ceru\"\n\n\
         # `cerune fetch --save NAME URL` adds one, and `import \"pkg:NAME\" as name;` uses it.\n[dependencies]\n"
    );
    let ignored = format!("/{OUTPUT_FOLDER}\n");
    let mut files = vec![(".gitignore", &*ignored), (MANIFEST, &manifest)];
    if !folder.join("src/main.ceru").exists() {
        files.splice(0..0, [("src/main.ceru", MAIN), ("src/lib.ceru", LIBRARY)]);
    }
    files.retain(|(name, _)| !folder.join(name).exists());
    files
        .into_iter()
        .map(|(name, text)| write_file(&folder.join(name), text.as_bytes(), FileMode::Data).map(|()| name))
        .collect()
}
