//! How much memory a program takes, as Linux counts it.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use cerune::route::Route;

use super::{every_platform, program};
use crate::support::{Folder, run};

const MB: u64 = 1 << 20;

/// `work` runs only if the program has an argument. It then prints until its pipe is full, and so waits to be measured.
fn measured(declarations: &str, work: &str) -> Folder {
    Folder::with_main(format!(
        r#"import "std:array" as array; import "std:env" as env; import "std:file" as file;
        import "std:io" as io; import "std:text" as text;
        {declarations}
        fn work() -> i64 {{ {work} }}
        print(if env::arg_count() > 0 {{ work() }} else {{ 0 }});
        while true {{ print(text::repeat(" ", 1000)); }}"#
    ))
}

/// The result of the work, and what it adds to the peak of resident memory.
fn growth(route: Route, folder: &Folder, input: &[u8]) -> (u64, u64) {
    let mut command = program(route, folder, &[]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut measure = |words: &[&str], input: &[u8]| {
        let mut child = command.args(words).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let (mut output, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut line).unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        drop(output);
        child.wait().unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        (line.trim().parse::<u64>().unwrap(), peak.unwrap().trim().parse::<u64>().unwrap() << 10)
    };
    let ((_, idle), (result, peak)) = (measure(&[], b""), measure(&["work"], input));
    (result, peak.saturating_sub(idle))
}

/// `work` gives the most bytes that were live.
#[track_caller]
fn assert_bounded(routes: impl Iterator<Item = Route>, declarations: &str, work: &str) {
    let folder = measured(declarations, work);
    for route in routes {
        let (live, taken) = growth(route, &folder, b"");
        assert!((live / 2..live * 3 / 2 + 16 * MB).contains(&taken), "{route}: {taken} bytes for {live}");
    }
}

const FILL: &str = "fn fill(size: i64, bytes: i64) -> [[u8]] {
    mut all: [[u8]] = [];
    for (i: in 0..bytes / size) { array::push(&all, array_repeat(1u8, size - 24)); }
    return all;
}";

#[test]
fn memory_freed_at_one_size_serves_any_other() {
    let work =
        "for (size: in [240, 256, 900, 3000, 10000, 30000, 100000, 300000, 2000000, 248]) { _ = fill(size, 8000000); }
        return 8000000;";
    assert_bounded(every_platform(), FILL, work);
}

#[test]
fn small_blocks_serve_other_small_sizes() {
    let work = "for (size: in [400, 500, 600, 700, 800, 900, 1000]) { _ = fill(size, 6000000); }
        return 6000000;";
    assert_bounded(every_platform(), FILL, work);
}

#[test]
fn arrays_take_the_same_bytes_on_every_platform() {
    let folder = Folder::with_main(
        r#"import "std:array" as array;
        type Pixel { r: u8, g: u8, b: u8 }
        mut image: = array_repeat(Pixel { r: 1, g: 2, b: 3 }, 1000);
        array::push(&image, image[0]);
        mut levels: [Option<u16>] = [];
        for (level: in 0..5u16) { array::push(&levels, Option::Some { value: level }); }
        print(array_len(image) + array_len(levels));"#,
    );
    // Two headers, 2,000 pixels and 8 options.
    let expected = format!("cerune: heap-v1 allocations=4 duplications=0 live=0 peak={}", 2 * 24 + 2000 * 3 + 8 * 4);
    for route in every_platform().chain([Route::RunMir]) {
        let ran = run(&mut program(route, &folder, &["--heap-stats"]));
        assert_eq!(ran.stderr.lines().next(), Some(&*expected), "{route}");
    }
}

#[test]
fn rows_that_grow_together_reuse_what_they_leave() {
    let work = r#"mut rows: = array_repeat("", 300);
        piece: = text::repeat("x", 4000);
        for (round: in 0..25) { for (i: in 0..300) { rows[i] = piece + rows[i]; } }
        return 300 * byte_len(rows[0]);"#;
    assert_bounded(every_platform(), "", work);
}

#[test]
fn a_few_survivors_do_not_hold_their_regions() {
    let work = "mut kept: [[u8]] = [];
        for (i: i64, row: in fill(20000, 60000000)) { if i % 50 == 0 { array::push(&kept, row); } }
        return array_len(array_repeat(1u8, 60000000)) + 20000 * array_len(kept);";
    // WebAssembly has no way to give up part of its memory, and `run` leaves blocks of this size to the system.
    assert_bounded(every_platform().filter(|route| !matches!(route, Route::Wasm | Route::Run)), FILL, work);
}

#[test]
fn a_large_free_block_serves_smaller_ones() {
    let work = "mut total: = array_len(array_repeat(1u8, 50000000));
        for (i: in 0..3) { total += array_len(fill(200000 + i * 100000, 45000000)); }
        return total;";
    assert_bounded(every_platform(), FILL, work);
}

#[test]
fn long_input_is_held_once() {
    // Characters of three bytes lie across any boundary of a power of two.
    let input = "日本語".repeat(7 * MB as usize);
    let readers = [
        ("return array_len(io::read_all());", input.as_bytes()),
        (r#"return match file::read("long") { Result::Ok { value } => byte_len(value), _ => -1 };"#, b""),
    ];
    for (work, piped) in readers {
        let folder = measured("", work);
        folder.write("root/long", if piped.is_empty() { &input } else { "" });
        for route in every_platform() {
            let (length, taken) = growth(route, &folder, piped);
            assert_eq!(length, input.len() as u64, "{route}");
            assert!(taken < length + 24 * MB, "{route}: {taken} bytes for `{work}`");
        }
    }
}

/// Blocks of every kind come, grow and go at random, in waves that leave pages and regions empty. Each holds a number
/// of its own, so an overlap or a lost copy shows.
const CHURN: &str = r#"import "std:array" as array;
fn next(inout seed: u64, below: i64) -> i64 {
    seed = seed *% 6364136223846793005 +% 1442695040888963407;
    return i64(seed >> 33) % below;
}
fn check(row: [u32], mark: u32) -> void {
    length: = array_len(row);
    for (mut at: = 0; at < length; at += 1 + at / 4) { assert(row[at] == mark && row[length - 1 - at] == mark); }
}
mut seed: u64 = 1;
mut rows: [[u32]] = array_repeat::<[u32]>([], 3000);
mut marks: = array_repeat(0u32, 3000);
for (wave: in 0..24) {
    bits: = 4 + next(&seed, 18);
    for (step: in 0..if bits < 12 { 9000 } else { 9000 >> bits - 12 }) {
        slot: = next(&seed, 3000 >> bits / 3);
        check(rows[slot], marks[slot]);
        length: = next(&seed, 1 << bits - next(&seed, 4));
        if next(&seed, 3) == 0 {
            array::extend(&rows[slot], array_repeat(marks[slot], length));
        } else {
            marks[slot] = if step % 4 == 0 { 0 } else { u32(wave * 9000 + step) };
            rows[slot] = array_repeat(marks[slot], length);
        }
    }
    for (slot: in 0..3000) {
        check(rows[slot], marks[slot]);
        if next(&seed, 8) != 0 { rows[slot] = []; }
    }
}"#;

#[test]
fn blocks_never_overlap() {
    let folder = Folder::with_main(CHURN);
    // The machine is slow in a debug build, and differs from WebAssembly only below the allocator.
    for route in every_platform().filter(|&route| route != Route::RunVm || crate::support::runs_everything()) {
        let ran = run(&mut program(route, &folder, &["--heap-stats"]));
        assert!(ran.status == 0 && ran.stderr.contains(" live=0 "), "{route}: {}", ran.stderr);
    }
}
