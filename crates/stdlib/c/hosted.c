// The `cerune_os_*` functions that `rt/os/hosted.ceru` and `rt/disk/hosted.ceru` declare, in C99 over POSIX or Win32.
//
// It stands alone, but needs `_DEFAULT_SOURCE` under a strict `-std`. Each `//@` line starts a section and names the
// functions that need it, so that a compiler can leave out the rest.
//@ always
// What the runtime needs from the operating system.

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <dirent.h>
#include <poll.h>
#include <signal.h>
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
static inline int64_t ce_outcome(int64_t result) {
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
static int64_t cerune_os_stop(int64_t code, uint32_t site, uint64_t message, int64_t length) {
    (void)code, (void)site, (void)message, (void)length;
    return 0;
}
//@ exit
static void cerune_os_exit(uint8_t status) { exit(status); }
//@ allocate
static uint64_t cerune_os_allocate(uint64_t size) { return size > PTRDIFF_MAX ? 0 : (uintptr_t)malloc((size_t)size); }
//@ resize
static uint64_t cerune_os_resize(uint64_t block, uint64_t old_size, uint64_t size) {
    (void)old_size;
    return size > PTRDIFF_MAX ? 0 : (uintptr_t)realloc(CE_POINTER(block), (size_t)size);
}
//@ release
static uint8_t cerune_os_release(uint64_t block, uint64_t size) {
    (void)size;
    free(CE_POINTER(block));
    return 1;
}
//@ is_terminal
static uint8_t cerune_os_is_terminal(void) { return isatty(1) != 0; }
//@ confinement
static int64_t cerune_os_confinement(void) { return 0; }
//@ close
static int64_t cerune_os_close(int64_t handle) { return ce_outcome(close((int)handle)); }
//@ list
// Adds a name to a listing if there is room, and gives the listing's new size.
static int64_t ce_list_name(const char *name, uint64_t to, int64_t size, int64_t capacity) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) return size;
    int64_t bytes = (int64_t)strlen(name) + 1;
    if (size + bytes <= capacity) memcpy(CE_POINTER(to) + size, name, (size_t)bytes);
    return size + bytes;
}
//@ always
#ifdef _WIN32
//@ start start_beside_c
static void cerune_os_start(void) {
    for (int handle = 0; handle < 3; handle++) _setmode(handle, _O_BINARY);
    SetConsoleCP(CP_UTF8);
    SetConsoleOutputCP(CP_UTF8);
}
//@ start_beside_c
static void cerune_os_start_beside_c(void) { cerune_os_start(); }
//@ read
static int64_t cerune_os_read(int64_t handle, uint64_t to, int64_t count) {
    return ce_outcome(_read((int)handle, CE_POINTER(to), CE_PORTION(count)));
}
//@ write write_beside_c
static int64_t cerune_os_write(int64_t handle, uint64_t from, int64_t count) {
    int64_t done = _write((int)handle, CE_POINTER(from), CE_PORTION(count));
    return done < 0 && _doserrno == ERROR_NO_DATA ? CE_BROKEN_PIPE : ce_outcome(done);
}
//@ write_beside_c
static int64_t cerune_os_write_beside_c(int64_t handle, uint64_t from, int64_t count) {
    fflush(0);
    return cerune_os_write(handle, from, count);
}
//@ now_ns
static int64_t cerune_os_now_ns(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * 1000000000 + ticks.QuadPart % rate.QuadPart * 1000000000 / rate.QuadPart;
}
//@ open open_root replace remove make_dir kind list
enum { CE_PATH_UNITS = 32768 };
static wchar_t ce_path[CE_PATH_UNITS];

// `folder` and then `path`, in UTF-16. What is too long becomes empty, and so is never found.
static wchar_t *ce_wide(wchar_t *to, const wchar_t *folder, uint64_t path) {
    int start = (int)wcslen(wcscpy(to, folder)), room = CE_PATH_UNITS - 4 - start;
    if (room <= 0 || !MultiByteToWideChar(CP_UTF8, 0, CE_POINTER(path), -1, to + start, room)) to[0] = 0;
    return to;
}

