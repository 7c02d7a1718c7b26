//! The bundled sources, by module name.

use cerune_base::Platform;

/// Declares `Option` and `Result` for every file.
pub const PRELUDE: &str = "rt:prelude";

/// The modules whose functions are the methods of arrays, of strings and of numbers.
pub const METHOD_MODULES: [&str; 3] = ["std:array", TEXT_MODULE, "std:math"];

/// A slice of a string calls its `slice`.
pub const TEXT_MODULE: &str = "std:text";

/// What the format of a hole calls.
pub const FORMAT_MODULE: &str = "rt:format";

/// The module and name of the type of an open file. An array of it is freed by that module's `free`, which closes it.
pub const OPEN_FILE: (&str, &str) = ("rt:stream", "Open");

/// The module whose programs `--process-config` registers.
pub const RUN_MODULE: &str = "std:process::run";

pub const PARALLEL_MODULE: &str = "std:parallel";

/// What runs before a program that can use [`RUN_MODULE`], once its settings are read.
pub const CHECK_REGISTRY: (&str, &str) = ("rt:registry", "check");

macro_rules! modules {
    ($($name:literal => $path:literal,)*) => {
        &[$(($name, include_str!(concat!("../", $path, ".ceru"))),)*]
    };
}

const PORTABLE: &[(&str, &str)] = modules! {
    "rt:access" => "rt/access",
    "rt:arguments" => "rt/arguments",
    "rt:array" => "rt/array",
    "rt:big" => "rt/big",
    "rt:boxed" => "rt/boxed",
    "rt:budget" => "rt/budget",
    "rt:bytes" => "rt/bytes",
    "rt:calls" => "rt/calls",
    "rt:cells" => "rt/cells",
    "rt:child" => "rt/child",
    "rt:clock" => "rt/clock",
    "rt:codes" => "rt/codes",
    "rt:depth" => "rt/depth",
    "rt:digits" => "rt/digits",
    "rt:draft" => "rt/draft",
    "rt:elementary" => "rt/elementary",
    "rt:files" => "rt/files",
    "rt:float" => "rt/float",
    "rt:foreign" => "rt/foreign",
    "rt:format" => "rt/format",
    "rt:hash" => "rt/hash",
    "rt:heap" => "rt/heap",
    "rt:hotspots" => "rt/hotspots",
    "rt:input" => "rt/input",
    "rt:launch" => "rt/launch",
    "rt:layout" => "rt/layout",
    "rt:library" => "rt/library",
    "rt:libsystem" => "rt/libsystem",
    "rt:lists" => "rt/lists",
    "rt:names" => "rt/names",
    "rt:ordering" => "rt/ordering",
    "rt:output" => "rt/output",
    "rt:pages" => "rt/pages",
    "rt:pool" => "rt/pool",
    "rt:prelude" => "rt/prelude",
    "rt:process" => "rt/process",
    "rt:ranges" => "rt/ranges",
    "rt:registry" => "rt/registry",
    "rt:report" => "rt/report",
    "rt:root" => "rt/root",
    "rt:search" => "rt/search",
    "rt:seat" => "rt/seat",
    "rt:settings" => "rt/settings",
    "rt:sites" => "rt/sites",
    "rt:sort" => "rt/sort",
    "rt:steps" => "rt/steps",
    "rt:stop" => "rt/stop",
    "rt:stream" => "rt/stream",
    "rt:string" => "rt/string",
    "rt:tables" => "rt/tables",
    "rt:tasks" => "rt/tasks",
    "rt:threads" => "rt/threads",
    "rt:trace" => "rt/trace",
    "rt:world" => "rt/world",
    "rt:writers" => "rt/writers",
    "std:array" => "std/array",
    "std:deque" => "std/deque",
    "std:env" => "std/env",
    "std:file" => "std/file",
    "std:fs" => "std/fs",
    "std:fs::bytes" => "std/fs/bytes",
    "std:heap" => "std/heap",
    "std:io" => "std/io",
    "std:json" => "std/json",
    "std:map" => "std/map",
    "std:math" => "std/math",
    "std:num" => "std/num",
    "std:parallel" => "std/parallel",
    "std:path" => "std/path",
    "std:process" => "std/process",
    "std:process::run" => "std/process/run",
    "std:random" => "std/random",
    "std:set" => "std/set",
    "std:text" => "std/text",
    "std:time" => "std/time",
};

/// Those of x86-64 Linux. Every other platform has its own in place of some.
const REPLACEABLE: &[(&str, &str)] = modules! {
    "rt:disk" => "rt/disk/posix",
    "rt:fork" => "rt/fork/linux",
    "rt:grants" => "rt/grants/none",
    "rt:kernel" => "rt/kernel/linux_x86_64",
    "rt:os" => "rt/os/linux",
    "rt:outside" => "rt/outside/linux",
    "rt:posix" => "rt/posix/linux",
    "rt:spawn" => "rt/spawn/posix",
    "rt:thread" => "rt/thread/linux",
};

const fn specific_to(platform: Platform) -> &'static [(&'static str, &'static str)] {
    match platform {
        Platform::Linux => &[],
        Platform::Arm64Linux => modules! { "rt:kernel" => "rt/kernel/linux_aarch64", },
        Platform::Windows => modules! {
            "rt:disk" => "rt/disk/windows",
            "rt:os" => "rt/os/windows",
            "rt:outside" => "rt/outside/windows",
            "rt:spawn" => "rt/spawn/windows",
            "rt:thread" => "rt/thread/windows",
        },
        Platform::Wasi => modules! {
            "rt:disk" => "rt/disk/wasi",
            "rt:os" => "rt/os/wasi",
            "rt:outside" => "rt/outside/wasi",
            "rt:spawn" => "rt/spawn/none",
            "rt:thread" => "rt/thread/hosted",
        },
        Platform::X64Darwin | Platform::Arm64Darwin => modules! {
            "rt:fork" => "rt/fork/darwin",
            "rt:os" => "rt/os/darwin",
            "rt:outside" => "rt/outside/darwin",
            "rt:posix" => "rt/posix/darwin",
            "rt:thread" => "rt/thread/darwin",
        },
        Platform::X64Freestanding | Platform::Arm64Freestanding => modules! {
            "rt:disk" => "rt/disk/none",
            "rt:os" => "rt/os/none",
            "rt:outside" => "rt/outside/none",
            "rt:spawn" => "rt/spawn/none",
            "rt:thread" => "rt/thread/hosted",
        },
        Platform::Hosted => modules! {
            "rt:disk" => "rt/disk/hosted",
            "rt:grants" => "rt/grants/hosted",
            "rt:os" => "rt/os/hosted",
            "rt:outside" => "rt/outside/hosted",
            "rt:spawn" => "rt/spawn/hosted",
            "rt:thread" => "rt/thread/hosted",
        },
    }
}

/// The text of a `std:` or `rt:` module.
pub fn source(name: &str, platform: Platform) -> Option<&'static str> {
    let mut modules = PORTABLE.iter().chain(specific_to(platform)).chain(REPLACEABLE);
    modules.find(|module| module.0 == name).map(|module| module.1)
}

/// Every name that [`source`] knows, which are the same on all platforms.
pub fn module_names() -> impl Iterator<Item = &'static str> {
    PORTABLE.iter().chain(REPLACEABLE).map(|module| module.0)
}
