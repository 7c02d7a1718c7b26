//! Run time, on the programs in one folder of `bench`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use cerune::route::{Job, Route};
use serde_json::{Map, Value};

use crate::Settings;
use crate::race::{bench_folder, output_of, print_mean, race, timed};

pub const PEERS: &[&str] = &["rust", "rust-avx2", "gcc", "clang", "tcc", "lua", "luajit", "python", "cerune"];
/// With the checks that Cerune has.
pub const RUSTC: &[&str] = &["rustc", "--edition", "2021", "-O", "-C", "overflow-checks=on", "-C", "panic=abort"];

/// The peer's source file, and the command that builds it, or else runs it. Cerune takes our own route.
fn peer(name: &str) -> (&'static str, &'static [&'static str], bool) {
    match name {
        "rust" | "rust-avx2" => ("main.rs", RUSTC, true),
        "gcc" => ("main.c", &["gcc", "-O2", "-ffp-contract=off"], true),
        "clang" => ("main.c", &["clang-19", "-O2", "-ffp-contract=off"], true),
        "cerune" => ("main.ceru", &[], false),
        "tcc" => ("main.c", &["tcc"], true),
        "lua" => ("main.lua", &["lua5.4"], false),
        "luajit" => ("main.lua", &["luajit", "-joff"], false),
        _ => ("main.py", &["python3"], false),
    }
}

/// The input of the programs that read one.
fn numbers(lines: u64) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..lines).map(|_| format!("{}\n", random.i32(..))).collect()
}

/// Lines of 40 to 130 bytes, as a server logs them.
fn log(lines: u64) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |index| {
        let path = "/café/menu".repeat(random.usize(..9));
        format!("2027-01-02T03:04:05Z {index:08} GET /{path} 200 {}\n", random.u32(..99_999))
    };
    (0..lines).map(line).collect()
}

/// Builds a twin that `bench/peers` lists.
fn with_crates(name: &str) -> Command {
    let (manifest, target) =
        (bench_folder().join("peers/Cargo.toml"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"));
    let mut cargo = Command::new(env!("CARGO"));
    output_of(
        cargo
            .args(["build", "--release", "--bin", name, "--manifest-path"])
            .arg(manifest)
            .arg("--target-dir")
            .arg(&target),
    );
    Command::new(target.join("release").join(name))
}

/// One program of a suite, at the chosen size.
pub struct Kernel {
    pub name: String,
    pub source: PathBuf,
    pub their_source: PathBuf,
    pub size: u64,
    pub needs_crates: bool,
    /// Where `kernels.json` gives no output, the peer's is the one expected.
    pub output: Option<String>,
}

/// The chosen programs that have a twin in the file `twin`.
pub fn chosen(settings: &Settings, twin: &str) -> Vec<Kernel> {
    let suite = settings.get::<String>("suite");
    // The restyled programs share the sizes, outputs and peers of the apps.
    let folder = bench_folder().join(if suite == "restyled" { "apps" } else { &suite });
    let kernels: Map<String, Value> = serde_json::from_slice(&fs::read(folder.join("kernels.json")).unwrap()).unwrap();
    let kernel = |(name, sizes): (String, Value)| {
        let run = &sizes[settings.get::<String>("size")];
        Kernel {
            source: bench_folder().join(&suite).join(&name).join("main.ceru"),
            their_source: folder.join(&name).join(twin),
            size: run["size"].as_u64().unwrap(),
            needs_crates: sizes["needs_crates"] == true,
            output: run["output"].as_str().map(str::to_owned),
            name,
        }
    };
    let is_chosen = |kernel: &Kernel| settings.selects(&kernel.name) && kernel.their_source.exists();
    kernels.into_iter().map(kernel).filter(is_chosen).collect()
}

pub fn measure(settings: &Settings, work: &Path) {
    let route = Route::from_name(&settings.get::<String>("route")).expect("--route names a route");
    let flags: Vec<OsString> = settings.flags().iter().map(Into::into).collect();
    let (file, tool, is_built) = peer(&settings.get::<String>("peer"));

    let mut ratios = Vec::new();
    for Kernel { name, source, their_source, size, needs_crates, output } in chosen(settings, file) {
        let (cerune, file_root) = (&settings.cerune(), Some(work));
        let job = Job { cerune, source: &source, scratch: work, flags: &flags, file_root };
        let mut ours = route.prepare(&job).unwrap();
        let their_work = tempfile::tempdir_in(work).unwrap();
        let mut theirs = match tool {
            [] => route.prepare(&Job { source: &their_source, scratch: their_work.path(), ..job }).unwrap(),
            [program, words @ ..] => {
                let mut command = Command::new(program);
                command.args(words).arg(their_source);
                command.args((settings.get::<String>("peer") == "rust-avx2").then_some("-Ctarget-cpu=x86-64-v3"));
                command
            }
        };
        if needs_crates && file == "main.rs" {
            theirs = with_crates(&name);
        } else if is_built {
            output_of(theirs.arg("-lm").arg("-o").arg(work.join("peer")));
            theirs = Command::new(work.join("peer"));
        }
        let input = work.join("input");
        let text = match name.split('_').next() {
            Some("read") => numbers(size),
            Some("stream") => log(size),
            _ => String::new(),
        };
        fs::write(&input, text).unwrap();
        let [ours, theirs] = [&mut ours, &mut theirs].map(|command| command.arg(size.to_string()).current_dir(work));
        let open = || File::open(&input).unwrap();
        let expected = output.unwrap_or_else(|| output_of(theirs.stdin(open())));
        let time = |command: &mut Command| timed(command.stdin(open()), &expected);
        ratios.push(race(settings, &name, || time(ours), || time(theirs)));
    }
    print_mean(&ratios);
}