static inline int64_t ce_windows_outcome(BOOL has_succeeded) {
    if (has_succeeded) return 0;
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND: case ERROR_PATH_NOT_FOUND: return CE_NOT_FOUND;
    case ERROR_FILE_EXISTS: case ERROR_ALREADY_EXISTS: return CE_EXISTS;
    case ERROR_ACCESS_DENIED: case ERROR_SHARING_VIOLATION: return CE_DENIED;
    case ERROR_DIRECTORY: return CE_NOT_DIRECTORY;
    case ERROR_DIR_NOT_EMPTY: return CE_NOT_EMPTY;
    case ERROR_DISK_FULL: return CE_NO_SPACE;
    case ERROR_INVALID_NAME: case ERROR_FILENAME_EXCED_RANGE: return CE_INVALID_PATH;
    default: return CE_FAILED;
    }
}

// A link or junction counts as what it leads to only if `follows`.
static inline int64_t ce_kind(const wchar_t *path, int follows) {
    DWORD attributes = GetFileAttributesW(path);
    if (attributes == INVALID_FILE_ATTRIBUTES) return ce_windows_outcome(FALSE);
    if (!follows && attributes & FILE_ATTRIBUTE_REPARSE_POINT) return CE_OTHER_KIND;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? CE_DIRECTORY : CE_FILE;
}
//@ open open_root
static wchar_t ce_root[CE_PATH_UNITS];
//@ open_root
static int64_t cerune_os_open_root(uint64_t path) {
    int64_t kind = ce_kind(ce_wide(ce_path, L"", path), 0);
    if (kind != CE_DIRECTORY) return kind < 0 ? kind : CE_NOT_REGULAR;
    wcscat(wcscpy(ce_root, ce_path), L"\\");
    return 0;
}
//@ open
static int64_t cerune_os_open(uint64_t path, int64_t mode) {
    int64_t kind = ce_kind(ce_wide(ce_path, mode >= CE_READ_IN_ROOT ? ce_root : L"", path), mode == CE_READ);
    if (mode == CE_READ_IN_ROOT && kind > CE_FILE) return CE_NOT_REGULAR;
    if (kind >= 0 && (mode == CE_CREATE || mode == CE_CREATE_IN_ROOT)) return CE_EXISTS;
    if (kind == CE_DIRECTORY) return CE_IS_DIRECTORY;
    int how = mode == CE_READ || mode == CE_READ_IN_ROOT ? _O_RDONLY : _O_WRONLY | _O_CREAT | _O_EXCL;
    int handle = _wopen(ce_path, how | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
    if (handle < 0 || mode < CE_READ_IN_ROOT) return ce_outcome(handle);
    if (GetFileType((HANDLE)_get_osfhandle(handle)) == FILE_TYPE_DISK) return handle;
    _close(handle);
    return CE_NOT_REGULAR;
}
//@ replace
static int64_t cerune_os_replace(uint64_t from, uint64_t to) {
    static wchar_t target[CE_PATH_UNITS];
    if (ce_kind(ce_wide(target, L"", to), 0) == CE_DIRECTORY) return CE_IS_DIRECTORY;
    return ce_windows_outcome(MoveFileExW(ce_wide(ce_path, L"", from), target, MOVEFILE_REPLACE_EXISTING));
}
//@ remove
static int64_t cerune_os_remove(uint64_t path) {
    int is_directory = ce_kind(ce_wide(ce_path, L"", path), 1) == CE_DIRECTORY;
    return ce_windows_outcome(is_directory ? RemoveDirectoryW(ce_path) : DeleteFileW(ce_path));
}
//@ make_dir
static int64_t cerune_os_make_dir(uint64_t path) {
    return ce_windows_outcome(CreateDirectoryW(ce_wide(ce_path, L"", path), 0));
}
//@ kind
static int64_t cerune_os_kind(uint64_t path) { return ce_kind(ce_wide(ce_path, L"", path), 1); }
//@ list
static int64_t cerune_os_list(uint64_t path, uint64_t to, int64_t capacity) {
    int64_t kind = ce_kind(ce_wide(ce_path, L"", path), 1), size = 0;
    if (kind != CE_DIRECTORY) return kind < 0 ? kind : CE_NOT_DIRECTORY;
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(wcscat(ce_path, L"\\*"), &entry);
    if (search == INVALID_HANDLE_VALUE) return ce_windows_outcome(GetLastError() == ERROR_FILE_NOT_FOUND);
    do {
        char name[3 * MAX_PATH];
        WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, sizeof name, 0, 0);
        size = ce_list_name(name, to, size, capacity);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    return size;
}
//@ always
#else
//@ start
static void cerune_os_start(void) { signal(SIGPIPE, SIG_IGN); }
//@ start_beside_c
static void cerune_os_start_beside_c(void) {}
//@ read write write_beside_c
// Whether a transfer that failed is worth another try, for which it then waits.
static int ce_may_retry(int64_t handle, short event) {
    struct pollfd wanted = {(int)handle, event, 0};
    return errno == EINTR || (errno == EAGAIN && poll(&wanted, 1, -1) >= 0);
}
//@ read
static int64_t cerune_os_read(int64_t handle, uint64_t to, int64_t count) {
    int64_t done;
    do done = read((int)handle, CE_POINTER(to), CE_PORTION(count));
    while (done < 0 && ce_may_retry(handle, POLLIN));
    return ce_outcome(done);
}
//@ write write_beside_c
static int64_t cerune_os_write(int64_t handle, uint64_t from, int64_t count) {
    int64_t done;
    do done = write((int)handle, CE_POINTER(from), CE_PORTION(count));
    while (done < 0 && ce_may_retry(handle, POLLOUT));
    return ce_outcome(done);
}
//@ write_beside_c
// SIGPIPE keeps its meaning for C and its children, so it is held back only while we write.
static int64_t cerune_os_write_beside_c(int64_t handle, uint64_t from, int64_t count) {
    sigset_t signals, blocked, pending;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &blocked);
    fflush(0);
    int64_t done = cerune_os_write(handle, from, count);
    if (!sigismember(&blocked, SIGPIPE)) {
        int taken;
        // A write that is cut short raises it too.
        if (done != count && sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE)) sigwait(&signals, &taken);
        sigprocmask(SIG_UNBLOCK, &signals, 0);
    }
    return done;
}
//@ now_ns
static int64_t cerune_os_now_ns(void) {
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
//@ open open_root
static int ce_root = -1;
//@ open_root
static int64_t cerune_os_open_root(uint64_t path) {
    ce_root = open(CE_POINTER(path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return ce_root >= 0 ? 0 : errno == ENOTDIR ? CE_NOT_REGULAR : ce_outcome(-1);
}
//@ open
static int64_t cerune_os_open(uint64_t path, int64_t mode) {
    int directory = mode >= CE_READ_IN_ROOT ? ce_root : AT_FDCWD;
    if (mode != CE_READ_IN_ROOT) {
        int how = mode == CE_READ ? O_RDONLY : O_WRONLY | O_CREAT | O_EXCL;
        return ce_outcome(openat(directory, CE_POINTER(path), how | O_CLOEXEC, 0666));
    }
    // Looks before, since opening a device has effects, and after, since the name may have moved on.
    struct stat status;
    if (fstatat(directory, CE_POINTER(path), &status, AT_SYMLINK_NOFOLLOW) != 0) return ce_outcome(-1);
    if (!S_ISREG(status.st_mode)) return CE_NOT_REGULAR;
    int handle = openat(directory, CE_POINTER(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (handle < 0 || (fstat(handle, &status) == 0 && S_ISREG(status.st_mode))) return ce_outcome(handle);
    close(handle);
    return CE_NOT_REGULAR;
}
//@ replace
static int64_t cerune_os_replace(uint64_t from, uint64_t to) {
    struct stat status;
    if (stat(CE_POINTER(to), &status) == 0) chmod(CE_POINTER(from), status.st_mode & 0777);
    return ce_outcome(rename(CE_POINTER(from), CE_POINTER(to)));
}
//@ remove
static int64_t cerune_os_remove(uint64_t path) { return ce_outcome(remove(CE_POINTER(path))); }
//@ make_dir
static int64_t cerune_os_make_dir(uint64_t path) { return ce_outcome(mkdir(CE_POINTER(path), 0777)); }
//@ kind
static int64_t cerune_os_kind(uint64_t path) {
    struct stat status;
    if (stat(CE_POINTER(path), &status) != 0) return ce_outcome(-1);
    return S_ISREG(status.st_mode) ? CE_FILE : S_ISDIR(status.st_mode) ? CE_DIRECTORY : CE_OTHER_KIND;
}
//@ list
static int64_t cerune_os_list(uint64_t path, uint64_t to, int64_t capacity) {
    DIR *directory = opendir(CE_POINTER(path));
    if (!directory) return ce_outcome(-1);
    int64_t size = 0;
    for (struct dirent *entry; (entry = readdir(directory));) size = ce_list_name(entry->d_name, to, size, capacity);
    closedir(directory);
    return size;
}
//@ always
#endif
