//! Many runs in one process, which saves starting `cerune` and checking the runtime for each.
//!
//! That process is a child, the *server*. If it dies or hangs, that is the behaviour of the run at hand, and the next
//! run gets a new server. The two speak in lines of JSON: `[route, flags, text]`, and `[status, output, errors]`.

mod server;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use cerune_driver::{Error, Result};
use cerune_routes::behaviour::{Behaviour, End};
use cerune_routes::route::Route;
use cerune_system::scratch_folder;

pub use self::server::serve;
use crate::campaign::PATIENCE;

type Request = (String, Vec<String>, String);
type Reply = (i32, Vec<u8>, String);

pub struct Batch {
    /// A program that calls [`serve`], and its arguments.
    program: PathBuf,
    arguments: Vec<OsString>,
    pub patience: Duration,
    server: Option<Server>,
    scratch: tempfile::TempDir,
}

struct Server {
    child: Child,
    requests: ChildStdin,
    replies: Receiver<String>,
}

impl Batch {
    pub fn new(program: PathBuf, arguments: Vec<OsString>) -> Result<Self> {
        Ok(Self { program, arguments, patience: PATIENCE, server: None, scratch: scratch_folder()? })
    }

    /// These routes share one checked program.
    pub fn takes(route: Route) -> bool {
        matches!(route, Route::Run | Route::RunMir | Route::Strict)
    }

    /// What `cerune` would do with these flags.
    pub fn observe(&mut self, route: Route, flags: &[String], text: &str) -> Result<Behaviour> {
        let mut server = match self.server.take() {
            Some(server) => server,
            None => self.start().map_err(|cause| Error::io("start", &self.program, &cause))?,
        };
        // If this fails the server is dead, as waiting for its reply will show.
        _ = server.requests.write_all(format!("{}\n", serde_json::json!([route.name(), flags, text])).as_bytes());
        let end = match server.replies.recv_timeout(self.patience) {
            Ok(line) => {
                let (status, output, errors): Reply =
                    serde_json::from_str(&line).map_err(|cause| Error(format!("the reply is damaged: {cause}")))?;
                self.server = Some(server);
                return Ok(Behaviour::new(End::Status(status), output, &errors));
            }
            Err(RecvTimeoutError::Timeout) => End::Timeout,
            Err(RecvTimeoutError::Disconnected) => End::Signal,
        };
        drop(server);
        let last_words = std::fs::read(self.errors_path()).unwrap_or_default();
        Ok(Behaviour::new(end, Vec::new(), &String::from_utf8_lossy(&last_words)))
    }

    fn errors_path(&self) -> PathBuf {
        self.scratch.path().join("stderr")
    }

    fn start(&self) -> io::Result<Server> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(File::create(self.errors_path())?).spawn()?;
        let (requests, output) = child.stdin.take().zip(child.stdout.take()).expect("both are pipes");
        // Only a channel can be waited on with a time limit.
        let (sender, replies) = mpsc::channel();
        let mut lines = BufReader::new(output).lines().map_while(io::Result::ok);
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        Ok(Server { child, requests, replies })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
