//! What is spelt both in Rust and in Cerune agrees.

use cerune_base::{Platform, StopCode};
use cerune_stdlib::{HostFn, OsError, Runtime, module_names, options, source};

fn text(module: &str) -> &'static str {
    source(module, Platform::Hosted).unwrap_or_else(|| panic!("no module {module}"))
}

/// The names of the functions that a module declares with `prefix`.
fn functions<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    text.lines().filter_map(|line| line.strip_prefix(prefix)?.split(['(', '<']).next()).collect()
}

#[test]
fn every_named_function_exists() {
    let called = Runtime::ALL.iter().map(|function| (function.module(), function.name()));
    for (module, name) in called.chain(HostFn::ALL.iter().map(|function| (function.module(), function.name()))) {
        let is_declared = ["pub fn ", "fn "].iter().any(|prefix| functions(text(module), prefix).contains(&name));
        assert!(is_declared, "{module}::{name}");
    }
}

#[test]
fn every_platform_has_the_whole_os_layer() {
    for module in ["rt:os", "rt:disk", "rt:outside", "rt:grants", "rt:spawn", "rt:fork", "rt:thread"] {
        for &platform in Platform::ALL {
            let declared = functions(source(module, platform).unwrap(), "pub fn ");
            for name in functions(text(module), "pub fn ") {
                assert!(declared.contains(&name), "{module}::{name} on {platform}");
            }
        }
    }
}

#[test]
fn stop_codes_are_in_the_same_order() {
    let listed: String = StopCode::ALL.iter().map(|code| format!("    \"{code}\",\n")).collect();
    assert!(text("rt:stop").contains(&format!("= [\n{listed}];")));
}

#[test]
fn errors_have_the_same_numbers() {
    let errors = [
        (OsError::Other, "FAILED"),
        (OsError::NotFound, "NOT_FOUND"),
        (OsError::Exists, "EXISTS"),
        (OsError::Denied, "DENIED"),
        (OsError::NotDirectory, "NOT_DIRECTORY"),
        (OsError::IsDirectory, "IS_DIRECTORY"),
        (OsError::NotEmpty, "NOT_EMPTY"),
        (OsError::NoSpace, "NO_SPACE"),
        (OsError::BrokenPipe, "BROKEN_PIPE"),
        (OsError::NotRegular, "NOT_REGULAR"),
        (OsError::InvalidPath, "INVALID_PATH"),
        (OsError::OutsideRoot, "OUTSIDE_ROOT"),
        (OsError::TooLarge, "TOO_LARGE"),
        (OsError::TooManyFiles, "TOO_MANY_FILES"),
        (OsError::OtherDevice, "OTHER_DEVICE"),
        (OsError::NotSeekable, "NOT_SEEKABLE"),
        (OsError::NotProgram, "NOT_PROGRAM"),
        (OsError::NoResources, "NO_RESOURCES"),
        (OsError::Unsupported, "UNSUPPORTED"),
        (OsError::Closed, "CLOSED"),
        (OsError::TooLong, "TOO_LONG"),
        (OsError::Waiting, "WAITING"),
    ];
    for (error, name) in errors {
        assert!(text("rt:codes").contains(&format!(" {name}: i64 = {};", error as i64)), "{name}");
        let is_worded = |arm: &str| text("rt:codes").contains(&format!(" {arm} => \"{}\",", error.cause()));
        assert!(is_worded(name) || is_worded("_"), "{name}");
    }
}

#[test]
fn every_option_is_read() {
    use options::*;
    let all = [
        HEAP_STATS,
        STRING_HEAP_LIMIT,
        ARRAY_HEAP_LIMIT,
        CALL_DEPTH_LIMIT,
        ARGUMENT_COUNT_LIMIT,
        ARGUMENT_BYTE_LIMIT,
        TRACE,
        DEBUG,
    ];
    for option in all {
        assert!(module_names().any(|module| text(module).contains(&format!("build_option(\"{option}\""))), "{option}");
    }
}
