// Stand-ins, over Linux, for the functions of libSystem that the runtime and the tests call.
//
// They take the constants and layouts of macOS, have its quirks where the runtime must mind them, and refuse whatever
// they do not know. So a number of Linux's that is passed by mistake is found.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "libsystem.h"
#include "numbers.h"

#define COUNT(rows) (sizeof(rows) / sizeof *(rows))

// On an Arm Mac every variadic argument is on the stack, in eight bytes. A list that has no registers left reads so.
#ifdef __aarch64__
#define START_LIST(list, last) (va_start(list, last), list.__gr_offs = list.__vr_offs = 0)
#define LONG_INODES
#else
#define START_LIST va_start
#define LONG_INODES "$INODE64"
#endif

typedef struct {
    int ours, theirs;
} Pair;
#define PAIR(name, value) {name, value},
static const Pair errors[] = {ERRORS(PAIR)}, open_flags[] = {OPEN_FLAGS(PAIR)}, at_flags[] = {AT_FLAGS(PAIR)};
static const Pair map_flags[] = {MAP_FLAGS(PAIR)}, mask_changes[] = {MASK_CHANGES(PAIR)}, signals[] = {SIGNALS(PAIR)};
static const Pair wait_flags[] = {WAIT_FLAGS(PAIR)}, settings[] = {SETTINGS(PAIR)};

static int our_flags(int flags, const Pair *rows, size_t count) {
    int ours = 0;
    for (const Pair *row = rows; row < rows + count; row++) {
        if (flags & row->theirs) ours |= row->ours;
        flags &= ~row->theirs;
    }
    if (flags != 0) refuse("an unknown flag", "");
    return ours;
}
#define OUR_FLAGS(flags, rows) our_flags(flags, rows, COUNT(rows))

static int our_number(int number, const Pair *rows, size_t count) {
    for (const Pair *row = rows; row < rows + count; row++)
        if (row->theirs == number) return row->ours;
    refuse("an unknown number", "");
}
#define OUR_NUMBER(number, rows) our_number(number, rows, COUNT(rows))

static _Thread_local int darwin_errno;
static int *darwin_error(void) { return &darwin_errno; }

static long fail(int error) {
    darwin_errno = 5;
    for (const Pair *row = errors; row < errors + COUNT(errors); row++)
        if (row->ours == error) darwin_errno = row->theirs;
    return -1;
}

static long outcome(long result) { return result < 0 ? fail(errno) : result; }

// Memory

static void check_page(const void *address) {
    if ((uint64_t)address % PAGE != 0) refuse("an address is not that of a page", "");
}

static void *darwin_mmap(char *hint, size_t size, int rights, int flags, int handle, off_t offset) {
    check_page(hint);
    if (handle != -1 || offset != 0 || rights & PROT_EXEC) refuse("not a plain mapping", "");
    if (size == 0 || size > 1ull << 47) return (void *)fail(size == 0 ? EINVAL : ENOMEM);
    size = (size + PAGE - 1) / PAGE * PAGE;
    flags = OUR_FLAGS(flags, map_flags);
    char *block = mmap(hint, size, rights, flags, -1, 0);
    if (block != MAP_FAILED && (uint64_t)block % PAGE != 0) {
        munmap(block, size);
        char *room = mmap(NULL, size + PAGE, rights, flags, -1, 0);
        if (room == MAP_FAILED) return (void *)fail(errno);
        block = room + (PAGE - (uint64_t)room % PAGE);
        munmap(room, (size_t)(block - room));
        munmap(block + size, (size_t)(room + PAGE - block));
    }
    return block == MAP_FAILED ? (void *)fail(errno) : block;
}

// The system rounds a size up to its own pages, and would take a neighbour's bytes with it.
static int darwin_munmap(char *block, size_t size) {
    check_page(block), check_page(block + size);
    return outcome(munmap(block, size));
}

static int darwin_mprotect(char *block, size_t size, int rights) {
    check_page(block), check_page(block + size);
    return outcome(mprotect(block, size, rights));
}

