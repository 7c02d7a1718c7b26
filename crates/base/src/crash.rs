//! Lets an internal error name the function that was being compiled.

use std::sync::OnceLock;

static CULPRIT: OnceLock<String> = OnceLock::new();

/// Held while one function is worked on. It costs nothing unless a panic unwinds through it.
pub struct Blame<F: Fn() -> String>(pub F);

impl<F: Fn() -> String> Drop for Blame<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            CULPRIT.get_or_init(&self.0);
        }
    }
}

/// The innermost function that the first panic unwound through.
pub fn culprit() -> Option<&'static str> {
    CULPRIT.get().map(String::as_str)
}
