//! The cases in `tests/lint`: each finding is marked, and the program with every fix applied gives the marked output.

use std::fs;

use libtest_mimic::Failed;
use serde_json::Value;

use crate::case::{Case, ENTRY};
use crate::support::Folder;

pub fn check(case: &Case) -> Result<(), Failed> {
    let folder = Folder::new();
    case.write_to(folder.path());
    let describe = |finding: &Value| {
        let file = finding["location"]["path"].as_str().unwrap().rsplit(['/', '\\']).next().unwrap();
        format!("{file}:{} {}", finding["location"]["line"], finding["rule"].as_str().unwrap())
    };
    let marked = case.marks("//~").flat_map(|mark| {
        mark.text
            .split("//")
            .next()
            .unwrap()
            .split_whitespace()
            .map(move |rule| format!("{}:{} {rule}", mark.file, mark.line))
    });
    let (found, marked): (Vec<_>, Vec<_>) = (findings(&folder)?.iter().map(describe).collect(), marked.collect());
    if found != marked {
        return Err(format!("expected {marked:?}, got:\n{}", folder.cerune(&["lint", ENTRY]).stderr).into());
    }
    if let Some(least) = case.mark("//! wasted") {
        let allocations = heap_count(&folder.cerune(&["run", ENTRY, "--heap-stats"]).stderr, "allocations=");
        assert!(allocations >= least.text.parse()?, "there are only {allocations} allocations");
    }

    while let Some(finding) = findings(&folder)?.into_iter().find(|finding| finding["fix"]["edits"][0].is_object()) {
        let path = folder.join(finding["location"]["path"].as_str().unwrap());
        let mut text = fs::read_to_string(&path)?;
        for edit in finding["fix"]["edits"].as_array().unwrap().iter().rev() {
            let [start, end] = ["start", "end"].map(|side| edit["location"][side].as_u64().unwrap() as usize);
            text.replace_range(start..end, edit["text"].as_str().unwrap());
        }
        fs::write(path, text)?;
    }
    let ran = folder.cerune(&["run", ENTRY, "--heap-stats"]);
    assert_eq!(ran.stdout, case.lines("//>"), "{}", ran.stderr);
    if let Some(most) = case.mark("//! allocations") {
        assert!(heap_count(&ran.stderr, "allocations=") <= most.text.parse()?, "{}", ran.stderr);
    }
    Ok(())
}

fn findings(folder: &Folder) -> Result<Vec<Value>, Failed> {
    let ran = folder.cerune(&["lint", ENTRY, "--diagnostic-format", "json"]);
    let findings = ran.stderr.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    if findings.iter().any(|finding| finding["severity"] != "warning") {
        return Err(folder.cerune(&["check", ENTRY]).stderr.into());
    }
    assert_eq!(ran.status, i32::from(!findings.is_empty()));
    Ok(findings)
}

fn heap_count(stats: &str, name: &str) -> u64 {
    stats.split_whitespace().find_map(|word| word.strip_prefix(name)?.parse().ok()).expect(stats)
}
