//! The documentation of `std:`.

use cerune_base::Platform;
use cerune_stdlib::{PRELUDE, module_names, source};
use rayon::prelude::*;

use crate::{Library, Module};

const INTRODUCTION: &str = "\
Import a module by name: `import \"std:text\" as text;`. `Option` and `Result` need no import. Nor does a method call:
`values.len()` is `array::len(values)`.

Where a function *stops*, the program ends with that runtime error, which is reported at your call.
";

pub fn standard_library() -> Library {
    let mut names: Vec<_> = module_names().filter(|name| name.starts_with("std:")).collect();
    names.sort_unstable();
    names.insert(0, PRELUDE);
    let read = |&name: &&str| {
        let text = source(name, Platform::Hosted).expect("each name has a source");
        let mut module = Module::new((name != PRELUDE).then(|| name.to_owned()), name.to_owned(), text);
        // These are `pub` only for the library's other modules.
        module.items.retain(|item| !item.name.starts_with("builtin_"));
        module
    };
    let modules = names.par_iter().map(read).collect();
    Library { title: "Standard library".to_owned(), introduction: INTRODUCTION.to_owned(), modules }
}
