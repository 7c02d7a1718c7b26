//! Buffered standard input.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

pub struct Input<'io> {
    source: BufReader<Box<dyn Read + Send + 'io>>,
    has_ended: bool,
}

impl<'io> Input<'io> {
    pub fn new(source: impl Read + Send + 'io) -> Self {
        Self { source: BufReader::new(Box::new(source)), has_ended: false }
    }

    /// Whether [`Self::available`] would ask the source for more, so that output must be flushed first.
    pub fn would_wait(&self) -> bool {
        !self.has_ended && self.source.buffer().is_empty()
    }

    /// The next bytes, or none at the end. After the end, the source is never read again.
    pub fn available(&mut self) -> io::Result<&[u8]> {
        while self.would_wait() {
            match self.source.fill_buf() {
                Ok(bytes) => self.has_ended = bytes.is_empty(),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.source.buffer())
    }

    pub fn consume(&mut self, count: usize) {
        self.source.consume(count);
    }
}
