//! The benchmarks in the style of closures and methods print what their twins do.

use std::fs::read_to_string;

use serde_json::{Map, Value};

use crate::support::{Folder, repository};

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
fn no_restyled_app_is_longer_than_its_rust_twin() {
    let lines = |path: String| read_to_string(repository(&path)).unwrap().lines().count();
    for (name, ..) in tiny_runs("apps") {
        let [ours, theirs] =
            [format!("bench/restyled/{name}/main.ceru"), format!("bench/apps/{name}/main.rs")].map(lines);
        assert!(ours <= theirs, "{name} has {ours} lines against {theirs}");
    }
}
