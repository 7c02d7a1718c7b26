//! What a program does on a route, reduced to what every route must agree on.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use crate::route::{Job, Route};
use crate::{Error, Result, strict};

/// Where these stop depends on the route's own use of memory.
const UNPLACED_STOPS: [&str; 3] = ["code=stack-overflow", "code=allocation-failed", "code=allocation-limit-exceeded"];
/// Of each stream. A program that loops for ever may write much more before it is ended.
const MOST_BYTES: u64 = 1 << 28;
/// How much of a line a message shows.
const LONGEST_LINE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behaviour {
    pub end: End,
    pub output: Vec<u8>,
    /// What the program itself wrote to standard error.
    pub errors: String,
    /// Its stop's record, without the numbers of nodes; or with `--heap-stats`, the bytes that it left.
    pub record: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Status(i32),
    Signal,
    Timeout,
}

/// One run of a [`Job`].
pub struct Run<'a> {
    pub arguments: &'a [OsString],
    /// A file to serve as standard input.
    pub input: Option<&'a Path>,
    pub patience: Option<Duration>,
}

impl Route {
    /// Builds and runs the job. The time is that of the run alone.
    pub fn observe(self, job: &Job, run: &Run) -> Result<(Behaviour, Duration)> {
        let mut command = self.prepare(job)?;
        command.args(run.arguments);
        watch(&mut command, job.scratch, run).map_err(|cause| Error::io("run", command.get_program().as_ref(), &cause))
    }
}

fn watch(command: &mut Command, scratch: &Path, run: &Run) -> io::Result<(Behaviour, Duration)> {
    let streams = [scratch.join("stdout"), scratch.join("stderr")];
    command.stdin(run.input.map(File::open).transpose()?.map_or(Stdio::null(), Stdio::from));
    command.stdout(File::create(&streams[0])?).stderr(File::create(&streams[1])?);
    let (started, mut child) = (Instant::now(), command.spawn()?);
    let status = match run.patience {
        Some(patience) => child.wait_timeout(patience)?,
        None => Some(child.wait()?),
    };
    let time = started.elapsed();
    if status.is_none() {
        child.kill().and_then(|()| child.wait())?;
    }
    let read = |path: &Path| {
        let mut bytes = Vec::new();
        File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    };
    let end = status.map_or(End::Timeout, |status| status.code().map_or(End::Signal, End::Status));
    Ok((Behaviour::new(end, read(&streams[0])?, &String::from_utf8_lossy(&read(&streams[1])?)), time))
}

impl Behaviour {
    pub fn new(end: End, output: Vec<u8>, errors: &str) -> Self {
        let is_record = |rest: &str| rest.split(' ').next().is_some_and(|schema| schema.ends_with("-v1"));
        let start = errors.match_indices("cerune: ").find(|&(at, mark)| is_record(&errors[at + mark.len()..]));
        let (errors, rest) = errors.split_at(start.map_or(errors.len(), |(at, _)| at));
        let mut words: Vec<_> = rest.lines().take(1).flat_map(|line| line.split(' ').skip(1)).collect();
        match words[..] {
            // A program that exits early need not have freed anything.
            ["heap-v1", ..] if end != End::Status(0) => words.clear(),
            ["heap-v1", ..] => words.retain(|word| word.starts_with("live=") && *word != "live=0"),
            [_, code, ..] if UNPLACED_STOPS.contains(&code) => words.truncate(2),
            _ => words.retain(|word| !word.starts_with("node=")),
        }
        Self { end, output, errors: errors.to_owned(), record: words.join(" ") }
    }

    /// Whether the program was too large for the strict interpreter, which says nothing of the toolchain.
    pub fn is_beyond_limits(&self) -> bool {
        self.record.strip_prefix(strict::SCHEMA).is_some_and(|rest| rest.starts_with(" limit"))
    }

    /// As [`Self::difference`], with any complaint of its own on standard error, which may be the cause.
    pub fn explained_difference(&self, expected: &Self) -> Option<String> {
        let difference = self.difference(expected)?;
        let complaint = self.errors.lines().find(|line| !line.trim().is_empty() && !expected.errors.contains(line));
        Some(match complaint.filter(|_| !difference.contains("standard error")) {
            Some(line) => format!("{difference}; it wrote {:?}", &line[..line.floor_char_boundary(LONGEST_LINE)]),
            None => difference,
        })
    }

    /// The first thing in which this differs from what was `expected`.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        let ending = |of: &Self| (of.end, of.record.clone());
        if self.record.starts_with(strict::SCHEMA) {
            return Some(self.record.clone());
        }
        if self.end == End::Timeout || self.output == expected.output && ending(self) != ending(expected) {
            return (self != expected).then(|| format!("{self}, not {expected}"));
        }
        first_difference("output", &self.output, &expected.output)
            .or_else(|| first_difference("standard error", self.errors.as_bytes(), expected.errors.as_bytes()))
    }
}

fn first_difference(stream: &str, found: &[u8], expected: &[u8]) -> Option<String> {
    let [mut found, mut expected] = [found, expected].map(|text| text.split_inclusive(|&byte| byte == b'\n'));
    let pairs = std::iter::repeat_with(|| (found.next(), expected.next()));
    let (index, (found, expected)) =
        pairs.take_while(|pair| *pair != (None, None)).enumerate().find(|(_, (a, b))| a != b)?;
    let show = |line: Option<&[u8]>| {
        line.map_or("missing".to_owned(), |line| {
            format!("{:?}", String::from_utf8_lossy(&line[..line.len().min(LONGEST_LINE)]))
        })
    };
    Some(format!("line {} of {stream} is {}, not {}", index + 1, show(found), show(expected)))
}

impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.end {
            End::Status(status) => write!(f, "exit {status}"),
            End::Signal => f.write_str("killed by a signal"),
            End::Timeout => f.write_str("timed out"),
        }?;
        if self.record.is_empty() { Ok(()) } else { write!(f, " ({})", self.record.trim_start_matches("runtime-v1 ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stopped(errors: &str) -> Behaviour {
        Behaviour::new(End::Status(1), b"1\n".to_vec(), errors)
    }

    #[test]
    fn only_the_portable_part_of_a_record_counts() {
        let executor = stopped("oops\ncerune: runtime-v1 code=panic node=3 bytes=4..9\n");
        let native = stopped("oops\ncerune: runtime-v1 code=panic node=8 bytes=4..9\n  at main.ceru:1:5\n");
        assert_eq!(native.difference(&executor), None);
        let elsewhere = stopped("oops\ncerune: runtime-v1 code=panic node=3 bytes=5..9\n");
        let difference = "exit 1 (code=panic bytes=5..9), not exit 1 (code=panic bytes=4..9)";
        assert_eq!(elsewhere.difference(&executor).as_deref(), Some(difference));
    }

    #[test]
    fn a_leak_is_a_difference() {
        let ended =
            |live| Behaviour::new(End::Status(0), vec![], &format!("cerune: heap-v1 allocations=2 live={live}\n"));
        assert_eq!(ended(32).difference(&ended(0)).as_deref(), Some("exit 0 (live=32), not exit 0"));
    }
}
