//! Takes a program down each route from source to a running process, and compares what it does.

pub mod behaviour;
mod culprit;
pub mod route;
pub mod strict;

use cerune_driver::{Error, Result};

pub use culprit::Culprit;
