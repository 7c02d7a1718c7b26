//! The files and the manifest of a bundle.

use serde_json::{Value, json};

use super::{LINUX, PROGRAM, WINDOWS, cerune, json, names, text};
use crate::support::Folder;

fn observed(flags: &str) -> Folder {
    let folder = Folder::with_main(PROGRAM);
    let ran = cerune(&folder, &format!("observe main.ceru -o out {flags}"), &[]);
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (0, "", ""));
    folder
}

#[test]
fn a_plain_bundle_has_the_first_schema() {
    let folder = observed(&format!("--target {LINUX} --call-depth-limit 7 --string-heap-limit 99"));
    let expected = json!({
        "schema": "cerune-observation-v1",
        "cerune_version": "0.2.0",
        "target": LINUX,
        "string_heap_limit": 99,
        "array_heap_limit": null,
        "call_depth_limit": 7,
        "optimization_passes": [],
        "executed": false,
        "artifacts": {
            "sources": "sources.json",
            "hir": "program.ceir",
            "mir": "program.mir.txt",
            "assembly": "program.origins.s",
        },
        "origins": "origins.json",
        "explorer": "index.html",
    });
    assert_eq!(json(&folder, "out/manifest.json"), expected);
    let files = "index.html manifest.json origins.json program.ceir program.mir.txt program.origins.s sources.json";
    assert_eq!(names(&folder, "out").join(" "), files);
    assert_eq!(names(&folder, ""), ["main.ceru", "out"]);
}

#[test]
fn ssa_alone_has_the_third_schema_and_its_maps() {
    let folder = observed(&format!("--target {LINUX} --ssa"));
    let manifest = json(&folder, "out/manifest.json");
    assert_eq!(manifest["schema"], "cerune-observation-v3");
    assert_eq!(manifest["artifact_inputs"]["ssa_assembly"], "ssa_lowered_mir");
    let first = json!({
        "order": 0, "kind": "representation", "pass": "scalar-ssa-v1", "options": {},
        "input": "mir", "output": "ssa", "mapping": "ssa_mapping",
    });
    assert_eq!(manifest["transformations"][0], first);
    assert_eq!(manifest["transformations"][1]["pass"], "ssa-lower-v1");

    let [mir, ssa, map] = ["mir", "ssa", "ssa-map"].map(|name| text(&folder, &format!("out/program.{name}.txt")));
    let line_of = |text: &str, what: &str| text.lines().position(|line| line.contains(what)).unwrap() + 1;
    let node = mir.lines().find(|line| line.contains("= add.i64")).unwrap().rsplit_once("; ").unwrap().1;
    let related = format!("  {node}: {} -> {}\n", line_of(&mir, "= add.i64"), line_of(&ssa, "checked add"));
    assert!(map.contains(&related), "{related} is not in {map}");
}

#[test]
fn each_file_is_what_its_own_command_writes() {
    for target in [LINUX, WINDOWS] {
        let folder = observed(&format!("--target {target} --ssa --lir"));
        let manifest = json(&folder, "out/manifest.json");
        assert_eq!(manifest["schema"], "cerune-observation-v4");
        let commands = [
            ("sources", "emit-sources main.ceru".to_owned()),
            ("hir", "emit-ir main.ceru".to_owned()),
            ("mir", "emit-mir main.ceru".to_owned()),
            ("ssa", "emit-mir main.ceru --ssa".to_owned()),
            ("lir", format!("emit-lir main.ceru --target {target}")),
            ("ssa_lir", format!("emit-lir main.ceru --target {target} --ssa")),
            ("assembly", format!("emit-asm main.ceru --target {target} --annotate-origins")),
            ("ssa_assembly", format!("emit-asm main.ceru --target {target} --annotate-origins --ssa")),
        ];
        for (key, command) in commands {
            let file = format!("out/{}", manifest["artifacts"][key].as_str().unwrap());
            assert!(text(&folder, &file) == cerune(&folder, &command, &[]).success(), "{file} differs from {command}");
        }
        for key in manifest["artifacts"].as_object().unwrap().keys().filter(|key| *key != "sources") {
            assert!(manifest["artifacts"][manifest["artifact_inputs"][key].as_str().unwrap()].is_string(), "{key}");
        }
    }
}

#[test]
fn passes_are_saved_and_listed() {
    let folder = observed(&format!("--target {LINUX} --passes fold,inline"));
    let manifest = json(&folder, "out/manifest.json");
    assert_eq!(manifest["optimization_passes"], json!(["fold", "inline"]));
    let result =
        |order: usize| text(&folder, &format!("out/{}", manifest["pass_results"][order]["file"].as_str().unwrap()));
    assert_eq!(
        manifest["pass_results"][2],
        json!({ "order": 2, "pass": "inline", "file": "program.pass-02-inline.txt" })
    );
    assert!(result(0).contains(" = phi "));
    assert!(!result(1).contains("  inlined ") && result(2).contains("  inlined "));
}

