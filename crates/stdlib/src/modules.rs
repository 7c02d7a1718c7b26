//! The bundled sources, by module name.

use cerune_base::Platform;

/// Declares `Option` and `Result` for every file.
pub const PRELUDE: &str = "rt:prelude";

macro_rules! modules {
    ($($name:literal => $path:literal,)*) => {
        &[$(($name, include_str!(concat!("../", $path, ".ceru"))),)*]
    };
}

const PORTABLE: &[(&str, &str)] = modules! {
    "rt:prelude" => "rt/prelude",
};

const fn specific_to(_platform: Platform) -> &'static [(&'static str, &'static str)] {
    &[]
}

/// The text of a `std:` or `rt:` module.
pub fn source(name: &str, platform: Platform) -> Option<&'static str> {
    PORTABLE.iter().chain(specific_to(platform)).find(|module| module.0 == name).map(|module| module.1)
}

/// Every name that [`source`] knows, which are the same on all platforms.
pub fn module_names() -> impl Iterator<Item = &'static str> {
    PORTABLE.iter().chain(specific_to(Platform::Linux)).map(|module| module.0)
}
