//! Buffered standard output.

use std::fmt;
use std::io::{ErrorKind, Write};

use cerune_base::quota;

const CAPACITY: usize = 32 << 10;

pub struct Output<'io> {
    sink: Box<dyn Write + Send + 'io>,
    pending: Vec<u8>,
    /// For a terminal: each line goes out as it ends.
    pub flushes_lines: bool,
}

impl<'io> Output<'io> {
    pub fn new(sink: impl Write + Send + 'io) -> Self {
        Self { sink: Box::new(sink), pending: Vec::new(), flushes_lines: false }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), OutputFailure> {
        let refused = |(accepted, kind)| OutputFailure { is_flush: false, requested: bytes.len(), accepted, kind };
        if self.pending.len() + bytes.len() > CAPACITY {
            self.drain().map_err(|kind| refused((0, kind)))?;
            if bytes.len() > CAPACITY {
                return send(&mut self.sink, bytes).map_err(refused);
            }
        }
        self.pending.extend_from_slice(bytes);
        if self.flushes_lines && bytes.contains(&b'\n') {
            self.drain().map_err(|kind| refused((0, kind)))?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<(), OutputFailure> {
        self.drain().map_err(|kind| OutputFailure { is_flush: true, requested: 0, accepted: 0, kind })
    }

    /// What the sink refuses is lost, so that one failure is reported once.
    fn drain(&mut self) -> Result<(), ErrorKind> {
        let sent = send(&mut self.sink, &self.pending);
        self.pending.clear();
        sent.map_err(|(_, kind)| kind)?;
        self.sink.flush().map_err(|error| error.kind())
    }
}

/// As `write_all`, but a failure tells how many bytes went before it.
///
/// What passes the quota is dropped, since the run is about to stop for that.
fn send(sink: &mut dyn Write, bytes: &[u8]) -> Result<(), (usize, ErrorKind)> {
    let bytes = &bytes[..quota::take_output(bytes.len())];
    let mut sent = 0;
    while sent < bytes.len() {
        match sink.write(&bytes[sent..]) {
            Ok(0) => return Err((sent, ErrorKind::WriteZero)),
            Ok(count) => sent += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err((sent, error.kind())),
        }
    }
    Ok(())
}

/// Standard output refused bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputFailure {
    pub is_flush: bool,
    pub requested: usize,
    pub accepted: usize,
    pub kind: ErrorKind,
}

impl OutputFailure {
    /// A closed pipe ends the program without a message.
    pub fn is_quiet(&self) -> bool {
        self.kind == ErrorKind::BrokenPipe
    }

    /// Up to the space before its origin.
    pub fn record(&self) -> String {
        let operation = if self.is_flush { "flush" } else { "write" };
        format!("io-v1 operation={operation} requested={} accepted={}", self.requested, self.accepted)
    }
}

impl fmt::Display for OutputFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = if self.is_flush { "Flush" } else { "Write" };
        write!(f, "output {operation} failed: {} (accepted {} of {} bytes)", self.kind, self.accepted, self.requested)
    }
}
