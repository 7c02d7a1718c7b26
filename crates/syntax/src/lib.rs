//! Tokens and syntax trees of Cerune.
