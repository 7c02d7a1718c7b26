//! `release native`.

use std::fs;

use cerune::route::Route;
use serde_json::json;

use super::{LINUX, PROGRAM, WINDOWS, cerune, json, names, text};
use crate::support::{Folder, can_take, repository, tool};

fn built(source: &str, target: &str) -> Folder {
    let folder = Folder::with_main(source);
    cerune(&folder, "build native main.ceru -o out --target", &[target]).success();
    folder
}

#[test]
fn it_copies_the_build_and_lists_every_file() {
    let folder = built(PROGRAM, LINUX);
    assert_eq!(cerune(&folder, "release native out -o new", &[]).success(), "");
    let beside = ["LICENSE", "README.md", "SHA256SUMS", "build", "release.json", "runtime-requirements.json"];
    assert_eq!(names(&folder, "new"), beside);
    assert_eq!(names(&folder, "new/build"), names(&folder, "out"));
    assert_eq!(folder.read("new/LICENSE"), fs::read(repository("LICENSE")).unwrap());
    assert_eq!(json(&folder, "new/runtime-requirements.json")["libraries"], json!([]));

    let record = json(&folder, "new/release.json");
    let keys = ["schema", "status", "target", "entry"].map(|key| record[key].as_str().unwrap());
    assert_eq!(keys, ["cerune-native-release-v1", "success", LINUX, "build/program"]);
    let (files, sums) = (record["files"].as_array().unwrap(), text(&folder, "new/SHA256SUMS"));
    assert_eq!([files.len(), sums.lines().count()], [3, 4].map(|more| more + names(&folder, "out").len()));
    for file in files {
        let path = file["path"].as_str().unwrap();
        assert_eq!(file["bytes"], folder.read(&format!("new/{path}")).len());
        assert_eq!(file["executable"], path == "build/program");
        assert!(sums.contains(&format!("{}  {path}\n", file["sha256"].as_str().unwrap())), "{path}");
    }
    if tool("sha256sum").is_some() {
        folder.shell("cd new && sha256sum --strict -c SHA256SUMS && diff -r build ../out").success();
    }
    if cfg!(target_os = "linux") && can_take(Route::Native) {
        assert_eq!(folder.start("new/build/program", &[]).success(), "21\n");
    }
    cerune(&folder, "release native out/ -o again", &[]).success();
    assert_eq!(text(&folder, "again/SHA256SUMS"), sums);
}

#[test]
fn it_names_the_libraries_that_the_program_needs() {
    let calls_c = "extern fn puts(text: string) -> i32;\n_ = puts(\"a\");";
    let mut builds =
        vec![(PROGRAM, WINDOWS, "kernel32.dll"), (PROGRAM, "aarch64-apple-darwin", "/usr/lib/libsystem.b.dylib")];
    builds.extend(Route::Obj.lacks().is_none().then_some((calls_c, LINUX, "libc.so.6")));
    for (source, target, library) in builds {
        let folder = built(source, target);
        cerune(&folder, "release native out -o new", &[]).success();
        let libraries = json(&folder, "new/runtime-requirements.json")["libraries"].to_string();
        assert_eq!(libraries.to_lowercase(), json!([library]).to_string());
    }
}

#[test]
fn it_refuses_all_but_a_whole_build_that_succeeded() {
    let folder = built(PROGRAM, LINUX);
    let edit = |script: &str| format!("sed '{script}' out/manifest.json > copy/manifest.json");
    for (damage, message) in [
        ("rm copy/program.o".into(), "`program.o` is missing"),
        ("rm copy/manifest.json".into(), "has no manifest.json"),
        ("touch copy/.extra".into(), "`.extra` is no part"),
        ("mkdir copy/more".into(), "`more` is no plain file"),
        ("rm copy/program.o && ln -s ../out/program.o copy".into(), "`program.o` is a link"),
        ("rm -r copy && ln -s out copy".into(), "it is a link"),
        ("rm -r copy".into(), "No such file"),
        ("echo text > copy/program".into(), "no executable"),
        ("dd if=main.ceru of=copy/program.o bs=1048576 seek=128".into(), "larger than 128 MiB"),
        ("dd if=main.ceru of=copy/manifest.json bs=1048576 seek=16".into(), "larger than 16 MiB"),
        (edit("s/}$//"), "manifest.json is bad"),
        (edit("s/success/failed/"), "status is `failed`"),
        (edit("s/native-build/observation/"), "its schema"),
        (edit("s/\"program.o\"/\"..\\/main.ceru\"/"), "`../main.ceru` is missing"),
        (edit("s/:\"program\"/:\"program.o\"/"), "as the executable"),
        ("mkdir new".into(), "already exists"),
    ] {
        folder.shell(&format!("rm -rf copy && cp -r out copy && {damage}")).success();
        let said = cerune(&folder, "release native copy/ -o new", &[]).failure();
        assert!(said.contains(message), "{damage}: {said}");
        assert!(!folder.join("new/build").exists());
    }
    assert!(cerune(&folder, "release native out -o out/new", &[]).failure().contains("inside it"));
}
