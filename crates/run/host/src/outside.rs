//! What a program may be granted besides files: variables of the environment, and other programs.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use cerune_stdlib::OsError;

use crate::{Folder, path_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    Variable,
    Program,
}

pub trait Outside: Send {
    fn grants(&self, kind: Grant, name: &OsStr) -> bool;

    /// Each `NAME=value` that is granted, with a NUL after it.
    fn variables(&self) -> Vec<u8>;

    /// The file of `--process-config`, or [`OsError::Unsupported`].
    fn process_config(&self) -> Result<Vec<u8>, OsError>;

    /// Refuses a plan that needs anything which is not granted.
    fn start(&self, plan: &Plan, root: Option<&dyn Folder>) -> Result<Box<dyn Child>, OsError>;
}

/// The steps of `rt/spawn/hosted.ceru`. Dropping it is `finish`, and also kills a child that still runs.
pub trait Child {
    fn send(&mut self, bytes: &[u8]) -> Result<usize, OsError>;
    fn receive(&mut self, channel: u64, most: usize) -> Result<Vec<u8>, OsError>;
    fn pause(&mut self, longest: Duration);
    fn wait(&mut self, blocks: bool) -> Result<u64, OsError>;
    fn kill(&mut self);
}

/// A child to start.
pub struct Plan<'a> {
    pub program: &'a Path,
    /// Empty for the program's own.
    pub directory: &'a Path,
    /// Without the child's own name.
    pub arguments: Vec<&'a OsStr>,
    pub variables: Vec<(&'a OsStr, &'a OsStr)>,
    pub pipes_input: bool,
    pub pipes_output: bool,
    pub is_registered: bool,
}

impl<'a> Plan<'a> {
    /// Takes what `spawn::start` does, which an image may have made up.
    pub(crate) fn decode(bytes: &'a [u8], argument_count: u64, how: u64) -> Result<Self, OsError> {
        let items: Vec<_> = bytes.strip_suffix(b"\0").ok_or(OsError::Other)?.split(|&byte| byte == 0).collect();
        let [program, directory, rest @ ..] = &items[..] else { return Err(OsError::Other) };
        let parts = usize::try_from(argument_count).ok().and_then(|count| rest.split_at_checked(count));
        let Some(([_, arguments @ ..], variables)) = parts else { return Err(OsError::Other) };
        let word = |bytes: &'a [u8]| path_of(bytes).map(Path::as_os_str);
        let pair = |entry: &&'a [u8]| {
            // On Windows a name may start with `=`.
            let end = entry.iter().skip(1).position(|&byte| byte == b'=').ok_or(OsError::Other)? + 1;
            Ok((word(&entry[..end])?, word(&entry[end + 1..])?))
        };
        Ok(Self {
            program: path_of(program)?,
            directory: path_of(directory)?,
            arguments: arguments.iter().map(|argument| word(argument)).collect::<Result<_, _>>()?,
            variables: variables.iter().map(pair).collect::<Result<_, _>>()?,
            pipes_input: how & 1 != 0,
            pipes_output: how & 2 != 0,
            is_registered: how & 4 != 0,
        })
    }
}
