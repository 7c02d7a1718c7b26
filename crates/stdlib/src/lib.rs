//! The sources of the `std:` modules and the runtime, and all that a compiler must know about them.
//!
//! Invariant: a compiler meets the Cerune in `rt/` and `std/` only through `raw::` primitives, the [`Runtime`]
//! functions, the [`HostFn`]s, the [`options`], the [`hash`] and the table of [`sites`]. See `docs/runtime.md`.

pub mod darwin;
pub mod hash;
mod host;
mod modules;
pub mod options;
mod runtime;
pub mod sites;

pub use host::{HostFn, OpenMode, OsError, PathKind};
pub use modules::{
    CHECK_REGISTRY, FORMAT_MODULE, METHOD_MODULES, OPEN_FILE, PARALLEL_MODULE, PRELUDE, RUN_MODULE, TEXT_MODULE,
    module_names, source,
};
pub use runtime::Runtime;

/// The C beneath the runtime on [`cerune_base::Platform::Hosted`].
pub const HOSTED_C: &str = include_str!("../c/hosted.c");

/// Declares an enum of bundled functions, each with its module and name.
macro_rules! bundled_functions {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident = ($module:literal, $function:literal),)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub const fn module(self) -> &'static str {
                match self { $(Self::$variant => $module,)* }
            }

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $function,)* }
            }

            pub fn find(module: &str, name: &str) -> Option<Self> {
                match (module, name) { $(($module, $function) => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
use bundled_functions;
