//! Tests of the `cerune` command as a user calls it.

pub mod support;
