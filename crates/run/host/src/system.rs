//! The input and output of one run, as the runtime's host functions describe it.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::path::Path;
use std::time::Duration;

use cerune_base::quota;
use cerune_stdlib::{OpenMode, OsError};

use crate::metered::{BLOCK, Metered, spend_on_disk};
use crate::{Child, Files, Folder, Grant, Host, Input, OutputFailure, Outside, Plan, Queue, Trace, os_error, path_of};

/// The two sources of `rt:input`. Any other is the handle of a reader.
const STANDARD_INPUT: u64 = 0;
const FILE: u64 = 1;

/// No call of `rt:outside` or `rt:spawn` waits longer, so that a run soon sees that its time is up.
fn longest_pause() -> Duration {
    Duration::from_millis(if quota::is_set() { 10 } else { 1000 })
}

/// What ends a run, where an [`OsError`] is for the program to handle.
pub enum Failure {
    Output(OutputFailure),
    OutOfMemory,
    /// See [`Files::loss`].
    Loss(String),
}

/// A [`Host`] without the lifetime of its streams.
pub trait Streams {
    fn arguments(&self) -> &[String];
    fn file_root(&self) -> Option<&dyn Folder>;
    fn outside(&self) -> Option<&dyn Outside>;
    fn now(&self) -> Duration;
    fn since_1970(&self) -> Duration;
    fn sleep(&self, time: Duration);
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

    fn outside(&self) -> Option<&dyn Outside> {
        self.outside.as_deref()
    }

    fn now(&self) -> Duration {
        (self.clock)()
    }

    fn since_1970(&self) -> Duration {
        (self.calendar)()
    }

    fn sleep(&self, time: Duration) {
        (self.sleep)(time);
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
    pub files: Files,
    /// Bytes that were read and not yet taken: from the latest stream, and in the file queue.
    queues: [Queue; 2],
    /// The bytes of standard input that have been queued.
    input_position: u64,
    child: Option<Box<dyn Child>>,
    /// As `rt:registry` keeps it.
    pub is_run_disabled: bool,
    started: Option<Duration>,
}

impl<'a> System<'a> {
    pub fn new(streams: &'a mut dyn Streams) -> Self {
        let (files, queues) = Default::default();
        Self { streams, files, queues, input_position: 0, child: None, is_run_disabled: false, started: None }
    }

    /// Comes before anything that the world could notice, since freeing a writer cannot itself stop a run.
    #[inline]
    pub fn check_for_loss(&self) -> Result<(), Failure> {
        self.files.loss().map_or(Ok(()), |record| Err(Failure::Loss(record)))
    }

    pub fn unix_ns(&self) -> u64 {
        self.streams.since_1970().as_nanos() as u64
    }

    pub fn sleep(&self, ns: u64) {
        self.streams.sleep(Duration::from_nanos(ns).min(longest_pause()));
    }

    pub fn now_ns(&mut self) -> u64 {
        let now = self.streams.now();
        (now - *self.started.get_or_insert(now)).as_nanos() as u64
    }

