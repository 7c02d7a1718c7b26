//! Projects and packages for cerune: manifests, fetching and the build cache. See `docs/projects.md`.

mod cache;
mod fetch;
mod graph;
mod init;
mod manifest;
mod sources;
mod store;
mod table;

pub use cache::{Cache, Inputs};
pub use fetch::{Origin, forbid_prompts};
pub use graph::{Project, Resolved, add_c, guard, has_other_packages, manifest_options, manifest_paths, update};
pub use init::init;
pub use manifest::{Artifact, ArtifactKind, CInputs, Dependency, MANIFEST, Manifest, save_dependency};
pub use sources::SourceTree;
pub use store::{Store, cache_folder};

/// The folder, beside the manifest, that a build writes to.
pub const OUTPUT_FOLDER: &str = "cerune-out";
