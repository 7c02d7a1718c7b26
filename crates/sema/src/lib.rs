//! Semantic analysis of Cerune: names, types, constants and instances.
