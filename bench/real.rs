//! Compile time, on programs that were written to be used, against as many lines of generated C.
//!
//! Copies of the programs are joined into one of the size asked for. Each copy is compiled for itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::Settings;
use crate::compile::{generate, our_build, shape, their_build};
use crate::race::{bench_folder, race, timed};

pub fn measure(settings: &Settings, work: &Path) {
    let [lines, files, _] = shape(settings);
    let chosen = settings.paths("programs");
    if !chosen.is_empty() {
        return row(settings, "chosen", &chosen, [lines, files], work);
    }
    let entries = fs::read_dir(bench_folder().join("apps")).unwrap();
    let mut apps: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    apps.sort();
    let rows = [
        ("selfhost", vec![bench_folder().with_file_name("selfhost")], [lines, files]),
        ("apps", apps, [lines, files]),
        ("json alone", vec![bench_folder().join("apps/json")], [1, 1]),
    ];
    for (name, programs, size) in rows {
        if settings.selects(name) {
            row(settings, name, &programs, size, &work.join(name));
        }
    }
}

fn row(settings: &Settings, name: &str, programs: &[PathBuf], [least_lines, files]: [usize; 2], work: &Path) {
    let lines = multiply(programs, least_lines, &work.join("ceru"));
    let sources = generate([lines, files, settings.get("seed")], "c", &work.join("c"), None);
    let mut ours = our_build(settings, work);
    let mut theirs = their_build(&settings.get::<String>("peer"), &sources, work);
    race(settings, name, || timed(&mut ours, ""), || timed(&mut theirs, ""));
    timed(&mut Command::new(work.join("ours")), "ready\n");
}

/// Writes a program that can reach the `main` of each copy, and gives the number of lines in the copies.
fn multiply(programs: &[PathBuf], least_lines: usize, folder: &Path) -> usize {
    let mut imports = "import \"std:env\" as env;\n".to_owned();
    let (mut calls, mut lines) = (String::new(), 0);
    for (program, number) in programs.iter().cycle().zip(1..) {
        lines += copy_as_module(program, &folder.join(format!("p{number}")));
        imports += &format!("import \"p{number}/main.ceru\" as p{number};\n");
        calls += &format!("if env::arg_count() == {number} {{ p{number}::main(); }}\n");
        if lines >= least_lines {
            break;
        }
    }
    fs::write(folder.join("main.ceru"), imports + &calls + "print(\"ready\");\n").unwrap();
    lines
}

/// Makes its `main` public, and gives its number of lines.
fn copy_as_module(program: &Path, folder: &Path) -> usize {
    let mut lines = 0;
    for entry in WalkDir::new(program) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "ceru") {
            let text = fs::read_to_string(&path).unwrap().replace("\nfn main(", "\npub fn main(");
            let copy = folder.join(path.strip_prefix(program).unwrap());
            lines += text.lines().count();
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, text).unwrap();
        }
    }
    assert!(lines > 0, "{} holds no Cerune", program.display());
    lines
}
