//! Into SSA form and out of it.

mod coalesce;
mod construct;
mod export;

pub(crate) use construct::construct;
pub(crate) use export::{leave_ssa, with_phis};
