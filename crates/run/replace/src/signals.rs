//! Postpones the signals that ask a process to end, while it has a draft under a name.
//!
//! Invariant: only a signal whose action was the default is caught, so the handlers of an embedder and the choice of
//! `nohup` are left alone. The handler touches atomics and calls async-signal-safe functions, and nothing else.

/// Until the last of these is dropped, SIGHUP, SIGINT and SIGTERM wait. Then they end the process as usual.
#[must_use]
pub struct Uninterrupted(());

impl Uninterrupted {
    pub fn begin() -> Self {
        #[cfg(unix)]
        unix::hold();
        Self(())
    }
}

#[cfg(unix)]
impl Drop for Uninterrupted {
    fn drop(&mut self) {
        unix::release();
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::ffi::c_int;
    use std::sync::Mutex;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicI32, AtomicUsize};

    /// The signals that we catch. Its lock also orders the changes of `HOLDERS`.
    static CAUGHT: Mutex<Vec<c_int>> = Mutex::new(Vec::new());
    static HOLDERS: AtomicUsize = AtomicUsize::new(0);
    static PENDING: AtomicI32 = AtomicI32::new(0);

    pub fn hold() {
        let mut caught = CAUGHT.lock().expect("nothing panics with the lock");
        if HOLDERS.fetch_add(1, SeqCst) > 0 {
            return;
        }
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
            // SAFETY: zeros are a valid `sigaction`, and the handler keeps to the invariant above.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                if libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_DFL
                {
                    libc::signal(signal, postpone as extern "C" fn(c_int) as libc::sighandler_t);
                    caught.push(signal);
                }
            }
        }
    }

    pub fn release() {
        let mut caught = CAUGHT.lock().expect("nothing panics with the lock");
        if HOLDERS.fetch_sub(1, SeqCst) > 1 {
            return;
        }
        for signal in caught.drain(..) {
            // SAFETY: this is the action that it had.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        match PENDING.load(SeqCst) {
            0 => {}
            signal => end_by(signal),
        }
    }

    extern "C" fn postpone(signal: c_int) {
        PENDING.store(signal, SeqCst);
        // The last holder, on another thread, may have looked already.
        if HOLDERS.load(SeqCst) == 0 {
            end_by(signal);
        }
    }

    fn end_by(signal: c_int) {
        // SAFETY: both are async-signal-safe, and take no pointer.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use rustix::process::{Signal, getpid, kill_process};

    #[test]
    fn a_request_to_end_waits_and_is_then_obeyed() {
        const IS_CHILD: &str = "CERUNE_TEST_SIGNALLED";
        if std::env::var_os(IS_CHILD).is_some() {
            let held = super::Uninterrupted::begin();
            kill_process(getpid(), Signal::TERM).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(20));
            println!("the draft is finished");
            drop(held);
            std::thread::sleep(std::time::Duration::from_secs(60));
            return;
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        let ran = child.args(["a_request_to_end_waits", "--nocapture"]).env(IS_CHILD, "1").output().unwrap();
        assert_eq!(ran.status.signal(), Some(libc::SIGTERM));
        assert!(String::from_utf8_lossy(&ran.stdout).contains("the draft is finished"));
    }
}
