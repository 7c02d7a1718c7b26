//! Ids, spans, symbols and diagnostics that all stages of cerune share.

mod clock;
pub mod crash;
mod diagnostic;
mod ids;
pub mod memory;
mod prefetch;
pub mod quota;
pub mod scan;
mod slots;
mod source;
mod stop;
mod symbol;
mod table;
mod target;

pub use clock::{Clock, system_clock};
pub use diagnostic::{Diagnostic, Edit, Fix, Label, one_line};
pub use ids::{FileId, FuncId, NodeId, NodeRef, Numbering, ValueId};
pub use prefetch::{prefetch, prefetch_ahead};
pub use slots::Slots;
pub use source::{Location, Position, SourceFile, SourceKind, SourceText, Span, Width};
pub use stop::StopCode;
pub use symbol::Symbol;
pub use table::{Id, List, Lists, Table};
pub use target::{Architecture, Cpu, Platform, System, Target};

/// Iteration order differs from run to run, so it must never reach any output.
pub type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
pub type Set<K> = std::collections::HashSet<K, foldhash::fast::RandomState>;

/// Declares a field-less enum with `ALL`, `name` and `from_name`, so that each spelling is written once.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        $vis enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
