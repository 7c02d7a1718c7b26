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
#include <sys/mman.h>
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
enum { CE_READ, CE_READ_IN_ROOT, CE_CREATE_IN_ROOT };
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
//@ replace
enum { CE_DRAFT_NAMES = 10000 };
static int64_t cerune_os_write(int64_t handle, uint64_t from, int64_t count);

// Writes and closes a file that was just opened, unless that failed.
static int64_t ce_fill_file(int handle, uint64_t from, int64_t count) {
    if (handle < 0) return ce_outcome(-1);
    int64_t written = 1;
    for (int64_t done = 0; done < count && written > 0; done += written)
        written = cerune_os_write(handle, from + (uint64_t)done, count - done);
    int64_t closed = ce_outcome(close(handle));
    return written > 0 ? closed : written < 0 ? written : CE_FAILED;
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
//@ resize
// `realloc` would hold a block twice while it copies it, which the runtime's own moving does not.
static uint64_t cerune_os_resize(uint64_t block, uint64_t old_size, uint64_t size) {
    (void)block, (void)old_size, (void)size;
    return 0;
}
//@ discard
static void cerune_os_discard(uint64_t start, uint64_t size) {
    const uint64_t page = 4096, first = (start + page - 1) / page * page, end = (start + size) / page * page;
    if (first >= end) return;
    // Unlocking pages that are not locked takes them out of the working set.
    if (VirtualAlloc(CE_POINTER(first), (size_t)(end - first), MEM_RESET, PAGE_READWRITE))
        VirtualUnlock(CE_POINTER(first), (size_t)(end - first));
}
//@ read
static int64_t cerune_os_read(int64_t handle, uint64_t to, int64_t count) {
    return ce_outcome(_read((int)handle, CE_POINTER(to), CE_PORTION(count)));
}
//@ write write_beside_c replace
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
//@ entropy
static uint64_t cerune_os_entropy(void) {
    LARGE_INTEGER ticks;
    FILETIME now;
    QueryPerformanceCounter(&ticks);
    GetSystemTimeAsFileTime(&now);
    uint64_t process = (uint64_t)GetCurrentProcessId() << 32 | now.dwLowDateTime;
    return ((uint64_t)ticks.QuadPart ^ (uintptr_t)&now) * 0x9E3779B97F4A7C15u ^ process;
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
    if (kind >= 0 && mode == CE_CREATE_IN_ROOT) return CE_EXISTS;
    if (kind == CE_DIRECTORY) return CE_IS_DIRECTORY;
    int how = mode == CE_READ || mode == CE_READ_IN_ROOT ? _O_RDONLY : _O_WRONLY | _O_CREAT | _O_EXCL;
    int handle = _wopen(ce_path, how | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
    if (handle < 0 || mode < CE_READ_IN_ROOT) return ce_outcome(handle);
    if (GetFileType((HANDLE)_get_osfhandle(handle)) == FILE_TYPE_DISK) return handle;
    _close(handle);
    return CE_NOT_REGULAR;
}
//@ replace
// No one else can open the draft while it is written, and `ReplaceFileW` gives it the access list of the old file.
static int64_t ce_replace_by_draft(const wchar_t *target, int exists, uint64_t from, int64_t count) {
    static wchar_t draft[CE_PATH_UNITS + 32];
    size_t folder = wcslen(wcscpy(draft, target));
    while (folder > 0 && draft[folder - 1] != L'/' && draft[folder - 1] != L'\\') folder--;
    HANDLE file = INVALID_HANDLE_VALUE;
    for (int number = 0; number < CE_DRAFT_NAMES && file == INVALID_HANDLE_VALUE; number++) {
        _snwprintf(draft + folder, 32, L".cerune-%d.tmp", number);
        file = CreateFileW(draft, GENERIC_WRITE, 0, 0, CREATE_NEW, 0, 0);
        if (file == INVALID_HANDLE_VALUE && GetLastError() != ERROR_FILE_EXISTS) break;
    }
    if (file == INVALID_HANDLE_VALUE) return ce_windows_outcome(FALSE);
    int64_t result = ce_fill_file(_open_osfhandle((intptr_t)file, 0), from, count);
    if (result == 0 && exists) {
        result = ce_windows_outcome(ReplaceFileW(target, draft, 0, 0, 0, 0));
        // If it failed half way, the draft is all that is left.
        if (result < 0 && ce_kind(target, 0) < 0) return ce_windows_outcome(MoveFileExW(draft, target, 0));
    } else if (result == 0) {
        result = ce_windows_outcome(MoveFileExW(draft, target, MOVEFILE_REPLACE_EXISTING));
    }
    if (result < 0) DeleteFileW(draft);
    return result;
}

static int64_t cerune_os_replace(uint64_t path, uint64_t from, int64_t count) {
    static wchar_t target[CE_PATH_UNITS];
    DWORD attributes = GetFileAttributesW(ce_wide(ce_path, L"", path));
    int is_named = attributes != INVALID_FILE_ATTRIBUTES;
    if (is_named && attributes & FILE_ATTRIBUTE_DIRECTORY) return CE_IS_DIRECTORY;
    if (is_named && attributes & FILE_ATTRIBUTE_READONLY) return CE_DENIED;
    // This follows links, and checks the access list.
    int old = _wopen(ce_path, _O_WRONLY | _O_BINARY | _O_NOINHERIT);
    if (old < 0 && errno == ENOENT) {
        if (!is_named) return ce_replace_by_draft(ce_path, 0, from, count);
        // A link to a file that is not there yet.
        return ce_fill_file(_wopen(ce_path, _O_WRONLY | _O_CREAT | _O_BINARY, _S_IREAD | _S_IWRITE), from, count);
    }
    if (old < 0 || GetFileType((HANDLE)_get_osfhandle(old)) != FILE_TYPE_DISK) return ce_fill_file(old, from, count);
    DWORD length = GetFinalPathNameByHandleW((HANDLE)_get_osfhandle(old), target, CE_PATH_UNITS, 0);
    _close(old);
    // Some drives cannot say, and have no links either.
    return ce_replace_by_draft(length > 0 && length < CE_PATH_UNITS ? target : ce_path, 1, from, count);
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
//@ resize
static uint64_t cerune_os_resize(uint64_t block, uint64_t old_size, uint64_t size) {
    (void)old_size;
    return size > PTRDIFF_MAX ? 0 : (uintptr_t)realloc(CE_POINTER(block), (size_t)size);
}
//@ discard
static void cerune_os_discard(uint64_t start, uint64_t size) {
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t first = (start + page - 1) / page * page, end = (start + size) / page * page;
    if (first < end) madvise(CE_POINTER(first), (size_t)(end - first), MADV_DONTNEED);
}
//@ read write write_beside_c replace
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
//@ write write_beside_c replace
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
//@ entropy
static uint64_t cerune_os_entropy(void) {
    uint64_t word = 0;
    int device = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (device < 0 || read(device, &word, sizeof word) < 0) word = (uint64_t)time(0) << 32 ^ (uintptr_t)&word;
    if (device >= 0) close(device);
    return word;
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
enum { CE_PATH_BYTES = 4096, CE_MOST_LINKS = 40 };

static size_t ce_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

// Makes `path` the end of its chain of links. Gives `CE_OTHER_KIND` for a link that stands for an open file.
static int64_t ce_follow_links(char *path) {
    struct stat status;
    for (int step = 0; lstat(path, &status) == 0 && S_ISLNK(status.st_mode); step++) {
#ifdef __linux__
        // Only those in `/proc/PID/fd` keep others out.
        if ((status.st_mode & 077) == 0) return CE_OTHER_KIND;
#endif
        char text[CE_PATH_BYTES];
        int64_t length = readlink(path, text, sizeof text);
        if (length <= 0 || step == CE_MOST_LINKS) return CE_NOT_REGULAR;
        size_t kept = text[0] == '/' ? 0 : ce_folder_length(path);
        if (kept + (size_t)length >= CE_PATH_BYTES) return CE_INVALID_PATH;
        memcpy(path + kept, text, (size_t)length);
        path[kept + (size_t)length] = 0;
    }
    return 0;
}

#ifdef __linux__
#include <sys/xattr.h>

// With an access list, the mode's group bits are its mask, and alone would grant the group too much.
static int ce_copy_access_list(int handle, const char *target) {
    const char *attribute = "system.posix_acl_access";
    char list[4096];
    int64_t size = getxattr(target, attribute, list, sizeof list);
    if (size >= 0) return fsetxattr(handle, attribute, list, (size_t)size, 0) == 0;
    if (errno == ERANGE) return 0;
    // The draft may have one from its folder.
    fremovexattr(handle, attribute);
    return 1;
}
#else
#define ce_copy_access_list(handle, target) ((void)(target), 1)
#endif

static int ce_copy_access(int handle, const char *target, const struct stat *old) {
    struct stat fresh;
    if (fstat(handle, &fresh) != 0) return 0;
    int is_same_owner = fresh.st_uid == old->st_uid && fresh.st_gid == old->st_gid;
    if (!is_same_owner && fchown(handle, old->st_uid, old->st_gid) != 0) return 0;
    if (!ce_copy_access_list(handle, target)) return 0;
    return fresh.st_mode == old->st_mode || fchmod(handle, old->st_mode & 07777) == 0;
}

// `old` is null if there is no file yet.
static int64_t ce_replace_by_draft(const char *target, const struct stat *old, uint64_t from, int64_t count) {
    char draft[CE_PATH_BYTES + 32];
    size_t folder = ce_folder_length(target);
    memcpy(draft, target, folder);
    int handle = -1;
    for (int number = 0; number < CE_DRAFT_NAMES && handle < 0; number++) {
        snprintf(draft + folder, 32, ".cerune-%d.tmp", number);
        handle = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
        if (handle < 0 && errno != EEXIST) break;
    }
    if (handle < 0) return ce_outcome(-1);
    if (old && !ce_copy_access(handle, target, old)) {
        close(handle);
        unlink(draft);
        return ce_fill_file(open(target, O_WRONLY | O_TRUNC | O_CLOEXEC), from, count);
    }
    int64_t result = ce_fill_file(handle, from, count);
    if (result == 0) result = ce_outcome(rename(draft, target));
    if (result < 0) unlink(draft);
    return result;
}

static int64_t cerune_os_replace(uint64_t path, uint64_t from, int64_t count) {
    char target[CE_PATH_BYTES];
    if (strlen(CE_POINTER(path)) >= sizeof target) return CE_INVALID_PATH;
    struct stat old;
    int exists = stat(strcpy(target, CE_POINTER(path)), &old) == 0;
    if (!exists && errno != ENOENT) return ce_outcome(-1);
    int64_t kind = exists && !S_ISREG(old.st_mode) ? CE_OTHER_KIND : ce_follow_links(target);
    if (kind == CE_OTHER_KIND) return ce_fill_file(open(CE_POINTER(path), O_WRONLY | O_APPEND | O_CLOEXEC), from, count);
    if (kind < 0) return kind;
    // The superuser may write anything, but means a read-only file to stay as it is, too.
    if (exists && ((old.st_mode & 0222) == 0 || access(target, W_OK) != 0)) return CE_DENIED;
    // A signal that would end the process waits until the draft is gone.
    static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t index = 0; index < sizeof ending / sizeof *ending; index++) sigaddset(&blocked, ending[index]);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    int64_t result = ce_replace_by_draft(target, exists ? &old : NULL, from, count);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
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
