//! The seed of chain 1, and the record beside it of the sources that make it.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use cerune_base::Target;
use cerune_driver::{Error, Result};
use cerune_routes::route::finish;
use cerune_system::{FileMode, read_file, scratch_folder, write_file};

use crate::files::{self, Digest, Tree};
use crate::host::run_compiler;
use crate::stages::SOURCES;
use crate::{Bootstrap, COMPILER, Host, Step};

pub const SEED: &str = "bootstrap/stage1.wasm";
const RECORD: &str = "bootstrap/stage1.commit";

impl Bootstrap<'_> {
    /// Remakes the seed from the checkout, whose sources must be committed, and records that commit.
    pub fn update_seed(&self) -> Result<()> {
        self.require_checkout()?;
        let changed = self.git(&[&["status", "--porcelain", "--ignored", "--"], SOURCES].concat())?;
        if !changed.is_empty() {
            let changed = String::from_utf8_lossy(&changed);
            return Err(Error(format!("the seed must name a commit, so commit these first:\n{}", changed.trim_end())));
        }
        let commit = self.git(&["rev-parse", "HEAD"])?;
        let (sources, scratch) = (Tree::read(self.checkout, SOURCES)?, scratch_folder()?);
        self.make_seed(&sources, scratch.path())?;
        let record = format!("commit {}\nsources {}\n", String::from_utf8_lossy(&commit).trim(), sources.digest());
        write_file(&self.checkout.join(SEED), &read_file(&scratch.path().join(SEED))?, FileMode::Data)?;
        write_file(&self.checkout.join(RECORD), record.as_bytes(), FileMode::Data)
    }

    /// This toolchain builds `sources` in `folder`, and they then compile themselves.
    pub(crate) fn make_seed(&self, sources: &Tree, folder: &Path) -> Result<Digest> {
        let host = Host::quickest();
        self.step(Step { host, name: "make-seed", product: SEED }, folder, || {
            sources.write(folder)?;
            host.load(self.cerune, folder)?;
            files::make_folder(&folder.join("bootstrap"))?;
            let target = Target::Wasi.name();
            run_compiler(folder, &["build-exe", COMPILER, "-D", "env=bootstrap", "--target", target, "-o", SEED])
        })
    }

    /// The commit that the record names, and its sources. History is needed only if they have changed since.
    pub(crate) fn sources_of_seed(&self) -> Result<(String, Tree)> {
        let record = read_file(&self.checkout.join(RECORD))?;
        let record = String::from_utf8_lossy(&record);
        let (commit, digest) = match record.split_whitespace().collect::<Vec<_>>()[..] {
            ["commit", commit, "sources", digest] if commit.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                (commit, digest)
            }
            _ => return Err(Error(format!("{RECORD} is damaged; `cerune bootstrap update-seed` writes it"))),
        };
        let mut sources = Tree::read(self.checkout, SOURCES)?;
        if sources.digest().to_string() != digest {
            sources = self.sources_at(commit).map_err(|cause| {
                Error(format!(
                    "the sources have changed since the seed's commit, {commit}, which cannot be read: {cause}"
                ))
            })?;
        }
        Ok((commit.to_owned(), sources))
    }

    fn sources_at(&self, commit: &str) -> Result<Tree> {
        let archive = self.git(&[&["archive", "--format=tar", commit, "--"], SOURCES].concat())?;
        let scratch = scratch_folder()?;
        let unpacked = tar::Archive::new(&archive[..]).unpack(scratch.path());
        unpacked.map_err(|cause| Error::io("unpack into", scratch.path(), &cause))?;
        Tree::read(scratch.path(), SOURCES)
    }

    /// What it writes to standard output.
    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let scratch = scratch_folder()?;
        let path = scratch.path().join("output");
        let output = File::create(&path).map_err(|cause| Error::io("write", &path, &cause))?;
        finish(Command::new("git").current_dir(self.checkout).args(arguments).stdout(output))?;
        read_file(&path)
    }
}
