//! The file root of a run: a tree in memory, which starts as the user's files.

use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use cerune_base::quota;
use cerune_host::{Facts, File, Folder};
use cerune_stdlib::{OpenMode, OsError, PathKind};

use crate::browser;
use crate::program::Program;

type Shared<T> = Arc<Mutex<T>>;

fn lock<T>(shared: &Shared<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("there is one thread")
}

#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    /// 0 until the run writes it.
    modified_ns: i64,
}

impl Contents {
    fn change(&mut self) -> &mut Vec<u8> {
        self.modified_ns = browser::now().as_nanos() as i64;
        &mut self.bytes
    }
}

#[derive(Clone)]
enum Node {
    /// The allocation gives it an identity.
    Directory(Arc<()>),
    File(Shared<Contents>),
}

/// Invariant: each key is absolute and plain, and the parent of each is a directory.
#[derive(Clone)]
pub struct MemoryFolder(Shared<BTreeMap<PathBuf, Node>>);

impl MemoryFolder {
    pub fn holding(program: &Program) -> Self {
        let mut nodes = BTreeMap::new();
        for file in &program.0 {
            let path = Path::new("/").join(&file.name);
            nodes.extend(path.ancestors().skip(1).map(|folder| (folder.to_owned(), Node::Directory(Arc::new(())))));
            let contents = Contents { bytes: file.text.clone().into(), modified_ns: 0 };
            nodes.insert(path, Node::File(Arc::new(contents.into())));
        }
        Self(Arc::new(nodes.into()))
    }

    pub fn each_written(&self, mut visit: impl FnMut(&str, &[u8])) {
        for (path, node) in lock(&self.0).iter() {
            if let Node::File(contents) = node
                && let contents = lock(contents)
                && contents.modified_ns != 0
            {
                visit(&path.to_string_lossy()[1..], &contents.bytes);
            }
        }
    }

    /// The key for `path`, and what is there.
    fn find(&self, path: &Path) -> Result<(PathBuf, Option<Node>), OsError> {
        let (nodes, mut key) = (lock(&self.0), PathBuf::from("/"));
        if path.as_os_str().is_empty() {
            return Err(OsError::NotFound);
        }
        for component in path.components() {
            let Node::Directory(_) = nodes.get(&key).ok_or(OsError::NotFound)? else {
                return Err(OsError::NotDirectory);
            };
            match component {
                Component::Normal(name) => key.push(name),
                Component::ParentDir => key.pop().then_some(()).ok_or(OsError::OutsideRoot)?,
                _ => {}
            }
        }
        let node = nodes.get(&key).cloned();
        Ok((key, node))
    }

    fn existing(&self, path: &Path) -> Result<(PathBuf, Node), OsError> {
        let (key, node) = self.find(path)?;
        Ok((key, node.ok_or(OsError::NotFound)?))
    }

    /// The file at `path`, which is made if need be.
    fn file(&self, path: &Path) -> Result<Shared<Contents>, OsError> {
        match self.find(path)? {
            (_, Some(Node::Directory(_))) => Err(OsError::IsDirectory),
            (_, Some(Node::File(contents))) => Ok(contents),
            (key, None) => {
                let contents = Shared::<Contents>::default();
                lock(&contents).change();
                lock(&self.0).insert(key, Node::File(contents.clone()));
                Ok(contents)
            }
        }
    }

    /// The keys of all that lies below a directory.
    fn below(&self, key: &Path) -> Vec<PathBuf> {
        let nodes = lock(&self.0);
        let after = nodes.range(key.to_owned()..).map(|(path, _)| path).skip_while(|&path| path == key);
        after.take_while(|path| path.starts_with(key)).cloned().collect()
    }
}

impl Folder for MemoryFolder {
    fn open_file(&self, path: &Path, mode: OpenMode) -> Result<Box<dyn File>, OsError> {
        match (mode, self.find(path)?.1) {
            (OpenMode::CreateInRoot, None) => self.create(path, false, 0),
            (OpenMode::CreateInRoot, Some(_)) => Err(OsError::Exists),
            (_, None) => Err(OsError::NotFound),
            (OpenMode::ReadInRoot, Some(Node::Directory(_))) => Err(OsError::NotRegular),
            (_, Some(Node::Directory(_))) => Err(OsError::IsDirectory),
            (_, Some(Node::File(contents))) => Ok(Box::new(OpenFile { contents, position: 0, appends: false })),
        }
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), OsError> {
        self.file(path).map(|contents| bytes.clone_into(lock(&contents).change()))
    }

