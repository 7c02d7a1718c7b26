//! What a program puts on the disk counts in its quota of output.

use std::io::{self, Read, Seek, SeekFrom, Write};

use cerune_base::quota;
use cerune_stdlib::OsError;

use crate::File;

/// What a new file or folder counts as, and a write at a new place in a file: each may take a block of the disk.
pub const BLOCK: usize = 4096;

/// Refuses all of a write that would pass the quota.
pub fn spend_on_disk(bytes: usize) -> Result<(), OsError> {
    if quota::take_output(bytes) == bytes { Ok(()) } else { Err(OsError::Other) }
}

pub struct Metered {
    file: Box<dyn File>,
    has_moved: bool,
}

impl Metered {
    pub fn wrap(file: Box<dyn File>) -> Box<dyn File> {
        if quota::is_set() { Box::new(Self { file, has_moved: false }) } else { file }
    }
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let least = if std::mem::take(&mut self.has_moved) { BLOCK } else { 0 };
        spend_on_disk(bytes.len().max(least)).map_err(|_| io::ErrorKind::Other)?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Metered {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.has_moved |= !matches!(place, SeekFrom::Current(0) | SeekFrom::End(0));
        self.file.seek(place)
    }
}

impl Read for Metered {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.file.read(room)
    }
}