    /// The standard library seeds its hashers from the system's random numbers.
    pub fn entropy(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), self.streams.now())
    }

    /// Queues a stream up to `limit` bytes, its end or, `by_line`, an LF. Gives their number.
    pub fn queue_input(&mut self, source: u64, limit: usize, by_line: bool) -> Result<Result<usize, OsError>, Failure> {
        let (queue, mut reader) = (&mut self.queues[0], self.files.reader(source).ok());
        let mut line_end = None;
        while line_end.is_none() && queue.length() < limit {
            let available = match &mut reader {
                Some(reader) => {
                    if reader.buffer.buffer().is_empty() {
                        self.streams.flush().map_err(Failure::Output)?;
                    }
                    reader.buffer.fill_buf()
                }
                None => self.streams.available().map_err(Failure::Output)?,
            };
            let bytes = match available {
                Ok([]) => break,
                Ok(bytes) => &bytes[..bytes.len().min(limit - queue.length())],
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => {
                    queue.clear();
                    return Ok(Err(os_error(error)));
                }
            };
            line_end = if by_line { memchr::memchr(b'\n', bytes) } else { None };
            let count = line_end.map_or(bytes.len(), |at| at + 1);
            queue.push(&bytes[..count]).map_err(|_| Failure::OutOfMemory)?;
            if let Some(reader) = &mut reader {
                reader.buffer.consume(count);
                reader.position += count as u64;
            } else {
                self.streams.consume(count);
                self.input_position += count as u64;
            }
        }
        Ok(Ok(queue.length()))
    }

    /// Where in its stream the first byte that is queued, or else the next one, lies.
    pub fn position(&self, source: u64) -> Result<u64, OsError> {
        let end = if source == STANDARD_INPUT { self.input_position } else { self.files.reader(source)?.position };
        Ok(end - self.queues[0].length() as u64)
    }

    pub fn queue_file(&mut self, handle: u64, limit: u64) -> Result<Result<usize, OsError>, Failure> {
        let queue = &mut self.queues[1];
        queue.clear();
        match self.files.plain(handle).map(|mut file| queue.read_from(Read::by_ref(&mut *file).take(limit))) {
            Ok(Err(error)) if error.kind() == ErrorKind::OutOfMemory => Err(Failure::OutOfMemory),
            read => Ok(read.and_then(|read| read.map_err(os_error)).map(|()| queue.length())),
        }
    }

    /// Puts bytes in the file queue, in place of what it held. Gives their number.
    pub fn queue_bytes(&mut self, bytes: Result<Vec<u8>, OsError>) -> Result<usize, OsError> {
        self.queues[1].clear();
        self.queues[1].push(&bytes?).map_err(os_error)?;
        Ok(self.queues[1].length())
    }

    /// It holds just the bytes that the last call to fill it counted.
    pub fn queue(&mut self, source: u64) -> &mut Queue {
        &mut self.queues[usize::from(source == FILE)]
    }

    pub fn root(&self) -> Result<&dyn Folder, OsError> {
        self.streams.file_root().ok_or(OsError::OutsideRoot)
    }

    pub fn open(&self, path: &Path, mode: OpenMode) -> Result<u64, OsError> {
        if mode != OpenMode::CreateInRoot {
            return Ok(self.files.add(self.root()?.open_file(path, mode)?));
        }
        spend_on_disk(BLOCK)?;
        Ok(self.files.add(Metered::wrap(self.root()?.open_file(path, mode)?)))
    }

    pub fn create(&self, path: &Path, appends: bool, permissions: u64) -> Result<u64, OsError> {
        spend_on_disk(BLOCK)?;
        Ok(self.files.add(Metered::wrap(self.root()?.create(path, appends, permissions as u32 & 0o777)?)))
    }

    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), OsError> {
        spend_on_disk(bytes.len().max(BLOCK))?;
        self.root()?.replace(path, bytes)
    }

    pub fn make_dir(&self, path: &Path) -> Result<(), OsError> {
        spend_on_disk(BLOCK)?;
        self.root()?.make_dir(path)
    }

    pub fn directory(&self) -> Result<Vec<u8>, OsError> {
        Ok(self.root()?.locate(Path::new("."))?.into_os_string().into_encoded_bytes())
    }

    pub fn variables(&self) -> Vec<u8> {
        self.streams.outside().map(Outside::variables).unwrap_or_default()
    }

    pub fn process_config(&self) -> Result<Vec<u8>, OsError> {
        self.streams.outside().ok_or(OsError::Unsupported)?.process_config()
    }

    /// `kind` is as in `rt:codes`.
    pub fn is_granted(&self, kind: u64, name: &[u8]) -> bool {
        let kind = if kind == 0 { Grant::Variable } else { Grant::Program };
        self.streams
            .outside()
            .zip(path_of(name).ok())
            .is_some_and(|(outside, name)| outside.grants(kind, name.as_ref()))
    }

    pub fn start_child(&mut self, plan: &[u8], argument_count: u64, how: u64) -> Result<(), OsError> {
        let (outside, plan) =
            (self.streams.outside().ok_or(OsError::Denied)?, Plan::decode(plan, argument_count, how)?);
        self.child = Some(outside.start(&plan, self.streams.file_root())?);
        Ok(())
    }

    pub fn child(&mut self) -> Result<&mut Box<dyn Child>, OsError> {
        self.child.as_mut().ok_or(OsError::Other)
    }

    /// Under a quota it never blocks, and the library asks again.
    pub fn wait_for_child(&mut self, blocks: bool) -> Result<u64, OsError> {
        self.child()?.wait(blocks && !quota::is_set())
    }

    pub fn pause_for_child(&mut self, ms: u64) -> Result<(), OsError> {
        self.child().map(|child| child.pause(Duration::from_millis(ms).min(longest_pause())))
    }

    pub fn finish_child(&mut self) {
        self.child = None;
    }
}
