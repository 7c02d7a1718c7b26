//! The shared cache of packages, each in a folder named by the hash of its contents.
//!
//! Invariant: a folder appears by one rename, and is hashed again before each use. So neither a killed fetch, nor two
//! at once, nor a damaged file can give a build anything but the pinned contents.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use cerune_driver::{Error, Result, relative_path};
use cerune_system::scratch_folder_in;
use walkdir::WalkDir;

use crate::fetch::Reading;
use crate::fetch::tree::{MAX_BYTES, MAX_ENTRIES, too_large};
use crate::{Dependency, OUTPUT_FOLDER, Origin};

const HASH_PREFIX: &str = "blake3-";

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn open() -> Result<Self> {
        Ok(Self { folder: cache_folder()?.join("packages") })
    }

    /// The folder of a pinned dependency, which is fetched unless the cache has it. `base` is the manifest's folder.
    pub fn find(&self, dependency: &Dependency, hash: &str, base: &Path) -> Result<PathBuf> {
        let folder = self.folder.join(hash);
        // A folder that has changed since it was pinned is an error, so that nobody's edits go unseen.
        let is_at_hand = matches!(&dependency.origin, Origin::Path(path) if base.join(path).is_dir());
        let is_intact = |folder: &Path| hash_folder(folder).is_ok_and(|found| found == hash);
        if !is_intact(&folder) || is_at_hand && !is_intact(&base.join(dependency.origin.address())) {
            self.add(&dependency.origin, base, Some(hash))?;
        }
        Ok(folder)
    }

    /// Fetches a package, and gives its hash and an origin that will always mean it.
    pub fn add(&self, origin: &Origin, base: &Path, expected: Option<&str>) -> Result<(String, Origin)> {
        let address = origin.address();
        if io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "cerune: fetching {}", cerune_base::one_line(address));
        }
        let in_store = |cause: io::Error| Error::io("write", &self.folder, &cause);
        let work = fs::create_dir_all(&self.folder)
            .and_then(|()| scratch_folder_in(&self.folder.canonicalize()?))
            .map_err(in_store)?;
        let failed = |cause| Error(format!("failed to fetch {address}: {cause}"));
        let fetched = origin.fetch(base, work.path()).map_err(failed)?;
        let unpack = |name, reading| {
            let draft = work.path().join(name);
            fetched.unpack(&draft, reading)?;
            Ok((hash_folder(&draft)?, draft))
        };
        let is_pinned = |unpacked: &io::Result<(String, PathBuf)>| {
            unpacked.as_ref().is_ok_and(|(hash, _)| Some(hash.as_str()) == expected)
        };
        let mut unpacked = unpack("whole", Reading::Whole);
        if expected.is_some() && !is_pinned(&unpacked) {
            let older = unpack("older", Reading::FirstRelease);
            if is_pinned(&older) {
                unpacked = older;
            }
        }
        let (hash, draft) = unpacked.map_err(failed)?;
        if let Some(expected) = expected.filter(|&expected| expected != hash) {
            return Err(Error(format!(
                "{address} has the hash {hash}, but the manifest pins {expected}; if the change is expected, `cerune fetch --save` pins it anew"
            )));
        }

        let folder = self.folder.join(&hash);
        let is_there = || hash_folder(&folder).is_ok_and(|found| found == hash);
        if !is_there() {
            _ = fs::rename(&folder, work.path().join("damaged"));
            // Losing a race to another fetch is as good as winning it.
            fs::rename(&draft, &folder).or_else(|cause| if is_there() { Ok(()) } else { Err(in_store(cause)) })?;
        }
        Ok((hash, origin.pinned(&fetched)))
    }
}

/// `CERUNE_CACHE_DIR`, or else ours within the user's cache folder.
pub fn cache_folder() -> Result<PathBuf> {
    let folder =
        std::env::var_os("CERUNE_CACHE_DIR").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("cerune")));
    folder.ok_or_else(|| Error::new("there is no folder for the package cache: set CERUNE_CACHE_DIR"))
}

pub fn is_hash(text: &str) -> bool {
    text.strip_prefix(HASH_PREFIX).is_some_and(|digits| blake3::Hash::from_hex(digits).is_ok())
}

/// The files of a package, sorted, each by its path from `folder`. A link counts as a copy of what it leads to.
pub fn files(folder: &Path) -> io::Result<Vec<String>> {
    let (mut names, mut bytes, mut links) = (Vec::new(), 0, 0);
    let is_content = |entry: &walkdir::DirEntry| entry.file_name() != ".git" && entry.file_name() != OUTPUT_FOLDER;
    let inside = folder.canonicalize()?;
    for entry in WalkDir::new(folder).follow_links(true).min_depth(1).into_iter().filter_entry(is_content) {
        let entry = entry?;
        let name = relative_path(entry.path(), folder);
        let leaves = entry.path_is_symlink() && !entry.path().canonicalize()?.starts_with(&inside);
        if leaves || !entry.file_type().is_file() && !entry.file_type().is_dir() {
            return Err(io::Error::other(format!("`{name}` is not a file of the package")));
        }
        // Links to folders of links multiply, even if there is no file at their end.
        links += usize::from(entry.path_is_symlink());
        if entry.file_type().is_file() {
            bytes += entry.metadata()?.len();
            names.push(name);
        }
        if bytes > MAX_BYTES || names.len().max(links) > MAX_ENTRIES {
            return too_large();
        }
    }
    names.sort();
    Ok(names)
}

/// Of the names and contents of the files, and of nothing else: the same on every system and by every route.
fn hash_folder(folder: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    for name in files(folder)? {
        hasher.update(name.as_bytes()).update(b"\0").update(blake3::hash(&fs::read(folder.join(&name))?).as_bytes());
    }
    Ok(format!("{HASH_PREFIX}{}", hasher.finalize()))
}
