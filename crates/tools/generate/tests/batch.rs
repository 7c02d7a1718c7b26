//! Many runs in one process.

use std::process::Command;
use std::time::Duration;

use cerune_generate::Batch;
use cerune_routes::behaviour::End;
use cerune_routes::route::Route;

const GENERATE: &str = env!("CARGO_BIN_EXE_cerune-generate");

#[test]
fn a_batch_takes_its_ways_and_sums_them_up() {
    let ran = Command::new(GENERATE).args(["--batch", "--first", "100", "--count", "4"]).output().unwrap();
    let summary = String::from_utf8(ran.stdout).unwrap();
    assert!(ran.status.success(), "{summary}{}", String::from_utf8_lossy(&ran.stderr));
    for line in ["4 ran on: strict -O\n", "4 ran on: strict --passes\n", "4 programs from seed 100, 0 failed"] {
        assert!(summary.contains(line), "{summary}");
    }
}

#[test]
fn a_batch_goes_on_after_a_hang_a_crash_and_an_error() {
    let mut batch = Batch::new(GENERATE.into(), vec!["--serve".into()]).unwrap();
    let usual_patience = std::mem::replace(&mut batch.patience, Duration::from_millis(200));
    assert_eq!(batch.observe(Route::Run, &[], "while true {}").unwrap().end, End::Timeout);
    batch.patience = usual_patience;

    // A route that it lacks ends the server.
    let crashed = batch.observe(Route::Native, &[], "print(1);").unwrap();
    assert_eq!(crashed.end, End::Signal);
    assert!(crashed.errors.contains("cannot take the route `native`"), "{crashed:?}");

    assert!(batch.observe(Route::Strict, &[], "print(missing);").unwrap().errors.contains("`missing`"));
    let stopped = batch.observe(Route::Strict, &["-O".into()], "print(6 * 7); panic(\"no\");").unwrap();
    assert_eq!((stopped.end, stopped.output.as_slice()), (End::Status(1), &b"42\n"[..]));
    assert!(stopped.record.starts_with("runtime-v1 code=panic"), "{stopped:?}");
}
