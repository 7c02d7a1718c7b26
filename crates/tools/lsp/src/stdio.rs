//! The server on the standard streams.
//!
//! Invariant: every message that is already waiting is taken in before anything is checked, so fast typing costs one
//! update.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::channel;

use cerune_driver::{Error, Result};

use crate::Server;
use crate::disk::Disk;

/// Serves one client, within the driver's workers. Says whether it was shut down properly.
pub fn serve() -> Result<bool> {
    cerune_project::forbid_prompts();
    converse(Server::with_storage(Box::new(Disk)))
        .map_err(|cause| Error(format!("the language server lost its client: {cause}")))
}

fn converse(mut server: Server) -> io::Result<bool> {
    let (sender, queue) = channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| read(&mut input).transpose()).try_for_each(|message| sender.send(message).map_err(drop))
    });
    while let Ok(first) = queue.recv() {
        for message in std::iter::once(first).chain(queue.try_iter()) {
            write(server.receive(&message?))?;
            if server.has_exited() {
                return Ok(server.is_shut_down());
            }
        }
        write(server.settle())?;
    }
    Ok(server.is_shut_down())
}

/// The text of one message, or `None` at the end of the input.
fn read(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut length = None;
    loop {
        let Some(line) = input.lines().next().transpose()? else { return Ok(None) };
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None if line.is_empty() => break,
            None => return Err(io::Error::other(format!("`{line}` is no header"))),
        }
    }
    let length = length.ok_or_else(|| io::Error::other("a message has no `Content-Length`"))?;
    let mut bytes = Vec::new();
    let is_whole = input.take(length).read_to_end(&mut bytes)? as u64 == length;
    Ok(is_whole.then(|| String::from_utf8_lossy(&bytes).into_owned()))
}

fn write(messages: Vec<String>) -> io::Result<()> {
    let mut output = io::stdout().lock();
    messages.iter().try_for_each(|message| write!(output, "Content-Length: {}\r\n\r\n{message}", message.len()))?;
    output.flush()
}
