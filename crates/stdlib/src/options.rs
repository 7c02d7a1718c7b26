//! The `build_option`s through which compile flags reach bundled code. None of them need be read.

/// `bool`, false by default: `--heap-stats`.
pub const HEAP_STATS: &str = "cerune.heap_stats";
/// `i64`, -1 (none) by default: `--string-heap-limit`.
pub const STRING_HEAP_LIMIT: &str = "cerune.string_heap_limit";
/// `i64`, -1 (none) by default: `--array-heap-limit`.
pub const ARRAY_HEAP_LIMIT: &str = "cerune.array_heap_limit";
/// `i64`: `--call-depth-limit`. Only [`crate::Runtime::Enter`] reads it.
pub const CALL_DEPTH_LIMIT: &str = "cerune.call_depth_limit";
/// `i64`, 4096 by default: `--argument-count-limit`.
pub const ARGUMENT_COUNT_LIMIT: &str = "cerune.argument_count_limit";
/// `i64`, 1048576 by default: `--argument-byte-limit`.
pub const ARGUMENT_BYTE_LIMIT: &str = "cerune.argument_byte_limit";
/// `bool`, false by default: `--with-trace`.
pub const TRACE: &str = "cerune.trace";
/// `bool`, false by default: `-g`.
pub const DEBUG: &str = "cerune.debug";
/// `bool`, false by default: the x86-64 back end makes the code, and so supplies the table of calls.
pub const NATIVE: &str = "cerune.native";
/// `bool`, false by default: the back end supplies the vector searches of `rt:bytes`.
pub const VECTOR_SEARCH: &str = "cerune.vector_search";
/// `bool`, false by default: the output is an object or library.
pub const LIBRARY: &str = "cerune.library";
/// `bool`, false by default: there is no system, and `main` returns to its caller.
pub const FREESTANDING: &str = "cerune.freestanding";
/// `bool`, false by default: user code declares an `extern fn`.
pub const CALLS_C: &str = "cerune.calls_c";
/// `bool`, false by default: user code may print, and has an `extern fn`, an `export fn` or no system.
pub const SHARES_OUTPUT: &str = "cerune.shares_output";
/// `bool`, true by default: user code may open a file for writing, which a stop or an exit must then flush.
pub const WRITES_FILES: &str = "cerune.writes_files";
/// `bool`, false by default: the program imports `std:parallel`.
pub const PARALLEL: &str = "cerune.parallel";
/// `bool`, false by default: its parallel work runs on several threads.
pub const THREADS: &str = "cerune.threads";
/// `bool`, false by default: C may call the exports from several threads, each of which then has a state of its own.
pub const SERVES_THREADS: &str = "cerune.serves_threads";
