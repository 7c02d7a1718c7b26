//! Reads tar streams and `.tar.gz` files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::Reading;
use super::tree::{MAX_BYTES, Tree, refuse, too_large};
use crate::MANIFEST;

/// Headers take room too, and are read whole.
const MAX_STREAM_BYTES: u64 = 2 * MAX_BYTES;
const GZIP_FIRST_BYTE: u8 = 0x1f;
const APPLE_DOUBLE_MAGIC: [u8; 4] = [0x00, 0x05, 0x16, 0x07];

pub fn unpack_file(archive: &Path, destination: &Path, reading: Reading) -> io::Result<()> {
    let member = GzDecoder::new(BufReader::new(File::open(archive)?));
    let mut tree = Tree::new(destination);
    match reading {
        Reading::Whole => unpack(GzipMembers(Some(member)), Path::new(""), &mut tree, Dialect::Published)?,
        Reading::FirstRelease => unpack(member, Path::new(""), &mut tree, Dialect::Plain)?,
    }
    tree.finish()?;
    lift_lone_folder(destination, reading)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// One archive, of which every entry counts.
    Plain,
    /// Perhaps several archives end to end, and perhaps with the entries that macOS adds.
    Published,
}

/// Adds the entries of a tar stream to `tree`, below `folder`.
pub fn unpack(stream: impl Read, folder: &Path, tree: &mut Tree, dialect: Dialect) -> io::Result<()> {
    let mut archive = tar::Archive::new(stream.take(MAX_STREAM_BYTES));
    // Reading to the end also has each gzip member's checksum compared.
    archive.set_ignore_zeros(dialect == Dialect::Published);
    // The `tar` of macOS puts the attributes of `NAME` in an entry `._NAME`, just before it.
    let mut attributes: Option<(PathBuf, Vec<u8>)> = None;
    for entry in archive.entries()? {
        let mut entry = entry?;
        tree.admit(entry.size())?;
        let name = entry.path()?.into_owned();
        let path = below(folder, &name)?;
        if let Some((held, bytes)) = attributes.take()
            && described_by(&held).as_ref() != Some(&path)
        {
            tree.add_file(held, &bytes[..])?;
        }
        match entry.header().entry_type() {
            EntryType::Regular if dialect == Dialect::Published && described_by(&path).is_some() => {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes)?;
                if bytes.starts_with(&APPLE_DOUBLE_MAGIC) {
                    attributes = Some((path, bytes));
                } else {
                    tree.add_file(path, &bytes[..])?;
                }
            }
            EntryType::Regular | EntryType::Continuous => tree.add_file(path, entry)?,
            EntryType::Directory => tree.add_folder(path),
            EntryType::XGlobalHeader => {}
            EntryType::Symlink => {
                let target = path.parent().unwrap_or(folder).join(entry.link_name()?.unwrap_or_default());
                tree.add_link(path, target);
            }
            EntryType::Link => tree.add_link(path, folder.join(entry.link_name()?.unwrap_or_default())),
            _ => return refuse(format!("the entry `{}` is not a file, folder or link", name.display())),
        }
    }
    if let Some((held, bytes)) = attributes {
        tree.add_file(held, &bytes[..])?;
    }
    if archive.into_inner().limit() == 0 { too_large() } else { Ok(()) }
}

/// The place of the entry `name` within `folder`.
pub fn below(folder: &Path, name: &Path) -> io::Result<PathBuf> {
    let mut path = folder.to_owned();
    for part in name.components() {
        match part {
            Component::Normal(part) => path.push(part),
            Component::CurDir => {}
            _ => return refuse(format!("the entry `{}` leaves the package's folder", name.display())),
        }
    }
    Ok(path)
}

/// `NAME`, for `._NAME`.
fn described_by(path: &Path) -> Option<PathBuf> {
    Some(path.with_file_name(path.file_name()?.to_str()?.strip_prefix("._")?))
}

/// Most archives wrap everything in one folder, named for the release.
fn lift_lone_folder(folder: &Path, reading: Reading) -> io::Result<()> {
    let mut entries = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    if reading == Reading::Whole {
        entries.retain(|entry| !described_by(entry).is_some_and(|described| described.is_dir()));
    }
    if let [only] = &entries[..]
        && only.is_dir()
        && (only.join(MANIFEST).is_file() || !only.ends_with("src"))
    {
        let wrapper = folder.with_extension("wrapper");
        fs::rename(folder, &wrapper)?;
        fs::rename(wrapper.join(only.file_name().unwrap_or_default()), folder)?;
    }
    Ok(())
}

/// Every member of a gzip file. `flate2`'s own reader of these refuses the zeros that BSD's `tar` pads a pipe with.
struct GzipMembers(Option<GzDecoder<BufReader<File>>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let mut rest = self.0.take().expect("it was just read").into_inner();
            if rest.fill_buf()?.first() == Some(&GZIP_FIRST_BYTE) {
                self.0 = Some(GzDecoder::new(rest));
                continue;
            }
            for byte in rest.bytes() {
                if byte? != 0 {
                    return refuse("the archive is damaged: it ends in something that is not gzip".into());
                }
            }
        }
        Ok(0)
    }
}
