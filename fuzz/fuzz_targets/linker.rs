//! Any bytes are an object, an archive or a shared library that links, or an error.
#![no_main]

use cerune_link::mixed::{Input, Output, link};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let inputs = [Input { name: "input".into(), bytes }];
    for output in [Output::Executable, Output::Shared("libinput.so")] {
        _ = link(&inputs, output);
    }
});
