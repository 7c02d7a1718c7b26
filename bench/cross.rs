//! AArch64, as far as a machine of another kind can measure it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::Settings;
use crate::compile::{generate, shape};
use crate::kernels::{RUSTC, chosen};
use crate::race::{bench_folder, output_of, print_mean, race, timed};

const ARM: &str = "aarch64-unknown-linux-gnu";
const X64: &str = "x86_64-unknown-linux-gnu";

fn build(settings: &Settings, source: &Path, target: &str, work: &Path) -> Command {
    let mut command = Command::new(settings.cerune());
    command.arg("build-exe").arg(source).args(settings.flags()).args(["--target", target, "-o"]).arg(work.join(target));
    command
}

pub fn build_time(settings: &Settings, work: &Path) {
    generate(shape(settings), "ceru", &work.join("generated"), None);
    for (name, folder) in
        [("selfhost", bench_folder().with_file_name("selfhost")), ("generated", work.join("generated"))]
    {
        let [mut arm, mut x64] = [ARM, X64].map(|target| build(settings, &folder.join("main.ceru"), target, work));
        race(settings, name, || timed(&mut arm, ""), || timed(&mut x64, ""));
    }
}

/// It needs `qemu-aarch64`, `aarch64-linux-gnu-gcc`, and Rust's library for the target.
pub fn instructions(settings: &Settings, work: &Path) {
    let (plugin, log, peer) = (work.join("count.so"), work.join("count"), work.join("peer"));
    output_of(
        Command::new("cc").args(["-O2", "-shared", "-fPIC", "-o"]).arg(&plugin).arg(bench_folder().join("count.c")),
    );
    let mut ratios = Vec::new();
    for kernel in chosen(settings, "main.rs") {
        output_of(&mut build(settings, &kernel.source, ARM, work));
        let for_arm = ["--target", ARM, "-C", "linker=aarch64-linux-gnu-gcc", "-C", "target-feature=+crt-static"];
        output_of(
            Command::new(RUSTC[0]).args(&RUSTC[1..]).args(for_arm).arg(&kernel.their_source).arg("-o").arg(&peer),
        );
        let count = |program: &Path| {
            let mut command = Command::new("qemu-aarch64");
            command.args(["-d", "plugin", "-D"]).arg(&log).arg("-plugin").arg(&plugin).current_dir(work);
            let output = output_of(command.arg(program).arg(kernel.size.to_string()));
            (output, fs::read_to_string(&log).unwrap().parse::<f64>().unwrap() / 1e6)
        };
        let ((our_output, ours), (their_output, theirs)) = (count(&work.join(ARM)), count(&peer));
        assert_eq!(our_output, their_output, "{}", kernel.name);
        println!("{:16} {ours:10.1} M {theirs:10.1} M {:7.2}", kernel.name, ours / theirs);
        ratios.push(ours / theirs);
    }
    print_mean(&ratios);
}
