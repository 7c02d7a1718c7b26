//! Refuses an output that would destroy something which cannot be made again.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cerune_driver::Sources;

use crate::{Error, Result};

/// How ELF, PE, COFF for x86-64, 64-bit Mach-O and WebAssembly files start.
const BINARY_MAGICS: [&[u8]; 5] = [b"\x7fELF", b"MZ", b"\x64\x86", b"\xcf\xfa\xed\xfe", b"\0asm"];
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
/// Each of the binary formats has a NUL within this many bytes, which tells it from text that starts alike.
const HEAD_BYTES: u64 = 64;
const C_EXTENSIONS: [&str; 8] = ["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"];

/// Fails if writing `output` would destroy one of `inputs`.
pub fn guard(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    guard_canonical(output, inputs.into_iter().filter_map(|input| input.as_ref().canonicalize().ok()))
}

/// Fails if writing `output` would destroy one of a program's files.
pub fn guard_sources(output: &Path, sources: &Sources) -> Result<()> {
    guard_canonical(output, sources.paths())
}

fn guard_canonical(output: &Path, mut inputs: impl Iterator<Item: AsRef<Path>>) -> Result<()> {
    match output.canonicalize() {
        Ok(path) if path.is_file() && inputs.any(|input| input.as_ref() == path) => {
            Err(Error(format!("the output {} is one of the inputs", output.display())))
        }
        _ => Ok(()),
    }
}

/// Fails if there is a source file at `output`, whichever program it belongs to. C counts only if the output
/// `is_binary`, since `emit-c` writes C.
pub fn guard_other_sources(output: &Path, is_binary: bool) -> Result<()> {
    let Ok(path) = output.canonicalize() else { return Ok(()) };
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or("");
    let is_source =
        extension == "ceru" || path.ends_with("cerune.toml") || is_binary && C_EXTENSIONS.contains(&extension);
    if is_source && holds_other_than_a_product(&path) {
        return Err(Error(format!("the output {} would replace a source file; name another", output.display())));
    }
    Ok(())
}

/// For a name that the user did not choose, which may replace only an earlier output.
pub fn guard_default_name(output: &Path) -> Result<()> {
    if holds_other_than_a_product(output) {
        let name = output.display();
        return Err(Error(format!(
            "{name} is in the way, and is no earlier output; move it, or name the output with `-o`"
        )));
    }
    Ok(())
}

/// Whether there is a file at `path` that is neither empty nor an executable, object or library.
pub fn holds_other_than_a_product(path: &Path) -> bool {
    if !path.is_file() || super::is_stream(path) {
        return false;
    }
    let mut head = Vec::new();
    if File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
        return true;
    }
    let is_binary = head.contains(&0) && BINARY_MAGICS.iter().any(|magic| head.starts_with(magic));
    !(head.is_empty() || is_binary || head.starts_with(ARCHIVE_MAGIC))
}
