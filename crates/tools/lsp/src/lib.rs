//! The language server, on the compiler's own front end and `update()`. See `docs/editors.md`.
//!
//! [`Server`] needs no operating system. The feature `system` adds the disk, projects and the standard streams.

mod capabilities;
mod colours;
mod completion;
mod cursor;
mod describe;
mod diagnostics;
#[cfg(feature = "system")]
mod disk;
mod navigation;
mod outline;
mod params;
mod position;
mod rename;
mod server;
mod signature;
#[cfg(feature = "system")]
mod stdio;
mod storage;
mod view;
mod wire;
mod workspace;

pub use server::Server;
#[cfg(feature = "system")]
pub use stdio::serve;

/// The result of a request, or what to tell the user.
type Answer<T> = Result<T, String>;
