//! Object files and executables from Cerune's machine code.
