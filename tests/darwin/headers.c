// Compiles only if `numbers.h` agrees with the headers of macOS: `cc -fsyntax-only headers.c` on a Mac, or
// `zig cc -target aarch64-macos -c headers.c` anywhere.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <sys/acl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "numbers.h"

#define SAME_NUMBER(name, value) _Static_assert(name == value, #name);
ERRORS(SAME_NUMBER)
OPEN_FLAGS(SAME_NUMBER)
AT_FLAGS(SAME_NUMBER)
MAP_FLAGS(SAME_NUMBER)
MASK_CHANGES(SAME_NUMBER)
SETTINGS(SAME_NUMBER)
SIGNALS(SAME_NUMBER)
WAIT_FLAGS(SAME_NUMBER)
OTHER_NUMBERS(SAME_NUMBER)

#define SAME_FIELD(ours, theirs, field)                                                                                \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, field), #field);                                          \
    _Static_assert(sizeof((ours *)0)->field == sizeof((theirs *)0)->field, #field);
SAME_FIELD(DarwinStat, struct stat, st_dev)
SAME_FIELD(DarwinStat, struct stat, st_mtimespec)
SAME_FIELD(DarwinStat, struct stat, st_mode)
SAME_FIELD(DarwinStat, struct stat, st_ino)
SAME_FIELD(DarwinStat, struct stat, st_uid)
SAME_FIELD(DarwinStat, struct stat, st_gid)
SAME_FIELD(DarwinStat, struct stat, st_size)
SAME_FIELD(DarwinEntry, struct dirent, d_namlen)
SAME_FIELD(DarwinEntry, struct dirent, d_name)
_Static_assert(sizeof(DarwinStat) == sizeof(struct stat), "stat");
_Static_assert(sizeof(sigset_t) == 4 && sizeof(mode_t) == 2, "sizes");
