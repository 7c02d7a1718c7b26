//! Serves on the loopback address, for as long as the test runs.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;

/// Hands each connection to `handle` on a thread of its own, and gives the host and port.
pub fn listen(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = Arc::clone(&handle);
            std::thread::spawn(move || handle(stream));
        }
    });
    address
}

/// The lines of an HTTP request's head.
pub fn read_request(stream: &TcpStream) -> Vec<String> {
    BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

/// The address of the folder, with no final `/`.
pub fn serve(folder: &Path) -> String {
    let folder = folder.to_owned();
    let address = listen(move |mut stream| {
        let request = read_request(&stream);
        let name = request.first().and_then(|line| line.split(['/', ' ']).nth(2)).unwrap_or("");
        let (status, body) =
            std::fs::read(folder.join(name)).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
        let kind = if name.ends_with(".js") { "text/javascript" } else { "text/html" };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        );
        _ = stream.write_all(&[head.as_bytes(), &body].concat());
    });
    format!("http://{address}")
}
