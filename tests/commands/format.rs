//! `cerune fmt`.

use crate::support::{CERUNE, Folder, run_with_input};

const LOOSE: &str = "x:=1;print( x );";
const TIDY: &str = "x: = 1;\nprint(x);\n";

#[test]
fn the_text_goes_to_standard_output_or_to_another_file() {
    let folder = Folder::with_main(LOOSE);
    assert_eq!(folder.cerune(&["fmt", "main.ceru"]).success(), TIDY);
    assert_eq!(folder.cerune(&["fmt", "main.ceru", "--let", "show"]).success(), format!("let {TIDY}"));
    assert_eq!(run_with_input(&mut folder.command(CERUNE, &["fmt", "-"]), LOOSE.as_bytes()).success(), TIDY);
    assert_eq!(folder.cerune(&["fmt", "main.ceru", "-o", "out.ceru"]).success(), "");
    assert_eq!(folder.read("out.ceru"), TIDY.as_bytes());
    for flags in [&["-o", "main.ceru"][..], &["--check", "--write"], &["out.ceru", "-o", "both"], &["-", "--write"]] {
        folder.cerune(&[&["fmt", "main.ceru"], flags].concat()).failure();
    }
    assert_eq!(folder.read("main.ceru"), LOOSE.as_bytes());
}

#[test]
fn folders_are_checked_and_saved() {
    let folder = Folder::new();
    let untouched = [("src/.hidden/c.ceru", LOOSE), ("src/notes.txt", LOOSE), ("src/tidy.ceru", TIDY)];
    for (name, text) in untouched.into_iter().chain([("src/b.ceru", LOOSE), ("src/a/deep.ceru", LOOSE)]) {
        folder.write(name, text);
    }
    let stderr = folder.cerune(&["fmt", "--check", "src"]).failure().replace('\\', "/");
    assert_eq!(stderr, "cerune: src/a/deep.ceru needs formatting\ncerune: src/b.ceru needs formatting\n");
    assert_eq!(folder.cerune(&["fmt", "--write", "src"]).success(), "");
    assert_eq!(folder.cerune(&["fmt", "--check", "src"]).success(), "");
    assert!(untouched.iter().all(|(name, text)| folder.read(name) == text.as_bytes()));
}

#[test]
fn a_file_with_an_error_is_left_alone_and_the_others_are_saved() {
    let folder = Folder::with_main(LOOSE);
    folder.write("broken.ceru", "print( 1 +);");
    let stderr = folder.cerune(&["fmt", "--write", "broken.ceru", "missing.ceru", "main.ceru"]).failure();
    assert!(
        stderr.contains(" at broken.ceru:1:11 (file=1)\n") && stderr.contains("failed to read missing.ceru"),
        "{stderr}"
    );
    assert_eq!((folder.read("broken.ceru"), folder.read("main.ceru")), (b"print( 1 +);".into(), TIDY.into()));
}

#[cfg(unix)]
#[test]
fn saving_keeps_permissions_and_refuses_links_and_read_only_files() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with_main(LOOSE);
    let main = folder.join("main.ceru");
    symlink(&main, folder.join("link.ceru")).unwrap();
    assert!(folder.cerune(&["fmt", "--write", "link.ceru"]).failure().contains("a link"));
    fs::set_permissions(&main, Permissions::from_mode(0o444)).unwrap();
    assert!(folder.cerune(&["fmt", "--write", "main.ceru"]).failure().contains("read-only"));
    fs::set_permissions(&main, Permissions::from_mode(0o750)).unwrap();
    folder.cerune(&["fmt", "--write", "."]).success();
    assert_eq!(
        (folder.read("main.ceru"), fs::metadata(&main).unwrap().permissions().mode() & 0o777),
        (TIDY.into(), 0o750)
    );
}