// Files

#define ON_PATH(path, call) (strlen(path) >= DARWIN_PATH_MAX ? fail(ENAMETOOLONG) : outcome(call))

static int our_directory(int directory) {
    if (directory < 0 && directory != DARWIN_AT_FDCWD) refuse("an unknown directory", "");
    return directory < 0 ? AT_FDCWD : directory;
}

static long darwin_read(int handle, void *to, size_t count) {
    return count > INT_MAX ? fail(EINVAL) : outcome(read(handle, to, count));
}

static long darwin_write(int handle, const void *from, size_t count) {
    return count > INT_MAX ? fail(EINVAL) : outcome(write(handle, from, count));
}

static int darwin_openat(int directory, const char *path, int flags, ...) {
    va_list list;
    START_LIST(list, flags);
    flags = OUR_FLAGS(flags, open_flags);
    const int mode = flags & O_CREAT ? va_arg(list, int) : 0;
    va_end(list);
    if (mode & ~07777) refuse("an unknown mode", "");
    return ON_PATH(path, openat(our_directory(directory), path, flags, mode));
}

static int describe(long result, const struct stat *ours, DarwinStat *to) {
    if (result < 0) return -1;
    memset(to, 0xa5, sizeof *to);
    to->st_dev = (int32_t)ours->st_dev, to->st_mode = (uint16_t)ours->st_mode;
    to->st_mtimespec[0] = ours->st_mtim.tv_sec, to->st_mtimespec[1] = ours->st_mtim.tv_nsec;
    to->st_ino = ours->st_ino, to->st_uid = ours->st_uid, to->st_gid = ours->st_gid, to->st_size = ours->st_size;
    return 0;
}

static int darwin_fstat(int handle, DarwinStat *to) {
    struct stat status;
    return describe(outcome(fstat(handle, &status)), &status, to);
}

static int darwin_fstatat(int directory, const char *path, DarwinStat *to, int flags) {
    struct stat status;
    flags = OUR_FLAGS(flags, at_flags);
    return describe(ON_PATH(path, fstatat(our_directory(directory), path, &status, flags)), &status, to);
}

static long darwin_readlink(const char *path, char *to, size_t capacity) {
    return ON_PATH(path, readlink(path, to, capacity));
}

static int darwin_unlink(const char *path) {
    const int result = ON_PATH(path, unlink(path));
    return result < 0 && errno == EISDIR ? fail(EPERM) : result;
}

static int darwin_faccessat(int directory, const char *path, int wanted, int flags) {
    return ON_PATH(path, faccessat(our_directory(directory), path, wanted, OUR_FLAGS(flags, at_flags)));
}

static int darwin_close(int handle) { return outcome(close(handle)); }
static int darwin_fchmod(int handle, uint16_t mode) { return outcome(fchmod(handle, mode)); }
static int darwin_fchown(int handle, uid_t user, gid_t group) { return outcome(fchown(handle, user, group)); }
static long darwin_lseek(int handle, off_t offset, int origin) { return outcome(lseek(handle, offset, origin)); }
static int darwin_mkdir(const char *path, uint16_t mode) { return ON_PATH(path, mkdir(path, mode)); }
static int darwin_rename(const char *from, const char *to) { return ON_PATH(from, rename(from, to)); }
static int darwin_rmdir(const char *path) { return ON_PATH(path, rmdir(path)); }

static DIR *darwin_fdopendir(int handle) {
    DIR *stream = fdopendir(handle);
    if (!stream) fail(errno);
    return stream;
}

static DarwinEntry *darwin_readdir(DIR *stream) {
    static DarwinEntry entry;
    errno = 0;
    const struct dirent *ours = readdir(stream);
    if (!ours && errno != 0) fail(errno);
    if (!ours) return NULL;
    memset(&entry, 0xa5, sizeof entry);
    entry.d_namlen = (uint16_t)strlen(strcpy(entry.d_name, ours->d_name));
    return &entry;
}

