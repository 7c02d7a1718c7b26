//! The executors that walk Cerune's HIR and MIR.
