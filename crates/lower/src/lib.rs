//! Lowers Cerune's MIR to the portable IR: layout and runtime calls.
