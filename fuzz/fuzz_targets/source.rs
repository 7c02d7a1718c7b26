//! Any text is a program or has errors, in every tool.
#![no_main]

#[path = "../source_check.rs"]
mod source_check;

libfuzzer_sys::fuzz_target!(|text: &str| source_check::check(text));
