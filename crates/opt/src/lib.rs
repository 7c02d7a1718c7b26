//! SSA form and the optimization passes of Cerune's portable IR.
