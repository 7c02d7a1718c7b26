//! Servers that redirect, stall or want a password, and proxies. All are mocks on the loopback address.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lsp_server::{Message, Notification, Request};
use serde_json::json;

use super::{shell, workspace};
use crate::server::{listen, read_request};
use crate::support::tool;

fn answer(stream: &mut TcpStream, head: &str, length: usize, body: &[u8]) {
    read_request(stream);
    let head = format!("HTTP/1.1 {head}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    _ = stream.write_all(&[head.as_bytes(), body].concat());
}

/// The address of a server that nothing may call, and whether anything has.
fn tripwire() -> (String, Arc<AtomicBool>) {
    let was_called = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&was_called);
    (listen(move |_| flag.store(true, Ordering::SeqCst)), was_called)
}

#[test]
#[cfg(feature = "https")]
fn https_is_not_redirected_to_http() {
    let (Some(openssl), Some(_)) = (tool("openssl"), tool("git")) else { return };
    let (folder, (plain, was_called)) = (workspace(), tripwire());
    let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out server.pem \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    shell(&folder, &format!("{certify} && tar czf greet.tgz greet")).success();
    let (archive, query) = (folder.read("greet.tgz"), "info/refs?service=git-upload-pack");
    let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len());
    folder.write("here.tgz", [head.as_bytes(), &archive].concat());
    for name in ["moved.tgz".to_owned(), format!("moved.git/{query}")] {
        folder.write(
            &name,
            format!("HTTP/1.0 302 Found\r\nLocation: http://{plain}/{name}\r\nContent-Length: 0\r\n\r\n"),
        );
    }
    // With `-HTTP` it sends each file as a whole response.
    let words = ["s_server", "-accept", "127.0.0.1:0", "-HTTP", "-key", "key.pem"];
    let mut server = folder.command(openssl, &words).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = lines.find_map(|line| line.strip_prefix("ACCEPT ").map(str::to_owned)).unwrap();
    let trust = "SSL_CERT_FILE=$PWD/server.pem GIT_SSL_CAINFO=$PWD/server.pem";
    let [here, moved, repository] = ["here.tgz", "moved.tgz", "moved.git"]
        .map(|name| shell(&folder, &format!("{trust} $0 fetch https://{address}/{name}")));
    server.kill().and_then(|()| server.wait()).unwrap();

    assert_eq!(here.success(), shell(&folder, "$0 fetch greet").success());
    assert!(moved.failure().contains("redirects to an address that is not `https`"));
    let message = repository.failure();
    assert!(message.contains("\"http\""), "{message}");
    assert!(!was_called.load(Ordering::SeqCst));
}

#[test]
fn a_server_that_falls_silent_is_given_up() {
    let address = listen(|mut stream| {
        answer(&mut stream, "200 OK", 1000, b"\x1f\x8b");
        _ = stream.read(&mut [0]);
    });
    let fetch =
        |name| shell(&workspace(), &format!("CERUNE_FETCH_TIMEOUT=1 $0 fetch http://{address}/{name}")).failure();
    let message = fetch("greet.tgz");
    assert!(message.contains("timed out waiting for the server"), "{message}");
    if tool("git").is_some() {
        let message = fetch("greet.git");
        assert!(message.contains("too slow"), "{message}");
    }
}

#[test]
fn a_proxy_is_used_or_refused_and_never_passed_over() {
    let (folder, (origin, was_called)) = (workspace(), tripwire());
    let hash = shell(&folder, "tar czf greet.tgz greet && $0 fetch greet").success();
    let archive = folder.read("greet.tgz");
    // It speaks SOCKS 5, and then answers in the server's place.
    let proxy = listen(move |mut stream| {
        let mut greeting = [0; 2];
        stream.read_exact(&mut greeting).unwrap();
        stream.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
        stream.write_all(&[5, 0]).unwrap();
        stream.read_exact(&mut [0; 10]).unwrap();
        stream.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]).unwrap();
        answer(&mut stream, "200 OK", archive.len(), &archive);
    });
    let fetch = |scheme| {
        shell(
            &folder,
            &format!("unset no_proxy NO_PROXY; ALL_PROXY={scheme}://{proxy} $0 fetch http://{origin}/greet.tgz"),
        )
    };
    assert_eq!(fetch("socks5").success(), hash);
    assert!(fetch("unknown").failure().contains("ALL_PROXY is not the address of"));
    assert!(!was_called.load(Ordering::SeqCst));
}

#[test]
fn the_language_server_asks_for_no_password() {
    let Some(_) = tool("git") else { return };
    let address = listen(|mut stream| answer(&mut stream, "401 Unauthorized\r\nWWW-Authenticate: Basic", 0, b""));
    let folder = workspace();
    let dependency =
        format!("greet = {{ git = \"http://{address}/greet.git\", hash = \"blake3-{}\" }}", "0".repeat(64));
    folder.write("app/cerune.toml", format!("[package]\nname = \"app\"\n[dependencies]\n{dependency}"));
    folder.write("ask", format!("#!/bin/sh\ntouch '{}'\n", folder.join("asked").display()));
    let uri = format!("file://{}", folder.join("app/src/main.ceru").display());
    let opened = json!({ "textDocument": { "uri": uri, "text": "import \"pkg:greet\" as greet;" } });
    let mut session = Vec::new();
    for message in [
        Message::from(Request::new(1.into(), "initialize".into(), json!({ "capabilities": {} }))),
        Notification::new("initialized".into(), json!({})).into(),
        Notification::new("textDocument/didOpen".into(), opened).into(),
        Request::new(2.into(), "shutdown".into(), ()).into(),
        Notification::new("exit".into(), ()).into(),
    ] {
        message.write(&mut session).unwrap();
    }
    folder.write("session", session);
    let setup = "chmod +x ask; export LC_ALL=C GIT_CONFIG_GLOBAL=$PWD/none GIT_CONFIG_NOSYSTEM=1 GIT_ASKPASS=$PWD/ask";
    let replies = shell(&folder, &format!("{setup}; $0 lsp < session")).success();
    assert!(replies.contains("terminal prompts disabled") && !folder.join("asked").exists(), "{replies}");
    shell(&folder, &format!("{setup}; cd app && $0 fetch")).failure();
    assert!(folder.join("asked").exists());
}