#[test]
fn origins_lead_from_a_line_of_each_stage_to_the_source() {
    let folder = observed(&format!("--target {LINUX}"));
    let origins = json(&folder, "out/origins.json");
    assert_eq!(origins["files"][0], json!({ "id": 0, "name": "main.ceru" }));
    let source = |place: &[Value]| &PROGRAM[place[1].as_u64().unwrap() as usize..place[2].as_u64().unwrap() as usize];
    let wanted = [
        ("ast", "emit-ast main.ceru", "  index"),
        ("uir", "emit-uir main.ceru", "]   "),
        ("mir", "emit-mir main.ceru", "check_index"),
        ("pir", "emit-pir main.ceru --target x86_64-unknown-linux-gnu", "else array-index-out-of-bounds"),
        ("assembly", "emit-asm main.ceru --target x86_64-unknown-linux-gnu --annotate-origins", "jae"),
        ("bytecode", "emit-bytecode main.ceru", "check_index"),
        ("c", "emit-c main.ceru --annotate-origins", "CE_ARRAY_INDEX_OUT_OF_BOUNDS, "),
        ("qbe", "emit-qbe main.ceru --target x86_64-unknown-linux-gnu --annotate-origins", "$cerune.stop(w 11"),
    ];
    for (stage, command, instruction) in wanted {
        let listing = cerune(&folder, command, &[]).success();
        let is_wanted = |line: &str| line.contains(instruction) && !line.contains("type [");
        let line = listing.lines().position(is_wanted).unwrap_or_else(|| panic!("{stage}")) as u64 + 1;
        let mapped = origins["stages"].as_array().unwrap().iter().find(|one| one["stage"] == stage).unwrap();
        let holds = |run: &&Value| (run[0].as_u64()..=run[1].as_u64()).contains(&Some(line));
        let run = mapped["lines"].as_array().unwrap().iter().find(holds).unwrap().as_array().unwrap();
        assert_eq!(source(&run[3..]), "values[i]", "{stage}");
        if let Some(node) = run[2].as_u64() {
            assert_eq!(origins["nodes"][node as usize].as_array().unwrap()[..], run[3..], "{stage}");
        }
    }
}

#[test]
fn a_bundle_is_the_same_for_any_thread_count_and_folder() {
    let [one, other] =
        ["1", "3"].map(|threads| observed(&format!("--target {LINUX} --passes inline,fold -j {threads}")));
    for name in names(&one, "out") {
        assert!(one.read(&format!("out/{name}")) == other.read(&format!("out/{name}")), "{name}");
    }
}

#[test]
fn a_refusal_leaves_nothing_behind() {
    let folder = Folder::with_main(PROGRAM);
    folder.write("broken.ceru", "print(missing);");
    folder.write("taken/kept.txt", "kept");
    std::fs::create_dir(folder.join("empty")).unwrap();
    let before = names(&folder, "");
    let refusals = [
        ("main.ceru -o taken", "taken already exists"),
        ("main.ceru -o empty/", "already exists"),
        ("main.ceru -o main.ceru", "main.ceru already exists"),
        ("main.ceru -o missing/out", "its parent missing"),
        ("main.ceru -o main.ceru/out", "its parent main.ceru"),
        ("broken.ceru -o out", "missing"),
        ("absent.ceru -o out", "failed to read absent.ceru"),
        ("main.ceru", "--output"),
    ];
    for (words, expected) in refusals {
        let said = cerune(&folder, &format!("observe {words} --target {LINUX}"), &[]).failure();
        assert!(said.contains(expected), "{words}: {said}");
    }
    assert!(cerune(&folder, "observe main.ceru", &[]).failure().contains("--output"));
    assert!(cerune(&folder, "observe main.ceru -o out --target wasm32-wasip1", &[]).failure().contains("native code"));
    assert_eq!((names(&folder, ""), names(&folder, "taken")), (before, vec!["kept.txt".to_owned()]));
}

#[test]
fn programs_with_nothing_to_run_can_be_observed() {
    let library = "extern fn abs(x: i32) -> i32;\nexport fn size(x: i32) -> i32 { return abs(x); }\ntest \"#1\\n}\" {}";
    for program in ["", library] {
        let folder = Folder::with_main(program);
        cerune(&folder, "observe main.ceru -o out --target", &[LINUX]).success();
        assert!(!text(&folder, "out/program.mir.txt").contains("\n}("));
        assert_eq!(text(&folder, "out/program.ceir"), cerune(&folder, "emit-ir main.ceru", &[]).success());
    }
}

#[test]
fn a_trace_must_be_one_of_the_program() {
    let folder = Folder::with_main(PROGRAM);
    cerune(&folder, "run main.ceru --trace run.jsonl", &[]).success();
    let observe = |trace: &str| cerune(&folder, "observe main.ceru -o out --trace", &[trace, "--target", LINUX]);
    folder.write("empty.jsonl", "");
    assert!(observe("empty.jsonl").failure().contains("empty.jsonl: it is empty"));
    assert!(observe("main.ceru").failure().contains("line 1 is no `trace-v1` event"));
    assert!(observe("missing.jsonl").failure().contains("failed to read missing.jsonl"));
    folder.write("main.ceru", format!("// An edit.\n{PROGRAM}"));
    assert!(observe("run.jsonl").failure().contains("line 1 does not fit this program"));
    assert!(!folder.join("out").exists());

    // It changes nothing but the page.
    folder.write("main.ceru", PROGRAM);
    folder.write("saved.jsonl", format!("\u{feff}{}", text(&folder, "run.jsonl").replace('\n', "\r\n")));
    observe("saved.jsonl").success();
    let plain = observed(&format!("--target {LINUX}"));
    assert_eq!(text(&folder, "out/program.origins.s"), text(&plain, "out/program.origins.s"));
}

#[test]
fn a_trace_may_have_every_kind_of_event() {
    let folder = Folder::with_main(
        "fn half(n: i64) -> Option<i64> {
            if (n % 2 == 0) { return Some([n].first()? / 2); }
            return None;
        }
        if [4, 3].map(fn(n) => half(n))[0] is Some(n) && n > 1 { print(n / (n - 2)); }",
    );
    cerune(&folder, "run main.ceru --trace run.jsonl", &[]).failure();
    cerune(&folder, "observe main.ceru -O -o out --trace run.jsonl --target", &[LINUX]).success();
}
