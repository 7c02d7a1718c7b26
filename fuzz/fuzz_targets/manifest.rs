//! Any text is a manifest or an error.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = cerune_project::Manifest::parse(cerune_project::MANIFEST, text.to_owned());
});
