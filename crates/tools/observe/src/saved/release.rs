//! `cerune release native`: packs the folder of a `build native` for handing on. Nothing is run.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use cerune_base::{Target, one_line};
use cerune_driver::{Error, Result};
use cerune_system::FileMode;
use object::{Object, ObjectKind};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::bundle::MANIFEST;
use super::folder::{Entry, NewFolder};
use super::native_build::{self, executable_name};
use crate::VERSION;

const MIB: u64 = 1 << 20;
const LARGEST_MANIFEST: u64 = 16 * MIB;
const LARGEST_FILE: u64 = 128 * MIB;
const LARGEST_BUILD: u64 = 512 * MIB;

const BUILD: &str = "build";
const REQUIREMENTS: &str = "runtime-requirements.json";

#[derive(Deserialize)]
struct Manifest {
    schema: String,
    status: String,
    target: String,
    executable: String,
    artifacts: Vec<String>,
}

/// `licence` is the toolchain's own, which covers the runtime within the executable.
pub fn release(build: &Path, licence: &str, folder: &NewFolder) -> Result<()> {
    let refuse = |why: String| Error(one_line(&format!("cannot release {}: {why}", build.display())));
    if folder.lies_in(build) {
        return Err(refuse("the new directory would lie inside it".into()));
    }
    let (target, mut entries) = read_build(build).map_err(refuse)?;
    let entry = format!("{BUILD}/{}", executable_name(target));
    let executable = entries.iter_mut().find(|file| file.name == entry).expect("a build holds its executable");
    executable.mode = FileMode::Executable;
    let libraries = libraries(&executable.bytes).ok_or_else(|| refuse("its program is no executable".into()))?;

    let requirements =
        json!({ "schema": "cerune-runtime-requirements-v1", "target": target.name(), "libraries": libraries });
    entries.extend([
        Entry::json(REQUIREMENTS, &requirements),
        Entry::new("README.md", readme(&entry, target, &libraries)),
        Entry::borrowing("LICENSE", licence),
    ]);
    entries.sort_by(|one, other| one.name.cmp(&other.name));
    let mut files: Vec<_> = entries.iter().map(describe).collect();
    let record = json!({
        "schema": "cerune-native-release-v1",
        "status": "success",
        "cerune_version": VERSION,
        "target": target.name(),
        "entry": entry,
        "executed": false,
        "runtime_requirements": REQUIREMENTS,
        "files": files,
    });
    entries.push(Entry::json("release.json", &record));
    files.extend(entries.last().map(describe));
    entries.push(Entry::new("SHA256SUMS", sums(&files)));
    folder.fill(&entries)
}

/// The files of a build that succeeded and is whole, under their names in the release.
fn read_build(build: &Path) -> Result<(Target, Vec<Entry<'static>>), String> {
    let names = names_in(build)?;
    if !names.contains(MANIFEST) {
        return Err(format!("it has no {MANIFEST}; `cerune build native` makes a directory to release"));
    }
    let text = read(build, MANIFEST, LARGEST_MANIFEST)?;
    let manifest: Manifest = serde_json::from_slice(&text).map_err(|cause| format!("{MANIFEST} is bad: {cause}"))?;
    if manifest.schema != native_build::SCHEMA {
        return Err(format!("its schema is `{}`, not `{}`", manifest.schema, native_build::SCHEMA));
    }
    if manifest.status != "success" {
        return Err(format!("its status is `{}`", manifest.status));
    }
    let target = Target::from_name(&manifest.target).ok_or(format!("`{}` is no target", manifest.target))?;
    if manifest.executable != executable_name(target) || !manifest.artifacts.contains(&manifest.executable) {
        return Err(format!("{MANIFEST} does not list `{}` as the executable", executable_name(target)));
    }
    let listed: BTreeSet<String> = manifest.artifacts.into_iter().chain([MANIFEST.into()]).collect();
    if let Some(name) = listed.difference(&names).next() {
        return Err(format!("`{name}` is missing"));
    }
    if let Some(name) = names.difference(&listed).next() {
        return Err(format!("`{name}` is no part of the build"));
    }

    let in_release = |name, bytes| Entry { name: format!("{BUILD}/{name}").into(), ..Entry::new("", bytes) };
    let (mut total, mut entries) = (text.len() as u64, vec![in_release(MANIFEST, text)]);
    for name in names.iter().filter(|name| *name != MANIFEST) {
        let bytes = read(build, name, LARGEST_FILE)?;
        total += bytes.len() as u64;
        if total > LARGEST_BUILD {
            return Err(format!("it is larger than {} MiB", LARGEST_BUILD / MIB));
        }
        entries.push(in_release(name, bytes));
    }
    Ok((target, entries))
}

/// Each is that of a plain file, and needs no quoting in `SHA256SUMS`.
fn names_in(build: &Path) -> Result<BTreeSet<String>, String> {
    // Without a final slash, which would have a link followed.
    if build.components().as_path().is_symlink() {
        return Err("it is a link".into());
    }
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(build).map_err(|cause| cause.to_string())? {
        let (kind, name) =
            entry.and_then(|entry| Ok((entry.file_type()?, entry.file_name()))).map_err(|cause| cause.to_string())?;
        let name = name.to_string_lossy().into_owned();
        if !kind.is_file() {
            return Err(format!("`{name}` is {}", if kind.is_symlink() { "a link" } else { "no plain file" }));
        }
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
            return Err(format!("`{name}` is no part of the build"));
        }
        names.insert(name);
    }
    Ok(names)
}

fn read(build: &Path, name: &str, most_bytes: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(build.join(name)).and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > most_bytes => Err(format!("`{name}` is larger than {} MiB", most_bytes / MIB)),
        Ok(_) => Ok(bytes),
        Err(cause) => Err(format!("failed to read `{name}`: {cause}")),
    }
}

/// The shared libraries that an executable itself names.
fn libraries(executable: &[u8]) -> Option<Vec<String>> {
    let file = object::File::parse(executable).ok().filter(|file| file.kind() != ObjectKind::Relocatable)?;
    let names = file.import_libraries().ok()?.map(|library| Some(String::from_utf8_lossy(library.ok()?.name()).into()));
    names.collect()
}

fn describe(file: &Entry) -> Value {
    let digest = format!("{:x}", Sha256::digest(&file.bytes));
    let is_executable = file.mode == FileMode::Executable;
    json!({ "path": file.name, "bytes": file.bytes.len(), "sha256": digest, "executable": is_executable })
}

/// As `sha256sum` writes them.
fn sums(files: &[Value]) -> String {
    let mut text = String::new();
    for file in files {
        let [digest, path] = ["sha256", "path"].map(|key| file[key].as_str().unwrap_or_default());
        _ = writeln!(text, "{digest}  {path}");
    }
    text
}

fn readme(entry: &str, target: Target, libraries: &[String]) -> String {
    let needs = match libraries {
        [] => "It needs no shared library.".to_owned(),
        _ => format!("It needs these shared libraries: `{}`.", libraries.join("`, `")),
    };
    format!(
        "# A Cerune program\n\n\
         Run `{entry}`, which is for `{target}`. {needs}\n\n\
         | File | Contents |\n\
         | --- | --- |\n\
         | `{BUILD}/` | The program, and the records of its build. The stages there show its source's names and text. |\n\
         | `release.json` | The size and SHA-256 of each file. |\n\
         | `{REQUIREMENTS}` | The shared libraries that the program names. |\n\
         | `SHA256SUMS` | For `sha256sum -c SHA256SUMS`. |\n\
         | `LICENSE` | The licence of the runtime and library within the program. The program's own is its author's. |\n"
    )
}
