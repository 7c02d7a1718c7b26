//! Finds the files behind `-l NAME` on Linux, with or without a C toolchain's development files.

use std::path::{Path, PathBuf};

use cerune_system::read_file;

use crate::{Error, Result};

const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr/local/lib",
    "/usr/lib/x86_64-linux-gnu",
    "/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/lib64",
    "/usr/lib",
    "/lib",
];
/// Where GCC keeps its own libraries, such as `libgcc.a`, under `TARGET/VERSION`.
const GCC_FOLDERS: [&str; 2] = ["/usr/lib/gcc", "/usr/lib64/gcc"];
/// Offered to every link, and used only if something needs them. The last is the loader, which serves thread variables.
const ALWAYS: [&str; 5] = ["c", "m", "gcc", "gcc_s", ":ld-linux-x86-64.so.2"];
/// Parts of the C library that were once files of their own.
const IN_LIBC: [&str; 4] = ["pthread", "dl", "rt", "util"];
const DEEPEST_SCRIPT: usize = 4;

pub struct Libraries {
    folders: Vec<PathBuf>,
    /// Each object, archive or shared library, with its contents.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Libraries {
    pub fn find(names: &[String], folders: &[PathBuf]) -> Result<Self> {
        let from_environment = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
        let from_environment = std::env::split_paths(&from_environment).filter(|folder| !folder.as_os_str().is_empty());
        let system = gcc_folder().into_iter().chain(SYSTEM_FOLDERS.map(PathBuf::from));
        let folders = folders.iter().cloned().chain(from_environment).chain(system).collect();
        let mut libraries = Self { folders, files: Vec::new() };
        for name in names {
            if !libraries.add(name, 0)? && !IN_LIBC.contains(&name.as_str()) {
                return Err(Error(format!("there is no library `{name}`; `-L FOLDER` adds a place to look")));
            }
        }
        ALWAYS.iter().try_for_each(|name| libraries.add(name, 0).map(drop))?;
        Ok(libraries)
    }

    /// Says whether there is such a library. `:FILE` names the file itself.
    fn add(&mut self, name: &str, depth: usize) -> Result<bool> {
        let in_folder = |folder: &PathBuf| match name.strip_prefix(':') {
            Some(file) => Some(folder.join(file)).filter(|path| path.is_file()),
            None => library_in(folder, name),
        };
        let Some(path) = self.folders.iter().find_map(in_folder) else { return Ok(false) };
        if self.files.iter().any(|(known, _)| known.file_name() == path.file_name()) {
            return Ok(true);
        }
        let bytes = read_file(&path)?;
        match std::str::from_utf8(&bytes).ok().filter(|text| depth < DEEPEST_SCRIPT && !text.starts_with("!<")) {
            Some(script) => named_in_script(script).try_for_each(|name| self.add(&name, depth + 1).map(drop))?,
            None => self.files.push((path, bytes)),
        }
        Ok(true)
    }
}

/// That of the newest GCC for x86-64 Linux.
fn gcc_folder() -> Option<PathBuf> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let targets = GCC_FOLDERS.map(PathBuf::from).into_iter().flat_map(entries).filter(|target| {
        let name = target.file_name().to_string_lossy().into_owned();
        name.starts_with("x86_64-") && (name.ends_with("-linux") || name.ends_with("-linux-gnu"))
    });
    let versions = targets.flat_map(|target| entries(target.path())).filter_map(|version| {
        let major: u32 = version.file_name().to_str()?.split('.').next()?.parse().ok()?;
        version.path().join("libgcc.a").is_file().then(|| (major, version.path()))
    });
    Some(versions.max()?.1)
}

/// `libNAME.so`, or else `libNAME.a`, or else the newest `libNAME.so.N`.
fn library_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let plain = ["so", "a"]
        .into_iter()
        .map(|extension| folder.join(format!("lib{name}.{extension}")))
        .find(|path| path.is_file());
    plain.or_else(|| {
        let prefix = format!("lib{name}.so.");
        let paths = folder.read_dir().ok()?.filter_map(|entry| Some(entry.ok()?.path()));
        let numbered = paths
            .filter_map(|path| Some((path.file_name()?.to_str()?.strip_prefix(&prefix)?.parse::<u32>().ok()?, path)));
        Some(numbered.max()?.1)
    })
}

/// Some `.so` files are text such as `GROUP ( /lib/libm.so.6 AS_NEEDED ( libmvec.so.1 -lfoo ) )`.
fn named_in_script(script: &str) -> impl Iterator<Item = String> {
    let words = script.split(|character: char| character.is_whitespace() || "(),".contains(character));
    words.filter_map(|word| match word.strip_prefix("-l") {
        Some(name) => Some(name.to_owned()),
        None => (word.ends_with(".a") || word.contains(".so")).then(|| format!(":{word}")),
    })
}
