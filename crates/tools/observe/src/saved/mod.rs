//! What is saved in a folder: a bundle with its page, the records of a build, and a release.

mod bundle;
mod folder;
mod native_build;
mod origins;
mod page;
mod release;

pub use bundle::bundle;
pub use folder::NewFolder;
pub use native_build::NativeBuild;
pub use release::release;
