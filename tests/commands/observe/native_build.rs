//! `build native`.

use cerune::route::Route;
use serde_json::json;

use super::{LINUX, PROGRAM, WINDOWS, cerune, json, names, text};
use crate::support::{Folder, can_take};

#[test]
fn it_writes_a_program_and_lists_its_records() {
    let folder = Folder::with_main(PROGRAM);
    let line = "build native main.ceru --linker /no/such/clang --link-timeout-seconds 5 -o out --target";
    cerune(&folder, line, &[LINUX]).success();
    let manifest = json(&folder, "out/manifest.json");
    assert_eq!([&manifest["schema"], &manifest["status"]], ["cerune-native-build-v1", "success"]);
    assert_eq!([&manifest["executed"], &manifest["ssa"], &manifest["sources_included"]], [false; 3]);
    let files = "link-plan.json link-result.json link.result.json link.stderr.log link.stdout.log program program.ceir \
        program.link.map program.lir.txt program.machine.txt program.mir.txt program.o program.object-map.txt \
        program.origins.json program.origins.s runtime.json source-index.json version.result.json version.stderr.log \
        version.stdout.log";
    assert!(!text(&folder, "out/manifest.json").contains(' '));
    assert_eq!(manifest["artifacts"], json!(files.split(' ').collect::<Vec<_>>()));
    assert_eq!(names(&folder, "out").join(" ").replace(" manifest.json", ""), files);
    for name in ["program.link.map", "program.object-map.txt", "program.machine.txt"] {
        assert!(text(&folder, &format!("out/{name}")).contains("total"), "{name}");
    }
    assert!(cerune(&folder, line, &[LINUX]).failure().contains("already exists"));
    if cfg!(target_os = "linux") && can_take(Route::Native) {
        assert_eq!(folder.start("out/program", &[]).success(), "21\n");
    }
}

#[test]
fn it_takes_windows_ssa_and_sources() {
    let folder = Folder::with_main(PROGRAM);
    cerune(
        &folder,
        "build native main.ceru --ssa --include-sources --process-runtime unused.a -o out --target",
        &[WINDOWS],
    )
    .success();
    assert_eq!(json(&folder, "out/manifest.json")["executable"], "program.exe");
    assert!(folder.read("out/program.exe").starts_with(b"MZ"));
    assert_eq!(json(&folder, "out/sources.json")["files"][0]["text"], PROGRAM);
    assert!(text(&folder, "out/program.ssa.txt").starts_with("; Cerune scalar SSA"));
    for (file, command) in [("program.lir.txt", "emit-lir"), ("program.origins.s", "emit-asm --annotate-origins")] {
        let [used, unused] = ["--ssa", ""]
            .map(|way| cerune(&folder, &format!("{command} main.ceru {way} --target"), &[WINDOWS]).success());
        assert!(text(&folder, &format!("out/{file}")) == used && used != unused, "{file}");
    }
}

#[test]
fn a_compile_error_creates_nothing_and_a_link_error_keeps_the_records() {
    let folder = Folder::with_main("print(missing);");
    cerune(&folder, "build native main.ceru -o out --target", &[LINUX]).failure();
    assert_eq!(names(&folder, ""), ["main.ceru"]);

    folder.write("main.ceru", "extern fn nowhere_defined() -> i64;\nprint(nowhere_defined());");
    let said = cerune(&folder, "build native main.ceru -o out --target", &[LINUX]).failure();
    let manifest = json(&folder, "out/manifest.json");
    assert_eq!(manifest["status"], "failed");
    assert!(said.contains(manifest["error"].as_str().unwrap()), "{said}");
    assert!(folder.join("out/program.o").exists() && !folder.join("out/program").exists());
}

#[test]
fn it_refuses_what_it_does_not_take() {
    let folder = Folder::with_main(PROGRAM);
    let refuse = |words: &str| cerune(&folder, &format!("build native main.ceru -o out {words}"), &[]).failure();
    assert!(refuse("--link-timeout-seconds 0").contains("3600"));
    assert!(refuse("--watch").contains("--watch"));
    assert_eq!(names(&folder, ""), ["main.ceru"]);
}
