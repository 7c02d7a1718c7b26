//! What the system says of files, in the runtime's terms.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use cap_std::fs::Metadata;
use cerune_host::{Facts, os_error};
use cerune_stdlib::{OsError, PathKind};

pub fn kind(found: &Metadata) -> PathKind {
    match () {
        () if found.is_file() => PathKind::File,
        () if found.is_dir() => PathKind::Directory,
        () if found.is_symlink() => PathKind::Link,
        () => PathKind::Other,
    }
}

/// Where the standard library gives no file's number, its canonical path stands for that.
pub fn facts(found: &Metadata, canonical: impl FnOnce() -> Option<PathBuf>) -> Facts {
    let modified_ns = found.modified().map_or(0, |time| match time.into_std().duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i64,
        Err(before) => (before.duration().as_nanos() as i64).wrapping_neg(),
    });
    #[cfg(unix)]
    let (identity, permissions) = {
        use cap_std::fs::MetadataExt;
        drop(canonical);
        ([found.dev(), found.ino()], found.mode() & 0o777)
    };
    #[cfg(not(unix))]
    let (identity, permissions) = {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        ([0, canonical().map_or(0, |path| BuildHasherDefault::<DefaultHasher>::new().hash_one(path))], 0o666)
    };
    Facts { kind: kind(found), size: found.len(), modified_ns, identity, permissions }
}

/// Each name with a NUL after it.
pub fn names(entries: impl Iterator<Item = io::Result<OsString>>) -> Result<Vec<u8>, OsError> {
    let mut names = Vec::new();
    for name in entries {
        names.extend(name.map_err(os_error)?.as_encoded_bytes().iter().chain(b"\0"));
    }
    Ok(names)
}
