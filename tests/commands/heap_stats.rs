//! The places that `--heap-stats` names.

use cerune::route::{Job, Route};

use crate::support::{CERUNE, Folder, can_take, run};

const PROGRAM: &str = "\
fn bumped(values: [i64]) -> [i64] {
    mut copy: = values;
    copy[0] += 1;
    return copy;
}
fn main() -> void {
    zeros: = array_repeat(0, 1000);
    for (round: in 0..10) {
        print(bumped(zeros)[0] + zeros[round]);
    }
    rows: = zeros[..50].map(fn(zero) {
        return array_repeat(zero, 500).len();
    });
    print(rows.len());
}
";

/// Each line after the record, without its column.
fn places(route: Route, folder: &Folder, flags: &[&str]) -> Vec<String> {
    let flags: Vec<_> = ["--heap-stats"].iter().chain(flags).map(Into::into).collect();
    let source = &folder.join("main.ceru");
    let job = Job { cerune: CERUNE.as_ref(), source, scratch: folder.path(), flags: &flags, file_root: None };
    let ran = match route {
        Route::Run | Route::RunMir => folder.cerune(&[route.name(), "main.ceru", "--heap-stats"]),
        _ => run(&mut route.prepare(&job).unwrap()),
    };
    assert!(ran.status == 0 && ran.stderr.starts_with("cerune: heap-v1 "), "{route}: {}", ran.stderr);
    ran.stderr.lines().skip(1).map(|line| line.rsplit_once(':').unwrap().0.to_owned()).collect()
}

#[test]
fn the_lines_that_copy_and_allocate_most_are_named() {
    let folder = Folder::with_main(PROGRAM);
    let expected = [
        "  duplicated 80000 bytes in 10 buffers at main.ceru:3",
        "  allocated 201200 bytes in 50 buffers at main.ceru:12",
        "  allocated 80240 bytes in 10 buffers at main.ceru:3",
        "  allocated 8024 bytes in 1 buffer at main.ceru:7",
    ];
    let routes = [Route::Run, Route::RunMir, Route::RunVm, Route::Native, Route::C, Route::Wasm];
    for route in routes.into_iter().filter(|&route| can_take(route)) {
        assert_eq!(places(route, &folder, &[])[..4], expected, "{route}");
    }
    if can_take(Route::Native) {
        assert_eq!(places(Route::Native, &folder, &["-O"])[0], expected[0]);
    }
}

#[test]
fn five_of_many_places_are_shown() {
    let lines = (1..=1200).map(|length| format!("sum += array_repeat(7u8, sum + {length})[..0].len();\n"));
    let folder = Folder::with_main(format!("mut sum: = 0;\n{}", String::from_iter(lines)));
    let expected: Vec<_> = (1197..=1201).rev().map(|line| format!("main.ceru:{line}")).collect();
    for route in [Route::Run, Route::RunVm] {
        let places = places(route, &folder, &[]);
        assert_eq!(Vec::from_iter(places.iter().filter_map(|line| line.rsplit(' ').next())), expected, "{route}");
    }
}

#[test]
fn a_format_for_programs_has_the_record_alone() {
    let words = ["run", "main.ceru", "--heap-stats", "--diagnostic-format", "runtime-v1"];
    assert_eq!(Folder::with_main(PROGRAM).cerune(&words).stderr.lines().count(), 1);
}
