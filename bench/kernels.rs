//! Run time, on the programs in `bench/kernels` or `bench/library`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use cerune::route::{Job, Route};
use serde_json::{Map, Value};

use crate::Settings;
use crate::race::{bench_folder, output_of, race, timed};

pub const PEERS: &[&str] = &["rust", "gcc", "clang", "tcc", "lua", "luajit", "python"];

/// The peer's source file, and the command that builds it, or else runs it.
fn peer(name: &str) -> (&'static str, &'static [&'static str], bool) {
    match name {
        "rust" => {
            ("main.rs", &["rustc", "--edition", "2021", "-O", "-C", "overflow-checks=on", "-C", "panic=abort"], true)
        }
        "gcc" => ("main.c", &["gcc", "-O2", "-ffp-contract=off"], true),
        "clang" => ("main.c", &["clang-19", "-O2", "-ffp-contract=off"], true),
        "tcc" => ("main.c", &["tcc"], true),
        "lua" => ("main.lua", &["lua5.4"], false),
        "luajit" => ("main.lua", &["luajit", "-joff"], false),
        _ => ("main.py", &["python3"], false),
    }
}

pub fn measure(settings: &Settings, work: &Path) {
    let folder = bench_folder().join(settings.get::<String>("suite"));
    let kernels: Map<String, Value> =
        serde_json::from_slice(&std::fs::read(folder.join("kernels.json")).unwrap()).unwrap();
    let route = Route::from_name(&settings.get::<String>("route")).expect("--route names a route");
    let flags: Vec<OsString> = settings.flags().iter().map(Into::into).collect();
    let (file, tool, is_built) = peer(&settings.get::<String>("peer"));

    let mut logarithms = Vec::new();
    for (name, sizes) in
        kernels.iter().filter(|(name, _)| settings.selects(name) && folder.join(name).join(file).exists())
    {
        let run = &sizes[settings.get::<String>("size")];
        let (size, expected) = (run["size"].to_string(), run["output"].as_str().unwrap());
        let source = folder.join(name).join("main.ceru");
        let job = Job { cerune: &settings.cerune(), source: &source, scratch: work, flags: &flags, file_root: None };
        let mut ours = route.prepare(&job).unwrap();
        let mut theirs = Command::new(tool[0]);
        theirs.args(&tool[1..]).arg(source.with_file_name(file));
        if is_built {
            output_of(theirs.arg("-lm").arg("-o").arg(work.join("peer")));
            theirs = Command::new(work.join("peer"));
        }
        let (ours, theirs) = (ours.arg(&size), theirs.arg(&size));
        logarithms.push(race(settings, name, || timed(ours, expected), || timed(theirs, expected)).ln());
    }
    println!("geometric mean {:35.2}", (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
}
