//! The sources of Cerune's standard library and runtime.
