//@ always
// What the runtime needs from the operating system.

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#endif

#define CE_POINTER(address) ((char *)(uintptr_t)(address))
// One read or write takes no more than an `int` can count.
#define CE_PORTION(count) ((unsigned)((count) < 1 << 30 ? (count) : 1 << 30))

enum {
    CE_FAILED = -1, CE_NOT_FOUND = -2, CE_EXISTS = -3, CE_DENIED = -4, CE_NOT_DIRECTORY = -5, CE_IS_DIRECTORY = -6,
    CE_NOT_EMPTY = -7, CE_NO_SPACE = -8, CE_BROKEN_PIPE = -9, CE_NOT_REGULAR = -10, CE_INVALID_PATH = -11
};
enum { CE_READ, CE_CREATE, CE_READ_IN_ROOT, CE_CREATE_IN_ROOT };
enum { CE_FILE, CE_DIRECTORY, CE_OTHER_KIND };

// A result, or the runtime's number for the error that it signals.
CE_INLINE i64 ce_outcome(i64 result) {
    if (result >= 0) return result;
    switch (errno) {
    case ENOENT: return CE_NOT_FOUND;
    case EEXIST: return CE_EXISTS;
    case EACCES: case EPERM: case EROFS: return CE_DENIED;
    case ENOTDIR: return CE_NOT_DIRECTORY;
    case EISDIR: return CE_IS_DIRECTORY;
    case ENOTEMPTY: return CE_NOT_EMPTY;
    case ENOSPC: return CE_NO_SPACE;
    case EPIPE: return CE_BROKEN_PIPE;
    case ELOOP: case ENXIO: return CE_NOT_REGULAR;
    case ENAMETOOLONG: return CE_INVALID_PATH;
    default: return CE_FAILED;
    }
}
//@ stop
static i64 cerune_os_stop(i64 code, u32 site, u64 message, i64 length) {
    (void)code, (void)site, (void)message, (void)length;
    return 0;
}
//@ exit
static void cerune_os_exit(u8 status) { exit(status); }
//@ allocate
static u64 cerune_os_allocate(u64 size) { return size > PTRDIFF_MAX ? 0 : (uintptr_t)malloc((size_t)size); }
//@ resize
static u64 cerune_os_resize(u64 block, u64 old_size, u64 size) {
    (void)old_size;
    return size > PTRDIFF_MAX ? 0 : (uintptr_t)realloc(CE_POINTER(block), (size_t)size);
}
//@ release
static u8 cerune_os_release(u64 block, u64 size) {
    (void)size;
    free(CE_POINTER(block));
    return 1;
}
//@ is_terminal
static u8 cerune_os_is_terminal(void) { return isatty(1) != 0; }
//@ confinement
static i64 cerune_os_confinement(void) { return 0; }
//@ close
static i64 cerune_os_close(i64 handle) { return ce_outcome(close((int)handle)); }
//@ list
// Adds a name to a listing if there is room, and gives the listing's new size.
static i64 ce_list_name(const char *name, u64 to, i64 size, i64 capacity) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) return size;
    i64 bytes = (i64)strlen(name) + 1;
    if (size + bytes <= capacity) memcpy(CE_POINTER(to) + size, name, (size_t)bytes);
    return size + bytes;
}
//@ main
// `arguments` holds the address of each argument, in eight bytes.
static void ce_run(u64 stack_end, int count, u64 *arguments) {
    CE_STORE(u64, cerune_state.bytes + $STACK_LIMIT, stack_end + $RESERVE);
    $ENTRY(count, (uintptr_t)arguments);
}
