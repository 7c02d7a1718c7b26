//! Runs the stages of cerune: loading, scheduling, rebuilding and reporting.
