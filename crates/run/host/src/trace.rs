//! The trace of a run in the sandbox, held in memory. `rt/trace.ceru` does the same for a built program.

use std::io::Write;

const LINE_START: &str = "{\"schema\":\"trace-v1\",";

#[derive(Clone, Copy, Debug)]
pub struct TraceLimits {
    pub events: u64,
    /// Of the whole text; at least [`Self::FEWEST_BYTES`].
    pub bytes: u64,
}

impl TraceLimits {
    /// The longest last line, for which room is always kept.
    pub const FEWEST_BYTES: u64 = 65;
}

impl Default for TraceLimits {
    fn default() -> Self {
        Self { events: 4096, bytes: 1 << 20 }
    }
}

/// Holds whole events, in order, up to the first that does not fit.
#[derive(Debug)]
pub struct Trace {
    limits: TraceLimits,
    text: Vec<u8>,
    /// Of the whole lines in `text`.
    length: usize,
    events: u64,
    /// Why it takes no more.
    status: Option<&'static str>,
    /// The place of the next event, unless it is empty.
    next_place: Vec<u8>,
    /// Whether the program was made to record one. An image may not have been.
    pub is_connected: bool,
}

impl Trace {
    pub fn new(limits: TraceLimits) -> Self {
        Self {
            limits,
            text: Vec::new(),
            length: 0,
            events: 0,
            status: None,
            next_place: Vec::new(),
            is_connected: false,
        }
    }

    /// What a `cerune_hir::Probe` does.
    pub fn probe(&mut self, event: &[u8], place: &[u8]) {
        if event.is_empty() {
            return place.clone_into(&mut self.next_place);
        }
        let given = std::mem::take(&mut self.next_place);
        _ = self.write(event) && self.write(if given.is_empty() { place } else { &given });
    }

    /// Adds a piece of an event's line, after its `seq`. The last piece ends in an LF. Says whether more is wanted.
    pub fn write(&mut self, piece: &[u8]) -> bool {
        if self.status.is_none() && !piece.is_empty() {
            self.status = self.append(piece).err();
        }
        self.status.is_none()
    }

    fn append(&mut self, piece: &[u8]) -> Result<(), &'static str> {
        if self.text.len() == self.length {
            if self.events == self.limits.events {
                return Err("event-limit");
            }
            self.extend(format!("{LINE_START}\"seq\":{},", self.events + 1).as_bytes())?;
        }
        self.extend(piece)?;
        if piece.ends_with(b"\n") {
            (self.length, self.events) = (self.text.len(), self.events + 1);
        }
        Ok(())
    }

    fn extend(&mut self, bytes: &[u8]) -> Result<(), &'static str> {
        let room = bytes.len() + TraceLimits::FEWEST_BYTES as usize;
        if (self.text.len() + room) as u64 > self.limits.bytes {
            return Err("byte-limit");
        }
        self.text.try_reserve(room).map_err(|_| "allocation-failed")?;
        self.text.extend_from_slice(bytes);
        Ok(())
    }

    /// The JSON Lines of the events, and the last line.
    pub fn finish(mut self) -> Vec<u8> {
        self.text.truncate(self.length);
        _ = writeln!(self.text, "{LINE_START}\"event\":\"end\",\"status\":\"{}\"}}", self.status.unwrap_or("complete"));
        self.text
    }
}
