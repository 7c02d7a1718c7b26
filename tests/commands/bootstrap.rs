//! `cerune bootstrap`, its proofs, and the C runtime of images.

use std::process::Command;

use cerune::route::Route;

use crate::support::{CERUNE, Folder, Ran, can_take, repository, run, runs_everything, tool};

const SEED: &str = "bootstrap/stage1.wasm";

fn bootstrap_into(folder: &Folder, words: &[&str]) -> Ran {
    let mut command = Command::new(CERUNE);
    run(command.current_dir(repository("")).arg("bootstrap").args(words).arg("-o").arg(folder.join("out")))
}

fn runtime(folder: &Folder, words: &[&str]) -> Ran {
    run(&mut folder.command(folder.join("out/cerune-rt"), words))
}

#[test]
fn the_proofs_hold() {
    if !can_take(Route::C) || !can_take(Route::Wasm) || !can_take(Route::Native) {
        return;
    }
    let hosts = if runs_everything() { "native,vm,mir,ir,c,wasm,seed" } else { "native,wasm,seed" };
    let mut command = Command::new(CERUNE);
    // This may outlast the patience of `run`.
    let done = command.current_dir(repository("")).args(["bootstrap", "verify", "--host", hosts]).output().unwrap();
    let table = String::from_utf8_lossy(&done.stdout);
    assert!(done.status.success(), "{table}{}", String::from_utf8_lossy(&done.stderr));
    assert_eq!(table.matches("\nproved: ").count(), 3, "{table}");
}

#[test]
fn a_change_planted_in_the_seed_is_found() {
    if tool("git").is_none() || tool("tcc").is_none() || !can_take(Route::Native) {
        return;
    }
    let folder = Folder::new();
    for part in ["selfhost", "crates/stdlib", "bootstrap"] {
        for entry in walkdir::WalkDir::new(repository(part)).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix(repository("")).unwrap();
                folder.write(name.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
            }
        }
    }
    let git = |words: &[&str]| run(&mut folder.command("git", words)).success();
    git(&["init", "--quiet"]);
    git(&["add", "."]);
    assert!(folder.cerune(&["bootstrap", "update-seed"]).failure().contains("commit these first"));
    git(&[
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.org",
        "commit",
        "--no-gpg-sign",
        "--no-verify",
        "-m",
        "Begin",
    ]);
    folder.cerune(&["bootstrap", "update-seed"]).success();

    // The sources move on, so that those of the seed must come from its commit.
    folder.write("selfhost/help.ceru", [&folder.read("selfhost/help.ceru")[..], b"// Later.\n"].concat());
    // Programs from this seed get less stack. The compiler that it makes is unharmed, so chain 1 sees nothing.
    let (honest, planted) = (b"(7 << 20)", "(6 << 20)");
    let mut seed = folder.read(SEED);
    let remade = seed.clone();
    let at = seed.windows(honest.len()).position(|bytes| bytes == honest).unwrap();
    seed[at..][..honest.len()].copy_from_slice(planted.as_bytes());
    folder.write(SEED, seed);

    let mut command = folder.command(CERUNE, &["bootstrap", "verify", "--host", "native", "-o", "out"]);
    let error = run(command.env("CC", "tcc")).failure();
    assert!(error.contains("stage1.wasm is not what the sources of commit"), "{error}");
    assert!(String::from_utf8_lossy(&folder.read("out/seed/host/cerune2.c")).contains(planted));
    assert!(folder.read(&format!("out/remade/{SEED}")) == remade);
}

#[test]
fn a_stage_needs_the_earlier_ones_and_a_folder_of_its_own() {
    let folder = Folder::new();
    assert!(bootstrap_into(&folder, &["--stage", "genesis"]).failure().contains("run the stage host-1 first"));
    folder.write("out/notes", "mine");
    assert!(bootstrap_into(&folder, &[]).failure().contains("holds files that no bootstrap wrote"));
    assert_eq!(folder.read("out/notes"), b"mine");
    assert!(folder.cerune(&["bootstrap", "-o", "new"]).failure().contains("from the root of a checkout"));
}

#[test]
fn stages_run_alone_and_leave_a_working_compiler() {
    if !can_take(Route::C) {
        return;
    }
    let folder = Folder::with_main("fn six() -> i64 { return 6; }\nconst SIX: i64 = six();\nprint(SIX * 7);\n");
    for stage in ["host-1", "target-1", "host-2", "genesis", "target-2"] {
        assert!(bootstrap_into(&folder, &["--stage", stage]).success().contains(stage));
    }
    let compile = |source, image| {
        runtime(&folder, &["out/cerune.core", "build-image", source, "--lib", "out/crates/stdlib", "-o", image])
            .success()
    };
    compile("main.ceru", "cold.core");
    runtime(&folder, &["--save", "warm.core", "cold.core"]).success();
    folder.cerune(&["build-image", "main.ceru", "-o", "rust.core"]).success();
    for image in ["cold.core", "warm.core", "rust.core"] {
        assert_eq!(runtime(&folder, &[image]).success(), "42\n");
        assert_eq!(folder.cerune(&["run-image", image]).success(), "42\n");
    }

    folder.write("bad.ceru", "fn at(i: i64) -> i64 { return [1][i]; }\nconst LOST: i64 = at(1);\nprint(LOST);\n");
    compile("bad.ceru", "bad.core");
    for ran in [runtime(&folder, &["bad.core"]), folder.cerune(&["run-image", "bad.core"])] {
        assert!(ran.failure().starts_with("cerune: failed to initialize LOST of bad.ceru\n"));
    }
    assert!(runtime(&folder, &["out/cold.core", "emit-ir", "main.ceru"]).failure().contains("env=core"));
    refuses_damage(&folder, &folder.read("cold.core"));
}

fn refuses_damage(folder: &Folder, image: &[u8]) {
    let mut random = fastrand::Rng::with_seed(1);
    for at in (0..20).chain(std::iter::repeat_with(|| random.usize(..image.len())).take(20)) {
        let mut flipped = image.to_vec();
        flipped[at] ^= 0x10;
        for damaged in [&flipped, &image[..at]] {
            folder.write("damaged.core", damaged);
            assert!(
                runtime(folder, &["damaged.core"]).failure().starts_with("cerune: failed to run damaged.core: it is ")
            );
        }
    }
    // A right checksum does not excuse a register outside the window.
    let mut forged = cerune_vm::Image::decode(image).unwrap();
    forged.functions[0].code[0].b = u32::MAX;
    folder.write("forged.core", forged.encode());
    assert!(runtime(folder, &["forged.core"]).failure().contains("instruction 0 names no register"));
}
