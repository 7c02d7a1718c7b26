//! Documentation from the comments of Cerune source: a searchable site, one page of Markdown, and the examples to test.
//!
//! It reads syntax alone, and does no input or output. Invariant: the text of a source reaches a page only as text, or
//! through [`site`]'s Markdown, which passes no HTML and no script's address. `docs/documenting.md` is for users.

mod comment;
mod example;
mod markdown;
mod module;
mod site;
mod standard;

pub use example::{Example, examples};
pub use markdown::markdown;
pub use module::{Item, Library, Module};
pub use site::{Site, site};
pub use standard::standard_library;
