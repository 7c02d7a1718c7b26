// The `cerune_os_*` functions that the `hosted.ceru` files in `rt/` declare, in C99 over POSIX or Win32.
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
    CE_NOT_EMPTY = -7, CE_NO_SPACE = -8, CE_BROKEN_PIPE = -9, CE_NOT_REGULAR = -10, CE_INVALID_PATH = -11,
    CE_TOO_LARGE = -13, CE_TOO_MANY_FILES = -14, CE_OTHER_DEVICE = -15, CE_NOT_SEEKABLE = -16, CE_NOT_PROGRAM = -17,
    CE_NO_RESOURCES = -18, CE_UNSUPPORTED = -19, CE_TOO_LONG = -21, CE_WAITING = -22
};
enum { CE_READ, CE_READ_IN_ROOT, CE_CREATE_IN_ROOT };
enum { CE_FILE, CE_DIRECTORY, CE_OTHER_KIND, CE_LINK };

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
    case EFBIG: return CE_TOO_LARGE;
    case EMFILE: case ENFILE: return CE_TOO_MANY_FILES;
    case EXDEV: return CE_OTHER_DEVICE;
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
//@ is_granted
static uint8_t cerune_os_is_granted(int64_t kind, uint64_t name, int64_t length) {
    (void)kind, (void)name, (void)length;
    return 1;
}
//@ process_config
static int64_t cerune_os_process_config(uint64_t to, int64_t capacity) {
    (void)to, (void)capacity;
    return CE_UNSUPPORTED;
}
//@ spawn
enum { CE_PIPES_INPUT = 1, CE_PIPES_OUTPUT = 2, CE_REGISTERED = 4 };
//@ list variables
// Adds a name to a listing if there is room, and gives the listing's new size.
static inline int64_t ce_list_name(const char *name, uint64_t to, int64_t size, int64_t capacity) {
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
//@ load
static uint64_t cerune_os_load(uint64_t address) {
#ifdef __GNUC__
    return __atomic_load_n((uint64_t *)(uintptr_t)address, __ATOMIC_SEQ_CST);
#else
    return *(uint64_t *)(uintptr_t)address;
#endif
}
//@ swap
static uint64_t cerune_os_swap(uint64_t address, uint64_t word) {
    uint64_t *place = (uint64_t *)(uintptr_t)address;
#ifdef __GNUC__
    return __atomic_exchange_n(place, word, __ATOMIC_SEQ_CST);
#else
    uint64_t old = *place;
    *place = word;
    return old;
#endif
}
//@ cores
static int64_t cerune_os_cores(int64_t named) {
#ifndef __GNUC__
    return named = 1;
#elif defined _WIN32
    return named > 0 ? named : (int64_t)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
#else
    return named > 0 ? named : sysconf(_SC_NPROCESSORS_ONLN);
#endif
}
//@ give_way
#ifdef _WIN32
static void cerune_os_give_way(void) { SwitchToThread(); }
#else
#include <sched.h>
static void cerune_os_give_way(void) { sched_yield(); }
#endif
//@ wait_while
#ifdef _WIN32
static SRWLOCK ce_sleep_lock;
static CONDITION_VARIABLE ce_sleepers;
static void cerune_os_wait_while(uint64_t flag) {
    AcquireSRWLockExclusive(&ce_sleep_lock);
    if (cerune_os_load(flag) == 1) SleepConditionVariableSRW(&ce_sleepers, &ce_sleep_lock, INFINITE, 0);
    ReleaseSRWLockExclusive(&ce_sleep_lock);
}
#else
#include <pthread.h>
static pthread_mutex_t ce_sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ce_sleepers = PTHREAD_COND_INITIALIZER;
static void cerune_os_wait_while(uint64_t flag) {
    pthread_mutex_lock(&ce_sleep_lock);
    if (cerune_os_load(flag) == 1) pthread_cond_wait(&ce_sleepers, &ce_sleep_lock);
    pthread_mutex_unlock(&ce_sleep_lock);
}
#endif
//@ wake_all
static void cerune_os_wake_all(void) {
#ifdef _WIN32
    AcquireSRWLockExclusive(&ce_sleep_lock);
    WakeAllConditionVariable(&ce_sleepers);
    ReleaseSRWLockExclusive(&ce_sleep_lock);
#else
    pthread_mutex_lock(&ce_sleep_lock);
    pthread_cond_broadcast(&ce_sleepers);
    pthread_mutex_unlock(&ce_sleep_lock);
#endif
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
//@ is_windows
static uint8_t cerune_os_is_windows(void) { return 1; }
//@ unix_ns describe
static int64_t ce_unix_ns(FILETIME time) {
    return (int64_t)((((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - 116444736000000000u) * 100);
}
//@ unix_ns
static int64_t cerune_os_unix_ns(void) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return ce_unix_ns(now);
}
//@ sleep
static void cerune_os_sleep(int64_t ns) { Sleep((DWORD)((ns + 999999) / 1000000)); }
//@ variables directory
static int64_t ce_narrow(const wchar_t *from, size_t count, uint64_t to, int64_t capacity) {
    if (count == 0 || 3 * (int64_t)count > capacity) return 3 * (int64_t)count;
    return WideCharToMultiByte(CP_UTF8, 0, from, (int)count, CE_POINTER(to), 3 * (int)count, 0, 0);
}
//@ variables
static int64_t cerune_os_variables(uint64_t to, int64_t capacity) {
    wchar_t *block = GetEnvironmentStringsW(), *end = block;
    if (!block) return 0;
    while (*end) end += wcslen(end) + 1;
    int64_t size = ce_narrow(block, (size_t)(end - block), to, capacity);
    FreeEnvironmentStringsW(block);
    return size;
}
//@ directory
static int64_t cerune_os_directory(uint64_t to, int64_t capacity) {
    wchar_t path[4096];
    DWORD count = GetCurrentDirectoryW(4096, path);
    return count == 0 || count >= 4096 ? CE_INVALID_PATH : ce_narrow(path, count, to, capacity);
}
//@ seek
static int64_t cerune_os_seek(int64_t handle, int64_t offset, int64_t origin) {
    if (GetFileType((HANDLE)_get_osfhandle((int)handle)) != FILE_TYPE_DISK) return CE_NOT_SEEKABLE;
    int64_t position = _lseeki64((int)handle, offset, (int)origin);
    return position < 0 ? CE_NOT_SEEKABLE : position;
}
//@ open open_root replace remove make_dir kind list create describe rename spawn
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
    case ERROR_NOT_SAME_DEVICE: return CE_OTHER_DEVICE;
    case ERROR_BAD_EXE_FORMAT: case ERROR_EXE_MACHINE_TYPE_MISMATCH: return CE_NOT_PROGRAM;
    default: return CE_FAILED;
    }
}
//@ open open_root replace remove make_dir kind list create describe rename
enum { CE_PATH_UNITS = 32768 };
static wchar_t ce_path[CE_PATH_UNITS];

// Windows takes a path of more than 247 units only in its verbatim form. This leaves room for a draft's name too.
static wchar_t *ce_lengthen(wchar_t *path) {
    static wchar_t full[CE_PATH_UNITS];
    DWORD length = GetFullPathNameW(path, CE_PATH_UNITS - 12, full, 0);
    int is_remote = full[0] == L'\\' && full[1] == L'\\';
    if (length < 228 || length >= CE_PATH_UNITS - 12 || (is_remote && (full[2] == L'?' || full[2] == L'.'))) return path;
    // In that form, two separators are not one, and callers add their own.
    if (full[length - 1] == L'\\') full[length - 1] = 0;
    return wcscat(wcscpy(path, is_remote ? L"\\\\?\\UNC" : L"\\\\?\\"), full + is_remote);
}

// `folder` and then `path`, in UTF-16. What is too long becomes empty, and so is never found.
static wchar_t *ce_wide(wchar_t *to, const wchar_t *folder, uint64_t path) {
    int start = (int)wcslen(wcscpy(to, folder)), room = CE_PATH_UNITS - 4 - start;
    if (room <= 0 || !MultiByteToWideChar(CP_UTF8, 0, CE_POINTER(path), -1, to + start, room)) to[0] = 0;
    return ce_lengthen(to);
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
//@ create
static int64_t cerune_os_create(uint64_t path, uint8_t appends, int64_t permissions) {
    (void)permissions;
    int how = _O_WRONLY | _O_CREAT | _O_BINARY | _O_NOINHERIT | (appends ? _O_APPEND : _O_TRUNC);
    return ce_outcome(_wopen(ce_wide(ce_path, L"", path), how, _S_IREAD | _S_IWRITE));
}
//@ describe
// Other reparse points, such as files that a cloud holds, are what they seem.
static int ce_is_link_or_junction(const wchar_t *path) {
    WIN32_FIND_DATAW entry;
    if (ce_kind(path, 0) != CE_OTHER_KIND) return 0;
    HANDLE search = FindFirstFileW(path, &entry);
    if (search == INVALID_HANDLE_VALUE) return 1;
    FindClose(search);
    return entry.dwReserved0 == 0 || IsReparseTagNameSurrogate(entry.dwReserved0);
}

static int64_t cerune_os_describe(uint64_t path, uint64_t to, uint8_t follows) {
    int is_link = ce_is_link_or_junction(ce_wide(ce_path, L"", path)) && !follows;
    DWORD flags = FILE_FLAG_BACKUP_SEMANTICS | (is_link ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
    HANDLE file = CreateFileW(ce_path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, 0, OPEN_EXISTING, flags, 0);
    if (file == INVALID_HANDLE_VALUE) return ce_windows_outcome(FALSE);
    BY_HANDLE_FILE_INFORMATION found = {0};
    int is_on_disk = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &found);
    CloseHandle(file);
    const uint64_t facts[] = {(uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                              (uint64_t)ce_unix_ns(found.ftLastWriteTime), found.dwVolumeSerialNumber,
                              (uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow, 0666};
    memcpy(CE_POINTER(to), facts, sizeof facts);
    if (is_link || !is_on_disk) return is_link ? CE_LINK : CE_OTHER_KIND;
    return found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? CE_DIRECTORY : CE_FILE;
}
//@ rename
static int64_t cerune_os_rename(uint64_t from, uint64_t to) {
    static wchar_t target[CE_PATH_UNITS];
    return ce_windows_outcome(MoveFileExW(ce_wide(ce_path, L"", from), ce_wide(target, L"", to), MOVEFILE_REPLACE_EXISTING));
}
//@ spawn
// No call waits for one of several plain pipes, so these are large, and are looked at every millisecond.
static HANDLE ce_child, ce_job, ce_pipes[3];

static void ce_close(HANDLE *handle) {
    if (*handle) CloseHandle(*handle);
    *handle = 0;
}

static HANDLE ce_inherited(HANDLE handle) {
    HANDLE copy, process = GetCurrentProcess();
    if (!handle || handle == INVALID_HANDLE_VALUE) return 0;
    return DuplicateHandle(process, handle, process, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS) ? copy : 0;
}

// Gives the child's end.
static HANDLE ce_pipe(int channel) {
    HANDLE ends[2];
    DWORD mode = PIPE_NOWAIT;
    if (!CreatePipe(&ends[0], &ends[1], 0, 1 << 20)) return 0;
    ce_pipes[channel] = ends[channel == 0];
    HANDLE theirs = ce_inherited(ends[channel != 0]);
    CloseHandle(ends[channel != 0]);
    if (channel == 0 && !SetNamedPipeHandleState(ce_pipes[0], &mode, 0, 0)) ce_close(&theirs);
    return theirs;
}

static void cerune_os_finish(void) {
    if (ce_job) TerminateJobObject(ce_job, 1);
    for (int channel = 0; channel < 3; channel++) ce_close(&ce_pipes[channel]);
    ce_close(&ce_job);
    ce_close(&ce_child);
}

static int64_t ce_create_process(wchar_t *path, STARTUPINFOW *startup, int has_job) {
    wchar_t *directory = path + wcslen(path) + 1, *line = directory + wcslen(directory) + 1;
    PROCESS_INFORMATION started;
    if (!CreateProcessW(path, line, 0, 0, TRUE, CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT, line + wcslen(line) + 1,
                        *directory ? directory : 0, startup, &started))
        return GetLastError() == ERROR_FILENAME_EXCED_RANGE ? CE_TOO_LONG : ce_windows_outcome(FALSE);
    ce_child = started.hProcess;
    if (has_job) AssignProcessToJobObject(ce_job = CreateJobObjectW(0, 0), ce_child);
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    return 0;
}

static int64_t cerune_os_spawn(uint64_t plan, int64_t size, int64_t argument_count, int64_t how) {
    (void)argument_count;
    STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
    HANDLE *theirs[] = {&startup.hStdInput, &startup.hStdOutput, &startup.hStdError};
    // The variables end with up to two more NULs.
    wchar_t *wide = calloc((size_t)size + 2, sizeof *wide);
    int64_t result = wide ? 0 : CE_NO_RESOURCES;
    for (int channel = 0; channel < 3; channel++) {
        int is_piped = (how & (channel == 0 ? CE_PIPES_INPUT : CE_PIPES_OUTPUT)) != 0;
        *theirs[channel] = is_piped ? ce_pipe(channel) : ce_inherited(GetStdHandle(STD_INPUT_HANDLE - (DWORD)channel));
        if (is_piped && !*theirs[channel]) result = CE_FAILED;
    }
    if (result == 0) {
        MultiByteToWideChar(CP_UTF8, 0, CE_POINTER(plan), (int)size, wide, (int)size);
        result = ce_create_process(wide, &startup, (how & CE_REGISTERED) != 0);
    }
    free(wide);
    for (int channel = 0; channel < 3; channel++) ce_close(theirs[channel]);
    if (result < 0) cerune_os_finish();
    return result;
}

static int64_t cerune_os_send(uint64_t from, int64_t count) {
    DWORD done = 0;
    if (count == 0) return ce_close(&ce_pipes[0]), 0;
    // A write that is larger than the room in the pipe may take nothing.
    if (!WriteFile(ce_pipes[0], CE_POINTER(from), count < 65536 ? (DWORD)count : 65536, &done, 0)) return CE_BROKEN_PIPE;
    return done > 0 ? (int64_t)done : CE_WAITING;
}

static int64_t cerune_os_receive(int64_t channel, uint64_t to, int64_t count) {
    DWORD ready = 0;
    if (!PeekNamedPipe(ce_pipes[channel], 0, 0, 0, &ready, 0)) return ce_close(&ce_pipes[channel]), 0;
    if (ready == 0) return CE_WAITING;
    return ReadFile(ce_pipes[channel], CE_POINTER(to), ready < count ? ready : (DWORD)count, &ready, 0) ? (int64_t)ready : CE_FAILED;
}

static void cerune_os_pause(int64_t ms) {
    (void)ms;
    if (WaitForSingleObject(ce_child, 0) == WAIT_TIMEOUT) WaitForSingleObject(ce_child, 1);
    else Sleep(1);
}

static int64_t cerune_os_wait(uint8_t blocks) {
    DWORD code;
    if (WaitForSingleObject(ce_child, blocks ? INFINITE : 0) == WAIT_TIMEOUT) return CE_WAITING;
    return GetExitCodeProcess(ce_child, &code) ? (int64_t)code : CE_FAILED;
}

static void cerune_os_kill(void) { TerminateProcess(ce_child, 1); }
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
//@ read write write_beside_c replace spawn
// Whether a transfer that failed is worth another try, for which it then waits.
static int ce_may_retry(int64_t handle, short event) {
    struct pollfd wanted = {(int)handle, event, 0};
    return errno == EINTR || (errno == EAGAIN && poll(&wanted, 1, -1) >= 0);
}
//@ read spawn
static int64_t cerune_os_read(int64_t handle, uint64_t to, int64_t count) {
    int64_t done;
    do done = read((int)handle, CE_POINTER(to), CE_PORTION(count));
    while (done < 0 && ce_may_retry(handle, POLLIN));
    return ce_outcome(done);
}
//@ write write_beside_c replace spawn
static int64_t cerune_os_write(int64_t handle, uint64_t from, int64_t count) {
    int64_t done;
    do done = write((int)handle, CE_POINTER(from), CE_PORTION(count));
    while (done < 0 && ce_may_retry(handle, POLLOUT));
    return ce_outcome(done);
}
//@ write_beside_c spawn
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
//@ create
static int64_t cerune_os_create(uint64_t path, uint8_t appends, int64_t permissions) {
    int how = O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC);
    return ce_outcome(open(CE_POINTER(path), how, (unsigned)permissions & 0777));
}
//@ seek
static int64_t cerune_os_seek(int64_t handle, int64_t offset, int64_t origin) {
    int64_t position = (off_t)offset == offset ? lseek((int)handle, (off_t)offset, (int)origin) : -1;
    return position < 0 ? CE_NOT_SEEKABLE : position;
}
//@ describe
static int64_t cerune_os_describe(uint64_t path, uint64_t to, uint8_t follows) {
    struct stat status;
    if ((follows ? stat : lstat)(CE_POINTER(path), &status) != 0) return ce_outcome(-1);
#ifdef __APPLE__
    const struct timespec time = status.st_mtimespec;
#else
    const struct timespec time = status.st_mtim;
#endif
    const uint64_t facts[] = {(uint64_t)status.st_size, (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec,
                              (uint64_t)status.st_dev, status.st_ino, status.st_mode & 0777};
    memcpy(CE_POINTER(to), facts, sizeof facts);
    if (S_ISLNK(status.st_mode)) return CE_LINK;
    return S_ISREG(status.st_mode) ? CE_FILE : S_ISDIR(status.st_mode) ? CE_DIRECTORY : CE_OTHER_KIND;
}
//@ rename
static int64_t cerune_os_rename(uint64_t from, uint64_t to) {
    return rename(CE_POINTER(from), CE_POINTER(to)) == 0 ? 0 : errno == EINVAL ? CE_INVALID_PATH : ce_outcome(-1);
}
//@ is_windows
static uint8_t cerune_os_is_windows(void) { return 0; }
//@ variables
extern char **environ;

static int64_t cerune_os_variables(uint64_t to, int64_t capacity) {
    int64_t size = 0;
    for (char **entry = environ; entry && *entry; entry++) size = ce_list_name(*entry, to, size, capacity);
    return size;
}
//@ directory
static int64_t cerune_os_directory(uint64_t to, int64_t capacity) {
    return getcwd(CE_POINTER(to), (size_t)capacity) ? (int64_t)strlen(CE_POINTER(to)) : ce_outcome(-1);
}
//@ unix_ns
static int64_t cerune_os_unix_ns(void) {
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
//@ sleep
static void cerune_os_sleep(int64_t ns) {
    const struct timespec time = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    nanosleep(&time, NULL);
}
//@ spawn
#include <sys/wait.h>

// After the three channels comes the pipe by which a child tells why it could not start.
enum { CE_VERDICT = 3 };
static pid_t ce_child;
static int ce_is_leader, ce_pipes[] = {-1, -1, -1, -1};

static void ce_close(int *handle) {
    if (*handle >= 0) close(*handle);
    *handle = -1;
}

// If one of our own streams is closed, a new pipe takes its number. So both ends move up.
static int64_t ce_pipe(int *read_end, int *write_end) {
    int ends[2];
    if (pipe(ends) != 0) return ce_outcome(-1);
    *read_end = fcntl(ends[0], F_DUPFD_CLOEXEC, 3);
    *write_end = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);
    close(ends[0]);
    close(ends[1]);
    return *read_end < 0 || *write_end < 0 ? CE_TOO_MANY_FILES : 0;
}

// In the new process.
static void ce_become(char **list, int64_t argument_count, const int *theirs) {
    signal(SIGPIPE, SIG_DFL);
    if (ce_is_leader) setpgid(0, 0);
    for (int channel = 0; channel < CE_VERDICT; channel++)
        if (theirs[channel] >= 0) dup2(theirs[channel], channel);
    if (!*list[1] || chdir(list[1]) == 0) execve(list[0], list + 2, list + 3 + argument_count);
    int64_t error = errno == ENOEXEC ? CE_NOT_PROGRAM : errno == E2BIG ? CE_TOO_LONG : ce_outcome(-1);
    cerune_os_write(theirs[CE_VERDICT], (uintptr_t)&error, sizeof error);
    _exit(127);
}

static int64_t cerune_os_wait(uint8_t blocks) {
    int status;
    pid_t ended;
    do ended = ce_child > 0 ? waitpid(ce_child, &status, blocks ? 0 : WNOHANG) : (errno = ECHILD, -1);
    while (ended < 0 && errno == EINTR);
    if (ended <= 0) return ended == 0 ? CE_WAITING : CE_FAILED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : ((int64_t)1 << 32) + WTERMSIG(status);
}

static void cerune_os_kill(void) {
    if (ce_child > 0) kill(ce_child, SIGKILL);
}

static void cerune_os_finish(void) {
    for (int channel = 0; channel <= CE_VERDICT; channel++) ce_close(&ce_pipes[channel]);
    if (ce_child > 0 && ce_is_leader) kill(-ce_child, SIGKILL);
    ce_child = 0;
}

static int64_t cerune_os_spawn(uint64_t plan, int64_t size, int64_t argument_count, int64_t how) {
    // An address for each item, and a null after the arguments and after the variables.
    char **list = calloc((size_t)size + 4, sizeof *list), **slot = list;
    if (!list) return CE_NO_RESOURCES;
    for (char *at = CE_POINTER(plan); at < CE_POINTER(plan) + size; at += strlen(at) + 1) {
        *slot++ = at;
        if (slot - list == 2 + argument_count) slot++;
    }
    int theirs[] = {-1, -1, -1, -1};
    int64_t result = argument_count > 0 && slot - list > 2 + argument_count ? 0 : CE_FAILED;
    if (result == 0 && how & CE_PIPES_INPUT) result = ce_pipe(&theirs[0], &ce_pipes[0]);
    for (int channel = how & CE_PIPES_OUTPUT ? 1 : CE_VERDICT; channel <= CE_VERDICT && result == 0; channel++)
        result = ce_pipe(&ce_pipes[channel], &theirs[channel]);
    ce_is_leader = (how & CE_REGISTERED) != 0;
    if (result == 0 && (ce_child = fork()) <= 0) {
        if (ce_child == 0) ce_become(list, argument_count, theirs);
        result = CE_NO_RESOURCES;
    }
    free(list);
    for (int channel = 0; channel <= CE_VERDICT; channel++) ce_close(&theirs[channel]);
    if (result == 0 && cerune_os_read(ce_pipes[CE_VERDICT], (uintptr_t)&result, sizeof result) > 0) cerune_os_wait(1);
    if (result < 0) cerune_os_finish();
    if (ce_pipes[0] >= 0) fcntl(ce_pipes[0], F_SETFL, O_NONBLOCK);
    return result;
}

static int ce_count_ready(int64_t first, int64_t last, int64_t ms) {
    struct pollfd requests[] = {{ce_pipes[0], POLLOUT, 0}, {ce_pipes[1], POLLIN, 0}, {ce_pipes[2], POLLIN, 0}};
    return poll(requests + first, (nfds_t)(last + 1 - first), (int)ms);
}

static int64_t cerune_os_send(uint64_t from, int64_t count) {
    if (count == 0) return ce_close(&ce_pipes[0]), 0;
    return ce_count_ready(0, 0, 0) > 0 ? cerune_os_write_beside_c(ce_pipes[0], from, count) : CE_WAITING;
}

static int64_t cerune_os_receive(int64_t channel, uint64_t to, int64_t count) {
    int64_t done = ce_count_ready(channel, channel, 0) > 0 ? cerune_os_read(ce_pipes[channel], to, count) : CE_WAITING;
    if (done == 0) ce_close(&ce_pipes[channel]);
    return done;
}

static void cerune_os_pause(int64_t ms) { ce_count_ready(0, 2, ms); }
//@ always
#endif
