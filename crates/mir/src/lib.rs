//! Cerune's mid-level IR: order and ownership.
