//! `std:json` takes any text without a stop, and means by it what `serde_json` does.
//!
//! It runs in a child, as optimized native code. So it is the coverage of `serde_json` that guides the search.
#![no_main]

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use cerune_base::{Platform, Target};
use cerune_driver::{Compilation, Options, Passes};
use serde_json::Value;

static CHILD: LazyLock<Mutex<(ChildStdin, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let usual = Options::new("/cerune-fuzz/main.ceru");
    let options = Options { platform: Some(Platform::Linux), is_native: true, passes: Passes::Standard, ..usual };
    let mut compilation = Compilation::new(options);
    compilation.set_text(&compilation.entry_path(), Some(include_str!("json.ceru").to_owned()));
    let build = || compilation.update().map(<[_]>::len).and_then(|_| compilation.executable(Target::Linux));
    let bytes = cerune_system::with_workers(None, build).expect("a thread starts").expect("the program builds");
    let folder = tempfile::tempdir().expect("there is room");
    let path = folder.path().join("rewrite");
    std::fs::write(&path, bytes)
        .and_then(|()| std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)))
        .unwrap();
    let child = Command::new(path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
    Mutex::new((child.stdin.unwrap(), BufReader::new(child.stdout.unwrap())))
});

/// An integer past `i64` is a float to us.
fn as_we_read_it(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_u64() && !number.is_i64() => *value = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(as_we_read_it),
        Value::Object(members) => members.values_mut().for_each(as_we_read_it),
        _ => {}
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (questions, answers) = &mut *CHILD.lock().unwrap();
    let hexadecimal: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
    questions.write_all((hexadecimal + "\n").as_bytes()).expect("the child is there");
    let mut answer = String::new();
    assert!(answers.read_line(&mut answer).unwrap() > 0, "the child has stopped");
    // It refuses a byte-order mark, and far less nesting than we take.
    match serde_json::from_str::<Value>(text.strip_prefix('\u{FEFF}').unwrap_or(text)) {
        Ok(mut theirs) => {
            as_we_read_it(&mut theirs);
            let mut ours = serde_json::from_str(&answer).expect("the answer is JSON");
            as_we_read_it(&mut ours);
            assert_eq!(ours, theirs, "{answer}");
        }
        Err(error) => assert!(answer.starts_with('!') || error.to_string().contains("recursion"), "{answer}: {error}"),
    }
});
