//! Every command, on inputs of rising size: a time that grows faster than its input shows in the last column.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Settings;
use crate::compile::generate;
use crate::race::{bench_folder, median};
use crate::shapes::SHAPES;

/// Each command without its file. `OUT` is a path that does not exist.
const COMMANDS: &[&str] = &[
    "check",
    "fmt -o OUT",
    "run",
    "run-mir",
    "run-vm",
    "build-exe -o OUT",
    "build-exe -g -o OUT",
    "build-exe -O -o OUT",
    "build-exe --target x86_64-pc-windows-msvc -o OUT",
    "build-exe --target wasm32-wasip1 -o OUT",
    "build-image -o OUT",
    "emit-ir -o OUT",
    "emit-mir -o OUT",
    "emit-pir -o OUT",
    "emit-lir -o OUT",
    "emit-asm -o OUT",
    "emit-obj --target x86_64-unknown-linux-gnu -o OUT",
    "emit-bytecode -o OUT",
    "emit-c -o OUT",
    "emit-llvm -o OUT",
    "emit-qbe -o OUT",
    "emit-wat -o OUT",
];

/// The median milliseconds. Whether the program is valid is the input's business, but a crash is not.
fn time(settings: &Settings, line: &str, entry: &Path, work: &Path) -> f64 {
    let output = work.join("output");
    let once = |_| {
        _ = fs::remove_file(&output);
        let mut command = Command::new(settings.cerune());
        command
            .args(line.split(' ').map(|word| if word == "OUT" { output.as_os_str() } else { word.as_ref() }))
            .arg(entry);
        let started = Instant::now();
        let done = command.stdout(Stdio::null()).output().unwrap();
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
        assert!(done.status.code().is_some() && !done.stderr.starts_with(b"cerune: internal"), "{command:?}: {done:?}");
        milliseconds
    };
    median((0..settings.get::<usize>("runs")).map(once))
}

/// `entries` rise tenfold in size at the end.
fn table(settings: &Settings, name: &str, entries: &[PathBuf], work: &Path) {
    for line in COMMANDS.iter().filter(|line| settings.selects(&format!("{name}: {line}"))) {
        let times: Vec<_> = entries.iter().map(|entry| time(settings, line, entry, work)).collect();
        let columns: String = times.iter().map(|time| format!("{time:9.1} ms")).collect();
        let growth =
            if let [.., smaller, larger] = times[..] { format!("{:7.1}x", larger / smaller) } else { String::new() };
        println!("{name:18} {:44}{columns}{growth}", line.trim_end_matches(" -o OUT"));
    }
}

pub fn on_usual_programs(settings: &Settings, work: &Path) {
    let root = bench_folder().join("..");
    let generated = [[10_000, 4, 1], [100_000, 32, 1]].map(|shape| {
        let folder = work.join(shape[0].to_string());
        generate(shape, "ceru", &folder, None);
        folder.join("main.ceru")
    });
    table(settings, "1, 10k, 100k lines", &[&[root.join("examples/hello.ceru")], &generated[..]].concat(), work);
    table(settings, "selfhost", &[root.join("selfhost/main.ceru")], work);
}

pub fn on_odd_shapes(settings: &Settings, work: &Path) {
    for shape in SHAPES {
        let entries = [shape.size / 10, shape.size].map(|size| {
            let folder = work.join(format!("{} {size}", shape.name));
            fs::create_dir(&folder).unwrap();
            (shape.write)(size, &folder);
            folder.join("main.ceru")
        });
        table(settings, shape.name, &entries, work);
    }
}
