//! The standard streams, as a C program has them: a closed one fails, and a non-blocking one is waited for.
//!
//! Rust's own take a closed stream for `/dev/null`, and give up on one that is not ready. These have no buffer.

#[cfg(unix)]
pub use system::keep_closed_streams_failing;
pub use system::{errors, input, output};

#[cfg(unix)]
mod system {
    use std::io::{self, Read, Write};
    use std::os::fd::{BorrowedFd, IntoRawFd};

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::fs::{Mode, OFlags};
    use rustix::io::Errno;
    use rustix::stdio::{stderr, stdin, stdout};

    pub fn input() -> impl Read + Send {
        Stream(stdin())
    }

    pub fn output() -> impl Write + Send {
        Stream(stdout())
    }

    pub fn errors() -> impl Write + Send {
        Stream(stderr())
    }

    /// For before `main`, where Rust's start-up opens `/dev/null` in the place of each closed stream. This opens it
    /// first, for the wrong direction, so that using it fails as it should, here and in any child.
    pub extern "C" fn keep_closed_streams_failing() {
        for (stream, direction) in [(stdin(), OFlags::WRONLY), (stdout(), OFlags::RDONLY), (stderr(), OFlags::RDONLY)] {
            if rustix::io::fcntl_getfd(stream) == Err(Errno::BADF) {
                // It gets the lowest free number, which is this stream's.
                _ = rustix::fs::open("/dev/null", direction, Mode::empty()).map(IntoRawFd::into_raw_fd);
            }
        }
    }

    struct Stream(BorrowedFd<'static>);

    impl Stream {
        fn when_ready(
            &self,
            event: PollFlags,
            mut transfer: impl FnMut() -> Result<usize, Errno>,
        ) -> io::Result<usize> {
            loop {
                match transfer() {
                    Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&self.0, event)], None)?,
                    done => return Ok(done?),
                }
            }
        }
    }

    impl Read for Stream {
        fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
            self.when_ready(PollFlags::IN, || rustix::io::read(self.0, &mut *room))
        }
    }

    impl Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.when_ready(PollFlags::OUT, || rustix::io::write(self.0, bytes))
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}

#[cfg(not(unix))]
mod system {
    pub use std::io::{stderr as errors, stdin as input, stdout as output};
}
