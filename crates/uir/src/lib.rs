//! Cerune's untyped IR, the unit of incremental work.
