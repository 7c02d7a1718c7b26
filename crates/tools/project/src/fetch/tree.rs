//! The files of a package that nobody vouches for, as they arrive.
//!
//! Invariant: only plain files and folders are made, all below the destination. Links are resolved in memory, once all
//! entries are known, and become copies of what they lead to. So no later entry or import can travel through one.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub const MAX_BYTES: u64 = 256 << 20;
pub const MAX_ENTRIES: usize = 100_000;
/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

pub fn refuse<T>(message: String) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::InvalidData, message))
}

pub fn too_large<T>() -> io::Result<T> {
    refuse(format!("a package may hold at most {} MiB in {MAX_ENTRIES} files", MAX_BYTES >> 20))
}

pub fn create(path: &Path) -> io::Result<fs::File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::File::create(path)
}

enum Node {
    File {
        size: u64,
    },
    Folder,
    /// Where it leads, from the top of the tree.
    Link(PathBuf),
}

/// What a package has used of its limits.
#[derive(Default)]
struct Usage {
    entries: usize,
    bytes: u64,
}

impl Usage {
    fn add_entry(&mut self, size: u64) -> io::Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES { too_large() } else { Ok(()) }
    }
}

/// The paths that it is given have no `..` and no root.
pub struct Tree<'a> {
    destination: &'a Path,
    nodes: BTreeMap<PathBuf, Node>,
    usage: Usage,
}

/// A file that a link stands for.
struct LinkedFile {
    name: PathBuf,
    original: PathBuf,
}

impl<'a> Tree<'a> {
    pub fn new(destination: &'a Path) -> Self {
        Self { destination, nodes: BTreeMap::new(), usage: Usage::default() }
    }

    /// Counts an entry, before any of it is read.
    pub fn admit(&mut self, size: u64) -> io::Result<()> {
        self.usage.add_entry(size)
    }

    pub fn add_file(&mut self, path: PathBuf, mut contents: impl Read) -> io::Result<()> {
        let size = io::copy(&mut contents, &mut create(&self.destination.join(&path))?)?;
        self.nodes.insert(path, Node::File { size });
        Ok(())
    }

    pub fn add_folder(&mut self, path: PathBuf) {
        self.nodes.insert(path, Node::Folder);
    }

    pub fn add_link(&mut self, path: PathBuf, target: PathBuf) {
        self.nodes.insert(path, Node::Link(target));
    }

    /// Makes the copies that the links stand for.
    pub fn finish(mut self) -> io::Result<()> {
        let mut usage = std::mem::take(&mut self.usage);
        let mut files = Vec::new();
        for (path, node) in &self.nodes {
            if matches!(node, Node::Link(_)) {
                self.expand(path, path, 0, &mut usage, &mut files)?;
            }
        }
        for LinkedFile { name, original } in files {
            io::copy(
                &mut fs::File::open(self.destination.join(original))?,
                &mut create(&self.destination.join(name))?,
            )?;
        }
        Ok(())
    }

    /// Lists the files that `link` stands for, as they are called when the link is reached by `name`.
    fn expand(
        &self,
        link: &Path,
        name: &Path,
        depth: usize,
        usage: &mut Usage,
        files: &mut Vec<LinkedFile>,
    ) -> io::Result<()> {
        let fault = |what: &str| refuse(format!("the link `{}` {what}", link.display()));
        let target = match self.resolve(link, &mut 0) {
            Ok(target) if link.starts_with(&target) || depth == MAX_LINKS => return fault(CIRCLE),
            Ok(target) => target,
            Err(what) => return fault(what),
        };
        let mut within =
            self.nodes.range(target.clone()..).take_while(|(path, _)| path.starts_with(&target)).peekable();
        if within.peek().is_none() {
            return fault("does not lead to a file or folder of the package");
        }
        for (path, node) in within {
            let mut name = name.to_owned();
            name.extend(path.components().skip(target.components().count()));
            usage.add_entry(if let Node::File { size } = node { *size } else { 0 })?;
            match node {
                Node::File { .. } => files.push(LinkedFile { name, original: path.clone() }),
                Node::Folder => {}
                Node::Link(_) => self.expand(path, &name, depth + 1, usage, files)?,
            }
        }
        Ok(())
    }

    /// `path` without links, `.` and `..`, or what is wrong with it.
    fn resolve(&self, path: &Path, links: &mut usize) -> Result<PathBuf, &'static str> {
        let mut resolved = PathBuf::new();
        for part in path.components() {
            match part {
                Component::Normal(name) => resolved.push(name),
                Component::CurDir => {}
                Component::ParentDir if resolved.pop() => {}
                _ => return Err("leaves the package's folder"),
            }
            if let Some(Node::Link(target)) = self.nodes.get(&resolved) {
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(CIRCLE);
                }
                resolved = self.resolve(target, links)?;
            }
        }
        Ok(resolved)
    }
}

const CIRCLE: &str = "leads back to itself, or to a folder that holds it";
