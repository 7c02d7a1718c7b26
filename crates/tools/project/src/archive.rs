//! Unpacks a tar stream that nobody vouches for.
//!
//! Invariant: only plain files and folders are made, all below the destination. A link to a file of the archive
//! becomes a copy of that file, so no later entry or import can travel through one.

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

pub const MAX_BYTES: u64 = 256 << 20;
pub const MAX_ENTRIES: usize = 100_000;

fn refuse<T>(message: String) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::InvalidData, message))
}

pub fn too_large<T>() -> io::Result<T> {
    refuse(format!("a package may hold at most {} MiB in {MAX_ENTRIES} files", MAX_BYTES >> 20))
}

pub fn unpack(stream: impl Read, destination: &Path) -> io::Result<()> {
    // Headers take room too, and are read whole.
    let mut archive = tar::Archive::new(stream.take(2 * MAX_BYTES));
    let mut room = MAX_BYTES;
    let mut take_room =
        |bytes| room.checked_sub(bytes).map_or_else(too_large, |left| Ok(std::mem::replace(&mut room, left)));
    let mut links = Vec::new();
    for (index, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        if index == MAX_ENTRIES {
            return too_large();
        }
        take_room(entry.size())?;
        let name = entry.path()?.into_owned();
        let escapes = || refuse(format!("the entry `{}` leaves the package's folder", name.display()));
        let Some(path) = confine(&name).filter(|_| !name.components().any(|part| part == Component::ParentDir)) else {
            return escapes();
        };
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous => {
                _ = io::copy(&mut entry, &mut create(&destination.join(path))?)?
            }
            EntryType::Directory | EntryType::XGlobalHeader => {}
            kind @ (EntryType::Symlink | EntryType::Link) => {
                let from = path.parent().filter(|_| kind == EntryType::Symlink).unwrap_or(Path::new(""));
                let Some(target) = confine(&from.join(entry.link_name()?.unwrap_or_default())) else {
                    return escapes();
                };
                links.push((path, destination.join(target)));
            }
            _ => return refuse(format!("the entry `{}` is not a file, folder or link", name.display())),
        }
    }
    for (path, target) in links {
        if !target.is_file() {
            return refuse(format!("the link `{}` does not lead to a file of the package", path.display()));
        }
        take_room(target.metadata()?.len())?;
        io::copy(&mut fs::File::open(target)?, &mut create(&destination.join(path))?)?;
    }
    Ok(())
}

pub fn create(path: &Path) -> io::Result<fs::File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::File::create(path)
}

/// `path` without `.` and `..`, unless it is absolute or climbs above its start.
pub fn confine(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::CurDir => {}
            Component::ParentDir if inside.pop() => {}
            _ => return None,
        }
    }
    Some(inside)
}
