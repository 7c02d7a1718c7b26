//! What `file::write` keeps of the file that it replaces.

#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use cerune::route::Route;

use super::{every_platform, program};
use crate::support::{Folder, run};

const WRITER: &str = r#"import "std:env" as env; import "std:file" as file;
for (path: in env::args()) { print(file::write(path, "new")); }"#;
const WRITTEN: &str = "Ok{value: 3}\n";

/// Wine shows a program neither modes, owners nor links.
fn posix_platforms() -> impl Iterator<Item = Route> {
    every_platform().filter(|&route| route != Route::Windows)
}

fn folder_with(name: &str, mode: u32) -> Folder {
    let folder = Folder::with_main(WRITER);
    folder.write(&format!("root/{name}"), "old, and longer");
    fs::set_permissions(folder.join("root").join(name), Permissions::from_mode(mode)).unwrap();
    folder
}

fn write(route: Route, folder: &Folder, paths: &[&str]) -> String {
    run(program(route, folder, &[]).args(paths)).success()
}

fn names(folder: &Folder, path: &str) -> usize {
    folder.join(path).read_dir().unwrap().count()
}

#[test]
fn the_mode_and_owner_stay() {
    for route in posix_platforms() {
        let folder = folder_with("secret", 0o640);
        let path = folder.join("root/secret");
        // Only the superuser can give a file away.
        _ = chown(&path, Some(1234), Some(5678));
        let access = || path.metadata().map(|found| (found.mode(), found.uid(), found.gid())).unwrap();
        let before = access();
        assert_eq!(write(route, &folder, &["secret"]), WRITTEN, "{route}");
        assert_eq!(
            (access(), folder.read("root/secret"), names(&folder, "root")),
            (before, b"new".into(), 1),
            "{route}"
        );
    }
}

#[test]
fn a_reader_keeps_the_old_contents() {
    for route in posix_platforms().filter(|&route| route != Route::Wasm) {
        let folder = folder_with("open", 0o644);
        let reader = fs::File::open(folder.join("root/open")).unwrap();
        assert_eq!(write(route, &folder, &["open"]), WRITTEN, "{route}");
        assert_eq!(std::io::read_to_string(reader).unwrap(), "old, and longer", "{route}");
    }
}

#[test]
fn a_read_only_file_is_refused() {
    for route in every_platform() {
        let folder = folder_with("locked", 0o444);
        // WASI shows no mode, so there the system decides, and it lets the superuser write.
        if route == Route::Wasm && folder.path().metadata().unwrap().uid() == 0 {
            continue;
        }
        assert_eq!(write(route, &folder, &["locked"]), "Err{error: \"locked: permission denied\"}\n", "{route}");
        assert_eq!((folder.read("root/locked"), names(&folder, "root")), (b"old, and longer".into(), 1), "{route}");
    }
}

#[test]
fn a_link_is_written_through() {
    for route in posix_platforms() {
        let folder = folder_with("inner/real", 0o600);
        let links = [("first", "inner/second"), ("inner/second", "real"), ("dangling", "inner/made")];
        links.iter().for_each(|(link, target)| symlink(target, folder.join("root").join(link)).unwrap());
        assert_eq!(write(route, &folder, &["first", "dangling"]), WRITTEN.repeat(2), "{route}");
        assert!(links.iter().all(|(link, _)| folder.join("root").join(link).is_symlink()), "{route}");
        assert_eq!([folder.read("root/inner/real"), folder.read("root/inner/made")], [b"new"; 2], "{route}");
        assert_eq!((names(&folder, "root"), names(&folder, "root/inner")), (3, 3), "{route}");
    }
}

#[test]
fn a_link_does_not_lead_out_of_the_root_of_an_executor() {
    for route in posix_platforms().filter(|route| route.is_executor()) {
        let folder = folder_with("../outside", 0o644);
        symlink("../outside", folder.join("root/relative")).unwrap();
        symlink("../absent", folder.join("root/dangling")).unwrap();
        symlink(folder.join("outside"), folder.join("root/absolute")).unwrap();
        let output = write(route, &folder, &["relative", "dangling", "absolute"]);
        assert_eq!(output.matches("outside --file-root").count(), 3, "{route}: {output}");
        assert!(folder.read("outside") == b"old, and longer" && !folder.join("absent").exists(), "{route}");
    }
}

#[test]
fn a_pipe_is_written_to_and_a_socket_refused() {
    for route in posix_platforms().filter(|&route| route != Route::Wasm) {
        let folder = folder_with("other", 0o644);
        folder.shell("mkfifo root/pipe && ln -s pipe root/link").success();
        let _socket = std::os::unix::net::UnixListener::bind(folder.join("root/socket")).unwrap();
        let mut pipe = fs::File::options().read(true).write(true).open(folder.join("root/pipe")).unwrap();
        let output = write(route, &folder, &["link", "socket"]);
        assert_eq!(output, format!("{WRITTEN}Err{{error: \"socket: not a regular file\"}}\n"), "{route}");
        let mut received = [0; 3];
        std::io::Read::read_exact(&mut pipe, &mut received).unwrap();
        assert!(&received == b"new" && folder.join("root/link").is_symlink(), "{route}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_link_to_an_open_file_is_a_stream() {
    for route in posix_platforms().filter(|route| [Route::Native, Route::C].contains(route)) {
        let folder = folder_with("log", 0o644);
        symlink("/proc/self/fd/2", folder.join("root/errors")).unwrap();
        let log = fs::File::options().append(true).open(folder.join("root/log")).unwrap();
        let ended = program(route, &folder, &[]).arg("errors").stderr(log).output().unwrap();
        assert_eq!((ended.stdout, folder.read("root/log")), (WRITTEN.into(), b"old, and longernew".into()), "{route}");
    }
}
