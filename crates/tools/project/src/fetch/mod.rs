//! Brings a package's files from where it is published. Nothing of the package is run.

mod archive;
mod download;
mod git;
pub(crate) mod tree;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;

use self::git::Repository;
pub use self::git::forbid_prompts;
use crate::store;

/// How long a server may stay silent: enough for a slow one to start its answer, and short enough to wait out.
const USUAL_PATIENCE: Duration = Duration::from_secs(30);

/// A local path, in any of these, counts from the folder of the manifest that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Path(String),
    /// With no revision, the default branch.
    Git {
        url: String,
        revision: Option<String>,
    },
    /// A `.tar.gz`.
    Archive(String),
}

impl Origin {
    /// From the word that `cerune fetch` is given.
    pub fn parse(word: &str) -> Self {
        let (address, revision) =
            word.rsplit_once('#').map_or((word, None), |(address, revision)| (address, Some(revision.to_owned())));
        let file = address.split('?').next().unwrap_or(address);
        if file.ends_with(".tar.gz") || file.ends_with(".tgz") {
            Self::Archive(word.to_owned())
        } else if address.starts_with("git+") || address.ends_with(".git") || is_url(address) {
            Self::Git { url: address.trim_start_matches("git+").to_owned(), revision }
        } else {
            Self::Path(word.to_owned())
        }
    }

    pub fn address(&self) -> &str {
        let (Self::Path(address) | Self::Git { url: address, .. } | Self::Archive(address)) = self;
        address
    }

    /// The same place, for a manifest in `to` where it was given in `from`.
    pub fn seen_from(mut self, from: &Path, to: &Path) -> Self {
        let (Self::Path(address) | Self::Git { url: address, .. } | Self::Archive(address)) = &mut self;
        if !is_url(address) && Path::new(address).is_relative() && from != to {
            *address = cerune_driver::relative_path(&from.join(&*address), to);
        }
        self
    }

    /// Brings it to this machine. `work` is an empty folder for what that takes.
    pub(crate) fn fetch(&self, base: &Path, work: &Path) -> io::Result<Fetched> {
        Ok(match self {
            Self::Path(path) => Fetched::Folder(base.join(path)),
            Self::Archive(url) => Fetched::Archive(match local_path(url, base) {
                Some(path) => path,
                None => {
                    let path = work.join("package.tar.gz");
                    download::download(url, &path)?;
                    path
                }
            }),
            Self::Git { url, revision } => {
                Fetched::Commit(Repository::fetch(url, revision.as_deref(), base, work.join("package.git"))?)
            }
        })
    }

    /// An origin that will always mean what was `fetched` from this one.
    pub(crate) fn pinned(&self, fetched: &Fetched) -> Self {
        match fetched {
            Fetched::Commit(repository) => {
                Self::Git { url: self.address().to_owned(), revision: Some(repository.commit.clone()) }
            }
            Fetched::Folder(_) | Fetched::Archive(_) => self.clone(),
        }
    }
}

/// A package that is on this machine, in the form in which it is published.
pub(crate) enum Fetched {
    Folder(PathBuf),
    Archive(PathBuf),
    Commit(Repository),
}

/// Which files an archive or a commit stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Whole,
    /// Those that version 0.2.0 hashed, and that manifests may still pin: of an archive, its first gzip member with
    /// the entries of macOS; of a commit, what `git archive` gives unaided.
    FirstRelease,
}

impl Fetched {
    /// Puts the files in the new folder `destination`.
    pub fn unpack(&self, destination: &Path, reading: Reading) -> io::Result<()> {
        fs::create_dir(destination)?;
        match self {
            Self::Folder(folder) => copy_folder(folder, destination),
            Self::Archive(path) => archive::unpack_file(path, destination, reading),
            Self::Commit(repository) => repository.export(destination, reading),
        }
    }
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    for name in store::files(from)? {
        io::copy(&mut File::open(from.join(&name))?, &mut tree::create(&to.join(&name))?)?;
    }
    Ok(())
}

/// Whether it is a URL or `user@host:path`, and so the same from any folder.
fn is_url(address: &str) -> bool {
    let has_host = address.split_once(':').is_some_and(|(host, _)| host.contains('@'));
    address.contains("://") || address.starts_with("file:/") || has_host
}

fn is_https(address: &str) -> bool {
    address.split_once("://").is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("https"))
}

/// The file or folder that a path or a `file:` URL names.
fn local_path(address: &str, base: &Path) -> Option<PathBuf> {
    let Some(rest) = address.strip_prefix("file:").filter(|rest| rest.starts_with('/')) else {
        let path = base.join(address);
        // To git, `host:path` is on another machine.
        let names_host = address.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'));
        return (!is_url(address) && (!names_host || path.exists())).then_some(path);
    };
    let rest = rest.strip_prefix("//").unwrap_or(rest);
    let rest = rest.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(rest);
    let written = if cfg!(windows) { rest.trim_start_matches('/') } else { rest };
    let decoded = base.join(&*percent_decode_str(written).decode_utf8_lossy());
    // A manifest may spell a name that has a `%` in it as it is.
    let literal = base.join(written);
    Some(if !decoded.exists() && literal.exists() { literal } else { decoded })
}

fn patience() -> io::Result<Duration> {
    let Some(setting) = std::env::var_os("CERUNE_FETCH_TIMEOUT") else { return Ok(USUAL_PATIENCE) };
    match setting.to_str().and_then(|seconds| seconds.parse::<u16>().ok()) {
        Some(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(io::Error::other("CERUNE_FETCH_TIMEOUT must be a number of seconds, from 1 to 65535")),
    }
}