// No file has an access list.
static void *darwin_acl_get_file(const char *path, int kind) {
    if (kind != DARWIN_ACL_TYPE_EXTENDED) refuse("an unknown kind of access list for ", path);
    fail(ENOENT);
    return NULL;
}

static void *darwin_acl_init(int count) { return calloc((size_t)count + 1, 1); }
static int darwin_acl_free(void *list) { return free(list), 0; }
static int darwin_acl_set_fd_np(int handle, void *list, int kind) {
    return list && kind == DARWIN_ACL_TYPE_EXTENDED ? outcome(fcntl(handle, F_GETFD) < 0 ? -1 : 0) : fail(EINVAL);
}

// Signals. A set is 32 bits.

static sigset_t our_set(uint32_t bits) {
    sigset_t set;
    sigemptyset(&set);
    for (int number = 1; number < 32; number++)
        if (bits >> (number - 1) & 1) sigaddset(&set, OUR_NUMBER(number, signals));
    return set;
}

static uint32_t their_set(const sigset_t *set) {
    uint32_t bits = 0;
    for (const Pair *row = signals; row < signals + COUNT(signals); row++)
        bits |= (uint32_t)sigismember(set, row->ours) << (row->theirs - 1);
    return bits;
}

static long darwin_sysconf(int name) { return sysconf(OUR_NUMBER(name, settings)); }

static int darwin_pthread_sigmask(int how, const uint32_t *bits, uint32_t *before) {
    sigset_t set = our_set(*bits), old;
    const int result = pthread_sigmask(OUR_NUMBER(how, mask_changes), &set, &old);
    if (before) *before = their_set(&old);
    return result;
}

static int darwin_sigpending(uint32_t *bits) {
    sigset_t set;
    sigpending(&set);
    *bits = their_set(&set);
    return 0;
}

static int darwin_sigwait(const uint32_t *bits, int *taken) {
    const sigset_t set = our_set(*bits);
    return sigwait(&set, taken);
}

static sighandler_t darwin_signal(int number, sighandler_t action) {
    return signal(OUR_NUMBER(number, signals), action);
}

// Children

static int darwin_fcntl(int handle, int command, ...) {
    va_list list;
    START_LIST(list, command);
    const int value = va_arg(list, int);
    va_end(list);
    if (command == DARWIN_F_DUPFD_CLOEXEC) return outcome(fcntl(handle, F_DUPFD_CLOEXEC, value));
    if (command != DARWIN_F_SETFL) refuse("an unknown command of fcntl", "");
    return outcome(fcntl(handle, F_SETFL, OUR_FLAGS(value, open_flags)));
}

static int darwin_chdir(const char *path) { return ON_PATH(path, chdir(path)); }
static int darwin_execve(const char *path, char **words, char **names) { return ON_PATH(path, execve(path, words, names)); }
static int darwin_kill(pid_t id, int number) { return outcome(kill(id, OUR_NUMBER(number, signals))); }
static int darwin_pipe(int *ends) { return outcome(pipe(ends)); }
static int darwin_poll(struct pollfd *requests, unsigned count, int ms) { return outcome(poll(requests, count, ms)); }
static int darwin_waitpid(pid_t id, int *status, int flags) { return outcome(waitpid(id, status, OUR_FLAGS(flags, wait_flags))); }
static char ***darwin_environ(void) { return &environ; }

static char *darwin_getcwd(char *to, size_t capacity) {
    if (!getcwd(to, capacity)) return fail(errno), NULL;
    return to;
}

// The rest

