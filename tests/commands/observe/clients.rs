//! The calls that the Tint-St editor makes, on a source that is a dot-file.

use std::collections::BTreeSet;

use super::{LINUX, PROGRAM, WINDOWS, cerune, json, text};
use crate::support::Folder;

const LIMITS: [&str; 4] = ["--string-heap-limit", "67108864", "--array-heap-limit", "67108864"];

fn with_draft(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write(".draft.ceru", text);
    folder
}

#[test]
fn the_calls_for_running_work() {
    let folder = with_draft(PROGRAM);
    for command in ["run", "run-mir", "run-mir --ssa", "run-vm"] {
        let ran = cerune(&folder, &format!("{command} .draft.ceru"), &LIMITS);
        assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (0, "21\n", ""), "{command}");
    }
    assert_eq!(cerune(&folder, "check .draft.ceru", &[]).success(), "OK .draft.ceru\n");
    cerune(&folder, "emit-sources .draft.ceru -o sources.json", &[]).success();
    assert_eq!(json(&folder, "sources.json")["files"][0]["name"], ".draft.ceru");

    let said = cerune(&with_draft("\nprint(missing);"), "check .draft.ceru", &[]).failure();
    assert!(said.starts_with("cerune: ") && said.lines().next().unwrap().ends_with(" at 2:7"), "{said}");
}

#[test]
fn the_calls_for_viewing_work_for_both_targets() {
    for target in [LINUX, WINDOWS] {
        let folder = with_draft(PROGRAM);
        let call = |words: &str| cerune(&folder, &words.replacen(' ', " .draft.ceru ", 1), &LIMITS).success();
        call(&format!("observe --ssa --lir --target {target} -o bundle"));
        let manifest = json(&folder, "bundle/manifest.json");
        assert_eq!(manifest["artifacts"].as_object().unwrap().len(), 11);
        for file in manifest["artifacts"].as_object().unwrap().values() {
            assert_ne!(text(&folder, &format!("bundle/{}", file.as_str().unwrap())), "");
        }
        for words in ["emit-c ", "emit-wat ", "emit-bytecode "] {
            assert!(call(words).contains("total"), "{words}");
        }
        for words in ["emit-c", "emit-llvm", "emit-qbe", "emit-lir", "emit-lir --ssa", "emit-asm"] {
            assert!(call(&format!("{words} --target {target}")).contains("total"), "{words}");
        }
        let start = PROGRAM.find("values[i]").unwrap();
        let marker = format!(" bytes {start}..{}\n", start + "values[i]".len());
        for words in ["emit-llvm", "emit-asm", "emit-asm --ssa"] {
            let listing = call(&format!("{words} --target {target} --annotate-origins"));
            assert!(listing.contains("cerune-origin: #") && listing.contains(&marker), "{words}");
        }
        for words in ["emit-obj", "emit-obj --ssa"] {
            call(&format!("{words} --target {target} --annotate-origins -o draft.o"));
            assert!(String::from_utf8_lossy(&folder.read("draft.o")).contains("cerune_origin_n"), "{words}");
        }
    }
}

#[test]
fn only_the_users_code_is_marked_and_it_comes_first() {
    let source = "fn last<T>(all: [T]) -> T { return all[all.len() - 1]; }\n\
                  mut all: [i64] = [3, 1];\nall.sort();\nall.push(2);\nprint(last(all));\n";
    let folder = with_draft(source);
    let hir = cerune(&folder, "emit-ir .draft.ceru", &[]).success();
    let number = |rest: &str| rest.split([' ', '_']).next().unwrap().parse::<u32>().unwrap();
    for passes in ["", "-O"] {
        let call = |command: &str| {
            cerune(&folder, &format!("{command} .draft.ceru {passes} --annotate-origins --target {LINUX}"), &[])
                .success()
        };
        for listing in ["emit-asm", "emit-llvm"].map(call) {
            let marks: Vec<_> =
                listing.lines().filter_map(|line| Some(line.split_once("cerune-origin: #")?.1)).collect();
            let is_users = |mark: &&str| !mark.contains("file=") && hir.contains(&format!("#{} ", number(mark)));
            assert!(!marks.is_empty() && marks.iter().all(is_users), "{marks:?}");
            assert!(listing.rfind("cerune-origin: #") < listing.find("synthetic=entry"));
        }
        call("emit-obj -o draft.o");
        let symbols = |text: &str| text.split("cerune_origin_n").skip(1).map(number).collect::<BTreeSet<_>>();
        assert_eq!(symbols(&String::from_utf8_lossy(&folder.read("draft.o"))), symbols(&call("emit-asm")));
    }
}
