//! What a program in an executor reaches of the real system: no more than the command line grants.

mod child;
mod everywhere;
mod facts;
mod grants;
mod root;

pub use everywhere::Everywhere;
pub use grants::Grants;
pub use root::FileRoot;
