//! Failures that have no place in a source file.

use std::fmt;
use std::io;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user, shown after `cerune: `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// `failed to ACTION PATH: CAUSE`.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self(format!("failed to {action} {}: {cause}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<cerune_link::Error> for Error {
    fn from(error: cerune_link::Error) -> Self {
        Self(error.to_string())
    }
}
