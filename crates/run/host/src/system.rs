//! The input and output of one run, as the runtime's host functions describe it.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use cerune_base::quota;
use cerune_stdlib::{OpenMode, OsError, Source};

use crate::{File, Folder, Host, Input, OutputFailure, Queue, Trace, os_error, spend_on_disk};

/// What ends a run, where an [`OsError`] is for the program to handle.
pub enum Failure {
    Output(OutputFailure),
    OutOfMemory,
}

/// A [`Host`] without the lifetime of its streams.
pub trait Streams {
    fn arguments(&self) -> &[String];
    fn file_root(&self) -> Option<&dyn Folder>;
    fn now(&self) -> Duration;
    fn trace(&mut self) -> Option<&mut Trace>;
    fn write(&mut self, bytes: &[u8]) -> Result<(), OutputFailure>;
    fn flush(&mut self) -> Result<(), OutputFailure>;
    /// Flushes standard output first. A failure of standard error has nowhere to be told.
    fn write_error(&mut self, bytes: &[u8]) -> Result<(), OutputFailure>;
    /// The next bytes of standard input, or none at its end. Flushes standard output before it waits.
    fn available(&mut self) -> Result<io::Result<&[u8]>, OutputFailure>;
    fn consume(&mut self, count: usize);
}

impl Streams for Host<'_> {
    fn arguments(&self) -> &[String] {
        &self.arguments
    }

    fn file_root(&self) -> Option<&dyn Folder> {
        self.file_root.as_deref()
    }

    fn now(&self) -> Duration {
        (self.clock)()
    }

    fn trace(&mut self) -> Option<&mut Trace> {
        self.trace.as_mut()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), OutputFailure> {
        self.output.write(bytes)
    }

    fn flush(&mut self) -> Result<(), OutputFailure> {
        self.output.flush()
    }

    fn write_error(&mut self, bytes: &[u8]) -> Result<(), OutputFailure> {
        self.output.flush().map(|()| _ = self.errors.write_all(&bytes[..quota::take_output(bytes.len())]))
    }

    fn available(&mut self) -> Result<io::Result<&[u8]>, OutputFailure> {
        if self.input.would_wait() {
            self.output.flush()?;
        }
        Ok(self.input.available())
    }

    fn consume(&mut self, count: usize) {
        Input::consume(&mut self.input, count);
    }
}

pub struct System<'a> {
    pub streams: &'a mut dyn Streams,
    /// Bytes that were read and not yet taken, by [`Source`].
    queues: [Queue; 2],
    /// By handle.
    files: Vec<Option<Box<dyn File>>>,
    started: Option<Duration>,
}

impl<'a> System<'a> {
    pub fn new(streams: &'a mut dyn Streams) -> Self {
        Self { streams, queues: Default::default(), files: Vec::new(), started: None }
    }

    pub fn now_ns(&mut self) -> u64 {
        let now = self.streams.now();
        (now - *self.started.get_or_insert(now)).as_nanos() as u64
    }

    /// The standard library seeds its hashers from the system's random numbers.
    pub fn entropy(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), self.streams.now())
    }

    /// Queues standard input up to `limit` bytes, its end or, `by_line`, an LF. Gives their number.
    pub fn queue_input(&mut self, limit: usize, by_line: bool) -> Result<Result<usize, OsError>, Failure> {
        let queue = &mut self.queues[Source::StandardInput as usize];
        let mut line_end = None;
        while line_end.is_none() && queue.length() < limit {
            let bytes = match self.streams.available().map_err(Failure::Output)? {
                Ok([]) => break,
                Ok(bytes) => &bytes[..bytes.len().min(limit - queue.length())],
                Err(error) => return Ok(Err(os_error(error))),
            };
            line_end = if by_line { memchr::memchr(b'\n', bytes) } else { None };
            let count = line_end.map_or(bytes.len(), |at| at + 1);
            queue.push(&bytes[..count]).map_err(|_| Failure::OutOfMemory)?;
            self.streams.consume(count);
        }
        Ok(Ok(queue.length()))
    }

    pub fn queue_file(&mut self, handle: u64, limit: u64) -> Result<Result<usize, OsError>, Failure> {
        let mut queue = Queue::default();
        match self.file(handle).map(|file| queue.read_from(file.take(limit))) {
            Ok(Err(error)) if error.kind() == ErrorKind::OutOfMemory => Err(Failure::OutOfMemory),
            read => Ok(read.and_then(|read| read.map_err(os_error)).map(|()| self.set_file_queue(queue))),
        }
    }

    pub fn queue_names(&mut self, path: &str) -> Result<usize, OsError> {
        let mut queue = Queue::default();
        queue.push(&self.root()?.names(path)?).map_err(os_error)?;
        Ok(self.set_file_queue(queue))
    }

    fn set_file_queue(&mut self, queue: Queue) -> usize {
        let length = queue.length();
        self.queues[Source::File as usize] = queue;
        length
    }

    /// It holds just the bytes that the last call to fill it counted.
    pub fn queue(&mut self, source: usize) -> &mut Queue {
        &mut self.queues[source]
    }

    pub fn root(&self) -> Result<&dyn Folder, OsError> {
        self.streams.file_root().ok_or(OsError::OutsideRoot)
    }

    pub fn open(&mut self, path: &str, mode: OpenMode) -> Result<usize, OsError> {
        let file = self.root()?.open_file(path, mode)?;
        self.files.push(Some(file));
        Ok(self.files.len() - 1)
    }

    pub fn read_file(&mut self, handle: u64, room: &mut [u8]) -> Result<usize, OsError> {
        let file = self.file(handle)?;
        uninterrupted(|| file.read(room))
    }

    pub fn write_file(&mut self, handle: u64, bytes: &[u8]) -> Result<usize, OsError> {
        let file = self.file(handle)?;
        spend_on_disk(bytes.len())?;
        uninterrupted(|| file.write(bytes))
    }

    pub fn close(&mut self, handle: u64) -> Result<(), OsError> {
        self.files.get_mut(handle as usize).and_then(Option::take).ok_or(OsError::Other)?;
        while self.files.pop_if(|file| file.is_none()).is_some() {}
        Ok(())
    }

    fn file(&mut self, handle: u64) -> Result<&mut Box<dyn File>, OsError> {
        self.files.get_mut(handle as usize).and_then(Option::as_mut).ok_or(OsError::Other)
    }
}

fn uninterrupted(mut transfer: impl FnMut() -> io::Result<usize>) -> Result<usize, OsError> {
    loop {
        match transfer() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            done => return done.map_err(os_error),
        }
    }
}
