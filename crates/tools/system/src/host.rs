//! This process as the host of a program in the sandbox.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;

use cerune_driver::Limits;
use cerune_host::{Folder, Host};
use cerune_sandbox::{Everywhere, FileRoot};

use crate::{Error, Result, streams};

/// This process's standard streams, with these arguments and files. A refusal is a record.
pub fn standard_host(arguments: Vec<OsString>, file_root: Option<&Path>, limits: &Limits) -> Result<Host<'static>> {
    let mut host = Host::new(streams::input(), streams::output(), streams::errors());
    host.output.flushes_lines = io::stdout().is_terminal();
    host.arguments = capture(arguments, limits)?;
    host.file_root = file_root.map(open_root).transpose()?;
    Ok(host)
}

pub fn open_root(path: &Path) -> Result<Box<dyn Folder>> {
    Ok(Box::new(root_at(path)?))
}

/// Every file of the user's, where relative paths start at `path`.
pub fn open_everywhere(path: &Path) -> Result<Box<dyn Folder>> {
    Ok(Box::new(Everywhere(root_at(path)?)))
}

fn root_at(path: &Path) -> Result<FileRoot> {
    FileRoot::open(path)
        .map_err(|code| Error(format!("file-v1 operation=connect phase=open-root code={code} origin=host")))
}

fn capture(arguments: Vec<OsString>, limits: &Limits) -> Result<Vec<String>> {
    let refuse = |code: &str| Error(format!("arguments-v1 phase=capture code={code}"));
    if arguments.len() as u64 > limits.argument_count {
        return Err(refuse("count-limit-exceeded"));
    }
    let mut bytes = 0;
    let capture = |(index, argument): (usize, OsString)| {
        bytes += argument.len() as u64;
        if bytes > limits.argument_bytes {
            return Err(refuse(&format!("byte-limit-exceeded index={index}")));
        }
        argument.into_string().map_err(|_| refuse(&format!("invalid-unicode index={index}")))
    };
    arguments.into_iter().enumerate().map(capture).collect()
}