    fn remove(&self, path: &Path) -> Result<(), OsError> {
        let (key, _) = self.existing(path)?;
        if key.parent().is_none() || !self.below(&key).is_empty() {
            return Err(OsError::NotEmpty);
        }
        lock(&self.0).remove(&key);
        Ok(())
    }

    fn make_dir(&self, path: &Path) -> Result<(), OsError> {
        let (key, None) = self.find(path)? else { return Err(OsError::Exists) };
        lock(&self.0).insert(key, Node::Directory(Arc::new(())));
        Ok(())
    }

    fn kind(&self, path: &Path) -> Result<PathKind, OsError> {
        Ok(self.describe(path, true)?.kind)
    }

    fn names(&self, path: &Path) -> Result<Vec<u8>, OsError> {
        let (key, Node::Directory(_)) = self.existing(path)? else { return Err(OsError::NotDirectory) };
        let below = self.below(&key);
        let names = below.iter().filter(|path| path.parent() == Some(&key)).filter_map(|path| path.file_name());
        Ok(names.flat_map(|name| [name.as_encoded_bytes(), b"\0"].concat()).collect())
    }

    fn create(&self, path: &Path, appends: bool, _permissions: u32) -> Result<Box<dyn File>, OsError> {
        let contents = self.file(path)?;
        if !appends {
            lock(&contents).change().clear();
        }
        Ok(Box::new(OpenFile { contents, position: 0, appends }))
    }

    fn describe(&self, path: &Path, _follows: bool) -> Result<Facts, OsError> {
        let (kind, address, size, modified_ns, permissions) = match &self.existing(path)?.1 {
            Node::Directory(mark) => (PathKind::Directory, Arc::as_ptr(mark).addr(), 0, 0, 0o755),
            Node::File(shared) => {
                let contents = lock(shared);
                (PathKind::File, Arc::as_ptr(shared).addr(), contents.bytes.len(), contents.modified_ns, 0o644)
            }
        };
        Ok(Facts { kind, size: size as u64, modified_ns, identity: [1, address as u64], permissions })
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<(), OsError> {
        let ((from, moved), (to, replaced)) = (self.existing(from)?, self.find(to)?);
        match (&moved, replaced) {
            _ if from == to => return Ok(()),
            _ if to.starts_with(&from) => return Err(OsError::InvalidPath),
            (Node::File(_), Some(Node::Directory(_))) => return Err(OsError::IsDirectory),
            (Node::Directory(_), Some(Node::File(_))) => return Err(OsError::NotDirectory),
            _ if !self.below(&to).is_empty() => return Err(OsError::NotEmpty),
            _ => {}
        }
        for old in self.below(&from).into_iter().chain([from.clone()]) {
            let new = to.components().chain(old.components().skip(from.components().count())).collect();
            let nodes = &mut *lock(&self.0);
            let node = nodes.remove(&old).expect("it was just listed");
            nodes.insert(new, node);
        }
        Ok(())
    }

    fn locate(&self, path: &Path) -> Result<PathBuf, OsError> {
        Ok(self.existing(path)?.0)
    }
}

struct OpenFile {
    contents: Shared<Contents>,
    position: u64,
    appends: bool,
}

impl OpenFile {
    fn with_cursor<T>(&mut self, act: impl FnOnce(&mut Cursor<&mut Vec<u8>>) -> T) -> T {
        let mut contents = lock(&self.contents);
        let mut cursor = Cursor::new(&mut contents.bytes);
        cursor.set_position(self.position);
        let result = act(&mut cursor);
        self.position = cursor.position();
        result
    }
}

impl Read for OpenFile {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.with_cursor(|cursor| cursor.read(room))
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.with_cursor(|cursor| cursor.seek(place))
    }
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = lock(&self.contents).change().len() as u64;
        if self.appends {
            self.position = length;
        }
        // A hole takes memory here, so it counts as output.
        let hole = usize::try_from(self.position.saturating_sub(length)).unwrap_or(usize::MAX);
        if quota::take_output(hole) < hole {
            return Err(ErrorKind::StorageFull.into());
        }
        self.with_cursor(|cursor| cursor.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
