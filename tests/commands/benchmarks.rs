//! The benchmarks in the style of closures and methods print what their twins do.

use std::fs::read_to_string;

use cerune::route::Route;
use serde_json::{Map, Value};

use crate::support::{Folder, can_take, repository, run, tool};

const RUN_MODULE: &str = r#"
    import { readFileSync } from "node:fs";
    import { WASI } from "node:wasi";
    const wasi = new WASI({ version: "preview1", args: process.argv.slice(1) });
    wasi.start((await WebAssembly.instantiate(readFileSync("main.wasm"), wasi.getImportObject())).instance);
"#;

/// The size and output of each program's smallest run.
fn tiny_runs(suite: &str) -> Vec<(String, String, String)> {
    let text = read_to_string(repository(&format!("bench/{suite}/kernels.json"))).unwrap();
    let programs: Map<String, Value> = serde_json::from_str(&text).unwrap();
    let run = |(name, sizes): (String, Value)| {
        (name, sizes["tiny"]["size"].to_string(), sizes["tiny"]["output"].as_str().unwrap().to_owned())
    };
    programs.into_iter().map(run).collect()
}

fn check_outputs(suite: &str, twins: &str) {
    for (name, size, output) in tiny_runs(twins) {
        let source = repository(&format!("bench/{suite}/{name}/main.ceru"));
        for flags in [&[][..], &["-O"]] {
            let words = [&["run-native", source.to_str().unwrap()], flags, &["--", &size]].concat();
            assert_eq!(Folder::new().cerune(&words).success(), output, "{name} {flags:?}");
        }
    }
}

#[test]
fn restyled_apps_print_what_the_apps_do() {
    check_outputs("restyled", "apps");
}

#[test]
fn closures_print_what_rust_does() {
    check_outputs("closures", "closures");
}

#[test]
fn tools_print_what_rust_does() {
    check_outputs("tools", "tools");
}

#[test]
fn loops_print_the_same_with_the_vectors_of_webassembly() {
    let (Some(wat2wasm), true) = (tool("wat2wasm"), can_take(Route::Wasm)) else { return };
    for (name, size, output) in tiny_runs("loops") {
        let folder = Folder::with_main(read_to_string(repository(&format!("bench/loops/{name}/main.ceru"))).unwrap());
        let cerune = |line: &str| folder.cerune(&Vec::from_iter(line.split(' '))).success();
        cerune("emit-wat main.ceru -O --cpu simd128 -o main.wat");
        assert!(String::from_utf8_lossy(&folder.read("main.wat")).contains("v128.load"), "{name}");
        cerune("build-exe main.ceru -O --cpu simd128 --target wasm32-wasip1");
        run(&mut folder.command(&wat2wasm, &["main.wat", "-o", "assembled.wasm"])).success();
        assert!(folder.read("main.wasm").starts_with(&folder.read("assembled.wasm")), "{name}");
        folder.write("run.mjs", RUN_MODULE);
        assert_eq!(run(&mut folder.command("node", &["--no-warnings", "run.mjs", &size])).success(), output, "{name}");
    }
}

#[test]
fn no_restyled_app_is_longer_than_its_rust_twin() {
    let lines = |path: String| read_to_string(repository(&path)).unwrap().lines().count();
    for (name, ..) in tiny_runs("apps") {
        let [ours, theirs] =
            [format!("bench/restyled/{name}/main.ceru"), format!("bench/apps/{name}/main.rs")].map(lines);
        assert!(ours <= theirs, "{name} has {ours} lines against {theirs}");
    }
}
