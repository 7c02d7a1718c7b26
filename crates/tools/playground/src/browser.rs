//! All that passes between the module and `playground/src/toolchain.js`.
//!
//! Invariant: the page touches only the bytes whose address and length it is handed, and only during that call.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::io::{self, Write};
use std::time::Duration;

use crate::Session;

/// The browser's own stack is not ours to measure, and is small. Constants may recurse through half this much of ours.
const STACK_BYTES: usize = 256 << 10;

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    fn receive_request(start: *mut u8, length: usize);
    fn receive(channel: Channel, start: *const u8, length: usize);
    /// Since 1970. It never goes back.
    safe fn milliseconds() -> f64;
    safe fn wait(milliseconds: f64);
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Channel {
    Reply = 0,
    Output = 1,
    Errors = 2,
    /// The bytes of a file that the reply names.
    Attachment = 3,
    Panic = 4,
}

impl Channel {
    pub fn send(self, bytes: &[u8]) {
        // SAFETY: the page copies the bytes before it returns.
        unsafe { receive(self, bytes.as_ptr(), bytes.len()) }
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn now() -> Duration {
    Duration::from_secs_f64(milliseconds() / 1000.0)
}

pub fn sleep(time: Duration) {
    wait(time.as_secs_f64() * 1000.0);
}

thread_local! {
    static SESSION: RefCell<Session> = {
        std::panic::set_hook(Box::new(|panic| Channel::Panic.send(panic.to_string().as_bytes())));
        cerune_exec::declare_stack(STACK_BYTES);
        RefCell::default()
    };
}

/// Fetches a request of `length` bytes, and sends the reply. After a trap, the instance must not be called again.
#[unsafe(no_mangle)]
extern "C" fn handle(length: usize) {
    let mut request = vec![0; length];
    // SAFETY: the page writes that many bytes there.
    unsafe { receive_request(request.as_mut_ptr(), length) };
    Channel::Reply.send(SESSION.with_borrow_mut(|session| session.reply_to(&request)).as_bytes());
}
