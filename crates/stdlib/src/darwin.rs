//! The names by which a program reaches the libSystem of macOS.

use cerune_base::Platform;

/// The symbol that C's headers put in place of `name`, without its leading underscore. On x86-64 the plain names are
/// those of older functions, whose structures have another layout.
pub fn renamed(name: &str, platform: Platform) -> Option<String> {
    const WITH_LONG_INODES: [&str; 16] = [
        "alphasort",
        "fdopendir",
        "fstat",
        "fstatat",
        "fstatfs",
        "getfsstat",
        "glob",
        "lstat",
        "opendir",
        "readdir",
        "rewinddir",
        "scandir",
        "seekdir",
        "stat",
        "statfs",
        "telldir",
    ];
    (platform == Platform::X64Darwin && WITH_LONG_INODES.contains(&name)).then(|| format!("{name}$INODE64"))
}

/// Whether the runtime or the start-up code may call a function of this name there.
pub fn is_imported(name: &str) -> bool {
    const MODULES: [&str; 7] =
        ["rt:foreign", "rt:fork", "rt:libsystem", "rt:os", "rt:outside", "rt:posix", "rt:thread"];
    let declaration = format!("extern fn {name}(");
    let declares =
        |module| crate::source(module, Platform::Arm64Darwin).is_some_and(|text| text.contains(&declaration));
    name == "mprotect" || MODULES.into_iter().any(declares)
}