static uint64_t darwin_clock(int clock) {
    struct timespec now;
    if (clock != DARWIN_CLOCK_UPTIME_RAW && clock != DARWIN_CLOCK_REALTIME) refuse("an unknown clock", "");
    clock_gettime(clock == DARWIN_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void darwin_arc4random_buf(void *to, size_t count) {
    if (getrandom(to, count, 0) != (long)count) refuse("no random bytes", "");
}

// The main thread has 8 MiB. These stand for the part of it that is still free.
static void *darwin_stack_top(void) { return __builtin_frame_address(0); }
static size_t darwin_stack_size(void) { return 7 << 20; }

#define FORWARD_LIST(last, call)                                                                                       \
    va_list list;                                                                                                      \
    START_LIST(list, last);                                                                                            \
    const int result = call;                                                                                           \
    va_end(list);                                                                                                      \
    return result
static int darwin_printf(const char *format, ...) { FORWARD_LIST(format, vprintf(format, list)); }
static int darwin_snprintf(char *to, size_t size, const char *format, ...) {
    FORWARD_LIST(format, vsnprintf(to, size, format, list));
}
static int darwin_sscanf(const char *text, const char *format, ...) { FORWARD_LIST(format, vsscanf(text, format, list)); }

// Other linkers name it for lazy binding, which the loader does at once.
static void darwin_stub_binder(void) { refuse("an import was left unbound", ""); }

#define ADAPTED(name) {"_" #name, darwin_##name},
#define SAME(name) {"_" #name, name},
static const struct {
    const char *symbol;
    void *function;
} functions[] = {
    {"___error", darwin_error},
    {"__NSGetEnviron", darwin_environ},
    {"_clock_gettime_nsec_np", darwin_clock},
    {"_fdopendir" LONG_INODES, darwin_fdopendir},
    {"_fstat" LONG_INODES, darwin_fstat},
    {"_fstatat" LONG_INODES, darwin_fstatat},
    {"_pthread_get_stackaddr_np", darwin_stack_top},
    {"_pthread_get_stacksize_np", darwin_stack_size},
    {"_readdir" LONG_INODES, darwin_readdir},
    {"dyld_stub_binder", darwin_stub_binder},
    ADAPTED(acl_free) ADAPTED(acl_get_file) ADAPTED(acl_init) ADAPTED(acl_set_fd_np) ADAPTED(arc4random_buf)
    ADAPTED(close) ADAPTED(faccessat) ADAPTED(fchmod) ADAPTED(fchown) ADAPTED(mkdir) ADAPTED(mmap) ADAPTED(mprotect)
    ADAPTED(munmap) ADAPTED(openat) ADAPTED(printf) ADAPTED(pthread_sigmask) ADAPTED(read) ADAPTED(readlink)
    ADAPTED(rename) ADAPTED(rmdir) ADAPTED(signal) ADAPTED(sigpending) ADAPTED(sigwait) ADAPTED(snprintf)
    ADAPTED(sscanf) ADAPTED(unlink) ADAPTED(write)
    ADAPTED(chdir) ADAPTED(execve) ADAPTED(fcntl) ADAPTED(getcwd) ADAPTED(kill) ADAPTED(lseek) ADAPTED(pipe)
    ADAPTED(poll) ADAPTED(sysconf) ADAPTED(waitpid)
    // A mutex and a condition of Linux's fit in the room of Apple's.
    SAME(pthread_cond_broadcast) SAME(pthread_cond_init) SAME(pthread_cond_wait) SAME(pthread_create)
    SAME(pthread_mutex_init) SAME(pthread_mutex_lock) SAME(pthread_mutex_unlock) SAME(sched_yield)
    SAME(_exit) SAME(dup2) SAME(fork) SAME(nanosleep) SAME(setpgid)
    SAME(abs) SAME(atoi) SAME(bzero) SAME(closedir) SAME(cos) SAME(exit) SAME(fflush) SAME(frexp) SAME(hypot)
    SAME(isatty) SAME(labs) SAME(memcpy) SAME(memmove) SAME(memset) SAME(pow) SAME(pthread_self) SAME(putchar)
    SAME(puts) SAME(select) SAME(sqrt) SAME(sqrtf) SAME(strlen)
};

void *stand_in(const char *symbol) {
    for (size_t index = 0; index < COUNT(functions); index++)
        if (strcmp(functions[index].symbol, symbol) == 0) return functions[index].function;
    refuse("no stand-in for ", symbol);
}
